"""The one update loop: CBOW and skip-gram, over words or bags of n-grams, with every loss.

Positions are taken in small blocks, and each stage is done for a whole block before the next. One position's
stages would each wait for the one before; a block's keep the processor full.
"""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.cbow import train_cbow
from natmal.kernels.fetching import fetch_rows, want_rows
from natmal.kernels.jit import helper, kernel
from natmal.kernels.records import Bags, Block, Hot, Paths, Recipe, Switch, Windows, Workspace
from natmal.kernels.rows import copy_row, spread
from natmal.kernels.skipgram import train_skipgram
from natmal.kernels.window import admit, copy_around, release


@helper
def _merge(shared: Array, hot: Hot, in_order: Array) -> None:
    """Hand this thread's changes to the shared rows, and take in those of the other threads."""
    for row in range(len(hot.rows)):
        spread(shared, in_order, hot.damping, row, row + 1, hot.rows, hot.base, row)
        copy_row(hot.rows, shared, row)
        copy_row(hot.base, hot.rows, row)


@helper
def _list_neighbours(block: Block, windows: Windows, skipgram: bool, space: Workspace) -> int:
    """Fill ``space.context``; return the block's number of predictions."""
    starts, predictions = space.context_starts, 0
    for i in range(block.end - block.begin):
        position = block.begin + i
        first, last = windows.first[position], windows.last[position]
        copy_around(space.context, starts[i], space.slot_at, first, last, position)
        starts[i + 1] = starts[i] + last - first
        predictions += last - first if skipgram else last > first
    return predictions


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
    composed: Switch,
    skipgram: Switch,
    cbow: Switch,
    losses: tuple[Switch, Switch, Switch],
) -> tuple[float, int]:
    """Train on one batch; return the summed loss and the number of predictions.

    ``losses`` is (negatives, tree, softmax). A non-zero ``stop[0]`` ends the batch early.
    """
    hot_inputs, hot_outputs, hot_nodes = hot
    rows = (space.live, hot_inputs.rows), (outputs, hot_outputs.rows), (tree, hot_nodes.rows)
    positions, draws, queue = len(windows.words), recipe.draws * recipe.block // recipe.sharing, space.sheet.queue
    loss, predictions = 0.0, 0
    admitted = released = blocks = 0
    while True:
        begin = blocks * recipe.block
        end = min(begin + recipe.block, positions)
        finished = begin >= positions or stop[0] != 0
        if composed is not None:
            while released < (admitted if finished else begin - recipe.reach):
                release(released, inputs, bags, space)
                released += 1
        if finished or blocks % recipe.merge_every == 0:
            for shared, copies in ((inputs, hot_inputs), (outputs, hot_outputs), (tree, hot_nodes)):
                _merge(shared, copies, space.in_order)
        if finished:
            return loss, predictions
        if composed is not None:
            while admitted < min(end + recipe.reach, positions):
                admit(admitted, (inputs, hot_inputs.rows), bags, space)
                admitted += 1

        drawn = negatives[blocks * draws :]
        blocks += 1
        fetch_rows(queue, len(queue))  # whatever the last block left
        if composed is None:
            want_rows(queue, rows[0], windows.words[end + recipe.reach :], 0, recipe.block)
        want_rows(queue, rows[1], windows.words[end:], 0, recipe.block if draws else 0)
        want_rows(queue, rows[1], drawn, draws, 2 * draws)

        rate = np.float32(recipe.first_rate + (recipe.last_rate - recipe.first_rate) * begin / positions)
        block = Block(begin, end, rate, drawn)
        predictions += _list_neighbours(block, windows, skipgram is not None, space)
        if skipgram is not None:
            loss += train_skipgram(block, windows, rows, paths, recipe, space, *losses)
        if cbow is not None:
            loss += train_cbow(block, windows, rows, paths, recipe, space, *losses)
