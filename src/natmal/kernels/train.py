"""The one update loop: CBOW and skip-gram, over words or bags of n-grams, with every loss.

Positions are taken in small blocks. At each position, the askers (every neighbour in skip-gram,
their pooled vector in CBOW) are trained towards its word and along that word's tree path. The work
that does not depend on the word, the negatives or the full softmax, is then done once for the whole
block as a matrix product.
"""

import numpy as np

from natmal.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.losses import Rows, logistic_step, softmax_step
from natmal.kernels.records import Bags, Hot, Paths, Recipe, Windows, Workspace
from natmal.kernels.rows import copy_row, mix, prefetch_item, prefetch_rows, spread
from natmal.kernels.window import admit, gather_neighbours, release, weigh_neighbours

_CACHED_LEVELS = 8  # the top of the tree is in use all the time
GROUP = 10  # askers that share one update of a tree node; more would overshoot at the usual rates


@helper
def _merge(shared: Array, hot: Hot, in_order: Array) -> None:
    """Hand this thread's changes to the shared rows, and take in those of the other threads."""
    for row in range(len(hot.rows)):
        spread(shared, in_order, hot.damping, row, row + 1, hot.rows, hot.base, row)
        copy_row(hot.rows, shared, row)
        copy_row(hot.base, hot.rows, row)


@helper
def _tree_step(
    hidden: Rows,
    askers: Array,
    word: int,
    coming: int,
    later: int,
    tree: Array,
    paths: Paths,
    hot: Hot,
    rate: float,
    space: Workspace,
) -> float:
    # In two stages, so that the path is at hand by the time that its rows are asked for.
    prefetch_item(paths.nodes, paths.starts[later + 1] - 1)
    prefetch_item(paths.turns, paths.starts[later + 1] - 1)
    last = paths.starts[coming + 1]
    prefetch_rows((tree, hot.rows), paths.nodes, min(paths.starts[coming] + _CACHED_LEVELS, last), last)
    first, last = paths.starts[word], paths.starts[word + 1]
    nodes, turns = paths.nodes[first:last], paths.turns[first:]
    loss = 0.0
    for group in range(0, len(askers), GROUP):
        some = askers[group : group + GROUP]
        loss += logistic_step(hidden, some, space.ones, (tree, hot.rows), nodes, turns, rate, space.scores)
    return loss


@helper
def _softmax_block(
    begin: int, end: int, words: Array, outputs: Array, skipgram: bool, rate: float, space: Workspace
) -> float:
    """In skip-gram each word predicts its neighbours, so that one softmax serves them all."""
    answers, starts = space.neighbours, space.context_starts[: end - begin + 1]
    if not skipgram:
        answers, starts = space.answers, space.answer_starts[: end - begin + 1]
        for i in range(end - begin):
            answers[starts[i]] = words[begin + i]
            starts[i + 1] = starts[i] + (space.weights[i] > 0)
    return softmax_step(space.pooled_before, space.pooled, answers, starts, outputs, space.in_order, rate, space.scores)


@kernel
def train_batch(
    windows: Windows,
    negatives: Array,
    inputs: Array,
    bags: Bags,
    outputs: Array,
    tree: Array,
    paths: Paths,
    hot: tuple[Hot, Hot, Hot],
    recipe: Recipe,
    space: Workspace,
    stop: Array,
) -> tuple[float, int]:
    """Train on one batch; return the summed loss and the number of predictions.

    ``tree`` has no rows when it is unused. A non-zero ``stop[0]`` ends the batch early.
    """
    words, starts = windows.words, space.context_starts
    pooling = recipe.softmax or not recipe.skipgram
    hot_inputs, hot_outputs, hot_nodes = hot
    live, answering = (space.live, hot_inputs.rows), (outputs, hot_outputs.rows)
    hidden = (space.pooled, hot_inputs.rows[:0]) if pooling else live
    fetch_each = (recipe.draws + recipe.block - 1) // recipe.block
    loss, predictions = 0.0, 0
    admitted = released = blocks = 0
    while True:
        begin = blocks * recipe.block
        end = min(begin + recipe.block, len(words))
        finished = begin >= len(words) or stop[0] != 0
        while released < (admitted if finished else begin - recipe.reach):
            release(released, words, inputs, bags, space)
            released += 1
        if finished or blocks % recipe.merge_every == 0:
            for shared, copies in ((inputs, hot_inputs), (outputs, hot_outputs), (tree, hot_nodes)):
                _merge(shared, copies, space.in_order)
        if finished:
            return loss, predictions
        rate = np.float32(recipe.first_rate + (recipe.last_rate - recipe.first_rate) * begin / len(words))
        drawn = negatives[blocks * recipe.draws : (blocks + 1) * recipe.draws]
        blocks += 1

        for i in range(end - begin):
            position = begin + i
            while admitted < min(position + recipe.reach + 1, len(words)):
                admit(admitted, words, (inputs, hot_inputs.rows), bags, space)
                admitted += 1
            start = starts[i]
            starts[i + 1] = gather_neighbours(space.context, start, space.slot_at, position, windows)
            askers = space.context[start : starts[i + 1]]
            if pooling:
                gather_neighbours(space.neighbours, start, words, position, windows)
                if recipe.skipgram:
                    mix(space.pooled, i, live, space.slot_at, space.ones, position, position + 1)
                else:
                    weigh_neighbours(start, starts[i + 1], bags, recipe.mean, space)
                    mix(space.pooled, i, live, space.context, space.shares, start, starts[i + 1])
                    askers = space.in_order[i : i + min(len(askers), 1)]
                copy_row(space.pooled_before, space.pooled, i)
            predictions += len(askers)
            space.weights[i] = (windows.seen[position] if recipe.skipgram else len(askers)) * recipe.draw_weight

            coming = min(position + 2, len(words) - 1)
            if recipe.draws:
                prefetch_rows(answering, words, coming, coming + 1)
                # Sides swapped: one row against several is the tile's fast shape.
                word = words[position : position + 1]
                loss += logistic_step(answering, word, space.ones, hidden, askers, space.yes, rate, space.scores)
                prefetch_rows(answering, drawn, i * fetch_each, min((i + 1) * fetch_each, len(drawn)))
            if len(tree):
                later = words[min(position + 6, len(words) - 1)]
                loss += _tree_step(
                    hidden, askers, words[position], words[coming], later, tree, paths, hot_nodes, rate, space
                )

        if recipe.softmax:
            loss += _softmax_block(begin, end, words, outputs, recipe.skipgram, rate, space)
        slots = space.in_order[: end - begin] if pooling else space.slot_at[begin:end]
        loss += logistic_step(hidden, slots, space.weights, answering, drawn, space.no, rate, space.scores)
        for i in range(end - begin if pooling else 0):
            if recipe.skipgram:
                spread(live, space.slot_at, space.ones, begin + i, begin + i + 1, space.pooled, space.pooled_before, i)
            else:
                spread(
                    live, space.context, space.returns, starts[i], starts[i + 1], space.pooled, space.pooled_before, i
                )
