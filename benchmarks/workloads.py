"""Generated corpora that are not text, each with a score for the vectors that are trained on it.

The data is the same in every run. Scores are taken over many pairs, so that their noise is well under 2%.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    corpus: Callable[[], Iterable[list[str]]]
    settings: dict
    score: Callable[[object], float]  # of a KeyedVectors


def as_tokens(rows):
    return [[str(item) for item in row] for row in rows]


def cosines(wv, items):
    """Between all of the items 0, 1, ...; an item that the model lacks has cosine 0 with everything."""
    vectors = np.zeros((items, wv.vector_size), np.float32)
    vectors[[int(key) for key in wv.index_to_key]] = wv.get_normed_vectors()
    return vectors @ vectors.T


def hit_rate(wv, items, pairs, top=20):
    """The share of pairs whose second item is among the first one's nearest."""
    similarities = cosines(wv, items)
    np.fill_diagonal(similarities, -2)
    cutoffs = np.partition(similarities, -top, axis=1)[:, -top]
    first, second = pairs.T
    return float(np.mean((similarities[first, second] >= cutoffs[first]) & (cutoffs[first] != 0)))


def auc(positives, negatives):
    return float(np.searchsorted(np.sort(negatives), positives).mean() / len(negatives))


def purchases(rng, items, lengths, tastes=400):
    """Rows of distinct items. A row has a taste, and draws the items that are popular and close to it."""
    traits = rng.normal(size=(items, 8))
    traits /= np.linalg.norm(traits, axis=1, keepdims=True)
    popularity = 1 / np.arange(10, items + 10) ** 0.8
    weights = popularity * np.exp(7 * traits[rng.integers(items, size=tastes)] @ traits.T)
    cumulative = np.cumsum(weights / weights.sum(axis=1, keepdims=True), axis=1)
    draws = (cumulative[rng.integers(tastes)].searchsorted(rng.random(length)) for length in lengths)
    return [list(dict.fromkeys(np.minimum(row, items - 1).tolist())) for row in draws]


def shopping(items, lengths, settings, repeats=False):
    """The last fifth of the rows is held out, for the hit rate at 20 of items that stand side by side."""
    rng = np.random.default_rng(0)
    rows = purchases(rng, items, lengths)
    split = len(rows) * 4 // 5
    pairs = np.array(
        [(row[at], other) for row in rows[split:] for at in range(len(row)) for other in row[at + 1 :][:5]]
    )
    if repeats:
        rows = [np.repeat(row, rng.geometric(0.35, len(row))) for row in rows]
    corpus = as_tokens(rows[:split])
    return Workload(lambda: corpus, {"min_count": 1, **settings}, lambda wv: hit_rate(wv, items, pairs))


def baskets():
    lengths = 2 + np.random.default_rng(1).poisson(3, 25_000)
    return shopping(2000, lengths, {"vector_size": 64, "window": 10, "sample": 0, "ns_exponent": 0, "epochs": 5})


def many_baskets():
    """A long run, in which each item is still met only about a thousand times."""
    lengths = 2 + np.random.default_rng(1).poisson(3, 125_000)
    return shopping(8000, lengths, {"vector_size": 64, "window": 10, "sample": 0, "ns_exponent": 0, "epochs": 9})


def histories():
    """Long rows, as of the films that each user liked."""
    lengths = 20 + np.random.default_rng(1).geometric(1 / 60, 1200)
    return shopping(1500, lengths, {"vector_size": 64, "window": 10, "sample": 0, "epochs": 5})


def clicks():
    """An item comes several times in a row."""
    lengths = 3 + np.random.default_rng(1).poisson(5, 6000)
    return shopping(500, lengths, {"vector_size": 32, "sample": 0, "epochs": 4}, repeats=True)


def catalogue():
    """A large vocabulary, most of it rare, with gensim's default settings."""
    lengths = 8 + np.random.default_rng(1).poisson(12, 15_000)
    return shopping(6000, lengths, {"min_count": 3, "epochs": 4})


def block_model(rng, nodes, groups, inner_degree, outer_degree):
    """A graph's adjacency matrix. Node i is in group ``i % groups``."""
    together = np.arange(nodes)[:, None] % groups == np.arange(nodes) % groups
    activity = rng.pareto(3, nodes) + 0.5
    probabilities = np.where(together, inner_degree * groups / nodes, outer_degree / nodes)
    linked = np.triu(rng.random((nodes, nodes)) < probabilities * np.outer(activity, activity), 1)
    return linked | linked.T


class Walks:
    """Random walks from every node. Each pass over it draws new ones."""

    def __init__(self, linked, per_node, length):
        self.rng, self.length = np.random.default_rng(2), length
        self.degrees = linked.sum(axis=1)
        self.first_edges = np.cumsum(self.degrees) - self.degrees
        self.neighbours = linked.nonzero()[1]
        self.starts = np.tile(np.flatnonzero(self.degrees), per_node)

    def __iter__(self):
        steps = [self.rng.permutation(self.starts)]
        for _ in range(self.length - 1):
            steps.append(self.neighbours[self.first_edges[steps[-1]] + self.rng.integers(self.degrees[steps[-1]])])
        return iter(as_tokens(np.transpose(steps).tolist()))


def link_auc(wv, links, linked):
    similarities = cosines(wv, len(linked))
    return auc(similarities[links], similarities[np.triu(~linked, 1)])


def communities(fresh_walks=False):
    """Walks on 1,000 nodes in ten groups. The score is the AUC of links that were hidden from them."""
    rng = np.random.default_rng(0)
    linked = block_model(rng, 1000, 10, 7, 5)
    hidden = np.triu(linked & (rng.random(linked.shape) < 0.2))
    visible = linked & ~hidden & ~hidden.T
    settings = {"vector_size": 128, "min_count": 0, "epochs": 1}
    if fresh_walks:
        settings |= {"epochs": 10}
        return Workload(lambda: Walks(visible, 2, 12), settings, lambda wv: link_auc(wv, hidden, linked))
    corpus = list(Walks(visible, 8, 40))
    return Workload(lambda: corpus, settings, lambda wv: link_auc(wv, hidden, linked))


def fresh_walks():
    return communities(fresh_walks=True)


def club():
    """Walks on 34 nodes. The score is the AUC of its links."""
    linked = block_model(np.random.default_rng(0), 34, 2, 4.5, 0.7)
    corpus = list(Walks(linked, 20, 40))
    settings = {"vector_size": 64, "min_count": 0, "sample": 0, "epochs": 5}
    return Workload(lambda: corpus, settings, lambda wv: link_auc(wv, np.triu(linked), linked))


_MAKERS = baskets, many_baskets, histories, clicks, catalogue, communities, fresh_walks, club
WORKLOADS = {maker.__name__: maker for maker in _MAKERS}
