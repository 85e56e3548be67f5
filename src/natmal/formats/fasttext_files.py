"""fastText's own ``.bin`` and ``.ftz`` files, in the present layout and the one from before May 2017."""

import struct
from collections.abc import Iterable
from typing import IO, Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import FormatError, TruncatedFileError

MAGIC, VERSION = 793712314, 12
HIERARCHICAL, SAMPLED, SOFTMAX, ONE_VS_ALL = 1, 2, 3, 4
CBOW, SKIPGRAM, SUPERVISED = 1, 2, 3
_ARGUMENTS = struct.Struct("<12id")
_CENTROIDS = 256


class Arguments(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    model: int
    bucket: int
    min_n: int
    max_n: int
    lr_update_rate: int
    sample: float

    def plausible(self) -> bool:
        kinds = HIERARCHICAL <= self.loss <= ONE_VS_ALL and CBOW <= self.model <= SUPERVISED
        return (
            kinds and 0 < self.dim <= 100_000 and min(self[1:-1]) >= 0 and self.word_ngrams < 100 and self.sample >= 0
        )


class File(NamedTuple):
    version: int  # 0 for the layout with no magic number
    arguments: Arguments
    entries: list[bytes]  # words, then labels
    counts: Array
    words: int
    tokens: int
    pruned: Array | None  # pairs of (bucket, row among the n-gram rows)
    inputs: Array
    outputs: Array


def flipped_tree_rows(rows: Array) -> Array:
    """fastText and gensim number a tree's nodes from the leaves up, natmal from the root. The last row is unused."""
    return np.concatenate([rows[-2::-1], rows[-1:]])


def is_facebook(head: bytes) -> bool:
    if head[:4] == struct.pack("<i", MAGIC):
        return True
    return len(head) >= _ARGUMENTS.size and Arguments(*_ARGUMENTS.unpack_from(head)).plausible()


class _Cursor:
    """Reads forwards, and checks every size against what is left before anything is made of it."""

    def __init__(self, data: Any, name: str) -> None:
        self._data, self._name, self._at = data, name, 0

    def require(self, condition: Any, what: str) -> None:
        if not condition:
            raise FormatError(f"{self._name} is damaged: {what}")

    def _take(self, size: int) -> int:
        self.require(size >= 0, "a size is negative")
        if size > len(self._data) - self._at:
            raise TruncatedFileError(f"{self._name} is cut short: it holds less than its header promises")
        self._at += size
        return self._at - size

    def values(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self._data, self._take(struct.calcsize(layout)))

    def array(self, dtype: str, count: int) -> Array:
        return np.frombuffer(self._data, dtype, count, self._take(count * np.dtype(dtype).itemsize))

    def entries(self, count: int) -> tuple[list[bytes], Array]:
        data, at = self._data, self._take(10 * count)
        tokens, ends = [], []
        for _ in range(count):
            end = data.find(b"\0", at)
            if end < 0:
                at = len(data) + 1
                break
            tokens.append(bytes(data[at:end]))
            ends.append(end)
            at = end + 10
        self._take(at - self._at)
        counts = np.frombuffer(data, np.uint8)[np.array(ends, np.int64)[:, None] + np.arange(1, 9)].view("<i8").ravel()
        self.require((counts >= 0).all() and (counts < 2**50).all(), "a word's count is impossible")
        return tokens, counts

    def _decoded(self, codes: Array, rows: int, columns: int) -> Array:
        dimensions, pieces, width, last_width = self.values("<4i")
        fits = dimensions == columns == (pieces - 1) * width + last_width and min(pieces, width, last_width) > 0
        self.require(fits and len(codes) == rows * pieces, "a quantizer does not fit its matrix")
        centroids, matrix = self.array("<f4", dimensions * _CENTROIDS), np.empty((rows, columns), np.float32)
        for piece in range(pieces):
            start, size = piece * width, last_width if piece == pieces - 1 else width
            table = centroids[start * _CENTROIDS : (start + size) * _CENTROIDS].reshape(_CENTROIDS, size)
            matrix[:, start : start + size] = table[codes[piece::pieces]]
        return matrix

    def matrix(self, quantized: bool, rows: int, columns: int) -> Array:
        scaled = quantized and self.values("<?")[0]
        self.require(self.values("<2q") == (rows, columns), "a matrix does not have the size that the header gives")
        if not quantized:
            return self.array("<f4", rows * columns).reshape(rows, columns)
        matrix = self._decoded(self.array("u1", self.values("<i")[0]), rows, columns)
        return matrix * self._decoded(self.array("u1", rows), rows, 1) if scaled else matrix


def read(data: Any, name: str) -> File:
    """Plain matrices are views of ``data``, so a mapped file is read only where it is used."""
    cursor = _Cursor(data, name)
    version = cursor.values("<2i")[1] if data[:4] == struct.pack("<i", MAGIC) else 0
    if version > VERSION:
        raise FormatError(f"{name} is a fastText file of version {version}; versions up to {VERSION} are known")
    arguments = Arguments(*cursor.values(_ARGUMENTS.format))
    size, words, labels, tokens = cursor.values("<3iq")
    cursor.require(
        arguments.plausible() and min(words, labels) >= 0 and size == words + labels, "its header is not fastText's"
    )
    prune_count = cursor.values("<q")[0] if version else -1
    entries, counts = cursor.entries(size)
    pruned = cursor.array("<i4", 2 * max(prune_count, 0)).reshape(-1, 2)
    quantized = bool(version) and cursor.values("<?")[0]
    is_pruned = prune_count > 0 or (prune_count == 0 and quantized)  # early writers put 0 for "not pruned"
    cursor.require(
        (pruned >= 0).all() and (pruned < (arguments.bucket, len(pruned))).all(), "a pruned row is out of range"
    )
    inputs = cursor.matrix(quantized, words + (len(pruned) if is_pruned else arguments.bucket), arguments.dim)
    quantized = bool(version) and cursor.values("<?")[0] and quantized
    outputs = cursor.matrix(quantized, labels if arguments.model == SUPERVISED else words, arguments.dim)
    if version == 11 and arguments.model == SUPERVISED:
        arguments = arguments._replace(max_n=0)
    return File(version, arguments, entries, counts, words, tokens, pruned if is_pruned else None, inputs, outputs)


def write(
    stream: IO[bytes],
    arguments: Arguments,
    words: list[bytes],
    counts: Array,
    tokens: int,
    inputs: Iterable[Array],
    outputs: Array,
) -> None:
    """``inputs`` gives the words' rows and then every bucket's, in blocks."""
    stream.write(struct.pack("<2i", MAGIC, VERSION) + _ARGUMENTS.pack(*arguments))
    stream.write(struct.pack("<3i2q", len(words), len(words), 0, tokens, -1))
    stream.write(
        b"".join(word + struct.pack("<xqb", count, 0) for word, count in zip(words, counts.tolist(), strict=True))
    )
    for rows, blocks in ((len(words) + arguments.bucket, inputs), (len(outputs), [outputs])):
        stream.write(struct.pack("<?2q", False, rows, arguments.dim))
        for block in blocks:
            stream.write(np.ascontiguousarray(block, "<f4").data)
