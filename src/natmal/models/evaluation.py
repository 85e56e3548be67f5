"""Scoring word vectors on word pairs, analogies and sentence pairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from natmal._support.arrays import Array, unit
from natmal._support.files import PathLike
from natmal.errors import InputError
from natmal.readers import word_sets as wordsets
from natmal.readers.word_sets import Pair, Question
from natmal.text import normalise

if TYPE_CHECKING:
    from natmal.models.keyedvectors import KeyedVectors

_COSINES_AT_A_TIME = 1 << 26


class Finder:
    """Finds a test's words among the most frequent keys. Of keys that differ only in case, the first counts."""

    def __init__(self, wv: "KeyedVectors", restrict_vocab: int | None, case_insensitive: bool) -> None:
        self.wv, self.size = wv, len(wv.index_to_key[:restrict_vocab])
        fold: Callable[[str], str] = (lambda word: normalise(word).upper()) if case_insensitive else normalise
        self.fold = cache(fold)
        keys = [*map(str, wv.index_to_key[: self.size])]
        self.spellings = fold("\n".join(keys)).split("\n")
        if len(self.spellings) != self.size:  # a key holds a line break
            self.spellings = [*map(fold, keys)]
        self._rows = dict(zip(reversed(self.spellings), range(self.size - 1, -1, -1), strict=True))

    @cached_property
    def _later_rows(self) -> dict[str, list[int]]:
        later: dict[str, list[int]] = {}
        for row, spelling in enumerate(self.spellings):
            if self._rows[spelling] != row:
                later.setdefault(spelling, []).append(row)
        return later

    def knows(self, *words: str) -> bool:
        return all(map(self._rows.__contains__, map(self.fold, words)))

    def units(self, words: Sequence[str]) -> Array:
        """Unit vectors: composed for a word that is not known, and zeros if that cannot be done."""
        distinct = {word: at for at, word in enumerate(dict.fromkeys(words))}
        vectors = np.zeros((len(distinct), self.wv.vector_size), np.float32)
        rows = {
            at: self._rows[spelling] for at, spelling in enumerate(map(self.fold, distinct)) if spelling in self._rows
        }
        vectors[[*rows]] = self.wv[[self.wv.index_to_key[row] for row in rows.values()]]
        for word, at in distinct.items():
            if at not in rows and (composed := self.wv.compose(word)):
                vectors[at] = composed.vector
        return unit(vectors)[np.array([distinct[word] for word in words], np.intp)]

    def cosines(self, pairs: Sequence[Pair]) -> Array:
        units = self.units([word for pair in pairs for word in pair[:2]])
        return np.vecdot(units[::2], units[1::2])

    def _groups(self, questions: Sequence[Question]) -> Iterator[tuple[list[Question], list[str]]]:
        """Runs of questions, each with its distinct given words, whose cosines with all keys fit in memory."""
        run: list[Question] = []
        words: dict[str, None] = {}
        for question in questions:
            run.append(question)
            words.update(dict.fromkeys(question[:3]))
            if len(words) * self.size >= _COSINES_AT_A_TIME:
                yield run, list(words)
                run, words = [], {}
        yield run, list(words)

    def solves(self, questions: Sequence[Question], multiply: bool = False) -> list[bool]:
        """Questions repeat a few words, so each word's cosines are worked out once and then combined."""
        index, solved = self.wv._index, []
        for run, words in self._groups(questions):
            cosines = dict(zip(words, index.cosines(self.units(words), 0, self.size), strict=True))
            for *given, expected in run:
                a, b, c = map(cosines.__getitem__, given)
                scores = (1 + b) * (1 + c) / (1 + a + 2e-6) if multiply else b + c - a
                for spelling in self._rows.keys() & map(self.fold, given):
                    scores[[self._rows[spelling], *self._later_rows.get(spelling, ())]] = -np.inf
                best = scores.argmax()
                solved.append(bool(scores[best] > -np.inf) and self.spellings[best] == self.fold(expected))
        return solved


