"""Finding words that go together, and joining them into one token."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from natmal.errors import ArgumentError, InputError
from natmal.formats.container import Record
from natmal.formats.saving import Saveable
from natmal.text import TokenizerLike
from natmal.vocab.collocations import Collocations

ENGLISH_CONNECTOR_WORDS = frozenset(
    {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with", "without"}
)
Scorer = Callable[..., float]
Found = tuple[str, float] | tuple[None, None]


def original_scorer(
    worda_count: int, wordb_count: int, bigram_count: int, len_vocab: int, min_count: int, corpus_word_count: int
) -> float:
    """Mikolov et al.'s score."""
    return (
        (bigram_count - min_count) / (worda_count * wordb_count) * len_vocab
        if worda_count and wordb_count
        else -math.inf
    )


def npmi_scorer(
    worda_count: int, wordb_count: int, bigram_count: int, len_vocab: int, min_count: int, corpus_word_count: int
) -> float:
    """Bouma's normalised pointwise mutual information, from -1 to 1."""
    if bigram_count < min_count or not (worda_count and wordb_count and bigram_count):
        return -math.inf
    a, b, both = (count / corpus_word_count for count in (worda_count, wordb_count, bigram_count))
    return math.log(both / (a * b)) / -math.log(both)


_SCORERS: dict[str, Scorer] = {"default": original_scorer, "npmi": npmi_scorer}


class _Phrased:
    """A corpus with its phrases joined as it is read. It can be read again if its source can."""

    def __init__(self, phrases: "_Joiner", corpus: Any) -> None:
        self.obj, self.corpus = phrases, corpus

    def __iter__(self) -> Iterator[list[str]]:
        return self.obj._joined(self.corpus, None)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, number: int) -> Any:
        return self.obj[self.corpus[number]]


