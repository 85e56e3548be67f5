"""From any source of text or tokens to a Corpus, reading it once."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from natmal._support.arrays import Array
from natmal._support.packed_words import PackedWords
from natmal._support.progress import progress_bar
from natmal.corpus.encoded import Corpus
from natmal.corpus.interner import Interner
from natmal.corpus.numbering import TokenListNumberer, number_blocks
from natmal.errors import ArgumentError
from natmal.readers.sources import TextSource
from natmal.text import Tokenizer, Whitespace
from natmal.text.blocks import blocks_of, checked_texts, divided, is_missing

__all__ = ["TokenStream", "checked_texts", "encode", "learn_first", "token_stream"]


class TokenStream(NamedTuple):
    """Blocks of token numbers. Once they have all been read, ``words()`` gives the token for each number."""

    blocks: Iterator[Array]
    words: Callable[[], Sequence[Any]]
    tokenizer: Tokenizer | None  # having learned from the texts, if it had to


def learn_first(tokenizer: Tokenizer, blocks: Iterable[bytes], workers: int) -> tuple[Tokenizer, Iterator[bytes]]:
    """Train a tokenizer on blocks that can be read only once; return it, and the blocks again."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115 - closed by replayed()
    sizes = []

    def spooled_lines() -> Iterator[str]:
        for block in blocks:
            sizes.append(spool.write(block))
            yield from block.decode().split("\n")

    def replayed() -> Iterator[bytes]:
        with spool:
            spool.seek(0)
            yield from map(spool.read, sizes)

    lines = spooled_lines()
    trained = tokenizer.learn(lines, workers)
    for _ in lines:  # whatever the tokenizer did not need must be replayed too
        pass
    return trained, replayed()


def _of_token_lists(sentences: Iterable[Any], tokenizer: Tokenizer | None) -> TokenStream:
    numberer = TokenListNumberer()
    return TokenStream(numberer.blocks(sentences), lambda: numberer.words, tokenizer)


def _of_texts(texts: Iterable[Any], tokenizer: Tokenizer, workers: int) -> TokenStream:
    if not tokenizer.works_in_blocks:
        texts = checked_texts(texts)
        if tokenizer.untrained:
            texts = list(texts)
            tokenizer = tokenizer.learn(texts, workers)
        return _of_token_lists(map(tokenizer, texts), tokenizer)
    blocks = divided(texts.encoded_blocks()) if isinstance(texts, TextSource) else blocks_of(texts)
    if tokenizer.untrained:
        tokenizer, blocks = learn_first(tokenizer, blocks, workers)
    tokens = Interner()
    numbers = number_blocks(blocks, tokenizer, tokens, workers)
    return TokenStream(numbers, lambda: PackedWords(tokens.lines()), tokenizer)


def token_stream(source: Iterable[Any], tokenizer: Tokenizer | None, workers: int) -> TokenStream:
    """Number a TextSource, raw strings (which need a tokenizer) or lists of tokens (which are kept as they are)."""
    if isinstance(source, TextSource):
        return _of_texts(source, tokenizer or Whitespace(), workers)
    if hasattr(source, "columns"):
        raise ArgumentError(f'This is a whole table. Pass its column of text, such as table["{source.columns[0]}"]')
    if not isinstance(source, Iterable):
        raise ArgumentError(f"A corpus is a path, or an iterable of texts or token lists; got {type(source).__name__}")
    rows = iter(source)
    head = list(itertools.islice(rows, 1))
    rows = itertools.chain(head, rows)
    if tokenizer is not None and head and (isinstance(head[0], str) or is_missing(head[0])):
        return _of_texts(rows, tokenizer, workers)
    return _of_token_lists(rows, tokenizer)


def _with_progress(blocks: Iterable[Array]) -> Iterator[Array]:
    with progress_bar("Reading", None, "tokens") as advance:
        for block in blocks:
            advance(len(block))
            yield block


def encode(source: Iterable[Any], tokenizer: Tokenizer | None, workers: int) -> Corpus:
    """Encode whatever ``token_stream`` takes, for training."""
    stream, corpus = token_stream(source, tokenizer, workers), Corpus()
    corpus.fill(_with_progress(stream.blocks))
    corpus.words, corpus.tokenizer = stream.words(), stream.tokenizer
    return corpus
