"""What a batch of word vector training is to do, settled before any weight is touched."""

import hashlib
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.encoded import Corpus
from natmal.kernels.vectors.records import Plan, Tags, Windows
from natmal.training.lookup_tables import NO_TAGS, Tables

_SKIPGRAM_BLOCK, _SOFTMAX_BLOCK = 12, 32  # positions
# PV-DBOW learns sooner if each word meets the tag as the last one left it. Beside skip-gram it needs that less.
_DBOW_BLOCK, _DBOW_WORDS_BLOCK = 1, 4
_WORDS_FOR_A_POSITION = 16  # in a smaller vocabulary a block holds the same word many times
_SAFE_RATE = 0.05  # the highest at which usual blocks and weights are stable, if no word is repeated
_REPEAT_SAMPLE = 1200  # positions in which repeats are counted
_LONG_RUN = 4_000_000  # tokens over all epochs, which take about half a second
_LONG_RUN_OCCURRENCES = 10_000  # of a typical word, over all epochs
_LONG_TAIL = 50  # times the median count; text has from about 90 to thousands, and generated walks or baskets up to 3


class Shortcuts(NamedTuple):
    """Ways to save time that keep the expected update, and add noise to it. The defaults take none."""

    draw_weight: float = 1.0  # skip-gram draws this many times fewer negatives, and weighs each as much more
    cbow_block: int = 1  # CBOW's positions that are trained from the same old values
    sharing: int = 1  # CBOW's adjacent positions that have the same negatives
    reuse: int = 1  # CBOW's blocks in which a negative serves, while its row is in the cache
    least_gradient: float = 0.0  # CBOW rounds a smaller one to this or to zero
    tree_rows: int = 1  # skip-gram's neighbours that go down a path together, from the same old values


# A draw weight of 5, or sharing among 4 positions, lowers the accuracy on analogies.
LONG_RUN_SHORTCUTS = Shortcuts(draw_weight=2.5, cbow_block=12, sharing=2, reuse=3, least_gradient=0.2)
LONG_TEXT_SHORTCUTS = LONG_RUN_SHORTCUTS._replace(tree_rows=12)  # on graph walks and clicks that costs up to 14%


def weighted_median_count(counts: Array) -> int:
    """The count of a typical token's word: half of the corpus's tokens belong to words that are no more frequent."""
    if not len(counts):
        return 0
    ascending = np.sort(counts)
    median = np.cumsum(ascending).searchsorted(ascending.sum() / 2)
    return int(ascending[median])


def is_long_run(corpus_size: int, counts: Array, epochs: int, sample: float) -> bool:
    """Whether training is long enough to average out the noise that the shortcuts add.

    A short run has little time to save, so it keeps close to word2vec. Data without subsampling, such as shopping
    baskets and graph walks, must also repeat its items often: where each occurs only a thousand times, the shortcuts
    cost up to 6% of the accuracy, however large the corpus is.
    """
    if corpus_size * epochs < _LONG_RUN:
        return False
    if sample:
        return True
    return weighted_median_count(counts) * epochs >= _LONG_RUN_OCCURRENCES


def is_like_text(counts: Array, sample: float) -> bool:
    """Whether the corpus is subsampled and has Zipf's long tail: a few words are frequent, and most are rare."""
    return bool(sample and len(counts)) and weighted_median_count(counts) >= _LONG_TAIL * float(np.median(counts))


@dataclass(frozen=True)
class Objective:
    """What predicts a word, and by which losses."""

    vector_size: int
    skipgram: bool  # each neighbour does
    cbow: bool  # a bag does: the neighbours and, in Doc2Vec, the tags
    tags_alone: bool  # the bag is just one tag
    mean: bool
    window: int
    shrink: bool
    negative: int
    softmax: bool
    shortcuts: Shortcuts
    merge_period: int = 8192  # positions between merges of the hot rows
    concatenated_tags: int = 0  # if not 0, the bag's rows are laid end to end, and it has this many tags

    @property
    def usual_neighbours(self) -> int:
        """The mean number of a position's neighbours, in a long sentence."""
        return self.window + 1 if self.shrink else 2 * self.window


class Step(NamedTuple):
    """Which part of the corpus a batch is, and how it is trained."""

    number: int  # within its epoch
    chunks: Array
    seed: tuple[int, ...]
    rates: tuple[float, float]  # at its start and its end


class Batch(NamedTuple):
    windows: Windows
    negatives: Array
    tags: Tags
    plan: Plan
    objective: Objective


