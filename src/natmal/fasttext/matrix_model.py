"""Models that are fastText's two matrices: all that come from its files, and all that are trained here."""

import copy
import dataclasses
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, norms_of
from natmal._support.files import Target, writing
from natmal.errors import InputError
from natmal.fasttext.interface import TOKEN, Entries, Model, Predictions, Quantizing
from natmal.fasttext.labelled_text import LabelledText
from natmal.fasttext.quantising import quantised
from natmal.formats import fasttext_files
from natmal.formats.fasttext_files import Arguments, CodedMatrix, Codes
from natmal.formats.record import Record
from natmal.models import facebook
from natmal.models.fasttext import FastText, compute_ngrams_bytes
from natmal.tasks.classifier.learners.fasttext.bags import HashedLines
from natmal.tasks.classifier.learners.fasttext.scorer import Scorer
from natmal.training.supervised import Descent, LabelledBags, train_supervised
from natmal.vectors.embedding import mean_of_units
from natmal.vectors.subword_store import SubwordStore
from natmal.vocab.layout import Layout
from natmal.vocab.subwords import END_OF_LINE, encoded, hash_bytes

LOSSES = {"hs": 1, "ns": 2, "softmax": 3, "ova": 4}
_LOSS_NAMES = {number: name for name, number in LOSSES.items()}
_RATE_OF_A_LOADED_MODEL = 0.05  # a file does not hold it
_OUTPUT_WIDTH = 2
_NO_LABELS = Entries([], np.zeros(0, np.int64))


def _pruned(store: SubwordStore, kept: Array) -> SubwordStore:
    """A store of only these rows, which are sorted."""
    words = kept[kept < len(store)]
    buckets, rows = store.layout.listed()
    survives = np.isin(rows, kept)

    ngrams = dataclasses.replace(store.layout.ngrams, pruned=True)
    pruned = SubwordStore(store.vector_size, ngrams)
    pruned.set_keys(store.keys_at(words))
    pruned.attributes["count"] = store.counts[words]
    pruned.layout = Layout(ngrams, len(words), buckets[survives], kept.searchsorted(rows[survives]).astype(np.int32))
    pruned.weights = store.weights[kept]
    return pruned


def _with_every_bucket(coded: CodedMatrix, layout: Layout) -> CodedMatrix:
    """The codes that a file needs, where only some buckets have a row. The first centroids are zeros."""
    buckets, rows = layout.listed()

    def widened(codes: Codes) -> Codes:
        numbers = np.zeros((layout.words + layout.ngrams.bucket, codes.numbers.shape[1]), np.uint8)
        numbers[: layout.words] = codes.numbers[: layout.words]
        numbers[layout.words + buckets] = codes.numbers[rows]
        return codes._replace(numbers=numbers)

    return CodedMatrix(widened(coded.rows), coded.norms and widened(coded.norms))


