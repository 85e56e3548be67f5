"""How well sequences were tagged."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_PREFIXED = re.compile(r"([BIESLU])[-_](.+)|([BI])")
_SUFFIXED = re.compile(r"(.+)[-_]([BI])")  # PER_B, as Korean corpora often have it


def _parsed(tag: Any) -> tuple[str, str]:
    """(place in an entity, its type); no place for a tag outside one."""
    if match := _PREFIXED.fullmatch(str(tag)):
        return match[1] or match[3], match[2] or ""
    return (match[2], match[1]) if (match := _SUFFIXED.fullmatch(str(tag))) else ("", "")


def marks_entities(tags: Iterable[Any]) -> bool:
    """Whether these are BIO or BIOES tags: all but one, the outside, have a place."""
    places = [_parsed(tag)[0] for tag in set(tags)]
    return any(places) and places.count("") <= 1


def entities(tags: Sequence[Any]) -> Iterator[tuple[int, int, str]]:
    """(first token, the one after the last, type). As in conlleval, an I that follows nothing begins an entity."""
    start, open_type = 0, None
    for at, (place, kind) in enumerate([*map(_parsed, tags), ("", "")]):
        if open_type is not None and (place not in ("I", "E", "L") or kind != open_type):
            yield start, at, open_type
            open_type = None
        if place and open_type is None:
            start, open_type = at, kind
        if place in ("E", "L", "S", "U"):
            yield start, at + 1, kind
            open_type = None


def _row(hits: int, wanted: int, given: int) -> dict[str, Any]:
    precision, recall = hits / max(given, 1), hits / max(wanted, 1)
    return {"precision": precision, "recall": recall, "f1": 2 * hits / max(wanted + given, 1), "count": wanted}


def _table(truth: set[tuple[Any, ...]], predicted: set[tuple[Any, ...]]) -> dict[Any, dict[str, Any]]:
    """By the last field of each item."""
    hits, wanted, given = (Counter(item[-1] for item in items) for items in (truth & predicted, truth, predicted))
    return {name: _row(hits[name], wanted[name], given[name]) for name in sorted(wanted | given, key=str)}


def report(truth: Sequence[Sequence[Any]], predicted: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """An entity counts only if its type and both of its ends are right."""
    wanted, given = (
        {(row, at, tag) for row, tags in enumerate(rows) for at, tag in enumerate(tags)} for rows in (truth, predicted)
    )
    result = {"sentences": len(truth), "tokens": len(wanted), "accuracy": len(wanted & given) / max(len(wanted), 1)}
    if not marks_entities(tag for *_, tag in wanted | given):
        return {**result, "tags": _table(wanted, given)}
    wanted_entities, given_entities = (
        {(row, *entity) for row, tags in enumerate(rows) for entity in entities(tags)} for rows in (truth, predicted)
    )
    overall = _row(len(wanted_entities & given_entities), len(wanted_entities), len(given_entities))
    scores = {f"entity_{name}": overall[name] for name in ("precision", "recall", "f1")}
    return {**result, **scores, "entities": _table(wanted_entities, given_entities)}
