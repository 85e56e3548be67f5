"""Bags of rows, and their vectors."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.vectors.records import Bags


def interleaved(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    """Two sets of bags as one, each bag of the first followed by that of the second. A set is (starts, items)."""
    from natmal.kernels.interleaving import interleave

    (starts, items), (other_starts, other_items) = first, second
    both = np.empty(len(items) + len(other_items), items.dtype)
    interleave(starts, items, other_starts, other_items, both)
    return starts + other_starts, both


def weighted_sums(table: Array, starts: Array, rows: Array, weights: Array, out: Array | None = None) -> Array:
    """For each bag ``rows[starts[i] : starts[i + 1]]``, the sum of those rows of the table times their weights."""
    from natmal.kernels.vectors.rows import mix_bags

    if out is None:
        out = np.empty((len(starts) - 1, table.shape[1]), np.float32)
    mix_bags(out, np.ascontiguousarray(table, np.float32), starts, rows, weights)
    return out


def mix(table: Array, bags: Bags, out: Array | None = None) -> Array:
    """The vector of each bag."""
    return weighted_sums(table, bags.starts, bags.rows, bags.weights, out)
