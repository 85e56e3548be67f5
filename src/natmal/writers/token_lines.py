"""Writing tokens for other tools."""

import itertools
import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

import numpy as np

from natmal._support.parallel import ordered_map, worker_count
from natmal._support.progress import note, progress_bar
from natmal.corpus.encode import learn_first
from natmal.corpus.interner import Interner
from natmal.corpus.numbering import number_blocks
from natmal.readers.sources import TextSource
from natmal.text import Tokenizer, sentences
from natmal.text.blocks import blocks_of, divided, utf8


def _cut(source: TextSource, tokenizer: Tokenizer, workers: int, by_sentence: bool) -> Iterator[bytes]:
    """Blocks of lines of tokens. A very long line goes on from one block to the next."""
    texts = itertools.chain.from_iterable(map(sentences, source)) if by_sentence else source
    if not tokenizer.works_in_blocks:
        return (utf8(" ".join(" ".join(map(str, tokenizer(text))).split()) + "\n") for text in texts)
    blocks = blocks_of(texts) if by_sentence else divided(source.encoded_blocks())
    if tokenizer.untrained:
        tokenizer, blocks = learn_first(tokenizer, blocks, workers)
    if not tokenizer.by_word:
        return tokenizer.cut_blocks(blocks, workers)
    tokens = Interner()  # numbering them lets each distinct word be cut only once
    return ordered_map(tokens.spelled, number_blocks(blocks, tokenizer, tokens, workers), workers)


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that each end with a newline."""
    open_line: list[bytes] = []
    for block in blocks:
        end = block.rfind(b"\n") + 1
        lines, rest = block[:end], block[end:]  # a slice of the whole is no copy
        if lines and open_line:
            end_of_line, _, others = lines.partition(b"\n")
            lines = b" ".join([*open_line, end_of_line]).rstrip(b" ") + b"\n" + others
            open_line.clear()
        if lines:
            yield lines
        if rest:
            open_line.append(rest.rstrip(b" "))


def _as_json(block: bytes) -> bytes:
    lines = block.decode().split("\n")[:-1]
    return "".join(json.dumps(line.split(), ensure_ascii=False) + "\n" for line in lines).encode()


def _with_counts(block: bytes) -> tuple[bytes, int, int]:
    """The block, its number of lines, and how many of those are empty."""
    line_ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    return block, len(line_ends), int(np.count_nonzero(np.diff(line_ends, prepend=-1) == 1))


def _cut_part(tokenizer: Tokenizer, by_sentence: bool, part: TextSource) -> bytes:
    return b"".join(_whole_lines(_cut(part, tokenizer, 1, by_sentence)))


def _cut_on_cluster(client: object, source: TextSource, tokenizer: Tokenizer, by_sentence: bool) -> Iterator[bytes]:
    from natmal._support.dask_cluster import Cluster
    from natmal.corpus.shards import map_parts, trained_on_cluster

    cluster = Cluster(client)
    return map_parts(cluster, partial(_cut_part, trained_on_cluster(cluster, tokenizer, source), by_sentence), source)


def write_tokens(
    source: TextSource,
    tokenizer: Tokenizer,
    stream: IO[bytes],
    workers: int = -1,
    as_json: bool = False,
    client: object = None,
    by_sentence: bool = False,
) -> None:
    """Write a line for each text, empty ones included, so that lines stay beside their labels.

    With a Dask ``client``, or its scheduler's address, the cluster's workers read and cut the text.
    With ``by_sentence``, write a line for each sentence.
    """
    if client is None:
        blocks = _whole_lines(_cut(source, tokenizer, worker_count(workers), by_sentence))
    else:
        blocks = _cut_on_cluster(client, source, tokenizer, by_sentence)
    texts = empty_texts = 0
    with progress_bar("Tokenising", None, "texts") as advance:
        for block, lines, empty_lines in ordered_map(_with_counts, blocks, 1):
            stream.write(_as_json(block) if as_json else block)
            texts += lines
            empty_texts += empty_lines
            advance(lines)
    if empty_texts:
        note(f"{empty_texts:,} of {texts:,} texts are empty")
