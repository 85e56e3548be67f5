"""Skip-gram on one block of positions: each neighbour is trained towards the position's word."""

from natmal.kernels.fetching import want_path
from natmal.kernels.jit import helper
from natmal.kernels.losses import fan_step, logistic_step, softmax_step
from natmal.kernels.records import (
    GROUP,
    QUESTIONS_AT_ONCE,
    TILE,
    Block,
    Paths,
    Recipe,
    Rows,
    Switch,
    Windows,
    Workspace,
)
from natmal.kernels.rows import copy_row, mix, spread
from natmal.kernels.window import copy_around

_TOGETHER = 3  # positions whose neighbours are scored before any is updated; with more, wide windows overshoot


@helper
def _sampled(block: Block, windows: Windows, live: Rows, outputs: Rows, recipe: Recipe, space: Workspace) -> float:
    """The negatives do not depend on the word, so they are one matrix product for the block.

    A position's weight in it is the number of windows that it stands in.
    """
    begin, end, rate, drawn = block
    loss = 0.0
    for i in range(0, end - begin, _TOGETHER):  # sides swapped: each word's output row asks about its neighbours
        words, starts = windows.words[begin + i : min(begin + i + _TOGETHER, end)], space.context_starts[i:]
        loss += fan_step(outputs, words, live, space.context, space.ones, starts, starts[1:], rate, space.sheet)
    for i in range(end - begin):
        space.weights[i] = windows.seen[begin + i] * recipe.draw_weight
    for first in range(0, recipe.draws, TILE):  # each counts several times, so more at once would overshoot
        some = drawn[first : min(first + TILE, recipe.draws)]
        loss += logistic_step(live, space.slot_at[begin:end], space.weights, outputs, some, space.no, rate, space.sheet)
    return loss


@helper
def _down_the_tree(block: Block, live: Rows, tree: Rows, paths: Paths, space: Workspace) -> float:
    """A word's neighbours go down its path together."""
    loss = 0.0
    for i in range(block.end - block.begin):
        want_path(block.begin + i + 2, tree, paths, space)
        word, stop = space.word_at[block.begin + i], space.context_starts[i + 1]
        for first in range(paths.starts[word], paths.starts[word + 1], QUESTIONS_AT_ONCE):
            nodes, turns = paths.nodes[first : min(first + QUESTIONS_AT_ONCE, paths.starts[word + 1])], paths.turns
            for group in range(space.context_starts[i], stop, GROUP):
                askers = space.context[group : min(group + GROUP, stop)]
                loss += logistic_step(live, askers, space.ones, tree, nodes, turns[first:], block.rate, space.sheet)
    return loss


@helper
def _softmax(block: Block, windows: Windows, live: Rows, outputs: Rows, space: Workspace) -> float:
    """Here each word predicts its neighbours, so that one softmax serves them all."""
    starts = space.context_starts[: block.end - block.begin + 1]
    for i in range(len(starts) - 1):
        at = block.begin + i
        copy_around(space.questions, starts[i], space.word_at, windows.first[at], windows.last[at], at)
        mix(space.pooled, i, live, space.slot_at[at:], space.ones, 0, 1)
        copy_row(space.pooled_before, space.pooled, i)
    before, after = space.pooled_before, space.pooled
    loss = softmax_step(before, after, space.questions, starts, outputs[0], space.in_order, block.rate, space.sheet)
    for i in range(len(starts) - 1):
        spread(live, space.slot_at[block.begin + i :], space.ones, 0, 1, after, before, i)
    return loss


@helper
def train_skipgram(
    block: Block,
    windows: Windows,
    rows: tuple[Rows, Rows, Rows],
    paths: Paths,
    recipe: Recipe,
    space: Workspace,
    sampled: Switch,
    tree: Switch,
    softmax: Switch,
) -> float:
    (live, outputs, nodes), loss = rows, 0.0
    if sampled is not None:
        loss += _sampled(block, windows, live, outputs, recipe, space)
    if tree is not None:
        loss += _down_the_tree(block, live, nodes, paths, space)
    if softmax is not None:
        loss += _softmax(block, windows, live, outputs, space)
    return loss
