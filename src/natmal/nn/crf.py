"""A conditional random field over a sequence's tags."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.input_layers import padding_of


def _doubles(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().contiguous().numpy()


class _LogPartition(torch.autograd.Function):
    """One kernel for the batch, where autograd would record several operations for every step."""

    @staticmethod
    def forward(context: Any, scores: Tensor, moves: Tensor, lengths: Tensor) -> Tensor:
        from natmal.kernels.chain import chain_gradient

        peaks = scores.amax(dim=2, keepdim=True)
        chances, (_, steps, tags) = np.exp(_doubles(scores - peaks)), scores.shape
        shares, move_shares = np.zeros(scores.shape), np.zeros(moves.shape)
        scratch = np.empty((steps, tags)), np.empty((2, tags))
        total = chain_gradient(chances, np.exp(_doubles(moves)), lengths.cpu().numpy(), shares, move_shares, *scratch)
        context.gradients = [
            torch.from_numpy(each).to(scores.dtype).to(scores.device) for each in (shares, move_shares)
        ]
        return peaks[~padding_of(lengths, steps)].sum() + total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return context.gradients[0] * gradient, context.gradients[1] * gradient, None


class CRF(nn.Module):
    """Takes scores as (batch, steps, tags) and the true lengths. The last row and column of ``moves`` are the ends."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.moves = nn.Parameter(torch.zeros(tags + 1, tags + 1))

    def forward(self, scores: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        """The negative log likelihood of ``tags``, summed over the batch."""
        edge, padding = scores.shape[2], padding_of(lengths, scores.shape[1])
        path = nn.functional.pad(tags.masked_fill(padding, edge), (1, 1), value=edge)
        moves = self.moves[path[:, :-1], path[:, 1:]].masked_fill(padding_of(lengths + 1, path.shape[1] - 1), 0)
        own = scores.gather(2, tags.masked_fill(padding, 0)[..., None])[..., 0].masked_fill(padding, 0)
        return _LogPartition.apply(scores, self.moves, lengths) - own.sum() - moves.sum()

    def decode(self, scores: Tensor, lengths: Tensor) -> Tensor:
        """The likeliest tags, with zeros in the padding."""
        from natmal.kernels.chain import best_paths

        paths = np.zeros(scores.shape[:2], np.int64)
        best_paths(_doubles(scores), _doubles(self.moves), lengths.cpu().numpy(), paths, np.empty(scores.shape[1:]))
        return torch.from_numpy(paths).to(scores.device)
