"""Cross-entropy over a large vocabulary."""

from typing import Any

import torch
from torch import Tensor

_AT_A_TIME = 512  # vectors


class _SoftmaxLoss(torch.autograd.Function):
    """The gradient of the scores is their softmax less the target, so it is used up as soon as they are made.

    Autograd would write a matrix of all tokens by all words five times, which takes longer than the products.
    """

    @staticmethod
    def forward(
        context: Any, vectors: Tensor, weight: Tensor, bias: Tensor, answers: Tensor, smoothing: float
    ) -> Tensor:
        loss, words, biases = bias.new_zeros(()), weight.to(vectors.dtype), bias.to(vectors.dtype)
        even = smoothing / len(weight)  # every word's share of the target
        by_vectors, by_bias = [], torch.full_like(bias, -even * len(vectors))
        by_weight = (-even * vectors.sum(dim=0, dtype=bias.dtype)).repeat(len(weight), 1)
        for some, wanted in zip(vectors.split(_AT_A_TIME), answers[:, None].split(_AT_A_TIME), strict=True):
            chances = torch.addmm(biases, some, words.T).softmax(dim=1).to(some.dtype)
            right = chances.gather(1, wanted)
            loss -= right.to(loss.dtype).clamp(min=1e-37).log().sum()
            chances.scatter_(1, wanted, right - (1 - smoothing))
            by_vectors.append(chances @ words)
            by_weight += chances.T @ some
            by_bias += chances.sum(dim=0)
        context.gradients = torch.cat(by_vectors) - even * weight.sum(dim=0), by_weight, by_bias
        return loss

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *(each * gradient for each in context.gradients), None, None


def softmax_loss(vectors: Tensor, weight: Tensor, bias: Tensor, answers: Tensor, smoothing: float) -> Tensor:
    """The summed cross-entropy of ``vectors @ weight.T + bias``. Label smoothing changes only its gradient."""
    return _SoftmaxLoss.apply(vectors, weight, bias, answers, smoothing)
