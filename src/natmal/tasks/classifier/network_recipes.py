"""Training a classifier's networks: on words, on frames, or from a language model."""

import copy
import dataclasses
import os
from collections.abc import Iterable

from natmal._support.parallel import worker_count
from natmal.corpus.tokenised import tokenise
from natmal.errors import ArgumentError, InputError
from natmal.nn.classifying import ClassifierShape, SequenceClassifier
from natmal.nn.devices import seeded
from natmal.nn.inputs.frames import FrameInput
from natmal.nn.inputs.lexicon import StartingVectors
from natmal.nn.inputs.words import WordInput
from natmal.tasks.classifier.examples import Examples
from natmal.tasks.classifier.member import Member
from natmal.tasks.classifier.network_distillation import Distillation, soft_labelled
from natmal.tasks.classifier.network_ensembles import Plan, plans_for
from natmal.tasks.classifier.network_member import NetworkMember
from natmal.tasks.language import LanguageModel, word_input_of
from natmal.tasks.network_training import Budget
from natmal.tasks.pretraining import USUAL_WINDOW, Unlabelled, refuse_word_settings, rereadable, starting_vectors
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer, make_tokenizer

_BUDGET = Budget(steps=600, fewest_epochs=5, most_epochs=30, largest_batch=128)
_AFTER_DISTILLATION = _BUDGET._replace(fewest_epochs=2)
_AFTER_A_LANGUAGE_MODEL = _BUDGET._replace(fewest_epochs=3, rate_factor=0.5)
_WIDE_WINDOW = 15  # wider vectors have room for a word's topic and tone
_FROM_A_LANGUAGE_MODEL = ("hidden_size", "layers", "nonlinearity", "proj_size")


def _new_member(
    network_input: WordInput | FrameInput, training: Examples, settings: ClassifierSettings, **changes: object
) -> NetworkMember:
    shape = ClassifierShape.from_settings(
        vars(settings),
        classes=training.labels.class_count,
        sides=training.texts.sides,
        widths=list(settings.widths),
        **changes,
    )
    return NetworkMember(SequenceClassifier(network_input.layer, shape), network_input)


def _from_language_model(training: Examples, held_out: Examples, settings: ClassifierSettings) -> NetworkMember:
    given = settings.language_model
    model = LanguageModel.load(given) if isinstance(given, str | os.PathLike) else given
    if not isinstance(model, LanguageModel):
        raise ArgumentError(f"language_model must be a LanguageModel or its file; got a {type(model).__name__}")
    with seeded(settings.seed):
        words = word_input_of(model, bool(settings.freeze))
        shape = model.network_.shape
        if settings.model != shape.model:
            raise InputError(f"This language model can start only a classifier with model={shape.model!r}")
        inherited = {name: getattr(shape, name) for name in _FROM_A_LANGUAGE_MODEL}
        member = _new_member(words, training, settings, bidirectional=False, **inherited)
    member.network.get_submodule("encoder.0").load_state_dict(model.network_.decoder.state_dict())
    feed = member.feed(training.texts, settings)
    return member.fit(feed, training, held_out, settings, _AFTER_A_LANGUAGE_MODEL, settings.model)


def _from_frames(training: Examples, held_out: Examples, settings: ClassifierSettings) -> list[NetworkMember]:
    members = []
    for plan in plans_for(settings.model):
        with seeded(settings.seed):
            frames = FrameInput.learn(training.texts.flat, settings.vector_size)
            member = _new_member(frames, training, settings, model=plan.model)
        members.append(
            member.fit(member.feed(training.texts, settings), training, held_out, settings, _BUDGET, plan.name)
        )
    return members


def _shared_vectors(
    texts: list[str], unlabelled: Unlabelled, settings: ClassifierSettings, tokenizer: Tokenizer | None, first: Plan
) -> tuple[StartingVectors, Tokenizer]:
    """The vectors that all the networks start from, and their tokenizer."""
    widened = copy.copy(settings).set_params(vector_size=settings.vector_size * first.width)
    window = _WIDE_WINDOW if first.width > 1 else USUAL_WINDOW
    start, chosen = starting_vectors(texts, unlabelled, widened, tokenizer, window)
    if start.given:
        settings._report_unused(["vector_size"], "a network whose vectors are given")
    return start, chosen or make_tokenizer("auto")


def _from_words(
    training: Examples,
    held_out: Examples,
    unlabelled: Iterable[str] | None,
    settings: ClassifierSettings,
    tokenizer: Tokenizer | None,
    teacher: Member,
) -> list[NetworkMember]:
    taught = soft_labelled(unlabelled, training, held_out, teacher, settings)
    plans = plans_for(settings.model, distilling=taught is not None)
    labelled_texts = [*training.texts.flat, *held_out.texts.flat]
    start, tokenizer = _shared_vectors(labelled_texts, unlabelled, settings, tokenizer, plans[0])
    # A CNN is too small to hold what the teacher knows, unless its word vectors learn some of it.
    tune_embedding = taught is not None and settings.model == "cnn" and settings.freeze is None
    if tune_embedding:
        start = dataclasses.replace(start, freeze=False)

    workers = worker_count(settings.workers)
    tokenised = tokenise(training.texts.flat, tokenizer, workers)
    taught_tokens = tokenise(taught.texts.flat if taught else [], tokenizer, workers)
    members = []
    for plan in plans:
        with seeded(settings.seed):
            words = WordInput.learn(tokenised, tokenizer, settings.vector_size, start)
            member = _new_member(
                words, training, settings, model=plan.model, hidden_size=settings.hidden_size * plan.width
            )
        budget, distillation = _BUDGET, None
        if taught is not None:
            budget = _AFTER_DISTILLATION
            taught_feed = words.feed_tokenised(taught_tokens)
            distillation = Distillation(taught_feed, taught.probabilities, plan.auxiliary_weights, tune_embedding)
        feed = words.feed_tokenised(tokenised).in_examples_of(training.texts.sides)
        members.append(member.fit(feed, training, held_out, settings, budget, plan.name, distillation))
    return members


def fit_networks(
    training: Examples,
    held_out: Examples,
    unlabelled: Unlabelled,
    settings: ClassifierSettings,
    tokenizer: Tokenizer | None,
    teacher: Member | None,
) -> list[NetworkMember]:
    """Train the networks. ``teacher`` is a calibrated linear model of the same examples; frames have none."""
    if teacher is None:
        refuse_word_settings(settings, unlabelled, "a classifier of frames", ["freeze", "language_model", "tokenizer"])
        return _from_frames(training, held_out, settings)
    if settings.language_model is not None:
        unused = ["bidirectional", "vector_size", *_FROM_A_LANGUAGE_MODEL]
        refuse_word_settings(settings, unlabelled, "a classifier that starts from a language model", unused)
        return [_from_language_model(training, held_out, settings)]
    return _from_words(training, held_out, rereadable(unlabelled), settings, tokenizer, teacher)
