"""Keywords: of all the texts, of each group or topic, and of a time."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from natmal._support.arrays import Array
from natmal.documents import contrasts
from natmal.documents.groups import Groups
from natmal.documents.keyword_table import KeywordTable

_FEWEST_TESTED = 3  # texts of a word
_LEAST_ODDS_RATIO = 1.3  # on a large sheet, even a slight difference is more than chance
_LONGEST_PEAK = 12  # periods


@dataclass(frozen=True)
class Keyword:
    """A word or phrase that many texts have.

    Args:
        word: The word or phrase. A Korean one is in dictionary form.
        count: How many texts have it.
        example: One of those texts.
        rows: The rows of all of them.

    Example:
        >>> import natmal
        >>> (keyword,) = natmal.Documents(["배송이 느려요", "빠른 배송", "화면이 선명해요"]).keywords()
        >>> keyword.word, keyword.count, keyword.rows
        ('배송', 2, [0, 1])
    """

    word: str
    count: int
    example: str
    rows: list[int] = field(repr=False)

    def summary(self) -> dict[str, Any]:
        """Give the keyword as plain values.

        Returns:
            Its fields, without the rows.
        """
        return {name: value for name, value in vars(self).items() if name != "rows"}


@dataclass(frozen=True)
class GroupKeyword(Keyword):
    """A keyword that sets a group apart. Its count, example and rows are of that group's texts.

    Args:
        group: The group's name.
        share: The share of the group's texts that have the keyword.
        share_elsewhere: The same, for the texts of all other groups.
    """

    group: str
    share: float
    share_elsewhere: float


@dataclass(frozen=True)
class Trend(Keyword):
    """A keyword that is much commoner in some periods. Its count, example and rows are of those periods' texts.

    Args:
        change: ``rising`` if the periods are the last ones, ``falling`` if they are the first, and otherwise ``peak``.
        start: The first of the periods, such as ``2024-03``.
        end: The last of them.
        share: The share of those periods' texts that have the keyword.
        share_elsewhere: The same, for the texts of all other periods.
        counts: How many texts have the keyword, for every period.
    """

    change: Literal["rising", "falling", "peak"]
    start: str
    end: str
    share: float
    share_elsewhere: float
    counts: dict[str, int] = field(repr=False)


def _described(table: KeywordTable, number: int, rows: Array) -> tuple[str, int, str, list[int]]:
    return table.spelling(number), len(rows), table.text(table.example(rows)), rows.tolist()


def _group_counts(table: KeywordTable, labels: Array, count: int) -> Iterator[tuple[Array, Array, Array]]:
    """For each group, the candidates that two of its texts have, their counts in it, and their counts in all groups."""
    counts = table.counts_by(labels, count)
    overall = counts.sum(axis=0).astype(np.int64)
    for start, stop in itertools.pairwise(counts.indptr.tolist()):
        numbers, inside = counts.indices[start:stop], counts.data[start:stop].astype(np.int64)
        yield numbers[inside > 1], inside[inside > 1], overall[numbers[inside > 1]]


def common_keywords(table: KeywordTable, top: int) -> list[Keyword]:
    """The keywords of all the texts, commonest first."""
    (numbers,) = np.nonzero(table.counts > 1)
    best = table.best(numbers, table.counts[numbers] * table.worths[numbers], None, top)
    return sorted((Keyword(*_described(table, *each)) for each in best), key=lambda keyword: -keyword.count)


def topic_keywords(table: KeywordTable, labels: Array, count: int, top: int) -> list[list[int]]:
    """Each topic's candidates, best first.

    If a share p of a topic's texts has a word, and a share q of all texts, the word scores ``p * log(p / q)``: it must
    be both common in the topic, and more so than elsewhere. A lone topic has its commonest words.
    """
    sizes = np.bincount(labels[labels >= 0], minlength=count)
    keywords = []
    for topic, (numbers, inside, overall) in enumerate(_group_counts(table, labels, count)):
        scores = inside * table.worths[numbers]
        if np.count_nonzero(sizes) > 1:
            scores *= np.log(inside * sizes.sum() / (overall * sizes[topic]))
        keywords.append([number for number, _ in table.best(numbers, scores, labels == topic, top)])
    return keywords


def group_keywords(table: KeywordTable, groups: Groups, top: int) -> list[GroupKeyword]:
    """For each group in turn, the keywords that are commoner in it than chance would explain, by their z-scores."""
    sizes, total = groups.sizes, int(groups.sizes.sum())
    tests = int(np.count_nonzero(table.counts >= _FEWEST_TESTED)) * int(np.count_nonzero(sizes > 1))
    keywords = []
    for group, (numbers, inside, overall) in enumerate(_group_counts(table, groups.of_row, len(sizes))):
        size = sizes[group]
        is_found = contrasts.are_significant(inside, size, overall, total, tests) & (overall >= _FEWEST_TESTED)
        if not is_found.any():
            continue
        difference, error = contrasts.log_odds(inside, size, overall, total)
        is_found &= difference >= np.log(_LEAST_ODDS_RATIO)
        overall_of = dict(zip(numbers.tolist(), overall.tolist(), strict=True))
        for number, rows in table.best(numbers, is_found * difference / error, groups.of_row == group, top):
            shares = len(rows) / int(size), (overall_of[number] - len(rows)) / int(total - size)
            keywords.append(GroupKeyword(*_described(table, number, rows), groups.names[group], *shares))
    return keywords


def _spans(sizes: Array) -> list[tuple[int, int]]:
    """The runs of periods that are compared with the rest: from the start, to the end, and short ones between."""
    used = np.flatnonzero(sizes).tolist()
    return [
        (used[first], used[last] + 1)
        for first, last in itertools.combinations_with_replacement(range(len(used)), 2)
        if (first == 0) != (last == len(used) - 1) or (first > 0 and last - first < _LONGEST_PEAK)
    ]


def trends(table: KeywordTable, periods: Groups, top: int) -> list[Trend]:
    """The keywords that are commoner in some run of periods than chance would explain, sharpest change first."""
    sizes, total, spans = periods.sizes, int(periods.sizes.sum()), _spans(periods.sizes)
    (numbers,) = np.nonzero(table.counts >= _FEWEST_TESTED)
    if not spans:
        return []
    counts = table.counts_by(periods.of_row, len(sizes))[:, numbers].toarray()
    counts_before = np.vstack([np.zeros(len(numbers), np.int64), counts.cumsum(axis=0)])
    sizes_before, overall = np.append(0, sizes.cumsum()), counts_before[-1]

    best_spans, best_ratios = np.zeros(len(numbers), np.int64), np.zeros(len(numbers))
    logs = contrasts.x_log_x(total)
    for span, (start, stop) in enumerate(spans):
        inside, size = counts_before[stop] - counts_before[start], sizes_before[stop] - sizes_before[start]
        ratios = contrasts.likelihood_ratio(inside, size, overall, total, logs)
        best_spans[ratios > best_ratios] = span
        best_ratios = np.maximum(ratios, best_ratios)

    starts, stops = np.array(spans)[best_spans].T
    columns = np.arange(len(numbers))
    inside, size = (
        counts_before[stops, columns] - counts_before[starts, columns],
        sizes_before[stops] - sizes_before[starts],
    )
    (found,) = np.nonzero(contrasts.are_significant(inside, size, overall, total, len(numbers) * len(spans)))
    # What is nearly unheard of at other times is the news, so the order is by the least that the odds have changed.
    difference, error = contrasts.log_odds(inside[found], size[found], overall[found], total)
    found = found[np.lexsort((-table.worths[numbers[found]], error - difference))]

    def rows_in_span(column: int) -> Array:
        rows = table.rows_of(numbers[column])
        return rows[(periods.of_row[rows] >= starts[column]) & (periods.of_row[rows] < stops[column])]

    def trend(number: int, rows: Array) -> Trend:
        column = int(numbers.searchsorted(number))
        start, stop = int(starts[column]), int(stops[column])
        is_first, is_last = not sizes_before[start], sizes_before[stop] == total
        return Trend(
            *_described(table, number, rows),
            change="rising" if is_last else "falling" if is_first else "peak",
            start=periods.names[start],
            end=periods.names[stop - 1],
            share=len(rows) / int(size[column]),
            share_elsewhere=int(overall[column] - len(rows)) / int(total - size[column]),
            counts=dict(zip(periods.names, counts[:, column].tolist(), strict=True)),
        )

    ranked = ((int(numbers[column]), rows_in_span(column)) for column in found.tolist())
    return list(itertools.starmap(trend, itertools.islice(table.chosen(ranked), top)))
