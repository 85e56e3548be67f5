"""Word vectors to and from fastText's own ``.bin`` files."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import Target, name_of, writing
from natmal.errors import InputError, UnsupportedError, WrongModelError
from natmal.formats import fasttext_files
from natmal.formats.recognise import read_record
from natmal.formats.saving import from_record
from natmal.models.keyedvectors import KeyedVectors
from natmal.models.subwordvectors import FastTextKeyedVectors
from natmal.models.word2vec import Word2Vec
from natmal.vectors.store import VectorStore
from natmal.vectors.subword_store import SubwordStore
from natmal.vocab.subwords import END_OF_LINE, Ngrams, encoded
from natmal.vocab.tree import Tree

if TYPE_CHECKING:
    from natmal.models.fasttext import FastText

_LARGEST_EXPORT = 100 << 30


def load_facebook_model(path: Target, encoding: str = "utf-8", *, mmap: str | None = None) -> "FastText":
    """Open a ``.bin`` file as a model that can be trained further.

    Args:
        path: A path or a binary stream, plain or compressed.
        encoding: That of the words.
        mmap: ``"r"`` maps the file, which is then read only where it is used.

    Returns:
        The model.
    """
    record = read_record(path, encoding, bool(mmap))
    if record.kind == "facebook_classifier":
        raise UnsupportedError(
            f"{name_of(path)} is a classifier. Open it with natmal.load, or its vectors with load_facebook_vectors"
        )
    if record.kind != "fasttext":
        raise WrongModelError(f"{name_of(path)} is not a fastText model. Open it with natmal.load")
    return from_record(record, name_of(path))


def load_facebook_vectors(path: Target, encoding: str = "utf-8", *, mmap: str | None = None) -> FastTextKeyedVectors:
    """Open the word vectors of a ``.bin`` or ``.ftz`` file, which may be a classifier's.

    Args:
        path: A path or a binary stream, plain or compressed.
        encoding: That of the words.
        mmap: ``"r"`` maps the file, which is then read only where it is used.

    Returns:
        The vectors.
    """
    record = read_record(path, encoding, bool(mmap))
    if record.kind not in ("fasttext", "facebook_classifier"):
        raise WrongModelError(f"{name_of(path)} is not a fastText model. Open it with natmal.load")
    return from_record(record.part("wv"), name_of(path))


def _check_exportable(ngrams: Ngrams, vector_size: int, encoding: str) -> None:
    if ngrams.subwords != "syllable":
        raise UnsupportedError(
            "A .bin file cannot hold this model: fastText cuts words into syllables, and these n-grams are of jamo. "
            'Train with subwords="syllable", or export the known words in word2vec format'
        )
    writes_a_mark = "".encode(encoding) != b""
    if ngrams.pruned or writes_a_mark or encoded("한é", ngrams.encoding) != encoded("한é", encoding):
        raise UnsupportedError(
            f"A .bin file cannot hold this model: its n-grams are pruned, or were not hashed in {encoding}"
        )
    if ngrams.bucket * vector_size * 4 > _LARGEST_EXPORT:
        raise UnsupportedError(f"A .bin file stores all {ngrams.bucket:,} buckets, which is over 100 GiB. Use fewer")


def _word_rows(store: VectorStore) -> Array:
    if not isinstance(store, SubwordStore):
        return store.vectors
    rows = store.rows_that_compose()
    if store.layout.ngrams.line_end_ngrams and END_OF_LINE in store.key_to_index:  # today's fastText gives it none
        rows = rows.copy()
        rows[store.key_to_index[END_OF_LINE]] = store.vector(END_OF_LINE)
    return rows


def _loss_and_outputs(model: Word2Vec) -> tuple[int, Array]:
    """fastText has one loss, and rebuilds its tree from the counts; weights for another tree are no use to it."""
    zeros = np.zeros((len(model.wv), model.wv.vector_size), np.float32)
    if not model.hs:
        loss = fasttext_files.SOFTMAX if model.loss == "softmax" else fasttext_files.SAMPLED
        return loss, model.syn1neg if model.syn1neg is not None and model.syn1neg.shape == zeros.shape else zeros
    rebuilt = Tree.huffman(model.wv.counts)
    if model.syn1 is None or not all(map(np.array_equal, model.tree, rebuilt)):
        return fasttext_files.HIERARCHICAL, zeros
    return fasttext_files.HIERARCHICAL, fasttext_files.flipped_tree_rows(model.syn1)


def file_contents(model: Word2Vec) -> tuple[fasttext_files.Arguments, Array, int]:
    """The header, the output matrix and the number of tokens that a ``.bin`` file of this model holds."""
    store = model.wv.store
    ngrams = store.layout.ngrams if isinstance(store, SubwordStore) else Ngrams(0, 0, 0)
    loss, outputs = _loss_and_outputs(model)
    arguments = fasttext_files.Arguments(
        dim=store.vector_size,
        window=model.window,
        epochs=model.epochs,
        min_count=int(model.min_count),
        negative=model.negative or int(getattr(model, "_facebook_negative", 5)),
        word_ngrams=1,
        loss=loss,
        model=fasttext_files.SKIPGRAM if model.sg else fasttext_files.CBOW,
        bucket=ngrams.bucket,
        min_n=ngrams.min_n,
        max_n=ngrams.max_n if ngrams.bucket else 0,
        lr_update_rate=100,
        sample=model.sample,
    )
    return arguments, outputs, model.corpus_total_words or int(store.counts.sum())


def write_file(
    target: Target,
    arguments: fasttext_files.Arguments,
    store: VectorStore,
    labels: tuple[list[str], Array],
    outputs: Array,
    tokens: int,
    encoding: str = "utf-8",
) -> None:
    """Write a ``.bin`` file. ``labels`` is their names and their counts, which only a classifier has."""
    bucket_blocks: Iterable[Array] = ()
    if isinstance(store, SubwordStore):
        _check_exportable(store.layout.ngrams, store.vector_size, encoding)
        bucket_blocks = store.bucket_blocks()
    label_names, label_counts = labels
    entries = [encoded(name, encoding) for name in [*store.index_to_key, *label_names]]
    if any(b"\0" in entry for entry in entries):
        raise InputError(f"A .bin file cannot hold a word whose {encoding} has a zero byte")
    counts = np.concatenate([store.counts, label_counts])
    inputs = itertools.chain([_word_rows(store)], bucket_blocks)
    with writing(target) as stream:
        fasttext_files.write(stream, arguments, entries, counts, len(store), tokens, inputs, outputs)


def save_facebook_model(
    model: Word2Vec | KeyedVectors,
    path: Target,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a ``.bin`` file that fastText opens.

    Args:
        model: A model, or bare vectors. Those without n-grams are written with none.
        path: A path or a binary stream.
        encoding: That of the words.
        lr_update_rate: What to put in the header for fastText's setting of this name.
        word_ngrams: The same, for ``wordNgrams``.
    """
    if isinstance(model, KeyedVectors):
        vectors, model = model, Word2Vec(vector_size=model.vector_size)
        model.wv = vectors
    arguments, outputs, tokens = file_contents(model)
    arguments = arguments._replace(lr_update_rate=lr_update_rate, word_ngrams=word_ngrams)
    write_file(path, arguments, model.wv.store, ([], np.zeros(0, np.int64)), outputs, tokens, encoding)
