"""Writing tokens for other tools."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

import numpy as np

from natmal._support.parallel import worker_count
from natmal._support.progress import note, progress_bar
from natmal.corpus.encode import learn_first
from natmal.corpus.interner import Interner
from natmal.corpus.numbering import number_blocks
from natmal.readers.sources import TextSource
from natmal.text import Tokenizer
from natmal.text.blocks import divided, utf8


def _cut(source: TextSource, tokenizer: Tokenizer, workers: int) -> Iterator[bytes]:
    """Blocks of lines of tokens. A very long line goes on from one block to the next."""
    if not tokenizer.works_in_blocks:
        return (utf8(" ".join(" ".join(map(str, tokenizer(text))).split()) + "\n") for text in source)
    blocks = divided(source.blocks())
    if tokenizer.untrained:
        tokenizer, blocks = learn_first(tokenizer, blocks, workers)
    if not tokenizer.by_word:
        return tokenizer.cut_blocks(blocks, workers)
    tokens = Interner()  # numbering them lets each distinct word be cut only once
    return map(tokens.spelled, number_blocks(blocks, tokenizer, tokens, workers))


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that each end with a newline."""
    open_line: list[bytes] = []
    for block in blocks:
        lines, newline, rest = block.rpartition(b"\n")
        if newline:
            if open_line:
                end_of_line, _, others = (lines + newline).partition(b"\n")
                yield b" ".join([*open_line, end_of_line]).rstrip(b" ") + b"\n" + others
                open_line.clear()
            else:
                yield lines + newline
        if rest:
            open_line.append(rest.rstrip(b" "))


def _as_json(block: bytes) -> bytes:
    lines = block.decode().split("\n")[:-1]
    return "".join(json.dumps(line.split(), ensure_ascii=False) + "\n" for line in lines).encode()


def _cut_part(tokenizer: Tokenizer, part: TextSource) -> bytes:
    return b"".join(_whole_lines(_cut(part, tokenizer, 1)))


def _cut_on_cluster(client: object, source: TextSource, tokenizer: Tokenizer) -> Iterator[bytes]:
    from natmal._support.dask_cluster import Cluster
    from natmal.corpus.shards import map_parts, trained_on_cluster

    cluster = Cluster(client)
    return map_parts(cluster, partial(_cut_part, trained_on_cluster(cluster, tokenizer, source)), source)


def write_tokens(
    source: TextSource,
    tokenizer: Tokenizer,
    stream: IO[bytes],
    workers: int = -1,
    as_json: bool = False,
    client: object = None,
) -> None:
    """Write a line for each text, empty ones included, so that lines stay beside their labels.

    With a Dask ``client``, or its scheduler's address, the cluster's workers read and cut the text.
    """
    if client is None:
        blocks = _whole_lines(_cut(source, tokenizer, worker_count(workers)))
    else:
        blocks = _cut_on_cluster(client, source, tokenizer)
    texts = empty_texts = 0
    with progress_bar("Tokenising", None, "texts") as advance:
        for block in blocks:
            stream.write(_as_json(block) if as_json else block)
            line_ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
            texts += len(line_ends)
            empty_texts += int(np.count_nonzero(np.diff(line_ends, prepend=-1) == 1))
            advance(len(line_ends))
    if empty_texts:
        note(f"{empty_texts:,} of {texts:,} texts are empty")
