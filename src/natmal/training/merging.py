"""How much of a replica's change to a row is kept when replicas are merged.

Between merges, a copy that is updated often moves all the way to where the data wants it. Adding up the replicas'
changes would then overshoot, while averaging them would waste most of what was learned about rare words. So the
further a row has converged, the nearer its merge is to an average.
"""

import numpy as np

from natmal._support.arrays import Array, owners
from natmal.training.lookup_tables import CERTAIN, Tables
from natmal.training.plans import Objective


def kept_counts(token_counts: Array, tables: Tables) -> Array:
    """How often each word is expected in an epoch, after subsampling."""
    words, probabilities = tables.lookup.T
    return np.bincount(words, token_counts * (probabilities / CERTAIN), tables.words)


def update_frequencies(token_counts: Array, tables: Tables, objective: Objective) -> tuple[Array, Array]:
    """How often each word's rows, and each node of the tree, are updated for one position."""
    kept, paths = kept_counts(token_counts, tables), tables.paths
    words = kept / max(kept.sum(), 1) * (objective.window + 1 if objective.skipgram else 1)
    nodes = np.bincount(paths.nodes[: paths.starts[-1]], words[owners(paths.starts)])
    return words.astype(np.float32), nodes.astype(np.float32)


def damping(convergence: Array, replicas: int) -> Array:
    """``convergence`` is the rate, times a row's updates since the last merge, times the curvature of its loss."""
    return 1 / (1 + (replicas - 1) * np.minimum(convergence, 1))
