"""Writing a vector for each row of a file, some rows at a time."""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import plain_suffix, writing
from natmal.corpus.shards import map_chunks
from natmal.documents.documents import Documents
from natmal.errors import InputError, WrongModelError
from natmal.formats.saving import load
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


def embedder(model: Path, weighted: bool, device: str) -> Embed:
    """The ``embed`` of a file's index or word vectors."""
    loaded = load(model, mmap="r")
    if isinstance(loaded, Documents):
        if weighted:
            raise InputError("--weighted is for word vectors. An index weighs words in its own way")
        loaded.device = device
        return loaded.embed
    if not hasattr(loaded, "wv"):
        raise WrongModelError(f"{model} holds a {type(loaded).__name__}, which has no word vectors")
    return partial(loaded.wv.embed, weighted=weighted)


def _embedded(embed: Embed, source: TextSource) -> Embedded:
    return ((chunk, embed(chunk.inputs)) for chunk in chunks_of(source, size=_ROWS_AT_A_TIME))


def _embed_part(open_model: Callable[[], Embed], part: TextSource) -> Embedded:
    return _embedded(open_model(), part)


def write_embeddings(
    open_model: Callable[[], Embed], source: TextSource, path: Path, client: object = None
) -> tuple[int, int]:
    """Write a ``.npy`` matrix, or a Parquet table of the source's columns and ``embedding``.

    With a Dask ``client``, or its scheduler's address, each worker opens the model and reads its own rows.

    Returns:
        The number of rows, and the number of those whose vector is zeros.
    """
    suffix = plain_suffix(path.name)
    if suffix not in (".npy", ".parquet"):
        raise InputError(f"Vectors are written as .npy or .parquet, and {path} is named as neither")
    embed = open_model()
    embedded = map_chunks(client, partial(_embed_part, open_model), source) if client else _embedded(embed, source)
    rows = zero_rows = 0

    def counted() -> Embedded:
        nonlocal rows, zero_rows
        for chunk, vectors in embedded:
            rows += len(vectors)
            zero_rows += int(np.count_nonzero(~vectors.any(axis=1)))
            yield chunk, vectors

    if suffix == ".npy":
        _write_npy(counted(), embed([""]).shape[1], path)
    else:
        _write_parquet(counted(), path)
    return rows, zero_rows
