"""Raw text as a sequence of word vectors."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.tokenised import Tokenised, tokenise
from natmal.errors import TrainingError
from natmal.formats.container import Record
from natmal.models.fasttext import FastTextKeyedVectors, KeyedVectors
from natmal.nn import Embedding
from natmal.nn.batches import Feed, Sequences
from natmal.text import Tokenizer, TokenizerLike, restore_tokenizer

_MOST_GIVEN_WORDS = 100_000  # kept from a vector file beyond those of the training text
_WORTH_SPARSE = 1 << 20  # numbers in a table


def vocabulary(words: Sequence[Any], counts: Array, start: KeyedVectors | None = None) -> list[Any]:
    """The most frequent first. Words too rare to have rows teach the network what to do with unseen ones."""
    least = 2 if counts.sum() > 10_000 else 1
    frequent = [
        words[at]
        for at in np.argsort(-counts, kind="stable")
        if counts[at] >= least or (start and start.has_index_for(words[at]))
    ]
    return list(dict.fromkeys([*frequent, *(start.index_to_key[:_MOST_GIVEN_WORDS] if start else ())]))


@dataclasses.dataclass(eq=False)
class Lexicon:
    """Words, and the layer that holds their vectors."""

    words: list[Any]
    layer: Embedding
    composer: FastTextKeyedVectors | None = None  # gives unseen words their vectors

    def __post_init__(self) -> None:
        self._numbers = {word: number for number, word in enumerate(self.words)}

    @classmethod
    def learn(cls, words: list[Any], size: int, start: KeyedVectors | None = None, freeze: bool = False) -> Self:
        if not words:
            raise TrainingError("The texts hold no words")
        sparse = len(words) * size > _WORTH_SPARSE
        if start is None:
            return cls(words, Embedding(len(words), size, freeze, sparse))
        table, found = (
            KeyedVectors(start.vector_size, len(words)),
            [at for at, word in enumerate(words) if word in start],
        )
        vectors = start[[words[at] for at in found]]
        table.vectors[:] = np.random.default_rng(0).normal(
            vectors.mean(axis=0), vectors.std(axis=0) / 2, table.vectors.shape
        )
        table.vectors[found] = vectors
        composer = start if isinstance(start, FastTextKeyedVectors) else None
        return cls(words, Embedding.from_vectors(table, freeze, sparse), composer)

    def numbered(self, words: Sequence[Any]) -> tuple[Array, Array]:
        """The words' numbers, and vectors for those outside the table; one more, which is blank, ends these."""
        numbers = np.array([self._numbers.get(word, -1) for word in words], np.int64)
        unknown = np.flatnonzero(numbers < 0)
        numbers[unknown] = len(self.words) + np.arange(len(unknown))
        unseen = np.tile(self.layer.centre.cpu().numpy(), (len(unknown) + 1, 1))
        if self.composer is not None and self.composer.bucket:
            composed = self.composer[[str(words[at]) for at in unknown.tolist()]]
            unseen[:-1] = np.where(composed.any(axis=1, keepdims=True), composed, unseen[:-1])
        return numbers, unseen

    def to_record(self) -> Record:
        record = Record("lexicon", {"size": self.layer.output_size}, {"words": self.words})
        return record if self.composer is None else record.with_part("composer", self.composer.to_record())

    @classmethod
    def from_record(cls, record: Record, tokenizer: Tokenizer | None = None) -> Self:
        words, size, composer = record.items("words"), record.header["size"], None
        if "composer" in record.header:
            composer = FastTextKeyedVectors.from_record(record.part("composer"), tokenizer)
        record.require(words and (composer is None or composer.vector_size == size), "words")
        return cls(words, Embedding(len(words), size), composer)


@dataclasses.dataclass(eq=False)
class WordSource:
    kind = takes = "text"

    lexicon: Lexicon
    tokenizer: Tokenizer

    @property
    def layer(self) -> Embedding:
        return self.lexicon.layer

    @property
    def wv(self) -> KeyedVectors:
        vectors = KeyedVectors(self.layer.output_size)
        vectors.add_vectors(self.lexicon.words, self.layer.weight.detach().cpu().numpy())
        vectors.tokenizer = self.tokenizer
        return vectors

    @classmethod
    def learn(cls, cut: Tokenised, tokenizer: Tokenizer, size: int, start: KeyedVectors | None, freeze: bool) -> Self:
        return cls(Lexicon.learn(vocabulary(cut.words, cut.counts, start), size, start, freeze), tokenizer)

    def feed(self, texts: Sequence[str] | Tokenised, workers: int, sides: int = 1) -> Feed:
        cut = texts if isinstance(texts, Tokenised) else tokenise(texts, self.tokenizer, workers)
        numbers, unseen = self.lexicon.numbered(cut.words)
        blank = len(self.lexicon.words) + len(unseen) - 1
        return Feed(Sequences(cut.starts, numbers[cut.tokens], sides), blank, [unseen])

    def to_record(self) -> Record:
        return Record(self.kind, {"tokenizer": self.tokenizer.spec()}).with_part("lexicon", self.lexicon.to_record())

    @classmethod
    def from_record(cls, record: Record, given: TokenizerLike | None) -> Self:
        tokenizer: Any = restore_tokenizer(dict(record.header["tokenizer"]), given)
        return cls(Lexicon.from_record(record.part("lexicon"), tokenizer), tokenizer)
