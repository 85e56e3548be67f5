"""Writing a text for a text, for frames or for an image."""

from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.tokenised import tokenise
from natmal.errors import InputError, RowError
from natmal.formats.container import Record
from natmal.metrics.translation import report
from natmal.nn.batches import Feed, by_length, infer_each
from natmal.nn.generator import Writer, WriterShape, Writing
from natmal.nn.inputs.frames import FrameSource
from natmal.nn.inputs.pictures import StripSource
from natmal.nn.inputs.words import WordSource
from natmal.nn.target_vocabulary import Targets
from natmal.nn.token_search import beam_search
from natmal.readers.in_memory import checked_frames, checked_strings, kind_of, rows_of, taken
from natmal.readers.media import as_paths
from natmal.readers.sources import Labelled, TextSource
from natmal.tasks.base import Columns, Split
from natmal.tasks.network_task import NetworkTask
from natmal.tasks.network_training import Budget, split_rows, train
from natmal.tasks.pretraining import refuse_unused, starting_vectors
from natmal.tasks.settings import Seq2SeqSettings
from natmal.text import TokenizerLike, make_tokenizer
from natmal.text.reversible import ready

LONGEST_TARGET = 4096  # tokens
_BUDGET = Budget(steps=4000, fewest_epochs=6, most_epochs=60, largest_batch=64, varied=True)
_SMOOTHING, _FRAME_STRIDE = 0.1, 2
_PATHS_AT_A_TIME = 512


class Seq2Seq(NetworkTask, Seq2SeqSettings):
    """An encoder and a decoder; docs/seq2seq.md has the settings.

    A source is a string, a float array of frames, or an image: a path, a Pillow image or an array of bytes.
    """

    kind = "seq2seq"
    network_class = Writer
    _targets: Targets
    _longest: int  # tokens in a training target

    def _learn_source(self, rows: list[Any], training: Array, unlabelled: Any) -> tuple[Any, Feed]:
        """The source, and its feed of the training rows. Files in ``rows`` are replaced by what they hold."""
        kind = kind_of(rows)
        refuse_unused(self, unlabelled, wanted=kind == "text")
        if kind == "frames":
            rows[:] = checked_frames(rows)
            source: Any = FrameSource.learn(rows, self.vector_size, _FRAME_STRIDE)
        elif kind == "images":
            source = StripSource.learn(rows, self.vector_size)
            rows[:] = source.pixels(rows, self._workers)
        else:
            given = None if self.tokenizer is None else make_tokenizer(self.tokenizer)
            start = starting_vectors(checked_strings(rows), unlabelled, self, given)
            tokenizer = ready(start.tokenizer, taken(rows, training))
            cut = tokenise(taken(rows, training), tokenizer, self._workers)
            source = WordSource.learn(cut, tokenizer, self.vector_size, start.vectors, start.freeze)
            return source, source.feed(cut, self._workers)
        return source, source.feed(taken(rows, training), self._workers)

    def fit(self, sources: Any, targets: Any, unlabelled: Any = None) -> Self:
        """``unlabelled`` is raw text in the sources' language, on which their word vectors are pretrained."""
        self._begin_fit()
        rows = as_paths(rows_of(sources, "sources"))
        texts = checked_strings(rows_of(targets, "targets", len(rows)))
        training, held_out = split_rows(len(rows), self)
        vocabulary, answers = Targets.learn(taken(texts, training), self.target_tokenizer, self._workers)
        lengths = np.diff(answers.starts) - 2
        if lengths.max() > LONGEST_TARGET:
            raise RowError(f"Row {training[lengths.argmax()]} (from 0) has a target of over {LONGEST_TARGET:,} tokens")
        sizes: dict[str, Any] = {"tokens": len(vocabulary.tokens), "conditions": 0}
        if self.dropout is None:  # by how often each token is seen
            sizes["dropout"] = 0.3 if lengths.sum() < 300 * len(vocabulary.tokens) else 0.1
        with self._seeded():
            source, feed = self._learn_source(rows, training, unlabelled)
            network = Writer(source.layer, WriterShape.among(vars(self) | sizes))
        size, validation = _BUDGET.batch_size(self, len(training)), None
        if len(held_out):
            held = source.feed(taken(rows, held_out), self._workers)
            wanted = vocabulary.encode(taken(texts, held_out), self._workers)
            validation = Writing(network, held, wanted, size, measure="errors")
        learning, data = Writing(network, feed, answers, size, _SMOOTHING), (*feed.sequences[:2], *answers[:2])
        self._history = train(network, self, _BUDGET, len(training), learning, validation, self.kind, data)
        self.network_, self._source, self._targets, self._longest = network, source, vocabulary, int(lengths.max())
        return self

    def predict(self, sources: Any, max_tokens: int | None = None) -> list[str]:
        """A text for each source. It ends at the end token, or at twice the longest training target's length."""
        self.check()
        network, rows = self._on_device(), rows_of(sources, "sources")
        if not rows:
            return []
        feed = self._source.feed(checked_strings(rows) if self.takes == "text" else rows, self._workers)
        limit = 2 * self._longest + 2 if max_tokens is None else max_tokens

        def search(batch: Array) -> list[list[int]]:
            context = network.context(*feed.take(batch, network.device))
            return beam_search(network, context, limit, self.beam)

        batches = by_length(feed.sequences.lengths, max(_PATHS_AT_A_TIME // self.beam, 1))
        return [*map(self._targets.text, infer_each(search, batches, self._workers))]

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        return source.pairs()

    def _prediction_columns(self, inputs: list[Any]) -> Columns:
        return {"predicted": self.predict(inputs)}

    def evaluate(self, sources: Any, targets: Any) -> dict[str, Any]:
        """The share of exact answers, and sacreBLEU's chrF and BLEU."""
        if not (written := self.predict(sources)):
            raise InputError("Give at least one row")
        return report(checked_strings(rows_of(targets, "targets", len(written))), written)

    def score(self, sources: Any, targets: Any) -> float:
        """chrF, from 0 to 100."""
        return self.evaluate(sources, targets)["chrf"]

    def to_record(self) -> Record:
        record = super().to_record().with_part("targets", self._targets.to_record())
        record.header["longest"] = self._longest
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        model = super().from_record(record, tokenizer)
        model._targets = Targets.from_record(record.part("targets"), model.network_.shape.tokens, tokenizer)
        model._longest = int(record.header["longest"])
        record.require(model._source and model._longest <= LONGEST_TARGET, "header")
        return model
