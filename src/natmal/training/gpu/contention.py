"""How many tiles are trained at once, and how much that shortens the steps of frequent words.

Tiles that are in flight together work their updates out from the same old weights. A row's contention is the number of
such updates that it can expect, times the curvature of the loss. Where the rate times that exceeds one, their sum
would overshoot, and the kernels divide the row's steps by it.
"""

from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array, owners
from natmal.corpus.encoded import Corpus
from natmal.kernels.gpu.records import TILE
from natmal.training.lookup_tables import Tables
from natmal.training.merging import kept_counts
from natmal.training.plans import Objective, weighted_median_count

_CURVATURE = 0.3  # on an H100, 0.03 diverged and 1 lost accuracy
_PROGRAMS_FOR_A_MULTIPROCESSOR = 2  # their registers leave no room for a third
_BUSY_ROWS_IN_A_BAG = 3  # roughly; they move together, so their overshoots add up
_FEWEST_WAVES = 512  # in an epoch; a wave is a tile for each program


class Contention(NamedTuple):
    programs: int  # tiles in flight
    inputs: Array  # for each row of the input matrix
    outputs: Array


def cbow_lead(tables: Tables) -> float:
    """How much of the change to a target's row its neighbours see in the same step.

    In word2vec each update meets rows that the ones before it have moved, which draws words that occur together closer.
    A tile's updates all meet the old rows, and the lead makes up for that. What composed words have in common is the
    same shared rows, which it would lengthen without end.
    """
    return 1.0 if tables.one_row_per_word else 0.0


def _noise_probabilities(alias: Array) -> Array:
    """The distribution that an alias table holds."""
    kept = alias[:, 0] / 2**32
    return (kept + np.bincount(alias[:, 1], 1 - kept, len(alias))) / len(alias)


def plan_contention(
    corpus: Corpus, tables: Tables, objective: Objective, rate: float, multiprocessors: int
) -> Contention:
    """As many programs as the GPU can run, unless a small corpus or vocabulary would then learn too slowly."""
    counts = kept_counts(corpus.counts, tables)
    positions = max(counts.sum(), 1)
    centres = TILE - 2 * objective.window
    sentence_length = positions / max(corpus.sentences - corpus.empty_sentences, 1)
    neighbours = min(objective.usual_neighbours, sentence_length)

    # For a word that is a whole tile, as an input and as an output.
    input_scale = _CURVATURE * centres * neighbours * (1 + objective.negative)
    output_scale = _CURVATURE * centres * (neighbours if objective.skipgram else 1)

    typical_frequency = max(weighted_median_count(counts), 1) / positions
    undamped = 1 / max(rate * input_scale * typical_frequency, 1e-9)  # so many leave a typical word its whole step
    # N-grams make words share rows, which learn better with fewer tiles in flight.
    most = multiprocessors * (_PROGRAMS_FOR_A_MULTIPROCESSOR if tables.one_row_per_word else 1)
    limits = most, positions / centres / _FEWEST_WAVES, undamped
    programs = max(int(min(limits)), 1)

    frequencies = counts / positions
    # An n-gram's row gets the whole update of every word that has it, but is only a part of each word's vector.
    bags = tables.bags
    influence = np.minimum(bags.weights * _BUSY_ROWS_IN_A_BAG, 1)
    input_frequencies = np.bincount(bags.rows, frequencies[owners(bags.starts)] * influence)
    output_frequencies = frequencies + objective.negative * _noise_probabilities(tables.alias)
    return Contention(
        programs, programs * input_scale * input_frequencies, programs * output_scale * output_frequencies
    )
