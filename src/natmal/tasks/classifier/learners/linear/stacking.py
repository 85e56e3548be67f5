"""Choosing among linear models by cross-validation. The choice is a weighted sum, which is again a linear model."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.tasks.classifier.calibration import FEWEST_ROWS, Calibration
from natmal.tasks.classifier.examples import Labels
from natmal.tasks.classifier.folds import Folds
from natmal.tasks.classifier.learners.linear.training_set import TrainingSet
from natmal.training.linear.solver import Candidate

_LEAST_PART = 0.15  # of a stack's scores; a model with less is not worth training on all rows
_UNCALIBRATED_WEIGHT = 3.0  # about what calibration finds where there are rows to spare


class Trial(NamedTuple):
    """A candidate, what it learns from, and its scores on the held-out rows."""

    candidate: Candidate
    training_set: TrainingSet
    scores: Array


def trials_of(candidates: Sequence[Candidate], training_set: TrainingSet, folds: Folds) -> list[Trial]:
    scores = training_set.held_out_scores(candidates, folds)
    return [Trial(candidate, training_set, each) for candidate, each in zip(candidates, scores, strict=True)]


class Stack(NamedTuple):
    trials: list[Trial]
    calibration: Calibration

    @classmethod
    def fit(cls, trials: Sequence[Trial], targets: Labels, folds: Folds) -> Self:
        """Find the trials' weights, drop the trials that hardly count, and find the weights of the rest again."""
        places, labels, distinct_rows = folds.evidence(targets)
        if distinct_rows < FEWEST_ROWS:
            return cls._without_evidence(trials, targets)
        scores = [trial.scores[places] for trial in trials]
        free_biases = targets.ratings is not None
        calibration = Calibration.fit(scores, labels, distinct_rows, free_biases)
        parts = calibration.weights * [each.std(axis=0).mean() for each in scores]
        kept = np.flatnonzero(parts >= min(_LEAST_PART * parts.sum(), parts.max())).tolist()
        if len(kept) < len(trials):
            calibration = Calibration.fit([scores[at] for at in kept], labels, distinct_rows, free_biases)
        return cls([trials[at] for at in kept], calibration)

    @classmethod
    def _without_evidence(cls, trials: Sequence[Trial], targets: Labels) -> Self:
        """For each choice of features, take the model that fits its rows most closely, and weigh them evenly."""
        closest: dict[object, Trial] = {}
        for trial in trials:  # the weakest penalties come first
            closest.setdefault((trial.training_set, trial.candidate.blocks), trial)
        weights = np.full(len(closest), _UNCALIBRATED_WEIGHT / len(closest))
        biases = np.zeros(targets.class_count)
        if (class_targets := trials[0].training_set.coding.class_targets) is not None:
            biases -= _UNCALIBRATED_WEIGHT * class_targets**2 / 4  # the likeliest rating is then the nearest one
        return cls(list(closest.values()), Calibration(weights, biases))

    @property
    def held_out_logits(self) -> Array:
        return self.calibration.logits([trial.scores for trial in self.trials])
