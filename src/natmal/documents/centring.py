"""Taking from vectors what all have in common, which says nothing about any of them. Only their directions count."""

import numpy as np

from natmal._support.arrays import Array, norms_of, unit
from natmal._support.parallel import ordered_map

_ROWS_AT_A_TIME = 4096


def _batches(vectors: Array) -> list[Array]:
    return np.split(vectors, range(_ROWS_AT_A_TIME, len(vectors), _ROWS_AT_A_TIME))


def mean_direction(vectors: Array, workers: int) -> Array:
    """The mean of the vectors that are not zeros, each at length one."""

    def add_up(batch: Array) -> tuple[Array, int]:
        return unit(batch).sum(axis=0, dtype=np.float64), int(np.count_nonzero(norms_of(batch)))

    sums, counts = zip(*ordered_map(add_up, _batches(vectors), workers), strict=True)
    # Dividing by one more leaves a lone vector, or identical ones, a direction.
    return (np.sum(sums, axis=0) / (sum(counts) + 1)).astype(np.float32)


def centre(vectors: Array, mean: Array, workers: int) -> Array:
    """Turn each vector, in place, into its direction from the mean; zeros stay. Return the lengths that they had."""

    def work(batch: Array) -> Array:
        lengths = norms_of(batch)
        batch[:] = unit(batch - lengths[:, None] * mean)
        return lengths

    return np.concatenate(list(ordered_map(work, _batches(vectors), workers)))
