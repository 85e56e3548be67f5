"""Matching the labels that users give to a model's classes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from natmal.errors import RowError
from natmal.readers.in_memory import rows_of
from natmal.tasks.classifier.examples import Texts as Texts

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def label_sets(labels: Any, rows: int) -> tuple[list[list[Any]], bool]:
    """Each row's labels as a list, and whether rows gave collections of them."""
    given = rows_of(labels, "labels", rows)
    several = any(isinstance(row, _COLLECTIONS) for row in given)
    sets = [list(row) if isinstance(row, _COLLECTIONS) else [row] for row in given]
    for number, row in enumerate(sets):
        for at, label in enumerate(row):
            label = row[at] = label.item() if isinstance(label, np.generic) else label
            if not (
                isinstance(label, int)
                or (isinstance(label, str) and label.strip())
                or (isinstance(label, float) and label.is_integer())
            ):
                raise RowError(
                    f"Row {number} (from 0) has a label that is missing, or no string or integer: {label!r:.60}"
                )
        if len(row) > 1 and len(set(row)) < len(row):
            raise RowError(
                f"Row {number} (from 0) repeats a label. Give each row's labels by name, not as a row of zeros and ones"
            )
    return sets, several


def classes_among(rows: Iterable[Iterable[Any]]) -> list[Any]:
    """The different labels in order, numbers before strings."""
    return sorted({label for row in rows for label in row}, key=lambda label: (isinstance(label, str), label))


def as_known(rows: Iterable[Iterable[Any]], classes: Sequence[Any]) -> list[list[Any]]:
    """Each label as the class that is written like it, if there is one: a file cannot tell 1 from "1"."""
    same = {str(name): name for name in classes} | {name: name for name in classes}
    return [[same.get(label, same.get(str(label), label)) for label in row] for row in rows]
