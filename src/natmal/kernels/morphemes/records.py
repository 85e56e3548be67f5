"""The arrays that the morpheme kernels take. Importing this module does not load Numba.

They work on *marked text*: UTF-8 lines, each made of pieces that are analysed on their own. A piece ends at a newline
or at PIECE_END, and so does the whole text. A piece that needs no analysis is written as GIVEN, its part of speech, a
comma and its tokens. Neither mark can occur in UTF-8.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array

# A named tuple's fields as a plain tuple. Numba takes longer to accept a named one than to cut a short text.
Fields = tuple[Any, ...]

NEWLINE, COMMA = ord("\n"), ord(",")
GIVEN, PIECE_END = 0xFE, 0xFF

# Bits of the table of character traits, which has an item for each code point below U+10000.
WHITESPACE = 1  # as ``str.split`` has it
ORDINARY = 2  # a line of such characters is marked text as it stands
FOLDED = 4  # ``auto`` changes it, and it is not one of A to Z
BLANK = 8  # no whitespace, but drawn as such

SYLLABLE_BYTES = 3
NO_ROOM = -1  # the scratch space is too small
OUTPUT_FULL = -2

# Analysers slow down on a long stretch without a space, and on a very long text, so both are divided.
LONGEST_RUN, LONGEST_PIECE = 500, 20_000  # characters

# A dictionary entry, as MeCab stores it. ``features`` is where its comma-separated description starts. The
# last field is unused in MeCab's files; a user word's is taken off its cost, except inside a longer dictionary word.
ENTRY = np.dtype(
    [("left_id", "<u2"), ("right_id", "<u2"), ("pos_id", "<u2"), ("cost", "<i2"), ("features", "<u4"), ("bonus", "<u4")]
)

UNUSED_COST = (1 << 15) - 1  # in the corrected dictionary, marks an entry that is never right
NOUN_WEIGHT_UNIT = 128  # the cost that a weight of one stands for

# Of an item of ``character_classes``.
SPACE_CLASS, MAIN_CLASS_SHIFT = 1 << 1, 18


class Kind(IntEnum):
    """The corrected dictionary's main classes of characters. Each is also the number of an entry in ``extra``."""

    SYMBOL = 0
    QUOTE = 1
    OPENING = 2
    CLOSING = 3
    COMMA = 4
    ELLIPSIS = 5
    STOP = 6
    CONSONANT = 7
    VOWEL = 8
    HANJA = 9  # a Chinese character that Korean nouns are written with
    HAN = 10  # any other
    DIGIT = 11
    LETTER = 12
    MARK = 13
    SYLLABLE = 14
    OPEN_NOUN = 15  # no character's: an unknown noun that ends in a vowel
    CLOSED_NOUN = 16  # one that ends in a consonant


# A slot of a double-array trie. From state ``s``, byte ``x`` leads to slot ``s + x + 1`` if that slot's ``check`` is
# ``s``, and its ``base`` is the next state. A word ends at ``s`` if slot ``s`` passes the same check with a negative
# ``base``; then ``~base`` is its first entry's number times 256, plus how many entries it has.
TRIE_SLOT = np.dtype([("base", "<i4"), ("check", "<u4")])

# A walk down a trie from the byte ``begin`` of the text.
WALK = np.dtype([("begin", "u4"), ("state", "u4")])

# A word that a walk found. ``next`` is the word found before it from the same byte.
MATCH = np.dtype([("entries", "u4"), ("end", "u4"), ("next", "u4"), ("is_extra", "u4")])

# A candidate word in the lattice. ``previous`` is its best left neighbour, and ``next`` another node with its end.
# Its rank holds the cost of the best path through it in the high half, and its own inverted number in the low half.
# So one ``min`` finds the cheapest neighbour, says which it is, and gives a tie to the newest, as MeCab does.
COST_SHIFT = 32
NUMBER_MASK = (1 << COST_SHIFT) - 1
NODE = np.dtype(
    [
        ("rank", "i8"),
        ("right_id", "u4"),
        ("next", "u4"),
        ("left_id", "u4"),
        ("previous", "u4"),
        ("entry", "u4"),
        ("begin", "u4"),
    ]
)

# A word of the best path. Its features start at byte ``features`` of the array that ``source`` names.
# Unless ``stem`` is 0, it is where a predicate's real stem and tag start in the stem model's ``names``.
MORPHEME = np.dtype([("begin", "u4"), ("end", "u4"), ("features", "u4"), ("source", "u4"), ("stem", "u4")])
IN_SYSTEM, IN_EXTRA, IN_TEXT, LINE_END = range(4)


MOST_FEATURES = 36  # of one unknown noun, or of one predicate's context


class Lexicon(NamedTuple):
    """Words, and the entries of each."""

    trie: Array
    entries: Array
    features: Array  # uint8


class Dictionary(NamedTuple):
    """Everything that decides an analysis."""

    system: Lexicon
    extra: Lexicon  # an entry for the unknown words of each character class, then any added words
    connections: Array  # int16: the cost from a right id to a left id, at [right id, left id]
    margins: Array  # uint8, for each pair of right ids: bounds on the connections, which the search fills in
    character_classes: Array  # uint32, for each code point below U+10000
    space_penalties: Array  # int32, for each part-of-speech id
    # The rest is empty or 0 unless the dictionary has natmal's corrections.
    noun_weights: Array  # sparse weights for the spelling of unknown nouns
    spaced_left_ids: int  # added to the left id of a word that follows a space
    beam: int  # a node that trails the cheapest by more is dropped


class StemModel(NamedTuple):
    """Which verb or adjective a form belongs to, where the words around it must tell."""

    forms: Array  # uint32: the sorted hashes of the forms
    starts: Array  # uint32: form i's stems are ``choices[starts[i] : starts[i + 1]]``
    choices: Array  # uint32: places in ``names``
    names: Array  # uint8: such as ``걷/VV/``
    weights: Array  # sparse weights for each stem in each context


class Lattice(NamedTuple):
    """One thread's scratch space. Number 0 stands for no match and for no node."""

    walks: Array
    matches: Array
    nodes: Array
    last_match: Array  # uint32: the newest match that begins at each byte
    last_node: Array  # uint32: the newest node that ends at each byte
    features: Array  # uint32: hashes


class Style(NamedTuple):
    """Which morphemes become tokens, and how they are written."""

    keep: Array  # uint8: prefixes of parts of speech, each followed by a comma; none keeps all
    drop: Array
    separator: int  # the byte between a token and its part of speech; 0 leaves the part of speech out
    dictionary_forms: bool

    @property
    def needs_tags(self) -> bool:
        """Whether anything depends on parts of speech."""
        return bool(self.separator or self.dictionary_forms or len(self.keep) or len(self.drop))
