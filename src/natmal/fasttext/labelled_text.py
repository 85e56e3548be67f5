"""A training file in fastText's format: an example on each line, with its labels among its words."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array, starts_of
from natmal._support.files import PathLike
from natmal.corpus.interner import Interner
from natmal.errors import InputError
from natmal.fasttext.interface import Entries
from natmal.kernels.vectors.records import SENTENCE_END
from natmal.readers.decoding import line_batches
from natmal.readers.sources import TextSource
from natmal.text.blocks import divided
from natmal.vocab.subwords import END_OF_LINE


def _blocks_of_whole_lines(path: PathLike) -> Iterator[bytes]:
    blocks = TextSource(path, prose=True, tokenized=True).blocks()
    return divided("\n".join([*lines, ""]).encode() for lines in line_batches(blocks, str(path)))


def _start_with(text: Array, begins: Array, ends: Array, prefix: bytes) -> Array:
    """Whether each ``text[begins[i] : ends[i]]`` does."""
    candidates = np.flatnonzero(ends - begins >= len(prefix))
    for place, byte in enumerate(prefix):
        candidates = candidates[text[begins[candidates] + place] == byte]
    return np.bincount(candidates, minlength=len(begins)) > 0


class LabelledText(NamedTuple):
    """A whole file in memory, with every distinct token numbered."""

    name: str
    blocks: list[bytes]  # of whole lines, in UTF-8
    tokens: list[str]  # ``</s>`` is the first
    counts: Array
    is_label: Array
    line_count: int
    label_lines: Array  # for each occurrence of a label, its line
    label_tokens: Array  # and its token

    @classmethod
    def read(cls, path: PathLike, prefix: str, workers: int) -> Self:
        """From a file in any encoding that natmal reads."""
        return cls.of_blocks(str(path), _blocks_of_whole_lines(path), prefix, workers)

    @classmethod
    def of_blocks(cls, name: str, blocks: Iterable[bytes], prefix: str, workers: int) -> Self:
        blocks, interner = list(blocks), Interner()
        interner.add(END_OF_LINE.encode())
        numbers = np.concatenate([np.zeros(0, np.int32), *interner.add_blocks(blocks, workers)])
        line_ends = np.flatnonzero(numbers == SENTENCE_END)
        numbers[line_ends] = 0
        tokens = interner.lines().decode(errors="surrogateescape").split("\n")[:-1]
        is_label = _start_with(*interner.spans(), prefix.encode())
        is_label[0] = False
        places = np.flatnonzero(is_label[numbers])
        if not len(places):
            raise InputError(f"{name} has no labels that start with {prefix!r}")
        counts = np.bincount(numbers, minlength=len(tokens))
        return cls(
            name, blocks, tokens, counts, is_label, len(line_ends), line_ends.searchsorted(places), numbers[places]
        )

    def _by_frequency(self, is_kept: Array) -> Entries:
        kept = np.flatnonzero(is_kept)
        kept = kept[np.argsort(-self.counts[kept], kind="stable")]
        return Entries(list(map(self.tokens.__getitem__, kept.tolist())), self.counts[kept])

    def words(self, least: int) -> Entries:
        return self._by_frequency(~self.is_label & (self.counts >= least))

    def labels(self, least: int = 0) -> Entries:
        return self._by_frequency(self.is_label & (self.counts >= least))

    def numbered_labels(self, names: list[str]) -> tuple[Array, Array]:
        """Each line's labels that are among ``names``, as (starts, places in ``names``)."""
        place_of_name = {name: place for place, name in enumerate(names)}
        places = np.full(len(self.tokens), -1, np.int32)
        for token in np.flatnonzero(self.is_label).tolist():
            places[token] = place_of_name.get(self.tokens[token], -1)
        found = places[self.label_tokens]
        if not (is_known := found >= 0).any():
            raise InputError(f"{self.name} has none of the model's labels")
        return starts_of(np.bincount(self.label_lines[is_known], minlength=self.line_count)), found[is_known]
