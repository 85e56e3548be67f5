"""Exact nearest neighbours by cosine.

A fast pass finds every row that could be among the best, and only those are scored exactly. So a
query gives the same answer alone and in a batch, whichever fast pass served it.
"""

import threading
from functools import cached_property

import numpy as np

from natmal._support.arrays import Array, norms_of, padded
from natmal._support.parallel import in_parts

# Numbers in a matrix. A small one stays in a core's own cache, where BLAS is as fast; a large one is worth threads.
_CACHED, _LARGE = 1 << 18, 1 << 23
_WORTH_A_KERNEL = 1 << 29  # floats that take about as long to read as a kernel does to load
_ROUNDING = 1e-5
_SCORES_AT_A_TIME, _QUERIES_AT_A_TIME = 1 << 22, 1024
_GROUP = 64


def _inverse(values: Array) -> Array:
    """1 / values, or zero where that means nothing: a zero or broken row is then similar to nothing."""
    return np.divide(1, values, out=np.zeros_like(values), where=(values > 1e-30) & (values < np.inf))


def _floor(scores: Array, count: int) -> Array:
    """Along the last axis, a value that at least ``count`` of the scores reach."""
    groups = scores.shape[-1] // _GROUP
    if groups >= 8 * count:
        scores = scores[..., : groups * _GROUP].reshape(*scores.shape[:-1], _GROUP, groups).max(axis=-2)
    else:
        scores = scores.copy()
    scores.partition(-count)
    return scores[..., -count]


