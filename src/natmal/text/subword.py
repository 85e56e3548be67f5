"""SentencePiece, learned from the corpus."""

import base64
import dataclasses
import io
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

from natmal._support.reservoir import even_sample
from natmal.errors import FormatError, InputError, import_extra
from natmal.text.tokenizer import Tokenizer, normalise

_SAMPLE_LINES, _SAMPLE_LINE_LENGTH = 100_000, 200  # learning time grows with the text; the gain does not


def _sample(texts: Iterable[str]) -> list[str]:
    step = _SAMPLE_LINE_LENGTH
    pieces = (text[at : at + step] for text in texts for at in range(0, len(text), step))
    lines = (" ".join(normalise(piece).split()) for piece in even_sample(pieces, _SAMPLE_LINES))
    return [line for line in lines if line]


@dataclasses.dataclass(frozen=True)
class Subword(Tokenizer):
    """SentencePiece's unigram model, learned from a sample of the corpus. ``▁`` marks the start of a word.

    A model that is given one lets it learn first. It needs the ``subword`` extra.

    Args:
        size: The most pieces to learn.
        model: The learned model, in base64. ``learn`` fills it in.
        split_digits: Make each digit a piece of its own.

    Example:
        >>> import natmal
        >>> from natmal.text import Subword
        >>> texts, _ = natmal.datasets.sample()
        >>> tokenizer = Subword(size=600).learn(texts, workers=1)
        >>> "".join(tokenizer("정말 좋다"))
        '▁정말▁좋다'
    """

    name = "subword"
    by_word = True
    packages = ("sentencepiece",)
    size: int = 16_000
    model: str = dataclasses.field(default="", repr=False)
    split_digits: bool = False

    def __post_init__(self) -> None:
        import_extra("sentencepiece", "subword")

    @property
    def untrained(self) -> bool:
        """Whether it has yet to ``learn``."""
        return not self.model

    def learn(self, texts: Iterable[str], workers: int) -> Self:
        """Learn the pieces from a corpus.

        Args:
            texts: Raw texts, which are read once.
            workers: The number of threads. The pieces depend on it.

        Returns:
            A new tokenizer, which is ready to cut.
        """
        lines = _sample(texts)
        model = io.BytesIO()
        if not lines:
            raise InputError("There is no text to learn subwords from")
        try:
            import_extra("sentencepiece", "subword").SentencePieceTrainer.train(
                sentence_iterator=iter(lines),
                model_writer=model,
                vocab_size=self.size,
                hard_vocab_limit=False,
                normalization_rule_name="identity",  # its default is NFKC
                split_digits=self.split_digits,
                num_threads=workers,
                minloglevel=2,
            )
        except RuntimeError as error:
            raise InputError(f"Cannot learn {self.size} subwords from this text: {error}") from error
        return dataclasses.replace(self, model=base64.b64encode(model.getvalue()).decode())

    @cached_property
    def _engine(self) -> Any:
        if self.untrained:
            raise InputError("The subword tokenizer has learned nothing yet: train a model with it, or call learn()")
        try:
            return import_extra("sentencepiece", "subword").SentencePieceProcessor(
                model_proto=base64.b64decode(self.model)
            )
        except (RuntimeError, ValueError) as error:
            raise FormatError("The saved subword tokenizer is damaged") from error

    def cut(self, text: str) -> list[str]:
        """Cut a prepared text into the learned pieces.

        Args:
            text: The result of ``prepare``.

        Returns:
            Its tokens.
        """
        return self._engine.encode(" ".join(text.split()), out_type=str)
