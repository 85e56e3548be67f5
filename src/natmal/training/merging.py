"""How much of a replica's change to a row is kept when replicas are merged.

Between merges, a copy that is hit often moves all the way to where the data wants it. Adding up the replicas' changes
would then overshoot, while averaging them would waste most of what was learned about rare words. So the more
settled a row, the nearer its merge is to an average.
"""

import numpy as np

from natmal._support.arrays import Array, owners
from natmal.training.plans import Settings, Tables

ByMatrix = tuple[Array, ...]  # for the inputs, the outputs and the tree


def busyness(counts: Array, tables: Tables, settings: Settings) -> tuple[ByMatrix, float]:
    """How often each row is updated for one position, and the share of tokens that become positions."""
    (words, chances), bags, paths = tables.lookup.T, tables.bags, tables.paths
    kept = np.bincount(words, counts * (chances / 2**31), len(bags.sizes))
    hits = kept / max(kept.sum(), 1) * (settings.window + 1 if settings.skipgram else 1)
    # A word's rows move together, as do those of words that occur together, so a row counts each hit in full.
    # Counting only its share of each word makes replicas diverge.
    inputs = np.bincount(bags.rows, hits[owners(bags.starts)])
    nodes = np.bincount(paths.nodes, hits[owners(paths.starts)]) if len(paths.nodes) else hits[:0]
    return tuple(each.astype(np.float32) for each in (inputs, hits, nodes)), kept.sum() / max(counts.sum(), 1)


def damping(settled: Array, replicas: int) -> Array:
    """``settled`` is the rate, times a row's updates since the last merge, times the curvature of its loss."""
    return 1 / (1 + (replicas - 1) * np.minimum(settled, 1))
