"""A word vector model that can be trained: its settings, vocabulary and weights."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal._support.memory import check_memory, return_freed_memory
from natmal._support.parallel import ordered_map
from natmal.errors import TrainingError
from natmal.formats.record import Record
from natmal.training.plans import is_long_run
from natmal.training.tagged_corpus import CorpusTags
from natmal.vectors.hyperparameters import Hyperparameters
from natmal.vectors.output_layer import OutputLayer
from natmal.vectors.store import VectorStore
from natmal.vectors.subword_store import SubwordStore
from natmal.vocab.distributions import keep_probabilities
from natmal.vocab.selection import Counted, Limits, RareCounts, Selection, TrimRule, select
from natmal.vocab.tree import Ties, Tree

MOST_SOFTMAX_WORDS = 100_000
_BYTES_FOR_A_KEY = 200
_ROWS_AT_A_TIME = 4096
_GENSIM_NULL_WORD = "\0"
_WORD_SEED, TRAINING_SEED, _TAG_SEED, INFERENCE_SEED = range(4)
_WIDE_START = 0.4  # over the root of the dimension
_FREQUENT = 3000  # the count from which a word gets the whole of the wide start


@dataclasses.dataclass
class Statistics:
    """What building and training have come to, under gensim's names. All are saved with the model."""

    effective_min_count: int = 0
    corpus_count: int = 0
    corpus_total_words: int = 0
    train_count: int = 0
    running_training_loss: float = 0.0
    min_alpha_yet_reached: float = 0.025
    history: list[float] = dataclasses.field(default_factory=list)


def _restore(fields: Any, saved: Mapping[str, Any]) -> None:
    for field in dataclasses.fields(fields):
        setattr(fields, field.name, saved.get(field.name, getattr(fields, field.name)))


