"""Cosine search over one byte a number."""

import numpy as np
from llvmlite import ir
from numba import types

from natmal.arrays import Array
from natmal.kernels.jit import kernel
from natmal.kernels.simd import LANES, Emitter, Index, Matrix, Row, Variable, vectorised

_AHEAD = 2048  # bytes


@vectorised(types.float32)
def _dot(emit: Emitter, codes: Matrix, at: Index, query: Row) -> ir.Value:
    row, total, start = codes[at], Variable(emit.zeros(4 * LANES)), codes.width.round_down(4 * LANES)
    for column in emit.loop(0, start, 4 * LANES):
        row.prefetch(column + _AHEAD, write=False)
        total.add_product(row.load(column, 4 * LANES), query.load(column, 4 * LANES))
    rest = Variable(total.get().folded(LANES))
    for column in emit.loop(start, codes.width, LANES):
        rest.add_product(row.load(column), query.load(column))
    return rest.get().total()


@kernel
def scan(codes: Array, scales: Array, query: Array, out: Array) -> None:
    """``out = (codes @ query) * scales``; the width is a multiple of 16."""
    for row in range(len(codes)):
        out[row] = _dot(codes, row, query) * scales[row]


@kernel
def encode_rows(vectors: Array, steps: Array, codes: Array) -> None:
    """``codes = round(vectors * steps[:, None])``"""
    for row in range(len(vectors)):
        for column in range(vectors.shape[1]):
            codes[row, column] = np.int32(np.rint(vectors[row, column] * steps[row]))
