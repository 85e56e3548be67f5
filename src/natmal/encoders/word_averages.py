"""A text as the mean of its words' vectors."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Self

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.tokenised import tokenise
from natmal.errors import WrongModelError
from natmal.formats.container import Record
from natmal.formats.saving import load
from natmal.models.keyedvectors import KeyedVectors
from natmal.text import TokenizerLike, make_tokenizer

_MOST_FREQUENT_WORDS = 100_000  # kept beyond those of the texts at hand


def word_vectors_of(choice: object) -> KeyedVectors:
    """The vectors of a model, or of a model's file."""
    model = load(choice) if isinstance(choice, str | os.PathLike) else choice
    if not hasattr(model, "wv"):
        raise WrongModelError(f"vectors must be word vectors or their file, and this is a {type(model).__name__}")
    return model.wv


@dataclasses.dataclass(eq=False)
class WordAverages:
    kind = "word_averages"
    description = "word vectors"

    wv: KeyedVectors
    weighted: bool = False  # whether frequent words count less

    @classmethod
    def of(cls, vectors: KeyedVectors, texts: Sequence[str], weighted: bool = False) -> Self:
        """Copy the vectors of the frequent words and of those in ``texts``, so that a huge file stays behind.

        Vectors that came without a tokenizer get ``auto``.
        """
        tokenizer = vectors.tokenizer or make_tokenizer("auto")
        words = [*vectors.index_to_key[:_MOST_FREQUENT_WORDS], *tokenise(texts, tokenizer).words]
        kept = vectors.vectors_for_all(words, allow_inference=False, copy_vecattrs=True)
        kept.vectors = kept.vectors.astype(np.float16).astype(np.float32)  # as they will be after saving
        kept.tokenizer = tokenizer
        return cls(kept, weighted)

    @property
    def size(self) -> int:
        return self.wv.vector_size

    def encode(self, texts: Sequence[str], device: str = "auto") -> Array:
        return self.wv.embed(texts, weighted=self.weighted)

    def to_record(self) -> Record:
        vectors = self.wv.to_record()
        vectors.arrays["vectors"] = vectors.arrays["vectors"].astype(np.float16)
        return Record(self.kind, {"weighted": self.weighted}).with_part("wv", vectors)

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        vectors = record.part("wv")
        vectors.arrays["vectors"] = vectors.array("vectors", np.float16, (None, None)).astype(np.float32)
        is_custom = vectors.header["tokenizer"]["name"] == "custom"
        wv = KeyedVectors.from_record(vectors, tokenizer if is_custom else None)
        return cls(wv, bool(record.header["weighted"]))
