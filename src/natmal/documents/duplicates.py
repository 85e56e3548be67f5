"""Groups of near copies, without comparing all pairs.

Texts with the same letters and numbers are joined first. The others are sorted by each LSH band of their MinHash
signatures, which brings alike texts side by side, and an edit distance decides on each such pair. The few texts that
have found a partner are then cut into words and grouped again, so that only slips, and not other words, may differ.
"""

import itertools
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from natmal._support.arrays import Array, places_in, spans, starts_of
from natmal._support.parallel import ordered_map
from natmal.documents.copy_forms import bare_forms, figures_of, letters_with_roles, numbered
from natmal.documents.encoded_texts import EncodedTexts
from natmal.readers.in_memory import taken
from natmal.text import Tokenizer

if TYPE_CHECKING:
    from natmal.kernels.search.near_copies import Spellings

_TEXTS_AT_A_TIME, _PROPOSALS_AT_A_TIME = 8192, 1 << 15
_HASHES_IN_A_BAND, _HASH_BITS = 4, 16
_BANDS_FOR_A_HASH = 2
_NO_ROLES = np.zeros((0, 3), np.int32)


def _spellings(letters: Array, starts: Array, roles: Array, similarity: float) -> "Spellings":
    from natmal.kernels.search.edit_distance import EDIT
    from natmal.kernels.search.near_copies import Spellings

    limits = (EDIT * (1 - similarity) * np.diff(starts) + 1e-6).astype(np.int64)
    longest_slip = max(int(10 * (1 - similarity) + 1e-6), 1)
    return Spellings(letters, starts, limits, roles, longest_slip)


def _signatures(texts: "Spellings", salts: Array, rng: np.random.Generator, workers: int) -> Array:
    from natmal.kernels.search.near_copies import HASHES, min_hashes

    multipliers = rng.integers(1 << 32, size=HASHES, dtype=np.uint32) | 1
    signatures = np.empty((len(salts), HASHES), np.uint16)

    def fill(first: int) -> None:
        some = slice(first, first + _TEXTS_AT_A_TIME)
        lowest = np.empty(HASHES, np.uint32)
        min_hashes(texts.letters, texts.starts[first:], salts[some], multipliers, lowest, signatures[some])

    list(ordered_map(fill, range(0, len(signatures), _TEXTS_AT_A_TIME), workers))
    return signatures


def _pairs(texts: Array, partners: Array) -> tuple[Array, Array]:
    """Those of the texts that have a partner, and a number for each pair, which is the same from either side."""
    texts = texts[partners[texts] >= 0]
    others = partners[texts]
    return texts, np.minimum(texts, others) * len(partners) + np.maximum(texts, others)


def _grouped_once(texts: "Spellings", salts: Array, workers: int) -> tuple[Array, Array]:
    """For each text, the number of the first one in its group, and whether it is too far from that one."""
    from natmal.kernels.search.edit_distance import new_scratch
    from natmal.kernels.search.near_copies import HASHES, join_partners, mark_strays, propose_partners

    rng = np.random.default_rng(0)
    signatures = _signatures(texts, salts, rng, workers)

    def sorted_by(band: Array) -> tuple[Array, Array]:
        """The texts in the order of this band's hashes, and the first two hashes of each."""
        keys = signatures.take(band, axis=1).view(np.uint64).ravel()
        order = np.argsort(keys)
        return order, keys[order] >> np.uint64(2 * _HASH_BITS)

    def propose(order: Array, prefixes: Array, first: int) -> None:
        """Partners for some of the texts in this order, without those that have proved too far apart."""
        stop = first + _PROPOSALS_AT_A_TIME
        propose_partners(order[:stop], prefixes, first, signatures, texts, leaders, partners)
        proposing, pairs = _pairs(order[first:stop], partners)
        partners[proposing[places_in(too_far, pairs) >= 0]] = -1

    bands = np.concatenate([rng.permutation(HASHES) for _ in range(_BANDS_FOR_A_HASH)]).reshape(-1, _HASHES_IN_A_BAND)
    leaders, partners = np.arange(len(salts)), np.empty(len(salts), np.int64)
    scratch = new_scratch()
    too_far = np.zeros(0, np.int64)  # most bands would propose these pairs again
    for order, prefixes in ordered_map(sorted_by, bands, workers):
        list(ordered_map(partial(propose, order, prefixes), range(0, len(order), _PROPOSALS_AT_A_TIME), workers))
        join_partners(partners, texts, leaders, scratch)
        _, refused = _pairs(np.flatnonzero(partners >= 0), partners)
        too_far = np.sort(np.concatenate([too_far, np.sort(refused)]), kind="stable")  # merges the two sorted runs
    is_stray = np.empty(len(salts), bool)
    mark_strays(texts, leaders, scratch, is_stray)
    return leaders, is_stray


def _leaders(texts: "Spellings", salts: Array, workers: int) -> Array:
    """For each text, the number of the first one in its group. Strays are grouped again, among themselves."""
    leaders, waiting = np.arange(len(salts)), np.arange(len(salts))
    while len(waiting):
        starts, places = spans(texts.starts, waiting)
        some = texts._replace(
            letters=texts.letters[places], starts=starts, limits=texts.limits[waiting], roles=texts.roles[places]
        )
        found, is_stray = _grouped_once(some, salts[waiting], workers)
        leaders[waiting] = waiting[found]
        waiting = waiting[is_stray]
    return leaders


def _in_company(leaders: Array) -> Array:
    return np.bincount(leaders)[leaders] > 1


def duplicate_groups(texts: EncodedTexts, similarity: float, tagger: Tokenizer, workers: int) -> list[list[int]]:
    """The rows of each group of two or more, in the order of the groups' first rows. Blank texts are in none."""
    forms = bare_forms(texts, workers)
    figures = numbered([figures_of(text) for text in texts]).astype(np.uint64)
    _, first_rows, kinds = np.unique(forms.hashes + figures, return_index=True, return_inverse=True)
    is_first = first_rows[kinds] == np.arange(len(texts))
    distinct = np.flatnonzero(is_first)
    salts = figures[distinct] << np.uint64(32)  # clear of the code points

    lengths = np.diff(forms.starts)
    letters = forms.letters[np.repeat(is_first, lengths)]
    by_spelling = _spellings(letters, starts_of(lengths[distinct]), _NO_ROLES, similarity)
    is_candidate = _in_company(_grouped_once(by_spelling, salts, workers)[0])
    candidates = distinct[is_candidate]
    by_words = _spellings(*letters_with_roles(taken(texts, candidates), tagger, workers), similarity)
    leader_of = np.arange(len(texts))
    has_letters = np.diff(by_words.starts) > 0
    leader_of[candidates] = np.where(
        has_letters, candidates[_leaders(by_words, salts[is_candidate], workers)], candidates
    )

    groups = leader_of[first_rows[kinds]]
    rows = np.array([row for row in np.flatnonzero(_in_company(groups)) if texts[row].strip()], np.int64)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    bounds = np.flatnonzero(np.diff(groups[rows], prepend=-1, append=-1))
    return [rows[start:stop].tolist() for start, stop in itertools.pairwise(bounds.tolist())]
