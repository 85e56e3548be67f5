"""The word vectors that a network starts from."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from natmal.corpus.sources import TextSource
from natmal.errors import ArgumentError
from natmal.models import FastText, KeyedVectors
from natmal.saving import load
from natmal.tasks.settings import Settings
from natmal.text import Tokenizer

_TOKENS_TO_TRAIN_ON = 70_000_000


def unlabelled_texts(unlabelled: Any) -> Iterable[str]:
    return (
        ()
        if unlabelled is None
        else TextSource(unlabelled)
        if isinstance(unlabelled, str | os.PathLike)
        else unlabelled
    )


def _pretrain(texts: Iterable[str], settings: Settings, tokenizer: Tokenizer) -> KeyedVectors:
    """Jamo n-grams give misspelled and unseen forms a vector near the usual one."""
    model = FastText(
        sg=1,
        vector_size=settings.vector_size,
        subwords="syllable+jamo",
        min_n=1,
        max_n=3,
        bucket=2**31 - 1,
        alpha=0.05,
        tokenizer=tokenizer,
        seed=settings.seed,
        workers=settings.workers,
    )
    size, _ = model.scan_vocab(texts)
    model.prepare_vocab(min_count=5 if size > 1_000_000 else 2 if size > 100_000 else 1)
    if size < 1_000_000:  # quick anyway, and one thread gives the same vectors every time
        model.workers = 1
    model.train(texts, total_words=size, epochs=min(max(_TOKENS_TO_TRAIN_ON // (size + 1), 3), 15))
    return model.wv


def starting_vectors(
    texts: list[str], unlabelled: Any, settings: Settings, tokenizer: Tokenizer
) -> KeyedVectors | None:
    """None for random vectors. Pretrained ones are kept beside the checkpoints, for a resumed run."""
    choice = settings.vectors
    if not (isinstance(choice, str) and choice == "pretrain"):
        if unlabelled is not None:
            raise ArgumentError(
                "Unlabelled text is for pretraining vectors; it is of no use with vectors that are given or random"
            )
        if choice is None or (isinstance(choice, str) and choice == "random"):
            return None
        return (load(choice) if isinstance(choice, str | os.PathLike) else choice).wv
    kept = Path(settings.checkpoint) / "vectors.natmal" if settings.checkpoint else None
    if kept and settings.resume and kept.exists():
        return load(kept, tokenizer)
    vectors = _pretrain(itertools.chain(texts, unlabelled_texts(unlabelled)), settings, tokenizer)
    if kept:
        vectors.save(kept)
    return vectors
