"""The results of evaluating word vectors, in the shapes that gensim gives them."""

from typing import Any

import numpy as np

from natmal.errors import InputError
from natmal.readers.word_sets import Pair, Question
from natmal.vectors.evaluation import Examinee


def analogy_scores(
    examinee: Examinee, sections: dict[str, list[Question]], unknown_is_wrong: bool, similarity_function: str
) -> tuple[float, list[dict[str, Any]]]:
    """The accuracy, and each section's correct and incorrect questions. The last section is the total."""
    if similarity_function not in ("most_similar", "most_similar_cosmul"):
        raise InputError(
            f"similarity_function must be 'most_similar' or 'most_similar_cosmul'; got {similarity_function!r}"
        )
    questions = [question for section in sections.values() for question in section]
    known = [question for question in questions if examinee.knows(*question)]
    solved = dict(zip(known, examinee.solves(known, similarity_function == "most_similar_cosmul"), strict=True))
    results = []
    for name, some in [*sections.items(), ("Total accuracy", questions)]:
        result: dict[str, Any] = {"section": name, "correct": [], "incorrect": []}
        for question in some:
            if question in solved or unknown_is_wrong:
                outcome = "correct" if solved.get(question) else "incorrect"
                result[outcome].append(tuple(map(examinee.fold, question)))
        results.append(result)
    right, wrong = len(results[-1]["correct"]), len(results[-1]["incorrect"])
    return right / max(right + wrong, 1), results


def word_pair_scores(examinee: Examinee, pairs: list[Pair], unknown_is_zero: bool) -> tuple[Any, Any, float]:
    """SciPy's Pearson and Spearman results, and the percentage of pairs with an unknown word."""
    known = [pair for pair in pairs if examinee.knows(pair.first, pair.second)]
    unknown = [pair for pair in pairs if not examinee.knows(pair.first, pair.second)] if unknown_is_zero else []
    if len(known) + len(unknown) < 2:
        raise InputError(f"Only {len(known)} of the {len(pairs)} pairs are in the vocabulary")
    from scipy import stats

    scores = np.array([pair.score for pair in known + unknown])
    cosines = np.append(examinee.cosines(known), np.zeros(len(unknown)))
    return stats.pearsonr(scores, cosines), stats.spearmanr(scores, cosines), 100 * (1 - len(known) / len(pairs))
