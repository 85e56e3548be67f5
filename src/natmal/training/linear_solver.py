"""Solving linear models to convergence, eight at a time. kernels/linear/dual_descent.py has the mathematics."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from natmal._support.arrays import Array, aligned_zeros
from natmal._support.parallel import ordered_map
from natmal.kernels.linear.records import LANES, Design, Dual, InvertedIndex

Result = TypeVar("Result")

INTERCEPT_COLUMNS = 4  # the first dense column is all ones, and three of zeros keep the width a multiple of four

# A small constant feature is enough for an intercept, and a larger one doubles the passes.
_INTERCEPT_WEIGHT = 0.1
# A long n-gram comes with its parts and its neighbours, so at full weight it would count several times over.
_LONG_NGRAM_SCALE = 0.6
_SMOOTHING, _LEAST_LOG_RATIO = 2.0, 0.1
_MOST_PASSES = 2000
_MINING_ROUNDS, _HARD_NEGATIVES = 2, 32  # the rows that each lane adds in a round
_FEWEST_ROWS_FOR_A_THREAD, _ROWS_AT_A_TIME = 5000, 1 << 13
_MOST_COUNTING_THREADS = 8  # each of them reads all the examples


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


class Candidate(NamedTuple):
    """The settings of one linear model."""

    penalty: float
    idf_power: float = 1.0
    bayes_power: float = 0.0  # of Wang and Manning's naive Bayes log ratio
    block_weights: tuple[float, ...] = ()  # each dense block's squared length, where the n-grams' is one
    mines_negatives: bool = False  # whether it learns from only the hardest of the negative rows

    @property
    def blocks(self) -> frozenset[int]:
        """The dense blocks that it uses."""
        return frozenset(block for block, weight in enumerate(self.block_weights) if weight)


class Solution(NamedTuple):
    table: Array
    dense_table: Array
    duals: Array
    losses: list[float]  # the mean loss in each pass

    def used_features(self, design: Design) -> Array:
        """The sparse features that have weights, which are those of the support vectors."""
        from natmal.kernels.linear.dual_descent import mark_features

        is_used = np.zeros(len(self.table), bool)
        mark_features(design, _rows_in_any_lane(self.duals != 0), is_used)
        return np.flatnonzero(is_used)

    def sparse_weights(self, features: Array) -> Array:
        return self.table.take(features, axis=0)[:, :LANES]

    @property
    def dense_weights(self) -> Array:
        return self.dense_table[:, :LANES]

    def scores(self, design: Design, rows: Array) -> Array:
        from natmal.kernels.linear.dual_descent import score_examples

        scores = np.empty((len(rows), LANES), np.float32)
        score_examples(design, self.table, self.dense_table, rows, scores)
        return scores


def _by_lane(values: Sequence[object]) -> Array:
    """Spare lanes repeat the last."""
    return np.array([*values, *[values[-1]] * (LANES - len(values))], np.float32)


def _inverted_index(design: Design, feature_count: int) -> InvertedIndex:
    from scipy.sparse import csr_array

    shape = len(design.norms), feature_count
    by_feature = csr_array((np.ones(len(design.features), bool), design.features, design.starts), shape).tocsc()
    return InvertedIndex(by_feature.indptr.astype(np.int64), by_feature.indices.astype(np.int32))


def _share_out(work: Callable[[slice], Result], length: int, threads: int) -> list[Result]:
    """Call ``work`` on slices that cover a range, and that are short enough for its arrays to stay in the cache."""
    edges = [*range(0, length, _ROWS_AT_A_TIME), length]
    slices = itertools.starmap(slice, itertools.pairwise(edges))
    return list(map(work, slices) if threads == 1 else ordered_map(work, slices, threads))


def repeated_features(design: Design, feature_count: int, workers: int) -> Any:
    """A sparse matrix with ``c² - c`` wherever a row has a feature c times, as hashing allows in a repetitive text.

    Such a feature adds c² times its squared scale to the row's curvature. With only c times, the descent can diverge.
    """
    from scipy.sparse import csr_array, vstack

    from natmal.kernels.linear.dual_descent import count_earlier

    def work(rows: slice) -> Any:
        starts = design.starts[rows.start : rows.stop + 1]
        features, starts = design.features[starts[0] : starts[-1]], starts - starts[0]
        slots = np.full(1 << (4 * int(np.diff(starts).max()) + 64).bit_length(), -1, np.int64)
        earlier = np.empty(len(features), np.int32)
        count_earlier(features, starts, slots, earlier)
        places = np.flatnonzero(earlier > 0)
        entries = 2 * earlier[places].astype(np.float32), features[places], places.searchsorted(starts)
        return csr_array(entries, shape=(len(starts) - 1, feature_count))

    return vstack(_share_out(work, len(design.norms), workers), "csr")


def _count_by_side(design: Design, rows: Array, sides: Array, counts: Array, threads: int) -> None:
    from natmal.kernels.linear.dual_descent import sum_by_feature

    parts = 1 << (min(threads, _MOST_COUNTING_THREADS).bit_length() - 1)
    longest = int(np.diff(design.starts).max())

    def work(part: int) -> None:
        sum_by_feature(design, rows, sides, counts, part, parts, np.empty(longest, np.int32))

    list(ordered_map(work, range(parts), threads))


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
    sides = np.hstack([included & (targets > 0), included & (targets <= 0)]).astype(np.float32)
    _count_by_side(design, _rows_in_any_lane(included), sides, table, threads)
    totals = np.einsum("i,ij", np.diff(design.starts), sides).astype(np.float32) + 1  # without BLAS's threads
    # Each side is smoothed in proportion to its size, so that an unseen feature has a ratio of one.
    evening = np.tile(totals[:LANES] + totals[LANES:], 2) / totals
    scales = aligned_zeros(len(table), LANES)

    def work(features: slice) -> None:
        counts = table[features] * evening + _SMOOTHING
        strengths = np.abs(np.log(counts[:, :LANES] / counts[:, LANES:])) + _LEAST_LOG_RATIO
        if (2 * powers != 1).any():
            strengths **= 2 * powers
        np.multiply(strengths, squared_idf[features], out=scales[features])

    _share_out(work, len(table), threads)
    return scales


def _squared_lengths(design: Design, scales: Array, threads: int) -> Array:
    """Each row's in each lane, under these squared scales."""
    from natmal.kernels.linear.dual_descent import sum_by_example

    sums = np.zeros((len(design.norms), LANES), np.float32)
    _share_out(lambda rows: sum_by_example(design, scales, rows.start, rows.stop, sums), len(sums), threads)
    return sums * np.square(design.norms)[:, None]


