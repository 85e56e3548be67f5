"""Threads that train the same matrices at once, without locks."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.encoded import Corpus
from natmal.training.merging import busyness, damping
from natmal.training.plans import Settings, Step, Tables, plan_batch
from natmal.training.threads import run_batches
from natmal.training.worker import MOST_HOT_ROWS, Outcome, Weights, train_on

_WORTH_COPIES, _SHORTEST_PERIOD = 1_000_000, 512
_CURVATURE = 0.5  # roughly, of the loss along its steepest direction


class SharedRows:
    def __init__(
        self, corpus: Corpus, weights: Weights, tables: Tables, settings: Settings, workers: int, rate: float
    ) -> None:
        # The more threads and the less text, the sooner their copies must be merged.
        period = min(2 * settings.merge_period, corpus.size // 200) // workers
        self._settings = replace(settings, merge_period=max(period, _SHORTEST_PERIOD))
        self._corpus, self._weights, self._tables, self._workers = corpus, weights, tables, workers
        self._damping = self._hot_damping(rate)

    def _hot_damping(self, rate: float) -> tuple[Array, ...]:
        """Passing rows between cores is slow, so each thread trains the busiest ones on copies."""
        settings, tables = self._settings, self._tables
        if self._workers == 1 or self._corpus.size < _WORTH_COPIES:
            return (np.zeros(0, np.float32),) * 3
        hot = min(settings.merge_period // 8, len(tables.bags.sizes) // 16, MOST_HOT_ROWS)
        hits, _ = busyness(self._corpus.counts, tables, settings)
        return tuple(
            damping(each[: hot * bool(used)] * (settings.merge_period * rate * _CURVATURE), self._workers)
            for each, used in zip(hits, (tables.plain, settings.negative, True), strict=True)
        )

    def run(self, steps: Sequence[Step], done: Callable[[Step, Outcome], None]) -> None:
        def work(number: int, stop: Array) -> None:
            step = steps[number]
            batch = plan_batch(self._corpus.read(step.chunks), self._tables, self._settings, step.seed, step.rates)
            done(step, train_on(batch, self._weights, self._tables, self._damping, stop))

        run_batches(len(steps), self._workers, work)
