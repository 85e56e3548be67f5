"""One thread's part in training word vectors."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array, aligned_zeros
from natmal.kernels.records import GROUP, OVERRUN, QUESTIONS_AT_ONCE, Hot, Workspace
from natmal.training.plans import Batch, Tables
from natmal.training.sheets import make_sheet

MOST_HOT_ROWS = 1024


class Weights(NamedTuple):
    """Rows padded to whole cache lines. A matrix that is not in use has no rows."""

    inputs: Array
    outputs: Array
    tree: Array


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


def _integers(length: int) -> Array:
    return np.zeros(length, np.int32)


def _workspace(batch: Batch, weights: Weights, tables: Tables) -> Workspace:
    recipe, positions, words = batch.recipe, len(batch.windows.words) + OVERRUN, len(tables.bags.sizes)
    slots, contexts = 2 * recipe.reach + recipe.block + 1, 2 * recipe.reach * recipe.block + OVERRUN
    width, questions = weights.inputs.shape[1], (1 + recipe.draws) * recipe.block + OVERRUN
    classes = len(weights.outputs) if batch.settings.softmax else 0
    word_at = np.concatenate([batch.windows.words, _integers(OVERRUN + recipe.block)])
    return Workspace(
        live=weights.inputs if tables.plain else aligned_zeros(slots, width),
        entered=aligned_zeros(0 if tables.plain else slots, width),
        slot_of_word=np.empty(words, np.int32),
        users=_integers(0 if tables.plain else words),
        free=np.maximum(np.arange(-1, slots, dtype=np.int32), 0),
        word_at=word_at,
        slot_at=word_at if tables.plain else _integers(positions),
        size_at=np.ones(0 if batch.settings.skipgram and tables.plain else positions, np.float32),
        context=_integers(contexts),
        context_starts=np.zeros(recipe.block + 1, np.int64),
        shares=np.zeros(contexts, np.float32),
        returns=np.zeros(contexts, np.float32),
        questions=_integers(max(questions, contexts)),
        signs=np.where(np.arange(questions) % (1 + recipe.draws), -1, 1).astype(np.int8),
        firsts=np.zeros(recipe.block + 1, np.int64),
        lasts=np.zeros(recipe.block + 1, np.int64),
        pooled=aligned_zeros(recipe.block, width),
        pooled_before=aligned_zeros(recipe.block, width),
        weights=np.zeros(recipe.block, np.float32),
        sheet=make_sheet(max(recipe.block, GROUP), width, classes),
        in_order=np.arange(max(classes, recipe.block, MOST_HOT_ROWS), dtype=np.int32),
        ones=np.ones(max(contexts, GROUP), np.float32),
        no=np.full(QUESTIONS_AT_ONCE + OVERRUN, -1, np.int8),
    )


def train_on(batch: Batch, weights: Weights, tables: Tables, damping: tuple[Array, ...], stop: Array) -> Outcome:
    """``damping`` is that of each matrix's hot rows."""
    from natmal.kernels.train import train_batch

    width = weights.inputs.shape[1]
    hot: Any = tuple(Hot(aligned_zeros(len(each), width), aligned_zeros(len(each), width), each) for each in damping)
    space = _workspace(batch, weights, tables)
    (windows, negatives, recipe, settings), (inputs, outputs, tree) = batch, weights
    parts = not tables.plain, settings.skipgram, not settings.skipgram, recipe.draws, len(tree), settings.softmax
    composed, skipgram, cbow, *losses = (True if each else None for each in parts)
    data = windows, negatives, inputs, tables.bags, outputs, tree, tables.paths, hot
    loss, predictions = train_batch(*data, recipe, space, stop, composed, skipgram, cbow, tuple(losses))  # type: ignore[arg-type]
    return Outcome(loss, predictions, len(windows.words))
