"""Word vectors that are composed from character n-grams, and so exist for unseen words too."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from natmal._support.arrays import Array, aligned_zeros, norms_of, unit
from natmal._support.memory import check_memory
from natmal._support.parallel import ordered_map
from natmal.errors import InputError
from natmal.formats.container import Record
from natmal.formats.quantised import matrix_in
from natmal.kernels.records import Bags
from natmal.models.keyedvectors import KeyedVectors
from natmal.models.store import Key
from natmal.text import Whitespace
from natmal.vocab.bags import mix
from natmal.vocab.layout import Layout
from natmal.vocab.subwords import Ngrams

_WORDS_AT_A_TIME = 8192


class FastTextKeyedVectors(KeyedVectors):
    """``table`` holds the words' own rows and then the n-grams'; ``layout`` says which is whose."""

    kind = "subword_vectors"
    compatible_hash = True

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        *,
        subwords: str = "syllable",
    ) -> None:
        super().__init__(vector_size)
        self.layout = Layout.empty(Ngrams(int(min_n), int(max_n), int(bucket), subwords))
        self.table: Array = np.zeros((0, self.vector_size), np.float32)
        self.vectors_ngrams_lockf: Array = np.ones(1, np.float32)
        self._asked = 0
        self._changed()

    min_n = property(lambda self: self.layout.ngrams.min_n)
    max_n = property(lambda self: self.layout.ngrams.max_n)
    bucket = property(lambda self: self.layout.ngrams.bucket)
    subwords = property(lambda self: self.layout.ngrams.subwords)
    vectors_vocab_lockf = property(
        lambda self: self.vectors_lockf, lambda self, locks: setattr(self, "vectors_lockf", locks)
    )

    def _matrix(self) -> Array:
        """Every known word's composed vector; worked out when first needed."""
        vectors = self._vectors
        if vectors is None:
            vectors = self._vectors = self._composed(self.index_to_key, np.arange(len(self)))
        return vectors

    def _replace(self, vectors: Array) -> None:
        self._overwrite(np.arange(len(self)), vectors)

    @property
    def vectors_vocab(self) -> Array:
        return self.table[: len(self)]

    @vectors_vocab.setter
    def vectors_vocab(self, vectors: ArrayLike) -> None:
        self.table[: len(self)] = vectors
        self._changed()

    def bucket_rows(self, step: int = 1 << 15) -> Iterator[Array]:
        """The row of every bucket in turn, in blocks; zeros for a bucket that was never trained."""
        for start in range(0, self.bucket, step):
            rows = self.layout.rows_of(np.arange(start, min(start + step, self.bucket), dtype=np.int32))
            block = np.zeros((len(rows), self.vector_size), np.float32)
            block[rows >= 0] = self.table[rows[rows >= 0]]
            yield block

    @property
    def vectors_ngrams(self) -> Array:
        """A row for every bucket. Unless the model is stored that way, this is a read-only copy."""
        if self.layout.buckets is None:
            return self.table[len(self) :]
        dense = np.zeros((self.bucket, self.vector_size), np.float32)
        dense[self.layout.buckets] = self.table[self.layout.rows]
        dense.flags.writeable = False
        return dense

    @vectors_ngrams.setter
    def vectors_ngrams(self, rows: ArrayLike) -> None:
        if np.shape(rows) != (self.bucket, self.vector_size):
            raise InputError(f"vectors_ngrams must have the shape {(self.bucket, self.vector_size)}")
        self.table = np.concatenate([self.vectors_vocab, rows], dtype=np.float32)
        self.layout = Layout.dense(self.layout.ngrams, len(self))
        self._changed()

    def _changed(self) -> None:
        self._vectors = self._cosines = None

    def adjust_vectors(self) -> None:
        """Call this after changing ``vectors_vocab`` or ``vectors_ngrams`` in place."""
        self._changed()

    def _composed(self, words: Sequence[Any], own_rows: Array) -> Array:
        out = np.empty((len(words), self.vector_size), np.float32)

        def compose(at: int) -> None:
            some = slice(at, at + _WORDS_AT_A_TIME)
            mix(self.table, self.layout.bags(words[some], own_rows[some]), out[some])

        list(ordered_map(compose, range(0, len(words), _WORDS_AT_A_TIME)))
        return out

    def __contains__(self, word: Key) -> bool:
        """True for any string if there are n-grams; ``key_to_index`` tells what was in the corpus."""
        return (self.bucket > 0 and isinstance(word, str)) or self.has_index_for(word)

    def _spelled(self, word: str) -> str:
        return self.tokenizer.spelling(word) if self.tokenizer else word

    def _stack(self, keys: Sequence[Key]) -> Array:
        words: list[Any] = list(keys)
        if self.tokenizer:
            spell, known = self.tokenizer.spelling, self.key_to_index
            words = [spell(word) if isinstance(word, str) and word not in known else word for word in words]
        rows = np.array([self.key_to_index.get(word, -1) for word in words], np.int64)
        for at in np.flatnonzero(rows < 0).tolist() if not self.bucket or set(map(type, words)) != {str} else ():
            if not self.bucket or not isinstance(words[at], str):
                rows[at] = self.get_index(words[at])
                words[at] = self.index_to_key[rows[at]]
        if self._vectors is None or (rows < 0).all():
            return self._composed(words, rows)
        vectors, unknown = self._vectors[rows], np.flatnonzero(rows < 0)
        vectors[unknown] = self._composed([words[at] for at in unknown], rows[unknown])
        return vectors

    def get_vector(self, word: Key, norm: bool = False) -> Array:
        """An unseen word is the mean of its n-grams; those that were never trained count as zeros."""
        row = self._row(word)
        if row >= 0 and (self._vectors is not None or self._asked_often()):
            return KeyedVectors.get_vector(self, word, norm)
        if self.bucket and isinstance(word, str):
            rows, size = self.layout.rows_for(self.index_to_key[row] if row >= 0 else self._spelled(word), row)
            vector = self.table.take(rows, axis=0).sum(axis=0, dtype=np.float32) / size
        else:
            vector = self._stack([word])[0]
        return unit(vector) if norm else vector

    def _asked_often(self) -> bool:
        """Whether single look-ups have now cost about as much as composing every word at once would."""
        self._asked += 1
        return self._asked > len(self) // 20 + 100

    def get_sentence_vector(self, sentence: str | Iterable[str]) -> Array:
        """The mean of the words' unit vectors, for a list of tokens or a raw text."""
        tokens = (self.tokenizer or Whitespace())(sentence) if isinstance(sentence, str) else sentence
        vectors = np.array([self.get_vector(token) for token in tokens if token in self]).reshape(-1, self.vector_size)
        norms = norms_of(vectors)
        return (1 / norms[norms > 0]) @ vectors[norms > 0] / max(int(np.count_nonzero(norms)), 1)

    def _make_room(self) -> None:
        if len(self) > self.layout.words:
            self.layout, origins = self.layout.extended(self.index_to_key)
            check_memory(4 * len(origins) * self.vector_size, f"A table of {len(origins):,} words and n-grams")
            table = aligned_zeros(len(origins), self.vector_size)
            table[origins >= 0] = self.table[origins[origins >= 0]]
            self.table = table
            self._changed()

    def _overwrite(self, rows: Array, vectors: Array) -> None:
        """Set the words' own rows so that, with their n-grams, they compose to ``vectors``."""
        bags = self.layout.bags([self.index_to_key[row] for row in rows.tolist()], rows)
        self.table[rows] = 0
        self.table[rows] = (vectors - mix(self.table, bags)) / bags.weights[bags.starts[:-1], None]
        self._matrix()[rows] = vectors
        self._cosines = None

    def _keep_vectors(self, rows: Array) -> None:
        self.layout, origins = self.layout.restricted([self.index_to_key[row] for row in rows.tolist()], rows)
        self.table = self.table[origins]
        self._changed()

    def training_bags(self) -> Bags:
        """An n-gram that shares a word's row follows that word's lock."""
        freedom = np.ones(len(self.table), np.float32)
        locks = np.asarray(self.vectors_ngrams_lockf, np.float32)
        if len(locks) == 1:
            freedom[:] = locks[0]
        else:
            buckets = np.arange(self.bucket, dtype=np.int32) if self.layout.buckets is None else self.layout.buckets
            freedom[self.layout.rows_of(buckets)] = locks[buckets % len(locks)]
        freedom[: len(self)] = self.locks()
        return self.layout.bags(self.index_to_key, np.arange(len(self)), freedom)

    def describe(self) -> dict[str, Any]:
        ngrams = {name: getattr(self, name) for name in ("subwords", "min_n", "max_n", "bucket")}
        return super().describe() | ngrams | {"ngram_rows": len(self.table) - len(self)}

    def _vector_arrays(self) -> Record:
        arrays = {"table": self.table, "ngram_locks": np.asarray(self.vectors_ngrams_lockf, np.float32)}
        if self.layout.buckets is not None:
            arrays |= {"buckets": self.layout.buckets, "rows": self.layout.rows}
        return Record(self.kind, {"ngrams": dataclasses.asdict(self.layout.ngrams)}, arrays)

    @classmethod
    def _with_vectors(cls, record: Record, words: int) -> Self:
        ngrams, table = Ngrams(**record.header["ngrams"]), matrix_in(record, "table", None)
        store = cls(table.shape[1], 0, 0, 0)
        store.table = table
        if "buckets" in record.arrays:
            buckets = record.array("buckets", np.int32, (None,), below=ngrams.bucket)
            record.require(len(table) >= words and (buckets[1:] > buckets[:-1]).all(), "n-grams")
            store.layout = Layout(
                ngrams, words, buckets, record.array("rows", np.int32, buckets.shape, below=len(table))
            )
        else:
            record.require(len(table) == words + ngrams.bucket, "n-grams")
            store.layout = Layout.dense(ngrams, words)
        if "ngram_locks" in record.arrays:
            store.vectors_ngrams_lockf = record.array("ngram_locks", np.float32, (None,))
        return store
