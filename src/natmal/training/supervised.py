"""Training fastText's supervised model (Joulin and others, 2016) by stochastic gradient descent.

Apart from the softmax, every loss is a list of logistic steps, as a path down the Huffman tree is. So negative sampling
and one-vs-all are written out as paths too.
"""

import math
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from natmal._support.arrays import Array, aligned_zeros, owners, padded, spans
from natmal._support.cores import usable_cores
from natmal._support.memory import check_memory
from natmal._support.parallel import ordered_map, slices_for_cores, worker_count
from natmal._support.progress import progress_bar
from natmal.errors import TrainingError
from natmal.formats.fasttext_files import HIERARCHICAL, ONE_VS_ALL, SAMPLED, SOFTMAX
from natmal.kernels.vectors.records import OVERRUN, QUEUE_LENGTH, SCORE_LANES, TILE, Pairs, Paths, WordCache, Workspace
from natmal.training.lookup_tables import NO_PATHS
from natmal.training.matrices import aligned_copy
from natmal.training.worker import make_scores
from natmal.vocab.distributions import alias_table, noise_distribution
from natmal.vocab.tree import Tree

if TYPE_CHECKING:
    from natmal.kernels.vectors.line_bags import LineBags

_EXAMPLES_IN_A_BATCH, _MOST_ROWS_IN_A_BATCH = 8192, 1 << 20
_NOISE_EXPONENT = 0.5  # fastText's; word2vec has 0.75
_LARGEST_BLOCK, _BLOCK_RATE = 8, 4.0  # a block's steps add up, so their rates must not add up to more than this


class LabelledBags(NamedTuple):
    """Example i is line i, and has the labels ``labels[label_starts[i] : label_starts[i + 1]]``."""

    lines: "LineBags"
    label_starts: Array
    labels: Array
    label_counts: Array  # of each class; they shape the tree and the negatives' distribution


@dataclass(frozen=True)
class Descent:
    """How to train. The rate falls linearly to zero, and each epoch has a new order."""

    epochs: int
    rate: float
    seed: int
    loss: int = SOFTMAX
    negative: int = 5
    workers: int = 1  # with one, the seed decides the result
    deadline: float = math.inf  # by ``time.monotonic``; past it, training raises TimeoutError


class _Batch(NamedTuple):
    examples: Array
    rates: tuple[float, float]
    seed: int


def starting_weights(rows: int, classes: int, size: int, seed: int) -> tuple[Array, Array]:
    """fastText's inputs and outputs before training: uniform within 1 / size of zero, and zeros."""
    from natmal.kernels.vectors.supervised import fill_uniform

    check_memory(4 * rows * size, f"A table of {rows:,} words and n-grams", "Lower dim or bucket, or raise minCount")
    inputs, first = aligned_zeros(rows, size), int(np.random.default_rng(seed).integers(2**32))

    def fill(part: slice) -> None:
        fill_uniform(inputs.ravel()[part], first + part.start, 1 / size)

    list(ordered_map(fill, slices_for_cores(0, inputs.size)))
    return inputs, np.zeros((classes, size), np.float32)


