"""The network that writes a sequence, from another sequence, from a label or from nothing; and its loss."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.batches import Feed, Sequences, by_length, by_steps
from natmal.nn.encoders import Pooling
from natmal.nn.input_layers import Embedding, drop_channels, drop_steps, padding_of
from natmal.nn.network import Network, RecurrentShape
from natmal.nn.softmax import softmax_loss

END, UNKNOWN = 0, 1  # END also stands before a text's first token
_VALIDATION_BATCH, _MOST_STEPS = 128, 1 << 12  # each step takes a score for every token of the vocabulary


@dataclass(frozen=True)
class WriterShape(RecurrentShape):
    tokens: int
    vector_size: int
    attention: bool
    conditions: int  # for a writer without a source: how many labels it can be given, counting "none"


class Context(NamedTuple):
    """What the decoder is told: one vector and, for attention, something for each step of the source."""

    vector: Tensor
    keys: Tensor | None = None
    values: Tensor | None = None
    padding: Tensor | None = None

    def rows(self, chosen: Tensor) -> "Context":
        return Context(*(each if each is None else each[chosen] for each in self))  # type: ignore[arg-type]


class Writer(Network):
    """The context vector is added to the decoder's input at every step (Cho et al.), and attention is applied to its
    output (Luong et al.). Nothing feeds back but the tokens, so training runs a whole sequence in one call.
    """

    shape_class = WriterShape

    def __init__(self, embedding: Any, shape: WriterShape) -> None:
        super().__init__(embedding, shape)
        size = shape.vector_size
        self.tokens = Embedding(shape.tokens, size)  # also the output layer's weights
        self.bias = nn.Parameter(torch.zeros(shape.tokens))
        self.decoder = shape.encoder(size, bidirectional=False)
        self.output = nn.Linear(self.decoder.output_size, size)
        if embedding is None:
            self.conditions = nn.Parameter(torch.zeros(shape.conditions, size))
            return
        self.encoder = shape.encoder(embedding.output_size)
        memory = self.encoder.output_size
        self.pooling, self.summary = Pooling(memory, "last", self.encoder.directions), nn.Linear(memory, size)
        if shape.attention:
            self.keys, self.queries = nn.Linear(memory, size), nn.Linear(self.decoder.output_size, size)
            # With the source's own vectors among the values, a rare word is a short step from its translation.
            self.values = nn.Linear(memory + embedding.output_size, size)

    def _dropped(self, sequences: Tensor) -> Tensor:
        return drop_channels(sequences, self.shape.dropout, self.training)

    def context(self, *batch: Tensor) -> Context:
        if self.embedding is None:
            return Context(self.conditions[batch[0][:, 0]])
        vectors, lengths = self.embedding.read(*batch)
        vectors = self._dropped(vectors)
        states = self._dropped(self.encoder(vectors, lengths))
        summary = self.summary(self.pooling(states, lengths))
        if not self.shape.attention:
            return Context(summary)
        values = self.values(torch.cat([states, vectors], dim=-1))
        return Context(summary, self.keys(states), values, padding_of(lengths, states.shape[1]))

    def forward(self, tokens: Tensor, context: Context, states: list[Any] | None = None) -> tuple[Tensor, list[Any]]:
        """A vector for what follows each token, and the states from which to go on.

        Several rows of ``tokens`` in a row may share a row of ``context``, as the paths of a beam do.
        """
        sources, size = context.vector.shape
        vectors = drop_steps(self._dropped(self.tokens(tokens)), self.shape.dropout / 3, self.training)
        vectors = (vectors.view(sources, -1, size) + context.vector[:, None]).view(*tokens.shape, size)
        hidden, states = self.decoder.advance(vectors, states)
        hidden = self._dropped(hidden).reshape(sources, -1, hidden.shape[2])
        output = self.output(hidden)
        if context.keys is not None and context.values is not None and context.padding is not None:
            matches = self.queries(hidden) @ context.keys.transpose(1, 2) / size**0.5
            shares = matches.masked_fill(context.padding[:, None], -torch.inf).softmax(dim=2)
            output = self._dropped((output + shares @ context.values).tanh())
        return output.view(*tokens.shape, size), states

    def scores(self, vectors: Tensor) -> Tensor:
        return nn.functional.linear(vectors, self.tokens.weight, self.bias)


@dataclass
class Writing:
    """Teacher forcing. Each of ``targets`` begins with a token that is given, and not predicted."""

    network: Writer
    feed: Feed
    targets: Sequences
    batch_size: int
    smoothing: float = 0.0
    measure: str = "loss"

    def batches(self, rng: np.random.Generator | None) -> list[Array]:
        lengths = self.targets.lengths + self.feed.sequences.lengths // 4
        if rng:
            return by_steps(lengths, self.batch_size, rng, _MOST_STEPS)
        return by_length(lengths, _VALIDATION_BATCH, most_steps=_MOST_STEPS)

    def loss(self, batch: Array) -> tuple[Tensor, float]:
        network = self.network
        tokens, lengths = self.targets.padded(batch, END, network.device)
        vectors, _ = network(tokens[:, :-1], network.context(*self.feed.take(batch, network.device)))
        inside = ~padding_of(lengths - 1, vectors.shape[1])
        vectors, answers = vectors[inside], tokens[:, 1:][inside]
        if network.training:
            return softmax_loss(vectors, network.tokens.weight, network.bias, answers, self.smoothing), len(answers)
        if self.measure == "errors":
            return (network.scores(vectors).argmax(dim=1) != answers).sum(), len(answers)
        return nn.functional.cross_entropy(network.scores(vectors), answers, reduction="sum"), len(answers)
