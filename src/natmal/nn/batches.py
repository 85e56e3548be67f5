"""Batches of sequences of similar length, so that little of the work is padding."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from natmal._support.arrays import Array, starts_of
from natmal.nn.devices import sent
from natmal.nn.input_layers import padding_of

MOST_STEPS = 1 << 14  # in a batch, padding included; a longer example is a batch alone
BLUR = 6  # steps; batches of exactly one length would each teach that every sequence ends there
_MOST_RESIDENT_BYTES = 1 << 29  # of a feed that a GPU keeps; a larger one is sent a batch at a time
_PREDICTION_SIZE = 256
_PREDICTION_STEPS = 1 << 12  # a batch's hidden states then stay in the processor's cache


def by_length(
    lengths: Array, size: int, rng: np.random.Generator | None = None, most_steps: int = MOST_STEPS, blur: float = 0
) -> list[Array]:
    """Example numbers, in batches of up to ``size``.

    With ``rng``, both the batches' members and their order are random: lengths within a tenth of each other mix,
    and so do those within ``blur`` steps.
    """
    noise = 0 if rng is None else (lengths / 10 + blur) * rng.random(len(lengths))
    order = np.argsort(lengths + noise, kind="stable")
    batches = []
    at = 0
    while at < len(order):
        longest_so_far = np.maximum.accumulate(lengths[order[at : at + size]])
        padded_steps = longest_so_far * np.arange(1, len(longest_so_far) + 1)
        count = max(1, int(np.count_nonzero(padded_steps <= most_steps)))
        batches.append(order[at : at + count])
        at += count
    if rng is None:
        return batches
    return [batches[number] for number in rng.permutation(len(batches))]


def by_steps(
    lengths: Array, size: int, rng: np.random.Generator, most_steps: int = MOST_STEPS, blur: int = BLUR
) -> list[Array]:
    """Batches that each hold as many steps as ``size`` usual examples, so that every step weighs the same."""
    steps = min(int(size * lengths.mean()), most_steps)
    return by_length(lengths, 4 * size, rng, steps, blur)


def for_prediction(lengths: Array) -> list[Array]:
    """Batches of the size that runs fastest without gradients."""
    return by_length(lengths, _PREDICTION_SIZE, most_steps=_PREDICTION_STEPS)


def places_inside(lengths: Array, steps: int, device: torch.device) -> Tensor:
    """Where the steps that are no padding stand in a flattened batch. Finding them on a GPU would wait for it."""
    return sent(np.flatnonzero(np.arange(steps) < lengths[:, None]), device)


class Sequences(NamedTuple):
    """Sequence i is ``steps[starts[i] : starts[i + 1]]``; an example is ``sides`` of them in a row.

    A step is a token's number, or an array: a token's features, a frame, or a column of pixels.
    """

    starts: Array
    steps: Array
    sides: int = 1

    @classmethod
    def of(cls, arrays: Sequence[Array]) -> Self:
        """At least one array, each a sequence."""
        lengths = np.array([len(array) for array in arrays], np.int64)
        return cls(starts_of(lengths), np.concatenate(arrays))

    @property
    def lengths(self) -> Array:
        """The padded steps that each example takes. Even an empty one takes some."""
        longest_side = np.diff(self.starts).reshape(-1, self.sides).max(axis=1, initial=0)
        return (longest_side + 1) * self.sides

    def rows_of(self, examples: Array) -> Array:
        return (examples[:, None] * self.sides + np.arange(self.sides)).ravel()

    def lengths_of(self, examples: Array) -> Array:
        """The true length of each of the examples' sequences. They are known here without asking a device."""
        rows = self.rows_of(examples)
        return self.starts[rows + 1] - self.starts[rows]

    def padded(self, examples: Array, filler: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """The examples' sequences as one tensor, and their lengths. An empty sequence is one ``filler``."""
        rows = self.rows_of(examples)
        lengths = self.lengths_of(examples)
        places = np.arange(max(lengths.max(), 1))
        inside = places < lengths[:, None]
        steps = np.full((*inside.shape, *self.steps.shape[1:]), filler, self.steps.dtype)
        steps[inside] = self.steps[(self.starts[rows, None] + places)[inside]]
        return sent(steps, device), sent(np.maximum(lengths, 1), device)

    def slices(self, begins: Array, ends: Array) -> "Sequences":
        """A sequence for each ``steps[begin:end]``. They may overlap."""
        lengths = ends - begins
        starts = starts_of(lengths)
        places = np.arange(starts[-1]) + np.repeat(begins - starts[:-1], lengths)
        return Sequences(starts, self.steps[places])


def split_into_windows(begins: Array, ends: Array, size: int) -> tuple[Array, Array, Array]:
    """Cut each range into windows of up to ``size``. Return each window's range number, begin and end."""
    counts = (ends - begins + size - 1) // size
    owners = np.repeat(np.arange(len(begins)), counts)
    ranks = np.arange(len(owners)) - starts_of(counts)[owners]
    window_begins = begins[owners] + size * ranks
    return owners, window_begins, np.minimum(window_begins + size, ends[owners])


class ResidentSequences:
    """Sequences that are copied to a device once. A batch then needs only its examples' numbers from the host."""

    def __init__(self, sequences: Sequences, filler: int, device: torch.device) -> None:
        self._sequences, self._device = sequences, device
        filler_step = np.full((1, *sequences.steps.shape[1:]), filler, sequences.steps.dtype)
        self._steps = torch.from_numpy(np.concatenate([filler_step, sequences.steps])).to(device)
        self._starts = torch.from_numpy(sequences.starts[:-1] + 1).to(device)
        self._lengths = torch.from_numpy(np.diff(sequences.starts)).to(device)

    def padded(self, examples: Array) -> tuple[Tensor, Tensor]:
        """As ``Sequences.padded``."""
        longest = max(int(self._sequences.lengths_of(examples).max()), 1)
        rows = sent(self._sequences.rows_of(examples), self._device)
        lengths = self._lengths[rows]
        places = self._starts[rows][:, None] + torch.arange(longest, device=self._device)
        return self._steps[places.masked_fill(padding_of(lengths, longest), 0)], lengths.clamp(min=1)


class Feed:
    """Encoded examples on their way into an input layer, with the tables that their numbers point into."""

    def __init__(self, sequences: Sequences, filler: int = 0, tables: Sequence[Array] = ()) -> None:
        self.sequences = sequences
        self.filler = filler
        self.tables = tables
        self._tables_by_device: dict[torch.device, list[Tensor]] = {}
        self._residents: dict[torch.device, ResidentSequences] = {}

    def _padded(self, batch: Array, device: torch.device) -> tuple[Tensor, Tensor]:
        if device.type == "cpu" or self.sequences.steps.nbytes > _MOST_RESIDENT_BYTES:
            return self.sequences.padded(batch, self.filler, device)
        if device not in self._residents:
            self._residents[device] = ResidentSequences(self.sequences, self.filler, device)
        return self._residents[device].padded(batch)

    def take(self, batch: Array, device: torch.device) -> tuple[Tensor, ...]:
        """The arguments of the input layer's ``read``."""
        if device not in self._tables_by_device:
            self._tables_by_device[device] = [torch.from_numpy(table).to(device) for table in self.tables]
        return *self._padded(batch, device), *self._tables_by_device[device]

    def in_examples_of(self, sides: int) -> "Feed":
        """The same sequences, with each ``sides`` in a row as one example."""
        return Feed(self.sequences._replace(sides=sides), self.filler, self.tables)
