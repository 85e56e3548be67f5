"""The tokenizer that a model keeps: the one that it was given, behind a mask for personal identifiers."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

from natmal._support.parallel import ordered_map
from natmal.text.identifiers import mask, mask_block
from natmal.text.learning import learned
from natmal.text.simple import Whitespace
from natmal.text.tokenizer import Tokenizer, checked_text


@dataclasses.dataclass(frozen=True)
class Masked(Tokenizer):
    """Another tokenizer, which is given each text with symbols in place of its identifiers."""

    inner: Tokenizer

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @property
    def releases_gil(self) -> bool:  # type: ignore[override]
        return self.inner.releases_gil

    def __call__(self, text: str) -> list[str]:
        return self.inner(mask(checked_text(text)))

    def prepare(self, text: str) -> str:
        return self.inner.prepare(mask(text))

    def cut(self, text: str) -> list[str]:
        return self.inner.cut(text)

    def cut_block(self, block: bytes) -> bytes:
        return self.inner.cut_block(mask_block(block))

    def cut_blocks(self, blocks: Iterable[bytes], workers: int) -> Iterator[bytes]:
        return self.inner.cut_blocks(ordered_map(mask_block, blocks, workers), workers)

    @cached_property
    def works_in_blocks(self) -> bool:
        return self.inner.works_in_blocks

    def spelling(self, word: str) -> str:
        return self.inner.spelling(word)

    @property
    def untrained(self) -> bool:
        return self.inner.untrained

    def learn(self, texts: Iterable[str], workers: int) -> Self:
        return dataclasses.replace(self, inner=learned(self.inner, map(mask, texts), workers))

    def spec(self) -> dict[str, Any]:
        return self.inner.spec() | {"masked": True}

    def versions(self) -> dict[str, str]:
        return self.inner.versions()


def masked(tokenizer: Tokenizer, wanted: bool = True) -> Tokenizer:
    """The tokenizer behind a mask or, if none is ``wanted``, without one."""
    inner = unmasked(tokenizer)
    return Masked(inner) if wanted else inner


def for_raw_text(tokenizer: Tokenizer, wanted: bool) -> Tokenizer:
    """As ``masked``, for word vectors. Text that is only split at spaces holds someone's tokens, such as item codes."""
    return tokenizer if wanted and isinstance(tokenizer, Whitespace) else masked(tokenizer, wanted)


def unmasked(tokenizer: Tokenizer) -> Tokenizer:
    """The tokenizer as it was given."""
    return tokenizer.inner if isinstance(tokenizer, Masked) else tokenizer
