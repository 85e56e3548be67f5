"""Cutting raw text into the tokens that a tagged corpus has, with their places."""

import itertools
from collections.abc import Sequence

from natmal.errors import ArgumentError
from natmal.text.morphemes import Mecab
from natmal.text.simple import EMOJI, WORD, pattern
from natmal.text.tokenizer import Tokenizer, normalise, without_surrogates

Unit = str | Tokenizer
_PATTERNS = {
    "characters and spaces": r"(?s).",
    "characters": r"\S",
    "words": rf"{WORD}|{EMOJI}|(\S)\1*",
    "words with punctuation": r"\S+",
}
_SAMPLE = 2000  # tokens


def unit_of(sentences: Sequence[Sequence[str]]) -> Unit:
    """What the sentences' tokens are."""
    distinct = set(itertools.chain.from_iterable(sentences))
    if all(len(token) == 1 for token in distinct):
        return "characters and spaces" if " " in distinct else "characters"
    tokens = [*itertools.islice(itertools.chain.from_iterable(sentences), _SAMPLE)]
    korean, mecab = [token for token in tokens if "가" <= token[0] <= "힣"], Mecab()
    if 2 * len(korean) > len(tokens) and sum(len(mecab(token)) == 1 for token in korean) > 0.8 * len(korean):
        return mecab
    joined = sum(len(token) > 1 and token[-1] in ".,?!" for token in tokens)
    return "words with punctuation" if joined > sum(token in ".,?!" for token in tokens) else "words"


def text_of(tokens: Sequence[str], unit: Unit) -> str:
    return ("" if str(unit).startswith("characters") else " ").join(tokens)


def located(text: str, unit: Unit) -> list[tuple[str, int, int]]:
    """Each token with its start and end in the NFC text. One that is not written there has no length."""
    if not isinstance(text, str):
        raise ArgumentError(f"A raw text is one string, not {type(text).__name__}")
    text = normalise(without_surrogates(text))
    if isinstance(unit, str):
        return [
            (" " if each[0].isspace() else each[0], each.start(), each.end())
            for each in pattern(_PATTERNS[unit]).finditer(text)
        ]
    places, end, written = [], 0, unit.spelling(text)
    for token in unit(text):
        start = written.find(token, end, end + len(token) + 100)
        start, end = (end, end) if start < 0 else (start, start + len(token))
        places.append((token, start, end))
    return places