class VectorModel:
    """The state behind Word2Vec, FastText and Doc2Vec.

    Attributes:
        words: The word vectors.
        tags: The documents' vectors, or None for a model of words alone.
        rare: Counts of the words that were left out. They are saved only if the settings ask for that.
        diverged: Whether training has ruined the weights.
    """

    def __init__(self, settings: Hyperparameters, words: VectorStore) -> None:
        self.settings = settings
        self.tags: VectorStore | None = None
        self.statistics = Statistics(min_alpha_yet_reached=settings.alpha)
        self.restart(words)

    def restart(self, words: VectorStore) -> None:
        """Forget all that was learned about words, and go on with these vectors."""
        self.words = words
        self.outputs = OutputLayer(self._ties)
        self.rare, self.diverged = RareCounts(), False
        self.statistics.train_count, self.statistics.history = 0, []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"rare": self._rare_counts_to_save()}

    def _rare_counts_to_save(self) -> RareCounts:
        """Rare words are often names and numbers, which their hashes would give away."""
        return self.rare if self.settings.keep_rare_counts else RareCounts()

    @property
    def _ties(self) -> Ties:
        """A ``.bin`` file holds no tree, so a model that may be exported as one needs fastText's own."""
        return "fasttext" if isinstance(self.words, SubwordStore) else "gensim"

    @property
    def tree(self) -> Tree:
        return self.outputs.tree(self.words.counts)

    @property
    def padding(self) -> Array | None:
        """What a concatenated window holds beyond the document's ends.

        gensim trains a word for that. A constant does as well, since the output weights learn what it means.
        """
        if not self.settings.concatenates:
            return None
        if _GENSIM_NULL_WORD in self.words.key_to_index:
            return self.words.vector(_GENSIM_NULL_WORD).astype(np.float32)
        return np.full(self.words.vector_size, self.words.vector_size**-0.5, np.float32)

    def select_words(self, seen: Counted, update: bool, trim_rule: TrimRule | None, min_count: int) -> Selection:
        """Choose a new vocabulary or, with ``update``, the words to add."""
        settings, words = self.settings, self.words
        limits = Limits(min_count, settings.max_final_vocab, settings.max_vocab_size, trim_rule)
        if not update:
            return select(seen, limits, {}, np.zeros(0, np.int64), RareCounts(), bool(settings.sorted_vocab))
        if not len(words):
            raise TrainingError("There is no vocabulary to update. Call build_vocab without update=True first")
        counts = words.attributes.get("count", np.zeros(len(words), np.int64))
        return select(seen, limits, words.key_to_index, counts, self.rare, bool(settings.sorted_vocab))

    def memory(self, words: int | None = None) -> dict[str, int]:
        """Bytes that each part takes, or would take with so many words."""
        settings, store = self.settings, self.words
        row = settings.vector_size * 4
        count = len(store) if words is None else words
        sizes = {"vocab": count * _BYTES_FOR_A_KEY, "vectors": count * row}
        if settings.hs:
            sizes["syn1"] = count * settings.hidden_size * 4
        if settings.has_outputs:
            sizes["syn1neg"] = count * settings.hidden_size * 4
        if isinstance(store, SubwordStore):  # there is usually about one n-gram row for each word
            ngrams = len(store.weights) - len(store) if words is None else min(words, store.layout.ngrams.bucket)
            sizes["syn0_ngrams"] = ngrams * row
        if self.tags is not None:
            sizes |= {"doctag_lookup": len(self.tags) * _BYTES_FOR_A_KEY, "doctag_syn0": len(self.tags) * row}
        return sizes

    def check_room_for(self, words: int) -> None:
        """Refuse a vocabulary that could not be trained, before anything is changed."""
        if self.settings.softmax and words > MOST_SOFTMAX_WORDS:
            raise TrainingError(
                f"Full softmax takes up to {MOST_SOFTMAX_WORDS:,} words, not {words:,}. Set max_final_vocab"
            )
        check_memory(sum(self.memory(words).values()), f"A model of {words:,} words")
        return_freed_memory()

    def _randomise(self, store: VectorStore, first: int, limits: Array, purpose: int) -> None:
        """Fill the rows from ``first`` on with numbers up to their limits, on either side of zero."""
        weights = store.weights

        def fill(at: int) -> None:
            some = limits[at : at + _ROWS_AT_A_TIME, None].astype(np.float32)
            rng = np.random.default_rng(self.settings.seed_for(purpose, first + at))
            noise = 2 * rng.random((len(some), store.vector_size), np.float32) - 1
            weights[first + at :][: len(some)] = noise * some

        list(ordered_map(fill, range(0, len(limits), _ROWS_AT_A_TIME)))
        store.changed()

    def _starting_limits(self, counts: Array) -> Array:
        """Vectors that start wide begin to learn sooner, but the noise stays in those that are seldom updated.

        So words start as in gensim, but for the frequent ones of a long run. A word with n-grams is the mean of many
        rows, of which only its own starts off zero, so that row is always wide.
        """
        words = self.words
        wide = _WIDE_START / np.sqrt(words.vector_size)
        if isinstance(words, SubwordStore) and words.layout.ngrams.bucket:
            return np.full(len(counts), wide)
        if not is_long_run(int(words.counts.sum()), words.counts, self.settings.epochs, self.settings.sample):
            return np.full(len(counts), 1 / words.vector_size)
        return np.maximum(wide * np.sqrt(np.clip(counts / _FREQUENT, 0, 1)), 1 / words.vector_size)

    def add_words(self, selection: Selection) -> None:
        """Give the chosen words their rows. Old words keep their numbers and weights."""
        words, old = self.words, len(self.words)
        self.settings.vector_size = words.vector_size
        self.outputs.grow(words.counts, selection.counts)
        if old == 1:  # a single lock would stand for the new words too
            words.lock_factors = np.append(words.locks(), np.float32(1))
        words.append_keys(selection.new_words)
        words.attributes["count"] = selection.counts
        self._randomise(words, old, self._starting_limits(selection.counts[old:]), _WORD_SEED)
        self.outputs.provide(self.settings, len(words))
        self.rare, self.statistics.effective_min_count = selection.rare, selection.min_count

    def add_tags(self, keys: list[Any]) -> None:
        """Give new tags their rows. As in gensim, integer tags come first, with a row for each up to the highest."""
        assert self.tags is not None
        tags, old = self.tags, len(self.tags)
        names = [key for key in keys if isinstance(key, str)]
        numbers = range(max((key for key in keys if not isinstance(key, str)), default=-1) + 1)
        count = len(numbers) + len(names)
        advice = "An integer tag is a row's number, so give large ids as strings; or lower the vector size"
        check_memory(count * (tags.vector_size * 4 + _BYTES_FOR_A_KEY), f"A table of {count:,} tags", advice)
        tags.append_keys([key for key in itertools.chain(numbers, names) if key not in tags.key_to_index])
        self._randomise(tags, old, np.full(len(tags) - old, 1 / tags.vector_size), _TAG_SEED)

    def tag_rows(self, seen: CorpusTags) -> Array:
        """Each tag's row, or -1 if the model lacks it."""
        assert self.tags is not None
        return np.fromiter(map(self.tags.key_to_index.get, seen.keys, itertools.repeat(-1)), np.int64, len(seen.keys))

    def count_tags(self, seen: CorpusTags) -> None:
        """Add to each tag's numbers of documents and words."""
        assert self.tags is not None
        rows = self.tag_rows(seen)
        for name, counts in (("doc_count", seen.document_counts()), ("word_count", seen.word_counts())):
            totals = np.array(self.tags.attributes.get(name, np.zeros(len(self.tags))), np.int64)
            totals[rows] += counts
            self.tags.attributes[name] = totals

    def blend_contexts(self, share: float) -> None:
        """Centre the word vectors, and add ``share`` of each word's centred output vector."""
        contexts, words = self.outputs.word_rows, self.words
        if contexts is None or self.settings.concatenates:
            raise TrainingError("blend_contexts needs negative sampling or softmax, and no dm_concat")
        mean = words.vectors.mean(axis=0)
        words.weights -= mean  # n-grams too, so that unseen words are centred with the known ones
        words.changed()
        words.overwrite(np.arange(len(words)), words.vectors + share * (contexts - contexts.mean(axis=0)))

    def to_record(self, kind: str) -> Record:
        """All but the vectors of words and tags, which the caller adds as parts."""
        if self.diverged or not np.isfinite(self.words.weights[: len(self.words)].sum(dtype=np.float64)):
            raise TrainingError("This model's training diverged, so it is not saved. Train again with a lower alpha")
        arrays: dict[str, Any] = self.outputs.arrays()
        rare = self._rare_counts_to_save()
        if len(rare.counts):
            arrays |= {"waiting.fingerprints": rare.fingerprints, "waiting.counts": rare.counts}
        settings = dataclasses.asdict(self.settings) | dataclasses.asdict(self.statistics)
        return Record(kind, {"settings": settings}, arrays)

    @classmethod
    def from_record(cls, record: Record, words: VectorStore) -> "VectorModel":
        model, saved = cls(Hyperparameters(), words), record.header["settings"]
        _restore(model.settings, saved)
        model.statistics.min_alpha_yet_reached = model.settings.alpha  # a .bin file does not say
        _restore(model.statistics, saved)
        model.settings.vector_size = words.vector_size
        model.outputs = OutputLayer.from_record(record, model._ties, len(words), model.settings.hidden_size)
        if "waiting.counts" in record.arrays:
            fingerprints = record.array("waiting.fingerprints", np.uint64, (None,))
            model.rare = RareCounts(fingerprints, record.array("waiting.counts", np.uint32, fingerprints.shape))
        return model


def vocabulary_report(selection: Selection, sample: float) -> dict[str, int]:
    """What a choice of words keeps and drops, under gensim's names."""
    probabilities = keep_probabilities(selection.counts, selection.counts.sum(), sample)
    return {
        "drop_unique": selection.dropped,
        "retain_total": int(selection.counts.sum()),
        "downsample_unique": int(np.count_nonzero(probabilities < 1)),
        "downsample_total": int((probabilities * selection.counts).sum()),  # a dot product would wake BLAS's threads
        "num_retained_words": len(selection.counts),
    }
