"""Skip-gram and CBOW with negative sampling, as small matrix products.

A program takes a tile of adjacent positions, and negatives that the whole tile shares. It scores every input row
against every output row, keeps the scores of real neighbours by a band mask, and turns the masked gradients into
updates by three more products. These run on the tensor cores in float16. The weights stay in float32 and get atomic
additions, so no update is lost.

Thousands of positions are in flight at once, so a frequent word's row gets many steps from one old value, and their
sum would overshoot. Each row's contention says how much to shorten its steps.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from natmal.kernels.gpu import records
from natmal.kernels.vectors.records import CLIP_SCORE, LOG1P_OVER_X

TILE, DRAWS, STRIP = constexpr(records.TILE), constexpr(records.DRAWS), constexpr(records.STRIP)
_CLIP_SCORE, _LOG1P_OVER_X = constexpr(CLIP_SCORE), constexpr(LOG1P_OVER_X)


@triton.jit
def damping(rate: tensor, contention: tensor) -> tensor:
    """What a row's step is divided by."""
    return tl.maximum(1.0, rate * contention)


@triton.jit
def _logistic(margin: tensor) -> tuple[tensor, tensor]:
    """The loss -log σ(margin) and its negative gradient, clipped as in ``kernels.vectors.logistic``."""
    small = tl.exp(-tl.abs(margin))
    log1p = small * _LOG1P_OVER_X[0]
    for power in tl.static_range(1, 6):
        log1p = (log1p + _LOG1P_OVER_X[power]) * small
    loss = tl.maximum(-margin, 0.0) + log1p
    gradient = tl.where(margin < 0, 1.0, small) / tl.maximum(1.0 + small, -margin / _CLIP_SCORE)
    return loss, gradient


@triton.jit
def _strip(matrix: tensor, offsets: tensor) -> tensor:
    """Other programs change these rows, so they are read past the multiprocessor's own cache."""
    return tl.load(matrix + offsets, cache_modifier=".cg").to(tl.float16)


@triton.jit
def _skipgram(
    pairs: tensor, differs: tensor, scores: tensor, noise_scores: tensor, draw_weight: tensor
) -> tuple[tensor, ...]:
    """Each neighbour predicts the centre, and meets every negative that is not the centre's own word."""
    losses, gradients = _logistic(scores)
    loss = tl.sum(pairs * losses, 1)
    steps = (pairs * gradients).to(tl.float16)

    meetings = tl.dot(pairs.to(tl.float16), differs.to(tl.float16)) * draw_weight
    losses, gradients = _logistic(-noise_scores)
    loss += tl.sum(meetings * losses, 1)
    noise_steps = (-meetings * gradients).to(tl.float16)
    return tl.sum(loss), steps, steps, noise_steps, noise_steps


@triton.jit
def _cbow(
    pairs: tensor,
    differs: tensor,
    scores: tensor,
    noise_scores: tensor,
    draw_weight: tensor,
    size: tensor,
    mean: tensor,
) -> tuple[tensor, ...]:
    """A pooled vector's score is the pooled scores of its neighbours, so the vector itself is never formed.

    As in word2vec, each neighbour gets the whole step of a mean, and its share of the step of a sum.
    """
    pooling = pairs * size[:, None]
    total = tl.sum(pooling, 0)
    predicts = (total > 0).to(tl.float32)
    share = 1.0 / tl.maximum(total, 1.0)
    pooling *= tl.where(mean != 0, share, 1.0)[None, :]
    spreading = pairs * tl.where(mean != 0, 1.0, share)[None, :]

    true_losses, true_gradients = _logistic(tl.sum(pooling * scores, 0))
    loss = tl.sum(predicts * true_losses)
    to_inputs = (spreading * true_gradients[None, :]).to(tl.float16)
    to_targets = (pooling * true_gradients[None, :]).to(tl.float16)

    pooled_scores = tl.dot(tl.trans(pooling).to(tl.float16), noise_scores.to(tl.float16))
    weights = differs * (predicts * draw_weight)[:, None]
    losses, gradients = _logistic(-pooled_scores)
    loss += tl.sum(weights * losses)
    pooled_steps = (-weights * gradients).to(tl.float16)
    noise_to_inputs = tl.dot(spreading.to(tl.float16), pooled_steps).to(tl.float16)
    to_noise = tl.dot(pooling.to(tl.float16), pooled_steps).to(tl.float16)
    return loss, to_inputs, to_targets, noise_to_inputs, to_noise


