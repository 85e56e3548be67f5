"""The vectors of bags of rows."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.records import Bags

FEW = 2000  # bytes or rows: for less, loading Numba would take longer than the work


def mix(table: Array, bags: Bags, out: Array | None = None) -> Array:
    """The vector of each bag."""
    out = np.empty((len(bags.starts) - 1, table.shape[1]), np.float32) if out is None else out
    if len(bags.rows) < FEW or table.dtype != np.float32 or not table.flags.c_contiguous:
        for bag, (start, stop) in enumerate(zip(bags.starts[:-1].tolist(), bags.starts[1:].tolist(), strict=True)):
            out[bag] = bags.weights[start:stop] @ table[bags.rows[start:stop]]
    else:
        from natmal.kernels.rows import mix_bags

        mix_bags(out, table, bags.starts, bags.rows, bags.weights)
    return out
