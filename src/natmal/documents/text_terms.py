"""What texts are compared by: n-grams of the text as written, and of its content words in dictionary form."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from natmal._support.arrays import Array, interleaved
from natmal._support.parallel import ordered_map
from natmal.text import Mecab
from natmal.text.blocks import blocks_of
from natmal.vocab.text_features import FeatureRows, NgramHasher

Result = TypeVar("Result")

# Common and proper nouns, verbs, adjectives, roots, foreign words and Chinese characters.
CONTENT_TAGS = ("NNG", "NNP", "VV", "VA", "XR", "SL", "SH")

_BITS = 23
BUCKETS = 2 << _BITS  # half for each hasher
_CONTENT_AND_NUMBERS = Mecab(dictionary_forms=True, keep=(*CONTENT_TAGS, "SN", "NR"))
_AS_WRITTEN = NgramHasher(words=None, characters=(1, 1), jamo=(3, 3), bits=_BITS, short_apart=False)
_OF_CONTENT = NgramHasher(words=(1, 1), characters=(1, 2), jamo=None, bits=_BITS, short_apart=False)


def _hashed(hasher: NgramHasher, block: bytes) -> FeatureRows:
    return FeatureRows.joined(hasher.batches(block.decode().split("\n")[:-1], 1, 1))


def _terms(block: bytes) -> FeatureRows:
    written = _hashed(_AS_WRITTEN, block)
    content = _hashed(_OF_CONTENT, _CONTENT_AND_NUMBERS.cut_block(block))
    starts, buckets = interleaved((written.starts, written.features), (content.starts, content.features + (1 << _BITS)))
    return written._replace(starts=starts, features=buckets)


@cache
def blank_buckets() -> Array:
    """The n-grams of spaces alone, which even a blank text has."""
    return _terms(b"\n").features


def map_terms(then: Callable[[FeatureRows], Result], texts: Sequence[str], workers: int) -> Iterator[Result]:
    """``then`` of each batch of texts' terms, in order, on several threads. A term is a number below ``BUCKETS``."""
    blank_buckets()  # loads the dictionary once, before the threads start
    return ordered_map(lambda block: then(_terms(block)), blocks_of(texts), workers)


def term_batches(texts: Sequence[str], workers: int) -> list[FeatureRows]:
    """The terms of all texts, some texts at a time."""
    return list(map_terms(lambda batch: batch, texts, workers))


def idf(frequencies: Array, texts: int) -> Array:
    """The inverse document frequency, smoothed so that it is positive even for a term that all texts have."""
    return np.log((texts + 1) / (np.minimum(frequencies, texts) + 0.5)).astype(np.float32)


def places_in(known: Array, buckets: Array) -> Array:
    """Where each bucket stands among the sorted ``known``, or -1."""
    if not len(known):
        return np.full(len(buckets), -1)
    places = np.minimum(known.searchsorted(buckets), len(known) - 1)
    return np.where(known[places] == buckets, places, -1)
