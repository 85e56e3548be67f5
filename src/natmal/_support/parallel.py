"""Running work on several threads."""

import itertools
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import TypeVar

from natmal.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _quota() -> int | None:
    """The cores that a container may use, if it has a limit."""
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):  # no such file, or "max"
        return None
    return math.ceil(quota / period)


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _quota() or cores)


def worker_count(workers: int | None) -> int:
    """The number of threads that a ``workers`` setting stands for."""
    if workers is None or workers == -1:
        return usable_cores()
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"workers must be at least 1, or -1 for all cores; got {workers!r}")
    return int(workers)


def result_of(future: Future[Result]) -> Result:
    """Wait in short spells: an endless wait does not see Ctrl-C on Windows."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], workers: int = -1) -> Iterator[Result]:
    """``map`` on threads, reading only a little ahead. ``items`` is read by the calling thread."""
    items = iter(items)
    head = list(itertools.islice(items, 2))
    if len(head) < 2:  # a thread would take longer to start than many single items do
        yield from map(function, head)
        return
    workers = worker_count(workers)
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in itertools.chain(head, items):
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > 2 * workers or pending[0].done()):
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: threads do not survive a fork."""
    return ThreadPoolExecutor(usable_cores())


def in_parts(work: Callable[[slice], None], start: int, stop: int, divide: bool = True) -> None:
    """Divide a range among threads that are kept waiting, for work too short to start any for."""
    if not divide:
        work(slice(start, stop))
        return
    parts = min(usable_cores(), 8)
    cuts = [start + (stop - start) * part // parts for part in range(parts + 1)]
    mine, *others = itertools.starmap(slice, itertools.pairwise(cuts))
    helpers = [_pool(os.getpid()).submit(work, part) for part in others]
    work(mine)
    for helper in helpers:
        helper.result()
