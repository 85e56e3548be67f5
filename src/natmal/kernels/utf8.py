"""Reading characters from valid UTF-8."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper


@helper
def byte_at(text: Array, at: int) -> int:
    """An unsigned index spares Numba's test for a negative one."""
    return np.int64(text[np.uint64(at)])


@helper
def character_at(text: Array, at: int) -> tuple[int, int]:
    """The code point and its length in bytes. Code points above U+FFFF read as 0, as they do in MeCab."""
    lead = byte_at(text, at)
    if lead & 0xF0 == 0xE0:
        return (lead & 0x0F) << 12 | (byte_at(text, at + 1) & 0x3F) << 6 | byte_at(text, at + 2) & 0x3F, 3
    if lead < 0x80:
        return lead, 1
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | byte_at(text, at + 1) & 0x3F, 2
    return 0, 4
