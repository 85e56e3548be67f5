"""Dual coordinate descent for linear models, as in LIBLINEAR (Hsieh and others, 2008), on eight problems at once.

The problems share their examples, and each has a lane of a vector to itself: its own targets, penalty, held-out rows
and feature scales. One sweep over the features so serves eight classes, folds or settings.

With a scale s for each feature, a problem is to minimise ``|v|² / 2 + sum(loss(v · (s * x), y)) / (2 * penalty)``.
Its solution is ``w = s * v = s² * sum(dual * x)``. With the other duals fixed, the best change to one is
``-(w · x - y + penalty * dual) / (|s * x|² + penalty)``. That is all for squared error. For the squared hinge, the
dual also stops at zero where it would take the other sign than y.

A row of a weight table holds a feature's eight weights and then its eight squared scales, in one cache line.
"""

import numpy as np

from natmal._support.arrays import CACHE_LINE_FLOATS, Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.linear.records import LANES, Design, Dual, InvertedIndex
from natmal.kernels.simd import Emitter, Index, Matrix, Row, Variable, Vector, vectorised

WEIGHTS, SCALES = 0, LANES  # where they start in a table's row
_LOOK_AHEAD = 32  # features; their rows are fetched while earlier ones are added
_MIXER = 0x9E3779B1
_TINY = np.float32(1e-20)
_SAFE_MARGIN = np.float32(1.05)  # an example beyond this in every lane is left out of the following passes


@vectorised()
def _sum_sparse(emit: Emitter, out: Row, table: Matrix, features: Row, start: Index, stop: Index) -> None:
    """``out = table[features[start:stop], :LANES].sum(axis=0)``"""
    # Two sums, so that each addition need not wait for the one before.
    even, odd = Variable(emit.zeros(LANES)), Variable(emit.zeros(LANES))
    for at in emit.loop(start, (start + _LOOK_AHEAD).at_most(stop)):
        table[features.index(at)].prefetch(0, write=False)
    paired = start + (stop - start).round_down(2)
    for at in emit.loop(start, paired, 2):
        for total, place in ((even, at), (odd, at + 1)):
            table[features.index((place + _LOOK_AHEAD).at_most(stop - 1))].prefetch(0, write=False)
            total.set(total.get() + table[features.index(place)].load(0, LANES))
    for at in emit.loop(paired, stop):
        even.set(even.get() + table[features.index(at)].load(0, LANES))
    out.store(0, even.get() + odd.get())


@vectorised()
def _add_dense(emit: Emitter, out: Row, factor: Vector, table: Matrix, dense: Matrix, example: Index) -> None:
    """``out = factor * out + dense[example] @ table[:, :LANES]``, where the width of ``dense`` divides by four."""
    values = dense[example]
    totals = [Variable(emit.zeros(LANES)) for _ in range(4)]
    for at in emit.loop(0, dense.width, len(totals)):
        for offset, total in enumerate(totals):
            total.add_product(table[at + offset].load(WEIGHTS, LANES), values.broadcast(at + offset, LANES))
    first, second, third, fourth = (total.get() for total in totals)
    out.store(0, out.load(0, LANES).times_plus(factor.pick([0] * LANES), (first + second) + (third + fourth)))


def _step(row: Row, change: Vector) -> None:
    row.store(WEIGHTS, row.load(SCALES, LANES).times_plus(change, row.load(WEIGHTS, LANES)))


@vectorised()
def _update_sparse(
    emit: Emitter, table: Matrix, changes: Row, norm: Vector, features: Row, start: Index, stop: Index, coming: Index
) -> None:
    """These rows are in the cache by now, so memory is free to fetch those of the features from ``coming`` on."""
    change = changes.load(0, LANES) * norm.pick([0] * LANES)
    for at in emit.loop(start, stop):
        table[features.index((coming + at - start).at_most(features.length - 1))].prefetch(0, write=False)
        _step(table[features.index(at)], change)


@vectorised()
def _update_dense(emit: Emitter, table: Matrix, changes: Row, dense: Matrix, example: Index) -> None:
    change, values = changes.load(0, LANES), dense[example]
    for at in emit.loop(0, dense.width):
        _step(table[at], change * values.broadcast(at, LANES))


@vectorised()
def _add_to_rows(emit: Emitter, table: Matrix, values: Row, rows: Row, count: Index) -> None:
    addend = values.load(0, 2 * LANES)
    for at in emit.loop(0, count.at_most(_LOOK_AHEAD)):
        table[rows.index(at)].prefetch(0)
    for at in emit.loop(0, count):
        table[rows.index((at + _LOOK_AHEAD).at_most(count - 1))].prefetch(0)
        row = table[rows.index(at)]
        row.store(0, row.load(0, 2 * LANES) + addend)


