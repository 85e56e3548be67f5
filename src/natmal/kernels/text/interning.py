"""Turning UTF-8 text into token numbers without making a Python string for each token."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.vectors.fetching import prefetch_row
from natmal.kernels.vectors.records import SENTENCE_END

_UNKNOWN = -2  # in place of the number of a token that is not in the table
_AHEAD = 16  # slots that are on their way from memory
_NEWLINE, _SPACE = ord("\n"), ord(" ")
_SPACES = np.uint64(sum(1 << byte for byte in b"\0\t\n\v\f\r\x1c\x1d\x1e\x1f "))
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing spreads FNV's weak low bits
_HALF = np.uint64(32)


@helper
def _is_space(byte: np.uint8) -> bool:
    return byte <= 32 and (_SPACES >> np.uint64(byte)) & np.uint64(1) != 0


@helper
def _hashed(state: np.uint64, byte: np.uint8) -> np.uint64:
    return (state ^ np.uint64(byte)) * _FNV_PRIME


@helper
def _short_hash(state: np.uint64) -> np.uint32:
    return np.uint32((state * _GOLDEN_RATIO) >> _HALF)


@helper
def _home_slot(short_hash: np.uint32, table: Array) -> np.uint64:
    """By the hash's highest bits, so that entries keep their order in a larger table."""
    return (np.uint64(short_hash) * np.uint64(len(table))) >> _HALF


@kernel
def rehash(table: Array, larger: Array) -> None:
    """Enter all of a table's tokens in an empty one."""
    mask = np.uint64(len(larger) - 1)
    for old_slot in range(len(table)):
        if table[old_slot, 1]:
            slot = _home_slot(table[old_slot, 0], larger)
            while larger[slot, 1]:
                slot = (slot + np.uint64(1)) & mask
            larger[slot, 0], larger[slot, 1] = table[old_slot, 0], table[old_slot, 1]


@helper
def _find(
    text: Array, begin: int, end: int, short_hash: np.uint32, table: Array, arena: Array, starts: Array, known: int
) -> tuple[int, np.uint64]:
    """The number of ``text[begin:end]`` among the first ``known`` tokens, or _UNKNOWN, and the last slot probed.

    Token n is ``arena[starts[n] : starts[n + 1]]``, with a newline after it. ``table`` is an open-addressed hash table
    of (hash, number + 1), twice as long as there is room for tokens. Another thread may be adding tokens meanwhile:
    their slots count as empty, which they were when the known ones were entered.
    """
    length = end - begin
    mask = np.uint64(len(table) - 1)
    slot = _home_slot(short_hash, table)
    while True:
        number = np.int64(table[slot, 1]) - 1
        if number < 0 or number >= known:
            return _UNKNOWN, slot
        start = starts[np.uint64(number)]
        if table[slot, 0] == short_hash and starts[np.uint64(number + 1)] - start == length + 1:
            i = 0
            while i < length and arena[np.uint64(start + i)] == text[np.uint64(begin + i)]:
                i += 1
            if i == length:
                return number, slot
        slot = (slot + np.uint64(1)) & mask


@helper
def _number(
    text: Array, begin: int, end: int, short_hash: np.uint32, table: Array, arena: Array, starts: Array, known: int
) -> int:
    """The number of ``text[begin:end]``, which is ``known`` if it is new, or -1 if there is no room for it."""
    number, slot = _find(text, begin, end, short_hash, table, arena, starts, known)
    if number != _UNKNOWN:
        return number
    length = end - begin
    start = starts[known]
    if known + 1 == len(starts) or start + length >= len(arena):
        return -1
    for i in range(length):
        arena[start + i] = text[begin + i]
    arena[start + length] = _NEWLINE
    starts[known + 1] = start + length + 1
    table[slot, 0], table[slot, 1] = short_hash, known + 1
    return known


@helper
def _hash(text: Array, begin: int, end: int) -> np.uint64:
    state = _FNV_START
    for at in range(begin, end):
        state = _hashed(state, text[np.uint64(at)])
    return state


@helper
def _word_end(text: Array, at: int) -> tuple[int, np.uint32]:
    """Where the word that starts at ``at`` ends, and its short hash."""
    state = _FNV_START
    while at < len(text) and not _is_space(text[np.uint64(at)]):
        state = _hashed(state, text[np.uint64(at)])
        at += 1
    return at, _short_hash(state)


