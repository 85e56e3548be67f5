"""A line's vector as a fastText classifier makes it."""

from collections.abc import Sequence

import numpy as np

from natmal._support.arrays import Array
from natmal.vectors.subword_store import SubwordStore
from natmal.vocab.subwords import END_OF_LINE, encoded

LABEL_PREFIX = "__label__"
_MOST_BYTES_IN_A_CHARACTER = 4


def _packed(entries: list[str], encoding: str) -> tuple[Array, Array]:
    """The entries' bytes end to end, and their starts. No entry has a NUL, so they can be encoded in one call."""
    text = np.frombuffer(encoded("\0".join([*entries, ""]), encoding), np.uint8)
    ends = np.flatnonzero(text == 0)
    return text[text != 0], np.append(0, ends - np.arange(len(ends)))


class LineEmbedder:
    """Averages all the rows of a line: its words', their character n-grams', and its word n-grams'.

    Words are separated by ASCII whitespace and NUL, and nothing is normalised. Labels are skipped: those that are
    given, and any unknown token that starts with ``__label__``.

    Attributes:
        kernel: ``kernels.linear.fasttext_lines.embed_lines``
        model: Its arguments from ``settings`` to ``table``.
    """

    def __init__(self, store: SubwordStore, word_ngrams: int, labels: Sequence[str] = ()) -> None:
        from natmal.kernels.linear.fasttext_lines import embed_lines, index_entries

        layout, ngrams = store.layout, store.layout.ngrams
        self.kernel, self._encoding, self._width = embed_lines, ngrams.encoding, store.vector_size
        self._scratch_per_byte = 4 + 2 * max(ngrams.max_n - ngrams.min_n + 1, 0) + word_ngrams  # brackets add n-grams

        entries, starts = _packed([*store.index_to_key, *labels], ngrams.encoding)
        slots = np.zeros((2 << len(starts).bit_length(), 2), np.uint32)
        index_entries(entries, starts, slots)

        if layout.buckets is None:
            buckets, directory, shift = layout.rows, layout.rows, -1
        else:
            buckets, (directory, shift) = layout.buckets, layout.directory()
        settings = np.array(
            [layout.words, ngrams.min_n, ngrams.max_n, ngrams.bucket, word_ngrams, shift, ngrams.pruned], np.int64
        )
        table = np.ascontiguousarray(store.weights, np.float32)
        self.model = settings, entries, starts, slots, buckets, layout.rows, directory, table

    def buffers(self, lines: int, longest: int) -> tuple[Array, Array, Array]:
        """The kernel's scratch space, vectors and sizes, for lines of up to ``longest`` bytes."""
        scratch = np.empty((longest + 2) * self._scratch_per_byte, np.int32)
        return scratch, np.empty((lines, self._width), np.float32), np.empty(lines, np.int64)

    def embed(self, lines: Sequence[str], line_end: str = END_OF_LINE) -> tuple[Array, Array]:
        """Each line's vector, and the number of rows in it. The lines hold no newline; ``line_end`` follows each."""
        ending = f" {line_end}\n"
        text = encoded(ending.join(lines) + ending, self._encoding)
        longest = min(len(text), _MOST_BYTES_IN_A_CHARACTER * max(map(len, lines), default=0) + len(ending))
        scratch, vectors, sizes = self.buffers(len(lines), longest)
        self.kernel(text, *self.model, longest, scratch, vectors, sizes)
        return vectors, sizes
