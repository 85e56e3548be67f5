"""MinHash signatures, and the joining of the texts that they bring together if those are near copies."""

from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.search.edit_distance import HALF_EDIT, Scratch, is_within
from natmal.kernels.search.slips import differ_by_slips

HASHES = 64

_NEIGHBOURS = 6
_SHINGLE_WEIGHT = 4  # a syllable or ideograph weighs two, and a letter of an alphabet one
_FIRST_IDEOGRAPH = 0x2E80
_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Spellings(NamedTuple):
    """Text i is ``letters[starts[i] : starts[i + 1]]``, as code points."""

    letters: Array
    starts: Array
    limits: Array  # the half edits by which a copy of each text may differ
    roles: Array  # a row for each letter, as ``differ_by_slips`` takes them; with no rows, any edit is a slip
    longest_slip: int


@kernel
def min_hashes(
    letters: Array, starts: Array, salts: Array, multipliers: Array, lowest: Array, signatures: Array
) -> None:
    """For each text and each of the odd ``multipliers``, 16 bits of the lowest hash among the text's shingles.

    Shingles run over both ends of a text, so that an edit there changes no more of them than one in the middle.
    Texts with different ``salts`` share no shingle.
    """
    for text in range(len(signatures)):
        start, stop = starts[text], starts[text + 1]
        lowest[:] = 0xFFFFFFFF
        for first in range(start - 1, stop):
            state, weight, at = _MIXER ^ salts[text], 0, first
            while weight < _SHINGLE_WEIGHT and at <= stop:
                letter = letters[at] if start <= at < stop else _FIRST_IDEOGRAPH
                state = (state ^ np.uint64(letter)) * _MIXER
                state ^= state >> _HALF
                weight += 2 if letter >= _FIRST_IDEOGRAPH else 1
                at += 1
            shingle = np.uint32(state)
            for each in range(HASHES):
                lowest[each] = min(lowest[each], np.uint32(shingle * multipliers[each]))
        for each in range(HASHES):
            signatures[text, each] = lowest[each] >> 8  # the highest bits of a minimum are mostly zero


@helper
def _length(starts: Array, text: int) -> int:
    return starts[text + 1] - starts[text]


@helper
def _are_copies(texts: Spellings, text: int, other: int, limit: int, scratch: Scratch) -> bool:
    letters, starts, roles = texts.letters, texts.starts, texts.roles
    one, two = slice(starts[text], starts[text + 1]), slice(starts[other], starts[other + 1])
    if len(roles) and not differ_by_slips(letters[one], roles[one], letters[two], roles[two], texts.longest_slip):
        return False
    return is_within(letters[one], letters[two], limit, scratch)


@helper
def _leader(parents: Array, text: int) -> int:
    while parents[text] != text:
        parents[text] = parents[parents[text]]
        text = parents[text]
    return text


@kernel
def propose_partners(
    order: Array, prefixes: Array, first: int, signatures: Array, texts: Spellings, leaders: Array, partners: Array
) -> None:
    """For each text of ``order[first:]``, the one with the most hashes in common of the few before it; or -1.

    Only a text with the same prefix, in another group and of about the same length can be a partner.
    """
    starts, limits = texts.starts, texts.limits
    for place in range(first, len(order)):
        text = order[place]
        partner, most_shared = -1, HASHES // 4
        for earlier in range(place - 1, max(place - _NEIGHBOURS, 0) - 1, -1):
            if prefixes[earlier] != prefixes[place]:
                break
            other = order[earlier]
            if HALF_EDIT * abs(_length(starts, text) - _length(starts, other)) > max(limits[text], limits[other]):
                continue
            shared = 0
            for each in range(HASHES):
                shared += signatures[text, each] == signatures[other, each]
            if shared > most_shared and leaders[text] != leaders[other]:
                partner, most_shared = other, shared
        partners[text] = partner


@kernel
def join_partners(partners: Array, texts: Spellings, leaders: Array, scratch: Scratch) -> None:
    """Join the groups of partners that are near copies. Afterwards ``leaders`` has the first text of each one's group.

    The groups' first texts must be within twice the limit too, or small steps would chain unlike texts together.
    Only the partners that proved too far apart are left in ``partners``.
    """
    for text in range(len(partners)):
        other = partners[text]
        if other < 0:
            continue
        leader, other_leader = _leader(leaders, text), _leader(leaders, other)
        limit = max(texts.limits[text], texts.limits[other])
        if leader != other_leader and not _are_copies(texts, text, other, limit, scratch):
            continue
        partners[text] = -1
        if leader != other_leader and _are_copies(texts, leader, other_leader, 2 * limit, scratch):
            leaders[max(leader, other_leader)] = min(leader, other_leader)
    for text in range(len(leaders)):
        leaders[text] = leaders[leaders[text]]


@kernel
def mark_strays(texts: Spellings, leaders: Array, scratch: Scratch, is_stray: Array) -> None:
    """Mark the texts that joining has put with a first text of which they are no copy, even at twice the limit."""
    for text, leader in enumerate(leaders):
        limit = 2 * max(texts.limits[text], texts.limits[leader])
        is_stray[text] = leader != text and not _are_copies(texts, text, leader, limit, scratch)
