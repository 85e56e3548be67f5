"""Tokenising texts that are in memory, for prediction."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal._support.parallel import usable_cores
from natmal.corpus.encode import encode
from natmal.kernels.records import SENTENCE_END
from natmal.text import Tokenizer

_WORTH_A_KERNEL = 100_000  # characters


class Tokenised(NamedTuple):
    """Text i is ``[words[token] for token in tokens[starts[i] : starts[i + 1]]]``."""

    words: list[Any]
    starts: Array
    tokens: Array

    @property
    def counts(self) -> Array:
        return np.bincount(self.tokens, minlength=len(self.words))


def tokenise(texts: Iterable[Any], tokenizer: Tokenizer | None, workers: int | None = None) -> Tokenised:
    """Lists of tokens are taken as they are."""
    texts = list(texts)
    raw = tokenizer is not None and all(isinstance(text, str) for text in texts)
    if tokenizer and raw and sum(map(len, texts)) < _WORTH_A_KERNEL:
        cut, numbers = [tokenizer(text) for text in texts], dict[str, int]()
        tokens = np.array([numbers.setdefault(token, len(numbers)) for text in cut for token in text], np.int32)
        return Tokenised(list(numbers), starts_of(np.array([len(text) for text in cut], np.int64)), tokens)
    corpus = encode(texts, tokenizer, workers or usable_cores())
    stream = corpus.everything()
    ends = np.flatnonzero(stream == SENTENCE_END)
    return Tokenised(list(corpus.words), np.append(0, ends - np.arange(len(ends))), stream[stream != SENTENCE_END])
