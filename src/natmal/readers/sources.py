"""Texts and labels from files, folders, patterns, standard input and named data sets."""

import glob
import itertools
import operator
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from natmal._support.files import Target
from natmal._support.progress import note
from natmal.errors import InputError, MissingFileError
from natmal.readers import downloads
from natmal.readers.columns import choose_label, choose_sides, choose_texts, find_column
from natmal.readers.decoding import BLOCK, lines_of
from natmal.readers.headers import LANGUAGE_NAMES, SIDE_NAMES
from natmal.readers.labels import checked_rows, parse_labels
from natmal.readers.media import FRAME_SUFFIXES, as_paths
from natmal.readers.tables import Prose, Table, open_data

Location = Target | Sequence[Target]
Columns = str | int | Sequence[str | int] | None


def _expand(location: Target) -> list[Target]:
    if not isinstance(location, str | os.PathLike):
        return [location]
    text, path = str(location), Path(location).expanduser()
    if text == "-":
        return [sys.stdin.buffer]
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, it accepts a name that is too long
        inside = (each for each in sorted(path.rglob("*")) if each.is_file())
        # Hidden files, and the lock files that Excel leaves beside an open workbook.
        found = [each for each in inside if not any(p.startswith((".", "~$")) for p in each.relative_to(path).parts)]
    elif os.path.exists(path):  # noqa: PTH110
        found = [path]
    elif downloads.is_data_set(text):
        found = downloads.fetch(text)
    else:
        matches = sorted(glob.glob(str(path), recursive=True)) if len(text) < 1000 else []  # noqa: PTH207
        found = [Path(match) for match in matches if Path(match).is_file()]
    if not found:
        raise MissingFileError(f"No file at {text[:200]}")
    return list(found)


def _names(columns: Columns) -> list[str]:
    return [] if columns is None else [str(columns)] if isinstance(columns, str | int) else list(map(str, columns))


def joined_blocks(texts: Iterable[str]) -> Iterator[str]:
    """Texts as blocks of lines, one line for each."""
    lines, size = [], 0
    for text in texts:
        lines.append(text.replace("\n", " "))
        if (size := size + len(text) + 1) > BLOCK // 4:
            yield "\n".join([*lines, ""])
            lines, size = [], 0
    if lines:
        yield "\n".join([*lines, ""])


class Labelled(NamedTuple):
    """``texts`` holds strings, pairs of them, or paths of frames. ``labels`` holds lists if any row has several."""

    texts: list[Any]
    labels: list[Any]


