"""Training a batch on copies of just the rows that it touches.

The kernels need padded rows, and padding all of a large model would take longer than training it on a short text.
"""

import numpy as np

from natmal._support.arrays import Array, spans
from natmal.kernels.vectors.records import OVERRUN, Bags, Paths, Weights
from natmal.training.lookup_tables import Tables
from natmal.training.matrices import aligned_copy
from natmal.training.plans import Batch
from natmal.training.worker import Outcome, Worker

_NO_ROWS = np.zeros(0, np.int32)


def _renumbered(rows: Array, first: Array = _NO_ROWS) -> tuple[Array, Array]:
    """The distinct rows, after those of ``first``, and the place of each of ``rows`` among them. It needs no sort."""
    places = np.empty(max(rows.max(initial=0), first.max(initial=0)) + 1, np.int32)
    numbers = np.arange(len(rows))
    places[rows] = numbers  # of a repeated row's numbers, just one stays
    places[first] = -1
    distinct = np.concatenate([first, rows[places[rows] == numbers]])
    places[distinct] = np.arange(len(distinct))
    return distinct, places[rows]


def _bags_of(words: Array, bags: Bags) -> tuple[Array, Bags]:
    """The words' input rows, and their bags over copies of those."""
    starts, places = spans(bags.starts, words)
    rows, copied = _renumbered(bags.rows[places])
    return rows, Bags(starts, copied, bags.weights[places], bags.locks[places], bags.sizes[words])


def _paths_of(words: Array, paths: Paths) -> tuple[Array, Paths]:
    """The nodes above the words, and their paths over copies of those."""
    starts, places = spans(paths.starts, words)
    nodes, copied = _renumbered(paths.nodes[places])
    return nodes, Paths(starts, np.pad(copied, (0, OVERRUN)), np.pad(paths.turns[places], (0, OVERRUN)))


def train_on_copies(batch: Batch, weights: Weights, tables: Tables, stop: Array) -> Outcome:
    words, positions = _renumbered(batch.windows.words)
    inputs, bags = _bags_of(words, tables.bags)
    nodes, paths = _paths_of(words, tables.paths) if tables.depth else (_NO_ROWS, tables.paths)
    tags, tag_rows = _renumbered(batch.tags.rows)
    # A word's number is also that of its output row, so the other negatives come after the words.
    outputs, negatives = _renumbered(batch.negatives, words if batch.objective.negative else _NO_ROWS)
    batch = batch._replace(
        windows=batch.windows._replace(words=positions), negatives=negatives, tags=batch.tags._replace(rows=tag_rows)
    )

    touched = Weights(inputs, outputs, nodes, tags)
    copies = Weights(*(aligned_copy(matrix.take(rows, 0)) for matrix, rows in zip(weights, touched, strict=True)))
    tables = tables._replace(bags=bags, paths=paths)
    outcome = Worker(copies, tables).train(batch, stop)
    for matrix, rows, trained in zip(weights, touched, copies, strict=True):
        matrix[rows] = trained[:, : matrix.shape[1]]
    return outcome
