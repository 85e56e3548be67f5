"""What ``bytes.lower`` and ``bytes.decode`` do, without the GIL."""

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel
from natmal.kernels.text.utf8 import byte_at, character_at

_CAPITAL_A, _CAPITAL_Z, _TO_LOWER_CASE = ord("A"), ord("Z"), ord("a") - ord("A")
_NEWLINE = ord("\n")


@kernel
def lower_ascii(text: Array, out: Array) -> None:
    for at in range(len(text)):
        out[at] = text[at] + _TO_LOWER_CASE * ((text[at] >= _CAPITAL_A) & (text[at] <= _CAPITAL_Z))


@kernel
def decode_lines(text: Array, out: Array) -> int:
    """Write the code points of valid UTF-8, with a zero for each newline. Return how many there are."""
    written = at = 0
    while at < len(text):
        code_point, size = character_at(text, at)
        if size == 4:
            code_point = byte_at(text, at) & 0x07
            for following in range(at + 1, at + size):
                code_point = code_point << 6 | byte_at(text, following) & 0x3F
        out[written] = 0 if code_point == _NEWLINE else code_point
        written += 1
        at += size
    return written
