"""Which networks a classifier trains, what they start from, and who teaches whom."""

import copy
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from natmal._support.parallel import worker_count
from natmal._support.reservoir import even_sample
from natmal.corpus.encode import checked_texts
from natmal.corpus.tokenised import tokenise
from natmal.errors import InputError
from natmal.nn.classifying import ClassifierShape, SequenceClassifier
from natmal.nn.devices import choose_device, seeded
from natmal.nn.inputs.frames import FrameSource
from natmal.nn.inputs.words import WordSource
from natmal.tasks.classifier.calibration import probabilities_of
from natmal.tasks.classifier.examples import Examples, Texts
from natmal.tasks.classifier.member import Member
from natmal.tasks.classifier.network_member import Lesson, NetworkMember
from natmal.tasks.language import LanguageModel
from natmal.tasks.network_training import Budget
from natmal.tasks.pretraining import refuse_unused, rereadable, starting_vectors
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer, make_tokenizer

_BUDGET = Budget(steps=600, fewest_epochs=5, most_epochs=30, largest_batch=128)
_AFTER_A_LESSON = _BUDGET._replace(fewest_epochs=2)
_AFTER_A_LANGUAGE_MODEL = _BUDGET._replace(fewest_epochs=3, pace=0.5)
_LESSON_FOR_A_ROW, _LARGEST_LESSON, _MOST_CHANCES = 20, 500_000, 1 << 26


class Plan(NamedTuple):
    model: str
    width: int = 1  # times the hidden size and the vector size
    guessing: tuple[float, float] = (0.1, 0.0)


_BEST = (Plan("lstm"), Plan("cnn"), Plan("rnn"))
_BEST_WITH_A_LESSON = (Plan("lstm", 2, (0.3, 0.09)), Plan("lstm"))


def _built(
    part: Examples, settings: ClassifierSettings, make_source: Callable[[], Any], **changes: Any
) -> NetworkMember:
    sizes = {"classes": part.labels.class_count, "sides": part.texts.sides, "widths": list(settings.widths)}
    with seeded(settings.seed, choose_device(settings.device)):
        source = make_source()
        return NetworkMember(
            SequenceClassifier(source.layer, ClassifierShape.among(vars(settings) | sizes | changes)), source
        )


def _from_language_model(part: Examples, held_out: Examples, settings: ClassifierSettings) -> NetworkMember:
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


def _lesson_texts(unlabelled: Iterable[str] | None, part: Examples, held_out: Examples) -> list[str]:
    """Unlabelled texts for a teacher to label. A teacher of pairs has nothing to say of them."""
    if unlabelled is None or part.texts.sides == 2:
        return []
    labelled = {*part.texts.flat, *held_out.texts.flat}
    count = min(_LESSON_FOR_A_ROW * part.texts.size, _LARGEST_LESSON, _MOST_CHANCES // part.labels.class_count)
    texts = even_sample((text for text in checked_texts(unlabelled) if text not in labelled), count)
    return texts if len(texts) >= part.texts.size // 2 else []


def _from_frames(part: Examples, held_out: Examples, settings: ClassifierSettings) -> list[NetworkMember]:
    members = [
        _built(part, settings, lambda: FrameSource.learn(part.texts.flat, settings.vector_size), model=plan.model)
        for plan in (_BEST if settings.model == "best" else [Plan(settings.model)])
    ]
    feed = members[0].feed(part.texts.flat, 1, settings)
    return [each.fit(feed, part, held_out, settings, _BUDGET, each.network.shape.model) for each in members]


def _from_words(
    part: Examples,
    held_out: Examples,
    unlabelled: Any,
    settings: ClassifierSettings,
    tokenizer: Tokenizer | None,
    teacher: Member,
) -> list[Any]:
    best, texts = settings.model == "best", _lesson_texts(unlabelled, part, held_out)
    plans = (_BEST_WITH_A_LESSON if texts else _BEST) if best else [Plan(settings.model)]
    widened = copy.copy(settings).set_params(vector_size=settings.vector_size * plans[0].width)
    window = 15 if plans[0].width > 1 else 5  # wider vectors have room for a word's topic and tone
    start = starting_vectors([*part.texts.flat, *held_out.texts.flat], unlabelled, widened, tokenizer, window)
    cutter = start.tokenizer or make_tokenizer("auto")
    cut = tokenise(part.texts.flat, cutter, worker_count(settings.workers))

    members, taught = list[NetworkMember](), None
    for model, width, guessing in plans:
        # A CNN is short of room for what the teacher knows, unless it can keep some in its vectors.
        tunes = bool(texts) and model == "cnn" and settings.freeze is None
        source = partial(WordSource.learn, cut, cutter, widened.vector_size, start.vectors, start.freeze and not tunes)
        member = _built(part, settings, source, model=model, hidden_size=settings.hidden_size * width)
        if texts and not taught:  # the members number their words alike
            soft_labels = probabilities_of(teacher.scores(Texts(texts, 1), settings), part.labels.multilabel)
            taught = Lesson(member.feed(texts, 1, settings), soft_labels.astype(np.float32))
        guesses = bool(texts) and model != "cnn" and settings.layers == 1
        lesson = taught and taught._replace(guessing=guessing if guesses else (0, 0), tunes_vectors=tunes)
        feed, budget = member.feed(cut, part.texts.sides, settings), _AFTER_A_LESSON if lesson else _BUDGET
        network: Any = member.network
        with seeded(settings.seed, network.device), network.guessing_neighbours() if guesses else nullcontext():
            members.append(member.fit(feed, part, held_out, settings, budget, "wide-" * (width > 1) + model, lesson))
    return members


def fit_networks(
    part: Examples,
    held_out: Examples,
    unlabelled: Any,
    settings: ClassifierSettings,
    tokenizer: Tokenizer | None,
    teacher: Member | None,
) -> list[Any]:
    """The networks. ``teacher`` is a calibrated linear model of the same examples; frames have none."""
    if teacher is not None and settings.language_model is None:
        return _from_words(part, held_out, rereadable(unlabelled), settings, tokenizer, teacher)
    refuse_unused(settings, unlabelled, wanted=False)
    if part.texts.frames:
        return _from_frames(part, held_out, settings)
    return [_from_language_model(part, held_out, settings)]
