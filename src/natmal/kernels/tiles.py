"""The arithmetic of one update: a few hidden rows against a tile of up to six output rows.

With hidden rows H and output rows O, the scores are S = H Oᵀ. A loss turns S into G, its negative
gradient times the learning rate. Then H += G O and O += Gᵀ H, both from the old values.

Six is what fits in sixteen vector registers, the number that AVX2 has: the first product holds
2 x 6 sums, and the other two hold a slice of each output row and of its change.
"""

import math

from llvmlite import ir
from numba import types

from natmal.kernels.records import SCORE_LANES, TILE
from natmal.kernels.simd import LANES, Emitter, Index, Matrix, Row, Variable, Vector, vectorised

_SIZES = range(TILE, 0, -1)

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


def _products(emit: Emitter, rows: list[Row], outputs: list[Row], width: Index) -> list[list[Vector]]:
    """For each pair of a row and an output, a vector whose lanes add up to their dot product."""
    # A sum waits four cycles for its previous step, so a few pairs each get several sums.
    pairs = len(rows) * len(outputs)
    wide = LANES * (4 if pairs <= 2 else 2 if pairs <= 4 else 1)
    totals = [[emit.zeros(wide)] * len(outputs)] * len(rows)
    start: Index | int = 0
    for lanes in dict.fromkeys((wide, LANES)):
        sums = [[Variable(total.folded(lanes)) for total in line] for line in totals]
        for column in emit.loop(start, width.round_down(lanes), lanes):
            slices = [row.load(column, lanes) for row in rows]
            for j, out in enumerate(outputs):
                piece = out.load(column, lanes)
                for line, row_slice in zip(sums, slices, strict=True):
                    line[j].add_product(row_slice, piece)
        start, totals = width.round_down(lanes), [[total.get() for total in line] for line in sums]
    return totals


@vectorised()
def score_tile(emit: Emitter, scores: Matrix, hidden: Matrix, slots: Row, output: Matrix, targets: Row) -> None:
    """``scores[i, j] = hidden[slots[i]] @ output[targets[j]]``"""
    width, paired = hidden.width.at_most(output.width), slots.length.round_down(2)
    for size in emit.cases(targets.length, _SIZES):
        outputs = [output[targets.index(j)] for j in range(size)]
        for start, stop, together in ((0, paired, 2), (paired, slots.length, 1)):
            for i in emit.loop(start, stop, together):
                rows = [hidden[slots.index(i + r)] for r in range(together)]
                for r, sums in enumerate(_products(emit, rows, outputs, width)):
                    scores[i + r].store(0, _totals(emit, sums))


@vectorised(types.float32)
def logistic_steps(emit: Emitter, scores: Matrix, weights: Row, signs: Row, size: Index, rate: Vector) -> ir.Value:
    """Replace the scores of ``len(weights)`` hidden rows by G, and return their weighted loss.

    A sign is +1 for yes and -1 for no. With z = sign * score, the loss is
    -log σ(z) = max(-z, 0) + log(1 + exp(-|z|)), and its negative gradient is sign * σ(-z).
    """
    sign = emit.first_lanes(signs.load(0, SCORE_LANES), size)
    signed_rate = sign * rate.pick([0] * SCORE_LANES)
    loss = Variable(emit.zeros(SCORE_LANES))
    for i in emit.loop(0, weights.length):
        weight = weights.broadcast(i, SCORE_LANES)
        z, step = scores[i].load(0, SCORE_LANES) * sign, signed_rate * weight
        small = exp_minus(abs(z))
        scores[i].store(0, z.if_below(0.0, step, step * small) / (small + 1.0))
        loss.add_product(small.polynomial(_LOG1P_OVER_X).times_plus(small, (abs(z) - z) * 0.5), weight)
    return (loss.get() * abs(sign)).total()


@vectorised()
def update_tile(
    emit: Emitter, steps: Matrix, hidden: Matrix, updated: Matrix, slots: Row, output: Matrix, targets: Row
) -> None:
    """``updated += G O`` and ``O += Gᵀ hidden``; ``updated`` may be ``hidden`` itself.

    Each change is added to a fresh load, which keeps both when a row is named twice.
    """
    width = hidden.width.at_most(output.width)
    for size in emit.cases(targets.length, _SIZES):
        outputs = [output[targets.index(j)] for j in range(size)]
        for alone in emit.either(slots.length, equals=1):
            if alone:  # G stays in registers, and there is nothing to sum
                source, target = hidden[slots.index(0)], updated[slots.index(0)]
                gradients = [steps[0].broadcast(j) for j in range(size)]
                for column in emit.loop(0, width, LANES):
                    old, new = source.load(column), target.load(column)
                    for out, gradient in zip(outputs, gradients, strict=True):
                        piece = out.load(column)
                        new = gradient.times_plus(piece, new)
                        out.store(column, gradient.times_plus(old, piece))
                    target.store(column, new)
                continue
            for column in emit.loop(0, width, LANES):
                pieces = [out.load(column) for out in outputs]
                changes = [Variable(emit.zeros()) for _ in outputs]
                for i in emit.loop(0, slots.length):
                    slot = slots.index(i)
                    old, new = hidden[slot].load(column), updated[slot].load(column)
                    for j in range(size):
                        gradient = steps[i].broadcast(j)
                        new = gradient.times_plus(pieces[j], new)
                        changes[j].add_product(gradient, old)
                    updated[slot].store(column, new)
                for out, change in zip(outputs, changes, strict=True):
                    out.store(column, out.load(column) + change.get())
