"""The one training loop for networks."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal._support.progress import progress_bar
from natmal.errors import TrainingError
from natmal.formats import container
from natmal.formats.container import Record
from natmal.nn.devices import seeded
from natmal.nn.weights import as_record, as_tensor, load_weights
from natmal.training.checkpoints import require_same_run

USUAL_RATES = {"adamw": 3e-3, "rmsprop": 2e-3, "sgd": 0.1}
_WARM_UP = 0.1  # of the run


class Objective(Protocol):
    """What a task supplies for its training examples, and again for its validation examples."""

    measure: str  # what ``loss`` gives when the network is not training: "loss", or "errors"

    def batches(self, rng: np.random.Generator | None) -> list[Array]: ...

    def loss(self, batch: Array) -> tuple[Tensor, float]:
        """The batch's summed loss, and what to divide it by."""


@dataclass
class Trainer:
    network: nn.Module
    device: torch.device
    epochs: int
    rate: float
    optimizer: str = "adamw"
    clip: float = 1.0
    patience: int = 3
    bfloat16: bool = False
    seed: int = 1
    checkpoint: Path | None = None  # written after each epoch
    identity: str = ""  # of the data and settings; a checkpoint of anything else is refused

    def __post_init__(self) -> None:
        tables: list[Any] = [module.weight for module in self.network.modules() if getattr(module, "sparse", False)]
        self._dense = [
            each
            for each in self.network.parameters()
            if each.requires_grad and not any(each is table for table in tables)
        ]
        kinds: dict[str, tuple[Any, dict[str, Any]]] = {
            "adamw": (torch.optim.AdamW, {"weight_decay": 0.05, "fused": True}),
            "rmsprop": (torch.optim.RMSprop, {}),
            "sgd": (torch.optim.SGD, {"momentum": 0.9}),
        }
        kind, options = kinds[self.optimizer]
        self._optimizers = [kind(self._dense, lr=self.rate, **options)]
        # A batch touches few of a table's rows; updating all of them would take longer than the rest of the step.
        if tuned := [table for table in tables if table.requires_grad]:
            self._optimizers.append(
                (torch.optim.SGD if self.optimizer == "sgd" else torch.optim.SparseAdam)(tuned, lr=self.rate)
            )
        self.history: list[dict[str, float]] = []
        self._best = Record("weights", {})

    def _step(self, loss: Tensor, progress: float) -> None:
        """The rate rises, then falls linearly to zero."""
        loss.backward()
        if self.clip:
            nn.utils.clip_grad_norm_(self._dense, self.clip)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = self.rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            optimizer.step()
            optimizer.zero_grad()

    def _train_epoch(self, objective: Objective, epoch: int) -> float:
        batches, total, count = objective.batches(np.random.default_rng([self.seed, epoch])), 0.0, 0.0
        examples = sum(map(len, batches))
        self.network.train()
        with (
            seeded(self.seed * 1000 + epoch, self.device),
            progress_bar(f"Epoch {epoch + 1}/{self.epochs}", examples, "examples") as advance,
        ):
            for number, batch in enumerate(batches):
                with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                    loss, size = objective.loss(batch)
                total, count = total + loss.item(), count + size
                if not math.isfinite(total):
                    raise TrainingError(f"Training diverged in epoch {epoch + 1}. The learning rate is too high")
                self._step(loss / size, (epoch + (number + 0.5) / len(batches)) / self.epochs)
                advance(len(batch), f"loss {total / count:.3f}")
        return total / count

    def _validate(self, objective: Objective) -> float:
        self.network.eval()
        with torch.inference_mode():
            losses, sizes = zip(*map(objective.loss, objective.batches(None)), strict=True)
        return float(sum(losses)) / sum(sizes)

    def _epochs_since_best(self) -> int:
        """Of equal epochs, the later is the better: its rate was lower."""
        losses = [value for epoch in self.history for name, value in epoch.items() if name != "loss"]
        return int(np.argmin(losses[::-1])) if losses else 0

    def _save(self, path: Path) -> None:
        record = Record("checkpoint", {"identity": self.identity, "history": self.history})
        record.with_part("now", as_record(self.network.state_dict())).with_part("best", self._best)
        for number, optimizer in enumerate(self._optimizers):
            states = optimizer.state_dict()["state"]
            flat = {
                f"{at}.{name}": torch.as_tensor(value) for at, state in states.items() for name, value in state.items()
            }
            record.with_part(f"optimizer{number}", as_record(flat))
        container.save(path, record)

    def resume(self) -> None:
        """Go on from the checkpoint, if there is one yet."""
        if self.checkpoint is None or not self.checkpoint.exists():
            return
        with container.opened(self.checkpoint) as record:
            require_same_run(record, self.identity, self.checkpoint)
            load_weights(self.network, record.part("now"))
            self.history, self._best = record.header["history"], record.part("best")
            for number, optimizer in enumerate(self._optimizers):
                states: dict[int, dict[str, Any]] = {}
                for key, array in record.part(f"optimizer{number}").arrays.items():
                    at, _, name = key.partition(".")
                    states.setdefault(int(at), {})[name] = array.item() if name == "step" else as_tensor(array)
                optimizer.load_state_dict(optimizer.state_dict() | {"state": states})

    def fit(
        self, training: Objective, validation: Objective | None, lesson: Objective | None = None
    ) -> list[dict[str, float]]:
        """Leave the network at its best epoch on the validation examples, or at its last; return the losses.

        If there is a ``lesson``, the first epoch is spent on it.
        """
        while len(self.history) < self.epochs and self._epochs_since_best() < self.patience:
            losses = {"loss": self._train_epoch(lesson if lesson and not self.history else training, len(self.history))}
            if validation:
                losses[f"validation_{validation.measure}"] = self._validate(validation)
            self.history.append(losses)
            if not self._epochs_since_best():
                self._best = as_record(self.network.state_dict())
            if self.checkpoint:
                self._save(self.checkpoint)
        load_weights(self.network, self._best)
        self.network.eval()
        return self.history
