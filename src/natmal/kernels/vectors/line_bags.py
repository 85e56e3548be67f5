"""The input rows of numbered lines, by fastText's rules.

A line has many more rows than tokens. So the text is kept as token numbers, and rows are listed a batch at a time.
"""

from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.linear.fasttext_lines import write_token_ngrams, write_word_ngrams
from natmal.kernels.text.ngrams import hash_span
from natmal.kernels.vectors.fetching import prefetch_item

_LOOK_AHEAD = 3  # lines


class LineBags(NamedTuple):
    """Line i is ``tokens[starts[i] : starts[i + 1]]``. A row of -1 is left out of its bag."""

    starts: Array  # int64
    tokens: Array  # int32
    own_rows: Array  # int32, of each distinct token
    hashes: Array  # int32, likewise
    ngram_starts: Array  # token t has the character n-grams ``ngram_rows[ngram_starts[t] : ngram_starts[t + 1]]``
    ngram_rows: Array
    bucket_rows: Array  # for word n-grams
    word_ngrams: int  # their greatest length, from 1


@kernel
def hash_tokens(
    text: Array,
    begins: Array,
    ends: Array,
    has_ngrams: Array,
    min_n: int,
    max_n: int,
    bucket: int,
    bracketed: Array,
    hashes: Array,
    starts: Array,
    buckets: Array,
) -> None:
    """Write the hash of each ``text[begins[t] : ends[t]]``, and its n-grams to ``buckets[starts[t] : starts[t + 1]]``.

    ``bracketed`` is scratch space.
    """
    starts[0] = written = 0
    for token in range(len(hashes)):
        begin, end = begins[token], ends[token]
        hashes[token] = hash_span(text, begin, end)
        if has_ngrams[token]:
            written = write_token_ngrams(text, begin, end, min_n, max_n, bucket, bracketed, buckets, written)
        starts[token + 1] = written


@kernel
def bound_rows(bags: LineBags, out: Array) -> None:
    """``out[i]`` becomes a number of rows that line i does not exceed."""
    for line in range(len(out)):
        most = 0
        for token in bags.tokens[bags.starts[line] : bags.starts[line + 1]]:
            most += bags.word_ngrams + bags.ngram_starts[token + 1] - bags.ngram_starts[token]
        out[line] = most


@helper
def _prefetch(bags: LineBags, lines: Array, at: int) -> None:
    """Lines come in a random order. Each look-up needs the one before, so each is asked for at its own distance."""
    last = len(lines) - 1
    prefetch_item(bags.starts, lines[min(at + 4 * _LOOK_AHEAD, last)])
    prefetch_item(bags.tokens, bags.starts[lines[min(at + 3 * _LOOK_AHEAD, last)]])
    if not len(bags.bucket_rows):
        return
    far, near = lines[min(at + 2 * _LOOK_AHEAD, last)], lines[min(at + _LOOK_AHEAD, last)]
    for token in bags.tokens[bags.starts[far] : bags.starts[far + 1]]:
        prefetch_item(bags.own_rows, token)
        prefetch_item(bags.hashes, token)
        prefetch_item(bags.ngram_starts, token)
    for token in bags.tokens[bags.starts[near] : bags.starts[near + 1]]:
        prefetch_item(bags.ngram_rows, bags.ngram_starts[token])
        prefetch_item(bags.ngram_rows, bags.ngram_starts[token + 1])


@kernel
def list_rows(bags: LineBags, lines: Array, hashes: Array, starts: Array, rows: Array) -> None:
    """Write the rows of ``lines[i]`` to ``rows[starts[i] : starts[i + 1]]``. ``hashes`` is scratch space."""
    written = np.uint64(0)
    for i in range(len(lines)):
        _prefetch(bags, lines, i)
        starts[i] = written
        tokens = bags.tokens[bags.starts[lines[i]] : bags.starts[lines[i] + 1]]
        for token in tokens:
            rows[written] = bags.own_rows[token]
            written += np.uint64(rows[written] >= 0)
        if not len(bags.bucket_rows):
            continue
        for at, token in enumerate(tokens):
            hashes[at] = bags.hashes[token]
            for row in bags.ngram_rows[bags.ngram_starts[token] : bags.ngram_starts[token + 1]]:
                rows[written] = row
                written += np.uint64(row >= 0)
        buckets = rows[written:]
        count = write_word_ngrams(hashes[: len(tokens)], bags.word_ngrams, len(bags.bucket_rows), buckets, 0)
        for bucket in buckets[:count]:
            rows[written] = bags.bucket_rows[bucket]
            written += np.uint64(rows[written] >= 0)
    starts[len(lines)] = written


@kernel
def number_unseen(buckets: Array, numbers: Array, count: int) -> int:
    """Give each bucket whose number is -1 the next one, from ``count`` on; return the new count."""
    for bucket in buckets:
        is_new = numbers[bucket] < 0
        numbers[bucket] = count if is_new else numbers[bucket]
        count += is_new
    return count
