"""Results on standard output, for people or as JSON."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from natmal._support.json_values import json_text

_MOST_ITEMS, _MOST_ROWS, _MOST_COLUMNS = 20, 50, 20  # that people are shown


def print_json(result: Any) -> None:
    """Print a result whole, on one line."""
    print(json_text(result))


def printable(value: Any) -> str:
    """As text that cannot steer the terminal, whatever a file held."""
    if isinstance(value, list | tuple):
        return ", ".join(map(printable, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={printable(each)}" for key, each in value.items())
    if isinstance(value, float):
        return f"{value:.4g}" if 0 < abs(value) < 0.01 else f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    text = "-" if value is None else str(value)
    return "".join(repr(each)[1:-1] if unicodedata.category(each) == "Cc" else each for each in text)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def print_table(rows: Sequence[Sequence[Any]], indent: str = "") -> None:
    """Print rows with their columns lined up. Hangul is two cells wide."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        print(indent + "  ".join(padded).rstrip())


def _shortened(value: Any) -> Any:
    if isinstance(value, Mapping) and len(value) > _MOST_ITEMS:
        value = [f"{key}={printable(each)}" for key, each in value.items()]
    if isinstance(value, list | tuple) and len(value) > _MOST_ITEMS:
        return [*value[:_MOST_ITEMS], f"and {len(value) - _MOST_ITEMS:,} more"]
    return value


def _is_table(value: object) -> bool:
    """Whether a value is a mapping or list of mappings."""
    rows = list(value.values()) if isinstance(value, Mapping) else value
    return isinstance(rows, list | tuple) and bool(rows) and all(isinstance(row, Mapping) for row in rows)


def _holds_table(value: object) -> bool:
    return _is_table(value) or (isinstance(value, Mapping) and any(map(_holds_table, value.values())))


def _print_named_table(title: str, table: Mapping[Any, Mapping[Any, Any]] | Sequence[Mapping[Any, Any]]) -> None:
    rows = list(table.items()) if isinstance(table, Mapping) else [("", row) for row in table]
    columns = list(dict.fromkeys(column for _, row in rows for column in row))
    if isinstance(table, Mapping) and table.keys() >= set(columns):  # a square table, which may omit empty cells
        columns = list(table)
    first_rows, first_columns = rows[:_MOST_ROWS], columns[:_MOST_COLUMNS]
    body = [[str(key), *(_shortened(row.get(column, "")) for column in first_columns)] for key, row in first_rows]
    print()
    print_table([[title, *map(str, first_columns)], *body])
    if len(rows) > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        print(f"... of {len(rows):,} rows and {len(columns):,} columns; --json gives them all")


def _print_section(result: Mapping[Any, Any], prefix: str) -> None:
    titled = {prefix + str(name).replace("_", " "): value for name, value in result.items()}
    print_table([(title, _shortened(value)) for title, value in titled.items() if not _holds_table(value)])
    for title, value in titled.items():
        if _is_table(value):
            _print_named_table(title, value)
        elif _holds_table(value):
            print()
            _print_section(value, f"{title}: ")


def print_result(result: Mapping[str, Any], as_json: bool) -> None:
    """Print plain values as two columns, and then each table. For people, long lists and tables are cut short."""
    if as_json:
        print_json(result)
    else:
        _print_section(result, "")
