"""The many-to-one network, and its loss."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from natmal.arrays import Array
from natmal.formats.container import Record
from natmal.nn.batches import Sequences
from natmal.nn.encoders import ConvolutionalEncoder, Pooling, RecurrentEncoder
from natmal.nn.heads import LabelHead
from natmal.nn.inputs import Embedding, drop_channels
from natmal.nn.weights import as_record, load_weights

_PREDICTION_BATCH = 512
_MOST_LAYERS = 100


@dataclass(frozen=True)
class Shape:
    model: str
    classes: int
    sides: int
    hidden_size: int
    layers: int
    bidirectional: bool
    pooling: str
    nonlinearity: str
    proj_size: int
    widths: list[int]
    stride: int
    dilation: int
    dropout: float


class TextClassifier(nn.Module):
    def __init__(self, embedding: Embedding, shape: Shape) -> None:
        super().__init__()
        self.embedding, self.shape, size = embedding, shape, embedding.weight.shape[1]
        stages: list[Any]
        if shape.model == "cnn":
            stages = [ConvolutionalEncoder(size, shape.hidden_size, shape.widths, shape.stride, shape.dilation)]
        else:
            options = shape.layers, shape.bidirectional, shape.dropout, shape.nonlinearity, shape.proj_size
            encoder = RecurrentEncoder(size, shape.hidden_size, shape.model, *options)
            stages = [encoder, Pooling(encoder.output_size, shape.pooling, encoder.directions)]
        self.encoder = nn.ModuleList(stages)
        self.head = LabelHead(stages[-1].output_size, shape.classes, shape.hidden_size, shape.dropout, shape.sides)

    def forward(self, tokens: Tensor, lengths: Tensor, unseen: Tensor | None = None) -> Tensor:
        hidden = drop_channels(self.embedding(tokens, unseen), self.shape.dropout / 2, self.training)
        for stage in self.encoder:
            hidden = stage(hidden, lengths)
        return self.head(hidden)

    def to_record(self) -> Record:
        return Record("network", vars(self.shape).copy(), as_record(self.state_dict()).arrays)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        shape = Shape(**record.header)
        record.require(
            max(shape.layers, len(shape.widths)) <= _MOST_LAYERS and 0 < shape.stride * shape.dilation < 10**6, "shape"
        )
        with torch.device("meta"):
            network = cls(Embedding(*record.array("embedding.weight", np.float32, (None, None)).shape), shape)
        load_weights(network, record)
        return network.eval()


class Feed:
    """Encoded texts on their way into a network. The last of ``unseen`` stands in for an empty text."""

    def __init__(self, network: TextClassifier, sequences: Sequences, unseen: Array, device: torch.device) -> None:
        self.network, self.sequences, self.device = network.to(device), sequences, device
        self._unseen = torch.from_numpy(unseen).to(device)

    def scores(self, batch: Array) -> Tensor:
        filler = len(self.network.embedding.weight) + len(self._unseen) - 1
        return self.network(*self.sequences.padded(batch, filler, self.device), self._unseen)

    def all_scores(self) -> Array:
        batches = self.sequences.batches(_PREDICTION_BATCH)
        with torch.inference_mode():
            scores = torch.cat([self.scores(batch) for batch in batches]).cpu().numpy()
        return scores[np.argsort(np.concatenate(batches))]


@dataclass
class Labelling:
    """``answers`` is each example's class, or for several labels a table of yes and no."""

    feed: Feed
    answers: Array
    importance: Array
    batch_size: int

    def batches(self, rng: np.random.Generator | None) -> list[Array]:
        return self.feed.sequences.batches(self.batch_size if rng else _PREDICTION_BATCH, rng)

    def loss(self, batch: Array) -> tuple[Tensor, float]:
        scores = self.feed.scores(batch).float()
        answers, importance = (
            torch.from_numpy(each[batch]).to(scores.device) for each in (self.answers, self.importance)
        )
        if answers.ndim == 1:
            losses = nn.functional.cross_entropy(scores, answers.long(), reduction="none")
        else:
            losses = nn.functional.binary_cross_entropy_with_logits(scores, answers.float(), reduction="none").sum(
                dim=1
            )
        return losses @ importance, len(batch)
