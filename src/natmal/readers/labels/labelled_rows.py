"""Gathering the texts and labels of tables."""

import bisect
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.labels.annotation_tools import is_doccano_export
from natmal.readers.labels.label_rows import Label
from natmal.readers.labels.pick_marks import marks_in
from natmal.readers.labels.table_labels import TableLabels, labels_in, marked_names
from natmal.readers.markup import MarkupRemover
from natmal.readers.media.file_cells import FRAME_SUFFIXES, as_paths
from natmal.readers.tables.cells import Cell, is_blank, text_in
from natmal.readers.tables.column_names import plain_name
from natmal.readers.tables.nested_records import unnested
from natmal.readers.tables.table import Column, RowBatch, Table

_FEWEST_IDS = 30
_TOTALS = ("total", "totals", "sum", "average", "합계", "총계", "평균")


class Labelled(NamedTuple):
    """Inputs and their answers.

    Attributes:
        texts: Strings, pairs of them, lists of tokens, or paths of images or frames.
        labels: An answer for each: a label, a list of labels or tags, or a target text.
    """

    texts: list[Any]
    labels: list[Any]


def texts_in(table: Table, rows: RowBatch, column: Column, encoding: str | None) -> list[str]:
    """A column's values as texts. An object or a nested list is refused."""
    cells = rows.values(column)
    if set(map(type, cells)) <= {str}:
        return cells
    texts = []
    for line, cell in zip(rows.lines, cells, strict=True):
        text = text_in(cell, encoding)
        if text is None:
            remedy = "Name a field within it with --text-column, as in 'outer.inner'"
            if isinstance(cell, bytes):
                remedy = "Name the encoding of its bytes with --encoding"
            raise InputError(f"{table.place(line)}: {column.name!r} does not hold a text. {remedy}")
        texts.append(text)
    return texts


def joined_texts(columns: Sequence[list[str]]) -> list[str]:
    """One text for each row, with a line for each column that is not blank there."""
    if len(columns) == 1:
        return columns[0]
    return ["\n".join(filter(str.strip, texts)) for texts in zip(*columns, strict=True)]


def label_cells(table: Table, rows: RowBatch, columns: Sequence[Column]) -> list[Cell]:
    """Each row's cell in the one column of labels, or the names of those columns of zeros and ones that have a one."""
    if len(columns) == 1:
        return rows.values(columns[0])
    names = [column.name for column in columns]
    return marked_names(names, [*map(rows.values, columns)], lambda row: table.place(rows.lines[row]))


class Places:
    """The file and line of each row that was read."""

    def __init__(self) -> None:
        self._files: list[tuple[str, str]] = []  # the name, and what its lines are called
        self._starts: list[int] = []
        self._lines: list[int] = []

    def add(self, table: Table, lines: Iterable[int]) -> None:
        """Append a table's rows."""
        self._files.append((table.name, table.unit))
        self._starts.append(len(self._lines))
        self._lines += lines

    def _file_of(self, row: int) -> tuple[str, str]:
        return self._files[bisect.bisect_right(self._starts, row) - 1]

    def __getitem__(self, row: int) -> tuple[str, int]:
        name, _ = self._file_of(row)
        return name, self._lines[row]

    def describe(self, row: int) -> str:
        """How a message names a row."""
        name, unit = self._file_of(row)
        return f"{name}, {unit} {self._lines[row]}"


def _has_no_text(text: str | tuple[str, ...] | Path) -> bool:
    if isinstance(text, tuple):
        return not any(map(str.strip, text))
    return isinstance(text, str) and not text.strip()


def _is_blank_or_total(text: str | tuple[str, ...]) -> bool:
    return _has_no_text(text) or (isinstance(text, str) and plain_name(text) in _TOTALS)


class ExampleCollector:
    """The rows of several tables, whose labels are parsed together so that they agree."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        self._first_file = ""
        self._cells: list[Cell] = []
        self._has_indicator_columns = False
        self.texts: list[Any] = []
        self.picked: list[str | None] = []
        self.places = Places()

    def add(
        self, table: Table, text_columns: Sequence[Column], label_columns: Sequence[Column], remover: MarkupRemover
    ) -> None:
        """Read a table to its end."""
        lines: list[int] = []
        texts: list[Any] = []
        cells: list[Cell] = []
        marks: list[str | None] = []
        for batch in table.batches():
            rows = unnested(batch, text_columns[0])
            lines += rows.lines
            sides = [remover.texts(texts_in(table, rows, column, self._encoding)) for column in text_columns]
            texts += zip(*sides, strict=True) if len(sides) == 2 else joined_texts(sides)
            cells += label_cells(table, rows, label_columns)
            marks += marks_in(rows, table.columns)
        for end in (0, -1):  # a row of units, or of totals
            if (
                len(lines) > 2
                and _is_blank_or_total(texts[end])
                and (is_blank(cells[end]) or cells.count(cells[end]) == 1)
            ):
                note(f"{table.place(lines[end])}: left out as units or totals, with a label that no other row has")
                del lines[end], texts[end], cells[end], marks[end]
        if is_doccano_export(table):
            cells = [None if cell == [] else cell for cell in cells]
        self._has_indicator_columns = len(label_columns) > 1
        self._first_file = self._first_file or table.name
        self.places.add(table, lines)
        self.texts += as_paths(texts, table.name, FRAME_SUFFIXES)
        self._cells += cells
        self.picked += marks

    def _refuse_ids(self, rows: int, classes: int) -> None:
        """Nothing can be learned from a class for each row, and trying takes minutes."""
        if rows >= _FEWEST_IDS and classes > 0.9 * rows:
            raise InputError(
                f"{self._first_file}: {rows:,} rows have {classes:,} different labels, so these are unique ids or "
                "measurements, not classes. Name the column of classes with --label-column"
            )

    def labels(
        self, separator: str | None, classes: Sequence[Label], is_multi_label: bool, require_labels: bool
    ) -> TableLabels:
        """Parse the labels. A row without one is refused if ``require_labels``, and otherwise has None."""
        is_multi_label = is_multi_label or self._has_indicator_columns
        result = labels_in(self._cells, separator, classes, is_multi_label, self._first_file, self.places.describe)
        rows, missing = len(self.texts), result.labels.count(None)
        if missing and (require_labels or missing == rows):
            extent = ", as in every other row" if missing == rows > 1 else ""
            raise InputError(f"{self.places.describe(result.labels.index(None))}: the label is missing{extent}")
        if not classes and list not in map(type, result.labels):
            self._refuse_ids(rows - missing, len({*result.labels} - {None}))
        if missing:
            first = self.places.describe(result.labels.index(None))
            note(f"{missing:,} of {rows:,} rows have no label; the first is {first}")
        empty = sum(map(_has_no_text, self.texts))
        if empty == rows > 0:
            raise InputError(f"{self._first_file}: every text is empty. Name the right column with --text-column")
        if empty:
            note(f"{empty:,} of {rows:,} texts are empty")
        return result
