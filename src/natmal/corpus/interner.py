"""Numbering the distinct tokens of a stream of text."""

import numpy as np

from natmal._support.arrays import Array


class Interner:
    """A growing hash table from UTF-8 tokens to their numbers, in the order first seen."""

    def __init__(self) -> None:
        self._table = np.zeros((2 << 12, 2), np.uint32)
        self._starts = np.zeros((1 << 12) + 1, np.int64)
        self._arena = np.empty(1 << 16, np.uint8)
        self._known = 0

    def _grow(self) -> None:
        text, begins, ends = self.spans()
        if self._known + 1 < len(self._starts):
            self._arena = np.concatenate([self._arena, np.empty_like(self._arena)])
            return
        self._table = np.zeros((4 * self._known, 2), np.uint32)
        self._starts, self._known = np.zeros(2 * self._known + 1, np.int64), 0
        self.add_spans(text, begins, ends)  # each token is copied onto itself

    def add(self, text: bytes) -> Array:
        """The number of each space-separated token, with SENTENCE_END for each newline."""
        from natmal.kernels.interning import intern_words

        unread, out, filled = np.frombuffer(text, np.uint8), np.empty(len(text) + 1, np.int32), 0
        while True:
            read, written, self._known = intern_words(
                unread, self._table, self._arena, self._starts, self._known, out[filled:]
            )
            unread, filled = unread[read:], filled + written
            if not len(unread):
                return out[:filled]
            self._grow()

    def add_spans(self, text: Array, begins: Array, ends: Array) -> Array:
        """The number of each ``text[begins[i] : ends[i]]``, whatever bytes it holds."""
        from natmal.kernels.interning import intern_spans

        text, out, filled = text.view(), np.empty(len(begins), np.int32), 0
        text.flags.writeable = False  # one compiled version serves every caller
        while True:
            rest = begins[filled:], ends[filled:]
            done, self._known = intern_spans(
                text, *rest, self._table, self._arena, self._starts, self._known, out[filled:]
            )
            if (filled := filled + done) == len(begins):
                return out
            self._grow()

    def spans(self) -> tuple[Array, Array, Array]:
        """All tokens as (text, begins, ends)."""
        starts = self._starts[: self._known + 1]
        return self._arena[: starts[-1]], starts[:-1], starts[1:] - 1

    def lines(self, first: int = 0) -> bytes:
        """The tokens from number ``first`` on, each followed by a newline."""
        return self._arena[self._starts[first] : self._starts[self._known]].tobytes()

    def __len__(self) -> int:
        return self._known
