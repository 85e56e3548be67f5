"""Training one batch after another, which gives the same result however fast each thread is."""

from collections.abc import Callable, Sequence

import numpy as np

from natmal._support.parallel import ordered_map
from natmal.corpus.encoded import Corpus
from natmal.kernels.vectors.records import Weights
from natmal.training.lookup_tables import Tables
from natmal.training.matrices import fits_kernels
from natmal.training.plans import Batch, Objective, Step, plan_step
from natmal.training.touched_rows import train_on_copies
from natmal.training.worker import Outcome, Worker


class InOrder:
    """One thread trains, while the caller's plans the next batches.

    More threads would each need copies of all the rows that they touch, and copying takes as long as training.
    """

    def __init__(self, corpus: Corpus, weights: Weights, tables: Tables, objective: Objective) -> None:
        self._corpus, self._weights, self._tables, self._objective = corpus, weights, tables, objective

    def run(self, steps: Sequence[Step], done: Callable[[Step, Outcome], None]) -> None:
        weights, tables, stop = self._weights, self._tables, np.zeros(1, np.int32)
        in_place = all(map(fits_kernels, weights))
        worker = Worker(weights, tables)

        def train(planned: tuple[Step, Batch]) -> None:
            step, batch = planned
            if in_place:
                done(step, worker.train(batch, stop))
            else:
                done(step, train_on_copies(batch, weights, tables, stop))

        planned = ((step, plan_step(self._corpus, tables, self._objective, step)) for step in steps)
        list(ordered_map(train, planned, 1, stop))

    def release(self) -> None:
        """The matrices are always current."""
