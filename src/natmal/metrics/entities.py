"""How well sequences were tagged."""

import itertools
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from natmal.readers.tagged.schemes import entities, marks_entities, with_types

__all__ = ["entities", "marks_entities", "report"]

Tags = Sequence[Sequence[Hashable]]
Items = set[tuple[Hashable, ...]]  # each says where a tag or entity is, and ends with its name


def _scores(hits: int, true: int, predicted: int) -> dict[str, float]:
    return {
        "precision": hits / max(predicted, 1),
        "recall": hits / max(true, 1),
        "f1": 2 * hits / max(true + predicted, 1),
        "count": true,
    }


def _scores_by_name(true_items: Items, predicted_items: Items) -> dict[Hashable, dict[str, float]]:
    hits, true, predicted = (
        Counter(item[-1] for item in items) for items in (true_items & predicted_items, true_items, predicted_items)
    )
    return {name: _scores(hits[name], true[name], predicted[name]) for name in sorted(true | predicted, key=str)}


def _tag_items(sentences: Tags) -> Items:
    return {(row, at, tag) for row, tags in enumerate(sentences) for at, tag in enumerate(tags)}


def _entity_items(sentences: Tags) -> Items:
    return {(row, *entity) for row, tags in enumerate(sentences) for entity in entities(tags)}


def report(truth: Tags, predicted: Tags) -> dict[str, Any]:
    """Accuracy and scores by tag; or, for tags that mark entities, by the entities' types.

    An entity counts only if its type and both of its ends are right. The two sides may spell their scheme differently.
    """
    has_entities = any(marks_entities(itertools.chain.from_iterable(side)) for side in (truth, predicted))
    if has_entities:
        true_tags, predicted_tags = (_tag_items([*map(with_types, side)]) for side in (truth, predicted))
    else:
        true_tags, predicted_tags = _tag_items(truth), _tag_items(predicted)
    accuracy = len(true_tags & predicted_tags) / max(len(true_tags), 1)
    result = {"sentences": len(truth), "tokens": len(true_tags), "accuracy": accuracy}
    if not has_entities:
        return {**result, "tags": _scores_by_name(true_tags, predicted_tags)}
    true_entities, predicted_entities = _entity_items(truth), _entity_items(predicted)
    overall = _scores(len(true_entities & predicted_entities), len(true_entities), len(predicted_entities))
    entity_scores = {f"entity_{name}": overall[name] for name in ("precision", "recall", "f1")}
    return {**result, **entity_scores, "entities": _scores_by_name(true_entities, predicted_entities)}