class _Joiner(Saveable):
    threshold: float
    min_count: int
    delimiter: str
    scoring: Any
    connector_words: frozenset[str]
    _table: tuple[object, dict[str, set[str]]] = (None, {})

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Found:
        raise NotImplementedError

    def _candidates(self) -> Iterable[str]:
        raise NotImplementedError

    def _revision(self) -> object:
        """Changes whenever ``_candidates`` would."""
        raise NotImplementedError

    def _splits(self, phrase: str) -> Iterator[tuple[str, str, list[str]]]:
        """Each way to read the string as (first word, last word, connectors); a word may hold the delimiter."""
        if not self.delimiter:
            yield from ((phrase[:at], phrase[at:], []) for at in range(1, len(phrase)))
            return
        parts, join = phrase.split(self.delimiter), self.delimiter.join
        for first in range(1, len(parts)):
            for last in range(first, len(parts)):
                yield join(parts[:first]), join(parts[last:]), parts[first:last]
                if parts[last] not in self.connector_words:
                    break

    def _followers(self) -> dict[str, set[str]]:
        """For each word, those that can end a phrase that it starts. Most tokens are done with after one look."""
        if self._table[0] != (revision := self._revision()):
            followers: dict[str, set[str]] = {}
            for first, last, between in itertools.chain.from_iterable(map(self._splits, self._candidates())):
                if self.score_candidate(first, last, between)[1] is not None:
                    followers.setdefault(first, set()).add(last)
            self._table = revision, followers
        return self._table[1]

    def _joined(
        self, sentences: Iterable[Iterable[str]], scores: list[tuple[int, float]] | None
    ) -> Iterator[list[str]]:
        """Greedy, from the left. ``scores`` collects the place and score of each phrase."""
        followers_of, connectors, nothing = self._followers().get, self.connector_words, frozenset[str]()
        for sentence in sentences:
            tokens: list[str] = []
            followers: Any = nothing
            for word in sentence:
                if word in followers and word not in connectors:
                    start = len(tokens) - 1
                    while tokens[start] in connectors:
                        start -= 1
                    phrase, score = self.score_candidate(tokens[start], word, tokens[start + 1 :])
                    if phrase is not None and score is not None:
                        tokens[start:], followers = (phrase,), nothing
                        if scores is not None:
                            scores.append((start, score))
                        continue
                tokens.append(word)
                if not connectors or word not in connectors:
                    followers = followers_of(word, nothing)
            yield tokens

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Each token of the result, with its score if it is a phrase."""
        scores: list[tuple[int, float]] = []
        tokens = next(self._joined([sentence], scores))
        return zip(tokens, map(dict(scores).get, itertools.count()), strict=False)

    def find_phrases(self, sentences: Iterable[Iterable[str]]) -> dict[str, float]:
        found: dict[str, float] = {}
        scores: list[tuple[int, float]] = []
        for tokens in self._joined(sentences, scores):
            found.update((tokens[at], score) for at, score in scores)
            scores.clear()
        return found

    def __getitem__(self, sentence: Iterable[Any]) -> Any:
        """A list of tokens with its phrases joined, or a lazy corpus of such lists."""
        items = iter(sentence)
        head = list(itertools.islice(items, 1))
        whole = itertools.chain(head, items)
        if not head or isinstance(head[0], str):
            return next(self._joined([whole], None))
        return _Phrased(self, whole if items is sentence else sentence)

    @classmethod
    def _accept(cls, loaded: Any) -> Any:
        return loaded if isinstance(loaded, _Joiner) else None  # programs open either kind through either class

    def _header(self) -> dict[str, Any]:
        scoring = next((name for name, scorer in _SCORERS.items() if scorer is self.scoring), None)
        settings = {name: getattr(self, name) for name in ("threshold", "min_count", "delimiter")}
        return settings | {"scoring": scoring, "connector_words": sorted(self.connector_words)}


class Phrases(_Joiner):
    """Counts words and neighbouring pairs; a pair that scores above ``threshold`` is a phrase.

    ``connector_words`` may stand inside a phrase, but not at its ends.
    """

    kind = "phrases"

    def __init__(
        self,
        sentences: Iterable[Iterable[str]] | None = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Scorer = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        if min_count <= 0 or (scoring == "default" and threshold <= 0) or (scoring == "npmi" and abs(threshold) > 1):
            raise InputError("min_count must be above 0, and threshold above 0 (or from -1 to 1 for npmi)")
        self.scoring = _SCORERS.get(scoring) if isinstance(scoring, str) else scoring
        needed = inspect.signature(original_scorer).parameters.keys()
        if not callable(self.scoring) or needed - inspect.signature(self.scoring).parameters.keys():
            raise InputError(f"scoring must be 'default', 'npmi', or a function of {', '.join(needed)}")
        self.min_count, self.threshold, self.max_vocab_size = min_count, threshold, max_vocab_size
        self.delimiter, self.progress_per, self.connector_words = (delimiter, progress_per, frozenset(connector_words))
        self.corpus_word_count, self.min_reduce = 0, 1
        self._counts, self._size = Collocations(), 0
        self._frequent: tuple[float, dict[str, int]] = (math.inf, {})
        if sentences is not None:
            self.add_vocab(sentences)

    def __repr__(self) -> str:
        return f"Phrases<{self._size} vocab, min_count={self.min_count}, threshold={self.threshold}>"

    def add_vocab(self, sentences: Iterable[Iterable[str]]) -> None:
        try:
            for tokens in self._counts.add(sentences, self.delimiter, self.connector_words):
                self.corpus_word_count += tokens
                while self._counts.most_entries > self.max_vocab_size:
                    self.min_reduce += 1
                    self._counts.prune(self.min_reduce)
        finally:
            self._size, self._frequent = len(self._counts), (math.inf, {})
            vars(self).pop("vocab", None)

    @cached_property
    def vocab(self) -> dict[str, int]:
        """A copy of the counts of all words and pairs."""
        return self._counts.at_least(1)

    def _relevant(self) -> dict[str, int]:
        """The counts that can matter: the built-in scorers pass no pair rarer than ``min_count``."""
        least = (
            self.min_count
            if self.scoring is npmi_scorer or (self.scoring is original_scorer and self.threshold >= 0)
            else 1
        )
        if least < self._frequent[0]:
            counts = self._counts.at_least(least)
            # A token that holds the delimiter can be more frequent than its parts.
            parts = {part for phrase in counts for split in self._splits(phrase) for part in split[:2]}
            self._frequent = least, counts | self._counts.counts_of(parts - counts.keys())
        return self._frequent[1]

    def _candidates(self) -> Iterable[str]:
        return self._relevant()

    def _revision(self) -> object:
        return (self.corpus_word_count, self._size, self.threshold, self.min_count, self.scoring, self.connector_words)

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Found:
        counts, phrase = self._relevant(), self.delimiter.join([word_a, *in_between, word_b])
        a, b, both = counts.get(word_a), counts.get(word_b), counts.get(phrase)
        if not (a and b and both):
            return None, None
        score = self.scoring(
            worda_count=a,
            wordb_count=b,
            bigram_count=both,
            len_vocab=self._size,
            min_count=self.min_count,
            corpus_word_count=self.corpus_word_count,
        )
        return (phrase, score) if score > self.threshold else (None, None)

    def export_phrases(self) -> dict[str, float]:
        """Each phrase with its score, which as in gensim is that of its first and last single words."""
        splits = (phrase.split(self.delimiter) for phrase in self._relevant() if self.delimiter in phrase)
        scored = (self.score_candidate(parts[0], parts[-1], parts[1:-1]) for parts in splits)
        return {phrase: score for phrase, score in scored if phrase is not None and score is not None}

    def freeze(self) -> "FrozenPhrases":
        return FrozenPhrases(self)

    def to_record(self) -> Record:
        header = self._header() | {
            name: getattr(self, name) for name in ("max_vocab_size", "corpus_word_count", "min_reduce")
        }
        if header["scoring"] is None:
            raise ArgumentError(
                "A model file cannot hold your scoring function. Save phrases.freeze(), which needs none"
            )
        counts = self._counts.at_least(1)
        return Record(
            self.kind, header, {"keys": list(counts), "counts": np.fromiter(counts.values(), np.int64, len(counts))}
        )

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        header, keys = record.header, record.items("keys")
        model = cls(
            **{
                name: header[name]
                for name in ("min_count", "threshold", "max_vocab_size", "delimiter", "scoring", "connector_words")
            }
        )
        model._counts.add_counts(keys, record.array("counts", np.int64, (len(keys),)))
        model.corpus_word_count, model.min_reduce = (header.get("corpus_word_count", 0), header.get("min_reduce", 1))
        model._size = len(model._counts)
        return model


class FrozenPhrases(_Joiner):
    """Only the phrases that were found, in ``phrasegrams``: much smaller, and it learns no more."""

    kind = "frozen_phrases"

    def __init__(self, phrases_model: Phrases) -> None:
        for name in ("threshold", "min_count", "delimiter", "scoring", "connector_words"):
            setattr(self, name, getattr(phrases_model, name))
        self.phrasegrams = phrases_model.export_phrases()

    def __repr__(self) -> str:
        return f"FrozenPhrases<{len(self.phrasegrams)} phrases, min_count={self.min_count}, threshold={self.threshold}>"

    def _candidates(self) -> Iterable[str]:
        return self.phrasegrams

    def _revision(self) -> object:
        # Users add phrases by hand; a new key is always the last.
        return (
            id(self.phrasegrams),
            len(self.phrasegrams),
            next(reversed(self.phrasegrams), None),
            self.threshold,
            self.connector_words,
        )

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Found:
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self.phrasegrams.get(phrase, -math.inf)
        return (phrase, score) if score > self.threshold else (None, None)

    def to_record(self) -> Record:
        scores = np.array(list(self.phrasegrams.values()), np.float64)
        return Record(self.kind, self._header(), {"keys": list(self.phrasegrams), "scores": scores})

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        header, keys = record.header, record.items("keys")
        model = cls(Phrases(delimiter=header["delimiter"], connector_words=header["connector_words"]))
        model.threshold, model.min_count, model.scoring = (
            header["threshold"],
            header["min_count"],
            _SCORERS.get(header["scoring"]),
        )
        model.phrasegrams = dict(zip(keys, record.array("scores", np.float64, (len(keys),)).tolist(), strict=True))
        return model


Phraser = FrozenPhrases
