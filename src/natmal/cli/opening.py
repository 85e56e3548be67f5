"""Opening a command's model, and guarding its inputs against its output."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from natmal.errors import InputError, WrongModelError

if TYPE_CHECKING:
    from natmal import KeyedVectors


def check_output(output: Path, inputs: Iterable[Any]) -> None:
    from natmal._support.files import check_writable

    check_writable(output)
    if output.exists() and any(isinstance(each, Path) and each.exists() and output.samefile(each) for each in inputs):
        raise InputError(f"{output} is also an input, and would be lost. Name another output")


def task_in(model: Any, path: Path, **options: Any) -> Any:
    """The model, with those of ``options`` set that were given."""
    from natmal.tasks.base import Task

    if not isinstance(model, Task):
        raise WrongModelError(f"{path} holds a {type(model).__name__}, not a classifier, tagger or other task")
    return model.set_params(**{name: value for name, value in options.items() if value is not None})


def vectors_in(model: Any, path: Path) -> "KeyedVectors":
    if not hasattr(model, "wv"):
        raise WrongModelError(f"{path} holds a {type(model).__name__}, which has no word vectors")
    return model.wv


def vectors_of(path: Path, encoding: str | None = None) -> "KeyedVectors":
    from natmal import load

    return vectors_in(load(path, encoding=encoding or "utf-8"), path)
