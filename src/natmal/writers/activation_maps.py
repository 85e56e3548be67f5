"""A network's activation maps as pictures."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import local_path
from natmal.errors import import_extra

_MAP_SIDE, _HEAT_SIDE = 56, 256  # pixels; smaller pictures are enlarged
_HOT, _OPACITY = np.array([255, 40, 0]), 0.7


def _contact_sheet(maps: Array) -> Array:
    """The maps in a grid with grey lines, each at its own full contrast."""
    zoom = max(1, _MAP_SIDE // max(maps.shape[1:]))
    columns = math.ceil(math.sqrt(len(maps)))
    peaks = np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-9)
    shades = (255 * maps / peaks).astype(np.uint8).repeat(zoom, 1).repeat(zoom, 2)
    framed = np.pad(shades, ((0, -len(maps) % columns), (1, 1), (1, 1)), constant_values=128)
    return np.vstack([np.hstack(list(framed[at : at + columns])) for at in range(0, len(framed), columns)])


def _heat_overlay(pixels: Array, heat: Array) -> Array:
    pillow = import_extra("PIL.Image", "nn")
    zoom = max(1, _HEAT_SIDE // max(pixels.shape[:2]))
    large = pixels.repeat(zoom, 0).repeat(zoom, 1)
    height, width = large.shape[:2]
    smooth = pillow.fromarray(heat / max(heat.max(), 1e-9)).resize((width, height), pillow.Resampling.BILINEAR)
    opacity = _OPACITY * np.asarray(smooth)[..., None]
    return (large * (1 - opacity) + _HOT * opacity).astype(np.uint8)


def write_activations(folder: Path, name: str, pixels: Array, maps: Mapping[str, Array], heat: Array) -> list[Path]:
    """Write a PNG file for each layer's maps, and one of the image under its heat map. Return their paths."""
    folder = local_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    pictures = {layer: _contact_sheet(each) for layer, each in maps.items()} | {"heat": _heat_overlay(pixels, heat)}
    paths = [folder / f"{name}.{layer}.png" for layer in pictures]
    for path, picture in zip(paths, pictures.values(), strict=True):
        import_extra("PIL.Image", "nn").fromarray(picture).save(path, "PNG")
    return paths
