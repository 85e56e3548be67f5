"""Telling a table from prose, and finding what separates its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from natmal.readers.tables.cells import unpacked
from natmal.readers.tables.delimited import Dialect, Quoting, split_rows
from natmal.readers.tables.layout.headers import TableStart, TextRow, filled, find_start, fits
from natmal.readers.tables.layout.hints import Hints
from natmal.readers.tables.layout.profiles import Profile, is_name_like

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_DELIMITERS = "\t;|,"  # where two fit equally well, the one that is rarer in text wins
_WRAPPED_FIELD = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+(?:"(?![^\t\n])|\Z)')
_THOUSANDS = re.compile(r"\d,\d{3}(?!\d)")


class Layout(NamedTuple):
    """How a delimited file is laid out. ``rows`` are the first ones that are not blank."""

    dialect: Dialect
    start: TableStart
    rows: list[TextRow]


def quoting_between_tabs(lines: Sequence[str]) -> Quoting:
    """pandas and Excel wrap fields in tab-separated files too. Other writers leave quotes bare, often unclosed."""
    text = "\n".join(lines)
    unwrapped = _WRAPPED_FIELD.sub("\0", text)
    if '"' in unwrapped:
        return "never"
    records = [record for record in unwrapped.split("\n") if record.strip()]
    is_habit = len(records) > 1 and sum("\0" in record for record in records) > max(len(records) / 2, 1)
    has_escapes = any('""' in field[1:-1] for field in _WRAPPED_FIELD.findall(text))
    return "anywhere" if is_habit or has_escapes else "where needed"


def _layout(lines: list[str], delimiter: str, hints: Hints) -> Layout | None:
    width = Counter(line.count(delimiter) + 1 for line in lines if line.strip()).most_common(1)[0][0]
    dialect = Dialect(delimiter, width, quoting_between_tabs(lines) if delimiter == "\t" else "anywhere")
    numbers, cells = next(split_rows([lines], dialect))
    rows = [(number, row) for number, row in zip(numbers, cells, strict=True) if filled(row)]
    if re.fullmatch("sep=.", lines[0]):  # a hint for Excel
        del rows[0]
    if not rows or (delimiter and not any(len(row) > 1 for _, row in rows[:20])):
        return None
    if delimiter and not any(filled(row) > 1 for _, row in rows) and not all(len(row) > 1 for _, row in rows):
        return None
    start = find_start(rows, hints)
    return Layout(dialect._replace(width=start.width), start, rows)


class _Candidate:
    """Some lines, split at one delimiter."""

    def __init__(self, layout: Layout, lines: Sequence[str]) -> None:
        self.layout, self._start = layout, layout.start
        delimiter = layout.dialect.delimiter
        below = [cells for _, cells in layout.rows[self._start.row + self._start.is_header :]]
        self._body = [cells for cells in below if fits(cells, self._start.width)]
        # Titles count against a table that has no header.
        rows = len(below) + 1 if self._start.is_header else len(layout.rows)
        self._evenness = (len(self._body) + self._start.is_header) / rows
        self._columns = [Profile(cells[at] for cells in self._body) for at in range(self._start.width)]

        text = "\n".join(lines[self._start.line - 1 :])
        most_marks = 0.8 * text.count(delimiter)
        in_numbers = len(_THOUSANDS.findall(text)) if delimiter == "," else 0
        self._is_tabbed = delimiter == "\t"
        self._is_punctuation = not self._is_tabbed and text.count(f"{delimiter} ") + in_numbers > most_marks
        # The columns of numbers or classes, which punctuation does not make.
        self._value_columns = [
            column
            for column in self._columns
            if in_numbers <= most_marks
            and len(column.counts) > 1
            and (column.is_numeric or (column.is_categorical and not column.is_free_text))
        ]
        fewest_signs = 2 if self._is_punctuation else 1
        self.has_sure_header = self._start.signs >= fewest_signs and self._start.width > 1

    def could_be_table(self) -> bool:
        """Whether this can be the table that the file is expected to be."""
        if self._start.width == 1:
            return self._evenness == 1 and all(len(cells) > 1 for _, cells in self.layout.rows)
        if self.has_sure_header and (self._start.row == 0 or (self._body and self._start.signs > 1)):
            return True
        first = self.layout.rows[0][1]
        has_one_name = len(first) == 1 and is_name_like(first[0])  # of one column, with commas in its texts
        is_text = (self._is_punctuation or has_one_name) and not (self._is_tabbed or self._value_columns)
        return self._evenness >= 0.5 and not is_text

    def is_unmistakable_table(self) -> bool:
        """Whether this is a table even to someone who expects lines of text."""
        rows = len(self._body)
        if self._start.width == 1 or rows + self._start.is_header < 2:
            return False
        if self._start.signs > 1:
            return self._evenness >= 0.5 or (self._start.row == 0 and not self._is_punctuation)
        if self._is_tabbed:
            is_indented = sum(filled(cells) > 1 for cells in self._body) <= rows / 2
            return self._evenness >= 0.75 and (self.has_sure_header or not is_indented)
        if self._is_punctuation:
            edges = self._columns[0], self._columns[-1]
            has_numbers = any(column.is_numeric and column in self._value_columns for column in edges)
            return has_numbers and rows >= 3 and self._evenness >= 0.95
        if self.has_sure_header and (self._value_columns or any(column.is_free_text for column in self._columns)):
            return self._evenness >= 0.75
        return self._evenness >= 0.9 and rows >= (3 if self._value_columns else 20)

    def rank(self) -> tuple[int, bool, bool, float]:
        """The likelier of two tables has the higher rank."""
        signs = self._start.signs if self.has_sure_header and self._evenness >= 0.25 else 0
        return signs, self._is_tabbed and self._evenness >= 0.9, not self._is_punctuation, self._evenness


def _candidates(lines: list[str], hints: Hints) -> list[_Candidate]:
    return [_Candidate(layout, lines) for each in _DELIMITERS if (layout := _layout(lines, each, hints))]


def find_layout(lines: list[str], suffix: str, hints: Hints) -> Layout | None:
    """The layout of the table that starts with ``lines``, or None if they are prose or blank."""
    if not any(map(str.strip, lines)):
        return None
    is_expected = hints.table or hints.header is not None or suffix in TABLE_SUFFIXES
    tables = [
        each
        for each in _candidates(lines, hints)
        if each.is_unmistakable_table() or (is_expected and each.could_be_table())
    ]
    if tables:
        return max(tables, key=_Candidate.rank).layout
    return _layout(lines, "", hints) if is_expected else None


def may_be_lone_header(text: str, hints: Hints) -> bool:
    """Whether a pipe has given just one line, which only the next can show to be a header."""
    lines = [line for line in text.split("\n", 20) if line.strip()]
    return len(lines) == 1 and any(each.has_sure_header for each in _candidates(lines, hints))


def _item_count(cell: str) -> int:
    items = unpacked(cell)
    return len(items if isinstance(items, list | tuple) else cell.split())


def token_separator(lines: Sequence[str]) -> str | None:
    """What separates a token from its tag where each line has one token: a tab, or a space for any whitespace.

    It is None for other layouts, such as CSV or a sentence on each line.
    """
    lines = [line.rstrip() for line in lines if line.strip() and not line.startswith(("#", "; ", "$"))][:200]
    tabbed = [line.split("\t") for line in lines if "\t" in line]
    if 2 * len(tabbed) >= len(lines):
        has_lists = [any(isinstance(unpacked(cell), list) for cell in cells[-2:]) for cells in tabbed]
        has_sentences = [sum(_item_count(cell) > 1 for cell in cells[-3:]) > 1 for cells in tabbed]
        return None if max(sum(has_lists), sum(has_sentences)) >= max(len(tabbed) / 2, 1) else "\t"
    is_delimited = any(sum(delimiter in line for line in lines) >= 0.8 * len(lines) for delimiter in ",;|")
    spaced_widths = Counter(len(line.split()) for line in lines).most_common(1)[0]
    return None if is_delimited and (spaced_widths[0] == 1 or spaced_widths[1] < 0.8 * len(lines)) else " "
