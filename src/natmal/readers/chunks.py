"""A model's inputs from any source, some rows at a time, beside the typed rows that they came in."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from natmal._support.files import is_pipe
from natmal.errors import InputError
from natmal.readers.decoding import line_batches
from natmal.readers.labels.labelled_rows import joined_texts, texts_in
from natmal.readers.media.file_cells import beside
from natmal.readers.media.image_sets import arrays_in, image_files
from natmal.readers.sources import TextSource
from natmal.readers.tables.cells import Cell
from natmal.readers.tables.nested_records import unnested
from natmal.readers.tables.table import Column, GridBatch, Prose, RowBatch, Table


class Chunk(NamedTuple):
    """Some consecutive rows of a source.

    Attributes:
        parts: The rows, with all their cells. They may come from several files.
        inputs: For each row a text, a pair of texts, or an image or the path of one.
        may_gain_columns: Whether later rows may have more columns than these.
        is_awaited: Whether the rows come from a pipe or a person, who may be waiting for the answer.
    """

    parts: list[RowBatch]
    inputs: list[Any]
    may_gain_columns: bool = False
    is_awaited: bool = False


@dataclass
class _ProseBatch:
    """Lines as a table of one column. A list for each row would take longer to make than the file takes to read."""

    lines: Sequence[int]
    texts: list[Any]

    @property
    def names(self) -> list[str]:
        return ["text"]

    def values(self, column: Column) -> list[Cell]:
        return list(self.texts)

    def columns(self) -> list[list[Cell]]:
        return [list(self.texts)]

    def records(self) -> list[dict[str, Cell]]:
        return [{"text": text} for text in self.texts]

    def part(self, rows: slice) -> "_ProseBatch":
        return _ProseBatch(self.lines[rows], self.texts[rows])


def _prose_chunks(prose: Prose) -> Iterator[Chunk]:
    first = 1
    for lines in line_batches(prose.blocks, prose.name):
        yield Chunk([_ProseBatch(range(first, first + len(lines)), lines)], lines)
        first += len(lines)


def _table_chunks(table: Table, source: TextSource, pairs: bool) -> Iterator[Chunk]:
    columns = source.choices.texts(table, pairs)
    if pairs and len(columns) != 2:
        raise InputError(f"{table.name}: this model takes 2 text columns; use --text-column twice")
    for batch in table.batches():
        rows = unnested(batch, columns[0])
        sides = [texts_in(table, rows, column, source.encoding) for column in columns]
        inputs: list[Any] = [*map(list, zip(*sides, strict=True))] if pairs else joined_texts(sides)
        yield Chunk([rows], inputs, table.may_gain_columns)


def _batches(source: TextSource, takes: str, pairs: bool, live: bool) -> Iterator[Chunk]:
    for data in source.opened(source.hints(table=pairs)._replace(live=live)):
        if pairs and isinstance(data, Prose):
            raise InputError(f"{data.name}: this model takes 2 text columns, and the file is not a table")
        chunks = _prose_chunks(data) if isinstance(data, Prose) else _table_chunks(data, source, pairs)
        with source.removing_markup(data.name) as remover:
            for chunk in chunks:
                if takes != "text":
                    yield chunk._replace(inputs=[beside(data.name, cell) for cell in chunk.inputs])
                elif pairs:
                    yield chunk._replace(inputs=[*map(remover.texts, chunk.inputs)])
                else:
                    yield chunk._replace(inputs=remover.texts(chunk.inputs))


def _resized(batches: Iterable[Chunk], size: int, live: bool, several_files: bool) -> Iterator[Chunk]:
    """Chunks of ``size`` rows. If ``live``, what has arrived does not wait for more."""
    parts: list[RowBatch] = []
    inputs: list[Any] = []
    may_gain_columns = False
    for batch in batches:
        may_gain_columns = several_files or batch.may_gain_columns
        start = 0
        while start < len(batch.inputs):
            rows = slice(start, start + size - len(inputs))
            parts.append(batch.parts[0].part(rows))
            inputs += batch.inputs[rows]
            start = rows.stop
            if len(inputs) == size or live:
                yield Chunk(parts, inputs, may_gain_columns, live)
                parts, inputs = [], []
    if inputs:
        yield Chunk(parts, inputs, may_gain_columns)


def _typed_lines() -> Iterator[Chunk]:
    for number, line in enumerate(sys.stdin, 1):
        text = line.rstrip("\n")
        yield Chunk([_ProseBatch([number], [text])], [text], is_awaited=True)


def _image_arrays(files: Iterable[Path]) -> Iterator[Chunk]:
    for file in files:
        images = list(arrays_in(file, "test")[0])
        rows = range(len(images))
        yield Chunk([GridBatch(rows, ["file", "row"], [[str(file), row] for row in rows])], images)


def chunks_of(source: TextSource, takes: str = "text", pairs: bool = False, size: int = 50_000) -> Iterator[Chunk]:
    """Read a source some rows at a time. From a pipe, a chunk is whatever has arrived.

    Args:
        source: The files, and how to read them.
        takes: ``text``, ``frames`` or ``images``. Those two are the files themselves, or files that a table names.
        pairs: Whether an input is two texts. Otherwise several text columns make one text, with a line for each.
        size: The most rows in a chunk.

    Returns:
        The chunks, in the order of the rows.
    """
    if takes != "text":
        arrays = [file for file in source.files if isinstance(file, Path) and file.suffix.lower() in (".npy", ".npz")]
        if files := arrays if takes == "frames" else image_files(source):
            listing = GridBatch(range(1, len(files) + 1), ["file"], [[str(file)] for file in files])
            return _resized([Chunk([listing], files)], size, live=False, several_files=False)
        if arrays:
            return _image_arrays(arrays)
    elif sys.stdin and sys.stdin.isatty() and source.files == [sys.stdin.buffer] and not pairs:
        return _typed_lines()
    live = len(source.files) == 1 and is_pipe(source.files[0])
    return _resized(_batches(source, takes, pairs, live), size, live, len(source.files) > 1)
