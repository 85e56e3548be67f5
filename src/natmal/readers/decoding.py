"""Bytes to text, in blocks or in lines."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import IO

from natmal.errors import InputError

BLOCK = 1 << 20  # bytes read at a time
LONGEST_LINE = 1 << 24  # characters in a table's row, in one text, or in a stretch without whitespace


def _guess_encoding(sample: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    if len(sample) == BLOCK:  # end the sample on a character's edge in all three encodings
        sample = sample[: next((at for at in range(BLOCK - 2, 0, -2) if sample[at] <= 32), BLOCK)]
    match = from_bytes(
        sample,
        steps=1,
        chunk_size=64,
        threshold=100,
        cp_isolation=["utf_8", "cp949", "utf_16"],
        preemptive_behaviour=False,
    ).best()
    encoding = match.encoding if match else "utf_8"  # whose error then names the line
    if encoding != "utf_16" and sample.count(0, 0, 4096) > len(sample[:4096]) // 40:
        raise InputError(f"{name} is not text in UTF-8, CP949 or UTF-16. If it is text, name its encoding (--encoding)")
    return encoding


def decoded_blocks(stream: IO[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The stream's text with ``\\n`` line ends and no byte-order marks, in blocks cut anywhere."""
    data = stream.read(BLOCK)
    encoding = encoding or _guess_encoding(data, name)
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}") from None
    line = 1
    while True:
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line += good.decode(getattr(error, "encoding", encoding), "replace").count("\n")
            raise InputError(
                f"{name}, line {line}: not valid {codecs.lookup(encoding).name}. "
                "The file is damaged there, or is in another encoding (--encoding)"
            ) from None
        line += text.count("\n")
        yield text.replace("\ufeff", "")
        if not data:
            return
        data = stream.read(BLOCK)


def _regrouped(blocks: Iterable[str], name: str, breaks: tuple[str, ...], what: str) -> Iterator[str]:
    """Blocks that end at the earliest-listed kind of break that they hold; the last ends with a newline."""
    line, rest, open_line = 1, "", False
    for block in blocks:
        cut = next((at + 1 for mark in breaks if (at := block.rfind(mark)) >= 0), 0)
        if len(rest) + len(block) > LONGEST_LINE:
            first = re.search(f"[{''.join(breaks)}]|$", block)
            if first and len(rest) + first.start() > LONGEST_LINE:
                raise InputError(f"{name}, line {line}: {what} is longer than the limit of {LONGEST_LINE:,} characters")
        if cut:
            yield rest + block[:cut]
            line, rest, open_line = line + block.count("\n"), "", block[cut - 1] != "\n"
        rest += block[cut:]
    if rest or open_line:
        yield rest + "\n"


def whole_words(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Blocks that end between words. A line may be of any length."""
    return _regrouped(blocks, name, ("\n", " ", "\t"), "a stretch without a space")


def lines_of(blocks: Iterable[str], name: str) -> Iterator[str]:
    for block in _regrouped(blocks, name, ("\n",), "the line"):
        yield from block[:-1].split("\n")
