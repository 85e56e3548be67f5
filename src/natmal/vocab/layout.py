"""Words as bags of rows: their own, and those of their n-grams."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from natmal._support.arrays import Array, owners, starts_of
from natmal.errors import InputError
from natmal.kernels.vectors.records import Bags
from natmal.vocab.bags import interleaved
from natmal.vocab.subwords import Ngrams


class Layout:
    """Which row of the input table each bucket uses. The first ``words`` rows are the words' own.

    Only buckets that occur in the vocabulary have a row. An n-gram that occurs in just one word gets
    exactly the updates that the word's own row gets, so it shares that row.

    Attributes:
        buckets: Those that have a row, sorted. None for a table as Facebook stores it, with a row for every bucket.
        rows: The row of each of ``buckets``.
    """

    def __init__(self, ngrams: Ngrams, words: int, buckets: Array | None, rows: Array) -> None:
        self.ngrams, self.words, self.buckets, self.rows = ngrams, words, buckets, rows
        self._directory: tuple[Array, int] | None = None

    def __reduce__(self) -> tuple[type, tuple[Ngrams, int, Array | None, Array]]:
        return type(self), (self.ngrams, self.words, self.buckets, self.rows)

    @classmethod
    def empty(cls, ngrams: Ngrams, words: int = 0) -> Self:
        return cls(ngrams, words, np.zeros(0, np.int32), np.zeros(0, np.int32))

    @classmethod
    def dense(cls, ngrams: Ngrams, words: int) -> Self:
        return cls(ngrams, words, None, np.zeros(0, np.int32))

    def directory(self) -> tuple[Array, int]:
        """(starts, shift): the buckets b with ``b >> shift == h`` start at ``starts[h]``, and are few."""
        if self._directory is None:
            assert self.buckets is not None
            shift = (self.ngrams.bucket // (len(self.buckets) + 1)).bit_length()
            sizes = np.bincount(self.buckets >> shift, minlength=(self.ngrams.bucket >> shift) + 1)
            self._directory = starts_of(sizes).astype(np.int32), shift
        return self._directory

    def listed(self) -> tuple[Array, Array]:
        """(buckets, rows), also for a dense table."""
        if self.buckets is not None:
            return self.buckets, self.rows
        buckets = np.arange(self.ngrams.bucket, dtype=np.int32)
        return buckets, self.rows_of(buckets)

    def rows_of(self, buckets: Array) -> Array:
        """Each bucket's row, or -1 if it was never trained."""
        if self.buckets is None:
            return buckets + np.int32(self.words)
        from natmal.kernels.vectors.buckets import find_rows

        rows = np.empty(len(buckets), np.int32)
        find_rows(buckets, self.buckets, self.rows, *self.directory(), rows)
        return rows

    def compose(self, table: Array, words: Sequence[object], own_rows: Array, out: Array) -> None:
        """Write each word's vector to ``out``: the mean of its own row (-1 if it has none) and its n-grams' rows."""
        from natmal.kernels.vectors.buckets import average_rows

        if table.shape[1] != out.shape[1]:
            raise InputError(f"vector_size is {out.shape[1]}, but the rows have {table.shape[1]} numbers")
        starts, buckets = self.ngrams.buckets(words)
        average_rows(table, own_rows, starts, self.rows_of(buckets), self.ngrams.pruned, out)

    def bags(self, words: Sequence[object], own_rows: Array, update_scales: Array | None = None) -> Bags:
        """The rows and weights with which ``compose`` would make each word, for words that all have an own row.

        The own row comes first, and takes the weight of the n-grams that share it. ``update_scales`` is by row.
        """
        starts, buckets = self.ngrams.buckets(words)
        rows = self.rows_of(buckets)
        counted_starts = starts_of(rows >= 0)[starts] if self.ngrams.pruned else starts
        sizes = (np.diff(counted_starts) + 1).astype(np.float32)

        tied = rows == own_rows[owners(starts)]
        own_starts = np.arange(len(words) + 1)
        own_weights = (np.diff(starts_of(tied)[starts]) + 1).astype(np.float32) / sizes

        separate = (rows >= 0) & ~tied
        ngram_starts = starts_of(separate)[starts]
        ngram_weights = np.repeat(1 / sizes, np.diff(ngram_starts))

        _, weights = interleaved((own_starts, own_weights), (ngram_starts, ngram_weights))
        starts, rows = interleaved((own_starts, own_rows.astype(np.int32)), (ngram_starts, rows[separate]))
        return Bags(starts, rows, weights, weights if update_scales is None else update_scales[rows], sizes)

    def extended(self, words: Sequence[object]) -> tuple[Self, Array]:
        """The layout for a vocabulary that starts with the present one, and each row's old row or -1."""
        word_origins = np.concatenate([np.arange(self.words), np.full(len(words) - self.words, -1)])
        if self.buckets is None:
            origins = np.concatenate([word_origins, self.words + np.arange(self.ngrams.bucket)])
            return self.dense(self.ngrams, len(words)), origins
        starts, occurrences = self.ngrams.buckets(words[self.words :])
        wanted, first_places, counts = np.unique(occurrences, return_index=True, return_counts=True)
        rows_before = self.rows_of(wanted)
        is_new = rows_before < 0
        in_one_word = is_new & (counts == 1)
        was_in_one_word = ~is_new & (rows_before < self.words)
        needs_row = (is_new & ~in_one_word) | was_in_one_word

        kept_rows = np.unique(self.rows[self.rows >= self.words])
        moved_rows = np.where(self.rows < self.words, self.rows, len(words) + kept_rows.searchsorted(self.rows))
        wanted_rows = self.words + owners(starts)[first_places]
        wanted_rows[needs_row] = len(words) + len(kept_rows) + np.arange(np.count_nonzero(needs_row))

        # A bucket that is in both lists takes its row from the first.
        changed = in_one_word | needs_row
        buckets, places = np.unique(np.concatenate([wanted[changed], self.buckets]), return_index=True)
        rows = np.concatenate([wanted_rows[changed], moved_rows])[places].astype(np.int32)
        origins = np.concatenate([word_origins, kept_rows, rows_before[needs_row]])
        return type(self)(self.ngrams, len(words), buckets, rows), origins

    def restricted(self, words: Sequence[object], own_rows: Array) -> tuple[Self, Array]:
        """The layout for some of the words, with only their n-grams, and each row's old row."""
        buckets = np.unique(self.ngrams.buckets(words)[1])
        old_rows = self.rows_of(buckets)
        buckets, old_rows = buckets[old_rows >= 0], old_rows[old_rows >= 0]
        origins = np.concatenate([own_rows, np.setdiff1d(old_rows, own_rows)])
        order = np.argsort(origins)
        rows = order[origins[order].searchsorted(old_rows)].astype(np.int32)
        return type(self)(self.ngrams, len(words), buckets, rows), origins

    def reordered(self, own_rows: Array) -> Self:
        """The layout once the words' own rows have been put in this order."""
        rows, tied = self.rows.copy(), self.rows < self.words
        rows[tied] = np.argsort(own_rows)[rows[tied]]
        return type(self)(self.ngrams, self.words, self.buckets, rows)

    def detached(self, words: int) -> tuple[Self, Array]:
        """The layout for this many words whose rows no n-gram shares, and the old row of each n-gram row."""
        if self.buckets is None:
            return self.dense(self.ngrams, words), self.words + np.arange(self.ngrams.bucket)
        origins, places = np.unique(self.rows, return_inverse=True)
        return type(self)(self.ngrams, words, self.buckets, (words + places).astype(np.int32)), origins

    def with_modulus(self, bucket: int) -> Self:
        """The same rows, with n-grams hashed into this many buckets."""
        return type(self)(dataclasses.replace(self.ngrams, bucket=bucket), self.words, *self.listed())
