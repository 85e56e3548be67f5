"""Writing vectors for other programs: word2vec, GloVe and the Embedding Projector."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from natmal._support.arrays import Array, packed
from natmal._support.cores import usable_cores
from natmal._support.parallel import ordered_map
from natmal.errors import InputError
from natmal.formats.word2vec_files import LONGEST_KEY, STRAY_NUMBER

_NUMBERS_AT_A_TIME = 1 << 19
_NEVER = re.compile(rb"\A\s|\s\Z|\A\Z|[\n\r\x00-\x08\x0e-\x1b]|\A\xef\xbb\xbf")


def encode_keys(keys: Sequence[str], spaces: bool) -> list[bytes]:
    """Keys as bytes, or a refusal if one would not be read back as it is."""
    encoded = [key.encode("utf-8", "surrogateescape") for key in keys]
    joined = b"".join(encoded)
    all_plain = all(encoded) and np.frombuffer(joined, np.uint8).min(initial=255) > ord(" ") and BOM_UTF8 not in joined
    for key in () if all_plain else encoded:
        if _NEVER.search(key) or STRAY_NUMBER.search(key) or (not spaces and len(key.split()) > 1):
            raise InputError(
                f"This format cannot hold the key {key.decode(errors='replace')!r}, because of its whitespace. "
                "Rename the key, or save a .natmal file"
            )
    if max(map(len, encoded), default=0) >= LONGEST_KEY - 2:
        raise InputError(f"This format cannot hold a key of {LONGEST_KEY:,} bytes")
    return encoded


def _blocks(vectors: Array) -> Iterator[slice]:
    step = _NUMBERS_AT_A_TIME // max(vectors.shape[1], 1) + 1
    return (slice(at, at + step) for at in range(0, len(vectors), step))


def write_text(stream: IO[bytes], keys: list[bytes], vectors: Array, separator: bytes = b" ") -> None:
    """A line for each row; with no keys, just the numbers. Every number reads back exactly."""
    from natmal.kernels.text.decimals import format_rows

    def lines(rows: slice) -> bytes | memoryview:
        block = np.ascontiguousarray(vectors[rows])
        heads = [key + separator for key in keys[rows]] or [b""] * len(block)
        if block.dtype != np.float32 or not np.isfinite(block).all():  # the kernel takes finite float32 only
            numbers = (separator.join(row) + b"\n" for row in block.astype("S32").tolist())
            return b"".join(head + row for head, row in zip(heads, numbers, strict=True))
        text, starts = packed(heads)
        out = np.empty(len(text) + 18 * block.size, np.uint8)
        return out[: format_rows(text, starts, block, ord(separator), out)].data

    for text in ordered_map(lines, _blocks(vectors), min(usable_cores(), 8)):
        stream.write(text)


def write_binary(stream: IO[bytes], keys: list[bytes], vectors: Array) -> None:
    row = np.dtype((np.void, 4 * vectors.shape[1]))
    for rows in _blocks(vectors):
        parts: list[Any] = [b" "] * (3 * len(keys[rows]))  # a key, a space and a row, for each
        parts[::3] = keys[rows]
        parts[2::3] = np.ascontiguousarray(vectors[rows], "<f4").view(row).ravel().tolist()
        stream.write(b"".join(parts))


def write_projector_labels(stream: IO[bytes], keys: Sequence[object]) -> None:
    """One column, so no header. The Projector skips blank lines, which would shift every later label."""
    labels = (" ".join(str(key).split()) or repr(key) for key in keys)
    stream.write("".join(f"{label}\n" for label in labels).encode(errors="backslashreplace"))
