"""The tokens that a model generates."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.tokenised import Tokenised, tokenise
from natmal.errors import TrainingError
from natmal.formats.container import Record
from natmal.nn.batches import Sequences
from natmal.nn.generator import END, UNKNOWN
from natmal.nn.inputs.lexicon import vocabulary
from natmal.nn.inputs.words import saved_tokenizer
from natmal.text import Tokenizer, TokenizerLike, make_tokenizer
from natmal.text.reversible import joined, ready, reversible

MOST_TOKENS = 50_000
_RESERVED = ["<the end>", "<not known>"]  # END and UNKNOWN; no real token holds a space


@dataclasses.dataclass(eq=False)
class TargetVocabulary:
    tokenizer: Tokenizer
    tokens: list[str]

    def __post_init__(self) -> None:
        self._numbers = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def learn(cls, texts: Sequence[str], choice: TokenizerLike | None, workers: int) -> tuple[Self, Sequences]:
        """The texts' vocabulary, and the texts encoded. Without a choice of tokenizer, subwords are learned."""
        chosen = None if choice is None else make_tokenizer(choice)
        tokenizer = reversible(ready(chosen, texts))
        tokenised = tokenise(texts, tokenizer, workers)
        tokens = vocabulary(tokenised.words, tokenised.counts)[:MOST_TOKENS]
        if not tokens:
            raise TrainingError("The texts to be written hold no words")
        learned = cls(tokenizer, [*_RESERVED, *tokens])
        return learned, learned._numbered(tokenised)

    def _numbered(self, texts: Tokenised) -> Sequences:
        word_numbers = np.array([self._numbers.get(word, UNKNOWN) for word in texts.words], np.int64)
        edges = texts.starts.repeat(2)[1:-1]  # where each text begins, and where it ends
        starts = texts.starts + 2 * np.arange(len(texts.starts))
        return Sequences(starts, np.insert(word_numbers[texts.tokens], edges, END))

    def encode(self, texts: Sequence[str], workers: int) -> Sequences:
        """Each text's numbers, with END before and after."""
        return self._numbered(tokenise(texts, self.tokenizer, workers))

    def encode_without_ends(self, texts: Sequence[str], workers: int) -> list[Array]:
        starts, numbers, _ = self.encode(texts, workers)
        return [numbers[start + 1 : end - 1] for start, end in itertools.pairwise(starts)]

    def decode(self, numbers: Sequence[int], prompt: str = "") -> str:
        return joined([prompt, *(self.tokens[number] for number in numbers)])

    def to_record(self) -> Record:
        return Record("targets", {"tokenizer": self.tokenizer.spec()}, {"tokens": self.tokens})

    @classmethod
    def from_record(cls, record: Record, count: int, given: TokenizerLike | None) -> Self:
        tokens = record.items("tokens")
        record.require(len(tokens) == count > len(_RESERVED) and set(map(type, tokens)) == {str}, "tokens")
        return cls(saved_tokenizer(record, given, replace_any=False), tokens)
