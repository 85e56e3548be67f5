"""What every tokenizer has in common."""

import dataclasses
import importlib.metadata
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

from natmal.errors import ArgumentError, InputError

_SURROGATE = re.compile("[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def normalise(text: str) -> str:
    """NFC. Not NFKC, which would fuse the loose letters of ``ㅋㅋㅠㅠ`` into a syllable."""
    return unicodedata.normalize("NFC", text).replace("\0", " ")


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Cuts text into tokens that hold no whitespace. Its fields are what is saved with a model."""

    name: ClassVar[str]
    by_word: ClassVar[bool] = False  # a space-separated word is cut the same way wherever it stands
    lower_case: ClassVar[bool] = False
    slow: ClassVar[bool] = False  # worth starting other processes for
    packages: ClassVar[tuple[str, ...]] = ()  # a new version of these may cut differently

    def __call__(self, text: str) -> list[str]:
        if not isinstance(text, str):
            raise ArgumentError(f"A tokenizer takes one string, not {type(text).__name__}")
        return self.cut(normalise(without_surrogates(text)))

    def spelling(self, word: str) -> str:
        """The word as it would stand in a vocabulary that this tokenizer made."""
        return normalise(word).lower() if self.lower_case else normalise(word)

    def cut(self, text: str) -> list[str]:
        """Tokens of text that is already normalised."""
        raise NotImplementedError

    def cut_block(self, block: bytes) -> bytes:
        """UTF-8 lines of raw text in, the same lines as space-separated tokens out."""
        lines = normalise(block.decode()).split("\n")
        return "\n".join(map(" ".join, map(self.cut, lines))).encode()

    @property
    def untrained(self) -> bool:
        """Whether it must ``learn`` from the corpus before it can cut."""
        return False

    def learn(self, texts: Iterable[str], workers: int) -> Self:
        return self

    def spec(self) -> dict[str, Any]:
        return {"name": self.name, **dataclasses.asdict(self)}

    def versions(self) -> dict[str, str]:
        return {package: importlib.metadata.version(package) for package in self.packages}

    def __reduce__(self) -> tuple[Any, ...]:
        # Only the fields: an engine that has been loaded cannot be pickled.
        return type(self), tuple(getattr(self, field.name) for field in dataclasses.fields(self))


TokenizerLike = str | Tokenizer | Callable[[str], Iterable[str]]


@dataclasses.dataclass(frozen=True)
class Custom(Tokenizer):
    """A user's own function. A model file records only its name. Its tokens may hold spaces."""

    name = "custom"
    function: Callable[[str], Iterable[str]]

    def cut(self, text: str) -> list[str]:
        tokens = self.function(text)
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            raise InputError(f"The tokenizer must return a list of tokens, not {type(tokens).__name__}")
        return list(tokens)

    def spec(self) -> dict[str, Any]:
        return {"name": self.name, "function": getattr(self.function, "__qualname__", type(self.function).__name__)}
