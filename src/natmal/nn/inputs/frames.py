"""Float frames, such as speech features or a time series."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal.errors import InputError
from natmal.formats.container import Record
from natmal.nn.batches import Feed, Sequences
from natmal.nn.input_layers import Frames
from natmal.readers.in_memory import checked_frames


@dataclasses.dataclass(eq=False)
class FrameSource:
    kind = takes = "frames"

    layer: Frames

    @classmethod
    def learn(cls, rows: Sequence[Array], size: int, stride: int = 1) -> Self:
        if not len(frames := np.concatenate(rows)):
            raise InputError("The rows hold no frames")
        layer = Frames(frames.shape[1], size, stride)
        layer.standardise(frames)
        return cls(layer)

    def feed(self, rows: Sequence[Any], workers: int, sides: int = 1) -> Feed:
        features = len(self.layer.centre)
        rows = checked_frames(rows, features)
        starts = starts_of(np.array([len(row) for row in rows], np.int64))
        return Feed(Sequences(starts, np.concatenate([np.zeros((0, features), np.float32), *rows])))

    def to_record(self) -> Record:
        return Record(self.kind, {"sizes": [len(self.layer.centre), self.layer.output_size, self.layer.stride]})

    @classmethod
    def from_record(cls, record: Record, _: object) -> Self:
        record.require(min(record.header["sizes"]) > 0, "sizes")
        return cls(Frames(*record.header["sizes"]))
