"""The one training loop for networks."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal._support.progress import progress_bar
from natmal.errors import TrainingError
from natmal.formats import container
from natmal.formats.record import Record
from natmal.nn.devices import seeded
from natmal.nn.input_layers import Embedding
from natmal.nn.row_adam import RowAdam
from natmal.nn.weights import as_record, as_tensor, load_weights
from natmal.training.checkpoints import require_same_run

USUAL_RATES = {"adamw": 3e-3, "rmsprop": 2e-3, "sgd": 0.1}
_WARM_UP = 0.1  # of the run
_STEPS_BETWEEN_READINGS = 32  # of the loss; reading it makes the host wait for a GPU

Losses = dict[str, float]  # of one epoch: "loss", and "validation_loss" or "validation_errors"


class Objective(Protocol):
    """What a task supplies for its training examples, and again for its validation examples."""

    measure: str  # what ``loss`` gives when the network is not training: "loss", or "errors"

    def batches(self, rng: np.random.Generator | None) -> list[Array]:
        """Example numbers: shuffled by ``rng`` for training, or without one as is fastest."""

    def loss(self, batch: Array) -> tuple[Tensor, float]:
        """The batch's summed loss, and what to divide it by."""


def _optimizer_record(optimizer: torch.optim.Optimizer) -> Record:
    tensors = {}
    for parameter, state in optimizer.state_dict()["state"].items():
        for name, value in state.items():
            tensors[f"{parameter}.{name}"] = torch.as_tensor(value)
    return as_record(tensors)


def _load_optimizer(optimizer: torch.optim.Optimizer, record: Record) -> None:
    states: dict[int, dict[str, Tensor | float]] = {}
    for key, array in record.arrays.items():
        parameter, _, name = key.partition(".")
        states.setdefault(int(parameter), {})[name] = array.item() if name == "step" else as_tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": states})


@dataclass
class Trainer:
    """Trains a network that is already on ``device``, with warm-up, early stopping and checkpoints."""

    network: nn.Module
    device: torch.device
    epochs: int
    learning_rate: float
    optimizer: str = "adamw"
    clip: float = 1.0
    patience: int = 3
    bfloat16: bool = False
    seed: int = 1
    checkpoint: Path | None = None  # written after each epoch
    identity: str = ""  # of the data and settings; a checkpoint of anything else is refused

    def __post_init__(self) -> None:
        tables = self._sparse_tables()
        self._dense = [
            parameter
            for parameter in self.network.parameters()
            if parameter.requires_grad and not any(parameter is table for table in tables)
        ]
        self._optimizers = [self._dense_optimizer()]
        if tables:
            sparse_optimizer = torch.optim.SGD if self.optimizer == "sgd" else RowAdam
            self._optimizers.append(sparse_optimizer(tables, lr=self.learning_rate))
        self.history: list[Losses] = []
        self._best = Record("weights", {})

    def _sparse_tables(self) -> list[Tensor]:
        """A batch touches few of a large table's rows; updating all would take longer than the rest of the step."""
        layers = [layer for layer in self.network.modules() if isinstance(layer, Embedding)]
        if self.device.type not in ("cpu", "cuda"):  # MPS has no sparse tensors in older versions of PyTorch
            for layer in layers:
                layer.sparse = False
        return [layer.weight for layer in layers if layer.sparse and layer.weight.requires_grad]

    def _dense_optimizer(self) -> torch.optim.Optimizer:
        if self.optimizer == "adamw":
            fused = self.device.type in ("cpu", "cuda")
            return torch.optim.AdamW(self._dense, self.learning_rate, weight_decay=0.05, fused=fused)
        if self.optimizer == "rmsprop":
            return torch.optim.RMSprop(self._dense, self.learning_rate)
        return torch.optim.SGD(self._dense, self.learning_rate, momentum=0.9)

    def _step(self, loss: Tensor, progress: float) -> None:
        """One update. The learning rate rises during the warm-up, then falls linearly to zero."""
        loss.backward()
        if self.clip:
            nn.utils.clip_grad_norm_(self._dense, self.clip)
        rate = self.learning_rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
            optimizer.zero_grad()

    def _train_epoch(self, objective: Objective, epoch: int) -> float:
        batches = objective.batches(np.random.default_rng([self.seed, epoch]))
        total_loss = torch.zeros((), device=self.device)
        total_size = mean_loss = 0.0
        self.network.train()
        with (
            seeded(self.seed * 1000 + epoch, self.device),
            progress_bar(f"Epoch {epoch + 1}/{self.epochs}", sum(map(len, batches)), "examples") as advance,
        ):
            for number, batch in enumerate(batches):
                with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                    loss, size = objective.loss(batch)
                total_loss += loss.detach()
                total_size += size
                epochs_done = epoch + (number + 0.5) / len(batches)
                self._step(loss / size, epochs_done / self.epochs)
                if number % _STEPS_BETWEEN_READINGS == 0 or number == len(batches) - 1:
                    mean_loss = total_loss.item() / total_size
                    if not math.isfinite(mean_loss):
                        raise TrainingError(f"Training diverged in epoch {epoch + 1}. The learning rate is too high")
                advance(len(batch), f"loss {mean_loss:.3f}")
        return mean_loss

    def _validate(self, objective: Objective) -> float:
        self.network.eval()
        with torch.inference_mode():
            losses, sizes = zip(*map(objective.loss, objective.batches(None)), strict=True)
        return float(sum(losses)) / sum(sizes)

    def _epochs_since_best(self) -> int:
        """Of equal epochs the later is the better, since its learning rate was lower."""
        validation_losses = [value for losses in self.history for name, value in losses.items() if name != "loss"]
        return int(np.argmin(validation_losses[::-1])) if validation_losses else 0

    def _save(self, path: Path) -> None:
        record = Record("checkpoint", {"identity": self.identity, "history": self.history})
        record.with_part("now", as_record(self.network.state_dict()))
        record.with_part("best", self._best)
        for number, optimizer in enumerate(self._optimizers):
            record.with_part(f"optimizer{number}", _optimizer_record(optimizer))
        container.save(path, record)

    def resume(self) -> None:
        """Go on from the checkpoint, if there is one yet."""
        if self.checkpoint is None or not self.checkpoint.exists():
            return
        with container.opened(self.checkpoint) as record:
            require_same_run(record, self.identity, self.checkpoint)
            load_weights(self.network, record.part("now"))
            self.history = record.header["history"]
            self._best = record.part("best")
            for number, optimizer in enumerate(self._optimizers):
                _load_optimizer(optimizer, record.part(f"optimizer{number}"))

    def fit(
        self, training: Objective, validation: Objective | None, first_epoch: Objective | None = None
    ) -> list[Losses]:
        """Leave the network at its best epoch on the validation examples, or at its last; return the losses.

        ``first_epoch``, if there is one, takes the place of ``training`` in that epoch.
        """
        while len(self.history) < self.epochs and self._epochs_since_best() < self.patience:
            epoch = len(self.history)
            objective = first_epoch if epoch == 0 and first_epoch is not None else training
            losses = {"loss": self._train_epoch(objective, epoch)}
            if validation is not None:
                losses[f"validation_{validation.measure}"] = self._validate(validation)
            self.history.append(losses)
            if self._epochs_since_best() == 0:
                self._best = as_record(self.network.state_dict())
            if self.checkpoint:
                self._save(self.checkpoint)
        load_weights(self.network, self._best)
        return self.history
