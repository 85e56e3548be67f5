"""The dense vectors of a set of texts: several encoders' vectors side by side, each centred and of equal length."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from natmal._support.arrays import Array, unit
from natmal.documents.learned_encoders import ContentWords, LatentNgrams
from natmal.encoders import PretrainedEncoder, TextEncoder, WordAverages, encoder_from_record
from natmal.errors import InputError
from natmal.formats.container import Record
from natmal.text import TokenizerLike

if TYPE_CHECKING:
    from natmal.models.keyedvectors import KeyedVectors

_TEXTS_AT_A_TIME = 1 << 16
_FEW_TEXTS = 3000  # up to here, n-grams add to what word vectors can learn
_FEWEST_TOKENS, _FEWEST_TOKENS_BESIDE_AN_ENCODER = 1000, 20_000

# What an encoder's cosine counts for in a search, where the overlap of n-grams counts for one.
# A higher weight for a pretrained encoder helps on formal sentences, and does harm on colloquial Korean.
_PRETRAINED_WEIGHT, _OTHER_WEIGHT = 0.15, 0.07


def choose_encoders(
    texts: Sequence[str], vectors: "KeyedVectors | None", pretrained: PretrainedEncoder | None, seed: int, workers: int
) -> list[TextEncoder]:
    """Those that the user gave, and whatever the texts are enough to learn."""
    encoders: list[TextEncoder] = [pretrained] if pretrained else []
    if vectors is not None:
        return [*encoders, WordAverages.of(vectors, texts, weighted=True)]
    fewest_tokens = _FEWEST_TOKENS_BESIDE_AN_ENCODER if pretrained else _FEWEST_TOKENS
    if words := ContentWords.learn(texts, fewest_tokens, seed, workers):
        encoders.append(words)
    if not pretrained and (not words or len(texts) <= _FEW_TEXTS):
        encoders.append(LatentNgrams.learn(texts, seed, workers))
    return encoders


def _batches(count: int) -> Iterator[slice]:
    return (slice(first, first + _TEXTS_AT_A_TIME) for first in range(0, count, _TEXTS_AT_A_TIME))


def _encoder_from(record: Record, tokenizer: TokenizerLike | None) -> TextEncoder:
    if record.kind == ContentWords.kind:
        return ContentWords.from_record(record)
    if record.kind == LatentNgrams.kind:
        return LatentNgrams.from_record(record)
    return encoder_from_record(record, tokenizer)


@dataclasses.dataclass(eq=False)
class Space:
    """Turns any text into a vector of length one, or into zeros if no encoder knows anything in it."""

    encoders: list[TextEncoder]
    mean: Array

    @classmethod
    def fit(cls, encoders: list[TextEncoder], texts: Sequence[str], device: str) -> tuple[Self, Array]:
        """The space that is centred on these texts, and their vectors in it."""
        space = cls(encoders, np.zeros(sum(encoder.size for encoder in encoders), np.float32))
        vectors = space._encoded(texts, device)
        for encoder, columns in space._blocks():
            known = np.count_nonzero(vectors[:, columns].any(axis=1))
            if not known and isinstance(encoder, WordAverages) and any(map(str.strip, texts)):
                raise InputError("The word vectors have none of these texts' words. Give others, or none")
            # Dividing by one more leaves a lone text, or identical ones, a direction.
            space.mean[columns] = vectors[:, columns].sum(axis=0, dtype=np.float64) / (known + 1)
        return space, space._centred(vectors)

    def _blocks(self) -> Iterator[tuple[TextEncoder, slice]]:
        bounds = itertools.accumulate((encoder.size for encoder in self.encoders), initial=0)
        return zip(self.encoders, itertools.starmap(slice, itertools.pairwise(bounds)), strict=True)

    def _encoded(self, texts: Sequence[str], device: str) -> Array:
        vectors = np.empty((len(texts), len(self.mean)), np.float32)
        for rows in _batches(len(texts)):
            for encoder, columns in self._blocks():
                vectors[rows, columns] = unit(encoder.encode(texts[rows], device))
        vectors[[row for row, text in enumerate(texts) if not text.strip()]] = 0
        return vectors

    def _centred(self, vectors: Array) -> Array:
        """In place. What all texts have in common says nothing about any of them."""
        for rows in _batches(len(vectors)):
            for _, columns in self._blocks():
                block = vectors[rows, columns]
                vectors[rows, columns] = unit(block - self.mean[columns]) * block.any(axis=1, keepdims=True)
            vectors[rows] = unit(vectors[rows])
        return vectors

    def embed(self, texts: Sequence[str], device: str) -> Array:
        return self._centred(self._encoded(texts, device))

    def weighted_for_search(self, vectors: Array) -> Array:
        """Queries' vectors, scaled so that a product with a text's is the weighted sum of the encoders' cosines."""
        weighted = vectors * np.float32(len(self.encoders))
        for encoder, columns in self._blocks():
            weighted[:, columns] *= _PRETRAINED_WEIGHT if isinstance(encoder, PretrainedEncoder) else _OTHER_WEIGHT
        return weighted

    def to_record(self) -> Record:
        record = Record("space", {"encoders": len(self.encoders)}, {"mean": self.mean})
        for number, encoder in enumerate(self.encoders):
            record.with_part(f"encoder{number}", encoder.to_record())
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None) -> Self:
        parts = (record.part(f"encoder{number}") for number in range(record.header["encoders"]))
        encoders = [_encoder_from(part, tokenizer) for part in parts]
        record.require(encoders and all(encoder.size for encoder in encoders), "encoders")
        return cls(encoders, record.array("mean", np.float32, (sum(encoder.size for encoder in encoders),)))
