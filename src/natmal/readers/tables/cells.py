"""The values that tables hold, which keep their types from the file to the output."""

import ast
import json
import re
import warnings
from typing import Any

from natmal._support.json_values import json_text, plain

Cell = Any  # whatever the file holds: text, a number, None, a date, bytes, a list or an object

FORMULA_STARTS = tuple("=+-@＝＋－＠")  # East Asian spreadsheets take the full-width forms too
_FORMULA_GUARD = re.compile(rf"""(?<![^;\t\r\n])'(?=[\s"']*[{re.escape("".join(FORMULA_STARTS))}])""")
_NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?\s*")
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[-+]?\d++\.?\d*+"""
_FLAT_LIST = re.compile(rf"[\[({{]\s*+(?:(?:np\.\w+\()?(?:{_ITEM})\)??[\s,]*+)*[\])}}]")
_FLAT_ITEM = re.compile(rf"(?:np\.\w+\()?({_ITEM})")


class FormattedNumber:
    """A workbook's number that is shown in a format of its own, such as 25% or 06236. It is an int or a float too.

    Attributes:
        number_format: Excel's format code, or the index of one of its built-in formats.
    """

    number_format: str | int


class FormattedInt(FormattedNumber, int):
    """A whole number with its format."""


class FormattedFloat(FormattedNumber, float):
    """A fraction with its format."""


class ErrorCell(str):
    """A workbook's error value, such as ``#N/A``. It is neither a text to analyse nor a label."""


def formatted(number: float, number_format: str | int) -> FormattedNumber:
    """A number that carries its format."""
    cell = FormattedInt(number) if isinstance(number, int) else FormattedFloat(number)
    cell.number_format = number_format
    return cell


def _zero_filled(cell: FormattedInt) -> str:
    """A postcode or phone number as a format such as ``00000`` or ``000-0000-0000`` shows it."""
    pattern = re.sub(r'[\\"]|_.', "", str(cell.number_format))
    if cell < 0 or not re.fullmatch(r"0[0 -]*0", pattern) or len(str(cell)) > pattern.count("0"):
        return str(cell)
    digits = iter(str(cell).zfill(pattern.count("0")))
    return "".join(next(digits) if mark == "0" else mark for mark in pattern)


def is_number(text: str) -> bool:
    """Whether a text is a number as people write it, with any separators."""
    return bool(_NUMBER.fullmatch(text))


def is_blank(cell: Cell) -> bool:
    """Whether a cell is null, NaN or only whitespace."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell != cell


def written(cell: Cell) -> str:
    """A cell as a CSV file would hold it. A list or an object is JSON."""
    if isinstance(cell, str):
        return cell
    if is_blank(cell):
        return ""
    if isinstance(cell, FormattedInt):
        return _zero_filled(cell)
    if isinstance(cell, int | float):
        return str(cell)
    value = plain(cell)
    return value if isinstance(value, str) else json_text(value)


def without_formula_guards(text: str) -> str:
    """A text without the apostrophes that a CSV file was given so that no spreadsheet runs it: ``'+`` is ``+``."""
    return _FORMULA_GUARD.sub("", text) if "'" in text else text


def text_in(cell: Cell, encoding: str | None = None) -> str | None:
    """The text that a cell holds, or None if it holds something else. A list of strings is one text in pieces."""
    if isinstance(cell, ErrorCell):
        return ""
    if isinstance(cell, bytes):
        try:
            return cell.decode(encoding or "utf-8")
        except (LookupError, UnicodeDecodeError):
            return None
    if isinstance(cell, list):
        return " ".join(cell) if all(isinstance(piece, str) for piece in cell) else None
    return None if isinstance(cell, dict | tuple) else written(cell)


def unpacked(cell: Cell) -> Cell:
    """The list or object that pandas, NumPy or JSON wrote into a cell as text; any other cell as it is."""
    if not isinstance(cell, str) or not (text := cell.strip()).startswith(("[", "(", "{")):
        return cell
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # about backslashes that escape nothing
            if _FLAT_LIST.fullmatch(text) and not re.fullmatch(r"\([\d.]+\)", text):  # "(1)" is a name
                # Item by item, since NumPy writes no commas and Python would join ['a' 'b'] into one string.
                return [ast.literal_eval(item) for item in _FLAT_ITEM.findall(text)]
            value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return cell
    return value if isinstance(value, list | tuple | dict) else cell
