"""Texts as sets of hashed word, character and jamo n-grams."""

import itertools
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal._support.parallel import MOST_SLICES, ordered_map, slices_for_cores
from natmal.corpus.tokenised import tokenise
from natmal.errors import InputError
from natmal.text import Tokenizer
from natmal.text.blocks import code_points_in
from natmal.text.hangul import FINALS, INITIALS, VOWELS
from natmal.text.identifiers import mask_code_points
from natmal.text.masked import masked

Range = tuple[int, int]  # shortest and longest
Result = TypeVar("Result")
_LONGEST_NGRAM = 16
_CHARACTERS_AT_A_TIME = 1 << 15
_FEATURES_WORTH_THREADS = 1 << 22
_MOST_COUNTERS = 4  # threads, since each has a table of all the buckets
_JAMO = np.array([ord(letter) for letter in INITIALS + VOWELS + FINALS], np.uint32)
_NO_CODES = np.zeros(0, np.uint32)


class FeatureRows(NamedTuple):
    """Example i has the features ``features[starts[i] : starts[i + 1]]``, each with the value ``norms[i]``."""

    starts: Array
    features: Array
    norms: Array  # one over the root of each example's number of n-grams

    def renumbered(self, number_of: Array) -> Self:
        """With each feature replaced by its number. Those whose number is negative are dropped."""
        from natmal.kernels.linear.text_ngrams import renumber

        features, starts = np.empty(len(self.features) + 1, np.int32), np.zeros_like(self.starts)
        kept = renumber(self.features, self.starts, number_of, features, starts)
        return self._replace(starts=starts, features=features[:kept])

    @classmethod
    def joined(cls, parts: Sequence["FeatureRows"]) -> Self:
        starts, features, norms = zip(*parts, strict=True)
        lengths = np.concatenate(list(map(np.diff, starts)))
        return cls(starts_of(lengths), np.concatenate(features), np.concatenate(norms))


def runs_for_cores(batches: Sequence[FeatureRows], most: int = MOST_SLICES) -> list[slice]:
    """Consecutive batches for each core, or all in one run if they are small."""
    are_large = sum(len(batch.features) for batch in batches) >= _FEATURES_WORTH_THREADS
    return slices_for_cores(0, len(batches), are_large, min(most, len(batches)))


def bucket_counts(batches: Sequence[FeatureRows], buckets: int) -> Array:
    """How often each bucket is among the features."""
    from natmal.kernels.linear.text_ngrams import count_buckets

    def count(run: slice) -> Array:
        counts = np.zeros(buckets, np.int32)
        for batch in batches[run]:
            count_buckets(batch.features, counts)
        return counts

    def add_up(part: slice) -> None:
        for counts in others:
            total[part] += counts[part]

    total, *others = ordered_map(count, runs_for_cores(batches, _MOST_COUNTERS))
    list(ordered_map(add_up, slices_for_cores(0, buckets, bool(others))))
    return total


