"""The groups of arrays that dual coordinate descent takes. Importing this module does not load Numba."""

from typing import NamedTuple

from natmal._support.arrays import Array

LANES = 8  # problems that are solved at once


class Design(NamedTuple):
    """The examples' features: sparse ones, which in a row all have the value of its norm, and dense ones."""

    starts: Array
    features: Array
    norms: Array
    dense: Array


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
