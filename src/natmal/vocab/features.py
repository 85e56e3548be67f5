"""Texts as sets of hashed word, character and jamo n-grams."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.corpus.tokenised import tokenise
from natmal.errors import InputError
from natmal.text import Tokenizer, normalise
from natmal.text.hangul import to_jamo

Range = tuple[int, int]
Result = TypeVar("Result")
_LONGEST = 16
_CHARACTERS_AT_A_TIME = 1 << 16


class Block(NamedTuple):
    first: int  # the number of its first example
    starts: Array
    features: Array
    norms: Array  # one over the root of each example's number of features


def _lines(texts: Sequence[str]) -> str:
    return normalise("".join([f" {' '.join(text.split())} \n" for text in texts])).lower()


@dataclass(frozen=True)
class Features:
    """Each range is (shortest, longest) or None. Characters and jamo run on across spaces."""

    words: Range | None
    characters: Range | None
    jamo: Range | None
    bits: int
    tokenizer: Tokenizer | None  # what a word is; between spaces, if None

    def __post_init__(self) -> None:
        ranges = [each for each in (self.words, self.characters, self.jamo) if each]
        if (
            not ranges
            or not all(len(each) == 2 and 1 <= each[0] <= each[1] <= _LONGEST for each in ranges)
            or not 8 <= self.bits <= 26
        ):
            raise InputError(
                f"Give at least one range of n-gram lengths, as (shortest, longest) within 1 to {_LONGEST}"
            )

    @cached_property
    def _lengths(self) -> Array:
        return np.array([each or (1, 0) for each in (self.words, self.characters, self.jamo)], np.int64)

    def _block(self, first: int, texts: Sequence[str], words: Sequence[str] | None, sides: int) -> Block:
        from natmal.kernels.features import extract

        lines, blank = _lines(texts), "\n" * len(texts)
        channels = (
            (lines if words is None else _lines(words)) if self.words else blank,
            lines if self.characters else blank,
            to_jamo(lines) if self.jamo else blank,
        )
        codes = np.frombuffer("".join(["\n", *channels]).encode("utf-32-le", "surrogatepass"), np.uint32)
        (places,), spans = (codes == ord("\n")).nonzero(), [last - first + 1 for first, last in self._lengths.tolist()]
        widest = int((places[sides::sides] - places[:-sides:sides]).max()) * max(spans)
        seen = np.zeros(min(1 << (8 * widest + 64).bit_length(), 1 << 24), np.uint64)
        features = np.empty(sum(map(operator.mul, map(len, channels), spans)) + 1, np.int32)
        starts = np.zeros(len(texts) // sides + 1, np.int64)
        extract(codes[1:], places, self._lengths, sides, self.bits, seen, features, starts)
        norms = np.maximum(starts[1:] - starts[:-1], 1) ** -0.5
        return Block(first, starts, features[: starts[-1]], norms.astype(np.float32))

    def _jobs(
        self, texts: Sequence[str], sides: int, workers: int
    ) -> Iterator[tuple[int, Sequence[str], Sequence[str] | None, int]]:
        words = None
        if self.tokenizer and self.words:
            vocabulary, starts, tokens = tokenise(texts, self.tokenizer, workers)
            spelled = np.array(list(map(str, vocabulary)), object)[tokens]
            words = [" ".join(spelled[a:b]) for a, b in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True)]
        if len(texts) == sides:
            yield 0, texts, words, sides
            return
        sizes = np.fromiter(map(len, texts), np.int64, len(texts)).reshape(-1, sides).sum(axis=1) + 4
        firsts = np.flatnonzero(np.diff(np.cumsum(sizes) // _CHARACTERS_AT_A_TIME, prepend=-1)).tolist()
        for first, last in zip(firsts, [*firsts[1:], len(sizes)], strict=False):
            part = slice(first * sides, last * sides)
            yield first, texts[part], words and words[part], sides

    def blocks(
        self, texts: Sequence[str], sides: int, workers: int, then: Callable[[Block], Result]
    ) -> Iterator[Result]:
        """``then`` of each block of examples, on several threads. An example is ``sides`` texts in a row."""
        return ordered_map(lambda job: then(self._block(*job)), self._jobs(texts, sides, workers), workers)


def renumbered(block: Block, row_of: Array) -> Block:
    from natmal.kernels.features import renumber

    first, starts, features, norms = block
    return Block(first, starts, features[: renumber(features, starts, row_of)], norms)


def row_table(buckets: Array, bits: int) -> Array:
    row_of = np.full(1 << bits, -1, np.int32)
    row_of[buckets] = np.arange(len(buckets), dtype=np.int32)
    return row_of
