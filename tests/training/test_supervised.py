"""The updates of fastText's classifier against plain NumPy. There is one example, so that the order is known."""

import numpy as np
import pytest

from natmal.formats.fasttext_files import HIERARCHICAL, ONE_VS_ALL, SAMPLED, SOFTMAX
from natmal.kernels.vectors.line_bags import LineBags
from natmal.training.supervised import Descent, LabelledBags, starting_weights, train_supervised


@pytest.mark.parametrize(
    ("loss", "counts", "labels", "nodes", "wanted"),
    [
        (SOFTMAX, [5, 2, 1], [1], [0, 1, 2], [0, 1, 0]),
        (ONE_VS_ALL, [5, 2, 1], [0, 2], [0, 1, 2], [1, 0, 1]),
        (SAMPLED, [1, 99], [1], [1, 0, 0], [1, 0, 0]),  # the only other label is every negative
        (HIERARCHICAL, [5, 2, 1], [1], [0, 1], [0, 1]),  # the rarer side is the left
    ],
)
def test_each_loss_is_gradient_descent(loss, counts, labels, nodes, wanted):
    rows, epochs = np.array([0, 2, 2, 3], np.int32), 4
    own, none = np.arange(5, dtype=np.int32), np.zeros(0, np.int32)
    line = LineBags(np.array([0, 4]), rows, own, own, np.zeros(6, np.int64), none, none, 1)
    bags = LabelledBags(line, np.array([0, len(labels)]), np.array(labels), np.array(counts))
    inputs, outputs = starting_weights(5, len(counts), 21, seed=0)
    assert 0.9 / 21 < np.abs(inputs).max() <= 1 / 21 and not outputs.any()
    inputs *= 5
    found = inputs.copy(), outputs.copy()
    train_supervised(bags, *found, Descent(epochs, 0.8, 0, loss, negative=2))
    for epoch in range(epochs):
        hidden = inputs[rows].mean(axis=0)
        powers = np.exp(outputs[nodes] @ hidden)
        steps = 0.8 * (1 - epoch / epochs) * (wanted - powers / (powers.sum() if loss == SOFTMAX else 1 + powers))
        for node, step in zip(nodes, steps, strict=True):
            np.add.at(inputs, rows, step * outputs[node] / len(rows))
            outputs[node] += step * hidden
    for matrix, expected in zip(found, (inputs, outputs), strict=True):
        np.testing.assert_allclose(matrix, expected, atol=1e-4)
