"""A label for each token, or for each frame."""

import itertools
from collections.abc import Callable, Sequence, Sized
from typing import Any, NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import InputError, RowError
from natmal.formats.record import Record
from natmal.metrics import entities as tag_metrics
from natmal.nn.batches import Feed, Sequences
from natmal.nn.devices import seeded
from natmal.nn.inputs import NetworkInput
from natmal.nn.inputs.frames import FrameInput
from natmal.nn.inputs.tokens import TokenInput
from natmal.nn.tagging import SequenceTagger, TaggerShape, TaggingObjective, best_tags
from natmal.readers.in_memory import checked_frames, kind_of, rows_of, taken
from natmal.readers.labels.label_rows import Label, label_rows
from natmal.readers.sources import Labelled, TextSource
from natmal.readers.tagged import tagged_in
from natmal.tasks.classifier.classes import matching_classes
from natmal.tasks.network_task import NetworkTask, sorted_labels
from natmal.tasks.network_training import Budget, runtime_of, train
from natmal.tasks.parameters import with_documented_settings
from natmal.tasks.pretraining import Unlabelled, pretrains, refuse_word_settings, starting_vectors
from natmal.tasks.protocol import Columns, ListLike, Split, Summary
from natmal.tasks.settings import TaggerSettings
from natmal.tasks.trial_runs import train_and_score
from natmal.text import Auto, TokenizerLike, make_tokenizer, normalise, restore_tokenizer
from natmal.text.masked import masked
from natmal.text.units import Unit, located, text_of, unit_of

MOST_TAGS, MOST_TAGS_WITH_CRF = 5000, 500
_BUDGET = Budget(steps=3500, fewest_epochs=8, most_epochs=40, largest_batch=32, varied_shapes=True)
_FEATURE_DROPOUT = 0.5  # times the dropout


_InputLearner = Callable[[list[Any]], tuple[FrameInput | TokenInput, Feed]]


class _Corpus(NamedTuple):
    """Checked sentences, and what all taggers of them have in common."""

    sentences: list[Any]
    tags: list[list[Label]]
    classes: list[Label]
    unit: Unit
    learn_input: _InputLearner


def _checked_tags(tags: ListLike, sentences: Sequence[Sized]) -> list[list[Label]]:
    checked = []
    for number, row in enumerate(rows_of(tags, "rows of tags", len(sentences))):
        length = len(sentences[number])
        if isinstance(row, str) or not isinstance(row, Sized) or len(row) != length:
            raise RowError(f"Row {number} (from 0) needs a list of {length:,} tags, and has {row!r:.60}")
        problem = f"Row {number} (from 0) has a tag that is missing, or no string or integer"
        try:
            given = label_rows(row)
        except InputError:
            raise RowError(problem) from None
        if given.multilabel or None in given.rows:
            raise RowError(problem)
        checked.append([labels[0] for labels in given.rows if labels])
    return checked


def _check_tokens(sentences: list[Any]) -> None:
    for number, sentence in enumerate(sentences):
        is_list = hasattr(sentence, "__len__") and not isinstance(sentence, str)
        if not is_list or not all(isinstance(token, str) and token for token in sentence):
            raise RowError(f"Row {number} (from 0) is {sentence!r:.60}, not a list of tokens")


def _without_spaces(
    sentences: list[Sequence[str]], tags: list[list[Label]]
) -> tuple[list[list[str]], list[list[Label]]]:
    """A corpus may have tokens for its spaces, but a tokenizer gives none."""
    kept_sentences, kept_tags = [], []
    for sentence, row in zip(sentences, tags, strict=True):
        is_kept = [token != " " for token in sentence]
        kept_sentences.append(list(itertools.compress(sentence, is_kept)))
        kept_tags.append(list(itertools.compress(row, is_kept)))
    return kept_sentences, kept_tags


