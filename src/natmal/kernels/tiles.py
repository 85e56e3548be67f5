"""The arithmetic of one update: a few hidden rows against a tile of up to six output rows.

With hidden rows H and output rows O, the scores are S = H Oᵀ. A loss turns S into G, its negative
gradient times the learning rate. Then H += G O and O += Gᵀ H, both from the old values.

Six is what fits in sixteen vector registers, the number that AVX2 has: the first product holds
2 x 6 sums, and the other two hold a slice of each output row and of its change.
"""

import math
from collections.abc import Callable, Iterator

from llvmlite import ir
from numba import types

from natmal.kernels.records import BADLY_WRONG, SCORE_LANES, TILE
from natmal.kernels.simd import LANES, Emitter, Index, Matrix, Row, Variable, Vector, vectorised

_UPDATE_LANES = (2 * LANES, LANES) if LANES == 16 else (LANES,)  # AVX-512 has twice the registers

# Chebyshev fits with relative errors under 1e-5: 2**x on [-1/2, 1/2], and log(1 + x) / x on [0, 1].
_EXP2 = (0.00966636852, 0.0559219758, 0.24022349, 0.693121045, 1.0)
_LOG1P_OVER_X = (-0.0234436558, 0.100139733, -0.209079536, 0.324849581, -0.499314652, 0.999990592)
_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves the nearest integer, biased as an exponent, in the low bits


def exp_minus(x: Vector) -> Vector:
    """exp(-x) for x >= 0. It stops at exp(-30), well above the slow denormal numbers."""
    power = x.if_below(30.0, x, 30.0) * -math.log2(math.e)
    rounded = power + _ROUNDER
    return (power - (rounded - _ROUNDER)).polynomial(_EXP2) * rounded.shifted_into_exponent()


def _totals(emit: Emitter, sums: list[Vector]) -> Vector:
    """One vector whose lane i is the sum over ``sums[i]``: a transposition that adds as it goes."""
    within_halves = (0, 2, 8, 10, 4, 6, 12, 14), (1, 3, 9, 11, 5, 7, 13, 15)
    across_halves = (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)
    level = [vector.folded(SCORE_LANES) for vector in sums]
    for left, right in (within_halves, within_halves, across_halves):
        level += [emit.zeros(SCORE_LANES)] * (len(level) % 2)
        level = [a.pick(left, b) + a.pick(right, b) for a, b in zip(level[::2], level[1::2], strict=True)]
    return level[0]


def dot_products(
    emit: Emitter, rows: list[Row], outputs: list[Row], width: Index, ragged: bool = False
) -> list[Vector]:
    """For each row, its dot products with the outputs. Unless ``ragged``, the width is a multiple of LANES."""
    # A sum waits four cycles for its previous step, so a few pairs each get several sums.
    pairs = len(rows) * len(outputs)
    wide = LANES * (4 if pairs <= 2 else 2 if pairs <= 4 else 1)
    totals = [[emit.zeros(wide)] * len(outputs)] * len(rows)
    start: Index | int = 0
    for step in dict.fromkeys((wide, LANES, 1 if ragged else LANES)):
        lanes = max(step, LANES)
        sums = [[Variable(total.folded(lanes)) for total in line] for line in totals]
        for column in emit.loop(start, width.round_down(step), step):
            slices = [row.load(column, step).padded(lanes) for row in rows]
            for j, out in enumerate(outputs):
                piece = out.load(column, step).padded(lanes)
                for line, row_slice in zip(sums, slices, strict=True):
                    line[j].add_product(row_slice, piece)
        start, totals = width.round_down(step), [[total.get() for total in line] for line in sums]
    return [_totals(emit, line) for line in totals]


def _chosen(emit: Emitter, output: Matrix, targets: Row, first: Index, last: Index) -> Iterator[list[Row]]:
    """The rows of the tile that starts at ``targets[first]``. The body is emitted for each size that it may have."""
    for size in emit.cases((last - first).at_most(TILE), range(TILE, 0, -1)):
        yield [output[targets.index(first + j)] for j in range(size)]


def _scorer(ragged: bool) -> Callable[..., None]:
    @vectorised()
    def score(
        emit: Emitter, scores: Matrix, at: Index, hidden: Matrix, slots: Row, output: Matrix, targets: Row, first: Index
    ) -> None:
        """``scores[at + i, j] = hidden[slots[i]] @ output[targets[first + j]]``"""
        width, paired = hidden.width.at_most(output.width), slots.length.round_down(2)
        for outputs in _chosen(emit, output, targets, first, targets.length):
            for start, stop, together in ((0, paired, 2), (paired, slots.length, 1)):
                for i in emit.loop(start, stop, together):
                    rows = [hidden[slots.index(i + r)] for r in range(together)]
                    for r, products in enumerate(dot_products(emit, rows, outputs, width, ragged)):
                        scores[at + i + r].store(0, products)

    return score


