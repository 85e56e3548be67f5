"""Hashed n-gram features of whole texts, for the linear classifier."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel

_SPACE = 32
_MIXER, _OTHER_MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
_ONE, _FOLD = np.uint64(1), np.uint64(29)


@kernel
def extract(
    codes: Array, all_starts: Array, lengths: Array, sides: int, bits: int, seen: Array, out: Array, out_starts: Array
) -> None:
    """Write each example's distinct features, as buckets below ``2**bits``.

    ``codes`` holds all the texts once for each row of ``lengths``, which is (shortest, longest): first for n-grams of
    words, and then for those of characters. A text is `` word word `` and one closing character.

    An example is ``sides`` texts in a row; the second's n-grams get different features when the first has them too,
    which is most of what a pair's label rests on. ``seen`` is zeroed scratch space, a power of two long.
    """
    written, examples = 0, len(out_starts) - 1
    for example in range(examples):
        for number in range(len(lengths)):
            starts, shortest, longest = all_starts[number * examples * sides :], lengths[number, 0], lengths[number, 1]
            over_words = number == 0
            room = 64  # by this example's length alone, so that its features do not depend on its batch
            while room < 8 * (starts[(example + 1) * sides] - starts[example * sides]) * (
                longest - shortest + 1
            ) and room < len(seen):
                room *= 2
            stamp = np.uint64(example + 1) * _OTHER_MIXER
            for side in range(sides):
                stop = starts[example * sides + side + 1] - 1
                for first in range(starts[example * sides + side], stop):
                    if over_words and codes[first] != _SPACE:
                        continue
                    state, length = np.uint64(number + 1) * _MIXER, 0
                    for at in range(first + over_words, stop):
                        code = codes[np.uint64(at)]
                        state = (state ^ np.uint64(code)) * _MIXER
                        state ^= state >> _FOLD
                        if over_words and code != _SPACE:
                            continue
                        length += 1
                        if length >= shortest:
                            slot, key = state & np.uint64(room - 1), (state + stamp) << _ONE
                            in_first, mark = seen[slot] == key, key | np.uint64(side)
                            variant = np.uint64(side * (1 + in_first))
                            out[np.uint64(written)] = ((state + variant) * _OTHER_MIXER) >> np.uint64(64 - bits)
                            written += seen[slot] != mark
                            seen[slot] = mark
                        if length >= longest:
                            break
        out_starts[example + 1] = written


@kernel
def renumber(features: Array, starts: Array, row_of: Array) -> int:
    """In place, replace buckets by their rows and drop those without one; return how many are left."""
    written = start = 0
    for example in range(1, len(starts)):
        for at in range(start, starts[example]):
            row = row_of[np.uint32(features[np.uint64(at)])]
            features[np.uint64(written)] = row
            written += row >= 0
        start, starts[example] = starts[example], written
    return written


@kernel
def count_by_label(features: Array, starts: Array, labels: Array, label_starts: Array, counts: Array) -> None:
    for example in range(len(starts) - 1):
        for label in labels[label_starts[example] : label_starts[example + 1]]:
            for row in features[starts[example] : starts[example + 1]]:
                counts[np.uint32(row), label] += 1
