"""The groups of arrays that the training kernels take. Importing this module does not load Numba."""

from typing import Literal, NamedTuple

import numpy as np

from natmal._support.arrays import Array

OverlaidMatrix = Array | tuple[Array, Array]  # a matrix, or one with a thread's copies laid over its first rows
Switch = Literal[True] | None  # Numba leaves out what is under ``if switch is not None``, and so compiles sooner

SENTENCE_END = -1
TILE = 6  # output rows in one dense matrix product
SCORE_LANES = 8  # a hidden row's scores against a tile fill one vector, with zeros after them
STALE_PAIRS = 24  # skip-gram pairs that are scored before any of them is trained; many more would overshoot
QUEUE_LENGTH = 256  # rows that wait to be prefetched; a power of two
CLIP_SCORE = 4.0  # a score this far on the wrong side gets a shorter step
# A Chebyshev fit of log(1 + x) / x on [0, 1], highest power first, with a relative error under 1e-5.
LOG1P_OVER_X = (-0.0234436558, 0.100139733, -0.209079536, 0.324849581, -0.499314652, 0.999990592)
OVERRUN = 32  # spare items behind a list that is read or written a vector at a time


class Bags(NamedTuple):
    """Each word as a weighted sum of input rows: ``rows[starts[w] : starts[w + 1]]``."""

    starts: Array  # int64
    rows: Array  # int32
    weights: Array  # float32: a row's share of the word's vector
    locks: Array  # float32: a row's share of the word's update; 0 freezes it
    sizes: Array  # float32, per word: its weight among the neighbours that CBOW pools


class Paths(NamedTuple):
    """Each word's way down the Huffman tree: ``nodes[starts[w] : starts[w + 1]]``."""

    starts: Array  # int64
    nodes: Array  # int32; the root is 0, and a busier node has a lower number
    turns: Array  # int8, +1 or -1; both lists have OVERRUN spare items


class Tags(NamedTuple):
    """Each document's rows in the matrix of tag vectors: ``rows[starts[d] : starts[d + 1]]``."""

    starts: Array  # int64
    rows: Array  # int32
    locks: Array  # float32, beside rows: the share of an update that the row takes


class Windows(NamedTuple):
    """A batch after subsampling: position i has the neighbours ``words[first[i] : last[i] + 1]``, less itself."""

    words: Array  # int32, as are the others
    first: Array
    last: Array
    sentence: Array  # counted from the batch's start
    coverage: Array  # how many other positions have this one as a neighbour; only skip-gram fills it


class Weights(NamedTuple):
    """A model's float32 matrices, with rows padded to whole cache lines. One that is not in use has no rows."""

    inputs: Array
    outputs: Array  # for negative sampling or the full softmax
    tree: Array  # for hierarchical softmax
    documents: Array  # Doc2Vec's tag vectors


class RowCopies(NamedTuple):
    """One thread's copies of some of a matrix's rows."""

    rows: Array
    base: Array  # the rows as they were when copied
    damping: Array  # float32: the share of a row's change that is merged


class Plan(NamedTuple):
    """The numbers that steer one batch."""

    vector_size: int
    mean: bool  # CBOW pools by the mean, not the sum
    tags_alone: bool  # each tag predicts the word without the neighbours, as in PV-DBOW
    reach: int  # no neighbour is further away
    block: int  # positions that are trained together
    block_draws: int  # negatives for each block: first skip-gram's, and then CBOW's
    new_draws: int  # the last of them; the others served the block before, at other positions
    skipgram_draws: int
    draw_weight: float  # skip-gram's negatives asked for, over negatives drawn
    cbow_draws: int  # for each position
    sharing: int  # CBOW's positions that have the same negatives; it divides the block
    least_gradient: float  # CBOW's smaller ones are rounded to this or to zero, at random
    tree_rows: int  # skip-gram's neighbours that go down a path together
    merge_every: int  # blocks between merges of the hot rows
    first_rate: float
    last_rate: float


class PositionRange(NamedTuple):
    """A block: the positions from ``begin`` up to ``end``, which are trained together."""

    begin: int
    end: int
    rate: np.float32
    negatives: Array  # its own, and then those of later blocks


class Pairs(NamedTuple):
    """Examples for the logistic loss: hidden row ``rows[i]`` is paired with ``targets[starts[i] : starts[i + 1]]``."""

    rows: Array  # int32
    starts: Array  # int64
    targets: Array  # int32


class Scores(NamedTuple):
    """float32, with an item for each pair of a hidden row and a target."""

    values: Array  # the dot products, and then the steps that they lead to
    labels: Array  # the pair's weight, positive for a true target and negative for a false one


class WordCache(NamedTuple):
    """The composed vectors of the words that are inside the sliding window. Each has a slot."""

    vectors: Array  # float32 (slots, width); the input matrix itself if every word is just its own row
    on_entry: Array  # the same rows as they were when composed
    slot_of_word: Array  # int32; meaningful while users[word] > 0
    users: Array  # int32, per word: how many positions inside the window hold it
    free: Array  # int32: free[0] slots are in use, and the rest follow as a stack


class Workspace(NamedTuple):
    """One thread's scratch space, which serves one batch after another."""

    word_at: Array  # int32, per position, with spare items
    slot_at: Array  # int32: the word's row in cache.vectors
    size_at: Array  # float32: the word's entry in Bags.sizes
    cache: WordCache
    hidden: Array  # float32 (block, width)
    grads: Array  # float32 (block, width): the step that each hidden row is to take
    grad_scales: Array  # float32 (block): the share of that step that each pooled row gets
    tag_first: Array  # int64 (block): each position pools Tags.rows[tag_first[i] : tag_last[i]]
    tag_last: Array
    pairs: Pairs
    scores: Scores
    queue: Array  # int64: rows to prefetch
    in_order: Array  # int32: 0, 1, 2, ...
    ones: Array  # float32


class Factor(NamedTuple):
    """One side of GloVe's factorisation: the words' parameters or the contexts'. All are float32."""

    vectors: Array  # padded to whole cache lines
    biases: Array
    squares: Array  # AdaGrad's sums
