"""Tokens that can be joined into text again, for models that write."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from natmal.text.subword import Subword
from natmal.text.tokenizer import Tokenizer

WORD_START = "▁"
_FEWEST_LETTERS = 26  # fewer distinct characters make numbers or codes, in which each one counts
_CHARACTERS_FOR_A_PIECE, _MOST_PIECES, _RESERVED = 100, 8000, 4
_THREADS = 2  # fixed, because the pieces depend on it


@dataclasses.dataclass(frozen=True)
class Marked(Tokenizer):
    """Another tokenizer, with the start of each word marked as ``subword`` marks it."""

    name = "marked"
    by_word = True
    inner: Tokenizer

    def cut(self, text: str) -> list[str]:
        return [token for word in text.split() for token in (WORD_START + " ".join(self.inner.cut(word))).split()]

    def spec(self) -> dict[str, Any]:
        return self.inner.spec() | {"marked": True}


def reversible(tokenizer: Tokenizer) -> Tokenizer:
    return tokenizer if isinstance(tokenizer, Subword | Marked) else Marked(tokenizer)


def joined(tokens: Iterable[str]) -> str:
    return " ".join("".join(tokens).replace(WORD_START, " ").split())


def ready(tokenizer: Tokenizer | None, texts: Sequence[str]) -> Tokenizer:
    """The tokenizer, having learned from the texts if it must. None is as many subwords as the texts can teach."""
    if tokenizer is None:
        letters = len(set().union(*texts))
        pieces = sum(map(len, texts)) // _CHARACTERS_FOR_A_PIECE if letters >= _FEWEST_LETTERS else 0
        tokenizer = Subword(min(letters + pieces + _RESERVED, _MOST_PIECES), split_digits=True)
    return tokenizer.learn(texts, _THREADS) if tokenizer.untrained else tokenizer
