"""The tokens that a model writes."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.tokenised import Tokenised, tokenise
from natmal.errors import TrainingError
from natmal.formats.container import Record
from natmal.nn.batches import Sequences
from natmal.nn.generator import END, UNKNOWN
from natmal.nn.inputs.words import vocabulary
from natmal.text import Tokenizer, TokenizerLike, make_tokenizer, restore_tokenizer
from natmal.text.reversible import joined, ready, reversible

MOST_TOKENS = 50_000
_RESERVED = ["<the end>", "<not known>"]  # no token holds a space


@dataclasses.dataclass(eq=False)
class Targets:
    tokenizer: Tokenizer
    tokens: list[str]

    def __post_init__(self) -> None:
        self._numbers = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def learn(cls, texts: Sequence[str], choice: TokenizerLike | None, workers: int) -> tuple[Self, Sequences]:
        tokenizer = reversible(ready(None if choice is None else make_tokenizer(choice), texts))
        cut = tokenise(texts, tokenizer, workers)
        if not (tokens := vocabulary(cut.words, cut.counts)[:MOST_TOKENS]):
            raise TrainingError("The texts to be written hold no words")
        targets = cls(tokenizer, [*_RESERVED, *tokens])
        return targets, targets.encode(cut, workers)

    def encode(self, texts: Sequence[str] | Tokenised, workers: int) -> Sequences:
        """Each text's numbers, with END before and after."""
        cut = texts if isinstance(texts, Tokenised) else tokenise(texts, self.tokenizer, workers)
        numbers = np.array([self._numbers.get(word, UNKNOWN) for word in cut.words], np.int64)[cut.tokens]
        return Sequences(
            cut.starts + 2 * np.arange(len(cut.starts)), np.insert(numbers, cut.starts.repeat(2)[1:-1], END)
        )

    def bare(self, texts: Sequence[str], workers: int) -> list[Array]:
        """Each text's numbers, without END."""
        starts, numbers, _ = self.encode(texts, workers)
        return [numbers[start + 1 : end - 1] for start, end in itertools.pairwise(starts)]

    def text(self, numbers: Sequence[int], prompt: str = "") -> str:
        return joined([prompt, *(self.tokens[number] for number in numbers)])

    def to_record(self) -> Record:
        return Record("targets", {"tokenizer": self.tokenizer.spec()}, {"tokens": self.tokens})

    @classmethod
    def from_record(cls, record: Record, count: int, given: TokenizerLike | None) -> Self:
        spec, tokens = record.header["tokenizer"], record.items("tokens")
        record.require(len(tokens) == count > len(_RESERVED) and set(map(type, tokens)) == {str}, "tokens")
        tokenizer: Any = restore_tokenizer(spec, given if spec["name"] == "custom" else None)
        return cls(tokenizer, tokens)
