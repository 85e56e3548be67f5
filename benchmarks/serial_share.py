"""How much of each command's work more cores cannot share. Usage: python benchmarks/serial_share.py [JOB...]

Each job runs on the threads that it would start on 16 cores. A profiling timer interrupts whichever thread is using the
processor, and the handler notes whether that thread holds the GIL, whether it is the main thread, and how many threads
are ready to run. Time is serial if it is under the GIL, on the main thread, or on a lone worker: one that is the only
thread of its pool, or runs while no other is ready, as behind a lock. The rest is shared among the ready threads.

The timer counts processor time, so the shares need neither many cores nor an idle machine. They leave out what threads
lose to each other in the caches, which threads.py shows. Each job first runs on a sample, so start-up is not counted.
Linux only.
"""

import contextlib
import ctypes
import io
import logging
import lzma
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from common import DATA, RAW, WORK, corpus, row, table

# isort: split
import numba
import numpy as np

import natmal
from natmal.cli import main

INTERVAL = 0.002  # seconds of processor time between samples
WATCH_INTERVAL = 0.005  # seconds between counts of the ready threads
CORES = 16
ALONE, HOLDS_GIL, ON_MAIN_THREAD = 1, CORES + 1, CORES + 2  # a sample up to CORES is a number of ready threads


def c_function(name, result, *arguments):
    return ctypes.CFUNCTYPE(result, *arguments)((name, ctypes.CDLL(None)))


class FixedStates:
    """Threads whose time is serial whatever the others do. A signal handler can read a thread's state by ``key``."""

    def __init__(self):
        self.key = ctypes.c_uint()
        c_function("pthread_key_create", ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(ctypes.byref(self.key), None)
        self._states = {state: ctypes.c_byte(state) for state in (ALONE, ON_MAIN_THREAD)}
        self._start_pool = ThreadPoolExecutor.__init__
        self.set(ON_MAIN_THREAD)

    def set(self, state):
        set_specific = c_function("pthread_setspecific", ctypes.c_int, ctypes.c_uint, ctypes.c_void_p)
        set_specific(self.key, ctypes.byref(self._states[state]))

    def marking_pools_of_one(self):
        def start_pool(pool, max_workers=None, thread_name_prefix=""):
            initializer = self.set if max_workers == 1 else None
            self._start_pool(pool, max_workers, thread_name_prefix, initializer, (ALONE,))

        return mock.patch.object(ThreadPoolExecutor, "__init__", start_pool)


FIXED_STATES = FixedStates()


def is_ready(thread):
    try:
        return (thread / "stat").read_bytes().rpartition(b")")[2].startswith(b" R")
    except OSError:  # it has ended
        return False


def count_ready_threads(process, ready):
    while True:
        count = sum(map(is_ready, Path(f"/proc/{process}/task").iterdir()))
        ready.value = min(max(count, 1), CORES)
        time.sleep(WATCH_INTERVAL)


def sample_handler(descriptor, ready):
    """A signal handler that appends the interrupted thread's state to a file. Python's own would wait for the GIL."""
    holds_gil = c_function("PyGILState_Check", ctypes.c_int)
    fixed_state = c_function("pthread_getspecific", ctypes.c_size_t, ctypes.c_uint)
    write = c_function("write", ctypes.c_ssize_t, ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t)
    states, key = (ctypes.c_byte(HOLDS_GIL), ready), FIXED_STATES.key.value
    with_gil, on_worker = map(np.uint64, map(ctypes.addressof, states))

    @numba.cfunc("void(intc)")
    def handler(_):
        state = with_gil if holds_gil() else fixed_state(key) or on_worker
        write(descriptor, state, 1)

    handler.states = states  # keeps them alive
    return handler


def profile(work):
    """(processor seconds, the share of the samples that are in each state)"""
    install = c_function("signal", ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    ready = multiprocessing.RawValue(ctypes.c_byte, 1)
    watcher = multiprocessing.get_context("fork").Process(target=count_ready_threads, args=(os.getpid(), ready))
    with tempfile.TemporaryFile(buffering=0) as log:
        handler = sample_handler(log.fileno(), ready)
        install(signal.SIGPROF, handler.address)
        watcher.start()
        started = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, INTERVAL, INTERVAL)
        try:
            work()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, signal.SIG_IGN)
            watcher.kill()
        seconds = time.process_time() - started
        log.seek(0)
        samples = np.frombuffer(log.read(), np.uint8)
    return seconds, np.bincount(samples, minlength=ON_MAIN_THREAD + 1) / len(samples)


def time_on(cores, shares):
    """As a share of one core's time, if nothing else runs beside the serial parts."""
    shared = sum(shares[ready] / min(ready, cores) for ready in range(1, CORES + 1))
    return shares[HOLDS_GIL] + shares[ON_MAIN_THREAD] + shared


def raw_reviews():
    path = WORK / "reviews-raw.txt"
    if not path.exists():
        path.write_bytes(lzma.decompress(RAW["reviews"].read_bytes()))
    return path


def first_lines(path):
    sample = WORK / "first-lines" / path.name
    sample.parent.mkdir(exist_ok=True)
    opener = lzma.open if path.suffix == ".xz" else open
    with opener(path, "rb") as file, opener(sample, "wb") as output:
        output.writelines(file.readlines(1 << 20))
    return sample


def english():
    return Path(corpus("wiki/en"))


def command(words):
    def run(data):
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            sys.argv = ["natmal", *words.split(), str(data), "-o", f"{folder}/out", "--workers", str(CORES)]
            try:
                main()
            except SystemExit as end:
                if end.code:
                    raise

    return run


def from_python(data):
    natmal.Word2Vec(corpus_file=str(data), sg=1, vector_size=128, epochs=3, workers=CORES)


ON_ENGLISH = "train vectors --tokenizer whitespace --dim 128 --epochs 3"
JOBS = {
    "Word2Vec": (from_python, english),  # first, since the command line tunes the process
    "vectors": (command("train vectors"), raw_reviews),
    "compressed": (command("train vectors"), lambda: RAW["reviews"]),
    "skipgram": (command(ON_ENGLISH), english),
    "cbow": (command(f"{ON_ENGLISH} --cbow"), english),
    "deterministic": (command(f"{ON_ENGLISH} --deterministic"), english),
    "subwords": (command(f"{ON_ENGLISH} --model fasttext"), english),
    "korean": (command("train vectors --model fasttext --epochs 3"), raw_reviews),
    "tokenize": (command("tokenize"), raw_reviews),
    "index": (command("index"), raw_reviews),
    "classifier": (command("train classifier"), lambda: DATA / "reviews/train.tsv"),
}


def measure(names):
    kinds = "Under the GIL", "On the main thread", "On a lone worker", "Serial"
    table("Job", "Processor seconds", *kinds, f"Gain expected from 2 cores to {CORES}")
    for name in names:
        run, data = JOBS[name][0], JOBS[name][1]()
        run(first_lines(data))
        seconds, shares = profile(lambda run=run, data=data: run(data))
        serial = shares[[HOLDS_GIL, ON_MAIN_THREAD, ALONE]]
        gain = time_on(2, shares) / time_on(CORES, shares)
        row(name, seconds, *(f"{share:.1%}" for share in (*serial, serial.sum())), f"{gain:.1f}x")


if __name__ == "__main__":
    logging.getLogger("natmal").setLevel(logging.ERROR)
    with mock.patch("os.sched_getaffinity", return_value=set(range(CORES))), FIXED_STATES.marking_pools_of_one():
        measure(sys.argv[1:] or JOBS)
