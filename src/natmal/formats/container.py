"""The ``.natmal`` file: safetensors, with a versioned JSON header. It holds nothing that can run."""

import json
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, Self

import numpy as np
import safetensors.numpy

from natmal import __version__
from natmal._support.arrays import Array
from natmal._support.files import Target, is_plain_file, name_of, reading, replacing, seekable, writing
from natmal.errors import FormatError, InputError, NatmalError, TruncatedFileError

FORMAT_VERSION = 1
_LARGEST_HEADER = 100_000_000  # safetensors' own limit
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1"}
_DTYPES |= {"U64": "<u8", "U32": "<u4", "U16": "<u2", "U8": "u1", "BOOL": "?"}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise InputError(f"A model file cannot hold {value!r:.60}: only numbers, strings and lists of them")


def _as_array(value: Array | list[Any]) -> Array:
    if not isinstance(value, list):
        return np.asarray(value, order="C")
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)
    return np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)


@dataclass
class Record:
    """A model as plain data. A model that holds another keeps that one's record as a named part.

    Long lists, such as words, go among the arrays and are stored as bytes of JSON.
    """

    kind: str
    header: dict[str, Any]
    arrays: dict[str, Any] = field(default_factory=dict)

    def with_part(self, name: str, part: "Record") -> Self:
        self.header[name] = {"kind": part.kind, **part.header}
        self.arrays |= {f"{name}.{key}": array for key, array in part.arrays.items()}
        return self

    def part(self, name: str) -> "Record":
        header, prefix = dict(self.header[name]), f"{name}."
        arrays = {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}
        return Record(header.pop("kind"), header, arrays)

    def require(self, condition: Any, what: str) -> None:
        if not condition:
            raise ValueError(f"its {what} cannot be right")

    def array(self, name: str, dtype: Any, shape: tuple[int | None, ...], below: int | None = None) -> Array:
        """An array of this type and shape (None is any), with values in ``[0, below)`` if given."""
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            want in (None, got) for want, got in zip(shape, array.shape, strict=True)
        )
        self.require(np.issubdtype(array.dtype, dtype or np.generic) and fits, name)
        self.require(below is None or not array.size or (array.min() >= 0 and array.max() < below), name)
        return array

    def items(self, name: str) -> list[Any]:
        value = self.arrays[name]
        if not isinstance(value, list):
            value = json.loads(self.array(name, np.uint8, (None,)).tobytes().decode(errors="surrogatepass"))
        self.require(isinstance(value, list), name)
        return value


def save(target: Target, record: Record) -> None:
    header = {"format": FORMAT_VERSION, "natmal": __version__, "kind": record.kind, "model": record.header}
    metadata = {"natmal": json.dumps(header, default=_plain)}
    arrays = {name: _as_array(array) for name, array in record.arrays.items()}
    if not isinstance(target, str | os.PathLike) or not is_plain_file(target):
        with writing(target) as stream:
            stream.write(safetensors.numpy.save(arrays, metadata))
        return
    with replacing(target) as draft:
        try:
            safetensors.numpy.save_file(arrays, draft, metadata)
        except safetensors.SafetensorError as error:  # such as a full disk
            raise OSError(f"Cannot write {target}: {error}") from error


def is_container(head: bytes) -> bool:
    return head[8:10] == b'{"' and int.from_bytes(head[:8], "little") <= _LARGEST_HEADER


def mapped(file: IO[bytes]) -> Any:
    """The file's bytes. Pages are read when first used, and writing to them leaves the file alone."""
    if os.name == "nt" or not os.fstat(file.fileno()).st_size:  # Windows cannot replace a file that is mapped
        file.seek(0)
        return bytearray(file.read())
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Whatever goes wrong while a file's content is turned into a model means that the file is damaged."""
    try:
        yield
    except NatmalError:
        raise
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise FormatError(f"{name} is damaged: {cause}") from error


def parse(data: Any, name: str) -> Record:
    """safetensors' NumPy loader copies every array, so the offsets in its header are used here instead."""
    if not is_container(bytes(data[:10])):
        raise FormatError(f"{name} is not a natmal model")
    start = 8 + int.from_bytes(data[:8], "little")
    if start > len(data):
        raise TruncatedFileError(f"{name} is cut short")
    tensors = json.loads(bytes(data[8:start]))
    metadata = tensors.pop("__metadata__", {})
    if "natmal" not in metadata:
        raise FormatError(f"{name} is a safetensors file, but not a natmal model")
    header = json.loads(metadata["natmal"])
    if header["format"] > FORMAT_VERSION:
        raise FormatError(f"{name} was written by natmal {header['natmal']}, in a newer format. Upgrade natmal")
    record, body = Record(header["kind"], header["model"]), np.frombuffer(data, np.uint8)[start:]
    for key, tensor in tensors.items():
        begin, end = tensor["data_offsets"]
        if end > len(body):
            raise TruncatedFileError(f"{name} is cut short")
        record.arrays[key] = body[begin:end].view(_DTYPES[tensor["dtype"]]).reshape(tensor["shape"])
    return record


@contextmanager
def opened(source: Target) -> Iterator[Record]:
    with reading(source) as stream, seekable(stream) as file:
        data = mapped(file)
    with blaming(name_of(source)):
        yield parse(data, name_of(source))
