"""Words that are spelled like a given one."""

import difflib
from collections.abc import Sequence
from typing import Any

from natmal.text import normalise
from natmal.text.hangul import to_jamo

_MOST_COMPARED = 20_000


def close_spellings(word: Any, vocabulary: Sequence[Any], count: int = 5) -> list[str]:
    """Compared letter by letter, so that a wrong jamo is a small difference. Earlier words win ties."""
    if not isinstance(word, str) or not 0 < len(word) < 100:
        return []
    word = normalise(word).lower()
    characters = set(word)
    near = [key for key in vocabulary if isinstance(key, str) and abs(len(key) - len(word)) <= 2]
    shared = {key: len(characters.intersection(key.lower())) for key in near}
    likely = sorted(near, key=shared.__getitem__, reverse=True)[:_MOST_COMPARED]
    matcher = difflib.SequenceMatcher(b=to_jamo(word))
    scores = {}
    for key in likely:
        matcher.set_seq1(to_jamo(key.lower()))
        if matcher.quick_ratio() >= 0.65 and (score := matcher.ratio()) >= 0.65:
            scores[key] = score
    return sorted(scores, key=scores.__getitem__, reverse=True)[:count]
