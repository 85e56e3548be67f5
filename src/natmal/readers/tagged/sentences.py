"""A tagged sentence, and the checks on a whole corpus of them."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.tagged.schemes import marks_entities, respellings, stray_tags
from natmal.text.units import Unit, has_spaces, is_characters

_SPACE_MARKS = ("_", "<SP>", "▁")
_LEAST_SHARE_OF_SPACES = 0.1


class Sentence(NamedTuple):
    """A sentence and where it was read.

    Attributes:
        tokens: A list of strings, or the path of a file of frames.
        tags: One for each token or frame.
        file: How a message names its file, up to a line's number.
        lines: The line of each token.
    """

    tokens: Any
    tags: list[str]
    file: str
    lines: Sequence[int]

    def place(self, token: int = 0) -> str:
        """How a message names a token's line."""
        return f"{self.file} {self.lines[token] if self.lines else 1}"


def with_spaces(sentences: list[Sentence]) -> list[Sentence]:
    """One file's sentences, with a space for a mark that is a tenth of its tokens, and stands between others."""
    texts = [sentence.tokens for sentence in sentences if isinstance(sentence.tokens, list)]
    counts = Counter(itertools.chain.from_iterable(texts))
    mark = max(_SPACE_MARKS, key=counts.__getitem__)
    at_edges = sum(mark in tokens[:1] + tokens[-1:] for tokens in texts)
    is_frequent = counts[mark] >= _LEAST_SHARE_OF_SPACES * counts.total()
    if " " in counts or not is_frequent or at_edges >= counts[mark] / 4:
        return sentences
    note(f"{sentences[0].place()} and on: the token {mark!r} is read as a space")
    return [each._replace(tokens=[" " if token == mark else token for token in each.tokens]) for each in sentences]


def with_one_scheme(sentences: list[Sentence]) -> list[Sentence]:
    """Sentences whose entity tags are each spelled in one way. A tag that belongs to no scheme is refused."""
    counts = Counter(itertools.chain.from_iterable(sentence.tags for sentence in sentences))
    if strays := stray_tags(counts):
        sentence, at = next((each, at) for each in sentences for at, tag in enumerate(each.tags) if tag in strays)
        usual = ", ".join(tag for tag, _ in counts.most_common(4) if tag not in strays)
        raise InputError(
            f"{sentence.place(at)}: the tag {sentence.tags[at]!r} does not fit the others, such as {usual}"
        )
    if not marks_entities(counts) or not (spelling := respellings(counts)):
        return sentences
    note(f"Tags that are spelled in two ways are read as one, such as {' = '.join(next(iter(spelling.items())))}")
    return [each._replace(tags=[spelling.get(tag, tag) for tag in each.tags]) for each in sentences]


def _without_spaces(sentence: Sentence) -> Sentence:
    kept = [at for at, token in enumerate(sentence.tokens) if token != " "]
    return sentence._replace(tokens=[sentence.tokens[at] for at in kept], tags=[sentence.tags[at] for at in kept])


def cut_as(sentences: list[Sentence], unit: Unit) -> list[Sentence]:
    """Test sentences, if they are cut as the model cuts raw text. A score on any others would mislead."""
    texts = [sentence.tokens for sentence in sentences if isinstance(sentence.tokens, list)]
    tokens = set(itertools.chain.from_iterable(texts))
    are_characters = all(len(token) == 1 for token in tokens)
    is_telling = len(tokens) > 50  # a few short words may all be single characters
    differs = not are_characters if is_characters(unit) else are_characters and is_telling
    if tokens and (differs or (has_spaces(unit) and " " not in tokens and is_telling)):
        raise InputError(
            f"{sentences[0].place()} and on: the text is not cut as the model's training text was, into "
            f"{getattr(unit, 'name', unit)}. Cut it in the same way, or give entities as character spans"
        )
    return [*map(_without_spaces, sentences)] if " " in tokens and not has_spaces(unit) else sentences
