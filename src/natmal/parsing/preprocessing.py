"""Filters that clean English text, under gensim's names. Each takes a string, or bytes of UTF-8."""

import re
import string
from collections.abc import Callable, Collection, Iterable
from functools import cache

from natmal.errors import import_extra
from natmal.parsing.porter import PorterStemmer
from natmal.utils import to_unicode

RE_TAGS = re.compile(r"<[^>]+>")
RE_PUNCT = re.compile(f"[{re.escape(string.punctuation)}]+")
RE_NUMERIC = re.compile(r"[0-9]+")
RE_NONALPHA = re.compile(r"\W")
RE_WHITESPACE = re.compile(r"\s+")
_BETWEEN_LETTER_AND_DIGIT = re.compile(r"(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])")

# gensim and scikit-learn both start from the Glasgow list of stop words. gensim also drops these.
_MORE_STOPWORDS = (
    "computer did didn does doesn doing don just kg km make quite really regarding say unless used using various"
)
STOPWORDS: frozenset[str]  # made when it is first used, since importing scikit-learn takes a second


@cache
def _stopwords() -> frozenset[str]:
    return import_extra("sklearn.feature_extraction.text", "parsing").ENGLISH_STOP_WORDS.union(_MORE_STOPWORDS.split())


def __getattr__(name: str) -> frozenset[str]:
    if name == "STOPWORDS":
        return _stopwords()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def lower_to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Put a text in lower case.

    Args:
        text: The text.
        encoding: That of bytes.
        errors: What to do with bytes that are not valid in it.

    Returns:
        A string.
    """
    return to_unicode(text, encoding, errors).lower()


def strip_tags(s: str | bytes) -> str:
    """Delete whatever stands in angle brackets, such as HTML's tags.

    Args:
        s: The text.

    Returns:
        The rest.
    """
    text = to_unicode(s)
    end = text.rfind(">") + 1  # past it no tag can close, and trying each "<" there would take quadratic time
    return RE_TAGS.sub("", text[:end]) + text[end:]


def strip_punctuation(s: str | bytes) -> str:
    """Replace each run of ASCII punctuation with a space.

    Args:
        s: The text.

    Returns:
        The new text.
    """
    return RE_PUNCT.sub(" ", to_unicode(s))


def strip_multiple_whitespaces(s: str | bytes) -> str:
    """Replace each run of whitespace with a space.

    Args:
        s: The text.

    Returns:
        The new text.
    """
    return RE_WHITESPACE.sub(" ", to_unicode(s))


def strip_numeric(s: str | bytes) -> str:
    """Delete the digits 0 to 9.

    Args:
        s: The text.

    Returns:
        The rest.
    """
    return RE_NUMERIC.sub("", to_unicode(s))


def strip_non_alphanum(s: str | bytes) -> str:
    """Replace each character that is no letter, digit or underscore with a space.

    Args:
        s: The text.

    Returns:
        The new text.
    """
    return RE_NONALPHA.sub(" ", to_unicode(s))


def split_alphanum(s: str | bytes) -> str:
    """Put a space wherever a digit meets a lower-case Latin letter.

    Args:
        s: The text.

    Returns:
        The new text.
    """
    return _BETWEEN_LETTER_AND_DIGIT.sub(" ", to_unicode(s))


def split_on_space(s: str | bytes) -> list[str]:
    """Split a line at its spaces, but not at other whitespace inside it.

    Args:
        s: The line.

    Returns:
        Its words.
    """
    return list(filter(None, to_unicode(s).strip().split(" ")))


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    """Drop short tokens.

    Args:
        tokens: The tokens.
        minsize: The fewest characters of a token that is kept.

    Returns:
        The others.
    """
    return [token for token in tokens if len(token) >= minsize]


def strip_short(s: str | bytes, minsize: int = 3) -> str:
    """Drop a text's short words. Many Korean words have under three characters.

    Args:
        s: The text.
        minsize: The fewest characters of a word that is kept.

    Returns:
        The others, with a space between them.
    """
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def remove_stopword_tokens(tokens: Iterable[str], stopwords: Collection[str] | None = None) -> list[str]:
    """Drop the tokens that are stop words. Letter case counts.

    Args:
        tokens: The tokens.
        stopwords: The words to drop; by default ``STOPWORDS``, which needs the ``parsing`` extra.

    Returns:
        The others.
    """
    if stopwords is None:
        stopwords = globals()["STOPWORDS"] if "STOPWORDS" in globals() else _stopwords()  # programs assign their own
    return [token for token in tokens if token not in stopwords]


def remove_stopwords(s: str | bytes, stopwords: Collection[str] | None = None) -> str:
    """Drop a text's stop words. Letter case counts.

    Args:
        s: The text.
        stopwords: The words to drop; by default ``STOPWORDS``, which needs the ``parsing`` extra.

    Returns:
        The other words, with a space between them.
    """
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def stem_text(text: str | bytes) -> str:
    """Replace each word with its Porter stem, in lower case.

    Args:
        text: The text.

    Returns:
        The stems, with a space between them.
    """
    return PorterStemmer().stem_sentence(to_unicode(text))


stem = stem_text

DEFAULT_FILTERS: list[Callable[[str], str]] = [
    lower_to_unicode,
    strip_tags,
    strip_punctuation,
    strip_multiple_whitespaces,
    strip_numeric,
    remove_stopwords,
    strip_short,
    stem_text,
]


def preprocess_string(s: str | bytes, filters: Iterable[Callable[[str], str]] = DEFAULT_FILTERS) -> list[str]:
    """Pass a text through filters, and split it.

    Args:
        s: The text.
        filters: Functions from text to text, in the order in which they apply.

    Returns:
        The tokens.

    Example:
        >>> from natmal.parsing.preprocessing import preprocess_string
        >>> preprocess_string("<b>The 2 actors</b> were singing!")
        ['actor', 'sing']
    """
    text = to_unicode(s)
    for apply in filters:
        text = apply(text)
    return text.split()


def preprocess_documents(docs: Iterable[str | bytes]) -> list[list[str]]:
    """Pass texts through ``DEFAULT_FILTERS``, and split them.

    Args:
        docs: The texts.

    Returns:
        The tokens of each.
    """
    return [preprocess_string(text) for text in docs]
