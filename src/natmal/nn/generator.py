"""The network that generates a sequence, from another sequence, from a label or from nothing; and its loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.batches import BLUR, Feed, Sequences, by_length, by_steps, places_inside
from natmal.nn.encoders import Pooling, State
from natmal.nn.input_layers import Embedding, InputLayer, drop_channels, drop_steps, padding_of
from natmal.nn.network import Network, RecurrentShape
from natmal.nn.softmax import softmax_loss

END, UNKNOWN = 0, 1  # END also stands before a text's first token
_VALIDATION_BATCH = 128
_MOST_STEPS = 1 << 12  # in a batch; each step takes a logit for every token of the vocabulary
_SOURCE_STEPS_FOR_ONE = 4  # at most, since they take no logits


@dataclass(frozen=True)
class GeneratorShape(RecurrentShape):
    tokens: int
    vector_size: int
    attention: bool
    conditions: int  # for a generator without a source: how many labels it can be given, counting "none"


class Memory(NamedTuple):
    """What attention looks at: something for each step of each source."""

    keys: Tensor
    values: Tensor
    padding: Tensor


class Context(NamedTuple):
    """What the decoder is told about each source or label."""

    vector: Tensor
    memory: Memory | None = None

    def rows(self, chosen: Tensor) -> "Context":
        if self.memory is None:
            return Context(self.vector[chosen])
        return Context(self.vector[chosen], Memory(*(part[chosen] for part in self.memory)))


class SequenceGenerator(Network):
    """A recurrent decoder, with an encoder if it has an input layer.

    The context vector is added to the decoder's input at every step (Cho et al.), and attention is applied to its
    output (Luong et al.). Nothing feeds back but the tokens, so training runs a whole sequence in one call.
    """

    shape_class = GeneratorShape
    shape: GeneratorShape

    def __init__(self, embedding: InputLayer | None, shape: GeneratorShape) -> None:
        super().__init__(embedding, shape)
        size = shape.vector_size
        self.tokens = Embedding(shape.tokens, size)  # also the output layer's weights
        self.bias = nn.Parameter(torch.zeros(shape.tokens))
        self.decoder = shape.encoder(size, forward_only=True)
        self.output = nn.Linear(self.decoder.output_size, size)
        if embedding is None:
            self.conditions = nn.Parameter(torch.zeros(shape.conditions, size))
            return
        self.encoder = shape.encoder(embedding.output_size)
        encoded_size = self.encoder.output_size
        self.pooling = Pooling(encoded_size, "last", self.encoder.directions)
        self.summary = nn.Linear(encoded_size, size)
        if shape.attention:
            self.keys = nn.Linear(encoded_size, size)
            self.queries = nn.Linear(self.decoder.output_size, size)
            # With the source's own vectors among the values, a rare word is a short step from its translation.
            self.values = nn.Linear(encoded_size + embedding.output_size, size)

    def _dropout(self, sequences: Tensor) -> Tensor:
        return drop_channels(sequences, self.shape.dropout, self.training)

    def context(self, *batch: Tensor) -> Context:
        """Encode a batch of sources. Without an encoder, each source is one step: the number of a condition."""
        if self.embedding is None:
            return Context(self.conditions[batch[0][:, 0]])
        vectors, lengths = self.embedding.read(*batch)
        vectors = self._dropout(vectors)
        hidden = self._dropout(self.encoder(vectors, lengths))
        summary = self.summary(self.pooling(hidden, lengths))
        if not self.shape.attention:
            return Context(summary)
        values = self.values(torch.cat([hidden, vectors], dim=-1))
        return Context(summary, Memory(self.keys(hidden), values, padding_of(lengths, hidden.shape[1])))

    def forward(
        self, tokens: Tensor, context: Context, states: Sequence[State] | None = None
    ) -> tuple[Tensor, list[State]]:
        """A vector for what follows each token, and the states from which to go on.

        Several rows of ``tokens`` in a row may share a row of ``context``, as the hypotheses of a beam do.
        """
        sources, size = context.vector.shape
        vectors = drop_steps(self._dropout(self.tokens(tokens)), self.shape.dropout / 3, self.training)
        vectors = vectors.view(sources, -1, size) + context.vector[:, None]
        hidden, new_states = self.decoder.advance(vectors.view(*tokens.shape, size), states)
        hidden = self._dropout(hidden).reshape(sources, -1, hidden.shape[2])
        output = self.output(hidden)
        if context.memory is not None:
            output = self._dropout((output + self._attend(hidden, context.memory)).tanh())
        return output.view(*tokens.shape, size), new_states

    def _attend(self, hidden: Tensor, memory: Memory) -> Tensor:
        scores = self.queries(hidden) @ memory.keys.transpose(1, 2) / self.shape.vector_size**0.5
        weights = scores.masked_fill(memory.padding[:, None], -torch.inf).softmax(dim=2)
        return weights @ memory.values

    def logits(self, vectors: Tensor) -> Tensor:
        return nn.functional.linear(vectors, self.tokens.weight, self.bias)


@dataclass
class TeacherForcing:
    """The loss of each next token. Each of ``targets`` begins with a token that is given, and not predicted."""

    network: SequenceGenerator
    feed: Feed
    targets: Sequences
    batch_size: int = _VALIDATION_BATCH
    label_smoothing: float = 0.0
    measure: str = "loss"

    def __post_init__(self) -> None:
        self._target_feed = Feed(self.targets, END)

    def batches(self, rng: np.random.Generator | None) -> list[Array]:
        targets, sources = self.targets.lengths, self.feed.sequences.lengths
        if isinstance(self.network.embedding, Embedding):
            # Sorting by the longer side leaves the least padding on both, and the targets' lengths still vary.
            scale = max(targets.mean() / sources.mean(), 1 / _SOURCE_STEPS_FOR_ONE)
            lengths, blur = np.maximum(targets, scale * sources), 0
        else:
            lengths, blur = targets + sources // _SOURCE_STEPS_FOR_ONE, BLUR
        if rng is None:
            return by_length(lengths, _VALIDATION_BATCH, most_steps=_MOST_STEPS)
        return by_steps(lengths, self.batch_size, rng, _MOST_STEPS, blur)

    def loss(self, batch: Array) -> tuple[Tensor, float]:
        network = self.network
        tokens, _ = self._target_feed.take(batch, network.device)
        context = network.context(*self.feed.take(batch, network.device))
        vectors, _ = network(tokens[:, :-1], context)
        inside = places_inside(self.targets.lengths_of(batch) - 1, vectors.shape[1], network.device)
        vectors = vectors.flatten(0, 1).index_select(0, inside)
        targets = tokens[:, 1:].ravel()[inside]
        if network.training:
            loss = softmax_loss(vectors, network.tokens.weight, network.bias, targets, self.label_smoothing)
        elif self.measure == "errors":
            loss = (network.logits(vectors).argmax(dim=1) != targets).sum()
        else:
            loss = nn.functional.cross_entropy(network.logits(vectors), targets, reduction="sum")
        return loss, len(targets)
