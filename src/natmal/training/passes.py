"""Following a corpus that may change from one pass to the next, such as one that draws new random walks.

Reading a pass in Python can take far longer than training on it. So a corpus is encoded once, and each later pass is
only compared with that one, for a share of the run's time. One that has differed is encoded anew for every epoch.
"""

import itertools
import math
import time
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from natmal._support.files import local_path, name_of
from natmal.readers.sources import TextSource

Encoded = TypeVar("Encoded")

_SHARE_FOR_COMPARING = 0.15  # of the time that reading and training take
_LEAST_SECONDS = 0.02  # for each comparison, which covers all of a small corpus
_ROWS_IN_A_DIGEST = 16
_MOST_HELD_ROWS = 200_000


class Passes(Protocol[Encoded]):
    latest: Encoded

    def advance(self, training_seconds: float) -> bool:
        """Go on to the next pass, and tell whether ``latest`` has changed.

        ``training_seconds`` is how long all the epochs are expected to take. With infinity, passes are compared whole.
        """


class OnePass(Generic[Encoded]):
    """A corpus that cannot change, or cannot be read again."""

    def __init__(self, encoded: Encoded) -> None:
        self.latest = encoded

    def advance(self, training_seconds: float) -> bool:
        return False


class FilePasses(Generic[Encoded]):
    """Files are read again once their size or date has changed."""

    def __init__(self, source: TextSource, encode: Callable[[Any], Encoded]) -> None:
        self._source, self._encode = source, encode
        self._stamps = self._present_stamps()
        self.latest = encode(source)

    def _present_stamps(self) -> list[tuple[int, int]] | None:
        try:
            states = [local_path(name_of(file)).stat() for file in self._source.files]
        except OSError:
            return None
        return [(state.st_size, state.st_mtime_ns) for state in states]

    def advance(self, training_seconds: float) -> bool:
        stamps = self._present_stamps()
        if stamps is None or stamps == self._stamps:  # text that has been read may be deleted
            return False
        self._stamps, self.latest = stamps, self._encode(self._source)
        return True


def copy_of_row(row: Any) -> Any:
    """A row that stays as it is, whatever its source does next. What is no sentence is left for the encoder to name."""
    if type(row) is list:
        return row.copy()
    return list(row) if isinstance(row, Iterable) and not isinstance(row, str | bytes) else row


def _digest(rows: list[Any]) -> int:
    try:
        return hash(tuple([tuple(row) if type(row) is list else row for row in rows]))
    except TypeError:  # the encoder refuses such tokens
        return 0


class IterablePasses(Generic[Encoded]):
    """Any iterable that can be started again."""

    def __init__(
        self, source: Iterable[Any], encode: Callable[[Any], Encoded], copy_row: Callable[[Any], Any] = copy_of_row
    ) -> None:
        self._source, self._encode, self._copy_row = source, encode, copy_row
        self._digests = array("q")
        self._has_changed = False
        self._comparing_seconds = self._opening_seconds = 0.0
        started = time.perf_counter()
        self.latest = encode(self._first_pass())
        self._reading_seconds = time.perf_counter() - started

    def _groups(self) -> Iterator[list[Any]]:
        rows = map(self._copy_row, self._source)
        while group := list(itertools.islice(rows, _ROWS_IN_A_DIGEST)):
            yield group

    def _first_pass(self) -> Iterator[Any]:
        for group in self._groups():
            self._digests.append(_digest(group))
            yield from group

    def _differing_pass(self, seconds: float) -> Iterable[list[Any]] | None:
        """The next pass, unless it is the first one again for as far as it can be read in that time."""
        started = time.perf_counter()
        groups = self._groups()
        first = next(groups, None)
        self._opening_seconds = time.perf_counter() - started
        if first is None:  # it can be read only once after all
            return None
        if self._has_changed:
            return itertools.chain([first], groups)
        held: list[list[Any]] | None = []
        for group, digest in itertools.zip_longest(itertools.chain([first], groups), self._digests):
            if group is None or _digest(group) != digest:
                return self._groups() if held is None else itertools.chain(held, [group or []], groups)
            if time.perf_counter() - started > seconds:
                break
            if held is not None and len(held) * _ROWS_IN_A_DIGEST < _MOST_HELD_ROWS:
                held.append(group)
            else:
                held = None
        return None

    def advance(self, training_seconds: float) -> bool:
        allowance = _SHARE_FOR_COMPARING * (self._reading_seconds + training_seconds) - self._comparing_seconds
        seconds = math.inf if self._has_changed else max(allowance, _LEAST_SECONDS)
        if self._opening_seconds > max(seconds, _SHARE_FOR_COMPARING * self._reading_seconds):
            return False
        started = time.perf_counter()
        groups = self._differing_pass(seconds)
        self._comparing_seconds += time.perf_counter() - started
        if groups is None:
            return False
        self._has_changed = True
        self.latest = self._encode(itertools.chain.from_iterable(groups))
        return True
