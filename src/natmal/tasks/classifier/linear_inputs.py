"""What the linear model learns from beside its labelled rows: unlabelled texts, word vectors and an encoder."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from natmal._support.reservoir import even_sample
from natmal.corpus.encode import checked_texts
from natmal.encoders import PretrainedEncoder, WordAverages
from natmal.encoders.word_averages import word_vectors_of
from natmal.errors import InputError
from natmal.models.from_preset import train_vectors
from natmal.models.keyedvectors import KeyedVectors
from natmal.tasks.classifier.examples import Examples, Texts
from natmal.tasks.classifier.linear_training import EncoderUse
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer

_MOST_PSEUDO_LABELS = 50_000  # with more labelled rows than this, a student has nothing left to learn
_MOST_DISTILLED = 20_000  # texts; a pretrained encoder reads about a hundred a second on a core
_MOST_TEACHER_SCORES = 1 << 21  # texts times classes
_FEWEST_CHARACTERS = 50_000  # of text; less cannot teach vectors anything

# Vectors of whole space-separated words, from their syllables. They see endings and negation that morphemes split
# off. They take too much room to keep, so they only help to label the unlabelled texts.
_WHOLE_WORD_VECTORS = {"tokenizer": "whitespace", "vector_size": 64, "min_count": 1, "max_n": 4, "epochs": 12}
_WINDOW = 15  # words; a wide one makes vectors follow a text's topic and tone


def texts_to_label(
    examples: Examples, blank_rows: Texts, unlabelled: Iterable[str], settings: ClassifierSettings
) -> Texts:
    """An even sample of the unlabelled inputs. Single texts are of no use to a model of pairs."""
    if examples.size > _MOST_PSEUDO_LABELS and not settings.distil:
        return Texts([], blank_rows.sides)
    wanted = _MOST_DISTILLED if settings.distil else _MOST_PSEUDO_LABELS
    count = min(wanted, _MOST_TEACHER_SCORES // examples.labels.class_count)
    if blank_rows.sides == 2:
        return blank_rows.take(np.random.default_rng(0).permutation(blank_rows.size)[:count])
    labelled = set(examples.texts.flat)
    texts = itertools.chain(blank_rows.flat, checked_texts(unlabelled))
    return Texts(even_sample((text for text in texts if text not in labelled and text.strip()), count), 1)


def _trained_vectors(
    texts: Iterable[str], characters: int, settings: ClassifierSettings, **changes: Any
) -> KeyedVectors:
    # Thinning out frequent words helps a large corpus, and leaves a small one too little to learn from.
    sample = min(max(200 / characters, 1e-4), 1e-3)
    run = {"seed": settings.seed, "workers": settings.workers, "deterministic": settings.deterministic}
    return train_vectors(texts, "documents", blend=True, window=_WINDOW, sample=sample, **(run | changes)).wv


def encoders_for(
    examples: Examples,
    to_label: Texts,
    unlabelled: Iterable[str],
    settings: ClassifierSettings,
    tokenizer: Tokenizer | None,
) -> list[EncoderUse]:
    """``unlabelled`` is all the text that has no label, and ``to_label`` the sample of it that a teacher labels."""
    uses = []
    if settings.encoder:
        if settings.distil and not to_label.size:
            raise InputError("distil needs unlabelled texts, for the encoder's model to label")
        encoder = PretrainedEncoder.named(settings.encoder, inner_layers=True, device=settings.device)
        uses.append(EncoderUse(encoder, teaches=settings.distil, predicts=not settings.distil))

    at_hand = examples.texts.followed_by(to_label).flat
    if settings.vectors is not None and settings.vectors not in ("pretrain", "random"):
        return [*uses, EncoderUse(WordAverages.of(word_vectors_of(settings.vectors), at_hand))]
    unlabelled = iter(unlabelled)
    first = list(checked_texts(itertools.islice(unlabelled, _MOST_PSEUDO_LABELS)))
    characters = sum(map(len, first))
    if settings.vectors == "random" or characters < _FEWEST_CHARACTERS:
        return uses
    everything = itertools.chain(examples.texts.flat, first, unlabelled)
    vectors = _trained_vectors(
        everything, characters, settings, vector_size=settings.vector_size, tokenizer=tokenizer or "auto"
    )
    uses.append(EncoderUse(WordAverages.of(vectors, at_hand)))
    if to_label.size > examples.size:
        whole_words = _trained_vectors(at_hand, characters, settings, **_WHOLE_WORD_VECTORS)
        uses.append(EncoderUse(WordAverages(whole_words), predicts=False))
    return uses
