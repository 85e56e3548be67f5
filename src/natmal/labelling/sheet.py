"""A user's rows, with the labels that they have so far. The same text in several rows is labelled once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from natmal.errors import InputError
from natmal.readers.chunks import Chunk, chunks_of
from natmal.readers.labels import pick_marks
from natmal.readers.labels.labelled_rows import label_cells
from natmal.readers.labels.table_labels import labels_in
from natmal.readers.sources import TextSource
from natmal.readers.tables.cells import Cell, without_formula_guards
from natmal.readers.tables.choices import TableLayout, as_names
from natmal.readers.tables.column_names import LABEL_NAMES
from natmal.readers.tables.columns import columns_called, find_column, named_among
from natmal.readers.tables.table import Column, GridBatch, RowBatch, Table
from natmal.text import normalise


def plain_text(text: str | Sequence[str]) -> str:
    """A text or a pair without what saving may change: spacing, how letters are composed, and guards on formulas."""
    if not isinstance(text, str):
        return "\n".join(map(plain_text, text)) if any(map(str.strip, text)) else ""
    words = normalise(without_formula_guards(text)).split()
    return " ".join(words).encode(errors="replace").decode()  # half an emoji cannot be written


def _label_columns(table: Table, source: TextSource) -> list[Column]:
    """Those that the user or the model names, or one that is simply named label. A guess might take the wrong one."""
    if source.label_column:
        return [find_column(table, name) for name in as_names(source.label_column)]
    trained = as_names(source.choices.trained.get("label_column"))
    found = [column for name in trained for column in columns_called(table, name)[:1]]
    if not found and any(columns_called(table, name.partition(".")[0]) for name in trained):
        raise InputError(
            f"{table.name}: the labels are in the nested field {trained[0]!r}. Give them a field of their own"
        )
    return found or named_among(table.columns, LABEL_NAMES)[:1]


def _columns_by_place(rows: RowBatch, name: str) -> tuple[GridBatch, Table]:
    grid = GridBatch(rows.lines, rows.names, [list(cells) for cells in zip(*rows.columns(), strict=True)])
    return grid, Table(name, rows.names, [])


@dataclass(eq=False)
class LabelSheet:
    """The first five attributes have an item for each row.

    Attributes:
        written_texts: Texts, or pairs, as the sheet has them.
        texts: The same as a model reads them, without HTML.
        plain_texts: What a row is known by, wherever it moves in the sheet. It is empty for a blank row.
        labels: Each row's labels, or None if it has none yet.
        marks: Why each was picked, if the sheet says.
        parts: The rows' cells, but for the labels and what natmal added to them before.
        label_names: The names of the columns that hold the labels.
        layout: How the texts were read.
    """

    written_texts: list[Any] = field(default_factory=list)
    texts: list[Any] = field(default_factory=list)
    plain_texts: list[str] = field(default_factory=list)
    labels: list[list[Any] | None] = field(default_factory=list)
    marks: list[str | None] = field(default_factory=list)
    parts: list[RowBatch] = field(default_factory=list)
    label_names: list[str] = field(default_factory=list)
    layout: TableLayout = field(default_factory=dict)

    @classmethod
    def read(cls, source: TextSource, pairs: bool = False) -> Self:
        name = str(source.files[0]) if len(source.files) == 1 else "The data"
        as_written, trained = replace(source, keep_markup=True), source.choices.trained
        sheet = cls()
        cells: list[Cell] = []
        lines: list[int] = []
        for chunk in chunks_of(as_written, pairs=pairs):
            sheet.written_texts += chunk.inputs
            for rows in chunk.parts:
                cells += sheet._add(rows, source, name)
                lines += rows.lines
        sheet.plain_texts = [plain_text(text) for text in sheet.written_texts]
        if not any(sheet.plain_texts):
            raise InputError(f"{name} has no texts")
        with source.removing_markup(name) as remover:
            sheet.texts = [*map(remover.texts, sheet.written_texts)] if pairs else remover.texts(sheet.written_texts)
        sheet.layout = as_written.choices.made | source.choices.made

        sheet.label_names = sheet.label_names or as_names(trained.get("label_column")) or ["label"]
        separator = trained.get("label_separator") if source.label_separator is None else source.label_separator
        several = len(sheet.label_names) > 1 or trained.get("multi_label", False)
        parsed = labels_in(cells, separator, source.classes, several, name, lambda row: f"{name}, line {lines[row]}")
        sheet.labels = [each if each is None or isinstance(each, list) else [each] for each in parsed.labels]
        return sheet

    def _add(self, rows: RowBatch, source: TextSource, name: str) -> list[Cell]:
        """Take in some rows, and give their labels' cells."""
        grid, table = _columns_by_place(rows, name)
        label_columns = _label_columns(table, source)
        rewritten = label_columns + pick_marks.stale_columns(grid, table.columns)
        kept = [column.position for column in table.columns if column not in rewritten]
        if rewritten:
            rows = GridBatch(
                rows.lines, [grid.names[at] for at in kept], [[row[at] for at in kept] for row in grid.cells]
            )
        self.parts.append(rows)
        self.marks += pick_marks.marks_in(grid, table.columns)
        self.label_names = self.label_names or [column.name for column in label_columns]
        return label_cells(table, grid, label_columns) if label_columns else [None] * len(grid.lines)

    @property
    def label_name(self) -> str:
        return self.label_names[0]

    def first_rows(self) -> dict[str, int]:
        """For each distinct text, its first row that has a label, or else its first row."""
        rows: dict[str, int] = {}
        for row, text in enumerate(self.plain_texts):
            if text not in rows or (self.labels[row] is not None and self.labels[rows[text]] is None):
                rows[text] = row
        rows.pop("", None)
        return rows

    def whole(self) -> Chunk:
        """All the rows, to be written with added columns."""
        return Chunk(self.parts, self.texts, may_gain_columns=True)

    def some(self, rows: Iterable[int]) -> Chunk:
        """These rows, in this order."""
        places = list(self._places())
        chosen = [places[row] for row in rows]
        return Chunk([part.part(slice(at, at + 1)) for part, at in chosen], [], may_gain_columns=True)

    def _places(self) -> Iterator[tuple[RowBatch, int]]:
        return ((part, at) for part in self.parts for at in range(len(part.lines)))
