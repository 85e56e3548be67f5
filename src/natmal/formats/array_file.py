"""Arrays that lie at known places in a file."""

import math
import mmap
import os
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from natmal._support.arrays import Array
from natmal.errors import TruncatedFileError


class ArrayFile:
    """Gives each array its own memory, or if ``mapped``, a copy-on-write view of the file.

    Every size is checked against the file's before any memory is taken for it.
    """

    def __init__(self, file: IO[bytes], name: str, mapped: bool = False) -> None:
        self._file, self.name = file, name
        self.size = file.seek(0, os.SEEK_END)
        self._map = None
        if mapped and self.size and os.name != "nt":  # Windows cannot replace a file that is mapped
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)

    def cut_short(self) -> TruncatedFileError:
        return TruncatedFileError(f"{self.name} is cut short: it holds less than its header promises")

    def require_bytes(self, offset: int, size: int) -> None:
        if min(offset, size) < 0:
            raise ValueError("a size is negative")
        if offset + size > self.size:
            raise self.cut_short()

    def read(self, offset: int, size: int) -> bytes:
        self.require_bytes(offset, size)
        self._file.seek(offset)
        if len(data := self._file.read(size)) < size:
            raise self.cut_short()
        return data

    def array(self, offset: int, dtype: DTypeLike, shape: tuple[int, ...]) -> Array:
        count = math.prod(shape)
        self.require_bytes(offset, count * np.dtype(dtype).itemsize)
        if self._map is not None:
            return np.frombuffer(self._map, dtype, count, offset).reshape(shape)
        array = np.empty(shape, dtype)
        self._file.seek(offset)
        if self._file.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:  # type: ignore[attr-defined]
            raise self.cut_short()
        return array
