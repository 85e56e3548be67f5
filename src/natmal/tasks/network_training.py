"""Running the trainer as a task's settings ask."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import worker_count
from natmal.nn.devices import choose_device, uses_bfloat16, using_threads
from natmal.nn.network import Network
from natmal.nn.trainer import USUAL_RATES, Objective, Trainer
from natmal.tasks.parameters import saved_settings
from natmal.tasks.settings import TrainingSettings
from natmal.training.checkpoints import digest

_MOST_HELD_OUT, _SMALL_NETWORK = 1000, 256


class Budget(NamedTuple):
    """How long a task trains by default: about ``steps`` steps, within a range of epochs."""

    steps: int
    fewest_epochs: int
    most_epochs: int
    largest_batch: int
    pace: float = 1.0  # times the optimiser's usual rate
    varied: bool = False  # whether its batches come in many shapes

    def batch_size(self, settings: TrainingSettings, rows: int) -> int:
        return settings.batch_size or int(np.clip(rows // 200, 16, self.largest_batch))

    def epochs(self, settings: TrainingSettings, rows: int) -> int:
        wanted = self.steps * self.batch_size(settings, rows) // rows
        return settings.epochs or int(np.clip(wanted, self.fewest_epochs, self.most_epochs))


def split_rows(count: int, settings: TrainingSettings) -> tuple[Array, Array]:
    """(training, validation) row numbers. A handful of rows would say nothing, so small data is trained on whole."""
    usual = min(count // 20, _MOST_HELD_OUT) if count >= 1000 else 0
    held_out = usual if settings.validation is None else int(count * settings.validation)
    order = np.random.default_rng(settings.seed).permutation(count)
    return order[held_out:], order[:held_out]


def train(
    network: Network,
    settings: TrainingSettings,
    budget: Budget,
    rows: int,
    training: Objective,
    validation: Objective | None,
    name: str,
    data: Iterable[Array],
    lesson: Objective | None = None,
) -> list[Any]:
    """Return each epoch's losses. A checkpoint is called ``name``, and resumes only for the same ``data``."""
    device, epochs, checkpoint = choose_device(settings.device), budget.epochs(settings, rows) + bool(lesson), None
    if settings.checkpoint:
        checkpoint = Path(settings.checkpoint) / f"{name}.checkpoint"
    trainer = Trainer(
        network.to(device),
        device,
        epochs,
        settings.learning_rate or USUAL_RATES[settings.optimizer] * budget.pace,
        settings.optimizer,
        settings.clip,
        settings.patience or max(3, epochs // 3),
        uses_bfloat16(settings.precision, device, budget.varied and settings.hidden_size <= _SMALL_NETWORK),
        settings.seed,
        checkpoint,
        digest(sorted(saved_settings(settings).items()), data if checkpoint else ()),
    )
    if settings.resume:
        trainer.resume()
    with using_threads(worker_count(settings.workers)):
        return trainer.fit(training, validation, lesson)
