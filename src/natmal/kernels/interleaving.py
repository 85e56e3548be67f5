"""Merging two sets of runs."""

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel


@kernel
def interleave(starts: Array, items: Array, other_starts: Array, other_items: Array, out: Array) -> None:
    """Write each run of ``items``, and then the same run of ``other_items``."""
    for run in range(len(starts) - 1):
        for at in range(starts[run], starts[run + 1]):
            out[other_starts[run] + at] = items[at]
        for at in range(other_starts[run], other_starts[run + 1]):
            out[starts[run + 1] + at] = other_items[at]
