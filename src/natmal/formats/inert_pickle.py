"""Reading a pickle as plain data.

Nothing that the file names is imported or called. Names on an allow-list become inert stand-ins that
only remember their arguments. Any other name may be mentioned, as a model's own hash function is, but where the
file would call it, the reading ends.
"""

import pickle
import re
import struct
from typing import IO, Any, ClassVar, NoReturn

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import FormatError, TruncatedFileError

_ALLOWED = re.compile(
    r"gensim\.models\.(word2vec|fasttext|doc2vec|keyedvectors|phrases) "
    r"((Word2Vec|FastText|Doc2Vec)(Vocab|Trainables|KeyedVectors)?|(Euclidean)?KeyedVectors|Vocab|CompatVocab|Doctag"
    r"|Phrases|FrozenPhrases|Phraser|original_scorer|npmi_scorer)"
    r"|gensim\.utils call_on_class_only"
    r"|numpy (ndarray|dtype|memmap)|numpy\._?core\.(multiarray (_reconstruct|scalar)|numeric _frombuffer)"
    r"|numpy\.random[\w.]* (__\w+_ctor|MT19937|SeedSequence|__pyx_unpickle_SeedSequence)"
    r"|collections defaultdict|_codecs encode|(builtins|__builtin__) (int|long|hash|set|frozenset|bytes|bytearray)"
)


class _Mapping(dict[Any, Any]):
    """Hashing a deeply nested tuple would overflow the interpreter's stack, so keys must be flat."""

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is tuple and any(type(part) is tuple for part in key):
            raise ValueError("a key is nested")
        super().__setitem__(key, value)


class StandIn:
    """What a pickle would have built: the class or function's ``name``, its ``arguments``, and its ``state``."""

    name: ClassVar[str]
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any) -> Any:
        if cls.name == "encode":  # how protocol 2 spells bytes
            return str.encode(arguments[0], "latin-1")
        if cls.name in ("bytes", "bytearray"):
            return _raw(arguments[0]) if arguments and isinstance(arguments[0], bytes | str) else b""
        if cls.name == "defaultdict":
            return _Mapping()
        if cls.name == "scalar":
            dtype = _dtype(arguments[0])
            return np.frombuffer(_raw(arguments[1]), dtype)[0].item() if dtype.itemsize else ""
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state


class Mention:
    """A name that is not on the allow-list."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module[:80], name[:80]

    def __call__(self, *_: object) -> NoReturn:
        if self.module.partition(".")[0] == "natmal":
            raise pickle.UnpicklingError(
                "it is one of natmal's own models, written by pickle. If you trust the file, open it with pickle.load; "
                "model.save(path) then writes a file that load opens"
            )
        raise pickle.UnpicklingError(f"it names {self.module}.{self.name}, which is not part of a gensim vector model")


def _raw(data: Any) -> bytes:
    return data.encode("latin-1") if isinstance(data, str) else data


def _dtype(stand_in: StandIn) -> np.dtype[Any]:
    code, order = stand_in.arguments[0], stand_in.state[1]
    if not re.fullmatch(r"[<>|=]([fiub][1248]|U\d{1,5})", order + code):
        raise ValueError("an array is not of numbers or strings")
    return np.dtype(order + code)


def as_array(stand_in: StandIn) -> Array | list[Any]:
    """An array of numbers or strings, or a list for an array of objects."""
    if stand_in.name == "_frombuffer":
        data, dtype, shape, order = stand_in.arguments[:4]
    else:
        _, shape, dtype, fortran, data = stand_in.state
        order = "F" if fortran else "C"
    if isinstance(data, list):
        return data
    return np.frombuffer(_raw(data), _dtype(dtype)).reshape(shape, order=order).copy()


class _Unpickler(pickle._Unpickler):
    """The Python version: the C one reserves whatever memory a damaged index asks for."""

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    stack: list[Any]

    def find_class(self, module: str, name: str) -> type | Mention:
        if not _ALLOWED.fullmatch(f"{module} {name}"):
            return Mention(module, name)
        return type(name, (StandIn,), {"name": name})

    def _new_object(self) -> None:
        arguments, kind = self.stack.pop(), self.stack.pop()
        self.stack.append(kind(*arguments))

    def _bytes_for_bytearray(self) -> None:
        """The standard reader would reserve whatever size the file states."""
        (size,) = struct.unpack("<Q", self.read(8))  # type: ignore[attr-defined]
        self.stack.append(self.read(size))  # type: ignore[attr-defined]

    def _new_mapping(self) -> None:
        self.stack.append(_Mapping())

    def _set_as_list(self) -> None:
        items = self.pop_mark()  # type: ignore[attr-defined]
        self.stack.append(items)

    def _refuse(self) -> None:
        raise pickle.UnpicklingError("it uses a part of pickle that gensim's files do not")

    dispatch[pickle.EMPTY_DICT[0]] = _new_mapping
    dispatch[pickle.EMPTY_SET[0]] = dispatch[pickle.EMPTY_LIST[0]]
    dispatch[pickle.ADDITEMS[0]] = dispatch[pickle.APPENDS[0]]
    dispatch[pickle.FROZENSET[0]] = _set_as_list
    dispatch[pickle.NEWOBJ[0]] = _new_object
    dispatch[pickle.BYTEARRAY8[0]] = _bytes_for_bytearray
    dispatch.update(dict.fromkeys(pickle.DICT + pickle.EXT1 + pickle.EXT2 + pickle.EXT4 + pickle.NEWOBJ_EX, _refuse))


class _Bounded:
    """Never asks a stream for more than it may hold: a read reserves its whole size first."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream, self._size, self.readline = stream, size, stream.readline

    def read(self, size: int) -> bytes:
        data = self._stream.read(min(size, self._size))
        if len(data) < size:
            raise EOFError
        return data


def load(stream: IO[bytes], name: str) -> Any:
    size = stream.seek(0, 2)
    stream.seek(0)
    try:
        return _Unpickler(_Bounded(stream, size), encoding="latin-1").load()
    except EOFError:
        raise TruncatedFileError(f"{name} is cut short") from None
    except (pickle.UnpicklingError, struct.error, AssertionError) as error:
        raise FormatError(f"{name} is a pickle that natmal will not open: {error}") from None
