"""What a teacher says of unlabelled texts, in the forms that students learn from."""

from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal.tasks.classifier.decisions import DecisionRule
from natmal.tasks.classifier.examples import Labels
from natmal.tasks.classifier.features import Features
from natmal.tasks.classifier.folds import Folds

_SUREST_SHARE = 0.8  # of each class's pseudo-labels


def _surest(labels: Labels, probabilities: Array, share: float) -> Array:
    """Whether each label is among the surest of its class. Taking them by class keeps the classes' proportions."""
    confidence = probabilities[np.arange(labels.size), labels.numbers]
    order = np.lexsort((-confidence, labels.numbers))
    ranks = np.empty(labels.size, np.int64)
    ranks[order] = np.arange(labels.size) - starts_of(labels.class_sizes)[labels.numbers[order]]
    return ranks < share * labels.class_sizes[labels.numbers]


class PseudoLabels(NamedTuple):
    """What a teacher that has not seen a fold says, for each fold.

    Attributes:
        features: The unlabelled texts.
        soft_labels: The teacher's probabilities for them.
        stand_ins: Some of the fold's own rows, with the teacher's probabilities. A student is surer of a text that it
            has learned, though no more often right. Held-out rows show that only if it learns them in the same way.
    """

    features: Features
    soft_labels: dict[int, Array]
    stand_ins: dict[int, tuple[Array, Array]]

    def targets_without(self, fold: int, targets: Labels, folds: Folds) -> tuple[Labels, Array]:
        """Labels for the labelled rows and then the unlabelled ones, and whether to learn from each."""
        of_unlabelled = self.soft_labels[fold]
        stand_ins, of_stand_ins = self.stand_ins[fold]
        guessed, is_trusted = _hard_labels(np.concatenate([of_unlabelled, of_stand_ins]), targets)
        is_learned = np.concatenate([folds.is_trained_on(fold), is_trusted])
        places = np.arange(targets.size + len(of_unlabelled))
        places[stand_ins] = len(places) + np.arange(len(stand_ins))
        return targets.followed_by(guessed).take(places), is_learned[places]


def _hard_labels(probabilities: Array, targets: Labels) -> tuple[Labels, Array]:
    """The labels that the teacher would give, and whether each is sure enough to learn from."""
    guessed = DecisionRule.fit(probabilities, len(probabilities), targets).decide(probabilities)
    if targets.multilabel or targets.ratings is not None:
        return guessed, np.ones(guessed.size, bool)
    return guessed, _surest(guessed, probabilities, _SUREST_SHARE)
