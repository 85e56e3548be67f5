"""fastText's supervised model: a text is a bag of rows, trained towards its labels by the same steps as words."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel
from natmal.kernels.losses import fan_step, softmax_step
from natmal.kernels.records import Examples, Scratch
from natmal.kernels.rows import copy_row, mix, spread


@kernel
def train_examples(
    examples: Examples,
    order: Array,
    scales: Array,
    inputs: Array,
    outputs: Array,
    several: bool,
    rates: Array,
    space: Scratch,
) -> float:
    """Train on ``examples[order[i]]`` at ``rates[i]``; return the summed loss. ``several`` is one-against-all."""
    loss = 0.0
    for step in range(len(order)):
        example = order[step]
        rows = examples.features[examples.starts[example] : examples.starts[example + 1]]
        for at in range(len(rows)):
            space.weights[at] = scales[np.uint32(rows[at])] * examples.norms[example]
        mix(space.hidden, 0, inputs, rows, space.weights, 0, len(rows))
        copy_row(space.before, space.hidden, 0)
        bounds, rate = examples.label_starts[example : example + 2], rates[step]
        if several:
            for label in range(len(outputs)):
                space.signs[label] = -1
            for label in examples.labels[bounds[0] : bounds[1]]:
                space.signs[label] = 1
            firsts, lasts = space.in_order[:1], space.in_order[len(outputs) :]
            loss += fan_step(
                space.hidden, firsts, outputs, space.in_order, space.signs, firsts, lasts, rate, space.sheet
            )
        else:
            loss += softmax_step(
                space.before, space.hidden, examples.labels, bounds, outputs, space.in_order, rate, space.sheet
            )
        spread(inputs, rows, space.weights, 0, len(rows), space.hidden, space.before, 0)
    return loss
