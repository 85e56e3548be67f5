"""CBOW on one block of positions: the neighbours are pooled, and that vector is trained towards the word."""

from natmal.kernels.fetching import fetch_rows, want_path
from natmal.kernels.jit import helper
from natmal.kernels.losses import fan_step, softmax_step
from natmal.kernels.records import Block, Paths, Recipe, Rows, Switch, Windows, Workspace
from natmal.kernels.rows import copy_row, mix, spread
from natmal.kernels.simd import LANES, Emitter, Index, Row, Variable, Vector, vectorised
from natmal.kernels.window import copy_around


@vectorised()
def _weigh(emit: Emitter, shares: Row, returns: Row, start: Index, stop: Index, mean: Vector) -> None:
    """Turn the neighbours' sizes into the weights with which they are pooled, and those of their updates.

    As in word2vec, the mean gives every row the whole update, and the sum divides it among them.
    """
    total = Variable(emit.zeros())
    for at in emit.loop(start, stop, LANES):
        total.set(total.get() + emit.first_lanes(shares.load(at), stop - at))
    share = (emit.zeros(1) + 1.0) / total.get().folded(1)
    pooled, returned = (mean.if_below(0.5, *pair).pick([0] * LANES) for pair in ((1.0, share), (share, 1.0)))
    for at in emit.loop(start, stop, LANES):
        shares.store(at, shares.load(at) * pooled)
        returns.store(at, returned)


@helper
def _pool(block: Block, windows: Windows, live: Rows, mean: bool, space: Workspace) -> None:
    starts = space.context_starts
    for i in range(block.end - block.begin):
        at = block.begin + i
        copy_around(space.shares, starts[i], space.size_at, windows.first[at], windows.last[at], at)
        _weigh(space.shares, space.returns, starts[i], starts[i + 1], mean)
    for i in range(block.end - block.begin):
        fetch_rows(space.sheet.queue, 1)
        mix(space.pooled, i, live, space.context, space.shares, starts[i], starts[i + 1])
        copy_row(space.pooled_before, space.pooled, i)


@helper
def _list_questions(block: Block, recipe: Recipe, space: Workspace) -> None:
    """A position that has neighbours asks about its word, and then about its negatives."""
    first = sharers = space.firsts[0] = 0
    for i in range(block.end - block.begin):
        start, asks = space.firsts[i], space.context_starts[i] < space.context_starts[i + 1]
        space.questions[start] = space.word_at[block.begin + i]
        copy_around(space.questions, start + 1, block.drawn, first, first + recipe.draws, len(block.drawn))
        space.firsts[i + 1] = start + (1 + recipe.draws) * asks
        sharers += 1
        if sharers == recipe.sharing:
            first, sharers = first + recipe.draws, 0


@helper
def _list_paths(block: Block, tree: Rows, paths: Paths, space: Workspace) -> None:
    for i in range(block.end - block.begin):
        want_path(block.end + i, tree, paths, space)
        word, asks = space.word_at[block.begin + i], space.context_starts[i] < space.context_starts[i + 1]
        space.firsts[i], space.lasts[i] = paths.starts[word], paths.starts[word + asks]


@helper
def train_cbow(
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
    (live, outputs, nodes), count, rate, loss = rows, block.end - block.begin, block.rate, 0.0
    before, pooled, slots, firsts = space.pooled_before, space.pooled, space.in_order[:count], space.firsts
    _pool(block, windows, live, recipe.mean, space)
    if sampled is not None:
        _list_questions(block, recipe, space)
        loss += fan_step(pooled, slots, outputs, space.questions, space.signs, firsts, firsts[1:], rate, space.sheet)
    if tree is not None:
        _list_paths(block, nodes, paths, space)
        loss += fan_step(pooled, slots, nodes, paths.nodes, paths.turns, firsts, space.lasts, rate, space.sheet)
    if softmax is not None:
        _list_questions(block, recipe, space)
        starts = firsts[: count + 1]
        loss += softmax_step(before, pooled, space.questions, starts, outputs[0], space.in_order, rate, space.sheet)
    for i in range(count):
        fetch_rows(space.sheet.queue, 1)
        spread(
            live, space.context, space.returns, space.context_starts[i], space.context_starts[i + 1], pooled, before, i
        )
    return loss
