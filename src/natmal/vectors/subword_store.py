"""Word vectors that are composed from character n-grams, and so exist for unseen words too."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, aligned_zeros
from natmal._support.memory import check_memory
from natmal._support.parallel import ordered_map
from natmal.errors import InputError
from natmal.formats.quantised import matrix_in
from natmal.formats.record import Record
from natmal.kernels.vectors.records import Bags
from natmal.search.index import CosineIndex
from natmal.search.watched import WatchedMatrix
from natmal.vectors.guessing import SpellingIndex, small_vector
from natmal.vectors.store import Key, VectorStore
from natmal.vocab.layout import Layout
from natmal.vocab.subwords import Ngrams

_WORDS_AT_A_TIME = 8192
_BUCKETS_AT_A_TIME = 1 << 15


class _Composed:
    """The known words' vectors. Each is composed when it is first needed, and memory is touched only then.

    Attributes:
        pending: For each row, whether it is still to be composed. None once all are.
        exposed: Whether a user has had the chance to set them by hand.
        own: The array, if it was made here and not given by a user or a file.
        spellings: An index of the same words, made for the first guess.
    """

    def __init__(self, vectors: Array, pending: Array | None = None, exposed: bool = False) -> None:
        self.matrix, self.pending, self.exposed = WatchedMatrix(vectors), pending, exposed
        self.own = None if exposed else vectors
        self.spellings: SpellingIndex | None = None


class SubwordStore(VectorStore):
    """A word's vector is the mean of its own row, if it has one, and its n-grams' rows.

    Known words' vectors can also be set by hand. Those stand until the weights next change, and are saved.

    Attributes:
        layout: Which row of ``weights`` is whose.
        ngram_lock_factors: As ``lock_factors``, by bucket.
    """

    kind = "subword_vectors"
    weights_name = "table"

    def __init__(self, vector_size: int, ngrams: Ngrams) -> None:
        super().__init__(vector_size)
        self.layout = Layout.empty(ngrams)
        self.ngram_lock_factors: Array = np.ones(1, np.float32)
        self._table: Array = np.zeros((0, self.vector_size), np.float32)
        self._composed: _Composed | None = None

    def __getstate__(self) -> dict[str, Any]:
        by_hand = self._vectors_set_by_hand()
        return super().__getstate__() | {"_composed": None if by_hand is None else _Composed(by_hand, exposed=True)}

    def __copy__(self) -> Self:
        twin = super().__copy__()
        by_hand = self._vectors_set_by_hand()
        twin._composed = None if by_hand is None else _Composed(by_hand.copy(), exposed=True)
        return twin

    def has_vector(self, key: Any) -> bool:
        return (self.layout.ngrams.bucket > 0 and isinstance(key, str)) or self.row_of(key) >= 0

    def _compose(self, words: Sequence[object], own_rows: Array) -> Array:
        vectors = np.empty((len(words), self.vector_size), np.float32)
        own_rows = np.where(own_rows < self.layout.words, own_rows, -1)  # keys may have been assigned before rows

        def compose_block(start: int) -> None:
            block = slice(start, start + _WORDS_AT_A_TIME)
            self.layout.compose(self._table, words[block], own_rows[block], vectors[block])

        list(ordered_map(compose_block, range(0, len(words), _WORDS_AT_A_TIME)))
        return vectors

    def _current(self) -> _Composed | None:
        """What has been composed, unless keys have been assigned since."""
        composed = self._composed
        return composed if composed is not None and len(composed.matrix.array) == len(self.index_to_key) else None

    def _all_composed(self) -> _Composed:
        composed = self._current()
        if composed is None or composed.pending is not None:
            composed = self._composed = _Composed(self._compose(self.index_to_key, np.arange(len(self))))
        return composed

    def _partly_composed(self) -> _Composed:
        composed = self._current()
        if composed is None:
            vectors = np.zeros((len(self), self.vector_size), np.float32)
            composed = self._composed = _Composed(vectors, np.ones(len(self), bool))
        return composed

    def _known_vectors(self, rows: Array) -> Array:
        composed = self._partly_composed()
        if composed.pending is not None and len(missing := rows[composed.pending[rows]]):
            composed.matrix.array[missing] = self._compose(self.keys_at(missing), missing)
            composed.pending[missing] = False
        return composed.matrix.array[rows]

    def _vectors_set_by_hand(self) -> Array | None:
        """The known words' vectors, if a user has made them other than their rows give."""
        composed = self._current()
        if composed is None or not composed.exposed:
            return None
        vectors, from_rows = composed.matrix.array, self._compose(self.index_to_key, np.arange(len(self)))
        return None if vectors.shape == from_rows.shape and np.allclose(vectors, from_rows, atol=1e-6) else vectors

    @property
    def vectors(self) -> Array:
        return self._all_composed().matrix.array

    def lend_vectors(self) -> Array:
        composed = self._composed
        if composed is None or not composed.exposed or len(self):
            composed = self._all_composed()
        composed.exposed = True
        return composed.matrix.lend()

    def assign_vectors(self, vectors: Array) -> None:
        if self._composed is None or not self._composed.exposed:
            self._composed = _Composed(vectors, exposed=True)
        self._composed.matrix.borrow(vectors)

    @property
    def weights(self) -> Array:
        """The words' own rows, and then the n-grams'. Call ``changed`` after writing to it."""
        return self._table

    @weights.setter
    def weights(self, weights: Array) -> None:
        self._table = weights
        self.changed()

    def changed(self) -> None:
        """Vectors that a user still holds are composed again in place, and any others when they are next needed."""
        composed = self._current()
        if composed is not None and composed.matrix.array is composed.own and composed.matrix.is_held():
            composed.matrix.array[:] = self._compose(self.index_to_key, np.arange(len(self)))
            composed.matrix.changed()
        else:
            self._composed = None

    def index(self) -> CosineIndex:
        return self._all_composed().matrix.index()

    def _unseen(self, word: Any) -> str:
        """An unseen word as it is cut into n-grams."""
        if not self.has_vector(word):
            raise self.unknown_word(word)
        return self.tokenizer.spelling(word) if self.tokenizer else word

    def _guess(self, word: str) -> Array:
        """For an unseen word whose n-grams add up to nothing. Where fastText itself gives zeros, so does this."""
        ngrams = self.layout.ngrams
        if ngrams.pruned or not len(ngrams.buckets([word])[1]):
            return np.zeros(self.vector_size, np.float32)
        composed = self._partly_composed()
        if composed.spellings is None:
            composed.spellings = SpellingIndex(self.index_to_key)
        rows, weights = composed.spellings.alike(word)
        return small_vector(word, self.vector_size) + weights @ self._known_vectors(rows)

    def vector(self, key: Key) -> Array:
        row, composed = self.key_to_index.get(key), self._current()
        if row is None and (row := self.row_of(key)) < 0:
            word, vectors = self._unseen(key), np.empty((1, self.vector_size), np.float32)
            self.layout.compose(self._table, [word], np.array([-1], np.int64), vectors)
            return vectors[0] if vectors.any() else self._guess(word)
        if composed is not None and (composed.pending is None or not composed.pending[row]):
            return composed.matrix.array[row].copy()
        return self._known_vectors(np.array([row], np.int64))[0]

    def vectors_of(self, keys: Sequence[Key]) -> Array:
        vectors = self.trained_vectors_of(keys)
        for at in np.flatnonzero(~vectors.any(axis=1)).tolist():
            if self.row_of(keys[at]) < 0:
                vectors[at] = self._guess(self._unseen(keys[at]))
        return vectors

    def trained_vectors_of(self, keys: Sequence[Key]) -> Array:
        rows = np.fromiter(map(self.row_of, keys), np.int64, len(keys))
        unseen = np.flatnonzero(rows < 0)
        unseen_vectors = self._compose([self._unseen(keys[at]) for at in unseen.tolist()], rows[unseen])
        if len(unseen) == len(rows):
            return unseen_vectors
        vectors = np.empty((len(rows), self.vector_size), np.float32)
        vectors[unseen] = unseen_vectors
        vectors[rows >= 0] = self._known_vectors(rows[rows >= 0])
        return vectors

    @property
    def own_rows(self) -> Array:
        return self._table[: self.layout.words]

    def _rearrange(self, layout: Layout, table: Array) -> None:
        """Take rows that a user has assigned. Vectors that they have set by hand stay."""
        composed = self._composed
        assigned_before_keys = composed is not None and composed.exposed and self._current() is None
        if not assigned_before_keys and self._vectors_set_by_hand() is None:
            self._composed = None
        self.layout, self._table = layout, table

    def _checked(self, rows: Array) -> Array:
        if rows.ndim != 2 or rows.shape[1] != self.vector_size:
            raise InputError(f"Expected rows of {self.vector_size} numbers; got the shape {rows.shape}")
        return rows

    def assign_own_rows(self, rows: Array) -> None:
        """Replace the words' own rows. The n-grams' stay as they are."""
        layout, origins = self.layout.detached(len(self._checked(rows)))
        self._rearrange(layout, np.concatenate([rows, self._table[origins]], dtype=np.float32))

    def assign_bucket_rows(self, rows: Array) -> None:
        """Give each bucket its row; there are then as many buckets as rows."""
        self.set_bucket_count(len(self._checked(rows)))
        table = np.concatenate([self.own_rows, rows], dtype=np.float32)
        self._rearrange(Layout.dense(self.layout.ngrams, self.layout.words), table)

    def set_bucket_count(self, count: int) -> None:
        """Hash n-grams into this many buckets. That moves nearly all of them, so known words keep their vectors."""
        if count == self.layout.ngrams.bucket:
            return
        layout = self.layout.with_modulus(count)
        if len(self) and len(self._table) > self.layout.words == len(self):
            self._all_composed().exposed = True
        self.layout = layout

    def bucket_rows(self) -> Array:
        """A row for every bucket: a view of a dense table, and otherwise a read-only copy."""
        if self.layout.buckets is None:
            return self._table[self.layout.words :]
        count = max(self.layout.ngrams.bucket, int(self.layout.buckets.max(initial=-1)) + 1)
        rows = np.zeros((count, self.vector_size), np.float32)
        rows[self.layout.buckets] = self._table[self.layout.rows]
        rows.flags.writeable = False
        return rows

    def bucket_blocks(self) -> Iterator[Array]:
        """The row of every bucket in turn, in blocks; zeros for a bucket that was never trained."""
        count = self.layout.ngrams.bucket
        for start in range(0, count, _BUCKETS_AT_A_TIME):
            rows = self.layout.rows_of(np.arange(start, min(start + _BUCKETS_AT_A_TIME, count), dtype=np.int32))
            block = np.zeros((len(rows), self.vector_size), np.float32)
            block[rows >= 0] = self._table[rows[rows >= 0]]
            yield block

    @property
    def keys_without_rows(self) -> int:
        return max(len(self) - self.layout.words, 0)

    def lengthen_weights(self) -> None:
        if not self.keys_without_rows:
            return
        layout, origins = self.layout.extended(self.index_to_key)
        check_memory(4 * len(origins) * self.vector_size, f"A table of {len(origins):,} words and n-grams")
        table = aligned_zeros(len(origins), self.vector_size)
        table[origins >= 0] = self._table[origins[origins >= 0]]
        self.layout, self.weights = layout, table

    def append_keys(self, keys: list[Any]) -> None:
        by_hand = self._vectors_set_by_hand()
        super().append_keys(keys)
        if by_hand is not None:
            self.lend_vectors()[: len(by_hand)] = by_hand

    def _match_keys(self) -> None:
        """Make the table have one own row for each key, after a user has assigned the two separately."""
        if self.layout.words != len(self):
            rows = np.zeros((len(self), self.vector_size), np.float32)
            rows[: self.layout.words] = self.own_rows[: len(self)]
            self.assign_own_rows(rows)

    def own_rows_for(self, rows: Array, vectors: Array) -> Array:
        """The own rows with which these words would compose to ``vectors``."""
        words = self.keys_at(rows)
        bags = self.layout.bags(words, rows)
        own_weights = bags.weights[bags.starts[:-1], None]
        return self._table[rows] + (vectors - self._compose(words, rows)) / own_weights

    def overwrite(self, rows: Array, vectors: Array) -> None:
        self._match_keys()
        composed = self._all_composed()
        self._table[rows] = np.nan_to_num(self._table[rows], nan=0, posinf=0, neginf=0)
        self._table[rows] = self.own_rows_for(rows, vectors)
        composed.matrix.array[rows] = vectors
        composed.matrix.changed()

    def rows_that_compose(self) -> Array:
        """Own rows that give the known words their present vectors, including any that were set by hand."""
        self._match_keys()
        by_hand = self._vectors_set_by_hand()
        return self.own_rows if by_hand is None else self.own_rows_for(np.arange(len(self)), by_hand)

    def _weights_for(self, rows: Array) -> dict[str, Any]:
        self._match_keys()
        layout, origins = self.layout.restricted(self.keys_at(rows), rows)
        by_hand = self._vectors_set_by_hand()
        composed = None if by_hand is None else _Composed(by_hand[rows], exposed=True)
        return {"layout": layout, "_table": self._table[origins], "_composed": composed}

    def reorder(self, rows: Array) -> None:
        self._match_keys()
        by_hand = self._vectors_set_by_hand()
        self._table = np.concatenate([self._table[rows], self._table[len(rows) :]])
        self.layout = self.layout.reordered(rows)
        self._composed = None if by_hand is None else _Composed(by_hand[rows], exposed=True)
        self._keep_keys(rows)

    def training_bags(self) -> Bags:
        """Each word's rows, with their lock factors. An n-gram that shares a word's row follows that word's."""
        self._match_keys()
        factors = np.ones(len(self._table), np.float32)
        ngram_factors = np.asarray(self.ngram_lock_factors, np.float32)
        if len(ngram_factors) == 1:
            factors[:] = ngram_factors[0]
        else:
            buckets, rows = self.layout.listed()
            factors[rows] = ngram_factors[buckets % len(ngram_factors)]
        factors[: len(self)] = self.locks()
        return self.layout.bags(self.index_to_key, np.arange(len(self)), factors)

    def describe(self) -> dict[str, Any]:
        ngrams = {name: getattr(self.layout.ngrams, name) for name in ("subwords", "min_n", "max_n", "bucket")}
        return super().describe() | ngrams | {"ngram_rows": len(self._table) - self.layout.words}

    def _record_of_weights(self) -> Record:
        self._match_keys()
        layout = self.layout
        arrays = {self.weights_name: self._table, "ngram_locks": np.asarray(self.ngram_lock_factors, np.float32)}
        if layout.buckets is not None:
            reachable = layout.buckets.searchsorted(layout.ngrams.bucket)
            arrays |= {"buckets": layout.buckets[:reachable], "rows": layout.rows[:reachable]}
        if (by_hand := self._vectors_set_by_hand()) is not None:
            arrays["vectors"] = by_hand
        return Record(self.kind, {"ngrams": dataclasses.asdict(layout.ngrams)}, arrays)

    @classmethod
    def _from_weights(cls, record: Record, words: int) -> Self:
        ngrams, table = Ngrams(**record.header["ngrams"]), matrix_in(record, cls.weights_name, None)
        store = cls(table.shape[1], ngrams)
        store.weights = table.astype(np.float32, copy=False)
        if "buckets" in record.arrays:
            buckets = record.array("buckets", np.int32, (None,), below=ngrams.bucket)
            record.require(len(table) >= words and (buckets[1:] > buckets[:-1]).all(), "n-grams")
            rows = record.array("rows", np.int32, buckets.shape, below=len(table))
            store.layout = Layout(ngrams, words, buckets, rows)
        else:
            record.require(len(table) == words + ngrams.bucket, "n-grams")
            store.layout = Layout.dense(ngrams, words)
        if "ngram_locks" in record.arrays:
            store.ngram_lock_factors = record.array("ngram_locks", np.float32, (None,))
        if "vectors" in record.arrays:
            store._composed = _Composed(record.array("vectors", np.floating, (words, table.shape[1])), exposed=True)
        return store
