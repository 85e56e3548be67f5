"""One thread's part in training word vectors: its scratch space, and its call of the kernel."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from natmal._support.arrays import Array, aligned_zeros
from natmal.kernels.vectors.records import (
    OVERRUN,
    QUEUE_LENGTH,
    SCORE_LANES,
    STALE_PAIRS,
    TILE,
    Pairs,
    RowCopies,
    Scores,
    Switch,
    Weights,
    WordCache,
    Workspace,
)
from natmal.training.lookup_tables import Tables
from natmal.training.plans import Batch, Objective

MOST_HOT_ROWS = 1024
_MARGIN = 32  # items, of four bytes or more; processors fetch cache lines in pairs
HotRows = tuple[Array, Array, Array]  # the damping of each hot row of the inputs, the outputs and the tree
NO_HOT_ROWS: HotRows = (np.zeros(0, np.float32), np.zeros(0, np.float32), np.zeros(0, np.float32))


class Outcome(NamedTuple):
    loss: float = 0.0  # summed
    predictions: int = 0
    words: int = 0  # after subsampling

    @property
    def mean_loss(self) -> float:
        return self.loss / max(self.predictions, 1)

    @classmethod
    def summed(cls, outcomes: Iterable["Outcome"]) -> "Outcome":
        return cls(*map(sum, zip(*outcomes, strict=True)))


def make_scores(pairs: int) -> Scores:
    return Scores(aligned_zeros(1, pairs + OVERRUN)[0], aligned_zeros(1, pairs + OVERRUN)[0])


def _scratch(length: int, dtype: DTypeLike) -> Array:
    """Zeros with a margin at either end, so that no cache line holds the scratch arrays of two threads."""
    return np.zeros(length + 2 * _MARGIN, dtype)[_MARGIN:-_MARGIN]


def _row_copies(damping: Array, width: int) -> RowCopies:
    return RowCopies(aligned_zeros(len(damping), width), aligned_zeros(len(damping), width), damping)


def _word_cache(inputs: Array, tables: Tables, slots: int) -> WordCache:
    slots, words, width = (0, 0, inputs.shape[1]) if tables.one_row_per_word else (slots, tables.words, inputs.shape[1])
    free = _scratch(1 + slots, np.int32)
    free[1:] = np.arange(slots)
    return WordCache(
        vectors=inputs if tables.one_row_per_word else aligned_zeros(slots, width),
        on_entry=aligned_zeros(slots, width),
        slot_of_word=_scratch(words, np.int32),
        users=_scratch(words, np.int32),
        free=free,
    )


class _Capacity(NamedTuple):
    """The largest batches that a workspace serves."""

    positions: int = 0
    block: int = 0
    reach: int = 0


def _workspace(capacity: _Capacity, objective: Objective, weights: Weights, tables: Tables) -> Workspace:
    (positions, block, reach), width = capacity, weights.inputs.shape[1]
    classes = len(weights.outputs) if objective.softmax else 0
    most_targets = max(1 + objective.negative, tables.depth, 2 * reach if classes else 0)
    pairs = max(block * most_targets, 2 * STALE_PAIRS) + OVERRUN
    examples = max(block, STALE_PAIRS) + OVERRUN
    tiles = math.ceil(max(classes, tables.depth, 1) / TILE)
    dense_scores = tiles * block * SCORE_LANES
    word_at = np.zeros(positions + OVERRUN + block, np.int32)
    return Workspace(
        word_at=word_at,
        slot_at=word_at if tables.one_row_per_word else np.zeros_like(word_at),
        size_at=np.ones(len(word_at) if objective.cbow or not tables.one_row_per_word else 0, np.float32),
        cache=_word_cache(weights.inputs, tables, 2 * reach + block + 1),
        hidden=aligned_zeros(block, width),
        grads=aligned_zeros(block, width),
        grad_scales=_scratch(block, np.float32),
        tag_first=_scratch(block, np.int64),
        tag_last=_scratch(block, np.int64),
        pairs=Pairs(
            rows=_scratch(examples, np.int32),
            starts=_scratch(examples + 1, np.int64),
            targets=_scratch(pairs, np.int32),
        ),
        scores=make_scores(max(pairs, dense_scores)),
        queue=_scratch(3 + QUEUE_LENGTH, np.int64),
        in_order=np.arange(max(classes, block, MOST_HOT_ROWS), dtype=np.int32),
        ones=np.ones(1, np.float32),
    )


def _switch(on: object) -> Switch:
    return True if on else None


def _train_concatenated(batch: Batch, weights: Weights, tables: Tables, stop: Array) -> Outcome:
    from natmal.kernels.vectors.concatenation import train_concatenated

    objective = batch.objective
    assert tables.padding is not None
    rows = aligned_zeros(4, max(weights.outputs.shape[1], weights.tree.shape[1]))
    sampled = np.zeros(objective.negative + 1, np.int32)
    loss, predictions = train_concatenated(
        batch.windows,
        batch.negatives,
        batch.tags,
        weights,
        tables.bags.locks,
        tables.padding,
        tables.paths,
        batch.plan,
        objective.window,
        objective.concatenated_tags,
        (rows, sampled, make_scores(max(len(sampled), tables.depth))),
        stop,
    )
    return Outcome(loss, predictions, len(batch.windows.words))


class Worker:
    """Trains on one batch after another, all with the same objective. It keeps its scratch space between them."""

    def __init__(self, weights: Weights, tables: Tables, hot_rows: HotRows = NO_HOT_ROWS) -> None:
        self._weights, self._tables, self._hot_rows = weights, tables, hot_rows
        self._capacity = _Capacity()

    @cached_property
    def _copies(self) -> tuple[RowCopies, ...]:
        """Room for the hot rows. The thread that trains makes it, so that its pages lie near to that core."""
        return tuple(_row_copies(damping, self._weights.inputs.shape[1]) for damping in self._hot_rows)

    def _space_for(self, batch: Batch) -> Workspace:
        positions, plan = len(batch.windows.words), batch.plan
        needed = _Capacity(1 << positions.bit_length(), plan.block, plan.reach)
        capacity = _Capacity(*map(max, needed, self._capacity))
        if capacity != self._capacity:
            self._space = _workspace(capacity, batch.objective, self._weights, self._tables)
            self._capacity = capacity
        return self._space

    def train(self, batch: Batch, stop: Array) -> Outcome:
        """A non-zero ``stop[0]`` ends the batch early."""
        from natmal.kernels.vectors.train import train_batch

        objective, weights, tables = batch.objective, self._weights, self._tables
        if objective.concatenated_tags:
            return _train_concatenated(batch, weights, tables, stop)
        loss, predictions = train_batch(
            batch.windows,
            batch.negatives,
            batch.tags,
            weights.inputs,
            weights.outputs,
            weights.tree,
            None if tables.documents is None else weights.documents,
            tables.bags,
            tables.paths,
            self._copies,
            batch.plan,
            self._space_for(batch),
            stop,
            _switch(not tables.one_row_per_word),
            _switch(objective.skipgram),
            _switch(objective.cbow),
            (_switch(objective.negative), _switch(tables.depth), _switch(objective.softmax)),
        )
        return Outcome(loss, predictions, len(batch.windows.words))
