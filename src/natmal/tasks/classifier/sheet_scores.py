"""What held-out labelled rows say about the rows of the same sheet that have no label.

Rows that were picked for being hard say little about the others, and no weighting mends that. So the scores come from
the rows that were picked at random. Where none is marked, the labelled rows are checked for looking like the others.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array, owners
from natmal.errors import InputError
from natmal.readers.in_memory import rows_of
from natmal.readers.labels.pick_marks import MARKS, RANDOM, mark_in
from natmal.tasks.classifier.calibration import FEWEST_ROWS, probabilities_of
from natmal.tasks.classifier.examples import Labels, Texts
from natmal.tasks.classifier.features import Features
from natmal.tasks.classifier.folds import Folds
from natmal.tasks.classifier.learner import Fit, calibrate
from natmal.tasks.protocol import ListLike, Summary
from natmal.tasks.splitting import assign_folds
from natmal.text.blocks import is_missing

ON_RANDOM_ROWS = "on random rows"  # how the name of the method then ends
_SAMPLE_ROWS = 2000  # of the unlabelled ones, which stand for the rest
_RANDOM_FOLD_SHARE = 0.05  # of all the labels
_MOST_RANDOM_FOLDS, _ENOUGH_RANDOM_ROWS = 10, 5000
_FEWEST_LABELS_TO_SPARE_RANDOM_ROWS = 4 * FEWEST_ROWS
_FEW_LABELS = 1000  # with so few, the folds' models differ too much for one to stand for all
_SCALE_DEVIATION = 0.5  # of the prior on the log of the logits' scale
_PLAIN_SHIFT, _PLAIN_DEVIATIONS = 0.08, 3.5  # of the mean rank, which is from 0 to 1
_REMEDY = "For a real score, label the rows that `natmal label` or `natmal predict --least-sure` picks: some are random"
CAVEATS = {
    "lower bound": f"The labelled rows are no random sample, and their accuracy is only a lower bound. {_REMEDY}",
    "upper bound": f"The labelled rows are easier than the others, so their accuracy is only an upper bound. {_REMEDY}",
}


class Picks(NamedTuple):
    """For each row, whether it is marked as picked at random, or as picked for some reason."""

    at_random: Array
    on_purpose: Array

    @classmethod
    def checked(cls, picked: ListLike | None, count: int) -> Self:
        if picked is None:
            return cls(np.zeros(count, bool), np.zeros(count, bool))
        cells = [None if is_missing(cell) else cell for cell in rows_of(picked, "marks in picked", count)]
        marks = {cell: mark_in(cell) for cell in set(cells) if cell not in (None, "")}
        if unknown := [cell for cell, mark in marks.items() if mark is None]:
            raise InputError(f"picked has None or one of {', '.join(MARKS)} for each row; got {unknown[0]!r:.60}")
        at_random = np.array([marks.get(cell) == RANDOM for cell in cells], bool)
        return cls(at_random, np.array([cell in marks for cell in cells], bool) & ~at_random)

    def take(self, rows: Array) -> "Picks":
        return Picks(self.at_random[rows], self.on_purpose[rows])


@dataclasses.dataclass(frozen=True)
class SheetFolds(Folds):
    """Folds, and further ones that hold out only random rows, with their copies.

    An ordinary fold takes a fifth of the labels away, most of them the picked ones that teach most, so its model is
    plainly worse than the finished one. These take so little that their models can stand for it.

    Attributes:
        random_rows: The random rows of each. There are none if too few are marked.
    """

    random_rows: dict[int, Array] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, folds: Folds, at_random: Array, seed: int) -> Self:
        rows = np.flatnonzero(at_random)
        if not len(folds.held_out) or folds.distinct_count(rows) < FEWEST_ROWS:
            return cls(**vars(folds))
        share = np.clip(_RANDOM_FOLD_SHARE * len(at_random) / len(rows), 1 / _MOST_RANDOM_FOLDS, 1 / 2)
        fold_of = assign_folds(folds.groups[rows], float(share), seed)
        tried = np.unique(fold_of)[: math.ceil(_ENOUGH_RANDOM_ROWS / (share * len(rows)))].tolist()
        first = max(folds.rows) + 1
        return cls(**vars(folds), random_rows={first + fold: rows[fold_of == fold] for fold in tried})

    def holding_out_random_rows(self, at_random: Array, targets: Labels, seed: int) -> Self:
        """For a model that is trained once. Its one fold is of random rows, and leaves every class to train on."""
        groups = np.random.default_rng(seed).permutation(np.unique(self.groups[at_random]))
        is_held = np.isin(self.groups, groups[: max(len(self.rows[0]), FEWEST_ROWS)])
        is_untrained = targets.take(np.flatnonzero(~is_held)).class_sizes == 0
        is_held &= ~np.isin(self.groups, self.groups[owners(targets.starts)[is_untrained[targets.numbers]]])
        random_rows = np.flatnonzero(is_held & at_random)
        if len(random_rows) < FEWEST_ROWS // 2 or targets.size < _FEWEST_LABELS_TO_SPARE_RANDOM_ROWS:
            return dataclasses.replace(self, random_rows={})
        return dataclasses.replace(self, rows=self.rows | {0: np.flatnonzero(is_held)}, random_rows={0: random_rows})

    @property
    def to_train(self) -> list[int]:
        return list(dict.fromkeys([*super().to_train, *self.random_rows]))

    def is_trained_on(self, fold: int) -> Array:
        if fold not in self.random_rows:
            return super().is_trained_on(fold)
        return ~np.isin(self.groups, self.groups[self.random_rows[fold]])


def unlabelled_sample(inputs: Texts, is_labelled: Array, seed: int) -> Array:
    """Some of the rows whose texts no row has a label for, in rising order."""
    blank = np.flatnonzero(~is_labelled)
    if inputs.frames or not len(blank):
        return blank[:0]
    drawn = np.sort(np.random.default_rng(seed).permutation(blank)[:_SAMPLE_ROWS])
    known = set(inputs.take(np.flatnonzero(is_labelled)).rows)
    return drawn[[text not in known and bool("".join(text).strip()) for text in inputs.take(drawn).rows]]


def fitted_scale(logits: Array, truth: Labels, independent: bool) -> float:
    """The factor on the logits that makes these rows' labels likeliest. Hard rows had made the model too modest."""
    from scipy.optimize import minimize_scalar

    given = truth.indicators()

    def loss(log_scale: float) -> float:
        probabilities = probabilities_of(logits * np.exp(log_scale), independent)
        of_truth = np.where(given, probabilities, 1 - probabilities) if independent else probabilities[given]
        return float(-np.log(of_truth + 1e-9).sum() + (log_scale / _SCALE_DEVIATION) ** 2 / 2)

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 2), method="bounded").x))


