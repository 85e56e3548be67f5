"""Topics: clusters of texts, each with its keywords and typical texts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from natmal._support.arrays import Array, highest
from natmal.documents.clustering import find_centres, nearest_centres
from natmal.documents.keywords import keywords_of
from natmal.errors import import_extra

_TYPICAL_TEXTS = 5
_CANDIDATES = 200
_SAME_TEXT = 0.98  # the cosine above which a second typical text would show nothing new

Embed = Callable[[Iterable[str]], Array]


@dataclass(frozen=True)
class Topic:
    """One topic of a set of texts.

    Args:
        number: Its label, from 0 for the largest.
        size: How many texts it has.
        keywords: Up to ten words that set it apart, best first. Korean ones are in dictionary form.
        rows: The rows of up to five of its most typical texts, best first.
        texts: Those texts.

    Example:
        >>> import natmal
        >>> topic = natmal.Documents(["배송이 느려요", "배송이 빨라요"]).topics(1)[0]
        >>> topic.size, topic.keywords[0]
        (2, '배송')
    """

    number: int
    size: int
    keywords: list[str]
    rows: list[int]
    texts: list[str]


class Topics:
    """What ``Documents.topics`` returns. It can be counted, indexed and iterated as a list of ``Topic``.

    Args:
        topics: The topics, largest first.
        labels: For each text, its topic's number.
        centres: For each topic, the mean of its texts' vectors.
        embed: Gives new texts' vectors.

    Example:
        >>> import natmal
        >>> texts = ["배송이 느려요", "배송이 느려서 불편", "느린 배송", "화면이 선명해요", "선명한 화면"]
        >>> topics = natmal.Documents(texts).topics(2)
        >>> topics.labels.tolist()
        [0, 0, 0, 1, 1]
        >>> [topic.size for topic in topics]
        [3, 2]
    """

    def __init__(self, topics: list[Topic], labels: Array, centres: Array, embed: Embed) -> None:
        self.labels = labels
        self._topics, self._centres, self._embed = topics, centres, embed

    def __len__(self) -> int:
        return len(self._topics)

    def __getitem__(self, number: int) -> Topic:
        return self._topics[number]

    def __iter__(self) -> Iterator[Topic]:
        return iter(self._topics)

    def __repr__(self) -> str:
        lines = (f"{topic.number:>3} {topic.size:>9,}  {', '.join(topic.keywords)}" for topic in self)
        return "\n".join([f"Topics of {len(self.labels):,} texts:", *lines])

    def assign(self, texts: Iterable[str]) -> Array:
        """Find the topics of new texts.

        Args:
            texts: Any texts. One of the documents' own gets the label that it has.

        Returns:
            For each text, the number of the nearest topic.

        Example:
            >>> import natmal
            >>> topics = natmal.Documents(["배송이 느려요", "배송이 느리네요", "화면이 선명해요"]).topics(2)
            >>> topics.assign(["화면이 참 선명하네요"]).tolist()
            [1]
        """
        return nearest_centres(self._embed(texts), self._centres)


def _typical_rows(vectors: Array, members: Array, centre: Array) -> list[int]:
    rows: list[int] = []
    for row in members[highest(vectors[members] @ centre, _CANDIDATES)].tolist():
        is_new = not rows or (vectors[row].any() and (vectors[rows] @ vectors[row]).max() < _SAME_TEXT)
        if is_new:
            rows.append(row)
        if len(rows) == _TYPICAL_TEXTS:
            break
    return rows


def require_scikit_learn() -> None:
    """Say what to install before any time is spent."""
    import_extra("sklearn", "topics")


def find_topics(
    texts: Sequence[str], vectors: Array, embed: Embed, count: int | None, seed: int, workers: int
) -> Topics:
    """Cluster the texts by their vectors, and describe each cluster."""
    centres = find_centres(vectors, count, seed)
    labels = nearest_centres(vectors, centres)
    sizes = np.bincount(labels, minlength=len(centres))
    by_size = np.argsort(-sizes, kind="stable")
    labels = np.argsort(by_size)[labels]
    centres = centres[by_size[: np.count_nonzero(sizes)]]

    topics = []
    for number, keywords in enumerate(keywords_of(texts, labels, workers)):
        members = np.flatnonzero(labels == number)
        rows = _typical_rows(vectors, members, centres[number])
        topics.append(Topic(number, len(members), keywords, rows, [texts[row] for row in rows]))
    return Topics(topics, labels, centres, embed)
