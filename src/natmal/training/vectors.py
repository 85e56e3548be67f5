"""Training word vectors over a corpus, an epoch at a time."""

import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from natmal.arrays import Array, owners
from natmal.corpus.encoded import Corpus
from natmal.errors import TrainingError
from natmal.kernels.records import SCORE_LANES, Bags, Paths
from natmal.progress import progress_bar
from natmal.training.threads import run_batches
from natmal.training.worker import MOST_HOT_ROWS, Settings, Tables, Weights, plan_batch, train_on
from natmal.vocab.chances import alias_table, keep_chances, noise_distribution
from natmal.vocab.tree import Tree

_SMALLEST_BATCH, _LARGEST_BATCH = 10_000, 64_000  # tokens; a smaller corpus is one batch, and so repeatable
_WORTH_COPIES, _SHORTEST_PERIOD = 1_000_000, 512
_CURVATURE = 0.5  # roughly, of the loss along its steepest direction
_DIVERGED = 20  # times the loss of an untrained model


class Epoch(NamedTuple):
    loss: float  # summed
    predictions: int
    words: int  # after subsampling

    @property
    def mean_loss(self) -> float:
        return self.loss / max(self.predictions, 1)


def plain_bags(freedom: Array) -> Bags:
    """Each word as just its own row."""
    ones = np.ones(len(freedom), np.float32)
    return Bags(np.arange(len(freedom) + 1), np.arange(len(freedom), dtype=np.int32), ones, freedom, ones)


def make_tables(
    corpus: Corpus,
    numbers: Mapping[Any, int],
    counts: Array,
    bags: Bags,
    tree: Tree | None,
    sample: float,
    exponent: float,
) -> Tables:
    words = np.fromiter((numbers.get(word, -1) for word in corpus.words), np.int64, len(corpus.words))
    if len(words) and words.max() >= len(counts):
        raise TrainingError("wv.key_to_index names rows that the model does not have")
    chances = np.append(keep_chances(counts, sample), 0)[words]
    lookup = np.stack([np.maximum(words, 0), np.ceil(chances * 2**31)], axis=1).astype(np.uint32)
    paths = (
        tree.paths() if tree else Paths(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(SCORE_LANES, np.int8))
    )
    plain = len(bags.rows) == len(counts) and bool((bags.freedom == 1).all() and (bags.sizes == 1).all())
    return Tables(lookup, alias_table(noise_distribution(counts, exponent)), bags, paths, plain)


@dataclass
class VectorTrainer:
    corpus: Corpus
    weights: Weights
    tables: Tables
    settings: Settings
    workers: int
    seed: tuple[int, ...]

    def __post_init__(self) -> None:
        self.workers = min(self.workers, len(self._batches(0)))
        # The more threads and the less text, the sooner their copies must be merged.
        period = min(2 * self.settings.merge_period, self.corpus.size // 200) // self.workers
        self.settings = replace(self.settings, merge_period=max(period, _SHORTEST_PERIOD))

    def _batches(self, epoch: int) -> list[Array]:
        """The corpus's chunks in a new order, in groups of about equal size."""
        length, chunks = int(self.corpus.cuts[-1]), len(self.corpus.cuts) - 1
        size = min(max(length // (32 * self.workers), _SMALLEST_BATCH), _LARGEST_BATCH)
        if self.settings.softmax:
            size = _SMALLEST_BATCH
        order = np.random.default_rng([*self.seed, epoch]).permutation(chunks)
        return np.array_split(order, max(1, min(chunks, length // size)))

    def _kept_counts(self) -> Array:
        words, chances = self.tables.lookup.T
        return np.bincount(words, self.corpus.counts * (chances / 2**31), len(self.tables.bags.sizes))

    def _hot_damping(self, rate: float) -> tuple[Array, ...]:
        """For the inputs, the outputs and the tree: the share of each hot row's change that is merged.

        Passing rows between cores is slow, so each thread trains the busiest rows on copies. Between merges,
        a copy that is hit often moves all the way to where the data wants it. Adding up the threads'
        changes would then overshoot, so the more settled a row, the nearer its merge is to an average.
        """
        settings, paths, kept = self.settings, self.tables.paths, self._kept_counts()
        shares, none = kept / max(kept.sum(), 1), np.zeros(0)
        if self.workers == 1 or self.corpus.size < _WORTH_COPIES:
            return (none.astype(np.float32),) * 3
        hot = min(settings.merge_period // 8, len(shares) // 16, MOST_HOT_ROWS)
        top = paths.nodes < hot
        nodes = np.bincount(paths.nodes[top], shares[owners(paths.starts)[top]])
        words = shares[:hot]
        hits = settings.merge_period * (settings.window + 1 if settings.skipgram else 1)
        return tuple(
            (1 / (1 + (self.workers - 1) * np.minimum(share * hits * rate * _CURVATURE, 1))).astype(np.float32)
            for share in (words if self.tables.plain else none, words if settings.negative else none, nodes)
        )

    def _untrained_loss(self) -> float:
        words = max(len(self.tables.bags.sizes), 2)
        sampled = (self.settings.negative + 1) * math.log(2)
        return sampled + math.log(words) * (self.settings.softmax or len(self.weights.tree) > 0)

    def _epoch(
        self, epoch: int, rates: tuple[float, float], damping: tuple[Array, ...], report: Callable[[int, float], None]
    ) -> Epoch:
        batches, limit = self._batches(epoch), _DIVERGED * self._untrained_loss()
        falling = np.linspace(*rates, len(batches) + 1).tolist()
        results = np.zeros((len(batches), 3))

        def work(number: int, stop: Array) -> None:
            tokens, seed = self.corpus.read(batches[number]), (*self.seed, epoch, number)
            batch = plan_batch(tokens, self.tables, self.settings, seed, (falling[number], falling[number + 1]))
            loss, predictions = train_on(batch, self.weights, self.tables, damping, stop)
            if not loss <= limit * predictions:
                raise TrainingError(f"Training diverged in epoch {epoch + 1}. The learning rate (alpha) is too high")
            results[number] = loss, predictions, len(batch.windows.words)
            report(len(batches[number]), loss / max(predictions, 1))

        run_batches(len(batches), self.workers, work)
        loss, predictions, words = results.sum(axis=0)
        return Epoch(float(loss), int(predictions), int(words))

    def epochs(self, count: int, first_rate: float, last_rate: float) -> Generator[Epoch, None, None]:
        """Train an epoch for each item taken. The rate falls linearly over all of them."""
        rates = np.linspace(first_rate, last_rate, count + 1).tolist()
        damping = self._hot_damping(first_rate)
        words_in_chunk = self.corpus.size / max(len(self.corpus.cuts) - 1, 1)
        with progress_bar("Training", count * self.corpus.size, "words") as advance:

            def report(chunks: int, loss: float) -> None:
                advance(chunks * words_in_chunk, f"epoch {epoch + 1}/{count}, loss {loss:.3f}")

            for epoch in range(count):
                yield self._epoch(epoch, (rates[epoch], rates[epoch + 1]), damping, report)
