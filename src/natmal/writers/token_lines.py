"""Writing tokens for other tools."""

import json
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from natmal._support.arrays import spans
from natmal._support.parallel import worker_count
from natmal._support.progress import note, progress_bar
from natmal.corpus.encode import learn_first, number_blocks, utf8
from natmal.corpus.interner import Interner
from natmal.kernels.records import SENTENCE_END
from natmal.readers.sources import TextSource
from natmal.text import Tokenizer
from natmal.text.workers import BlockCutter

_WORTH_A_KERNEL = 1 << 17  # characters


def _spelled(blocks: Iterable[str], tokenizer: Tokenizer, workers: int) -> Iterator[bytes]:
    """Blocks of tokens through the same path as training, where each distinct word is cut once."""
    tokens = Interner()
    for numbers in number_blocks(blocks, tokenizer, tokens, workers):
        text, begins, _ = tokens.spans()
        words = numbers[numbers != SENTENCE_END]
        starts, places = spans(np.append(begins, len(text)), words.astype(np.int64))
        spelled = text[places]
        spelled[starts[1:] - 1] = ord(" ")
        line_ends = np.flatnonzero(numbers == SENTENCE_END)
        yield np.insert(spelled, starts[line_ends - np.arange(len(line_ends))], ord("\n")).tobytes()


def _cut(blocks: Iterator[str], tokenizer: Tokenizer, workers: int) -> Iterator[bytes]:
    first = next(blocks, "")
    blocks = (block for part in ([first], blocks) for block in part)
    if tokenizer.by_word and len(first) > _WORTH_A_KERNEL:
        yield from _spelled(blocks, tokenizer, workers)
        return
    with BlockCutter(tokenizer, workers) as cutter:
        for block in cutter.cut(map(utf8, blocks)):
            yield block if block.endswith(b"\n") or not block else block + b" "


def write_tokens(
    source: TextSource, tokenizer: Tokenizer, stream: IO[bytes], workers: int = -1, as_json: bool = False
) -> None:
    """A line for each text, empty ones included, so that lines stay beside their labels."""
    blocks, workers = source.blocks(), worker_count(workers)
    if tokenizer.untrained:
        tokenizer, blocks = learn_first(tokenizer, blocks, workers)
    pending, texts, empty = b"", 0, 0
    with progress_bar("Tokenising", None, "texts") as advance:
        for block in _cut(blocks, tokenizer, workers):
            *lines, pending = (pending + block).split(b"\n")
            lines = [line.rstrip(b" ") for line in lines]
            texts, empty = texts + len(lines), empty + lines.count(b"")
            if as_json:
                lines = [json.dumps(line.decode().split(), ensure_ascii=False).encode() for line in lines]
            stream.write(b"\n".join([*lines, b""]))
            advance(len(lines))
    if empty:
        note(f"{empty:,} of {texts:,} texts are empty")
