"""The file that holds every step of labelling. Lines are only ever added, and each is on disk before it counts."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import filelock
import msgspec

from natmal.errors import InputError

Name = Annotated[str, msgspec.Meta(max_length=200)]


class _Step(msgspec.Struct, tag_field="step", tag=str.lower, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Label(_Step):
    """A text's labels. An empty list says that none applies, and None that the text is skipped."""

    text: str
    labels: list[Name] | None
    picked: str


class Add(_Step):
    """New classes."""

    names: list[Name]


class Rename(_Step):
    """A class gets another name. If that is another class's, the two are merged."""

    old: Name
    new: Name


class Remove(_Step):
    """A class that no row has."""

    name: Name


class Undo(_Step):
    """Takes back the last step that stands. With ``up_to``, a step's number, later ones are passed over."""

    up_to: int | None = None


class Score(_Step):
    """The estimated accuracy with so many labels, and its interval. It is kept for the page's curve."""

    labels: int
    accuracy: float
    lowest: float
    highest: float


Step = Label | Add | Rename | Remove | Undo


class Journal:
    """Only one process at a time can have it open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another `natmal label` is using {path}. Use its page, or stop it first") from None
        self._file = open(path, "a+b", 0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115

    def steps(self) -> Iterator[Step | Score]:
        """The steps so far. Part of a line at the end, which a crash can leave, never counted and is cut off."""
        self._file.seek(0)
        content = self._file.read()
        *lines, last = content.split(b"\n")
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield msgspec.json.decode(line, type=Step | Score)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise InputError(f"{self.path}, line {number}: {error}. Mend or delete that line") from None
        if not last:
            return
        try:
            step = msgspec.json.decode(last, type=Step | Score)
        except (msgspec.DecodeError, UnicodeDecodeError):
            self._file.truncate(len(content) - len(last))
        else:  # it lacks only its line break, as after an editor
            self._file.write(b"\n")
            yield step

    def append(self, step: Step | Score) -> None:
        """Write a step. If the disk takes only part of it, the file is left as it was."""
        unwritten = msgspec.json.encode(step) + b"\n"
        size = self._file.seek(0, os.SEEK_END)
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
            os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(size)
            raise

    def close(self) -> None:
        self._file.close()
        self._lock.release()
