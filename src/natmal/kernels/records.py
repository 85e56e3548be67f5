"""The groups of arrays that the training kernels take. Importing this module does not load Numba."""

from typing import Any, Literal, NamedTuple

from natmal._support.arrays import Array

Rows = Array | tuple[Array, Array]  # a matrix, or one with copies laid over its first rows
Switch = Literal[True] | None  # Numba leaves out what is under ``if switch is not None``, and so compiles sooner

SENTENCE_END = -1
TILE = 6  # output rows that are updated together
SCORE_LANES = 8  # a hidden row's scores against a tile fill one vector, with zeros after them
QUESTIONS_AT_ONCE = 4 * TILE  # that are scored before their row is updated; many more would overshoot
GROUP = 10  # hidden rows that share one update of a tree node; more would overshoot at the usual rates
QUEUE_LENGTH = 256  # rows that wait to be fetched; a power of two
BADLY_WRONG = 4.0  # a score this far on the wrong side gets a shorter step
OVERRUN = 32  # spare items behind a list that is read or written a vector at a time


class Bags(NamedTuple):
    """Each word as a weighted sum of input rows: ``rows[starts[w] : starts[w + 1]]``."""

    starts: Array  # int64
    rows: Array  # int32
    weights: Array  # float32: a row's share of the word's vector
    freedom: Array  # float32: a row's share of the word's update; 0 freezes it
    sizes: Array  # float32, per word: its weight among the neighbours that CBOW pools


class Paths(NamedTuple):
    """Each word's way down the Huffman tree: ``nodes[starts[w] : starts[w + 1]]``."""

    starts: Array  # int64
    nodes: Array  # int32; the root is 0, and a busier node has a lower number
    turns: Array  # int8, +1 or -1; SCORE_LANES more follow, so that vector loads may overrun


class Windows(NamedTuple):
    """A batch after subsampling: position i has the neighbours ``words[first[i] : last[i] + 1]``."""

    words: Array  # int32
    first: Array
    last: Array
    seen: Array  # how many other positions have this one as a neighbour


class Sheet(NamedTuple):
    """float32 (rows, SCORE_LANES): a row for each hidden row and tile, and a spare one."""

    scores: Array
    stakes: Array  # each question's weight: positive for yes, and negative for no
    queue: Array  # int64: rows to fetch meanwhile


class Hot(NamedTuple):
    """One thread's copies of a matrix's first rows, which every thread would otherwise write at once."""

    rows: Array
    base: Array  # the rows as they were when last merged
    damping: Array  # float32: the share of a row's change that is merged


class Recipe(NamedTuple):
    mean: bool  # CBOW pools by the mean, not the sum
    reach: int  # no neighbour is further away
    block: int  # positions that are trained together
    sharing: int  # positions that share their negatives; it divides the block
    draws: int  # negatives for those
    draw_weight: float  # negatives asked for, over negatives drawn
    merge_every: int  # blocks between merges of the hot rows
    first_rate: float
    last_rate: float


class Block(NamedTuple):
    begin: int  # positions
    end: int
    rate: Any  # float32
    drawn: Array  # its negatives, and then those of later blocks


class Workspace(NamedTuple):
    """One thread's private copies of the words that are inside the window, and its scratch space."""

    live: Array  # float32 (slots, width): the words' vectors as training moves them
    entered: Array  # the same rows as they were on entry; none if live is the shared matrix
    slot_of_word: Array  # int32; meaningful while users[word] > 0
    users: Array  # int32, per word: how many positions inside the window hold it
    free: Array  # int32: free[0] slots are in use, and the rest follow as a stack
    word_at: Array  # int32, per position
    slot_at: Array
    size_at: Array  # float32, for CBOW
    context: Array  # int32: the slots of the neighbours of each position in the block, end to end
    context_starts: Array
    shares: Array  # float32, beside context: weights in the pooled vector
    returns: Array  # float32, beside context: shares of its update
    questions: Array  # int32: the words that each position asks about, end to end
    signs: Array  # int8, beside CBOW's questions
    firsts: Array  # int64 (block + 1): where each position's questions start
    lasts: Array
    pooled: Array  # float32 (block, width)
    pooled_before: Array
    weights: Array  # float32 (block): how much each example's negatives count
    sheet: Sheet
    in_order: Array  # int32: 0, 1, 2, ...
    ones: Array  # float32
    no: Array  # int8: all -1


class Examples(NamedTuple):
    """Labelled texts: example i has the input rows ``features[starts[i] : starts[i + 1]]``."""

    starts: Array  # int64
    features: Array  # int32
    norms: Array  # float32: multiplies all of an example's features
    label_starts: Array  # int64
    labels: Array  # int32


class Scratch(NamedTuple):
    """One thread's space for training on Examples."""

    hidden: Array  # float32 (1, width)
    before: Array
    weights: Array  # float32, one for each feature of the longest example
    sheet: Sheet
    signs: Array  # int8, one for each label and SCORE_LANES more
    in_order: Array  # int32: 0, 1, 2, ...
