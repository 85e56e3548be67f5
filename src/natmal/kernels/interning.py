"""Turning UTF-8 text into token numbers without making a Python string for each token."""

import numpy as np

from natmal.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.records import SENTENCE_END

_NEWLINE = 10
_SPACES = np.uint64(sum(1 << byte for byte in b"\0\t\n\v\f\r\x1c\x1d\x1e\x1f "))
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_HALF = np.uint64(32)


@helper
def _is_space(byte: np.uint8) -> bool:
    return byte <= 32 and (_SPACES >> np.uint64(byte)) & np.uint64(1) != 0


@helper
def _hashed(state: np.uint64, byte: np.uint8) -> np.uint64:
    return (state ^ np.uint64(byte)) * _FNV_PRIME


@kernel
def intern(text: Array, table: Array, arena: Array, starts: Array, known: int, out: Array) -> tuple[int, int, int]:
    """Write each token's number, and SENTENCE_END for each newline, to ``out``.

    Token n is ``arena[starts[n] : starts[n + 1]]``, newline included. ``table`` is an open-addressed
    hash table of (hash, number + 1), twice as long as there is room for tokens. Returns (bytes read,
    numbers written, tokens known); it reads less than all of ``text`` when it runs out of room.
    """
    mask = np.uint64(len(table) - 1)
    at = written = 0
    while at < len(text):
        if _is_space(text[at]):
            out[written] = SENTENCE_END
            written += text[at] == _NEWLINE
            at += 1
            continue
        begin, state = at, _FNV_START
        while at < len(text) and not _is_space(text[np.uint64(at)]):
            state = _hashed(state, text[np.uint64(at)])
            at += 1
        length, mark = at - begin, np.uint32(state)
        slot = ((state * np.uint64(0x9E3779B97F4A7C15)) >> _HALF) & mask
        while table[slot, 1]:
            if table[slot, 0] == mark:
                start = starts[table[slot, 1] - 1]
                differs = starts[table[slot, 1]] - start - 1 != length
                for i in range(0 if differs else length):
                    if arena[np.uint64(start + i)] != text[np.uint64(begin + i)]:
                        differs = True
                        break
                if not differs:
                    break
            slot = (slot + np.uint64(1)) & mask
        if not table[slot, 1]:
            start = starts[known]
            if known + 1 == len(starts) or start + length >= len(arena):
                return begin, written, known
            for i in range(length):
                arena[start + i] = text[begin + i]
            arena[start + length] = _NEWLINE
            known += 1
            starts[known] = start + length + 1
            table[slot, 0], table[slot, 1] = mark, known
        out[written] = table[slot, 1] - 1
        written += 1
    return at, written, known


@kernel
def expand(words: Array, starts: Array, parts: Array, out: Array) -> int:
    """Replace word w by ``parts[starts[w] : starts[w + 1]]``; return the length, even if ``out`` is too short."""
    written = 0
    for word in words:
        if word == SENTENCE_END:
            out[min(written, len(out) - 1)] = SENTENCE_END
            written += 1
            continue
        for i in range(starts[word], starts[word + 1]):
            out[min(written, len(out) - 1)] = parts[i]
            written += 1
    return written


@kernel
def tally(tokens: Array, counts: Array) -> None:
    for token in tokens:
        if token != SENTENCE_END:
            counts[token] += 1


@kernel
def fingerprint(data: Array, starts: Array, out: Array) -> None:
    """The 64-bit FNV-1a hash of each run of bytes."""
    for word in range(len(out)):
        state = _FNV_START
        for at in range(starts[word], starts[word + 1]):
            state = _hashed(state, data[at])
        out[word] = state
