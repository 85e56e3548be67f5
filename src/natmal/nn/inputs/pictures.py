"""Images: scaled to one size to be labelled, or to one height to be read from left to right."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal._support.memory import check_memory
from natmal._support.parallel import ordered_map, worker_count
from natmal.errors import InputError
from natmal.formats.container import Record
from natmal.nn.batches import Feed, Sequences
from natmal.nn.convolutions import Columns
from natmal.readers.pixels import pixels_of, usual_shape

_USUAL_SIDE, _USUAL_HEIGHT = 64, 32
LARGEST_SIDE, WIDEST_STRIP = 4096, 1 << 16
_IMAGES_AT_A_TIME = 64


def _read(images: Sequence[Any], channels: int, size: Any, workers: int) -> list[Array]:
    def some(first: int) -> list[Array]:
        last = min(first + _IMAGES_AT_A_TIME, len(images))
        return [pixels_of(images[row], row, channels, size) for row in range(first, last)]

    return [
        each
        for part in ordered_map(some, range(0, len(images), _IMAGES_AT_A_TIME), worker_count(workers))
        for each in part
    ]


@dataclasses.dataclass(eq=False)
class PictureSource:
    kind = takes = "images"
    layer = None

    shape: list[int]  # channels, height, width

    @classmethod
    def learn(cls, images: Sequence[Any], size: int | Sequence[int] | None) -> Self:
        channels, *sides = usual_shape(images)
        if size is None:
            return cls([channels, *(max(1, round(side * min(_USUAL_SIDE / max(sides), 1))) for side in sides)])
        if np.size(size) > 2 or np.max(size) > LARGEST_SIDE:
            raise InputError(f"image_size is one number, or a height and a width, of at most {LARGEST_SIDE:,}")
        return cls([channels, *np.broadcast_to(size, 2).tolist()])

    def pixels(self, images: Sequence[Any], workers: int) -> list[Array]:
        channels, height, width = self.shape
        check_memory(2 * len(images) * channels * height * width, f"Holding {len(images):,} images", "Lower image_size")
        return _read(images, channels, lambda *_: (height, width), workers)

    def feed(self, images: Sequence[Any], workers: int, sides: int = 1) -> Feed:
        return Feed(Sequences(np.arange(len(images) + 1) * self.shape[1], np.concatenate(self.pixels(images, workers))))

    def to_record(self) -> Record:
        return Record(self.kind, {"shape": self.shape})

    @classmethod
    def from_record(cls, record: Record, _: object) -> Self:
        channels, *sides = map(int, record.header["shape"])
        record.require(channels in (1, 3) and len(sides) == 2 and 0 < min(sides) <= max(sides) <= LARGEST_SIDE, "shape")
        return cls([channels, *sides])


@dataclasses.dataclass(eq=False)
class StripSource:
    kind, takes = "strips", "images"

    channels: int
    height: int
    size: int

    def __post_init__(self) -> None:
        self.layer = Columns(self.channels, self.height, self.size)

    @classmethod
    def learn(cls, images: Sequence[Any], size: int) -> Self:
        channels, height, _ = usual_shape(images)
        return cls(channels, int(np.clip(height, Columns.STEP, _USUAL_HEIGHT)), size)

    def _fitted_size(self, height: int, width: int) -> tuple[int, int]:
        steps = max(1, round(width * self.height / height / Columns.STEP))
        if steps * Columns.STEP > WIDEST_STRIP:
            raise InputError(f"An image of {width:,} x {height:,} is over the limit of {WIDEST_STRIP:,} columns")
        return self.height, steps * Columns.STEP

    def pixels(self, images: Sequence[Any], workers: int) -> list[Array]:
        return _read(images, self.channels, self._fitted_size, workers)

    def feed(self, images: Sequence[Any], workers: int, sides: int = 1) -> Feed:
        strips = [each.swapaxes(0, 1) for each in self.pixels(images, workers)]
        return Feed(Sequences(starts_of(np.array([len(strip) for strip in strips])), np.concatenate(strips)))

    def to_record(self) -> Record:
        return Record(self.kind, {"sizes": [self.channels, self.height, self.size]})

    @classmethod
    def from_record(cls, record: Record, _: object) -> Self:
        record.require(record.header["sizes"][0] in (1, 3), "sizes")
        return cls(*record.header["sizes"])
