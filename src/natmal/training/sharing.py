"""Threads that train the same matrices at once, without locks."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.corpus.encoded import Corpus
from natmal.kernels.vectors.records import Weights
from natmal.training.lookup_tables import Tables
from natmal.training.merging import damping, update_frequencies
from natmal.training.plans import Objective, Step, plan_step
from natmal.training.worker import MOST_HOT_ROWS, NO_HOT_ROWS, HotRows, Outcome, Worker

_WORTH_COPIES = 1_000_000  # tokens
_SHORTEST_PERIOD = 512  # positions
_HOT_BYTES = 1 << 18  # of each matrix; more would crowd the other rows out of a core's own cache
_CURVATURE = 0.5  # roughly, of the loss along its steepest direction


class SharedRows:
    """Passing rows between cores is slow, so each thread trains the busiest ones, the hot rows, on copies."""

    def __init__(
        self, corpus: Corpus, weights: Weights, tables: Tables, objective: Objective, workers: int, rate: float
    ) -> None:
        # The more threads and the less text, the sooner their copies must be merged.
        period = min(2 * objective.merge_period, corpus.size // 200) // workers
        self._objective = replace(objective, merge_period=max(period, _SHORTEST_PERIOD))
        self._corpus, self._tables = corpus, tables
        hot_rows = self._hot_rows(workers, weights.inputs.shape[1], rate)
        self._workers = [Worker(weights, tables, hot_rows) for _ in range(workers)]

    def _hot_rows(self, workers: int, width: int, rate: float) -> HotRows:
        objective, tables = self._objective, self._tables
        if workers == 1 or self._corpus.size < _WORTH_COPIES or objective.concatenated_tags:
            return NO_HOT_ROWS
        count = min(objective.merge_period // 8, tables.words // 16, _HOT_BYTES // (4 * width), MOST_HOT_ROWS)
        words, nodes = update_frequencies(self._corpus.counts, tables, objective)

        def damping_of(frequencies: Array, used: object) -> Array:
            convergence = frequencies[: count if used else 0] * np.float32(objective.merge_period * rate * _CURVATURE)
            return damping(convergence, workers)

        inputs = damping_of(words, tables.one_row_per_word and objective.window)
        outputs = damping_of(words, objective.negative)
        tree = damping_of(nodes, tables.depth)
        return inputs, outputs, tree

    def run(self, steps: Sequence[Step], done: Callable[[Step, Outcome], None]) -> None:
        """Each thread takes its next step by itself, and the caller's sleeps until all are done."""
        stop = np.zeros(1, np.int32)
        waiting = deque([*steps, *[None] * len(self._workers)])  # an end mark for each thread
        plan = partial(plan_step, self._corpus, self._tables, self._objective)

        def train(worker: Worker) -> None:
            try:
                while not stop[0] and (step := waiting.popleft()):
                    done(step, worker.train(plan(step), stop))
            except BaseException:
                stop[0] = 1
                raise

        list(ordered_map(train, self._workers, len(self._workers), stop))

    def release(self) -> None:
        """The matrices are always current."""
