"""Array types and the memory layout that the kernels expect."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CACHE_LINE_FLOATS = 16


def padded(columns: int, multiple: int = CACHE_LINE_FLOATS) -> int:
    """Rounded up to a multiple."""
    return (columns + multiple - 1) // multiple * multiple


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


def spans(starts: Array, chosen: Array) -> tuple[Array, Array]:
    """The chosen runs laid end to end: their new starts, and where each item used to be."""
    lengths = starts[chosen + 1] - starts[chosen]
    new_starts = starts_of(lengths)
    return new_starts, np.arange(new_starts[-1]) + np.repeat(starts[chosen] - new_starts[:-1], lengths)


def owners(starts: Array) -> Array:
    """The number of the run that each item belongs to."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def packed(runs: list[bytes]) -> tuple[Array, Array]:
    """Byte strings as one array, and their starts."""
    return np.frombuffer(b"".join(runs), np.uint8), starts_of(np.fromiter(map(len, runs), np.int64, len(runs)))


def norms_of(vectors: Array) -> Array:
    """Along the last axis."""
    floats = vectors if vectors.dtype.char in "fd" else vectors.astype(np.float64)
    return np.sqrt(np.einsum("...i,...i", floats, floats))


def unit(vectors: Array) -> Array:
    """Scale the last axis to length one; zero vectors stay zero."""
    if vectors.ndim == 1 and vectors.dtype.char in "fd":
        return vectors / (math.sqrt(vectors.dot(vectors)) or 1)
    norms = norms_of(vectors)[..., None]
    return vectors / np.where(norms > 0, norms, 1).astype(np.result_type(vectors, 1.0))


def highest(scores: Array, count: int) -> Array:
    """The places of the ``count`` highest scores, from the highest down."""
    best = np.argpartition(-scores, count - 1)[:count] if 0 < count < len(scores) else np.arange(len(scores))
    by_score_then_place = np.lexsort((best, -scores[best]))
    return best[by_score_then_place][:count]


def places_in(known: Array, values: Array) -> Array:
    """Where each value stands among the sorted ``known``, or -1."""
    if not len(known):
        return np.full(len(values), -1)
    places = np.minimum(known.searchsorted(values), len(known) - 1)
    return np.where(known[places] == values, places, -1)
