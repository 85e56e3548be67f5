"""How often each word is kept in the text, and drawn as a negative."""

import numpy as np

from natmal._support.arrays import Array


def keep_chances(counts: Array, total: int, sample: float) -> Array:
    """word2vec's subsampling, in a text of ``total`` tokens. A ``sample`` of one or more is a count, not a share."""
    if not sample:
        return np.ones(len(counts))
    threshold = sample * total if sample < 1 else int(sample * (3 + np.sqrt(5)) / 2)
    ratio = max(threshold, 1e-9) / np.maximum(counts, 1)
    return np.where(counts > 0, np.minimum(np.sqrt(ratio) + ratio, 1.0), 1.0)


def noise_distribution(counts: Array, exponent: float) -> Array:
    """A word with no count, such as one from a vector file that the corpus lacks, is never drawn."""
    mass = np.maximum(counts, 1).astype(np.float64) ** exponent * ((counts > 0) | ~counts.any())
    return mass / mass.sum()


def alias_table(chances: Array) -> Array:
    from natmal.kernels.sampling import fill_alias

    table = np.zeros((len(chances), 2), np.uint32)
    fill_alias(chances * len(chances), np.argsort(-chances, kind="stable"), table)
    return table


class Noise:
    """The alias table of negatives, kept for as long as the counts stay the same."""

    def __init__(self) -> None:
        self._counts, self._exponent, self._table = np.zeros(0), 0.0, np.zeros((0, 2), np.uint32)

    def table(self, counts: Array, exponent: float) -> Array:
        if exponent != self._exponent or not np.array_equal(counts, self._counts):
            self._table = alias_table(noise_distribution(counts, exponent))
            self._counts, self._exponent = counts.copy(), exponent
        return self._table
