"""The one interface of all that a classifier can train: a learner fits features to targets, and gives a member.

To add a kind of model, subclass ``Learner`` and ``Member``, and call ``register_learner``.
"""

import dataclasses
import functools
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.encoders import TextEncoder
from natmal.errors import InputError
from natmal.formats.record import Record
from natmal.models.keyedvectors import KeyedVectors
from natmal.tasks.classifier.calibration import Calibration
from natmal.tasks.classifier.examples import Examples, Labels
from natmal.tasks.classifier.features import Features, Featuriser
from natmal.tasks.classifier.folds import Folds
from natmal.tasks.classifier.pseudo_labels import PseudoLabels
from natmal.tasks.protocol import History, Summary
from natmal.tasks.settings import CLASSIFIER_MODELS, NETWORK_MODELS, ClassifierSettings
from natmal.text import Tokenizer, TokenizerLike

_MOST_PSEUDO_LABELS = 50_000  # with more labelled rows than this, a student has nothing left to learn
_MOST_TEACHER_SCORES = 1 << 21  # texts times classes


class Member(ABC):
    """A trained model, of which a classifier has one or more. It never changes, so threads may share it."""

    @abstractmethod
    def scores(self, features: Features) -> Array:
        """Logits, with a row for each example and a column for each class. The classifier calibrates them."""

    @abstractmethod
    def to_record(self) -> Record:
        """The model as plain data, under its learner's ``kind``."""

    def shared_parts(self) -> dict[str, Record]:
        """What all the members of its kind have in common, which their classifier saves once."""
        return {}

    @property
    def takes(self) -> str:
        """``text``, ``frames`` or ``images``"""
        return "text"

    @property
    def history(self) -> History:
        """The losses of each epoch."""
        return []

    @property
    def independent(self) -> bool:
        """Whether each class has a probability of its own, even if the data had one label for each row."""
        return False

    @property
    def tokenizer(self) -> Tokenizer | None:
        """The tokenizer that the classifier saves for it."""
        return None

    @property
    def wv(self) -> KeyedVectors | None:
        return None

    @property
    def encoders(self) -> list[TextEncoder]:
        """Those whose vectors are among its features."""
        return []

    def describe(self) -> Summary:
        """Lines for the classifier's summary."""
        return {}


class Fit(NamedTuple):
    """What a learner gives.

    Attributes:
        member_without: Gives the model that was trained without a fold, so it may put off training until it is
            called. For ``NO_FOLD`` it gives the finished model.
        held_out_logits: A row for each of ``folds.held_out``, from a model that had not seen it.
        is_calibrated: Whether the learner has calibrated its logits itself.
    """

    member_without: Callable[[int], Member]
    held_out_logits: Array
    is_calibrated: bool = False


@dataclasses.dataclass
class LoadContext:
    """What a member may need from its classifier's file."""

    classifier: Record
    class_count: int
    tokenizer: Tokenizer | None  # the classifier's
    given_tokenizer: TokenizerLike | None  # what the user passed to ``load``
    shared: dict[str, Any] = dataclasses.field(default_factory=dict)  # the shared parts that have been loaded so far


