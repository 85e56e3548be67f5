"""MeCab's search for the cheapest way to cut text into dictionary words (Viterbi's algorithm).

A path's cost is the sum of its words' costs, the connection costs between neighbours, and a penalty for each particle
or ending that follows a space. With mecab-ko-dic as it is, the result is mecab-ko's in every detail, including how ties
are broken.
"""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.morphemes.candidates import add_candidates, after_spaces
from natmal.kernels.morphemes.matches import either, find_matches
from natmal.kernels.morphemes.records import (
    COMMA,
    COST_SHIFT,
    GIVEN,
    IN_EXTRA,
    IN_SYSTEM,
    IN_TEXT,
    LINE_END,
    NEWLINE,
    NO_ROOM,
    NUMBER_MASK,
    OUTPUT_FULL,
    PIECE_END,
    Dictionary,
    Fields,
    Lattice,
    Lexicon,
)
from natmal.kernels.text.utf8 import byte_at, character_at

_WINDOW = 512  # bytes of text whose words are looked up together
_MARGIN_UNIT = 128  # so that the widest difference between two connection costs fits in a byte
_WORST_RANK = (1 << 63) - 1


@helper
def _piece_end(text: Array, at: int) -> int:
    while byte_at(text, at) != NEWLINE and byte_at(text, at) != PIECE_END:
        at += 1
    return at


@helper
def _link(node: np.record, best: int) -> None:
    node.rank += best & ~NUMBER_MASK
    node.previous = ~best & NUMBER_MASK


@helper
def _margin(dictionary: Dictionary, leader: int, rival: int) -> int:
    """At least the most by which right id ``rival`` connects more cheaply than ``leader`` to any left id.

    Each is worked out when first needed. Threads share the table without a lock, since all would write the same byte.
    """
    stored = np.int64(dictionary.margins[leader, rival])
    if not stored:
        from_leader, from_rival = dictionary.connections[leader], dictionary.connections[rival]
        most = np.int16(0)
        for left_id in range(len(from_leader)):
            most = max(most, np.int16(from_leader[left_id] - from_rival[left_id]))
        stored = 1 + (most + _MARGIN_UNIT - 1) // _MARGIN_UNIT
        dictionary.margins[leader, rival] = stored
    return (stored - 1) * _MARGIN_UNIT


@helper
def _contenders(dictionary: Dictionary, nodes: Array, head: int) -> int:
    """Unlink the nodes of one end that cannot be on the best path, and return the list's new head.

    A node is out if it trails the cheapest by more than any connection could make up. That is two in three. A
    dictionary with a beam takes that for the bound.
    """
    best, number = _WORST_RANK, head
    while number:
        best = min(best, nodes[number].rank)
        number = nodes[number].next
    leader = nodes[~best & NUMBER_MASK].right_id
    number, head = head, np.uint32(0)
    while number:
        node = nodes[number]
        lag = (node.rank >> COST_SHIFT) - (best >> COST_SHIFT)
        following, node.next = node.next, head
        margin = dictionary.beam or _margin(dictionary, leader, node.right_id)
        head = either(lag <= margin, number, head)
        number = following
    return head


@helper
def _connect(dictionary: Dictionary, nodes: Array, contenders: int, first: int, count: int) -> None:
    """Give each node from ``first`` on its best left neighbour. Four share each pass over the neighbours."""
    for spare in range(3):
        nodes[np.uint64(count + spare)].left_id = 0
    for number in range(first, count, 4):
        a, b = nodes[np.uint64(number)], nodes[np.uint64(number + 1)]
        c, d = nodes[np.uint64(number + 2)], nodes[np.uint64(number + 3)]
        best_a = best_b = best_c = best_d = _WORST_RANK
        neighbour = contenders
        while neighbour:
            rank, costs = nodes[neighbour].rank, dictionary.connections[nodes[neighbour].right_id]
            best_a = min(best_a, rank + (costs[a.left_id] << COST_SHIFT))
            best_b = min(best_b, rank + (costs[b.left_id] << COST_SHIFT))
            best_c = min(best_c, rank + (costs[c.left_id] << COST_SHIFT))
            best_d = min(best_d, rank + (costs[d.left_id] << COST_SHIFT))
            neighbour = nodes[neighbour].next
        _link(a, best_a)
        _link(b, best_b)
        _link(c, best_c)
        _link(d, best_d)


