"""Examples as the linear solver takes them, and the models that it fits to them."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array, owners, padded
from natmal._support.parallel import ordered_map
from natmal._support.progress import progress_bar
from natmal.kernels.linear.records import LANES, Design
from natmal.tasks.classifier.examples import Labels
from natmal.tasks.classifier.features import Features
from natmal.tasks.classifier.folds import NO_FOLD, Folds
from natmal.tasks.classifier.learners.linear.dense_block import DenseBlock
from natmal.tasks.classifier.learners.linear.ngram_weights import Entries
from natmal.tasks.classifier.learners.linear.numbering import STRIPES, numbered_ngrams
from natmal.tasks.classifier.pseudo_labels import PseudoLabels
from natmal.training.linear.scales import Columns, repeated_features
from natmal.training.linear.solver import INTERCEPT_COLUMNS, Candidate, Solution, solve
from natmal.vocab.text_features import NgramHasher

# The share of the dual objective that a last pass may still gain. Held-out scores are steady well before weights are.
_VALIDATION_TOLERANCE, _FINAL_TOLERANCE = 1e-2, 1e-3

Weighted = tuple[Candidate, float]  # with its weight in a sum


class Coding(NamedTuple):
    """How labels become the solver's columns of targets.

    Each class has a column of 1 and -1, against the rest. Two classes need only one column. Ratings have one column
    of their values, which is fitted by least squares.
    """

    width: int  # the number of columns
    class_targets: Array | None  # each class's target, if there is one column
    hinge: bool

    @classmethod
    def of(cls, labels: Labels) -> Self:
        if (ratings := labels.ratings) is not None:
            given = ratings[labels.numbers]
            return cls(1, ((ratings - given.mean()) / given.std()).astype(np.float32), hinge=False)
        if labels.class_count == 2 and not labels.multilabel:
            return cls(1, np.array([-1, 1], np.float32), hinge=True)
        return cls(labels.class_count, None, hinge=True)

    @property
    def outputs(self) -> Array | None:
        """The matrix that turns the columns' scores into the classes'."""
        return None if self.class_targets is None else self.class_targets[:, None] / 2

    def targets(self, labels: Labels, column: int) -> Array:
        if self.class_targets is not None:
            return self.class_targets[labels.numbers]
        has_class = labels.numbers == column
        if labels.multilabel:
            has_class = np.bincount(owners(labels.starts)[has_class], minlength=labels.size) > 0
        return np.where(has_class, np.float32(1), np.float32(-1))


class _FoldTargets(NamedTuple):
    """What is learned when one fold is held out: every row's labels, and whether the row counts."""

    labels: Labels
    included: Array


class _Lane(NamedTuple):
    fold: int
    candidate: Candidate
    column: int


class PartialWeights(NamedTuple):
    """What some candidates add to up to eight columns of the finished model."""

    columns: slice
    entries: Entries
    dense: dict[DenseBlock, Array]
    intercepts: Array
    losses: list[float]


def _dense_matrix(blocks: Sequence[DenseBlock], parts: Sequence[Features], widths: Sequence[int]) -> Array:
    """The intercept's columns, and then each block's."""
    row_count = sum(part.texts.size for part in parts)
    dense = np.zeros((row_count, padded(INTERCEPT_COLUMNS + sum(widths), INTERCEPT_COLUMNS)), np.float32)
    dense[:, 0] = 1
    edges = itertools.pairwise(itertools.accumulate(widths, initial=INTERCEPT_COLUMNS))
    for block, (start, stop) in zip(blocks, edges, strict=True):
        np.concatenate([block.values(part) for part in parts], out=dense[:, start:stop])
    return dense


