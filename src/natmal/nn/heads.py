"""From an encoder's output to a prediction."""

import torch
from torch import Tensor, nn

from natmal.nn.input_layers import padding_of

_DECOYS = 256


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


class NeighbourHead(nn.Module):
    """A cheap language model, for training only: each direction of an encoder picks the word that it will read next
    from among other words of the batch.
    """

    def __init__(self, state_size: int, directions: int, vector_size: int) -> None:
        super().__init__()
        self.guesses = nn.ModuleList(nn.Linear(state_size // directions, vector_size) for _ in range(directions))

    def forward(self, vectors: Tensor, states: Tensor, lengths: Tensor) -> Tensor:
        """The mean loss. The states are a one-layer encoder's, since a second layer has seen both sides."""
        rows, places = (~padding_of(lengths - 1, states.shape[1])).nonzero(as_tuple=True)
        if not len(rows):
            return states.new_zeros(())
        before, vectors = rows * states.shape[1] + places, vectors.detach().flatten(0, 1)
        sides = zip(self.guesses, states.flatten(0, 1).chunk(len(self.guesses), dim=1), strict=True)
        guesses = torch.cat([layer(side.index_select(0, before + back)) for back, (layer, side) in enumerate(sides)])
        answers = vectors.index_select(0, torch.cat([before + 1, before][: len(self.guesses)]))
        decoys = answers[torch.randint(len(answers), (_DECOYS,), device=answers.device)]
        scores = torch.cat([(guesses * answers).sum(dim=1, keepdim=True), (guesses @ decoys.T).float()], dim=1)
        return -scores.log_softmax(dim=1)[:, 0].mean()
