"""Opening a command's model and lists of words, and guarding its inputs against its output."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from natmal.errors import InputError, WrongModelError

if TYPE_CHECKING:
    from natmal import KeyedVectors


def _status(file: object) -> os.stat_result | None:
    from natmal._support.files import local_path

    try:
        if isinstance(file, str | os.PathLike):
            return local_path(file).stat()
        if sys.stdin and file is sys.stdin.buffer:  # the shell may have opened a file as standard input
            return os.fstat(sys.stdin.fileno())
    except (OSError, ValueError):
        pass
    return None


def check_output(output: Path | None, inputs: Iterable[object]) -> None:
    """Refuse an output that cannot be written, or that is one of the inputs. Inputs that are no files are ignored."""
    from natmal._support.files import check_writable, local_path

    if output is None:
        return
    check_writable(output)
    if not local_path(output).is_file():
        return
    existing = local_path(output).stat()
    if any(status and os.path.samestat(existing, status) for status in map(_status, inputs)):
        raise InputError(f"{output} is also an input, and would be lost. Name another output")


def check_outputs_differ(output: Path | None, other: Path | None, other_option: str) -> None:
    """Refuse two outputs that are one file, which need not exist yet."""
    from natmal._support.files import local_path

    if output and other and local_path(output).resolve() == local_path(other).resolve():
        raise InputError(f"{other_option} and -o name the same file")


def check_table(output: Path | None, inputs: Iterable[object]) -> None:
    """As ``check_output``, for a file whose suffix must be that of a table."""
    from natmal.writers.table_writer import table_format

    if output:
        table_format(output)
    check_output(output, inputs)


def check_lines(output: Path | None, inputs: Iterable[object]) -> None:
    """As ``check_output``, for lines of plain text, which no program could open under a binary table's suffix."""
    if output and output.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise InputError(f"This command writes lines of text, not {output.suffix}. Name a .txt file")
    check_output(output, inputs)


def read_words(path: Path | str | None) -> list[str]:
    """The words or phrases in a file, one on each line or in each row. Without a file, there are none."""
    from natmal import TextSource

    return [word for line in TextSource(path) if (word := line.strip())] if path else []


def file_size(path: Path) -> int:
    """The bytes in a file that the user named."""
    from natmal._support.files import local_path

    return local_path(path).stat().st_size


def task_in(model: Any, path: Path, **settings: object) -> Any:
    """The model if it predicts, with those of ``settings`` that were given."""
    kind = type(model).__name__
    if "predict" not in model.serves:
        raise WrongModelError(f"{path} holds a {kind}, not a classifier, tagger or other task")
    for name, value in settings.items():
        if value is None:
            continue
        if not hasattr(model, name):
            raise InputError(f"--{name} is not for a {kind}")
        setattr(model, name, value)
    return model


def vectors_in(model: object, path: Path) -> "KeyedVectors":
    """The model's word vectors."""
    if not hasattr(model, "wv"):
        raise WrongModelError(f"{path} holds a {type(model).__name__}, which has no word vectors")
    return model.wv


def vectors_of(path: Path, encoding: str | None = None) -> "KeyedVectors":
    """The word vectors in a file, mapped into memory, since a command uses few of them and soon ends."""
    from natmal import load

    return vectors_in(load(path, encoding=encoding or "utf-8", mmap="r"), path)
