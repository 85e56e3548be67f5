"""Dual coordinate descent for linear models, as in LIBLINEAR (Hsieh and others, 2008), on eight problems at once.

The problems share their examples, and each has a lane of a vector to itself: its own targets, penalty, held-out rows
and feature scales. One sweep over the features so serves eight classes, folds or settings.

With a scale s for each feature, a problem is to minimise ``|v|² / 2 + sum(loss(v · (s * x), y)) / (2 * penalty)``.
Its solution is ``w = s * v = s² * sum(dual * x)``. With the other duals fixed, the best change to one is
``-(w · x - y + penalty * dual) / (|s * x|² + penalty)``. That is all for squared error. For the squared hinge, the
dual also stops at zero where it would take the other sign than y.

Texts share few n-grams, so a mini-batch of them can be scored before any of them updates the sparse weights (Takáč and
others, 2013). Threads can then divide the features. In a round, each part of the features is updated by the last batch
and gives its share of the next batch's scores. One thread adds up the shares, and changes the duals and the dense
weights row by row.

Similar rows in one batch each make the step that all of them need, and so undo each other's gains. The update measures
this, and the batches shrink, down to single rows. A batch that gains nothing is taken back, so the dual objective
always rises.
"""

from llvmlite import ir
from numba import types

from natmal._support.arrays import CACHE_LINE_FLOATS, Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.linear.records import (
    BATCH_GAINS,
    BATCH_LOSSES,
    GAINS,
    LANES,
    LAST_START,
    LOSSES,
    MOVED,
    SCALES,
    SCORES,
    START,
    STOP,
    WEIGHTS,
    Design,
    Dual,
    Pass,
)
from natmal.kernels.linear.sums import add_dense, prefetch_rows, span_of, sum_sparse
from natmal.kernels.rounds import ENDED, claim, close, finish, next_round
from natmal.kernels.simd import Emitter, Index, Matrix, Row, Variable, Vector, vectorised

_NEAR, _FAR = 2, 8  # how many examples ahead their weights are fetched, and what is needed to find those
_TINY = 1e-20
_SAFE_MARGIN = 1.05  # an example beyond this in every lane is left out of the following passes
_HALVED_ABOVE, _TAKEN_BACK_ABOVE = 0.5, 0.9  # the share of a batch's gain that its rows undo
_ROUNDING_NOISE = 1e-10  # in a gain

# Adding and subtracting this rounds a weight to a multiple of 2 ** -36. Sums of such weights are exact in float64, so
# the model is the same however the threads divide the features.
_ROUNDER = 1.5 * 2**-12


@vectorised()
def _prefetch(emit: Emitter, values: Row, at: Index) -> None:
    values.prefetch(at, write=False)


@vectorised()
def _prefetch_all(emit: Emitter, values: Row) -> None:
    for at in emit.loop(0, values.length + (CACHE_LINE_FLOATS - 1), CACHE_LINE_FLOATS):
        values.prefetch(at, write=False)


def _step(row: Row, change: Vector) -> Vector:
    """Update a feature's weights, and give them as they were."""
    weights = row.load(WEIGHTS, LANES)
    row.store(WEIGHTS, row.load(SCALES, LANES).times_plus(change, weights) + _ROUNDER - _ROUNDER)
    return weights


@vectorised()
def _update_sparse(emit: Emitter, sums_before: Row, table: Matrix, changes: Row, norm: Vector, features: Row) -> None:
    change = changes.load(0, LANES) * norm.repeated(LANES)
    total = Variable(emit.zeros(LANES).as_doubles())
    for at in emit.loop(0, features.length):
        total.set(total.get() + _step(table[features.index(at)], change).as_doubles())
    sums_before.store(0, total.get())


@vectorised()
def _update_dense(emit: Emitter, table: Matrix, changes: Row, values: Row) -> None:
    change = changes.load(0, LANES)
    for at in emit.loop(0, values.length):
        _step(table[at], change * values.broadcast(at, LANES))


@helper
def _update_part(design: Design, table: Array, state: Pass, part: int) -> None:
    """Each step was chosen for the weights as they were scored. What they have moved since is lost from its gain."""
    first, last = state.edges[part], state.edges[part + 1]
    undone, current = state.undone[part, :LANES], state.undone[part, LANES:]
    undone[:] = 0
    for step in range(state.batch[MOVED]):
        example, place = state.moved[step]
        changes, norm = state.changes[step], design.norms[example]
        _update_sparse(current, table, changes, norm, design.features[span_of(design, example, first, last)])
        for lane in range(LANES):
            undone[lane] += 2 * changes[lane] * norm * (current[lane] - state.sums[part, place, lane])


@helper
def _example_at(state: Pass, place: int) -> int:
    return state.order[min(place, len(state.order) - 1)]


@helper
def _score_part(design: Design, table: Array, state: Pass, part: int) -> None:
    first, last = state.edges[part], state.edges[part + 1]
    start = state.batch[START]
    for place in range(start, state.batch[STOP]):
        near, far = _example_at(state, place + _NEAR), _example_at(state, place + _FAR)
        farthest = _example_at(state, place + 2 * _FAR)
        _prefetch(design.starts, farthest * design.stripes + first)
        _prefetch(design.starts, farthest * design.stripes + last)
        _prefetch_all(design.features[span_of(design, far, first, last)])
        prefetch_rows(table, design.features[span_of(design, near, first, last)])
        features = design.features[span_of(design, state.order[place], first, last)]
        sum_sparse(state.sums[part, place - start], table, features)


