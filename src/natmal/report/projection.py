"""Laying vectors out on a map."""

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import InputError, import_extra

MOST_MAPPED = 10_000
_FEWEST_FOR_TSNE = 4


def check_map_size(points: int) -> None:
    """Refuse a map that would be empty, or take minutes to lay out."""
    if not 1 <= points <= MOST_MAPPED:
        raise InputError(f"A map takes 1 to {MOST_MAPPED:,} points; got {points:,}")


def map_places(vectors: Array) -> Array:
    """A place in the unit square for each vector, by t-SNE."""
    manifold = import_extra("sklearn.manifold", "explore")
    if len(vectors) < _FEWEST_FOR_TSNE or not np.ptp(vectors, axis=0).any():
        angles = 2.0 * np.arange(len(vectors))
        places = np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        tsne = manifold.TSNE(
            perplexity=min(25, (len(vectors) - 1) / 3),
            init="pca" if vectors.shape[1] > 1 else "random",
            max_iter=600,
            angle=0.7,
            random_state=0,
        )
        places = tsne.fit_transform(vectors).astype(np.float64)
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    extent = np.maximum(np.ptp(places, axis=0), 1e-9)
    return ((places - middle) / extent + 0.5).round(4)
