"""An H100's arithmetic on the CPU, to judge the quality of vectors where there is no GPU.

All of a wave's tiles read the same old weights, which is the worst that the GPU's programs can do to each other.
Everything but the three kernels is natmal's own code. It is about a hundred times faster than Triton's interpreter.
"""

import torch

from natmal.kernels.gpu.records import DRAWS, TILE
from natmal.kernels.vectors.records import CLIP_SCORE
from natmal.training.gpu import device, weights


def logistic(margins):
    gradients = 1 / torch.maximum(1 + margins.exp(), -margins / CLIP_SCORE)
    return torch.nn.functional.softplus(-margins), gradients


def damping(rate, contention):
    return (rate * contention).clamp(min=1)


def train_wave(tiles, first, last, rows, objective, lead):
    place = torch.arange(TILE)
    positions = tiles.order[first:last, None] * tiles.centres - tiles.window + place
    is_centre = (positions < len(tiles.words)) & (place >= tiles.window) & (place < TILE - tiles.window)
    positions = positions.clamp(0, len(tiles.words) - 1)
    words, negatives = tiles.words[positions].long(), tiles.negatives.view(-1, DRAWS)[first:last].long()
    behind, ahead = ((reaches[positions] * is_centre)[:, None] for reaches in tiles[1:3])
    offsets = place[:, None] - place
    pairs = ((offsets >= -behind) & (offsets <= ahead) & (offsets != 0)).float()
    noise_weights = (words[:, :, None] != negatives[:, None]) * (objective.negative / DRAWS)
    hidden, targets, noise = rows.inputs[words], rows.outputs[words], rows.outputs[negatives]

    if objective.skipgram:
        true_weights, noise_weights = pairs, pairs @ noise_weights
    else:
        pooling = pairs.mT * rows.sizes[words][:, None]
        totals = pooling.sum(2, keepdim=True)
        hidden = pooling @ hidden / (totals.clamp(min=1) if objective.mean else 1)
        true_weights, noise_weights = torch.eye(TILE) * (totals > 0), noise_weights * (totals > 0)
    (true_losses, true_steps), (noise_losses, noise_steps) = logistic(hidden @ targets.mT), logistic(-hidden @ noise.mT)
    true_steps, noise_steps = true_steps * true_weights, -noise_steps * noise_weights

    rate = tiles.first_rate + tiles.rate_step * torch.arange(first, last)[:, None]
    target_step = true_steps.mT @ hidden
    if objective.cbow:
        targets += lead * target_step * (rate / damping(rate, rows.output_contention[words]))[:, :, None]
    change = true_steps @ targets + noise_steps @ noise
    if objective.cbow:
        change = pairs @ (change if objective.mean else change / totals.clamp(min=1))

    for matrix, contention, numbers, step in (
        (rows.input_changes, rows.input_contention, words, change),
        (rows.outputs, rows.output_contention, words, target_step),
        (rows.outputs, rows.output_contention, negatives, noise_steps.mT @ hidden),
    ):
        step *= (rate / damping(rate, contention[numbers]))[:, :, None]
        matrix.index_add_(0, numbers.flatten(), step.flatten(0, 1))
    return (true_losses * true_weights).sum() + (noise_losses * noise_weights).sum()


def launch(self, tiles, first, last, loss):
    for wave in range(first, last, self._programs):
        loss += train_wave(tiles, wave, min(wave + self._programs, last), self._word_rows, self._objective, self._lead)


def bag_places(words, starts):
    """(the places of the words' rows, how many each word has)"""
    sizes = starts[words + 1] - starts[words]
    return torch.arange(sizes.sum()) + (starts[words] - sizes.cumsum(0) + sizes).repeat_interleave(sizes), sizes


def compose(words, starts, rows, table, row_weights, vectors, changes, *_):
    places, sizes = bag_places(words, starts)
    vectors[words] = torch.nn.functional.embedding_bag(
        rows[places].long(), table, sizes.cumsum(0) - sizes, mode="sum", per_sample_weights=row_weights[places]
    )
    changes[words] = 0


def spread(words, starts, rows, table, locks, contention, changes, rate, *_):
    places, sizes = bag_places(words, starts)
    factors = locks[places] / damping(rate, contention[rows[places]])
    table.index_add_(0, rows[places].long(), changes[words.repeat_interleave(sizes)].mul_(factors[:, None]))


class BagKernel:
    """Takes a launch as Triton's kernels do: ``kernel[grid](words, first, ...)``."""

    def __init__(self, function):
        self.function = function

    def __getitem__(self, grid):
        return lambda words, first, *rest, **_: self.function(words[first:][: grid[0]].long(), *rest)


def install():
    """From now on, ``device="cuda"`` means this simulation. It must pass the same check as a GPU."""
    device.open_gpu = lambda name: device.Gpu(torch.device("cpu"), multiprocessors=132, memory=8 << 30)
    weights.GpuWeights._launch = launch
    weights.compose_words, weights.spread_changes = BagKernel(compose), BagKernel(spread)
