"""``Topics``: clusters of texts with their names and keywords, which can be saved and given new texts."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.documents.clustering import Clusters
from natmal.documents.groups import Groups
from natmal.documents.sheet import ColumnLike, Sheet, visible_texts
from natmal.documents.space import Space
from natmal.documents.topic_model import NO_TOPIC, TopicModel
from natmal.errors import ArgumentError, InputError
from natmal.formats.record import Record
from natmal.formats.saving import Saveable
from natmal.readers.tables.choices import TableLayout
from natmal.text import Tokenizer, TokenizerLike

KEYWORDS, TYPICAL_TEXTS = 10, 5
_KEYWORDS_IN_A_NAME, NAME_SEPARATOR = 3, " · "


@dataclasses.dataclass(frozen=True)
class Topic:
    """One topic of a set of texts.

    Args:
        number: Its label, from 0. At first, 0 is the largest.
        size: How many texts it has.
        keywords: Up to ten words and phrases that set it apart, best first. Korean ones are in dictionary form.
        rows: The rows of up to five of its most typical texts, best first. Saved topics have none.
        texts: Those texts.
        name: Its first keywords, until it is renamed.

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
    name: str


def _in_turns(lists: Iterable[Sequence[Any]], most: int) -> list[Any]:
    turns = itertools.chain.from_iterable(itertools.zip_longest(*lists))
    return [item for item in dict.fromkeys(turns) if item is not None][:most]


def _merged(number: int, topics: Sequence[Topic]) -> Topic:
    """It has the name of the first topic."""
    typical = _in_turns((list(zip(each.rows, each.texts, strict=True)) for each in topics), TYPICAL_TEXTS)
    keywords = _in_turns((each.keywords for each in topics), KEYWORDS)
    size = sum(each.size for each in topics)
    return Topic(number, size, keywords, [row for row, _ in typical], [text for _, text in typical], topics[0].name)


def name_from(keywords: Sequence[str], number: int) -> str:
    """The first keywords, without any that holds an earlier one or is a part of it."""
    chosen: list[str] = []
    for word in keywords:
        if not any(word in other or other in word for other in chosen):
            chosen.append(word)
    return NAME_SEPARATOR.join(chosen[:_KEYWORDS_IN_A_NAME]) or f"Topic {number}"


