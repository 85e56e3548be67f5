"""Encoding a corpus on a Dask cluster: its workers read and tokenise, and send back 4 bytes for each token."""

import copy
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal._support.dask_cluster import Cluster
from natmal._support.packed_words import PackedWords
from natmal.corpus.encode import encode
from natmal.corpus.encoded import Corpus
from natmal.corpus.interner import Interner
from natmal.corpus.numbering import number_blocks
from natmal.errors import ArgumentError
from natmal.kernels.records import SENTENCE_END
from natmal.readers.sources import TextSource
from natmal.text import Tokenizer, Whitespace
from natmal.text.blocks import utf8

Piece = tuple[TextSource, int, int]  # a file, of whose blocks it takes every n-th from the k-th: (file, k, n)


def pieces_of(source: Any, workers: int) -> list[Piece]:
    """The files in their order, each divided so that no piece is more than a worker's share."""
    if not isinstance(source, TextSource) or source.is_stream:
        raise ArgumentError("A cluster's workers read the text themselves. Give the path of files that they can read")
    files = [Path(str(file)).resolve() for file in source.files]
    total_size = max(sum(file.stat().st_size for file in files), 1)
    pieces = []
    for file in files:
        count = max(math.ceil(workers * file.stat().st_size / total_size), 1)
        alone = copy.copy(source)
        alone.files = [file]
        pieces += [(alone, number, count) for number in range(count)]
    return pieces


class _EncodedShard(NamedTuple):
    """A piece's blocks of token numbers. It numbers its own ``words``, in the order first seen."""

    words: Sequence[Any]
    blocks: list[Array]


def _encode_piece(piece: Piece, tokenizer: Tokenizer) -> _EncodedShard:
    source, first, step = piece
    if not tokenizer.works_in_blocks:
        corpus = encode(source, tokenizer, 1)
        return _EncodedShard(corpus.words, [corpus.everything()])
    words = Interner()
    texts = itertools.islice(source.blocks(), first, None, step)
    blocks = [block.copy() for block in number_blocks(map(utf8, texts), tokenizer, words, 1)]
    return _EncodedShard(PackedWords(words.lines()), blocks)


def _renumbered(shard: _EncodedShard, numbers: dict[Any, int]) -> Iterator[Array]:
    """The shard's blocks in the whole corpus's ``numbers``, which gain each word as its block is reached."""
    words, known = iter(shard.words), 0
    translation = np.empty(len(shard.words) + 1, np.int32)
    translation[SENTENCE_END] = SENTENCE_END
    for block in shard.blocks:
        seen = max(known, int(block.max(initial=SENTENCE_END)) + 1)
        translation[known:seen] = [numbers[word] for word in itertools.islice(words, seen - known)]
        known = seen
        yield translation[block]


def _in_input_order(
    cluster: Cluster, pieces: list[Piece], futures: list[Any], numbers: dict[Any, int]
) -> Iterator[Array]:
    """A file's pieces took its blocks in turn, so they give them back in turn."""
    for at, (_, first, step) in enumerate(pieces):
        if first == 0:
            shards = [_renumbered(cluster.result(future), numbers) for future in futures[at : at + step]]
            for turn in itertools.zip_longest(*shards):
                yield from (block for block in turn if block is not None)


def encode_on_cluster(client: Any, source: Any, tokenizer: Tokenizer | None) -> Corpus:
    """The corpus that ``encode`` would make of the files, read and tokenised by a cluster's workers.

    Args:
        client: A Dask client, or its scheduler's address.
        source: A ``TextSource`` of files that the workers can read under the same paths.
        tokenizer: How to cut the texts; None splits them at spaces.

    Returns:
        An ordinary corpus, held by this process.
    """
    cluster, tokenizer = Cluster(client), tokenizer or Whitespace()
    # A user's tokenizer needs whole lines, and a block may end within one, so its files are not divided.
    pieces = pieces_of(source, len(cluster.places) if tokenizer.works_in_blocks else 1)
    if tokenizer.untrained:
        whole = copy.copy(source)
        whole.files = [file.files[0] for file, first, _ in pieces if first == 0]
        tokenizer = cluster.result(cluster.submit(tokenizer.learn, whole, 1))
    futures = [cluster.submit(_encode_piece, piece, tokenizer) for piece in pieces]
    numbers: dict[Any, int] = defaultdict(itertools.count().__next__)
    corpus = Corpus()
    corpus.fill(_in_input_order(cluster, pieces, futures, numbers))
    corpus.words, corpus.tokenizer = list(numbers), tokenizer
    return corpus
