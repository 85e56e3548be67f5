"""Training a classifier by the ``fasttext`` package's settings."""

import math
from collections.abc import Container
from numbers import Integral, Real
from typing import Any

import numpy as np

from natmal.errors import InputError
from natmal.fasttext.interface import Entries
from natmal.fasttext.labelled_text import LabelledText
from natmal.fasttext.matrix_model import LOSSES, MatrixModel
from natmal.formats import fasttext_files
from natmal.models.keyedvectors import KeyedVectors
from natmal.tasks.classifier.learners.fasttext.bags import HashedLines
from natmal.training.supervised import Descent, LabelledBags, starting_weights, train_supervised
from natmal.vectors.subword_store import SubwordStore
from natmal.vocab.subwords import LONGEST_NGRAM, MOST_BUCKETS, Ngrams

_LARGEST_INT32 = 2**31 - 1
_RANGES = {
    "dim": (1, 100_000),
    "wordNgrams": (0, 99),
    "minn": (0, LONGEST_NGRAM),
    "maxn": (0, LONGEST_NGRAM),
    "bucket": (0, MOST_BUCKETS // 2),  # words and buckets are numbered together
    **dict.fromkeys(["ws", "epoch", "minCount", "minCountLabel", "neg", "lrUpdateRate", "seed"], (0, _LARGEST_INT32)),
}


def check_settings(settings: dict[str, Any]) -> None:
    for name, (least, most) in _RANGES.items():
        if not (isinstance(settings[name], Integral) and least <= int(settings[name]) <= most):
            raise InputError(f"{name} must be a whole number from {least} to {most:,}; got {settings[name]!r}")
    for name in ("lr", "t"):
        if not (isinstance(settings[name], Real) and 0 <= float(settings[name]) < math.inf):
            raise InputError(f"{name} must be a number from 0 up; got {settings[name]!r}")


def pretrained_vectors(settings: dict[str, Any]) -> KeyedVectors | None:
    if not (path := settings["pretrainedVectors"]):
        return None
    vectors = KeyedVectors.load_word2vec_format(path)
    if vectors.vector_size != settings["dim"]:
        raise InputError(f"The vectors in {path} have {vectors.vector_size} dimensions, and dim is {settings['dim']}")
    return vectors


def _with_words_of(vectors: KeyedVectors, words: Entries, prefix: str) -> Entries:
    """As in fastText, having a pretrained vector counts as one more occurrence."""
    counts = dict(zip(words.names, words.counts.tolist(), strict=True))
    for word in vectors.index_to_key:
        if not word.startswith(prefix):
            counts[word] = counts.get(word, 0) + 1
    names = sorted(counts, key=counts.__getitem__, reverse=True)
    return Entries(names, np.array([counts[name] for name in names], np.int64))


def _arguments(settings: dict[str, Any]) -> fasttext_files.Arguments:
    has_ngrams = settings["wordNgrams"] > 1 or settings["maxn"] > 0
    if has_ngrams and not settings["bucket"]:
        raise InputError("N-grams need a bucket of at least 1")
    return fasttext_files.Arguments(
        dim=int(settings["dim"]),
        window=int(settings["ws"]),
        epochs=int(settings["epoch"]),
        min_count=int(settings["minCount"]),
        negative=int(settings["neg"]),
        word_ngrams=int(settings["wordNgrams"]),
        loss=LOSSES[settings["loss"]],
        model=fasttext_files.SUPERVISED,
        bucket=int(settings["bucket"]) if has_ngrams else 0,
        min_n=int(settings["minn"]),
        max_n=int(settings["maxn"]),
        lr_update_rate=int(settings["lrUpdateRate"]),
        sample=float(settings["t"]),
    )


def trained(
    text: LabelledText,
    settings: dict[str, Any],
    vectors: KeyedVectors | None = None,
    storable: Container[str] | None = None,
    deadline: float = math.inf,
) -> MatrixModel:
    """``vectors`` are the pretrained ones. ``storable`` limits the words of the dictionary."""
    arguments, workers, seed = _arguments(settings), settings["thread"] or -1, settings["seed"]
    words, own_rows = text.dictionary(arguments.min_count, storable)
    labels = text.labels(settings["minCountLabel"])
    if not labels.names:
        raise InputError(f"No label occurs {settings['minCountLabel']} times in {text.name}. Lower minCountLabel")
    if vectors is not None:
        words = _with_words_of(vectors, words, settings["label"])

    ngrams = Ngrams(arguments.min_n, arguments.max_n, arguments.bucket)
    if not words.names and not ngrams.bucket:
        raise InputError(f"No word occurs {arguments.min_count} times in {text.name}. Lower minCount")
    hashed = HashedLines(text.lines, ngrams, arguments.word_ngrams)
    store = SubwordStore(arguments.dim, ngrams)
    store.set_keys(words.names, lazily=True)
    store.attributes["count"] = words.counts
    store.layout = hashed.layout(len(store), workers)
    inputs, outputs = starting_weights(len(store) + len(store.layout.rows), len(labels.names), arguments.dim, seed)
    if vectors is not None:
        own_rows = text.lines.rows_in(store.key_to_index)
        places = np.array([store.key_to_index.get(word, -1) for word in vectors.index_to_key], np.int64)
        inputs[places[places >= 0]] = vectors.vectors[places >= 0]

    bags = LabelledBags(hashed.bags(own_rows, store.layout), *text.numbered_labels(labels.names), labels.counts)
    descent = Descent(arguments.epochs, settings["lr"], seed, arguments.loss, arguments.negative, workers, deadline)
    train_supervised(bags, inputs, outputs, descent, shows_progress=settings["verbose"] > 1)
    store.weights = inputs
    model = MatrixModel(arguments, store, labels, outputs, int(text.counts.sum()))
    model.show_settings(settings | {"bucket": arguments.bucket})
    return model
