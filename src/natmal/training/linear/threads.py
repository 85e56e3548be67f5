"""The two ways in which threads divide a design: by rows, and by stripes of features."""

import itertools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.kernels.linear.records import Design

Result = TypeVar("Result")

_ROWS_AT_A_TIME = 1 << 14


def by_rows(work: Callable[[slice], Result], length: int, threads: int) -> list[Result]:
    """Call ``work`` on slices that cover a range, and that are short enough for its arrays to stay in the cache."""
    edges = [*range(0, length, _ROWS_AT_A_TIME), length]
    slices = itertools.starmap(slice, itertools.pairwise(edges))
    return list(map(work, slices) if threads == 1 else ordered_map(work, slices, threads))


def stripe_edges(design: Design, threads: int) -> Array:
    """Where each thread's stripes start, and where the last one's end."""
    parts = min(threads, design.stripes)
    return np.arange(parts + 1) * design.stripes // parts


def by_stripes(work: Callable[[int, int], None], design: Design, threads: int) -> None:
    """Call ``work`` with the start and the end of each thread's stripes."""
    list(ordered_map(lambda edges: work(*edges), itertools.pairwise(stripe_edges(design, threads)), threads))
