"""A corpus that a cluster's workers read, encode and keep. Only its words and their counts come back."""

import copy
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal._support.dask_cluster import Cluster
from natmal.corpus.encode import encode
from natmal.corpus.encoded import Corpus
from natmal.errors import ArgumentError
from natmal.readers.sources import TextSource
from natmal.text import Tokenizer, Whitespace

Piece = tuple[TextSource, int, int]  # a file, of whose blocks it takes every n-th from the k-th: (file, k, n)


def pieces_of(source: Any, workers: int) -> list[Piece]:
    """The files in their order, each divided so that no piece is more than a worker's share."""
    if not isinstance(source, TextSource) or source.is_stream:
        raise ArgumentError("A cluster's workers read the text themselves. Give the path of files that they can read")
    files = [Path(str(file)).resolve() for file in source.files]
    total, pieces = sum(file.stat().st_size for file in files), []
    for file in files:
        alone, count = copy.copy(source), max(1, -(-file.stat().st_size * workers // max(total, 1)))
        alone.files = [file]
        pieces += [(alone, number, count) for number in range(count)]
    return pieces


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
