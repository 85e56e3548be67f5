"""Running batches on threads, so that Ctrl-C and errors stop all of them at once."""

import threading
from collections.abc import Callable

import numpy as np

from natmal._support.arrays import Array

_GRACE = 0.5  # seconds; a thread that is still compiling a kernel cannot be hurried, and is left behind


def run_batches(batches: int, workers: int, work: Callable[[int, Array], None]) -> None:
    """Call ``work(batch, stop)`` once for each batch. Kernels return soon after ``stop[0]`` is set."""
    stop = np.zeros(1, np.int32)
    waiting = iter(range(batches))
    lock = threading.Lock()
    failures: list[BaseException] = []
    finished = [threading.Event() for _ in range(min(workers, batches))]

    def serve(worker: int) -> None:
        try:
            while not stop[0]:
                with lock:
                    batch = next(waiting, None)
                if batch is None:
                    break
                work(batch, stop)
        except BaseException as error:
            failures.append(error)
            stop[0] = 1
        finally:
            finished[worker].set()

    try:
        for worker in range(len(finished)):
            threading.Thread(target=serve, args=(worker,), daemon=True).start()
        for event in finished:
            while not event.wait(0.1):
                pass
    finally:
        stop[0] = 1
        for event in finished:
            if not event.wait(_GRACE):
                break
    if failures:
        raise failures[0]
