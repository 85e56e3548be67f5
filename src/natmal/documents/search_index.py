"""Searching texts by their n-grams and their vectors together."""

import dataclasses
from typing import Any, NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.ngram_index import NgramIndex
from natmal.documents.sheet import Sheet
from natmal.documents.space import Space

_QUERIES_AT_A_TIME = 32  # for one thread


class _Found(NamedTuple):
    row: int
    text: str
    score: float


class Hit(_Found):
    """A text that a search found. It unpacks as ``row, text, score``.

    Attributes:
        row: Its place among the texts, from 0.
        text: The text.
        score: Above 0 and at most 1, which the query's own text gets.
        columns: Its row's value in each column that the index keeps.

    Example:
        >>> import natmal
        >>> documents = natmal.Documents(["배송이 느려요", "화면이 선명해요"], keep={"id": ["a", "b"]})
        >>> hit = documents.search("선명한 화면")[0]
        >>> hit.row, hit.text, hit.columns
        (1, '화면이 선명해요', {'id': 'b'})
    """

    columns: dict[str, Any]

    def __new__(cls, row: int, text: str, score: float, columns: dict[str, Any] | None = None) -> Self:
        hit = super().__new__(cls, row, text, score)
        hit.columns = columns or {}
        return hit

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | ({"columns": self.columns} if self.columns else {})


def _best(overlaps: Array, vectors: Array, query: Array, top: int) -> tuple[Array, Array]:
    """The rows with the highest positive ``overlaps + vectors @ query``, best first, and those scores."""
    from natmal.kernels.search.ranking import keep_best

    keys, rows = np.empty(top + 1), np.empty(top + 1, np.int64)
    longest_product = 1.0001 * float(np.linalg.norm(query))
    found = keep_best(overlaps, vectors, query, longest_product, keys, rows, np.zeros(1, np.float32))
    order = np.argsort(-keys[:found])
    return rows[order], keys[order].astype(np.float32)


@dataclasses.dataclass(frozen=True)
class SearchIndex:
    """All that a search reads. It never changes, so a search is not disturbed by rows that are added meanwhile."""

    sheet: Sheet
    ngrams: NgramIndex
    space: Space
    vectors: Array

    def _hit(self, row: int, score: float) -> Hit:
        return Hit(row, self.sheet.texts[row], score, {name: values[row] for name, values in self.sheet.kept.items()})

    def search(self, queries: EncodedTexts, top: int, min_score: float, device: str, workers: int) -> list[list[Hit]]:
        features = self.ngrams.features_of(queries, workers)
        query_vectors = self.space.for_queries().embed(queries, device, workers)
        weighted = self.space.weighted_for_search(query_vectors)
        perfect_scores = 1 + np.vecdot(weighted, query_vectors)
        has_idle_threads = workers > 1 and len(queries) <= _QUERIES_AT_A_TIME

        def hits_of(at: int) -> list[Hit]:
            overlaps = self.ngrams.overlaps(features[at], has_idle_threads)
            rows, sums = _best(overlaps, self.vectors, weighted[at], min(top, len(self.vectors)))
            scores = np.minimum(sums.astype(np.float64) / perfect_scores[at], 1).round(6).tolist()
            return [
                self._hit(row, score) for row, score in zip(rows.tolist(), scores, strict=True) if score >= min_score
            ]

        def hits_from(first: int) -> list[list[Hit]]:
            return [hits_of(at) for at in range(first, min(first + _QUERIES_AT_A_TIME, len(features)))]

        batches = ordered_map(hits_from, range(0, len(queries), _QUERIES_AT_A_TIME), workers)
        return [hits for batch in batches for hits in batch]
