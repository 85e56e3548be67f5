"""A language model: how likely a text is, and new text from a prompt or a label."""

import dataclasses
import math
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import InputError
from natmal.formats.record import Record
from natmal.nn.batches import Feed, Sequences, by_length, split_into_windows
from natmal.nn.devices import seeded
from natmal.nn.generator import GeneratorShape, SequenceGenerator, TeacherForcing
from natmal.nn.input_layers import Embedding
from natmal.nn.inputs.lexicon import Lexicon
from natmal.nn.inputs.words import WordInput
from natmal.nn.target_vocabulary import TargetVocabulary
from natmal.nn.token_search import Sampling, sample
from natmal.readers.in_memory import checked_strings, rows_of, taken
from natmal.readers.labels.label_rows import Label, label_rows
from natmal.readers.sources import Labelled, TextSource
from natmal.tasks.network_task import NetworkTask, sorted_labels
from natmal.tasks.network_training import Budget, runtime_of, train
from natmal.tasks.parameters import with_documented_settings
from natmal.tasks.protocol import Columns, ListLike, Split, Summary
from natmal.tasks.settings import LanguageModelSettings
from natmal.tasks.trial_runs import train_and_score
from natmal.text import Tokenizer, TokenizerLike

if TYPE_CHECKING:
    from sklearn.utils import Tags

MOST_LABELS, MOST_TEXTS = 20_000, 10_000_000
_BUDGET = Budget(steps=2000, fewest_epochs=2, most_epochs=30, largest_batch=64, rate_factor=2)
_WINDOW = 512  # tokens; a longer text is read in parts, each from a fresh state
_NO_LABEL = 0  # the number of that condition; the labels' own start at 1
_UNLABELLED_SHARE = 0.2  # of labelled texts, which teach the model to write without a label
_TEXTS_AT_A_TIME = 256


def _condition_feed(conditions: Array) -> Feed:
    return Feed(Sequences(np.arange(len(conditions) + 1), conditions))


def _in_windows(texts: Sequences, conditions: Array) -> tuple[Feed, Sequences]:
    """Each window's condition, and its tokens. A window begins with the last token of the one before."""
    owners, begins, ends = split_into_windows(texts.starts[:-1] + 1, texts.starts[1:], _WINDOW)
    return _condition_feed(conditions[owners]), texts.slices(begins - 1, ends)


def _single_labels(labels: ListLike | None, count: int) -> list[Label | None]:
    """Each text's label, or None where it has none."""
    if labels is None:
        return [None] * count
    given = label_rows(labels, count)
    if given.multilabel:
        raise InputError("A language model takes one label for each text")
    return [row[0] if row else None for row in given.rows]


def _conditions(labels: list[Label | None], classes: list[Label]) -> Array:
    """The labels' numbers. A label may be given as it is written, since a command line has only strings."""
    numbers: dict[Label | None, int] = {str(label): number for number, label in enumerate(classes, 1)}
    numbers |= {label: number for number, label in enumerate(classes, 1)}
    numbers[None] = _NO_LABEL
    for label in labels:
        if not isinstance(label, str | Real | None) or label not in numbers:
            known = f"Its labels are {classes[:20]}" if classes else "It was trained without labels"
            raise InputError(f"This language model has no label {label!r:.60}. {known}")
    return np.array([numbers[label] for label in labels], np.int64)


