"""Results as CSV or TSV, with OWASP's guard against formula injection where a spreadsheet may open them."""

import csv
import re
from collections.abc import Sequence
from types import SimpleNamespace

from natmal.readers.tables.cells import FORMULA_STARTS, Cell, is_number, written

# Where the list separator is a semicolon, a spreadsheet ignores a CSV file's quotes, and starts a new cell after each
# semicolon and line break. A line's bullet or mention is left alone: it runs nothing without a call or DDE's bar.
_INNER_FORMULA = re.compile(
    r"""[;\t] (?= "* [=＝+＋\-－@＠] )
      | [\r\n] (?= "* (?: [=＝] | [+＋\-－@＠] [^\r\n]*? (?: [A-Za-z]\( | \| ) ) )""",
    re.VERBOSE,
)


def _guarded(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows as text."""
    if text.lstrip().startswith(FORMULA_STARTS) and not is_number(text):
        text = f"'{text}"
    return _INNER_FORMULA.sub(r"\g<0>'", text) if _INNER_FORMULA.search(text) else text


def _texts(cells: Sequence[Cell], for_spreadsheets: bool) -> list[str]:
    if not for_spreadsheets:
        return [*map(written, cells)]
    return [str(cell) if type(cell) in (int, float) and cell == cell else _guarded(written(cell)) for cell in cells]


def delimited(columns: Sequence[Sequence[Cell]], delimiter: str, for_spreadsheets: bool) -> bytes:
    """The lines of CSV or TSV for some columns."""
    lines: list[str] = []
    # Before Python 3.13, csv quotes a carriage return only if the line terminator has one.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter, lineterminator="\r\n")
    writer.writerows(zip(*(_texts(cells, for_spreadsheets) for cells in columns), strict=True))
    return "".join([line.removesuffix("\r\n") + "\n" for line in lines]).encode(errors="backslashreplace")
