"""Hashed n-gram features of whole texts, and their weighted sums."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.simd import Emitter, Index, Matrix, Row, vectorised
from natmal.kernels.text.hangul import FINALS, FIRST_SYLLABLE, INITIALS, LAST_SYLLABLE, VOWELS

WORDS, CHARACTERS, JAMO = range(3)  # the channels
SHORT_SHIFT = 3  # short n-grams have the first eighth of the buckets to themselves
BLOCK_WIDTH = 8

_SPACE = 32
_MIXER, _OTHER_MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
_ONE, _FOLD = np.uint64(1), np.uint64(29)
_LOOK_AHEAD = 8  # features


@helper
def _is_space(code: int) -> bool:
    """As ``str.isspace``."""
    if code <= _SPACE:
        return 9 <= code <= 13 or code >= 28
    if code < 0x2000:
        return code == 0x85 or code == 0xA0 or code == 0x1680
    return code <= 0x200A or code == 0x2028 or code == 0x2029 or code == 0x202F or code == 0x205F or code == 0x3000


@kernel
def space_words(codes: Array, jamo: Array, out: Array, starts: Array) -> None:
    """Write each of the texts, which end in a zero, as `` word word ``.

    Unless ``jamo`` is empty, it holds the initials, vowels and finals, in which syllables are then spelled out.
    """
    written = text = 0
    starts[0] = 0
    at_start = True
    for code in codes:
        if at_start:
            out[written] = _SPACE
            written += 1
            at_start = False
        if code == 0:
            if out[written - 1] != _SPACE or written == starts[text] + 1:
                out[written] = _SPACE
                written += 1
            text += 1
            starts[text] = written
            at_start = True
        elif len(jamo) and FIRST_SYLLABLE <= code <= LAST_SYLLABLE:
            number = np.int64(code) - FIRST_SYLLABLE
            out[written] = jamo[number // (VOWELS * FINALS)]
            out[written + 1] = jamo[INITIALS + number // FINALS % VOWELS]
            out[written + 2] = jamo[INITIALS + VOWELS + number % FINALS - 1]
            written += 2 + (number % FINALS > 0)
        elif not _is_space(code):
            out[written] = code
            written += 1
        elif out[written - 1] != _SPACE:
            out[written] = _SPACE
            written += 1


@helper
def _mixed(state: np.uint64, code: int) -> np.uint64:
    state = (state ^ np.uint64(code)) * _MIXER
    return state ^ (state >> _FOLD)


@kernel
def hash_without_spaces(codes: Array, out: Array) -> None:
    """A 64-bit hash of each of the texts, which end in a zero."""
    state, text = _MIXER, 0
    for code in codes:
        if code == 0:
            out[text] = state
            state, text = _MIXER, text + 1
        elif not _is_space(code):
            state = _mixed(state, code)


@helper
def _bucket(state: np.uint64, bits: int, short_apart: bool, is_short: bool) -> np.uint64:
    bucket = (state * _OTHER_MIXER) >> np.uint64(64 - bits)
    if not short_apart:
        return bucket
    if is_short:
        return bucket >> np.uint64(SHORT_SHIFT)
    short_buckets = _ONE << np.uint64(bits - SHORT_SHIFT)
    return bucket + short_buckets if bucket < short_buckets else bucket


@kernel
def extract(
    channels: tuple[Array, ...],
    text_starts: Array,
    lengths: Array,
    sides: int,
    bits: int,
    short_apart: bool,
    seen: Array,
    out: Array,
    out_starts: Array,
) -> None:
    """Write each example's distinct n-grams, as buckets below ``2**bits``.

    Each channel has the texts as ``space_words`` wrote them, a row of ``text_starts``, and a row of ``lengths``,
    which is (shortest, longest). Single words and one or two characters count as short.

    An example is ``sides`` texts in a row. An n-gram of the second text gets another bucket if the first has it too,
    which is most of what a pair's label rests on. ``seen`` is a zeroed hash table, a power of two long.
    """
    written = 0
    for example in range(len(out_starts) - 1):
        stamp = np.uint64(example + 1) * _OTHER_MIXER  # so that ``seen`` need not be cleared
        for channel in range(len(channels)):
            codes, starts = channels[channel], text_starts[channel]
            shortest, longest = lengths[channel, 0], lengths[channel, 1]
            over_words = channel == WORDS
            longest_short = 1 if over_words else 2 if channel == CHARACTERS else 0

            # The table's size follows this example alone, so that its features do not depend on its batch.
            size = starts[(example + 1) * sides] - starts[example * sides] + sides
            room = 64
            while room < min(8 * size * (longest - shortest + 1), len(seen)):
                room *= 2

            for side in range(sides):
                stop = starts[example * sides + side + 1]
                for first in range(starts[example * sides + side], stop):
                    if over_words and codes[first] != _SPACE:
                        continue
                    state = np.uint64(channel + 1) * _MIXER
                    length = 0
                    for at in range(first + over_words, stop):
                        code = codes[np.uint64(at)]
                        state = _mixed(state, code)
                        if over_words and code != _SPACE:
                            continue
                        length += 1
                        if length >= shortest:
                            slot = state & np.uint64(room - 1)
                            key = (state + stamp) << _ONE
                            mark = key | np.uint64(side)
                            variant = np.uint64(side * (1 + (seen[slot] == key)))
                            out[np.uint64(written)] = _bucket(
                                state + variant, bits, short_apart, length <= longest_short
                            )
                            written += seen[slot] != mark
                            seen[slot] = mark
                        if length >= longest:
                            break
        out_starts[example + 1] = written


@vectorised()
def _prefetch(emit: Emitter, values: Row, at: Index) -> None:
    values.prefetch(at, write=False)


@kernel
def count_buckets(buckets: Array, counts: Array) -> None:
    last = len(buckets) - 1
    for at in range(len(buckets)):
        _prefetch(counts, buckets[min(at + 4 * _LOOK_AHEAD, last)])
        counts[np.uint32(buckets[at])] += 1


@kernel
def group_by_stripe(buckets: Array, starts: Array, run: int, out: Array, out_starts: Array, places: Array) -> None:
    """Sort each example's buckets by stripe, and write where each stripe starts.

    Runs of ``2**run`` buckets go to the stripes in turn. ``places`` has an item for each; they are a power of two.
    """
    stripes = len(places)
    for example in range(len(starts) - 1):
        own = buckets[starts[example] : starts[example + 1]]
        places[:] = 0
        for bucket in own:
            places[np.uint64(bucket >> run & (stripes - 1))] += 1
        for stripe in range(stripes):
            at = example * stripes + stripe
            out_starts[at + 1] = out_starts[at] + places[stripe]
            places[stripe] = out_starts[at]
        for bucket in own:
            stripe = np.uint64(bucket >> run & (stripes - 1))
            out[np.uint64(places[stripe])] = bucket
            places[stripe] += 1


@kernel
def renumber(buckets: Array, starts: Array, number_of: Array, out: Array, out_starts: Array) -> int:
    """Replace buckets by their numbers, and drop those whose number is negative. Return how many are left."""
    written = 0
    last = len(buckets) - 1
    for example in range(len(starts) - 1):
        for at in range(starts[example], starts[example + 1]):
            _prefetch(number_of, buckets[min(at + 4 * _LOOK_AHEAD, last)])
            number = number_of[np.uint32(buckets[np.uint64(at)])]
            out[np.uint64(written)] = number
            written += number >= 0
        out_starts[example + 1] = written
    return written


@vectorised()
def _add_entries(emit: Emitter, out: Row, blocks: Row, weights: Matrix, start: Index, stop: Index) -> None:
    for entry in emit.loop(start, stop):
        column = blocks.index(entry) * BLOCK_WIDTH
        out.store(column, out.load(column, BLOCK_WIDTH) + weights[entry].load(0, BLOCK_WIDTH))


@vectorised()
def _prefetch_entry(emit: Emitter, blocks: Row, weights: Matrix, entry: Index) -> None:
    blocks.prefetch(entry, write=False)
    weights.flat().prefetch(entry * BLOCK_WIDTH, write=False)


@kernel
def sum_weights(buckets: Array, starts: Array, entry_starts: Array, blocks: Array, weights: Array, out: Array) -> None:
    """Add up the weights of each example's buckets.

    Bucket b has the entries from ``entry_starts[b]`` to ``entry_starts[b + 1]``, and each entry holds the weights of
    one block of eight columns.
    """
    last = len(buckets) - 1
    for example in range(len(starts) - 1):
        sums = out[example]
        for at in range(starts[example], starts[example + 1]):
            _prefetch(entry_starts, buckets[min(at + 3 * _LOOK_AHEAD, last)])
            _prefetch_entry(blocks, weights, entry_starts[np.uint32(buckets[min(at + _LOOK_AHEAD, last)])])
            bucket = np.uint32(buckets[at])
            _add_entries(sums, blocks, weights, entry_starts[bucket], entry_starts[bucket + 1])
