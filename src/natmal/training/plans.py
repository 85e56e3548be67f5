"""What a batch of word vector training is to do, settled before any weight is touched."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.records import OVERRUN, Bags, Paths, Recipe, Windows

# A skip-gram word meets `negative` draws in each window that holds it. Drawing fewer and weighting each
# by about this much gives the same expected update for half the arithmetic; more costs accuracy.
DRAW_WEIGHT = 2.5
_SKIPGRAM_BLOCK, _CBOW_BLOCK, _SOFTMAX_BLOCK = 12, 12, 32
_CBOW_SHARING = 2  # positions; with more, analogies fall below word2vec's
_SAFE_RATE = 0.05  # the highest at which usual blocks and weights are stable, if no word is repeated
_SAMPLE = 1200  # positions in which repeats are counted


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


class Batch(NamedTuple):
    windows: Windows
    negatives: Array
    recipe: Recipe
    settings: Settings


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
    count, reach = plan_windows(tokens, tables.lookup, min(settings.window, 2**31), settings.shrink, seeds[0], windows)
    neighbours = windows.seen[:count].sum() / max(count, 1)
    haste = _haste(windows.words[:count], neighbours, max(rates)) if settings.skipgram and settings.negative else 1.0
    (block, sharing), draws = settings.block(len(tables.bags.sizes), haste), settings.draws(reach, neighbours, haste)
    negatives = np.empty(-(-count // sharing) * draws + OVERRUN + 1, np.int32)
    draw(negatives, tables.alias, seeds[1])
    weight = settings.negative / draws if draws else 1.0
    recipe = Recipe(settings.mean, reach, block, sharing, draws, weight, settings.merge_period // block, *rates)
    return Batch(Windows(*(each[:count] for each in windows)), negatives[:-1], recipe, settings)