@kernel
def look_up_words(
    text: Array, table: Array, arena: Array, starts: Array, known: int, out: Array, misses: Array, missed_text: Array
) -> tuple[int, int, int]:
    """Write each space-separated token's number, and SENTENCE_END for each newline, to ``out``.

    It only reads the table, so many threads can do it at once. A token that is not there is copied to ``missed_text``,
    and gets a row of ``misses``: its place in ``out``, its length and its hash. Returns how much of each was written.
    """
    at = written = missed = copied = 0
    while at < len(text):
        if _is_space(text[np.uint64(at)]):
            out[np.uint64(written)] = SENTENCE_END
            written += text[np.uint64(at)] == _NEWLINE  # keeps it only at a newline, without a branch
            at += 1
            continue
        end, short_hash = _word_end(text, at)
        number, _ = _find(text, at, end, short_hash, table, arena, starts, known)
        if number == _UNKNOWN:
            misses[missed, 0], misses[missed, 1], misses[missed, 2] = written, end - at, short_hash
            missed += 1
            for place in range(at, end):
                missed_text[copied] = text[place]
                copied += 1
        out[np.uint64(written)] = number
        at, written = end, written + 1
    return written, missed, copied


@kernel
def intern_misses(
    misses: Array, missed_text: Array, table: Array, arena: Array, starts: Array, known: int, out: Array
) -> tuple[int, int, int]:
    """Fill the gaps that ``look_up_words`` left in ``out``. With the hashes at hand, slots can be fetched early.

    Returns (misses done, bytes read, tokens known). It stops early when it runs out of room.
    """
    at = 0
    for miss in range(len(misses)):
        coming = min(miss + _AHEAD, len(misses) - 1)
        prefetch_row(table, np.int64(_home_slot(misses[coming, 2], table)))
        place, length, short_hash = misses[miss, 0], misses[miss, 1], misses[miss, 2]
        number = _number(missed_text, at, at + length, short_hash, table, arena, starts, known)
        if number < 0:
            return miss, at, known
        known += number == known
        out[place] = number
        at += length
    return len(misses), at, known


@kernel
def intern_spans(
    text: Array, begins: Array, ends: Array, table: Array, arena: Array, starts: Array, known: int, out: Array
) -> tuple[int, int]:
    """Write the number of each run of bytes to ``out``, until room runs out. Returns (runs done, tokens known)."""
    for i in range(len(begins)):
        short_hash = _short_hash(_hash(text, begins[i], ends[i]))
        number = _number(text, begins[i], ends[i], short_hash, table, arena, starts, known)
        if number < 0:
            return i, known
        known += number == known
        out[i] = number
    return len(begins), known


@kernel
def append_runs(tokens: Array, starts: Array, parts: Array, count: int) -> int:
    """Store each sentence as ``parts[starts[n] : starts[n + 1]]``, from n = ``count`` on; return the new count."""
    stored = starts[count]
    for token in tokens:
        if token == SENTENCE_END:
            count += 1
            starts[count] = stored
        else:
            parts[stored] = token
            stored += 1
    return count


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
def spell_out(tokens: Array, arena: Array, starts: Array, out: Array) -> int:
    """The reverse of ``look_up_words``: write lines of space-separated tokens, and return their length."""
    written = 0
    for token in tokens:
        if token == SENTENCE_END:
            if written and out[written - 1] == _SPACE:
                written -= 1
            out[written] = _NEWLINE
        else:
            for at in range(starts[token], starts[token + 1] - 1):
                out[np.uint64(written)] = arena[np.uint64(at)]
                written += 1
            out[written] = _SPACE
        written += 1
    return written


@kernel
def tally(tokens: Array, counts: Array) -> None:
    """Add each token to its count."""
    for token in tokens:
        if token != SENTENCE_END:
            counts[token] += 1


@kernel
def fingerprint(text: Array, begins: Array, ends: Array, out: Array) -> None:
    """The 64-bit FNV-1a hash of each run of bytes."""
    for word in range(len(out)):
        out[word] = _hash(text, begins[word], ends[word])
