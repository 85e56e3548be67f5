"""Learning from unlabelled text: a teacher labels it, and a student learns from those pseudo-labels.

With two linear models this is self-training, from which the student learns n-grams that the labelled rows lack. With
a network as the student, or an encoder in the teacher, it is distillation.
"""

import dataclasses

import numpy as np

from natmal._support.arrays import Array
from natmal._support.reservoir import even_sample
from natmal.tasks.classifier.calibration import probabilities_of
from natmal.tasks.classifier.examples import Labels, Texts
from natmal.tasks.classifier.features import Features
from natmal.tasks.classifier.folds import Folds
from natmal.tasks.classifier.learner import Fit, Learner, Member, calibrate
from natmal.tasks.classifier.pseudo_labels import PseudoLabels

_MOST_KEPT = 100_000  # texts; the n-grams of more would fill memory


def teach(
    teacher: Fit,
    student: Learner,
    features: Features,
    targets: Labels,
    folds: Folds,
    unlabelled: Features,
    stand_ins: Array | None = None,
) -> Fit:
    """Fit the student to the targets, and to the teacher's labels for the unlabelled texts.

    A teacher that had seen a fold would pass its labels on to the student. So each fold's pseudo-labels come from the
    teacher that was trained without it, and the student's held-out logits are as honest as the teacher's.
    ``stand_ins`` says which rows get pseudo-labels too, while they are held out.
    """
    calibration, _ = calibrate([teacher], targets, folds)

    def soft_labels_of(member: Member, texts: Features) -> Array:
        if not texts.texts.size:
            return np.zeros((0, targets.class_count), np.float32)
        return probabilities_of(calibration.logits([member.scores(texts)]), targets.multilabel).astype(np.float32)

    is_stand_in = np.zeros(targets.size, bool) if stand_ins is None else stand_ins
    pseudo_labels = PseudoLabels(unlabelled, {}, {})
    for fold in folds.to_train:
        member = teacher.member_without(fold)
        rows = np.flatnonzero(is_stand_in & ~folds.is_trained_on(fold))
        pseudo_labels.soft_labels[fold] = soft_labels_of(member, unlabelled)
        pseudo_labels.stand_ins[fold] = rows, soft_labels_of(member, features.take(rows))
    return student.fit(features, targets, folds, pseudo_labels)


@dataclasses.dataclass(eq=False)
class Training:
    """Fits learners to one set of labels: each only once, and after its teacher.

    Attributes:
        teaches: If False, every learner does without its teacher.
    """

    features: Features
    targets: Labels
    folds: Folds
    teaches: bool = True
    _fits: dict[Learner, Fit] = dataclasses.field(default_factory=dict)

    def fit(self, learner: Learner) -> Fit:
        if learner not in self._fits:
            self._fits[learner] = self._new_fit(learner)
        return self._fits[learner]

    @property
    def untaught(self) -> Fit:
        """The first fit, which had no teacher."""
        return next(iter(self._fits.values()))

    def _new_fit(self, learner: Learner) -> Fit:
        folds = self.folds if learner.cross_validates else self.folds.first
        if self.teaches and learner.teacher and (unlabelled := self._unlabelled_for(learner)):
            stand_ins = self._stand_ins(learner, unlabelled.texts)
            return teach(self.fit(learner.teacher), learner, self.features, self.targets, folds, unlabelled, stand_ins)
        return learner.fit(self.features, self.targets, folds)

    def _stand_ins(self, student: Learner, unlabelled: Texts) -> Array:
        """Held-out rows get pseudo-labels as often as the sheet's rows do, so that calibration suits the sheet."""
        if self.targets.multilabel or self.targets.ratings is not None:
            # Thresholds and cuts are fitted on held-out rows too, and would then be wrong for every new text.
            return np.zeros(self.targets.size, bool)
        sheet, taught = student.featuriser.features.texts, set(unlabelled.rows)
        share = sum(row in taught for row in sheet.rows) / sheet.size
        return np.random.default_rng(student.settings.seed).random(self.targets.size) < share

    def _unlabelled_for(self, student: Learner) -> Features | None:
        """An even sample of the unlabelled texts, or None if there are none that the student can use."""
        labelled = self.features.texts
        count = student.pseudo_label_count(self.targets)
        sample = even_sample(student.featuriser.rows_besides(labelled), count) if count else []
        if not sample:
            return None
        texts = Texts.checked(sample, frames=False, sides=labelled.sides)
        return Features(texts, student.settings, keeps=texts.size <= _MOST_KEPT)
