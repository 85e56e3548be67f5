"""Lending a model's matrices to the kernels."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from natmal.arrays import Array, aligned_copy, padded
from natmal.errors import TrainingError

_ROWS_AT_A_TIME = 4096


def _free_memory() -> int:
    """Within a container's limit, if there is one. Its cached files would be given up, and count as free."""
    import psutil

    free, group = psutil.virtual_memory().available + psutil.swap_memory().free, Path("/sys/fs/cgroup")
    try:
        used = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))["anon"]
        return min(free, int((group / "memory.max").read_text()) - int(used))
    except (KeyError, OSError, ValueError):  # no such file, or "max"
        return free


def check_memory(size: int, what: str, advice: str = "Lower the vector size or raise min_count") -> None:
    free = _free_memory()
    if size > free:
        raise TrainingError(f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {advice}")


def return_freed_memory() -> None:
    """glibc keeps what reading freed, tens of megabytes, while the matrices get new pages."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def check_shape(matrix: Any, shape: tuple[int, int], name: str) -> None:
    if np.shape(matrix) != shape:
        raise TrainingError(f"{name} has the shape {np.shape(matrix)}, but the vocabulary needs {shape}")


@contextmanager
def lent(owner: object, name: str) -> Iterator[Array]:
    """Yield ``owner.name`` as float32 rows that fill whole cache lines.

    If that takes a copy, the attribute is a view of it meanwhile, and the rows are then moved together
    within the copy, so that the matrix is never held twice for long.
    """
    matrix = getattr(owner, name)
    rows, columns = matrix.shape
    usable = matrix.dtype == np.float32 and matrix.flags.c_contiguous and matrix.flags.writeable
    if usable and columns == padded(columns) and matrix.ctypes.data % 64 == 0:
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
