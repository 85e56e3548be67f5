"""Labels as they are written in a table."""

import re
from collections import Counter
from typing import Any

from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.headers import LABEL_SEPARATOR, is_number
from natmal.text import normalise

LabelledRow = tuple[int, Any, str]  # line, text or texts, label
_NOT_A_NUMBER = re.compile(r"nan|n/?a|null|none|-?inf|-|#[a-z/0]+[!?]?", re.IGNORECASE)
_INTEGER = re.compile(r"(0|-?[^\D0]\d{0,14})(\.\d+)?([eE]\+\d\d)?")  # not 007, which is a name


def checked_rows(rows: list[LabelledRow], name: str, require_labels: bool) -> list[LabelledRow]:
    """The rows without a row of units at the top or of totals at the bottom. A missing label is an error."""
    counts = Counter(label for _, _, label in rows)
    for end in (0, -1):
        if len(rows) > 2 and not "".join(rows[end][1]).strip() and counts[rows[end][2]] == 1:
            line, _, label = rows.pop(end)
            del counts[label]
            note(f"{name}, line {line}: left out, for having no text and a label that no other row has")
    missing = {label for label in counts if not label.strip(" \t\n\xa0\u3000")}
    # Among names, NA may be one; among numbers it is a gap.
    gaps = {label for label in counts if _NOT_A_NUMBER.fullmatch(label.strip())}
    if len(others := counts.keys() - gaps - missing) > 1 and all(map(is_number, others)):
        missing |= gaps
    if missing and not require_labels:
        note(f"{name}: {sum(counts[label] for label in missing):,} of {len(rows):,} rows have no label")
        return [(line, text, "" if label in missing else label) for line, text, label in rows]
    if missing:
        raise InputError(
            f"{name}, line {next(line for line, _, label in rows if label in missing)}: the label is missing"
        )
    return rows


def parse_labels(cells: list[str], separator: str | None = None) -> list[Any]:
    """Integers if all are written as integers, and lists if any cell does not hold exactly one."""
    parsed: dict[str, list[Any]] = {}
    for cell in set(cells):
        items = cell.replace(separator or LABEL_SEPARATOR, LABEL_SEPARATOR).split(LABEL_SEPARATOR)
        parsed[cell] = [normalise(item).strip() for item in items if item.strip()]
    if all(_INTEGER.fullmatch(item) and float(item).is_integer() for items in parsed.values() for item in items):
        parsed = {cell: [int(float(item)) for item in items] for cell, items in parsed.items()}
    several = any(len(items) != 1 for cell, items in parsed.items() if cell)
    return [None if not cell else list(parsed[cell]) if several else parsed[cell][0] for cell in cells]
