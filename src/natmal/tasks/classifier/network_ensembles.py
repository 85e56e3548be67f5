"""Which networks each choice of ``model`` trains."""

from typing import NamedTuple


class Plan(NamedTuple):
    """One network.

    Attributes:
        model: Its kind of encoder.
        width: A factor on the hidden size. The first plan's is also on the size of the word vectors, which all share.
        auxiliary_weights: How much the next-word loss counts during distillation, and after it.
    """

    model: str
    width: int = 1
    auxiliary_weights: tuple[float, float] = (0.1, 0.0)

    @property
    def name(self) -> str:
        return f"wide-{self.model}" if self.width > 1 else self.model


_ENSEMBLE = (Plan("lstm"), Plan("cnn"), Plan("rnn"))
_DISTILLED_ENSEMBLE = (Plan("lstm", width=2, auxiliary_weights=(0.3, 0.09)), Plan("lstm"))


def plans_for(model: str, distilling: bool = False) -> tuple[Plan, ...]:
    """With soft labels there is enough to learn for a wide network; without, unlike networks help each other more."""
    if model != "best":
        return (Plan(model),)
    return _DISTILLED_ENSEMBLE if distilling else _ENSEMBLE
