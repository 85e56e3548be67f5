"""Tracing a prepared text's characters back to the raw text."""

from collections.abc import Callable

from natmal.errors import UnsupportedError
from natmal.text.cleaning import pattern, without_invisible
from natmal.text.simple import CHARACTER


def _size(text: str) -> int:
    return len("".join(text.split()))


def origins(text: str, prepare: Callable[[str], str]) -> list[tuple[int, int]]:
    """For each character of ``prepare(text)`` that is not whitespace, its start and end in ``text``.

    Once the invisible characters are gone, letters are composed only within a grapheme. So each grapheme is prepared
    on its own, and all that comes of it has its place.
    """
    prepared = prepare(text)
    if prepared == text:
        return [(at, at + 1) for at, character in enumerate(text) if not character.isspace()]
    places: list[tuple[int, int]] = []
    end = 0
    for grapheme in pattern(CHARACTER).findall(without_invisible(text)):
        characters = "".join(grapheme.split())
        if characters:
            start = text.index(characters[0], end)
            for character in characters:
                end = text.index(character, end) + 1
            places += [(start, end)] * _size(prepare(characters))
    if len(places) != _size(prepared):
        raise UnsupportedError("This tokenizer's prepare() rewrites the text, so its tokens have no offsets")
    return places
