"""One thread's part in training word vectors."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from natmal.arrays import Array, aligned_zeros
from natmal.kernels.records import SCORE_LANES, TILE, Bags, Hot, Paths, Recipe, Windows, Workspace

# A skip-gram word meets `negative` draws in each window that holds it. Drawing fewer and weighting each
# by about this much gives the same expected update for half the arithmetic; more costs accuracy.
DRAW_WEIGHT = 2.5
_SKIPGRAM_BLOCK, _CBOW_BLOCK, _SOFTMAX_BLOCK = 12, 4, 32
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

    def draws(self, reach: int, mean_neighbours: float) -> int:
        """Negatives for each block of positions. Short sentences leave a wide window mostly empty."""
        if not self.skipgram or not self.negative:
            return self.negative
        neighbours = min(self.window + 1 if self.shrink else 2 * self.window, 2 * reach, 3 * mean_neighbours)
        return max(self.negative, math.ceil(self.negative * neighbours / DRAW_WEIGHT))

    def block(self, words: int) -> int:
        """In a small vocabulary a block holds the same word many times, and those updates add up."""
        usual = _SOFTMAX_BLOCK if self.softmax else _SKIPGRAM_BLOCK if self.skipgram else _CBOW_BLOCK
        return max(1, min(usual, words // 16))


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


def _integers(length: int) -> Array:
    return np.zeros(length, np.int32)


def plan_batch(
    tokens: Array, tables: Tables, settings: Settings, seed: tuple[int, ...], rates: tuple[float, float]
) -> Batch:
    """Make all of a batch's random choices. They depend on ``seed`` alone, not on the thread."""
    from natmal.kernels.sampling import draw, plan_windows

    seeds = np.random.SeedSequence(seed).generate_state(2, np.uint64)
    windows = Windows(*np.empty((4, len(tokens) + 1), np.int32))
    count, reach = plan_windows(tokens, tables.lookup, min(settings.window, 2**31), settings.shrink, seeds[0], windows)
    block = settings.block(len(tables.bags.sizes))
    draws = settings.draws(reach, windows.seen[:count].sum() / max(count, 1))
    negatives = np.empty(-(-count // block) * draws, np.int32)
    draw(negatives, tables.alias, seeds[1])
    weight = settings.negative / draws if draws else 1.0
    recipe = Recipe(
        settings.skipgram,
        settings.mean,
        settings.softmax,
        reach,
        block,
        draws,
        weight,
        settings.merge_period // block,
        *rates,
    )
    return Batch(Windows(*(each[:count] for each in windows)), negatives, recipe)


def _workspace(batch: Batch, weights: Weights, tables: Tables) -> Workspace:
    recipe, positions, words = batch.recipe, len(batch.windows.words), len(tables.bags.sizes)
    slots, contexts = 2 * recipe.reach + recipe.block + 1, 2 * recipe.reach * recipe.block + 1
    width = weights.inputs.shape[1]
    classes = len(weights.outputs) if recipe.softmax else 0
    longest = max(slots, recipe.draws) + SCORE_LANES
    return Workspace(
        live=weights.inputs if tables.plain else aligned_zeros(slots, width),
        entered=aligned_zeros(0 if tables.plain else slots, width),
        slot_of_word=np.empty(words, np.int32),
        users=_integers(0 if tables.plain else words),
        free=np.maximum(np.arange(-1, slots, dtype=np.int32), 0),
        slot_at=_integers(positions),
        context=_integers(contexts),
        context_starts=_integers(recipe.block + 1),
        neighbours=_integers(contexts),
        shares=np.zeros(contexts, np.float32),
        returns=np.zeros(contexts, np.float32),
        answers=_integers(recipe.block + 1),
        answer_starts=_integers(recipe.block + 1),
        pooled=aligned_zeros(recipe.block, width),
        pooled_before=aligned_zeros(recipe.block, width),
        weights=np.zeros(recipe.block, np.float32),
        scores=aligned_zeros(max(slots, 16, -(-classes // TILE) * recipe.block), SCORE_LANES),
        in_order=np.arange(max(classes, recipe.block, MOST_HOT_ROWS), dtype=np.int32),
        ones=np.ones(max(longest, positions), np.float32),
        yes=np.ones(longest, np.int8),
        no=np.full(longest, -1, np.int8),
    )


def train_on(batch: Batch, weights: Weights, tables: Tables, damping: tuple[Array, ...], stop: Array) -> Outcome:
    """``damping`` is that of each matrix's hot rows."""
    from natmal.kernels.train import train_batch

    width = weights.inputs.shape[1]
    hot: Any = tuple(Hot(aligned_zeros(len(each), width), aligned_zeros(len(each), width), each) for each in damping)
    space = _workspace(batch, weights, tables)
    windows, negatives, recipe = batch
    loss, predictions = train_batch(
        windows,
        negatives,
        weights.inputs,
        tables.bags,
        weights.outputs,
        weights.tree,
        tables.paths,
        hot,
        recipe,
        space,
        stop,
    )
    return Outcome(loss, predictions, len(windows.words))
