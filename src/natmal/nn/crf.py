"""A conditional random field over a sequence's tags."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.devices import without_autocast
from natmal.nn.input_layers import padding_of

_MOST_MATRIX_ENTRIES = 1 << 25  # of a batch on a GPU; autograd keeps several times as many


def _doubles(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().contiguous().numpy()


class _LogPartition(torch.autograd.Function):
    """One kernel for a batch on the CPU, where autograd would record several operations for every step."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
        from natmal.kernels.networks.chain import forward_backward

        _, steps, tags = scores.shape
        peaks = scores.amax(dim=2, keepdim=True)  # taken out so that exp cannot overflow
        marginals = np.zeros(scores.shape)
        transition_counts = np.zeros(transitions.shape)
        log_partition = forward_backward(
            np.exp(_doubles(scores - peaks)),
            np.exp(_doubles(transitions)),
            lengths.numpy(),
            marginals,
            transition_counts,
            np.empty((steps, tags)),
            np.empty((2, tags)),
        )
        ctx.grad_scores = torch.from_numpy(marginals).to(scores.dtype)
        ctx.grad_transitions = torch.from_numpy(transition_counts).to(scores.dtype)
        return peaks[~padding_of(lengths, steps)].sum() + log_partition

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        return ctx.grad_scores * grad, ctx.grad_transitions * grad, None


def _log_partition_by_products(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """The same sum for a GPU, which it never leaves. Each step is a matrix, and neighbours are multiplied in a tree.

    That is more arithmetic than the forward algorithm, in a number of operations that is only logarithmic.
    """
    _, steps, tags = scores.shape
    from_start = transitions[tags, :tags].expand(1, tags, tags)
    moves = torch.cat([from_start, transitions[:tags, :tags].expand(steps - 1, tags, tags)])
    log_matrices = moves + scores[:, :, None]
    padding = padding_of(lengths, steps)[..., None, None]
    peaks = log_matrices.detach().amax(dim=(2, 3), keepdim=True)  # taken out so that exp cannot overflow
    identity = torch.eye(tags, dtype=scores.dtype, device=scores.device)
    matrices = torch.where(padding, identity, (log_matrices - peaks).exp())
    log_scale = peaks.masked_fill(padding, 0).sum()
    while matrices.shape[1] > 1:
        paired = matrices.shape[1] // 2 * 2
        products = matrices[:, :paired:2] @ matrices[:, 1:paired:2]
        peaks = products.detach().amax(dim=(2, 3), keepdim=True)
        log_scale = log_scale + peaks.log().sum()
        matrices = torch.cat([products / peaks, matrices[:, paired:]], dim=1)
    return log_scale + (matrices[:, 0, 0] * transitions[:tags, tags].exp()).sum(dim=1).log().sum()


def _log_partition_by_steps(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """The forward algorithm, for a GPU and too many tags to keep a matrix for each step."""
    count, _, tags = scores.shape
    moves = transitions[:tags, :tags].exp()
    first_scores, *later_scores = scores.unbind(1)
    alphas = [transitions[tags, :tags] + first_scores]  # logarithms
    for step_scores in later_scores:
        peaks = alphas[-1].detach().amax(dim=1, keepdim=True)
        alphas.append(((alphas[-1] - peaks).exp() @ moves).log() + peaks + step_scores)
    last_alphas = torch.stack(alphas)[lengths - 1, torch.arange(count, device=scores.device)]
    return (last_alphas + transitions[:tags, tags]).logsumexp(dim=1).sum()


def _log_partition(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    if scores.is_cpu:
        return _LogPartition.apply(scores, transitions, lengths)
    with without_autocast(scores.device):
        if scores.numel() * scores.shape[2] > _MOST_MATRIX_ENTRIES:
            return _log_partition_by_steps(scores, transitions, lengths)
        return _log_partition_by_products(scores, transitions, lengths)


class CRF(nn.Module):
    """A linear-chain conditional random field.

    Args:
        tags: The number of tags.

    Attributes:
        transitions: ``transitions[i, j]`` scores tag j after tag i. The last row stands for the start of a
            sequence, and the last column for its end.

    Example:
        >>> import torch
        >>> from natmal.nn import CRF
        >>> CRF(2).decode(torch.tensor([[[0.0, 1.0], [2.0, 0.0]]]), torch.tensor([2]))
        tensor([[1, 0]])
    """

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tags + 1, tags + 1))

    def forward(self, scores: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        """Work out the loss.

        Args:
            scores: The emission scores, as (batch, steps, tags).
            lengths: Each sequence's true length.
            tags: The right tags, as (batch, steps).

        Returns:
            Their negative log likelihood, summed over the batch.
        """
        _, steps, boundary = scores.shape
        padding = padding_of(lengths, steps)
        path = nn.functional.pad(tags.masked_fill(padding, boundary), (1, 1), value=boundary)
        transitions = self.transitions[path[:, :-1], path[:, 1:]].masked_fill(padding_of(lengths + 1, steps + 1), 0)
        emissions = scores.gather(2, tags.masked_fill(padding, 0)[..., None])[..., 0].masked_fill(padding, 0)
        return _log_partition(scores, self.transitions, lengths) - emissions.sum() - transitions.sum()

    def decode(self, scores: Tensor, lengths: Tensor) -> Tensor:
        """Find each sequence's likeliest tags, by Viterbi's algorithm.

        Args:
            scores: The emission scores, as (batch, steps, tags).
            lengths: Each sequence's true length.

        Returns:
            The tags as (batch, steps), with zeros in the padding.
        """
        from natmal.kernels.networks.chain import viterbi

        paths = np.zeros(scores.shape[:2], np.int64)
        viterbi(_doubles(scores), _doubles(self.transitions), lengths.cpu().numpy(), paths, np.empty(scores.shape[1:]))
        return torch.from_numpy(paths).to(scores.device)
