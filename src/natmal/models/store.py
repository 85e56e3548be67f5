"""Keys, their vectors and their attributes: the part of KeyedVectors that stores things."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from natmal._support.arrays import Array, unit
from natmal.errors import InputError, UnknownWordError
from natmal.formats.container import Record
from natmal.formats.quantised import matrix_in
from natmal.formats.saving import Saveable
from natmal.search.index import CosineIndex
from natmal.search.spelling import close_spellings
from natmal.text import Tokenizer, TokenizerLike, restore_tokenizer

Key = str | int | np.integer[Any]
KEY_TYPES = (str, int, np.integer)
_PLAIN_TYPES = {int: np.dtype(np.int64), float: np.dtype(np.float64)}


class _Gone:
    """A name of gensim 3's. A ``__getattr__`` could say the same, but would slow every other attribute."""

    def __init__(self, successor: str) -> None:
        self._successor = successor

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, *_: object) -> NoReturn:
        raise AttributeError(f"{self._name} went with gensim 3. Use {self._successor}")


class VectorStore(Saveable):
    kind = "vectors"
    vocab = _Gone("key_to_index, and get_vecattr(key, 'count') for counts")
    index2word, index2entity = _Gone("index_to_key"), _Gone("index_to_key")
    vectors_norm, syn0 = _Gone("get_normed_vectors()"), _Gone("vectors")

    def __init__(
        self, vector_size: int, count: int = 0, dtype: DTypeLike = np.float32, mapfile_path: None = None
    ) -> None:
        self.vector_size = int(vector_size)
        self.index_to_key: list[Any] = [None] * count
        self.key_to_index: dict[Any, int] = {}
        self.expandos: dict[str, Array] = {}
        self.tokenizer: Tokenizer | None = None
        self.vectors_lockf: Array = np.ones(1, np.float32)
        self._vectors: Array | None = np.zeros((count, self.vector_size), dtype)
        self._cosines: CosineIndex | None = None
        self._lent = False  # whether code outside could change the matrix unseen
        self._room: dict[str, tuple[Array, Array]] = {}

    def _matrix(self) -> Array:
        assert self._vectors is not None
        return self._vectors

    @property
    def vectors(self) -> Array:
        self._lent = True
        return self._matrix()

    @vectors.setter
    def vectors(self, vectors: ArrayLike) -> None:
        self._lent = True
        self._replace(np.asarray(vectors))

    def _replace(self, vectors: Array) -> None:
        self._vectors, self._cosines = vectors, None
        if "vectors" in self._room and self._room["vectors"][0] is not vectors:
            del self._room["vectors"]

    @property
    def wv(self) -> Self:
        """Itself, so that ``natmal.load(path).wv`` works for a model and for bare vectors alike."""
        return self

    @property
    def _index(self) -> CosineIndex:
        index = self._cosines
        if index is None or (self._lent and not index.is_current()):
            index = self._cosines = CosineIndex(self._matrix())
        return index

    @property
    def norms(self) -> Array:
        return self._index.norms

    @norms.setter
    def norms(self, _: object) -> None:
        self._cosines = None

    def fill_norms(self, force: bool = False) -> None:
        """Norms follow the vectors by themselves; ``force`` drops what was worked out from them."""
        if force:
            self._cosines = None

    def _changed(self) -> None:
        self._cosines = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cosines": None, "_room": {}}

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __len__(self) -> int:
        return len(self.index_to_key)

    def _row(self, key: Any) -> int:
        """The key's row, or -1. A model that normalised its text normalises what it is asked, too."""
        row = self.key_to_index.get(key, -1)
        if row >= 0:
            return row
        if isinstance(key, str):
            return self.key_to_index.get(self.tokenizer.spelling(key), -1) if self.tokenizer else -1
        return int(key) if isinstance(key, int | np.integer) and 0 <= key < len(self) else -1

    def unknown(self, key: Any) -> UnknownWordError:
        return UnknownWordError(key, lambda: close_spellings(key, self.index_to_key))

    def get_index(self, key: Key, default: int | None = None) -> int:
        if (known := self.key_to_index.get(key)) is not None:
            return known
        row = self._row(key)
        if row < 0 and default is None:
            raise self.unknown(key)
        return row if row >= 0 or default is None else default

    def has_index_for(self, key: Key) -> bool:
        return self._row(key) >= 0

    def __contains__(self, key: Key) -> bool:
        return key in self.key_to_index or self._row(key) >= 0

    def __iter__(self) -> Iterator[Array]:
        return iter(self.vectors)

    def _stack(self, keys: Sequence[Key]) -> Array:
        return self._matrix()[np.array([self.get_index(key) for key in keys], np.intp)]

    def get_vector(self, key: Key, norm: bool = False) -> Array:
        """Read-only; ``norm`` scales it to length one."""
        row = self.key_to_index.get(key, -1)
        vector = self._matrix()[row if row >= 0 else self.get_index(key)]
        vector = unit(vector) if norm else vector
        vector.setflags(False)  # type: ignore[call-arg]  # write; as a keyword it costs more than all the rest
        return vector

    def __getitem__(self, keys: Key | Iterable[Key]) -> Array:
        return self.get_vector(keys) if isinstance(keys, KEY_TYPES) else self._stack(list(keys))

    def get_normed_vectors(self) -> Array:
        return self._index.units()

    def unit_normalize_all(self) -> None:
        self._overwrite(np.arange(len(self)), self.get_normed_vectors())

    def get_vecattr(self, key: Key, attr: str) -> Any:
        if attr not in self.expandos and attr == "count":  # as in gensim, file order stands in for counts
            return len(self) - self.get_index(key)
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        column = self.expandos.get(attr)
        if column is not None and column.dtype is _PLAIN_TYPES.get(type(val)) and column.flags.writeable:
            column[self.get_index(key)] = val
            return
        dtype = np.asarray(val).dtype if isinstance(val, int | float | np.number) else np.dtype(object)
        column = self.counts if attr == "count" else self.expandos.get(attr, np.zeros(len(self), dtype))
        self.expandos[attr] = column.astype(np.result_type(column.dtype, dtype), copy=not column.flags.writeable)
        self.expandos[attr][self.get_index(key)] = val

    @property
    def counts(self) -> Array:
        return self.expandos["count"] if "count" in self.expandos else np.arange(len(self), 0, -1)

    def _lengthened(self, name: str, array: Array) -> Array:
        """The array with zeros for new keys. Spare room is kept behind it, so that adding keys singly is linear."""
        if len(array) >= len(self):
            return array
        view, room = self._room.get(name, (None, array))
        if view is not array or len(room) < len(self):
            room = np.zeros((len(self) + len(array) // 4, *array.shape[1:]), array.dtype)
            room[: len(array)] = array
        self._room[name] = room[: len(self)], room
        return self._room[name][0]

    def _append_keys(self, keys: list[Any]) -> None:
        """Rows reserved by the constructor's ``count`` are filled first."""
        start = len(self.key_to_index)
        self.index_to_key[start : start + len(keys)] = keys
        self.key_to_index.update(zip(keys, range(start, start + len(keys)), strict=True))
        self.expandos = {name: self._lengthened(f"attribute.{name}", column) for name, column in self.expandos.items()}
        self._make_room()

    def _make_room(self) -> None:
        self._replace(self._lengthened("vectors", self._matrix()))

    def _overwrite(self, rows: Array, vectors: Array) -> None:
        self._matrix()[rows] = vectors
        self._cosines = None

    def add_vectors(
        self,
        keys: Key | Iterable[Key],
        weights: ArrayLike,
        extras: Mapping[str, Sequence[Any]] | None = None,
        replace: bool = False,
    ) -> None:
        """Keys that are already there keep their vectors, unless ``replace``."""
        keys = [keys] if isinstance(keys, KEY_TYPES) else list(keys)
        vectors = np.asarray(weights)
        if vectors.size != len(keys) * self.vector_size or (vectors.ndim > 1 and vectors.shape[-1] != self.vector_size):
            raise InputError(
                f"Expected {len(keys)} vector(s) of {self.vector_size} numbers; got the shape {vectors.shape}"
            )
        if not extras and self.key_to_index.keys().isdisjoint(keys) and len(set(keys)) == len(keys):
            start = len(self.key_to_index)
            self._append_keys(keys)
            self._overwrite(np.arange(start, start + len(keys)), vectors.reshape(len(keys), self.vector_size))
            return
        chosen: dict[Any, int] = {}
        for at, key in enumerate(keys):
            if replace or (key not in self.key_to_index and key not in chosen):
                chosen[key] = at
        self._append_keys([key for key in chosen if key not in self.key_to_index])
        rows = np.array([self.key_to_index[key] for key in chosen], np.intp)
        self._overwrite(rows, vectors.reshape(len(keys), self.vector_size)[list(chosen.values())])
        for attr, values in (extras or {}).items():
            for key, at in chosen.items():
                self.set_vecattr(key, attr, values[at])

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        self.add_vectors([key], vector, replace=True)
        return self.key_to_index[key]

    def __setitem__(self, keys: Key | Iterable[Key], weights: ArrayLike) -> None:
        keys = [keys] if isinstance(keys, KEY_TYPES) else keys
        self.add_vectors(
            [self.index_to_key[row] if (row := self._row(key)) >= 0 else key for key in keys], weights, replace=True
        )

    def _set_keys(self, keys: list[Any]) -> None:
        self.index_to_key, self.key_to_index = keys, dict(zip(keys, range(len(keys)), strict=True))

    def _keep_rows(self, rows: Array) -> None:
        """Keep these words, in this order."""
        self._keep_vectors(rows)
        self._set_keys([*map(self.index_to_key.__getitem__, rows.tolist())])
        self.expandos = {name: column[rows] for name, column in self.expandos.items()}
        self.vectors_lockf = self.vectors_lockf[rows] if len(self.vectors_lockf) > 1 else self.vectors_lockf

    def _keep_vectors(self, rows: Array) -> None:
        self._replace(self._matrix().take(rows, axis=0))

    def sort_by_descending_frequency(self) -> None:
        self._keep_rows(np.argsort(-self.counts, kind="stable"))

    def describe(self) -> dict[str, Any]:
        return {
            "words": len(self),
            "vector_size": self.vector_size,
            "tokenizer": self.tokenizer and self.tokenizer.name,
        }

    def _vector_arrays(self) -> Record:
        return Record(self.kind, {}, {"vectors": self._matrix()})

    def to_record(self) -> Record:
        record = self._vector_arrays()
        record.header["tokenizer"] = self.tokenizer and self.tokenizer.spec()
        record.arrays |= {"keys": self.index_to_key, "locks": np.asarray(self.vectors_lockf, np.float32)}
        for name, column in self.expandos.items():
            record.arrays[f"attribute.{name}"] = column if column.dtype.kind in "biuf" else column.tolist()
            if column.dtype.kind not in "biuf":
                record.header.setdefault("listed_attributes", []).append(name)
        return record

    @classmethod
    def _with_vectors(cls, record: Record, words: int) -> Self:
        vectors = matrix_in(record, "vectors", words)
        store = cls(vectors.shape[1])
        store._replace(vectors)
        return store

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        keys = record.items("keys")
        record.require(set(map(type, keys)) <= {str, int, type(None)}, "words")
        store = cls._with_vectors(record, len(keys))
        store._set_keys(keys)
        store.key_to_index.pop(None, None)
        store.tokenizer = restore_tokenizer(record.header.get("tokenizer"), tokenizer)
        if "locks" in record.arrays:
            store.vectors_lockf = record.array("locks", np.float32, (None,))
        for name in sorted(key.removeprefix("attribute.") for key in record.arrays if key.startswith("attribute.")):
            if name in record.header.get("listed_attributes", ()):
                store.expandos[name] = np.fromiter(record.items(f"attribute.{name}"), object, len(keys))
            else:
                store.expandos[name] = record.array(f"attribute.{name}", None, (len(keys),))
        return store
