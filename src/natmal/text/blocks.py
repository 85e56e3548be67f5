"""Texts as blocks of UTF-8 lines, the form in which tokenizers take many at once."""

from collections.abc import Iterable, Iterator

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import RowError
from natmal.text.tokenizer import without_surrogates

# One thread's work at a time: some hundredths of a second, so that all finish together.
BLOCK_CHARACTERS = 1 << 16
_BLOCK_BYTES = 1 << 19
_FIRST_BLOCK_BYTES = 1 << 16  # the threads wait for this one, which gives them the common words' numbers


def is_missing(value: object) -> bool:
    """Whether it is one of the ways in which Python, NumPy and pandas write an empty cell."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def checked_texts(texts: Iterable[object], first_row: int = 0) -> Iterator[str]:
    """The texts, with an error that names the row of any that is not a string."""
    for row, text in enumerate(texts, first_row):
        if not isinstance(text, str):
            fix = "Drop or fill such rows" if is_missing(text) else "Token lists need no tokenizer"
            raise RowError(f"Row {row} (from 0) is {text!r:.60}, not a string. {fix}")
        yield text


def utf8(text: str) -> bytes:
    """The text's bytes, even if it holds a lone surrogate."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return without_surrogates(text).encode()


def on_one_line(text: str) -> str:
    """Every tokenizer treats a carriage return exactly as it does a newline, which is not true of a space."""
    return text.replace("\n", "\r")


def block_of(texts: list[str]) -> bytes:
    """A line for each text."""
    lines = map(on_one_line, texts) if "\n" in "".join(texts) else texts
    return utf8("\n".join([*lines, ""]))


def blocks_of(texts: Iterable[object]) -> Iterator[bytes]:
    """Blocks with one line for each text."""
    waiting, size = [], 0
    for text in checked_texts(texts):
        waiting.append(text)
        size += len(text) + 1
        if size > BLOCK_CHARACTERS:
            yield block_of(waiting)
            waiting, size = [], 0
    if waiting:
        yield block_of(waiting)


def divided(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """A reader's large blocks, cut between lines into shares for threads."""
    size = _FIRST_BLOCK_BYTES
    for block in blocks:
        start = 0
        while start < len(block):
            stop = block.find(b"\n", start + size) + 1 or len(block)
            yield block[start:stop]
            start, size = stop, _BLOCK_BYTES


def code_points_in(block: bytes) -> Array:
    """A block's characters, with a zero for each newline."""
    from natmal.kernels.text.conversion import decode_lines

    codes = np.empty(len(block), np.uint32)
    return codes[: decode_lines(np.frombuffer(block, np.uint8), codes)]


def lines_in(blocks: Iterable[bytes]) -> Iterator[str]:
    """The reverse of ``blocks_of``: each line of blocks that end with a newline."""
    for block in blocks:
        yield from block.decode().split("\n")[:-1]
