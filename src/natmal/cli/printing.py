"""Results on standard output, for people or as JSON."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from natmal._support.json_values import plain


def print_json(result: Any) -> None:
    print(json.dumps(plain(result), ensure_ascii=False))


def shown(value: Any) -> str:
    """As text that cannot steer the terminal, whatever a file held."""
    if isinstance(value, list | tuple):
        return ", ".join(map(shown, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={shown(each)}" for key, each in value.items())
    if isinstance(value, float):
        return f"{value:.4g}" if 0 < abs(value) < 0.01 else f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    text = "-" if value is None else str(value)
    return "".join(repr(each)[1:-1] if unicodedata.category(each) == "Cc" else each for each in text)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def print_table(rows: Sequence[Sequence[Any]], indent: str = "") -> None:
    cells = [[shown(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(
            indent
            + "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        )


def print_result(result: Mapping[str, Any], as_json: bool) -> None:
    """Plain values as two columns, then each mapping of mappings as a table."""
    if as_json:
        print_json(result)
        return
    tables = {
        name: rows
        for name, rows in result.items()
        if isinstance(rows, Mapping) and any(isinstance(row, Mapping) for row in rows.values())
    }
    print_table([(name.replace("_", " "), value) for name, value in result.items() if name not in tables])
    for name, rows in tables.items():
        columns = list(next(iter(rows.values())))
        print()
        print_table([[name.replace("_", " "), *columns], *([key, *row.values()] for key, row in rows.items())])
