"""Exact nearest neighbours by cosine.

A fast pass finds every row that could be among the best, and only those are scored exactly. So a
query gives the same answer alone and in a batch, whichever fast pass served it.
"""

import threading
from functools import cached_property

import numpy as np

from natmal.arrays import Array, padded
from natmal.parallel import in_parts

_LARGE = 1 << 23  # numbers; a smaller matrix stays in the processor's cache, where BLAS is fast enough
_ROUNDING = 1e-5
_SCORES_AT_A_TIME, _QUERIES_AT_A_TIME = 1 << 22, 1024
_GROUP = 256


def _norms(vectors: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _inverse(values: Array) -> Array:
    """1 / values, or zero where that means nothing: a zero or broken row is then similar to nothing."""
    return np.divide(1, values, out=np.zeros_like(values), where=(values > 1e-30) & (values < np.inf))


def _floor(scores: Array, count: int) -> Array:
    """For each row, a value that at least ``count`` of its scores reach."""
    groups = scores.shape[1] // _GROUP
    if groups >= 2 * count:
        scores = scores[:, : groups * _GROUP].reshape(len(scores), _GROUP, groups).max(axis=1)
    else:
        scores = scores.copy()
    scores.partition(-count, axis=1)
    return scores[:, -count]


class CosineIndex:
    def __init__(self, vectors: Array) -> None:
        self._source = vectors
        self._probe = vectors[:, 0].copy(), vectors[:: len(vectors) // 4 + 1].copy()
        self._vectors = np.ascontiguousarray(vectors, np.float32)
        self._lock = threading.Lock()

    def is_current(self) -> bool:
        """Whether the matrix is unchanged: one column shows a changed row, and a few rows a changed column."""
        vectors, (column, rows), same = self._source, self._probe, []

        def compare(part: slice) -> None:
            same.append(vectors[part, 0].tobytes() == column[part].tobytes())

        if vectors.size >= _LARGE:
            in_parts(compare, 0, len(vectors))
        else:
            compare(slice(None))
        return all(same) and vectors[:: len(vectors) // 4 + 1].tobytes() == rows.tobytes()

    @cached_property
    def norms(self) -> Array:
        return _norms(self._vectors)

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

    def cosines(self, query: Array, start: int = 0, stop: int | None = None) -> Array:
        """The cosine of a unit vector with each row."""
        return self._inverse_norms[start:stop] * (self._vectors[start:stop] @ query.astype(np.float32, copy=False))

    def _scan_bytes(self, query: Array, count: int, start: int, stop: int) -> tuple[Array, Array]:
        from natmal.kernels.scan import scan

        with self._lock:
            codes, scales, error = self._bytes
        wide, scores = np.zeros(codes.shape[1], np.float32), np.empty(stop, np.float32)
        wide[: len(query)] = query
        in_parts(lambda part: scan(codes[part], scales[part], wide, scores[part]), start, stop)
        slack = 2 * error * float(np.abs(query).sum()) + _ROUNDING
        rows = start + np.flatnonzero(scores[start:] >= _floor(scores[None, start:], count)[0] - slack)
        return np.zeros(len(rows), np.int64), rows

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
        return self._inverse_norms[rows] * np.vecdot(self._vectors[rows], queries)

    def _nearest_one(self, query: Array, count: int, start: int, stop: int) -> tuple[Array, Array]:
        """The same steps in few calls, which for a small matrix are most of the time."""
        scores = self.cosines(query, start, stop)
        rows = start + (scores >= _floor(scores[None], count)[0] - _ROUNDING).nonzero()[0]
        exact = self._exact(rows, query)
        best = (-exact).argsort(kind="stable")[None, :count]
        return rows[best], exact[best]

    def nearest(
        self, queries: Array, count: int, start: int = 0, stop: int | None = None, often: bool = False
    ) -> tuple[Array, Array]:
        """The best ``count`` rows of ``[start, stop)`` for each unit query, and their cosines.

        ``often`` says that single queries will keep coming, which repays keeping the rows as bytes too.
        """
        start, stop, _ = slice(start, stop).indices(len(self._vectors))
        count, queries = max(min(count, stop - start), 0), queries.astype(np.float32, copy=False)
        if not np.isfinite(queries).all():
            queries = np.nan_to_num(queries, posinf=0, neginf=0)
        if len(queries) == 1 and count and not (often and (stop - start) * queries.shape[1] >= _LARGE):
            return self._nearest_one(queries[0], count, start, stop)
        best, cosines = np.zeros((len(queries), count), np.int64), np.zeros((len(queries), count), np.float32)
        step = max(1, min(_QUERIES_AT_A_TIME, _SCORES_AT_A_TIME // (count * queries.shape[1] + 1)))
        for at in range(0, len(queries) if count else 0, step):
            some = queries[at : at + step]
            if often and len(queries) == 1 and (stop - start) * queries.shape[1] >= _LARGE:
                who, rows = self._scan_bytes(some[0], count, start, stop)
            else:
                who, rows = self._scan_floats(some, count, start, stop)
            exact = self._exact(rows, some[who])
            order = np.lexsort((rows, -exact, who))
            chosen = order[who[order].searchsorted(np.arange(len(some)))[:, None] + np.arange(count)]
            best[at : at + step], cosines[at : at + step] = rows[chosen], exact[chosen]
        return best, cosines
