"""What a classifier asks of the models whose scores it adds up."""

from typing import Protocol

from natmal._support.arrays import Array
from natmal.formats.container import Record
from natmal.tasks.classifier.examples import Texts
from natmal.tasks.settings import TrainingSettings


class Member(Protocol):
    """A trained model. It owns its tokenizer, and whatever else it needs to turn inputs into scores."""

    @property
    def takes(self) -> str:
        """``text``, ``frames`` or ``images``"""

    @property
    def history(self) -> list[dict[str, float]] | list[float]:
        """The losses of each epoch."""

    def scores(self, texts: Texts, settings: TrainingSettings) -> Array:
        """Logits, with a row for each example and a column for each class.

        Only the settings that say where to run are read. The member does not change, so threads may share it.
        """

    def to_record(self) -> Record: ...
