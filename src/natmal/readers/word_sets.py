"""Reading evaluation sets for word vectors, as they are published."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from natmal._support.files import PathLike
from natmal.errors import InputError
from natmal.readers.data_files import table_in
from natmal.readers.decoding import lines_of
from natmal.readers.sources import TextSource
from natmal.readers.tables.cells import is_number, written
from natmal.readers.tables.column_names import PAIR_NAMES
from natmal.readers.tables.columns import columns_called, find_column
from natmal.readers.tables.layout.hints import Hints
from natmal.readers.tables.table import Column, Prose, Row, Table

Question = tuple[str, str, str, str]
_WORD_NAMES = (*PAIR_NAMES, ("word1", "word2"))
_SCORE_NAMES = ("score", "similarity", "label", "simlex999", "점수")
_HINTS = Hints(table=True, likely=(*_WORD_NAMES[-1], *_SCORE_NAMES))


class Pair(NamedTuple):
    """Two words or sentences, and how alike people judged them."""

    first: str
    second: str
    score: float


class SetFile(NamedTuple):
    """An evaluation set's lines that are not blank, with their numbers."""

    path: PathLike
    lines: list[tuple[int, str]]


def _tab_separated(cells: Iterable[object]) -> str:
    return "\t".join(" ".join(written(cell).split()) for cell in cells)


def read_set(path: PathLike, encoding: str | None = None) -> SetFile:
    """Read a file of word pairs or analogies. The cells of a workbook or Parquet file are joined with tabs."""
    lines: list[tuple[int, str]] = []
    for data in TextSource(path, encoding=encoding, prose=True).opened():
        if isinstance(data, Prose):
            lines += enumerate(lines_of(data.blocks, data.name), 1)
            continue
        if _named_columns(data):
            lines.append((0, _tab_separated(column.name for column in data.columns)))
        lines += [(number, _tab_separated(cells)) for number, cells in data.rows(data.columns)]
    return SetFile(path, [(number, line.rstrip()) for number, line in lines if line.strip(" \t,;")])


def _is_heading(line: str) -> bool:
    return line.lstrip().startswith((":", "#"))


def _question(line: str) -> list[str]:
    words = line.split()
    return words if len(words) == 4 else re.findall(r"[^\s,;]+", line)


def holds_analogies(file: SetFile) -> bool:
    """Whether most lines are four words."""
    rows = [_question(line) for _, line in file.lines[:100] if not _is_heading(line)]
    return sum(len(row) == 4 and not any(map(is_number, row)) for row in rows) > len(rows) / 2


def analogies_in(file: SetFile) -> dict[str, list[Question]]:
    """Lines of four words, a is to b as c is to d, in sections that start with ``:`` or ``#``."""
    sections: dict[str, list[Question]] = {}
    name = "questions"
    for number, line in file.lines:
        if _is_heading(line):
            name = line.lstrip()[1:].strip()
        elif len(words := _question(line)) == 4:
            sections.setdefault(name, []).append((words[0], words[1], words[2], words[3]))
        else:
            raise InputError(f"{file.path}, line {number}: an analogy has four words, not {len(words)}")
    return sections


def _named_columns(table: Table) -> list[Column]:
    """Those of the two texts and of the score, if the header names them."""
    pair = next((pair for pair in _WORD_NAMES if all(columns_called(table, name) for name in pair)), None)
    score = next((name for name in _SCORE_NAMES if columns_called(table, name)), None)
    return [find_column(table, name) for name in (*pair, score)] if pair and score else []


def _table_of(file: SetFile, separator: str | None) -> Table | None:
    """The lines as a table of three or more columns. ``separator`` is a pattern to try in place of the usual ones."""
    lines: list[str] = []
    for number, line in file.lines:
        lines += [""] * (number - 1 - len(lines))  # so that messages have the file's own line numbers
        if not line.startswith("#"):
            lines.append(re.sub(separator, "\t", line.strip()) if separator else line)
    table = table_in(Prose(str(file.path), iter(["\n".join([*lines, ""]).encode()])), _HINTS)
    return table if isinstance(table, Table) and len(table.columns) >= 3 else None


def _pair(table: Table, row: Row) -> Pair:
    line, cells = row
    first, second, score = (written(cell).strip() for cell in cells)
    if not (first and second and is_number(score) and score.count(".") + score.count(",") < 2):
        raise InputError(f"{table.place(line)}: expected two words or sentences and a score")
    return Pair(first, second, float(score.replace(",", ".")))


def pairs_in(file: SetFile, delimiter: str | None = None) -> list[Pair]:
    """Two words or sentences and a score on each row, or a wider table with columns named for them."""
    separators = [None, r"\s+"]
    if delimiter and delimiter not in "\t,;|":
        separators.insert(0, re.escape(delimiter))
    table = next(filter(None, (_table_of(file, separator) for separator in separators)), None)
    columns = (_named_columns(table) or table.columns) if table else []
    pairs = [_pair(table, row) for row in table.rows(columns)] if table and len(columns) == 3 else []
    if not pairs:
        raise InputError(f"{file.path} holds no word pairs, sentence pairs or analogies")
    return pairs
