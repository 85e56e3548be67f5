"""What the page shows of word vectors."""

import base64
from typing import Any

import numpy as np

from natmal._support.arrays import Array, unit
from natmal.errors import InputError, import_extra
from natmal.models import KeyedVectors

MOST_MAPPED = 10_000
_MOST_SEARCHED, _MOST_NUMBERS = 30_000, 4_000_000  # a number takes a byte


def _projected(vectors: Array) -> Array:
    """t-SNE, scaled into the unit square."""
    manifold = import_extra("sklearn.manifold", "explore")
    if len(vectors) < 4 or not np.ptp(vectors, axis=0).any():
        places = np.stack([np.cos(np.arange(len(vectors)) * 2.0), np.sin(np.arange(len(vectors)) * 2.0)], axis=1)
    else:
        options = {"perplexity": min(25, (len(vectors) - 1) / 3), "max_iter": 600, "angle": 0.7, "random_state": 0}
        places = manifold.TSNE(init="pca" if vectors.shape[1] > 1 else "random", **options).fit_transform(vectors)
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)


def vector_content(wv: KeyedVectors, mapped: int) -> dict[str, Any]:
    """The most frequent words: ``mapped`` of them on the map, and more for the search."""
    if not len(wv) or not 1 <= mapped <= MOST_MAPPED:
        raise InputError(f"A map takes 1 to {MOST_MAPPED:,} words, and this model has {len(wv):,}")
    words = wv.index_to_key[: max(mapped, min(_MOST_SEARCHED, _MOST_NUMBERS // wv.vector_size))]
    vectors = unit(np.nan_to_num(wv[words], posinf=0, neginf=0))
    codes = (127 * vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)).round().astype(np.int8)
    return {
        "words": [*map(str, words)],
        "total": len(wv),
        "codes": base64.b64encode(codes.tobytes()).decode(),
        "places": _projected(vectors[:mapped]).astype(float).round(4),
    }
