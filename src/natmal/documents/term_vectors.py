"""A text encoder that is learned from the texts themselves: a vector for each hashed term, and their sum for a text.

Both ways of learning it are matrix factorisations. Unlike skip-gram's vectors, these change little when a few texts are
added, which lets topics last. The table is indexed by hashes, so it holds no readable word.
"""

import dataclasses
import re
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, highest, owners, places_in, unit
from natmal._support.parallel import ordered_map
from natmal.documents.centring import centre, mean_direction
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.text_terms import Terms, blank_buckets, idf
from natmal.formats.record import Record
from natmal.text import Tokenizer
from natmal.vocab.bags import weighted_sums
from natmal.vocab.text_features import FeatureRows

_WORD_DIMENSIONS, _SPARE_DIMENSIONS, _POWER_ITERATIONS = 96, 32, 4
_WORD_CHARACTERS, _MOST_WORDS, _FEWEST_WORDS = 4_000_000, 30_000, 64
_PASSAGE = re.compile(r"\S(?:.{0,148}\S(?!\S)|.{0,149})", re.DOTALL)  # words count as neighbours within one
_MIN_COUNT = 2
_SIF_COEFFICIENT = 0.01  # Arora et al.'s 0.001 suits text that still has its function words
_SHRINKAGE, _EIGENVALUE_POWER = 0.8, 0.75
_PRIOR_PASSAGES = 5
_CHOLESKY_SHIFT = 1e-12  # above the square of float32's rounding error
_ROWS_AT_A_TIME = 1024

_NGRAM_DIMENSIONS = 64
_NGRAM_TEXTS, _NGRAM_CHARACTERS, _MOST_NGRAMS = 1500, 1_000_000, 30_000
_FULL_COLUMN_SHARE = 0.04


def _associations(has_word: Any, by_word: Any, workers: int) -> Any:
    """The words' positive pointwise mutual information, smoothed so that a rare meeting says little."""
    from scipy.sparse import diags_array, vstack

    passage_lengths = has_word.sum(axis=1)
    passage_weights = np.maximum(passage_lengths, 1) ** -0.5
    weighted = diags_array(passage_weights) @ has_word
    totals = by_word @ (passage_weights * (passage_lengths - 1))  # of each word's meetings with others
    shares = totals / max(totals.sum(), 1)

    def some_rows(first: int) -> tuple[Any, Array]:
        meetings = by_word[first : first + _ROWS_AT_A_TIME] @ weighted
        words, neighbours = first + owners(meetings.indptr), meetings.indices
        counts = meetings.data * (words != neighbours)
        meetings.data = np.maximum(np.log((counts + 1) / (totals[words] * shares[neighbours] + 1)), 0)
        meetings.eliminate_zeros()
        return meetings, meetings.power(2).sum(axis=1)

    def scaled(part: int) -> Any:
        rows = parts[part]
        rows.data *= scales[firsts[part] + owners(rows.indptr)] * scales[rows.indices]
        return rows

    firsts = range(0, len(totals), _ROWS_AT_A_TIME)
    parts, squared_lengths = zip(*ordered_map(some_rows, firsts, workers), strict=True)
    scales = (np.concatenate(squared_lengths) + 1e-12) ** -0.25
    return vstack(list(ordered_map(scaled, range(len(parts)), workers)), "csr")


def _product(matrix: Any, dense: Array, workers: int) -> Array:
    """``matrix @ dense`` for a CSR matrix, some rows on each thread."""
    out = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    starts, dense = matrix.indptr.astype(np.int64), np.ascontiguousarray(dense)
    columns = matrix.indices.astype(np.int32, copy=False)

    def work(first: int) -> None:
        last = first + _ROWS_AT_A_TIME
        weighted_sums(dense, starts[first : last + 1], columns, matrix.data, out[first:last])

    list(ordered_map(work, range(0, len(out), _ROWS_AT_A_TIME), workers))
    return out


def _orthonormal(basis: Array) -> Array:
    """Columns with the same span, by shifted Cholesky QR. A column that adds nothing to the span stays near zero."""
    precise = basis.astype(np.float64)
    gram = precise.T @ precise
    shift = _CHOLESKY_SHIFT * (gram.trace() or 1)
    factor = np.linalg.cholesky(gram + shift * np.eye(len(gram)), upper=True)
    return basis @ np.linalg.inv(factor).astype(np.float32)


def _main_directions(matrix: Any, start: Array, workers: int) -> tuple[Array, Array]:
    """A symmetric matrix's largest eigenvalues in size, and their vectors, by Halko et al.'s subspace iteration."""

    def times(basis: Array) -> Array:
        return _product(matrix, basis, workers)

    basis = start
    for _ in range(_POWER_ITERATIONS):
        basis = _orthonormal(times(times(basis)))
    values, rotation = np.linalg.eigh(basis.T @ times(basis))
    largest = highest(np.abs(values), _WORD_DIMENSIONS)
    return np.abs(values[largest]), basis @ rotation[:, largest]


def _gram_matrix(matrix: Any) -> Array:
    """``matrix @ matrix.T``. A sparse product takes the square of a column's entries, so BLAS gets the full ones."""
    by_column = matrix.tocsc()
    is_full = np.diff(by_column.indptr) > _FULL_COLUMN_SHARE * matrix.shape[0]
    sparse, dense = by_column[:, ~is_full], by_column[:, is_full].toarray()
    return (sparse @ sparse.T).toarray() + dense @ dense.T


