"""Skip-gram on one block of positions: each neighbour is trained towards the position's word."""

import numpy as np
from llvmlite import ir
from numba import types

from natmal._support.arrays import Array
from natmal.kernels.jit import helper
from natmal.kernels.simd import LANES, Emitter, Index, Row, Variable, Vector, vectorised
from natmal.kernels.vectors.fetching import enqueue_path
from natmal.kernels.vectors.logistic import logistic_steps
from natmal.kernels.vectors.pairs import list_path, score_pairs, update_and_add, update_running
from natmal.kernels.vectors.records import (
    SCORE_LANES,
    STALE_PAIRS,
    TILE,
    OverlaidMatrix,
    Paths,
    Plan,
    PositionRange,
    Switch,
    Windows,
    Workspace,
)
from natmal.kernels.vectors.rows import copy_row, mix, spread
from natmal.kernels.vectors.softmax_loss import softmax_step
from natmal.kernels.vectors.tiles import score_tile, update_tile

_TREE_POSITIONS = 4  # that go down the tree side by side
_PATHS_AHEAD = 2  # positions, when each takes its neighbours down the tree together
_COPY_LANES = 16


@vectorised()
def _copy_around(emit: Emitter, out: Row, start: Index, values: Row, first: Index, last: Index, gap: Index) -> None:
    """Copy ``values[first : last + 1]``, all but ``values[gap]``, to ``out`` from ``start`` on."""
    for at in emit.loop(first, last, _COPY_LANES):
        before, after = values.bits().load(at, _COPY_LANES), values.bits().load(at + 1, _COPY_LANES)
        out.bits().store(start + at - first, emit.first_lanes(before, gap - at, after))


@helper
def _train_positives(
    block: PositionRange,
    windows: Windows,
    words: OverlaidMatrix,
    outputs: OverlaidMatrix,
    columns: int,
    space: Workspace,
    composed: Switch,
) -> float:
    """The sides are swapped here: a word's output row stays in the registers, and its neighbours are the targets.

    As in word2vec, each neighbour meets that row as the earlier ones have left it, which draws them together.
    Words that are composed of n-grams meet the row as it was. What they have in common is the same shared rows, and
    drawing them together would lengthen those without end.
    """
    rows, starts, targets = space.pairs
    for pair in range(2 * STALE_PAIRS):
        space.scores.labels[pair] = 1
    loss, position, done = 0.0, block.begin, 0  # done counts the position's neighbours, for a window that is divided
    while position < block.end:
        examples = pairs = 0
        while position < block.end and pairs < STALE_PAIRS:
            first, last = windows.first[np.uint64(position)] + done, windows.last[np.uint64(position)]
            count = min(last - first, STALE_PAIRS)
            _copy_around(targets, pairs, space.slot_at, first, first + count, position)
            rows[np.uint64(examples)] = space.word_at[np.uint64(position)]
            examples, pairs = examples + (count > 0), pairs + count
            starts[np.uint64(examples)] = pairs
            if first + count < last:
                done += count
            else:
                position, done = position + 1, 0
        loss += score_pairs(outputs, words, examples, columns, block.rate, space)
        steps, centres = space.scores.values, rows[:examples]
        if composed is None:
            update_running(steps, outputs, outputs, centres, starts, words, targets, columns, space.queue)
        else:
            update_and_add(steps, outputs, outputs, centres, starts, words, targets, columns, space.queue)
    return loss


@vectorised()
def _label_negatives(emit: Emitter, labels: Row, coverage: Row, negatives: Index, weight: Vector) -> None:
    """A position meets each negative once for every window that it stands in."""
    label = emit.first_lanes(weight.repeated(SCORE_LANES) * -1.0, negatives)
    for i in emit.loop(0, coverage.length):
        labels.store(i * SCORE_LANES, label * coverage.broadcast(i, SCORE_LANES))


@vectorised(types.float32)
def _any_equal(emit: Emitter, words: Row, start: Index, stop: Index, negatives: Row) -> ir.Value:
    """Above zero if a negative is among ``words[start:stop]``, and now and then if it is not."""
    found = Variable(emit.zeros())
    for at in emit.loop(start, stop, LANES):
        some = words.load(at)
        for lane in emit.loop(0, negatives.length):
            found.set(found.get() + abs(some - negatives.broadcast(lane)).if_below(0.5, 1.0, 0.0))
    return found.get().total()


@helper
def _spare_true_targets(
    block: PositionRange, windows: Windows, centres: tuple[int, int], negatives: Array, weight: float, labels: Array
) -> None:
    """Take a negative's weight away for each window, among those of ``centres``, whose own word it is."""
    for centre in range(*centres):
        word = windows.words[np.uint64(centre)]
        for lane in range(len(negatives)):
            if negatives[lane] == word:
                for at in range(max(windows.first[centre], block.begin), min(windows.last[centre] + 1, block.end)):
                    labels[(at - block.begin) * SCORE_LANES + lane] += weight * (at != centre)


@helper
def _train_negatives(
    block: PositionRange, windows: Windows, words: OverlaidMatrix, outputs: OverlaidMatrix, plan: Plan, space: Workspace
) -> float:
    """The negatives do not depend on the word to predict, so the whole block shares them in dense products."""
    rows, coverage = space.slot_at[block.begin : block.end], windows.coverage[block.begin : block.end]
    centres = max(block.begin - plan.reach, 0), min(block.end + plan.reach, len(windows.words))
    scores, labels = space.scores
    loss = 0.0
    for first in range(0, plan.skipgram_draws, TILE):  # each counts several times, so more at once would overshoot
        negatives = block.negatives[first : min(first + TILE, plan.skipgram_draws)]
        _label_negatives(labels, coverage, len(negatives), plan.draw_weight)
        if _any_equal(space.word_at, *centres, negatives):
            _spare_true_targets(block, windows, centres, negatives, plan.draw_weight, labels)
        score_tile(scores, words, rows, outputs, negatives, plan.vector_size, space.queue)
        loss += logistic_steps(scores, labels, len(rows) * SCORE_LANES, block.rate)
        update_tile(scores, words, words, rows, outputs, negatives, plan.vector_size)
    return loss


