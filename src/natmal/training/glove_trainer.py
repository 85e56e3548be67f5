"""Fitting GloVe's two factors to the tiles of a co-occurrence matrix.

Tiles that share neither a word group nor a context group touch different parameters. Threads train such a set at once
and then move on together (Gemulla et al., 2011), so there are no races, and their number changes no result.
"""

import functools
from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal._support.progress import Advance
from natmal.kernels.vectors.records import Factor
from natmal.training.cooccurrences import Cooccurrences
from natmal.training.matrices import aligned_copy
from natmal.training.worker import Outcome


class Weighting(NamedTuple):
    """A cell's weight in the loss is ``min(count / x_max, 1) ** power``."""

    x_max: float
    power: float


class GroupedFactor:
    """The words' or the contexts' parameters, copied so that each group's lie together."""

    def __init__(self, vectors: Array, biases: Array, groups: int) -> None:
        self._shape = vectors.shape
        self.groups = []
        for group in range(groups):
            own_biases = biases[group::groups].astype(np.float32)
            self.groups.append(Factor(aligned_copy(vectors[group::groups]), own_biases, np.ones_like(own_biases)))

    def joined(self) -> tuple[Array, Array]:
        """The vectors and the biases, in the words' order."""
        vectors, biases = np.empty(self._shape, np.float32), np.empty(self._shape[0], np.float32)
        for group, factor in enumerate(self.groups):
            vectors[group :: len(self.groups)] = factor.vectors[:, : self._shape[1]]
            biases[group :: len(self.groups)] = factor.biases
        return vectors, biases


class GloveTrainer(NamedTuple):
    counts: Cooccurrences
    words: GroupedFactor
    contexts: GroupedFactor
    weighting: Weighting
    rate: float
    workers: int

    def _train_tile(self, shift: int, word_group: int) -> Outcome:
        from natmal.kernels.vectors.glove import train_cells

        context_group = (word_group + shift) % self.counts.groups
        rows, columns, counts = self.counts.tile(word_group, context_group)
        x_max, power = map(np.float32, self.weighting)
        weights = np.minimum(counts / x_max, 1) ** power
        words, contexts = self.words.groups[word_group], self.contexts.groups[context_group]
        loss = train_cells(rows, columns, np.log(counts), weights, words, contexts, np.float32(self.rate))
        return Outcome(loss, len(counts))

    def train_epoch(self, rng: np.random.Generator, advance: Advance) -> Outcome:
        """Train on every cell once. ``advance`` gets shares of the epoch."""
        groups = self.counts.groups
        outcomes: list[Outcome] = []
        for shift in rng.permutation(groups).tolist():
            outcomes += ordered_map(functools.partial(self._train_tile, shift), range(groups), self.workers)
            advance(1 / groups)
        return Outcome.summed(outcomes)
