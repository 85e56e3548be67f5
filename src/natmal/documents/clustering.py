"""k-means on texts' vectors, and the choice of its number of clusters."""

import math
import warnings

import numpy as np

from natmal._support.arrays import Array, unit
from natmal.errors import InputError

_FITTED_TEXTS, _TEXTS_FOR_A_START, _TEXTS_FOR_THE_COUNT = 50_000, 8000, 3000
_TEXTS_FOR_EACH_CENTRE = 50
_MOST_STARTS, _CENTRES_IN_ALL_STARTS = 10, 150
_COUNTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50)
_TOLERANCE = 0.08
_SCORES_AT_A_TIME = 1 << 22


def nearest_centres(vectors: Array, centres: Array) -> Array:
    """A vector of zeros gets the centre that is nearest to nothing, whose texts have the least in common."""
    labels = np.empty(len(vectors), np.int64)
    half_squares = (centres * centres).sum(axis=1) / 2
    step = max(_SCORES_AT_A_TIME // len(centres), 1)
    for first in range(0, len(vectors), step):
        labels[first : first + step] = (vectors[first : first + step] @ centres.T - half_squares).argmax(axis=1)
    return labels


def _k_means(vectors: Array, count: int, seed: int, starts: int = 1, centres: Array | None = None) -> Array:
    from sklearn.cluster import KMeans

    init = "k-means++" if centres is None else centres
    return KMeans(count, init=init, n_init=starts, random_state=seed).fit(vectors).cluster_centers_


def _silhouette(vectors: Array, labels: Array) -> float:
    """Rousseeuw's mean silhouette for the cosine distance. A cluster's sum gives a text's mean distance to it."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    sums = np.eye(len(sizes), dtype=np.float32)[labels].T @ vectors
    total_cosines = vectors @ sums.T
    own = 1 - (total_cosines[rows, labels] - 1) / np.maximum(sizes[labels] - 1, 1)
    total_cosines[rows, labels] = -np.inf
    nearest_other = np.minimum(1 - (total_cosines / sizes).max(axis=1), 2)
    silhouettes = (nearest_other - own) / np.maximum(np.maximum(own, nearest_other), 1e-6)
    return float(np.mean(silhouettes * (sizes[labels] > 1)))


def _without_clusters(vectors: Array, seed: int) -> Array:
    """Random vectors that spread as far as these do, along each of their principal directions."""
    spreads = np.linalg.svd(vectors - vectors.mean(axis=0), compute_uv=False)
    return unit(np.random.default_rng(seed).standard_normal((len(vectors), len(spreads)), np.float32) * spreads)


def _chosen_count(vectors: Array, distinct: int, seed: int) -> int:
    """The fewest clusters that stand apart nearly as well as any number does.

    As in Tibshirani's gap statistic, a silhouette counts only by how far it exceeds that of vectors without clusters.
    Otherwise one long direction, such as from praise to blame, would always make two topics the best.
    """
    most = min(distinct, max(math.isqrt(len(vectors)), min(len(vectors) // 3, 8)))
    counts = [count for count in _COUNTS if count <= most]
    if not counts:
        return 1
    sample = vectors[:_TEXTS_FOR_THE_COUNT]

    def silhouettes(points: Array, starts: int) -> Array:
        labellings = (nearest_centres(points, _k_means(points, count, seed, starts)) for count in counts)
        return np.array([_silhouette(points, labels) for labels in labellings])

    starts = min(2 * _TEXTS_FOR_THE_COUNT // len(sample), _MOST_STARTS)
    gaps = silhouettes(sample, starts) - silhouettes(_without_clusters(sample, seed), starts // 2)
    good_enough = gaps >= gaps.max() - _TOLERANCE * abs(gaps.max())
    return counts[good_enough.argmax()]


def find_centres(vectors: Array, count: int | None, seed: int) -> Array:
    """The centres of ``count`` clusters, or of as many as suit the vectors. Vectors of zeros take no part."""
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    rows = np.random.default_rng(seed).permutation(np.flatnonzero(vectors.any(axis=1)))
    sample = vectors[rows[: max(_FITTED_TEXTS, _TEXTS_FOR_EACH_CENTRE * (count or 0))]]
    distinct = max(len({vector.tobytes() for vector in (sample * 10_000).round().astype(np.int16)}), 1)
    if count and count > distinct:
        raise InputError(f"There cannot be {count:,} topics: only {distinct:,} of the texts can be told apart")
    if not len(sample):
        return np.zeros((1, vectors.shape[1]), np.float32)

    # Threads would add their sums in a different order each time.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a part of the sample may have too few distinct vectors
        count = count or _chosen_count(sample, distinct, seed)
        starts = min(max(_CENTRES_IN_ALL_STARTS // count, 1), _MOST_STARTS)
        centres = _k_means(sample[: max(_TEXTS_FOR_A_START, _TEXTS_FOR_EACH_CENTRE * count)], count, seed, starts)
        return _k_means(sample, count, seed, centres=centres)