def _batches(texts: Sequence[str], sides: int) -> Iterator[slice]:
    """Whole examples of ``sides`` texts, with about the same number of characters in each batch."""
    sizes = np.fromiter(map(len, texts), np.int64, len(texts)).reshape(-1, sides).sum(axis=1) + 4
    firsts = np.flatnonzero(np.diff(np.cumsum(sizes) // _CHARACTERS_AT_A_TIME, prepend=-1)) * sides
    return itertools.starmap(slice, itertools.pairwise([*firsts.tolist(), len(texts)]))


def _code_points(texts: Sequence[str], masks: bool) -> Array:
    """The texts in lower case and NFC, each ending in a zero."""
    joined = "\0".join(texts)
    if joined.count("\0") >= len(texts):
        joined = "\0".join(text.replace("\0", " ") for text in texts)
    folded = unicodedata.normalize("NFC", joined + "\0").lower()
    codes = np.frombuffer(folded.encode("utf-32-le", "surrogatepass"), np.uint32)
    return mask_code_points(codes) if masks else codes


def fingerprints(texts: Sequence[str]) -> Array:
    """A 64-bit hash of each text, to which spacing and letter case make no difference."""
    from natmal.kernels.linear.text_ngrams import hash_without_spaces

    hashes = np.empty(len(texts), np.uint64)

    def fill(batch: slice) -> None:
        hash_without_spaces(_code_points(texts[batch], masks=False), hashes[batch])

    list(ordered_map(fill, _batches(texts, sides=1)))
    return hashes


def _with_negation_marked(codes: Array) -> Array:
    from natmal.kernels.linear.negation import mark_negated

    marked = codes.copy()
    mark_negated(codes, marked)
    return marked


def bits_for(texts: Sequence[str]) -> int:
    """Enough bits that few of these texts' n-grams share a bucket."""
    characters = sum(map(len, texts))
    return min(max((16 * characters).bit_length(), 20), 24)


@dataclass(frozen=True)
class NgramHasher:
    """Each range is (shortest, longest) or None. N-grams of characters and of jamo run on across spaces."""

    words: Range | None
    characters: Range | None
    jamo: Range | None
    bits: int
    tokenizer: Tokenizer | None = None  # what a word is; if None, what stands between spaces
    short_apart: bool = True  # whether short n-grams have buckets of their own
    masked: bool = False  # whether each personal identifier is read as the symbol of its kind
    negation: bool = False  # whether the letters in the scope of a negation count as other letters

    def __post_init__(self) -> None:
        ranges = [each for each in self._ranges if each]
        usable = all(len(each) == 2 and 1 <= each[0] <= each[1] <= _LONGEST_NGRAM for each in ranges)
        if not ranges or not usable or not 8 <= self.bits <= 26:
            raise InputError(
                f"Give at least one range of n-gram lengths, as (shortest, longest) within 1 to {_LONGEST_NGRAM}"
            )

    @property
    def _ranges(self) -> tuple[Range | None, Range | None, Range | None]:
        return self.words, self.characters, self.jamo

    def are_short(self, buckets: Array) -> Array:
        """Whether each bucket holds single words, or n-grams of one or two characters."""
        from natmal.kernels.linear.text_ngrams import SHORT_SHIFT

        return buckets < 1 << (self.bits - SHORT_SHIFT)

    def _hash(self, texts: Sequence[str], token_lines: Sequence[str] | None, sides: int) -> FeatureRows:
        codes = _code_points(texts, self.masked)
        return self._of_codes(
            codes, codes if token_lines is None else _code_points(token_lines, False), len(texts), sides
        )

    def of_folded_lines(self, block: bytes) -> FeatureRows:
        """An example for each line of UTF-8, which is already in lower case and NFC, masked, and free of NUL."""
        codes = code_points_in(block)
        return self._of_codes(codes, codes, int(np.count_nonzero(codes == 0)), 1)

    def _of_codes(self, codes: Array, words: Array, texts: int, sides: int) -> FeatureRows:
        from natmal.kernels.linear.text_ngrams import JAMO, extract, space_words

        if self.negation:  # words stay as they are, since what is negated still tells a text's topic
            codes = _with_negation_marked(codes)
        sources = (words, codes, codes)
        text_starts = np.zeros((len(sources), texts + 1), np.int64)
        lengths = np.array([each or (1, 0) for each in self._ranges], np.int64)
        channels = []
        for channel, source in enumerate(sources):
            spaced = np.empty(3 * len(source), np.uint32)
            if self._ranges[channel]:
                space_words(source, _JAMO if channel == JAMO else _NO_CODES, spaced, text_starts[channel])
            channels.append(spaced)

        spans = lengths[:, 1] - lengths[:, 0] + 1
        longest_example = int(np.diff(text_starts[:, ::sides]).max()) + sides
        seen = np.zeros(min(1 << (8 * longest_example * int(spans.max()) + 64).bit_length(), 1 << 24), np.uint64)
        features = np.empty(text_starts[:, -1] @ spans + 1, np.int32)
        starts = np.zeros(texts // sides + 1, np.int64)
        extract(tuple(channels), text_starts, lengths, sides, self.bits, self.short_apart, seen, features, starts)
        norms = np.maximum(np.diff(starts), 1) ** -0.5
        return FeatureRows(starts, features[: starts[-1]], norms.astype(np.float32))

    def _token_lines(self, texts: Sequence[str], workers: int) -> list[str] | None:
        if not (self.tokenizer and self.words):
            return None
        words, starts, tokens = tokenise(texts, masked(self.tokenizer, self.masked), workers)
        spelled = np.array([str(word) for word in words], object)[tokens]
        return [" ".join(spelled[start:stop]) for start, stop in itertools.pairwise(starts.tolist())]

    def map_batches(
        self, then: Callable[[FeatureRows], Result], texts: Sequence[str], sides: int, workers: int
    ) -> Iterator[Result]:
        """``then`` of each batch of examples, in order, on several threads. An example is ``sides`` texts in a row."""
        token_lines = self._token_lines(texts, workers)

        def work(batch: slice) -> Result:
            return then(self._hash(texts[batch], token_lines[batch] if token_lines else None, sides))

        return ordered_map(work, _batches(texts, sides), workers)

    def batches(self, texts: Sequence[str], sides: int, workers: int) -> list[FeatureRows]:
        return list(self.map_batches(lambda batch: batch, texts, sides, workers))

    def header(self) -> dict[str, Any]:
        return {
            "ngrams": list(self._ranges),
            "bits": self.bits,
            "tokenised": bool(self.tokenizer),
            "short_apart": self.short_apart,
            "masked": self.masked,
            "negation": self.negation,
        }

    @classmethod
    def from_header(cls, header: dict[str, Any], tokenizer: Tokenizer | None) -> Self:
        words, characters, jamo = (tuple(each) if each else None for each in header["ngrams"])
        used = tokenizer if header["tokenised"] else None
        return cls(
            words,
            characters,
            jamo,
            int(header["bits"]),
            used,
            bool(header["short_apart"]),
            bool(header["masked"]),
            bool(header["negation"]),
        )
