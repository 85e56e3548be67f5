"""Lending a model's matrices to the kernels."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from natmal._support.arrays import Array, aligned_zeros, padded
from natmal._support.parallel import ordered_map, slices_for_cores
from natmal.errors import TrainingError

_WORTH_THREADS = 1 << 20  # numbers


def check_shape(matrix: Array | None, shape: tuple[int, int], name: str) -> None:
    found = None if matrix is None else np.shape(matrix)
    if found != shape:
        raise TrainingError(f"{name} has the shape {found}, but the vocabulary needs {shape}")


def _is_trainable(matrix: Array) -> bool:
    return matrix.dtype == np.float32 and matrix.flags.c_contiguous and matrix.flags.writeable


def fits_kernels(matrix: Array) -> bool:
    aligned = matrix.shape[1] == padded(matrix.shape[1]) and matrix.ctypes.data % 64 == 0
    return not len(matrix) or (_is_trainable(matrix) and aligned)


def _copy(target: Array, source: Array) -> None:
    parts = slices_for_cores(0, len(source), divide=source.size >= _WORTH_THREADS)
    list(ordered_map(lambda rows: np.copyto(target[rows], source[rows]), parts))


def aligned_copy(matrix: Array) -> Array:
    """As the training kernels take it: float32, with zeros that fill each row to whole cache lines."""
    copy = aligned_zeros(len(matrix), padded(matrix.shape[1]))
    _copy(copy[:, : matrix.shape[1]], matrix)
    return copy


@contextmanager
def lent(owner: object, name: str, any_width: bool) -> Iterator[Array]:
    """Yield ``owner.name`` as float32 rows that fill whole cache lines, or with ``any_width`` as they are.

    If that takes a copy, the attribute is a view of the copy meanwhile. The original is freed unless a user still holds
    it, in which case it gets the trained numbers and becomes the attribute again.
    """
    matrix = getattr(owner, name)
    if fits_kernels(matrix) or (any_width and _is_trainable(matrix)):
        yield matrix
        return
    columns, original = matrix.shape[1], weakref.ref(matrix)
    wide = aligned_copy(matrix)
    del matrix
    setattr(owner, name, wide[:, :columns])
    try:
        yield wide
    finally:
        matrix = original()
        if matrix is None or not _is_trainable(matrix):
            matrix = np.empty((len(wide), columns), np.float32)
        _copy(matrix, wide[:, :columns])
        setattr(owner, name, matrix)
