"""The methods of the ``fasttext`` package's model object."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array, starts_of, unit
from natmal._support.files import PathLike, Target, reading
from natmal._support.parallel import ordered_map
from natmal.errors import InputError
from natmal.vectors import queries
from natmal.vectors.line_vectors import LABEL_PREFIX
from natmal.vectors.store import VectorStore
from natmal.vocab.subwords import END_OF_LINE

TOKEN = re.compile(r"[^ \t\n\r\v\f\0]+")  # fastText's separators, which are fewer than Python's


class Entries(NamedTuple):
    """Words or labels, from the most frequent on."""

    names: list[str]
    counts: Array


class Predictions(NamedTuple):
    """The labels of several lines, end to end."""

    sizes: Array  # how many each line has
    labels: Array
    probabilities: Array


def _decoded(names: list[str], errors: str) -> list[str]:
    """Bytes that are not UTF-8 are held as surrogates, and are dealt with here as the caller asks."""
    try:
        "".join(names).encode()
    except UnicodeEncodeError:
        return [name.encode(errors="surrogateescape").decode(errors=errors) for name in names]
    return names


def _check_one_line(text: str) -> None:
    if "\n" in text:
        raise InputError("predict processes one line at a time (remove '\\n')")


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else math.nan


class Model:
    """A model with the methods of the ``fasttext`` package's. ``load_model`` and the training functions make one.

    ``model[word]`` is the word's vector, and ``word in model`` tells whether it is in the dictionary.

    Example:
        >>> from pathlib import Path
        >>> from natmal import fasttext
        >>> lines = ["__label__good 정말 좋다", "__label__bad 너무 지루하다"] * 10
        >>> _ = Path("train.txt").write_text("\\n".join(lines), encoding="utf-8")
        >>> fasttext.train_supervised("train.txt").predict("정말 좋다")[0]
        ('__label__good',)
    """

    _lines_at_a_time = 2048
    _threads = -1

    def __init__(self, words: Entries, labels: Entries, settings: dict[str, Any]) -> None:
        self._words, self._labels = words, labels
        self._label_ids = {label: number for number, label in enumerate(labels.names)}
        self._label_prefix: str = settings.get("label", LABEL_PREFIX)
        self._settings, self._quantized = settings, False
        # The package shows its settings as attributes.
        vars(self).update({name: value for name, value in settings.items() if not hasattr(self, name)})

    # What a kind of model supplies

    def _word_vectors(self) -> VectorStore:
        raise NotImplementedError

    def _word_id(self, word: str) -> int:
        raise NotImplementedError

    def _predict(self, lines: Sequence[str], k: int, threshold: float, line_end: str = END_OF_LINE) -> Predictions:
        raise NotImplementedError

    def _predict_one(self, line: str, k: int, threshold: float) -> tuple[tuple[str, ...], Array]:
        _, labels, probabilities = self._predict([line], k, threshold)
        return tuple(map(self._labels.names.__getitem__, labels.tolist())), probabilities.astype(np.float64)

    def _lines_of(self, path: PathLike) -> Iterator[str]:
        """Each with its newline, if it has one."""
        with reading(path) as stream:
            yield from (line.decode("utf-8-sig", "surrogateescape") for line in stream)

    # The dictionary

    @property
    def words(self) -> list[str]:
        """The words of the dictionary, from the most frequent on."""
        return self._words.names

    @property
    def labels(self) -> list[str]:
        """The labels, from the most frequent on. For a model that is no classifier, the words."""
        return self._labels.names or self.words

    def __contains__(self, word: str) -> bool:
        return self._word_id(word) >= 0

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """List the words of the dictionary.

        Args:
            include_freq: Give their counts too.
            on_unicode_error: What to do with a word that is not valid UTF-8, as for ``bytes.decode``.

        Returns:
            The words, or ``(words, counts)``.
        """
        words = _decoded(list(self._words.names), on_unicode_error)
        return (words, self._words.counts.copy()) if include_freq else words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """List the labels or, for a model that is no classifier, the words.

        Args:
            include_freq: Give their counts too.
            on_unicode_error: What to do with a label that is not valid UTF-8, as for ``bytes.decode``.

        Returns:
            The labels, or ``(labels, counts)``.
        """
        if not self._labels.names:
            return self.get_words(include_freq, on_unicode_error)
        labels = _decoded(list(self._labels.names), on_unicode_error)
        return (labels, self._labels.counts.copy()) if include_freq else labels

    def get_word_id(self, word: str) -> int:
        """Find a word in the dictionary, where the labels follow the words.

        Args:
            word: The word.

        Returns:
            Its number, or -1.
        """
        return len(self.words) + self._label_ids[word] if word in self._label_ids else self._word_id(word)

    def get_label_id(self, label: str) -> int:
        """Find a label among ``labels``.

        Args:
            label: The label, with its prefix.

        Returns:
            Its number, or -1.
        """
        return self._label_ids.get(label, -1)

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> tuple[list[Any], list[Any]]:
        """Split a line into words and labels.

        Args:
            text: A line without a newline, or a list of them.
            on_unicode_error: Unused: the tokens are pieces of the text.

        Returns:
            ``(words, labels)``, or for a list of lines, a list of each. The words end with ``</s>``, and a label that
            the model does not know is left out.
        """
        if not isinstance(text, str):
            pairs = [self.get_line(line) for line in text]
            return [words for words, _ in pairs], [labels for _, labels in pairs]
        _check_one_line(text)
        tokens = [*TOKEN.findall(text), END_OF_LINE]
        del tokens[tokens.index(END_OF_LINE) + 1 :]
        labels = [token for token in tokens if token in self._label_ids]
        return [token for token in tokens if not (token in labels or token.startswith(self._label_prefix))], labels

    # Vectors

    def get_dimension(self) -> int:
        """Tell the size of the vectors.

        Returns:
            The number of dimensions.
        """
        raise NotImplementedError

    def get_word_vector(self, word: str) -> Array:
        """Look up a word's vector.

        Args:
            word: Any word. One that is not in the dictionary is made from its n-grams, or else is zeros.

        Returns:
            The vector.
        """
        raise NotImplementedError

    def __getitem__(self, word: str) -> Array:
        return self.get_word_vector(word)

    def get_sentence_vector(self, text: str) -> Array:
        """Make a vector for a line.

        Args:
            text: A line without a newline.

        Returns:
            For a classifier, the vector that it classifies. Otherwise the mean of the words' unit vectors.
        """
        _check_one_line(text)
        return self._sentence_vector(text)

    def _sentence_vector(self, text: str) -> Array:
        raise NotImplementedError

    def _nearest(self, signed_words: list[tuple[str, int]], k: int, errors: str) -> list[tuple[float, str]]:
        store = self._word_vectors()
        terms = [(unit(self.get_word_vector(word)), sign) for word, sign in signed_words]
        own_rows = {self._word_id(word) for word, _ in signed_words} - {-1}
        found = queries.nearest(store, queries.make_query(store, terms)._replace(own_rows=own_rows), max(k, 0))
        return list(zip(dict(found).values(), _decoded(list(dict(found)), errors), strict=True))

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Find the words nearest to a word.

        Args:
            word: Any word.
            k: How many to give.
            on_unicode_error: What to do with an answer that is not valid UTF-8, as for ``bytes.decode``.

        Returns:
            ``(cosine, word)`` pairs, from the nearest on.
        """
        return self._nearest([(word, 1)], k, on_unicode_error)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Find the words nearest to A - B + C.

        Args:
            wordA: A word to add, such as Berlin.
            wordB: The word to subtract, such as Germany.
            wordC: Another to add, such as France.
            k: How many answers to give.
            on_unicode_error: What to do with an answer that is not valid UTF-8, as for ``bytes.decode``.

        Returns:
            ``(cosine, word)`` pairs, from the nearest on.
        """
        return self._nearest([(wordA, 1), (wordB, -1), (wordC, 1)], k, on_unicode_error)

    # Classification

    def _checked_k(self, k: int) -> int:
        count = len(self._label_ids)
        if not count:
            raise InputError("This model holds word vectors. Only a supervised model predicts labels")
        if k < 1 and k != -1:
            raise InputError(f"k must be at least 1, or -1 for all labels; got {k}")
        return count if k == -1 or k > count else int(k)

    def _predict_lists(self, lines: Sequence[str], k: int, threshold: float) -> tuple[list[list[str]], list[Array]]:
        all_labels: list[list[str]] = []
        all_probabilities: list[Array] = []
        blocks = (lines[at : at + self._lines_at_a_time] for at in range(0, len(lines), self._lines_at_a_time))
        for found in ordered_map(lambda block: self._predict(block, k, threshold), blocks, self._threads):
            bounds = starts_of(found.sizes).tolist()
            runs = list(map(slice, bounds, bounds[1:]))
            names = list(map(self._labels.names.__getitem__, found.labels.tolist()))
            all_labels += map(names.__getitem__, runs)
            all_probabilities += map(found.probabilities.__getitem__, runs)
        return all_labels, all_probabilities

    def predict(
        self, text: str | Sequence[str], k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[Any, Any]:
        """Find the likeliest labels of a line, or of each of several.

        Args:
            text: A line without a newline, or a list of them, which is much faster than one at a time.
            k: The most labels to give for a line; -1 for all.
            threshold: The least probability of a label that is given.
            on_unicode_error: Unused: a label that is not valid UTF-8 keeps its bytes as surrogates.

        Returns:
            ``(labels, probabilities)`` from the likeliest on, or for a list of lines, a list of each.
        """
        k = self._checked_k(k)
        if isinstance(text, str):
            _check_one_line(text)
            return self._predict_one(text, k, float(threshold))
        lines = list(text)
        for line in lines:
            _check_one_line(line)
        return self._predict_lists(lines, k, threshold)

    def _outcomes(self, path: PathLike, k: int, threshold: float) -> Iterator[tuple[list[str], list[str]]]:
        """(true labels, predicted labels) for each line of a file that has a label that the model knows."""
        k, lines = self._checked_k(k), self._lines_of(path)
        while block := list(itertools.islice(lines, 50_000)):
            unended = [] if block[-1].endswith("\n") else [block.pop()]  # fastText adds no </s> to such a line
            predicted, _ = self._predict_lists([line[:-1] for line in block], k, threshold)
            for line in unended:
                numbers = self._predict([line], k, threshold, line_end="").labels
                predicted.append([self._labels.names[number] for number in numbers.tolist()])
            for line, labels in zip(block + unended, predicted, strict=True):
                if truth := [token for token in TOKEN.findall(line) if token in self._label_ids]:
                    yield truth, labels

    def test(self, path: PathLike, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """Score the classifier on a labelled file.

        Args:
            path: The file. A line without a label that the model knows is not counted.
            k: The most labels to predict for a line; -1 for all.
            threshold: The least probability of a label that is predicted.

        Returns:
            ``(lines, precision, recall)``
        """
        lines = true = predicted = right = 0
        for truth, labels in self._outcomes(path, k, threshold):
            lines += 1
            true += len(truth)
            predicted += len(labels)
            right += sum(label in truth for label in labels)
        return lines, _ratio(right, predicted), _ratio(right, true)

    def test_label(self, path: PathLike, k: int = 1, threshold: float = 0.0) -> dict[str, dict[str, float]]:
        """Score the classifier on a labelled file, label by label.

        Args:
            path: The file.
            k: The most labels to predict for a line; -1 for all.
            threshold: The least probability of a label that is predicted.

        Returns:
            Each label's ``precision``, ``recall`` and ``f1score``; NaN where there is nothing to divide by.
        """
        true, predicted, right = Counter[str](), Counter[str](), Counter[str]()
        for truth, labels in self._outcomes(path, k, threshold):
            true.update(truth)
            predicted.update(labels)
            right.update(label for label in labels if label in truth)
        return {
            label: {
                "precision": _ratio(right[label], predicted[label]),
                "recall": _ratio(right[label], true[label]),
                "f1score": _ratio(2 * right[label], predicted[label] + true[label]),
            }
            for label in self._labels.names
        }

    # Files

    def is_quantized(self) -> bool:
        """Tell whether the model came from a ``.ftz`` file, or has been through ``quantize``.

        Returns:
            True if so.
        """
        return self._quantized

    def quantize(
        self,
        input: PathLike | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """Make a classifier's file small. One that natmal trained is small already, and stays as it is.

        Args:
            input: Unused.
            qout: Unused.
            cutoff: Keep only this many of the rows of words and n-grams, the longest; 0 for all.
            retrain: Unused.
            epoch: Unused.
            lr: Unused.
            thread: Unused.
            verbose: Unused.
            dsub: How many numbers share a byte, from 1 to 8.
            qnorm: Unused: each row's length is always kept.
        """
        if not self._label_ids:
            raise InputError("Only a supervised model can be quantized. For word vectors, use natmal.compress")
        self._shrink(cutoff, bits=max(8 // max(dsub, 1), 1))
        self._quantized = True

    def _shrink(self, rows: int, bits: int) -> None:
        raise NotImplementedError

    def save_model(self, path: Target) -> None:
        """Write the model to a file that ``load_model`` and ``natmal.load`` open.

        Word vectors, and a classifier from a ``.bin`` file, are written in fastText's own format. A classifier that
        natmal trained, or a quantized one, is written as a ``.natmal`` file, whatever its name.

        Args:
            path: A path or a binary stream.
        """
        raise NotImplementedError
