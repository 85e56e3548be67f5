"""Which rows to label next: uncertain ones, unlike each other; likely examples of rare classes; and random ones.

The random ones teach less, but only they can say how accurate the model is.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array, highest
from natmal.readers.labels.pick_marks import RANDOM, RARE, UNSURE
from natmal.vocab.text_features import FeatureRows, NgramHasher

_ROWS_FOR_A_ROUGH_SCORE = 50
_LEAST_SHARE_FOR_PICKING = 0.4  # of the labels
_RARE_EVERY = 4  # of the others, at most one in so many is for a rare class
_RARE_SHARE = 0.5  # a class is rare if it has less than this share of the mean class's examples
_BEST_RARE_PROBABILITY = 0.7  # such a row is likely to be of the class, and still has something to teach
_CANDIDATES_FOR_A_PICK, _MOST_CANDIDATES = 20, 3000
_COMPARED_CHARACTERS = 500
_HASHER = NgramHasher(words=(1, 1), characters=(2, 4), jamo=None, bits=20)


class Pick(NamedTuple):
    row: int
    mark: str


def random_every(random_rows: int) -> int:
    """One row in how many is random, when so many have labels. Each further one narrows the score's interval less."""
    return 4 if random_rows < _ROWS_FOR_A_ROUGH_SCORE else 6


def labels_for_picking(labels: Sequence[Any], marks: Sequence[str | None]) -> list[Any]:
    """What the model that picks rows may learn from: every label but the random rows', if enough are left.

    Rows that are picked with a random row's help depend on its label, so holding that row out later would no longer
    hide it. In simulation that moved the score by up to three points, in either direction.
    """
    others = [None if mark == RANDOM else label for label, mark in zip(labels, marks, strict=True)]
    left = [label for label in others if label is not None]
    is_enough = len(left) >= _LEAST_SHARE_FOR_PICKING * sum(label is not None for label in labels)
    return others if is_enough and len(set(map(str, left))) > 1 else list(labels)


def class_sizes_in(labels: Sequence[Any], classes: Array) -> Array:
    """How many rows have each class. A row has a label, a list of them, or None."""
    sizes = Counter(label for row in labels for label in (row if isinstance(row, list) else [row]))
    return np.array([sizes[label] for label in classes.tolist()])


def uncertainty(probabilities: Array, independent: bool) -> Array:
    """From 0 to 1: one less the margin of the two likeliest classes or, for independent labels, the mean of that."""
    if independent:
        return 1 - np.abs(2 * probabilities - 1).mean(axis=1)
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return 1 - (first - second)


def _similarities(texts: Sequence[Any]) -> Array:
    """The cosines of the texts' n-grams, weighted by how few of these texts have each."""
    from scipy.sparse import csr_matrix

    starts = [(text if isinstance(text, str) else " ".join(text))[:_COMPARED_CHARACTERS] for text in texts]
    ngrams = FeatureRows.joined(_HASHER.batches(starts, 1, 1))
    weights = np.log((len(texts) + 1) / np.bincount(ngrams.features)[ngrams.features]).astype(np.float32)
    vectors = csr_matrix((weights, ngrams.features, ngrams.starts), (len(texts), 1 << _HASHER.bits))
    products = (vectors @ vectors.T).toarray()
    lengths = np.sqrt(products.diagonal()) + 1e-9
    return products / lengths / lengths[:, None]


def _most_representative(similarities: Array, weights: Array) -> Iterator[int]:
    """Each next row is the one most like the weighty rows that no earlier one is like: greedy facility location."""
    covered = np.zeros(len(weights), np.float32)
    # A row's gain only falls, so one whose fresh gain still leads the others' stale gains is the best.
    waiting = [(-gain, row) for row, gain in enumerate((similarities @ weights).tolist())]
    heapq.heapify(waiting)
    while waiting:
        _, row = heapq.heappop(waiting)
        gain = float(np.maximum(similarities[row] - covered, 0) @ weights)
        if waiting and gain < -waiting[0][0]:
            heapq.heappush(waiting, (-gain, row))
            continue
        np.maximum(covered, similarities[row], out=covered)
        yield row


def _unsure_rows(texts: Sequence[Any], rows: Array, doubts: Array, count: int) -> Iterator[int]:
    """All of ``rows``. They are compared some at a time, from the least sure."""
    by_doubt = np.argsort(-doubts, kind="stable")
    step = min(count * _CANDIDATES_FOR_A_PICK, _MOST_CANDIDATES, max(len(rows) // 4, count))
    for start in range(0, len(rows), step):
        places = by_doubt[start : start + step]
        candidates = rows[places].tolist()
        similarities = _similarities([texts[row] for row in candidates])
        for place in _most_representative(similarities, doubts[places].astype(np.float32)):
            yield candidates[place]


def _rare_rows(rows: Array, probabilities: Array, class_sizes: Array, count: int) -> Iterator[int]:
    """Likely examples of the rare classes, each time for the class that would then have the fewest."""
    enough = _RARE_SHARE * class_sizes.mean()
    wanted: list[tuple[int, int]] = []  # how many its class would have before it, and the row
    for column in np.argsort(class_sizes, kind="stable")[:count].tolist():
        size = int(class_sizes[column])
        if size < enough:
            nearness = -np.abs(probabilities[:, column] - _BEST_RARE_PROBABILITY)
            likely = rows[highest(nearness, min(count, int(np.ceil(enough - size))))]
            wanted += enumerate(likely.tolist(), size)
    return (row for _, row in sorted(wanted))


def informative_rows(
    texts: Sequence[Any], rows: Array, probabilities: Array, class_sizes: Array, independent: bool, count: int
) -> list[Pick]:
    """The rows whose labels would teach the model most, the best first.

    Args:
        texts: Every row's text, or pair of texts.
        rows: The rows to pick from.
        probabilities: For each of ``rows``, the model's probability of each class.
        class_sizes: How many labelled examples each class has.
        independent: Whether a row may have several labels.
        count: How many to pick.
    """
    count = min(count, len(rows))
    if not count:
        return []
    picks: dict[int, str] = {}
    unsure = (
        row for row in _unsure_rows(texts, rows, uncertainty(probabilities, independent), count) if row not in picks
    )
    rare = (row for row in _rare_rows(rows, probabilities, class_sizes, count) if row not in picks)
    for turn in range(1, count + 1):
        if turn % _RARE_EVERY == 0 and (row := next(rare, None)) is not None:
            picks[row] = RARE
        else:
            picks[next(unsure)] = UNSURE
    return list(itertools.starmap(Pick, picks.items()))


def rows_to_label(
    texts: Sequence[Any],
    rows: Array,
    probabilities: Array,
    class_sizes: Array,
    independent: bool,
    count: int,
    every: int,
    rng: np.random.Generator,
) -> list[Pick]:
    """As ``informative_rows``, with a random row at ``every`` so many turns, so that the user may stop anywhere."""
    count = min(count, len(rows))
    drawn = rng.choice(len(rows), count // every, replace=False)  # first, so that they are drawn from all
    others = np.delete(np.arange(len(rows)), drawn)
    informative = informative_rows(
        texts, rows[others], probabilities[others], class_sizes, independent, count - len(drawn)
    )
    at_random = (Pick(row, RANDOM) for row in rows[drawn].tolist())
    on_purpose = iter(informative)
    return [next(on_purpose if turn % every else at_random) for turn in range(1, count + 1)]
