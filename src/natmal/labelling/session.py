"""One sheet being labelled: what to show next, and when to train. Only the event loop's thread uses it."""

import asyncio
import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import astuple

from natmal._support.progress import logger, note
from natmal.errors import InputError, NatmalError
from natmal.labelling.answers import Answer, Answers, answers_in
from natmal.labelling.journal import Add, Journal, Label, Rename, Score, Step
from natmal.labelling.outputs import Outputs, write_labelled
from natmal.labelling.picking import random_every
from natmal.labelling.sheet import LabelSheet, plain_text
from natmal.labelling.trainer import Advice, Suggestion, Trainer, TrainerProcess
from natmal.readers.labels.pick_marks import CHOSEN, RANDOM, RARE, UNSURE
from natmal.tasks.classifier.calibration import FEWEST_ROWS
from natmal.tasks.classifier.sheet_scores import rests_on_random_rows

Card = dict[str, Any]  # a row, as the page shows it

_MOST_FOUND = 50
_RANDOM_EVERY_AT_FIRST = 2  # until there is a score
_LABELS_FOR_A_ROUND, _PAUSE_SECONDS = 10, 2  # training starts after so many steps, or so long after one
_NO_ADVICE = Advice([], [], {})


class Session:
    """Rows are the sheet's distinct texts. The page names a row by its text, so an old tab labels no wrong row."""

    def __init__(self, sheet: LabelSheet, outputs: Outputs, workers: int = -1) -> None:
        self._sheet, self._outputs = sheet, outputs
        self._layout = sheet.layout | {"label_column": [sheet.label_name]}
        first_rows = sheet.first_rows()
        self._plain_texts = list(first_rows)
        self._folded_texts = [text.casefold() for text in first_rows]
        self._row_of = {text: row for row, text in enumerate(first_rows)}
        self._texts = [sheet.written_texts[row] for row in first_rows.values()]
        self._random_order = np.random.default_rng(len(first_rows)).permutation(len(first_rows)).tolist()
        self._answers = Answers(answers_in(sheet))
        self._scores: dict[int, Score] = {}  # by the number of labels
        self._journal = Journal(outputs.journal)
        try:
            self._replay()
        except InputError:
            self._journal.close()
            raise
        self._advice, self._examples, self._problem = _NO_ADVICE, list[Suggestion](), ""
        self._trained_version, self._saved_version = -1, self._answers.version
        self._training: asyncio.Task[None] | None = None
        self._enough_steps = asyncio.Event()
        self._trainer = TrainerProcess([sheet.texts[row] for row in first_rows.values()], workers)

    def _replay(self) -> None:
        for step in self._journal.steps():
            if isinstance(step, Score):
                self._scores[step.labels] = step
            else:
                self._answers.apply(step)
        labelled = (text for text, answer in self._answers.of_text.items() if text and answer.labels is not None)
        if gone := sum(text not in self._row_of for text in labelled):
            note(f"{gone:,} labelled text(s) are no longer in the sheet. Their labels stay in {self._outputs.journal}")

    def close(self) -> None:
        self._trainer.close()
        self._journal.close()

    # What the user does

    def take(self, step: Step) -> Card | None:
        """Record a step. If it takes a label back, give that row, to be shown again."""
        if isinstance(step, Label) and step.text not in self._row_of:
            raise InputError("That text is no longer in the sheet")
        self._answers.check(step)
        self._journal.append(step)
        undone = self._answers.apply(step)
        if isinstance(step, Add):
            self._examples += self._named_examples(step.names)
        elif isinstance(step, Rename):
            self._examples = [
                each._replace(labels=[step.new]) if each.labels == [step.old] else each for each in self._examples
            ]
        if isinstance(undone, Label) and undone.text in self._row_of:
            return self._card(Suggestion(self._row_of[undone.text], undone.picked, []))
        return None

    def _named_examples(self, names: list[str]) -> list[Suggestion]:
        """A model cannot look for a class that has no example, but a text that has its name may be one."""
        found = (self._rows_with(name) for name in names[:_MOST_FOUND] if len(name) > 1 and name[0].isalpha())
        return [Suggestion(row, RARE, []) for rows in found for row in itertools.islice(rows, 1)]

    def _rows_with(self, query: str) -> Iterator[int]:
        """The rows without an answer that have all of the query's words."""
        rows = list(range(len(self._texts)))
        for word in plain_text(query).casefold().split()[:10]:
            rows = [row for row in rows if word in self._folded_texts[row]]
        return filter(self._is_open, rows)

    def search(self, query: str) -> list[Card]:
        return [
            self._card(Suggestion(row, CHOSEN, [])) for row in itertools.islice(self._rows_with(query), _MOST_FOUND)
        ]

    async def start_from_topics(self) -> None:
        """Make a class of each topic, and queue its most typical rows."""
        topics = await self._trainer.run(Trainer.topics)
        names = {name: plain_text(name.translate(str.maketrans(",;|", "   "))) for name in topics}
        self.take(Add(list(names.values())))
        self._examples += [Suggestion(row, RARE, [names[name]]) for name, rows in topics.items() for row in rows]

    # What the page shows

    def _is_open(self, row: int) -> bool:
        return self._plain_texts[row] not in self._answers.of_text

    def _card(self, suggestion: Suggestion) -> Card:
        text = self._plain_texts[suggestion.row]
        answer = self._answers.of_text.get(text)
        return {
            "text": text,
            "shown": self._texts[suggestion.row],
            "picked": suggestion.mark,
            "suggested": [name for name in suggestion.labels if name in self._answers.classes],
            "labels": (answer and answer.labels) or [],
        }

    def _next_card(self) -> Card | None:
        """Until the model can pick, all rows come by chance. Only some are marked so: it learns from the others."""
        waiting: Iterable[Suggestion]
        every = random_every(self._advice.validation.get("rows", 0)) if self._scores else _RANDOM_EVERY_AT_FIRST
        if len(self._answers.of_text) % every == 0:
            waiting = (Suggestion(row, RANDOM, []) for row in self._random_order)
        else:
            examples = (each for each in self._examples if all(name in self._answers.classes for name in each.labels))
            by_chance = (Suggestion(row, UNSURE, []) for row in reversed(self._random_order))
            waiting = itertools.chain(examples, self._advice.queue, by_chance)
        return next((self._card(each) for each in waiting if self._is_open(each.row)), None)

    def _disputes(self) -> list[Card]:
        answers = ((each, self._answers.of_text.get(self._plain_texts[each.row])) for each in self._advice.disputes)
        return [self._card(each) for each, answer in answers if answer and not answer.is_checked]

    def _answers_by_row(self) -> dict[int, Answer]:
        return {self._row_of[text]: answer for text, answer in self._answers.of_text.items() if text in self._row_of}

    def state(self) -> dict[str, Any]:
        """All that the page shows. Asking for it starts any training that is due."""
        self._train_when_due()
        answers = self._answers
        in_sheet = [answer.labels for text, answer in answers.of_text.items() if text in self._row_of]
        counts = Counter(len(labels) for labels in in_sheet if labels is not None)
        labelled = counts.total()
        return {
            "version": answers.version,
            "rows": len(self._texts),
            "labelled": labelled,
            "skipped": len(in_sheet) - labelled,
            "classes": [[name, answers.class_sizes[name]] for name in answers.classes],
            "several": counts[1] < labelled,
            "next": self._next_card(),
            "disputes": self._disputes(),
            "scores": [astuple(self._scores[count]) for count in sorted(self._scores) if count <= labelled],
            "baseline": self._advice.validation.get("majority_baseline"),
            "training": bool(self._training and not self._training.done()),
            "can_undo": answers.can_undo,
            "problem": self._problem,
        }

    # Training

    @property
    def _can_train(self) -> bool:
        sizes = +self._answers.class_sizes
        return len(sizes) > 1 and sizes.total() >= FEWEST_ROWS

    def _train_when_due(self) -> None:
        steps = self._answers.version - self._trained_version
        if steps >= _LABELS_FOR_A_ROUND or self._trained_version < 0:
            self._enough_steps.set()
        if steps and self._can_train and (self._training is None or self._training.done()):
            self._training = asyncio.create_task(self._train())

    async def _train(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._enough_steps.wait(), _PAUSE_SECONDS)
        self._enough_steps.clear()
        self._trained_version, answers = self._answers.version, self._answers_by_row()
        try:
            self._advice, self._problem = await self._trainer.run(Trainer.advise, answers), ""
        except Exception as error:  # labelling goes on without a model
            self._advice, self._problem = _NO_ADVICE, f"The model could not be trained, so rows are random. {error}"
            if not isinstance(error, NatmalError):
                logger.exception("Training failed")
        validation = self._advice.validation
        if rests_on_random_rows(validation):
            labelled = sum(answer.labels is not None for answer in answers.values())
            self._scores[labelled] = Score(labelled, validation["accuracy"], *validation["accuracy_interval"])
            with contextlib.suppress(OSError):  # the user's next step will report a full disk
                self._journal.append(self._scores[labelled])

    @property
    def has_unsaved_steps(self) -> bool:
        return self._saved_version != self._answers.version

    async def save(self) -> list[str]:
        """Write the table and, once there are two classes with examples, the model. Give the files' names."""
        outputs, version, by_text = self._outputs, self._answers.version, dict(self._answers.of_text)
        answers, predictions = self._answers_by_row(), None
        try:
            if len({name for answer in answers.values() for name in answer.labels or ()}) > 1:
                predictions = await self._trainer.run(Trainer.save, answers, outputs.model, self._layout)
        finally:  # the labels are written even if no model can be
            await asyncio.to_thread(write_labelled, outputs.table, self._sheet, by_text, predictions)
        self._saved_version = version
        return [str(outputs.table), str(outputs.model)] if predictions else [str(outputs.table)]
