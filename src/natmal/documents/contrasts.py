"""The statistics of a word that is commoner in some texts than in the rest.

Everywhere, ``inside`` of ``size`` texts have the word, and ``overall`` of ``total`` texts, which include those.
"""

import numpy as np

from natmal._support.arrays import Array

_FALSE_FINDINGS = 0.02  # the chance that anything at all is reported where there is nothing to find
_PRIOR_SHARE, _LEAST_PRIOR = 0.01, 0.5


def x_log_x(largest: int) -> Array:
    """A table of ``x * log(x)`` from zero up, which is several times quicker to look in than the function is."""
    counts = np.arange(largest + 1)
    return counts * np.log(np.maximum(counts, 1))


def likelihood_ratio(inside: Array, size: int, overall: Array, total: int, logs: Array) -> Array:
    """Dunning's G² statistic, or zero where the word is no commoner inside. ``logs`` is ``x_log_x(total)``."""
    outside, rest = overall - inside, total - size
    cells = (inside, size - inside, outside, rest - outside)
    margins = (size, rest, overall, total - overall)
    statistic = sum(logs[cell] for cell in cells) - sum(logs[margin] for margin in margins) + logs[total]
    return np.where(inside * total > overall * size, 2 * statistic, 0)


def are_significant(inside: Array, size: Array, overall: Array, total: int, tests: int) -> Array:
    """By Fisher's exact test, with Bonferroni's correction for all the ``tests`` from which these were picked."""
    from scipy.special import gammaln

    def log_ways(chosen: Array, among: Array | int) -> Array:
        return gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1)

    log_first_term = log_ways(inside, size) + log_ways(overall - inside, total - size) - log_ways(overall, total)
    # The tail's terms fall ever faster, so a geometric series bounds their sum, and closely where it is small.
    ratio = (size - inside) * (overall - inside) / ((inside + 1) * (total - size - overall + inside + 1))
    log_tail = log_first_term - np.log1p(-np.minimum(ratio, 1 - 1e-12))
    return (ratio < 1) & (log_tail < np.log(_FALSE_FINDINGS / max(tests, 1)))


def log_odds(inside: Array, size: Array, overall: Array, total: int) -> tuple[Array, Array]:
    """The log odds ratio and its standard error, with all the texts as an informative prior (Monroe et al. 2008)."""
    outside, rest = overall - inside, total - size
    prior_with = np.maximum(_PRIOR_SHARE * overall, _LEAST_PRIOR)
    prior_without = np.maximum(_PRIOR_SHARE * (total - overall), _LEAST_PRIOR)
    with_inside, without_inside = inside + prior_with, size - inside + prior_without
    with_outside, without_outside = outside + prior_with, rest - outside + prior_without
    difference = np.log(with_inside / without_inside) - np.log(with_outside / without_outside)
    return difference, np.sqrt(1 / with_inside + 1 / without_inside + 1 / with_outside + 1 / without_outside)
