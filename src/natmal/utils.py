"""The helpers from ``gensim.utils`` that programs use with word vectors."""

import re
import unicodedata
from collections.abc import Iterable

from natmal._support.files import Target, writing
from natmal.vocab.selection import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP

__all__ = ["RULE_DEFAULT", "RULE_DISCARD", "RULE_KEEP", "save_as_line_sentence", "simple_preprocess"]

_LETTERS = re.compile(r"[^\W\d]+")


def simple_preprocess(doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15) -> list[str]:
    """Lower-cased runs of letters of these lengths; ``deacc`` takes accents off."""
    text = (doc.decode(errors="ignore") if isinstance(doc, bytes) else doc).lower()
    if deacc:
        letters = (each for each in unicodedata.normalize("NFD", text) if unicodedata.category(each) != "Mn")
        text = unicodedata.normalize("NFC", "".join(letters))
    return [token for token in _LETTERS.findall(text) if min_len <= len(token) <= max_len and token[0] != "_"]


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: Target) -> None:
    with writing(filename) as stream:
        stream.writelines(" ".join(sentence).encode() + b"\n" for sentence in corpus)