@helper
def _train_tree(
    block: PositionRange,
    windows: Windows,
    words: OverlaidMatrix,
    tree: OverlaidMatrix,
    paths: Paths,
    columns: int,
    space: Workspace,
) -> float:
    """A word's neighbours go down its path one after another, so that each sees the nodes as the last left them."""
    rows, starts, targets = space.pairs
    loss = 0.0
    for begin in range(block.begin, block.end, _TREE_POSITIONS):
        end, most_neighbours = min(begin + _TREE_POSITIONS, block.end), 0
        for position in range(begin, end):
            enqueue_path(position + _TREE_POSITIONS, tree, paths, space)
            most_neighbours = max(most_neighbours, windows.last[position] - windows.first[position])
        for turn in range(most_neighbours):
            examples = 0
            for position in range(begin, end):
                neighbour = windows.first[position] + turn
                neighbour += neighbour >= position
                rows[examples] = space.slot_at[min(neighbour, windows.last[position])]
                list_path(examples, space.word_at[position], paths, space)
                examples += neighbour <= windows.last[position]
            loss += score_pairs(words, tree, examples, columns, block.rate, space)
            update_and_add(
                space.scores.values, words, words, rows[:examples], starts, tree, targets, columns, space.queue
            )
    return loss


@vectorised()
def _label_turns(emit: Emitter, labels: Row, turns: Row, nodes: Index, rows: Index) -> None:
    """Every row takes the same turns at a tile's nodes."""
    label = emit.first_lanes(turns.load(0, SCORE_LANES), nodes)
    for i in emit.loop(0, rows):
        labels.store(i * SCORE_LANES, label)


@helper
def _train_tree_in_tiles(
    block: PositionRange,
    windows: Windows,
    words: OverlaidMatrix,
    tree: OverlaidMatrix,
    paths: Paths,
    plan: Plan,
    space: Workspace,
) -> float:
    """A word's neighbours all take its path, so together they meet its nodes in dense products."""
    scores, labels = space.scores
    loss = 0.0
    for position in range(block.begin, block.end):
        enqueue_path(position + _PATHS_AHEAD, tree, paths, space)
        word, last = space.word_at[position], windows.last[position]
        path_start, path_end = paths.starts[word], paths.starts[word + 1]
        for first in range(windows.first[position], last, plan.tree_rows):
            rows = space.pairs.rows[: min(last - first, plan.tree_rows)]
            _copy_around(space.pairs.rows, 0, space.slot_at, first, first + len(rows), position)
            used = 0
            for level in range(path_start, path_end, TILE):
                nodes = paths.nodes[level : min(level + TILE, path_end)]
                _label_turns(labels[used:], paths.turns[level:], len(nodes), len(rows))
                score_tile(scores[used:], words, rows, tree, nodes, plan.vector_size, space.queue)
                used += len(rows) * SCORE_LANES
            loss += logistic_steps(scores, labels, used, block.rate)
            used = 0
            for level in range(path_start, path_end, TILE):
                nodes = paths.nodes[level : min(level + TILE, path_end)]
                update_tile(scores[used:], words, words, rows, tree, nodes, plan.vector_size)
                used += len(rows) * SCORE_LANES
    return loss


@helper
def _train_softmax(
    block: PositionRange,
    windows: Windows,
    words: OverlaidMatrix,
    outputs: OverlaidMatrix,
    columns: int,
    space: Workspace,
) -> float:
    """Here each word predicts its neighbours, so that one softmax serves them all."""
    starts, count = space.pairs.starts, block.end - block.begin
    for i in range(count):
        position = block.begin + i
        first, last = windows.first[position], windows.last[position]
        _copy_around(space.pairs.targets, starts[i], space.word_at, first, last, position)
        starts[i + 1] = starts[i] + last - first
        mix(space.hidden, i, words, space.slot_at[position:], space.ones, 0, 1)
        copy_row(space.grads, space.hidden, i)
    loss = softmax_step(count, outputs[0], columns, block.rate, space)
    for i in range(count):
        spread(words, space.slot_at[block.begin + i :], space.ones, 0, 1, space.grads, space.hidden, i)
    return loss


@helper
def train_skipgram(
    block: PositionRange,
    windows: Windows,
    matrices: tuple[OverlaidMatrix, OverlaidMatrix, OverlaidMatrix],
    paths: Paths,
    plan: Plan,
    space: Workspace,
    composed: Switch,
    sampled: Switch,
    hierarchical: Switch,
    softmax: Switch,
) -> tuple[float, int]:
    """Return the block's loss and its number of predictions."""
    words, outputs, tree = matrices
    loss, predictions = 0.0, 0
    if sampled is not None:
        loss += _train_positives(block, windows, words, outputs, plan.vector_size, space, composed)
        loss += _train_negatives(block, windows, words, outputs, plan, space)
    if hierarchical is not None:
        if plan.tree_rows > 1:
            loss += _train_tree_in_tiles(block, windows, words, tree, paths, plan, space)
        else:
            loss += _train_tree(block, windows, words, tree, paths, plan.vector_size, space)
    if softmax is not None:
        loss += _train_softmax(block, windows, words, outputs, plan.vector_size, space)
    for windows_around in windows.coverage[block.begin : block.end]:
        predictions += windows_around
    return loss, predictions