@with_documented_settings
class LanguageModel(NetworkTask, LanguageModelSettings):
    """A recurrent model of the next token, which generates text and tells how likely a text is.

    Attributes:
        classes_: The labels that it can write for. There are none if it was trained without.

    Example:
        >>> import natmal
        >>> model = natmal.LanguageModel(epochs=30, hidden_size=32).fit(["좋은 영화", "나쁜 배우"] * 4)
        >>> model.predict(["나쁜"])
        ['나쁜 배우']
    """

    kind = "language_model"
    network_class = SequenceGenerator
    network_: SequenceGenerator
    classes_: list[Label]
    _vocabulary: TargetVocabulary

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def fit(self, texts: ListLike, labels: ListLike | None = None) -> Self:
        """Train the model.

        Args:
            texts: Raw texts.
            labels: A label for each text. With them, the model also learns to write for each label.

        Returns:
            The model itself.

        Example:
            >>> import natmal
            >>> natmal.LanguageModel(epochs=1).fit(["좋은 영화", "나쁜 배우"], ["긍정", "부정"]).classes_
            ['긍정', '부정']
        """
        self._begin_fit()
        rows = checked_strings(rows_of(texts, "texts"))
        given = _single_labels(labels, len(rows))
        classes = sorted_labels([label] for label in given if label is not None)
        if len(classes) > MOST_LABELS:
            raise InputError(f"A language model takes at most {MOST_LABELS:,} different labels")
        conditions = _conditions(given, classes)
        conditions[np.random.default_rng(self.seed).random(len(rows)) < _UNLABELLED_SHARE] = _NO_LABEL
        train_and_score(self, rows, given, lambda model, *split: model._train(rows, conditions, classes, *split))
        return self

    def _train(
        self, rows: list[str], conditions: Array, classes: list[Label], training: Array, held_out: Array
    ) -> None:
        vocabulary, encoded = TargetVocabulary.learn(
            taken(rows, training), self.tokenizer, self.mask_identifiers, self._workers
        )
        feed, windows = _in_windows(encoded, conditions[training])
        window_count = len(windows.starts) - 1

        dropout = self.dropout
        if dropout is None:  # in a few epochs nothing is learned by heart, and dropout only slows learning
            dropout = 0.0 if _BUDGET.epochs(self, window_count) <= 3 else 0.2
        shape = GeneratorShape.from_settings(
            vars(self),
            tokens=len(vocabulary.tokens),
            conditions=len(classes) + 1,
            dropout=dropout,
            attention=False,
            bidirectional=False,
        )
        with seeded(self.seed):
            network = SequenceGenerator(None, shape)

        objective = TeacherForcing(network, feed, windows, _BUDGET.batch_size(self, window_count))
        validation = None
        if len(held_out):
            held_out_texts = vocabulary.encode(taken(rows, held_out), self._workers)
            validation = TeacherForcing(network, *_in_windows(held_out_texts, conditions[held_out]))
        data = encoded.starts, encoded.steps, conditions
        self._history = train(
            network, self, _BUDGET, objective, validation, rows=window_count, name=self.kind, data=data
        )
        self._input = None
        self._vocabulary = vocabulary
        self.classes_ = classes
        self.network_ = network

    @property
    def tokenizer_(self) -> Tokenizer:
        """The tokenizer that the model reads and writes with."""
        self._require_fitted()
        return self._vocabulary.tokenizer

    def tokens(self, texts: ListLike) -> list[list[str]]:
        """Show texts as the model sees them, for comparing its perplexity with another model's.

        Args:
            texts: Raw texts.

        Returns:
            Each text's tokens.
        """
        self._require_fitted()
        encoded = self._vocabulary.encode_without_ends(checked_strings(rows_of(texts, "texts")), self._workers)
        return [taken(self._vocabulary.tokens, numbers) for numbers in encoded]

    def _continue(
        self, prompts: list[str], labels: list[Label | None], sampling: Sampling, seed: int | None
    ) -> list[str]:
        self._require_fitted()
        feed = _condition_feed(_conditions(labels, self.classes_))
        encoded = self._vocabulary.encode_without_ends(prompts, self._workers)
        entropy: Any = np.random.SeedSequence(seed).entropy

        def endings_of(network: SequenceGenerator, batch: Array) -> list[list[int]]:
            rngs = [np.random.default_rng([entropy, row]) for row in batch.tolist()]
            context = network.context(*feed.take(batch, network.device))
            return sample(network, context, taken(encoded, batch), rngs, sampling)

        batches = by_length(np.array([len(prompt) + 1 for prompt in encoded]), _TEXTS_AT_A_TIME)
        endings = runtime_of(self).map_examples(endings_of, self.network_, batches)
        return [self._vocabulary.decode(ending, prompt) for prompt, ending in zip(prompts, endings, strict=True)]

    def generate(
        self,
        prompt: str = "",
        label: Label | None = None,
        *,
        count: int = 1,
        temperature: float = 0.8,
        top_k: int = 40,
        max_tokens: int = 200,
        seed: int | None = None,
    ) -> list[str]:
        """Write new texts, a token at a time.

        Args:
            prompt: How each text begins.
            label: Write as for this label of the training data.
            count: How many texts.
            temperature: Lower is tamer, and 0 always takes the likeliest token.
            top_k: Draw each token from this many of the likeliest; 0 for all.
            max_tokens: Where a text that has not ended is stopped.
            seed: Gives the same texts again. Without one, they are new each time.

        Returns:
            The texts, each with the prompt.

        Example:
            >>> import natmal
            >>> model = natmal.LanguageModel(epochs=30, hidden_size=32).fit(["좋은 영화", "나쁜 배우"] * 4)
            >>> model.generate("좋은", count=2, top_k=1)
            ['좋은 영화', '좋은 영화']
        """
        for name, value in {"count": count, "top_k": top_k, "max_tokens": max_tokens, "seed": seed or 0}.items():
            if not isinstance(value, Integral) or value < 0:
                raise InputError(f"{name} must be a whole number of at least 0; got {value!r}")
        if not 0 <= temperature < math.inf:
            raise InputError(f"temperature must be a number of at least 0; got {temperature!r}")
        if count > MOST_TEXTS:
            raise InputError(f"count may be up to {MOST_TEXTS:,}")
        prompts = checked_strings([prompt]) * count
        return self._continue(prompts, [label] * count, Sampling(max_tokens, temperature, top_k), seed)

    def predict(self, prompts: ListLike, labels: ListLike | None = None, max_tokens: int = 200) -> list[str]:
        """Continue each prompt with the likeliest token at each step.

        Args:
            prompts: How the texts begin.
            labels: A label to write for, for each prompt.
            max_tokens: Where a text that has not ended is stopped.

        Returns:
            The texts, each with its prompt.
        """
        rows = checked_strings(rows_of(prompts, "prompts"))
        return self._continue(rows, _single_labels(labels, len(rows)), Sampling(max_tokens), seed=0)

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        """Read texts, with their labels if the source names a column of them.

        Args:
            source: The files, and how to read them.
            split: Not used, since a file of text has one part.

        Returns:
            ``(texts, labels)``
        """
        return source.texts_and_any_labels()

    def _prediction_columns(self, inputs: list[Any]) -> Columns:
        return {"predicted": self.predict(inputs)}

    def evaluate(self, texts: ListLike, labels: ListLike | None = None) -> Summary:
        """Measure how well the model predicts texts. Each text's end counts as a token.

        Args:
            texts: Raw texts.
            labels: A label for each text, for the model to be told.

        Returns:
            The ``perplexity``, and ``bits_per_character``, which can be compared across tokenizers.
        """
        self._require_fitted()
        rows = checked_strings(rows_of(texts, "texts"))
        if not rows:
            raise InputError("Give at least one text")
        conditions = _conditions(_single_labels(labels, len(rows)), self.classes_)
        encoded = self._vocabulary.encode(rows, self._workers)
        objective = TeacherForcing(self.network_, *_in_windows(encoded, conditions))

        def loss_of(network: SequenceGenerator, batch: Array) -> tuple[float, float]:
            loss, size = dataclasses.replace(objective, network=network).loss(batch)
            return float(loss), size

        results = runtime_of(self).map_batches(loss_of, self.network_, objective.batches(None))
        loss = sum(loss for loss, _ in results)
        tokens = sum(size for _, size in results)
        characters = sum(len(text) + 1 for text in rows)
        return {
            "texts": len(rows),
            "tokens": tokens,
            "perplexity": math.exp(loss / tokens),
            "bits_per_character": loss / math.log(2) / characters,
        }

    def perplexity(self, texts: ListLike, labels: ListLike | None = None) -> float:
        """Measure how surprising texts are to the model. Lower is likelier.

        Args:
            texts: Raw texts.
            labels: A label for each text, for the model to be told.

        Returns:
            The perplexity over all their tokens and ends.
        """
        return self.evaluate(texts, labels)["perplexity"]

    def score(self, texts: ListLike, labels: ListLike | None = None) -> float:
        """Give one number for scikit-learn's searches, of which higher is better.

        Args:
            texts: Raw texts.
            labels: A label for each text, for the model to be told.

        Returns:
            A token's mean log probability.
        """
        return -math.log(self.perplexity(texts, labels))

    def describe(self) -> Summary:
        """Describe the trained model.

        Returns:
            Its sizes, its tokenizer's name and its labels, as plain values.
        """
        return super().describe() | {"tokenizer": self.tokenizer_.spec()["name"], "labels": self.classes_}

    def to_record(self) -> Record:
        record = super().to_record().with_part("targets", self._vocabulary.to_record())
        record.arrays["classes"] = self.classes_
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        model = super().from_record(record, tokenizer)
        shape = model.network_.shape
        model._vocabulary = TargetVocabulary.from_record(record.part("targets"), shape.tokens, tokenizer)
        model.classes_ = record.items("classes")
        record.require(model._input is None and len(model.classes_) + 1 == shape.conditions, "classes")
        return model


def word_input_of(model: LanguageModel, freeze: bool) -> WordInput:
    """An input that gives the vectors which the model's recurrent layers read, for a classifier to start from."""
    tokenizer = model.tokenizer_
    network = model.network_
    layer = Embedding(network.shape.tokens, network.shape.vector_size, freeze)
    layer.weight.data.copy_(network.tokens.weight + network.conditions[_NO_LABEL])
    return WordInput(Lexicon(model._vocabulary.tokens, layer), tokenizer)
