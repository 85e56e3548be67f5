"""Training word vectors over a corpus, an epoch at a time."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from natmal._support.arrays import Array
from natmal._support.progress import Advance
from natmal.corpus.encoded import Corpus
from natmal.errors import TrainingError
from natmal.kernels.vectors.records import Weights
from natmal.training.checkpoints import Checkpoint, Progress, digest
from natmal.training.gpu.device import Gpu
from natmal.training.in_order import InOrder
from natmal.training.lookup_tables import Tables
from natmal.training.matrices import fits_kernels
from natmal.training.plans import Objective, Step
from natmal.training.sharing import SharedRows
from natmal.training.worker import Outcome

CHECKPOINT_SECONDS = 300
_STEPS_AT_A_TIME, _TOKENS_AT_A_TIME = 1024, 1 << 26  # at most, between looks at the checkpoint's clock
_SMALLEST_BATCH, _LARGEST_BATCH = 10_000, 200_000  # tokens; a smaller corpus is one batch, and so repeatable
_GPU_BATCH = 1 << 24  # tokens
_FEWEST_SHARES = 32  # so that up to 16 threads have the same batches, and can resume each other's checkpoints
_RATE_INTERVAL = 10_000  # tokens for which word2vec keeps one rate
_DIVERGED = 20  # times the loss of an untrained model


class Schedule(NamedTuple):
    """The rate falls over all the epochs, by polynomial decay."""

    epochs: int
    first_rate: float
    last_rate: float
    seed: tuple[int, ...]
    shuffled: bool  # whether each epoch takes the chunks in a new order, which mixes a large corpus's topics
    power: int = 1  # 1 is linear, and a higher one holds the first rate for longer

    def rate_after(self, epochs: float) -> float:
        progress = epochs / max(self.epochs, 1)
        return self.first_rate + (self.last_rate - self.first_rate) * progress**self.power


def _equal_cuts(corpus: Corpus, batch_size: int) -> Array:
    """Where each of an epoch's batches starts, and where the last one ends, counted in chunks."""
    length, chunks = corpus.extent
    count = min(chunks, max(1, length // batch_size))
    return np.arange(count + 1) * chunks // max(count, 1)


def _guided_cuts(corpus: Corpus, largest: int, workers: int) -> Array:
    """The same for guided self-scheduling, in which each batch takes a share of what is left of the epoch.

    Every batch holds the GIL for a moment, so many threads need large ones. The small last ones even out their ends.
    """
    length, chunks = corpus.extent
    chunks_per_token = chunks / max(length, 1)
    fewest = math.ceil(_SMALLEST_BATCH * chunks_per_token)
    most = math.ceil(largest * chunks_per_token)
    shares = max(2 * workers, _FEWEST_SHARES)
    cuts = [0]
    while left := chunks - cuts[-1]:
        size = min(max(left // shares, fewest), most)
        cuts.append(chunks if left < 2 * fewest else cuts[-1] + size)
    return np.array(cuts)


class Runner(Protocol):
    def run(self, steps: Sequence[Step], done: Callable[[Step, Outcome], None]) -> None:
        """Train on each step's batch, and tell ``done``."""

    def release(self) -> None:
        """Make the model's own matrices current. They may be changed before the next ``run``."""


class VectorTrainer:
    """Trains on threads that share the matrices, on one if ``deterministic``, or on a GPU."""

    def __init__(
        self,
        weights: Weights,
        objective: Objective,
        schedule: Schedule,
        workers: int,
        deterministic: bool,
        gpu: Gpu | None,
    ) -> None:
        self._weights, self._objective, self._schedule = weights, objective, schedule
        self._workers, self._deterministic, self._gpu = workers, deterministic, gpu
        self._runner: Runner | None = None
        self._checkpoint: Checkpoint | None = None
        self._progress = Progress([], 0, Outcome())

    def use(self, corpus: Corpus, tables: Tables) -> None:
        """Train the coming epochs on this corpus."""
        self.release()
        self._corpus, self._tables = corpus, tables
        weights, objective, rate = self._weights, self._objective, self._schedule.first_rate
        if self._gpu:
            from natmal.training.gpu.runner import GpuRunner

            self._cuts = _equal_cuts(corpus, _GPU_BATCH)
            self._runner = GpuRunner(corpus, weights, tables, objective, self._gpu, rate)
            return
        largest = _SMALLEST_BATCH if objective.softmax else _LARGEST_BATCH
        self._cuts = _guided_cuts(corpus, largest, 1 if self._deterministic else self._workers)
        workers = min(self._workers, max(len(self._cuts) - 1, 1))
        if (self._deterministic and workers > 1) or not all(map(fits_kernels, weights)):
            self._runner = InOrder(corpus, weights, tables, objective)
        else:
            self._runner = SharedRows(corpus, weights, tables, objective, workers, rate)

    def release(self) -> None:
        """Make the model's own matrices current, so that they can be looked at or changed."""
        if self._runner:
            self._runner.release()

    def _batches(self, epoch: int) -> list[Array]:
        """The corpus's chunks, in batches."""
        chunks, rng = np.arange(self._corpus.extent.chunks), np.random.default_rng([*self._schedule.seed, epoch])
        if self._schedule.shuffled and not self._gpu:
            rng.shuffle(chunks)
        batches = [chunks[first:stop] for first, stop in itertools.pairwise(self._cuts.tolist())]
        if self._gpu:  # it reads a batch in one piece, and shuffles within it by itself
            return [batches[number] for number in rng.permutation(len(batches))]
        return batches

    def _steps(self, epoch: int) -> list[Step]:
        schedule = self._schedule
        # word2vec has a step schedule: it holds the rate for 10,000 tokens and then lowers it. To match its mean rate,
        # a batch ends at the rate that its last interval starts with. That matters on a corpus of few intervals.
        interval = _RATE_INTERVAL / max(self._corpus.size, 1)
        steps, start = [], float(epoch)
        for number, chunks in enumerate(self._batches(epoch)):
            share = self._share_of(chunks)
            rates = schedule.rate_after(start), schedule.rate_after(start + max(share - interval, 0))
            steps.append(Step(number, chunks, (*schedule.seed, epoch, number), rates))
            start += share
        return steps

    def _share_of(self, chunks: Array) -> float:
        return len(chunks) / self._corpus.extent.chunks

    def keep_state_in(self, path: Path, resume: bool) -> list[Outcome]:
        """Write a checkpoint after each epoch, and every few minutes. Return the epochs that are already done."""
        corpus, tables = self._corpus, self._tables
        description = self._objective, self._schedule, corpus.extent, corpus.checksum
        tags = () if tables.documents is None else tables.documents.tags
        arrays = corpus.counts, tables.lookup, tables.alias, *tables.bags, *tables.paths, *tags, *self._weights
        self._checkpoint = Checkpoint(path, digest(description, (self._cuts, *arrays)))
        if resume and path.exists():
            self._progress = self._checkpoint.restore(self._weights)
        return self._progress.epochs

    def _save(self, checkpoint: Checkpoint, progress: Progress) -> None:
        self.release()
        checkpoint.save(self._weights, progress)

    def _untrained_loss(self) -> float:
        sampled = (self._objective.negative + 1) * math.log(2)
        if self._objective.softmax or self._tables.depth:
            return sampled + math.log(max(self._tables.words, 2))
        return sampled

    def train_epoch(self, advance: Advance) -> Outcome:
        """Train the next epoch, or the rest of one that a checkpoint interrupted."""
        assert self._runner
        finished, first_step, total = self._progress
        steps = self._steps(len(finished))
        title = f"epoch {len(finished) + 1}/{self._schedule.epochs}"
        highest_loss = _DIVERGED * self._untrained_loss()
        outcomes: dict[int, Outcome] = {}  # summed in their steps' order, so that rounding does not depend on threads

        def done(step: Step, outcome: Outcome) -> None:
            if not outcome.loss <= highest_loss * outcome.predictions:
                raise TrainingError(f"Training diverged in {title}. The learning rate (alpha) is too high")
            outcomes[step.number] = outcome
            advance(self._corpus.size * self._share_of(step.chunks), f"{title}, loss {outcome.mean_loss:.3f}")

        stretch = min(_STEPS_AT_A_TIME, _TOKENS_AT_A_TIME * len(steps) // max(self._corpus.size, 1) + 1)
        saved_at = time.monotonic()
        for first in range(first_step, len(steps), stretch):
            some = steps[first : first + stretch]
            self._runner.run(some, done)
            total = Outcome.summed([total, *(outcomes.pop(step.number) for step in some)])
            if self._checkpoint and first + stretch < len(steps) and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                self._save(self._checkpoint, Progress(finished, first + stretch, total))
                saved_at = time.monotonic()
        self._progress = Progress([*finished, total], 0, Outcome())
        if self._checkpoint:
            self._save(self._checkpoint, self._progress)
        return total
