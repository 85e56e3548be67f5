"""Encoders of padded sequences. Each takes (batch, steps, features) and the true lengths, which are at least one.

Whatever stands in the padding never reaches a result.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from natmal.nn.input_layers import drop_channels, padding_of

State = Tensor | tuple[Tensor, Tensor]  # a layer's hidden state, and an LSTM's cell state too
_STEPS_AT_A_TIME = 1 << 15  # cuDNN refuses a sequence of over 65,535 steps (pytorch#133751)


def _backward_order(lengths: Tensor, steps: int) -> Tensor:
    """The places in a flattened batch of each sequence back to front, with its padding still at the end."""
    places = (lengths[:, None] - 1 - torch.arange(steps, device=lengths.device)) % steps
    offsets = steps * torch.arange(len(lengths), device=lengths.device)[:, None]
    return (places + offsets).ravel()


def _reordered(sequences: Tensor, order: Tensor) -> Tensor:
    return sequences.flatten(0, 1).index_select(0, order).view(sequences.shape)


def _recurrent_layer(cell: str, input_size: int, hidden_size: int, nonlinearity: str, proj_size: int) -> nn.RNNBase:
    if cell == "lstm":
        return nn.LSTM(input_size, hidden_size, batch_first=True, proj_size=proj_size)
    if cell == "gru":
        return nn.GRU(input_size, hidden_size, batch_first=True)
    if cell == "rnn":
        return nn.RNN(input_size, hidden_size, batch_first=True, nonlinearity=nonlinearity)
    raise ValueError(f"cell must be lstm, gru or rnn; got {cell!r}")


def _run(layer: nn.Module, sequences: Tensor, state: State | None = None) -> tuple[Tensor, State]:
    """A recurrent layer's outputs and last state, for sequences of any length."""
    if sequences.is_cuda and torch.is_autocast_enabled("cuda"):
        # Autocast gives cuDNN's recurrent layers float16 even if bfloat16 is asked for, and gradients underflow.
        with torch.autocast("cuda", enabled=False):
            return _run(layer, sequences.float(), state)
    if sequences.shape[1] <= _STEPS_AT_A_TIME:
        return layer(sequences, state)
    outputs = []
    for piece in sequences.split(_STEPS_AT_A_TIME, dim=1):
        output, last_state = layer(piece.contiguous(), state)
        outputs.append(output)
        state = last_state
    return torch.cat(outputs, dim=1), last_state


