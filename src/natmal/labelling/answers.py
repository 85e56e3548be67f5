"""The classes and labels that a sheet and a series of steps add up to."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from natmal.errors import InputError
from natmal.labelling.journal import Add, Label, Remove, Rename, Step, Undo
from natmal.labelling.sheet import LabelSheet, plain_text
from natmal.readers.labels.pick_marks import MARKS
from natmal.readers.labels.table_labels import parse_labels

MOST_CLASSES = 1000
_SEPARATORS = ",;|"


Names = tuple[str, ...]


class Answer(NamedTuple):
    """What is known of one text.

    Attributes:
        labels: None if it was skipped.
        mark: Why it was picked.
        is_checked: Whether the user has come back to it, which settles any dispute.
        other_rows: The labels of the sheet's rows that have this text and disagree with its first.
    """

    labels: Names | None
    mark: str | None
    is_checked: bool = False
    other_rows: dict[int, Names] = {}  # noqa: RUF012  (it is never changed)

    @property
    def classes(self) -> Names:
        """Those that any of its rows has."""
        return _without_repeats(itertools.chain(self.labels or (), *self.other_rows.values()))

    def renamed(self, old: str, new: str) -> "Answer":
        other_rows = {row: _renamed(labels, old, new) for row, labels in self.other_rows.items()}
        return self._replace(labels=self.labels and _renamed(self.labels, old, new), other_rows=other_rows)


class _Before(NamedTuple):
    """What a step changed, as it was."""

    number: int
    step: Step
    classes: Names
    answers: dict[str, Answer | None]


def _without_repeats(names: Iterable[str]) -> Names:
    return tuple(dict.fromkeys(names))


def _renamed(names: Names, old: str, new: str) -> Names:
    return _without_repeats(new if name == old else name for name in names)


def typed_labels(rows: Collection[Names | None]) -> list[Any]:
    """The labels as ``train`` would read them: with their types, and in lists unless each row has one."""
    names = sorted({name for row in rows for name in row or ()})
    parsed = parse_labels(names)
    label_of = dict(zip(names, parsed if list(map(str, parsed)) == names else names, strict=True))
    if all(row is None or len(row) == 1 for row in rows):
        return [row and label_of[row[0]] for row in rows]
    return [None if row is None else [label_of[name] for name in row] for row in rows]


def answers_in(sheet: LabelSheet) -> dict[str, Answer]:
    """The labels that the sheet has already."""
    answers: dict[str, Answer] = {}
    other_rows: dict[str, dict[int, Names]] = defaultdict(dict)
    for row, (text, given) in enumerate(zip(sheet.plain_texts, sheet.labels, strict=True)):
        if given is not None:
            labels = tuple(map(str, given))
            first = answers.setdefault(text, Answer(labels, sheet.marks[row]))
            if labels != first.labels:
                other_rows[text][row] = labels
    return answers | {text: answers[text]._replace(other_rows=rows) for text, rows in other_rows.items()}


class Answers:
    """Texts are known by their plain form, so their labels follow them when the sheet is sorted or added to.

    Attributes:
        of_text: The answer for each text that has one.
        classes: In the order that the page shows them.
        class_sizes: How many texts have each class.
        version: The number of the latest step, from 1.
    """

    def __init__(self, of_text: dict[str, Answer]) -> None:
        self.of_text = of_text
        self.class_sizes = Counter(label for answer in of_text.values() for label in answer.classes)
        self.classes = tuple(sorted(self.class_sizes))
        self.version = 0
        self._history: list[_Before] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def _place_undone_by(self, undo: Undo) -> int:
        latest = self.version if undo.up_to is None else undo.up_to
        return bisect.bisect_right(self._history, latest, key=lambda before: before.number) - 1

    def check(self, step: Step) -> None:
        """Refuse a step that makes no sense now, as one from a page that is out of date may not."""
        match step:
            case Label(_, labels, picked):
                self._check_known(labels or ())
                if picked not in MARKS:
                    raise InputError(f"picked must be one of {', '.join(MARKS)}")
            case Add(names):
                self._check_new(names)
                if len({*self.classes, *names}) > MOST_CLASSES:
                    raise InputError(f"The page takes up to {MOST_CLASSES:,} classes")
            case Rename(old, new):
                self._check_known([old])
                if new not in self.classes:
                    self._check_new([new], replaced=old)
            case Remove(name):
                self._check_known([name])
                if self.class_sizes[name]:
                    raise InputError("Some rows have this class. To merge it, give it the name of another")
            case Undo():
                self._check_undo(step)

    def _check_undo(self, undo: Undo) -> None:
        """A tab may take back its own label from under another tab's steps, unless they rest on it."""
        place = self._place_undone_by(undo)
        if place < 0:
            raise InputError("There is nothing to undo")
        undone = self._history[place]
        for later in self._history[place + 1 :]:
            is_apart = isinstance(later.step, Label | Add) and not later.answers.keys() & undone.answers.keys()
            if not (is_apart and isinstance(undone.step, Label)):
                raise InputError("That cannot be undone here, since another tab has made changes that rest on it")

    def _check_known(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.classes:
                raise InputError(f"There is no class {name!r} now. It may have been renamed in another tab")

    def _check_new(self, names: Iterable[str], replaced: str = "") -> None:
        """A name must come back as the same class when the written sheet is read."""
        spellings = {name.casefold(): name for name in self.classes if name != replaced}
        for name in names:
            if not name or name != plain_text(name) or set(name) & set(_SEPARATORS):
                raise InputError(f"A class needs a name, without any of {' '.join(_SEPARATORS)} in it")
            if (known := spellings.setdefault(name.casefold(), name)) != name and len(name) > 1:
                raise InputError(f"There is a class {known!r} already")

    def apply(self, step: Step) -> Step | None:
        """Take a step. For ``Undo``, give the one that it took back."""
        self.version += 1
        if isinstance(step, Undo):
            return self._undo(self._place_undone_by(step))
        classes, changed = self._effect(step)
        earlier = {text: self.of_text.get(text) for text in changed}
        self._history.append(_Before(self.version, step, self.classes, earlier))
        self.classes = classes
        self._set(changed)
        return None

    def _undo(self, place: int) -> Step | None:
        if place < 0:
            return None
        undone = self._history.pop(place)
        if place == len(self._history):
            self.classes = undone.classes
        self._set(undone.answers)
        return undone.step

    def _effect(self, step: Label | Add | Rename | Remove) -> tuple[Names, dict[str, Answer | None]]:
        """The classes after a step, and the answers that it changes."""
        match step:
            case Label(text, labels, picked):
                answer = Answer(None if labels is None else _without_repeats(labels), picked)
                if (earlier := self.of_text.get(text)) and earlier.labels is not None:
                    kept = earlier if labels is None else answer
                    answer = kept._replace(mark=earlier.mark, is_checked=True)
                # Its classes are known, unless the sheet has been edited since.
                return _without_repeats([*self.classes, *answer.classes]), {text: answer}
            case Add(names):
                return _without_repeats([*self.classes, *names]), {}
            case Remove(removed):
                return tuple(name for name in self.classes if name != removed or self.class_sizes[name]), {}
            case Rename(old, new):
                answers = self.of_text.items()
                changed = {text: answer.renamed(old, new) for text, answer in answers if old in answer.classes}
                return _renamed(self.classes, old, new), {**changed}

    def _set(self, answers: dict[str, Answer | None]) -> None:
        for text, answer in answers.items():
            if earlier := self.of_text.pop(text, None):
                self.class_sizes.subtract(earlier.classes)
            if answer:
                self.of_text[text] = answer
                self.class_sizes.update(answer.classes)
