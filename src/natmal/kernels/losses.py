"""One gradient step for each kind of loss. Hidden rows and output rows are both trained in place."""

import math

import numpy as np
from llvmlite import ir
from numba import types

from natmal._support.arrays import Array
from natmal.kernels.fetching import fetch_rows
from natmal.kernels.jit import helper
from natmal.kernels.records import QUESTIONS_AT_ONCE, SCORE_LANES, TILE, Rows, Sheet
from natmal.kernels.simd import Emitter, Index, Matrix, Variable, Vector, vectorised
from natmal.kernels.tiles import exp_minus, logistic_steps, score_fan, score_tile, stake_tile, update_fan, update_tile


@helper
def logistic_step(
    hidden: Rows, slots: Array, weights: Array, output: Rows, targets: Array, signs: Array, rate: float, sheet: Sheet
) -> float:
    """Ask every ``hidden[slots[i]]`` the same yes-or-no questions ``output[targets]``; return the loss."""
    (scores, stakes, queue), tiles = sheet, (len(targets) + TILE - 1) // TILE
    for tile in range(tiles):
        fetch_rows(queue, 3)
        score_tile(scores, tile * len(slots), hidden, slots, output, targets, tile * TILE)
        stake_tile(stakes, tile * len(slots), weights[: len(slots)], signs, tile * TILE, len(targets))
    loss = logistic_steps(scores, stakes, tiles * len(slots), rate)
    for tile in range(tiles):
        fetch_rows(queue, 3)
        update_tile(scores, tile * len(slots), hidden, hidden, slots, output, targets, tile * TILE)
    return loss


@helper
def fan_step(
    hidden: Rows,
    slots: Array,
    output: Rows,
    targets: Array,
    signs: Array,
    firsts: Array,
    lasts: Array,
    rate: float,
    sheet: Sheet,
) -> float:
    """Ask each ``hidden[slots[i]]`` its own questions, ``output[targets[firsts[i] : lasts[i]]]``; return the loss."""
    scores, stakes, queue = sheet
    loss, done, longest = 0.0, 0, 1
    while done < longest:
        at = 0
        for i in range(len(slots)):
            first, last = firsts[i] + done, min(lasts[i], firsts[i] + done + QUESTIONS_AT_ONCE)
            longest = max(longest, lasts[i] - firsts[i])
            while first < last:
                fetch_rows(queue, 1)
                score_fan(scores, stakes, at, hidden, slots[i], output, targets, signs, first, last)
                first, at = first + TILE, at + 1
        loss += logistic_steps(scores, stakes, at, rate)
        at = 0
        for i in range(len(slots)):
            first, last = firsts[i] + done, min(lasts[i], firsts[i] + done + QUESTIONS_AT_ONCE)
            while first < last:
                fetch_rows(queue, 1)
                update_fan(scores, at, hidden, slots[i], output, targets, first, last)
                first, at = first + TILE, at + 1
        done += QUESTIONS_AT_ONCE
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
    sheet: Sheet,
) -> float:
    """Train each ``hidden[i]`` towards all of ``answers[starts[i] : starts[i + 1]]``; return the loss.

    With n answers, the loss is n log Σ exp(score) - Σ score[answer], and its negative gradient is
    (times named as an answer) - n softmax(score). The hidden rows' changes are added to ``updated``.
    """
    count, classes, scores = len(starts) - 1, len(output), sheet.scores
    slots, tiles = in_order[:count], (classes + TILE - 1) // TILE
    for tile in range(tiles):
        score_tile(scores, tile * count, hidden, slots, output, in_order[:classes], tile * TILE)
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
        update_tile(scores, tile * count, hidden, updated, slots, output, in_order[:classes], tile * TILE)
    return loss
