"""Numbering the distinct tokens of a stream of text."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.kernels.vectors.records import SENTENCE_END

Job = TypeVar("Job")
Result = TypeVar("Result")

_FIRST_WORDS = 1 << 8  # room to begin with: little, since each prediction makes a table


class LookedUp(NamedTuple):
    """A text's token numbers, except for the tokens that were not in the table yet."""

    numbers: Array
    misses: Array  # a row for each of those tokens: its place, its length and its hash
    missed_text: Array  # their bytes, end to end


def with_room(items: Array, used: int, size: int) -> Array:
    """``items`` if it has room for ``size``, or else a larger array that starts with the same ``used`` items."""
    if size <= len(items):
        return items
    larger = np.empty(max(size, 2 * len(items)), items.dtype)
    larger[:used] = items[:used]
    return larger


def look_ups(look_up: Callable[[Job], Result], jobs: Iterable[Job], workers: int) -> Iterator[Result]:
    """``ordered_map``, but the first block goes alone, so that the threads find the common words in the table."""
    jobs = iter(jobs)
    yield from map(look_up, itertools.islice(jobs, 1))
    yield from ordered_map(look_up, jobs, workers)


class Interner:
    """A growing hash table from UTF-8 tokens to their numbers, in the order first seen.

    One thread at a time may add tokens, while any others call ``look_up`` and ``spelled``. Entries never move within
    an array, so those threads work on the arrays as they were after the last addition.
    """

    def __init__(self) -> None:
        self._table = np.zeros((2 * _FIRST_WORDS, 2), np.uint32)
        self._starts = np.zeros(_FIRST_WORDS, np.int64)
        self._arena = np.empty(16 * _FIRST_WORDS, np.uint8)
        self._known = 0
        self._publish()

    def _publish(self) -> None:
        self._snapshot = self._table, self._arena, self._starts, self._known

    def _grow(self) -> None:
        """Double whichever is full: the room for the tokens' bytes, or the table."""
        from natmal.kernels.text.interning import rehash

        if self._known + 1 < len(self._starts):
            self._arena = with_room(self._arena, self._starts[self._known], 2 * len(self._arena))
            return
        larger = np.zeros((2 * len(self._table), 2), np.uint32)
        rehash(self._table, larger)
        self._table = larger
        self._starts = with_room(self._starts, len(self._starts), 2 * len(self._starts))

    def add(self, text: bytes) -> Array:
        """The number of each space-separated token, with SENTENCE_END for each newline."""
        return self.complete(self.look_up(text))

    def look_up(self, text: bytes) -> LookedUp:
        """The part of ``add`` that changes nothing, which is nearly all of it once the common words are known."""
        from natmal.kernels.text.interning import look_up_words

        numbers, missed_text = np.empty(len(text), np.int32), np.empty(len(text), np.uint8)
        misses = np.empty((len(text) // 2 + 1, 3), np.uint32)
        encoded = np.frombuffer(text, np.uint8)
        count, missed, size = look_up_words(encoded, *self._snapshot, numbers, misses, missed_text)
        # The results may wait for a while, and copies leave the room for the worst case to the next block.
        return LookedUp(numbers[:count].copy(), misses[:missed].copy(), missed_text[:size].copy())

    def complete(self, looked_up: LookedUp) -> Array:
        """The rest of ``add``. The numbers depend on the order of these calls, not on when the look-ups ran."""
        from natmal.kernels.text.interning import intern_misses

        numbers, misses, text = looked_up
        while True:
            done, read, self._known = intern_misses(
                misses, text, self._table, self._arena, self._starts, self._known, numbers
            )
            if done == len(misses):
                self._publish()
                return numbers
            misses, text = misses[done:], text[read:]
            self._grow()

    def add_blocks(self, blocks: Iterable[bytes], workers: int) -> Iterator[Array]:
        """``add`` for each block, on threads."""
        return map(self.complete, look_ups(self.look_up, blocks, workers))

    def add_spans(self, text: Array, begins: Array, ends: Array) -> Array:
        """The number of each ``text[begins[i] : ends[i]]``, whatever bytes it holds."""
        from natmal.kernels.text.interning import intern_spans

        text = text.view()
        text.flags.writeable = False  # one compiled version serves every caller
        out, filled = np.empty(len(begins), np.int32), 0
        while True:
            done, self._known = intern_spans(
                text, begins[filled:], ends[filled:], self._table, self._arena, self._starts, self._known, out[filled:]
            )
            filled += done
            if filled == len(begins):
                self._publish()
                return out
            self._grow()

    def spelled(self, numbers: Array) -> bytes:
        """The reverse of ``add``. If the last line has no end, its last token is followed by a space."""
        from natmal.kernels.text.interning import spell_out

        _, arena, starts, _ = self._snapshot
        tokens = numbers[numbers != SENTENCE_END]
        size = (starts[tokens + 1] - starts[tokens]).sum() + len(numbers) - len(tokens)
        out = np.empty(size, np.uint8)
        return out[: spell_out(numbers, arena, starts, out)].tobytes()

    def spans(self) -> tuple[Array, Array, Array]:
        """All tokens as (text, begins, ends)."""
        starts = self._starts[: self._known + 1]
        return self._arena[: starts[-1]], starts[:-1], starts[1:] - 1

    def lines(self, first: int = 0) -> bytes:
        """The tokens from number ``first`` on, each followed by a newline."""
        return self._arena[self._starts[first] : self._starts[self._known]].tobytes()

    def __len__(self) -> int:
        return self._known
