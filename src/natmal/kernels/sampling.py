"""Every random choice of a batch, made before training on it: kept words, windows and negatives."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.fetching import prefetch_row
from natmal.kernels.jit import helper, kernel
from natmal.kernels.records import SENTENCE_END, Windows

_AHEAD = 24  # look-ups that are on their way from memory
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)


@helper
def _random(seed: np.uint64, counter: int) -> np.uint64:
    """SplitMix64's output for a counter. With no state to carry, draws overlap in the processor."""
    z = seed + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def _below(bits: np.uint64, limit: int) -> np.int64:
    return np.int64(((bits >> _HALF) * np.uint64(limit)) >> _HALF)


@helper
def _count_cover(first: Array, last: Array, seen: Array) -> None:
    for i in range(len(first) + 1):
        seen[i] = 0
    for i in range(len(first)):
        seen[np.uint32(first[i])] += 1
    for i in range(len(first)):
        seen[np.uint32(last[i] + 1)] -= 1
    covering = 0
    for i in range(len(first)):
        covering += seen[i]
        seen[i] = covering - 1


@kernel
def plan_windows(
    tokens: Array, lookup: Array, window: int, shrink: bool, seed: np.uint64, windows: Windows
) -> tuple[int, int]:
    """Fill ``windows``; return the number of positions and the widest reach among them.

    ``lookup[token]`` is (word, chance of keeping it in units of 2**-31); unknown tokens have no chance.
    ``tokens`` ends with SENTENCE_END.
    """
    words, first, last, seen = windows
    count = begin = widest = 0
    for at in range(len(tokens)):
        if tokens[at] == SENTENCE_END:
            for i in range(max(begin, count - window), count):
                last[i] = min(last[i], count - 1)
            widest, begin = max(widest, min(window, count - begin - 1)), count
            continue
        prefetch_row(lookup, tokens[min(at + _AHEAD, len(tokens) - 1)])
        bits, token, place = _random(seed, at), np.uint32(tokens[at]), np.uint64(count)
        reach = window - _below(bits, window * shrink)
        words[place] = lookup[token, 0]
        first[place], last[place] = max(begin, count - reach), min(count + reach, len(tokens))
        count += (bits & _LOW) >> np.uint64(1) < lookup[token, 1]
    _count_cover(first[:count], last, seen)
    return count, widest


@kernel
def draw(out: Array, alias: Array, seed: np.uint64) -> None:
    """The last item of ``out`` is spare: a choice of place, unlike a choice of value, never becomes a branch."""
    for i in range(len(out) - 1):
        prefetch_row(alias, _below(_random(seed, i + _AHEAD), len(alias)))
        bits = _random(seed, i)
        column = out[i] = np.uint64(_below(bits, len(alias)))
        out[np.uint64(i + ((bits & _LOW) < alias[column, 0]))] = alias[column, 1]


@kernel
def fill_alias(mass: Array, order: Array, alias: Array) -> None:
    """Walker's alias table: ``alias[i]`` is (chance of keeping column i in units of 2**-32, the other word).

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