def _ranks(values: Array) -> Array:
    """Equal values share their mean rank. SciPy's statistics would take a second to import."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places]


def _spearman(pairs: Sequence[Pair], cosines: Array) -> float | None:
    scores = np.array([pair.score for pair in pairs])
    if len(set(scores)) < 2 or not np.ptp(cosines) > 0:
        return None
    return float(np.corrcoef(_ranks(scores), _ranks(cosines))[0, 1])


def _share(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None


def _analogies(finder: Finder, sections: dict[str, list[Question]]) -> dict[str, Any]:
    questions = [question for section in sections.values() for question in section]
    answerable = [question for question in questions if finder.knows(question[3])]
    solved = dict(zip(answerable, finder.solves(answerable), strict=True))

    def summary(some: list[Question]) -> dict[str, Any]:
        known = [solved[question] for question in some if finder.knows(*question)]
        everything = _share([solved.get(question, False) for question in some])
        return {
            "total": len(some),
            "coverage": len(known) / len(some),
            "accuracy": everything,
            "accuracy_known": _share(known),
        }

    return {
        "task": "analogies",
        **summary(questions),
        "sections": {name: summary(some) for name, some in sections.items()},
    }


def _word_pairs(finder: Finder, pairs: list[Pair]) -> dict[str, Any]:
    cosines, known = (
        finder.cosines(pairs),
        [at for at, pair in enumerate(pairs) if finder.knows(pair.first, pair.second)],
    )
    return {
        "task": "word pairs",
        "total": len(pairs),
        "coverage": len(known) / len(pairs),
        "spearman": _spearman(pairs, cosines),
        "spearman_known": _spearman([pairs[at] for at in known], cosines[known]),
    }


def _sentence_pairs(wv: "KeyedVectors", pairs: list[Pair]) -> dict[str, Any]:
    texts = [text for pair in pairs for text in (pair.first, pair.second)]
    vectors, cut = unit(wv.embed(texts, weighted=True)), wv.tokenizer or str.split
    coverage = _share([wv.has_index_for(token) for text in texts for token in cut(text)])
    cosines = (vectors[::2] * vectors[1::2]).sum(axis=1)
    return {"task": "sentence pairs", "total": len(pairs), "coverage": coverage, "spearman": _spearman(pairs, cosines)}


def evaluate(wv: "KeyedVectors", path: PathLike, restrict_vocab: int | None, encoding: str | None) -> dict[str, Any]:
    if wordsets.holds_analogies(file := wordsets.read_set(path, encoding)):
        return _analogies(Finder(wv, restrict_vocab, True), wordsets.analogies_in(file))
    pairs = wordsets.pairs_in(file)
    if sum(" " in pair.first for pair in pairs) > len(pairs) / 2:
        return _sentence_pairs(wv, pairs)
    return _word_pairs(Finder(wv, restrict_vocab, True), pairs)


def gensim_analogies(
    finder: Finder, path: PathLike, dummy4unknown: bool, function: str
) -> tuple[float, list[dict[str, Any]]]:
    if function not in ("most_similar", "most_similar_cosmul"):
        raise InputError(f"similarity_function must be 'most_similar' or 'most_similar_cosmul'; got {function!r}")
    sections = wordsets.analogies_in(wordsets.read_set(path))
    known = [question for section in sections.values() for question in section if finder.knows(*question)]
    solved = dict(zip(known, finder.solves(known, function.endswith("cosmul")), strict=True))
    results: list[dict[str, Any]] = []
    for name, questions in [
        *sections.items(),
        ("Total accuracy", [q for section in sections.values() for q in section]),
    ]:
        results.append({"section": name, "correct": [], "incorrect": []})
        for question in questions:
            if question in solved or dummy4unknown:
                results[-1]["correct" if solved.get(question) else "incorrect"].append(
                    tuple(map(finder.fold, question))
                )
    right, wrong = len(results[-1]["correct"]), len(results[-1]["incorrect"])
    return right / max(right + wrong, 1), results


def gensim_word_pairs(finder: Finder, pairs: list[Pair], dummy4unknown: bool) -> tuple[Any, Any, float]:
    known = [pair for pair in pairs if finder.knows(pair.first, pair.second)]
    unknown = [pair for pair in pairs if not finder.knows(pair.first, pair.second)] if dummy4unknown else []
    if len(known) + len(unknown) < 2:
        raise InputError(f"Only {len(known)} of the {len(pairs)} pairs are in the vocabulary")
    from scipy import stats  # gensim's results hold p-values too

    sides = np.array([pair.score for pair in known + unknown]), np.append(finder.cosines(known), np.zeros(len(unknown)))
    return stats.pearsonr(*sides), stats.spearmanr(*sides), 100 * (1 - len(known) / len(pairs))
