"""The column in which natmal records why it picked a row for labelling."""

from collections.abc import Sequence

from natmal.readers.tables.cells import Cell, is_blank, written
from natmal.readers.tables.column_names import plain_name
from natmal.readers.tables.table import Column, RowBatch

COLUMN = "picked"
RANDOM, UNSURE, RARE, CHOSEN = MARKS = ("random", "unsure", "rare", "chosen")  # the last: by the user, as in a search
_NAMES = (COLUMN, f"natmal{COLUMN}")  # the second is given beside a user's own column of the first name
_WRITTEN_BESIDE = ("predicted", "probability", "rank")


def _mark_columns(columns: Sequence[Column]) -> list[Column]:
    """The columns that are named as the marks are."""
    return [column for column in columns if plain_name(column.name) in _NAMES]


def added_columns(columns: Sequence[Column]) -> list[Column]:
    """In a table of picked rows, the columns that natmal added. None of them holds the user's labels."""
    marks = _mark_columns(columns)
    if not marks:
        return []
    return marks + [column for column in columns if plain_name(column.name) in _WRITTEN_BESIDE]


def mark_in(cell: Cell) -> str | None:
    """The mark that a cell holds, if any."""
    text = cell.strip().lower() if isinstance(cell, str) else written(cell)
    return text if text in MARKS else None


def stale_columns(rows: RowBatch, columns: Sequence[Column]) -> list[Column]:
    """As ``added_columns``, but a column that has the marks' name and holds anything else is the user's own."""
    named = _mark_columns(columns)
    own = [column for column in named if not all(is_blank(cell) or mark_in(cell) for cell in rows.values(column))]
    return added_columns([column for column in columns if column not in own])


def marks_in(rows: RowBatch, columns: Sequence[Column]) -> list[str | None]:
    """Each row's mark, or None. ``columns`` are all of its table's."""
    marks: list[str | None] = [None] * len(rows.lines)
    for column in _mark_columns(columns):
        marks = [mark_in(cell) or earlier for cell, earlier in zip(rows.values(column), marks, strict=True)]
    return marks
