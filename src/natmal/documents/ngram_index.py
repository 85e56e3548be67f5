"""An inverted index of words and character n-grams.

An n-gram weighs its inverse document frequency, however often a text repeats it. If a query's n-grams weigh Q, a
text's T, and those that they share S, their overlap is ``S / (Q ** 0.72 * T ** 0.28)``, which is one only for the same
n-grams. A cosine would have both powers at a half, and would rank a long text that holds the whole query too low.
"""

import dataclasses
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, places_in, starts_of
from natmal._support.parallel import ordered_map, slices_for_cores
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.text_terms import BUCKETS, Terms, blank_buckets, idf
from natmal.formats.record import Record
from natmal.text import Tokenizer
from natmal.vocab.text_features import FeatureRows, bucket_counts, runs_for_cores

_TEXT_POWER = 0.28
_TEXTS_WORTH_THREADS = 100_000


def _terms_of(tokenizer: Tokenizer) -> Terms:
    return Terms(tokenizer, ngrams=True, masked=False)  # a search must find a phone number


def _inverted(batches: list[FeatureRows], number_of: Array, ngrams: int, workers: int) -> tuple[Array, Array]:
    """(starts, rows) of the postings. The batches are used up."""
    from natmal.kernels.search.postings import count_postings, write_postings

    first_rows = starts_of(np.array([len(batch.norms) for batch in batches]))

    def count(run: slice) -> Array:
        last_rows, counts = np.full(ngrams, -1, np.int32), np.zeros(ngrams, np.int32)
        for at in range(run.start, run.stop):
            batch = batches[at] = batches[at].renumbered(number_of)
            count_postings(batch.features, batch.starts, first_rows[at], last_rows, counts)
        return counts

    def write(number: int) -> None:
        places = starts[:-1] + sum(counts[:number])
        for at in range(runs[number].start, runs[number].stop):
            write_postings(batches[at].features, batches[at].starts, first_rows[at], places, rows)

    runs = runs_for_cores(batches)
    counts = list(ordered_map(count, runs, workers))
    starts = starts_of(reduce(np.add, counts))
    rows = np.empty(starts[-1], np.int32)
    if len(rows):
        list(ordered_map(write, range(len(runs)), workers))
    return starts, rows


@dataclasses.dataclass(eq=False)
class NgramIndex:
    """The n-gram ``buckets[i]`` occurs in the texts ``rows[starts[i] : starts[i + 1]]``."""

    terms: Terms
    buckets: Array
    starts: Array
    rows: Array
    scales: Array  # one over each text's T ** 0.28

    @classmethod
    def of(cls, texts: EncodedTexts, tokenizer: Tokenizer, workers: int) -> Self:
        terms = _terms_of(tokenizer)
        batches = terms.batches(texts, workers)
        is_used = bucket_counts(batches, BUCKETS) > 0
        is_used[blank_buckets()] = False
        buckets = np.flatnonzero(is_used).astype(np.int32)
        number_of = np.full(BUCKETS, -1, np.int32)
        number_of[buckets] = np.arange(len(buckets))
        return cls._of_postings(terms, buckets, *_inverted(batches, number_of, len(buckets), workers), len(texts))

    @classmethod
    def _of_postings(cls, terms: Terms, buckets: Array, starts: Array, rows: Array, texts: int) -> Self:
        index = cls(terms, buckets, starts, rows, np.ones(texts, np.float32))
        totals = index._scaled_sums(np.arange(len(buckets)), index._weights[:-1], on_threads=True)
        index.scales = np.where(totals > 0, totals, np.float32(1)) ** np.float32(-_TEXT_POWER)
        return index

    def _matrix(self, buckets: Array) -> Any:
        """A CSC matrix with a row for each text, and a column for each of the buckets, which include the index's."""
        from scipy.sparse import csc_array

        lengths = np.zeros(len(buckets), np.int64)
        lengths[buckets.searchsorted(self.buckets)] = np.diff(self.starts)
        content = np.ones(len(self.rows), bool), self.rows, starts_of(lengths)
        return csc_array(content, shape=(len(self.scales), len(buckets)))

    def changed(self, kept_rows: Array, texts: EncodedTexts, workers: int) -> Self:
        """The index of some of these rows, followed by new texts. Only those are analysed."""
        from scipy.sparse import vstack

        added = self.of(texts, self.terms.tokenizer, workers) if texts else None
        buckets = np.union1d(self.buckets, added.buckets) if added else self.buckets
        matrix = self._matrix(buckets)[kept_rows]
        if added:
            matrix = vstack([matrix, added._matrix(buckets)], format="csc")
        matrix.sort_indices()
        is_used = np.diff(matrix.indptr) > 0
        matrix = matrix[:, is_used]
        starts, rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
        return self._of_postings(self.terms, buckets[is_used], starts, rows, matrix.shape[0])

    @cached_property
    def _weights(self) -> Array:
        """Each n-gram's, and last that of an n-gram that no text has."""
        return idf(np.append(np.diff(self.starts), 0), len(self.scales))

    def features_of(self, queries: EncodedTexts, workers: int) -> list[Array]:
        """The numbers of each query's n-grams, with -1 for those that no text has."""
        features = []
        for starts, buckets, _ in self.terms.batches(queries, workers):
            for own in np.split(buckets, starts[1:-1]):
                features.append(places_in(self.buckets, np.setdiff1d(own, blank_buckets())))
        return features

    def overlaps(self, features: Array, on_threads: bool) -> Array:
        """A query's overlap with every text."""
        known = features[features >= 0]
        weights = self._weights[known] / self._weights[features].sum() ** np.float32(1 - _TEXT_POWER)
        return self._scaled_sums(known, weights, on_threads)

    def _scaled_sums(self, ngrams: Array, weights: Array, on_threads: bool) -> Array:
        """For each text, the weights of those of the n-grams that it has, times its scale."""
        from natmal.kernels.search.ranking import add_postings

        sums = np.zeros(len(self.scales), np.float32)

        def fill(part: slice) -> None:
            add_postings(ngrams, weights, self.starts, self.rows, part.start, part.stop, sums)
            sums[part] *= self.scales[part]

        list(ordered_map(fill, slices_for_cores(0, len(sums), on_threads and len(sums) >= _TEXTS_WORTH_THREADS)))
        return sums

    def to_record(self) -> Record:
        return Record(
            "ngram_index", {}, {name: getattr(self, name) for name in ("buckets", "starts", "rows", "scales")}
        )

    @classmethod
    def from_record(cls, record: Record, tokenizer: Tokenizer, texts: int) -> Self:
        buckets = record.array("buckets", np.int32, (None,))
        rows = record.array("rows", np.int32, (None,), below=texts)
        starts = record.array("starts", np.int64, (len(buckets) + 1,), below=len(rows) + 1)
        record.require((np.diff(starts) >= 0).all(), "index of n-grams")
        return cls(_terms_of(tokenizer), buckets, starts, rows, record.array("scales", np.float32, (texts,)))
