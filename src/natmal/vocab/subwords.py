"""Cutting words into character n-grams, and hashing those."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from natmal._support.arrays import Array, interleaved, packed
from natmal.errors import InputError
from natmal.kernels import ngrams
from natmal.text.hangul import to_jamo
from natmal.vocab.bags import FEW

END_OF_LINE = "</s>"  # fastText's own token, which has no n-grams
SUBWORDS = ("syllable", "jamo", "syllable+jamo")
JAMO_BESIDE_SYLLABLES = (3, 5)
MOST_BUCKETS, LONGEST_NGRAM = 2**31 - 1, 100
_look_ups = itertools.count()


def encoded(word: Any, encoding: str) -> bytes:
    try:
        return str(word).encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        return str(word).encode(errors="surrogatepass")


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
        return reduce(interleaved, (self._hash(words, *each) for each in self._passes))

    def buckets_of(self, word: str) -> Array:
        """One word's, with little to set up. The kernel serves once look-ups have come often enough to repay it."""
        hash_ngrams, parts = ngrams.compiled() if next(_look_ups) > FEW else ngrams.hash_ngrams, []
        for spelled, min_n, max_n in self._passes:
            text, ends = self._bracketed(word, spelled), np.zeros(2, np.int64)
            out = np.empty(len(text) * max_n, np.int32)
            hash_ngrams(text, (0, len(text)), min_n, max_n, self.bucket, out, ends)
            parts.append(out[: ends[1]])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