@with_documented_settings
class Tagger(NetworkTask, TaggerSettings):
    """A recurrent tagger, for parts of speech and named entities.

    A sentence is a list of tokens or an array of frames. A trained tagger also takes raw text.

    Attributes:
        classes_: The tags that it gives.
        validation_: Its scores on sentences that were held out.

    Example:
        >>> import natmal
        >>> sentences = [["민수", "서울", "간다"], ["서울", "민수", "간다"]] * 8
        >>> tags = [["B-PS", "B-LC", "O"], ["B-LC", "B-PS", "O"]] * 8
        >>> tagger = natmal.Tagger(epochs=10).fit(sentences, tags)
        >>> tagger.tag("민수 서울 간다")
        [('민수', 'B-PS'), ('서울', 'B-LC'), ('간다', 'O')]
    """

    kind = "tagger"
    network_class = SequenceTagger
    network_: SequenceTagger
    classes_: list[Label]
    _input: NetworkInput
    _unit: Unit

    def fit(self, sentences: ListLike, tags: ListLike, unlabelled: Unlabelled = None) -> Self:
        """Train the tagger.

        Args:
            sentences: A list of tokens, or an array of frames, for each sentence.
            tags: For each sentence, a tag for each token or frame.
            unlabelled: Raw text, as strings or a path, on which word vectors are pretrained.

        Returns:
            The tagger itself.

        Example:
            >>> import natmal
            >>> natmal.Tagger(epochs=1).fit([["나", "는"], ["너", "도"]], [["NP", "JX"], ["NP", "JX"]]).classes_
            ['JX', 'NP']
        """
        self._begin_fit()
        rows = rows_of(sentences, "sentences")
        frames = kind_of(rows) != "text"
        if frames:
            refuse_word_settings(self, unlabelled, "a tagger of frames", ["freeze", "inputs", "tokenizer"])
            rows = checked_frames(rows)
        else:
            _check_tokens(rows)
        targets = _checked_tags(tags, rows)
        if not frames and self.tokenizer is not None:
            rows, targets = _without_spaces(rows, targets)
        targets = [row for row in targets if row]
        rows = [row for row in rows if len(row)]
        classes = self._classes_in(targets)
        unit: Unit = "words"
        learn_input: _InputLearner
        if frames:
            learn_input = self._learn_frames
        else:
            unit = unit_of(rows) if self.tokenizer is None else make_tokenizer(self.tokenizer)
            learn_input = self._token_learner(rows, unit, unlabelled)
        corpus = _Corpus(rows, targets, classes, unit, learn_input)
        train_and_score(self, rows, targets, lambda tagger, *split: tagger._train(corpus, *split))
        return self

    def _train(self, corpus: _Corpus, training: Array, held_out: Array) -> None:
        rows, targets, classes, unit, learn_input = corpus
        with seeded(self.seed):
            network_input, feed = learn_input(taken(rows, training))
            network = SequenceTagger(network_input.layer, TaggerShape.from_settings(vars(self), classes=len(classes)))

        number_of = {tag: number for number, tag in enumerate(classes)}
        batch_size = _BUDGET.batch_size(self, len(training))

        def objective_for(feed: Feed, chosen: Array) -> TaggingObjective:
            numbers = np.array([number_of[tag] for row in taken(targets, chosen) for tag in row], np.int64)
            return TaggingObjective(network, feed, Sequences(feed.sequences.starts, numbers), batch_size)

        objective = objective_for(feed, training)
        validation = None
        if len(held_out):
            validation = objective_for(network_input.feed(taken(rows, held_out), self._workers), held_out)
        data = feed.sequences.starts, feed.sequences.steps, objective.targets.steps
        self._history = train(
            network, self, _BUDGET, objective, validation, rows=len(training), name=self.kind, data=data
        )
        self._input = network_input
        self._unit = unit
        self.classes_ = classes
        self.network_ = network

    def _classes_in(self, targets: list[list[Label]]) -> list[Label]:
        classes = sorted_labels(targets)
        if not 2 <= len(classes) <= (MOST_TAGS_WITH_CRF if self.crf else MOST_TAGS):
            raise InputError(
                f"A tagger needs 2 to {MOST_TAGS_WITH_CRF} different tags, or up to {MOST_TAGS:,} without the CRF; "
                f"these sentences have {len(classes):,}"
            )
        return classes

    def _learn_frames(self, sentences: list[Any]) -> tuple[FrameInput | TokenInput, Feed]:
        frames = FrameInput.learn(sentences, self.vector_size)
        return frames, frames.feed(sentences, self._workers)

    def _token_learner(self, sentences: list[Sequence[str]], unit: Unit, unlabelled: Unlabelled) -> _InputLearner:
        """Any vectors are pretrained here, once."""
        texts = (text_of(sentence, unit) for sentence in sentences)
        if not pretrains(self, unlabelled):
            self._report_unused(["vector_size"], "a tagger of tokens, unless it pretrains vectors")
        start, chosen = starting_vectors(texts, unlabelled, self, None)
        tokenizer = masked(chosen or Auto(), self.mask_identifiers)
        dropout = _FEATURE_DROPOUT * self.dropout
        return lambda some: TokenInput.learn(some, self.inputs, tokenizer, start, dropout, self._workers)

    def tokens(self, text: str) -> list[str]:
        """Cut a raw text as the training sentences were cut.

        Args:
            text: One text.

        Returns:
            Its tokens.
        """
        self._require_fitted()
        return [token for token, _, _ in located(text, self._unit)]

    def predict(self, sentences: ListLike) -> list[list[Label]]:
        """Tag sentences.

        Args:
            sentences: Raw texts or lists of tokens, or arrays for a tagger of frames.

        Returns:
            A list of tags for each sentence. For a raw text, they go with ``tokens(text)``.

        Example:
            >>> import natmal
            >>> tagger = natmal.Tagger(epochs=10).fit([["나", "는"], ["너", "도"]], [["NP", "JX"], ["NP", "JX"]])
            >>> tagger.predict([["나", "도"]])
            [['NP', 'JX']]
        """
        rows = rows_of(sentences, "sentences")
        if self.takes == "text":
            rows = [self.tokens(row) if isinstance(row, str) else row for row in rows]
            _check_tokens(rows)
        if not rows:
            return []
        starts, numbers, _ = best_tags(self.network_, self._input.feed(rows, self._workers), runtime_of(self))
        tags = taken(self.classes_, numbers)
        return [tags[start:end] for start, end in itertools.pairwise(starts.tolist())]

    def tag(self, text: str | Sequence[str]) -> list[tuple[str, Label]]:
        """Tag one sentence.

        Args:
            text: A raw text, or its tokens.

        Returns:
            Each token with its tag.
        """
        tokens = self.tokens(text) if isinstance(text, str) else text
        return list(zip(tokens, self.predict([tokens])[0], strict=True))

    def entities(self, text: str, tags: Sequence[Label] | None = None) -> list[dict[str, str | int]]:
        """Find the named entities in a raw text.

        Args:
            text: One text.
            tags: Its tags, if they are already known.

        Returns:
            Each entity's ``text`` and ``type``, and its ``start`` and ``end`` in the NFC form of the text.
        """
        self._require_fitted()
        if not tag_metrics.marks_entities(self.classes_):
            raise InputError("This tagger's tags mark no entities: they are not of the kind B-PER, I-PER, O")
        places = located(text, self._unit)
        text = normalise(text)
        if tags is None:
            (tags,) = self.predict([text])
        found: list[dict[str, str | int]] = []
        for first, stop, kind in tag_metrics.entities(tags):
            _, start, _ = places[first]
            _, _, end = places[stop - 1]
            found.append({"text": text[start:end], "type": kind, "start": start, "end": end})
        return found

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        """Read tagged sentences.

        Args:
            source: The files, and how to read them.
            split: With ``test``, a trained tagger has the files cut as it cuts raw text.

        Returns:
            ``(sentences, tags)``
        """
        cuts_text = split == "test" and self.__sklearn_is_fitted__() and self.takes == "text"
        return tagged_in(source, self._unit if cuts_text else None)

    def _prediction_columns(self, inputs: list[Any]) -> Columns:
        if self.takes == "frames":
            return {"predicted": self.predict(inputs)}
        tokens = [self.tokens(text) for text in inputs]
        tags = self.predict(tokens)
        columns: Columns = {"tokens": tokens, "predicted": tags}
        if tag_metrics.marks_entities(self.classes_):
            columns["entities"] = [self.entities(text, row) for text, row in zip(inputs, tags, strict=True)]
        return columns

    def evaluate(self, sentences: ListLike, tags: ListLike) -> Summary:
        """Score the tagger on tagged sentences.

        Args:
            sentences: As for ``predict``.
            tags: Their right tags.

        Returns:
            Accuracy and a table by tag. For BIO tags, also entity precision, recall and F1, and a table by type.
        """
        predicted = self.predict(sentences)
        if not predicted:
            raise InputError("Give at least one sentence")
        given = _checked_tags(tags, predicted)
        known = matching_classes(sorted_labels(given), self.classes_)  # a file cannot tell 1 from "1"
        truth = [[known.get(tag, tag) for tag in row] for row in given]
        return tag_metrics.report(truth, predicted)

    def score(self, sentences: ListLike, tags: ListLike) -> float:
        """Measure accuracy, as scikit-learn's searches do.

        Args:
            sentences: As for ``predict``.
            tags: Their right tags.

        Returns:
            The share of tokens that get the right tag.
        """
        return self.evaluate(sentences, tags)["accuracy"]

    def describe(self) -> Summary:
        """Describe the trained tagger.

        Returns:
            Its sizes, its tags, and the unit that raw text is cut into, as plain values.
        """
        summary = super().describe()
        unit = self._unit if isinstance(self._unit, str) else self._unit.name
        return summary | {"classes": self.classes_, "unit": unit}

    def to_record(self) -> Record:
        record = super().to_record()
        record.header["unit"] = self._unit if isinstance(self._unit, str) else self._unit.spec()
        record.arrays["classes"] = self.classes_
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        tagger = super().from_record(record, tokenizer)
        unit = record.header["unit"]
        tagger._unit = unit if isinstance(unit, str) else restore_tokenizer(unit, tokenizer) or "words"
        tagger.classes_ = record.items("classes")
        record.require(len(tagger.classes_) == tagger.network_.shape.classes, "classes")
        return tagger
