"""The one update loop: CBOW, skip-gram and Doc2Vec, over words or bags of n-grams, with every loss.

Positions are taken in small blocks, and each stage is done for a whole block before the next. One position's
stages would each wait for the one before; a block's keep the processor full.

Threads share the matrices without locks (Hogwild). Two of them may add to one number at once and
lose one addition; that is rare, and costs less than the noise that SGD has anyway.
"""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.vectors.cbow import train_cbow
from natmal.kernels.vectors.fetching import enqueue_rows, prefetch_queued
from natmal.kernels.vectors.records import Bags, Paths, Plan, PositionRange, RowCopies, Switch, Tags, Windows, Workspace
from natmal.kernels.vectors.rows import copy_row, spread
from natmal.kernels.vectors.skipgram import train_skipgram
from natmal.kernels.vectors.window import admit, release


@helper
def _merge(shared: Array, hot: RowCopies, in_order: Array) -> None:
    """Hand this thread's changes to the shared rows, and take in those of the other threads."""
    for row in range(len(hot.rows)):
        spread(shared, in_order, hot.damping, row, row + 1, hot.rows, hot.base, row)
        copy_row(hot.rows, shared, row)
        copy_row(hot.base, hot.rows, row)


@kernel
def train_batch(
    windows: Windows,
    negatives: Array,
    tags: Tags,
    inputs: Array,
    outputs: Array,
    tree: Array,
    documents: Array | None,
    bags: Bags,
    paths: Paths,
    hot: tuple[RowCopies, ...],
    plan: Plan,
    space: Workspace,
    stop: Array,
    composed: Switch,
    skipgram: Switch,
    cbow: Switch,
    losses: tuple[Switch, Switch, Switch],
) -> tuple[float, int]:
    """Train on one batch; return the summed loss and the number of predictions.

    ``hot`` has this thread's copies of the first rows of the inputs, the outputs and the tree. ``losses`` is
    (negative sampling, hierarchical softmax, full softmax). A non-zero ``stop[0]`` ends the batch early.
    """
    hot_inputs, hot_outputs, hot_tree = hot
    matrices = (space.cache.vectors, hot_inputs.rows), (outputs, hot_outputs.rows), (tree, hot_tree.rows)
    positions, queue = len(windows.words), space.queue
    for position in range(positions):
        space.word_at[position] = windows.words[position]
    rate_step = (plan.last_rate - plan.first_rate) / max(positions, 1)
    loss, predictions = 0.0, 0
    admitted = released = blocks = next_merge = 0
    while True:
        begin = blocks * plan.block
        end = min(begin + plan.block, positions)
        finished = begin >= positions or stop[0] != 0
        if composed is not None:
            while released < (admitted if finished else begin - plan.reach):
                release(released, inputs, bags, space)
                released += 1
        if finished or blocks == next_merge:
            next_merge += plan.merge_every
            for shared, copies in ((inputs, hot_inputs), (outputs, hot_outputs), (tree, hot_tree)):
                _merge(shared, copies, space.in_order)
        if finished:
            return loss, predictions
        if composed is not None:
            while admitted < min(end + plan.reach, positions):
                admit(admitted, inputs, bags, space)
                admitted += 1

        rate = np.float32(plan.first_rate + rate_step * begin)
        block = PositionRange(begin, end, rate, negatives[blocks * plan.new_draws :])
        blocks += 1
        prefetch_queued(queue, len(queue))  # whatever the last block left
        if composed is None:
            enqueue_rows(queue, matrices[0], windows.words, end + plan.reach, end + plan.reach + plan.block)
        if plan.block_draws:
            enqueue_rows(queue, matrices[1], windows.words, end, end + plan.block)
            enqueue_rows(queue, matrices[1], block.negatives, plan.block_draws, plan.block_draws + plan.new_draws)

        if skipgram is not None:
            block_loss, block_predictions = train_skipgram(
                block, windows, matrices, paths, plan, space, composed, *losses
            )
            loss, predictions = loss + block_loss, predictions + block_predictions
        if cbow is not None:
            block_loss, block_predictions = train_cbow(
                block, windows, matrices, documents, tags, paths, plan, space, *losses
            )
            loss, predictions = loss + block_loss, predictions + block_predictions
