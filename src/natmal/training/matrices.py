"""Lending a model's matrices to the kernels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from natmal._support.arrays import Array, aligned_copy, padded
from natmal.errors import TrainingError

_ROWS_AT_A_TIME = 4096


def check_shape(matrix: Any, shape: tuple[int, int], name: str) -> None:
    if np.shape(matrix) != shape:
        raise TrainingError(f"{name} has the shape {np.shape(matrix)}, but the vocabulary needs {shape}")


def _is_trainable(matrix: Array) -> bool:
    return matrix.dtype == np.float32 and matrix.flags.c_contiguous and matrix.flags.writeable


def fits_kernels(matrix: Array) -> bool:
    aligned = matrix.shape[1] == padded(matrix.shape[1]) and matrix.ctypes.data % 64 == 0
    return not len(matrix) or (_is_trainable(matrix) and aligned)


@contextmanager
def lent(owner: object, name: str, as_it_is: bool) -> Iterator[Array]:
    """Yield ``owner.name`` as float32 rows that fill whole cache lines, or with ``as_it_is``, of any length.

    If that takes a copy, the attribute is a view of it meanwhile, and the rows are then moved together
    within the copy, so that the matrix is never held twice for long.
    """
    matrix = getattr(owner, name)
    rows, columns = matrix.shape
    if fits_kernels(matrix) or (as_it_is and _is_trainable(matrix)):
        yield matrix
        return
    wide = aligned_copy(matrix)
    del matrix
    setattr(owner, name, wide[:, :columns])
    try:
        yield wide
    finally:
        narrow = wide.reshape(-1)[: rows * columns].reshape(rows, columns)
        for at in range(0, rows, _ROWS_AT_A_TIME):
            narrow[at : at + _ROWS_AT_A_TIME] = wide[at : at + _ROWS_AT_A_TIME, :columns].copy()
        setattr(owner, name, narrow)
