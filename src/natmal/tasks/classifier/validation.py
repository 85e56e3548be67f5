"""What held-out predictions say of a classifier, for the summary of its training."""

from collections import Counter
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal.metrics import classification
from natmal.tasks.classifier.examples import Labels


def _majority_accuracy(truth: Labels) -> float:
    """The accuracy of always giving the commonest label, or set of labels."""
    if not truth.multilabel:
        return float(truth.class_sizes.max() / truth.size)
    label_sets = Counter(frozenset(row.tolist()) for row in np.split(truth.numbers, truth.starts[1:-1]))
    return max(label_sets.values()) / truth.size


def summary(truth: Labels, predicted: Labels, distinct_rows: int, ratings: Array | None) -> dict[str, Any]:
    counts = classification.tally(truth, predicted, truth.class_count)
    accuracy = float(counts.right.mean())
    result = {
        "rows": truth.size,
        "accuracy": accuracy,
        "accuracy_interval": classification.wilson_interval(accuracy, distinct_rows),
        "majority_baseline": _majority_accuracy(truth),
        "macro_f1": counts.macro_f1,
    }
    if truth.multilabel:
        result["micro_f1"] = counts.micro_f1
    if ratings is not None:
        result |= classification.rating_scores(ratings[truth.numbers], ratings[predicted.numbers])
    return result
