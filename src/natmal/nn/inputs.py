"""Token numbers to vectors."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from natmal.models.keyedvectors import KeyedVectors


class Embedding(nn.Module):
    """A row for each word. The output is standardised, so that any vectors suit the same learning rate.

    Numbers from ``words`` on pick rows of ``unseen``, which holds vectors composed for words outside the table.
    Unless it is frozen, its gradients are sparse if ``sparse``.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, words: int, size: int, freeze: bool = False, sparse: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(words, size) * 0.2, requires_grad=not freeze)
        self.sparse = sparse
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("scale", torch.ones(()))

    @classmethod
    def from_vectors(cls, wv: KeyedVectors, freeze: bool = True, sparse: bool = False) -> Self:
        """Word ``wv.index_to_key[n]`` gets number n."""
        layer = cls(len(wv), wv.vector_size, freeze, sparse)
        with torch.no_grad():
            layer.weight.copy_(torch.from_numpy(np.array(wv.vectors, np.float32)))
            layer.centre.copy_(layer.weight.mean(dim=0))
            layer.scale.copy_(0.5 / (layer.weight - layer.centre).square().mean().sqrt().clamp(min=1e-6))
        return layer

    def forward(self, tokens: Tensor, unseen: Tensor | None = None) -> Tensor:
        words = len(self.weight)
        vectors = nn.functional.embedding(tokens.clamp(max=words - 1), self.weight, sparse=self.sparse)
        if unseen is not None and len(unseen):
            vectors = torch.where((tokens < words)[..., None], vectors, unseen[(tokens - words).clamp(min=0)])
        return (vectors - self.centre) * self.scale


def drop_channels(sequences: Tensor, chance: float, training: bool) -> Tensor:
    """Dropout with one mask for all of a sequence's steps (Gal and Ghahramani), which is also far cheaper to draw."""
    if not training or not chance:
        return sequences
    return sequences * nn.functional.dropout(torch.ones_like(sequences[:, :1]), chance)
