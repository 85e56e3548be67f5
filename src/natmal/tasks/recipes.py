"""Which networks a classifier trains, what they start from, and who teaches whom."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from natmal.arrays import Array
from natmal.corpus.batches import tokenise
from natmal.corpus.encode import checked_texts
from natmal.errors import InputError
from natmal.nn.classifying import ClassifierShape, SequenceClassifier
from natmal.nn.devices import choose_device, seeded
from natmal.parallel import worker_count
from natmal.tasks.calibration import fit_shares, log_probabilities
from natmal.tasks.examples import Part, Texts
from natmal.tasks.fitting import Budget
from natmal.tasks.inputs.frames import FrameSource
from natmal.tasks.inputs.words import WordSource
from natmal.tasks.language import LanguageModel
from natmal.tasks.linear import Linear
from natmal.tasks.neural import Neural
from natmal.tasks.pretraining import refuse_unused, rereadable, starting_vectors
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer, make_tokenizer
from natmal.text.sampling import even_sample

_BUDGET = Budget(steps=600, fewest_epochs=5, most_epochs=30, largest_batch=128)
_AFTER_A_LESSON = _BUDGET._replace(fewest_epochs=2)
_AFTER_A_LANGUAGE_MODEL = _BUDGET._replace(fewest_epochs=3, pace=0.5)
_BEST = ("lstm", "cnn", "rnn")
_LESSON_FOR_A_ROW, _LARGEST_LESSON, _MOST_CHANCES = 20, 500_000, 1 << 26


def _built(part: Part, settings: ClassifierSettings, make_source: Callable[[], Any], **changes: Any) -> Neural:
    sizes = {"classes": part.labels.classes, "sides": part.texts.sides, "widths": list(settings.widths)}
    with seeded(settings.seed, choose_device(settings.device)):
        source = make_source()
        return Neural(SequenceClassifier(source.layer, ClassifierShape.among(vars(settings) | sizes | changes)), source)


def _from_language_model(part: Part, held_out: Part, settings: ClassifierSettings) -> Neural:
    given = settings.language_model
    model = LanguageModel.load(given) if isinstance(given, str | os.PathLike) else given
    writer = model._fitted()
    if settings.model != writer.shape.model:
        raise InputError(f"This language model can start only a classifier with model={writer.shape.model!r}")
    kept = {name: getattr(writer.shape, name) for name in ("hidden_size", "layers", "nonlinearity", "proj_size")}
    member = _built(part, settings, lambda: model.as_source(bool(settings.freeze)), **kept, bidirectional=False)
    member.network.get_submodule("encoder.0").load_state_dict(writer.decoder.state_dict())
    feed = member.feed(part.texts.flat, part.texts.sides, settings)
    return member.fit(feed, part, held_out, settings, _AFTER_A_LANGUAGE_MODEL, settings.model)


def _lesson_texts(unlabelled: Iterable[str] | None, part: Part, held_out: Part) -> list[str]:
    """Unlabelled texts for a teacher to label. A teacher of pairs has nothing to say of them."""
    if unlabelled is None or part.texts.sides == 2:
        return []
    labelled = {*part.texts.flat, *held_out.texts.flat}
    count = min(_LESSON_FOR_A_ROW * part.texts.size, _LARGEST_LESSON, _MOST_CHANCES // part.labels.classes)
    texts = even_sample((text for text in checked_texts(unlabelled) if text not in labelled), count)
    return texts if len(texts) >= part.texts.size // 2 else []


def _chances(scores: list[Array], teachers: list[Any], held_out: Part, settings: ClassifierSettings) -> Array:
    shares = fit_shares([each.scores(held_out.texts, settings) for each in teachers], held_out)
    return np.exp(log_probabilities(np.stack(scores, axis=-1) @ shares, held_out.labels.several)).astype(np.float32)


def fit_members(
    part: Part, held_out: Part, unlabelled: Any, settings: ClassifierSettings, tokenizer: Tokenizer | None
) -> list[Any]:
    """The networks, and in an ensemble the linear model after them."""
    names, workers = _BEST if settings.model == "best" else [settings.model], worker_count(settings.workers)
    if part.texts.frames or settings.language_model is not None:
        refuse_unused(settings, unlabelled, text=False)
    if part.texts.frames:
        members = [
            _built(part, settings, lambda: FrameSource.learn(part.texts.flat, settings.vector_size), model=name)
            for name in names
        ]
        feed = members[0].feed(part.texts.flat, 1, settings)
        return [each.fit(feed, part, held_out, settings, _BUDGET, each.network.shape.model) for each in members]
    if settings.language_model is not None:
        return [_from_language_model(part, held_out, settings)]

    unlabelled = rereadable(unlabelled)
    start = starting_vectors([*part.texts.flat, *held_out.texts.flat], unlabelled, settings, tokenizer)
    cutter = start.tokenizer or make_tokenizer("auto")
    cut, texts = tokenise(part.texts.flat, cutter, workers), _lesson_texts(unlabelled, part, held_out)
    linear = [Linear.fit(part, settings, tokenizer)] if texts or settings.model == "best" else []
    members, lesson = [], None
    for name in names:
        member = _built(
            part,
            settings,
            lambda: WordSource.learn(cut, cutter, settings.vector_size, start.vectors, start.freeze),
            model=name,
        )
        if texts and not members:
            scores = [linear[0].scores(Texts(texts, 1), settings)]
            lesson = member.feed(texts, 1, settings), _chances(scores, linear, held_out, settings)
        feed, budget = member.feed(cut, part.texts.sides, settings), _AFTER_A_LESSON if lesson else _BUDGET
        members.append(member.fit(feed, part, held_out, settings, budget, name, lesson))
    return [*members, *linear] if settings.model == "best" else members
