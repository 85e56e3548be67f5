"""Cosine search over one byte a number."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel
from natmal.kernels.records import SCORE_LANES
from natmal.kernels.simd import Emitter, Matrix, Row, vectorised
from natmal.kernels.tiles import dot_products

_AHEAD, _CACHE_LINE = 4096, 64  # bytes


@vectorised()
def _scan(emit: Emitter, codes: Matrix, scales: Row, query: Row, out: Row) -> None:
    grouped = codes.height.round_down(SCORE_LANES)
    for start, stop, together in ((0, grouped, SCORE_LANES), (grouped, codes.height, 1)):
        for at in emit.loop(start, stop, together):
            for place in emit.loop(0, codes.width * together, _CACHE_LINE):
                codes[at].prefetch(place + _AHEAD, write=False)
            (products,) = dot_products(emit, [query], [codes[at + row] for row in range(together)], codes.width)
            out.store(at, products.pick(range(together)) * scales.load(at, together))


@kernel
def scan(codes: Array, scales: Array, query: Array, out: Array) -> None:
    """``out = (codes @ query) * scales``; the width is a multiple of 16."""
    _scan(codes, scales, query, out)


@kernel
def encode_rows(vectors: Array, steps: Array, codes: Array) -> None:
    """``codes = round(vectors * steps[:, None])``"""
    for row in range(len(vectors)):
        for column in range(vectors.shape[1]):
            codes[row, column] = np.int32(np.rint(vectors[row, column] * steps[row]))
