"""Numbering the distinct tokens of a stream of text."""

import numpy as np

from natmal.arrays import Array


class Interner:
    """A growing hash table from UTF-8 tokens to their numbers, in the order first seen."""

    def __init__(self) -> None:
        self._allocate(1 << 12, 1 << 16)

    def _allocate(self, tokens: int, size: int) -> None:
        self._table = np.zeros((2 * tokens, 2), np.uint32)
        self._starts = np.zeros(tokens + 1, np.int64)
        self._arena = np.empty(size, np.uint8)
        self._known = 0

    def add(self, text: bytes) -> Array:
        """The number of each space-separated token, with SENTENCE_END for each newline."""
        from natmal.kernels.interning import intern

        unread, out, filled = np.frombuffer(text, np.uint8), np.empty(len(text) + 1, np.int32), 0
        while len(unread):
            read, written, self._known = intern(unread, self._table, self._arena, self._starts, self._known, out[filled:])
            unread, filled = unread[read:], filled + written
            if len(unread):
                known, room = self.lines(), len(self._starts) - 1
                self._allocate(room * (2 if self._known == room else 1), 4 * len(known) + 2 * len(text))
                self.add(known)
        return out[:filled]

    def lines(self, first: int = 0) -> bytes:
        """The tokens from number ``first`` on, each followed by a newline."""
        return self._arena[self._starts[first] : self._starts[self._known]].tobytes()

    def __len__(self) -> int:
        return self._known

    def words(self) -> list[str]:
        return self.lines().decode().split("\n")[:-1]
