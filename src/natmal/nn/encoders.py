"""Encoders of padded sequences. Each takes (batch, steps, features) and the true lengths, which are at least one.

Whatever stands in the padding never reaches a result.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from natmal.nn.input_layers import drop_channels, padding_of


def _reversed(sequences: Tensor, lengths: Tensor) -> Tensor:
    """Each sequence back to front, with its padding still at the end."""
    count, steps, size = sequences.shape
    places = torch.arange(steps, device=lengths.device)
    sources = (lengths[:, None] - 1 - places) % steps + steps * torch.arange(count, device=lengths.device)[:, None]
    return sequences.reshape(-1, size).index_select(0, sources.ravel()).view(count, steps, size)


class RecurrentEncoder(nn.Module):
    """An RNN, LSTM or GRU that gives a state for every step: the forward direction's, then the backward one's.

    Each direction is a layer of its own over a padded batch. That is exact, and unlike packed sequences it
    runs on PyTorch's fused CPU kernels.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        cell: str = "lstm",
        layers: int = 1,
        bidirectional: bool = True,
        dropout: float = 0.0,
        nonlinearity: str = "tanh",
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        kinds: dict[str, tuple[Any, dict[str, Any]]] = {
            "rnn": (nn.RNN, {"nonlinearity": nonlinearity}),
            "lstm": (nn.LSTM, {"proj_size": proj_size}),
            "gru": (nn.GRU, {}),
        }
        kind, options = kinds[cell]
        self.directions, self.dropout = 1 + bidirectional, dropout
        self.output_size = self.directions * (options.get("proj_size") or hidden_size)
        sizes = [size for size in [input_size] + [self.output_size] * (layers - 1) for _ in range(self.directions)]
        self.cells = nn.ModuleList(kind(size, hidden_size, batch_first=True, **options) for size in sizes)

    def forward(self, sequences: Tensor, lengths: Tensor) -> Tensor:
        for first in range(0, len(self.cells), self.directions):
            sequences = drop_channels(sequences, self.dropout, self.training and first > 0)
            states = [self.cells[first](sequences)[0]]
            if self.directions == 2:
                states.append(_reversed(self.cells[first + 1](_reversed(sequences, lengths))[0], lengths))
            sequences = torch.cat(states, dim=-1)
        return sequences

    def advance(self, sequences: Tensor, states: list[Any] | None = None) -> tuple[Tensor, list[Any]]:
        """For an encoder that reads forward only: go on from each layer's earlier state, and also give the new ones."""
        states = list(states or [None] * len(self.cells))
        for number, cell in enumerate(self.cells):
            sequences = drop_channels(sequences, self.dropout, self.training and number > 0)
            sequences, states[number] = cell(sequences, states[number])
        return sequences, states


class Pooling(nn.Module):
    """One vector for each sequence of states: ``max``, ``attention``, or each direction's ``last`` state."""

    def __init__(self, size: int, kind: str = "max", directions: int = 1) -> None:
        super().__init__()
        self.kind, self.forward_size, self.output_size = kind, size // directions, size
        self.attention = (
            nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1)) if kind == "attention" else None
        )

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        if self.kind == "last":
            last = states[torch.arange(len(states), device=states.device), lengths - 1]
            return torch.cat([last[:, : self.forward_size], states[:, 0, self.forward_size :]], dim=-1)
        padding = padding_of(lengths, states.shape[1])[..., None]
        if self.attention is None:
            states = states + torch.zeros_like(padding, dtype=states.dtype).masked_fill_(padding, -torch.inf)
            # amax is the faster forward, and max the faster backward.
            return states.max(dim=1).values if states.requires_grad else states.amax(dim=1)
        shares = self.attention(states).masked_fill(padding, -torch.inf).softmax(dim=1)
        return (shares * states.masked_fill(padding, 0)).sum(dim=1)


class ConvolutionalEncoder(nn.Module):
    """Kim's text CNN: filters of several widths, ReLU, and each filter's maximum over the text."""

    def __init__(
        self, input_size: int, filters: int, widths: Sequence[int] = (3, 4, 5), stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.output_size, self.stride = filters * len(widths), stride
        self.spans = [(width - 1) * dilation + 1 for width in widths]
        self.filters = nn.ModuleList(
            nn.Conv1d(input_size, filters, width, stride, span // 2, dilation)
            for width, span in zip(widths, self.spans, strict=True)
        )
        self.pooling = Pooling(filters)

    def forward(self, sequences: Tensor, lengths: Tensor) -> Tensor:
        channels = (
            sequences.masked_fill(padding_of(lengths, sequences.shape[1])[..., None], 0).transpose(1, 2).contiguous()
        )
        pooled = [
            self.pooling(layer(channels).transpose(1, 2), (lengths - span % 2) // self.stride + 1)
            for layer, span in zip(self.filters, self.spans, strict=True)
        ]
        return torch.cat(pooled, dim=-1).relu()  # the same as before the maximum, on far fewer numbers
