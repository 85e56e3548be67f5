"""The ``.natmal`` file: safetensors, with a versioned JSON header and a checksum. It holds nothing that can run."""

import json
import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import xxhash

from natmal import __version__
from natmal._support.arrays import Array
from natmal._support.files import Target, name_of, reading, seekable, writing
from natmal.errors import FormatError, InputError, NatmalError
from natmal.formats.array_file import ArrayFile
from natmal.formats.record import Record
from natmal.formats.upgrade import upgrade

FORMAT_VERSION = 3
_BLANK_CHECKSUM = "0" * 16
_LARGEST_HEADER = 100_000_000  # safetensors' own limit
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1"}
_DTYPES |= {"U64": "<u8", "U32": "<u4", "U16": "<u2", "U8": "u1", "BOOL": "?"}
_DTYPE_NAMES = {np.dtype(code): name for name, code in _DTYPES.items()}
_ALIGNMENT = 64  # bytes: a cache line
_ITEMS_AT_A_TIME = 1024  # of a list, so that their copies stay in the processor's cache


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise InputError(f"A model file cannot hold {value!r:.60}: only numbers, strings and lists of them")


def _json_items(items: list[Any]) -> bytes:
    """A list's JSON without its brackets. Strings are joined and then escaped, in a fraction of the encoder's time."""
    with suppress(TypeError):  # not all are strings
        text = "\0".join(items).encode(errors="surrogatepass")
        control_characters = np.count_nonzero(np.frombuffer(text, np.uint8) < ord(" "))
        if control_characters == len(items) - 1:  # only those that were just added
            return b'"%b"' % text.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\0", b'","')
    written = json.dumps(items, ensure_ascii=False, separators=(",", ":"), default=_plain)
    return written[1:-1].encode(errors="surrogatepass")


def _as_json(items: list[Any]) -> Array:
    text = bytearray(b"[")
    for first in range(0, len(items), _ITEMS_AT_A_TIME):
        text += b"," * bool(first) + _json_items(items[first : first + _ITEMS_AT_A_TIME])
    text += b"]"
    return np.frombuffer(text, np.uint8)


def _as_array(value: Array | list[Any]) -> Array:
    if isinstance(value, list):
        return _as_json(value)
    array = np.asarray(value)
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C")


def _checksum(header_text: str, arrays: Mapping[str, Array]) -> str:
    """XXH3 of the header, with zeros where the checksum goes, and of each array's name, type, shape and bytes."""
    digest = xxhash.xxh3_64(header_text.encode())
    for name in sorted(arrays):
        array = arrays[name]
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _table_of(arrays: Mapping[str, Array], header_text: str) -> bytes:
    """safetensors' table of contents, for arrays that follow it in this order."""
    table: dict[str, Any] = {"__metadata__": {"natmal": header_text}}
    end = 0
    for name, array in arrays.items():
        if array.dtype not in _DTYPE_NAMES:
            raise InputError(f"A model file cannot hold {name} as {array.dtype}")
        begin, end = end, end + array.nbytes
        table[name] = {"dtype": _DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": [begin, end]}
    text = json.dumps(table, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    if len(text) > _LARGEST_HEADER:
        raise InputError(f"A model file cannot hold over {_LARGEST_HEADER:,} bytes of settings")
    return len(text).to_bytes(8, "little") + text


def save(target: Target, record: Record) -> None:
    """Write the record. The same record gives the same bytes.

    safetensors' own writer takes only a path, or else copies every array, so its layout is written here.
    """
    arrays = {name: _as_array(array) for name, array in record.arrays.items()}
    header = {
        "checksum": _BLANK_CHECKSUM,
        "format": FORMAT_VERSION,
        "natmal": __version__,
        "kind": record.kind,
        "model": record.header,
    }
    header_text = json.dumps(header, default=_plain)
    header_text = header_text.replace(_BLANK_CHECKSUM, _checksum(header_text, arrays), 1)
    # With the widest type first, every array is aligned.
    widest_first = dict(sorted(arrays.items(), key=lambda item: (-item[1].itemsize, item[0])))
    table = _table_of(widest_first, header_text)
    with writing(target) as stream:
        stream.write(table)
        for array in widest_first.values():
            stream.write(array.reshape(-1).view(np.uint8).data)


def is_container(head: bytes) -> bool:
    return head[8:10] == b'{"' and int.from_bytes(head[:8], "little") <= _LARGEST_HEADER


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


def _read_tensor(file: ArrayFile, body_start: int, tensor: dict[str, Any]) -> Array:
    begin, end = tensor["data_offsets"]
    array = file.array(body_start + begin, _DTYPES[tensor["dtype"]], tuple(map(operator.index, tensor["shape"])))
    if array.nbytes != end - begin:
        raise ValueError("an array's shape does not fit its size")
    return array


def read(file: ArrayFile) -> Record:
    """Read a file and check it. safetensors' own loader maps the file and copies it, so its offsets are used here."""
    head = file.read(0, min(file.size, 10))
    if not is_container(head):
        raise FormatError(f"{file.name} is not a natmal model")
    table_size = int.from_bytes(head[:8], "little")
    tensors = json.loads(file.read(8, table_size))
    header_text = tensors.pop("__metadata__", {}).get("natmal")
    if header_text is None:
        raise FormatError(f"{file.name} is a safetensors file, but not a natmal model")
    header = json.loads(header_text)
    if header["format"] > FORMAT_VERSION:
        raise FormatError(f"{file.name} was written by natmal {header['natmal']}, in a newer format. Upgrade natmal")
    file.require_bytes(8 + table_size, sum(end - begin for begin, end in (t["data_offsets"] for t in tensors.values())))
    arrays = {name: _read_tensor(file, 8 + table_size, tensor) for name, tensor in tensors.items()}
    if header["format"] != 1 or "checksum" in header:  # format 1 had none
        stored = header["checksum"]
        if _checksum(header_text.replace(stored, _BLANK_CHECKSUM, 1), arrays) != stored:
            raise FormatError(f"{file.name} is damaged: its content does not match its checksum. Copy or save it again")
    record = Record(header["kind"], header["model"], arrays)
    upgrade(record, header["format"])
    return record


@contextmanager
def opened(source: Target, mapped: bool = False) -> Iterator[Record]:
    """The file's record. Whatever the block finds wrong with it is reported as damage to the file."""
    name = name_of(source)
    with blaming(name):
        with reading(source) as stream, seekable(stream) as file:
            record = read(ArrayFile(file, name, mapped))
        yield record
