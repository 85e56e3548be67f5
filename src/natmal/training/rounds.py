"""Training in rounds, which gives the same result however fast each replica is.

In a round, each replica trains one batch on its own copies of the rows that the batch touches. The changes are then
merged in a fixed order. Threads and a cluster's workers are both such replicas.
"""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array, aligned_zeros, padded, spans
from natmal._support.parallel import usable_cores
from natmal.corpus.encoded import Corpus
from natmal.kernels.records import SCORE_LANES, Bags, Hot, Paths
from natmal.training.merging import ByMatrix, busyness, damping
from natmal.training.plans import Batch, Settings, Step, Tables, plan_batch
from natmal.training.threads import run_batches
from natmal.training.worker import Outcome, Weights, train_on

_CURVATURE = 0.64  # of the loss along its steepest direction; with 16 replicas, 0.4 overshoots and 1 learns slowly
_NO_HOT_ROWS = (np.zeros(0, np.float32),) * 3
Rows = tuple[Array, Array, Array]  # of the inputs, the outputs and the tree


class Job(NamedTuple):
    """A batch and its tables, renumbered so that row i of a copy stands for row ``rows[matrix][i]`` of the model."""

    batch: Batch
    tables: Tables
    rows: Rows


class Planner:
    """Makes jobs, which depend on nothing that training changes. It serves one thread."""

    def __init__(self, corpus: Corpus, tables: Tables, settings: Settings, most_rows: int) -> None:
        self._corpus, self._tables, self._settings = corpus, tables, settings
        self._places = np.full(most_rows, -1, np.int32)

    def _renumbered(self, *groups: Array) -> list[Array]:
        """Number the groups' values anew, in place; for each group, return the old values met by its end."""
        from natmal.kernels.replicas import renumber

        old, ends = np.empty(min(sum(map(len, groups)), len(self._places)) + 1, np.int32), [0]
        for values in groups:
            ends.append(renumber(values, self._places, old, ends[-1]))
        self._places[old[: ends[-1]]] = -1
        return [old[:end] for end in ends[1:]]

    def job(self, step: Step) -> Job:
        tables, settings, none = self._tables, self._settings, np.zeros(0, np.int32)
        bags, paths, nodes = tables.bags, tables.paths, none
        batch = plan_batch(self._corpus.read(step.chunks), tables, settings, step.seed, step.rates)
        if settings.softmax:  # every word is touched
            words = outputs = np.arange(len(bags.sizes), dtype=np.int32)
        else:
            words, outputs = self._renumbered(batch.windows.words, batch.negatives)
        inputs = words
        if not tables.plain:
            starts, places = spans(bags.starts, words)
            bags = Bags(starts, bags.rows[places], bags.weights[places], bags.freedom[places], bags.sizes[words])
            (inputs,) = self._renumbered(bags.rows)
        if len(paths.nodes):
            starts, places = spans(paths.starts, words)
            paths = Paths(starts, paths.nodes[places], np.pad(paths.turns[places], (0, SCORE_LANES)))
            (nodes,) = self._renumbered(paths.nodes)
        rows = inputs, outputs if settings.negative or settings.softmax else none, nodes
        return Job(batch, tables._replace(bags=bags, paths=paths), rows)


def train_copy(job: Job, copy: Weights, stop: Array) -> Outcome:
    return train_on(job.batch, copy, job.tables, _NO_HOT_ROWS, stop)


def _room_for(rows: int, matrix: Array) -> tuple[Array, Array, Array]:
    shape = rows, padded(matrix.shape[1])
    return aligned_zeros(*shape), aligned_zeros(*shape), np.ones(rows, np.float32)


class Replica:
    """Copies of some of the model's rows. They are merged in ``parts``, each of which a thread can do alone."""

    def __init__(self, weights: Weights, settling: ByMatrix, replicas: int, parts: int) -> None:
        self._weights, self._settling, self._replicas, self._parts = weights, settling, replicas, parts
        self._room = [_room_for(0, matrix) for matrix in weights]
        self._held: list[tuple[Hot, Array, Array, Array]] = []

    def take(self, rows: Rows, rate: float) -> Weights:
        """The copies, to be trained in place."""
        from natmal.kernels.replicas import deal_rows, take_rows

        self._held = []
        for at, (matrix, settling, some) in enumerate(zip(self._weights, self._settling, rows, strict=True)):
            if len(self._room[at][0]) < len(some):  # kept for later rounds: fresh pages cost more than the copying
                self._room[at] = _room_for(len(some) + len(some) // 8, matrix)
            trained, base, ones = (each[: len(some)] for each in self._room[at])
            copies = Hot(trained, base, damping(settling[some] * rate, self._replicas))
            starts, places = np.zeros(self._parts + 2, np.int32), np.empty(len(some), np.int32)
            take_rows(copies, matrix, some, ones)
            deal_rows(some, starts, places)
            self._held.append((copies, some, starts, places))
        return Weights(*(copies.rows for copies, *_ in self._held))

    def merge(self, part: int = 0) -> None:
        from natmal.kernels.replicas import return_rows

        for matrix, (copies, rows, starts, places) in zip(self._weights, self._held, strict=True):
            if starts[part] < starts[part + 1]:
                return_rows(copies, matrix, rows, places[starts[part] : starts[part + 1]])


def make_replicas(
    counts: Array, weights: Weights, tables: Tables, settings: Settings, count: int, batch: int, parts: int
) -> list[Replica]:
    """For batches of about ``batch`` tokens."""
    if count == 1:  # its changes are kept whole
        return [Replica(weights, tuple(np.zeros(len(each), np.float32) for each in weights), 1, parts)]
    hits, kept = busyness(counts, tables, settings)
    settling = tuple(each * np.float32(batch * kept * _CURVATURE * max(1 - 1.25 / count, 0)) for each in hits)
    return [Replica(weights, settling, count, parts) for _ in range(count)]


class ThreadRounds:
    def __init__(
        self, corpus: Corpus, weights: Weights, tables: Tables, settings: Settings, count: int, batch: int
    ) -> None:
        most_rows = max(len(tables.bags.sizes), *map(len, weights))
        # The number of threads changes no result, and more than the cores would only wait for each other.
        self._threads = min(count, usable_cores())
        self._planners = [Planner(corpus, tables, settings, most_rows) for _ in range(self._threads)]
        self._replicas = make_replicas(corpus.counts, weights, tables, settings, count, batch, self._threads)

    def run(self, steps: Sequence[Step], done: Callable[[Step, Outcome], None]) -> None:
        count, barrier = len(self._replicas), threading.Barrier(self._threads)

        def rounds(thread: int, stop: Array) -> None:
            for first in range(0, len(steps), count):
                present = steps[first : first + count]
                # Planning needs no weights, so it goes on while the others finish the last merge.
                jobs = {
                    at: self._planners[thread].job(present[at]) for at in range(thread, len(present), self._threads)
                }
                barrier.wait()
                for at, job in jobs.items():
                    done(present[at], train_copy(job, self._replicas[at].take(job.rows, present[at].rates[0]), stop))
                if stop[0]:
                    raise threading.BrokenBarrierError
                barrier.wait()
                for replica in self._replicas[: len(present)]:
                    replica.merge(thread)

        def serve(thread: int, stop: Array) -> None:
            try:
                rounds(thread, stop)
            except BaseException as error:
                barrier.abort()
                if not isinstance(error, threading.BrokenBarrierError):  # which only follows the real cause
                    raise

        run_batches(self._threads, self._threads, serve)
