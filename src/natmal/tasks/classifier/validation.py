"""What held-out predictions say of a classifier, for the summary of its training."""

from collections import Counter
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal.metrics import classification
from natmal.tasks.classifier.examples import Examples, Labels
from natmal.tasks.classifier.splitting import copy_groups


def _majority_accuracy(truth: Labels) -> float:
    """The accuracy of always giving the commonest label, or set of labels."""
    if not truth.multilabel:
        return float(truth.class_sizes.max() / truth.size)
    label_sets = Counter(frozenset(row.tolist()) for row in np.split(truth.numbers, truth.starts[1:-1]))
    return max(label_sets.values()) / truth.size


def summary(held_out: Examples, predicted: Labels, ratings: Array | None) -> dict[str, Any]:
    truth = held_out.labels
    counts = classification.tally(truth, predicted, truth.class_count)
    accuracy = float(counts.right.mean())
    distinct = int(copy_groups(held_out.texts).max()) + 1  # copies of a text are no further evidence
    result = {
        "rows": truth.size,
        "accuracy": accuracy,
        "accuracy_interval": classification.wilson_interval(accuracy, distinct),
        "majority_baseline": _majority_accuracy(truth),
        "macro_f1": counts.macro_f1,
    }
    if truth.multilabel:
        result["micro_f1"] = counts.micro_f1
    if ratings is not None:
        result |= classification.rating_scores(ratings[truth.numbers], ratings[predicted.numbers])
    return result