def _rows_in_any_lane(flags: Array) -> Array:
    return np.flatnonzero(flags.view(np.uint64))  # eight flags at once


def _sparse_table(
    design: Design, columns: Columns, candidates: Sequence[Candidate], targets: Array, included: Array, threads: int
) -> tuple[Array, Array]:
    """The n-grams' table before training, and each row's squared length in each lane."""
    from natmal.kernels.linear.dual_descent import start_table

    table = aligned_zeros(len(columns.are_short), 2 * LANES)
    idf_power = candidates[0].idf_power  # the user chooses it for all candidates
    if any(each.bayes_power for each in candidates):
        powers = _by_lane([each.bayes_power for each in candidates])
        scales = _bayes_scales(design, _squared_idf(columns, idf_power), powers, targets, included, table, threads)
        lengths = _squared_lengths(design, scales, threads)
    else:
        if idf_power not in columns.known_scales:
            scales = _squared_idf(columns, idf_power).repeat(LANES, axis=1)
            columns.known_scales[idf_power] = scales, _squared_lengths(design, scales, threads)
        scales, lengths = columns.known_scales[idf_power]

    # The n-grams get a mean squared length of one, so that a penalty means the same on any data.
    rows = _rows_in_any_lane(included)
    normalisers = (len(rows) / np.maximum(lengths[rows].sum(axis=0, dtype=np.float64), 1e-9)).astype(np.float32)
    _share_out(lambda some: start_table(table, scales, normalisers, some.start, some.stop), len(table), threads)
    if columns.repeats is not None:
        lengths = lengths + (columns.repeats @ scales) * np.square(design.norms)[:, None]
    return table, lengths * normalisers


