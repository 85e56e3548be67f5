"""A held-out score for a network whose data is too small to spare rows for good."""

import copy
from collections.abc import Callable
from typing import Any, TypeVar

from natmal._support.arrays import Array
from natmal.tasks.network_task import NetworkTask
from natmal.tasks.network_training import split_rows

Model = TypeVar("Model", bound=NetworkTask)

_FEWEST_ROWS = 20
_HELD_OUT_SHARE = 0.2


def train_and_score(
    model: Model, inputs: list[Any], answers: list[Any], train: Callable[[Model, Array, Array], None]
) -> None:
    """Train a model and set its ``validation_``. If it trains on every row, a trial without some of them is scored.

    Args:
        model: The task.
        inputs: All of its examples' inputs.
        answers: What ``evaluate`` takes beside them.
        train: Trains a model on the first row numbers, and watches its loss on the second.
    """
    training, held_out = split_rows(inputs, model)
    trial = copy.copy(model).set_params(validation=_HELD_OUT_SHARE, checkpoint=None, resume=False)
    train(model, training, held_out)
    scored = model
    if model.validation is None and not len(held_out) and len(inputs) >= _FEWEST_ROWS:
        training, held_out = split_rows(inputs, trial)
        if len(held_out):  # unless the rows are copies of very few
            train(trial, training, held_out[:0])
            scored = trial
    model.validation_ = scored._held_out_scores(inputs, answers, held_out)
