"""Asking for rows before they are needed.

A processor stalls when it is asked for many cache lines at once. So the rows of the coming block are put in a queue,
from which the loops of the present one each fetch a few. ``queue[0]`` and ``queue[1]`` count the rows that were
fetched and put in, ``queue[2]`` is their width, and a ring of their addresses follows.
"""

from natmal._support.arrays import CACHE_LINE_FLOATS
from natmal.kernels.jit import helper
from natmal.kernels.records import QUEUE_LENGTH, Paths, Rows, Workspace
from natmal.kernels.simd import Emitter, Index, Matrix, Row, vectorised

_CACHED_LEVELS = 8  # the top of the tree is in use all the time


@vectorised()
def prefetch_rows(emit: Emitter, matrix: Matrix, rows: Row, start: Index, stop: Index) -> None:
    for i in emit.loop(start, stop):
        row = matrix[rows.index(i)]
        for column in emit.loop(0, matrix.width, CACHE_LINE_FLOATS):
            row.prefetch(column)


@vectorised()
def prefetch_row(emit: Emitter, matrix: Matrix, at: Index) -> None:
    matrix.flat().prefetch(at * matrix.width, write=False)


@vectorised()
def prefetch_item(emit: Emitter, array: Row, at: Index) -> None:
    array.prefetch(at, write=False)


def _place(count: Index) -> Index:
    return count - count.round_down(QUEUE_LENGTH) + 3


@vectorised()
def want_rows(emit: Emitter, queue: Row, matrix: Matrix, rows: Row, start: Index, stop: Index) -> None:
    for i in emit.loop(start, stop.at_most(rows.length)):
        count = queue.index(1)
        queue.put(_place(count), matrix[rows.index(i)].address)
        queue.put(1, count + 1)


@vectorised()
def fetch_rows(emit: Emitter, queue: Row, count: Index) -> None:
    first = queue.index(0)
    last = (first + count).at_most(queue.index(1))
    queue.put(0, last)
    for i in emit.loop(first, last):
        address = queue.index(_place(i))
        for column in emit.loop(0, queue.index(2), CACHE_LINE_FLOATS):
            emit.prefetch(address + column * 4)


@helper
def want_path(position: int, tree: Rows, paths: Paths, space: Workspace) -> None:
    """In two stages, so that the path is at hand by the time that its rows are asked for."""
    coming, later = space.word_at[position], space.word_at[position + 4]
    prefetch_item(paths.nodes, paths.starts[later + 1] - 1)
    prefetch_item(paths.turns, paths.starts[later + 1] - 1)
    want_rows(space.sheet.queue, tree, paths.nodes, paths.starts[coming] + _CACHED_LEVELS, paths.starts[coming + 1])
