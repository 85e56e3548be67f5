"""Tracing a prepared text's characters back to the raw text."""

from collections.abc import Callable

from natmal.text.cleaning import pattern
from natmal.text.simple import CHARACTER


def origins(text: str, prepare: Callable[[str], str]) -> list[tuple[int, int]]:
    """For each character of ``prepare(text)`` that is not whitespace, its start and end in ``text``.

    Composing letters and removing invisible ones happen within a grapheme, so each is prepared on its own.
    """
    if prepare(text) == text:
        return [(at, at + 1) for at, character in enumerate(text) if not character.isspace()]
    places: list[tuple[int, int]] = []
    for grapheme in pattern(CHARACTER).finditer(text):
        places += [grapheme.span() for character in prepare(grapheme[0]) if not character.isspace()]
    return places
