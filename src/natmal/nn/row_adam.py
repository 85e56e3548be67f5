"""Adam for large tables, of which a batch touches few rows."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


def _summed_with_repeats(gradient: Tensor) -> tuple[Tensor, Tensor]:
    """A sparse gradient's row numbers, repeats and all, and each one's whole gradient."""
    rows, parts = gradient._indices()[0], gradient._values()
    totals = parts.new_zeros(gradient.shape).index_add_(0, rows, parts)
    return rows, totals.index_select(0, rows)


def _row_gradients(gradient: Tensor) -> tuple[Tensor, Tensor]:
    if not gradient.is_cpu:  # counting the distinct rows would make the host wait
        return _summed_with_repeats(gradient)
    distinct = gradient.coalesce()
    return distinct.indices()[0], distinct.values()


class RowAdam(torch.optim.Optimizer):
    """The updates of PyTorch's ``SparseAdam``, which waits for a GPU in every step.

    Rows are read, changed and written back whole, so a row that is listed twice just gets the same value twice.
    """

    def __init__(self, tables: Iterable[Tensor], lr: float) -> None:
        super().__init__(tables, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for table in group["params"]:
            if table.grad is not None:
                self._update(table, *_row_gradients(table.grad), group["lr"])

    def _update(self, table: Tensor, rows: Tensor, gradients: Tensor, rate: float) -> None:
        state = self.state[table]
        if not state:
            state.update(step=0, exp_avg=torch.zeros_like(table), exp_avg_sq=torch.zeros_like(table))
        state["step"] += 1
        means, squares = state["exp_avg"].index_select(0, rows), state["exp_avg_sq"].index_select(0, rows)
        means += (gradients - means) * (1 - _MEAN_DECAY)
        squares += (gradients.square() - squares) * (1 - _SQUARE_DECAY)
        state["exp_avg"].index_copy_(0, rows, means)
        state["exp_avg_sq"].index_copy_(0, rows, squares)

        unbiased_rate = rate * math.sqrt(1 - _SQUARE_DECAY ** state["step"]) / (1 - _MEAN_DECAY ** state["step"])
        changes = means / (squares.sqrt() + _EPSILON) * unbiased_rate
        table.index_copy_(0, rows, table.index_select(0, rows) - changes)
