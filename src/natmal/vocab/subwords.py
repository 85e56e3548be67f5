"""Cutting words into character n-grams, and hashing those."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import InputError
from natmal.text.hangul import to_jamo
from natmal.vocab.bags import interleaved

END_OF_LINE = "</s>"  # fastText's own token, which has no n-grams
SUBWORDS = ("syllable", "jamo", "syllable+jamo")
JAMO_BESIDE_SYLLABLES = (3, 5)
MOST_BUCKETS, LONGEST_NGRAM = 2**31 - 1, 100


def encoded(word: object, encoding: str) -> bytes:
    """The bytes that fastText would hash: for a word that was read from its files, those that were stored."""
    try:
        return str(word).encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        return str(word).encode(errors="surrogatepass")


def hash_bytes(text: bytes) -> int:
    """fastText's 32-bit hash."""
    from natmal.kernels.text import ngrams

    return int(ngrams.hash_bytes(bytes(text)))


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

    def _bracketed(self, word: object, as_jamo: bool) -> bytes:
        if word == END_OF_LINE and not self.line_end_ngrams:
            return b""
        text = f"<{word}>"
        # An absent final keeps its place, so that 가나 and 간아 differ.
        return encoded(to_jamo(text, "_") if as_jamo else text, self.encoding)

    def _hash(self, words: Sequence[object], as_jamo: bool, min_n: int, max_n: int) -> tuple[Array, Array]:
        from natmal.kernels.text import ngrams

        pieces = [self._bracketed(word, as_jamo) for word in words]
        text = b"".join(pieces)
        starts = np.fromiter(itertools.accumulate(map(len, pieces), initial=0), np.int64, len(pieces) + 1)
        lengths = max(max_n - max(min_n, 1) + 1, 0)
        buckets = np.empty(len(text) * lengths, np.int32)
        ngrams.hash_ngrams(text, starts, min_n, max_n, self.bucket, buckets)
        return starts, buckets[: starts[-1]]

    def buckets(self, words: Sequence[object]) -> tuple[Array, Array]:
        """(starts, buckets): the n-grams of each word in turn."""
        if not self.bucket:
            return np.zeros(len(words) + 1, np.int64), np.zeros(0, np.int32)
        found = self._hash(words, self.subwords == "jamo", self.min_n, self.max_n)
        if self.subwords == "syllable+jamo":
            return interleaved(found, self._hash(words, True, *JAMO_BESIDE_SYLLABLES))
        return found
