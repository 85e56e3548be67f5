"""Normalising text and cutting it into tokens."""

from natmal.text.morphemes import Auto, Kiwi, Mecab
from natmal.text.registry import TOKENIZERS, make_tokenizer, restore_tokenizer
from natmal.text.simple import Jamo, Syllable, Whitespace, Words
from natmal.text.subword import Subword
from natmal.text.tokenizer import Tokenizer, TokenizerLike, normalise

__all__ = [
    "TOKENIZERS",
    "Auto",
    "Jamo",
    "Kiwi",
    "Mecab",
    "Subword",
    "Syllable",
    "Tokenizer",
    "TokenizerLike",
    "Whitespace",
    "Words",
    "make_tokenizer",
    "normalise",
    "restore_tokenizer",
]
