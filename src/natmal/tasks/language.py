"""A language model: how likely a text is, and new text from a prompt or a label."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal.errors import InputError
from natmal.formats.container import Record
from natmal.nn import Embedding
from natmal.nn.batches import Feed, Sequences, by_length, infer, infer_each
from natmal.nn.generator import Writer, WriterShape, Writing
from natmal.nn.inputs.words import Lexicon, WordSource
from natmal.nn.target_vocabulary import Targets
from natmal.nn.token_search import sample
from natmal.readers.in_memory import checked_strings, rows_of, taken
from natmal.readers.sources import Labelled, TextSource
from natmal.tasks.base import Columns, Split
from natmal.tasks.examples import classes_among, label_sets
from natmal.tasks.network_task import NetworkTask
from natmal.tasks.network_training import Budget, split_rows, train
from natmal.tasks.settings import LanguageModelSettings
from natmal.text import Tokenizer, TokenizerLike

MOST_LABELS, MOST_TEXTS = 20_000, 10_000_000
_BUDGET = Budget(steps=2000, fewest_epochs=2, most_epochs=30, largest_batch=64, pace=2)
_WINDOW = 512  # tokens; a longer text is read in parts, each from a fresh state
_UNLABELLED_SHARE = 0.2  # of labelled texts, which teach the model to write without a label
_TEXTS_AT_A_TIME = 256


def _conditions(numbers: Array) -> Feed:
    return Feed(Sequences(np.arange(len(numbers) + 1), numbers))


def _in_windows(texts: Sequences, conditions: Array) -> tuple[Feed, Sequences]:
    """Each window begins with the last token of the one before."""
    counts = -(-(np.diff(texts.starts) - 1) // _WINDOW)
    firsts = texts.starts[:-1].repeat(counts) + _WINDOW * (
        np.arange(counts.sum()) - starts_of(counts)[:-1].repeat(counts)
    )
    lengths = np.minimum(texts.starts[1:].repeat(counts) - firsts, _WINDOW + 1)
    starts = starts_of(lengths)
    places = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(lengths)
    return _conditions(conditions.repeat(counts)), Sequences(starts, texts.steps[places])


class LanguageModel(NetworkTask, LanguageModelSettings):
    """A recurrent model of the next token; docs/generation.md has the settings."""

    kind = "language_model"
    network_class = Writer
    classes_: list[Any]
    _targets: Targets

    def fit(self, texts: Any, labels: Any = None) -> Self:
        """With ``labels``, it also learns to write for each of them."""
        self._begin_fit()
        rows = checked_strings(rows_of(texts, "texts"))
        sets, several = ([], False) if labels is None else label_sets(labels, len(rows))
        classes = classes_among(sets)
        if several or len(classes) > MOST_LABELS:
            raise InputError(f"A language model takes one label for each text, of at most {MOST_LABELS:,} kinds")
        conditions = self._numbered(labels, len(rows), classes)
        conditions[np.random.default_rng(self.seed).random(len(rows)) < _UNLABELLED_SHARE] = 0
        training, held_out = split_rows(len(rows), self)
        targets, encoded = Targets.learn(taken(rows, training), self.tokenizer, self._workers)
        windows, validation = _in_windows(encoded, conditions[training]), None
        count = len(windows[1].starts) - 1
        size, fixed = _BUDGET.batch_size(self, count), {"attention": False, "bidirectional": False}
        sizes: dict[str, Any] = {"tokens": len(targets.tokens), "conditions": len(classes) + 1}
        if self.dropout is None:  # in a few epochs nothing is learned by heart, and dropout only slows learning
            sizes["dropout"] = 0.0 if _BUDGET.epochs(self, count) <= 3 else 0.2
        with self._seeded():
            network = Writer(None, WriterShape.among(vars(self) | sizes | fixed))
        if len(held_out):
            held = targets.encode(taken(rows, held_out), self._workers)
            validation = Writing(network, *_in_windows(held, conditions[held_out]), size)
        learning, data = Writing(network, *windows, size), (*encoded[:2], conditions)
        self._history = train(network, self, _BUDGET, count, learning, validation, self.kind, data)
        self.network_, self._source, self._targets, self.classes_ = network, None, targets, classes
        return self

    @staticmethod
    def _numbered(labels: Any, count: int, classes: list[Any]) -> Array:
        """0 stands for no label."""
        numbers = {None: 0} | {spell(each): at for spell in (str, lambda x: x) for at, each in enumerate(classes, 1)}
        given = [None] * count if labels is None else rows_of(labels, "labels", count)
        for label in given:
            if not isinstance(label, str | Real | None) or label not in numbers:
                known = f"Its labels are {classes[:20]}" if classes else "It was trained without labels"
                raise InputError(f"This language model has no label {label!r:.60}. {known}")
        return np.array([numbers[label] for label in given], np.int64)

    @property
    def tokenizer_(self) -> Tokenizer:
        self._fitted()
        return self._targets.tokenizer

    def tokens(self, texts: Any) -> list[list[str]]:
        """Each text as the model sees it, for comparing its perplexity with another model's."""
        self._fitted()
        numbers = self._targets.bare(checked_strings(rows_of(texts, "texts")), self._workers)
        return [taken(self._targets.tokens, each) for each in numbers]

    def _write(
        self, prompts: list[str], labels: Any, max_tokens: int, temperature: float, top_k: int, seed: int | None
    ) -> list[str]:
        network = self._on_device()
        feed = _conditions(self._numbered(labels, len(prompts), self.classes_))
        numbers, entropy = self._targets.bare(prompts, self._workers), np.random.SeedSequence(seed).entropy

        def written(batch: Array) -> list[list[int]]:
            luck = [np.random.default_rng([entropy, row]) for row in batch.tolist()]  # type: ignore[arg-type]
            context = network.context(*feed.take(batch, network.device))
            return sample(network, context, taken(numbers, batch), luck, max_tokens, temperature, top_k)

        batches = by_length(np.array([len(each) + 1 for each in numbers]), _TEXTS_AT_A_TIME)
        endings = infer_each(written, batches, self._workers)
        return [self._targets.text(ending, prompt) for prompt, ending in zip(prompts, endings, strict=True)]

    def generate(
        self,
        prompt: str = "",
        label: Any = None,
        *,
        count: int = 1,
        temperature: float = 0.8,
        top_k: int = 40,
        max_tokens: int = 200,
        seed: int | None = None,
    ) -> list[str]:
        """``count`` texts that begin with the prompt and go on until the end token, or for ``max_tokens``.

        Each token is drawn from the ``top_k`` likeliest, or from all if that is 0. Temperature 0 takes the likeliest.
        """
        wholes = count, top_k, max_tokens, seed or 0
        if not (all(isinstance(each, Integral) and each >= 0 for each in wholes) and 0 <= temperature < math.inf):
            raise InputError(
                "count, top_k, max_tokens and seed are whole numbers, and none of them, nor temperature, is under 0"
            )
        if count > MOST_TEXTS:
            raise InputError(f"count may be up to {MOST_TEXTS:,}")
        return self._write(checked_strings([prompt]) * count, [label] * count, max_tokens, temperature, top_k, seed)

    def predict(self, prompts: Any, labels: Any = None, max_tokens: int = 200) -> list[str]:
        """Each prompt, continued with the likeliest token at each step."""
        return self._write(checked_strings(rows_of(prompts, "prompts")), labels, max_tokens, 0.0, 0, 0)

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        return source.texts_and_any_labels()

    def _prediction_columns(self, inputs: list[Any]) -> Columns:
        return {"predicted": self.predict(inputs)}

    def evaluate(self, texts: Any, labels: Any = None) -> dict[str, Any]:
        """Perplexity, with each text's end counted as a token. Bits for a character do not depend on the tokens."""
        network, rows = self._on_device(), checked_strings(rows_of(texts, "texts"))
        if not rows:
            raise InputError("Give at least one text")
        encoded, conditions = (
            self._targets.encode(rows, self._workers),
            self._numbered(labels, len(rows), self.classes_),
        )
        objective = Writing(network, *_in_windows(encoded, conditions), 0)
        losses, sizes = zip(*infer(objective.loss, objective.batches(None), self._workers), strict=True)
        loss, tokens = sum(map(float, losses)), sum(sizes)
        return {
            "texts": len(rows),
            "tokens": tokens,
            "perplexity": math.exp(loss / tokens),
            "bits_per_character": loss / math.log(2) / sum(len(text) + 1 for text in rows),
        }

    def perplexity(self, texts: Any, labels: Any = None) -> float:
        return self.evaluate(texts, labels)["perplexity"]

    def score(self, texts: Any, labels: Any = None) -> float:
        """A token's mean log probability, so that higher is better."""
        return -math.log(self.perplexity(texts, labels))

    def as_source(self, freeze: bool) -> WordSource:
        """A copy of the input layer, for a classifier that goes on from this model."""
        network = self._fitted()
        layer = Embedding(network.shape.tokens, network.shape.vector_size, freeze)
        layer.weight.data.copy_(network.tokens.weight + network.conditions[0])
        return WordSource(Lexicon(self._targets.tokens, layer), self.tokenizer_)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"tokenizer": self.tokenizer_.spec()["name"], "labels": self.classes_}

    def to_record(self) -> Record:
        record = super().to_record().with_part("targets", self._targets.to_record())
        record.arrays["classes"] = self.classes_
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        model = super().from_record(record, tokenizer)
        model._targets = Targets.from_record(record.part("targets"), model.network_.shape.tokens, tokenizer)
        model.classes_ = record.items("classes")
        record.require(not model._source and len(model.classes_) + 1 == model.network_.shape.conditions, "classes")
        return model
