"""Tokens that can be joined into text again, for models that write."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from natmal.text.subword import Subword
from natmal.text.tokenizer import Tokenizer, normalise

WORD_START = "▁"
_FEWEST_LETTERS = 26  # fewer distinct characters make numbers or codes, in which each one counts
_CHARACTERS_FOR_A_PIECE = 100  # of training text, for each piece beyond the single characters
_MOST_PIECES = 8000
_RESERVED = 4  # SentencePiece's own pieces, and the mark of a word's start
_THREADS = 2  # fixed, because the pieces depend on it


@dataclasses.dataclass(frozen=True)
class Marked(Tokenizer):
    """Another tokenizer, with the start of each word marked as ``subword`` marks it."""

    name = "marked"
    by_word = True
    inner: Tokenizer

    def prepare(self, text: str) -> str:
        return self.inner.prepare(text) if self.inner.works_in_blocks else normalise(text)

    def cut(self, text: str) -> list[str]:
        return [token for word in text.split() for token in (WORD_START + " ".join(self.inner(word))).split()]

    def spec(self) -> dict[str, Any]:
        return self.inner.spec() | {"marked": True}


def reversible(tokenizer: Tokenizer) -> Tokenizer:
    """A tokenizer like this one, whose tokens say where the spaces were."""
    return tokenizer if isinstance(tokenizer, Subword | Marked) else Marked(tokenizer)


def joined(tokens: Iterable[str]) -> str:
    """The text that a reversible tokenizer's tokens stand for."""
    return " ".join("".join(tokens).replace(WORD_START, " ").split())


def ready(tokenizer: Tokenizer | None, texts: Sequence[str]) -> Tokenizer:
    """The tokenizer, having learned from the texts if it must. None is as many subwords as the texts can teach."""
    if tokenizer is None:
        letters = len(set().union(*texts))
        pieces = sum(map(len, texts)) // _CHARACTERS_FOR_A_PIECE if letters >= _FEWEST_LETTERS else 0
        tokenizer = Subword(min(letters + pieces + _RESERVED, _MOST_PIECES), split_digits=True)
    return tokenizer.learn(texts, _THREADS) if tokenizer.untrained else tokenizer
