"""Which of the counted words enter a vocabulary."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array, packed
from natmal._support.packed_words import PackedWords

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
TrimRule = Callable[[Any, int, int], int]


class Counted(NamedTuple):
    words: Sequence[Any]  # in the order first seen
    counts: Array


class RareCounts(NamedTuple):
    """Counts of the words that were left out, so that later updates can add to them.

    Hashes take less memory than the words, but do not hide them: anyone can hash a guess.
    """

    fingerprints: Array = np.zeros(0, np.uint64)  # sorted
    counts: Array = np.zeros(0, np.uint32)


class Limits(NamedTuple):
    min_count: int
    max_final_vocab: int | None = None
    max_vocab_size: int | None = None
    trim_rule: TrimRule | None = None


class Selection(NamedTuple):
    new_words: list[Any]
    counts: Array  # of the old words, then the new
    rare: RareCounts
    min_count: int  # as raised by the limits on size
    dropped: int


def _fingerprints(words: Sequence[Any]) -> Array:
    from natmal.kernels.text.interning import fingerprint

    if isinstance(words, PackedWords):
        text, begins, ends = words.text, words.starts[:-1], words.starts[1:] - 1
    else:
        text, starts = packed([str(word).encode(errors="surrogatepass") for word in words])
        begins, ends = starts[:-1], starts[1:]
    out = np.empty(len(words), np.uint64)
    fingerprint(text, begins, ends, out)
    return out


def words_at(words: Sequence[Any], places: Array) -> list[Any]:
    """Some of the words, as a list."""
    return words.take(places) if isinstance(words, PackedWords) else [words[at] for at in places.tolist()]


def _least_count(counts: Array, limits: Limits, known_words: int) -> int:
    """Words of equal count stay or go together: under ``max_final_vocab``, and just over ``max_vocab_size``."""
    least = limits.min_count
    for limit, may_exceed in ((limits.max_final_vocab, False), (limits.max_vocab_size, True)):
        room = len(counts) if limit is None else max(limit - known_words, 0)
        if len(counts) > room:
            falling = np.sort(counts)[::-1]
            least = max(least, int(falling[room - 1] if may_exceed and room else falling[room] + 1))
    return least


def _kept(words: Sequence[Any], counts: Array, least: int, trim_rule: TrimRule | None) -> Array:
    frequent = counts >= least
    if trim_rule is None:
        return frequent
    rulings = np.array([trim_rule(word, count, least) for word, count in zip(words, counts.tolist(), strict=True)])
    return (frequent & (rulings != RULE_DISCARD)) | (rulings == RULE_KEEP)


def select(
    seen: Counted,
    limits: Limits,
    known: Mapping[Any, int],
    known_counts: Array,
    rare: RareCounts,
    by_count: bool = True,
) -> Selection:
    """Add ``seen`` to a vocabulary, which may be empty. Known words keep their numbers."""
    old_counts, words, counts = known_counts.astype(np.int64), seen.words, seen.counts.astype(np.int64)
    if known:
        rows = np.array([known.get(word, -1) for word in words], np.int64)
        old_counts[rows[rows >= 0]] += counts[rows >= 0]
        words, counts = words_at(words, np.flatnonzero(rows < 0)), counts[rows < 0]

    fingerprints = _fingerprints(words)
    met_again = np.zeros(0, np.intp)  # places in rare
    if len(rare.counts):
        _, places, met_again = np.intersect1d(fingerprints, rare.fingerprints, return_indices=True)
        counts[places] += rare.counts[met_again]

    least = _least_count(counts, limits, len(known))
    kept = _kept(words, counts, least, limits.trim_rule)
    chosen = np.flatnonzero(kept)
    if by_count:  # among equals the later word comes first, as in gensim
        chosen = chosen[np.argsort(counts[chosen], kind="stable")[::-1]]

    rare_fingerprints = np.concatenate([np.delete(rare.fingerprints, met_again), fingerprints[~kept]])
    rare_counts = np.concatenate([np.delete(rare.counts, met_again), np.minimum(counts[~kept], 2**32 - 1)])
    order = np.argsort(rare_fingerprints)
    return Selection(
        new_words=words_at(words, chosen),
        counts=np.concatenate([old_counts, counts[chosen]]),
        rare=RareCounts(rare_fingerprints[order], rare_counts[order].astype(np.uint32)),
        min_count=least,
        dropped=len(words) - len(chosen),
    )
