"""Batches of sequences of similar length, so that little of the work is padding."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.nn.devices import using_threads

Result = TypeVar("Result")
MOST_STEPS = 1 << 14  # in a batch, padding included; a longer example is a batch alone


def by_length(
    lengths: Array, size: int, rng: np.random.Generator | None = None, most_steps: int = MOST_STEPS, blur: float = 0
) -> list[Array]:
    """Example numbers in batches. With ``rng``, both the batches' members and their order are random.

    Lengths within a tenth of each other mix, and so do those within ``blur`` steps.
    """
    noise = 0 if rng is None else (lengths / 10 + blur) * rng.random(len(lengths))
    order = np.argsort(lengths + noise, kind="stable")
    batches, at = [], 0
    while at < len(order):
        steps = np.maximum.accumulate(lengths[order[at : at + size]])
        count = max(1, int(np.count_nonzero(steps * np.arange(1, len(steps) + 1) <= most_steps)))
        batches.append(order[at : at + count])
        at += count
    return batches if rng is None else [batches[number] for number in rng.permutation(len(batches))]


def by_steps(lengths: Array, size: int, rng: np.random.Generator, most_steps: int = MOST_STEPS) -> list[Array]:
    """Batches that each hold as many steps as ``size`` usual examples, so that every step weighs the same.

    Batches of exactly one length would each teach that every sequence ends there.
    """
    return by_length(lengths, 4 * size, rng, min(int(size * lengths.mean()), most_steps), blur=6)


class Sequences(NamedTuple):
    """Sequence i is ``steps[starts[i] : starts[i + 1]]``; an example is ``sides`` of them in a row.

    A step is a token's number, or an array: a token's features, a frame, or a column of pixels.
    """

    starts: Array
    steps: Array
    sides: int = 1

    @property
    def lengths(self) -> Array:
        """The padded steps that each example takes."""
        return (np.diff(self.starts).reshape(-1, self.sides).max(axis=1, initial=0) + 1) * self.sides

    def padded(self, examples: Array, filler: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """(steps, lengths). An empty sequence is one ``filler``."""
        rows = (examples[:, None] * self.sides + np.arange(self.sides)).ravel()
        lengths = self.starts[rows + 1] - self.starts[rows]
        places = np.arange(max(lengths.max(), 1))
        inside = places < lengths[:, None]
        steps = np.full((*inside.shape, *self.steps.shape[1:]), filler, self.steps.dtype)
        steps[inside] = self.steps[(self.starts[rows, None] + places)[inside]]
        return torch.from_numpy(steps).to(device), torch.from_numpy(np.maximum(lengths, 1)).to(device)


class Feed:
    """Encoded examples on their way into an input layer, with the tables that their numbers point into."""

    def __init__(self, sequences: Sequences, filler: int = 0, tables: Sequence[Array] = ()) -> None:
        self.sequences, self._filler, self._tables = sequences, filler, [*map(torch.from_numpy, tables)]

    def take(self, batch: Array, device: torch.device) -> tuple[Tensor, ...]:
        """The arguments of the layer's ``read``."""
        self._tables = [table.to(device) for table in self._tables]
        return *self.sequences.padded(batch, self._filler, device), *self._tables


def infer(function: Callable[[Array], Result], batches: list[Array], workers: int) -> list[Result]:
    """``function`` of each batch, without gradients.

    A small network's operations are too short to divide among threads, so each thread takes whole batches.
    """
    function = torch.inference_mode()(function)
    if workers == 1 or len(batches) < 2 * workers:
        with using_threads(workers):
            return [*map(function, batches)]
    with using_threads(1):
        return [*ordered_map(function, batches, workers)]


def infer_each(function: Callable[[Array], Sequence[Any]], batches: list[Array], workers: int) -> list[Any]:
    """As ``infer`` for a function with a result for each example, which are put back in the examples' order."""
    results = [each for some in infer(function, batches, workers) for each in some]
    return [results[at] for at in np.argsort(np.concatenate(batches)).tolist()] if batches else []
