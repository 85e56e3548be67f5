"""Similarity and nearest words: the part of KeyedVectors that answers questions."""

import math
import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from natmal._support.arrays import Array, highest, norms_of, unit
from natmal._support.progress import note
from natmal.errors import InputError, import_extra
from natmal.models.store import KEY_TYPES, Key, VectorStore
from natmal.search.index import CosineIndex

Terms = Any  # a key, a vector, or several of them, each perhaps as (term, weight)
Neighbours = list[tuple[Any, float]]
_TERM_TYPES = (*KEY_TYPES, np.ndarray)


def _as_list(terms: Terms) -> list[Any]:
    if terms is None:
        return []
    one = isinstance(terms, KEY_TYPES) or (
        isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind in "fiu"
    )
    return [terms] if one else list(terms)


def _cosine(first: Array, second: Array) -> np.float32:
    first, second = first.astype(np.float64), second.astype(np.float64)
    return np.float32(first.dot(second) / (math.sqrt(first.dot(first) * second.dot(second)) or 1))


class VectorQueries(VectorStore):
    def get_mean_vector(
        self,
        keys: Sequence[Any] | Array,
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Array:
        """The weighted mean of keys and vectors. ``pre_normalize`` scales the keys' vectors only."""
        shares = [1.0] * len(keys) if weights is None else np.asarray(weights, np.float32).tolist()
        if len(keys) == 0 or len(shares) != len(keys):
            raise InputError("Give at least one word, and one weight for each")
        vectors, factors, total = [], [], 0.0
        for key, share in zip(keys, shares, strict=True):
            if isinstance(key, np.ndarray):
                vector, length = key.ravel(), 1.0
            elif ignore_missing and key not in self:
                continue
            else:
                floats = (vector := self.get_vector(key)).astype(np.float32, copy=False)
                length = math.sqrt(floats.dot(floats)) if pre_normalize else 1.0
            vectors.append(vector)
            factors.append(share / (length or 1))
            total += abs(share)
        stacked = np.array(vectors) if vectors else np.zeros((0, self.vector_size), np.float32)
        summed = np.array(factors, np.promote_types(stacked.dtype, np.float32)).dot(stacked)
        return unit(summed).astype(np.float32, copy=False) if post_normalize else summed / (total or 1)

    def _query(self, positive: Terms, negative: Terms = None) -> tuple[Array, set[int]]:
        """A unit vector of float32, and the rows of the keys that it was made from."""
        terms = _as_list(positive)
        if negative is None and len(terms) == 1 and isinstance(terms[0], str):  # the usual case, with nothing to add
            return unit(self.get_vector(terms[0]).astype(np.float32, copy=False)), self._rows_among(terms)
        signed = [(term, 1.0) for term in terms] + [(term, -1.0) for term in _as_list(negative)]
        weighted = [(term, sign) if isinstance(term, _TERM_TYPES) else term for term, sign in signed]
        terms, weights = [term for term, _ in weighted], [weight for _, weight in weighted]
        return self.get_mean_vector(terms, weights, post_normalize=True, ignore_missing=False), self._rows_among(terms)

    def _rows_among(self, terms: list[Any]) -> set[int]:
        return {self._row(term) for term in terms if isinstance(term, KEY_TYPES)} - {-1}

    def _named(self, rows: Array, scores: Array, left_out: set[int], topn: int) -> Neighbours:
        pairs = zip(rows.tolist(), scores.tolist(), strict=True)
        return [(self.index_to_key[row], score) for row, score in pairs if row not in left_out][:topn]

    def _nearest(
        self,
        queries: list[tuple[Array, set[int]]],
        topn: int,
        start: int,
        stop: int | None,
        within: Iterable[Key] | None,
    ) -> list[Neighbours]:
        vectors = np.array([vector for vector, _ in queries], np.float32).reshape(len(queries), self.vector_size)
        count = topn + max((len(rows) for _, rows in queries), default=0)
        if within is None:
            rows, scores = self._index.nearest(vectors, count, start, stop or len(self.key_to_index) or None)
        else:
            allowed = np.array(
                sorted(row for row in self._rows_among(list(within)) if start <= row < (stop or len(self))), np.intp
            )
            rows, scores = CosineIndex(self._stack([self.index_to_key[row] for row in allowed])).nearest(vectors, count)
            rows = allowed[rows]
        return [self._named(rows[at], scores[at], left_out, topn) for at, (_, left_out) in enumerate(queries)]

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
        *,
        within: Iterable[Key] | None = None,
    ) -> Any:
        """The keys nearest to the sum of ``positive`` less ``negative``, with their cosines.

        The query's own keys are left out. ``topn=None`` gives every row's cosine as an array.
        ``within`` lists the keys that may be answers.
        """
        if topn is not None and topn < 1:
            return []
        if within is None:
            self._matrix()  # composed now, so that the query is made of the very vectors that are searched
        query = self._query(positive, negative)
        start, stop = (0, restrict_vocab) if restrict_vocab else (clip_start, clip_end or None)
        if topn is None:
            return self._index.cosines(query[0], start, stop)
        if indexer is not None:
            return indexer.most_similar(query[0], topn)
        if within is not None:
            return self._nearest([query], int(topn), start, stop, within)[0]
        stop = stop or len(self.key_to_index) or None
        return self._named(*self._index.nearest_one(query[0], int(topn) + len(query[1]), start, stop), query[1], topn)

    def most_similar_batch(
        self,
        queries: Iterable[Terms],
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        within: Iterable[Key] | None = None,
    ) -> list[Neighbours]:
        """``[most_similar(query) for query in queries]``, many times faster."""
        if isinstance(queries, str):
            raise InputError("most_similar_batch takes a list of queries; for one word, use most_similar")
        if within is None:
            self._matrix()  # as in most_similar
        return self._nearest([self._query(query) for query in queries], max(topn, 0), 0, restrict_vocab, within)

    def similar_by_key(self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.most_similar([np.asarray(vector)], topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_cosmul(
        self, positive: Terms = None, negative: Terms = None, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Levy and Goldberg's 3CosMul: the product of the positive terms' shifted cosines over the negative ones'."""
        if topn is not None and topn < 1:
            return []
        positive, negative, index = _as_list(positive), _as_list(negative), self._index
        if not positive:
            raise InputError("Give at least one positive word")

        def shifted(term: Any) -> Array:
            vector = term if isinstance(term, np.ndarray) else self.get_vector(term, True)
            halves = index.cosines(vector / 2, 0, restrict_vocab)
            return np.add(halves, 0.5, out=halves)

        above: Any
        above, below = (reduce(operator.imul, map(shifted, terms)) if terms else 1.0 for terms in (positive, negative))
        scores, left_out = np.divide(above, below + 1e-6, out=above), self._rows_among(positive + negative)
        if topn is None:
            return scores
        best = highest(scores, topn + len(left_out))
        return self._named(best, scores[best], left_out, topn)

    def similarity(self, w1: Key, w2: Key) -> np.float32:
        return _cosine(self[w1], self[w2])

    def distance(self, w1: Key, w2: Key) -> np.float32:
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> np.float32:
        if not len(ws1) or not len(ws2):
            raise ZeroDivisionError("Both lists need at least one word")
        return _cosine(self.get_mean_vector(ws1, pre_normalize=False), self.get_mean_vector(ws2, pre_normalize=False))

    @staticmethod
    def cosine_similarities(vector_1: Array, vectors_all: Array) -> Array:
        norms = norms_of(others := np.asarray(vectors_all))
        return others @ unit(np.asarray(vector_1)) / np.where(norms > 0, norms, 1)

    def distances(self, word_or_vector: Key | Array, other_words: Iterable[Key] = ()) -> Array:
        """Cosine distances to ``other_words``, or to every key."""
        vector = self[word_or_vector] if isinstance(word_or_vector, KEY_TYPES) else np.asarray(word_or_vector)
        others = list(other_words)
        return 1 - (self.cosine_similarities(vector, self[others]) if others else self._index.cosines(unit(vector)))

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        return keys_list[int(np.argmax(self.cosine_similarities(self[key1], self[keys_list])))]

    def _closer(self, key1: Key, key2: Key) -> Array:
        distances = self.distances(key1)
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        return rows[rows != self._row(key1)]

    def closer_than(self, key1: Key, key2: Key) -> list[Any]:
        return [*map(self.index_to_key.__getitem__, self._closer(key1, key2).tolist())]

    def rank(self, key1: Key, key2: Key) -> int:
        return len(self._closer(key1, key2)) + 1

    def rank_by_centrality(self, words: Iterable[Key], use_norm: bool = True) -> list[tuple[float, Any]]:
        words = list(words)
        known = [word for word in words if word in self]
        if not known:
            raise InputError("None of these words has a vector")
        if len(known) < len(words):
            note(f"Left out for having no vector: {', '.join(str(word) for word in words if word not in self)}")
        vectors = unit(self[known]) if use_norm else self[known]
        return sorted(zip(vectors @ unit(vectors.mean(axis=0)), known, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Any:
        return self.rank_by_centrality(words)[-1][1]

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        neighbours = self.similar_by_key(wa, topn)
        if not neighbours:
            raise InputError(f"{wa!r} has no neighbours to compare with")
        return float(self.similarity(wa, wb)) / sum(score for _, score in neighbours)

    def wmdistance(self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True) -> float:
        """Word Mover's Distance between two lists of tokens; infinite if either has no known word."""
        bags = [Counter(token for token in document if token in self) for document in (document1, document2)]
        if not all(bags):
            return float("inf")
        from scipy.spatial.distance import cdist

        vectors = (unit(self[bag]) if norm else self[bag] for bag in bags)
        shares = (np.array(list(bag.values())) / bag.total() for bag in bags)
        return float(import_extra("ot", "wmd").emd2(*shares, cdist(*vectors)))

    words_closer_than = closer_than