score_tile, score_unpadded_tile = _scorer(ragged=False), _scorer(ragged=True)


@vectorised()
def stake_tile(emit: Emitter, stakes: Matrix, at: Index, weights: Row, signs: Row, first: Index, last: Index) -> None:
    """``stakes[at + i, j] = weights[i] * signs[first + j]``, and zero beyond the tile."""
    sign = emit.first_lanes(signs.load(first, SCORE_LANES), (last - first).at_most(TILE))
    for i in emit.loop(0, weights.length):
        stakes[at + i].store(0, sign * weights.broadcast(i, SCORE_LANES))


@vectorised()
def score_fan(
    emit: Emitter,
    scores: Matrix,
    stakes: Matrix,
    at: Index,
    hidden: Matrix,
    slot: Index,
    output: Matrix,
    targets: Row,
    signs: Row,
    first: Index,
    last: Index,
) -> None:
    """The scores and stakes of a fan, which is a tile with one hidden row of weight one."""
    for outputs in _chosen(emit, output, targets, first, last):
        (products,) = dot_products(emit, [hidden[slot]], outputs, hidden.width.at_most(output.width))
        scores[at].store(0, products)
        stakes[at].store(0, emit.first_lanes(signs.load(first, SCORE_LANES), len(outputs)))


@vectorised(types.float32)
def logistic_steps(emit: Emitter, scores: Matrix, stakes: Matrix, rows: Index, rate: Vector) -> ir.Value:
    """Replace the first rows of scores by G, and return their weighted loss. One more row is scratch space.

    A stake is a question's weight, positive for yes and negative for no. With z = sign * score, the loss is
    -log σ(z) = max(-z, 0) + log(1 + exp(-|z|)), and its negative gradient is sign * σ(-z).

    A step that overshoots lengthens both rows, so that the next one overshoots more. word2vec ends that by skipping
    large scores. Here a step shrinks as 1 / |z| once z is below -BADLY_WRONG.
    """
    for spare in (scores, stakes):
        spare[rows].store(0, emit.zeros(SCORE_LANES))
    loss = Variable(emit.zeros())
    for at in emit.loop(0, rows * SCORE_LANES, LANES):
        score, stake = scores.flat().load(at), stakes.flat().load(at)
        z, step = stake.if_below(0.0, score * -1.0, score), stake * rate.pick([0] * LANES)
        small = exp_minus(abs(score))
        scores.flat().store(at, z.if_below(0.0, step, step * small) / (small + 1.0).larger(z * (-1 / BADLY_WRONG)))
        loss.add_product(small.polynomial(_LOG1P_OVER_X).times_plus(small, (abs(z) - z) * 0.5), abs(stake))
    return loss.get().total()


@vectorised()
def update_fan(
    emit: Emitter,
    steps: Matrix,
    at: Index,
    hidden: Matrix,
    slot: Index,
    output: Matrix,
    targets: Row,
    first: Index,
    last: Index,
) -> None:
    """As ``update_tile`` for one hidden row, where G stays in registers and there is nothing to sum."""
    for outputs in _chosen(emit, output, targets, first, last):
        row, gradients = hidden[slot], [steps[at].broadcast(j) for j in range(len(outputs))]
        for column in emit.loop(0, hidden.width.at_most(output.width), LANES):
            old = new = row.load(column)
            for out, gradient in zip(outputs, gradients, strict=True):
                piece = out.load(column)
                new = gradient.times_plus(piece, new)
                out.store(column, gradient.times_plus(old, piece))
            row.store(column, new)


@vectorised()
def update_tile(
    emit: Emitter,
    steps: Matrix,
    at: Index,
    hidden: Matrix,
    updated: Matrix,
    slots: Row,
    output: Matrix,
    targets: Row,
    first: Index,
) -> None:
    """``updated += G O`` and ``O += Gᵀ hidden``; ``updated`` may be ``hidden`` itself.

    Each change is added to a fresh load, which keeps both when a row is named twice.
    """
    width = hidden.width.at_most(output.width)
    for outputs in _chosen(emit, output, targets, first, targets.length):
        start: Index | int = 0
        for lanes in _UPDATE_LANES:
            for column in emit.loop(start, width.round_down(lanes), lanes):
                pieces = [out.load(column, lanes) for out in outputs]
                changes = [Variable(emit.zeros(lanes)) for _ in outputs]
                for i in emit.loop(0, slots.length):
                    slot = slots.index(i)
                    old, new = hidden[slot].load(column, lanes), updated[slot].load(column, lanes)
                    for j, (piece, change) in enumerate(zip(pieces, changes, strict=True)):
                        gradient = steps[at + i].broadcast(j, lanes)
                        new = gradient.times_plus(piece, new)
                        change.add_product(gradient, old)
                    updated[slot].store(column, new)
                for out, change in zip(outputs, changes, strict=True):
                    out.store(column, out.load(column, lanes) + change.get())
            start = width.round_down(lanes)
