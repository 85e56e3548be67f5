"""Choosing among linear models by cross-validation. The choice is a weighted sum, which is again a linear model."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.tasks.classifier.calibration import FEWEST_ROWS, Calibration
from natmal.tasks.classifier.examples import Examples, Labels
from natmal.tasks.classifier.splitting import assign_folds, copy_groups
from natmal.tasks.classifier.training_set import NO_FOLD, Fold, TrainingSet
from natmal.training.linear_solver import Candidate

_FEWEST_FOLDS, _LARGEST_FOLD = 5, 10_000
_ENOUGH_HELD_OUT = 5000  # rows; once the folds so far hold this many, the others are not tried
_ENOUGH_SCORES, _MOST_SCORES = 400_000, 1 << 23  # held-out rows times classes
_LEAST_PART = 0.15  # of a stack's scores; a model with less is not worth training on all rows
_UNCALIBRATED_SHARE = 3.0  # about what calibration finds where there are rows to spare


class Folds(NamedTuple):
    """The rows that cross-validation holds out."""

    rows: dict[int, Array]  # of each fold that is tried
    labels: Labels  # of all rows
    groups: Array  # copies of a text share a number
    informative: Array  # whether a row's class is still there to learn when the row is held out

    @classmethod
    def of(cls, examples: Examples, share: float | None, seed: int, every_row: bool = False) -> Self:
        """``share`` is the size of a fold, if the user chose one."""
        labels = examples.labels
        if share is None:
            for_memory = math.ceil(labels.size * labels.class_count / _MOST_SCORES)
            count = _FEWEST_FOLDS if every_row else max(_FEWEST_FOLDS, labels.size // _LARGEST_FOLD, for_memory)
        else:
            count = max(round(1 / share), 2) if share else 0
        groups = copy_groups(examples.texts)
        if not count or not groups.any():
            return cls({}, labels, groups, np.zeros(labels.size, bool))
        fold_of = assign_folds(labels, groups, count, seed)
        enough = labels.size if every_row else min(_ENOUGH_HELD_OUT, _ENOUGH_SCORES // labels.class_count)
        tried = min(math.ceil(enough * count / labels.size), int(fold_of.max()) + 1)
        rows = {fold: np.flatnonzero(fold_of == fold) for fold in range(tried)}
        if labels.multilabel:
            return cls(rows, labels, groups, np.ones(labels.size, bool))
        classes_in_folds = np.unique(labels.numbers.astype(np.int64) * count + fold_of) // count
        folds_with_class = np.bincount(classes_in_folds, minlength=labels.class_count)
        return cls(rows, labels, groups, folds_with_class[labels.numbers] > 1)

    @property
    def held_out(self) -> Array:
        return np.concatenate([np.zeros(0, np.int64), *self.rows.values()])

    @property
    def evidence(self) -> tuple[Array, Labels, int]:
        """The informative rows' places among the held-out ones, their labels, and how many of them are distinct."""
        places = np.flatnonzero(self.informative[self.held_out])
        rows = self.held_out[places]
        return places, self.labels.take(rows), len(np.unique(self.groups[rows]))

    def training(self) -> dict[int, Fold]:
        """What is left to learn from without each fold, and with none held out."""
        folds = {NO_FOLD: Fold(self.labels, np.ones(self.labels.size, bool))}
        for fold, rows in self.rows.items():
            included = np.ones(self.labels.size, bool)
            included[rows] = False
            folds[fold] = Fold(self.labels, included)
        return folds


class Trial(NamedTuple):
    """A candidate, what it learns from, and its scores on the held-out rows."""

    candidate: Candidate
    training_set: TrainingSet
    scores: Array


def cross_validate(training_set: TrainingSet, candidates: Sequence[Candidate], folds: Folds) -> list[Trial]:
    no_scores = np.zeros((len(candidates), 0, folds.labels.class_count), np.float32)
    scores = np.concatenate([no_scores, *training_set.scores(candidates, folds.rows).values()], axis=1)
    return [Trial(candidate, training_set, each) for candidate, each in zip(candidates, scores, strict=True)]


class Stack(NamedTuple):
    trials: list[Trial]
    calibration: Calibration

    @classmethod
    def fit(cls, trials: Sequence[Trial], folds: Folds) -> Self:
        """Find the trials' shares, drop the trials that hardly count, and find the shares of the rest again."""
        usable, labels, distinct_rows = folds.evidence
        if distinct_rows < FEWEST_ROWS:
            return cls._without_evidence(trials, labels.class_count)
        scores = [trial.scores[usable] for trial in trials]
        free_biases = not trials[0].training_set.coding.hinge
        calibration = Calibration.fit(scores, labels, distinct_rows, free_biases)
        parts = calibration.shares * [each.std(axis=0).mean() for each in scores]
        kept = np.flatnonzero(parts >= min(_LEAST_PART * parts.sum(), parts.max())).tolist()
        if len(kept) < len(trials):
            calibration = Calibration.fit([scores[at] for at in kept], labels, distinct_rows, free_biases)
        return cls([trials[at] for at in kept], calibration)

    @classmethod
    def _without_evidence(cls, trials: Sequence[Trial], class_count: int) -> Self:
        """For each choice of features, take the model that fits its rows most closely, and give them even shares."""
        closest: dict[object, Trial] = {}
        for trial in trials:  # the weakest penalties come first
            closest.setdefault((trial.training_set, trial.candidate.blocks), trial)
        shares = np.full(len(closest), _UNCALIBRATED_SHARE / len(closest))
        ratings = trials[0].training_set.coding.class_targets
        # These biases make the likeliest rating the one nearest to the score.
        biases = np.zeros(class_count) if ratings is None else -_UNCALIBRATED_SHARE * ratings.astype(float) ** 2 / 4
        return cls(list(closest.values()), Calibration(shares, biases))

    @property
    def held_out_logits(self) -> Array:
        return self.calibration.logits([trial.scores for trial in self.trials])
