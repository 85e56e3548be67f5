"""The model's side of labelling. It runs in a process of its own, so that the page never waits for the interpreter."""

import asyncio
import logging
import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cached_property
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from natmal._support.arrays import Array
from natmal._support.progress import logger
from natmal.documents.documents import Documents
from natmal.errors import TrainingError
from natmal.labelling.answers import Answer, typed_labels
from natmal.labelling.picking import Pick, class_sizes_in, informative_rows, labels_for_picking
from natmal.labelling.sheet import plain_text
from natmal.readers.labels.pick_marks import RANDOM
from natmal.readers.tables.choices import TableLayout
from natmal.tasks.classifier.estimator import Classifier
from natmal.tasks.classifier.features import Featuriser
from natmal.tasks.protocol import Columns, Summary

Result = TypeVar("Result")

_QUEUED_ROWS, _MOST_DISPUTES = 60, 50
_TOPICS = 10  # each then has a digit's key
_MOST_TEXTS_FOR_TOPICS, _EXAMPLES_OF_A_TOPIC = 20_000, 3
_NICENESS = 5


class Suggestion(NamedTuple):
    row: int
    mark: str
    labels: list[str]


class Advice(NamedTuple):
    """What one round of training gives the page."""

    queue: list[Suggestion]
    disputes: list[Suggestion]
    validation: Summary


def _names(labels: Any) -> list[str]:
    return [str(label) for label in (labels if isinstance(labels, list) else [labels])]


class Trainer:
    """It has the sheet's distinct texts or pairs, and is given the answers by their rows."""

    def __init__(self, texts: list[Any], workers: int) -> None:
        self._texts = texts
        self._classifier = Classifier(workers=workers)

    @cached_property
    def _featurised(self) -> Featuriser:
        return self._classifier.featurise(self._texts)

    def prepare(self) -> None:
        """Train the word vectors, which need no labels, while the user gives the first ones."""
        _ = self._featurised.word_averages

    def _columns(self, answers: dict[int, Answer]) -> tuple[list[Any], list[str | None]]:
        """Each row's label and mark."""
        labels: list[Any] = [None] * len(self._texts)
        marks: list[str | None] = [None] * len(self._texts)
        typed = typed_labels([answer.labels for answer in answers.values()])
        for (row, answer), label in zip(answers.items(), typed, strict=True):
            labels[row], marks[row] = label, answer.mark
        return labels, marks

    def _picks(self, labels: list[Any], marks: list[str | None], rest: Array) -> list[Pick]:
        picker, labels = self._classifier, labels_for_picking(labels, marks)
        probabilities = picker.refit(self._featurised, labels, picked=marks)[rest]
        sizes = class_sizes_in(labels, picker.classes_)
        return informative_rows(self._texts, rest, probabilities, sizes, picker.multi_label_, _QUEUED_ROWS)

    def advise(self, answers: dict[int, Answer]) -> Advice:
        classifier = self._classifier
        labels, marks = self._columns(answers)
        picks = self._picks(labels, marks, np.delete(np.arange(len(self._texts)), list(answers)))
        probabilities = classifier.refit(self._featurised, labels, picked=marks)
        predicted = classifier.labels_of(probabilities[[pick.row for pick in picks]])
        queue = [Suggestion(*pick, _names(each)) for pick, each in zip(picks, predicted, strict=True)]
        return Advice(queue, self._disputes(answers, labels), classifier.validation_)

    def _disputes(self, answers: dict[int, Answer], labels: list[Any]) -> list[Suggestion]:
        """Random rows are left out: mending only the labels that the model dislikes would flatter its score."""
        rows = [row for row in answers if labels[row] is not None]
        suspects = self._classifier.suspects([self._texts[row] for row in rows], [labels[row] for row in rows])
        found = [Suggestion(rows[suspect["row"]], "disputed", _names(suspect["predicted"])) for suspect in suspects]
        unsettled = [each for each in found if answers[each.row].mark != RANDOM and not answers[each.row].is_checked]
        return unsettled[:_MOST_DISPUTES]

    def save(self, answers: dict[int, Answer], path: Path, layout: TableLayout) -> Columns:
        """Train as ``natmal train`` does, write the model, and give each text's prediction."""
        labels, marks = self._columns(answers)
        self._classifier.refit(self._featurised, labels, teach=True, picked=marks)
        self._classifier.table_layout_ = layout | ({"multi_label": True} if self._classifier.multi_label_ else {})
        self._classifier.save(path)
        return self._classifier.predict_columns(self._texts)

    def topics(self) -> dict[str, list[int]]:
        """Each topic's name, with its most typical rows."""
        rows = np.random.default_rng(0).permutation(len(self._texts))[:_MOST_TEXTS_FOR_TOPICS].tolist()
        documents = Documents([plain_text(self._texts[row]) for row in rows], workers=self._classifier.workers)
        found = documents.topics(min(_TOPICS, math.isqrt(len(rows))))
        return {topic.name: [rows[at] for at in topic.rows[:_EXAMPLES_OF_A_TOPIC]] for topic in found}


_trainer: Trainer  # in the trainer's process


def _end_with(lifeline: Connection) -> None:
    lifeline.poll(None)  # nothing is ever sent, so this returns when the other end closes, even by a kill
    os._exit(0)


def _start(texts: list[Any], workers: int, lifeline: Connection) -> None:
    global _trainer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches both processes, and the model is saved after it
    logger.setLevel(logging.ERROR)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()
    _trainer = Trainer(texts, workers)


def _call(method: Callable[..., Result], *arguments: Any) -> Result:
    return method(_trainer, *arguments)


class TrainerProcess:
    """A ``Trainer`` in another process, which does one thing at a time and does not outlive this one."""

    def __init__(self, texts: list[Any], workers: int) -> None:
        context = multiprocessing.get_context("spawn")
        lifeline, self._held_end = context.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(1, context, _start, (texts, workers, lifeline))
        self._executor.submit(_call, Trainer.prepare)

    async def run(self, method: Callable[..., Result], *arguments: Any) -> Result:
        """Call a method of ``Trainer``."""
        try:
            return await asyncio.wrap_future(self._executor.submit(_call, method, *arguments))
        except BrokenExecutor:
            raise TrainingError("Training has stopped, perhaps for lack of memory. Start natmal label again") from None

    def close(self) -> None:
        self._held_end.close()
        self._executor.shutdown(cancel_futures=True)
