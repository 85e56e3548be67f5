"""Rows of a source with the columns that a command adds, and how they line up across files."""

import itertools
import pickle
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from natmal.readers.tables.cells import Cell, written
from natmal.readers.tables.table import RowBatch

AddedColumns = dict[str, list[Cell]]
ColumnKey = tuple[str, int]  # a name, and how many columns before it in its table have the same one

_OPTIONAL_ANSWERS = ("top", "because")  # columns that an earlier run may have added, although this one does not


class Result(NamedTuple):
    """Some rows, and a value for each of them in every added column."""

    rows: RowBatch
    added: AddedColumns
    renamed: Mapping[str, str]  # new names for some of the rows' own columns

    @property
    def input_names(self) -> list[str]:
        """What the rows' own columns are called in the output."""
        return [self.renamed.get(name, name) for name in self.rows.names]


def earlier_answers(input_names: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """If the input is natmal's own output, new names for its answers: ``predicted`` becomes ``previous_predicted``.

    One column such as ``topic`` may well be the user's own, so it takes two of ours, or a lone ``predicted``.
    """
    leading = list(added[:2])
    if not set(leading) <= set(input_names) or (len(leading) < 2 and leading != ["predicted"]):
        return {}
    stale = [name for name in input_names if name in added or name in _OPTIONAL_ANSWERS]
    for suffix in itertools.chain([""], (f"_{number}" for number in itertools.count(2))):
        renamed = {name: f"previous_{name}{suffix}" for name in stale}
        if set(renamed.values()).isdisjoint(input_names):
            break
    return renamed


def _column_keys(names: Sequence[str]) -> list[ColumnKey]:
    """What tells a table's columns apart, although their names may repeat."""
    seen = Counter[str]()
    keys = []
    for name in names:
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys


def added_names(names: Iterable[str], taken: Collection[str]) -> list[str]:
    """An added column never replaces one of the input's: beside ``predicted`` it is ``natmal_predicted``."""
    result = []
    for name in names:
        while name in taken:
            name = f"natmal_{name}"
        result.append(name)
    return result


def _joined(items: Cell, separator: str) -> Cell:
    """An added column's list as people read it. An object in it is its first two values, as in ``Seoul/LOC``."""
    if not isinstance(items, list):
        return items
    parts = (list(item.values())[:2] if isinstance(item, dict) else [item] for item in items)
    return separator.join("/".join(map(written, values)) for values in parts)


def with_lists_joined(result: Result) -> Result:
    """A result whose added columns hold no lists. Tokens and their tags have spaces between, so that they line up."""
    added = {}
    for name, values in result.added.items():
        if name == "tokens":
            values = [[token.replace(" ", "▁") for token in tokens] for tokens in values]
        goes_with_tokens = "tokens" in result.added and name in ("tokens", "predicted")
        added[name] = [_joined(value, " " if goes_with_tokens else ", ") for value in values]
    return result._replace(added=added)


class Schema:
    """The columns of all the results so far: the inputs' in the order that they first came, then the added ones."""

    def __init__(self) -> None:
        self.inputs: dict[ColumnKey, None] = {}
        self.added: dict[str, None] = {}

    def include(self, result: Result) -> None:
        """Add any columns that are new."""
        self.inputs |= dict.fromkeys(_column_keys(result.input_names))
        self.added |= dict.fromkeys(result.added)

    @property
    def names(self) -> list[str]:
        """The header."""
        input_names = [name for name, _ in self.inputs]
        return input_names + added_names(self.added, input_names)

    def columns_of(self, result: Result, input_columns: Sequence[Any] | None = None) -> list[Any]:
        """A result's values in every column. They are None in those that its file lacks.

        ``input_columns`` stand in for the values of its rows, as Arrow's arrays do.
        """
        own = dict(zip(_column_keys(result.input_names), input_columns or result.rows.columns(), strict=True))
        empty = [None] * len(result.rows.lines)
        return [own.get(key, empty) for key in self.inputs] + [result.added.get(name, empty) for name in self.added]


class Spool:
    """Results that wait in an unnamed temporary file until all the columns are known."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(1 << 24)  # noqa: SIM115 - close() closes it
        self._count = 0

    def append(self, result: Result) -> None:
        """Keep a result."""
        pickle.dump(result, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Result]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def close(self) -> None:
        """Delete the file."""
        self._file.close()