@dataclass
class TextSource:
    """The texts of some files: each line of prose, or each cell of a table's text column.

    It can be iterated any number of times, unless it is standard input. Columns are given by name
    or by number from 1. ``prose=True`` takes lines as they are, even if they look like a table.
    """

    location: Location
    text_column: Columns = None
    label_column: str | int | None = None
    encoding: str | None = None
    sheet: str | None = None
    prose: bool = False
    label_separator: str | None = None

    def __post_init__(self) -> None:
        locations: Any = self.location if isinstance(self.location, list | tuple) else [self.location]
        self.files: list[Target] = [file for location in locations for file in _expand(location)]
        self._said: set[str] = set()

    @property
    def is_stream(self) -> bool:
        """Whether some of it, such as standard input or a pipe, can be read only once."""
        return not all(isinstance(file, Path) and file.is_file() for file in self.files)

    def reading_options(self) -> dict[str, Any]:
        """Give every option that affects what is read.

        Returns:
            Values that JSON can hold, by the options' names.
        """
        names = "text_column", "label_column", "label_separator", "encoding", "sheet", "prose"
        return {name: getattr(self, name) for name in names}

    def opened(self, likely: Iterable[str] = ()) -> Generator[Prose | Table, None, None]:
        """Each file in turn; it is closed when the next is asked for. ``likely`` names help to find a header."""
        wanted = [*_names(self.text_column), *_names(self.label_column), *likely]
        for file in self.files:
            with open_data(file, self.encoding, wanted, self.sheet, self.prose) as data:
                if isinstance(data, Prose) or data.columns:
                    yield data

    def _say(self, table: Table, role: str, columns: list[int]) -> None:
        choice = f"the {role} column is {' and '.join(repr(table.columns[at]) for at in columns)}"
        if len(table.columns) > 1 and choice not in self._said:
            self._said.add(choice)
            note(f"{table.name}: {choice}")

    def text_columns(self, table: Table, pairs: bool = False) -> list[int]:
        if self.text_column is not None:
            return [find_column(table, name) for name in _names(self.text_column)]
        columns = choose_texts(table, [find_column(table, name) for name in _names(self.label_column)], pairs)
        self._say(table, "text", columns)
        return columns

    def _label_column(self, table: Table, texts: list[int]) -> int:
        if self.label_column is not None:
            return find_column(table, str(self.label_column))
        column = choose_label(table, texts)
        self._say(table, "label", [column])
        return column

    def _cells(self, table: Table) -> Iterator[str]:
        columns = self.text_columns(table)
        return (cells[at] for _, cells in table.rows for at in columns)

    def __iter__(self) -> Iterator[str]:
        for data in self.opened():
            yield from lines_of(data.blocks, data.name) if isinstance(data, Prose) else self._cells(data)

    def blocks(self) -> Iterator[str]:
        """The same texts as blocks of lines. A very long line goes on from one block to the next."""
        for data in self.opened():
            yield from data.blocks if isinstance(data, Prose) else joined_blocks(self._cells(data))

    def tables(self, pairs: bool) -> Iterator[tuple[str, list[str], list[int], Iterator[list[str]]]]:
        """Each file as (its name, column names, the one or two text columns, rows). Prose is a table of one column."""
        for data in self.opened():
            if isinstance(data, Prose):
                names, columns, rows = ["text"], [0], ([line] for line in lines_of(data.blocks, data.name))
            else:
                names, columns, rows = (data.columns, self.text_columns(data, pairs), (cells for _, cells in data.rows))
            if len(columns) != 1 + pairs:
                raise InputError(f"{data.name}: this model takes {1 + pairs} text column(s); use --text-column")
            yield data.name, names, columns, rows

    def labelled(self, label_separator: str | None = None, *, require_labels: bool = False) -> Labelled:
        """Every row's text and label. Labels are integers if all of them are written as integers."""
        texts: list[Any] = []
        cells_of_labels: list[str] = []
        for table in self.opened():
            if isinstance(table, Prose):
                raise InputError(f"{table.name} has no labels: it is not a table, or in fastText's __label__ format")
            columns = self.text_columns(table, pairs=True)
            label_column = self._label_column(table, columns)
            pick = operator.itemgetter(*columns)
            rows = [(line, pick(cells), cells[label_column]) for line, cells in table.rows]
            rows = checked_rows(rows, table.name, require_labels)
            texts += as_paths([text for _, text, _ in rows], table.name, FRAME_SUFFIXES)
            cells_of_labels += [label for _, _, label in rows]
        if empty := sum(not "".join(text).strip() for text in texts if not isinstance(text, Path)):
            note(f"{empty:,} of {len(texts):,} texts are empty")
        return Labelled(texts, parse_labels(cells_of_labels, label_separator or self.label_separator))

    def texts_and_any_labels(self) -> Labelled:
        """The labelled rows if a label column is named; otherwise the texts that are not blank, and None."""
        if self.label_column:
            return self.labelled(require_labels=True)
        return Labelled([text for text in self if text.strip()], None)  # type: ignore[arg-type]

    def pairs(self) -> Labelled:
        """Every row's source and target, from ``text_column`` and ``label_column`` or else the first two columns."""
        sources, targets = list[Any](), list[str]()
        for table in self.opened([*itertools.chain(*SIDE_NAMES), *LANGUAGE_NAMES]):
            if isinstance(table, Prose):
                raise InputError(
                    f"{table.name} is not a table. Give each source and its target a line, with a tab between"
                )
            source, target = choose_sides(table, _names(self.text_column), _names(self.label_column))
            self._say(table, "source", [source])
            self._say(table, "target", [target])
            rows = [(line, cells[source], cells[target]) for line, cells in table.rows]
            if missing := [line for line, _, cell in rows if not cell.strip()]:
                raise InputError(f"{table.name}, line {missing[0]}: the target is missing")
            sources += as_paths([cell for _, cell, _ in rows], table.name)
            targets += [cell for *_, cell in rows]
        return Labelled(sources, targets)
