"""A linear-chain CRF over a padded batch: its gradient, and its best paths.

``scores[b, t, j]`` is for tag j at step t. ``moves[i, j]`` is for tag j after tag i; its last row and
column stand for the start and the end of a sequence.
"""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel


@kernel
def chain_gradient(
    chances: Array, moves: Array, lengths: Array, shares: Array, move_shares: Array, forward: Array, behind: Array
) -> float:
    """The forward-backward algorithm, on ``exp`` of the scores and of the moves. Return the summed log partition.

    The gradient of that is how often each tag and each move is expected, and is added to ``shares`` and
    ``move_shares``. ``forward`` (steps, tags) and ``behind`` (2, tags) are scratch space. Each step is scaled to
    sum to one, so that nothing overflows.
    """
    tags, total = chances.shape[2], 0.0
    after, before = behind[0], behind[1]
    for b in range(len(lengths)):
        last = lengths[b] - 1
        for t in range(last + 1):
            for j in range(tags):
                forward[t, j] = moves[tags, j] if t == 0 else 0.0
            for i in range(tags if t else 0):
                for j in range(tags):
                    forward[t, j] += forward[t - 1, i] * moves[i, j]
            size = 0.0
            for j in range(tags):
                forward[t, j] *= chances[b, t, j]
                size += forward[t, j]
            for j in range(tags):
                forward[t, j] /= size
            total += np.log(size)

        size = 0.0
        for j in range(tags):
            size += forward[last, j] * moves[j, tags]
        total += np.log(size)
        for j in range(tags):
            after[j] = moves[j, tags] / size
            move_shares[j, tags] += forward[last, j] * after[j]
        for t in range(last, 0, -1):
            for j in range(tags):
                shares[b, t, j] += forward[t, j] * after[j]
                after[j] *= chances[b, t, j]
            size = 0.0
            for i in range(tags):
                before[i] = 0.0
                for j in range(tags):
                    before[i] += moves[i, j] * after[j]
                size += forward[t - 1, i] * before[i]
            for i in range(tags):
                weight = forward[t - 1, i] / size
                for j in range(tags):
                    move_shares[i, j] += weight * moves[i, j] * after[j]
            for i in range(tags):
                after[i] = before[i] / size
        for j in range(tags):
            shares[b, 0, j] += forward[0, j] * after[j]
            move_shares[tags, j] += forward[0, j] * after[j]
    return total


@kernel
def best_paths(scores: Array, moves: Array, lengths: Array, paths: Array, best: Array) -> None:
    """Viterbi's algorithm. ``best`` (steps, tags) is scratch space."""
    tags = scores.shape[2]
    for b in range(len(lengths)):
        for t in range(lengths[b]):
            for j in range(tags):
                best[t, j] = moves[tags, j] if t == 0 else -np.inf
            for i in range(tags if t else 0):
                for j in range(tags):
                    best[t, j] = max(best[t, j], best[t - 1, i] + moves[i, j])
            for j in range(tags):
                best[t, j] += scores[b, t, j]
        following = tags
        for t in range(lengths[b] - 1, -1, -1):
            chosen = 0
            for i in range(1, tags):
                if best[t, i] + moves[i, following] > best[t, chosen] + moves[chosen, following]:
                    chosen = i
            paths[b, t] = following = chosen
