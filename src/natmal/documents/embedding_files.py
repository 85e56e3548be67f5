"""Writing a vector for each row of a file, some rows at a time."""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import plain_suffix, writing
from natmal.errors import InputError
from natmal.readers.chunks import Chunk, chunks_of
from natmal.readers.sources import TextSource
from natmal.writers.table_writer import table_writer

_ROWS_AT_A_TIME = 20_000
Embed = Callable[[list[str]], Array]
Embedded = Iterable[tuple[Chunk, Array]]


def _write_npy(embedded: Embedded, size: int, path: Path) -> None:
    """The header holds the number of rows, so the rows wait in a temporary file."""
    rows = 0
    with tempfile.TemporaryFile() as spool:
        for _, vectors in embedded:
            spool.write(vectors.astype("<f4").tobytes())
            rows += len(vectors)
        spool.seek(0)
        with writing(path) as stream:
            np.lib.format.write_array_header_1_0(
                stream, {"descr": "<f4", "fortran_order": False, "shape": (rows, size)}
            )
            shutil.copyfileobj(spool, stream)


def _write_parquet(embedded: Embedded, path: Path) -> None:
    with table_writer(path) as writer:
        for chunk, vectors in embedded:
            writer.write(chunk, {"embedding": list(vectors)})


def write_embeddings(embed: Embed, source: TextSource, path: Path) -> tuple[int, int]:
    """Write a ``.npy`` matrix, or a Parquet table of the source's columns and ``embedding``.

    Returns:
        The number of rows, and the number of those whose vector is zeros.
    """
    suffix = plain_suffix(path.name)
    if suffix not in (".npy", ".parquet"):
        raise InputError(f"Vectors are written as .npy or .parquet, and {path} is named as neither")
    rows = zero_rows = 0

    def embedded() -> Embedded:
        nonlocal rows, zero_rows
        for chunk in chunks_of(source, size=_ROWS_AT_A_TIME):
            vectors = embed(chunk.inputs)
            rows += len(vectors)
            zero_rows += int(np.count_nonzero(~vectors.any(axis=1)))
            yield chunk, vectors

    if suffix == ".npy":
        _write_npy(embedded(), embed([""]).shape[1], path)
    else:
        _write_parquet(embedded(), path)
    return rows, zero_rows
