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


class _Shard(TextSource):
    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces

    def blocks(self) -> Iterator[str]:
        for source, first, step in self.pieces:
            for block in filter(None, itertools.islice(source.blocks(), first, None, step)):
                yield block if block.endswith("\n") else block + "\n"

    def __iter__(self) -> Iterator[str]:
        return (line for block in self.blocks() for line in block[:-1].split("\n"))


def _dealt(pieces: list[Piece], workers: int) -> list[_Shard]:
    """Each piece in turn, the largest first, goes to the shard that has least."""
    sizes = [Path(str(source.files[0])).stat().st_size / step for source, _, step in pieces]
    shards, loads = [_Shard([]) for _ in range(workers)], np.zeros(workers)
    for at in np.argsort(np.negative(sizes), kind="stable").tolist():
        shards[loads.argmin()].pieces.append(pieces[at])
        loads[loads.argmin()] += sizes[at]
    return shards


def _summary(corpus: Corpus) -> tuple[Any, ...]:
    return corpus.words, corpus.counts, corpus.extent, corpus.sentences, corpus.empty_sentences, corpus.checksum


class Shards:
    """It has a Corpus's words and counts. ``numbers[shard]`` gives their numbers for that shard's own."""

    def __init__(self, client: Any, source: Any, tokenizer: Tokenizer | None) -> None:
        cluster = self.cluster = Cluster(client)
        shards = _dealt(pieces_of(source, len(cluster.places)), len(cluster.places))
        self.tokenizer = tokenizer or Whitespace()
        if self.tokenizer.untrained:
            self.tokenizer = cluster.result(cluster.submit(self.tokenizer.learn, shards[0], 1))
        self.corpora = [
            cluster.submit(encode, shard, self.tokenizer, 1, place=place)
            for shard, place in zip(shards, cluster.places, strict=True)
        ]
        summaries = [cluster.submit(_summary, corpus) for corpus in self.corpora]
        words, counts, extents, sentences, empty, self.checksum = zip(*map(cluster.result, summaries), strict=True)
        number_of: dict[Any, int] = defaultdict(itertools.count().__next__)
        self.numbers = [np.fromiter(map(number_of.__getitem__, some), np.int64, len(some)) for some in words]
        self.words, self.extents = list(number_of), list(extents)
        self.counts: Array = np.zeros(len(number_of), np.int64)
        np.add.at(self.counts, np.concatenate(self.numbers), np.concatenate(counts))
        self.size, self.sentences, self.empty_sentences = int(self.counts.sum()), sum(sentences), sum(empty)
