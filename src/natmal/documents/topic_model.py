"""Deciding which topic a text has, if any."""

import dataclasses
from typing import Self

import numpy as np

from natmal._support.arrays import Array
from natmal.documents.clustering import Clusters, find_clusters
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.space import Embedded, Space

NO_TOPIC = -1
_LOWEST_SCORE = 0.2


@dataclasses.dataclass(frozen=True)
class TopicModel:
    """A text's fit is its cosine with its cluster's centre, times how strongly its words point that way.

    The cosine alone would let one familiar word among many strange ones pass for a typical text.
    """

    space: Space
    clusters: Clusters
    typical_fit: float

    @classmethod
    def fit(
        cls, space: Space, texts: EncodedTexts, embedded: Embedded, count: int | None, seed: int
    ) -> tuple[Self, Array, Array]:
        """The model, whose topics are numbered from the largest, and what ``assign`` gives for its own texts."""
        clusters = find_clusters(embedded.vectors, texts.stable_order(seed), count, seed)
        components, fits = cls(space, clusters, 1)._fits(embedded)
        model = cls(space, clusters, float(np.median(fits[fits > 0])) if fits.any() else 1)
        labels, scores = model._decided(components, fits)

        sizes = np.bincount(labels[labels != NO_TOPIC], minlength=clusters.topics.max() + 1)
        new_numbers = np.append(np.argsort(np.argsort(-sizes, kind="stable")), NO_TOPIC)
        new_numbers[:-1][sizes == 0] = NO_TOPIC
        return model.renumbered(new_numbers), new_numbers[labels], scores

    def renumbered(self, new_numbers: Array) -> Self:
        """With a new number for each topic. Those whose number is -1 are gone."""
        topics = new_numbers[self.clusters.topics]
        is_kept = topics != NO_TOPIC
        clusters = Clusters(self.clusters.centres[is_kept], self.clusters.biases[is_kept], topics[is_kept])
        return dataclasses.replace(self, clusters=clusters)

    def _fits(self, embedded: Embedded) -> tuple[Array, Array]:
        components, cosines = self.clusters.nearest(embedded.vectors)
        return components, np.maximum(cosines, 0) * embedded.strengths

    def _decided(self, components: Array, fits: Array) -> tuple[Array, Array]:
        scores = fits / (fits + np.float32(self.typical_fit))
        return np.where(scores >= _LOWEST_SCORE, self.clusters.topics[components], NO_TOPIC), scores

    def assign(self, embedded: Embedded) -> tuple[Array, Array]:
        """Each text's topic or -1, and its score."""
        if not len(self.clusters.topics):  # all of its own texts were blank
            return np.full(len(embedded.vectors), NO_TOPIC), np.zeros(len(embedded.vectors), np.float32)
        return self._decided(*self._fits(embedded))
