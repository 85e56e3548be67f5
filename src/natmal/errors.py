"""natmal's exceptions. Each is also the built-in that a program written for gensim would catch."""

import importlib
from collections.abc import Callable
from types import ModuleType


class NatmalError(Exception):
    """Something that the user can put right. The command line shows these without a traceback."""


class InputError(NatmalError, ValueError):
    """A setting or a file's content cannot be used."""


class ArgumentError(NatmalError, TypeError):
    """An argument is missing or of the wrong kind."""


class RowError(InputError, TypeError):
    """An item of a corpus is not a text or a list of tokens."""


class MissingFileError(NatmalError, FileNotFoundError, TypeError):
    """A corpus is not where it was said to be."""


class FormatError(InputError):
    """A model or vector file is damaged, or is not what it was taken for."""


class TruncatedFileError(FormatError, EOFError):
    """A file ends before its header says it does."""


class KeyEncodingError(NatmalError, UnicodeDecodeError):
    """A word in a vector file cannot be decoded, and strict decoding was asked for."""


class WrongModelError(FormatError, AttributeError):
    """A file holds another kind of model than the one asked for."""


class UnsupportedError(NatmalError, NotImplementedError):
    """A valid request that natmal does not serve in this way."""


class TrainingError(NatmalError, RuntimeError):
    """Training cannot start, or has diverged."""


class NotFittedError(NatmalError, ValueError, AttributeError):
    """A model is asked for something that it has not learned."""


class UnknownWordError(NatmalError, KeyError):
    """A word has no vector."""

    def __init__(self, word: object, suggest: Callable[[], list[str]] = list) -> None:
        super().__init__(word)
        self._suggest = suggest  # called only if the message is shown: many programs just catch KeyError

    def __str__(self) -> str:
        close = self._suggest()
        return f"{self.args[0]!r} is not in the vocabulary" + (
            f". Close spellings: {', '.join(close)}" if close else ""
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self.args


class DownloadError(NatmalError, OSError):
    """A data set could not be fetched."""


class ClusterError(NatmalError, OSError):
    """A cluster cannot be reached, or has failed."""


class MissingExtraError(NatmalError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}, from the {extra} extra. Install it with: pip install "natmal[{extra}]"'
        ) from error
