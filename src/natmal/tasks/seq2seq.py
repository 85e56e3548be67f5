"""Generating a text for a text, for frames or for an image."""

import copy
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.tokenised import tokenise
from natmal.errors import InputError, RowError
from natmal.formats.record import Record
from natmal.metrics.translation import report
from natmal.nn.batches import Feed, by_length
from natmal.nn.devices import seeded
from natmal.nn.generator import GeneratorShape, SequenceGenerator, TeacherForcing
from natmal.nn.inputs import NetworkInput
from natmal.nn.inputs.frames import FrameInput
from natmal.nn.inputs.pictures import StripInput
from natmal.nn.inputs.words import WordInput, tokenizer_for
from natmal.nn.target_vocabulary import TargetVocabulary
from natmal.nn.token_search import beam_search
from natmal.readers.in_memory import checked_frames, checked_strings, kind_of, rows_of, taken
from natmal.readers.media.file_cells import as_paths
from natmal.readers.sources import Labelled, TextSource
from natmal.tasks.network_task import NetworkTask
from natmal.tasks.network_training import Budget, runtime_of, train
from natmal.tasks.parameters import with_documented_settings
from natmal.tasks.pretraining import Unlabelled, refuse_word_settings, rereadable, starting_vectors
from natmal.tasks.protocol import Columns, ListLike, Split, Summary
from natmal.tasks.settings import Seq2SeqSettings
from natmal.tasks.trial_runs import train_and_score
from natmal.text import TokenizerLike, make_tokenizer
from natmal.text.identifiers import has_identifier, unmask
from natmal.text.masked import Masked, masked

LONGEST_TARGET = 4096  # tokens
_BUDGET = Budget(steps=4000, fewest_epochs=6, most_epochs=60, largest_batch=64, varied_shapes=True)
_FOR_AN_LSTM_OF_WORDS = _BUDGET._replace(rate_factor=1.5)  # a higher rate sets back frames, images and a plain RNN
_LABEL_SMOOTHING = 0.1
_FRAME_STRIDE = 2
_OFTEN_SEEN = 300  # times that a token is seen on average, from which less dropout is needed
_HYPOTHESES_AT_A_TIME = 512


def _are_bare_numbers(texts: list[str]) -> bool:
    return bool(texts) and not any(character.isalpha() for text in texts for character in text)


def _numbers_are_the_task(sources: list[Any], targets: list[str]) -> bool:
    """Whether masking would leave nothing to learn, as in sums, spelling numbers out, or reading them from images.

    Bare numbers that are taken from the sources can be masked, since the sources give them back.
    """
    texts = checked_strings(sources) if kind_of(sources) == "text" else []
    return _are_bare_numbers(texts) or (_are_bare_numbers(targets) and not any(map(has_identifier, texts)))


