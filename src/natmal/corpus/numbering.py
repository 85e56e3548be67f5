"""Giving each distinct token a number, in the order first seen. Every sentence ends with SENTENCE_END."""

import itertools
import operator
from array import array
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import ordered_map
from natmal.corpus.interner import Interner, LookedUp, look_ups, with_room
from natmal.errors import RowError
from natmal.kernels.vectors.records import SENTENCE_END
from natmal.text import Tokenizer
from natmal.text.identifiers import mask_block
from natmal.text.masked import Masked

_MOST_CACHED_WORDS = 1 << 22
_TOKENS_AT_A_TIME = 1 << 13  # strings that an iterable has just made are still in the processor's cache
_PIECES_IN_A_BLOCK = 64  # handing a block to another thread means passing the GIL back and forth
_FIRST_ROOM = 1 << 8
_END = object()


class TokenListNumberer:
    """Numbers lists of tokens, which may be any strings or integers."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = defaultdict(itertools.count().__next__, {_END: SENTENCE_END})

    @property
    def words(self) -> list[Any]:
        """The tokens so far, by number."""
        return [word.item() if isinstance(word, np.generic) else word for word in self._numbers if word is not _END]

    def blocks(self, sentences: Iterable[Any]) -> Iterator[Array]:
        """The sentences as blocks of token numbers."""
        pieces = self._pieces(sentences)
        while some := list(itertools.islice(pieces, _PIECES_IN_A_BLOCK)):
            yield np.concatenate(some)

    def _pieces(self, sentences: Iterable[Any]) -> Iterator[Array]:
        tokens: list[Any] = []
        first_row = 0
        for row, sentence in enumerate(sentences):
            if type(sentence) not in (list, tuple):
                _check_sentence(sentence, row)
            tokens.extend(sentence)
            tokens.append(_END)
            if len(tokens) >= _TOKENS_AT_A_TIME:
                yield self._numbered(tokens, first_row)
                tokens, first_row = [], row + 1
        yield self._numbered(tokens, first_row)

    def _numbered(self, tokens: list[Any], first_row: int) -> Array:
        known = len(self._numbers)
        look_up_all = operator.itemgetter(_END, _END, *tokens)  # faster than map; it needs two keys to give a tuple
        try:
            block = np.frombuffer(array("i", look_up_all(self._numbers)), np.int32)[2:]
        except TypeError:  # a token cannot be hashed
            _check_tokens(tokens, tokens, first_row)
            raise
        new_words = itertools.islice(reversed(self._numbers), len(self._numbers) - known)
        _check_tokens(new_words, tokens, first_row)
        return block


def _check_sentence(sentence: object, row: int) -> None:
    if isinstance(sentence, str | bytes):
        raise RowError(
            f"Row {row} (from 0) is a plain string, which would be read as single characters. Pass "
            'tokenizer="auto" to have it cut into words, or give lists of tokens: [text.split() for text in texts]'
        )
    if not isinstance(sentence, Iterable):
        raise RowError(f"Row {row} (from 0) is {sentence!r:.60}, not a list of tokens. Drop or fill such rows")


def _check_tokens(suspects: Iterable[object], tokens: list[Any], first_row: int) -> None:
    for token in suspects:
        if not isinstance(token, str | int | np.integer) and token is not _END:
            place = next(at for at, each in enumerate(tokens) if each is token)
            row = first_row + sum(each is _END for each in tokens[:place])
            raise RowError(f"Row {row} (from 0) holds {token!r:.60}. Tokens must be strings or integers")


class _WordCache:
    """Each distinct space-separated word's tokens, so that it is cut only once."""

    def __init__(self) -> None:
        self.words = Interner()
        self._starts = np.zeros(_FIRST_ROOM, np.int64)
        self._tokens = np.empty(_FIRST_ROOM, np.int32)
        self._cut_words = 0

    def add_tokens(self, tokens: Array) -> None:
        """Record the next words' tokens, each word's closed with SENTENCE_END."""
        from natmal.kernels.text.interning import append_runs

        words, stored = self._cut_words + 1, int(self._starts[self._cut_words])
        self._starts = with_room(self._starts, words, words + len(tokens))
        self._tokens = with_room(self._tokens, stored, stored + len(tokens))
        self._cut_words = append_runs(tokens, self._starts, self._tokens, self._cut_words)

    def tokens_of(self, words: Array) -> Array:
        from natmal.kernels.text.interning import expand

        out = np.empty(3 * len(words) + 1, np.int32)
        while (length := expand(words, self._starts, self._tokens, out)) >= len(out):
            out = np.empty(length + 1, np.int32)
        return out[:length]


def _number_by_word(blocks: Iterable[bytes], tokenizer: Tokenizer, tokens: Interner, workers: int) -> Iterator[Array]:
    """Threads look the words up, and later replace them by their tokens. Between these, only new words are handled."""
    waiting: deque[tuple[_WordCache, Array]] = deque()

    def blocks_with_cache() -> Iterator[tuple[_WordCache, bytes]]:
        cache = _WordCache()
        for block in blocks:
            if len(cache.words) > _MOST_CACHED_WORDS:
                cache = _WordCache()
            yield cache, block

    def look_up(job: tuple[_WordCache, bytes]) -> tuple[_WordCache, LookedUp]:
        cache, block = job
        return cache, cache.words.look_up(block)

    def new_words() -> Iterator[bytes]:
        for cache, looked_up in look_ups(look_up, blocks_with_cache(), workers):
            known = len(cache.words)
            waiting.append((cache, cache.words.complete(looked_up)))
            yield cache.words.lines(known)

    def cache_tokens(numbers: Array) -> tuple[_WordCache, Array]:
        cache, words = waiting.popleft()
        cache.add_tokens(numbers)
        return cache, words

    new_tokens = tokens.add_blocks(tokenizer.cut_blocks(new_words(), workers), workers)
    return ordered_map(lambda job: job[0].tokens_of(job[1]), map(cache_tokens, new_tokens), workers)


def number_blocks(blocks: Iterable[bytes], tokenizer: Tokenizer, tokens: Interner, workers: int) -> Iterator[Array]:
    """A block of token numbers for each block of raw lines. ``tokens`` hands the numbers out."""
    if isinstance(tokenizer, Masked) and tokenizer.inner.by_word:  # the mask needs whole lines, and the rest does not
        blocks, tokenizer = ordered_map(mask_block, blocks, workers), tokenizer.inner
    if tokenizer.by_word:
        return _number_by_word(blocks, tokenizer, tokens, workers)
    if tokenizer.releases_gil:  # each stage of a pipeline would have its own blocks waiting
        looked_up = look_ups(lambda block: tokens.look_up(tokenizer.cut_block(block)), blocks, workers)
        return map(tokens.complete, looked_up)
    return tokens.add_blocks(tokenizer.cut_blocks(blocks, workers), workers)
