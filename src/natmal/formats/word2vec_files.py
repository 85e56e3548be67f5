"""Reading word2vec's text and binary formats. GloVe's is the text format without its header."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from natmal._support.arrays import Array, starts_of
from natmal._support.cores import usable_cores
from natmal._support.parallel import ordered_map
from natmal._support.progress import note
from natmal.errors import FormatError, KeyEncodingError, TruncatedFileError
from natmal.formats.record import Record

MOST_DIMENSIONS, LONGEST_KEY, LONGEST_ROW = 100_000, 10_000, 1 << 22
_BLOCK = 1 << 22
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t\r]*(?:\n|\Z)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1b]")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
STRAY_NUMBER = re.compile(rb"\s-?\d+\.\d+(?:e[-+]?\d+)?\Z")  # a key ending so is a row with too many numbers

Rows = tuple[list[bytes], Array]


@dataclass
class _Reader:
    stream: IO[bytes]
    name: str
    dimensions: int
    dtype: np.dtype[Any]

    def _line_blocks(self, data: bytes, line: int) -> Iterator[tuple[bytes, int]]:
        while more := self.stream.read(_BLOCK):
            cut = data.rfind(b"\n") + 1
            if len(data) - cut > LONGEST_ROW:
                raise FormatError(f"{self.name}, line {line}: the row is over the limit of {LONGEST_ROW:,} bytes")
            yield data[:cut], line
            data, line = data[cut:] + more, line + data.count(b"\n", 0, cut)
        yield data + b"\n", line

    def _parse_line(self, text: bytes, line: int) -> tuple[bytes, list[float]]:
        """From the right, because a key may hold spaces."""
        key, *numbers = text.rsplit(None, self.dimensions)
        if len(numbers) != self.dimensions or not all(map(_NUMBER.fullmatch, numbers)) or STRAY_NUMBER.search(key):
            raise FormatError(f"{self.name}, line {line}: expected a word and {self.dimensions} numbers")
        return key.lstrip(b" \t"), list(map(float, numbers))

    def _parse_block(self, block: tuple[bytes, int]) -> Rows:
        """The kernel reads the plain rows. It marks the others, such as keys with spaces, for ``_parse_line``."""
        data, first_line = block
        text = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(text == ord("\n"))
        starts = np.append(0, ends + 1)[:-1]
        # A line too short to be a row gets no room: it is blank or wrong.
        long = np.flatnonzero(ends - starts > 2 * self.dimensions)
        for at in np.setdiff1d(np.arange(len(ends)), long, assume_unique=True).tolist():
            if data[starts[at] : ends[at]].strip():
                self._parse_line(data[starts[at] : ends[at]], first_line + at)
        vectors, key_ends = np.empty((len(long), self.dimensions), self.dtype), np.full(len(long), -1)
        if self.dtype == np.float32:
            from natmal.kernels.text.decimals import parse_rows

            parse_rows(text, starts[long], key_ends, vectors)
        keys = [
            data[start:end] if end > 0 else b""
            for start, end in zip(starts[long].tolist(), key_ends.tolist(), strict=True)
        ]
        for row in np.flatnonzero(key_ends < 0).tolist():
            if line := data[starts[long[row]] : ends[long[row]]].strip():
                with np.errstate(over="ignore"):
                    keys[row], vectors[row] = self._parse_line(line, first_line + long[row])
        if all(keys):
            return keys, vectors
        return list(filter(None, keys)), vectors[[bool(key) for key in keys]]  # without long blank lines

    def text_rows(self, data: bytes, line: int) -> Iterator[Rows]:
        return ordered_map(self._parse_block, self._line_blocks(data, line), min(usable_cores(), 8))

    def binary_rows(self, data: bytes) -> Iterator[Rows]:
        width = self.dtype.itemsize * self.dimensions
        buffer, filled = bytearray(data) + bytes(min(len(data), _BLOCK) + width), len(data)
        entry = re.compile(rb"([^ ]*+)(?: .{%d}|.*)" % width, re.DOTALL)  # or else the unfinished one at the end
        while True:
            keys = entry.findall(buffer, 0, filled)
            lengths = np.fromiter(map(len, keys), np.int64, len(keys))
            if lengths.max() >= LONGEST_KEY:
                raise FormatError(f"{self.name} is damaged: a word is longer than {LONGEST_KEY:,} bytes")
            starts = starts_of(lengths + 1 + width)
            count = int(starts.searchsorted(filled, "right")) - 1
            if count:
                rows = sliding_window_view(np.frombuffer(buffer, np.uint8), width)[starts[1 : count + 1] - width]
                yield [key.lstrip(b"\n") for key in keys[:count]], rows.view(self.dtype)
            at = int(starts[count])
            buffer[: filled - at], filled = buffer[at:filled], filled - at
            if not (more := self.stream.readinto(memoryview(buffer)[filled:])):  # type: ignore[attr-defined]
                break
            filled += more
        if buffer[:filled].strip():
            raise TruncatedFileError(f"{self.name} is cut short in the middle of a row")


def _is_text(rows: bytes, dimensions: int) -> bool:
    """Whether what follows the first word could not be that many float32."""
    first = rows.partition(b" ")[2]
    fields = first.partition(b"\n")[0].split()
    if len(fields) >= dimensions and all(map(_NUMBER.fullmatch, fields[-dimensions:])):
        return not _CONTROL.search(first[: 4 * dimensions])
    sample = rows[: max(4096, 8 * dimensions)]
    return not _CONTROL.search(sample) and sample.decode(errors="replace").count("\ufffd") <= len(sample) // 50


def _trailing_numbers(line: bytes) -> int:
    fields = line.split()[:0:-1]
    return next((at for at, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def has_header(data: bytes) -> bool:
    return bool(_HEADER.match(data))


def _first_lines(data: bytes) -> list[bytes]:
    lines = [line for line in data[:LONGEST_ROW].split(b"\n", 21)[:20] if line.strip()]
    return lines if len(data) < _BLOCK else lines[:-1]  # the last may be cut off


def usual_width(lines: list[bytes]) -> int:
    """The median number of numbers on the lines. A key may end in a number, so one line does not tell."""
    widths = sorted(map(_trailing_numbers, lines)) or [0]
    return widths[(len(widths) - 1) // 2]


def _check_encoding(sample: list[str], name: str, encoding: str) -> None:
    """Published files have stray keys in other encodings, or cut within a character. Many mean a wrong encoding."""
    non_ascii = [word for word in sample if not word.isascii()]
    invalid = sum(bool(re.search("[\udc80-\udcff]", word)) for word in non_ascii)
    if invalid <= len(non_ascii) / 2:
        return
    if invalid > max(len(sample) / 10, 1):
        raise FormatError(f"{name}: many of its words are not valid {encoding}. Name its encoding, such as cp949")
    note(f"{name}: a few words are not valid {encoding}, and keep their bytes. If it has another encoding, name that")


def _decode(keys: list[bytes], name: str, encoding: str, errors: str) -> list[str]:
    try:
        words = [key.decode(encoding, errors) for key in keys]
    except UnicodeDecodeError as error:
        raise KeyEncodingError(
            error.encoding, error.object, error.start, error.end, f"{error.reason}, in a word of {name}"
        ) from None
    if errors == "surrogateescape":
        _check_encoding(words[:10_000], name, encoding)
    return words


def _gather(blocks: Iterator[Rows], shape: tuple[int, int], dtype: DTypeLike, limit: int | None) -> Rows:
    keys: list[bytes] = []
    matrix = np.empty(shape, dtype)
    for some_keys, vectors in blocks:
        if len(keys) + len(vectors) > len(matrix):
            matrix = np.concatenate([matrix[: len(keys)], np.empty((len(keys) + len(vectors), shape[1]), dtype)])
        matrix[len(keys) : len(keys) + len(vectors)] = vectors
        keys += some_keys
        if limit is not None and len(keys) >= limit:
            break
    return keys[:limit], matrix[: len(keys[:limit])]


def _without_repeats(words: list[str], matrix: Array, name: str) -> tuple[list[str], Array]:
    if len(set(words)) == len(words):
        return words, matrix
    first_rows = dict(zip(reversed(words), reversed(range(len(words))), strict=True))
    example = next(word for row, word in enumerate(words) if first_rows[word] != row)
    note(f"{name}: {len(words) - len(first_rows):,} repeated word(s), such as {example!r}; the first of each is kept")
    return list(dict.fromkeys(words)), matrix[sorted(first_rows.values())]


def read(
    stream: IO[bytes],
    name: str,
    binary: bool = False,
    encoding: str = "utf-8",
    errors: str = "surrogateescape",
    limit: int | None = None,
    dtype: DTypeLike = np.float32,
    no_header: bool = False,
) -> Record:
    """The content decides between text and binary, and whether there is a header; the flags settle doubt."""
    size = os.fstat(stream.fileno()).st_size if stream.seekable() else 1 << 28
    data = stream.read(_BLOCK)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data, encoding = (data + stream.read()).decode("utf-16", "replace").encode(), "utf-8"
    data = data.removeprefix(codecs.BOM_UTF8)
    if re.match(rb"[^\r\n\0]*\d *\r[^\n]", data[:LONGEST_ROW]) and b"\n" not in data:
        raise FormatError(f"{name} ends its lines with CR alone. Save it with LF or CRLF line ends")
    header = None if no_header else _HEADER.match(data)
    if header:
        count, dimensions, data = int(header[1]), int(header[2]), data[header.end() :]
        binary = not _is_text(data[:LONGEST_ROW], dimensions) or (binary and len(data) < 64)
    else:
        count, dimensions, binary = 0, usual_width(_first_lines(data)), False
    if not 0 < dimensions <= MOST_DIMENSIONS:
        raise FormatError(f"{name} is not a model or vector file that natmal knows")

    reader = _Reader(stream, name, dimensions, np.dtype(np.float32 if binary else dtype))
    first_line = 1 + (header[0].count(b"\n") if header else 0)
    blocks = reader.binary_rows(data) if binary else reader.text_rows(data, first_line)
    # A first guess at the number of rows, never more than the file can hold.
    room = min(count or size // (8 * dimensions), size // (2 * dimensions), size if limit is None else limit)
    keys, matrix = _gather(blocks, (room, dimensions), dtype, limit)
    if len(keys) < (count if limit is None else min(count, limit)):
        raise TruncatedFileError(
            f"{name} is cut short: its header promises {count:,} words, and it holds {len(keys):,}"
        )
    if header and len(keys) > count:
        note(f"{name}: its header promises {count:,} words; all {len(keys):,} were read")
    words, matrix = _without_repeats(_decode(keys, name, encoding, errors), matrix, name)
    return Record("vectors", {}, {"keys": words, "vectors": matrix})
