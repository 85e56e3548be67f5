"""Bytes to text, in blocks or in lines.

Every file becomes blocks of UTF-8, which is what tokenizers read. A file that is in UTF-8 already is passed on
unchecked, so the blocks must go through ``decoded`` or, to stay bytes, through ``validated``.
"""

import codecs
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import AnyStr

import numpy as np

from natmal.errors import InputError
from natmal.text.blocks import utf8

BLOCK = 1 << 20  # bytes read at a time
LONGEST_LINE = 1 << 24  # characters in a table's row, in one text, or in a stretch without whitespace
_ENCODINGS = ["utf-8", "utf-16", "cp949"]
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LARGEST_DOCUMENT = 1 << 31  # characters


class NotTextError(InputError):
    """A file holds something other than text or a table."""


def _encoding_of(sample: bytes) -> str:
    import chardet

    found = chardet.detect(sample, max_bytes=BLOCK, include_encodings=_ENCODINGS, no_match_encoding="cp949")
    return found["encoding"] or "cp949"


def _lines_before_damage(data: bytes, encoding: str) -> int:
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        return data[: error.start].decode(encoding, "replace").count("\n")
    return 0


def _refuse_other_content(start: bytes, name: str) -> None:
    if start[257:262] == b"ustar" and b"\0" in start[:100]:
        raise NotTextError(f"{name} is a tar archive. Unpack it, and name the folder")
    has_many_zeros = start.count(0, 0, 4096) > len(start[:4096]) // 40
    if start.startswith(b"%PDF-") or (has_many_zeros and not start.startswith(_UTF16_MARKS)):
        raise NotTextError(
            f"{name} is not text in UTF-8, CP949 or UTF-16. If it is text, name its encoding (--encoding)"
        )


def _line_ends_in(block: str | bytes) -> int:
    if isinstance(block, str):
        return block.count("\n")
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # several times faster than count


def _damage(error: UnicodeError, name: str, line: int, suspects: Iterable[str]) -> InputError:
    """It names the suspected encoding that gets furthest into the bytes, which start on ``line``."""
    lines, suspect = max((_lines_before_damage(getattr(error, "object", b""), each), each) for each in suspects)
    return InputError(
        f"{name}, line {line + lines}: not valid {suspect}. "
        "The file is damaged there, or is in another encoding (--encoding)"
    )


def _decoder(encoding: str) -> codecs.IncrementalDecoder | None:
    """None for UTF-8, which stays as it is."""
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}") from None
    return None if codecs.lookup(encoding).name.startswith("utf-8") else codecs.getincrementaldecoder(encoding)()


def utf8_blocks(
    stream: io.BufferedReader, name: str, encoding: str | None = None, live: bool = False, tokenized: bool = False
) -> Iterator[bytes]:
    """The stream's text with ``\\n`` line ends, in blocks cut anywhere.

    If ``live``, a block is whatever has arrived. If ``tokenized``, a carriage return is a space, as it is to gensim.
    """
    read = stream.read1 if live else stream.read
    decoder = _decoder(encoding or "utf-8")
    data = read(BLOCK)
    if encoding is None:
        _refuse_other_content(data, name)
    line, follows_return = 1, False
    while True:
        suspects = []  # encodings that the file may be a damaged example of
        if encoding is None and not data.isascii():  # until here, all the encodings agree
            encoding, suspects = _encoding_of(data), ["utf-8"]
            decoder = _decoder(encoding)
        try:
            block = utf8(decoder.decode(data, final=not data)) if decoder else data
        except UnicodeError as error:
            raise _damage(error, name, line, [*suspects, getattr(error, "encoding", str(encoding))]) from None
        if block and not tokenized:
            block, follows_return = block.removeprefix(b"\n" * follows_return), block.endswith(b"\r")
        if b"\r" in block:
            block = block.replace(b"\r", b" ") if tokenized else block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if decoder or encoding is None:
            line += _line_ends_in(block)
        yield block
        if not data:
            return
        data = read(BLOCK)


def _text_of(block: bytes, name: str, line: int) -> str:
    try:
        return block.decode().replace("\ufeff", "")
    except UnicodeDecodeError as error:
        raise _damage(error, name, line, ["utf-8"]) from None


def decoded(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """The text of blocks that end between words, without byte-order marks."""
    line = 1
    for block in blocks:
        yield _text_of(block, name, line)
        line += _line_ends_in(block)


def validated(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """What ``decoded`` gives, in UTF-8. Decoding and encoding again would keep many threads waiting for the GIL."""
    from natmal.kernels.text.validation import is_plain_utf8

    line = 1
    for block in blocks:
        yield block if is_plain_utf8(np.frombuffer(block, np.uint8)) else _text_of(block, name, line).encode()
        line += _line_ends_in(block)


def _as_text(block: str | bytes) -> str:
    return block if isinstance(block, str) else block.decode(errors="replace").replace("\ufeff", "")


def _regrouped(blocks: Iterable[AnyStr], name: str, breaks: Sequence[AnyStr], what: str) -> Iterator[AnyStr]:
    """Blocks that end at the earliest-listed of the ``breaks`` that they hold. A newline is listed first."""
    newline = breaks[0]
    line, rest, line_is_open = 1, newline[:0], False
    for block in blocks:
        if len(rest) + len(block) > LONGEST_LINE:
            first_break = min((at for mark in breaks if (at := block.find(mark)) >= 0), default=len(block))
            if len(_as_text(rest + block[:first_break])) > LONGEST_LINE:
                raise InputError(f"{name}, line {line}: {what} is longer than the limit of {LONGEST_LINE:,} characters")
        cut = next((at + 1 for mark in breaks if (at := block.rfind(mark)) >= 0), 0)
        if cut:
            yield rest + block[:cut]
            line += _line_ends_in(block)
            rest, line_is_open = newline[:0], block[cut - 1 : cut] != newline
        rest += block[cut:]
    if _as_text(rest) or line_is_open:
        yield rest + newline


def whole_words(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Blocks that end between words. A line may be of any length."""
    return _regrouped(blocks, name, [b"\n", b" ", b"\t"], "a stretch without a space")


def line_batches(blocks: Iterable[str], name: str) -> Iterator[list[str]]:
    """The lines that end in each block."""
    return (block[:-1].split("\n") for block in _regrouped(blocks, name, ["\n"], "the line"))


def numbered_batches(blocks: Iterable[str], name: str) -> Iterator[tuple[list[int], list[str]]]:
    """The numbers and the text of the lines that end in each block, without the blank ones."""
    first = 1
    for lines in line_batches(blocks, name):
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        yield numbers, [lines[number - first] for number in numbers]
        first += len(lines)


def lines_of(blocks: Iterable[str], name: str) -> Iterator[str]:
    """The lines, without their ends."""
    return itertools.chain.from_iterable(line_batches(blocks, name))


def whole_text(blocks: Iterable[str], name: str) -> str:
    """All of a document that cannot be read in parts, such as JSON or HTML."""
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        size += len(block)
        if size > _LARGEST_DOCUMENT:
            raise InputError(f"{name} is over the limit of 2 GiB for a document; save it as JSON Lines or plain text")
    return "".join(parts)