def _overshoot(words: Array, mean_neighbours: float, rate: float) -> float:
    """How many times too long a usual skip-gram block's step would be, or one.

    All of a block's updates are worked out from the same old values, so those of a repeated word add up.
    """
    from natmal.kernels.vectors.sampling import mean_repeats

    repeats = mean_repeats(words[:_REPEAT_SAMPLE], _SKIPGRAM_BLOCK)
    step = rate * (1 + repeats * (1 + mean_neighbours / _SKIPGRAM_BLOCK))
    return max(step / _SAFE_RATE, 1.0)


def _skipgram_draws(objective: Objective, reach: int, mean_neighbours: float, overshoot: float) -> int:
    """Negatives for each block. In word2vec a word meets ``negative`` of them in each window that holds it.

    Short sentences leave a wide window mostly empty.
    """
    neighbours = min(objective.usual_neighbours, 2 * reach, 3 * mean_neighbours)
    weight = max(objective.shortcuts.draw_weight / overshoot, 1)
    return max(objective.negative, math.ceil(objective.negative * neighbours / weight))


def _block_size(objective: Objective, words: int, overshoot: float) -> int:
    if objective.tags_alone:
        usual = _DBOW_WORDS_BLOCK if objective.skipgram else _DBOW_BLOCK
    elif objective.softmax:
        usual = _SOFTMAX_BLOCK
    else:
        usual = _SKIPGRAM_BLOCK if objective.skipgram else objective.shortcuts.cbow_block
    return max(1, min(round(usual / overshoot), words // _WORDS_FOR_A_POSITION))


def _plan(
    objective: Objective, windows: Windows, reach: int, pairs: int, words: int, rates: tuple[float, float]
) -> Plan:
    overshoot, skipgram_draws = 1.0, 0
    if objective.skipgram and not objective.softmax:
        mean_neighbours = pairs / max(len(windows.words), 1)
        overshoot = _overshoot(windows.words, mean_neighbours, max(rates))
        skipgram_draws = _skipgram_draws(objective, reach, mean_neighbours, overshoot)
    block = _block_size(objective, words, overshoot)
    # In PV-DBOW, positions near each other have the same hidden vector, and shared negatives would just be fewer.
    shortcuts = Shortcuts() if objective.skipgram or objective.tags_alone else objective.shortcuts
    sharing = min(block, shortcuts.sharing)
    block -= block % sharing
    cbow_draws = objective.negative if objective.cbow else 0
    block_draws = skipgram_draws + cbow_draws * block // sharing
    new_draws = block_draws // shortcuts.reuse if block == shortcuts.cbow_block else block_draws
    return Plan(
        vector_size=objective.vector_size,
        mean=objective.mean,
        tags_alone=objective.tags_alone,
        reach=reach,
        block=block,
        block_draws=block_draws,
        new_draws=new_draws,
        skipgram_draws=skipgram_draws,
        draw_weight=objective.negative / max(skipgram_draws, 1),
        cbow_draws=cbow_draws,
        sharing=sharing,
        least_gradient=objective.shortcuts.least_gradient,
        tree_rows=min(block, objective.shortcuts.tree_rows),
        merge_every=objective.merge_period // block,
        first_rate=float(rates[0]),
        last_rate=float(rates[1]),
    )


def plan_tokens(tokens: Array, tags: Tags, tables: Tables, objective: Objective, step: Step) -> Batch:
    """Make all of a batch's random choices. They depend on the step's seed alone, not on the thread."""
    from natmal.kernels.vectors.sampling import count_coverage, draw_negatives, plan_windows

    # NumPy's SeedSequence would hold the GIL for longer than all the rest.
    mixed_seed = hashlib.blake2b(" ".join(map(str, step.seed)).encode(), digest_size=16)
    window_seed, negative_seed = np.frombuffer(mixed_seed.digest(), "<u8")
    room = Windows(*np.empty((len(Windows._fields), len(tokens) + 1), np.int32))
    window = min(objective.window, 2**31)
    positions, reach = plan_windows(tokens, tables.lookup, window, objective.shrink, window_seed, room)
    windows = Windows(*(column[:positions] for column in room))
    pairs = count_coverage(windows.first, windows.last, room.coverage[: positions + 1]) if objective.skipgram else 0

    plan = _plan(objective, windows, reach, pairs, tables.words, step.rates)
    negatives = np.empty(positions // plan.block * plan.new_draws + plan.block_draws + 1, np.int32)
    draw_negatives(negatives, tables.alias, negative_seed)
    return Batch(windows, negatives[:-1], tags, plan, objective)


def plan_step(corpus: Corpus, tables: Tables, objective: Objective, step: Step) -> Batch:
    """Read a step's chunks, and plan them."""
    tags = NO_TAGS if tables.documents is None else tables.documents.tags_in(step.chunks)
    return plan_tokens(corpus.read(step.chunks), tags, tables, objective, step)
