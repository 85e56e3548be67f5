"""Input layers. Each one's ``read`` takes a padded batch and its lengths, and gives vectors and their lengths."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.models.keyedvectors import KeyedVectors


def padding_of(lengths: Tensor, steps: int) -> Tensor:
    return torch.arange(steps, device=lengths.device) >= lengths[:, None]


def drop_channels(sequences: Tensor, chance: float, training: bool) -> Tensor:
    """Dropout with one mask for all of a sequence's steps (Gal and Ghahramani), which is also far cheaper to draw."""
    if not training or not chance:
        return sequences
    return sequences * nn.functional.dropout(torch.ones_like(sequences[:, :1]), chance)


def drop_steps(sequences: Tensor, chance: float, training: bool) -> Tensor:
    """Blank whole steps, as an unknown word is blank."""
    if not training or not chance:
        return sequences
    return sequences * (torch.rand_like(sequences[..., :1]) >= chance)


def _normal(rows: int, size: int, spread: float) -> Tensor:
    """Drawing for a layer that is about to be loaded would import PyTorch's compiler, which takes a second."""
    table = torch.empty(rows, size)
    return table if table.is_meta else table.normal_(std=spread)


class Embedding(nn.Module):
    """A row for each word. The output is standardised, so that any vectors suit the same learning rate.

    Numbers from ``words`` on pick rows of ``unseen``, which holds vectors composed for words outside the table.
    Unless it is frozen, its gradients are sparse if ``sparse``.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, words: int, size: int, freeze: bool = False, sparse: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(_normal(words, size, 0.2), requires_grad=not freeze)
        self.output_size, self.sparse = size, sparse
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
            outside = (tokens >= words).nonzero(as_tuple=True)
            vectors.index_put_(outside, unseen[tokens[outside] - words])
        return torch.addcmul(-self.centre * self.scale, vectors, self.scale)

    def read(self, tokens: Tensor, lengths: Tensor, unseen: Tensor) -> tuple[Tensor, Tensor]:
        return self(tokens, unseen), lengths


class Frames(nn.Module):
    """Float frames, standardised and filtered over five steps, of which every ``stride``-th is kept."""

    centre: Tensor
    scale: Tensor

    def __init__(self, features: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self.output_size, self.stride = size, stride
        self.filters = nn.Conv1d(features, size, 5, stride, 2)
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def standardise(self, frames: Array) -> None:
        """Each feature gets its own scale, since they may be in any units. A constant one stays as it is."""
        spread = frames.std(axis=0, dtype=np.float64)
        self.centre.copy_(torch.from_numpy(frames.mean(axis=0, dtype=np.float64)))
        self.scale.copy_(torch.from_numpy(1 / np.where(spread > 0, spread, 1)))

    def read(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        frames = ((frames - self.centre) * self.scale).masked_fill(padding_of(lengths, frames.shape[1])[..., None], 0)
        return self.filters(frames.transpose(1, 2)).relu().transpose(1, 2), (lengths - 1) // self.stride + 1


class Spelling(nn.Module):
    """A vector for each word from its characters: filters over three of them, and their maximum. 0 is padding."""

    def __init__(self, characters: int, size: int) -> None:
        super().__init__()
        self.output_size = size
        self.characters = nn.Embedding.from_pretrained(_normal(characters, size // 2, 1), False, padding_idx=0)
        self.characters.weight.data[0] = 0
        self.filters = nn.Linear(3 * (size // 2), size)

    def forward(self, words: Tensor, spellings: Tensor) -> Tensor:
        distinct, places = words.unique(return_inverse=True)
        letters = spellings[distinct]
        letters = letters[:, : max(int(letters.count_nonzero(dim=1).max()), 1)]
        windows = nn.functional.pad(letters, (1, 1)).unfold(1, 3, 1)
        filtered = self.filters(self.characters(windows).flatten(2)).masked_fill(letters[..., None] == 0, 0)
        return nn.functional.embedding(places, filtered.max(dim=1).values.relu())


class TokenFeatures(nn.Module):
    """A token as several looked-up vectors side by side. Feature i is a row of ``layers[layer_of[i]]``."""

    def __init__(self, layers: Sequence[Embedding | Spelling], layer_of: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers, self.layer_of, self.dropout = nn.ModuleList(layers), list(layer_of), dropout
        self.output_size = sum(layers[number].output_size for number in layer_of)

    def read(self, features: Tensor, lengths: Tensor, *tables: Tensor) -> tuple[Tensor, Tensor]:
        """Each feature is dropped on its own, so that the network learns to do without any one of them."""
        vectors = [
            drop_steps(self.layers[number](features[..., at], tables[number]), self.dropout, self.training)
            for at, number in enumerate(self.layer_of)
        ]
        return torch.cat(vectors, dim=-1), lengths
