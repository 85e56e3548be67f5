"""Tokenizers that need no dictionary."""

import dataclasses
import re

from natmal.text.cleaning import pattern, with_marks_sorted, without_invisible_words
from natmal.text.hangul import to_jamo
from natmal.text.tokenizer import Tokenizer, normalise

__all__ = ["CHARACTER", "EMOJI", "WORD", "Jamo", "Syllable", "Whitespace", "Words", "fold", "pattern"]

# Apostrophes join letters (don't), and points and commas join digits (3.14).
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*"
WORD = rf"{_LETTERS}(?:(?:(?<=\p{{L}})'(?=\p{{Latin}})|(?<=\d)[.,](?=\d)){_LETTERS})*"
# This is \X, a grapheme. Alone, \X counts back through a whole row of flags at each one, which takes quadratic time.
CHARACTER = r"(?:\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})|\X)"
EMOJI = rf"(?=[\p{{Extended_Pictographic}}\p{{Regional_Indicator}}]){CHARACTER}"
_WORD_OR_EMOJI = f"{WORD}|{EMOJI}"
_SPACE_WITHIN_LINE = re.compile(r"[^\S\n]")


def fold(text: str) -> str:
    """The text in lower case, with straight apostrophes."""
    return text.lower().replace("’", "'")


@dataclasses.dataclass(frozen=True)
class Whitespace(Tokenizer):
    """Splits at whitespace, for text that is already tokenised.

    Example:
        >>> from natmal.text import Whitespace
        >>> Whitespace()("영화 를  봤 다")
        ['영화', '를', '봤', '다']
    """

    name = "whitespace"
    by_word = True

    def prepare(self, text: str) -> str:
        """Normalise a raw text. Its tokens were someone's choice, so only wholly invisible ones are removed.

        Args:
            text: A raw text, or several with newlines between.

        Returns:
            The cleaned text.
        """
        return without_invisible_words(normalise(with_marks_sorted(text)))

    def cut(self, text: str) -> list[str]:
        """Split a prepared text at whitespace.

        Args:
            text: The result of ``prepare``.

        Returns:
            Its tokens.
        """
        return text.split()

    def cut_block(self, block: bytes) -> bytes:
        """Cut many texts at once. Lines that are single words, as a corpus's distinct words are, need no cutting.

        Args:
            block: Raw texts in UTF-8, one on each line.

        Returns:
            The same lines as space-separated tokens.
        """
        text = self.prepare(block.decode())
        one_word_a_line = not _SPACE_WITHIN_LINE.search(text)
        return text.encode() if one_word_a_line else super().cut_block(block)


@dataclasses.dataclass(frozen=True)
class Words(Tokenizer):
    """Lower-cased words, numbers and emoji, without punctuation, for English and other spaced languages.

    Example:
        >>> from natmal.text import Words
        >>> Words()("It's 3.14, OK?")
        ["it's", '3.14', 'ok']
    """

    name = "words"
    lower_case = True
    by_word = True

    def cut(self, text: str) -> list[str]:
        """Pick out a prepared text's words.

        Args:
            text: The result of ``prepare``.

        Returns:
            Its tokens.
        """
        return [text.lower()] if text.isalnum() else pattern(_WORD_OR_EMOJI).findall(fold(text))


@dataclasses.dataclass(frozen=True)
class Syllable(Tokenizer):
    """Characters as a reader sees them: a Hangul syllable, a letter with its accents, a whole emoji.

    Example:
        >>> from natmal.text import Syllable
        >>> Syllable()("좋다 ok")
        ['좋', '다', 'o', 'k']
    """

    name = "syllable"
    by_word = True

    def cut(self, text: str) -> list[str]:
        """Cut a prepared text into graphemes.

        Args:
            text: The result of ``prepare``.

        Returns:
            Its tokens.
        """
        return [character for word in text.split() for character in pattern(CHARACTER).findall(word)]


@dataclasses.dataclass(frozen=True)
class Jamo(Syllable):
    """As ``Syllable``, with each Hangul syllable spelled out in letters.

    Example:
        >>> from natmal.text import Jamo
        >>> Jamo()("욬ㅋ")
        ['ㅇ', 'ㅛ', 'ㅋ', 'ㅋ']
    """

    name = "jamo"

    def cut(self, text: str) -> list[str]:
        """Cut a prepared text into letters.

        Args:
            text: The result of ``prepare``.

        Returns:
            Its tokens.
        """
        return super().cut(to_jamo(text))
