"""How many threads PyTorch divides one operation among.

PyTorch keeps that number for each thread, and a new thread starts with the one that was set last, by any thread.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch


class _Limits:
    """The number that the program had before any limit, which overlapping limits all go back to."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.in_force = 0
        self.unlimited = 0


_limits = _Limits()


def _start_afresh_in_child() -> None:
    """OpenMP's threads do not survive a fork, and an operation that is divided among them waits for ever."""
    global _limits
    _limits = _Limits()
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh_in_child)


def _set_count(count: int) -> None:
    if torch.get_num_threads() != count:  # setting it also empties oneDNN's caches
        torch.set_num_threads(count)


def use_one_thread() -> None:
    """For a short-lived worker thread, started inside ``using_threads(1)``."""
    with _limits.lock:
        _set_count(1)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Divide the calling thread's operations among at most ``count`` threads. It is not for nesting."""
    limits = _limits
    with limits.lock:
        if not limits.in_force:
            limits.unlimited = torch.get_num_threads()
        limits.in_force += 1
        _set_count(min(count, limits.unlimited))
    try:
        yield
    finally:
        with limits.lock:
            limits.in_force -= 1
            _set_count(limits.unlimited)
