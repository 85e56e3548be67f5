"""Reading evaluation sets for word vectors, as they are published."""

import re
from typing import NamedTuple

from natmal._support.files import PathLike
from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.columns import find_column
from natmal.readers.decoding import lines_of
from natmal.readers.headers import PAIR_NAMES, is_number, plain_name
from natmal.readers.sources import TextSource
from natmal.readers.tables import Table

Question = tuple[str, str, str, str]
_SAMPLE = 50  # lines that show the separator
_SCORE_NAMES = ("score", "similarity", "label", "simlex999", "점수")


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class SetFile(NamedTuple):
    path: PathLike
    encoding: str | None
    lines: list[tuple[int, str]]  # those that are not blank, with their numbers


def read_set(path: PathLike, encoding: str | None = None) -> SetFile:
    """A workbook's or Parquet file's cells are joined with tabs."""
    lines: list[tuple[int, str]] = []
    for data in TextSource(path, encoding=encoding, prose=True).opened():
        if isinstance(data, Table):
            lines += [(number, "\t".join(cells)) for number, cells in data.rows]
        else:
            lines += enumerate(lines_of(data.blocks, data.name), 1)
    return SetFile(path, encoding, [(number, line.strip()) for number, line in lines if line.strip(" \t,;")])


def _question(line: str) -> list[str]:
    return [word for word in re.split(r"[\s,;]+" if len(line.split()) != 4 else r"\s+", line) if word]


def holds_analogies(file: SetFile) -> bool:
    rows = [_question(line) for _, line in file.lines[:100] if line[0] not in ":#"]
    return sum(len(row) == 4 and not any(map(is_number, row)) for row in rows) > len(rows) / 2


def analogies_in(file: SetFile) -> dict[str, list[Question]]:
    """Lines of four words, a is to b as c is to d, in sections that start with ``:`` or ``#``."""
    sections: dict[str, list[Question]] = {}
    name = "questions"
    for number, line in file.lines:
        if line[0] in ":#":
            name = line[1:].strip()
        elif len(words := _question(line)) == 4:
            sections.setdefault(name, []).append((words[0], words[1], words[2], words[3]))
        else:
            raise InputError(f"{file.path}, line {number}: an analogy has four words, not {len(words)}")
    return sections


def _named_columns(table: Table) -> list[int]:
    """Those of the two texts and of the score, if the header names them."""
    names = list(map(plain_name, table.columns))
    pair = next((pair for pair in (*PAIR_NAMES, ("word1", "word2")) if set(pair) <= set(names)), None)
    score = next((name for name in _SCORE_NAMES if name in names), None)
    return [find_column(table, name) for name in (*pair, score)] if pair and score else []


def _rows(file: SetFile, delimiter: str | None) -> tuple[list[tuple[int, list[str]]], bool]:
    """The rows, and whether their header is known to be gone."""
    lines = [(number, line.rstrip(",;")) for number, line in file.lines if not line.startswith("#")]
    marks = dict.fromkeys((delimiter or "\t", "\t", ";", "|", ",", None))
    mark = max(marks, key=lambda mark: sum(len(line.split(mark)) == 3 for _, line in lines[:_SAMPLE]))
    rows = [(number, line.split(mark)) for number, line in lines]
    columns: list[int] = []
    if rows and all(len(cells) == 3 and not cells[0].startswith('"') for _, cells in rows):
        columns = _named_columns(Table(str(file.path), rows[0][1], [], iter(())))
        rows = rows[bool(columns) :]
    else:  # more columns, titles or quoted fields
        for table in TextSource(file.path, encoding=file.encoding).opened():
            if isinstance(table, Table) and ((columns := _named_columns(table)) or len(table.columns) == 3):
                rows = list(table.rows)
                break
    return [(line, [cells[at] for at in columns] or cells) for line, cells in rows], bool(columns)


def pairs_in(file: SetFile, delimiter: str | None = None) -> list[Pair]:
    """Two words or sentences and a score on each row, or a wider table with columns named for them."""
    path, pairs, above, (rows, headed) = file.path, [], [], _rows(file, delimiter)
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        if len(cells) == 3 and all(cells) and is_number(cells[2]) and cells[2].count(".") + cells[2].count(",") < 2:
            pairs.append(Pair(cells[0], cells[1], float(cells[2].replace(",", "."))))
        elif pairs or headed:
            raise InputError(f"{path}, line {line}: expected two words or sentences and a score")
        else:
            above.append(line)
    if not pairs:
        raise InputError(f"{path} holds no word pairs, sentence pairs or analogies")
    if above:
        note(f"{path}: line {above[-1]} holds no pair and score, and is taken for a header")
    return pairs
