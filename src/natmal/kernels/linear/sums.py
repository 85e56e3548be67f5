"""Sums over a design's rows and columns, in eight lanes: all that the linear solver needs besides the descent."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.linear.records import LANES, SCALES, WEIGHTS, Design, InvertedIndex
from natmal.kernels.simd import Emitter, Index, Matrix, Row, Variable, Vector, vectorised

_FEATURES_AHEAD = 8
_MIXER = 0x9E3779B1


@helper
def span_of(design: Design, example: int, first_stripe: int, last_stripe: int) -> slice:
    """Where an example's features of some stripes are."""
    row = example * design.stripes
    return slice(design.starts[row + first_stripe], design.starts[row + last_stripe])


@vectorised()
def prefetch_rows(emit: Emitter, table: Matrix, features: Row) -> None:
    """A table is far larger than the caches. Asking for an example's rows ahead of time nearly doubles the speed."""
    for at in emit.loop(0, features.length):
        table[features.index(at)].prefetch(0)


@vectorised()
def sum_sparse(emit: Emitter, out: Row, table: Matrix, features: Row) -> None:
    """``out = table[features, :LANES].sum(axis=0, dtype=float64)``"""
    total = Variable(emit.zeros(LANES).as_doubles())
    for at in emit.loop(0, features.length):
        total.set(total.get() + table[features.index(at)].load(0, LANES).as_doubles())
    out.store(0, total.get())


@vectorised()
def add_dense(emit: Emitter, out: Row, factor: Vector, table: Matrix, dense: Matrix, example: Index) -> None:
    """``out = factor * out + dense[example] @ table[:, :LANES]``, where the width of ``dense`` divides by four."""
    values = dense[example]
    totals = [Variable(emit.zeros(LANES)) for _ in range(4)]
    for at in emit.loop(0, dense.width, len(totals)):
        for offset, total in enumerate(totals):
            total.add_product(table[at + offset].load(WEIGHTS, LANES), values.broadcast(at + offset, LANES))
    first, second, third, fourth = (total.get() for total in totals)
    out.store(0, out.load(0, LANES).times_plus(factor.pick([0] * LANES), (first + second) + (third + fourth)))


@kernel
def sum_by_example(design: Design, table: Array, examples: Array, out: Array) -> None:
    """For each example, sum the first lanes of the rows that its sparse features have. ``out`` holds float64."""
    for place, example in enumerate(examples):
        coming = examples[min(place + 1, len(examples) - 1)]
        prefetch_rows(table, design.features[span_of(design, coming, 0, design.stripes)])
        sum_sparse(out[place], table, design.features[span_of(design, example, 0, design.stripes)])


@kernel
def finish_scores(design: Design, dense_table: Array, examples: Array, sums: Array) -> None:
    """Turn the sums of the examples' sparse weights into their scores."""
    for place, example in enumerate(examples):
        add_dense(sums[place], design.norms[example], dense_table, design.dense, example)


@vectorised()
def _add_weights(emit: Emitter, out: Matrix, table: Matrix, features: Row, starts: Row, examples: Row) -> None:
    for place in emit.loop(0, features.length):
        feature, coming = features.index(place), features.index((place + _FEATURES_AHEAD).at_most(features.length - 1))
        table[coming].prefetch(WEIGHTS, write=False)
        examples.prefetch(starts.index(coming), write=False)
        weights = table[feature].load(WEIGHTS, LANES)
        for at in emit.loop(starts.index(feature), starts.index(feature + 1)):
            row = out[examples.index(at)]
            row.store(0, row.load(0, LANES) + weights)


@kernel
def sum_through_index(index: InvertedIndex, table: Array, features: Array, out: Array) -> None:
    """Add the weights of some sparse features to every example that has them."""
    _add_weights(out, table, features, index.starts, index.examples)


@vectorised()
def _add_to_rows(emit: Emitter, table: Matrix, values: Row, features: Row) -> None:
    addend = values.load(0, 2 * LANES)
    for at in emit.loop(0, features.length):
        row = table[features.index(at)]
        row.store(0, row.load(0, 2 * LANES) + addend)


@kernel
def sum_by_feature(design: Design, examples: Array, values: Array, table: Array, first: int, last: int) -> None:
    """Add each example's row of ``values`` to the row of each of its features in a range of stripes."""
    for place, example in enumerate(examples):
        coming = examples[min(place + 2, len(examples) - 1)]
        prefetch_rows(table, design.features[span_of(design, coming, first, last)])
        _add_to_rows(table, values[example], design.features[span_of(design, example, first, last)])


@kernel
def mark_features(design: Design, examples: Array, marks: Array, first: int, last: int) -> None:
    """Mark the examples' features in a range of stripes."""
    for example in examples:
        for feature in design.features[span_of(design, example, first, last)]:
            marks[np.uint32(feature)] = True


@vectorised()
def _start_rows(emit: Emitter, table: Matrix, scales: Matrix, factors: Row) -> None:
    factor = factors.load(0, LANES)
    for at in emit.loop(0, table.height):
        table[at].store(WEIGHTS, emit.zeros(LANES))
        table[at].store(SCALES, scales[at].load(0, LANES) * factor)


@kernel
def start_table(table: Array, scales: Array, factors: Array) -> None:
    """Give the features weights of zero, and the squared scales ``scales * factors``."""
    _start_rows(table, scales, factors)


@kernel
def add_up_models(table: Array, features: Array, first_lanes: Array, shares: Array, out: Array) -> None:
    """Add some features' weights in several models to ``out``. A model has a lane for each column of ``out``."""
    for place, feature in enumerate(features):
        for model, first_lane in enumerate(first_lanes):
            for column in range(out.shape[1]):
                out[place, column] += shares[model] * table[feature, first_lane + column]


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