@vectorised()
def _add_weights(emit: Emitter, out: Matrix, table: Matrix, features: Row, starts: Row, examples: Row) -> None:
    for place in emit.loop(0, features.length):
        feature, coming = features.index(place), features.index((place + _LOOK_AHEAD // 4).at_most(features.length - 1))
        table[coming].prefetch(WEIGHTS, write=False)
        examples.prefetch(starts.index(coming), write=False)
        weights = table[feature].load(WEIGHTS, LANES)
        for at in emit.loop(starts.index(feature), starts.index(feature + 1)):
            row = out[examples.index(at)]
            row.store(0, row.load(0, LANES) + weights)


@vectorised()
def _prefetch_example(emit: Emitter, features: Row, start: Index, stop: Index) -> None:
    for at in emit.loop(start, stop, CACHE_LINE_FLOATS):
        features.prefetch(at, write=False)


@helper
def _score(design: Design, table: Array, dense_table: Array, example: int, out: Array) -> None:
    _sum_sparse(out, table, design.features, design.starts[example], design.starts[example + 1])
    _add_dense(out, design.norms[example], dense_table, design.dense, example)


@vectorised()
def _start_rows(emit: Emitter, table: Matrix, scales: Matrix, factors: Row, first: Index, last: Index) -> None:
    factor = factors.load(0, LANES)
    for at in emit.loop(first, last):
        table[at].store(WEIGHTS, emit.zeros(LANES))
        table[at].store(SCALES, scales[at].load(0, LANES) * factor)


@kernel
def start_table(table: Array, scales: Array, factors: Array, first: int, last: int) -> None:
    """Give a range of features weights of zero, and the squared scales ``scales * factors``."""
    _start_rows(table, scales, factors, first, last)


@kernel
def mark_features(design: Design, examples: Array, marks: Array) -> None:
    for example in examples:
        for feature in design.features[design.starts[example] : design.starts[example + 1]]:
            marks[np.uint32(feature)] = True


@kernel
def score_examples(design: Design, table: Array, dense_table: Array, examples: Array, out: Array) -> None:
    for place in range(len(examples)):
        _score(design, table, dense_table, examples[place], out[place])


@kernel
def score_by_feature(
    design: Design, index: InvertedIndex, table: Array, dense_table: Array, features: Array, out: Array
) -> None:
    """Score every example by its dense features and some sparse ones. ``out`` starts as zeros."""
    _add_weights(out, table, features, index.starts, index.examples)
    for example in range(len(out)):
        _add_dense(out[example], design.norms[example], dense_table, design.dense, example)


@kernel
def sum_by_feature(
    design: Design, examples: Array, values: Array, table: Array, part: int, parts: int, scratch: Array
) -> None:
    """Add each example's row of ``values`` to the row of each of its sparse features.

    Threads share the table: each takes the features that leave ``part`` when divided by ``parts``, a power of two.
    ``scratch`` has room for any example's features.
    """
    for example in examples:
        count = 0
        for feature in design.features[design.starts[example] : design.starts[example + 1]]:
            scratch[np.uint64(count)] = feature
            count += feature & (parts - 1) == part
        _add_to_rows(table, values[example], scratch, count)


@kernel
def count_earlier(features: Array, starts: Array, slots: Array, out: Array) -> None:
    """For each of the examples' features, how often it stood earlier in its example. ``starts`` begins at zero.

    ``slots`` is a hash table of places in ``features``, filled with -1, a power of two long and over twice any example.
    """
    for example in range(len(starts) - 1):
        start, stop = starts[example], starts[example + 1]
        room = 64
        while room < min(16 * (stop - start), len(slots)):
            room *= 2
        for at in range(start, stop):
            feature = features[np.uint64(at)]
            slot = np.uint64(feature * _MIXER >> 16 & (room - 1))
            while slots[slot] >= start and features[slots[slot]] != feature:
                slot = np.uint64((slot + np.uint64(1)) & np.uint64(room - 1))
            out[np.uint64(at)] = out[slots[slot]] + 1 if slots[slot] >= start else 0
            slots[slot] = at


@kernel
def sum_by_example(design: Design, values: Array, first: int, last: int, out: Array) -> None:
    """For a range of examples, sum the rows of ``values`` that their sparse features have."""
    for example in range(first, last):
        _sum_sparse(out[example], values, design.features, design.starts[example], design.starts[example + 1])


@vectorised()
def _add_squares(emit: Emitter, out: Row, table: Matrix, dense: Matrix, example: Index) -> None:
    total, values = Variable(out.load(0, LANES)), dense[example]
    for at in emit.loop(0, dense.width):
        value = values.broadcast(at, LANES)
        total.add_product(table[at].load(SCALES, LANES), value * value)
    out.store(0, total.get())


@kernel
def add_dense_curvatures(design: Design, dense_table: Array, examples: Array, out: Array) -> None:
    """Add each example's ``|s * x|²`` over its dense features."""
    for example in examples:
        _add_squares(out[example], dense_table, design.dense, example)


@kernel
def descend(design: Design, table: Array, dense_table: Array, dual: Dual, order: Array, scratch: Array) -> int:
    """One pass over the examples in ``order``.

    Those that still matter are moved to the front of ``order``, and their number is returned. Rows 2 and 3 of
    ``scratch`` gather each lane's gain in the dual objective, doubled, and its loss.
    """
    scores, changes, gains, losses = scratch[0], scratch[1], scratch[2], scratch[3]
    kept = 0
    for place, example in enumerate(order):
        coming = order[min(place + 1, len(order) - 1)]
        _prefetch_example(design.features, design.starts[coming], design.starts[coming + 1])
        _score(design, table, dense_table, example, scores)
        moved = matters = False
        for lane in range(LANES):
            target, old, step = dual.targets[example, lane], dual.values[example, lane], dual.steps[example, lane]
            residual = scores[lane] - target
            grad = residual + dual.penalties[lane] * old
            new = old - step * grad
            new = np.float32(0) if dual.hinge & (new * target < 0) else new
            beyond_margin = dual.hinge & (scores[lane] * target > 1)
            safe = (step == 0) | (dual.hinge & (scores[lane] * target > _SAFE_MARGIN) & (new == 0))

            dual.values[example, lane] = new
            changes[lane] = new - old
            gains[lane] += (old - new) * (grad + grad + (new - old) / max(step, _TINY))
            losses[lane] += np.float32(0) if beyond_margin | (step == 0) else residual * residual
            moved |= new != old
            matters |= not safe
        if moved:
            start, stop = design.starts[example], design.starts[example + 1]
            _update_sparse(table, changes, design.norms[example], design.features, start, stop, design.starts[coming])
            _update_dense(dense_table, changes, design.dense, example)
        order[kept] = example
        kept += matters
    return kept
