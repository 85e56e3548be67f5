"""What the page shows of a classifier."""

import re
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal.tasks.examples import label_sets

_MOST_CLASSES = 40  # the most frequent ones
_MISTAKES, _IN_A_CELL, _MOST_EXPLAINED = 25, 8, 400
_LONGEST_SHOWN = 3000  # characters
_CANDIDATES, _FEATURES = 5000, 12


def _written(row: Any, number: int) -> str:
    if isinstance(row, np.ndarray) and row.dtype.kind not in "OU":
        return f"Row {number}"
    return " ∥ ".join(row) if isinstance(row, list | tuple | np.ndarray) and isinstance(row[0], str) else str(row)


def _pieces(text: str, drivers: list[str]) -> list[str]:
    """Plain and driving stretches in turn."""
    text = " ".join(text.split())
    text = text[:_LONGEST_SHOWN] + " …" * (len(text) > _LONGEST_SHOWN)
    return re.split(rf"(?<!\S)({'|'.join(map(re.escape, drivers))})(?!\S)", text) if drivers else [text]


def top_features(classifier: Any, texts: list[Any]) -> list[dict[str, Any]]:
    """For each label, the frequent words that speak most for it, each on its own."""
    counts = Counter(word for number, row in enumerate(texts) for word in _written(row, number).split())
    common = [word for word, count in counts.most_common(_CANDIDATES) if count > 2 or len(counts) < _CANDIDATES]
    words = common or [*map(str, classifier.wv.index_to_key[:_CANDIDATES] if hasattr(classifier, "wv") else ())]
    if not words:
        return []
    chances = classifier.predict_proba([("", word) if classifier.pairs_ else word for word in words])
    odds = np.log(chances.clip(min=1e-15) / (1 - chances).clip(min=1e-15))
    return [
        {"label": label, "words": [[words[at], column[at]] for at in np.argsort(-column, kind="stable")[:_FEATURES]]}
        for label, column in zip(classifier.classes_.tolist()[:_MOST_CLASSES], odds.T, strict=False)
    ]


def errors(classifier: Any, rows: list[Any], chances: Array, labels: Any) -> dict[str, Any]:
    """The confusion matrix with some rows of each cell, and the most confident mistakes."""
    guesses, _ = label_sets(classifier.labels_of(chances), len(rows))
    truth, guessed = (
        [", ".join(sorted(map(str, row))) or "none" for row in sets]
        for sets in (label_sets(labels, len(rows))[0], guesses)
    )
    confidence = np.maximum(chances, 1 - chances).min(axis=1) if classifier.multi_label_ else chances.max(axis=1)
    order, cells = np.argsort(-confidence, kind="stable").tolist(), defaultdict[tuple[str, str], list[int]](list)
    for row in order:
        cells[truth[row], guessed[row]].append(row)
    names = sorted(name for name, _ in (Counter(truth) + Counter(guessed)).most_common(_MOST_CLASSES))
    mistakes = [row for row in order if truth[row] != guessed[row]][:_MISTAKES]
    ranked = ((rank, row) for a in names for b in names for rank, row in enumerate(cells[a, b][:_IN_A_CELL]))
    examples: dict[int, Any] = {}
    for row in dict.fromkeys([*mistakes, *(row for _, row in sorted(ranked))]):
        explained = classifier.takes == "text" and len(examples) < _MOST_EXPLAINED
        drivers = [word for word, _ in classifier.explain(rows[row], 3)] if explained else []
        pieces = _pieces(_written(rows[row], row), drivers)
        examples[row] = {"pieces": pieces, "truth": truth[row], "guess": guessed[row], "chance": confidence[row]}
    matrix = [[{"count": len(cells[a, b]), "rows": cells[a, b][:_IN_A_CELL]} for b in names] for a in names]
    return {"names": names, "matrix": matrix, "mistakes": mistakes, "examples": examples}
