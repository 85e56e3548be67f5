"""Scoring word vectors on word pairs, analogies and sentence pairs."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from natmal.arrays import Array, unit
from natmal.errors import InputError
from natmal.files import PathLike
from natmal.metrics import wordsets
from natmal.metrics.wordsets import Pair, Question
from natmal.search.index import CosineIndex
from natmal.text import normalise

if TYPE_CHECKING:
    from natmal.models.keyedvectors import KeyedVectors

_NEAREST = 5  # the first of these that is not in the question is the answer


class Finder:
    """Finds a test's words among the most frequent keys. Of keys that differ only in case, the first counts."""

    def __init__(self, wv: "KeyedVectors", restrict_vocab: int | None, case_insensitive: bool) -> None:
        self.wv, self.size = wv, len(wv.index_to_key[:restrict_vocab])
        self.fold: Callable[[str], str] = (lambda word: normalise(word).upper()) if case_insensitive else normalise
        self.spellings = [self.fold(str(key)) for key in wv.index_to_key[: self.size]]
        self._rows = dict(zip(reversed(self.spellings), range(self.size - 1, -1, -1), strict=True))

    def knows(self, *words: str) -> bool:
        return all(self.fold(word) in self._rows for word in words)

    def units(self, words: Sequence[str]) -> Array:
        """Unit vectors: composed for a word that is not known, and zeros if that cannot be done."""
        distinct = {word: at for at, word in enumerate(dict.fromkeys(words))}
        vectors = np.zeros((len(distinct), self.wv.vector_size), np.float32)
        for word, at in distinct.items():
            row = self._rows.get(self.fold(word))
            if row is not None:
                vectors[at] = self.wv[self.wv.index_to_key[row]]
            elif composed := self.wv.compose(word):
                vectors[at] = composed.vector
        return unit(vectors)[np.array([distinct[word] for word in words], np.intp)]

    def cosines(self, pairs: Sequence[Pair]) -> Array:
        return (self.units([pair.first for pair in pairs]) * self.units([pair.second for pair in pairs])).sum(axis=1)

    def _multiplied(self, a: Array, b: Array, c: Array) -> Iterable[Array]:
        words = unit(self.wv.vectors[: self.size]).T
        step = (1 << 22) // self.size + 1
        for at in range(0, len(a), step):
            to_a, to_b, to_c = ((1 + each[at : at + step] @ words) / 2 for each in (a, b, c))
            scores = -to_b * to_c / (to_a + 1e-6)
            best = np.argpartition(scores, min(_NEAREST + 3, self.size) - 1, axis=1)[:, : _NEAREST + 3]
            yield from np.take_along_axis(best, np.argsort(np.take_along_axis(scores, best, 1), axis=1), 1)

    def solves(self, questions: Sequence[Question], multiply: bool = False) -> list[bool]:
        a, b, c = (self.units([question[at] for question in questions]) for at in range(3))
        if multiply:
            nearest = self._multiplied(a, b, c)
        else:
            nearest = CosineIndex(self.wv.vectors[: self.size]).nearest(unit(b + c - a), _NEAREST + 3)[0]
        solved = []
        for question, rows in zip(questions, nearest, strict=True):
            *given, expected = map(self.fold, question)
            solved.append(
                next((word for row in rows.tolist() if (word := self.spellings[row]) not in given), None) == expected
            )
        return solved


def correlations(scores: Sequence[float], cosines: Array) -> tuple[Any, Any]:
    from scipy import stats

    return stats.pearsonr(scores, cosines.astype(np.float64)), stats.spearmanr(scores, cosines)


def _spearman(pairs: Sequence[Pair], cosines: Array) -> float | None:
    scores = [pair.score for pair in pairs]
    return float(correlations(scores, cosines)[1][0]) if len(set(scores)) > 1 and np.ptp(cosines) else None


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
    if wordsets.holds_analogies(path, encoding):
        return _analogies(Finder(wv, restrict_vocab, True), wordsets.read_analogies(path, encoding))
    pairs = wordsets.read_pairs(path, encoding=encoding)
    if sum(" " in pair.first for pair in pairs) > len(pairs) / 2:
        return _sentence_pairs(wv, pairs)
    return _word_pairs(Finder(wv, restrict_vocab, True), pairs)


def gensim_analogies(
    finder: Finder, path: PathLike, dummy4unknown: bool, function: str
) -> tuple[float, list[dict[str, Any]]]:
    if function not in ("most_similar", "most_similar_cosmul"):
        raise InputError(f"similarity_function must be 'most_similar' or 'most_similar_cosmul'; got {function!r}")
    sections = wordsets.read_analogies(path)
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
    cosines = np.append(finder.cosines(known), np.zeros(len(unknown)))
    return *correlations([pair.score for pair in known + unknown], cosines), 100 * (1 - len(known) / len(pairs))
