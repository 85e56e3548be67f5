"""A store's vectors and counts in the files of word2vec, GloVe and the Embedding Projector."""

from pathlib import Path

import numpy as np

from natmal._support.files import PathLike, Target, local_path, name_of, reading, writing
from natmal.errors import InputError
from natmal.formats import exporting
from natmal.vectors.store import VectorStore


def read_counts(store: VectorStore, source: Target, encoding: str, errors: str) -> None:
    """Set the counts from a file with a word and its count on each line."""
    counts = store.counts.copy()
    with reading(source) as stream:
        for number, line in enumerate(stream, 1):
            word, _, count = line.strip().rpartition(b" ")
            if line.strip() and not count.isdigit():
                raise InputError(f"{name_of(source)}, line {number}: expected a word and its count")
            if (row := store.key_to_index.get(word.decode(encoding, errors))) is not None:
                counts[row] = int(count)
    store.attributes["count"] = counts


def write_word2vec(
    store: VectorStore,
    target: Target,
    *,
    counts_target: Target | None,
    binary: bool,
    header_count: int | None,
    prefix: str,
    append: bool,
    sort_by: str,
) -> None:
    """Write the keys in falling order of an attribute. With no ``header_count`` there is no header, as in GloVe's."""
    values = store.attributes.get(sort_by, store.counts)[: len(store.key_to_index)]
    order = np.argsort(-values, kind="stable")
    in_order = (np.diff(order) > 0).all()
    vectors = store.vectors[: len(order)] if in_order else store.vectors[order]
    words = [f"{prefix}{key}" for key in store.keys_at(order)]
    keys = exporting.encode_keys(words, spaces=header_count is not None and not binary)
    with writing(target, append) as stream:
        if header_count is not None:
            stream.write(b"%d %d\n" % (header_count, store.vector_size))
        write_rows = exporting.write_binary if binary else exporting.write_text
        write_rows(stream, keys, vectors)
    if counts_target is not None:
        with writing(counts_target, append) as stream:
            stream.writelines(b"%s %d\n" % pair for pair in zip(keys, values[order].tolist(), strict=True))


def write_projector(store: VectorStore, path: PathLike) -> tuple[Path, Path]:
    """Write ``NAME.tsv`` with the vectors and ``NAME.labels.tsv`` with the words; return the two paths."""
    stem = str(path).removesuffix(".tsv")
    vectors_path, labels_path = local_path(f"{stem}.tsv"), local_path(f"{stem}.labels.tsv")
    with writing(vectors_path) as vectors, writing(labels_path) as labels:
        exporting.write_text(vectors, [], store.vectors, b"\t")
        exporting.write_projector_labels(labels, store.index_to_key)
    return vectors_path, labels_path
