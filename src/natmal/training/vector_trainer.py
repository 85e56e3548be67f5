"""Training word vectors over a corpus, an epoch at a time."""

import itertools
import math
import time
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal._support.progress import Advance, progress_bar
from natmal.corpus.encoded import CHUNK, Corpus
from natmal.corpus.shards import Shards
from natmal.errors import TrainingError
from natmal.kernels.records import SCORE_LANES, Bags, Paths
from natmal.training.checkpoints import Checkpoint, Progress, digest
from natmal.training.cluster import ClusterRounds
from natmal.training.matrices import fits_kernels
from natmal.training.plans import Settings, Step, Tables
from natmal.training.rounds import ThreadRounds
from natmal.training.sharing import SharedRows
from natmal.training.worker import Outcome, Weights
from natmal.vocab.chances import keep_chances
from natmal.vocab.tree import Tree

CHECKPOINT_SECONDS = 300
_ROUNDS_AT_A_TIME, _TOKENS_AT_A_TIME = 1024, 1 << 26  # at most, between chances to write a checkpoint
_SMALLEST_BATCH, _LARGEST_BATCH = 10_000, 64_000  # tokens; a smaller corpus is one batch, and so repeatable
# Tokens in a round, over all replicas. Long rounds copy less, but only a few replicas can bear them.
_ROUND, _ROUND_FOR_FEW, _LONGEST_CLUSTER_ROUND = 50_000, 800_000, 1 << 27
_FEWEST_ROUNDS = 20  # in an epoch, for each replica
_FEWEST_FOR_A_REPLICA = 200_000  # tokens
_FEW_REPLICAS = 4
_DIVERGED = 20  # times the loss of an untrained model


def plain_bags(freedom: Array) -> Bags:
    """Each word as just its own row."""
    ones = np.ones(len(freedom), np.float32)
    return Bags(np.arange(len(freedom) + 1), np.arange(len(freedom), dtype=np.int32), ones, freedom, ones)


def make_tables(
    corpus: Corpus | Shards,
    numbers: Mapping[Any, int],
    counts: Array,
    bags: Bags,
    tree: Tree | None,
    sample: float,
    alias: Array,
) -> Tables:
    words = np.fromiter(map(numbers.get, corpus.words, itertools.repeat(-1)), np.int64, len(corpus.words))
    if len(words) and words.max() >= len(counts):
        raise TrainingError("wv.key_to_index names rows that the model does not have")
    chances = keep_chances(counts[words], counts.sum(), sample) * (words >= 0)
    lookup = np.stack([np.maximum(words, 0), np.ceil(chances * 2**31)], axis=1).astype(np.uint32)
    paths = tree.paths if tree else Paths(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(SCORE_LANES, np.int8))
    plain = len(bags.rows) == len(counts) and bool((bags.freedom == 1).all() and (bags.sizes == 1).all())
    return Tables(lookup, alias, bags, paths, plain)


class Schedule(NamedTuple):
    """The rate falls linearly over all the epochs."""

    epochs: int
    first_rate: float
    last_rate: float
    seed: tuple[int, ...]


