"""The trained linear model: weights of hashed n-grams, and of any encoders' vectors."""

import dataclasses
from typing import Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import worker_count
from natmal.formats.container import Record
from natmal.tasks.classifier.dense_features import DenseBlock
from natmal.tasks.classifier.examples import Texts
from natmal.tasks.classifier.ngram_weights import NgramWeights
from natmal.tasks.settings import TrainingSettings
from natmal.text import Tokenizer, TokenizerLike
from natmal.vocab.text_features import NgramHasher

_WIDEST_FORMAT_1 = 64


@dataclasses.dataclass(eq=False)
class LinearMember:
    """Its weights give a column for each class, or fewer columns that ``outputs`` turns into one for each."""

    kind = "linear"
    takes = "text"

    hasher: NgramHasher
    ngram_weights: NgramWeights
    dense: list[tuple[DenseBlock, Array]]  # each block with its weights
    outputs: Array | None
    biases: Array
    history: list[float]

    def scores(self, texts: Texts, settings: TrainingSettings) -> Array:
        workers = worker_count(settings.workers)
        parts = self.hasher.map_batches(self.ngram_weights.scores, texts.flat, texts.sides, workers)
        columns = np.concatenate(list(parts))
        for block, weights in self.dense:
            columns += block.features(texts, settings.device) @ weights
        return (columns if self.outputs is None else columns @ self.outputs.T) + self.biases

    def to_record(self) -> Record:
        header = self.hasher.header() | {"history": self.history, "dense_blocks": len(self.dense)}
        record = Record(self.kind, header, {"biases": self.biases})
        record.with_part("ngram_weights", self.ngram_weights.to_record())
        if self.outputs is not None:
            record.arrays["outputs"] = self.outputs
        for number, (block, weights) in enumerate(self.dense):
            record.with_part(f"block{number}", block.to_record())
            record.arrays[f"dense_weights{number}"] = weights
        return record

    @classmethod
    def from_record(
        cls, record: Record, class_count: int, sides: int, tokenizer: Tokenizer | None, given: TokenizerLike | None
    ) -> Self:
        """``tokenizer`` is the classifier's, and ``given`` a function that the user passed to ``load``."""
        hasher = NgramHasher.from_header(record.header, tokenizer)
        if "ngram_weights" not in record.header:
            return cls._from_format_1(record, hasher, class_count)
        ngram_weights = NgramWeights.from_record(record.part("ngram_weights"), hasher.bits)
        columns = ngram_weights.columns
        record.require(columns <= class_count, "columns")
        outputs = None
        if "outputs" in record.arrays or columns < class_count:
            outputs = record.array("outputs", np.float32, (class_count, columns))
        dense = []
        for number in range(record.header["dense_blocks"]):
            block = DenseBlock.from_record(record.part(f"block{number}"), given)
            dense.append((block, record.array(f"dense_weights{number}", np.float32, (block.width(sides), columns))))
        biases = record.array("biases", np.float32, (class_count,))
        return cls(hasher, ngram_weights, dense, outputs, biases, record.header["history"])

    @classmethod
    def _from_format_1(cls, record: Record, hasher: NgramHasher, class_count: int) -> Self:
        buckets = record.array("buckets", np.int32, (None,), below=1 << hasher.bits)
        table = record.array("inputs", np.float16, (len(buckets), None))
        record.require(0 < table.shape[1] <= _WIDEST_FORMAT_1, "inputs")
        outputs = record.array("outputs", np.float32, (class_count, table.shape[1]))
        ngram_weights = NgramWeights.from_table(buckets, table, hasher.bits)
        return cls(hasher, ngram_weights, [], outputs, np.zeros(class_count, np.float32), record.header["history"])
