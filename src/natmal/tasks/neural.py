"""A network with its vocabulary: texts in, scores out."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any, Self

import numpy as np

from natmal.arrays import Array
from natmal.corpus.batches import Tokenised, tokenise
from natmal.errors import TrainingError
from natmal.formats.container import Record
from natmal.models.fasttext import FastTextKeyedVectors, KeyedVectors
from natmal.nn import Embedding
from natmal.nn.batches import Sequences
from natmal.nn.classifying import Feed, Labelling, Shape, TextClassifier
from natmal.nn.devices import choose_device, seeded, uses_bfloat16, using_threads
from natmal.nn.trainer import USUAL_RATES, Trainer
from natmal.parallel import worker_count
from natmal.tasks.examples import Part, Texts
from natmal.tasks.settings import Settings
from natmal.text import Tokenizer

_EPOCHS, _FEWEST_STEPS, _MOST_EPOCHS = 5, 600, 30
_MOST_GIVEN_WORDS = 100_000  # kept from a vector file beyond those of the training text


def _vocabulary(cut: Tokenised, start: KeyedVectors | None) -> list[Any]:
    """Words too rare to have rows teach the network what to do with unseen ones."""
    counts = np.bincount(cut.tokens, minlength=len(cut.words))
    least = 2 if len(cut.tokens) > 10_000 else 1
    frequent = [
        cut.words[at]
        for at in np.argsort(-counts, kind="stable")
        if counts[at] >= least or (start and start.has_index_for(cut.words[at]))
    ]
    return list(dict.fromkeys([*frequent, *(start.index_to_key[:_MOST_GIVEN_WORDS] if start else ())]))


def _embedding(words: list[Any], start: KeyedVectors | None, size: int, freeze: bool) -> Embedding:
    if start is None:
        return Embedding(len(words), size, freeze, sparse=True)
    table, found = (KeyedVectors(start.vector_size, len(words)), [at for at, word in enumerate(words) if word in start])
    vectors = start[[words[at] for at in found]]
    table.vectors[:] = np.random.default_rng(0).normal(
        vectors.mean(axis=0), vectors.std(axis=0) / 2, table.vectors.shape
    )
    table.vectors[found] = vectors
    return Embedding.from_vectors(table, freeze, sparse=True)


@dataclasses.dataclass(eq=False)
class Neural:
    kind = "neural"

    network: TextClassifier
    words: list[Any]
    tokenizer: Tokenizer
    composer: FastTextKeyedVectors | None  # gives unseen words their vectors
    history: list[Any] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        self._numbers = {word: number for number, word in enumerate(self.words)}

    @property
    def wv(self) -> KeyedVectors:
        vectors = KeyedVectors(self.network.embedding.weight.shape[1])
        vectors.add_vectors(self.words, self.network.embedding.weight.detach().cpu().numpy())
        vectors.tokenizer = self.tokenizer
        return vectors

    def _feed(self, cut: Tokenised, settings: Settings) -> Feed:
        numbers = np.array([self._numbers.get(word, -1) for word in cut.words], np.int64)
        unknown = np.flatnonzero(numbers < 0)
        numbers[unknown] = len(self.words) + np.arange(len(unknown))
        unseen = np.tile(self.network.embedding.centre.cpu().numpy(), (len(unknown) + 1, 1))
        if self.composer is not None and self.composer.bucket:
            composed = self.composer[[str(cut.words[at]) for at in unknown]]
            unseen[:-1] = np.where(composed.any(axis=1, keepdims=True), composed, unseen[:-1])
        return Feed(
            self.network,
            Sequences(cut.starts, numbers[cut.tokens], self.network.shape.sides),
            unseen,
            choose_device(settings.device),
        )

    def scores(self, texts: Texts, settings: Settings) -> Array:
        workers = worker_count(settings.workers)
        with using_threads(workers):
            return self._feed(tokenise(texts.flat, self.tokenizer, workers), settings).all_scores()

    @classmethod
    def fit(
        cls,
        part: Part,
        held_out: Part,
        settings: Settings,
        tokenizer: Tokenizer,
        start: KeyedVectors | None,
        freeze: bool,
    ) -> Self:
        workers, device, rows = (worker_count(settings.workers), choose_device(settings.device), part.texts.size)
        cut = tokenise(part.texts.flat, tokenizer, workers)
        if not (words := _vocabulary(cut, start)):
            raise TrainingError("The texts hold no words")
        sizes = {"classes": part.labels.classes, "sides": part.texts.sides, "widths": list(settings.widths)}
        known: dict[str, Any] = settings.get_params() | sizes
        shape = Shape(**{field.name: known[field.name] for field in dataclasses.fields(Shape)})
        with seeded(settings.seed, device):
            network = TextClassifier(_embedding(words, start, settings.vector_size, freeze), shape)
        model = cls(network, words, tokenizer, start if isinstance(start, FastTextKeyedVectors) else None)
        batch_size = settings.batch_size or int(np.clip(rows // 200, 16, 128))
        epochs = settings.epochs or int(np.clip(_FEWEST_STEPS * batch_size // rows, _EPOCHS, _MOST_EPOCHS))

        def objective(some: Part, cut: Tokenised) -> Labelling:
            answers = some.labels.table() if some.labels.several else some.labels.numbers
            return Labelling(model._feed(cut, settings), answers, some.importance, batch_size)

        training = objective(part, cut)
        validation = (
            objective(held_out, tokenise(held_out.texts.flat, tokenizer, workers)) if held_out.texts.size else None
        )
        identity = hashlib.sha256(repr((settings.plain_params(), words, freeze)).encode(errors="replace"))
        for array in (cut.tokens, part.labels.numbers, part.importance):
            identity.update(array.tobytes())
        trainer = Trainer(
            network,
            device,
            epochs,
            settings.learning_rate or USUAL_RATES[settings.optimizer],
            settings.optimizer,
            settings.clip,
            settings.patience or max(3, epochs // 3),
            uses_bfloat16(settings.precision, device),
            settings.seed,
            Path(settings.checkpoint) / f"{settings.model}.checkpoint" if settings.checkpoint else None,
            identity.hexdigest(),
        )
        if settings.resume:
            trainer.resume()
        with using_threads(workers):
            model.history = trainer.fit(training, validation)
        return model

    def to_record(self) -> Record:
        return Record(self.kind, {"history": self.history}, {"words": self.words}).with_part(
            "network", self.network.to_record()
        )

    @classmethod
    def from_record(cls, record: Record, classes: int, tokenizer: Tokenizer | None) -> Self:
        network, words = TextClassifier.from_record(record.part("network")), record.items("words")
        record.require(len(words) == len(network.embedding.weight) and network.shape.classes == classes, "network")
        assert tokenizer
        return cls(network, words, tokenizer, None, record.header["history"])