@dataclasses.dataclass(eq=False)
class Learner(ABC):
    """A way to train a member.

    Attributes:
        kind: The name of its members' records, and the classifier's ``model`` that chooses it.
        cross_validates: Whether it is trained once for each fold and then on all rows. If not, it gets one fold.
        teacher: The learner that labels unlabelled texts for it, if any does.
    """

    kind: ClassVar[str]
    cross_validates: ClassVar[bool] = True

    settings: ClassifierSettings
    featuriser: Featuriser
    teacher: "Learner | None" = None

    @classmethod
    def chosen_by(
        cls, settings: ClassifierSettings, featuriser: Featuriser, examples: Examples, linear: "Learner | None"
    ) -> Sequence["Learner"]:
        """The learners of the classifier's members. ``linear`` is the default model, which frames do not have."""
        return [cls(settings, featuriser, teacher=linear)]

    def pseudo_label_count(self, targets: Labels) -> int:
        """The most unlabelled texts that it can use beside these labelled ones."""
        if targets.size > _MOST_PSEUDO_LABELS and not self.settings.distil:
            return 0
        return min(_MOST_PSEUDO_LABELS, _MOST_TEACHER_SCORES // targets.class_count)

    @abstractmethod
    def fit(self, features: Features, targets: Labels, folds: Folds, pseudo_labels: PseudoLabels | None = None) -> Fit:
        """Learn the targets, of which there is one for each row of the features. See ``cross_validate``."""

    @staticmethod
    @abstractmethod
    def load(record: Record, context: LoadContext) -> Member:
        """The member whose ``to_record`` gave this."""


def cross_validate(
    train: Callable[[Features, Labels], Member],
    features: Features,
    targets: Labels,
    folds: Folds,
    pseudo_labels: PseudoLabels | None = None,
) -> Fit:
    """A whole ``Learner.fit``, from a function that trains one model."""

    @functools.cache
    def member_without(fold: int) -> Member:
        if pseudo_labels is None:
            rows = np.flatnonzero(folds.is_trained_on(fold))
            return train(features.take(rows), targets.take(rows))
        labels, is_learned = pseudo_labels.targets_without(fold, targets, folds)
        rows = np.flatnonzero(is_learned)
        texts = features.texts.followed_by(pseudo_labels.features.texts).take(rows)
        return train(Features(texts, features.settings), labels.take(rows))

    logits = [member_without(fold).scores(features.take(rows)) for fold, rows in folds.rows.items() if len(rows)]
    return Fit(member_without, np.concatenate([np.zeros((0, targets.class_count), np.float32), *logits]))


def calibrate(fits: Sequence[Fit], targets: Labels, folds: Folds) -> tuple[Calibration, Array]:
    """Weigh the fits by these folds, which all of them must begin with. Give their joint held-out logits too."""
    logits = [fit.held_out_logits[: len(folds.held_out)] for fit in fits]
    if len(fits) == 1 and fits[0].is_calibrated:
        calibration = Calibration.even(1, targets.class_count)
    else:
        places, labels, distinct_rows = folds.evidence(targets)
        calibration = Calibration.fit([each[places] for each in logits], labels, distinct_rows)
    return calibration, calibration.logits(logits)


# natmal's own, by ``model`` and by kind. They are named, not imported: only a network may load PyTorch.
_BUILT_IN = {
    "linear": ("linear", "LinearLearner"),
    **dict.fromkeys(["neural", *NETWORK_MODELS], ("network", "NetworkLearner")),
    **dict.fromkeys(["facebook_classifier", "fasttext"], ("fasttext", "FastTextLearner")),
}
_REGISTERED: dict[str, type[Learner]] = {}


def register_learner(learner: type[Learner]) -> None:
    """Let ``Classifier(model=learner.kind)`` train with this learner, and ``natmal.load`` open what that saves.

    Args:
        learner: A subclass of ``Learner``, whose ``kind`` is not one of natmal's own.
    """
    if learner.kind in _BUILT_IN:
        raise InputError(f"The kind {learner.kind!r} is natmal's own. Choose another")
    if learner.kind not in _REGISTERED:
        CLASSIFIER_MODELS.append(learner.kind)
    _REGISTERED[learner.kind] = learner


def learner_of_kind(kind: str) -> type[Learner]:
    if kind in _BUILT_IN:
        package, name = _BUILT_IN[kind]
        return getattr(importlib.import_module(f"{__package__}.learners.{package}.learner"), name)
    if kind not in _REGISTERED:
        raise InputError(
            f"This model was trained by the learner {kind!r}, which is not registered here. Before loading it in "
            "Python, call natmal.tasks.classifier.learner.register_learner"
        )
    return _REGISTERED[kind]
