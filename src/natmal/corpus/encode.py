"""From any source of text or tokens to a Corpus, reading it once."""

import itertools
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal._support.packed_words import PackedWords
from natmal._support.parallel import ordered_map
from natmal._support.progress import progress_bar
from natmal.corpus.encoded import Corpus
from natmal.corpus.interner import Interner
from natmal.errors import ArgumentError, RowError
from natmal.kernels.records import SENTENCE_END
from natmal.readers.sources import TextSource, joined_blocks
from natmal.text import Tokenizer, Whitespace
from natmal.text.tokenizer import Custom, without_surrogates
from natmal.text.workers import BlockCutter

_MOST_CACHED_WORDS = 1 << 22
_TOKENS_AT_A_TIME = 1 << 16
_END = object()


def _is_missing(value: Any) -> bool:
    return (
        value is None
        or type(value).__name__ in ("NAType", "NaTType")
        or (isinstance(value, float | np.floating) and value != value)
    )


def checked_texts(texts: Iterable[Any], first_row: int = 0) -> Iterator[str]:
    for row, text in enumerate(texts, first_row):
        if not isinstance(text, str):
            fix = "Drop or fill such rows" if _is_missing(text) else "Token lists need no tokenizer"
            raise RowError(f"Row {row} (from 0) is {text!r:.60}, not a string. {fix}")
        yield text


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return without_surrogates(text).encode()


def _number_tokens(sentences: Iterable[Any], numbers: dict[Any, int]) -> Iterator[Array]:
    """``numbers`` gives a new token the next number."""

    def numbered(tokens: list[Any], first_row: int) -> Array:
        known = len(numbers)
        try:
            block = np.fromiter(map(numbers.__getitem__, tokens), np.int32, len(tokens))
            suspects: Iterator[Any] = itertools.islice(reversed(numbers), len(numbers) - known)
        except TypeError:
            suspects = (token for token in tokens if token is not _END)
        for token in suspects:
            if not isinstance(token, str | int | np.integer):
                at = next(at for at, each in enumerate(tokens) if each is token)
                row = first_row + sum(each is _END for each in tokens[:at])
                raise RowError(f"Row {row} (from 0) holds {token!r:.60}. Tokens must be strings or integers")
        return block

    tokens: list[Any] = []
    first_row = 0
    for row, sentence in enumerate(sentences):
        if isinstance(sentence, str | bytes):
            raise RowError(
                f"Row {row} (from 0) is a plain string, which would be read as single characters. Pass "
                'tokenizer="auto" to have it cut into words, or give lists of tokens: [text.split() for text in texts]'
            )
        if type(sentence) is not list and not isinstance(sentence, Iterable):
            raise RowError(f"Row {row} (from 0) is {sentence!r:.60}, not a list of tokens. Drop or fill such rows")
        tokens.extend(sentence)
        tokens.append(_END)
        if len(tokens) >= _TOKENS_AT_A_TIME:
            yield numbered(tokens, first_row)
            tokens, first_row = [], row + 1
    yield numbered(tokens, first_row)


def _written(array: Array, at: int, values: Array) -> Array:
    """``array``, doubled if need be, with ``values`` from ``at`` on."""
    if at + len(values) > len(array):
        array, old = np.empty(2 * (at + len(values)), array.dtype), array
        array[:at] = old[:at]
    array[at : at + len(values)] = values
    return array


class _WordParts:
    """Each distinct space-separated word's tokens, so that it is cut only once."""

    def __init__(self) -> None:
        self._starts, self._parts, self._known = np.zeros(1, np.int64), np.zeros(0, np.int32), 0

    def learn(self, tokens: Array) -> None:
        """Add the next words' tokens, each word's closed with SENTENCE_END."""
        ends, used = np.flatnonzero(tokens == SENTENCE_END), int(self._starts[self._known])
        self._starts = _written(self._starts, self._known + 1, used + ends - np.arange(len(ends)))
        self._parts = _written(self._parts, used, tokens[tokens != SENTENCE_END])
        self._known += len(ends)

    def expand(self, words: Array) -> Array:
        from natmal.kernels.interning import expand

        out = np.empty(3 * len(words) + 1, np.int32)
        while (length := expand(words, self._starts, self._parts, out)) >= len(out):
            out = np.empty(length + 1, np.int32)
        return out[:length]


