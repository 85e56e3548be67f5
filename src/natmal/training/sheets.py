"""Scratch space for the kernels' scores."""

import numpy as np

from natmal._support.arrays import aligned_zeros
from natmal.kernels.records import QUESTIONS_AT_ONCE, QUEUE_LENGTH, SCORE_LANES, TILE, Sheet


def make_sheet(rows: int, width: int, classes: int = 0) -> Sheet:
    """For up to ``rows`` hidden rows of ``width`` numbers, and a softmax over ``classes``."""
    shape = -(-max(classes, QUESTIONS_AT_ONCE) // TILE) * rows + 1, SCORE_LANES
    queue = np.zeros(3 + QUEUE_LENGTH, np.int64)
    queue[2] = width
    return Sheet(aligned_zeros(*shape), aligned_zeros(*shape), queue)
