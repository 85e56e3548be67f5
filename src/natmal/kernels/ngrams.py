"""fastText's character n-grams and their hash.

This is plain Python, so that looking up a few words does not load Numba; ``compiled`` makes it a kernel.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

_FNV_START, _FNV_PRIME = 2166136261, 16777619
_SIGN_EXTENSION = 0xFFFFFF00  # fastText reads bytes as signed, which changes the hash of all non-ASCII text


def hashed(state: int, byte: int) -> int:
    return ((state ^ (byte | _SIGN_EXTENSION * (byte >> 7))) * _FNV_PRIME) & 0xFFFFFFFF


def hash_bytes(text: bytes) -> int:
    return reduce(hashed, text, _FNV_START)


def hash_ngrams(text: Any, starts: Any, min_n: int, max_n: int, bucket: int, out: Any, out_starts: Any) -> None:
    """Write the bucket of each n-gram of each bracketed word ``text[starts[w] : starts[w + 1]]``.

    Lengths count UTF-8 characters. A bracket alone is not an n-gram.
    """
    written = 0
    for word in range(len(starts) - 1):
        begin, end = starts[word], starts[word + 1]
        for first in range(begin, end):
            if text[first] & 0xC0 == 0x80:
                continue
            state, length = _FNV_START, 0
            for at in range(first, end):
                state = hashed(state, text[at])
                if at + 1 < end and text[at + 1] & 0xC0 == 0x80:
                    continue
                length += 1
                if min_n <= length <= max_n and not (length == 1 and (first == begin or at + 1 == end)):
                    out[written] = state % bucket
                    written += 1
                if length >= max_n:
                    break
        out_starts[word + 1] = written


@cache
def compiled() -> Callable[..., None]:
    from natmal.kernels.jit import also_in_kernels, kernel

    also_in_kernels(hashed)
    return kernel(hash_ngrams)
