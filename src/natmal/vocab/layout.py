"""Words as bags of rows: their own, and those of their n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, interleaved, owners, starts_of
from natmal.kernels.records import Bags
from natmal.vocab.bags import FEW
from natmal.vocab.subwords import Ngrams


@dataclass(frozen=True, eq=False)
class Layout:
    """Which row of the input table each bucket uses. The first ``words`` rows are the words' own.

    Only buckets that occur in the vocabulary have a row. An n-gram that occurs in just one word gets
    exactly the updates that the word's own row gets, so it shares that row.
    ``buckets`` is None for a table as Facebook stores it, with a row for every bucket.
    """

    ngrams: Ngrams
    words: int
    buckets: Array | None  # sorted
    rows: Array

    @classmethod
    def empty(cls, ngrams: Ngrams, words: int = 0) -> Self:
        return cls(ngrams, words, np.zeros(0, np.int32), np.zeros(0, np.int32))

    @classmethod
    def dense(cls, ngrams: Ngrams, words: int) -> Self:
        return cls(ngrams, words, None, np.zeros(0, np.int32))

    @cached_property
    def _directory(self) -> tuple[Array, int]:
        assert self.buckets is not None
        shift = (self.ngrams.bucket // (len(self.buckets) + 1)).bit_length()
        return starts_of(np.bincount(self.buckets >> shift, minlength=(self.ngrams.bucket >> shift) + 1)).astype(
            np.int32
        ), shift

    def rows_of(self, buckets: Array) -> Array:
        """-1 for a bucket that was never trained."""
        if self.buckets is None:
            return buckets + np.int32(self.words)
        if len(buckets) < FEW and len(self.buckets):
            at = self.buckets.searchsorted(buckets)
            return np.where(
                self.buckets.take(at, mode="clip") == buckets, self.rows.take(at, mode="clip"), np.int32(-1)
            )
        rows = buckets.copy() if len(self.buckets) else np.full_like(buckets, -1)
        if len(self.buckets):
            from natmal.kernels.buckets import find_rows

            find_rows(rows, self.buckets, self.rows, *self._directory)
        return rows

    def rows_for(self, word: str, own_row: int) -> tuple[Array, int]:
        """The rows of one word's bag, and what their sum is divided by. An unseen word's own row is -1."""
        rows = self.rows_of(self.ngrams.buckets_of(word))
        rows = np.append(rows, own_row) if own_row >= 0 else rows
        found = rows[rows >= 0]
        return found, len(found if self.ngrams.pruned else rows) or 1

    def bags(self, words: Sequence[Any], own_rows: Array, freedom: Array | None = None) -> Bags:
        """Each word as the mean of its own row (-1 if it has none) and its n-grams' rows.

        A bucket without a row counts as zeros. ``freedom`` is by row.
        """
        starts, buckets = self.ngrams.buckets(words)
        rows, owner, known = self.rows_of(buckets), owners(starts), own_rows >= 0
        shared = rows >= 0
        sizes = np.maximum(np.diff(starts_of(shared)[starts] if self.ngrams.pruned else starts) + known, 1).astype(
            np.float32
        )
        if known.any():
            tied = shared & (rows == own_rows[owner])
            shared &= ~tied
        bag_starts, rows = starts_of(shared)[starts], rows[shared]
        weights = np.repeat(1 / sizes, np.diff(bag_starts))
        if known.any():
            own_starts, own_weights = (
                starts_of(known),
                (np.diff(starts_of(tied)[starts]) + 1).astype(np.float32) / sizes,
            )
            _, weights = interleaved((own_starts, own_weights[known]), (bag_starts, weights))
            bag_starts, rows = interleaved((own_starts, own_rows[known].astype(np.int32)), (bag_starts, rows))
        return Bags(bag_starts, rows, weights, weights if freedom is None else freedom[rows], sizes)

    def extended(self, words: Sequence[Any]) -> tuple[Self, Array]:
        """The layout for a vocabulary that starts with the present one, and each row's old row or -1."""
        added = len(words) - self.words
        word_origins = np.concatenate([np.arange(self.words), np.full(added, -1)])
        if self.buckets is None:
            origins = np.concatenate([word_origins, self.words + np.arange(self.ngrams.bucket)])
            return self.dense(self.ngrams, len(words)), origins
        starts, occurring = self.ngrams.buckets(words[self.words :])
        wanted, first, times = np.unique(occurring, return_index=True, return_counts=True)
        before = self.rows_of(wanted)
        fresh, private = before < 0, (before < 0) & (times == 1)
        needs_row = (fresh & ~private) | (~fresh & (before < self.words))  # the latter were private until now

        kept = np.unique(self.rows[self.rows >= self.words])
        old_rows = np.where(self.rows < self.words, self.rows, len(words) + kept.searchsorted(self.rows))
        rows = self.words + owners(starts)[first]
        rows[needs_row] = len(words) + len(kept) + np.arange(np.count_nonzero(needs_row))
        changed = private | needs_row
        buckets, at = np.unique(np.concatenate([wanted[changed], self.buckets]), return_index=True)
        layout = type(self)(
            self.ngrams, len(words), buckets, np.concatenate([rows[changed], old_rows])[at].astype(np.int32)
        )
        return layout, np.concatenate([word_origins, kept, before[needs_row]])

    def restricted(self, words: Sequence[Any], own_rows: Array) -> tuple[Self, Array]:
        """The layout for some of the words, with only their n-grams, and each row's old row."""
        buckets = np.unique(self.ngrams.buckets(words)[1])
        rows = self.rows_of(buckets)
        buckets, rows = buckets[rows >= 0], rows[rows >= 0]
        origins = np.concatenate([own_rows, np.setdiff1d(rows, own_rows)])
        order = np.argsort(origins)
        return type(self)(
            self.ngrams, len(words), buckets, order[origins[order].searchsorted(rows)].astype(np.int32)
        ), origins
