"""The network with a label for each step, and its loss."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.batches import Feed, Sequences, by_steps, for_prediction, places_inside, split_into_windows
from natmal.nn.crf import CRF
from natmal.nn.inference import Runtime
from natmal.nn.input_layers import InputLayer, drop_channels
from natmal.nn.network import Network, RecurrentShape

# A longer sequence is tagged a window at a time, with context on both sides, so that memory stays bounded.
WINDOW, CONTEXT = 8192, 512


@dataclass(frozen=True)
class TaggerShape(RecurrentShape):
    classes: int
    crf: bool


class SequenceTagger(Network):
    shape_class = TaggerShape
    shape: TaggerShape
    embedding: InputLayer

    def __init__(self, embedding: InputLayer, shape: TaggerShape) -> None:
        super().__init__(embedding, shape)
        self.encoder = shape.encoder(embedding.output_size)
        self.head = nn.Linear(self.encoder.output_size, shape.classes)
        self.crf = CRF(shape.classes) if shape.crf else None

    def forward(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's emission scores, and the lengths."""
        vectors, lengths = self.embedding.read(*batch)
        hidden = self.encoder(drop_channels(vectors, self.shape.dropout, self.training), lengths)
        scores = self.head(drop_channels(hidden, self.shape.dropout, self.training))
        return scores.float(), lengths

    def decode(self, scores: Tensor, lengths: Tensor) -> Tensor:
        return scores.argmax(dim=2) if self.crf is None else self.crf.decode(scores, lengths)


def best_tags(network: SequenceTagger, feed: Feed, runtime: Runtime) -> Sequences:
    """Each sequence's tags, as numbers."""
    starts = feed.sequences.starts
    owners, begins, ends = split_into_windows(starts[:-1], starts[1:], WINDOW)
    context_begins = np.maximum(begins - CONTEXT, starts[owners])
    context_ends = np.minimum(ends + CONTEXT, starts[owners + 1])
    windows = Feed(feed.sequences.slices(context_begins, context_ends), feed.filler, feed.tables)
    tags = np.empty(starts[-1], np.int64)

    def tag_windows(network: SequenceTagger, batch: Array) -> None:
        scores, lengths = network(*windows.take(batch, network.device))
        paths = network.decode(scores, lengths).cpu().numpy()
        places = context_begins[batch, None] + np.arange(paths.shape[1])
        kept = (begins[batch, None] <= places) & (places < ends[batch, None])
        tags[places[kept]] = paths[kept]

    runtime.map_batches(tag_windows, network, for_prediction(windows.sequences.lengths))
    return Sequences(starts, tags)


@dataclass
class TaggingObjective:
    """Held-out sequences are judged by their wrong tags, which go on falling after the loss has turned."""

    network: SequenceTagger
    feed: Feed
    targets: Sequences
    batch_size: int
    measure = "errors"

    def __post_init__(self) -> None:
        self._target_feed = Feed(self.targets)

    def batches(self, rng: np.random.Generator | None) -> list[Array]:
        lengths = self.targets.lengths
        return for_prediction(lengths) if rng is None else by_steps(lengths, self.batch_size, rng)

    def loss(self, batch: Array) -> tuple[Tensor, float]:
        network = self.network
        scores, lengths = network(*self.feed.take(batch, network.device))
        targets, _ = self._target_feed.take(batch, scores.device)
        true_lengths = self.targets.lengths_of(batch)
        if network.training and network.crf is not None:
            return network.crf(scores, lengths, targets), int(true_lengths.sum())
        inside = places_inside(true_lengths, scores.shape[1], scores.device)
        if network.training:
            loss = nn.functional.cross_entropy(scores.flatten(0, 1)[inside], targets.ravel()[inside], reduction="sum")
        else:
            loss = (network.decode(scores, lengths) != targets).ravel()[inside].sum()
        return loss, len(inside)
