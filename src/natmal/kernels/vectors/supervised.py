"""fastText's supervised model: the mean of an example's rows is trained towards its label.

This is CBOW with the example as the bag, and takes the same steps. Here the gradient is the mean's true one, so each
of the n rows gets 1 / n of the hidden vector's step. Threads share the matrices without locks.
"""

import numpy as np

from natmal._support.arrays import CACHE_LINE_FLOATS, Array
from natmal.kernels.jit import kernel
from natmal.kernels.simd import Emitter, Index, Matrix, Row, Vector, vectorised
from natmal.kernels.vectors.pairs import list_path, score_pairs, update_and_set
from natmal.kernels.vectors.records import Paths, Workspace
from natmal.kernels.vectors.softmax_loss import softmax_step

_LOOK_AHEAD = 24  # rows
_MIXERS = np.uint32(0x7FEB352D), np.uint32(0x846CA68B)  # of the integer hash "lowbias32"


@kernel
def fill_uniform(out: Array, first: int, bound: float) -> None:
    """Numbers between -bound and bound: the hashes of ``first``, ``first + 1`` and so on."""
    scale = np.float32(bound * 2.0**-31)
    for at in range(len(out)):
        bits = np.uint32(first + at)
        bits = np.uint32((bits ^ np.uint32(bits >> np.uint32(16))) * _MIXERS[0])
        bits = np.uint32((bits ^ np.uint32(bits >> np.uint32(15))) * _MIXERS[1])
        out[at] = np.float32(np.int32(bits ^ np.uint32(bits >> np.uint32(16)))) * scale


@vectorised()
def _average(
    emit: Emitter, hidden: Matrix, at: Index, table: Matrix, rows: Row, start: Index, stop: Index, share: Vector
) -> None:
    """``hidden[at] += share * table[rows[start:stop]].sum(axis=0)``

    Most of the time goes on waiting for memory. Asking for one coming row at each step keeps it evenly busy.
    """
    total = hidden[at]
    for place in emit.loop(start, stop):
        coming = table[rows.index((place + _LOOK_AHEAD).at_most(rows.length - 1))]
        for column in emit.loop(0, table.width + (CACHE_LINE_FLOATS - 1), CACHE_LINE_FLOATS):
            coming.prefetch(column.at_most(table.width - 1))
        row = table[rows.index(place)]
        for column, lanes in emit.slices(table.width):
            total.store(column, row.load(column, lanes).times_plus(share.repeated(lanes), total.load(column, lanes)))


@vectorised()
def _add_to_rows(
    emit: Emitter, grads: Matrix, at: Index, table: Matrix, rows: Row, start: Index, stop: Index, share: Vector
) -> None:
    """``table[row] += share * grads[at] for row in rows[start:stop]``"""
    for column, lanes in emit.slices(table.width):
        step = grads[at].load(column, lanes) * share.repeated(lanes)
        for place in emit.loop(start, stop):
            row = table[rows.index(place)]
            row.store(column, row.load(column, lanes) + step)


@kernel
def train_examples(
    starts: Array,
    rows: Array,
    targets: Array,
    paths: Paths,
    softmax: bool,
    inputs: Array,
    outputs: Array,
    rates: tuple[float, float],
    space: Workspace,
) -> float:
    """Train on the bags ``rows[starts[i] : starts[i + 1]]`` in blocks as long as ``space.hidden``; return the loss.

    With ``softmax``, ``targets`` has each one's class. Otherwise it has each one's path: the output rows that take a
    logistic step.
    """
    hidden, grads, pairs, columns = space.hidden, space.grads, space.pairs, inputs.shape[1]
    loss = 0.0
    for begin in range(0, len(targets), len(hidden)):
        count = min(len(hidden), len(targets) - begin)
        rate = np.float32(rates[0] + (rates[1] - rates[0]) * begin / len(targets))
        hidden[:count] = 0
        for i in range(count):
            start, stop = starts[begin + i], starts[begin + i + 1]
            _average(hidden, i, inputs, rows, start, stop, 1 / max(stop - start, 1))
            if softmax:
                pairs.targets[i], pairs.starts[i + 1] = targets[begin + i], i + 1
            else:
                list_path(i, targets[begin + i], paths, space)
        if softmax:
            grads[:count] = 0
            loss += softmax_step(count, outputs, columns, rate, space)
        else:
            loss += score_pairs(hidden, outputs, count, columns, rate, space)
            steps, in_order = space.scores.values, pairs.rows[:count]
            update_and_set(steps, hidden, grads, in_order, pairs.starts, outputs, pairs.targets, columns, space.queue)
        for i in range(count):
            start, stop = starts[begin + i], starts[begin + i + 1]
            _add_to_rows(grads, i, inputs, rows, start, stop, 1 / max(stop - start, 1))
    return loss
