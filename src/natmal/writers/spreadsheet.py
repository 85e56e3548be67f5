"""Writing rows that people will open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from natmal.readers.headers import is_number


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running what looks like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number(cell) else cell


def delimited(rows: Iterable[Sequence[str]], delimiter: str) -> bytes:
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(
        [as_text(cell.replace("\r", "\n")) for cell in row] for row in rows
    )
    return out.getvalue().encode(errors="backslashreplace")