@with_documented_settings
class Seq2Seq(NetworkTask, Seq2SeqSettings):
    """An encoder and a decoder, which generate a text for each source.

    A source is a string, a float array of frames, or an image: a path, a Pillow image or an array of bytes.

    Example:
        >>> import natmal
        >>> model = natmal.Seq2Seq(epochs=40, hidden_size=32).fit(["1", "2"] * 4, ["하나", "둘"] * 4)
        >>> model.predict(["2", "1"])
        ['둘', '하나']
    """

    kind = "seq2seq"
    network_class = SequenceGenerator
    network_: SequenceGenerator
    _input: NetworkInput
    _vocabulary: TargetVocabulary
    _longest: int  # tokens in a training target

    def fit(self, sources: ListLike, targets: ListLike, unlabelled: Unlabelled = None) -> Self:
        """Train the model.

        Args:
            sources: Texts, arrays of frames, or images.
            targets: The text to generate for each.
            unlabelled: Raw text in the sources' language, on which their word vectors are pretrained.

        Returns:
            The model itself.

        Example:
            >>> import natmal
            >>> len(natmal.Seq2Seq(epochs=2).fit(["1", "2"], ["하나", "둘"]).history_)
            2
        """
        self._begin_fit()
        rows = as_paths(rows_of(sources, "sources"))
        texts = checked_strings(rows_of(targets, "targets", len(rows)))
        masks = self.mask_identifiers and not _numbers_are_the_task(rows, texts)
        more_text = rereadable(unlabelled)
        train_and_score(self, rows, texts, lambda model, *split: model._train(rows, texts, more_text, masks, *split))
        return self

    def _train(
        self, rows: list[Any], texts: list[str], unlabelled: Unlabelled, masks: bool, training: Array, held_out: Array
    ) -> None:
        vocabulary, encoded = TargetVocabulary.learn(
            taken(texts, training), self.target_tokenizer, masks, self._workers
        )
        lengths = np.diff(encoded.starts) - 2  # without END at either side
        if lengths.max() > LONGEST_TARGET:
            raise RowError(f"Row {training[lengths.argmax()]} (from 0) has a target of over {LONGEST_TARGET:,} tokens")

        dropout = self.dropout
        if dropout is None:
            dropout = 0.3 if lengths.sum() < _OFTEN_SEEN * len(vocabulary.tokens) else 0.1
        shape = GeneratorShape.from_settings(vars(self), tokens=len(vocabulary.tokens), conditions=0, dropout=dropout)
        with seeded(self.seed):
            network_input, rows, feed = self._learn_input(rows, training, unlabelled, masks)
            network = SequenceGenerator(network_input.layer, shape)

        budget = _FOR_AN_LSTM_OF_WORDS if self.model == "lstm" and isinstance(network_input, WordInput) else _BUDGET
        objective = TeacherForcing(network, feed, encoded, budget.batch_size(self, len(training)), _LABEL_SMOOTHING)
        validation = None
        if len(held_out):
            held_out_feed = network_input.feed(taken(rows, held_out), self._workers)
            held_out_targets = vocabulary.encode(taken(texts, held_out), self._workers)
            validation = TeacherForcing(network, held_out_feed, held_out_targets, measure="errors")
        data = feed.sequences.starts, feed.sequences.steps, encoded.starts, encoded.steps
        self._history = train(
            network, self, budget, objective, validation, rows=len(training), name=self.kind, data=data
        )
        self._input = network_input
        self._vocabulary = vocabulary
        self._longest = int(lengths.max())
        self.network_ = network

    def _learn_input(
        self, rows: list[Any], training: Array, unlabelled: Unlabelled, masks: bool
    ) -> tuple[NetworkInput, list[Any], Feed]:
        """The input, the rows with any files read, and the feed of the training rows."""
        kind = kind_of(rows)
        if kind == "text":
            given = None if self.tokenizer is None else make_tokenizer(self.tokenizer)
            start, chosen = starting_vectors(
                rows, unlabelled, copy.copy(self).set_params(mask_identifiers=masks), given
            )
            tokenizer = masked(tokenizer_for(taken(rows, training), chosen, masks), masks)
            tokenised = tokenise(taken(rows, training), tokenizer, self._workers)
            words = WordInput.learn(tokenised, tokenizer, self.vector_size, start)
            return words, rows, words.feed_tokenised(tokenised)

        refuse_word_settings(self, unlabelled, f"a model of {kind}", ["freeze", "tokenizer"])
        network_input: FrameInput | StripInput
        if kind == "frames":
            rows = checked_frames(rows)
            network_input = FrameInput.learn(rows, self.vector_size, _FRAME_STRIDE)
        else:
            network_input = StripInput.learn(rows, self.vector_size)
            rows = network_input.pixels(rows, self._workers)
        return network_input, rows, network_input.feed(taken(rows, training), self._workers)

    def predict(self, sources: ListLike, max_tokens: int | None = None) -> list[str]:
        """Generate a text for each source, by beam search.

        Args:
            sources: Of the kind that the model was trained on.
            max_tokens: Where a text that has not ended is stopped. By default, twice the longest training target.

        Returns:
            The texts. Where the model writes an identifier's symbol, the source's own identifier takes its place.

        Example:
            >>> import natmal
            >>> natmal.Seq2Seq(epochs=40, hidden_size=32).fit(["1", "2"], ["하나", "둘"]).predict(["2"])
            ['둘']
        """
        self.check()
        self._require_fitted()
        rows = rows_of(sources, "sources")
        if not rows:
            return []
        feed = self._input.feed(checked_strings(rows) if self.takes == "text" else rows, self._workers)
        limit = 2 * self._longest + 2 if max_tokens is None else max_tokens

        def search(network: SequenceGenerator, batch: Array) -> list[list[int]]:
            return beam_search(network, network.context(*feed.take(batch, network.device)), limit, self.beam)

        batches = by_length(feed.sequences.lengths, max(_HYPOTHESES_AT_A_TIME // self.beam, 1))
        generated = runtime_of(self).map_examples(search, self.network_, batches)
        texts = [self._vocabulary.decode(tokens) for tokens in generated]
        if self.takes == "text" and isinstance(self._vocabulary.tokenizer, Masked):
            return list(map(unmask, texts, rows))
        return texts

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        """Read tables of sources and targets.

        Args:
            source: The files, and how to read them.
            split: Not used, since a table has one part.

        Returns:
            ``(sources, targets)``
        """
        return source.pairs()

    def _prediction_columns(self, inputs: list[Any]) -> Columns:
        return {"predicted": self.predict(inputs)}

    def evaluate(self, sources: ListLike, targets: ListLike) -> Summary:
        """Score the generated texts against references.

        Args:
            sources: As for ``predict``.
            targets: A reference for each.

        Returns:
            The share of ``exact`` matches, and sacreBLEU's ``chrf`` and ``bleu``.
        """
        generated = self.predict(sources)
        if not generated:
            raise InputError("Give at least one row")
        return report(checked_strings(rows_of(targets, "targets", len(generated))), generated)

    def score(self, sources: ListLike, targets: ListLike) -> float:
        """Give one number for scikit-learn's searches.

        Args:
            sources: As for ``predict``.
            targets: A reference for each.

        Returns:
            chrF, from 0 to 100.
        """
        return self.evaluate(sources, targets)["chrf"]

    def to_record(self) -> Record:
        record = super().to_record().with_part("targets", self._vocabulary.to_record())
        record.header["longest"] = self._longest
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        model = super().from_record(record, tokenizer)
        model._vocabulary = TargetVocabulary.from_record(record.part("targets"), model.network_.shape.tokens, tokenizer)
        model._longest = int(record.header["longest"])
        record.require("source" in record.header and model._longest <= LONGEST_TARGET, "header")
        return model
