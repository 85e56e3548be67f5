"""A model's matrices on the GPU, and the launches of the kernels that train them."""

import numpy as np
import torch
from torch import Tensor

from natmal._support.arrays import Array, padded
from natmal.kernels.gpu.bags import compose_words, spread_changes
from natmal.kernels.gpu.records import DRAWS, LAUNCH_OPTIONS, STRIP, TILE, Tiles, WordRows
from natmal.kernels.gpu.tiles import train_tiles
from natmal.kernels.vectors.records import Weights
from natmal.training.gpu.batches import uploaded
from natmal.training.gpu.contention import Contention, cbow_lead
from natmal.training.lookup_tables import Tables
from natmal.training.plans import Objective
from natmal.training.worker import Outcome

_WAVES_IN_A_LAUNCH = 4096  # about a tenth of a second, after which Ctrl-C is seen


def _words_by_wave(tiles: Tiles, programs: int, vocabulary: int) -> tuple[Tensor, list[int]]:
    """The distinct words of each wave of ``programs`` tiles, end to end, and where each wave's words start."""
    device = tiles.words.device
    places = torch.arange(TILE, device=device) - tiles.window
    positions = (tiles.order[:, None] * tiles.centres + places).clamp_(0, len(tiles.words) - 1)
    waves = torch.arange(len(tiles.order), device=device) // programs
    keys = torch.unique(waves[:, None] * vocabulary + tiles.words[positions])
    first_keys = torch.arange(int(waves[-1]) + 2, device=device) * vocabulary
    return (keys % vocabulary).to(torch.int32), torch.searchsorted(keys, first_keys).tolist()


class GpuWeights:
    """Copies of the input and output matrices, with rows padded to whole strips.

    A word that is just its own row is trained in place. Words with n-grams or locks are trained a wave of tiles at a
    time: each distinct word of the wave is composed once, and hands its change back once.
    """

    def __init__(
        self, weights: Weights, tables: Tables, objective: Objective, contention: Contention, device: torch.device
    ) -> None:
        self._weights, self._objective, self._device = weights, objective, device
        self._programs, self._is_composed = contention.programs, not tables.one_row_per_word
        self._lead = cbow_lead(tables)
        self._width = padded(objective.vector_size, STRIP)
        self._inputs, self._outputs = self._padded_copy(weights.inputs), self._padded_copy(weights.outputs)
        self._input_contention = self._floats(contention.inputs)

        bags = tables.bags
        if self._is_composed:
            self._bags = uploaded(bags.starts, np.int64, device), uploaded(bags.rows, np.int32, device)
            self._bag_weights, self._bag_locks = self._floats(bags.weights), self._floats(bags.locks)
            vectors, changes = torch.zeros_like(self._outputs), torch.zeros_like(self._outputs)
            word_contention = self._floats(np.zeros(tables.words))  # the bags' rows are damped instead
        else:
            vectors, changes, word_contention = self._inputs, self._inputs, self._input_contention
        sizes, output_contention = self._floats(bags.sizes), self._floats(contention.outputs)
        self._word_rows = WordRows(vectors, changes, self._outputs, sizes, word_contention, output_contention)

    def _floats(self, array: Array) -> Tensor:
        return uploaded(array, np.float32, self._device)

    def _padded_copy(self, matrix: Array) -> Tensor:
        copy = torch.zeros(len(matrix), self._width, dtype=torch.float32, device=self._device)
        copy[:, : matrix.shape[1]] = torch.from_numpy(matrix)
        return copy

    def write_back(self) -> None:
        """Copy the trained weights to the model's own matrices."""
        for matrix, copy in ((self._weights.inputs, self._inputs), (self._weights.outputs, self._outputs)):
            torch.from_numpy(matrix).copy_(copy[:, : matrix.shape[1]])

    def _launch(self, tiles: Tiles, first: int, last: int, loss: Tensor) -> None:
        objective = self._objective
        numbers = len(tiles.words), first, last, objective.negative / DRAWS, self._lead, int(objective.mean)
        train_tiles[(self._programs,)](
            *tiles, *self._word_rows, loss, *numbers, objective.cbow, self._width, **LAUNCH_OPTIONS
        )

    def _train_in_place(self, tiles: Tiles, loss: Tensor) -> None:
        count, stride = len(tiles.order), self._programs * _WAVES_IN_A_LAUNCH
        for first in range(0, count, stride):
            self._launch(tiles, first, min(first + stride, count), loss)
            loss.item()  # waits for the launch

    def _train_composed(self, tiles: Tiles, loss: Tensor) -> None:
        vectors, changes = self._word_rows.inputs, self._word_rows.input_changes
        words, starts = _words_by_wave(tiles, self._programs, len(vectors))
        count = len(tiles.order)
        for wave, first in enumerate(range(0, count, self._programs)):
            grid, bags = (starts[wave + 1] - starts[wave],), (words, starts[wave], *self._bags, self._inputs)
            rate = tiles.first_rate + tiles.rate_step * first
            compose_words[grid](*bags, self._bag_weights, vectors, changes, self._width, **LAUNCH_OPTIONS)
            self._launch(tiles, first, min(first + self._programs, count), loss)
            spread_changes[grid](
                *bags, self._bag_locks, self._input_contention, changes, rate, self._width, **LAUNCH_OPTIONS
            )

    def train(self, tiles: Tiles) -> Outcome:
        if not len(tiles.words):
            return Outcome()
        loss = torch.zeros(1, dtype=torch.float64, device=self._device)
        with torch.cuda.device_of(loss):  # Triton launches on the current device
            if self._is_composed:
                self._train_composed(tiles, loss)
            else:
                self._train_in_place(tiles, loss)
        neighbours = tiles.reaches_behind + tiles.reaches_ahead
        predictions = neighbours.sum() if self._objective.skipgram else neighbours.count_nonzero()
        return Outcome(loss.item(), int(predictions), len(tiles.words))
