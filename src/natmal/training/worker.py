"""One thread's part in training word vectors."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from natmal.arrays import Array, aligned_zeros
from natmal.kernels.records import GROUP, OVERRUN, QUESTIONS_AT_ONCE, Bags, Hot, Paths, Recipe, Windows, Workspace
from natmal.training.sheets import make_sheet

# A skip-gram word meets `negative` draws in each window that holds it. Drawing fewer and weighting each
# by about this much gives the same expected update for half the arithmetic; more costs accuracy.
DRAW_WEIGHT = 2.5
_SKIPGRAM_BLOCK, _CBOW_BLOCK, _SOFTMAX_BLOCK = 12, 12, 32
_CBOW_SHARING = 2  # positions; with more, analogies fall below word2vec's
_SAFE_RATE = 0.05  # the highest at which usual blocks and weights are stable, if no word is repeated
_SAMPLE = 1200  # positions in which repeats are counted
MOST_HOT_ROWS = 1024


@dataclass(frozen=True)
class Settings:
    skipgram: bool
    mean: bool
    window: int
    shrink: bool
    negative: int
    softmax: bool
    merge_period: int = 8192  # positions between merges of the hot rows

    def draws(self, reach: int, mean_neighbours: float, haste: float) -> int:
        """Negatives for each block of positions. Short sentences leave a wide window mostly empty."""
        if not self.skipgram or not self.negative:
            return self.negative
        neighbours = min(self.window + 1 if self.shrink else 2 * self.window, 2 * reach, 3 * mean_neighbours)
        return max(self.negative, math.ceil(self.negative * neighbours / max(DRAW_WEIGHT / haste, 1)))

    def block(self, words: int, haste: float) -> tuple[int, int]:
        """(positions in a block, those that share negatives).

        In a small vocabulary a block holds the same word many times, and those updates add up.
        """
        usual = _SOFTMAX_BLOCK if self.softmax else _SKIPGRAM_BLOCK if self.skipgram else _CBOW_BLOCK
        block = max(1, min(round(usual / haste), words // 16))
        sharing = block if self.skipgram else min(block, _CBOW_SHARING)
        return block - block % sharing, sharing


class Weights(NamedTuple):
    """Rows padded to whole cache lines. A matrix that is not in use has no rows."""

    inputs: Array
    outputs: Array
    tree: Array


class Tables(NamedTuple):
    lookup: Array  # for each token of the corpus: its word, and its chance of being kept
    alias: Array
    bags: Bags
    paths: Paths
    plain: bool  # every word is just its own input row, and none is frozen


class Step(NamedTuple):
    """Which part of the corpus a batch is, and how it is trained."""

    number: int  # within its epoch
    shard: int
    chunks: Array
    seed: tuple[int, ...]
    rates: tuple[float, float]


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


class Batch(NamedTuple):
    windows: Windows
    negatives: Array
    recipe: Recipe
    settings: Settings


def _integers(length: int) -> Array:
    return np.zeros(length, np.int32)


def _haste(words: Array, neighbours: float, rate: float) -> float:
    """How many times too long a usual block's step would be, or one.

    All of a block's updates are worked out from the same old values, so those of a repeated word add up.
    """
    runs = words[: min(len(words), _SAMPLE) // _SKIPGRAM_BLOCK * _SKIPGRAM_BLOCK].reshape(-1, _SKIPGRAM_BLOCK)
    repeats = (np.count_nonzero(runs[:, :, None] == runs[:, None]) - runs.size) / max(runs.size, 1)
    return max(rate * (1 + repeats * (1 + neighbours / _SKIPGRAM_BLOCK)) / _SAFE_RATE, 1.0)


def plan_batch(
    tokens: Array, tables: Tables, settings: Settings, seed: tuple[int, ...], rates: tuple[float, float]
) -> Batch:
    """Make all of a batch's random choices. They depend on ``seed`` alone, not on the thread."""
    from natmal.kernels.sampling import draw, plan_windows

    seeds = np.random.SeedSequence(seed).generate_state(2, np.uint64)
    windows = Windows(*np.empty((4, len(tokens) + 1), np.int32))
    count, reach = plan_windows(
        tokens, tables.lookup, min(settings.window, len(tokens)), settings.shrink, seeds[0], windows
    )
    neighbours = windows.seen[:count].sum() / max(count, 1)
    haste = _haste(windows.words[:count], neighbours, max(rates)) if settings.skipgram and settings.negative else 1.0
    (block, sharing), draws = settings.block(len(tables.bags.sizes), haste), settings.draws(reach, neighbours, haste)
    negatives = np.empty(-(-count // sharing) * draws + OVERRUN + 1, np.int32)
    draw(negatives, tables.alias, seeds[1])
    weight = settings.negative / draws if draws else 1.0
    recipe = Recipe(settings.mean, reach, block, sharing, draws, weight, settings.merge_period // block, *rates)
    return Batch(Windows(*(each[:count] for each in windows)), negatives[:-1], recipe, settings)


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