class MatrixModel(Model):
    """An input matrix of words and n-grams, and an output matrix of labels or words.

    The outputs of a tree are held in natmal's order, from the root.
    """

    def __init__(self, arguments: Arguments, store: SubwordStore, labels: Entries, outputs: Array, tokens: int) -> None:
        settings = {
            "dim": arguments.dim,
            "ws": arguments.window,
            "epoch": arguments.epochs,
            "minCount": arguments.min_count,
            "minn": arguments.min_n,
            "maxn": arguments.max_n,
            "neg": arguments.negative,
            "wordNgrams": arguments.word_ngrams,
            "loss": _LOSS_NAMES[arguments.loss],
            "bucket": arguments.bucket,
            "lrUpdateRate": arguments.lr_update_rate,
            "t": arguments.sample,
        }
        super().__init__(Entries(store.index_to_key, store.counts), labels, settings)
        self._arguments, self._tokens = arguments, tokens
        self._outputs = np.require(outputs, np.float32, ["C", "A"])
        self._is_tree = arguments.loss == fasttext_files.HIERARCHICAL
        self._use(store)

    def _use(self, store: SubwordStore) -> None:
        self._as_stored: dict[str, Any] = {}  # a quantized model's ``inputs`` and ``outputs``, as its file holds them
        self._store, self._words = store, Entries(store.index_to_key, store.counts)
        vars(self).pop("_scorer", None)

    @cached_property
    def _scorer(self) -> Scorer:
        arguments, labels = self._arguments, self._labels
        return Scorer(self._store, self._outputs, labels.counts, arguments.loss, arguments.word_ngrams, labels.names)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """From the record of a fastText file, or the one that natmal 0.4 wrote for a quantized model."""
        arguments = Arguments(**record.header["facebook_arguments"])
        store = SubwordStore.from_record(record.part("wv"))
        record.require(arguments.plausible() and arguments.dim == store.vector_size, "header")
        if arguments.model != fasttext_files.SUPERVISED:
            outputs = record.arrays["syn1" if arguments.loss == fasttext_files.HIERARCHICAL else "syn1neg"]
            return cls(arguments, store, _NO_LABELS, outputs, record.header["settings"]["corpus_total_words"])
        names = record.items("labels")
        labels = Entries(names, record.array("label_counts", np.int64, (len(names),)))
        record.require(len(set(names)) == len(names), "labels")
        outputs = record.array("outputs", np.float32, (len(names), store.vector_size))
        model = cls(arguments, store, labels, outputs, record.header["tokens"])
        model._quantized = bool(record.header["quantized"])
        model._as_stored = record.header.get("as_stored", {})
        return model

    @classmethod
    def from_trained(cls, model: FastText) -> Self:
        """From word vectors that natmal trained."""
        arguments, outputs, tokens = facebook.file_contents(model)
        if arguments.loss == fasttext_files.HIERARCHICAL:
            outputs = fasttext_files.flipped_tree_rows(outputs)
        return cls(arguments, model.wv.store, _NO_LABELS, outputs, tokens)

    def _word_vectors(self) -> SubwordStore:
        return self._store

    def _word_id(self, word: str) -> int:
        return self._store.key_to_index.get(word, -1)

    def get_dimension(self) -> int:
        return self._store.vector_size

    def get_word_vector(self, word: str) -> Array:
        return self._store.vector(word) if self._store.has_vector(word) else np.zeros(self.get_dimension(), np.float32)

    def _sentence_vector(self, text: str) -> Array:
        if self._label_ids:
            return self._scorer.embedder.embed([text])[0][0]
        return mean_of_units(self._store.trained_vectors_of(list(filter(self._store.has_vector, TOKEN.findall(text)))))

    def _predict(self, lines: Sequence[str], k: int, threshold: float, line_end: str = END_OF_LINE) -> Predictions:
        return Predictions(*self._scorer.predict(lines, k, float(threshold), line_end))

    def _predict_one(self, line: str, k: int, threshold: float) -> tuple[tuple[str, ...], Array]:
        return self._scorer.predict_one(line, k, threshold)

    def get_subword_id(self, subword: str) -> int:
        """Find an n-gram's row of the input matrix.

        Args:
            subword: The n-gram.

        Returns:
            The row's number.
        """
        ngrams = self._store.layout.ngrams
        if not ngrams.bucket:
            raise InputError("This model has no n-grams")
        return len(self._store) + hash_bytes(encoded(subword, ngrams.encoding)) % ngrams.bucket

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Array]:
        """List what a word's vector is the mean of.

        Args:
            word: Any word.
            on_unicode_error: Unused: the n-grams are pieces of the word.

        Returns:
            The word itself if it is in the dictionary, and its n-grams; and their rows of the input matrix.
        """
        layout, own_row = self._store.layout, self._word_id(word)
        _, buckets = layout.ngrams.buckets([word])
        rows = layout.rows_of(buckets) if layout.ngrams.pruned else layout.words + buckets.astype(np.int64)
        pieces = compute_ngrams_bytes(word, max(layout.ngrams.min_n, 1), layout.ngrams.max_n) if len(buckets) else []
        subwords = [piece.decode() for piece in pieces]
        if own_row < 0:
            return subwords, rows[rows >= 0]
        return [word, *subwords], np.append(own_row, rows[rows >= 0])

    def get_input_vector(self, ind: int) -> Array:
        """Read one row of the input matrix.

        Args:
            ind: The row's number, as ``get_word_id``, ``get_subword_id`` or ``get_subwords`` gives it.

        Returns:
            A copy of the row.
        """
        layout, table = self._store.layout, self._store.weights
        rows = len(table) if layout.ngrams.pruned else layout.words + layout.ngrams.bucket
        if not 0 <= ind < rows:
            raise InputError(f"The input matrix has {rows:,} rows; got {ind}")
        if ind >= layout.words and not layout.ngrams.pruned:
            (ind,) = layout.rows_of(np.array([ind - layout.words], np.int32))
        return table[ind].copy() if ind >= 0 else np.zeros(self.get_dimension(), np.float32)

    def get_input_matrix(self) -> Array:
        """Copy the input matrix.

        Returns:
            A row for each word, and then for each bucket of n-grams that the model has kept.
        """
        if self._store.layout.ngrams.pruned:
            return self._store.weights.copy()
        return np.concatenate([self._store.own_rows, self._store.bucket_rows()])

    def get_output_matrix(self) -> Array:
        """Copy the output matrix.

        Returns:
            A row for each label, or for each word if the model is no classifier.
        """
        return fasttext_files.flipped_tree_rows(self._outputs) if self._is_tree else self._outputs.copy()

    def set_matrices(self, input_matrix: Array, output_matrix: Array) -> None:
        """Replace both matrices. They may have another number of dimensions.

        Args:
            input_matrix: With the rows that ``get_input_matrix`` gives.
            output_matrix: With the rows that ``get_output_matrix`` gives.
        """
        old, inputs, outputs = self._store, np.array(input_matrix, np.float32), np.array(output_matrix, np.float32)
        layout = old.layout if old.layout.ngrams.pruned else Layout.dense(old.layout.ngrams, len(old))
        rows = len(old.weights) if layout.ngrams.pruned else len(old) + layout.ngrams.bucket
        if inputs.ndim != 2 or len(inputs) != rows or outputs.shape != (len(self._outputs), inputs.shape[1]):
            raise InputError(f"The matrices need {rows:,} and {len(self._outputs):,} rows, and the same width")
        store = SubwordStore(inputs.shape[1], layout.ngrams)
        store.set_keys(old.index_to_key)
        store.attributes, store.layout, store.weights = old.attributes, layout, np.ascontiguousarray(inputs)
        self._outputs = np.ascontiguousarray(fasttext_files.flipped_tree_rows(outputs) if self._is_tree else outputs)
        self.dim = store.vector_size
        self._arguments = self._arguments._replace(dim=self.dim)
        self._quantized = False
        self._use(store)

    def rows_by_length(self) -> Array:
        """The stored input rows, from the longest on. That of ``</s>`` comes first, so that every line keeps one."""
        norms = norms_of(self._store.weights)
        if END_OF_LINE in self._store.key_to_index:
            norms[self._store.key_to_index[END_OF_LINE]] = np.inf
        return np.argsort(-norms, kind="stable")

    def prune(self, count: int) -> None:
        """Keep only this many input rows, the longest. The model must then be quantized before it is saved."""
        self._use(_pruned(self._store, np.sort(self.rows_by_length()[:count])))

    def retrain(self, text: LabelledText, epochs: int, rate: float, workers: int, deadline: float = math.inf) -> None:
        """Train the rows that ``prune`` has left, in place."""
        store, arguments, labels = self._store, self._arguments, self._labels
        hashed = HashedLines(text.lines, store.layout.ngrams, arguments.word_ngrams)
        rows = hashed.bags(text.lines.rows_in(store.key_to_index), store.layout)
        bags = LabelledBags(rows, *text.numbered_labels(labels.names), labels.counts)
        seed = self._settings.get("seed", 0)
        descent = Descent(epochs, rate, seed, arguments.loss, arguments.negative, workers, deadline)
        train_supervised(bags, store.weights, self._outputs, descent)
        store.changed()
        self._use(store)

    def _quantize(self, how: Quantizing) -> None:
        layout = self._store.layout
        rows_in_a_file = len(self._store.weights) if layout.ngrams.pruned else layout.words + layout.ngrams.bucket
        if 0 < how.cutoff < rows_in_a_file:
            text = LabelledText.read(how.retrain_on, self._label_prefix, how.workers) if how.retrain_on else None
            self.prune(how.cutoff)
            if text:
                rate = how.rate or self._settings.get("lr", _RATE_OF_A_LOADED_MODEL)
                self.retrain(text, how.epochs or self._arguments.epochs, rate, how.workers)

        store = copy.copy(self._store)
        inputs = quantised(store.weights, how.width, how.separate_norms, how.workers)
        outputs: Array | CodedMatrix = self.get_output_matrix()
        if how.outputs_too:
            outputs = quantised(self.get_output_matrix(), _OUTPUT_WIDTH, how.separate_norms, how.workers)
            self._outputs = fasttext_files.flipped_tree_rows(outputs.decoded()) if self._is_tree else outputs.decoded()
        store.weights = inputs.decoded()
        self._use(store)
        self._as_stored = {"inputs": inputs, "outputs": outputs}

    def _write_quantized(self, path: Target) -> None:
        store, layout = self._store, self._store.layout
        # A quantized model from natmal 0.4 has other codes. With a byte for each number, little more is lost.
        inputs = self._as_stored.get("inputs") or quantised(store.weights, 1, separate_norms=True)
        outputs, pruned = self._as_stored.get("outputs", self.get_output_matrix()), None
        if layout.ngrams.pruned:
            buckets, rows = layout.listed()
            pruned = np.column_stack([buckets, rows - layout.words])
        elif layout.buckets is not None:
            inputs = _with_every_bucket(inputs, layout)
        entries = [encoded(name, layout.ngrams.encoding) for name in [*self.words, *self._labels.names]]
        counts = np.concatenate([store.counts, self._labels.counts])
        with writing(path) as stream:
            fasttext_files.write(
                stream, self._arguments, entries, counts, len(store), self._tokens, inputs, outputs, pruned
            )

    def save_model(self, path: Target) -> None:
        if self._quantized or self._store.layout.ngrams.pruned:  # fastText takes pruned rows only if they are quantized
            self._write_quantized(path)
        else:
            facebook.write_file(
                path, self._arguments, self._store, self._labels, self.get_output_matrix(), self._tokens
            )
