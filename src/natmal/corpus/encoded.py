"""The encoded corpus: token numbers on disk, and the words that they stand for."""

import math
import os
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.kernels.vectors.records import SENTENCE_END
from natmal.text import Tokenizer

CHUNK = 512  # tokens; training reads chunks in random order, which mixes the corpus's topics
TOKEN_BYTES = 4
_LONGEST_CHUNK = 10_000  # a longer sentence is divided
_MOST_CHUNKS = 200_000  # larger corpora get larger chunks, so that reading stays close to sequential
_IN_MEMORY = 1 << 22  # bytes
_HAS_PREAD = hasattr(os, "pread")


class Extent(NamedTuple):
    """How large a corpus is."""

    length: int  # tokens and sentence ends
    chunks: int


class Corpus:
    """int32 token numbers, with SENTENCE_END after each sentence. Words are numbered as first seen."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self.file: Any = file or tempfile.SpooledTemporaryFile(_IN_MEMORY, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.words: Sequence[Any] = []
        self.counts: Array = np.zeros(0, np.int64)
        self.cuts: Array = np.zeros(1, np.int64)  # where each chunk starts, and the last one ends
        self.sentences = 0
        self.empty_sentences = 0
        self.tokenizer: Tokenizer | None = None
        self._lock = threading.Lock()
        self._array: Array | None = None

    @cached_property
    def size(self) -> int:
        """The number of tokens, once it is filled."""
        return int(self.counts.sum())

    @cached_property
    def extent(self) -> Extent:
        """Its length and its number of chunks, once it is filled."""
        return Extent(int(self.cuts[-1]), len(self.cuts) - 1)

    @property
    def checksum(self) -> int:
        """The CRC of the token numbers."""
        checksum = 0
        with self._lock:
            self.file.seek(0)
            while block := self.file.read(_IN_MEMORY):
                checksum = zlib.crc32(block, checksum)
        return checksum

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in ("_lock", "_array")}
        return state | {"file": self.everything()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Corpus.__init__(self)
        self._append(state.pop("file"))
        vars(self).update(state)

    def _append(self, tokens: Array) -> None:
        unwritten = tokens.view(np.uint8).data
        while unwritten:
            unwritten = unwritten[self.file.write(unwritten) :]

    def fill(self, blocks: Iterable[Array]) -> None:
        """Store the blocks, which may end within a sentence, and count what they hold.

        Another thread does that, while this one makes the next blocks.
        """
        from natmal.kernels.text.chunks import count_and_cut

        cuts = [np.zeros(1, np.int64)]
        length, last_end, word_count = 0, -1, 0

        def store(tokens: Array) -> None:
            nonlocal length, last_end, word_count
            word_count = max(word_count, int(tokens.max(initial=-1)) + 1)
            if word_count > len(self.counts):
                self.counts = np.concatenate([self.counts, np.zeros(word_count, np.int64)])
            new_cuts = np.empty(len(tokens) // CHUNK + 2, np.int64)
            cut_count, sentences, empty, last_end = count_and_cut(
                tokens, length, last_end, CHUNK, self.counts, new_cuts
            )
            self._append(tokens)
            self.sentences += sentences
            self.empty_sentences += empty
            cuts.append(new_cuts[:cut_count])
            length += len(tokens)

        list(ordered_map(store, blocks, 1))
        self.counts = self.counts[:word_count].copy()
        self.cuts = _even_out(np.concatenate([*cuts, [length]]))

    def everything(self) -> Array:
        """All token numbers and sentence ends."""
        return self.read_range(0, self.extent.chunks)[:-1]

    def read_range(self, first: int, stop: int) -> Array:
        """The tokens of adjacent chunks in one piece, closed with SENTENCE_END."""
        return self._read(self.cuts[[first, stop]], np.arange(1))

    def token_lists(self) -> Iterator[list[Any]]:
        """The sentences, as words again."""
        words = list(self.words)
        sentence: list[Any] = []
        for chunk in np.arange(self.extent.chunks)[:, None]:
            for number in self.read(chunk)[:-1].tolist():
                if number == SENTENCE_END:
                    yield sentence
                    sentence = []
                else:
                    sentence.append(words[number])

    def read(self, chunks: Array) -> Array:
        """The tokens of some chunks, each closed with SENTENCE_END."""
        return self._read(self.cuts, chunks)

    def _as_array(self) -> Array | None:
        """All the tokens if they are few, or mapped if the system has no ``pread``. Otherwise None.

        Mapping is the second choice because every page that was ever read would count as the process's memory.
        """
        length = self.extent.length
        if length * TOKEN_BYTES > _IN_MEMORY and _HAS_PREAD:
            return None
        with self._lock:
            if self._array is None and length * TOKEN_BYTES > _IN_MEMORY:
                self._array = np.memmap(self.file, np.int32, "r")
            elif self._array is None:
                self.file.seek(0)
                self._array = np.frombuffer(self.file.read(), np.int32)
        return self._array

    def _read(self, cuts: Array, chunks: Array) -> Array:
        """It holds neither a lock nor the GIL while it copies."""
        from natmal.kernels.text.chunks import copy_chunks, read_chunks, room_for_chunks

        tokens = np.empty(room_for_chunks(cuts, chunks), np.int32)
        if (array := self._as_array()) is not None:
            copy_chunks(array, cuts, chunks, tokens)
        elif not read_chunks(self.file.fileno(), cuts, chunks, tokens):
            raise OSError("The file of the encoded corpus cannot be read, or has been cut short")
        return tokens


def _even_out(cuts: Array) -> Array:
    """Drop a repeated end, join chunks if there are too many, and divide any that is too long."""
    if cuts[-1] == cuts[-2]:
        cuts = cuts[:-1]
    step = math.ceil(len(cuts) / _MOST_CHUNKS)
    cuts = np.append(cuts[:-1:step], cuts[-1])
    longest = max(_LONGEST_CHUNK, 4 * int(cuts[-1]) // _MOST_CHUNKS)
    too_long = np.flatnonzero(np.diff(cuts) > longest)
    within = [np.arange(cuts[at] + longest, cuts[at + 1], longest) for at in too_long]
    return np.sort(np.concatenate([cuts, *within]))