class _RowLister:
    """Lists the input rows of some lines at a time."""

    def __init__(self, lines: "LineBags") -> None:
        from natmal.kernels.vectors.line_bags import bound_rows

        self._lines, self._longest = lines, int(np.diff(lines.starts).max(initial=0))
        self.bounds = np.empty(len(lines.starts) - 1, np.int64)
        bound_rows(lines, self.bounds)

    def batch_size(self, targets: int = 0) -> int:
        rows = targets + self.bounds.sum() // max(len(self.bounds), 1)
        return int(np.clip(_MOST_ROWS_IN_A_BATCH // max(rows, 1), _LARGEST_BLOCK, _EXAMPLES_IN_A_BATCH))

    def of(self, chosen: Array) -> tuple[Array, Array]:
        """(starts, rows)"""
        from natmal.kernels.vectors.line_bags import list_rows

        starts, rows = np.empty(len(chosen) + 1, np.int64), np.empty(self.bounds[chosen].sum(), np.int32)
        list_rows(self._lines, chosen, np.empty(self._longest, np.int32), starts, rows)
        return starts, rows[: starts[-1]]


def bucket_order(lines: "LineBags", workers: int) -> Array:
    """Each bucket's place in the order of first use, or -1. In ``lines``, row b is bucket b, and no word has a row.

    In this order a word's or a line's rows lie close together, and memory gives them sooner.
    """
    from natmal.kernels.vectors.line_bags import number_unseen

    places = np.full(len(lines.bucket_rows), -1, np.int32)
    count = number_unseen(lines.ngram_rows, places, 0)
    if lines.word_ngrams > 1:
        lister = _RowLister(lines._replace(ngram_starts=np.zeros_like(lines.ngram_starts)))
        size, numbers = lister.batch_size(), np.arange(len(lister.bounds))
        for _, buckets in ordered_map(lister.of, np.split(numbers, range(size, len(numbers), size)), workers):
            count = number_unseen(buckets, places, count)
    return places


def _as_paths(nodes: Array, turns: Array) -> Paths:
    """From two matrices with a row for each path."""
    starts = np.arange(len(nodes) + 1) * nodes.shape[1]
    return Paths(starts, np.append(nodes, np.zeros(OVERRUN, np.int32)), np.append(turns, np.zeros(OVERRUN, np.int8)))


class _Targets:
    """What a loss asks of each example."""

    def __init__(self, bags: LabelledBags, descent: Descent) -> None:
        self._bags, self._loss, self._classes = bags, descent.loss, len(bags.label_counts)
        self._negative = descent.negative if self._classes > 1 else 0
        self._tree = Tree.huffman(bags.label_counts).paths if descent.loss == HIERARCHICAL else NO_PATHS
        if descent.loss == SAMPLED:
            self._noise = alias_table(noise_distribution(np.maximum(bags.label_counts, 1), _NOISE_EXPONENT))
        self.most = self._classes  # output rows that one example trains
        if descent.loss == SAMPLED:
            self.most = 1 + self._negative
        elif descent.loss == HIERARCHICAL:
            self.most = int(np.diff(self._tree.starts).max())

    def _one_vs_all(self, examples: Array) -> Paths:
        starts, places = spans(self._bags.label_starts, examples)
        turns = np.full((len(examples), self._classes), -1, np.int8)
        turns[owners(starts), self._bags.labels[places]] = 1
        return _as_paths(np.broadcast_to(np.arange(self._classes, dtype=np.int32), turns.shape), turns)

    def _sampled(self, labels: Array, rng: np.random.Generator) -> Paths:
        """The label, and then negatives. One that is the label itself is drawn again."""
        from natmal.kernels.vectors.sampling import draw_negatives

        own = labels.repeat(self._negative)
        negatives, pending = np.empty_like(own), np.arange(len(own))
        while len(pending):
            drawn = np.empty(len(pending) + 1, np.int32)
            draw_negatives(drawn, self._noise, rng.integers(2**63, dtype=np.uint64))
            negatives[pending] = drawn[:-1]
            pending = pending[drawn[:-1] == own[pending]]
        nodes = np.column_stack([labels, negatives.reshape(len(labels), self._negative)])
        turns = np.full(nodes.shape, -1, np.int8)
        turns[:, 0] = 1
        return _as_paths(nodes, turns)

    def of(self, batch: _Batch) -> tuple[Array, Paths]:
        """The kernel's targets and paths. Except in one-vs-all, an example trains one of its labels, at random."""
        own_paths = np.arange(len(batch.examples), dtype=np.int32)
        if self._loss == ONE_VS_ALL:
            return own_paths, self._one_vs_all(batch.examples)
        rng, starts = np.random.default_rng(batch.seed), self._bags.label_starts
        places = rng.integers(starts[batch.examples], starts[batch.examples + 1])
        labels = self._bags.labels[places].astype(np.int32)
        return (own_paths, self._sampled(labels, rng)) if self._loss == SAMPLED else (labels, self._tree)


def _workspace(block: int, width: int, most_targets: int) -> Workspace:
    """With only the parts that the losses use."""
    numbers, floats, matrix = np.zeros(0, np.int32), np.zeros(0, np.float32), aligned_zeros(0, width)
    pairs = block * most_targets + OVERRUN
    return Workspace(
        word_at=numbers,
        slot_at=numbers,
        size_at=floats,
        cache=WordCache(matrix, matrix, numbers, numbers, numbers),
        hidden=aligned_zeros(block, width),
        grads=aligned_zeros(block, width),
        grad_scales=floats,
        tag_first=numbers,
        tag_last=numbers,
        pairs=Pairs(np.arange(block, dtype=np.int32), np.zeros(block + 1, np.int64), np.zeros(pairs, np.int32)),
        scores=make_scores(max(pairs, math.ceil(most_targets / TILE) * block * SCORE_LANES)),
        queue=np.zeros(3 + QUEUE_LENGTH, np.int64),
        in_order=np.arange(max(most_targets, block), dtype=np.int32),
        ones=floats,
    )


def _batches(examples: Array, size: int, descent: Descent) -> Iterator[_Batch]:
    rng, done = np.random.default_rng(descent.seed), 0
    fall = descent.rate / max(descent.epochs * len(examples), 1)
    for _ in range(descent.epochs):
        order = rng.permutation(examples)
        for first in range(0, len(order), size):
            if time.monotonic() > descent.deadline:
                raise TimeoutError("Training ran out of time")
            chosen = order[first : first + size]
            rates = descent.rate - fall * done, descent.rate - fall * (done + len(chosen))
            done += len(chosen)
            yield _Batch(chosen, rates, int(rng.integers(2**63)))


def train_supervised(
    bags: LabelledBags, inputs: Array, outputs: Array, descent: Descent, shows_progress: bool = False
) -> None:
    """Train both matrices in place. A tree's outputs are in natmal's order, from the root.

    An example without labels is skipped.
    """
    from natmal.kernels.vectors.supervised import train_examples

    size, examples = inputs.shape[1], np.flatnonzero(np.diff(bags.label_starts))
    lister, targets, padded_outputs = _RowLister(bags.lines), _Targets(bags, descent), aligned_copy(outputs)

    def train(batch: _Batch) -> int:
        block = int(np.clip(_BLOCK_RATE / max(batch.rates[0], 1e-9), 1, _LARGEST_BLOCK))
        space = _workspace(block, padded(size), targets.most)
        starts, rows = lister.of(batch.examples)
        goals, paths = targets.of(batch)
        softmax = descent.loss == SOFTMAX
        loss = train_examples(starts, rows, goals, paths, softmax, inputs, padded_outputs, batch.rates, space)
        if not (math.isfinite(loss) and np.isfinite(padded_outputs[0]).all()):
            raise TrainingError("Training diverged. The learning rate is too high")
        return len(batch.examples)

    workers = min(worker_count(descent.workers), usable_cores())
    bar = progress_bar("Training", descent.epochs * len(examples), "examples")
    with bar if shows_progress else nullcontext(lambda amount: None) as advance:
        for count in ordered_map(train, _batches(examples, lister.batch_size(targets.most), descent), workers):
            advance(count)
    outputs[:] = padded_outputs[:, :size]
