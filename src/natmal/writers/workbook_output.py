"""Results as an ``.xlsx`` workbook, in which values keep their types and formats. A text never becomes a formula."""

import datetime
import decimal
import io
import math
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from natmal.errors import InputError
from natmal.readers.tables.cells import Cell, ErrorCell, FormattedNumber, written
from natmal.writers.results import Result, Schema, with_lists_joined

AddSheets = Callable[[Any], None]  # takes XlsxWriter's Workbook
_FormatOf = Callable[[str | int], Any]  # from a number format's code to the workbook's Format

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL, _MOST_DIGITS = 1_048_576, 16_384, 32_767, 15  # Excel's limits
_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")  # those that a formula can name
_DATE_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_text(sheet: Any, row: int, column: int, text: str) -> None:
    """Write a cell of an XlsxWriter worksheet that stays text, whatever it looks like."""
    text = text.encode(errors="backslashreplace").decode()
    if len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        raise InputError(
            f"Row {row:,} has a text over Excel's limit of {_LONGEST_CELL:,} characters, where an emoji counts as two; "
            "write a .csv file"
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)


def _is_exact_number(cell: Cell) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | decimal.Decimal) and len(str(cell).strip("-")) <= _MOST_DIGITS


def _is_excel_date(cell: Cell) -> bool:
    """Excel has no time zones, no negative times, and a false leap day in 1900."""
    if type(cell) not in _DATE_FORMATS or getattr(cell, "tzinfo", None):
        return False
    if isinstance(cell, datetime.timedelta):
        return cell.days >= 0
    return isinstance(cell, datetime.time) or cell.year > 1900


def _write_cell(sheet: Any, row: int, column: int, cell: Cell, format_of: _FormatOf) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, FormattedNumber):
        sheet.write_number(row, column, cell, format_of(cell.number_format))
    elif _is_exact_number(cell):
        sheet.write_number(row, column, float(cell))
    elif _is_excel_date(cell):
        sheet.write_datetime(row, column, cell, format_of(_DATE_FORMATS[type(cell)]))
    elif isinstance(cell, ErrorCell) and cell in _ERRORS:
        sheet.write_formula(row, column, f"={cell}", None, str(cell))  # XlsxWriter's only way to an error value
    else:
        write_text(sheet, row, column, written(cell))


def _write_rows(book: Any, schema: Schema, results: Iterable[Result]) -> None:
    @cache
    def format_of(code: str | int) -> Any:
        return book.add_format({"num_format": code})

    sheet = book.add_worksheet()
    for column, name in enumerate(schema.names):
        write_text(sheet, 0, column, name)
    rows = (cells for each in results for cells in zip(*schema.columns_of(with_lists_joined(each)), strict=True))
    for row, cells in enumerate(rows, 1):
        if row == _MOST_ROWS:
            raise InputError(f"The table is over Excel's limit of {_MOST_ROWS:,} rows; write a .csv file")
        for column, cell in enumerate(cells):
            _write_cell(sheet, row, column, cell, format_of)


def workbook_bytes(
    schema: Schema, results: Iterable[Result], scratch: Path | None, more_sheets: AddSheets | None
) -> bytes:
    """A workbook whose first sheet has the results. Their rows pass through the folder ``scratch``, or else memory."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(schema.names) > _MOST_COLUMNS:
        raise InputError(f"The table is over Excel's limit of {_MOST_COLUMNS:,} columns; write a .jsonl file")
    # In memory, since an archive that a full disk has stopped tries again when it is collected, with a traceback.
    archive = io.BytesIO()
    storage = {"constant_memory": True, "tmpdir": str(scratch)} if scratch else {"in_memory": True}
    try:
        with Workbook(archive, storage | {"use_zip64": True}) as book:
            _write_rows(book, schema, results)
            if more_sheets:
                more_sheets(book)
    except FileCreateError as error:
        (cause,) = error.args  # the OSError, such as a full disk
        traceback.clear_frames(cause.__traceback__)  # so that the unfinished archive is closed before its buffer
        raise cause from None
    return archive.getvalue()