# Triton would otherwise compile other, unchecked code whenever one of these is 1 or a multiple of 16.
@triton.jit(do_not_specialize=["window", "length", "first", "last", "mean"])
def train_tiles(
    words: tensor,
    reaches_behind: tensor,
    reaches_ahead: tensor,
    order: tensor,
    negatives: tensor,
    window: int,
    first_rate: float,
    rate_step: float,
    inputs: tensor,
    input_changes: tensor,
    outputs: tensor,
    sizes: tensor,
    input_contention: tensor,
    output_contention: tensor,
    total_loss: tensor,
    length: int,
    first: int,
    last: int,
    draw_weight: float,
    lead: float,
    mean: int,
    CBOW: constexpr,
    WIDTH: constexpr,
) -> None:
    """Train the tiles ``order[first:last]``, and add their loss to ``total_loss``.

    The first arguments are the fields of ``Tiles`` and of ``WordRows``. ``draw_weight`` is the number of negatives
    that was asked for, over DRAWS. In CBOW, the neighbours see the share ``lead`` of the change to their target's row.
    """
    place = tl.arange(0, TILE)
    loss = 0.0
    turn = first + tl.program_id(0)
    while turn < last:  # the interpreter of Triton 3.6 cannot run a for loop whose bounds are arguments
        position = tl.load(order + turn) * (TILE - 2 * window) - window + place
        inside = (position >= 0) & (position < length)
        is_centre = inside & (place >= window) & (place < TILE - window)
        word = tl.load(words + position, inside, 0)
        negative = tl.load(negatives + turn * DRAWS + tl.arange(0, DRAWS))
        word_row = word.to(tl.int64)[:, None] * WIDTH
        noise_row = negative.to(tl.int64)[:, None] * WIDTH

        # The loops over strips are not unrolled, so the code and its registers do not grow with the dimension.
        scores = tl.zeros((TILE, TILE), tl.float32)
        noise_scores = tl.zeros((TILE, DRAWS), tl.float32)
        for start in range(0, WIDTH, STRIP):
            column = start + tl.arange(0, STRIP)[None, :]
            hidden = _strip(inputs, word_row + column)
            scores = tl.dot(hidden, tl.trans(_strip(outputs, word_row + column)), scores)
            noise_scores = tl.dot(hidden, tl.trans(_strip(outputs, noise_row + column)), noise_scores)

        # pairs[n, c] is 1 where place n is a neighbour of the centre c. The masks are floats because so many
        # booleans would not fit in the predicate registers.
        behind = tl.load(reaches_behind + position, is_centre, 0).to(tl.float32)
        ahead = tl.load(reaches_ahead + position, is_centre, 0).to(tl.float32)
        offset = place.to(tl.float32)[:, None] - place.to(tl.float32)[None, :]
        slack = tl.minimum(offset + (behind + 1)[None, :], (ahead + 1)[None, :] - offset)
        pairs = tl.clamp(tl.minimum(slack, tl.abs(offset)), 0.0, 1.0)
        differs = tl.where(word[:, None] == negative[None, :], 0.0, 1.0)
        if CBOW:
            steps = _cbow(pairs, differs, scores, noise_scores, draw_weight, tl.load(sizes + word), mean)
        else:
            steps = _skipgram(pairs, differs, scores, noise_scores, draw_weight)
        tile_loss, to_inputs, to_targets, noise_to_inputs, to_noise = steps
        loss += tile_loss

        rate = first_rate + rate_step * turn
        input_rate = rate / damping(rate, tl.load(input_contention + word))[:, None]
        target_rate = rate / damping(rate, tl.load(output_contention + word))[:, None]
        noise_rate = rate / damping(rate, tl.load(output_contention + negative))[:, None]
        for start in range(0, WIDTH, STRIP):
            column = start + tl.arange(0, STRIP)[None, :]
            hidden = _strip(inputs, word_row + column)
            targets = _strip(outputs, word_row + column)
            noise = _strip(outputs, noise_row + column)
            if CBOW:  # adding the change to the targets first would spill more registers
                targets += (tl.dot(tl.trans(to_targets), hidden) * (lead * target_rate)).to(tl.float16)
            change = tl.dot(noise_to_inputs, noise, tl.dot(to_inputs, targets))
            tl.atomic_add(input_changes + word_row + column, change * input_rate, inside[:, None], sem="relaxed")
            change = tl.dot(tl.trans(to_targets), hidden)
            tl.atomic_add(outputs + word_row + column, change * target_rate, is_centre[:, None], sem="relaxed")
            change = tl.dot(tl.trans(to_noise), hidden)
            tl.atomic_add(outputs + noise_row + column, change * noise_rate, sem="relaxed")
        turn += tl.num_programs(0)

    tl.atomic_add(total_loss, tl.cast(loss, tl.float64), sem="relaxed")
