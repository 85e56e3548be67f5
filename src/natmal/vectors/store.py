"""Keys, their vectors and their attributes."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from natmal._support.arrays import Array, aligned_zeros
from natmal.errors import InputError, UnknownWordError
from natmal.formats.quantised import matrix_in
from natmal.formats.record import Record
from natmal.search.index import CosineIndex
from natmal.search.spelling import close_spellings
from natmal.search.watched import WatchedMatrix
from natmal.text import Tokenizer, TokenizerLike, restore_tokenizer

Key = str | int | np.integer[Any]
KEY_TYPES = (str, int, np.integer)
_ATTRIBUTE = "attribute."
_DTYPES_OF_PLAIN_NUMBERS = {int: np.dtype(np.int64), float: np.dtype(np.float64)}


class VectorStore:
    """A vector for each key.

    Attributes:
        index_to_key: Each row's key; None for a row that is reserved and not yet filled.
        attributes: An array with a value for each row, by name. ``count`` is how often the key occurred.
        tokenizer: What cut the text that the vectors were trained on.
        lock_factors: What training multiplies each row's updates by. One value stands for all rows.
    """

    kind = "vectors"
    weights_name = "vectors"  # in a record

    def __init__(self, vector_size: int, count: int = 0, dtype: DTypeLike = np.float32) -> None:
        self.vector_size = int(vector_size)
        self.index_to_key: list[Any] = [None] * count
        self.key_to_index = {}
        self.attributes: dict[str, Array] = {}
        self.tokenizer: Tokenizer | None = None
        self.lock_factors: Array = np.ones(1, np.float32)
        self._matrix = WatchedMatrix(np.zeros((count, self.vector_size), dtype))
        self._spare_room: dict[str, tuple[Array, Array]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spare_room": {}}

    def __copy__(self) -> Self:
        """The two share their arrays, so each treats the matrix as a user's."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _spare_room={}, _matrix=WatchedMatrix(self._matrix.array))
        twin._matrix.borrow(self._matrix.array)
        self._matrix.borrow(self._matrix.array)
        return twin

    def __len__(self) -> int:
        return len(self.index_to_key)

    def row_of(self, key: Any) -> int:
        """The key's row, or -1. A word is normalised as the training text was, and an integer may be a row."""
        row = self.key_to_index.get(key, -1)
        if row >= 0:
            return row
        if isinstance(key, str):
            return self.key_to_index.get(self.tokenizer.spelling(key), -1) if self.tokenizer else -1
        return int(key) if isinstance(key, int | np.integer) and 0 <= key < len(self) else -1

    def known_row(self, key: Any) -> int:
        """The row of a key that must have one."""
        row = self.row_of(key)
        if row < 0:
            raise self.unknown_word(key)
        return row

    def unknown_word(self, key: object) -> UnknownWordError:
        return UnknownWordError(key, lambda: close_spellings(key, self.index_to_key))

    def keys_at(self, rows: Array) -> list[Any]:
        return list(map(self.index_to_key.__getitem__, rows.tolist()))

    def has_vector(self, key: Any) -> bool:
        return self.row_of(key) >= 0

    @property
    def vectors(self) -> Array:
        """Every key's vector, for natmal's own reading. Users get ``lend_vectors``."""
        return self._matrix.array

    def lend_vectors(self) -> Array:
        """Every key's vector, for a user who may edit them in place."""
        return self._matrix.lend()

    def assign_vectors(self, vectors: Array) -> None:
        """Take a user's matrix, without copying it."""
        self._matrix.borrow(vectors)
        self._spare_room.pop("vectors", None)

    @property
    def weights(self) -> Array:
        """The matrix that training updates; its first rows are the keys' own. Call ``changed`` after writing to it."""
        return self._matrix.array

    @weights.setter
    def weights(self, weights: Array) -> None:
        self._matrix.replace(weights)
        self._spare_room.pop("vectors", None)

    def changed(self) -> None:
        """Forget all that was worked out from the weights."""
        self._matrix.changed()

    def index(self) -> CosineIndex:
        """An index of the vectors as they are now."""
        return self._matrix.index()

    def vector(self, key: Key) -> Array:
        """A copy of the key's vector."""
        row = self.key_to_index.get(key)
        return self._matrix.array[self.known_row(key) if row is None else row].copy()

    def vectors_of(self, keys: Sequence[Key]) -> Array:
        """A new matrix of the keys' vectors."""
        return self._matrix.array[np.fromiter(map(self.known_row, keys), np.intp, len(keys))]

    def trained_vectors_of(self, keys: Sequence[Key]) -> Array:
        """As ``vectors_of``, but with no guesses: a word about which nothing was learned gets zeros."""
        return self.vectors_of(keys)

    @property
    def counts(self) -> Array:
        """How often each key occurred. Where that is not known, falling numbers keep the keys' order."""
        return self.attributes["count"] if "count" in self.attributes else np.arange(len(self), 0, -1)

    def set_attribute(self, row: int, name: str, value: object) -> None:
        """The attribute's array is made, or its type widened, if the value needs that."""
        column = self.attributes.get(name)
        if (
            column is None
            or column.dtype is not _DTYPES_OF_PLAIN_NUMBERS.get(type(value))
            or not column.flags.writeable
        ):
            dtype = np.asarray(value).dtype if isinstance(value, int | float | np.number) else np.dtype(object)
            if column is None:
                column = self.counts if name == "count" else np.zeros(len(self), dtype)
            column = column.astype(np.result_type(column.dtype, dtype), copy=not column.flags.writeable)
            self.attributes[name] = column
        column[row] = value

    def locks(self) -> Array:
        """The lock factor of every row. Keys that were added after the factors were set are free."""
        given = np.asarray(self.lock_factors, np.float32)
        if len(given) == 1:
            return np.full(len(self), given[0])
        return np.append(given[: len(self)], np.ones(max(len(self) - len(given), 0), np.float32))

    def _rows_by_key(self) -> dict[Any, int]:
        """Each key's row."""
        # Once a dict has had a key that is no string, CPython keeps the hashes in the table. It then need not visit
        # a string at each collision, which takes a third off the time of filling or searching a large one.
        rows: dict[Any, int] = {None: -1}
        rows.update(zip(self.index_to_key, range(len(self)), strict=True))
        del rows[None]  # also the key of reserved rows
        return rows

    key_to_index = cached_property(_rows_by_key)

    def set_keys(self, keys: list[Any], lazily: bool = False) -> None:
        """If ``lazily``, ``key_to_index`` is made when it is first used, and ``keys`` must not change until then."""
        self.index_to_key = keys
        if lazily:
            vars(self).pop("key_to_index", None)
        else:
            self.key_to_index = self._rows_by_key()

    def _lengthened(self, name: str, array: Array) -> Array:
        """The array with zeros for new keys. Spare room is kept behind it, so that adding keys singly is linear."""
        if len(array) >= len(self):
            return array
        view, room = self._spare_room.get(name, (None, array))
        if view is not array or len(room) < len(self):
            shape = (len(self) + len(array) // 4, *array.shape[1:])
            is_trainable = array.ndim == 2 and array.dtype == np.float32
            room = aligned_zeros(*shape) if is_trainable else np.zeros(shape, array.dtype)
            room[: len(array)] = array
        view = room[: len(self)]
        self._spare_room[name] = view, room
        return view

    def lengthen_attributes(self) -> None:
        """Give every attribute a value for each key."""
        for name, column in self.attributes.items():
            self.attributes[name] = self._lengthened(_ATTRIBUTE + name, column)

    @property
    def keys_without_rows(self) -> int:
        """How many keys a user has listed without giving them vectors."""
        return max(len(self) - len(self._matrix.array), 0)

    def lengthen_weights(self) -> None:
        """Give a row of zeros to each key that has no row yet."""
        self._matrix.replace(self._lengthened("vectors", self._matrix.array))

    def append_keys(self, keys: list[Any]) -> None:
        """Add new keys, with rows of zeros. Reserved rows are filled first."""
        start = len(self.key_to_index)
        self.index_to_key[start : start + len(keys)] = keys
        self.key_to_index.update(zip(keys, range(start, start + len(keys)), strict=True))
        self.lengthen_attributes()
        self.lengthen_weights()

    def overwrite(self, rows: Array, vectors: Array) -> None:
        """Make these the vectors of these rows."""
        self._matrix.array[rows] = vectors
        self._matrix.changed()

    def add(self, keys: list[Any], vectors: ArrayLike, attributes: Mapping[str, Sequence[Any]], replace: bool) -> None:
        """Add keys with their vectors and attributes. A key that is there already is skipped, unless ``replace``."""
        matrix = np.asarray(vectors)
        if matrix.size != len(keys) * self.vector_size or (matrix.ndim > 1 and matrix.shape[-1] != self.vector_size):
            raise InputError(
                f"Expected {len(keys)} vector(s) of {self.vector_size} numbers; got the shape {matrix.shape}"
            )
        matrix = matrix.reshape(len(keys), self.vector_size)

        places: Sequence[int] = range(len(keys))
        if self.key_to_index.keys().isdisjoint(keys) and len(set(keys)) == len(keys):
            rows = len(self.key_to_index) + np.arange(len(keys))
            self.append_keys(keys)
        else:
            chosen: dict[Any, int] = {}
            for place, key in enumerate(keys):
                if replace or (key not in self.key_to_index and key not in chosen):
                    chosen[key] = place
            self.append_keys([key for key in chosen if key not in self.key_to_index])
            rows = np.array([self.key_to_index[key] for key in chosen], np.intp)
            places = list(chosen.values())
            matrix = matrix[places]
        self.overwrite(rows, matrix)
        for name, values in attributes.items():
            for row, place in zip(rows.tolist(), places, strict=True):
                self.set_attribute(row, name, values[place])

    def adopt(self, other: "VectorStore", lock_factor: float) -> None:
        """Take ``other``'s vector for each key that both have, and give those rows this lock factor."""
        if other.vector_size != self.vector_size:
            raise InputError(f"Those vectors have {other.vector_size} dimensions, and these have {self.vector_size}")
        shared = [key for key in self.key_to_index if key in other.key_to_index]
        rows = np.array([self.key_to_index[key] for key in shared], np.intp)
        self.overwrite(rows, other.vectors_of(shared))
        self.lock_factors = self.locks()
        self.lock_factors[rows] = lock_factor

    def _weights_for(self, rows: Array) -> dict[str, Any]:
        """The fields that hold the weights, in a store of only these rows."""
        return {"_matrix": WatchedMatrix(self._matrix.array.take(rows, axis=0))}

    def reorder(self, rows: Array) -> None:
        """Put the keys in this order."""
        vars(self).update(self._weights_for(rows), _spare_room={})
        self._keep_keys(rows)

    def _keep_keys(self, rows: Array) -> None:
        self.lock_factors = self.locks()[rows] if len(self.lock_factors) > 1 else copy.copy(self.lock_factors)
        self.attributes = {name: column[rows] for name, column in self.attributes.items()}
        self.set_keys(self.keys_at(rows))

    def first(self, count: int) -> Self:
        """A new store of the first ``count`` keys."""
        rows = np.arange(min(count, len(self)))
        smaller = object.__new__(type(self))
        vars(smaller).update(vars(self) | self._weights_for(rows), _spare_room={})
        smaller._keep_keys(rows)
        return smaller

    def selection(self, keys: Iterable[Any], with_attributes: bool) -> "VectorStore":
        """A plain store of these keys, which all have vectors. One that has no row gets attributes of zero."""
        selected = VectorStore(self.vector_size)
        selected.set_keys(list(keys))
        selected.weights = self.vectors_of(selected.index_to_key)
        selected.tokenizer = self.tokenizer
        if with_attributes:
            rows = list(map(self.row_of, selected.index_to_key))
            for name, column in ({"count": self.counts} | self.attributes).items():
                selected.attributes[name] = np.concatenate([column, np.zeros(1, column.dtype)])[rows]
        return selected

    def describe(self) -> dict[str, Any]:
        tokenizer = self.tokenizer and self.tokenizer.name
        return {"words": len(self), "vector_size": self.vector_size, "tokenizer": tokenizer}

    def _record_of_weights(self) -> Record:
        return Record(self.kind, {}, {self.weights_name: self.weights})

    def to_record(self) -> Record:
        record = self._record_of_weights()
        record.header["tokenizer"] = self.tokenizer and self.tokenizer.spec()
        record.arrays |= {"keys": self.index_to_key, "locks": np.asarray(self.lock_factors, np.float32)}
        for name, column in sorted(self.attributes.items()):
            if column.dtype.kind in "biuf":
                record.arrays[_ATTRIBUTE + name] = column
            else:
                record.arrays[_ATTRIBUTE + name] = column.tolist()
                record.header.setdefault("listed_attributes", []).append(name)
        return record

    @classmethod
    def _from_weights(cls, record: Record, words: int) -> Self:
        vectors = matrix_in(record, cls.weights_name, words)
        store = cls(vectors.shape[1])
        store.weights = vectors
        return store

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        keys = record.items("keys")
        record.require(set(map(type, keys)) <= {str, int, type(None)}, "words")
        store = cls._from_weights(record, len(keys))
        store.set_keys(keys)
        store.tokenizer = restore_tokenizer(record.header.get("tokenizer"), tokenizer)
        if "locks" in record.arrays:
            store.lock_factors = record.array("locks", np.float32, (None,))
        for name in sorted(key.removeprefix(_ATTRIBUTE) for key in record.arrays if key.startswith(_ATTRIBUTE)):
            if name in record.header.get("listed_attributes", ()):
                store.attributes[name] = np.fromiter(record.items(_ATTRIBUTE + name), object, len(keys))
            else:
                store.attributes[name] = record.array(_ATTRIBUTE + name, None, (len(keys),))
        return store


class Vectors(Protocol):
    """Word vectors as users hold them."""

    @property
    def store(self) -> VectorStore: ...


class HasVectors(Protocol):
    """A model that has word vectors. Word vectors themselves are one too."""

    @property
    def wv(self) -> Vectors: ...
