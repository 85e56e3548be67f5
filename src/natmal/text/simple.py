"""Tokenizers that need no dictionary."""

import dataclasses
import re
from functools import cache
from typing import Any

from natmal.text.hangul import to_jamo
from natmal.text.tokenizer import Tokenizer, normalise

# Apostrophes join letters (don't), and points and commas join digits (3.14).
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*"
WORD = rf"{_LETTERS}(?:(?:(?<=\p{{L}})'(?=\p{{Latin}})|(?<=\d)[.,](?=\d)){_LETTERS})*"
EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X"
_SPACE_WITHIN_LINE = re.compile(r"[^\S\n]|\0")


@cache
def pattern(source: str) -> Any:
    import regex

    return regex.compile(source)


def fold(text: str) -> str:
    return text.lower().replace("’", "'")


@dataclasses.dataclass(frozen=True)
class Whitespace(Tokenizer):
    """For text that is already tokenised."""

    name = "whitespace"
    by_word = True

    def cut(self, text: str) -> list[str]:
        return text.split()

    def cut_block(self, block: bytes) -> bytes:
        text = block.decode()
        one_word_a_line = not _SPACE_WITHIN_LINE.search(text)
        return normalise(text).encode() if one_word_a_line else super().cut_block(block)


@dataclasses.dataclass(frozen=True)
class Words(Tokenizer):
    """Lower-cased words, numbers and emoji, without punctuation."""

    name = "words"
    lower_case = True
    by_word = True

    def cut(self, text: str) -> list[str]:
        return [text.lower()] if text.isalnum() else pattern(f"{WORD}|{EMOJI}").findall(fold(text))


@dataclasses.dataclass(frozen=True)
class Syllable(Tokenizer):
    """Characters as a reader sees them: a Hangul syllable, a letter with its accents, a whole emoji."""

    name = "syllable"
    by_word = True

    def cut(self, text: str) -> list[str]:
        return [character for word in text.split() for character in pattern(r"\X").findall(word)]


@dataclasses.dataclass(frozen=True)
class Jamo(Syllable):
    """As ``syllable``, with each Hangul syllable spelled out in letters."""

    name = "jamo"

    def cut(self, text: str) -> list[str]:
        return super().cut(to_jamo(text))
