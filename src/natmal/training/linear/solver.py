"""Solving linear models to convergence, eight at a time. kernels/linear/dual_descent.py has the mathematics."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array, aligned_zeros
from natmal._support.cores import usable_cores
from natmal._support.parallel import ordered_map
from natmal.kernels.linear.records import GAINS, LANES, LOSSES, SCALES, WEIGHTS, Design, Dual, InvertedIndex, Pass
from natmal.training.linear.scales import Columns, rows_in_any_lane, sparse_table, sums_by_example
from natmal.training.linear.threads import by_rows, by_stripes, stripe_edges

INTERCEPT_COLUMNS = 4  # the first dense column is all ones, and three of zeros keep the width a multiple of four

# A small constant feature is enough for an intercept, and a larger one doubles the passes.
_INTERCEPT_WEIGHT = 0.1
_MOST_PASSES = 2000
_MINING_ROUNDS, _HARD_NEGATIVES = 2, 32  # the rows that each lane adds in a round
_FEWEST_FEATURES_FOR_A_THREAD = 1 << 20  # summed over the rows
# The weights of a batch's features should still be in the cache when the batch updates them.
_FEATURES_IN_A_BATCH, _LARGEST_BATCH = 1 << 14, 256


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


def _by_lane(values: Sequence[object]) -> Array:
    """Spare lanes repeat the last."""
    return np.array([*values, *[values[-1]] * (LANES - len(values))], np.float32)


def _inverted_index(design: Design, feature_count: int) -> InvertedIndex:
    from scipy.sparse import csr_array

    shape = len(design.norms), feature_count
    by_feature = csr_array((np.ones(len(design.features), bool), design.features, design.row_starts), shape).tocsc()
    return InvertedIndex(by_feature.indptr.astype(np.int64), by_feature.indices.astype(np.int32))


def _new_pass(design: Design, order: Array, threads: int) -> Pass:
    from natmal.kernels.rounds import new_board

    edges = stripe_edges(design, threads)
    parts = len(edges) - 1
    largest_batch = min(_FEATURES_IN_A_BATCH * len(design.norms) // (len(design.features) + 1) + 1, _LARGEST_BATCH)
    return Pass(
        order,
        matters=np.zeros(len(order), bool),
        board=new_board(parts),
        edges=edges,
        batch=np.array([0, 0, min(len(order), 1), 0], np.int64),
        sums=aligned_zeros(parts * largest_batch, 2 * LANES).view(np.float64).reshape(parts, largest_batch, LANES),
        undone=aligned_zeros(parts, 4 * LANES).view(np.float64),
        moved=np.zeros((largest_batch, 2), np.int64),
        changes=aligned_zeros(largest_batch, LANES),
        totals=aligned_zeros(LOSSES + 1, LANES),
    )


@dataclasses.dataclass(eq=False)
class Solution:
    """A model in each lane, which can be trained further."""

    design: Design
    table: Array
    dense_table: Array
    dual: Dual
    rng: np.random.Generator
    threads: int
    losses: list[float] = dataclasses.field(default_factory=list)  # the mean loss in each pass
    _gains: tuple[Array, Array] | None = None  # each lane's in the last pass, and in all passes

    def _make_pass(self, rows: Array) -> Array:
        """Pass over some rows in a random order, and give those that still matter."""
        from natmal.kernels.linear.dual_descent import descend

        state = _new_pass(self.design, self.rng.permutation(rows), self.threads)
        join_in = partial(descend, self.design, self.table, self.dense_table, self.dual, state)
        list(ordered_map(join_in, range(len(state.sums)), self.threads))
        gains = state.totals[GAINS].astype(np.float64)
        self._gains = gains, gains + (self._gains[1] if self._gains else 0)
        self.losses.append(float(state.totals[LOSSES].sum()) / self._cell_count)
        return state.order[state.matters]

    @cached_property
    def _cell_count(self) -> int:
        return max(int(np.count_nonzero(self.dual.steps)), 1)

    def _is_settled(self, tolerance: float, lanes: Array | slice) -> bool:
        if self._gains is None:
            return False
        last, total = self._gains
        return bool((last <= tolerance * total)[lanes].all())

    def converge(self, tolerance: float, lanes: Array | slice = slice(None), rows: Array | None = None) -> None:
        """Pass over the rows until, in a pass over all of them, no lane gains ``tolerance`` of what it has gained."""
        rows = rows_in_any_lane(self.dual.steps > 0) if rows is None else rows
        active = mattering = rows
        for _ in range(_MOST_PASSES):
            settled = self._is_settled(tolerance, lanes)
            if settled and len(active) == len(rows):
                return
            # Leaving rows out costs a last pass over all of them, which only a large saving repays.
            active = rows if settled or len(mattering) > len(rows) / 2 else mattering
            mattering = self._make_pass(active)

    def converge_on_hard_negatives(self, index: InvertedIndex, tolerance: float) -> None:
        """Hard negative mining, for a class that is one of thousands: almost every row is then an easy negative.

        The model starts from the positive rows alone. Each round adds the negative rows that it scores highest.
        """
        from natmal.kernels.linear.sums import finish_scores, sum_through_index

        is_included = self.dual.steps > 0
        active = rows_in_any_lane(is_included & (self.dual.targets > 0))
        first_kept = max(len(is_included) - _HARD_NEGATIVES, 0)
        self.converge(tolerance, rows=active)
        for _ in range(_MINING_ROUNDS):
            scores = aligned_zeros(*is_included.shape)
            sum_through_index(index, self.table, self.used_features(), scores)
            finish_scores(self.design, self.dense_table, np.arange(len(scores)), scores)
            scores[~is_included] = scores[active] = -np.inf
            active = np.union1d(active, np.argpartition(scores.T, first_kept)[:, first_kept:])
            self._gains = None
            self.converge(tolerance, rows=active)

    def used_features(self) -> Array:
        """The sparse features that have weights, which are those of the support vectors."""
        from natmal.kernels.linear.sums import mark_features

        is_used = np.zeros(len(self.table), bool)
        support_vectors = rows_in_any_lane(self.dual.values != 0)
        by_stripes(partial(mark_features, self.design, support_vectors, is_used), self.design, self.threads)
        return np.flatnonzero(is_used)

    def summed_weights(self, features: Array, first_lanes: Array, shares: Array, width: int) -> tuple[Array, Array]:
        """The sum of some models, each in ``width`` lanes: the weights of some sparse features, and the dense ones."""
        from natmal.kernels.linear.sums import add_up_models

        def summed(table: Array, rows: Array) -> Array:
            sums = np.zeros((len(rows), width), np.float32)
            by_rows(
                lambda some: add_up_models(table, rows[some], first_lanes, shares, sums[some]), len(rows), self.threads
            )
            return sums

        return summed(self.table, features), summed(self.dense_table, np.arange(len(self.dense_table)))

    def scores(self, rows: Array) -> Array:
        from natmal.kernels.linear.sums import finish_scores

        scores = sums_by_example(self.design, self.table, rows, self.threads)
        finish_scores(self.design, self.dense_table, rows, scores)
        return scores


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

    The loss is the squared hinge, for targets of 1 and -1, or else the squared error. The result is the same for any
    number of workers.
    """
    from natmal.kernels.linear.sums import add_dense_curvatures

    threads = max(min(workers, usable_cores(), len(design.features) // _FEWEST_FEATURES_FOR_A_THREAD), 1)
    idf_power = candidates[0].idf_power  # the user chooses it for all candidates
    bayes_powers = _by_lane([each.bayes_power for each in candidates])
    table, curvatures = sparse_table(design, columns, idf_power, bayes_powers, targets, included, threads)

    dense_table = aligned_zeros(design.dense.shape[1], 2 * LANES)
    mines_negatives = candidates[0].mines_negatives
    if mines_negatives:  # the rows that are left out would have brought the intercept to -1
        dense_table[0, WEIGHTS:SCALES] = -1
    else:
        dense_table[0, SCALES:] = _INTERCEPT_WEIGHT
    dense_scales = _by_lane([each.block_weights for each in candidates]).T[columns.dense_blocks]
    dense_table[INTERCEPT_COLUMNS : INTERCEPT_COLUMNS + len(dense_scales), SCALES:] = dense_scales
    add_dense_curvatures(design, dense_table, rows_in_any_lane(included), curvatures)

    penalties = _by_lane([each.penalty for each in candidates])
    dual = Dual(targets, np.zeros_like(targets), included / (curvatures + penalties), penalties, hinge)
    solution = Solution(design, table, dense_table, dual, np.random.default_rng(seed), threads)
    if mines_negatives:
        columns.index = columns.index or _inverted_index(design, len(table))
        solution.converge_on_hard_negatives(columns.index, tolerance)
    else:
        solution.converge(tolerance)
    return solution
