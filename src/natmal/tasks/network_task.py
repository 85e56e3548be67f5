"""What the tasks that are one network have in common."""

from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self

from natmal.errors import NotFittedError
from natmal.formats.container import Record
from natmal.nn.devices import choose_device, seeded
from natmal.nn.inputs import source_from_record
from natmal.nn.network import Network
from natmal.tasks.base import Task
from natmal.text import TokenizerLike


class NetworkTask(Task):
    """``source`` turns the task's input into a feed for the network's input layer."""

    network_class: ClassVar[type[Network]]
    network_: Any
    _history: list[Any]
    _source: Any

    @property
    def history_(self) -> list[Any]:
        self._fitted()
        return self._history

    def _seeded(self) -> AbstractContextManager[None]:
        return seeded(self.seed, choose_device(self.device))

    def _fitted(self) -> Any:
        if not hasattr(self, "network_"):
            raise NotFittedError(f"This {type(self).__name__} is not trained yet. Call fit, or use natmal.load")
        return self.network_

    def _on_device(self) -> Any:
        return self._fitted().to(choose_device(self.device))

    @property
    def takes(self) -> str:
        """``text``, ``frames`` or ``images``"""
        self._fitted()
        return self._source.takes if self._source else "text"

    def describe(self) -> dict[str, Any]:
        network = self._fitted()
        return {
            "input": self.takes,
            **vars(network.shape),
            "parameters": sum(each.numel() for each in network.parameters()),
            "epochs": len(self.history_),
        }

    def to_record(self) -> Record:
        network = self._fitted().to_record()
        record = self._new_record()
        record.header["history"] = self.history_
        if self._source:
            record.with_part("source", self._source.to_record())
        return record.with_part("network", network)

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        task = cls(**record.header["settings"])
        task._restore_shared(record, tokenizer)
        task._history = record.header["history"]
        task._source = source_from_record(record.part("source"), tokenizer) if "source" in record.header else None
        task.network_ = cls.network_class.from_record(record.part("network"), task._source and task._source.layer)
        return task
