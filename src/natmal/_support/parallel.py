"""Running work on several threads."""

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from numbers import Integral
from typing import TYPE_CHECKING, TypeVar

from natmal._support.cores import usable_cores
from natmal.errors import InputError

if TYPE_CHECKING:  # the command line starts without NumPy
    from natmal._support.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

_GRACE = 0.5  # seconds; a thread that is still compiling a kernel cannot be hurried, and is left behind
MOST_SLICES = 8  # a scan of memory gains nothing from more threads

# Starting threads takes as long as a short job, so a finished map leaves its pool to the next one. The key holds the
# process's id, because threads do not survive a fork, and the number of threads.
_idle_pools: dict[tuple[int, int], ThreadPoolExecutor] = {}


def worker_count(workers: int | None) -> int:
    """The number of threads that a ``workers`` setting stands for."""
    if workers is None or workers == -1:
        return usable_cores()
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"workers must be at least 1, or -1 for all cores; got {workers!r}")
    return int(workers)


def slices_for_cores(start: int, stop: int, divide: bool = True, most: int = MOST_SLICES) -> list[slice]:
    """A range in equal parts for ``ordered_map``, one for each core, or in one part if not ``divide``."""
    count = min(usable_cores(), most) if divide else 1
    cuts = [start + (stop - start) * part // count for part in range(count + 1)]
    return list(itertools.starmap(slice, itertools.pairwise(cuts)))


def result_of(future: Future[Result]) -> Result:
    """Wait in short spells: an endless wait does not see Ctrl-C on Windows."""
    while not future.done():
        with contextlib.suppress(TimeoutError):
            future.exception(timeout=0.1)
    return future.result()


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int = -1, stop: "Array | None" = None
) -> Generator[Result, None, None]:
    """``map`` on threads. Results come in the items' order, and only a few items are read ahead.

    Args:
        function: What to call on each item. It may use ``ordered_map`` itself.
        items: They are read by the calling thread.
        workers: The number of threads, or -1 for all cores.
        stop: For long calls that watch ``stop[0]``. If the map is interrupted, fails or is closed early, that is set
            to 1, and the running calls get a moment to return.
    """
    items = iter(items)
    head = list(itertools.islice(items, 2))
    if len(head) < 2 and stop is None:  # a single item is often done before a thread would wake
        yield from map(function, head)
        return
    workers = worker_count(workers)
    key = os.getpid(), workers
    pool = _idle_pools.pop(key, None) or ThreadPoolExecutor(workers, "natmal")
    pending: deque[Future[Result]] = deque()
    try:
        for item in itertools.chain(head, items):
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > 2 * workers or pending[0].done()):
                yield result_of(pending[0])
                pending.popleft()
        while pending:
            yield result_of(pending[0])
            pending.popleft()
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        if stop is not None:
            stop[0] = 1
            wait([future for future in pending if future.running()], _GRACE)
        raise
    _idle_pools[key] = pool
