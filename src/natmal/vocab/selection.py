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


class Waiting(NamedTuple):
    """Counts of the words that were too rare, so that later updates can add to them.

    Rare words are often names and numbers, so they are held as hashes: a model file does not show them.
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
    waiting: Waiting
    min_count: int  # as raised by the limits on size
    dropped: int


def _fingerprints(words: Sequence[Any]) -> Array:
    from natmal.kernels.interning import fingerprint

    if isinstance(words, PackedWords):
        text, begins, ends = words.text, words.starts[:-1], words.starts[1:] - 1
    else:
        text, starts = packed([str(word).encode(errors="surrogatepass") for word in words])
        begins, ends = starts[:-1], starts[1:]
    out = np.empty(len(words), np.uint64)
    fingerprint(text, begins, ends, out)
    return out


def _threshold(counts: Array, limits: Limits, already: int) -> int:
    """Words of equal count stay or go together: under ``max_final_vocab``, and just over ``max_vocab_size``."""
    least = limits.min_count
    for limit, strict in ((limits.max_final_vocab, True), (limits.max_vocab_size, False)):
        if limit is not None and len(counts) > (room := max(limit - already, 0)):
            falling = np.sort(counts)[::-1]
            least = max(least, int(falling[room] + 1 if strict or not room else falling[room - 1]))
    return least


def select(
    seen: Counted,
    limits: Limits,
    known: Mapping[Any, int],
    known_counts: Array,
    waiting: Waiting,
    by_count: bool = True,
) -> Selection:
    """Add ``seen`` to a vocabulary, which may be empty. Known words keep their numbers."""
    counts, words, totals = known_counts.astype(np.int64), seen.words, seen.counts.astype(np.int64)
    if known:
        rows = np.array([known.get(word, -1) for word in words], np.int64)
        counts[rows[rows >= 0]] += totals[rows >= 0]
        words, totals = [words[at] for at in np.flatnonzero(rows < 0).tolist()], totals[rows < 0]
    marks = _fingerprints(words)
    mine = theirs = np.zeros(0, np.intp)
    if len(waiting.counts):
        _, mine, theirs = np.intersect1d(marks, waiting.fingerprints, return_indices=True)
    totals[mine] += waiting.counts[theirs]

    least = _threshold(totals, limits, len(known))
    kept = totals >= least
    if limits.trim_rule:
        rulings = np.array(
            [limits.trim_rule(word, count, least) for word, count in zip(words, totals.tolist(), strict=True)]
        )
        kept = (kept & (rulings != RULE_DISCARD)) | (rulings == RULE_KEEP)
    chosen = np.flatnonzero(kept)
    if by_count:  # among equals the later word comes first, as in gensim
        chosen = chosen[np.argsort(totals[chosen], kind="stable")[::-1]]

    marks = np.concatenate([np.delete(waiting.fingerprints, theirs), marks[~kept]])
    tallies = np.concatenate(
        [np.delete(waiting.counts, theirs), np.minimum(totals[~kept], 2**32 - 1).astype(np.uint32)]
    )
    order = np.argsort(marks)
    new_words = [words[at] for at in chosen.tolist()]
    still = Waiting(marks[order], tallies[order])
    return Selection(new_words, np.concatenate([counts, totals[chosen]]), still, least, len(words) - len(chosen))
