"""Preparing a batch on the GPU: subsampling, windows, negatives and the order of its tiles."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from natmal._support.arrays import Array
from natmal.kernels.gpu.records import DRAWS, TILE, Tiles
from natmal.kernels.vectors.records import SENTENCE_END
from natmal.training.lookup_tables import CERTAIN, Tables
from natmal.training.plans import Objective, Step


def uploaded(array: Array, dtype: type, device: torch.device) -> Tensor:
    """A copy on the device."""
    return torch.from_numpy(np.array(array, dtype)).to(device)


class Passage(NamedTuple):
    """A stretch of the corpus before subsampling, which serves every epoch."""

    tokens: Tensor
    sentences: Tensor  # for each token, a number that rises at the end of each sentence


class TilePlanner:
    """Makes all of a batch's random choices, from the same tables as ``plan_tokens`` does on the CPU."""

    def __init__(self, tables: Tables, objective: Objective, device: torch.device) -> None:
        self._objective, self._device = objective, device
        # SENTENCE_END is -1, so it finds the added last entry, and is never kept.
        self._word_of = uploaded(np.append(tables.lookup[:, 0], 0), np.int32, device)
        self._keep_probability = uploaded(np.append(tables.lookup[:, 1] / CERTAIN, 0), np.float32, device)
        self._alias_probability = uploaded(tables.alias[:, 0] / 2**32, np.float32, device)
        self._alias_word = uploaded(tables.alias[:, 1], np.int32, device)
        self._generator = torch.Generator(device)

    def passage(self, tokens: Array) -> Passage:
        on_device = torch.from_numpy(tokens).to(self._device)
        return Passage(on_device, (on_device == SENTENCE_END).cumsum(0, dtype=torch.int32))

    def _uniform(self, count: int) -> Tensor:
        return torch.rand(count, generator=self._generator, device=self._device)

    def _integers(self, low: int, high: int, count: int) -> Tensor:
        return torch.randint(low, high, (count,), generator=self._generator, dtype=torch.int32, device=self._device)

    def _reaches(self, sentences: Tensor) -> tuple[Tensor, Tensor]:
        """How far each position's window goes behind it and ahead of it, within its sentence."""
        window, count = self._objective.window, len(sentences)
        reach = self._integers(1 if self._objective.shrink else window, window + 1, count)
        positions = torch.arange(count, dtype=torch.int32, device=self._device)
        starts = torch.searchsorted(sentences, sentences, out_int32=True)
        stops = torch.searchsorted(sentences, sentences, out_int32=True, right=True)
        return torch.minimum(reach, positions - starts), torch.minimum(reach, stops - 1 - positions)

    def _negatives(self, tiles: int) -> Tensor:
        """A tile draws once from each of DRAWS equal parts of the alias table.

        Independent draws would repeat some words of a small vocabulary and miss others, which is noise in their rows.
        """
        words = len(self._alias_word)
        parts = torch.arange(DRAWS, device=self._device).repeat(tiles)
        columns = ((parts * words + self._integers(0, words, len(parts))) // DRAWS).to(torch.int32)
        keeps_column = self._uniform(len(columns)) < self._alias_probability[columns]
        return torch.where(keeps_column, columns, self._alias_word[columns])

    def plan(self, passage: Passage, step: Step) -> Tiles:
        self._generator.manual_seed(int(np.random.SeedSequence(step.seed).generate_state(1, np.uint64)[0]))
        is_kept = self._uniform(len(passage.tokens)) < self._keep_probability[passage.tokens]
        kept = is_kept.nonzero().squeeze(1)
        words = self._word_of[passage.tokens[kept]]
        behind, ahead = self._reaches(passage.sentences[kept])

        window = self._objective.window
        count = math.ceil(len(words) / (TILE - 2 * window))
        # Adjacent tiles have many words in common, so they should not be in flight together.
        order = torch.randperm(count, generator=self._generator, dtype=torch.int32, device=self._device)
        first_rate, last_rate = map(float, step.rates)
        rate_step = (last_rate - first_rate) / max(count, 1)
        return Tiles(words, behind, ahead, order, self._negatives(count), window, first_rate, rate_step)
