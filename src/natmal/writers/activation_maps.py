"""A network's activation maps as pictures."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import import_extra

_MAP_SIDE, _HEAT_SIDE = 56, 256  # pixels; smaller pictures are enlarged
_HOT, _OPACITY = np.array([255, 40, 0]), 0.7


def _sheet(maps: Array) -> Array:
    """The maps in a grid with grey lines, each at its own full contrast."""
    zoom, columns = max(1, _MAP_SIDE // max(maps.shape[1:])), math.ceil(math.sqrt(len(maps)))
    shades = (255 * maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-9)).astype(np.uint8)
    framed = np.pad(
        shades.repeat(zoom, 1).repeat(zoom, 2), ((0, -len(maps) % columns), (1, 1), (1, 1)), constant_values=128
    )
    return np.vstack([np.hstack(list(framed[at : at + columns])) for at in range(0, len(framed), columns)])


def _glowing(pixels: Array, heat: Array) -> Array:
    pillow, zoom = import_extra("PIL.Image", "nn"), max(1, _HEAT_SIDE // max(pixels.shape[:2]))
    large = pixels.repeat(zoom, 0).repeat(zoom, 1)
    smooth = pillow.fromarray(heat / max(heat.max(), 1e-9)).resize(large.shape[1::-1], pillow.Resampling.BILINEAR)
    cover = _OPACITY * np.asarray(smooth)[..., None]
    return (large * (1 - cover) + _HOT * cover).astype(np.uint8)


def write_activations(folder: Path, name: str, pixels: Array, maps: Mapping[str, Array], heat: Array) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    pictures = {layer: _sheet(each) for layer, each in maps.items()} | {"heat": _glowing(pixels, heat)}
    paths = [folder / f"{name}.{layer}.png" for layer in pictures]
    for path, picture in zip(paths, pictures.values(), strict=True):
        import_extra("PIL.Image", "nn").fromarray(picture).save(path, "PNG")
    return paths
