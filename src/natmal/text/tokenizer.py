"""What every tokenizer has in common."""

import dataclasses
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

from natmal.errors import ArgumentError, InputError
from natmal.text.cleaning import HANGUL_FILLER, with_marks_sorted, without_invisible

_SURROGATE = re.compile("[\ud800-\udfff]")

# What makes each tokenizer, by its name. natmal.text.registry fills it.
TOKENIZERS: dict[str, Callable[..., "Tokenizer"]] = {}


def without_surrogates(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)


def normalise(text: str) -> str:
    """Compose a text's letters (NFC), and turn NUL into a space.

    NFKC is not used, because it would fuse the loose letters of ``ㅋㅋㅠㅠ`` into a syllable.

    Args:
        text: Any string.

    Returns:
        The text as natmal stores words.
    """
    return unicodedata.normalize("NFC", text).replace("\0", " ")


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """The base class of tokenizers. A subclass defines ``cut``, and its dataclass fields are saved with a model.

    Example:
        >>> from natmal.text import Tokenizer
        >>> class Commas(Tokenizer):
        ...     def cut(self, text):
        ...         return text.split(",")
        >>> Commas()("사과,배")
        ['사과', '배']
    """

    name: ClassVar[str] = "custom"
    by_word: ClassVar[bool] = False  # a space-separated word is cut the same way wherever it stands
    releases_gil: ClassVar[bool] = False  # threads gain from calling cut_block at once
    lower_case: ClassVar[bool] = False
    packages: ClassVar[tuple[str, ...]] = ()  # a new version of these may cut differently

    def __call__(self, text: str) -> list[str]:
        """Cut one raw text.

        Args:
            text: Any string.

        Returns:
            Its tokens.
        """
        return self.cut(self.prepare(checked_text(text)))

    def prepare(self, text: str) -> str:
        """Clean a raw text for ``cut``: remove invisible characters, and normalise the rest.

        Args:
            text: A raw text, or several with newlines between.

        Returns:
            The cleaned text.
        """
        return normalise(with_marks_sorted(without_invisible(text))).replace(HANGUL_FILLER, " ")

    def cut(self, text: str) -> list[str]:
        """Cut a text that is already prepared. This is the method that a subclass defines.

        Args:
            text: The result of ``prepare``.

        Returns:
            Its tokens.
        """
        raise NotImplementedError

    def cut_block(self, block: bytes) -> bytes:
        """Cut many texts at once.

        Args:
            block: Raw texts in UTF-8, one on each line.

        Returns:
            The same lines as space-separated tokens.
        """
        lines = self.prepare(block.decode()).split("\n")
        return "\n".join(" ".join(self.cut(line)) for line in lines).encode()

    def cut_blocks(self, blocks: Iterable[bytes], workers: int) -> Iterator[bytes]:
        """Apply ``cut_block`` to a stream of blocks, on several threads if this tokenizer gains from them.

        Args:
            blocks: Blocks of raw lines in UTF-8.
            workers: The most threads to use.

        Returns:
            One block of tokens for each block of text, in order.
        """
        return map(self.cut_block, blocks)

    @cached_property
    def works_in_blocks(self) -> bool:
        """Whether ``cut_blocks`` gives what a call gives.

        That is known only of natmal's own code. A user's is called on each whole text, from one thread.
        """
        users_classes = (kind for kind in type(self).__mro__ if not kind.__module__.startswith("natmal.text."))
        return not any(vars(kind).keys() & {"__call__", "prepare", "cut"} for kind in users_classes)

    def spelling(self, word: str) -> str:
        """Spell a word as it would stand in a vocabulary that this tokenizer made.

        Args:
            word: A word as someone typed it.

        Returns:
            The word, normalised, and in lower case if the tokens are.
        """
        return normalise(word).lower() if self.lower_case else normalise(word)

    @property
    def untrained(self) -> bool:
        """Whether it must ``learn`` from the corpus before it can cut."""
        return False

    def learn(self, texts: Iterable[str], workers: int) -> Self:
        """Learn from a corpus, if this kind of tokenizer does. Models call this themselves.

        Args:
            texts: Raw texts, which are read once.
            workers: The most threads to use.

        Returns:
            A tokenizer that is ready to cut.
        """
        return self

    def spec(self) -> dict[str, Any]:
        """Describe the tokenizer for a model file.

        Returns:
            Its name and fields. A class that is not registered gives only its class's name, so that loading asks for
            it, and does not use its parent.
        """
        if TOKENIZERS.get(self.name) is not type(self):
            return {"name": Custom.name, "function": type(self).__qualname__}
        return {"name": self.name, **dataclasses.asdict(self)}

    def versions(self) -> dict[str, str]:
        """Name the installed packages that decide the tokens.

        Returns:
            Each package's version.
        """
        import importlib.metadata

        return {package: importlib.metadata.version(package) for package in self.packages}

    def __getstate__(self) -> dict[str, Any]:
        # An engine that has been loaded cannot be pickled.
        state = vars(self).items()
        return {
            name: value for name, value in state if not isinstance(getattr(type(self), name, None), cached_property)
        }


TokenizerLike = str | Tokenizer | Callable[[str], Iterable[str]]


def checked_text(text: object) -> str:
    """One text that a caller gave, as a string that UTF-8 can hold."""
    if not isinstance(text, str):
        raise ArgumentError(f"A tokenizer takes one string, not {type(text).__name__}")
    return without_surrogates(text)


@dataclasses.dataclass(frozen=True)
class Custom(Tokenizer):
    """A user's own function. A model file records only its name. Its tokens may hold spaces."""

    function: Callable[[str], Iterable[str]]
    registered_as: str = ""

    @cached_property
    def works_in_blocks(self) -> bool:
        return False

    def prepare(self, text: str) -> str:
        return normalise(with_marks_sorted(text))

    def cut(self, text: str) -> list[str]:
        tokens = self.function(text)
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            raise InputError(f"The tokenizer must return a list of tokens, not {type(tokens).__name__}")
        return list(tokens)

    def spec(self) -> dict[str, Any]:
        if self.registered_as:
            return {"name": self.registered_as}
        return {"name": self.name, "function": getattr(self.function, "__qualname__", type(self.function).__name__)}
