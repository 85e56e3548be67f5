"""The cosines of one query with all rows of a matrix."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel
from natmal.kernels.simd import LANES, Emitter, Index, Matrix, Row, Variable, Vector, vectorised

_AHEAD_BYTES, _CACHE_LINE_BYTES = 4096, 64
_FLOAT_ROWS_TOGETHER, _CODE_ROWS_TOGETHER = 4, 8  # either way, eight sums are in flight
_TINY, _HUGE = 1e-37, 3e38  # a sum of squares outside these has underflowed or overflowed


def _lane_totals(sums: list[Vector]) -> Vector:
    """A vector whose lane i is the total of ``sums[i]``, for up to eight sums."""
    within_halves = (0, 2, 8, 10, 4, 6, 12, 14), (1, 3, 9, 11, 5, 7, 13, 15)
    across_halves = (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)
    level = [vector.folded(8) for vector in sums]
    level += [level[0]] * (8 - len(level))
    for left, right in (within_halves, within_halves, across_halves):
        level = [a.pick(left, b) + a.pick(right, b) for a, b in zip(level[::2], level[1::2], strict=True)]
    return level[0]


def _prefetch_after(emit: Emitter, first: Row, items: Index, item_bytes: int) -> None:
    for place in emit.loop(0, items, _CACHE_LINE_BYTES // item_bytes):
        first.prefetch(place + _AHEAD_BYTES // item_bytes, write=False)


@vectorised()
def _scan_codes(emit: Emitter, codes: Matrix, scales: Row, query: Row, out: Row) -> None:
    grouped = codes.height.round_down(_CODE_ROWS_TOGETHER)
    for start, stop, together in ((0, grouped, _CODE_ROWS_TOGETHER), (grouped, codes.height, 1)):
        for at in emit.loop(start, stop, together):
            _prefetch_after(emit, codes[at], codes.width * together, 1)
            rows = [codes[at + row] for row in range(together)]
            products = [Variable(emit.zeros()) for _ in rows]
            for column in emit.loop(0, codes.width, LANES):
                piece = query.load(column)
                for row, product in zip(rows, products, strict=True):
                    product.add_product(row.load(column), piece)
            totals = _lane_totals([product.get() for product in products])
            out.store(at, totals.pick(range(together)) * scales.load(at, together))


@vectorised()
def _scan_floats(emit: Emitter, vectors: Matrix, query: Row, out: Row) -> None:
    grouped = vectors.height.round_down(_FLOAT_ROWS_TOGETHER)
    for start, stop, together in ((0, grouped, _FLOAT_ROWS_TOGETHER), (grouped, vectors.height, 1)):
        for at in emit.loop(start, stop, together):
            rows = [vectors[at + row] for row in range(together)]
            products = [Variable(emit.zeros()) for _ in rows]
            squares = [Variable(emit.zeros()) for _ in rows]
            _prefetch_after(emit, rows[0], vectors.width * together, 4)
            first_column: Index | int = 0
            for lanes in (LANES, 4, 1):
                for column in emit.loop(first_column, vectors.width.round_down(lanes), lanes):
                    piece = query.load(column, lanes).padded(LANES)
                    for row, product, square in zip(rows, products, squares, strict=True):
                        values = row.load(column, lanes).padded(LANES)
                        product.add_product(values, piece)
                        square.add_product(values, values)
                first_column = vectors.width.round_down(lanes)
            totals = _lane_totals([each.get() for each in products + squares])
            squared_norms = totals.pick(range(together, 2 * together))
            cosines = totals.pick(range(together)) / squared_norms._call("llvm.sqrt")
            out.store(at, squared_norms.if_below(_TINY, 0.0, squared_norms.if_below(_HUGE, cosines, 0.0)))


@kernel
def scan_codes(codes: Array, scales: Array, query: Array, out: Array) -> None:
    """``out = (codes @ query) * scales``; the width is a multiple of 16."""
    _scan_codes(codes, scales, query, out)


@kernel
def scan_floats(vectors: Array, query: Array, out: Array) -> None:
    """``out = (vectors @ query) / norms``, in one pass that needs no stored norms. A zero or broken row gets 0."""
    _scan_floats(vectors, query, out)


@vectorised()
def _measure_rows(emit: Emitter, vectors: Matrix, largest: Row, squared_norms: Row) -> None:
    for at in emit.loop(0, vectors.height):
        row, peak, square = vectors[at], Variable(emit.zeros()), Variable(emit.zeros())
        first_column: Index | int = 0
        for lanes in (LANES, 1):
            for column in emit.loop(first_column, vectors.width.round_down(lanes), lanes):
                values = row.load(column, lanes).padded(LANES)
                peak.set(peak.get().larger(abs(values)))
                square.add_product(values, values)
            first_column = vectors.width.round_down(lanes)
        largest.store(at, peak.get().folded(1, Vector.larger))
        squared_norms.store(at, square.get().folded(1))


@kernel
def encode_rows(vectors: Array, codes: Array, scales: Array, spare: Array) -> None:
    """Round each row to int8, so that ``codes * scales[:, None]`` is near the unit vectors.

    ``codes`` starts as zeros, which a zero or broken row keeps. ``spare`` is as long as ``scales``.
    """
    largest, squared_norms = spare, scales
    _measure_rows(vectors, largest, squared_norms)
    for row in range(len(vectors)):
        if not _TINY <= squared_norms[row] < _HUGE:
            scales[row] = 0
            continue
        step = np.float32(127) / largest[row]
        scales[row] = 1 / (step * np.sqrt(squared_norms[row]))
        for column in range(vectors.shape[1]):
            codes[row, column] = np.int32(np.rint(vectors[row, column] * step))
