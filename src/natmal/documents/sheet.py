"""Texts with the other cells of their rows, from a file or from Python."""

import dataclasses
import io
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import PathLike, is_path
from natmal._support.json_values import plain
from natmal._support.progress import note
from natmal.documents.dates import read_dates
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.groups import Groups, groups_of
from natmal.documents.periods import periods_of
from natmal.errors import ArgumentError, InputError
from natmal.readers.chunks import Chunk, chunks_of
from natmal.readers.in_memory import checked_strings, rows_of
from natmal.readers.markup import MarkupRemover
from natmal.readers.sources import TextSource
from natmal.readers.tables.cells import Cell
from natmal.readers.tables.choices import TableLayout
from natmal.readers.tables.columns import find_column
from natmal.readers.tables.nested_records import value_at
from natmal.readers.tables.table import Column, GridBatch, Table
from natmal.text.blocks import is_missing

Texts = Iterable[str] | PathLike | TextSource
ColumnLike = str | int | Iterable[Any]  # a column's name or number, or a value for each row
Kept = Iterable[str] | Mapping[str, Iterable[Any]]


def strings_of(texts: Iterable[str], what: str) -> list[str]:
    """A missing cell is a blank text, so that rows keep their numbers."""
    if hasattr(texts, "columns"):
        raise ArgumentError(f'This is a whole table. Pass its column of text, such as table["{texts.columns[0]}"]')
    rows = rows_of(texts, what)
    return checked_strings([row if isinstance(row, str) or not is_missing(row) else "" for row in rows])


def visible_texts(texts: Iterable[str], what: str = "texts") -> EncodedTexts:
    """The texts as they are analysed: without HTML."""
    return EncodedTexts(MarkupRemover(is_active=True).texts(strings_of(texts, what)))


@dataclasses.dataclass(eq=False)
class Sheet:
    """``kept`` is the columns that an index saves. A file's own rows are at hand only until the texts change."""

    texts: list[str]
    kept: dict[str, list[Cell]]
    layout: TableLayout  # how the file was read
    file_chunks: list[Chunk] = dataclasses.field(default_factory=list)
    name: str = "The table"

    @classmethod
    def read(cls, given: Texts, keep: Kept, layout: TableLayout | None = None) -> Self:
        """``layout`` names the text columns of a file that has them."""
        if is_path(given) or isinstance(given, io.BufferedIOBase):
            given = TextSource(given, trained_layout=layout)  # type: ignore[arg-type]
        if isinstance(given, TextSource):
            source = dataclasses.replace(given, keep_markup=True)
            chunks = list(chunks_of(source))
            sheet = cls([text for chunk in chunks for text in chunk.inputs], {}, source.choices.made, chunks)
            sheet.name = str(source.files[0]) if len(source.files) == 1 and is_path(source.files[0]) else sheet.name
        else:
            sheet = cls(strings_of(given, "texts"), {}, {})  # type: ignore[arg-type]
        if not sheet.texts:
            raise InputError("There are no texts")
        names = [keep] if isinstance(keep, str) else keep
        columns = names.items() if hasattr(names, "items") else ((name, name) for name in names)
        for name, column in columns:
            sheet.keep(str(name), column)
        return sheet

    def keep(self, name: str, column: ColumnLike) -> None:
        """Keep a column, with its values as a model file will give them back."""
        self.kept[name] = [None if is_missing(cell) else plain(cell) for cell in self.column(column)]

    @cached_property
    def visible(self) -> EncodedTexts:
        """The texts as they are analysed."""
        remover = MarkupRemover(is_active=True)
        texts = remover.texts(self.texts)
        if remover.count:
            note(f"HTML tags and entities are left out of the analysis of {remover.count:,} text(s)")
        return EncodedTexts(texts)

    @cached_property
    def has_text(self) -> Array:
        return np.fromiter((bool(text.strip()) for text in self.visible), bool, len(self.texts))

    def chunks(self) -> list[Chunk]:
        """The rows, to be written with added columns."""
        if self.file_chunks:
            return self.file_chunks
        cells = [list(row) for row in zip(*self.kept.values(), self.texts, strict=True)]
        return [Chunk([GridBatch(range(len(cells)), [*self.kept, "text"], cells)], self.texts)]

    def column(self, column: ColumnLike) -> list[Cell]:
        """A value for each row."""
        if not isinstance(column, str | int):
            return rows_of(column, "values in the column", len(self.texts))
        if column in self.kept:
            return self.kept[str(column)]
        if not self.file_chunks:
            remedy = f"Its kept columns are: {', '.join(self.kept)}" if self.kept else "Keep it, or give its values"
            raise InputError(f"These texts have no column {column!r}. {remedy}")
        batches = [rows for chunk in self.file_chunks for rows in chunk.parts]
        first_names = batches[0].names
        later_names = dict.fromkeys(name for rows in batches for name in rows.names if name not in first_names)
        names = [*first_names, *later_names]
        path = tuple(str(column).split("."))
        if column not in names and path[0] in names and len(path) > 1:
            nested = [value_at(record, path) for rows in batches for record in rows.records()]
            if any(value is not None for value in nested):
                return nested
        found = find_column(Table(self.name, names, []), str(column))
        name, values = names[found.position], []
        for rows in batches:
            if name not in rows.names:  # JSON records, and other files, may lack it
                values += [None] * len(rows.lines)
            else:
                position = found.position if rows.names == first_names else rows.names.index(name)
                values += rows.values(Column(name, position, (name,)))
        return values

    def _place_of(self, row: int) -> str:
        lines = [line for chunk in self.file_chunks for rows in chunk.parts for line in rows.lines]
        return f"{self.name}, line {lines[row]}" if lines else f"Row {row} (from 0)"

    def _counted(self, groups: Groups, what: str) -> Groups:
        if missing := np.count_nonzero(self.has_text & (groups.of_row < 0)):
            note(f"{missing:,} text(s) have no {what}, and are left out of the comparison")
        return groups.only(self.has_text)

    def groups(self, by: ColumnLike) -> Groups:
        """The texts that are not blank, by their values in a column."""
        return self._counted(groups_of(self.column(by)), "group")

    def periods(self, date: ColumnLike | None, period: str | None, date_order: str | None) -> Groups | None:
        """The texts that are not blank, by their dates in a column, if one is given."""
        if date is None:
            if period or date_order:
                raise InputError("A period and an order of dates need the column of dates. Give --date")
            return None
        return self._counted(periods_of(read_dates(self.column(date), date_order, self._place_of), period), "date")

    def changed(self, rows: Array, added: "Sheet | None") -> "Sheet":
        """Some of these rows, followed by new ones that have the same kept columns."""

        def joined(old: list[Any], new: list[Any]) -> list[Any]:
            return [old[row] for row in rows.tolist()] + new

        kept = {name: joined(values, added.kept[name] if added else []) for name, values in self.kept.items()}
        return Sheet(joined(self.texts, added.texts if added else []), kept, self.layout)
