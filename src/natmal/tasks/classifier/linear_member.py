"""The linear classifier: fastText's supervised model over hashed n-grams."""

import dataclasses
from functools import cached_property
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map, worker_count
from natmal.formats.container import Record
from natmal.kernels.records import Bags, Examples
from natmal.tasks.classifier.examples import Examples as Part
from natmal.tasks.classifier.examples import Texts
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer
from natmal.training.linear import MOST_DIMENSIONS, feature_scales, train_linear
from natmal.vocab.bags import mix
from natmal.vocab.features import Block, Features, renumbered, row_table

_EPOCHS, _RATE = 4, 0.35
_NEGLIGIBLE = 0.001  # the share of all features' effect on the training text that pruning may cost


def _folded(inputs: Array, outputs: Array, several: bool) -> tuple[Array, Array]:
    """With few classes, a column for each is the smaller form; a softmax does not need the first."""
    classes = len(outputs)
    if classes > MOST_DIMENSIONS:
        return inputs, outputs
    skip = int(not several)
    return inputs @ (outputs[skip:] - skip * outputs[0]).T, np.eye(classes, dtype=np.float32)[:, skip:]


@dataclasses.dataclass(eq=False)
class Linear:
    kind = "linear"
    takes = "text"

    features: Features
    buckets: Array  # of each row
    inputs: Array
    outputs: Array
    history: list[Any]

    @classmethod
    def fit(cls, part: Part, settings: ClassifierSettings, tokenizer: Tokenizer | None) -> Self:
        from natmal.kernels.interning import tally

        (texts, labels), workers = part, worker_count(settings.workers)
        importance = np.ones(part.size, np.float32)
        bits = int(np.clip((sum(map(len, texts.flat)) * 16).bit_length(), 20, 24))
        features = Features(settings.word_ngrams, settings.char_ngrams, settings.jamo_ngrams, bits, tokenizer)
        frequencies, blocks = np.zeros(1 << bits, np.int32), []
        for block in features.blocks(texts.flat, texts.sides, workers, lambda block: block):
            tally(block.features, frequencies)
            blocks.append(block)
        buckets = np.flatnonzero(frequencies >= (2 if texts.size > 1000 else 1)).astype(np.int32)
        frequencies, row_of = frequencies[buckets], row_table(buckets, bits)

        examples, weights = [], []
        for block in ordered_map(lambda block: renumbered(block, row_of), blocks, workers):
            rows = np.arange(block.first, block.first + len(block.norms))
            examples.append(Examples(block.starts, block.features, block.norms, *labels.take(rows)[:2]))
            weights.append(importance[rows])
        scales = feature_scales(examples, frequencies, labels.class_count, settings.feature_weights)
        alone = settings.model == "linear"  # beside networks, epochs and learning_rate are theirs
        epochs = (alone and settings.epochs) or int(np.clip(4000 // texts.size, _EPOCHS, 20))
        inputs, outputs, history = train_linear(
            examples,
            weights,
            scales,
            labels.class_count,
            labels.multilabel,
            epochs,
            (alone and settings.learning_rate) or _RATE,
            settings.seed,
            workers,
        )
        inputs, outputs = _folded(inputs * scales[:, None], outputs, labels.multilabel)
        effect = np.einsum("ij,ij->i", inputs, inputs) * frequencies
        rising = np.sort(effect)
        kept = (
            effect
            >= rising[np.searchsorted(np.cumsum(rising, dtype=np.float64), _NEGLIGIBLE * effect.sum(dtype=np.float64))]
        )
        halved = inputs[kept].clip(-6e4, 6e4).astype(np.float16).astype(np.float32)  # as it will be after saving
        return cls(features, buckets[kept], halved, outputs, history)

    @cached_property
    def _row_of(self) -> Array:
        return row_table(self.buckets, self.features.bits)

    def scores(self, texts: Texts, settings: Any) -> Array:
        row_of = self._row_of

        def hidden(block: Block) -> Array:
            _, starts, rows, norms = renumbered(block, row_of)
            ones = np.ones(len(rows), np.float32)
            return mix(self.inputs, Bags(starts, rows, ones, ones, norms)) * norms[:, None]

        parts = self.features.blocks(texts.flat, texts.sides, worker_count(settings.workers), hidden)
        return np.concatenate(list(parts)) @ self.outputs.T

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_row_of"}

    def to_record(self) -> Record:
        ranges = [self.features.words, self.features.characters, self.features.jamo]
        header = {
            "ngrams": ranges,
            "bits": self.features.bits,
            "tokenised": bool(self.features.tokenizer),
            "history": self.history,
        }
        return Record(
            self.kind,
            header,
            {"buckets": self.buckets, "inputs": self.inputs.astype(np.float16), "outputs": self.outputs},
        )

    @classmethod
    def from_record(cls, record: Record, classes: int, tokenizer: Tokenizer | None) -> Self:
        words, characters, jamo = (each and tuple(each) for each in record.header["ngrams"])
        features = Features(
            words, characters, jamo, int(record.header["bits"]), tokenizer if record.header["tokenised"] else None
        )
        buckets = record.array("buckets", np.int32, (None,), below=1 << features.bits)
        inputs = record.array("inputs", np.float16, (len(buckets), None)).astype(np.float32)
        return cls(
            features,
            buckets,
            inputs,
            record.array("outputs", np.float32, (classes, inputs.shape[1])),
            record.header["history"],
        )