def _passage_means(has_word: Any, by_word: Any, vectors: Array, workers: int) -> Array:
    """For each word, the mean vector of its passages. It is short for a word that is rare, or is used for anything."""
    passages = _product(has_word, vectors, workers)
    centre(passages, mean_direction(passages, workers), workers)
    return _product(by_word, passages, workers) / (by_word.sum(axis=1) + _PRIOR_PASSAGES)[:, None]


@dataclasses.dataclass(eq=False)
class TermVectors:
    """``table[i]`` is the vector of the term ``buckets[i]``."""

    kind = "term_vectors"

    terms: Terms
    buckets: Array
    table: Array

    @classmethod
    def of_words(
        cls, texts: EncodedTexts, tokenizer: Tokenizer, fewest_tokens: int, seed: int, workers: int
    ) -> Self | None:
        """Vectors of content words, from the words that they stand near (Levy and Goldberg's SVD of PPMI).

        None if the words that are seen again make fewer than ``fewest_tokens``.
        """
        from scipy.sparse import csr_array

        terms = Terms(tokenizer, ngrams=False, masked=True)
        sample = texts.sample(_WORD_CHARACTERS, seed)
        passages = EncodedTexts(passage for text in sample for passage in _PASSAGE.findall(text))
        if not passages:
            return None
        starts, features, _ = FeatureRows.joined(terms.batches(passages, workers))
        buckets, columns, counts = np.unique(features, return_inverse=True, return_counts=True)
        kept = np.sort(highest(counts, min(_MOST_WORDS, int(np.count_nonzero(counts >= _MIN_COUNT)))))
        if counts[kept].sum() < fewest_tokens or len(kept) < _FEWEST_WORDS:
            return None

        has_word = csr_array((np.ones(len(columns), np.float32), columns, starts))[:, kept]
        by_word = has_word.T.tocsr()
        dimensions = min(_WORD_DIMENSIONS + _SPARE_DIMENSIONS, len(kept))
        start = np.random.default_rng(seed).standard_normal((len(kept), dimensions)).astype(np.float32)
        values, directions = _main_directions(_associations(has_word, by_word, workers), start, workers)
        # Directions fade out towards the last one, so it matters little which of them just missed the cut.
        vectors = unit(directions * (values**2 - _SHRINKAGE * values[-1] ** 2) ** (_EIGENVALUE_POWER / 2))
        weights = _SIF_COEFFICIENT / (_SIF_COEFFICIENT + counts[kept] / counts[kept].sum())
        weights = weights.astype(np.float32)[:, None]
        return cls(terms, buckets[kept], _passage_means(has_word, by_word, vectors * weights, workers) * weights)

    @classmethod
    def of_ngrams(cls, texts: EncodedTexts, tokenizer: Tokenizer, seed: int, workers: int) -> Self:
        """Vectors of n-grams, from the texts that they stand in (latent semantic analysis)."""
        from scipy.linalg import eigh
        from scipy.sparse import csr_array, diags_array

        terms = Terms(tokenizer, ngrams=True, masked=True)
        sample = EncodedTexts(texts.sample(_NGRAM_CHARACTERS, seed)[:_NGRAM_TEXTS])
        if not sample:
            return cls(terms, np.zeros(0, np.int32), np.zeros((0, 1), np.float32))
        starts, features, _ = FeatureRows.joined(terms.batches(sample, workers))
        buckets, columns, frequencies = np.unique(features, return_inverse=True, return_counts=True)
        frequencies = frequencies * ~np.isin(buckets, blank_buckets())
        weights = idf(frequencies, len(sample)).astype(np.float64) * (frequencies > 0)
        kept = np.sort(highest(frequencies, _MOST_NGRAMS))
        matrix = csr_array((weights[columns], columns, starts))[:, kept]
        matrix = diags_array(np.maximum(matrix.power(2).sum(axis=1), 1e-12) ** -0.5) @ matrix

        # The texts are few, so the singular vectors come quickest from their Gram matrix.
        wanted = max(len(sample) - _NGRAM_DIMENSIONS, 0), len(sample) - 1
        values, vectors = eigh(_gram_matrix(matrix), subset_by_index=wanted)
        directions = matrix.T @ (vectors / np.sqrt(np.maximum(values, 1e-6)))
        return cls(terms, buckets[kept], (directions * weights[kept, None]).astype(np.float32))

    @property
    def size(self) -> int:
        return self.table.shape[1]

    @property
    def description(self) -> str:
        return "n-grams of these texts" if self.terms.ngrams else "word vectors of these texts"

    def _sums(self, batch: FeatureRows) -> Array:
        places = places_in(self.buckets, batch.features)
        is_known = places >= 0
        starts = np.concatenate([[0], np.cumsum(is_known)])[batch.starts]
        weights = np.repeat(batch.norms**1.5, np.diff(starts))
        return weighted_sums(self.table, starts, places[is_known].astype(np.int32), weights)

    def write_sums(self, texts: EncodedTexts, out: Array, workers: int) -> None:
        """Each text's sum, over the 3/4 power of its number of terms. Unknown and unrelated terms thus shorten it."""

        def write(rows: slice, batch: FeatureRows) -> None:
            out[rows] = self._sums(batch)

        list(self.terms.map(write, texts, workers))

    def to_record(self) -> Record:
        """Without the tokenizer, which the owner of the encoder keeps."""
        return Record(self.kind, {"ngrams": self.terms.ngrams}, {"buckets": self.buckets, "table": self.table})

    @classmethod
    def from_record(cls, record: Record, tokenizer: Tokenizer) -> Self:
        terms = Terms(tokenizer, bool(record.header["ngrams"]), masked=True)
        buckets = record.array("buckets", np.int32, (None,))
        return cls(terms, buckets, record.array("table", np.float32, (len(buckets), None)))