@dataclasses.dataclass(eq=False)
class TrainingSet:
    """The labelled rows, followed by any that have pseudo-labels."""

    hasher: NgramHasher
    design: Design
    columns: Columns
    buckets: Array  # of each sparse feature
    frequencies: Array
    blocks: Sequence[DenseBlock]
    coding: Coding
    by_fold: dict[int, _FoldTargets]
    seed: int
    workers: int
    _only_solve: tuple[list[_Lane], Solution] | None = None  # if one solve has room for every fold and candidate

    @classmethod
    def build(
        cls,
        hasher: NgramHasher,
        blocks: Sequence[DenseBlock],
        features: Features,
        targets: Labels,
        folds: Folds,
        seed: int,
        pseudo_labels: PseudoLabels | None = None,
    ) -> Self:
        parts = [features]
        by_fold = {fold: _FoldTargets(targets, folds.is_trained_on(fold)) for fold in folds.to_train}
        if pseudo_labels is not None:
            parts.append(pseudo_labels.features)
            by_fold = {fold: _FoldTargets(*pseudo_labels.targets_without(fold, targets, folds)) for fold in by_fold}

        batches = [batch for part in parts for batch in part.ngrams(hasher)]
        rows, buckets, frequencies = numbered_ngrams(batches, hasher.bits, features.workers)
        widths = [block.width(features.texts.sides) for block in blocks]
        design = Design(rows.starts, rows.features, rows.norms, _dense_matrix(blocks, parts, widths), STRIPES)
        inverse_frequencies = 1 + np.log((1 + len(rows.norms)) / (1 + frequencies)).astype(np.float32)
        dense_blocks = np.repeat(np.arange(len(widths)), widths)
        repeats = repeated_features(design, len(buckets), features.workers)
        columns = Columns(inverse_frequencies, hasher.are_short(buckets), dense_blocks, repeats)
        coding = Coding.of(targets)
        return cls(hasher, design, columns, buckets, frequencies, blocks, coding, by_fold, seed, features.workers)

    def _solve(self, lanes: Sequence[_Lane], tolerance: float, solves: int) -> Solution:
        """One of so many solves, which share the workers."""
        targets = np.zeros((len(self.design.norms), LANES), np.float32)
        included = np.zeros(targets.shape, bool)
        for number, lane in enumerate(lanes):
            labels, included[:, number] = self.by_fold[lane.fold]
            targets[:, number] = self.coding.targets(labels, lane.column)
        candidates = [lane.candidate for lane in lanes]
        hinge, workers = self.coding.hinge, self.workers // solves
        return solve(self.design, self.columns, candidates, targets, included, hinge, tolerance, self.seed, workers)

    def held_out_scores(self, candidates: Sequence[Candidate], folds: Folds) -> list[Array]:
        """Train each candidate without each fold. Give its scores for ``folds.held_out``, with a column a class."""
        width = self.coding.width
        # Lanes cost nothing, so if there is room, each candidate's final model is trained beside its trials.
        has_room = len(folds.to_train) * len(candidates) * width <= LANES
        trained = folds.to_train if has_room else folds.rows
        lanes = list(itertools.starmap(_Lane, itertools.product(trained, candidates, range(width))))
        groups = [lanes[start : start + LANES] for start in range(0, len(lanes), LANES)]
        scores = {candidate: np.empty((len(folds.held_out), width), np.float32) for candidate in candidates}
        edges = itertools.pairwise(itertools.accumulate(map(len, folds.rows.values()), initial=0))
        places = dict(zip(folds.rows, itertools.starmap(slice, edges), strict=True))

        def work(group: list[_Lane]) -> None:
            solution = self._solve(group, _VALIDATION_TOLERANCE, len(groups))
            by_fold = {fold: solution.scores(folds.rows[fold]) for fold in {lane.fold for lane in group} & set(places)}
            for number, (fold, candidate, column) in enumerate(group):
                if fold in by_fold:
                    scores[candidate][places[fold], column] = by_fold[fold][:, number]
            if has_room:
                self._only_solve = group, solution

        with progress_bar("Cross-validating", len(groups), "fits") as advance:
            for _ in ordered_map(work, groups, self.workers):
                advance(1)
        outputs = self.coding.outputs
        return [each if outputs is None else each @ outputs.T for each in scores.values()]

    def _final_groups(self, weighted: Sequence[Weighted]) -> Iterator[tuple[Sequence[Weighted], range]]:
        """The candidates and columns that are solved together. The columns are one block of the weights."""
        for start in range(0, self.coding.width, LANES):
            columns = range(start, min(start + LANES, self.coding.width))
            step = LANES // len(columns)
            for first in range(0, len(weighted), step):
                yield weighted[first : first + step], columns

    def _solved(self, lanes: list[_Lane], tolerance: float, solves: int) -> tuple[Solution, Array]:
        """A solution that has these lanes, and their numbers in it."""
        if self._only_solve is None:
            return self._solve(lanes, tolerance, solves), np.arange(len(lanes))
        all_lanes, solution = self._only_solve
        numbers = np.array([all_lanes.index(lane) for lane in lanes])
        solution.converge(tolerance, numbers)
        return solution, numbers

    def _train_group(self, weighted: Sequence[Weighted], columns: range, fold: int, solves: int) -> PartialWeights:
        lanes = [_Lane(fold, candidate, column) for candidate, _ in weighted for column in columns]
        solution, numbers = self._solved(lanes, _FINAL_TOLERANCE if fold == NO_FOLD else _VALIDATION_TOLERANCE, solves)
        used = solution.used_features()
        shares = np.array([weight for _, weight in weighted], np.float32)
        sparse, dense = solution.summed_weights(used, numbers[:: len(columns)].copy(), shares, len(columns))

        block_count = padded(self.coding.width, LANES) // LANES
        entries = Entries.pruned(
            self.buckets[used], columns.start // LANES, sparse, self.frequencies[used], block_count
        )
        by_block = {
            block: dense[INTERCEPT_COLUMNS + np.flatnonzero(self.columns.dense_blocks == number)]
            for number, block in enumerate(self.blocks)
        }
        return PartialWeights(slice(columns.start, columns.stop), entries, by_block, dense[0], solution.losses)

    def train(self, weighted: Sequence[Weighted], fold: int) -> list[PartialWeights]:
        """Train the candidates without a fold. Their weighted sum is the sum of the parts."""
        groups = list(self._final_groups(weighted))
        parts = []
        with progress_bar("Training", len(groups), "fits") as advance:
            for part in ordered_map(lambda group: self._train_group(*group, fold, len(groups)), groups, self.workers):
                parts.append(part)
                advance(1)
        return parts
