"""Labelled text in fastText's format."""

import re
from collections.abc import Iterable, Iterator, Sequence

from natmal.errors import InputError
from natmal.readers.decoding import numbered_batches
from natmal.readers.tables import SAMPLE_ROWS, GridRows, Table

LABEL_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){LABEL_PREFIX}(\S*)[ \t]?")
_SEPARATOR = re.compile("[,;|]")
_NAMES = ["label", "text"]


def has_fasttext_labels(lines: Sequence[str]) -> bool:
    """Whether these first lines have labels that stand apart, as fastText needs, and not in a CSV file's cells."""
    if not any(map(_LABEL.search, lines[:10])):
        return False
    labelled = [labels for line in lines if (labels := _LABEL.findall(line))]
    return 2 * sum(bool(_SEPARATOR.search(labels[-1])) for labels in labelled) <= len(labelled)


def _batches(blocks: Iterable[str], name: str) -> Iterator[GridRows]:
    seen: set[str] = set()
    for numbers, lines in numbered_batches(blocks, name):
        labels = [*map(_LABEL.findall, lines)]
        seen.update(*labels)
        glued = {label for label in seen if (cut := _SEPARATOR.search(label)) and label[: cut.start()] in seen}
        for number, row in zip(numbers, labels, strict=True) if glued else ():
            if found := glued.intersection(row):
                raise InputError(f"{name}, line {number}: the label runs on in {min(found)!r}. End it with a space")
        rows = [
            [row[0] if len(row) == 1 else row or None, _LABEL.sub("", line).strip()]
            for row, line in zip(labels, lines, strict=True)
        ]
        yield GridRows(numbers, _NAMES, rows)


def fasttext_table(name: str, blocks: Iterable[str], live: bool) -> Table:
    """The lines as a table of labels and texts. A line with several labels has a list of them."""
    return Table(name, _NAMES, _batches(blocks, name), sample_rows=1 if live else SAMPLE_ROWS)
