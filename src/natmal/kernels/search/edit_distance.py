"""A bounded Damerau-Levenshtein distance between code points, in which one wrong jamo is half an edit."""

from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.text.hangul import FIRST_SYLLABLE, LAST_SYLLABLE

HALF_EDIT, EDIT = 1, 2
MOST_EDITS = 500

_FAR = 1 << 20
_FIRST_LIMIT = 16
_LEAST_FILTERED, _GRAM_BITS = 64, 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_JAMO, _LAST_JAMO = ord("ㄱ"), ord("ㅣ")
_VOWELS, _FINALS = 21, 28


class Scratch(NamedTuple):
    band: Array  # the last three rows of the table of distances
    gram_counts: Array


def new_scratch() -> Scratch:
    return Scratch(np.empty((3, 2 * EDIT * MOST_EDITS + 3), np.int64), np.zeros(1 << _GRAM_BITS, np.int32))


@helper
def is_lone_jamo(letter: int) -> bool:
    return _FIRST_JAMO <= letter <= _LAST_JAMO


@helper
def _gap_cost(letter: int) -> int:
    """Of inserting or deleting a letter."""
    return HALF_EDIT if is_lone_jamo(letter) else EDIT


@helper
def replacement_cost(letter: int, other: int) -> int:
    if letter == other:
        return 0
    if min(letter, other) < FIRST_SYLLABLE or max(letter, other) > LAST_SYLLABLE:
        return EDIT
    one, two = np.int64(letter) - FIRST_SYLLABLE, np.int64(other) - FIRST_SYLLABLE
    initials_differ = one // (_VOWELS * _FINALS) != two // (_VOWELS * _FINALS)
    vowels_differ = one // _FINALS % _VOWELS != two // _FINALS % _VOWELS
    finals_differ = one % _FINALS != two % _FINALS
    return HALF_EDIT if initials_differ + vowels_differ + finals_differ == 1 else EDIT


@helper
def _fits_band(one: Array, other: Array, limit: int, band: Array) -> bool:
    """Whether insertions, deletions, replacements and swaps that cost at most ``limit`` turn one text into the other.

    Only the diagonals that the limit can reach are filled (Ukkonen's band). ``band`` holds the last three rows of the
    table, with the cell (i, j) at ``j - i + reach + 1``.
    """
    reach = limit // HALF_EDIT
    if abs(len(one) - len(other)) > reach:
        return False
    band[:, : 2 * reach + 3] = _FAR
    previous_best = 0
    for i in range(len(one) + 1):
        row, above, two_above = band[i % 3], band[(i + 2) % 3], band[(i + 1) % 3]
        best = _FAR
        for j in range(i - reach, min(i + reach, len(other)) + 1):
            cell = j - i + reach + 1
            cost = 0 if i == 0 and j == 0 else _FAR
            if i > 0 and j >= 0:
                cost = above[cell + 1] + _gap_cost(one[i - 1])
            if j > 0:
                cost = min(cost, row[cell - 1] + _gap_cost(other[j - 1]))
            if i > 0 and j > 0:
                cost = min(cost, above[cell] + replacement_cost(one[i - 1], other[j - 1]))
            if i > 1 and j > 1 and one[i - 1] == other[j - 2] and one[i - 2] == other[j - 1]:
                cost = min(cost, two_above[cell] + EDIT)
            row[cell] = cost
            best = min(best, cost)
        if min(best, previous_best) > limit:  # a swap steps over one row
            return False
        previous_best = best
    return band[len(one) % 3, len(other) - len(one) + reach + 1] <= limit


@helper
def _has_half_edits(letters: Array) -> bool:
    found = False
    for letter in letters:
        found |= is_lone_jamo(letter) or FIRST_SYLLABLE <= letter <= LAST_SYLLABLE
    return found


@helper
def _count_grams(letters: Array, length: int, step: int, counts: Array) -> None:
    for first in range(len(letters) - length + 1):
        state = np.uint64(0)
        for letter in letters[first : first + length]:
            state = (state + np.uint64(letter)) * _MIXER
        counts[state >> np.uint64(64 - _GRAM_BITS)] += step


@helper
def _share_enough_grams(one: Array, other: Array, limit: int, counts: Array) -> bool:
    """Ukkonen's q-gram filter, which rules out most pairs of long texts in linear time. ``counts`` stays zeros.

    A half edit spoils at most three trigrams. Without Hangul an edit costs two halves, and spoils at most six 5-grams.
    """
    length = 3 if _has_half_edits(one) or _has_half_edits(other) else 5
    _count_grams(one, length, 1, counts)
    _count_grams(other, length, -1, counts)
    unmatched = 0
    for count in counts:
        unmatched += max(count, 0)
    counts[:] = 0
    return unmatched <= 3 * limit


@kernel
def is_within(one: Array, other: Array, limit: int, scratch: Scratch) -> bool:
    """Whether two texts are at most ``limit`` half edits apart.

    The time grows with the limit, and copies of a long text are mostly far closer than theirs. So it starts low.
    """
    limit = min(limit, EDIT * MOST_EDITS)
    trial = min(limit, _FIRST_LIMIT)
    while not _fits_band(one, other, trial, scratch.band):
        if trial == limit:
            return False
        is_worth_filtering = trial == _FIRST_LIMIT and limit > _LEAST_FILTERED
        if is_worth_filtering and not _share_enough_grams(one, other, limit, scratch.gram_counts):
            return False
        trial = min(4 * trial, limit)
    return True
