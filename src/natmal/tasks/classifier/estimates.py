"""A classifier's scores on rows that have no labels, estimated with a few random rows that have.

Each is the difference estimator of survey sampling: the score that the model's own probabilities lead it to expect on
the unlabelled rows, plus the mean by which it beat its expectation on the random ones. The second term takes away any
error in the probabilities, so nothing here is fitted.
"""

from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.metrics import classification
from natmal.tasks.classifier.decisions import DecisionRule
from natmal.tasks.classifier.examples import Labels
from natmal.tasks.protocol import Summary


class Guesses(NamedTuple):
    """For each row and class, its probability and whether the model gives it."""

    probabilities: Array
    given: Array
    multilabel: bool

    @classmethod
    def of(cls, probabilities: Array, rule: DecisionRule) -> "Guesses":
        labels = rule.decide(probabilities)
        return cls(probabilities, labels.indicators(), labels.multilabel)

    @property
    def confidence(self) -> Array:
        """The probability that each row's answer is wholly right."""
        if self.multilabel:
            return np.where(self.given, self.probabilities, 1 - self.probabilities).prod(axis=1)
        return self.probabilities[self.given]


def _accuracy(expected: Array, surprises: Array, distinct_share: float) -> Summary:
    accuracy = float(np.clip(expected.mean() + surprises.mean(), 0, 1))
    rows = max(round(len(surprises) * distinct_share), 1)
    return {"accuracy": accuracy, "accuracy_interval": classification.wilson_interval(accuracy, rows)}


def _f1(name: str, unlabelled: Guesses, surprises: Array, random: Guesses, distinct_share: float) -> Summary:
    """F1 is a ratio of two estimates, which is biased where a class has few rows. The jackknife takes that away."""

    def by_class(shares: Array) -> Array:
        return shares.mean(axis=-1, keepdims=True) if name == "micro_f1" else shares

    probabilities, rows = unlabelled.probabilities, len(surprises)
    hits = by_class((probabilities * unlabelled.given).mean(axis=0))
    sizes = by_class((probabilities + unlabelled.given).mean(axis=0)) + 1e-9
    more_hits, more_sizes = by_class(surprises * random.given), by_class(surprises)

    def corrected(added_hits: Array, added_sizes: Array) -> Array:
        return (2 * (hits + added_hits) / np.maximum(sizes + added_sizes, sizes / 2)).mean(axis=-1)

    whole = corrected(more_hits.mean(axis=0), more_sizes.mean(axis=0))
    without_each = corrected(*((each.sum(axis=0) - each) / (rows - 1) for each in (more_hits, more_sizes)))
    pseudovalues = rows * whole - (rows - 1) * without_each
    score = float(np.clip(pseudovalues.mean(), 0, 1))

    # The random rows may lack a rare class, and then vary less than the probabilities say that they should.
    slopes = 2 * (unlabelled.given - hits / sizes) / sizes / probabilities.shape[1]
    terms = probabilities * slopes
    squared_means = (terms**2).sum(axis=1) if unlabelled.multilabel else terms.sum(axis=1) ** 2
    expected_variance = ((terms * slopes).sum(axis=1) - squared_means).mean()
    deviation = float(np.sqrt(max(pseudovalues.var(), expected_variance) / (rows * distinct_share)))
    return {name: score, f"{name}_interval": classification.normal_interval(score, deviation)}


def estimated_scores(unlabelled: Guesses, random: Guesses, truth: Labels, distinct_rows: int) -> Summary:
    """Accuracy, F1 and the table of accuracy against coverage, each with its 95% interval.

    Args:
        unlabelled: The model's guesses for a sample of the rows that have no label.
        random: Those for the random rows, each by a model that has not seen its label.
        truth: The random rows' labels.
        distinct_rows: How many different texts they have.
    """
    wanted, distinct_share = truth.indicators(), distinct_rows / truth.size
    expected, of_random = unlabelled.confidence, random.confidence
    surprises = (random.given == wanted).all(axis=1) - of_random
    scores = _accuracy(expected, surprises, distinct_share)
    for name in ("macro_f1", "micro_f1") if truth.multilabel else ("macro_f1",):
        scores |= _f1(name, unlabelled, wanted - random.probabilities, random, distinct_share)
    if truth.multilabel:
        return scores
    table = scores["min_probability"] = {}
    for least in classification.LEAST_PROBABILITIES:
        covered, evidence = expected >= least, surprises[of_random >= least]
        if covered.any() and len(evidence):
            accuracy = _accuracy(expected[covered], evidence, distinct_share)
            table[f"{least:.2f}"] = {"coverage": float(covered.mean()), **accuracy}
    return scores
