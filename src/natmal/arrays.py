"""Array types and the memory layout that the kernels expect."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CACHE_LINE_FLOATS = 16


def padded(columns: int, multiple: int = CACHE_LINE_FLOATS) -> int:
    return -(-columns // multiple) * multiple


def aligned_zeros(rows: int, columns: int) -> Array:
    """A float32 matrix that starts on a cache line, so that no vector load straddles two."""
    memory = np.zeros(rows * columns + CACHE_LINE_FLOATS, np.float32)
    skip = -(memory.ctypes.data // 4) % CACHE_LINE_FLOATS
    return memory[skip : skip + rows * columns].reshape(rows, columns)


def starts_of(lengths: Array) -> Array:
    """Offsets of runs laid end to end: run i is ``[starts[i], starts[i + 1])``."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def unit(vectors: Array) -> Array:
    """Scale the last axis to length one; zero vectors stay zero."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)
