"""A network as a member of a classifier: inputs in, scores out."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import worker_count
from natmal.formats.container import Record
from natmal.models.fasttext import FastTextKeyedVectors, KeyedVectors
from natmal.nn import Embedding
from natmal.nn.batches import Feed
from natmal.nn.classifying import Labelling, SequenceClassifier, label_scores
from natmal.nn.devices import choose_device, without_memory
from natmal.nn.image_network import ImageNetwork
from natmal.nn.inputs import source_from_record
from natmal.nn.inputs.words import Lexicon, WordSource
from natmal.nn.network import Network
from natmal.tasks.classifier.examples import Examples, Texts
from natmal.tasks.network_training import Budget, train
from natmal.tasks.settings import TrainingSettings
from natmal.text import Tokenizer


class Lesson(NamedTuple):
    """Unlabelled examples with a teacher's chances for each, which a network learns before its own."""

    feed: Feed
    chances: Array
    guessing: tuple[float, float] = (0, 0)  # how much guessing neighbours counts, in the lesson and after it
    tunes_vectors: bool = False  # in the lesson only: a teacher's chances are too smooth to be learned by heart


@dataclasses.dataclass(eq=False)
class NetworkMember:
    kind = "neural"

    network: Network
    source: Any
    history: list[Any] = dataclasses.field(default_factory=list)

    @property
    def takes(self) -> str:
        return self.source.takes

    @property
    def wv(self) -> KeyedVectors:
        return self.source.wv

    @property
    def tokenizer(self) -> Tokenizer | None:
        return self.source.tokenizer if isinstance(self.source, WordSource) else None

    @property
    def composer(self) -> FastTextKeyedVectors | None:
        return self.source.lexicon.composer if isinstance(self.source, WordSource) else None

    def feed(self, rows: Any, sides: int, settings: TrainingSettings) -> Feed:
        return self.source.feed(rows, worker_count(settings.workers), sides)

    def scores(self, texts: Texts | Feed, settings: TrainingSettings) -> Array:
        feed = texts if isinstance(texts, Feed) else self.feed(texts.flat, texts.sides, settings)
        return label_scores(self.network.to(choose_device(settings.device)), feed, worker_count(settings.workers))

    def fit(
        self,
        feed: Feed,
        part: Examples,
        held_out: Examples,
        settings: TrainingSettings,
        budget: Budget,
        name: str,
        lesson: Lesson | None = None,
    ) -> Self:
        """``feed`` is ``part`` encoded."""
        size, several = budget.batch_size(settings, part.texts.size), part.labels.multilabel

        def objective(feed: Feed, some: Examples) -> Labelling:
            answers = some.labels.indicators() if several else some.labels.numbers
            return Labelling(self.network, feed, answers, several, np.ones(some.size, np.float32), size)

        training, validation, taught = objective(feed, part), None, None
        if held_out.texts.size:
            validation = objective(self.feed(held_out.texts.flat, held_out.texts.sides, settings), held_out)
        if lesson:
            even = np.ones(len(lesson.chances), np.float32)
            taught = Labelling(self.network, lesson.feed, lesson.chances, several, even, 2 * size)
            taught.guessing, training.guessing = lesson.guessing
            if lesson.tunes_vectors:
                taught.tunes_vectors, training.tunes_vectors = True, False
        data = *feed.sequences[:2], part.labels.numbers
        self.history = train(self.network, settings, budget, part.texts.size, training, validation, name, data, taught)
        return self

    def to_record(self) -> Record:
        """The tokenizer and the composer of a network that reads text are the classifier's to save."""
        record = Record(self.kind, {"history": self.history}).with_part("network", self.network.to_record())
        if isinstance(self.source, WordSource):
            record.arrays["words"] = self.source.lexicon.words
            return record
        return record.with_part("source", self.source.to_record())

    @classmethod
    def from_record(
        cls,
        record: Record,
        classes: int,
        tokenizer: Tokenizer | None = None,
        composer: FastTextKeyedVectors | None = None,
    ) -> Self:
        saved = record.part("network")
        if "source" in record.header:
            source = source_from_record(record.part("source"))
        else:
            words: Any = record.items("words")
            record.require(words and tokenizer, "words")
            with without_memory():
                layer = Embedding(*saved.array("embedding.weight", np.floating, (len(words), None)).shape)
            source = WordSource(Lexicon(words, layer, composer), tokenizer)  # type: ignore[arg-type]
        network = (SequenceClassifier if source.layer else ImageNetwork).from_record(saved, source.layer)
        record.require(network.shape.classes == classes, "network")
        record.require(source.layer or source.shape == network.shape.image, "image size")
        return cls(network, source, record.header["history"])


def add_shared_parts(record: Record, networks: Sequence[NetworkMember]) -> None:
    """Add to a classifier's record what its networks share, and so leave out of their own."""
    if networks and networks[0].composer is not None:
        record.with_part("composer", networks[0].composer.to_record())


def network_from_record(
    part: Record, class_count: int, tokenizer: Tokenizer | None, parent: Record, shared: dict[str, Any]
) -> NetworkMember:
    """Load a member. ``shared`` starts empty, and is the same for all the members of the record ``parent``."""
    if "composer" in parent.header and "composer" not in shared:
        shared["composer"] = FastTextKeyedVectors.from_record(parent.part("composer"), tokenizer)
    return NetworkMember.from_record(part, class_count, tokenizer, shared.get("composer"))
