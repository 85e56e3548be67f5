"""Every random choice of a batch, made before training on it: kept words, windows and negatives."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.vectors.fetching import prefetch_row
from natmal.kernels.vectors.records import SENTENCE_END, Windows

_AHEAD = 24  # look-ups that are on their way from memory
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)


@helper
def random_bits(seed: np.uint64, counter: int) -> np.uint64:
    """SplitMix64's output for a counter. With no state to carry, draws overlap in the processor."""
    z = seed + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def _below(bits: np.uint64, limit: int) -> np.int64:
    """A number under ``limit``, from the high half of the bits."""
    return np.int64(((bits >> _HALF) * np.uint64(limit)) >> _HALF)


@kernel
def plan_windows(
    tokens: Array, lookup: Array, window: int, shrink: bool, seed: np.uint64, windows: Windows
) -> tuple[int, int]:
    """Fill ``windows`` but for the coverage; return the number of positions and the widest reach among them.

    ``lookup[token]`` is (word, probability of keeping it in units of 2**-31), which is zero for an unknown token.
    ``tokens`` ends with SENTENCE_END.
    """
    words, first, last, sentence, _ = windows
    count = begin = widest = sentences = 0
    for at in range(len(tokens)):
        if tokens[at] == SENTENCE_END:
            for position in range(max(begin, count - window), count):
                last[np.uint64(position)] = min(last[np.uint64(position)], count - 1)
            widest = max(widest, min(window, count - begin - 1))
            begin, sentences = count, sentences + 1
            continue
        prefetch_row(lookup, tokens[np.uint64(min(at + _AHEAD, len(tokens) - 1))])
        bits, token, place = random_bits(seed, at), np.uint32(tokens[at]), np.uint64(count)
        reach = window - _below(bits, window * shrink)
        # Every token is written, and one that is not kept is overwritten: a branch here could not be predicted.
        words[place], sentence[place] = lookup[token, 0], sentences
        first[place], last[place] = max(begin, count - reach), min(count + reach, len(tokens))
        count += (bits & _LOW) >> np.uint64(1) < lookup[token, 1]
    return count, widest


@kernel
def count_coverage(first: Array, last: Array, coverage: Array) -> int:
    """For each position, count the other windows that hold it; return the sum. ``coverage`` has one spare item."""
    coverage[:] = 0
    for start in first:
        coverage[np.uint32(start)] += 1
    for end in last:
        coverage[np.uint32(end + 1)] -= 1
    open_windows = total = 0
    for position in range(len(first)):
        open_windows += coverage[position]
        coverage[position] = open_windows - 1
        total += open_windows - 1
    return total


@kernel
def mean_repeats(words: Array, block: int) -> float:
    """How many of the other positions in its block have a position's word, on average over the whole blocks."""
    positions = len(words) // block * block
    equal_pairs = 0
    for position in range(positions):
        for earlier in range(position - position % block, position):
            equal_pairs += words[earlier] == words[position]
    return 2 * equal_pairs / max(positions, 1)


@kernel
def draw_negatives(out: Array, alias: Array, seed: np.uint64) -> None:
    """Draw words from an alias table into all of ``out`` but its last item, which is spare."""
    for i in range(len(out) - 1):
        bits = random_bits(seed, i)
        column = np.uint64(_below(bits, len(alias)))
        keeps_column = (bits & _LOW) < alias[column, 0]
        # The other word either replaces the column or lands behind it. A choice of value would become a branch.
        out[i] = column
        out[np.uint64(i + keeps_column)] = alias[column, 1]


@kernel
def fill_alias(mass: Array, order: Array, alias: Array) -> None:
    """Walker's alias table: ``alias[i]`` is (probability of keeping column i in units of 2**-32, the other word).

    ``mass`` has mean one and is used up; ``order`` sorts it from large to small.
    """
    donor, needy = 0, len(order) - 1
    spent = 0  # donors before this one have fallen under one, and are topped up in their turn
    while donor <= needy:
        if spent < donor:
            column = order[spent]
            spent += 1
        elif donor < needy:
            column = order[needy]
            needy -= 1
        else:
            break
        giver = order[donor]
        alias[column, 0], alias[column, 1] = min(max(mass[column], 0.0) * 2.0**32, 2.0**32 - 1), giver
        mass[giver] -= 1.0 - mass[column]
        if mass[giver] < 1.0 and donor < needy:
            donor += 1
    alias[order[donor], 0], alias[order[donor], 1] = 0, order[donor]
