"""Dividing examples for validation: in proportion by class, with all copies of a text on one side."""

import numpy as np

from natmal._support.arrays import Array, owners
from natmal.tasks.classifier.examples import Examples, Labels, Texts
from natmal.text import normalise

_MOST_PAIRS_FOR_A_PREMISE = 10


def copy_groups(texts: Texts) -> Array:
    """Number the examples so that those which differ only in spacing or letter case share a number."""
    keys: list[object]
    if texts.frames:  # or the pixels of images
        keys = [(array.shape, hash(array.tobytes())) for array in texts.flat]
    else:
        keys = [normalise("".join(text.split())).lower() for text in texts.flat]
    if texts.sides == 2:
        firsts, seconds = keys[::2], keys[1::2]
        # Pairs that share a premise stay together too, unless the first texts are only a few topics.
        shares_premises = len(set(firsts)) * _MOST_PAIRS_FOR_A_PREMISE >= len(firsts)
        keys = firsts if shares_premises else list(zip(firsts, seconds, strict=True))
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def distinct_count(texts: Texts) -> int:
    """Copies of a text are no further evidence, so this counts them once."""
    return len(np.unique(copy_groups(texts)))


def _rarest_classes(labels: Labels) -> Array:
    """Each example's rarest class, which is the one most in need of being spread evenly."""
    rarity_rank = np.argsort(np.argsort(labels.class_sizes, kind="stable"))
    rarest = np.full(labels.size, labels.class_count)
    np.minimum.at(rarest, owners(labels.starts), rarity_rank[labels.numbers])
    return rarest


def _places_by_class(labels: Labels, groups: Array, seed: int) -> Array:
    """Put the groups in a line, by class and otherwise at random. Give the place of each example's group."""
    _, first_members = np.unique(groups, return_index=True)
    shuffled = np.random.default_rng(seed).permutation(len(first_members))
    line = np.lexsort((shuffled, _rarest_classes(labels)[first_members]))
    return np.argsort(line)[groups]


def assign_folds(labels: Labels, groups: Array, count: int, seed: int) -> Array:
    """Each example's fold, from 0 to ``count - 1``."""
    return _places_by_class(labels, groups, seed) % count


def hold_out(examples: Examples, share: float, seed: int) -> tuple[Array, Array]:
    """Shuffled (training, validation) row numbers. Every class stays in training."""
    labels = examples.labels
    groups = copy_groups(examples.texts)
    places = _places_by_class(labels, groups, seed)
    held = np.floor((places + 1) * share) > np.floor(places * share)

    example_of_label = owners(labels.starts)
    trained = np.bincount(labels.numbers[~held[example_of_label]], minlength=labels.class_count) > 0
    needed = example_of_label[~trained[labels.numbers]]
    held &= ~np.isin(groups, groups[needed])

    order = np.random.default_rng(seed).permutation(labels.size)
    return order[~held[order]], order[held[order]]
