"""A training file in fastText's format: an example on each line, with its labels among its words."""

from collections.abc import Container, Iterable
from typing import NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal._support.files import PathLike
from natmal.errors import InputError
from natmal.fasttext.interface import Entries
from natmal.readers.sources import TextSource
from natmal.tasks.classifier.learners.fasttext.bags import NumberedLines
from natmal.text.blocks import divided


def _start_with(text: Array, begins: Array, ends: Array, prefix: bytes) -> Array:
    """Whether each ``text[begins[i] : ends[i]]`` does."""
    candidates = np.flatnonzero(ends - begins >= len(prefix))
    for place, byte in enumerate(prefix):
        candidates = candidates[text[begins[candidates] + place] == byte]
    return np.bincount(candidates, minlength=len(begins)) > 0


class LabelledText(NamedTuple):
    """A whole file in memory, at four bytes for each token."""

    name: str
    lines: NumberedLines  # without their labels
    counts: Array  # of each distinct token
    is_label: Array
    label_starts: Array  # line i has the labels ``label_tokens[label_starts[i] : label_starts[i + 1]]``
    label_tokens: Array

    @classmethod
    def read(cls, path: PathLike, prefix: str, workers: int) -> Self:
        """From a file in any encoding that natmal reads."""
        blocks = TextSource(path, prose=True, tokenized=True).encoded_blocks()
        return cls.of_blocks(str(path), divided(blocks), prefix, workers)

    @classmethod
    def of_blocks(cls, name: str, blocks: Iterable[bytes], prefix: str, workers: int) -> Self:
        from natmal.kernels.text.interning import tally

        lines = NumberedLines.of_blocks(blocks, workers)
        is_label = _start_with(*lines.interner.spans(), prefix.encode())
        is_label[0] = False
        places = np.flatnonzero(is_label[lines.tokens])
        if not len(places):
            raise InputError(f"{name} has no labels that start with {prefix!r}")
        counts = np.zeros(len(is_label), np.int64)
        tally(lines.tokens, counts)
        unlabelled = lines.without(places)
        return cls(name, unlabelled, counts, is_label, lines.starts - unlabelled.starts, lines.tokens[places])

    def _by_frequency(self, is_kept: Array) -> tuple[Entries, Array]:
        kept = np.flatnonzero(is_kept)
        kept = kept[np.argsort(-self.counts[kept], kind="stable")]
        return Entries(self.lines.spelled(kept), self.counts[kept]), kept

    def dictionary(self, least: int, storable: Container[str] | None = None) -> tuple[Entries, Array]:
        """The words that occur ``least`` times, and each distinct token's place among them, or -1."""
        is_kept = ~self.is_label & (self.counts >= least)
        if storable is not None:
            is_kept &= [word in storable for word in self.lines.spelled(np.arange(len(is_kept)))]
        words, tokens = self._by_frequency(is_kept)
        places = np.full(len(is_kept), -1, np.int32)
        places[tokens] = np.arange(len(tokens))
        return words, places

    def labels(self, least: int) -> Entries:
        return self._by_frequency(self.is_label & (self.counts >= least))[0]

    def numbered_labels(self, names: list[str]) -> tuple[Array, Array]:
        """Each line's labels that are among ``names``, as (starts, places in ``names``)."""
        place_of_name = {name: place for place, name in enumerate(names)}
        tokens, places = np.flatnonzero(self.is_label), np.full(len(self.is_label), -1, np.int32)
        places[tokens] = [place_of_name.get(name, -1) for name in self.lines.spelled(tokens)]
        found = places[self.label_tokens]
        if not (is_known := found >= 0).any():
            raise InputError(f"{self.name} has none of the model's labels")
        return starts_of(is_known)[self.label_starts], found[is_known]
