"""The groups of arrays that dual coordinate descent takes. Importing this module does not load Numba."""

from typing import NamedTuple

from natmal._support.arrays import Array

LANES = 8  # problems that are solved at once
WEIGHTS, SCALES = 0, LANES  # where a feature's weights and squared scales start in its row of a table: one cache line
LAST_START, START, STOP, MOVED = range(4)  # the items of ``Pass.batch``
SCORES, BATCH_GAINS, BATCH_LOSSES, GAINS, LOSSES = range(5)  # the rows of ``Pass.totals``


class Design(NamedTuple):
    """The examples' features: sparse ones, which in a row all have the value of its norm, and dense ones.

    Each sparse feature belongs to one of ``stripes`` stripes, by which threads can divide the features. An example's
    features of one stripe stand together, from ``starts[example * stripes + stripe]`` on.
    """

    starts: Array
    features: Array
    norms: Array
    dense: Array
    stripes: int = 1

    @property
    def row_starts(self) -> Array:
        return self.starts[:: self.stripes]


class InvertedIndex(NamedTuple):
    """Sparse feature f is in the examples ``examples[starts[f] : starts[f + 1]]``."""

    starts: Array
    examples: Array


class Dual(NamedTuple):
    """The state of the dual problems, with a row for each example and a column for each lane."""

    targets: Array
    values: Array
    steps: Array  # one over the curvature; zero where a row is held out
    penalties: Array
    hinge: bool


class Pass(NamedTuple):
    """What the threads share during a pass over some examples. Gains are in the dual objective, and doubled."""

    order: Array  # the examples
    matters: Array  # for each of them, whether it should be in the next pass too
    board: Array  # see kernels/rounds.py
    edges: Array  # part p of the features has the stripes from ``edges[p]`` to ``edges[p + 1]``
    batch: Array  # where the last batch and this one are in the order, and how many examples moved in the last
    sums: Array  # for each part and each example of the batch, the sum of its weights
    undone: Array  # for each part, the gain that was lost because its weights were updated late
    moved: Array  # each example that moved, and its place in its batch
    changes: Array  # of their duals
    totals: Array
