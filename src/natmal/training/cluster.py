"""Rounds on a cluster. The client holds the model; a worker is sent the rows that its batch touches."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from natmal._support.arrays import aligned_copy
from natmal._support.progress import logger
from natmal.corpus.encoded import Corpus
from natmal.corpus.shards import Shards
from natmal.training.plans import Settings, Step, Tables
from natmal.training.rounds import Job, Planner, Rows, make_replicas, train_copy
from natmal.training.worker import Outcome, Weights


def _kept(*values: Any) -> tuple[Any, ...]:
    return values


def _plan(shard: tuple[Corpus, Tables, Settings, int], step: Step) -> Job:
    return Planner(*shard).job(step)


def _rows_of(job: Job) -> Rows:
    return job.rows


def _train(job: Job, rows: Weights) -> tuple[Weights, Outcome]:
    """On a copy: what arrives may be read-only, and a task that is run again must find its arguments unchanged."""
    copy = Weights(*map(aligned_copy, rows))
    return copy, train_copy(job, copy, np.zeros(1, np.int32))


class ClusterRounds:
    def __init__(self, shards: Shards, weights: Weights, tables: Tables, settings: Settings, batch: int) -> None:
        self._cluster = shards.cluster
        self._replicas = make_replicas(shards.counts, weights, tables, settings, len(shards.corpora), batch, parts=1)
        most_rows = max(len(tables.bags.sizes), *map(len, weights))
        self._shards = [
            self._cluster.submit(_kept, corpus, tables._replace(lookup=tables.lookup[numbers]), settings, most_rows)
            for corpus, numbers in zip(shards.corpora, shards.numbers, strict=True)
        ]

    def _planned(self, steps: Sequence[Step]) -> list[tuple[Step, Any, Any]]:
        jobs = [self._cluster.submit(_plan, self._shards[step.shard], step) for step in steps]
        return [(step, job, self._cluster.submit(_rows_of, job)) for step, job in zip(steps, jobs, strict=True)]

    def run(self, steps: Sequence[Step], done: Callable[[Step, Outcome], None]) -> None:
        cluster, replicas = self._cluster, len(self._shards)
        rounds = (self._planned(steps[first : first + replicas]) for first in range(0, len(steps), replicas))
        for present, _ in itertools.pairwise(itertools.chain(rounds, [[]])):  # each is planned a round ahead
            started, running = time.perf_counter(), []
            for replica, (step, job, rows) in zip(self._replicas, present, strict=False):
                copy = replica.take(cluster.result(rows), step.rates[0])
                running.append((step, copy, cluster.submit(_train, job, copy)))
            for step, copy, future in running:
                trained, outcome = cluster.result(future)
                for ours, theirs in zip(copy, trained, strict=True):
                    ours[:] = theirs
                done(step, outcome)
            merging = time.perf_counter()
            for replica in self._replicas[: len(present)]:
                replica.merge()
            size, now = 2 * sum(each.nbytes for _, copy, _ in running for each in copy), time.perf_counter()
            logger.debug("A round moved %d bytes in %f s, of which %f to merge", size, now - started, now - merging)