@vectorised(types.float32)
def _step_duals(
    emit: Emitter, changes: Row, totals: Matrix, targets: Row, values: Row, steps: Row, penalties: Row, hinge: Vector
) -> ir.Value:
    """Change one example's duals. The result is above zero if the example still matters in any lane."""
    rows = totals[SCORES], targets, values, steps, penalties
    score, target, old, step, penalty = (row.load(0, LANES) for row in rows)
    side = target * hinge.repeated(LANES)  # zero for the squared error, which has no margin
    residual, margin = score - target, score * side
    grad = residual + penalty * old
    unbounded = old - step * grad
    new = (unbounded * side).if_below(0.0, 0.0, unbounded)
    change = new - old
    values.store(0, new)
    changes.store(0, change)

    def unless_held_out(value: Vector) -> Vector:
        return step.if_below(_TINY, 0.0, value)

    gain = (old - new) * (grad + grad + change / step)
    loss = margin.if_below(1.0, residual * residual, 0.0)
    for total, value in ((totals[BATCH_GAINS], gain), (totals[BATCH_LOSSES], loss)):
        total.store(0, total.load(0, LANES) + unless_held_out(value))
    return unless_held_out(margin.if_below(_SAFE_MARGIN, 1.0, abs(new))).total()


@vectorised(types.float32)
def _sum_of_sizes(emit: Emitter, values: Row) -> ir.Value:
    return abs(values.load(0, LANES)).total()


@helper
def _add_up(by_part: Array, lane: int) -> float:
    total = 0.0
    for values in by_part:
        total += values[lane]
    return total


@helper
def _step_batch(design: Design, dense_table: Array, dual: Dual, state: Pass) -> None:
    scores, start = state.totals[SCORES], state.batch[START]
    moved_count = 0
    for place in range(start, state.batch[STOP]):
        later = _example_at(state, place + _FAR)
        for values in (dual.targets, dual.values, dual.steps, design.dense):
            _prefetch(values[later], 0)
        _prefetch(design.norms, later)

        example, changes = state.order[place], state.changes[moved_count]
        for lane in range(LANES):
            scores[lane] = _add_up(state.sums[:, place - start], lane)
        add_dense(scores, design.norms[example], dense_table, design.dense, example)
        targets, values, steps = dual.targets[example], dual.values[example], dual.steps[example]
        state.matters[place] = (
            _step_duals(changes, state.totals, targets, values, steps, dual.penalties, dual.hinge) > 0
        )
        if _sum_of_sizes(changes) > 0:
            _update_dense(dense_table, changes, design.dense[example])
            state.moved[moved_count] = example, place - start
            moved_count += 1
    state.batch[MOVED] = moved_count


@helper
def _undid(state: Pass, share: float) -> bool:
    """Whether, in any lane, the last batch's rows undid more than this share of their gain."""
    too_much = False
    for lane in range(LANES):
        too_much |= _add_up(state.undone, lane) > share * state.totals[BATCH_GAINS, lane] + _ROUNDING_NOISE
    return too_much and state.batch[START] - state.batch[LAST_START] > 1


@helper
def _take_back(design: Design, dense_table: Array, dual: Dual, state: Pass) -> None:
    """Reverse the last batch. The sparse weights follow in the next round."""
    for step in range(state.batch[MOVED]):
        example, changes = state.moved[step, 0], state.changes[step]
        for lane in range(LANES):
            changes[lane] = -changes[lane]
            dual.values[example, lane] += changes[lane]
        _update_dense(dense_table, changes, design.dense[example])
    state.totals[BATCH_GAINS] = state.totals[BATCH_LOSSES] = 0


@helper
def _keep(totals: Array) -> None:
    for lane in range(LANES):
        totals[GAINS, lane] += totals[BATCH_GAINS, lane]
        totals[LOSSES, lane] += totals[BATCH_LOSSES, lane]
    totals[BATCH_GAINS] = totals[BATCH_LOSSES] = 0


@helper
def _close_round(design: Design, dense_table: Array, dual: Dual, state: Pass) -> bool:
    """Judge the last batch, step the one that has been scored, and choose the next. True if the pass is over."""
    last_start, start, stop = state.batch[LAST_START], state.batch[START], state.batch[STOP]
    if _undid(state, _TAKEN_BACK_ABOVE):
        _take_back(design, dense_table, dual, state)
        state.batch[START], state.batch[STOP] = last_start, (last_start + start) // 2
        return False
    size = stop - start
    next_size = (size + 1) // 2 if _undid(state, _HALVED_ABOVE) else min(size + size // 8 + 1, len(state.changes))
    _keep(state.totals)
    _step_batch(design, dense_table, dual, state)
    state.batch[LAST_START], state.batch[START] = start, stop
    state.batch[STOP] = min(stop + next_size, len(state.order))
    return size == 0


@kernel
def descend(design: Design, table: Array, dense_table: Array, dual: Dual, state: Pass, own_part: int) -> None:
    """Make a pass, together with the threads that call this for the other parts. Each tries its own part first."""
    parts = len(state.sums)
    number = next_round(state.board, 0)
    while number != ENDED:
        for offset in range(parts):
            part = (own_part + offset) % parts
            if claim(state.board, number, part):
                _update_part(design, table, state, part)
                _score_part(design, table, state, part)
                if finish(state.board, number):
                    close(state.board, number, _close_round(design, dense_table, dual, state))
        number = next_round(state.board, number)
