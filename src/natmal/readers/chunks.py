"""A model's inputs from any source, some rows at a time, beside the cells that they came with."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from natmal.readers.image_sets import arrays_in, image_files
from natmal.readers.media import beside
from natmal.readers.sources import TextSource


class Chunk(NamedTuple):
    names: list[str]
    rows: list[list[Any]]
    inputs: list[Any]


def _tables(source: TextSource, takes: str, pairs: bool, size: int) -> Iterator[Chunk]:
    for name, names, columns, rows in source.tables(pairs):
        while chunk := list(itertools.islice(rows, size)):
            inputs = [[cells[at] for at in columns] if pairs else cells[columns[0]] for cells in chunk]
            yield Chunk(names, chunk, inputs if takes == "text" else [beside(name, str(cell)) for cell in inputs])


def chunks_of(source: TextSource, takes: str, pairs: bool, size: int) -> Iterator[Chunk]:
    """``takes`` is text, frames or images. Those two are the files themselves, or files that a table names."""
    arrays = [file for file in source.files if isinstance(file, Path) and file.suffix.lower() in (".npy", ".npz")]
    if takes == "text" and source.files == [sys.stdin.buffer] and sys.stdin.isatty():  # a person is waiting
        yield from (Chunk(["text"], [[text]], [text]) for text in map(str.rstrip, sys.stdin))
    elif takes != "text" and (files := arrays if takes == "frames" else image_files(source)):
        for some in (files[at : at + size] for at in range(0, len(files), size)):
            yield Chunk(["file"], [[str(file)] for file in some], some)
    elif takes == "images" and arrays:
        for file in arrays:
            images = list(arrays_in(file, "test")[0])
            yield Chunk(["file", "row"], [[str(file), row] for row in range(len(images))], images)
    else:
        yield from _tables(source, takes, pairs, size)
