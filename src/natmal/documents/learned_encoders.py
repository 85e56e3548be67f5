"""Two text encoders that learn from the texts themselves. The same texts and seed give the same encoder."""

import dataclasses
import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from natmal._support.arrays import Array, highest, unit
from natmal.corpus.tokenised import tokenise
from natmal.documents.text_terms import CONTENT_TAGS, blank_buckets, idf, map_terms, places_in, term_batches
from natmal.formats.container import Record
from natmal.text import Mecab
from natmal.vectors.presets import TokenBudget
from natmal.vocab.bags import weighted_sums
from natmal.vocab.text_features import FeatureRows

SIZE = 64

# With adverbs and interjections, which are all that many a short comment has. Without particles and endings, vectors
# follow what a text is about more than its tone, and there are half as many tokens to train on.
_CONTENT_WORDS = Mecab(dictionary_forms=True, keep=(*CONTENT_TAGS, "MAG", "IC"))
_TRAINING_CHARACTERS = 4_000_000
_BUDGET = TokenBudget(4_500_000, 4, 30)
_MIN_COUNT = 2
_HALF_WEIGHT_SHARE = 0.01  # Arora et al.'s 0.001 suits text that still has its function words

_PROJECTED_TEXTS, _PROJECTED_CHARACTERS, _PROJECTED_NGRAMS = 1500, 1_000_000, 30_000


def _sample(texts: Sequence[str], characters: int, rng: np.random.Generator) -> list[str]:
    """Distinct texts in random order, up to about so many characters. No text takes more than a twentieth of those."""
    longest = characters // 20
    sample: dict[str, None] = {}
    for row in rng.permutation(len(texts)):
        text = texts[row][:longest]
        if text.strip() and text not in sample:
            sample[text] = None
            characters -= len(text)
        if characters <= 0:
            break
    return list(sample)


def _padded(table: Array) -> Array:
    """With a last row of zeros, for what is unknown."""
    return np.vstack([table, np.zeros((1, table.shape[1]))], dtype=np.float32)


def _sums(table: Array, starts: Array, rows: Array) -> Array:
    """The sum of each text's rows, in which -1 is the last."""
    return weighted_sums(table, starts, (rows % len(table)).astype(np.int32), np.ones(len(rows), np.float32))


@dataclasses.dataclass(eq=False)
class ContentWords:
    """A text as the sum of its content words' skip-gram vectors, of which frequent words' are shorter."""

    kind = "content_words"
    description = "word vectors of these texts"

    words: list[str]
    table: Array

    @classmethod
    def learn(cls, texts: Sequence[str], fewest_tokens: int, seed: int, workers: int) -> Self | None:
        """None if the words that are seen again make fewer than ``fewest_tokens``."""
        from natmal.models.from_preset import train_vectors

        sample = tokenise(_sample(texts, _TRAINING_CHARACTERS, np.random.default_rng(seed)), _CONTENT_WORDS, workers)
        repeated = sample.counts[sample.counts >= _MIN_COUNT]
        if repeated.sum() < fewest_tokens or len(repeated) < SIZE:
            return None
        tokens = np.array([word.lower() for word in sample.words], object)[sample.tokens].tolist()
        sentences = [tokens[start:stop] for start, stop in itertools.pairwise(np.unique(sample.starts).tolist())]
        wv = train_vectors(
            sentences,
            "skipgram",
            blend=True,
            vector_size=SIZE,
            window=10,
            alpha=0.05,
            min_count=_MIN_COUNT,
            epochs=_BUDGET.epochs_for(len(tokens)),
            seed=seed,
            workers=1,  # threads would give other vectors each time
        ).wv
        shares = wv.counts / wv.counts.sum()
        weights = _HALF_WEIGHT_SHARE / (_HALF_WEIGHT_SHARE + shares)
        return cls([str(word) for word in wv.index_to_key], _padded(unit(wv.vectors) * weights[:, None]))

    @property
    def size(self) -> int:
        return self.table.shape[1]

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def encode(self, texts: Sequence[str], device: str = "auto") -> Array:
        words, starts, tokens = tokenise(texts, _CONTENT_WORDS)
        rows = np.array([self._row_of.get(word.lower(), -1) for word in words], np.int32)
        return _sums(self.table, starts, rows[tokens])

    def to_record(self) -> Record:
        return Record(self.kind, {}, {"words": self.words, "table": self.table})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        words = record.items("words")
        record.require(all(isinstance(word, str) for word in words), "words")
        return cls(words, record.array("table", np.float32, (len(words) + 1, None)))


@dataclasses.dataclass(eq=False)
class LatentNgrams:
    """Latent semantic analysis: a text's weighted n-grams, projected on the main directions of a sample's."""

    kind = "latent_ngrams"
    description = "n-grams of these texts"

    buckets: Array
    table: Array

    @classmethod
    def learn(cls, texts: Sequence[str], seed: int, workers: int) -> Self:
        from scipy.linalg import eigh
        from scipy.sparse import csr_array, diags_array

        sample = _sample(texts, _PROJECTED_CHARACTERS, np.random.default_rng(seed))[:_PROJECTED_TEXTS]
        if not sample:
            return cls(np.zeros(0, np.int32), np.zeros((1, 1), np.float32))
        starts, features, _ = FeatureRows.joined(term_batches(sample, workers))
        buckets, columns, frequencies = np.unique(features, return_inverse=True, return_counts=True)
        frequencies = frequencies * ~np.isin(buckets, blank_buckets())
        weights = idf(frequencies, len(sample)).astype(np.float64) * (frequencies > 0)
        kept = np.sort(highest(frequencies, _PROJECTED_NGRAMS))
        matrix = csr_array((weights[columns], columns, starts))[:, kept]
        matrix = diags_array(np.maximum(matrix.power(2).sum(axis=1), 1e-12) ** -0.5) @ matrix

        # The texts are few, so the singular vectors come quickest from their Gram matrix.
        wanted = max(len(sample) - SIZE, 0), len(sample) - 1
        values, vectors = eigh((matrix @ matrix.T).toarray(), subset_by_index=wanted)
        directions = matrix.T @ (vectors / np.sqrt(np.maximum(values, 1e-6)))
        return cls(buckets[kept], _padded(directions * weights[kept, None]))

    @property
    def size(self) -> int:
        return self.table.shape[1]

    def encode(self, texts: Sequence[str], device: str = "auto") -> Array:
        def project(batch: FeatureRows) -> Array:
            return _sums(self.table, batch.starts, places_in(self.buckets, batch.features))

        return np.concatenate(list(map_terms(project, texts, -1)))

    def to_record(self) -> Record:
        return Record(self.kind, {}, {"buckets": self.buckets, "table": self.table})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        buckets = record.array("buckets", np.int32, (None,))
        return cls(buckets, record.array("table", np.float32, (len(buckets) + 1, None)))
