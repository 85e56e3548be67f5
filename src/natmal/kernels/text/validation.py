"""Validating UTF-8 without branches, so that the compiler can check many bytes at once.

The main loop keeps to ``uint8``, since a vector holds eight times as many of those as of Numba's usual integers.
"""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.text.utf8 import byte_at


@helper
def _is_fault(third_last: int, second_last: int, last: int, byte: int) -> bool:
    """Whether a byte may not follow these three, by RFC 3629, or completes a byte-order mark."""
    must_continue = (last >= 0xC0) | (second_last >= 0xE0) | (third_last >= 0xF0)
    is_misplaced = must_continue != (np.uint8(byte & 0xC0) == 0x80)
    is_overlong = (np.uint8(byte & 0xFE) == 0xC0) | (last == 0xE0) & (byte < 0xA0) | (last == 0xF0) & (byte < 0x90)
    is_surrogate = (last == 0xED) & (byte >= 0xA0)
    is_too_high = (byte > 0xF4) | (last == 0xF4) & (byte >= 0x90)
    is_mark = (second_last == 0xEF) & (last == 0xBB) & (byte == 0xBF)
    return is_misplaced | is_overlong | is_surrogate | is_too_high | is_mark


@helper
def _byte_or_zero(text: Array, at: int) -> int:
    return byte_at(text, at) if 0 <= at < len(text) else 0


@kernel
def is_plain_utf8(text: Array) -> bool:
    """Whether the bytes are valid UTF-8, and hold no byte-order mark."""
    has_fault = False
    second, third, fourth = text[1:], text[2:], text[3:]
    for at in range(len(fourth)):
        has_fault |= _is_fault(text[at], second[at], third[at], fourth[at])
    for at in (-3, -2, -1, len(text) - 3):  # the windows that reach past either end
        has_fault |= _is_fault(
            _byte_or_zero(text, at),
            _byte_or_zero(text, at + 1),
            _byte_or_zero(text, at + 2),
            _byte_or_zero(text, at + 3),
        )
    return not has_fault
