"""The word vectors that a network starts from."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from natmal._support.files import is_path
from natmal.errors import ArgumentError
from natmal.formats.saving import load
from natmal.models import FastText, KeyedVectors
from natmal.readers.sources import TextSource
from natmal.tasks.settings import EncoderSettings
from natmal.text import Tokenizer, make_tokenizer

_TOKENS_TO_TRAIN_ON = 70_000_000


class Start(NamedTuple):
    vectors: KeyedVectors | None  # None for random ones
    tokenizer: Tokenizer | None  # None if nothing decides it
    freeze: bool


def _texts_in(unlabelled: Any) -> Any:
    return TextSource(unlabelled) if is_path(unlabelled) else unlabelled


def rereadable(unlabelled: Any) -> Iterable[str] | None:
    """Texts, or a path to them, as something that can be read twice."""
    texts = _texts_in(unlabelled)
    return list(texts) if isinstance(texts, Iterator) or getattr(texts, "is_stream", False) else texts


def _pretrain(texts: Iterator[str], settings: EncoderSettings, tokenizer: Tokenizer, window: int) -> KeyedVectors:
    """Jamo n-grams give misspelled and unseen forms a vector near the usual one."""
    model = FastText(
        sg=1,
        vector_size=settings.vector_size,
        window=window,
        subwords="syllable+jamo",
        min_n=1,
        max_n=3,
        bucket=2**31 - 1,
        alpha=0.05,
        tokenizer=tokenizer,
        seed=settings.seed,
        workers=settings.workers,
        deterministic=getattr(settings, "deterministic", False),
    )
    size, _ = model.scan_vocab(texts)  # it keeps what it read from an iterator, for train
    model.prepare_vocab(min_count=5 if size > 1_000_000 else 2 if size > 100_000 else 1)
    if size < 1_000_000:  # quick anyway, and one thread gives the same vectors every time
        model.workers = 1
    model.train(texts, total_words=size, epochs=min(max(_TOKENS_TO_TRAIN_ON // (size + 1), 3), 15))
    return model.wv


def pretrains(settings: EncoderSettings, unlabelled: Any) -> bool:
    choice = settings.vectors
    return choice == "pretrain" if isinstance(choice, str) else choice is None and unlabelled is not None


def refuse_unused(settings: EncoderSettings, unlabelled: Any, wanted: bool) -> None:
    """``wanted`` is whether the network reads word vectors of its own."""
    if not wanted and (unlabelled is not None or settings.vectors not in (None, "pretrain", "random")):
        raise ArgumentError("Word vectors and unlabelled text are of no use with frames, images or a language model")
    if unlabelled is not None and not pretrains(settings, unlabelled):
        raise ArgumentError("Unlabelled text is for pretraining vectors, and these are given or random")


def starting_vectors(
    texts: Iterable[str], unlabelled: Any, settings: EncoderSettings, tokenizer: Tokenizer | None, window: int = 5
) -> Start:
    """Pretrained ones are kept beside the checkpoints, for a resumed run.

    By default, vectors stay frozen if they know more than the training text does.
    """
    choice, informed = settings.vectors, True
    if pretrains(settings, unlabelled):
        kept = Path(settings.checkpoint) / "vectors.natmal" if settings.checkpoint else None
        tokenizer, informed = tokenizer or make_tokenizer("auto"), unlabelled is not None
        if kept and settings.resume and kept.exists():
            vectors = load(kept, None if tokenizer.untrained else tokenizer)
        else:
            more = () if unlabelled is None else _texts_in(unlabelled)
            vectors = _pretrain(itertools.chain(texts, more), settings, tokenizer, window)
            if kept:
                vectors.save(kept)
        tokenizer = vectors.tokenizer
    elif choice is None or (isinstance(choice, str) and choice == "random"):
        return Start(None, tokenizer, bool(settings.freeze))
    else:
        vectors = (load(choice) if is_path(choice) else choice).wv
        tokenizer = tokenizer or vectors.tokenizer or make_tokenizer("auto")
    return Start(vectors, tokenizer, informed if settings.freeze is None else settings.freeze)
