"""Labelled text in fastText's format."""

import re
from collections.abc import Iterable, Iterator, Sequence

from natmal.errors import InputError
from natmal.readers.decoding import numbered_batches
from natmal.readers.tables.table import SAMPLE_ROWS, GridBatch, Table

LABEL_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){LABEL_PREFIX}(\S*)[ \t]?")
_SEPARATOR = re.compile("[,;|]")
_NAMES = ["label", "text"]


def _are_mostly_joined(labels: Sequence[list[str]]) -> bool:
    return 2 * sum(bool(_SEPARATOR.search(row[-1])) for row in labels if row) > sum(map(bool, labels))


def has_fasttext_labels(lines: Sequence[str]) -> bool:
    """Whether these first lines are in fastText's format, and are not a CSV file with such labels under a header."""
    labels = [*map(_LABEL.findall, lines[:100])]
    return any(labels[:10]) and (bool(labels[0]) or not _are_mostly_joined(labels))


def _run_on(labels: Sequence[list[str]], seen: set[str]) -> set[str]:
    """The labels that take in what follows them, as ``__label__good,The text`` does."""
    cuts = {label: cut.start() for label in seen if (cut := _SEPARATOR.search(label))}
    if cuts and _are_mostly_joined(labels):
        return set(cuts)
    return {label for label, cut in cuts.items() if label[:cut] in seen or LABEL_PREFIX in label}


def _batches(blocks: Iterable[str], name: str) -> Iterator[GridBatch]:
    seen: set[str] = set()
    for numbers, lines in numbered_batches(blocks, name):
        labels = [*map(_LABEL.findall, lines)]
        seen.update(*labels)
        if run_on := _run_on(labels, seen):
            for number, row in zip(numbers, labels, strict=True):
                if found := min(run_on.intersection(row), default=""):
                    raise InputError(f"{name}, line {number}: the label runs on in {found[:60]!r}. End it with a space")
        rows = [
            [row[0] if len(row) == 1 else row or None, _LABEL.sub("", line).strip()]
            for row, line in zip(labels, lines, strict=True)
        ]
        yield GridBatch(numbers, _NAMES, rows)


def fasttext_table(name: str, blocks: Iterable[str], live: bool) -> Table:
    """The lines as a table of labels and texts. A line with several labels has a list of them."""
    return Table(name, _NAMES, _batches(blocks, name), sample_rows=1 if live else SAMPLE_ROWS)
