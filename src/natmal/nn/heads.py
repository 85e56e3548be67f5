"""From an encoder's output to a prediction."""

import torch
from torch import Tensor, nn


class LabelHead(nn.Module):
    """Scores for each label. With ``sides=2``, each two rows in a row are a pair, compared as in InferSent."""

    def __init__(
        self, input_size: int, labels: int, hidden_size: int = 128, dropout: float = 0.0, sides: int = 1
    ) -> None:
        super().__init__()
        self.sides = sides
        self.layers = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(input_size * (4 if sides == 2 else 1), hidden_size),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden_size, labels),
        )

    def forward(self, encoded: Tensor) -> Tensor:
        if self.sides == 2:
            first, second = encoded[::2], encoded[1::2]
            encoded = torch.cat([first, second, (first - second).abs(), first * second], dim=-1)
        return self.layers(encoded)
