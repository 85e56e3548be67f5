"""The helpers from ``gensim.utils`` that programs use with word vectors."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from natmal._support.files import Target, writing
from natmal.vocab.selection import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "deaccent",
    "save_as_line_sentence",
    "simple_preprocess",
    "simple_tokenize",
    "to_unicode",
    "to_utf8",
    "tokenize",
]

_LETTERS = re.compile(r"[^\W\d]+")


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Decode bytes, and leave a string as it is.

    Args:
        text: The text.
        encoding: That of bytes.
        errors: What to do with bytes that are not valid in it.

    Returns:
        A string.
    """
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    """Encode a text as UTF-8.

    Args:
        text: The text.
        errors: What to do with bytes that are not valid in ``encoding``.
        encoding: That of bytes.

    Returns:
        Bytes.
    """
    return to_unicode(text, encoding, errors).encode()


def deaccent(text: str | bytes) -> str:
    """Take the accents off letters. Hangul stays as it is.

    Args:
        text: The text.

    Returns:
        The text in NFC, without combining marks.
    """
    letters = (each for each in unicodedata.normalize("NFD", to_unicode(text)) if unicodedata.category(each) != "Mn")
    return unicodedata.normalize("NFC", "".join(letters))


def simple_tokenize(text: str) -> Iterator[str]:
    """Find the runs of letters and underscores.

    Args:
        text: The text.

    Returns:
        An iterator over them.
    """
    return iter(_LETTERS.findall(text))


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Cut a text into runs of letters. For Korean, the tokenizers of ``natmal.text`` do better.

    Args:
        text: The text.
        lowercase: Put it in lower case.
        deacc: Take accents off.
        encoding: That of bytes.
        errors: What to do with bytes that are not valid in it.
        to_lower: The same as ``lowercase``.
        lower: The same again.

    Returns:
        An iterator over the tokens.

    Example:
        >>> from natmal.utils import tokenize
        >>> list(tokenize("Café No.5, 최고!", lowercase=True, deacc=True))
        ['cafe', 'no', '최고']
    """
    text = to_unicode(text, encoding, errors)
    if lowercase or to_lower or lower:
        text = text.lower()
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15) -> list[str]:
    """Cut a text into lower-case runs of letters, of usual lengths.

    Args:
        doc: The text.
        deacc: Take accents off.
        min_len: The fewest characters of a token that is kept.
        max_len: The most.

    Returns:
        The tokens, without those that start with an underscore.
    """
    tokens = tokenize(doc, lowercase=True, deacc=deacc, errors="ignore")
    return [token for token in tokens if min_len <= len(token) <= max_len and token[0] != "_"]


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: Target) -> None:
    """Write a corpus as ``LineSentence`` and ``corpus_file`` read it.

    Args:
        corpus: Lists of tokens, each of which becomes a line.
        filename: A path or a binary stream.
    """
    with writing(filename) as stream:
        stream.writelines(" ".join(sentence).encode() + b"\n" for sentence in corpus)