class RecurrentEncoder(nn.Module):
    """An RNN, LSTM or GRU that gives a hidden state for every step.

    Each direction is a layer of its own over a padded batch. That is exact, and unlike packed sequences it
    runs on PyTorch's fused CPU kernels.

    Args:
        input_size: Features at each step.
        hidden_size: Units in each layer, for each direction.
        cell: ``lstm``, ``gru`` or ``rnn``.
        layers: Layers, one above another.
        bidirectional: Whether each layer also reads backwards.
        dropout: The probability of dropping a unit between layers.
        nonlinearity: A plain RNN's activation, ``tanh`` or ``relu``.
        proj_size: The size that an LSTM's output is projected to, or 0 for none.

    Example:
        >>> import torch
        >>> from natmal.nn import RecurrentEncoder
        >>> RecurrentEncoder(8, 16)(torch.zeros(2, 5, 8), torch.tensor([5, 3])).shape
        torch.Size([2, 5, 32])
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
        self.directions = 2 if bidirectional else 1
        self.dropout = dropout
        is_projected = cell == "lstm" and proj_size > 0
        self.output_size = self.directions * (proj_size if is_projected else hidden_size)
        self.cells = nn.ModuleList()
        for layer in range(layers):
            size = self.output_size if layer else input_size
            for _ in range(self.directions):
                self.cells.append(_recurrent_layer(cell, size, hidden_size, nonlinearity, proj_size))

    def forward(self, sequences: Tensor, lengths: Tensor) -> Tensor:
        """Encode whole sequences.

        Args:
            sequences: (batch, steps, input_size), with any padding at the end.
            lengths: Each sequence's true length.

        Returns:
            (batch, steps, output_size): at each step the forward direction's state, then the backward one's.
        """
        for first in range(0, len(self.cells), self.directions):
            if first > 0:
                sequences = drop_channels(sequences, self.dropout, self.training)
            hidden, _ = _run(self.cells[first], sequences)
            if self.directions == 2:
                order = _backward_order(lengths, sequences.shape[1])
                backward, _ = _run(self.cells[first + 1], _reordered(sequences, order))
                hidden = torch.cat([hidden, _reordered(backward, order)], dim=-1)
            sequences = hidden
        return sequences

    def advance(self, sequences: Tensor, states: Sequence[State] | None = None) -> tuple[Tensor, list[State]]:
        """Read some more steps, as a decoder does. The encoder must not be bidirectional.

        Args:
            sequences: (batch, steps, input_size).
            states: What the last call gave, or None to begin.

        Returns:
            The outputs as (batch, steps, output_size), and each layer's new state.
        """
        new_states = []
        for number, layer in enumerate(self.cells):
            if number > 0:
                sequences = drop_channels(sequences, self.dropout, self.training)
            sequences, state = _run(layer, sequences, states[number] if states else None)
            new_states.append(state)
        return sequences, new_states


class Pooling(nn.Module):
    """One vector for each sequence of hidden states.

    Args:
        size: The size of a state.
        kind: ``max`` for each unit's maximum, ``attention`` for a learned weighted mean, or ``last`` for each
            direction's last state.
        directions: 2 if the states are a bidirectional encoder's.

    Example:
        >>> import torch
        >>> from natmal.nn import Pooling
        >>> Pooling(1)(torch.tensor([[[1.0], [2.0], [9.0]]]), torch.tensor([2]))
        tensor([[2.]])
    """

    def __init__(self, size: int, kind: str = "max", directions: int = 1) -> None:
        super().__init__()
        self.kind = kind
        self.forward_size = size // directions
        self.output_size = size
        self.attention: nn.Module | None = None
        if kind == "attention":
            self.attention = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Pool a batch.

        Args:
            states: (batch, steps, size), with any padding at the end.
            lengths: Each sequence's true length.

        Returns:
            (batch, size)
        """
        if self.kind == "last":
            last = states[torch.arange(len(states), device=states.device), lengths - 1]
            return torch.cat([last[:, : self.forward_size], states[:, 0, self.forward_size :]], dim=-1)
        padding = padding_of(lengths, states.shape[1])[..., None]
        if self.attention is not None:
            weights = self.attention(states).masked_fill(padding, -torch.inf).softmax(dim=1)
            return (weights * states.masked_fill(padding, 0)).sum(dim=1)
        # Adding a narrow mask is faster than filling the states.
        states = states + torch.zeros_like(padding, dtype=states.dtype).masked_fill_(padding, -torch.inf)
        # amax is the faster forward, and max the faster backward.
        return states.max(dim=1).values if states.requires_grad else states.amax(dim=1)


class ConvolutionalEncoder(nn.Module):
    """Kim's text CNN: filters of several widths, ReLU, and each filter's maximum over the text.

    Args:
        input_size: Features at each step.
        filters: Filters of each width.
        widths: The filters' widths, in steps.
        stride: Steps that a filter moves at a time.
        dilation: The spacing of a filter's weights, in steps.

    Example:
        >>> import torch
        >>> from natmal.nn import ConvolutionalEncoder
        >>> ConvolutionalEncoder(8, 10, widths=(2, 3))(torch.zeros(2, 5, 8), torch.tensor([5, 3])).shape
        torch.Size([2, 20])
    """

    def __init__(
        self, input_size: int, filters: int, widths: Sequence[int] = (3, 4, 5), stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.output_size = filters * len(widths)
        self.stride = stride
        self.spans = [(width - 1) * dilation + 1 for width in widths]
        self.filters = nn.ModuleList(
            nn.Conv1d(input_size, filters, width, stride, padding=span // 2, dilation=dilation)
            for width, span in zip(widths, self.spans, strict=True)
        )
        self.pooling = Pooling(filters)

    def forward(self, sequences: Tensor, lengths: Tensor) -> Tensor:
        """Encode a batch.

        Args:
            sequences: (batch, steps, input_size), with any padding at the end.
            lengths: Each sequence's true length.

        Returns:
            (batch, output_size)
        """
        sequences = sequences.masked_fill(padding_of(lengths, sequences.shape[1])[..., None], 0)
        channels = sequences.transpose(1, 2).contiguous()
        pooled = []
        for layer, span in zip(self.filters, self.spans, strict=True):
            windows = (lengths - span % 2) // self.stride + 1
            pooled.append(self.pooling(layer(channels).transpose(1, 2), windows))
        return torch.cat(pooled, dim=-1).relu()  # the same as before the maximum, on far fewer numbers