def _cut_by_word(blocks: Iterable[bytes], cutter: BlockCutter, tokens: Interner) -> Iterator[Array]:
    waiting: deque[tuple[Array, _WordParts]] = deque()
    words, parts = Interner(), _WordParts()

    def new_words(block: bytes) -> bytes:
        nonlocal words, parts
        if len(words) > _MOST_CACHED_WORDS:
            words, parts = Interner(), _WordParts()
        known = len(words)
        waiting.append((words.add(block).copy(), parts))
        return words.lines(known)

    for cut in cutter.cut(ordered_map(new_words, blocks, 1)):
        numbers, their_parts = waiting.popleft()
        their_parts.learn(tokens.add(cut))
        yield their_parts.expand(numbers)


def number_blocks(blocks: Iterable[str], tokenizer: Tokenizer, tokens: Interner, workers: int) -> Iterator[Array]:
    """Blocks of raw lines as blocks of token numbers, which ``tokens`` hands out."""
    with BlockCutter(tokenizer, workers) as cutter:
        if tokenizer.by_word:
            yield from _cut_by_word(map(utf8, blocks), cutter, tokens)
        else:
            yield from map(tokens.add, cutter.cut(map(utf8, blocks)))


def _raw_blocks(texts: Any) -> Iterator[str]:
    return texts.blocks() if isinstance(texts, TextSource) else joined_blocks(checked_texts(texts))


def _shown(blocks: Iterable[Array]) -> Iterator[Array]:
    with progress_bar("Reading", None, "tokens") as advance:
        for block in blocks:
            advance(len(block))
            yield block


def encode(source: Iterable[Any], tokenizer: Tokenizer | None, workers: int) -> Corpus:
    """Encode a TextSource, raw strings (which need a tokenizer) or lists of tokens (kept as they are)."""
    if hasattr(source, "columns"):
        raise ArgumentError(f'This is a whole table. Pass its column of text, such as table["{source.columns[0]}"]')
    if not isinstance(source, Iterable):
        raise ArgumentError(f"A corpus is a path, or an iterable of texts or token lists; got {type(source).__name__}")
    if isinstance(source, TextSource):
        raw, tokenizer = True, tokenizer or Whitespace()
    else:
        rows = iter(source)
        head = list(itertools.islice(rows, 1))
        raw = tokenizer is not None and any(isinstance(row, str) or _is_missing(row) for row in head)
        source = itertools.chain(head, rows)

    corpus = Corpus()
    if raw and tokenizer and not isinstance(tokenizer, Custom):
        tokens, blocks = Interner(), _raw_blocks(source)
        if tokenizer.untrained:
            tokenizer, blocks = learn_first(tokenizer, blocks, workers)
        corpus.fill(_shown(number_blocks(blocks, tokenizer, tokens, workers)))
        corpus.words = PackedWords(tokens.lines())
    else:
        numbers = defaultdict(itertools.count().__next__, {_END: SENTENCE_END})
        corpus.fill(
            _shown(_number_tokens(map(tokenizer, checked_texts(source)) if raw and tokenizer else source, numbers))
        )
        corpus.words = [word.item() if isinstance(word, np.generic) else word for word in numbers][1:]
    corpus.tokenizer = tokenizer
    return corpus


def learn_first(tokenizer: Tokenizer, blocks: Iterable[str], workers: int) -> tuple[Tokenizer, Iterator[str]]:
    """Train a tokenizer on blocks that can be read only once; return it, and the blocks again."""
    copy, sizes = tempfile.TemporaryFile(), []  # noqa: SIM115 - closed by replayed()

    def copied() -> Iterator[str]:
        for block in blocks:
            data = utf8(block)
            sizes.append(copy.write(data))
            yield from data.decode().split("\n")

    def replayed() -> Iterator[str]:
        with copy:
            copy.seek(0)
            yield from (copy.read(size).decode() for size in sizes)

    return tokenizer.learn(copied(), workers), replayed()
