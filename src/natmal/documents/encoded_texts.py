"""Texts that are turned into UTF-8 once, since that holds the GIL and each stage of indexing would do it again."""

import itertools
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import xxhash

from natmal._support.arrays import Array
from natmal.text.blocks import BLOCK_CHARACTERS, block_of

_ENOUGH_BLOCKS = 100  # to keep all threads busy; beyond that, larger blocks need less Python


class EncodedTexts(list[str]):
    """A list of texts that keeps their blocks of lines, and so must not be changed."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        super().__init__(texts)
        self._orders: dict[int, Array] = {}

    @cached_property
    def block_rows(self) -> list[slice]:
        """Which texts each block has."""
        ends = np.cumsum(np.fromiter(map(len, self), np.int64, len(self)) + 1)
        size = np.clip(ends[-1:] // _ENOUGH_BLOCKS, BLOCK_CHARACTERS, 4 * BLOCK_CHARACTERS)
        firsts = np.flatnonzero(np.diff(ends // size, prepend=-1))
        return list(itertools.starmap(slice, itertools.pairwise([*firsts.tolist(), len(self)])))

    @cached_property
    def blocks(self) -> list[bytes]:
        return [block_of(self[rows]) for rows in self.block_rows]

    def stable_order(self, seed: int) -> Array:
        """The rows in a random order that depends on their texts alone, and not on their places or the other rows."""
        if seed not in self._orders:
            lines = itertools.chain.from_iterable(block.split(b"\n")[:-1] for block in self.blocks)
            hashes = map(xxhash.xxh3_64_intdigest, lines, itertools.repeat(seed))
            self._orders[seed] = np.argsort(np.fromiter(hashes, np.uint64, len(self)))
        return self._orders[seed]

    def sample(self, characters: int, seed: int) -> list[str]:
        """The first distinct texts in the stable order, up to about so many characters. None takes over a twentieth."""
        longest = characters // 20
        sample: dict[str, None] = {}
        for row in self.stable_order(seed):
            text = self[row][:longest]
            if text.strip() and text not in sample:
                sample[text] = None
                characters -= len(text)
            if characters <= 0:
                break
        return list(sample)
