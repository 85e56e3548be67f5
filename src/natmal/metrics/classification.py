"""How well labels were predicted. Memory grows with the labels given, not with rows times classes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from natmal._support.arrays import Array, owners

_BINS = 15
LEAST_PROBABILITIES = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_LARGEST_FULL_CONFUSION = 200  # classes; beyond that, empty cells are left out
_NORMAL_95 = 1.96


class LabelSets(Protocol):
    """Row i has the classes ``numbers[starts[i] : starts[i + 1]]``."""

    @property
    def starts(self) -> Array: ...

    @property
    def numbers(self) -> Array: ...


class Tally(NamedTuple):
    """For each class, the rows that have it, were given it, or both; and whether each row is wholly right."""

    wanted: Array
    given: Array
    hits: Array
    right: Array

    @property
    def used(self) -> Array:
        return np.flatnonzero(self.wanted + self.given)

    @property
    def f1(self) -> Array:
        return _ratio(2 * self.hits, self.wanted + self.given)

    @property
    def macro_f1(self) -> float:
        return float(self.f1[self.used].mean()) if len(self.used) else 0.0

    @property
    def micro_f1(self) -> float:
        return float(_ratio(2 * self.hits.sum(), self.wanted.sum() + self.given.sum()))


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.maximum(bottom, 1)


def tally(truth: LabelSets, predicted: LabelSets, class_count: int) -> Tally:
    true_cells = owners(truth.starts).astype(np.int64) * class_count + truth.numbers
    predicted_cells = owners(predicted.starts).astype(np.int64) * class_count + predicted.numbers
    hit_rows, hit_classes = np.divmod(np.intersect1d(true_cells, predicted_cells, assume_unique=True), class_count)
    hits_in_row = np.bincount(hit_rows, minlength=len(truth.starts) - 1)
    return Tally(
        wanted=np.bincount(truth.numbers, minlength=class_count),
        given=np.bincount(predicted.numbers, minlength=class_count),
        hits=np.bincount(hit_classes, minlength=class_count),
        right=(hits_in_row == np.diff(truth.starts)) & (hits_in_row == np.diff(predicted.starts)),
    )


def wilson_interval(share: float, rows: int) -> list[float]:
    """The 95% interval of a share that was counted on so many independent rows."""
    spread = _NORMAL_95**2 / rows
    centre = (share + spread / 2) / (1 + spread)
    half_width = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return [max(centre - half_width, 0.0), min(centre + half_width, 1.0)]


def normal_interval(share: float, deviation: float) -> list[float]:
    """The 95% interval of a score from 0 to 1 that has this standard error."""
    return [max(share - _NORMAL_95 * deviation, 0.0), min(share + _NORMAL_95 * deviation, 1.0)]


def calibration_error(confidence: Array, right: Array) -> float:
    """The mean gap between confidence and accuracy, over 15 bins of equal width."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def accuracy_by_coverage(confidence: Array, right: Array) -> dict[str, dict[str, float]]:
    """For some least probabilities, the share of rows that reach it and the accuracy on those."""
    table = {}
    for least in LEAST_PROBABILITIES:
        covered = confidence >= least
        if covered.any():
            table[f"{least:.2f}"] = {"coverage": float(covered.mean()), "accuracy": float(right[covered].mean())}
    return table


def rating_scores(truth: Array, predicted: Array) -> dict[str, float]:
    """Mean absolute error, and Cohen's kappa with quadratic weights."""
    squared_error = np.mean((truth - predicted) ** 2)
    by_chance = truth.var() + predicted.var() + (truth.mean() - predicted.mean()) ** 2
    return {
        "mean_absolute_error": float(np.abs(truth - predicted).mean()),
        "quadratic_kappa": float(1 - squared_error / by_chance) if by_chance else 1.0,
    }


def class_table(counts: Tally, names: Sequence[Any]) -> dict[Any, dict[str, float]]:
    columns = {
        "precision": _ratio(counts.hits, counts.given),
        "recall": _ratio(counts.hits, counts.wanted),
        "f1": counts.f1,
        "rows": counts.wanted,
    }
    return {names[at]: {name: values[at].item() for name, values in columns.items()} for at in counts.used.tolist()}


def confusion_table(truth: Array, predicted: Array, names: Sequence[Any]) -> dict[Any, dict[Any, int]]:
    """For each true class, how often each class was predicted."""
    used = [names[at] for at in np.union1d(truth, predicted).tolist()]
    columns = used if len(used) <= _LARGEST_FULL_CONFUSION else []
    table = {name: dict.fromkeys(columns, 0) for name in used}
    cells, counts = np.unique(truth.astype(np.int64) * len(names) + predicted, return_counts=True)
    for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
        row, column = divmod(cell, len(names))
        table[names[row]][names[column]] = count
    return table
