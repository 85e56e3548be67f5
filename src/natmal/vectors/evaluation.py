"""Scoring word vectors on word pairs, analogies and sentence pairs."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from natmal._support.arrays import Array, unit
from natmal._support.files import PathLike
from natmal.readers import word_sets
from natmal.readers.word_sets import Pair, Question
from natmal.text import normalise
from natmal.vectors.embedding import embed
from natmal.vectors.lookup import compose
from natmal.vectors.store import VectorStore

_COSINES_AT_A_TIME = 1 << 26


def _upper_case(word: str) -> str:
    return normalise(word).upper()


class Examinee:
    """The most frequent keys of a store, as an evaluation set sees them.

    Of keys that differ only in letter case, the first stands for all.

    Attributes:
        fold: Turns a word into the spelling by which it is compared.
    """

    def __init__(self, store: VectorStore, restrict_vocab: int | None, case_insensitive: bool) -> None:
        self._store = store
        fold = _upper_case if case_insensitive else normalise
        self.fold = cache(fold)
        keys = list(map(str, store.index_to_key[:restrict_vocab]))
        self._spellings = fold("\n".join(keys)).split("\n")
        if len(self._spellings) != len(keys):  # a key holds a line break
            self._spellings = list(map(fold, keys))
        self._first_rows = dict(zip(reversed(self._spellings), reversed(range(len(keys))), strict=True))

    def _later_rows(self) -> dict[str, list[int]]:
        later: dict[str, list[int]] = {}
        if len(self._first_rows) < len(self._spellings):
            for row, spelling in enumerate(self._spellings):
                if self._first_rows[spelling] != row:
                    later.setdefault(spelling, []).append(row)
        return later

    def knows(self, *words: str) -> bool:
        return all(map(self._first_rows.__contains__, map(self.fold, words)))

    def _unit_vectors(self, words: Sequence[str]) -> Array:
        """Composed for a word that is not known, and zeros if that cannot be done."""
        places = {word: at for at, word in enumerate(dict.fromkeys(words))}
        rows = np.array([self._first_rows.get(self.fold(word), -1) for word in places], np.intp)
        vectors = np.zeros((len(places), self._store.vector_size), np.float32)
        vectors[rows >= 0] = self._store.vectors_of(self._store.keys_at(rows[rows >= 0]))
        for word, row in zip(places, rows.tolist(), strict=True):
            if row < 0 and (composed := compose(self._store, word)):
                vectors[places[word]] = composed.vector
        return unit(vectors)[np.array([places[word] for word in words], np.intp)]

    def cosines(self, pairs: Sequence[Pair]) -> Array:
        vectors = self._unit_vectors([word for pair in pairs for word in (pair.first, pair.second)])
        return np.vecdot(vectors[::2], vectors[1::2])

    def _groups(self, questions: Sequence[Question]) -> Iterator[tuple[list[Question], list[str]]]:
        """Runs of questions, each with its distinct given words, whose cosines with all keys fit in memory."""
        group: list[Question] = []
        words: dict[str, None] = {}
        for question in questions:
            group.append(question)
            words.update(dict.fromkeys(question[:3]))
            if len(words) * len(self._spellings) >= _COSINES_AT_A_TIME:
                yield group, list(words)
                group, words = [], {}
        yield group, list(words)

    def solves(self, questions: Sequence[Question], cosmul: bool = False) -> list[bool]:
        """Questions repeat a few words, so each word's cosines are worked out once and then combined."""
        index, later_rows, solved = self._store.index(), self._later_rows(), []
        for group, words in self._groups(questions):
            matrix = index.cosine_matrix(self._unit_vectors(words), 0, len(self._spellings))
            cosines = dict(zip(words, matrix, strict=True))
            for *given, expected in group:
                a, b, c = map(cosines.__getitem__, given)
                scores = (1 + b) * (1 + c) / (1 + a + 2e-6) if cosmul else b + c - a
                for spelling in self._first_rows.keys() & map(self.fold, given):
                    scores[[self._first_rows[spelling], *later_rows.get(spelling, ())]] = -np.inf
                best = scores.argmax()
                solved.append(bool(scores[best] > -np.inf) and self._spellings[best] == self.fold(expected))
        return solved


def _ranks(values: Array) -> Array:
    """Equal values share their mean rank. Importing SciPy's statistics would double the time of ``natmal eval``."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places]


def _spearman(pairs: Sequence[Pair], cosines: Array) -> float | None:
    scores = np.array([pair.score for pair in pairs])
    if len(set(scores)) < 2 or not np.ptp(cosines) > 0:
        return None
    return float(np.corrcoef(_ranks(scores), _ranks(cosines))[0, 1])


def _share(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None


def _score_analogies(examinee: Examinee, sections: dict[str, list[Question]]) -> dict[str, Any]:
    questions = [question for section in sections.values() for question in section]
    answerable = [question for question in questions if examinee.knows(question[3])]
    solved = dict(zip(answerable, examinee.solves(answerable), strict=True))

    def summary(some: list[Question]) -> dict[str, Any]:
        known = [solved[question] for question in some if examinee.knows(*question)]
        return {
            "total": len(some),
            "coverage": len(known) / len(some),
            "accuracy": _share([solved.get(question, False) for question in some]),
            "accuracy_known": _share(known),
        }

    by_section = {name: summary(some) for name, some in sections.items()}
    return {"task": "analogies", **summary(questions), "sections": by_section}


def _score_word_pairs(examinee: Examinee, pairs: list[Pair]) -> dict[str, Any]:
    cosines = examinee.cosines(pairs)
    known = [at for at, pair in enumerate(pairs) if examinee.knows(pair.first, pair.second)]
    return {
        "task": "word pairs",
        "total": len(pairs),
        "coverage": len(known) / len(pairs),
        "spearman": _spearman(pairs, cosines),
        "spearman_known": _spearman([pairs[at] for at in known], cosines[known]),
    }


def _score_sentence_pairs(store: VectorStore, pairs: list[Pair]) -> dict[str, Any]:
    texts = [text for pair in pairs for text in (pair.first, pair.second)]
    vectors = unit(embed(store, texts, weighted=True))
    cosines = np.vecdot(vectors[::2], vectors[1::2])
    cut = store.tokenizer or str.split
    coverage = _share([store.row_of(token) >= 0 for text in texts for token in cut(text)])
    return {"task": "sentence pairs", "total": len(pairs), "coverage": coverage, "spearman": _spearman(pairs, cosines)}


def evaluate(store: VectorStore, path: PathLike, restrict_vocab: int | None, encoding: str | None) -> dict[str, Any]:
    """Score on a file of word pairs, analogies or sentence pairs, whichever it is."""
    file = word_sets.read_set(path, encoding)
    if word_sets.holds_analogies(file):
        return _score_analogies(Examinee(store, restrict_vocab, True), word_sets.analogies_in(file))
    pairs = word_sets.pairs_in(file)
    if sum(" " in pair.first for pair in pairs) > len(pairs) / 2:
        return _score_sentence_pairs(store, pairs)
    return _score_word_pairs(Examinee(store, restrict_vocab, True), pairs)
