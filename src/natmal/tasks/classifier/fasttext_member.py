"""Prediction with a classifier that fastText trained."""

import dataclasses
from typing import Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.formats import fasttext_files
from natmal.formats.container import Record
from natmal.models.subwordvectors import FastTextKeyedVectors
from natmal.tasks.classifier.examples import Texts
from natmal.tasks.settings import TrainingSettings
from natmal.text import Tokenizer
from natmal.vectors.line_vectors import LABEL_PREFIX, LineEmbedder
from natmal.vocab.tree import Tree

__all__ = ["LABEL_PREFIX", "Facebook"]

_TEXTS_AT_A_TIME = 2048


@dataclasses.dataclass(eq=False)
class Facebook:
    """A classifier's member that came from a ``.bin`` or ``.ftz`` file."""

    kind = "facebook_classifier"
    takes = "text"

    wv: FastTextKeyedVectors
    outputs: Array
    label_counts: Array
    loss: int
    word_ngrams: int
    history: list[float] = dataclasses.field(default_factory=list)
    _embedder: LineEmbedder | None = None  # made on first use, since that takes Numba

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_embedder": None}

    @property
    def independent(self) -> bool:
        """Whether each label has a probability of its own."""
        return self.loss in (fasttext_files.SAMPLED, fasttext_files.ONE_VS_ALL)

    def _hidden(self, texts: list[str]) -> Array:
        embedder = self._embedder = self._embedder or LineEmbedder(self.wv.store, self.word_ngrams)
        lines = [text.replace("\n", " ") for text in texts]
        blocks = (lines[at : at + _TEXTS_AT_A_TIME] for at in range(0, max(len(lines), 1), _TEXTS_AT_A_TIME))
        return np.concatenate([vectors for vectors, _ in ordered_map(embedder.embed, blocks)])

    def scores(self, texts: Texts, settings: TrainingSettings) -> Array:
        logits = self._hidden(texts.flat) @ self.outputs.T
        if self.loss != fasttext_files.HIERARCHICAL or len(self.outputs) < 2:
            return logits
        # A label's log probability is the sum of those of the turns on its path.
        starts, nodes, turns = Tree.huffman(self.label_counts).paths
        steps = slice(starts[-1])  # the arrays are padded for the kernels
        turn_losses = np.logaddexp(0, -logits[:, nodes[steps]] * turns[steps])
        return -np.add.reduceat(turn_losses, starts[:-1], axis=1)

    def to_record(self) -> Record:
        header = {"loss": self.loss, "word_ngrams": self.word_ngrams}
        arrays = {"outputs": self.outputs, "label_counts": self.label_counts}
        return Record(self.kind, header, arrays).with_part("wv", self.wv.to_record())

    @classmethod
    def from_record(cls, record: Record, classes: int, tokenizer: Tokenizer | None) -> Self:
        wv = FastTextKeyedVectors.from_record(record.part("wv"))
        outputs = record.array("outputs", np.float32, (classes, wv.vector_size))
        counts = record.array("label_counts", np.int64, (classes,))
        record.require(0 <= record.header["word_ngrams"] < 100, "word n-grams")
        return cls(wv, outputs, counts, record.header["loss"], record.header["word_ngrams"])
