"""Making raw text fit to be cut: valid, composed, and without characters that no reader can see."""

import itertools
import re
import unicodedata
from functools import cache
from typing import Any

# Unicode's default-ignorable characters: zero-width spaces and joiners, soft hyphens, direction marks, selectors, tags.
_INVISIBLE = (
    "\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f"
    "\ufeff\uffa0\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e01ef"
)
HANGUL_FILLER = "\u3164"  # a letter that is drawn as a space
_ANY_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_ANY_BLANK = re.compile(f"[{_INVISIBLE}{HANGUL_FILLER}]")
_BLANK_WORD = re.compile(rf"(?<!\S){_ANY_BLANK.pattern}+(?!\S)")
_PART_OF_AN_EMOJI = (
    r"\p{Extended_Pictographic}\ufe0f?\p{Emoji_Modifier}?\u200d(?=\p{Extended_Pictographic})"
    r"|\p{Extended_Pictographic}\ufe0f"
    r"|\U0001f3f4[\U000e0020-\U000e007f]+"  # the flag of a region, such as Scotland
)
# Thai, Lao, Khmer and Burmese part their words with a zero-width space.
_STANDS_FOR_A_SPACE = r"(?<=\p{Line_Break=SA})\u200b"

_MANY_MARKS = 1000
_SAMPLED_RUN_OF_MARKS = re.compile(r"[^\w\s]{10}")  # what such a run leaves in a sample of the characters
_LONG_RUN_OF_MARKS = re.compile(rf"(?<![^\w\s])[^\w\s]{{{_MANY_MARKS},}}")


@cache
def pattern(source: str) -> Any:
    """A compiled pattern of the ``regex`` package, which knows Unicode's properties and is slow to import."""
    import regex

    return regex.compile(source)


def without_invisible(text: str) -> str:
    """The text as a reader sees it. Emoji keep the joiners and selectors that they are made with."""
    if not _ANY_INVISIBLE.search(text):
        return text
    spaced = pattern(_STANDS_FOR_A_SPACE).sub(" ", text)
    return pattern(f"({_PART_OF_AN_EMOJI})|[{_INVISIBLE}]").sub(r"\1", spaced)


def without_invisible_words(text: str) -> str:
    """The text without any space-separated word that is wholly invisible."""
    return _BLANK_WORD.sub("", text) if _ANY_BLANK.search(text) else text


def _in_canonical_order(run: re.Match[str]) -> str:
    characters = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    groups = itertools.groupby(characters, key=lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def with_marks_sorted(text: str) -> str:
    """An equivalent text that can be normalised in linear time: Python sorts combining marks by insertion."""
    if len(text) < _MANY_MARKS or not _SAMPLED_RUN_OF_MARKS.search(text[:: _MANY_MARKS // 10]):
        return text
    if unicodedata.is_normalized("NFD", text):
        return text
    return _LONG_RUN_OF_MARKS.sub(_in_canonical_order, text)
