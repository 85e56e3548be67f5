"""From an encoder's output to a prediction."""

import torch
from torch import Tensor, nn


class LabelHead(nn.Module):
    """Logits for each label, through one hidden layer.

    Args:
        input_size: The size of an encoded text.
        labels: The number of labels.
        hidden_size: Units in the hidden layer.
        dropout: The probability of dropping a unit.
        sides: 2 if each two rows in a row are a pair of texts, which are then compared as in InferSent.

    Example:
        >>> import torch
        >>> from natmal.nn import LabelHead
        >>> LabelHead(32, labels=3)(torch.zeros(4, 32)).shape
        torch.Size([4, 3])
    """

    def __init__(
        self, input_size: int, labels: int, hidden_size: int = 128, dropout: float = 0.0, sides: int = 1
    ) -> None:
        super().__init__()
        self.sides = sides
        self.layers = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(4 * input_size if sides == 2 else input_size, hidden_size),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden_size, labels),
        )

    def forward(self, encoded: Tensor) -> Tensor:
        """Score a batch.

        Args:
            encoded: (batch * sides, input_size).

        Returns:
            (batch, labels)
        """
        if self.sides == 2:
            first, second = encoded[::2], encoded[1::2]
            encoded = torch.cat([first, second, (first - second).abs(), first * second], dim=-1)
        return self.layers(encoded)