@helper
def _best_path(text: Array, dictionary: Dictionary, lattice: Lattice, start: int, stop: int) -> tuple[int, int]:
    """Build the lattice of ``text[start:stop]``. Returns the node that closes it, and where the last word ends."""
    nodes, last_node = lattice.nodes, lattice.last_node
    opening = nodes[1]  # the text's start and end both have id 0
    opening.rank, opening.right_id, opening.next = NUMBER_MASK - 1, 0, 0
    last_node[start], count = 1, 2
    following, reach = start, 0
    while following < stop:
        position = following
        following += character_at(text, position)[1]
        neighbours = last_node[np.uint64(position)]
        if not neighbours:
            continue
        begin = after_spaces(text, dictionary, position, stop)
        if begin == stop:
            continue
        neighbours = _contenders(dictionary, nodes, neighbours)
        spaced = begin > position or (position == start and dictionary.spaced_left_ids != 0)
        first = count
        count, reach = add_candidates(text, dictionary, lattice, count, begin, stop, spaced, reach)
        if count == NO_ROOM:
            return NO_ROOM, 0
        _connect(dictionary, nodes, neighbours, first, count)

    end = stop
    while not last_node[end]:
        end -= 1
    nodes[count].rank, nodes[count].left_id = 0, 0
    _connect(dictionary, nodes, last_node[end], count, count + 1)
    return count, end


@helper
def _write(morpheme: np.record, begin: int, end: int, features: int, source: int) -> None:
    morpheme.begin, morpheme.end, morpheme.features, morpheme.source = begin, end, features, source
    morpheme.stem = 0


@helper
def _write_path(dictionary: Dictionary, nodes: Array, closing: int, end: int, offset: int, out: Array) -> int:
    """Write the words that lead to the closing node, and return how many there are.

    A word is taken to end where the next begins, so it includes any spaces that follow it.
    """
    count, number = 0, nodes[closing].previous
    while number != 1:
        count, number = count + 1, nodes[number].previous
    number = nodes[closing].previous
    for place in range(count - 1, -1, -1):
        node = nodes[number]
        is_extra = node.entry & 1
        entries = dictionary.extra.entries if is_extra else dictionary.system.entries
        source = IN_EXTRA if is_extra else IN_SYSTEM
        _write(out[place], offset + node.begin, offset + end, entries[node.entry >> 1].features, source)
        end, number = np.int64(node.begin), node.previous
    return count


@kernel
def search(text: Array, system: Fields, extra: Fields, tables: Fields, scratch: Fields, out: Array) -> int:
    """Write the morphemes of marked text to ``out``. A place for each byte is always enough.

    ``system``, ``extra`` and ``tables`` make up a Dictionary, and ``scratch`` a Lattice. Returns how many morphemes
    there are, NO_ROOM if the lattice is too small, or OUTPUT_FULL.
    """
    dictionary = Dictionary(Lexicon(*system), Lexicon(*extra), *tables)
    lattice = Lattice(*scratch)
    written = offset = 0
    while offset < len(text):
        window = text[offset : _piece_end(text, min(offset + _WINDOW, len(text) - 1)) + 1]
        if written + len(window) > len(out):
            return OUTPUT_FULL
        if not find_matches(window, dictionary, lattice):
            return NO_ROOM

        start = 0
        while start < len(window):
            stop = _piece_end(window, start)
            if window[start] == GIVEN:
                comma = start
                while window[comma] != COMMA:
                    comma += 1
                _write(out[written], offset + comma + 1, offset + stop, offset + start + 1, IN_TEXT)
                written += 1
            else:
                closing, end = _best_path(window, dictionary, lattice, start, stop)
                if closing == NO_ROOM:
                    return NO_ROOM
                written += _write_path(dictionary, lattice.nodes, closing, end, offset, out[written:])
            if window[stop] == NEWLINE:
                _write(out[written], 0, 0, 0, LINE_END)
                written += 1
            start = stop + 1
        offset += len(window)
    return written
