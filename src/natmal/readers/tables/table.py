"""What a file is read as: prose, or a table whose rows come in batches."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from natmal.readers.decoding import decoded
from natmal.readers.tables.cells import Cell, is_blank

SAMPLE_ROWS = 1000  # that a table's layout and columns are judged by
Row = tuple[int, list[Cell]]  # the line that it starts on, and its cells


@dataclass
class Prose:
    """A file whose texts are its lines. Its blocks end between words, and can be read once, in either form."""

    name: str
    encoded: Iterator[bytes]  # UTF-8 that has not been validated

    @cached_property
    def blocks(self) -> Iterator[str]:
        return decoded(self.encoded, self.name)


class Column(NamedTuple):
    """A table's column, or a field of its records.

    Attributes:
        name: What users call it. That of a nested field has dots.
        position: Its place among the table's columns.
        path: The keys that lead to it in a record.
        in_list: Whether the path goes through a list, so that a record has any number of its values.
    """

    name: str
    position: int
    path: tuple[str, ...] = ()
    in_list: bool = False


class RowBatch(Protocol):
    """Some consecutive rows of a table, as its format holds them."""

    @property
    def lines(self) -> Sequence[int]:
        """Where each row starts in its file, from 1."""

    @property
    def names(self) -> list[str]:
        """The names of the outermost columns, as the file has them. They may repeat."""

    def values(self, column: Column) -> list[Cell]:
        """Each row's value in one column."""

    def columns(self) -> list[list[Cell]]:
        """The values of each of the outermost columns."""

    def records(self) -> list[dict[str, Cell]]:
        """Each row as an object."""

    def part(self, rows: slice) -> "RowBatch":
        """Some of the rows."""


def distinct_names(names: Sequence[str]) -> list[str]:
    """Names that can be an object's keys: a second ``note`` is ``note_2``, and a column without one has its number."""
    used, seen = set(names), Counter[str]()
    result = []
    for number, name in enumerate(names, 1):
        seen[name] += 1
        if name and seen[name] == 1:
            result.append(name)
            continue
        new_name = f"{name}_{seen[name]}" if name else str(number)
        while new_name in used:
            new_name += "_"
        used.add(new_name)
        result.append(new_name)
    return result


@dataclass
class GridBatch:
    """A batch whose rows each have a cell for every column."""

    lines: Sequence[int]
    names: list[str]
    cells: list[list[Cell]]

    def values(self, column: Column) -> list[Cell]:
        position = column.position
        return [row[position] for row in self.cells]

    def columns(self) -> list[list[Cell]]:
        return [[row[position] for row in self.cells] for position in range(len(self.names))]

    def records(self) -> list[dict[str, Cell]]:
        keys = distinct_names(self.names)
        return [dict(zip(keys, row, strict=True)) for row in self.cells]

    def part(self, rows: slice) -> "GridBatch":
        return GridBatch(self.lines[rows], self.names, self.cells[rows])


class Table:
    """A table that is being read. Its first rows are kept as a sample.

    Args:
        name: The file's name.
        names: The columns' names.
        batches: The rows.
        has_header: Whether the file names its columns. Otherwise their names are their numbers.
        unit: What ``RowBatch.lines`` counts.
        sample_rows: How many rows to wait for. A pipe that stays open cannot be made to give many.
    """

    may_gain_columns = False
    lines_to_skip = 0  # rows up to this line serve only as the sample

    def __init__(
        self,
        name: str,
        names: Sequence[str],
        batches: Iterable[RowBatch],
        has_header: bool = True,
        unit: str = "line",
        sample_rows: int = SAMPLE_ROWS,
    ) -> None:
        self.name, self.has_header, self.unit = name, has_header, unit
        self.columns = [Column(each.strip() or str(at + 1), at) for at, each in enumerate(names)]
        self._unread = (rows for rows in batches if len(rows.lines))
        self._read: list[RowBatch] = []
        self._sample: list[RowBatch] = []
        size = 0
        while size < sample_rows and (rows := next(self._unread, None)):
            self._read.append(rows)
            self._sample.append(rows.part(slice(SAMPLE_ROWS - size)))
            size += len(rows.lines)

    def batches(self) -> Iterator[RowBatch]:
        """All the rows, the sample's included. They can be gone through once."""
        for rows in itertools.chain(self._read, self._unread):
            if rows.lines[0] > self.lines_to_skip:
                yield rows
            elif rows.lines[-1] > self.lines_to_skip:
                yield rows.part(slice(bisect.bisect_right(rows.lines, self.lines_to_skip), None))

    def rows(self, columns: Sequence[Column]) -> Iterator[Row]:
        """Each row's line, and its values in these columns."""
        for rows in self.batches():
            for line, *cells in zip(rows.lines, *map(rows.values, columns), strict=True):
                yield line, cells

    def sample(self, column: Column) -> list[Cell]:
        """The sample's values in a column, without the blank ones."""
        return [cell for rows in self._sample for cell in rows.values(column) if not is_blank(cell)]

    @property
    def sample_size(self) -> int:
        """The number of rows in the sample."""
        return sum(len(rows.lines) for rows in self._sample)

    def sample_everything(self) -> None:
        """Read to the end, so that a column counts wherever in the file its few values are."""
        self._read.extend(self._unread)
        self._sample = self._read

    def place(self, line: int) -> str:
        """How a message names a row."""
        return f"{self.name}, {self.unit} {line}"

    def listing(self) -> str:
        """How a message lists the columns."""
        names = [repr(column.name[:80]) for column in self.columns]
        return ", ".join(names if len(names) <= 40 else [*names[:40], "..."])
