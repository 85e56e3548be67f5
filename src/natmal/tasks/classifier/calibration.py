"""Scores to probabilities."""

import numpy as np

from natmal._support.arrays import Array
from natmal.tasks.examples import Part

_MOST_STEPS = 100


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
    several, stacked, logs = held_out.labels.several, np.stack(scores, axis=-1).astype(np.float64), np.log(even)
    targets = (held_out.labels.table() * rows + (0.5 if several else 1 / held_out.labels.classes)) / (rows + 1)
    weights, longest, last = held_out.importance[:, None], 1.0, np.zeros(len(even))
    # Gauss-Newton on the shares' logs, with a normal prior. SciPy's optimisers take longer to import than to run.
    for _ in range(_MOST_STEPS):
        parts = stacked * np.exp(logs)
        chances = np.exp(log_probabilities(parts.sum(axis=2), several))
        gradient = np.tensordot(weights * (chances - targets), parts) + logs - np.log(even)
        if not several:
            parts -= chances[:, None] @ parts
        spread = weights * (chances * (1 - chances) if several else chances)
        step = np.linalg.solve(np.tensordot(parts.T * spread.T, parts.swapaxes(0, 1)) + np.eye(len(even)), gradient)
        longest /= 2 if step @ last < 0 else 1  # it has overshot
        last = step * min(1, longest / (np.abs(step).max() or 1))
        logs = logs - last
        if np.abs(last).max() < 1e-4:
            break
    return np.exp(logs).tolist()
