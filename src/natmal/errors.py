"""natmal's exceptions. Each is also the built-in that a program written for gensim would catch."""

import importlib
from types import ModuleType


class NatmalError(Exception):
    """Something that the user can put right. The command line shows these without a traceback."""


class InputError(NatmalError, ValueError):
    """A setting or a file's content cannot be used."""


class ArgumentError(NatmalError, TypeError):
    """An argument is missing or of the wrong kind."""


class MissingFileError(NatmalError, FileNotFoundError, TypeError):
    """A corpus is not where it was said to be."""


class FormatError(InputError):
    """A model or vector file is damaged, or is not what it was taken for."""


class TruncatedFileError(FormatError, EOFError):
    """A file ends before its header says it does."""


class WrongModelError(FormatError, AttributeError):
    """A file holds another kind of model than the one asked for."""


class UnsupportedError(NatmalError, NotImplementedError):
    """A valid request that natmal does not serve in this way."""


class TrainingError(NatmalError, RuntimeError):
    """Training cannot start, or has diverged."""


class UnknownWordError(NatmalError, KeyError):
    """A word has no vector."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes


class DownloadError(NatmalError, OSError):
    """A data set could not be fetched."""


class MissingExtraError(NatmalError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(f'This needs {module}. Install it with: pip install "natmal[{extra}]"') from error
