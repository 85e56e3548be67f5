"""How well labels were predicted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from natmal._support.arrays import Array

_BINS = 15


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.maximum(bottom, 1)


def calibration_error(confidence: Array, right: Array) -> float:
    """The mean gap between confidence and accuracy, over 15 bins of equal width."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def report(truth: Array, predicted: Array, confidence: Array | None, names: Sequence[Any]) -> dict[str, Any]:
    """``truth`` and ``predicted`` say whether each row has each label. ``confidence`` is None if rows have several."""
    hits, wanted, given = (truth & predicted).sum(axis=0), truth.sum(axis=0), predicted.sum(axis=0)
    right, f1, used = (
        (truth == predicted).all(axis=1),
        _ratio(2 * hits, wanted + given),
        np.flatnonzero(wanted + given).tolist(),
    )
    columns = {"precision": _ratio(hits, given), "recall": _ratio(hits, wanted), "f1": f1, "rows": wanted}
    result: dict[str, Any] = {
        "rows": len(truth),
        "accuracy": float(right.mean()),
        "macro_f1": float(f1[used].mean()) if len(used) else 0.0,
        "classes": {names[at]: {name: values[at].item() for name, values in columns.items()} for at in used},
    }
    if confidence is not None:
        confusion = np.zeros((len(names), len(names)), np.int64)
        np.add.at(confusion, (truth.argmax(axis=1), predicted.argmax(axis=1)), 1)
        result["calibration_error"] = calibration_error(confidence, right)
        result["confusion"] = {
            names[row]: {names[column]: int(confusion[row, column]) for column in used} for row in used
        }
    return result
