"""A short check of the GPU's kernels against plain NumPy.

Triton compiles the kernels for the card at hand, and has been seen to make faulty code for some shapes. So the very
code that is about to train a model first trains a few tiles of a made-up one.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal.errors import TrainingError
from natmal.kernels.gpu.records import DRAWS, TILE, Tiles
from natmal.kernels.vectors.records import CLIP_SCORE, SENTENCE_END, Bags, Weights
from natmal.training.gpu.batches import TilePlanner
from natmal.training.gpu.contention import Contention, cbow_lead
from natmal.training.gpu.device import Gpu
from natmal.training.gpu.weights import GpuWeights
from natmal.training.lookup_tables import CERTAIN, NO_PATHS, Tables, single_row_bags
from natmal.training.plans import Objective, Step

_TILES, _WORDS_FOR_A_TILE, _LARGEST_BAG = 3, 50, 20
_WORDS = _TILES * _WORDS_FOR_A_TILE
_TOLERANCE = 0.02  # of a matrix's change, or of the loss


class Example(NamedTuple):
    """A random model and a text of a few tiles, the last of them short.

    Each tile has sentences, words and rows of its own, so the result does not depend on the order of the programs.
    """

    weights: Weights
    tables: Tables
    contention: Contention
    tokens: Array
    rate: float


def _in_range_of_tile(numbers: Any, tiles: Any) -> Any:
    return numbers % _WORDS_FOR_A_TILE + tiles * _WORDS_FOR_A_TILE


def make_example(objective: Objective, composed: bool, rate: float = 0.05) -> Example:
    rng, size = np.random.default_rng(0), objective.vector_size
    words = np.arange(_WORDS)
    bags = single_row_bags(np.ones(_WORDS, np.float32))
    if composed:
        sizes = rng.integers(1, _LARGEST_BAG + 1, _WORDS)
        rows = _in_range_of_tile(rng.integers(0, _WORDS, sizes.sum()), np.repeat(words // _WORDS_FOR_A_TILE, sizes))
        bags = Bags(starts_of(sizes), rows, np.repeat(1 / sizes, sizes), rng.choice([0, 0.5, 1], len(rows)), sizes)
    lookup = np.stack([words, np.full(_WORDS, CERTAIN)], axis=1)
    uniform_alias = np.stack([np.zeros_like(words), words], axis=1)
    tables = Tables(lookup, uniform_alias, bags, NO_PATHS, 0, not composed)

    inputs, outputs = rng.normal(0, size**-0.25, (2, _WORDS, size)).astype(np.float32)
    if not objective.mean:
        inputs /= objective.window * bags.sizes.max() ** 0.5  # their sum is then of the usual length
    contention = Contention(2, *rng.uniform(0, 3 / rate, (2, _WORDS)))

    centres = TILE - 2 * objective.window
    length = _TILES * centres - 5
    tokens = _in_range_of_tile(rng.integers(0, _WORDS, length), np.arange(length) // centres)
    tokens = np.insert(tokens, [1, 7, *range(centres, length, centres), length], SENTENCE_END).astype(np.int32)
    return Example(Weights(inputs, outputs, inputs[:0], inputs[:0]), tables, contention, tokens, rate)


def reference(example: Example, tiles: Tiles, objective: Objective) -> tuple[float, Array, Array]:
    """The loss, and the changes to the inputs and the outputs, worked out prediction by prediction."""
    inputs, outputs = (matrix.astype(np.float64) for matrix in example.weights[:2])
    input_change, output_change, loss = np.zeros_like(inputs), np.zeros_like(outputs), 0.0
    bags = example.tables.bags
    words, behind, ahead, order, negatives = (tensor.cpu().numpy() for tensor in tiles[:5])
    negatives_of_tile = negatives.reshape(-1, DRAWS)[np.argsort(order)]
    signs = np.append(1, np.full(DRAWS, -1))
    input_rates = example.rate / np.maximum(1, example.rate * example.contention.inputs)
    output_rates = example.rate / np.maximum(1, example.rate * example.contention.outputs)
    lead = cbow_lead(example.tables) if objective.cbow else 0

    for centre, word in enumerate(words):
        targets = np.append(word, negatives_of_tile[centre // tiles.centres])
        weights = np.append(1, (targets[1:] != word) * objective.negative / DRAWS)
        neighbours = [words[at] for at in range(centre - behind[centre], centre + ahead[centre] + 1) if at != centre]
        for sources in filter(None, [[each] for each in neighbours] if objective.skipgram else [neighbours]):
            places = np.concatenate([np.arange(bags.starts[each], bags.starts[each + 1]) for each in sources])
            pooled = inputs[bags.rows[places]]
            is_mean = objective.mean or objective.skipgram
            hidden = pooled.mean(axis=0) if is_mean else pooled.sum(axis=0)
            margins = signs * (outputs[targets] @ hidden)
            loss += weights @ np.logaddexp(0, -margins)
            steps = weights * signs / np.maximum(1 + np.exp(margins), -margins / CLIP_SCORE)
            target_rows = outputs[targets]
            target_rows[0] += lead * output_rates[word] * steps[0] * hidden
            hidden_step = steps @ target_rows / (1 if is_mean else len(places))
            np.add.at(input_change, bags.rows[places], np.outer(bags.locks[places], hidden_step))
            np.add.at(output_change, targets, np.outer(steps, hidden))

    return loss, input_change * input_rates[:, None], output_change * output_rates[:, None]


def largest_error(gpu: Gpu, objective: Objective, example: Example) -> float:
    """The largest relative difference from the reference, among the loss and the two matrices' changes."""
    planner = TilePlanner(example.tables, objective, gpu.device)
    tiles = planner.plan(planner.passage(example.tokens), Step(0, np.zeros(0), (0,), (example.rate, example.rate)))
    own_negatives = _in_range_of_tile(tiles.negatives.view(-1, DRAWS), tiles.order[:, None])
    tiles = tiles._replace(negatives=own_negatives.flatten())
    trained = Weights(*map(np.copy, example.weights))
    on_gpu = GpuWeights(trained, example.tables, objective, example.contention, gpu.device)
    loss = on_gpu.train(tiles).loss
    on_gpu.write_back()
    found: tuple[Any, ...] = loss, trained.inputs - example.weights.inputs, trained.outputs - example.weights.outputs
    expected: tuple[Any, ...] = reference(example, tiles, objective)
    pairs = zip(found, expected, strict=True)
    return float(np.max([np.linalg.norm(ours - exact) / np.linalg.norm(exact) for ours, exact in pairs]))


@cache
def check_kernels(gpu: Gpu, objective: Objective) -> None:
    """Raise an error unless this objective's kernels are right on this GPU. Each is checked once in a process."""
    for composed in (False, True):
        try:
            error = largest_error(gpu, objective, make_example(objective, composed))
        except Exception as fault:  # CUDA, Triton and the C compiler that it calls each have their own kinds
            raise TrainingError(f'The GPU cannot run natmal\'s kernels. Use the device "cpu". {fault}') from fault
        if not error <= _TOLERANCE:
            raise TrainingError(
                f"The GPU's results differ from the reference by {error:.0%}, so nothing was trained. "
                'Use the device "cpu", or try other releases of PyTorch and Triton'
            )
