"""Opening a file as prose or as a table, by its content."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from natmal._support.files import Target, name_of, plain_suffix, reading, seekable
from natmal.readers.decoding import BLOCK, utf8_blocks, whole_text, whole_words
from natmal.readers.labels.fasttext_lines import fasttext_table, has_fasttext_labels
from natmal.readers.markup import is_markup_document, without_markup
from natmal.readers.tables.grids import delimited_table
from natmal.readers.tables.json_tables import json_table, looks_like_json
from natmal.readers.tables.layout.hints import Hints
from natmal.readers.tables.layout.separators import find_layout, may_be_lone_header
from natmal.readers.tables.table import SAMPLE_ROWS, Prose, Table
from natmal.readers.tables.workbooks import workbook_table

_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def peeked(prose: Prose, hints: Hints) -> tuple[str, Prose]:
    """The start of a text, which from a live pipe is the lines that have arrived; and the whole text."""
    head = ""
    for block in prose.blocks:
        head += block
        if len(head) >= BLOCK or head.count("\n") > SAMPLE_ROWS:
            break
        if hints.live and "\n" in head.lstrip() and not may_be_lone_header(head, hints):
            break
    return head, Prose(prose.name, itertools.chain([head.encode()] if head else [], prose.encoded))


def first_lines(head: str) -> list[str]:
    """The lines that a file's layout is judged by."""
    lines = head.split("\n", SAMPLE_ROWS)
    return lines[:-1] or lines  # the last is the rest, or a line that is cut short


def table_in(prose: Prose, hints: Hints) -> Prose | Table:
    """The table that a text holds, or else the text."""
    head, prose = peeked(prose, hints)
    name, suffix, lines = prose.name, plain_suffix(prose.name), first_lines(head)
    if is_markup_document(head):
        return Prose(name, iter([without_markup(whole_text(prose.blocks, name)).encode() + b"\n"]))
    if looks_like_json(head, suffix):
        return json_table(name, head, prose.blocks, hints)
    if has_fasttext_labels(lines):
        return fasttext_table(name, prose.blocks, hints.live)
    layout = find_layout(lines, suffix, hints)
    return delimited_table(name, prose.blocks, layout, hints) if layout else prose


@contextmanager
def open_data(source: Target, hints: Hints) -> Iterator[Prose | Table]:
    """Open a file or stream, which may be compressed, in the format that its content shows."""
    name = name_of(source)
    with reading(source, hints.live) as stream:
        magic = stream.peek(4)[:4]
        if magic == _PARQUET:
            from natmal.readers.tables.parquet_tables import parquet_table

            with seekable(stream) as file:
                yield parquet_table(file, name)
        elif magic in _WORKBOOKS:
            with seekable(stream) as file:
                yield workbook_table(file, name, hints)
        else:
            prose = Prose(
                name, whole_words(utf8_blocks(stream, name, hints.encoding, hints.live, hints.tokenized), name)
            )
            yield prose if hints.prose else table_in(prose, hints)
