"""The many-to-one network, and its loss."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.batches import Feed, by_length, infer
from natmal.nn.encoders import ConvolutionalEncoder, Pooling
from natmal.nn.heads import LabelHead, NeighbourHead
from natmal.nn.input_layers import drop_channels
from natmal.nn.network import Network, RecurrentShape

_PREDICTION_BATCH, _PREDICTION_STEPS = 256, 1 << 12  # a batch's states then stay in the processor's cache


@dataclass(frozen=True)
class ClassifierShape(RecurrentShape):
    classes: int
    sides: int
    pooling: str
    widths: list[int]
    stride: int
    dilation: int

    @property
    def depth(self) -> int:
        return max(self.layers, len(self.widths), self.stride * self.dilation // 10_000)


class SequenceClassifier(Network):
    shape_class = ClassifierShape

    def __init__(self, embedding: Any, shape: ClassifierShape) -> None:
        super().__init__(embedding, shape)
        size = embedding.output_size
        stages: list[Any]
        if shape.model == "cnn":
            stages = [ConvolutionalEncoder(size, shape.hidden_size, shape.widths, shape.stride, shape.dilation)]
        else:
            encoder = shape.encoder(size)
            stages = [encoder, Pooling(encoder.output_size, shape.pooling, encoder.directions)]
        self.encoder = nn.ModuleList(stages)
        self.head = LabelHead(stages[-1].output_size, shape.classes, shape.hidden_size, shape.dropout, shape.sides)

    def stages(self, *batch: Tensor) -> tuple[list[Tensor], Tensor]:
        """The input's vectors, what each stage of the encoder gives, and the scores; and the lengths."""
        vectors, lengths = self.embedding.read(*batch)
        outputs, hidden = [vectors], drop_channels(vectors, self.shape.dropout / 2, self.training)
        for stage in self.encoder:
            outputs.append(hidden := stage(hidden, lengths))
        return [*outputs, self.head(hidden)], lengths

    def forward(self, *batch: Tensor) -> Tensor:
        return self.stages(*batch)[0][-1]

    @contextmanager
    def guessing_neighbours(self) -> Iterator[None]:
        """Meanwhile, the network has one more head, which is trained with it and then thrown away."""
        encoder: Any = self.encoder[0]
        self.neighbours = NeighbourHead(encoder.output_size, encoder.directions, self.embedding.output_size)
        try:
            yield
        finally:
            del self.neighbours


def label_scores(network: Network, feed: Feed, workers: int) -> Array:
    """A row of scores for each example."""
    batches = by_length(feed.sequences.lengths, _PREDICTION_BATCH, most_steps=_PREDICTION_STEPS)
    scores = infer(lambda batch: network(*feed.take(batch, network.device)).cpu().numpy(), batches, workers)
    return np.concatenate(scores)[np.argsort(np.concatenate(batches))]


@dataclass
class Labelling:
    """``answers`` is each example's class, or a table of chances: of the one class, or if ``several`` of each."""

    network: Any
    feed: Feed
    answers: Array
    several: bool
    importance: Array
    batch_size: int
    guessing: float = 0.0  # the weight of the loss of guessing neighbours
    tunes_vectors: bool | None = None  # None leaves the word vectors as frozen or free as they are
    measure = "loss"

    def batches(self, rng: np.random.Generator | None) -> list[Array]:
        return by_length(self.feed.sequences.lengths, self.batch_size if rng else _PREDICTION_BATCH, rng)

    def loss(self, batch: Array) -> tuple[Tensor, float]:
        network, inputs, extra = self.network, self.feed.take(batch, self.network.device), 0.0
        if self.tunes_vectors is not None:
            network.embedding.weight.requires_grad_(self.tunes_vectors)
        if self.guessing:
            (vectors, states, *_, scores), lengths = network.stages(*inputs)
            extra = self.guessing * len(batch) * network.neighbours(vectors, states, lengths)
        else:
            scores = network(*inputs)
        scores = scores.float()
        answers, importance = (
            torch.from_numpy(each[batch]).to(scores.device) for each in (self.answers, self.importance)
        )
        if self.several:
            losses = nn.functional.binary_cross_entropy_with_logits(scores, answers.float(), reduction="none").sum(1)
        else:
            answers = answers.long() if answers.ndim == 1 else answers
            losses = nn.functional.cross_entropy(scores, answers, reduction="none")
        return (losses * importance).sum() + extra, len(batch)
