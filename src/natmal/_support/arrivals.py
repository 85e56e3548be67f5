"""Reading a pipe whose writer may be waiting for an answer."""

import io
import os
import queue
import threading
import time
from typing import Any

_PIECE = 1 << 16
_PIECES_AHEAD = 64
_FIRST_PAUSE, _PAUSE = 0.1, 0.002  # seconds of silence that end a read; the first shows what the input is
_LONGEST_WAIT = 0.25  # seconds that a read goes on for, if input keeps trickling in


class Arrivals(io.RawIOBase):
    """A pipe, of which each read gives all that has arrived and waits only if that is nothing.

    A thread does the reading, since Windows cannot ask a pipe whether it has data.
    """

    def __init__(self, descriptor: int) -> None:
        self._pieces: queue.Queue[bytes | OSError] = queue.Queue(_PIECES_AHEAD)
        self._pending = bytearray()
        self._pause, self._has_ended = _FIRST_PAUSE, False
        threading.Thread(target=self._receive, args=(os.dup(descriptor),), daemon=True).start()

    def _receive(self, descriptor: int) -> None:
        try:
            while piece := os.read(descriptor, _PIECE):
                self._pieces.put(piece)
            self._pieces.put(b"")
        except OSError as error:
            self._pieces.put(error)
        finally:
            os.close(descriptor)

    def _take(self, timeout: float | None) -> bool:
        try:
            piece = self._pieces.get(timeout=timeout)
        except queue.Empty:
            return False
        if isinstance(piece, OSError):
            raise piece
        self._pending += piece
        self._has_ended = not piece
        return True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._pending and not self._has_ended:
            self._take(_LONGEST_WAIT)  # on Windows, Ctrl-C cannot interrupt a wait that has no limit
        deadline = time.monotonic() + _LONGEST_WAIT
        while len(self._pending) < len(buffer) and not self._has_ended and time.monotonic() < deadline:
            if not self._take(self._pause):
                break
        self._pause = _PAUSE
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        del self._pending[:size]
        return size
