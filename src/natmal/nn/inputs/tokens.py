"""What a tagger knows of each token: the word, the subwords that it overlaps, and its characters."""

import bisect
import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal.errors import InputError
from natmal.formats.container import Record
from natmal.models import KeyedVectors
from natmal.nn.batches import Feed, Sequences
from natmal.nn.input_layers import Spelling, TokenFeatures
from natmal.nn.inputs.words import Lexicon, vocabulary
from natmal.text import Auto, Tokenizer, TokenizerLike, normalise, restore_tokenizer
from natmal.text.reversible import WORD_START
from natmal.text.simple import fold
from natmal.text.tokenizer import without_surrogates

# The features that each choice of input gives a token, by the table that they are looked up in.
_FEATURES = {"word": ["word"], "subword": ["piece", "piece", "part", "part", "edges"], "character": ["spelling"]}
_SIZES = {"word": 64, "piece": 64, "part": 32, "edges": 16, "spelling": 64}
_ENDS = 8  # characters at each end of a long token that its spelling keeps
_PARTS_OF_SPEECH = Auto(tags=True)


def _overlaps(word: str, pieces: Sequence[str], bounds: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """For each stretch of the word: the first and last piece that it overlaps, and which edges it shares with them."""
    starts, at = [], 0
    for piece in pieces:
        found = word.find(piece, at)  # an analyser may also give forms that are not in the text
        starts.append(found if found >= 0 else min(at, len(word) - 1))
        at = found + len(piece) if found >= 0 else at
    edges = {*starts, len(word)}
    for begin, end in itertools.pairwise(bounds):
        first = min(bisect.bisect_left(starts, begin), bisect.bisect_right(starts, begin) - 1)
        yield max(first, 0), max(bisect.bisect_left(starts, end) - 1, 0), 2 * (begin in edges) + (end in edges)


def _spelling(token: str) -> str:
    return token if len(token) <= 2 * _ENDS else token[:_ENDS] + token[-_ENDS:]


@dataclasses.dataclass(eq=False)
class TokenSource:
    """If ``characters``, tokens are single characters, and those between spaces are analysed together as a word."""

    kind, takes = "tokens", "text"

    inputs: list[str]
    characters: bool
    tokenizer: Tokenizer  # gives the pieces
    lexicons: dict[str, Lexicon] = dataclasses.field(default_factory=dict)
    letters: str = ""

    @property
    def _features(self) -> list[str]:
        return [name for each in self.inputs for name in _FEATURES[each]]

    def _build(self, dropout: float) -> Self:
        layers: dict[str, Any] = {name: lexicon.layer for name, lexicon in self.lexicons.items()}
        if "character" in self.inputs:
            layers["spelling"] = Spelling(len(self.letters) + 2, _SIZES["spelling"])
        self.layer = TokenFeatures([*layers.values()], [[*layers].index(name) for name in self._features], dropout)
        return self

    def _describe(self, word: Sequence[str]) -> list[list[Any]]:
        """The features of each of a word's tokens."""
        tokens = [normalise(without_surrogates(token)) for token in word]
        folded = [*map(fold, tokens)]
        columns: dict[str, Any] = {"word": [[each] for each in folded], "character": [[each] for each in tokens]}
        if "subword" in self.inputs:
            text, bounds = "".join(tokens), [0, *itertools.accumulate(map(len, folded))]
            pieces = self.tokenizer(text) or [""]
            forms, _, parts = zip(*(each.rpartition("/") for each in _PARTS_OF_SPEECH(text) or ["/"]), strict=True)
            by_piece = _overlaps(fold(text), [fold(piece).lstrip(WORD_START) for piece in pieces], bounds)
            columns["subword"] = [
                [pieces[first], pieces[last], parts[first_part], parts[last_part], edges]
                for (first, last, _), (first_part, last_part, edges) in zip(
                    by_piece, _overlaps(fold(text), forms, bounds), strict=True
                )
            ]
        return [[value for name in self.inputs for value in columns[name][at]] for at in range(len(tokens))]

    def analyse(self, sentences: Sequence[Sequence[str]]) -> tuple[Sequences, list[list[Any]]]:
        """The sentences as numbers of rows of features, and those rows. Each distinct word is analysed once."""
        rows: list[list[Any]] = []
        known: dict[tuple[str, ...], range] = {}
        numbers: list[int] = []
        for sentence in sentences:
            runs = itertools.groupby(sentence, str.isspace)
            for word in (tuple(run) for _, run in runs) if self.characters else zip(sentence):
                if word not in known:
                    known[word] = range(len(rows), len(rows) + len(word))
                    rows += self._describe(word)
                numbers += known[word]
        return Sequences(starts_of(np.array([*map(len, sentences)], np.int64)), np.array(numbers, np.int64)), rows

    @classmethod
    def learn(
        cls,
        sentences: Sequence[Sequence[str]],
        inputs: str,
        tokenizer: Tokenizer,
        start: KeyedVectors | None,
        freeze: bool,
        dropout: float,
    ) -> tuple[Self, Feed]:
        chosen = set(inputs.replace(",", " ").split())
        if not chosen or chosen - _FEATURES.keys():
            raise InputError(f"inputs names one or more of {','.join(_FEATURES)}; got {inputs!r}")
        if start is not None and not chosen & {"word", "subword"}:
            raise InputError("Word vectors need word or subword among the inputs")
        characters = all(len(token) == 1 for sentence in sentences for token in sentence)
        source = cls([name for name in _FEATURES if name in chosen], characters, tokenizer)
        sequences, rows = source.analyse(sentences)
        counts = {name: Counter[Any]() for name in source._features}
        for row, count in zip(rows, np.bincount(sequences.steps).tolist(), strict=True):
            for name, value in set(zip(source._features, row, strict=True)):
                counts[name][value] += count
        letters = Counter("".join(counts.pop("spelling", Counter()).elements()))
        source.letters = "".join(vocabulary([*letters], np.array([*letters.values()])))
        for name, seen in counts.items():
            given = start if name == ("piece" if "piece" in counts else "word") else None
            words = vocabulary(values := sorted(seen), np.array([seen[value] for value in values]), given)
            source.lexicons[name] = Lexicon.learn(words, _SIZES[name], given, freeze and given is not None)
        return source._build(dropout), source._feed(sequences, rows)

    def _spellings(self, tokens: Sequence[str]) -> tuple[Array, Array]:
        numbers = {letter: number for number, letter in enumerate(self.letters, 2)}
        table = np.zeros((len(tokens) + 1, 2 * _ENDS), np.int64)
        for row, token in zip(table, map(_spelling, tokens), strict=False):
            row[: len(token)] = [numbers.get(letter, 1) for letter in token]
        return np.arange(len(tokens)), table

    def _feed(self, sequences: Sequences, rows: list[list[Any]]) -> Feed:
        features, tables = np.zeros((len(rows), len(self._features)), np.int64), []
        for name in dict.fromkeys(self._features):
            places, distinct = [at for at, each in enumerate(self._features) if each == name], dict[Any, int]()
            seen = np.array([distinct.setdefault(row[at], len(distinct)) for row in rows for at in places], np.int64)
            numbers, table = (self._spellings if name == "spelling" else self.lexicons[name].numbered)([*distinct])
            features[:, places] = numbers[seen].reshape(len(rows), len(places))
            tables.append(table)
        return Feed(sequences._replace(steps=features[sequences.steps]), tables=tables)

    def feed(self, sentences: Sequence[Sequence[str]], workers: int, sides: int = 1) -> Feed:
        return self._feed(*self.analyse(sentences))

    def to_record(self) -> Record:
        header = {"inputs": self.inputs, "characters": self.characters, "tokenizer": self.tokenizer.spec()}
        record = Record(self.kind, header, {"letters": [*self.letters]})
        for name, lexicon in self.lexicons.items():
            record.with_part(name, lexicon.to_record())
        return record

    @classmethod
    def from_record(cls, record: Record, given: TokenizerLike | None) -> Self:
        header = record.header
        custom = header["tokenizer"]["name"] == "custom"
        tokenizer: Any = restore_tokenizer(header["tokenizer"], given if custom else None)
        source = cls([name for name in _FEATURES if name in header["inputs"]], bool(header["characters"]), tokenizer)
        source.letters = "".join(record.items("letters"))
        tables = (name for name in dict.fromkeys(source._features) if name != "spelling")
        source.lexicons = {name: Lexicon.from_record(record.part(name), tokenizer) for name in tables}
        return source._build(0.0)
