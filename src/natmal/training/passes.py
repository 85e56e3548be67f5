"""Following a corpus that may change from one pass to the next, such as one that draws new random walks.

Encoding a pass can take longer than training on it. So a corpus is encoded once, and each later pass is only compared
with that one. One that has differed is encoded anew for every epoch.
"""

import itertools
import time
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from natmal._support.files import local_path, name_of
from natmal.readers.sources import TextSource

Encoded = TypeVar("Encoded")
Item = TypeVar("Item")

_ROWS_IN_A_DIGEST = 32
_TURN = 0.001  # seconds with the GIL


class Passes(Protocol[Encoded]):
    latest: Encoded

    def advance(self) -> bool:
        """Go on to the next pass, and tell whether ``latest`` has changed."""


class OnePass(Generic[Encoded]):
    """A corpus that cannot change, or cannot be read again."""

    def __init__(self, encoded: Encoded) -> None:
        self.latest = encoded

    def advance(self) -> bool:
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

    def advance(self) -> bool:
        stamps = self._present_stamps()
        if stamps is None or stamps == self._stamps:  # text that has been read may be deleted
            return False
        self._stamps, self.latest = stamps, self._encode(self._source)
        return True


def copy_of_row(row: Any) -> Any:
    """A hashable copy. What is no sentence is left for the encoder to name."""
    if type(row) is list or (isinstance(row, Iterable) and not isinstance(row, str | bytes)):
        return tuple(row)
    return row


def _digest(rows: tuple[Any, ...]) -> int:
    try:
        return hash(rows)
    except TypeError:  # the encoder refuses such tokens
        return 0


def _taking_turns(items: Iterable[Item]) -> Iterator[Item]:
    """Let the training threads have the GIL often.

    They need it many times for each batch. Python makes a thread give it up only after 5 ms without a release, and
    each read of a file is a release that is too short for another thread to wake.
    """
    turn_ends = 0.0
    for item in items:
        yield item
        if time.perf_counter() > turn_ends:
            time.sleep(0)
            turn_ends = time.perf_counter() + _TURN


class IterablePasses(Generic[Encoded]):
    """Any iterable that can be started again.

    Args:
        source: The rows.
        encode: Encodes rows.
        resume: Gives a pass's rows from an encoded pass, the number of rows that they begin with alike, and the rest.
        copy_row: Gives a hashable copy of a row, which its source may go on to change.
    """

    def __init__(
        self,
        source: Iterable[Any],
        encode: Callable[[Iterable[Any]], Encoded],
        resume: Callable[[Encoded, int, Iterable[Any]], Iterable[Any]],
        copy_row: Callable[[Any], Any],
    ) -> None:
        self._source, self._encode, self._resume, self._copy_row = source, encode, resume, copy_row
        self._digests = array("q")
        self._has_changed = False
        self.latest = encode(itertools.chain.from_iterable(self._first_pass()))

    def _groups(self) -> Iterator[tuple[Any, ...]]:
        rows = map(self._copy_row, self._source)
        while group := tuple(itertools.islice(rows, _ROWS_IN_A_DIGEST)):
            yield group

    def _first_pass(self) -> Iterator[tuple[Any, ...]]:
        for group in self._groups():
            self._digests.append(_digest(group))
            yield group

    def _differing_rows(self, groups: Iterator[tuple[Any, ...]]) -> Iterable[Any] | None:
        """A pass's rows, unless it is the first pass again."""
        for number, (group, digest) in enumerate(itertools.zip_longest(groups, self._digests)):
            if group is None or _digest(group) != digest:
                rest = itertools.chain(group or (), itertools.chain.from_iterable(groups))
                return self._resume(self.latest, number * _ROWS_IN_A_DIGEST, rest) if number else rest
        return None

    def advance(self, during_training: bool = False) -> bool:
        groups = _taking_turns(self._groups()) if during_training else self._groups()
        first = next(groups, None)
        if first is None:  # it can be read only once after all
            return False
        groups = itertools.chain([first], groups)
        rows = itertools.chain.from_iterable(groups) if self._has_changed else self._differing_rows(groups)
        if rows is None:
            return False
        self._has_changed = True
        self.latest = self._encode(rows)
        return True
