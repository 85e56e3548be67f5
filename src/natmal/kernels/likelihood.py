"""How likely sentences are under a model with a tree."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel
from natmal.kernels.records import TILE, Paths, Sheet
from natmal.kernels.rows import mix
from natmal.kernels.tiles import logistic_steps, score_unpadded_tile, stake_tile


@kernel
def score_sentences(
    totals: Array,
    words: Array,
    starts: Array,
    window: int,
    skipgram: bool,
    mean: bool,
    inputs: Array,
    tree: Array,
    paths: Paths,
    space: tuple[Array, Array, Array, Array, Sheet],
) -> None:
    """Subtract from ``totals[i]`` the loss of predicting each word of sentence i from its whole window."""
    around, ones, shares, pooled, (scores, stakes, _) = space
    for sentence in range(len(totals)):
        begin, end = starts[sentence], starts[sentence + 1]
        for centre in range(begin, end):
            count = 0
            for at in range(max(begin, centre - window), min(end, centre + window + 1)):
                around[count] = words[at]
                count += at != centre
            hidden = inputs
            if not skipgram:
                for i in range(count):
                    shares[i] = np.float32(1 / count if mean else 1)
                mix(pooled, 0, inputs, around, shares, 0, count)
                hidden, around[0], count = pooled, 0, 1
            rows, last = 0, paths.starts[words[centre] + 1]
            for first in range(paths.starts[words[centre]], last, TILE):
                score_unpadded_tile(scores, rows, hidden, around[:count], tree, paths.nodes[:last], first)
                stake_tile(stakes, rows, ones[:count], paths.turns, first, last)
                rows += count
                if first + TILE >= last or rows + count >= len(scores):
                    totals[sentence] -= logistic_steps(scores, stakes, rows, np.float32(0))
                    rows = 0
