"""Rows of comma-, tab- and otherwise separated text."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from natmal.errors import InputError
from natmal.readers.decoding import LONGEST_LINE
from natmal.readers.headers import TITLE_ROWS, Row, is_known_name, is_number, named_header

_DELIMITERS = "\t,;|"
_TABLE_SUFFIXES = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_WRAPPED_FIELD = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+(?:"(?![^\t\n])|\Z)')


class Dialect(NamedTuple):
    delimiter: str  # empty for a table of one column
    width: int
    quoted: bool  # whether quotes wrap fields, or are ordinary characters


def _unquote(lines: Iterable[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter or "\x1f", skipinitialspace=delimiter != "\t", strict=strict)


def _evenness(rows: list[list[str]], header: int | None) -> tuple[float, int]:
    """The table's width, and the share of rows below any titles that have it."""
    widths = [len(row) for row in rows]
    counts = Counter(widths)
    width = widths[header] if header is not None else max(counts, key=lambda each: (counts[each], each))
    return counts[width] / (len(rows) - min(widths.index(width), TITLE_ROWS, len(rows) // 2)), width


def _looks_like_data(rows: list[list[str]], lines: Sequence[str], delimiter: str) -> bool:
    """Whether equally wide rows are a table, not indented prose or prose with a comma in every line."""
    if delimiter == "\t":
        return len(rows) > 1 and sum(sum(map(bool, row)) > 1 for row in rows) > len(rows) / 2
    if len(rows) > 2 and any(all(map(is_number, column)) for column in zip(*rows[1:], strict=True)):
        return True
    return len(rows) > 4 and sum(f"{delimiter} " in line for line in lines) < len(lines) * 0.8


def sniff(lines: Sequence[str], suffix: str) -> Dialect | None:
    """The dialect of a table that starts with ``lines``, or None if they are prose."""
    lines = [line for line in lines if line.strip() and not (line.startswith("# ") and "\t" not in line)]
    expected = _TABLE_SUFFIXES.get(suffix)
    found = []
    for delimiter in _DELIMITERS if lines else "":
        for rows in ([line.split(delimiter) for line in lines], list(_unquote(lines, delimiter, strict=False))):
            header = named_header(rows)
            share, width = _evenness(rows, header)
            even = [row for row in rows if len(row) == width]
            if header is not None:
                table = share >= 0.5 or bool(expected) or delimiter == "\t"
            elif expected and not is_known_name(lines[0]):
                table = share >= 0.5
            else:
                table = share >= 0.75 + 0.2 * (delimiter != "\t") and _looks_like_data(even, lines, delimiter)
            if table and width > 1:
                found.append((header is not None, share, delimiter == expected, delimiter == "\t", delimiter, width))
    if not found:
        return Dialect("", 1, quoted=True) if expected else None
    *_, delimiter, width = max(found)
    # pandas and Excel wrap fields in tab-separated files too. Other writers leave quotes bare, often unclosed.
    return Dialect(delimiter, width, delimiter != "\t" or '"' not in _WRAPPED_FIELD.sub("", "\n".join(lines)))


def split_rows(lines: Iterator[str], dialect: Dialect, name: str) -> Iterator[Row]:
    delimiter, width, quoted = dialect
    read_ahead: deque[str] = deque()

    def split(line: str) -> list[str]:
        return line.split(delimiter) if delimiter else [line]

    def continuing(record: list[str]) -> Iterator[str]:
        yield record[0]
        while (line := read_ahead.popleft() if read_ahead else next(lines, None)) is not None:
            record.append(line)
            yield line

    number = 0
    while (line := read_ahead.popleft() if read_ahead else next(lines, None)) is not None:
        number += 1
        if not quoted or '"' not in line:
            yield number, split(line)
            continue
        record = [line]
        try:
            fields: list[str] | None = next(_unquote(continuing(record), delimiter, strict=True))
        except csv.Error as error:
            if len(split(line)) != width:
                raise InputError(f"{name}, line {number}: a quoted field is not closed properly ({error})") from None
            fields = None
        # Lines that are each a whole row were not meant as one, whatever their quotes say.
        if fields is not None and delimiter == "\t" and (len(record) > 1 or len(fields) != width):
            fields = None if all(len(split(each)) == width for each in record if each) else fields
        if fields is None:
            read_ahead.extendleft(reversed(record[1:]))
            yield number, split(line)
        else:
            yield number, fields
            number += len(record) - 1
