"""Scores to probabilities."""

import numpy as np

from natmal.arrays import Array
from natmal.tasks.examples import Part


def log_probabilities(scores: Array, several: bool) -> Array:
    if several:
        return -np.logaddexp(0, -scores)
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def fit_shares(scores: list[Array], held_out: Part) -> list[float]:
    """The weight of each model's scores that makes their sum likeliest on held-out rows.

    For one model this is temperature scaling. The targets are softened as Platt did, so that a few rows
    that happen to be all right do not make the model certain.
    """
    rows, even = held_out.texts.size, np.full(len(scores), 1 / len(scores))
    if rows < 10:
        return even.tolist()
    from scipy.optimize import minimize

    several, stacked = held_out.labels.several, np.stack(scores, axis=-1).astype(np.float64)
    targets = (held_out.labels.table() * rows + (0.5 if several else 1 / held_out.labels.classes)) / (rows + 1)

    def loss(logs: Array) -> float:
        summed = stacked @ np.exp(logs)
        likelihood = targets * log_probabilities(summed, several) + (
            several and (1 - targets) * log_probabilities(-summed, True)
        )
        return float(np.sum((logs - np.log(even)) ** 2) / 2 - held_out.importance @ likelihood.sum(axis=1)) / rows

    return np.exp(minimize(loss, np.log(even), method="L-BFGS-B", bounds=[(-7, 4)] * len(even)).x).tolist()
