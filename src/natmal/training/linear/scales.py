"""The scale of each sparse feature in each lane: its idf, times a power of its naive Bayes log ratio."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np

from natmal._support.arrays import Array, aligned_zeros
from natmal.kernels.linear.records import LANES, Design, InvertedIndex
from natmal.training.linear.threads import by_rows, by_stripes

# A long n-gram comes with its parts and its neighbours, so at full weight it would count several times over.
_LONG_NGRAM_SCALE = 0.6
_SMOOTHING, _LEAST_LOG_RATIO = 2.0, 0.1


@dataclasses.dataclass
class Columns:
    """What is known of a design's features, apart from the labels."""

    inverse_frequencies: Array  # idf
    are_short: Array
    dense_blocks: Array  # the block of each dense column after the intercept's
    repeats: Any = None  # what ``repeated_features`` gives, if a row may have a feature more than once
    # By power of idf, the squared scales and lengths that every solve without log ratios would find.
    known_scales: dict[float, tuple[Array, Array]] = dataclasses.field(default_factory=dict)
    index: InvertedIndex | None = None  # for candidates that mine negatives


def rows_in_any_lane(flags: Array) -> Array:
    return np.flatnonzero(flags.view(np.uint64))  # eight flags at once


def sums_by_example(design: Design, table: Array, rows: Array, threads: int) -> Array:
    """For each of some rows, the sum of its sparse features' values in each lane."""
    from natmal.kernels.linear.sums import sum_by_example

    sums = np.empty((len(rows), LANES))
    by_rows(lambda some: sum_by_example(design, table, rows[some], sums[some]), len(rows), threads)
    return sums.astype(np.float32)


def repeated_features(design: Design, feature_count: int, workers: int) -> Any:
    """A sparse matrix with ``c² - c`` wherever a row has a feature c times, as hashing allows in a repetitive text.

    Such a feature adds c² times its squared scale to the row's curvature. With only c times, the descent can diverge.
    """
    from scipy.sparse import csr_array, vstack

    from natmal.kernels.linear.sums import count_earlier

    def work(rows: slice) -> Any:
        starts = design.row_starts[rows.start : rows.stop + 1]
        features, starts = design.features[starts[0] : starts[-1]], starts - starts[0]
        slots = np.full(1 << (4 * int(np.diff(starts).max()) + 64).bit_length(), -1, np.int64)
        earlier = np.empty(len(features), np.int32)
        count_earlier(features, starts, slots, earlier)
        places = np.flatnonzero(earlier > 0)
        entries = 2 * earlier[places].astype(np.float32), features[places], places.searchsorted(starts)
        return csr_array(entries, shape=(len(starts) - 1, feature_count))

    return vstack(by_rows(work, len(design.norms), workers), "csr")


def _squared_idf(columns: Columns, power: float) -> Array:
    scales = columns.inverse_frequencies**power
    scales *= np.where(columns.are_short, np.float32(1), np.float32(_LONG_NGRAM_SCALE))
    return np.square(scales)[:, None]


def _bayes_scales(
    design: Design, squared_idf: Array, powers: Array, targets: Array, included: Array, table: Array, threads: int
) -> Array:
    """Squared scales that grow with how much likelier a feature is on one side of a target of zero than on the other.

    It counts in ``table``.
    """
    from natmal.kernels.linear.sums import sum_by_feature

    sides = np.hstack([included & (targets > 0), included & (targets <= 0)]).astype(np.float32)
    by_stripes(partial(sum_by_feature, design, rows_in_any_lane(included), sides, table), design, threads)
    totals = np.einsum("i,ij", np.diff(design.row_starts), sides).astype(np.float32) + 1  # without BLAS's threads
    # Each side is smoothed in proportion to its size, so that an unseen feature has a ratio of one.
    evening = np.tile(totals[:LANES] + totals[LANES:], 2) / totals
    scales = aligned_zeros(len(table), LANES)

    def work(features: slice) -> None:
        counts = table[features] * evening + _SMOOTHING
        strengths = np.abs(np.log(counts[:, :LANES] / counts[:, LANES:])) + _LEAST_LOG_RATIO
        if (2 * powers != 1).any():
            strengths **= 2 * powers
        np.multiply(strengths, squared_idf[features], out=scales[features])

    by_rows(work, len(table), threads)
    return scales


def _squared_lengths(design: Design, scales: Array, threads: int) -> Array:
    """Each row's in each lane, under these squared scales."""
    return sums_by_example(design, scales, np.arange(len(design.norms)), threads) * np.square(design.norms)[:, None]


def sparse_table(
    design: Design,
    columns: Columns,
    idf_power: float,
    bayes_powers: Array,
    targets: Array,
    included: Array,
    threads: int,
) -> tuple[Array, Array]:
    """The n-grams' table before training, and each row's squared length in each lane."""
    from natmal.kernels.linear.sums import start_table

    table = aligned_zeros(len(columns.are_short), 2 * LANES)
    if bayes_powers.any():
        squared_idf = _squared_idf(columns, idf_power)
        scales = _bayes_scales(design, squared_idf, bayes_powers, targets, included, table, threads)
        lengths = _squared_lengths(design, scales, threads)
    else:
        if idf_power not in columns.known_scales:
            scales = _squared_idf(columns, idf_power).repeat(LANES, axis=1)
            columns.known_scales[idf_power] = scales, _squared_lengths(design, scales, threads)
        scales, lengths = columns.known_scales[idf_power]

    # The n-grams get a mean squared length of one, so that a penalty means the same on any data.
    rows = rows_in_any_lane(included)
    normalisers = (len(rows) / np.maximum(lengths[rows].sum(axis=0, dtype=np.float64), 1e-9)).astype(np.float32)
    by_rows(lambda some: start_table(table[some], scales[some], normalisers), len(table), threads)
    if columns.repeats is not None:
        lengths = lengths + (columns.repeats @ scales) * np.square(design.norms)[:, None]
    return table, lengths * normalisers
