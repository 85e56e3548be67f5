"""The linear model's weights of hashed n-grams, kept sparse so that thousands of classes fit in memory."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array, aligned_zeros, padded, starts_of
from natmal._support.parallel import ordered_map
from natmal.formats.record import Record
from natmal.kernels.linear.records import LANES
from natmal.vocab.text_features import FeatureRows

_NEGLIGIBLE = 0.001  # the share of the n-grams' effect on the training text that pruning may cost
_MOST_ENTRIES = 1 << 23  # in a model; with many classes, the weakest beyond these are dropped too
_LARGEST_HALF, _LEAST_NORMAL_HALF, _LEAST_HALF = 6e4, 2.0**-14, 2.0**-24


class Entries(NamedTuple):
    """Each entry holds one bucket's weights for one block of up to eight columns."""

    buckets: Array
    blocks: Array
    weights: Array

    @classmethod
    def pruned(cls, buckets: Array, block: int, weights: Array, frequencies: Array, block_count: int) -> Self:
        """One block's weights, less those that hardly change the scores of the training text."""
        effects = np.einsum("ij,ij->i", weights, weights) * frequencies.astype(np.float32)
        rising = np.sort(effects[effects > 0])
        if not len(rising):
            return cls(buckets[:0], np.zeros(0, np.int16), weights[:0])
        sums = np.cumsum(rising, dtype=np.float64)
        dropped = max(int(np.searchsorted(sums, _NEGLIGIBLE * sums[-1])), len(rising) - _MOST_ENTRIES // block_count)
        kept = np.flatnonzero(effects >= rising[dropped])
        return cls(buckets[kept], np.full(len(kept), block, np.int16), weights[kept])


def _as_halves(weights: Array) -> Array:
    """NumPy converts ten times more slowly where it must round to a subnormal number, so those are rounded first."""
    clipped = weights.clip(-_LARGEST_HALF, _LARGEST_HALF)
    rounded = np.rint(clipped / _LEAST_HALF) * _LEAST_HALF
    return np.where(np.abs(clipped) < _LEAST_NORMAL_HALF, rounded, clipped).astype(np.float16)


def _sum_of_block(parts: Sequence[Entries], width: int) -> Entries:
    """The sum of parts that all have the same block, in order of bucket and in float16."""
    buckets, places = np.unique(np.concatenate([part.buckets for part in parts]), return_inverse=True)
    weights = np.zeros((len(buckets), width), np.float32)
    edges = starts_of(np.array([len(part.buckets) for part in parts]))
    for part, own_places in zip(parts, np.split(places, edges[1:-1]), strict=True):
        weights[own_places, : part.weights.shape[1]] += part.weights
    return Entries(buckets, np.full(len(buckets), parts[0].blocks[0]), _as_halves(weights))


@dataclasses.dataclass(eq=False)
class NgramWeights:
    entries: Entries  # in order of bucket; the weights are float16, as in the file
    columns: int
    bits: int

    @classmethod
    def summed(cls, parts: Sequence[Entries], columns: int, bits: int, workers: int = 1) -> Self:
        """Each part has the entries of one block."""
        width = min(columns, LANES)
        by_block: dict[int, list[Entries]] = {}
        for part in parts:
            if len(part.blocks):
                by_block.setdefault(int(part.blocks[0]), []).append(part)
        sums = ordered_map(lambda block: _sum_of_block(by_block[block], width), sorted(by_block), workers)
        nothing = Entries(np.zeros(0, np.int32), np.zeros(0, np.int16), np.zeros((0, width), np.float16))
        buckets, blocks, weights = map(np.concatenate, zip(nothing, *sums, strict=True))
        # Sorting keys that hold their own places is several times quicker than a stable argsort.
        order = np.sort(buckets.astype(np.int64) << 32 | np.arange(len(buckets))) & 0xFFFFFFFF
        return cls(Entries(buckets[order], blocks[order], weights.take(order, axis=0)), columns, bits)

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array]:
        """The entries as the kernel takes them: where each bucket's start, their blocks, and float32 weights."""
        buckets, blocks, weights = self.entries
        gaps = np.diff(buckets, prepend=-1, append=1 << self.bits)
        starts = np.repeat(np.arange(len(gaps), dtype=np.int32), gaps)
        widened = aligned_zeros(len(weights), LANES)
        widened[:, : weights.shape[1]] = weights
        return starts, np.array(blocks), widened

    def scores(self, rows: FeatureRows) -> Array:
        from natmal.kernels.linear.text_ngrams import sum_weights

        sums = np.zeros((len(rows.norms), padded(self.columns, LANES)), np.float32)
        sum_weights(rows.features, rows.starts, *self._tables, sums)
        return sums[:, : self.columns] * rows.norms[:, None]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tables"}

    def to_record(self) -> Record:
        arrays = {"buckets": self.entries.buckets, "weights": self.entries.weights}
        if self.columns > LANES:
            arrays["blocks"] = self.entries.blocks
        return Record("ngram_weights", {"columns": self.columns}, arrays)

    @classmethod
    def from_record(cls, record: Record, bits: int) -> Self:
        columns = int(record.header["columns"])
        buckets = record.array("buckets", np.int32, (None,), below=1 << bits)
        record.require(columns > 0 and (np.diff(buckets) >= 0).all(), "buckets")
        weights = record.array("weights", np.float16, (len(buckets), min(columns, LANES)))
        if columns > LANES:
            blocks = record.array("blocks", np.int16, (len(buckets),), below=padded(columns, LANES) // LANES)
        else:
            blocks = np.zeros(len(buckets), np.int16)
        return cls(Entries(buckets, blocks, weights), columns, bits)
