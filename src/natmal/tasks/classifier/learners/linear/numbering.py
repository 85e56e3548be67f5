"""Numbering the hashed n-grams that a training set has, in the order in which the linear solver reads them fastest."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal._support.parallel import ordered_map
from natmal.vocab.text_features import FeatureRows, bucket_counts

STRIPES = 8  # so many threads can share one solve

_RUN_BITS = 4  # the buckets go to the stripes in runs of one cache line of counts
_KEEPS_SINGLE_NGRAMS_UNDER = 3000  # rows; with more, an n-gram that only one of them has is left out


def _grouped_by_stripe(batch: FeatureRows) -> FeatureRows:
    """With a start for each stripe of each example."""
    from natmal.kernels.linear.text_ngrams import group_by_stripe

    features, starts = np.empty_like(batch.features), np.zeros(len(batch.norms) * STRIPES + 1, np.int64)
    group_by_stripe(batch.features, batch.starts, _RUN_BITS, features, starts, np.zeros(STRIPES, np.int64))
    return FeatureRows(starts, features, batch.norms)


def _joined_as_they_come(batches: Iterable[FeatureRows], size: int, workers: int) -> tuple[Array, Array]:
    """The starts and the features, of which there are ``size``. Keeping all batches would double the memory."""
    features = np.empty(size, np.int32)

    def with_offsets() -> Iterator[tuple[FeatureRows, int]]:
        offset = 0
        for batch in batches:
            yield batch, offset
            offset += len(batch.features)

    def copy(placed: tuple[FeatureRows, int]) -> Array:
        batch, offset = placed
        features[offset : offset + len(batch.features)] = batch.features
        return batch.starts[1:] + offset

    return np.concatenate([[0], *ordered_map(copy, with_offsets(), workers)]), features


def numbered_ngrams(batches: Sequence[FeatureRows], bits: int, workers: int) -> tuple[FeatureRows, Array, Array]:
    """The examples with their n-grams numbered from 0, and each number's bucket and document frequency.

    A stripe's numbers are adjacent, so that no two threads write to one part of a table. They go by falling frequency,
    so that the busy rows share pages. The examples' starts are as ``Design`` takes them.
    """
    counts = bucket_counts(batches, 1 << bits)
    least_count = 1 if sum(len(batch.norms) for batch in batches) < _KEEPS_SINGLE_NGRAMS_UNDER else 2
    by_stripe = counts.reshape(-1, STRIPES, 1 << _RUN_BITS)

    def take_stripe(stripe: int) -> tuple[Array, Array]:
        runs, offsets = np.divmod(np.flatnonzero(by_stripe[:, stripe] >= least_count), 1 << _RUN_BITS)
        buckets = ((runs * STRIPES + stripe << _RUN_BITS) + offsets).astype(np.int32)
        frequencies = counts[buckets]
        falling = np.argsort(-frequencies, kind="stable")
        return buckets[falling], frequencies[falling]

    buckets, frequencies = zip(*ordered_map(take_stripe, range(STRIPES), workers), strict=True)
    first_numbers = starts_of(np.array(list(map(len, buckets))))
    number_of = counts  # a second table of all the buckets would be slow to map

    def number_stripe(stripe: int) -> None:
        by_stripe[:, stripe] = -1
        number_of[buckets[stripe]] = np.arange(*first_numbers[stripe : stripe + 2], dtype=np.int32)

    list(ordered_map(number_stripe, range(STRIPES), workers))
    renumbered = ordered_map(lambda batch: _grouped_by_stripe(batch).renumbered(number_of), batches, workers)
    all_frequencies = np.concatenate(frequencies)
    starts, features = _joined_as_they_come(renumbered, all_frequencies.sum(dtype=np.int64), workers)
    norms = np.concatenate([batch.norms for batch in batches])
    return FeatureRows(starts, features, norms), np.concatenate(buckets), all_frequencies
