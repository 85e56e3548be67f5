"""Batches of sequences of similar length, so that little of the work is padding."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from natmal.arrays import Array

_MOST_STEPS = 1 << 14  # in a batch, padding included; a longer text is a batch alone


class Sequences(NamedTuple):
    """Sequence i is ``tokens[starts[i] : starts[i + 1]]``; an example is ``sides`` of them in a row."""

    starts: Array
    tokens: Array
    sides: int

    def batches(self, size: int, rng: np.random.Generator | None = None) -> list[Array]:
        """Example numbers. With ``rng``, both the batches' members and their order are random."""
        lengths = np.diff(self.starts).reshape(-1, self.sides).max(axis=1) + 1
        # Some blur keeps examples of a rare length from always meeting each other.
        order = np.argsort(lengths if rng is None else lengths * rng.uniform(0.95, 1.05, len(lengths)), kind="stable")
        batches, at = [], 0
        while at < len(order):
            steps = np.maximum.accumulate(lengths[order[at : at + size]]) * self.sides
            count = max(1, int(np.count_nonzero(steps * np.arange(1, len(steps) + 1) <= _MOST_STEPS)))
            batches.append(order[at : at + count])
            at += count
        return batches if rng is None else [batches[number] for number in rng.permutation(len(batches))]

    def padded(self, examples: Array, filler: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """(tokens, lengths). An empty sequence is one ``filler``."""
        rows = (examples[:, None] * self.sides + np.arange(self.sides)).ravel()
        lengths = self.starts[rows + 1] - self.starts[rows]
        places = np.arange(max(lengths.max(), 1))
        inside, tokens = places < lengths[:, None], np.full((len(rows), len(places)), filler, np.int64)
        tokens[inside] = self.tokens[(self.starts[rows, None] + places)[inside]]
        return torch.from_numpy(tokens).to(device), torch.from_numpy(np.maximum(lengths, 1)).to(device)
