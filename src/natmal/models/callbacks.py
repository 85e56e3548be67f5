"""Hooks into training."""

from typing import Any


class CallbackAny2Vec:
    """Subclass this, and pass instances as ``callbacks``. The model's vectors are current in every hook.

    Example:
        >>> from natmal import Word2Vec
        >>> class EpochCounter(CallbackAny2Vec):
        ...     def on_epoch_end(self, model):
        ...         print("epoch", len(model.history))
        >>> model = Word2Vec([["좋은", "영화"]] * 50, sample=0, epochs=2, callbacks=[EpochCounter()])
        epoch 1
        epoch 2
    """

    def on_train_begin(self, model: Any) -> None:
        """Run before the first epoch.

        Args:
            model: The model that is to be trained.
        """

    def on_epoch_begin(self, model: Any) -> None:
        """Run before each epoch, and before its pass over the corpus.

        Args:
            model: The model that is being trained.
        """

    def on_epoch_end(self, model: Any) -> None:
        """Run after each epoch.

        Args:
            model: The model that is being trained. The epoch's mean loss is ``model.history[-1]``.
        """

    def on_train_end(self, model: Any) -> None:
        """Run after the last epoch.

        Args:
            model: The trained model.
        """
