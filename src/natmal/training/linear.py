"""Training the linear classifier on blocks of examples."""

import numpy as np

from natmal._support.arrays import Array, aligned_zeros, padded
from natmal._support.memory import check_memory
from natmal._support.progress import progress_bar
from natmal.errors import TrainingError
from natmal.kernels.records import SCORE_LANES, Examples, Scratch
from natmal.training.sheets import make_sheet
from natmal.training.threads import run_batches

MOST_DIMENSIONS = 64
# Every text holds the commonest features, so threads that shared rows would fight over them. Instead each
# trains a whole model in its own order, and the mean of those is both repeatable and a little more accurate.
_REPLICAS = 2
_OUTPUT_SCALE = 8.0  # long output rows change slowly beside the input rows, which keeps the problem near convex
_SMOOTHING, _FLOOR, _MOST_BAYES_LABELS = 1.0, 0.1, 32
_RARITY_POWERS = {"binary": 0.0, "bayes": 0.0, "tfidf": 1.0, "auto": 1.5}


def feature_scales(blocks: list[Examples], frequencies: Array, labels: int, kind: str) -> Array:
    """How much each feature counts, such that the mean square over the training text is one."""
    from natmal.kernels.features import count_by_label

    rarity = 1 + np.log((1 + sum(len(block.norms) for block in blocks)) / (1 + frequencies)).astype(np.float32)
    scales = rarity ** _RARITY_POWERS[kind]
    # Wang and Manning's log ratio; for more labels, the spread of the feature's log chances.
    if kind == "bayes" or (kind == "auto" and labels <= _MOST_BAYES_LABELS):
        check_memory(len(frequencies) * labels * 12, "Counting features by label")
        counts = np.full((len(frequencies), labels), _SMOOTHING, np.float32)
        for block in blocks:
            count_by_label(block.features, block.starts, block.labels, block.label_starts, counts)
        by_label = np.ascontiguousarray(counts.T)
        scales *= np.log(by_label / by_label.sum(axis=1, keepdims=True)).std(axis=0) + np.float32(_FLOOR)
    return scales / np.float32(np.sqrt(np.average(scales.astype(np.float64) ** 2, weights=frequencies)))


def _first_outputs(labels: int, dimensions: int, seed: int) -> Array:
    outputs = aligned_zeros(labels, padded(dimensions))
    if labels <= dimensions:
        outputs[:, :labels] = np.eye(labels)
    else:
        outputs[:, :dimensions] = np.random.default_rng(seed).choice([-1, 1], (labels, dimensions)) / np.sqrt(
            dimensions
        )
    outputs *= _OUTPUT_SCALE
    return outputs


def _scratch(blocks: list[Examples], outputs: Array) -> Scratch:
    labels, width = outputs.shape
    return Scratch(
        hidden=aligned_zeros(1, width),
        before=aligned_zeros(1, width),
        weights=np.zeros(max(int(np.diff(block.starts).max()) for block in blocks), np.float32),
        sheet=make_sheet(1, width, labels),
        signs=np.zeros(labels + SCORE_LANES, np.int8),
        in_order=np.arange(labels + 1, dtype=np.int32),
    )


def train_linear(
    blocks: list[Examples],
    importance: list[Array],
    scales: Array,
    labels: int,
    several: bool,
    epochs: int,
    rate: float,
    seed: int,
    workers: int,
) -> tuple[Array, Array, list[float]]:
    """Return (input rows, output rows, each epoch's mean loss). ``importance`` weighs each block's examples."""
    from natmal.kernels.classify import train_examples

    dimensions, total = min(padded(labels, 4), MOST_DIMENSIONS), sum(len(block.norms) for block in blocks)
    check_memory(_REPLICAS * len(scales) * dimensions * 4, f"A classifier of {len(scales):,} features")
    inputs = [aligned_zeros(len(scales), dimensions) for _ in range(_REPLICAS)]
    outputs = [_first_outputs(labels, dimensions, seed) for _ in range(_REPLICAS)]
    losses = np.zeros((_REPLICAS, epochs))

    def train_replica(replica: int, stop: Array) -> None:
        rng, space, done = np.random.default_rng([seed, replica]), _scratch(blocks, outputs[replica]), 0
        for epoch in range(epochs):
            for number in rng.permutation(len(blocks)):
                if stop[0]:
                    return
                order = rng.permutation(len(blocks[number].norms))
                left = 1 - (done + np.arange(len(order))) / (epochs * total)
                rates = (rate / _OUTPUT_SCALE**2 * left * importance[number][order]).astype(np.float32)
                loss = train_examples(
                    blocks[number], order, scales, inputs[replica], outputs[replica], several, rates, space
                )
                losses[replica, epoch] += loss / total
                done += len(order)
                advance(len(order) / _REPLICAS, f"epoch {epoch + 1}/{epochs}, loss {loss / len(order):.3f}")

    with progress_bar("Training", epochs * total, "texts") as advance:
        run_batches(_REPLICAS, workers, train_replica)
    if not np.isfinite(losses).all():
        raise TrainingError("Training diverged. The learning rate is too high")
    return (
        sum(inputs[1:], inputs[0]) / _REPLICAS,
        np.mean(outputs, axis=0)[:, :dimensions],
        losses.mean(axis=0).tolist(),
    )
