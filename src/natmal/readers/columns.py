"""Choosing a table's text and label columns."""

import re
from collections.abc import Collection, Sequence

from natmal.errors import InputError
from natmal.readers.headers import (
    CATEGORY_NAMES,
    LABEL_NAMES,
    PAIR_NAMES,
    PROSE_NAMES,
    SIDE_NAMES,
    TEXT_NAMES,
    plain_name,
)
from natmal.readers.media import names_files
from natmal.readers.tables import Table

_WORDS = re.compile(r"[^\W\d_]{2}|[가-힣]")


def _listing(table: Table) -> str:
    return ", ".join(map(repr, table.columns))


def find_column(table: Table, wanted: str) -> int:
    """A column by its name, or by its number from 1."""
    for spell in (str, plain_name):
        found = [at for at, name in enumerate(table.columns) if spell(name) == spell(wanted)]
        if len(found) > 1:
            raise InputError(f"{table.name} has several columns named {wanted!r}; give the column's number")
        if found:
            return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(table.columns):
        return int(wanted) - 1
    raise InputError(f"{table.name} has no column {wanted!r}. Its columns are: {_listing(table)}")


def _named(table: Table, names: Collection[str], taken: Collection[int]) -> list[int]:
    return [at for at, name in enumerate(table.columns) if plain_name(name) in names and at not in taken]


def _values(table: Table, column: int) -> list[str]:
    return [value for row in table.sample if (value := row[column].strip())]


def _is_prose(values: Sequence[str]) -> bool:
    spaced = [value for value in values if " " in value and _WORDS.search(value)]
    return len(spaced) > len(values) * 0.3 and len(set(values)) > len(values) * 0.3


def _only(table: Table, choices: Sequence[list[int]], role: str) -> int:
    """The column of the first kind of evidence that names any, if it names just one."""
    found = next((columns for columns in choices if columns), [])
    if len(found) != 1:
        raise InputError(
            f"{table.name}: it is not plain which column holds the {role}. "
            f"Choose with --{role}-column ({role}_column= in Python). The columns are: {_listing(table)}"
        )
    return found[0]


def choose_texts(table: Table, taken: Collection[int] = (), pairs: bool = False) -> list[int]:
    """The one column of text or, if ``pairs`` allows, the two of a sentence pair."""
    for names in PAIR_NAMES if pairs else ():
        pair = [column for name in names for column in _named(table, [name], taken)]
        if len(pair) == 2:
            return pair
    taken = {*taken, *_named(table, LABEL_NAMES | CATEGORY_NAMES, ())}
    others = [at for at in range(len(table.columns)) if at not in taken]
    prose = {at for at in others if _is_prose(_values(table, at))}.union(_named(table, PROSE_NAMES, taken))
    alone = others if len(table.columns) == 1 else []
    worded = [at for at in others if any(map(_WORDS.search, _values(table, at)))]
    files = [at for at in others if names_files(_values(table, at))]
    return [_only(table, [_named(table, TEXT_NAMES, taken), sorted(prose), files, worded, alone], "text")]


def _usual_sides(table: Table) -> list[int]:
    """By their names, or the first two columns that are not row numbers."""
    for names in SIDE_NAMES:
        if len(sides := [column for name in names for column in _named(table, [name], ())]) == 2:
            return sides
    counters = _named(table, ["id", "번호", "no", "index", "sid"], ())
    counters += [0] * (len(table.columns) > 2 and all(map(str.isdecimal, _values(table, 0))))
    if len(sides := [at for at in range(len(table.columns)) if at not in counters][:2]) < 2:
        raise InputError(f"{table.name} needs a column of sources and one of targets. It has: {_listing(table)}")
    return sides


def choose_sides(table: Table, source: Sequence[str], target: Sequence[str]) -> tuple[int, int]:
    """The columns of the source and of the target. Each is the one named, or else a usual one that is left."""
    given = [find_column(table, names[0]) for names in (source, target) if names]
    usual = [at for at in _usual_sides(table) if at not in given] if len(given) < 2 else []
    return given[0] if source else usual[0], given[-1] if target else usual[-1]


def choose_label(table: Table, taken: Collection[int]) -> int:
    others = [at for at in range(len(table.columns)) if at not in taken and at not in _named(table, ["id", "번호"], ())]
    repeating = [at for at in others if 1 < len(set(values := _values(table, at))) <= len(values) / 2]
    return _only(
        table, [_named(table, LABEL_NAMES, taken), _named(table, CATEGORY_NAMES, taken), repeating, others], "label"
    )
