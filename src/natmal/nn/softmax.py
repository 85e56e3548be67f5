"""Cross-entropy over a large vocabulary."""

from typing import Any

import torch
from torch import Tensor

_VECTORS_AT_A_TIME = 512


class _SoftmaxLoss(torch.autograd.Function):
    """The gradient of the logits is their softmax less the target, so it is used up as soon as they are made.

    Autograd would write a matrix of all tokens by all words five times, which takes longer than the products.
    With label smoothing, the target is ``1 - smoothing`` for the right word plus an even share for every word.
    That share's part of each gradient is a plain sum, and is added apart.
    """

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        cast_weight, cast_bias = weight.to(vectors.dtype), bias.to(vectors.dtype)
        even_share = smoothing / len(weight)
        loss = bias.new_zeros(())
        grad_vector_parts = []
        grad_bias = torch.full_like(bias, -even_share * len(vectors))
        grad_weight = (-even_share * vectors.sum(dim=0, dtype=bias.dtype)).repeat(len(weight), 1)

        parts = zip(vectors.split(_VECTORS_AT_A_TIME), targets[:, None].split(_VECTORS_AT_A_TIME), strict=True)
        for some_vectors, some_targets in parts:
            probabilities = torch.addmm(cast_bias, some_vectors, cast_weight.T).softmax(dim=1).to(vectors.dtype)
            of_targets = probabilities.gather(1, some_targets)
            loss -= of_targets.to(loss.dtype).clamp(min=1e-37).log().sum()
            grad_logits = probabilities.scatter_(1, some_targets, of_targets - (1 - smoothing))
            grad_vector_parts.append(grad_logits @ cast_weight)
            grad_weight += grad_logits.T @ some_vectors
            grad_bias += grad_logits.sum(dim=0)
        grad_vectors = torch.cat(grad_vector_parts) - even_share * weight.sum(dim=0)
        ctx.grads = grad_vectors, grad_weight, grad_bias
        return loss

    @staticmethod
    def backward(ctx: Any, grad_loss: Tensor) -> tuple[Tensor | None, ...]:
        return *(grad * grad_loss for grad in ctx.grads), None, None


def softmax_loss(vectors: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """The summed cross-entropy of ``vectors @ weight.T + bias``. Label smoothing changes only its gradient."""
    return _SoftmaxLoss.apply(vectors, weight, bias, targets, smoothing)