class CosineIndex:
    def __init__(self, vectors: Array) -> None:
        self._source = vectors
        self._probe = vectors[:, 0].copy(), vectors[:: len(vectors) // 4 + 1].tobytes()
        self._vectors = np.ascontiguousarray(vectors, np.float32)
        self._lock, self._floats_read = threading.Lock(), 0

    def is_current(self) -> bool:
        """Whether the matrix is unchanged: one column shows a changed row, and a few rows a changed column."""
        vectors, (column, rows), same = self._source, self._probe, []

        def compare(part: slice) -> None:
            same.append(vectors[part, 0].tobytes() == column[part].tobytes())

        in_parts(compare, 0, len(vectors), vectors.size >= _LARGE)
        return all(same) and vectors[:: len(vectors) // 4 + 1].tobytes() == rows

    @cached_property
    def norms(self) -> Array:
        return norms_of(self._vectors)

    @cached_property
    def _inverse_norms(self) -> Array:
        if not np.isfinite(self.norms).all():
            self._vectors = np.where(np.isfinite(self.norms)[:, None], self._vectors, np.float32(0))
        return _inverse(self.norms)

    @cached_property
    def _bytes(self) -> tuple[Array, Array, float]:
        """The rows as int8, their scales, and a bound on the error of a cosine taken from them."""
        from natmal.kernels.scan import encode_rows

        inverse_norms, vectors = self._inverse_norms, self._vectors
        codes, steps = (np.zeros((len(vectors), padded(vectors.shape[1])), np.int8), np.empty(len(vectors), np.float32))

        def encode(part: slice) -> None:
            steps[part] = 127 * _inverse(np.maximum(vectors[part].max(axis=1), -vectors[part].min(axis=1)))
            encode_rows(vectors[part], steps[part], codes[part])

        in_parts(encode, 0, len(vectors))
        scales = _inverse(steps) * inverse_norms
        return codes, scales, float(scales.max()) / 2  # for each unit of the query's absolute sum

    def units(self) -> Array:
        """Each row at length one, in the matrix's own precision if that is higher."""
        return self._inverse_norms[:, None] * self._source

    def cosines(self, queries: Array, start: int = 0, stop: int | None = None) -> Array:
        """The cosine of a unit vector, or of each of several, with each row."""
        scale = self._inverse_norms[start:stop]
        scores = queries.astype(np.float32, copy=False).dot(self._vectors[start:stop].T)
        scores *= scale
        return scores

    def _repays_bytes(self, rows: int) -> bool:
        """Whether single queries have now read so many floats that keeping the rows as bytes too would pay."""
        numbers = rows * self._vectors.shape[1]
        self._floats_read += numbers
        return numbers >= _LARGE or (numbers >= _CACHED and self._floats_read > _WORTH_A_KERNEL)

    def _scan_bytes(self, query: Array, start: int, stop: int) -> tuple[Array, float]:
        """Rough cosines, and how far apart two of them can be whose exact values are equal."""
        from natmal.kernels.scan import scan

        with self._lock:
            codes, scales, error = self._bytes
        wide, scores = np.zeros(codes.shape[1], np.float32), np.empty(stop, np.float32)
        wide[: len(query)] = query
        in_parts(lambda part: scan(codes[part], scales[part], wide, scores[part]), start, stop, codes.size >= _LARGE)
        return scores[start:], 2 * error * float(np.abs(query).sum()) + _ROUNDING

    def _scan_floats(self, queries: Array, count: int, start: int, stop: int) -> tuple[Array, Array]:
        """Candidates as (query, row). Each block's must beat the ``count``-th best of the blocks before."""
        inverse_norms, step = self._inverse_norms, max(_SCORES_AT_A_TIME // len(queries), count)
        who, rows, values = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)
        room = np.empty(len(queries) * min(step, stop - start), np.float32)
        for first in range(start, stop, step):
            block, scale = (
                self._vectors[first : min(first + step, stop)],
                inverse_norms[first : min(first + step, stop)],
            )
            scores = room[: len(queries) * len(block)].reshape(len(queries), len(block))
            if len(queries) > block.shape[1]:
                np.matmul(queries, (block * scale[:, None]).T, out=scores)
            else:
                np.multiply(np.matmul(queries, block.T, out=scores), scale, out=scores)
            if first == start:
                floor = _floor(scores, count) - np.float32(_ROUNDING)
            found = np.flatnonzero(scores >= floor[:, None])
            who, rows = np.append(who, found // len(block)), np.append(rows, first + found % len(block))
            values = np.append(values, scores.ravel()[found])
            order = np.argsort(who * 4.0 - values)
            places = who[order].searchsorted(np.arange(len(queries)))
            floor = values[order[places + count - 1]] - np.float32(_ROUNDING)
            rank = np.arange(len(order)) - places[who[order]]
            kept = order[(values[order] >= floor[who[order]]) & (rank < 2 * count + 100)]  # bounds a mass of ties
            who, rows, values = who[kept], rows[kept], values[kept]
        return who, rows

    def _exact(self, rows: Array, queries: Array) -> Array:
        return self._inverse_norms[rows] * np.vecdot(self._vectors.take(rows, 0), queries)

    def _bounds(self, count: int, start: int, stop: int | None) -> tuple[int, int, int]:
        start, stop, _ = slice(start, stop).indices(len(self._vectors))
        return max(min(count, stop - start), 0), start, stop

    def nearest_one(self, query: Array, count: int, start: int = 0, stop: int | None = None) -> tuple[Array, Array]:
        """As ``nearest``, for one float32 query of a program that may ask many more."""
        count, start, stop = self._bounds(count, start, stop)
        if not count or not query.dot(query) < np.inf:
            rows, scores = self.nearest(query[None], count, start, stop)
            return rows[0], scores[0]
        if self._repays_bytes(stop - start):
            scores, slack = self._scan_bytes(query, start, stop)
        else:
            scores, slack = self.cosines(query, start, stop), _ROUNDING
        rows = (scores >= float(_floor(scores, count)) - slack).nonzero()[0]
        if start:
            rows += start
        exact = self._exact(rows, query)
        best = (-exact).argsort(kind="stable")[:count]
        return rows[best], exact[best]

    def nearest(self, queries: Array, count: int, start: int = 0, stop: int | None = None) -> tuple[Array, Array]:
        """The best ``count`` rows of ``[start, stop)`` for each unit query, and their cosines."""
        count, start, stop = self._bounds(count, start, stop)
        queries = np.nan_to_num(queries.astype(np.float32), copy=False, posinf=0, neginf=0)
        best, cosines = np.zeros((len(queries), count), np.int64), np.zeros((len(queries), count), np.float32)
        step = max(1, min(_QUERIES_AT_A_TIME, _SCORES_AT_A_TIME // (count * queries.shape[1] + 1)))
        for at in range(0, len(queries) if count else 0, step):
            some = queries[at : at + step]
            who, rows = self._scan_floats(some, count, start, stop)
            exact = self._exact(rows, some[who])
            order = np.lexsort((rows, -exact, who))
            chosen = order[who[order].searchsorted(np.arange(len(some)))[:, None] + np.arange(count)]
            best[at : at + step], cosines[at : at + step] = rows[chosen], exact[chosen]
        return best, cosines
