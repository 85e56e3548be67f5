"""gensim's readers of tokenised text. Each yields lists of tokens, and can be read again."""

import io
import itertools
from collections.abc import Iterator
from typing import Any

from natmal._support.files import PathLike, is_path, local_path
from natmal.errors import InputError
from natmal.readers.decoding import decoded, whole_words
from natmal.readers.sources import TextSource
from natmal.text import normalise
from natmal.text.blocks import utf8

MAX_WORDS_IN_BATCH = 10_000


def _split(blocks: Iterator[str], length: int, limit: int | None = None) -> Iterator[list[str]]:
    """The tokens of each of the first ``limit`` lines, at most ``length`` at a time."""
    tokens: list[str] = []
    lines = 0
    for block in blocks:
        parts = normalise(block).split("\n")
        for number, part in enumerate(parts, 1):
            if lines == limit:
                return
            tokens += part.split()
            ended = number < len(parts)
            whole = len(tokens) if ended else len(tokens) - len(tokens) % length
            yield from (tokens[at : at + length] for at in range(0, whole, length))
            tokens, lines = tokens[whole:], lines + ended
    if tokens:
        yield tokens


def _blocks(source: Any) -> Iterator[str]:
    if is_path(source):
        return TextSource(source, prose=True, tokenized=True).blocks()
    source.seek(0)
    if isinstance(source, io.TextIOBase):
        pieces = iter(lambda: utf8(source.read(1 << 18)), b"")
        return decoded(whole_words(pieces, "the stream"), "the stream")
    return TextSource(source, prose=True, tokenized=True).blocks()


class LineSentence:
    """A sentence on each line, with whitespace between its tokens.

    Args:
        source: A file, which may be compressed, or a seekable stream.
        max_sentence_length: A longer line is cut into sentences of this many tokens.
        limit: How many lines to read; all if None.

    Example:
        >>> import pathlib
        >>> from natmal.models.word2vec import LineSentence
        >>> _ = pathlib.Path("tokens.txt").write_text("a b\\nc\\n")
        >>> list(LineSentence("tokens.txt"))
        [['a', 'b'], ['c']]
    """

    def __init__(self, source: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None) -> None:
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit

    def _sources(self) -> list[Any]:
        return [self.source]

    def __iter__(self) -> Iterator[list[str]]:
        each = (_split(_blocks(source), self.max_sentence_length, self.limit) for source in self._sources())
        return itertools.chain.from_iterable(each)

    def as_text(self) -> TextSource | None:
        """Give the same sentences as a ``TextSource``, which is encoded several times faster.

        Returns:
            The source, or None if the sentences are not simply the lines of files.
        """
        is_overridden = type(self).__iter__ is not LineSentence.__iter__
        is_cut = self.limit is not None or self.max_sentence_length < MAX_WORDS_IN_BATCH
        if is_overridden or is_cut or not all(map(is_path, self._sources())):
            return None
        return TextSource(self._sources(), prose=True, tokenized=True)


class PathLineSentences(LineSentence):
    """As ``LineSentence``, over the files directly in a folder, in the order of their names.

    Args:
        source: A folder, or one file.
        max_sentence_length: A longer line is cut into sentences of this many tokens.
        limit: How many lines to read of each file; all if None.

    Example:
        >>> import pathlib
        >>> from natmal.models.word2vec import PathLineSentences
        >>> pathlib.Path("corpus").mkdir()
        >>> _ = pathlib.Path("corpus/1.txt").write_text("a b\\n")
        >>> list(PathLineSentences("corpus"))
        [['a', 'b']]
    """

    def __init__(
        self, source: PathLike, max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None
    ) -> None:
        super().__init__(source, max_sentence_length, limit)
        path = local_path(source)
        if not path.exists():
            raise InputError(f"{source} is neither a file nor a folder")
        visible = [path]
        if path.is_dir():
            visible = [each for each in path.iterdir() if each.is_file() and not each.name.startswith(".")]
        self.input_files = sorted(map(str, visible))

    def _sources(self) -> list[Any]:
        return self.input_files


class Text8Corpus:
    """One stream of words in pieces of a fixed length, whatever its line ends.

    Args:
        fname: The file, which may be compressed.
        max_sentence_length: The number of tokens in each piece.

    Example:
        >>> import pathlib
        >>> from natmal.models.word2vec import Text8Corpus
        >>> _ = pathlib.Path("text8").write_text("a b c")
        >>> list(Text8Corpus("text8", 2))
        [['a', 'b'], ['c']]
    """

    def __init__(self, fname: PathLike, max_sentence_length: int = MAX_WORDS_IN_BATCH) -> None:
        self.fname, self.max_sentence_length = fname, max_sentence_length

    def __iter__(self) -> Iterator[list[str]]:
        return _split((block.replace("\n", " ") for block in _blocks(self.fname)), self.max_sentence_length)
