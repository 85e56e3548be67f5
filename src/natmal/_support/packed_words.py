"""A list of words held as bytes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

_WORDS_AT_A_TIME = 1 << 14


class PackedWords(Sequence[str]):
    """Most of a corpus's distinct words are too rare ever to be needed as strings, which take five times the room."""

    def __init__(self, lines: bytes) -> None:
        """``lines`` holds each word in UTF-8, followed by a newline."""
        self._lines = lines
        self.text = np.frombuffer(lines, np.uint8)
        (newlines,) = (self.text == ord("\n")).nonzero()
        self.starts = np.zeros(len(newlines) + 1, np.int64)
        self.starts[1:] = newlines + 1

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), _WORDS_AT_A_TIME):
            end = self.starts[min(first + _WORDS_AT_A_TIME, len(self))]
            yield from self._lines[self.starts[first] : end - 1].decode().split("\n")

    def __getitem__(self, number: Any) -> Any:
        return self._lines[self.starts[number] : self.starts[number + 1] - 1].decode()
