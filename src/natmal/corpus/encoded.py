"""The encoded corpus: token numbers on disk, and the words that they stand for."""

import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.records import SENTENCE_END
from natmal.text import Tokenizer

CHUNK = 512  # tokens; training reads chunks in random order, which mixes the corpus's topics
_LONGEST_CHUNK = 10_000  # a longer sentence is divided
_MOST_CHUNKS = 200_000  # larger corpora get larger chunks, so that reading stays close to sequential
_IN_MEMORY = 1 << 22  # bytes


class Extent(NamedTuple):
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

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def extent(self) -> Extent:
        return Extent(int(self.cuts[-1]), len(self.cuts) - 1)

    @property
    def checksum(self) -> int:
        checksum = 0
        with self._lock:
            self.file.seek(0)
            while block := self.file.read(_IN_MEMORY):
                checksum = zlib.crc32(block, checksum)
        return checksum

    def __sizeof__(self) -> int:
        """What it would cost to move, which keeps a cluster's work beside it."""
        return 4 * self.extent.length

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"} | {"file": self.everything()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Corpus.__init__(self)
        self._append(state.pop("file"))
        vars(self).update(state)

    def _append(self, tokens: Array) -> None:
        unwritten = tokens.view(np.uint8).data
        while unwritten:
            unwritten = unwritten[self.file.write(unwritten) :]

    def fill(self, blocks: Iterable[Array]) -> None:
        """Store the blocks, which may end within a sentence, and count what they hold."""
        from natmal.kernels.interning import tally

        cuts, length, last_end, highest = [np.zeros(1, np.int64)], 0, -1, -1
        for tokens in blocks:
            if not len(tokens):
                continue
            highest = max(highest, int(tokens.max()))
            if highest >= len(self.counts):
                self.counts = np.concatenate([self.counts, np.zeros(highest + 1, np.int64)])
            tally(tokens, self.counts)
            self._append(tokens)
            ends = np.flatnonzero(tokens == SENTENCE_END) + length
            self.sentences += len(ends)
            self.empty_sentences += int(np.count_nonzero(np.diff(ends, prepend=last_end) == 1))
            cuts.append(ends[np.diff(ends // CHUNK, prepend=max(last_end, 0) // CHUNK) > 0] + 1)
            length, last_end = length + len(tokens), int(ends[-1]) if len(ends) else last_end
        self.counts = self.counts[: highest + 1].copy()
        self.cuts = _even_out(np.unique(np.concatenate([*cuts, [length]])))

    def everything(self) -> Array:
        return self._read(self.cuts[:1], self.cuts[-1:])[:-1]

    def read(self, chunks: Array) -> Array:
        """The tokens of some chunks, each closed with SENTENCE_END."""
        return self._read(self.cuts[chunks], self.cuts[chunks + 1] - self.cuts[chunks])

    def _read(self, starts: Array, lengths: Array) -> Array:
        tokens = np.full(int(lengths.sum()) + len(starts), SENTENCE_END, np.int32)
        rest = tokens.data.cast("B")
        with self._lock:
            for start, length in zip((starts * 4).tolist(), (lengths * 4).tolist(), strict=True):
                self.file.seek(start)
                part, rest = rest[:length], rest[length + 4 :]
                while part and (done := self.file.readinto(part)):
                    part = part[done:]
        return tokens


def _even_out(cuts: Array) -> Array:
    cuts = np.append(cuts[: -1 : -(-len(cuts) // _MOST_CHUNKS)], cuts[-1])
    longest = max(_LONGEST_CHUNK, 4 * int(cuts[-1]) // _MOST_CHUNKS)
    within = [np.arange(cuts[at], cuts[at + 1], longest) for at in np.flatnonzero(np.diff(cuts) > longest)]
    return np.unique(np.concatenate([cuts, *within]))
