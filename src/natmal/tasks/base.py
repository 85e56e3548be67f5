"""What every task has, and all that commands and pages may ask of one."""

from typing import Any, ClassVar, Literal

from natmal._support.parallel import worker_count
from natmal.errors import InputError
from natmal.formats.container import Record
from natmal.formats.saving import Saveable
from natmal.readers.sources import Labelled, TextSource
from natmal.tasks.settings import TrainingSettings

Split = Literal["train", "test"]
Columns = dict[str, list[Any]]  # each holds a plain value for every input


class Task(Saveable, TrainingSettings):
    """An estimator that takes raw data, with scikit-learn's conventions.

    Attributes:
        table_layout_: The ``TextSource`` options with which the training file was read. Other files are
            read in the same way where they can be.
    """

    prediction_options: ClassVar[tuple[str, ...]] = ()  # the names that predict_columns takes
    table_layout_: dict[str, Any]

    @property
    def takes(self) -> str:
        """The kind of input: ``text``, ``frames`` or ``images``."""
        raise NotImplementedError

    @property
    def takes_pairs(self) -> bool:
        """Whether an input is two texts."""
        return False

    @property
    def _workers(self) -> int:
        return worker_count(self.workers)

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        """Read the inputs and targets that ``fit`` and ``evaluate`` take.

        Args:
            source: The files, and how to read them.
            split: Which part to take, where the files have both.

        Returns:
            ``(inputs, targets)``
        """
        raise NotImplementedError

    def predict_columns(self, inputs: list[Any], **options: Any) -> Columns:
        """Predict, and give the results as the columns that ``natmal predict`` adds to a table.

        Args:
            inputs: As for ``predict``.
            **options: Any of those that ``prediction_options`` names.

        Returns:
            A list of plain values for each column's name. The first is usually ``predicted``.
        """
        for name in options:
            if name not in self.prediction_options:
                raise InputError(f"The option {name} is not for a {type(self).__name__}")
        return self._prediction_columns(inputs, **options)

    def _prediction_columns(self, inputs: list[Any]) -> Columns:
        raise NotImplementedError

    def _new_record(self) -> Record:
        """A record of what every task saves, for the task to add its own parts to."""
        header = {"settings": self.plain_params(), "table_layout": getattr(self, "table_layout_", {})}
        return Record(self.kind, header)

    def _restore_shared(self, record: Record) -> None:
        self.table_layout_ = dict(record.header.get("table_layout", {}))
