"""The dense vectors of a set of texts: several encoders' vectors side by side, each centred and of equal length."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.documents.centring import centre, mean_direction
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.term_vectors import TermVectors
from natmal.encoders import PretrainedEncoder, TextEncoder, WordAverages, encoder_from_record
from natmal.errors import InputError
from natmal.formats.record import Record
from natmal.text import Tokenizer, TokenizerLike
from natmal.text.registry import restore_tokenizer

if TYPE_CHECKING:
    from natmal.models.keyedvectors import KeyedVectors

Encoder = TermVectors | TextEncoder

_TEXTS_AT_A_TIME = 1 << 16
_FEW_TEXTS = 3000  # up to here, n-grams add to what word vectors can learn
_FEWEST_TOKENS, _FEWEST_TOKENS_BESIDE_AN_ENCODER = 1000, 20_000

# What an encoder's cosine counts for in a search, where the overlap of n-grams counts for one.
# A higher weight for a pretrained encoder helps on formal sentences, and does harm on colloquial Korean.
_PRETRAINED_WEIGHT, _OTHER_WEIGHT = 0.15, 0.07


def choose_encoders(
    texts: EncodedTexts,
    tokenizer: Tokenizer,
    vectors: "KeyedVectors | None",
    pretrained: PretrainedEncoder | None,
    seed: int,
    workers: int,
) -> list[Encoder]:
    """Those that the user gave, and whatever the texts are enough to learn."""
    encoders: list[Encoder] = [pretrained] if pretrained else []
    if vectors is not None:
        return [*encoders, WordAverages.of(vectors, texts, weighted=True)]
    fewest_tokens = _FEWEST_TOKENS_BESIDE_AN_ENCODER if pretrained else _FEWEST_TOKENS
    if words := TermVectors.of_words(texts, tokenizer, fewest_tokens, seed, workers):
        encoders.append(words)
    if not pretrained and (not words or len(texts) <= _FEW_TEXTS):
        encoders.append(TermVectors.of_ngrams(texts, tokenizer, seed, workers))
    return encoders


def _encode(encoder: TextEncoder, texts: EncodedTexts, out: Array, device: str) -> None:
    """Write each text's vector, and zeros for a blank one."""
    for first in range(0, len(texts), _TEXTS_AT_A_TIME):
        rows = slice(first, first + _TEXTS_AT_A_TIME)
        out[rows] = encoder.encode(texts[rows], device)
    out[[row for row, text in enumerate(texts) if not text.strip()]] = 0


class Embedded(NamedTuple):
    """Texts' vectors, and how strongly each one's words point one way: weakly if they are unknown or never met."""

    vectors: Array
    strengths: Array


@dataclasses.dataclass(eq=False)
class Space:
    """Turns any text into a vector of length one, or into zeros if no encoder knows anything in it."""

    tokenizer: Tokenizer
    encoders: list[Encoder]
    mean: Array

    @classmethod
    def fit(
        cls, tokenizer: Tokenizer, encoders: list[Encoder], texts: EncodedTexts, device: str, workers: int
    ) -> tuple[Self, Embedded]:
        """The space that is centred on these texts, and their vectors in it."""
        space = cls(tokenizer, encoders, np.zeros(sum(encoder.size for encoder in encoders), np.float32))
        vectors = space._encoded(texts, device, workers)
        for encoder, columns in space._blocks():
            space.mean[columns] = mean_direction(vectors[:, columns], workers)
            if isinstance(encoder, WordAverages) and not space.mean[columns].any() and any(map(str.strip, texts)):
                raise InputError("The word vectors have none of these texts' words. Give others, or none")
        return space, space._centred(vectors, workers)

    def _blocks(self) -> Iterator[tuple[Encoder, slice]]:
        bounds = itertools.accumulate((encoder.size for encoder in self.encoders), initial=0)
        return zip(self.encoders, itertools.starmap(slice, itertools.pairwise(bounds)), strict=True)

    def _encoded(self, texts: EncodedTexts, device: str, workers: int) -> Array:
        vectors = np.empty((len(texts), len(self.mean)), np.float32)
        for encoder, columns in self._blocks():
            if isinstance(encoder, TermVectors):
                encoder.write_sums(texts, vectors[:, columns], workers)
            else:
                _encode(encoder, texts, vectors[:, columns], device)
        return vectors

    def _centred(self, vectors: Array, workers: int) -> Embedded:
        """In place."""
        lengths = [centre(vectors[:, columns], self.mean[columns], workers) for _, columns in self._blocks()]
        if len(lengths) > 1:
            known_blocks = np.count_nonzero(lengths, axis=0)
            vectors /= np.sqrt(np.maximum(known_blocks, 1), dtype=np.float32)[:, None]
        return Embedded(vectors, lengths[0] if self.knows_strengths else np.ones(len(vectors), np.float32))

    def embed(self, texts: EncodedTexts, device: str, workers: int) -> Array:
        return self.embedded(texts, device, workers).vectors

    def embedded(self, texts: EncodedTexts, device: str, workers: int) -> Embedded:
        return self._centred(self._encoded(texts, device, workers), workers)

    def for_queries(self) -> Self:
        """The space in which queries are embedded. A pretrained encoder may have a prompt for them."""
        encoders = [each.for_queries() if isinstance(each, PretrainedEncoder) else each for each in self.encoders]
        return dataclasses.replace(self, encoders=encoders)

    @property
    def knows_strengths(self) -> bool:
        """Otherwise they are all one."""
        return len(self.encoders) == 1 and isinstance(self.encoders[0], TermVectors)

    def weighted_for_search(self, vectors: Array) -> Array:
        """Queries' vectors, scaled so that a product with a text's is the weighted sum of the encoders' cosines."""
        weighted = vectors * np.float32(len(self.encoders))
        for encoder, columns in self._blocks():
            weighted[:, columns] *= _PRETRAINED_WEIGHT if isinstance(encoder, PretrainedEncoder) else _OTHER_WEIGHT
        return weighted

    def describe(self) -> dict[str, Any]:
        encoders = [encoder.description for encoder in self.encoders]
        return {"tokenizer": self.tokenizer.name, "vector_size": len(self.mean), "encoders": encoders}

    def to_record(self) -> Record:
        record = Record(
            "space", {"tokenizer": self.tokenizer.spec(), "encoders": len(self.encoders)}, {"mean": self.mean}
        )
        for number, encoder in enumerate(self.encoders):
            record.with_part(f"encoder{number}", encoder.to_record())
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None) -> Self:
        spec = record.header["tokenizer"]
        own = restore_tokenizer(spec, tokenizer if spec["name"] == "custom" else None)
        assert own is not None
        encoders: list[Encoder] = []
        for number in range(record.header["encoders"]):
            part = record.part(f"encoder{number}")
            is_learned = part.kind == TermVectors.kind
            encoders.append(TermVectors.from_record(part, own) if is_learned else encoder_from_record(part, tokenizer))
        record.require(encoders and all(encoder.size for encoder in encoders), "encoders")
        return cls(own, encoders, record.array("mean", np.float32, (sum(encoder.size for encoder in encoders),)))