def _confidence(logits: Array, independent: bool) -> Array:
    """For each row, the probability that its likeliest answer is wholly right."""
    probabilities = probabilities_of(logits, independent)
    return np.maximum(probabilities, 1 - probabilities).prod(axis=1) if independent else probabilities.max(axis=1)


class Difficulty(NamedTuple):
    """Compares how hard the labelled rows and the unlabelled ones are, by a model's confidence.

    Attributes:
        fit: It must not have learned from pseudo-labels, which would make it sure of those very rows.
        unlabelled: A sample of the rows that have no label.
    """

    fit: Fit
    targets: Labels
    folds: Folds
    unlabelled: Features

    def evident_bound(self) -> str | None:
        """What the labelled rows' score is, if they are plainly harder or easier, by Mann and Whitney's test."""
        labelled, unlabelled = self.folds.distinct_count(self.folds.held_out), self.unlabelled.texts.size
        if min(labelled, unlabelled) < FEWEST_ROWS:
            return None
        calibration, held_out = calibrate([self.fit], self.targets, self.folds)
        left_out = list(self.folds.rows)[: None if self.targets.size <= _FEW_LABELS else 1]
        scores = [self.fit.member_without(fold).scores(self.unlabelled) for fold in left_out]
        logits = held_out, calibration.logits([np.concatenate(scores)])
        of_labelled, of_unlabelled = (_confidence(each, self.targets.multilabel) for each in logits)
        rising = np.sort(of_unlabelled)
        ranks = np.searchsorted(rising, of_labelled, "left") + np.searchsorted(rising, of_labelled, "right")
        shift = ranks.mean() / (2 * len(rising)) - 0.5
        deviation = np.sqrt((labelled + unlabelled + 1) / (12 * labelled * unlabelled))
        if abs(shift) < max(_PLAIN_SHIFT, _PLAIN_DEVIATIONS * deviation):
            return None
        return "lower bound" if shift < 0 else "upper bound"


def rests_on_random_rows(validation: Summary) -> bool:
    return validation.get("method", "").endswith(ON_RANDOM_ROWS)


def as_described(validation: Summary) -> Summary:
    """For a summary. Of scores that do not stand for the unlabelled rows, it gives only the accuracy, as a bound."""
    if bound := validation.get("bound"):
        kept = {name: validation[name] for name in ("method", "rows", "representative")}
        validation = kept | {f"accuracy_{bound.replace(' ', '_')}": validation["accuracy"]}
    else:
        validation = validation | {"accuracy": validation.get("accuracy")}
    return {f"validation_{name}": value for name, value in validation.items()}


def without_hard_rows(labels: Sequence[object], picked: Sequence[str | None]) -> list[object]:
    """The labels, with None for the rows that were picked for a reason. A test on those would mislead."""
    return [label if mark in (None, RANDOM) else None for label, mark in zip(labels, picked, strict=True)]
