"""Cutting raw text into the tokens that a tagged corpus has, with their places."""

import itertools
from collections.abc import Sequence

from natmal.errors import ArgumentError
from natmal.text.morphemes import Mecab
from natmal.text.simple import EMOJI, WORD, pattern
from natmal.text.tokenizer import Tokenizer, normalise, without_surrogates

Unit = str | Tokenizer  # a name that ends in "and spaces" is that unit, with a token for each space
Located = tuple[str, int, int]  # a token, its start and its end

_AND_SPACES = " and spaces"
CHARACTERS_AND_SPACES = "characters" + _AND_SPACES
_PATTERNS = {
    CHARACTERS_AND_SPACES: r"(?s).",
    "characters": r"\S",
    "words": rf"{WORD}|{EMOJI}|(\S)\1*",
    "words with punctuation": r"\S+",
}
_SAMPLE = 2000  # tokens
_LONGEST_GAP = 100  # characters between two tokens


def is_characters(unit: Unit) -> bool:
    """Whether each token is one character."""
    return isinstance(unit, str) and unit.startswith("characters")


def has_spaces(unit: Unit) -> bool:
    """Whether a space is a token."""
    return isinstance(unit, str) and unit.endswith(_AND_SPACES)


def _are_morphemes(tokens: Sequence[str]) -> bool:
    korean = [token for token in tokens if "가" <= token[0] <= "힣"]
    if 2 * len(korean) <= len(tokens):
        return False
    mecab = Mecab()
    return sum(len(mecab(token)) == 1 for token in korean) > 0.8 * len(korean)


def unit_of(sentences: Sequence[Sequence[str]]) -> Unit:
    """What the sentences' tokens are."""
    distinct = set(itertools.chain.from_iterable(sentences))
    ending = _AND_SPACES if " " in distinct else ""
    if all(len(token) == 1 for token in distinct):
        return "characters" + ending
    words = (token for token in itertools.chain.from_iterable(sentences) if token != " ")
    tokens = list(itertools.islice(words, _SAMPLE))
    # Two Korean tokens with no space between them, where spaces are tokens, are parts of one word.
    pairs = (pair for sentence in sentences for pair in itertools.pairwise(sentence))
    splits_words = ending and any("가" <= first[-1] <= "힣" and "가" <= second[0] <= "힣" for first, second in pairs)
    if splits_words or _are_morphemes(tokens):
        return "morphemes" + ending if ending else Mecab()
    punctuated = sum(len(token) > 1 and token[-1] in ".,?!" for token in tokens)
    punctuation = sum(token in ".,?!" for token in tokens)
    return ("words with punctuation" if punctuated > punctuation else "words") + ending


def text_of(tokens: Sequence[str], unit: Unit) -> str:
    """The raw text that the tokens stand for."""
    return "".join(tokens) if is_characters(unit) or has_spaces(unit) else " ".join(tokens)


def _located_by(tokenizer: Tokenizer, text: str) -> list[Located]:
    places, end, spelled = [], 0, tokenizer.spelling(text)
    for token in tokenizer(text):
        start = spelled.find(token, end, end + len(token) + _LONGEST_GAP)
        start, end = (end, end) if start < 0 else (start, start + len(token))
        places.append((token, start, end))
    return places


def _with_spaces(places: list[Located], text: str) -> list[Located]:
    result = places[:1]
    for (_, _, gap_start), place in itertools.pairwise(places):
        if text[gap_start : place[1]].isspace():
            result.append((" ", gap_start, place[1]))
        result.append(place)
    return result


def located(text: str, unit: Unit) -> list[Located]:
    """Each token with its start and end in the NFC text. One that is not written there has no length."""
    if not isinstance(text, str):
        raise ArgumentError(f"A raw text is one string, not {type(text).__name__}")
    text = normalise(without_surrogates(text))
    if not isinstance(unit, str):
        return _located_by(unit, text)
    if unit in _PATTERNS:
        matches = pattern(_PATTERNS[unit]).finditer(text)
        return [(" " if match[0].isspace() else match[0], match.start(), match.end()) for match in matches]
    without_spaces = unit.removesuffix(_AND_SPACES)
    if without_spaces != "morphemes" and without_spaces not in _PATTERNS:
        raise ArgumentError(f"Text cannot be cut into {unit!r}")
    return _with_spaces(located(text, Mecab() if without_spaces == "morphemes" else without_spaces), text)