def _converge(design: Design, solution: Solution, dual: Dual, rows: Array, tolerance: float, seed: int) -> None:
    """Pass over the rows until, in a pass over all of them, no lane gains ``tolerance`` of what it has gained."""
    from natmal.kernels.linear.dual_descent import descend

    rng = np.random.default_rng(seed)
    cells = max(int(np.count_nonzero(dual.steps)), 1)
    active = rows
    total_gains = np.zeros(LANES)
    for _ in range(_MOST_PASSES):
        order, scratch = rng.permutation(active), np.zeros((4, LANES), np.float32)
        kept = descend(design, solution.table, solution.dense_table, dual, order, scratch)
        gains, losses = scratch[2:]
        total_gains += gains
        solution.losses.append(float(losses.sum()) / cells)
        settled = (gains <= tolerance * total_gains).all()
        if settled and len(active) == len(rows):
            return
        # Leaving rows out costs a last pass over all of them, which only a large saving repays.
        active = rows if settled or kept > len(rows) / 2 else order[:kept]


def _converge_on_hard_negatives(
    design: Design, index: InvertedIndex, solution: Solution, dual: Dual, tolerance: float, seed: int
) -> None:
    """Hard negative mining, for a class that is one of thousands: almost every row is then an easy negative.

    The model starts from the positive rows alone. Each round adds the negative rows that it scores highest.
    """
    from natmal.kernels.linear.dual_descent import score_by_feature

    is_included = dual.steps > 0
    active = _rows_in_any_lane(is_included & (dual.targets > 0))
    first_kept = max(len(is_included) - _HARD_NEGATIVES, 0)
    _converge(design, solution, dual, active, tolerance, seed)
    for _ in range(_MINING_ROUNDS):
        scores = aligned_zeros(*is_included.shape)
        score_by_feature(design, index, solution.table, solution.dense_table, solution.used_features(design), scores)
        scores[~is_included] = scores[active] = -np.inf
        active = np.union1d(active, np.argpartition(scores.T, first_kept)[:, first_kept:])
        _converge(design, solution, dual, active, tolerance, seed)


def solve(
    design: Design,
    columns: Columns,
    candidates: Sequence[Candidate],
    targets: Array,
    included: Array,
    hinge: bool,
    tolerance: float,
    seed: int,
    workers: int = 1,
) -> Solution:
    """Fit a model in each lane, with its candidate's settings, to its column of targets on the rows it includes.

    The loss is the squared hinge, for targets of 1 and -1, or else the squared error. The workers share only
    the preparation, since each step of the descent needs the one before.
    """
    from natmal.kernels.linear.dual_descent import add_dense_curvatures

    rows = _rows_in_any_lane(included)
    threads = max(min(workers, len(rows) // _FEWEST_ROWS_FOR_A_THREAD), 1)
    table, curvatures = _sparse_table(design, columns, candidates, targets, included, threads)

    dense_table = aligned_zeros(design.dense.shape[1], 2 * LANES)
    mines_negatives = candidates[0].mines_negatives
    if mines_negatives:  # the rows that are left out would have brought the intercept to -1
        dense_table[0, :LANES] = -1
    else:
        dense_table[0, LANES:] = _INTERCEPT_WEIGHT
    block_weights = _by_lane([each.block_weights for each in candidates])
    dense_table[INTERCEPT_COLUMNS : INTERCEPT_COLUMNS + len(columns.dense_blocks), LANES:] = block_weights.T[
        columns.dense_blocks
    ]
    add_dense_curvatures(design, dense_table, rows, curvatures)

    penalties = _by_lane([each.penalty for each in candidates])
    dual = Dual(targets, np.zeros_like(targets), included / (curvatures + penalties), penalties, hinge)
    solution = Solution(table, dense_table, dual.values, [])
    if mines_negatives:
        columns.index = columns.index or _inverted_index(design, len(table))
        _converge_on_hard_negatives(design, columns.index, solution, dual, tolerance, seed)
    else:
        _converge(design, solution, dual, rows, tolerance, seed)
    return solution
