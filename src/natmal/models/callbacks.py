"""Hooks into training."""

from typing import Any


class CallbackAny2Vec:
    """Subclass this, and pass instances as ``callbacks``. The model's vectors are current in every hook."""

    def on_train_begin(self, model: Any) -> None:
        pass

    def on_epoch_begin(self, model: Any) -> None:
        pass

    def on_epoch_end(self, model: Any) -> None:
        pass

    def on_train_end(self, model: Any) -> None:
        pass