@dataclasses.dataclass(eq=False, repr=False)
class Topics(Saveable):
    """What ``Documents.topics`` returns. It can be counted, indexed and iterated as a list of ``Topic``.

    ``save`` writes the topics without any of the texts, so that ``natmal.load``, ``natmal predict`` and
    ``natmal serve`` can put later texts into the same ones.

    Attributes:
        labels: For each text, its topic's number. It is -1 for a text that is blank, or fits no topic.
        scores: For each text, how well it fits its nearest topic, from 0 to 1. A usual text has 0.5.
        unassigned: The texts that fit no topic, described as a ``Topic`` whose number is -1.
        blank: How many texts are blank.

    Example:
        >>> import natmal
        >>> texts = ["배송이 느려요", "배송이 느려서 불편", "느린 배송", "화면이 선명해요", "선명한 화면", ""]
        >>> topics = natmal.Documents(texts).topics(2)
        >>> topics.labels.tolist()
        [0, 0, 0, 1, 1, -1]
        >>> topics.rename({0: "배송", 1: "화면"}).save("topics.natmal")
        >>> natmal.load("topics.natmal").predict(["배송이 또 느리네요"])
        ['배송']
    """

    kind = "topics"
    serves = ("predict",)
    takes = "text"
    takes_pairs = False
    prediction_options: ClassVar[tuple[str, ...]] = ()

    model: TopicModel
    _topics: list[Topic]
    _rare_words: frozenset[str]  # the keywords that too few texts have for a file to hold them
    table_layout_: TableLayout
    unassigned: Topic
    labels: Array = dataclasses.field(default_factory=lambda: np.zeros(0, np.int64))
    scores: Array = dataclasses.field(default_factory=lambda: np.zeros(0, np.float32))
    blank: int = 0
    _sheet: Sheet | None = None
    workers: int = -1
    device: str = "auto"

    def __len__(self) -> int:
        return len(self._topics)

    def __getitem__(self, number: int) -> Topic:
        return self._topics[number]

    def __iter__(self) -> Iterator[Topic]:
        return iter(self._topics)

    def __repr__(self) -> str:
        shown = [*self, self.unassigned] if self.unassigned.size else list(self)
        lines = (f"{topic.number:>3} {topic.size:>9,}  {topic.name}: {', '.join(topic.keywords)}" for topic in shown)
        return "\n".join([f"Topics of {sum(topic.size for topic in shown):,} texts:", *lines])

    def _assigned(self, texts: Iterable[str]) -> tuple[Array, Array]:
        return self.model.assign(self.model.space.embedded(visible_texts(texts), self.device, self.workers))

    @property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer, with whatever it has learned from the texts."""
        return self.model.space.tokenizer

    def names_of(self, labels: Iterable[int]) -> list[str | None]:
        """Name topics.

        Args:
            labels: Topics' numbers, such as ``labels``.

        Returns:
            The name of each, or None for -1.
        """
        return [None if label == NO_TOPIC else self._topics[label].name for label in labels]

    def assign(self, texts: Iterable[str]) -> Array:
        """Find the topics of new texts.

        Args:
            texts: Any texts. One of the documents' own gets the label that it has.

        Returns:
            For each text, the number of its topic, or -1 if it is blank or fits none.

        Example:
            >>> import natmal
            >>> topics = natmal.Documents(["배송이 느려요", "배송이 느리네요", "화면이 선명해요"]).topics(2)
            >>> topics.assign(["화면이 참 선명하네요", "xyz"]).tolist()
            [1, -1]
        """
        return self._assigned(texts)[0]

    def predict(self, texts: Iterable[str]) -> list[str | None]:
        """Name the topics of new texts.

        Args:
            texts: Any texts.

        Returns:
            For each text, the name of its topic, or None if it is blank or fits none.
        """
        return self.names_of(self.assign(texts))

    def _columns(self, labels: Array, scores: Array) -> dict[str, list[Any]]:
        numbers = [None if label == NO_TOPIC else label for label in labels.tolist()]
        return {"topic": numbers, "topic_name": self.names_of(labels), "score": scores.astype(float).round(4).tolist()}

    def predict_columns(self, inputs: list[Any]) -> dict[str, list[Any]]:
        """Give the columns that ``natmal predict`` adds to a table of new texts.

        Args:
            inputs: Any texts.

        Returns:
            Each text's ``topic`` and ``topic_name``, which are None if it has no topic, and its ``score``.
        """
        return self._columns(*self._assigned(inputs))

    def columns(self) -> dict[str, list[Any]]:
        """Give the columns that ``natmal topics`` adds to the table of the documents' own texts.

        Returns:
            What ``predict_columns`` gives for those texts.
        """
        return self._columns(self.labels, self.scores)

    def _checked_number(self, number: object) -> int:
        if not isinstance(number, Integral) or not 0 <= int(number) < len(self):
            raise InputError(f"There is no topic {number!r:.60}. They are numbered from 0 to {len(self) - 1}")
        return int(number)

    def rename(self, names: Mapping[int, str]) -> Self:
        """Give topics names of your own.

        Args:
            names: For each topic to rename, its number and its new name.

        Returns:
            These topics.
        """
        if not isinstance(names, Mapping) or not all(isinstance(name, str) and name.strip() for name in names.values()):
            raise ArgumentError(f'Give each topic\'s number with a name, as in {{0: "배송"}}; got {names!r:.60}')
        name_of = {self._checked_number(number): name.strip() for number, name in names.items()}
        self._rare_words -= {word for name in name_of.values() for word in name.split(NAME_SEPARATOR)}
        self._topics = [dataclasses.replace(topic, name=name_of.get(topic.number, topic.name)) for topic in self]
        return self

    def merge(self, *groups: Iterable[int]) -> Self:
        """Make one topic of several. It has the name and place of the first, and the numbers close up.

        Args:
            *groups: For each new topic, the numbers that its parts have now.

        Returns:
            These topics.

        Example:
            >>> import natmal
            >>> topics = natmal.Documents(["배송이 느려요", "배송이 느리네요", "화면이 선명해요"]).topics(2)
            >>> topics.merge([0, 1]).labels.tolist()
            [0, 0, 0]
        """
        if not all(isinstance(group, Iterable) for group in groups):
            raise ArgumentError("Give the topics to merge as a list of their numbers, as in merge([1, 4])")
        parts = [[self._checked_number(number) for number in group] for group in groups]
        named = list(itertools.chain.from_iterable(parts))
        if len(set(named)) < len(named) or any(len(group) < 2 for group in parts):
            raise InputError("Each merge takes two or more topics, and no topic can be in two")
        parts = sorted(parts + [[number] for number in range(len(self)) if number not in named])

        new_numbers = np.full(len(self) + 1, NO_TOPIC)  # -1 finds the last, and so stays
        for number, group in enumerate(parts):
            new_numbers[group] = number
        self._topics = [_merged(number, [self[each] for each in group]) for number, group in enumerate(parts)]
        self.model = self.model.renumbered(new_numbers)
        self.labels = new_numbers[self.labels]
        return self

    def shares_in(self, groups: Groups) -> dict[str, list[float]]:
        """Give what ``shares`` does, for rows that are in groups already.

        Args:
            groups: The groups' names, and each row's group.

        Returns:
            For each group, the share of its texts in each topic.
        """
        counts = np.zeros((len(groups.names), len(self)))
        is_counted = (groups.of_row >= 0) & (self.labels != NO_TOPIC)
        np.add.at(counts, (groups.of_row[is_counted], self.labels[is_counted]), 1)
        return dict(zip(groups.names, (counts / np.maximum(groups.sizes, 1)[:, None]).tolist(), strict=True))

    def shares(
        self,
        by: ColumnLike | None = None,
        *,
        date: ColumnLike | None = None,
        period: str | None = None,
        date_order: str | None = None,
    ) -> dict[str, list[float]]:
        """Give each topic's share of the texts, by group or over time.

        Args:
            by: The column of groups, as for ``Documents.keywords``.
            date: The column of dates, in place of ``by``.
            period: ``day``, ``week``, ``month``, ``quarter`` or ``year``. Left out, it suits the span of the dates.
            date_order: ``ymd``, ``mdy`` or ``dmy``, for dates such as 03/05/24.

        Returns:
            For each group or period, the share of its texts in each topic. The rest of its texts fit no topic.

        Example:
            >>> import natmal
            >>> topics = natmal.Documents(["배송이 느려요", "배송이 느리네요", "화면이 선명해요"]).topics(2)
            >>> topics.shares(["앱", "웹", "웹"])
            {'앱': [1.0, 0.0], '웹': [0.5, 0.5]}
        """
        if self._sheet is None:
            raise InputError("Saved topics have no texts. Give them some: Documents(texts).topics(model=topics)")
        if (by is None) == (date is None):
            raise ArgumentError("Give either by or date")
        periods = self._sheet.periods(date, period, date_order)
        return self.shares_in(periods or self._sheet.groups(by))  # type: ignore[arg-type]

    def describe(self) -> dict[str, Any]:
        """Sum the topics up, as ``natmal info`` does.

        Returns:
            Their settings, and each one's name and size, as plain values.
        """
        topics = {str(topic.number): {"name": topic.name, "texts": topic.size} for topic in self}
        return {"texts": sum(topic.size for topic in self), **self.model.space.describe(), "topics": topics}

    def _without_rare_words(self, topic: Topic) -> dict[str, Any]:
        keywords = [word for word in topic.keywords if word not in self._rare_words]
        is_safe = self._rare_words.isdisjoint(topic.name.split(NAME_SEPARATOR))
        name = topic.name if is_safe else name_from(keywords, topic.number)
        return {"name": name, "size": topic.size, "keywords": keywords}

    def to_record(self) -> Record:
        """Turn the topics into plain data, without the texts, and without any keyword of fewer than five of them.

        Returns:
            A record, which shares the topics' arrays.
        """
        topics = list(map(self._without_rare_words, self))
        header = {"table_layout": self.table_layout_, "typical_fit": self.model.typical_fit}
        record = Record(self.kind, header, {"summaries": topics, **self.model.clusters._asdict()})
        return record.with_part("space", self.model.space.to_record())

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        """Make topics from plain data.

        Args:
            record: What ``to_record`` gave.
            tokenizer: The function that cut the texts, if it was the user's own.

        Returns:
            The topics.
        """
        topics = [
            Topic(number, int(each["size"]), list(map(str, each["keywords"])), [], [], str(each["name"]))
            for number, each in enumerate(record.items("summaries"))
        ]
        space = Space.from_record(record.part("space"), tokenizer)
        centres = record.array("centres", np.float32, (None, len(space.mean)))
        clusters = Clusters(
            centres,
            record.array("biases", np.float32, (len(centres),)),
            record.array("topics", np.int64, (len(centres),), below=len(topics)),
        )
        typical_fit = float(record.header["typical_fit"])
        record.require(typical_fit > 0 and bool(len(centres)) == bool(topics), "topics")
        nothing = Topic(NO_TOPIC, 0, [], [], [], "No topic")
        return cls(
            TopicModel(space, clusters, typical_fit), topics, frozenset(), dict(record.header["table_layout"]), nothing
        )
