"""Inverting texts' n-grams into postings, by a counting sort in which each thread has a run of the texts."""

import numpy as np

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel
from natmal.kernels.vectors.fetching import prefetch_item

_LOOK_AHEAD = 16  # n-grams


@kernel
def count_postings(features: Array, starts: Array, first_row: int, last_rows: Array, counts: Array) -> None:
    """Add each text to the counts of its n-grams. An n-gram that a text repeats is replaced by -1.

    ``last_rows`` holds the last text that had each n-gram, or -1.
    """
    last = len(features) - 1
    for text in range(len(starts) - 1):
        for at in range(starts[text], starts[text + 1]):
            coming = features[min(at + _LOOK_AHEAD, last)]
            prefetch_item(last_rows, coming)
            prefetch_item(counts, coming)
            ngram = np.uint32(features[at])
            if last_rows[ngram] == first_row + text:
                features[at] = -1
            else:
                last_rows[ngram] = first_row + text
                counts[ngram] += 1


@kernel
def write_postings(features: Array, starts: Array, first_row: int, places: Array, rows: Array) -> None:
    """Write each text's row at its n-grams' ``places`` in ``rows``, and move those on."""
    last = len(features) - 1
    for text in range(len(starts) - 1):
        for at in range(starts[text], starts[text + 1]):
            prefetch_item(places, max(features[min(at + 2 * _LOOK_AHEAD, last)], 0))
            prefetch_item(rows, places[max(features[min(at + _LOOK_AHEAD, last)], 0)])
            if features[at] >= 0:
                ngram = np.uint32(features[at])
                rows[np.uint64(places[ngram])] = first_row + text
                places[ngram] += 1
