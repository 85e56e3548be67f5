"""What texts are compared by: hashed content words and, where spelling matters, n-grams of characters and jamo."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import TypeVar

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.documents.content_words import content_tokenizer
from natmal.documents.encoded_texts import EncodedTexts
from natmal.text import Tokenizer, normalise
from natmal.text.blocks import block_of, lines_in
from natmal.text.folding import fold_text
from natmal.text.identifiers import mask_block
from natmal.text.mecab_engine import mark_block
from natmal.vocab.bags import interleaved
from natmal.vocab.text_features import FeatureRows, NgramHasher

Result = TypeVar("Result")

_BITS = 23
BUCKETS = 2 << _BITS  # half for the text as it is written, and half for its content words
_AS_WRITTEN = NgramHasher(words=None, characters=(1, 1), jamo=(3, 3), bits=_BITS, short_apart=False)
_OF_CONTENT = NgramHasher(words=(1, 1), characters=(1, 2), jamo=None, bits=_BITS, short_apart=False)
_WORDS_ALONE = NgramHasher(words=(1, 1), characters=None, jamo=None, bits=_BITS + 1, short_apart=False)

_NUMBER_TAGS = ("SN", "NR")
_ADVERB_TAGS = ("MAG", "IC")  # adverbs and interjections are all that many a short comment has


def _folded(line: str) -> bytes:
    return normalise(fold_text(line)).lower().encode()


def _hashed(hasher: NgramHasher, block: bytes) -> FeatureRows:
    """Most lines need only their ASCII letters folded, which spares the GIL."""
    return hasher.of_folded_lines(mark_block(block, _folded, folds=True))


def _with_ngrams(block: bytes, content_block: bytes) -> FeatureRows:
    written, content = _hashed(_AS_WRITTEN, block), _hashed(_OF_CONTENT, content_block)
    starts, buckets = interleaved((written.starts, written.features), (content.starts, content.features + (1 << _BITS)))
    return written._replace(starts=starts, features=buckets)


@cache
def blank_buckets() -> Array:
    """The n-grams of spaces alone, which even a blank text has."""
    return _with_ngrams(b"\n", b"\n").features


@dataclasses.dataclass(frozen=True)
class Terms:
    """Turns texts into sets of terms. A term is a number below ``BUCKETS``."""

    tokenizer: Tokenizer
    ngrams: bool  # or content words alone
    masked: bool  # whether each personal identifier is read as the symbol of its kind

    @cached_property
    def _content_tokenizer(self) -> Tokenizer:
        return content_tokenizer(self.tokenizer, _NUMBER_TAGS if self.ngrams else _ADVERB_TAGS)

    def _cut_one_by_one(self, block: bytes) -> bytes:
        return block_of([" ".join(self._content_tokenizer(text)) for text in lines_in([block])])

    def map(self, then: Callable[[slice, FeatureRows], Result], texts: EncodedTexts, workers: int) -> Iterator[Result]:
        """``then`` of each block's rows and terms, in order, on several threads."""
        blocks, to_cut = itertools.tee(ordered_map(mask_block, texts.blocks, workers) if self.masked else texts.blocks)
        if self._content_tokenizer.works_in_blocks:
            cut = self._content_tokenizer.cut_blocks(to_cut, workers)
        else:
            cut = map(self._cut_one_by_one, to_cut)

        def work(job: tuple[slice, bytes, bytes]) -> Result:
            rows, block, content = job
            return then(rows, _with_ngrams(block, content) if self.ngrams else _hashed(_WORDS_ALONE, content))

        return ordered_map(work, zip(texts.block_rows, blocks, cut, strict=True), workers)

    def batches(self, texts: EncodedTexts, workers: int) -> list[FeatureRows]:
        """The terms of all texts, some texts at a time."""
        return list(self.map(lambda _, batch: batch, texts, workers))


def idf(frequencies: Array, texts: int) -> Array:
    """The inverse document frequency, smoothed so that it is positive even for a term that all texts have."""
    return np.log((texts + 1) / (np.minimum(frequencies, texts) + 0.5)).astype(np.float32)
