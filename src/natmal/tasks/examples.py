"""Checking a classifier's texts and labels, and splitting them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array, owners, spans, starts_of
from natmal.errors import RowError
from natmal.readers.in_memory import checked_frames, kind_of, rows_of, taken

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class Texts(NamedTuple):
    """Examples of one text each, or of a pair, end to end. In place of texts there may be frames or images."""

    flat: list[Any]
    sides: int

    @classmethod
    def checked(cls, texts: Any, frames: bool | None = None, sides: int | None = None) -> Self:
        """What is not given is told from the first row."""
        rows = rows_of(texts, "texts")
        if frames is None and kind_of(rows) == "images":
            raise RowError("These rows are images, which are for ImageClassifier. Frames must be floats")
        if kind_of(rows) == "frames" if frames is None else frames:
            return cls(checked_frames(rows), 1)
        sides = sides or (2 if rows and isinstance(rows[0], _COLLECTIONS) and len(rows[0]) == 2 else 1)
        if sides == 1 and set(map(type, rows)) <= {str}:
            return cls(rows, 1)
        flat: list[str] = []
        for number, row in enumerate(rows):
            parts = list(row) if isinstance(row, _COLLECTIONS) else [row]
            if len(parts) != sides or not all(isinstance(part, str) for part in parts):
                raise RowError(
                    f"Row {number} (from 0) is {row!r:.60}, not {'a pair of texts' if sides == 2 else 'a text'}"
                )
            flat += parts
        return cls(flat, sides)

    @property
    def frames(self) -> bool:
        return isinstance(self.flat[0], np.ndarray)

    @property
    def size(self) -> int:
        return len(self.flat) // self.sides

    def take(self, rows: Array) -> Self:
        return self._replace(flat=taken(self.flat, (rows[:, None] * self.sides + np.arange(self.sides)).ravel()))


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


class Labels(NamedTuple):
    """Example i has the classes ``numbers[starts[i] : starts[i + 1]]``."""

    starts: Array
    numbers: Array
    classes: int
    several: bool

    @classmethod
    def numbered(cls, sets: Sequence[Sequence[Any]], classes: Sequence[Any], several: bool) -> Self:
        number_of = {label: number for number, label in enumerate(classes)}
        numbers = np.array([number_of[label] for row in sets for label in row], np.int32)
        return cls(starts_of(np.fromiter(map(len, sets), np.int64, len(sets))), numbers, len(classes), several)

    def take(self, rows: Array) -> Self:
        starts, places = spans(self.starts, rows)
        return self._replace(starts=starts, numbers=self.numbers[places])

    def table(self) -> Array:
        """Whether each example has each class."""
        table = np.zeros((len(self.starts) - 1, self.classes), bool)
        table[owners(self.starts), self.numbers] = True
        return table

    def importance(self, class_weights: Array) -> Array:
        """Each example's weight: the mean of its classes'."""
        sizes = np.diff(self.starts)
        sums = np.bincount(owners(self.starts), class_weights[self.numbers], len(sizes))
        return np.where(sizes > 0, sums / np.maximum(sizes, 1), 1).astype(np.float32)

    def split(self, held_out: int, seed: int) -> tuple[Array, Array]:
        """Shuffled (training, validation) rows, in proportion by class. Every class stays in training."""
        order = np.random.default_rng(seed).permutation(len(self.starts) - 1)
        shuffled = self.take(order)
        first_class = np.where(np.diff(shuffled.starts) > 0, np.append(shuffled.numbers, 0)[shuffled.starts[:-1]], -1)
        by_class = np.argsort(first_class, kind="stable")
        chosen = np.zeros(len(order), bool)
        chosen[by_class[((np.arange(held_out) + 0.5) * len(order) / max(held_out, 1)).astype(int)]] = True
        chosen[owners(shuffled.starts)[np.unique(shuffled.numbers, return_index=True)[1]]] = False
        return order[~chosen], order[chosen]


class Part(NamedTuple):
    """Labelled examples, and how much each counts."""

    texts: Texts
    labels: Labels
    importance: Array

    def take(self, rows: Array) -> "Part":
        return Part(self.texts.take(rows), self.labels.take(rows), self.importance[rows])
