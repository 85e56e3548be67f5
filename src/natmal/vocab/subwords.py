"""Words as bags of character n-gram rows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from natmal.arrays import Array, owners, packed, starts_of
from natmal.errors import InputError
from natmal.kernels import ngrams
from natmal.kernels.records import Bags
from natmal.text.hangul import to_jamo

END_OF_LINE = "</s>"  # fastText's own token, which has no n-grams
SUBWORDS = ("syllable", "jamo", "syllable+jamo")
JAMO_BESIDE_SYLLABLES = (3, 5)
MOST_BUCKETS, LONGEST_NGRAM = 2**31 - 1, 100
FEW = 2000  # bytes or rows: for less, loading Numba would take longer than the work
_look_ups = itertools.count()


def encoded(word: Any, encoding: str) -> bytes:
    try:
        return str(word).encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        return str(word).encode(errors="surrogatepass")


def _interleaved(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    """Two sets of runs as one, each run of the first followed by that of the second."""
    (starts, items), (other_starts, other_items) = first, second
    both = np.empty(len(items) + len(other_items), items.dtype)
    both[np.arange(len(items)) + np.repeat(other_starts[:-1], np.diff(starts))] = items
    both[np.arange(len(other_items)) + np.repeat(starts[1:], np.diff(other_starts))] = other_items
    return starts + other_starts, both


@dataclass(frozen=True)
class Ngrams:
    """How a word is cut into n-grams and hashed into buckets."""

    min_n: int
    max_n: int
    bucket: int
    subwords: str = "syllable"
    encoding: str = "utf-8"
    pruned: bool = False  # a bucket without a row does not count in the mean, as in a .ftz file
    line_end_ngrams: bool = False  # as in fastText's earliest files

    def __post_init__(self) -> None:
        if self.subwords not in SUBWORDS:
            raise InputError(f"subwords must be one of {', '.join(SUBWORDS)}; got {self.subwords!r}")
        if not (0 <= self.bucket <= MOST_BUCKETS and self.min_n >= 0 and 0 <= self.max_n <= LONGEST_NGRAM):
            raise InputError(f"bucket must be 0 to {MOST_BUCKETS:,}, and min_n and max_n 0 to {LONGEST_NGRAM}")

    @property
    def _passes(self) -> list[tuple[bool, int, int]]:
        """For each kind of n-gram: whether it is of jamo, and its shortest and longest length."""
        first = self.subwords == "jamo", self.min_n, self.max_n
        return [first, (True, *JAMO_BESIDE_SYLLABLES)] if "+" in self.subwords else [first]

    def _bracketed(self, word: Any, spelled: bool) -> bytes:
        text = "" if word == END_OF_LINE and not self.line_end_ngrams else f"<{word}>"
        # An absent final keeps its place, so that 가나 and 간아 differ.
        return encoded(to_jamo(text, "_") if spelled else text, self.encoding)

    def _hash(self, words: Sequence[Any], spelled: bool, min_n: int, max_n: int) -> tuple[Array, Array]:
        text, starts = packed([self._bracketed(word, spelled) for word in words])
        characters = np.count_nonzero(text & 0xC0 != 0x80)
        out, out_starts = (np.empty(characters * max(max_n - max(min_n, 1) + 1, 0), np.int32), np.zeros_like(starts))
        if self.bucket and len(text) < FEW:
            ngrams.hash_ngrams(text.tobytes(), starts.tolist(), min_n, max_n, self.bucket, out, out_starts)
        elif self.bucket:
            ngrams.compiled()(text, starts, min_n, max_n, self.bucket, out, out_starts)
        return out_starts, out[: out_starts[-1]]

    def buckets(self, words: Sequence[Any]) -> tuple[Array, Array]:
        """(starts, buckets): the n-grams of each word in turn."""
        return reduce(_interleaved, (self._hash(words, *each) for each in self._passes))

    def buckets_of(self, word: str) -> Array:
        """One word's, with little to set up. The kernel serves once look-ups have come often enough to repay it."""
        hash_ngrams, parts = ngrams.compiled() if next(_look_ups) > FEW else ngrams.hash_ngrams, []
        for spelled, min_n, max_n in self._passes:
            text, ends = self._bracketed(word, spelled), np.zeros(2, np.int64)
            out = np.empty(len(text) * max_n, np.int32)
            hash_ngrams(text, (0, len(text)), min_n, max_n, self.bucket, out, ends)
            parts.append(out[: ends[1]])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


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
            from natmal.kernels.rows import find_rows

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
            _, weights = _interleaved((own_starts, own_weights[known]), (bag_starts, weights))
            bag_starts, rows = _interleaved((own_starts, own_rows[known].astype(np.int32)), (bag_starts, rows))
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


def mix(table: Array, bags: Bags, out: Array | None = None) -> Array:
    """The vector of each bag."""
    out = np.empty((len(bags.starts) - 1, table.shape[1]), np.float32) if out is None else out
    if len(bags.rows) < FEW or table.dtype != np.float32 or not table.flags.c_contiguous:
        for bag, (start, stop) in enumerate(zip(bags.starts[:-1].tolist(), bags.starts[1:].tolist(), strict=True)):
            out[bag] = bags.weights[start:stop] @ table[bags.rows[start:stop]]
    else:
        from natmal.kernels.rows import mix_bags

        mix_bags(out, table, bags.starts, bags.rows, bags.weights)
    return out
