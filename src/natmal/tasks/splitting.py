"""Dividing any task's examples into folds for validation, with all copies of an input on one side.

A model that has trained on one copy knows the answer for the others, so copies on both sides would inflate its score.
This is stratified group k-fold: the groups of copies are lined up by stratum, and dealt to the folds in turn.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal.vocab.text_features import fingerprints

_BETWEEN_PARTS = "\x01"
_FINEST_SHARE = 1 << 20  # the largest denominator of a fold's share


def _as_text(item: Any) -> str:
    if isinstance(item, str):
        return item
    if isinstance(item, list | tuple):  # a pair, a sentence's tokens, or frames
        return _BETWEEN_PARTS.join(map(_as_text, item))
    if hasattr(item, "tobytes"):  # an array or a Pillow image
        array = np.asarray(item)
        return f"{array.shape} {hash(array.tobytes())}"
    return str(item)


def copy_groups(inputs: Sequence[Any]) -> Array:
    """Number the inputs so that copies share a number. Spacing and letter case make no difference to a text."""
    hashes = fingerprints(list(map(_as_text, inputs)))
    _, first_copies, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    is_first_copy = np.bincount(first_copies, minlength=len(inputs))
    return (np.cumsum(is_first_copy) - 1)[first_copies[kinds]]


def assign_folds(groups: Array, share: float, seed: int, strata: Array | None = None) -> Array:
    """Give each example a fold, from 0. Each fold has this share of the groups, but the last may have less.

    Args:
        groups: What ``copy_groups`` gives.
        share: Above 0 and under 1.
        seed: Seed of the random order.
        strata: A number for each example, such as its class. Each stratum is spread evenly over the folds.

    Returns:
        Each example's fold.
    """
    _, first_copies, group_of = np.unique(groups, return_index=True, return_inverse=True)
    line = np.random.default_rng(seed).permutation(len(first_copies))
    if strata is not None:
        line = line[np.argsort(strata[first_copies[line]], kind="stable")]
    places = np.argsort(line)[group_of] + 1
    step, cycle = Fraction(max(share, 1 / _FINEST_SHARE)).limit_denominator(_FINEST_SHARE).as_integer_ratio()
    return places * step % cycle // step


def hold_out(groups: Array, share: float, seed: int, strata: Array | None = None) -> tuple[Array, Array]:
    """Hold out the first of the folds that ``assign_folds`` gives, or none if ``share`` is 0.

    Every stratum stays in training, since the model is not trained again on the held-out rows.

    Returns:
        The numbers of the training examples and of the held-out ones, each in random order.
    """
    held = assign_folds(groups, share, seed, strata) == 0 if share else np.zeros(len(groups), bool)
    if strata is not None:
        is_untrained = ~np.isin(strata, strata[~held])
        held &= ~np.isin(groups, groups[is_untrained])
    order = np.random.default_rng(seed).permutation(len(groups))
    return order[~held[order]], order[held[order]]
