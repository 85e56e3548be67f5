"""A teacher's labels for unlabelled texts, from which a student learns n-grams that the labelled rows lack."""

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal.tasks.classifier.calibration import probabilities_of
from natmal.tasks.classifier.decisions import DecisionRule
from natmal.tasks.classifier.examples import Labels
from natmal.tasks.classifier.stacking import Folds, Stack
from natmal.tasks.classifier.training_set import Fold

_SUREST_SHARE = 0.8  # of each class's pseudo-labels


def _surest(labels: Labels, probabilities: Array) -> Array:
    """Whether each pseudo-label is among the surest of its class. Taking them by class keeps the classes' shares."""
    confidence = probabilities[np.arange(labels.size), labels.numbers]
    order = np.lexsort((-confidence, labels.numbers))
    ranks = np.empty(labels.size, np.int64)
    ranks[order] = np.arange(labels.size) - starts_of(labels.class_sizes)[labels.numbers[order]]
    return ranks < _SUREST_SHARE * labels.class_sizes[labels.numbers]


def pseudo_labelled_folds(teacher: Stack, folds: Folds, ratings: Array | None) -> dict[int, Fold]:
    """Each fold's training rows, followed by the unlabelled rows with the labels of a teacher that has not seen it.

    So the student's held-out scores are as honest as the teacher's. The unlabelled rows follow the labelled ones
    in the teacher's training set.
    """
    training_set = teacher.trials[0].training_set
    unlabelled = np.arange(folds.labels.size, len(training_set.design.norms))
    labelled = folds.training()
    candidates = [trial.candidate for trial in teacher.trials]
    result = {}
    for fold, scores in training_set.scores(candidates, dict.fromkeys(labelled, unlabelled)).items():
        probabilities = probabilities_of(teacher.calibration.logits(list(scores)), folds.labels.multilabel)
        guessed = DecisionRule.fit(probabilities, len(unlabelled), folds.labels, values=ratings).decide(probabilities)
        if guessed.multilabel or ratings is not None:
            trusted = np.ones(guessed.size, bool)
        else:
            trusted = _surest(guessed, probabilities)
        result[fold] = Fold(folds.labels.followed_by(guessed), np.concatenate([labelled[fold].included, trusted]))
    return result
