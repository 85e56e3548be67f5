"""Distillation: a network first learns a teacher's soft labels for unlabelled texts, and then its own examples."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal._support.reservoir import even_sample
from natmal.corpus.encode import checked_texts
from natmal.nn.batches import Feed
from natmal.nn.classifying import ClassificationObjective, SequenceClassifier
from natmal.tasks.classifier.calibration import probabilities_of
from natmal.tasks.classifier.examples import Examples, Texts
from natmal.tasks.classifier.member import Member
from natmal.tasks.settings import TrainingSettings

_TEXTS_FOR_A_ROW, _MOST_TEXTS = 20, 500_000
_MOST_SOFT_LABELS = 1 << 26  # texts times classes


class SoftLabelled(NamedTuple):
    texts: Texts
    probabilities: Array


def soft_labelled(
    unlabelled: Iterable[str] | None,
    training: Examples,
    held_out: Examples,
    teacher: Member,
    settings: TrainingSettings,
) -> SoftLabelled | None:
    """A sample of the unlabelled texts with the teacher's probabilities, or None if there are too few to help."""
    if unlabelled is None or training.texts.sides == 2:  # a teacher of pairs has nothing to say of single texts
        return None
    labelled = {*training.texts.flat, *held_out.texts.flat}
    count = min(_TEXTS_FOR_A_ROW * training.size, _MOST_TEXTS, _MOST_SOFT_LABELS // training.labels.class_count)
    texts = Texts(even_sample((text for text in checked_texts(unlabelled) if text not in labelled), count), 1)
    if texts.size < max(training.size // 2, 1):
        return None
    probabilities = probabilities_of(teacher.scores(texts, settings), training.labels.multilabel)
    return SoftLabelled(texts, probabilities.astype(np.float32))


class Distillation(NamedTuple):
    """One network's epoch on soft labels.

    Attributes:
        feed: The unlabelled texts, encoded.
        soft_labels: The teacher's probabilities for each.
        auxiliary_weights: How much the next-word loss counts in that epoch, and after it.
        tune_embedding: Whether the word vectors learn in that epoch, and only then. Soft labels are too smooth to
            be learned by heart.
    """

    feed: Feed
    soft_labels: Array
    auxiliary_weights: tuple[float, float]
    tune_embedding: bool

    def objectives(self, labelled: ClassificationObjective) -> tuple[ClassificationObjective, ClassificationObjective]:
        """The objective of the first epoch, and ``labelled`` as it is to be for the others."""
        assert isinstance(labelled.network, SequenceClassifier)
        first_weight, later_weight = self.auxiliary_weights
        later = dataclasses.replace(
            labelled, auxiliary=labelled.network.next_word_loss(), auxiliary_weight=later_weight
        )
        first = dataclasses.replace(
            later,
            feed=self.feed,
            targets=self.soft_labels,
            batch_size=2 * labelled.batch_size,
            auxiliary_weight=first_weight,
        )
        if self.tune_embedding:
            first.tune_embedding = True
            later.tune_embedding = False
        return first, later
