"""One gradient step for each kind of loss. Hidden rows and output rows are both trained in place."""

import math

import numpy as np
from llvmlite import ir
from numba import types

from natmal.arrays import Array
from natmal.kernels.jit import helper
from natmal.kernels.records import SCORE_LANES, TILE
from natmal.kernels.simd import Emitter, Index, Matrix, Variable, Vector, vectorised
from natmal.kernels.tiles import exp_minus, logistic_steps, score_tile, update_tile

TILES_AT_ONCE = 3
Rows = Array | tuple[Array, Array]  # a matrix, or one with copies laid over its first rows


@helper
def logistic_step(
    hidden: Rows, slots: Array, weights: Array, output: Rows, targets: Array, signs: Array, rate: float, scores: Array
) -> float:
    """Ask each ``hidden[slots[i]]`` the yes-or-no questions ``output[targets]``; return the loss."""
    loss, weights = 0.0, weights[: len(slots)]
    # One row gives the processor too little to overlap, so it takes each stage for several tiles at once.
    span = TILE * (TILES_AT_ONCE if len(slots) == 1 else 1)
    for start in range(0, len(targets), span):
        some = targets[start : start + span]
        tiles = (len(some) + TILE - 1) // TILE
        for tile in range(tiles):
            score_tile(scores[tile:], hidden, slots, output, some[tile * TILE : (tile + 1) * TILE])
        for tile in range(tiles):
            size = min(TILE, len(some) - tile * TILE)
            loss += logistic_steps(scores[tile:], weights, signs[start + tile * TILE :], size, rate)
        for tile in range(tiles):
            update_tile(scores[tile:], hidden, hidden, slots, output, some[tile * TILE : (tile + 1) * TILE])
    return loss


@vectorised(types.float32)
def _highest(emit: Emitter, scores: Matrix, row: Index, stride: Index, classes: Index) -> ir.Value:
    best = Variable(scores[row].broadcast(0, SCORE_LANES))
    for tile in emit.loop(0, (classes + (TILE - 1)) // TILE):
        score = emit.first_lanes(
            scores[tile * stride + row].load(0, SCORE_LANES), (classes - tile * TILE).at_most(TILE), -math.inf
        )
        best.set(score.larger(best.get()))
    return best.get().folded(1, Vector.larger).total()


@vectorised(types.float32)
def _exponentiate(
    emit: Emitter, scores: Matrix, row: Index, stride: Index, classes: Index, highest: Vector
) -> ir.Value:
    total = Variable(emit.zeros(SCORE_LANES))
    for tile in emit.loop(0, (classes + (TILE - 1)) // TILE):
        cells = scores[tile * stride + row]
        powers = exp_minus(highest.pick([0] * SCORE_LANES) - cells.load(0, SCORE_LANES))
        powers = emit.first_lanes(powers, (classes - tile * TILE).at_most(TILE))
        cells.store(0, powers)
        total.set(total.get() + powers)
    return total.get().total()


@helper
def softmax_step(
    hidden: Array,
    updated: Array,
    answers: Array,
    starts: Array,
    output: Array,
    in_order: Array,
    rate: float,
    scores: Array,
) -> float:
    """Train each ``hidden[i]`` towards all of ``answers[starts[i] : starts[i + 1]]``; return the loss.

    With n answers, the loss is n log Σ exp(score) - Σ score[answer], and its negative gradient is
    (times named as an answer) - n softmax(score). The hidden rows' changes are added to ``updated``.
    """
    count, classes = len(starts) - 1, len(output)
    slots, tiles = in_order[:count], (classes + TILE - 1) // TILE
    for tile in range(tiles):
        score_tile(
            scores[tile * count :], hidden, slots, output, in_order[tile * TILE : min(classes, (tile + 1) * TILE)]
        )
    loss = 0.0
    for i in range(count):
        named = answers[starts[i] : starts[i + 1]]
        for answer in named:
            loss -= scores[answer // TILE * count + i, answer % TILE]
        highest = _highest(scores, i, count, classes)
        total = _exponentiate(scores, i, count, classes, highest)
        loss += len(named) * (highest + math.log(total))
        scale = np.float32(-rate * len(named) / total)
        for tile in range(tiles):
            for lane in range(SCORE_LANES):
                scores[tile * count + i, lane] *= scale
        for answer in named:
            scores[answer // TILE * count + i, answer % TILE] += rate
    for tile in range(tiles):
        targets = in_order[tile * TILE : min(classes, (tile + 1) * TILE)]
        update_tile(scores[tile * count :], hidden, updated, slots, output, targets)
    return loss
