"""One thread's part in training word vectors: its scratch space, and its call of the kernel."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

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
from natmal.training.plans import Batch

MOST_HOT_ROWS = 1024
HotRows = tuple[RowCopies, RowCopies, RowCopies]  # of the inputs, the outputs and the tree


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


def row_copies(damping: Array, width: int) -> RowCopies:
    return RowCopies(aligned_zeros(len(damping), width), aligned_zeros(len(damping), width), damping)


def no_hot_rows(width: int) -> HotRows:
    none = row_copies(np.zeros(0, np.float32), width)
    return none, none, none


def make_scores(pairs: int) -> Scores:
    return Scores(aligned_zeros(1, pairs + OVERRUN)[0], aligned_zeros(1, pairs + OVERRUN)[0])


def _word_cache(inputs: Array, tables: Tables, slots: int) -> WordCache:
    slots, words, width = (0, 0, inputs.shape[1]) if tables.one_row_per_word else (slots, tables.words, inputs.shape[1])
    return WordCache(
        vectors=inputs if tables.one_row_per_word else aligned_zeros(slots, width),
        on_entry=aligned_zeros(slots, width),
        slot_of_word=np.empty(words, np.int32),
        users=np.zeros(words, np.int32),
        free=np.concatenate([[0], np.arange(slots)], dtype=np.int32),
    )


def _workspace(batch: Batch, weights: Weights, tables: Tables) -> Workspace:
    plan, width = batch.plan, weights.inputs.shape[1]
    classes = len(weights.outputs) if batch.objective.softmax else 0
    most_targets = max(1 + plan.cbow_draws, tables.depth, 2 * plan.reach if classes else 0)
    pairs = max(plan.block * most_targets, 2 * STALE_PAIRS) + OVERRUN
    examples = max(plan.block, STALE_PAIRS) + OVERRUN
    tiles = math.ceil(max(classes, tables.depth, 1) / TILE)
    dense_scores = tiles * plan.block * SCORE_LANES
    word_at = np.concatenate([batch.windows.words, np.zeros(OVERRUN + plan.block, np.int32)])
    return Workspace(
        word_at=word_at,
        slot_at=word_at if tables.one_row_per_word else np.zeros_like(word_at),
        size_at=np.ones(len(word_at) if batch.objective.cbow or not tables.one_row_per_word else 0, np.float32),
        cache=_word_cache(weights.inputs, tables, 2 * plan.reach + plan.block + 1),
        hidden=aligned_zeros(plan.block, width),
        grads=aligned_zeros(plan.block, width),
        grad_scales=np.zeros(plan.block, np.float32),
        tag_first=np.zeros(plan.block, np.int64),
        tag_last=np.zeros(plan.block, np.int64),
        pairs=Pairs(
            rows=np.zeros(examples, np.int32),
            starts=np.zeros(examples + 1, np.int64),
            targets=np.zeros(pairs, np.int32),
        ),
        scores=make_scores(max(pairs, dense_scores)),
        queue=np.zeros(3 + QUEUE_LENGTH, np.int64),
        in_order=np.arange(max(classes, plan.block, MOST_HOT_ROWS), dtype=np.int32),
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


def train_on(batch: Batch, weights: Weights, tables: Tables, hot: HotRows, stop: Array) -> Outcome:
    from natmal.kernels.vectors.train import train_batch

    objective = batch.objective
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
        hot,
        batch.plan,
        _workspace(batch, weights, tables),
        stop,
        _switch(not tables.one_row_per_word),
        _switch(objective.skipgram),
        _switch(objective.cbow),
        (_switch(objective.negative), _switch(tables.depth), _switch(objective.softmax)),
    )
    return Outcome(loss, predictions, len(batch.windows.words))