class VectorTrainer:
    """On threads that share the matrices; in rounds if ``deterministic``; or on the cluster that holds the corpus."""

    def __init__(
        self,
        corpus: Corpus | Shards,
        weights: Weights,
        tables: Tables,
        settings: Settings,
        schedule: Schedule,
        workers: int,
        deterministic: bool,
    ) -> None:
        self._corpus, self._weights, self._tables = corpus, weights, tables
        self._settings, self._schedule = settings, schedule
        self._checkpoint: Checkpoint | None = None
        self._progress = Progress([], 0, Outcome())
        self._runner: ClusterRounds | ThreadRounds | SharedRows
        if isinstance(corpus, Shards):
            self._shards, self._replicas = corpus.extents, len(corpus.extents)
            self._size = self._in_rounds(_LONGEST_CLUSTER_ROUND)
            self._runner = ClusterRounds(corpus, weights, tables, settings, self._size)
            return
        self._shards = [corpus.extent]
        if not all(map(fits_kernels, weights)):  # a round copies just the rows that it touches
            self._replicas, self._size = 1, _LARGEST_BATCH
            self._runner = ThreadRounds(corpus, weights, tables, settings, 1, self._size)
            return
        # CBOW, the tree and n-grams have more rows that are always busy, which many replicas learn slowly.
        tolerant = settings.skipgram and tables.plain and not len(weights.tree)
        most = min(workers, corpus.size // _FEWEST_FOR_A_REPLICA, workers if tolerant else _FEW_REPLICAS)
        self._replicas = max(1, most) if deterministic else 1
        if self._replicas > 1:
            self._size = self._in_rounds(_ROUND + (_ROUND_FOR_FEW // self._replicas**2 if tolerant else _ROUND // 2))
            self._runner = ThreadRounds(corpus, weights, tables, settings, self._replicas, self._size)
            return
        workers = 1 if deterministic else workers
        largest = _SMALLEST_BATCH if settings.softmax else _LARGEST_BATCH
        self._size = min(max(corpus.extent.length // (32 * workers), _SMALLEST_BATCH), largest)
        workers = min(workers, len(self._steps(0)))
        self._runner = SharedRows(corpus, weights, tables, settings, workers, schedule.first_rate)

    def _in_rounds(self, longest: int) -> int:
        """The tokens in a batch. A replica does not see the others' work during a round, which must so be short."""
        longest = min(longest, _SMALLEST_BATCH * self._replicas) if self._settings.softmax else longest
        return max(min(self._corpus.size // (_FEWEST_ROUNDS * self._replicas), longest) // self._replicas, CHUNK)

    def _steps(self, epoch: int) -> list[Step]:
        """Each shard's chunks in a new order, in batches of about equal size, with the shards evenly interleaved."""
        epochs, first, last, seed = self._schedule
        rng, batches = np.random.default_rng([*seed, epoch]), []
        for shard, (length, chunks) in enumerate(self._shards):
            count = min(chunks, max(1, length // self._size))
            groups = np.array_split(rng.permutation(chunks), count) if count else []
            batches += [((number + 0.5) / count, shard, group) for number, group in enumerate(groups)]
        batches.sort(key=lambda batch: batch[:2])
        shares = np.linspace(epoch, epoch + 1, len(batches) + 1) / max(epochs, 1)
        rates = (first + (last - first) * shares).tolist()
        return [
            Step(number, shard, group, (*seed, epoch, number), (rates[number], rates[number + 1]))
            for number, (_, shard, group) in enumerate(batches)
        ]

    def keep_state_in(self, path: Path, resume: bool) -> list[Outcome]:
        """Write a checkpoint after each epoch, and every few minutes. Return the epochs that are already done."""
        lookup, alias, bags, paths, _ = self._tables
        description = self._settings, self._schedule, self._shards, self._size, self._replicas
        arrays = self._corpus.counts, lookup, alias, *bags, *paths, *self._weights
        self._checkpoint = Checkpoint(path, digest((description, self._corpus.checksum), arrays))
        if resume and path.exists():
            self._progress = self._checkpoint.restore(self._weights)
        return self._progress.epochs

    def _untrained_loss(self) -> float:
        words = max(len(self._tables.bags.sizes), 2)
        sampled = (self._settings.negative + 1) * math.log(2)
        return sampled + math.log(words) * (self._settings.softmax or len(self._weights.tree) > 0)

    def _epoch(self, advance: Advance) -> None:
        finished, start, total = self._progress
        steps, limit, outcomes = self._steps(len(finished)), _DIVERGED * self._untrained_loss(), dict[int, Outcome]()
        rounds = min(_ROUNDS_AT_A_TIME, _TOKENS_AT_A_TIME // (self._size * self._replicas) + 1)
        stretch, saved = rounds * self._replicas, time.monotonic()
        title = f"epoch {len(finished) + 1}/{self._schedule.epochs}"

        def done(step: Step, outcome: Outcome) -> None:
            if not outcome.loss <= limit * outcome.predictions:
                raise TrainingError(f"Training diverged in {title}. The learning rate (alpha) is too high")
            outcomes[step.number] = outcome
            advance(self._corpus.size / len(steps), f"{title}, loss {outcome.mean_loss:.3f}")

        for first in range(start, len(steps), stretch):
            self._runner.run(some := steps[first : first + stretch], done)
            total = Outcome.summed([total, *(outcomes.pop(step.number) for step in some)])
            if self._checkpoint and first + stretch < len(steps) and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                self._checkpoint.save(self._weights, Progress(finished, first + stretch, total))
                saved = time.monotonic()
        self._progress = Progress([*finished, total], 0, Outcome())
        if self._checkpoint:
            self._checkpoint.save(self._weights, self._progress)

    def epochs(self) -> Generator[Outcome, None, None]:
        """Train one of the remaining epochs for each item taken."""
        remaining = self._schedule.epochs - len(self._progress.epochs)
        with progress_bar("Training", remaining * self._corpus.size, "words") as advance:
            for _ in range(remaining):
                self._epoch(advance)
                yield self._progress.epochs[-1]
