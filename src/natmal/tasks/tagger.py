"""A label for each token, or for each frame."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from natmal.errors import InputError, RowError
from natmal.formats.container import Record
from natmal.metrics import entities as tagging
from natmal.nn.batches import Sequences
from natmal.nn.inputs.frames import FrameSource
from natmal.nn.inputs.tokens import TokenSource
from natmal.nn.tagging import SequenceTagger, TaggerShape, Tagging
from natmal.readers.in_memory import checked_frames, kind_of, rows_of, taken
from natmal.readers.sources import Labelled, TextSource
from natmal.readers.tagged import tagged_in
from natmal.tasks.base import Columns, Split
from natmal.tasks.examples import as_known, classes_among, label_sets
from natmal.tasks.network_task import NetworkTask
from natmal.tasks.network_training import Budget, split_rows, train
from natmal.tasks.pretraining import refuse_unused, starting_vectors
from natmal.tasks.settings import TaggerSettings
from natmal.text import Auto, TokenizerLike, make_tokenizer, normalise, restore_tokenizer
from natmal.text.units import Unit, located, text_of, unit_of

MOST_TAGS, MOST_TAGS_WITH_CRF = 5000, 500
_BUDGET = Budget(steps=3500, fewest_epochs=8, most_epochs=40, largest_batch=32, varied=True)
_FEATURE_DROPOUT = 0.5  # times the dropout


def _checked_tags(tags: Any, sentences: list[Any]) -> list[list[Any]]:
    rows = rows_of(tags, "rows of tags", len(sentences))
    for number, (row, sentence) in enumerate(zip(rows, sentences, strict=True)):
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(sentence):
            raise RowError(f"Row {number} (from 0) needs a list of {len(sentence):,} tags, and has {row!r:.60}")
        try:
            rows[number] = [tag for (tag,) in label_sets(row, len(row))[0]]
        except ValueError:
            raise RowError(f"Row {number} (from 0) has a tag that is missing, or no string or integer") from None
    return rows


class Tagger(NetworkTask, TaggerSettings):
    """A recurrent tagger, for parts of speech and named entities; docs/tagging.md has the settings.

    A sentence is a list of tokens or an array of frames. A trained tagger also takes raw text.
    """

    kind = "tagger"
    network_class = SequenceTagger
    classes_: list[Any]
    _unit: Unit

    def _sentences(self, rows: list[Any], frames: bool, raw: bool) -> list[Any]:
        if frames:
            return checked_frames(rows)
        for number, row in enumerate(rows):
            if isinstance(row, str) and raw:
                rows[number] = self.tokens(row)
            elif isinstance(row, str) or not hasattr(row, "__len__") or not all(isinstance(t, str) and t for t in row):
                raise RowError(f"Row {number} (from 0) is {row!r:.60}, not a list of tokens")
        return rows

    def fit(self, sentences: Any, tags: Any, unlabelled: Any = None) -> Self:
        """``unlabelled`` is raw text, as strings or a path, on which word vectors are pretrained."""
        self._begin_fit()
        rows = rows_of(sentences, "sentences")
        frames = kind_of(rows) != "text"
        rows = self._sentences(rows, frames, raw=False)
        answers = _checked_tags(tags, rows)
        rows, answers = ([each for each in column if len(each)] for column in (rows, answers))
        classes = classes_among(answers)
        if not 2 <= len(classes) <= (MOST_TAGS_WITH_CRF if self.crf else MOST_TAGS):
            raise InputError(
                f"A tagger needs 2 to {MOST_TAGS_WITH_CRF} different tags, or up to {MOST_TAGS:,} without the CRF; "
                f"these sentences have {len(classes):,}"
            )
        refuse_unused(self, unlabelled, wanted=not frames)
        training, held_out = split_rows(len(rows), self)
        unit: Unit = "words" if frames else unit_of(rows) if self.tokenizer is None else make_tokenizer(self.tokenizer)
        with self._seeded():
            if frames:
                source: Any = FrameSource.learn(taken(rows, training), self.vector_size)
                feed = source.feed(taken(rows, training), self._workers)
            else:
                start = starting_vectors((text_of(row, unit) for row in rows), unlabelled, self, None)
                options = start.tokenizer or Auto(), start.vectors, start.freeze, _FEATURE_DROPOUT * self.dropout
                source, feed = TokenSource.learn(taken(rows, training), self.inputs, *options)
            network = SequenceTagger(source.layer, TaggerShape.among(vars(self) | {"classes": len(classes)}))
        number_of, size = {tag: number for number, tag in enumerate(classes)}, _BUDGET.batch_size(self, len(training))

        def objective(feed: Any, chosen: Any) -> Tagging:
            numbers = np.array([number_of[tag] for row in taken(answers, chosen) for tag in row], np.int64)
            return Tagging(network, feed, Sequences(feed.sequences.starts, numbers), size)

        learning = objective(feed, training)
        validation = objective(source.feed(taken(rows, held_out), self._workers), held_out) if len(held_out) else None
        data = *feed.sequences[:2], learning.tags.steps
        self._history = train(network, self, _BUDGET, len(training), learning, validation, self.kind, data)
        self.network_, self._source, self.classes_, self._unit = network, source, classes, unit
        return self

    def tokens(self, text: str) -> list[str]:
        """Raw text, cut as the training sentences were."""
        self._fitted()
        return [token for token, _, _ in located(text, self._unit)]

    def predict(self, sentences: Any) -> list[list[Any]]:
        """A list of tags for each sentence. For raw text, they go with ``tokens(text)``."""
        rows = self._sentences(rows_of(sentences, "sentences"), self.takes == "frames", raw=True)
        paths = self._on_device().tag(self._source.feed(rows, self._workers), self._workers)
        return [taken(self.classes_, path) for path in paths]

    def tag(self, text: str | Sequence[str]) -> list[tuple[str, Any]]:
        """One sentence's tokens, each with its tag."""
        tokens = self.tokens(text) if isinstance(text, str) else text
        return list(zip(tokens, self.predict([tokens])[0], strict=True))

    def entities(self, text: str, tags: Sequence[Any] | None = None) -> list[dict[str, Any]]:
        """The entities in a raw text, with their places in its NFC form. ``tags`` are its tags, if they are known."""
        self._fitted()
        if not tagging.marks_entities(self.classes_):
            raise InputError("This tagger's tags mark no entities: they are not of the kind B-PER, I-PER, O")
        places, text = located(text, self._unit), normalise(text)
        found = tagging.entities(self.predict([text])[0] if tags is None else tags)
        spans = ((places[first][1], places[last - 1][2], kind) for first, last, kind in found)
        return [{"text": text[start:end], "type": kind, "start": start, "end": end} for start, end, kind in spans]

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        return tagged_in(source)

    def _prediction_columns(self, inputs: list[Any]) -> Columns:
        if self.takes == "frames":
            return {"predicted": self.predict(inputs)}
        tokens = [self.tokens(text) for text in inputs]
        columns: Columns = {"tokens": tokens, "predicted": self.predict(tokens)}
        if tagging.marks_entities(self.classes_):
            columns["entities"] = [*map(self.entities, inputs, columns["predicted"])]
        return columns

    def evaluate(self, sentences: Any, tags: Any) -> dict[str, Any]:
        """Accuracy and a table by tag; for BIO tags, entity precision, recall and F1, and a table by type."""
        if not (predicted := self.predict(sentences)):
            raise InputError("Give at least one sentence")
        truth = as_known(_checked_tags(tags, predicted), self.classes_)
        return tagging.report(truth, predicted)

    def score(self, sentences: Any, tags: Any) -> float:
        """The share of tokens that get the right tag."""
        return self.evaluate(sentences, tags)["accuracy"]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"classes": self.classes_, "unit": getattr(self._unit, "name", self._unit)}

    def to_record(self) -> Record:
        record = super().to_record()
        record.header["unit"] = self._unit if isinstance(self._unit, str) else self._unit.spec()
        record.arrays["classes"] = self.classes_
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        tagger, unit = super().from_record(record, tokenizer), record.header["unit"]
        tagger._unit = unit if isinstance(unit, str) else restore_tokenizer(unit, tokenizer) or "words"
        tagger.classes_ = record.items("classes")
        record.require(len(tagger.classes_) == tagger.network_.shape.classes, "classes")
        return tagger
