"""The network with a label for each step, and its loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.batches import Feed, Sequences, by_length, by_steps, infer_each
from natmal.nn.crf import CRF
from natmal.nn.input_layers import drop_channels, padding_of
from natmal.nn.network import Network, RecurrentShape

_PREDICTION_BATCH, _PREDICTION_STEPS = 256, 1 << 12


@dataclass(frozen=True)
class TaggerShape(RecurrentShape):
    classes: int
    crf: bool


class SequenceTagger(Network):
    shape_class = TaggerShape

    def __init__(self, embedding: Any, shape: TaggerShape) -> None:
        super().__init__(embedding, shape)
        self.encoder = shape.encoder(embedding.output_size)
        self.head = nn.Linear(self.encoder.output_size, shape.classes)
        self.crf = CRF(shape.classes) if shape.crf else None

    def forward(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's scores, and the lengths."""
        vectors, lengths = self.embedding.read(*batch)
        states = self.encoder(drop_channels(vectors, self.shape.dropout, self.training), lengths)
        return self.head(drop_channels(states, self.shape.dropout, self.training)).float(), lengths

    def best(self, scores: Tensor, lengths: Tensor) -> Tensor:
        return self.crf.decode(scores, lengths) if self.crf else scores.argmax(dim=2)

    def tag(self, feed: Feed, workers: int) -> list[Array]:
        """Each sequence's tags, as numbers."""
        lengths = np.diff(feed.sequences.starts)

        def tagged(batch: Array) -> list[Array]:
            paths = self.best(*self(*feed.take(batch, self.device))).cpu().numpy()
            return [path[:length] for path, length in zip(paths, lengths[batch], strict=True)]

        return infer_each(tagged, by_length(lengths + 1, _PREDICTION_BATCH, most_steps=_PREDICTION_STEPS), workers)


@dataclass
class Tagging:
    """Held-out sequences are judged by their wrong tags, which go on falling after the loss has turned."""

    network: SequenceTagger
    feed: Feed
    tags: Sequences
    batch_size: int
    measure = "errors"

    def batches(self, rng: np.random.Generator | None) -> list[Array]:
        lengths = self.tags.lengths
        return by_steps(lengths, self.batch_size, rng) if rng else by_length(lengths, _PREDICTION_BATCH)

    def loss(self, batch: Array) -> tuple[Tensor, float]:
        network = self.network
        scores, lengths = network(*self.feed.take(batch, network.device))
        tags, inside = self.tags.padded(batch, 0, scores.device)[0], ~padding_of(lengths, scores.shape[1])
        if not network.training:
            loss = (network.best(scores, lengths) != tags)[inside].sum()
        elif network.crf:
            loss = network.crf(scores, lengths, tags)
        else:
            loss = nn.functional.cross_entropy(scores[inside], tags[inside], reduction="sum")
        return loss, int(lengths.sum())
