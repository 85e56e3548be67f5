"""From lines of text to the bags of rows that fastText's model is trained on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.corpus.interner import Interner
from natmal.kernels.vectors.records import SENTENCE_END
from natmal.training.supervised import bucket_order
from natmal.vocab.layout import Layout
from natmal.vocab.subwords import END_OF_LINE, Ngrams, encoded

if TYPE_CHECKING:
    from natmal.kernels.vectors.line_bags import LineBags

_LINES_IN_A_BLOCK = 2048


def blocks_of_lines(lines: Sequence[str]) -> Iterator[bytes]:
    for at in range(0, len(lines), _LINES_IN_A_BLOCK):
        yield encoded("\n".join(lines[at : at + _LINES_IN_A_BLOCK]) + "\n", "utf-8")


class NumberedLines(NamedTuple):
    """Line i is ``tokens[starts[i] : starts[i + 1]]``. It ends with ``</s>``, which is token 0."""

    interner: Interner
    starts: Array
    tokens: Array

    @classmethod
    def of_blocks(cls, blocks: Iterable[bytes], workers: int = -1) -> Self:
        """A block ends between words, and the last one with a newline."""
        interner = Interner()
        interner.add(END_OF_LINE.encode())
        tokens = np.concatenate([np.zeros(0, np.int32), *interner.add_blocks(blocks, workers)])
        line_ends = np.flatnonzero(tokens == SENTENCE_END)
        tokens[line_ends] = 0
        return cls(interner, np.append(0, line_ends + 1), tokens)

    def spelled(self, tokens: Array) -> list[str]:
        return self.interner.spelled(tokens.astype(np.int32)).decode(errors="surrogateescape").split(" ")[:-1]

    def rows_in(self, dictionary: Mapping[str, int]) -> Array:
        """Each distinct token's row, or -1."""
        return np.array([dictionary.get(word, -1) for word in self.spelled(np.arange(len(self.interner)))], np.int32)

    def without(self, places: Array) -> Self:
        """Without the tokens at these places, which are sorted."""
        return self._replace(
            starts=self.starts - places.searchsorted(self.starts), tokens=np.delete(self.tokens, places)
        )


class HashedLines:
    """Lines with the n-grams of each distinct token, which have yet to be given rows."""

    def __init__(self, lines: NumberedLines, ngrams: Ngrams, word_ngrams: int) -> None:
        from natmal.kernels.vectors.line_bags import LineBags, hash_tokens

        self._ngrams = ngrams
        text, begins, ends = lines.interner.spans()
        count, lengths = len(begins), max(ngrams.max_n - ngrams.min_n + 1, 0)
        hashes, ngram_starts = np.empty(count, np.int32), np.zeros(count + 1, np.int64)
        bracketed, buckets = np.empty(len(text) + 1, np.uint8), np.empty((len(text) + count) * lengths, np.int32)
        if ngrams.bucket:
            has_ngrams = np.zeros(count, bool)  # labels are no longer in the lines, and </s> has none
            has_ngrams[lines.tokens] = ngrams.max_n > 0
            has_ngrams[0] = False
            settings = ngrams.min_n, ngrams.max_n, ngrams.bucket
            hash_tokens(text, begins, ends, has_ngrams, *settings, bracketed, hashes, ngram_starts, buckets)
        self._bags = LineBags(
            starts=lines.starts,
            tokens=lines.tokens,
            own_rows=np.full(count, -1, np.int32),
            hashes=hashes,
            ngram_starts=ngram_starts,
            ngram_rows=buckets[: ngram_starts[-1]],
            bucket_rows=np.arange(ngrams.bucket, dtype=np.int32),
            word_ngrams=max(word_ngrams, 1),
        )

    def layout(self, words: int, workers: int = -1) -> Layout:
        """With rows for this many words, and then for just the buckets that the lines use."""
        places = bucket_order(self._bags, workers)
        buckets = np.flatnonzero(places >= 0).astype(np.int32)
        return Layout(self._ngrams, words, buckets, places[buckets] + np.int32(words))

    def bags(self, own_rows: Array, layout: Layout) -> "LineBags":
        """With the rows of a table. ``own_rows`` has that of each distinct token, or -1."""
        buckets, rows = layout.listed()
        bucket_rows = np.full(self._ngrams.bucket, -1, np.int32)
        bucket_rows[buckets] = rows
        return self._bags._replace(
            own_rows=own_rows,
            ngram_rows=bucket_rows[self._bags.ngram_rows],
            bucket_rows=bucket_rows,
        )
