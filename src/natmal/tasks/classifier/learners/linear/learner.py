"""Training the linear model: cross-validate some candidates, stack them, and add them up into one model."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np

from natmal._support.arrays import Array
from natmal.encoders import TextEncoder, WordAverages
from natmal.errors import InputError
from natmal.formats.record import Record
from natmal.tasks.classifier.calibration import FEWEST_ROWS, label_mixing
from natmal.tasks.classifier.examples import Examples, Labels
from natmal.tasks.classifier.features import Features, Featuriser
from natmal.tasks.classifier.folds import Folds
from natmal.tasks.classifier.learner import Fit, Learner, LoadContext
from natmal.tasks.classifier.learners.linear.candidates import candidates_for, has_many_classes, student_candidate
from natmal.tasks.classifier.learners.linear.dense_block import DenseBlock
from natmal.tasks.classifier.learners.linear.member import LinearMember
from natmal.tasks.classifier.learners.linear.ngram_weights import NgramWeights
from natmal.tasks.classifier.learners.linear.stacking import Stack, Trial, trials_of
from natmal.tasks.classifier.learners.linear.training_set import TrainingSet
from natmal.tasks.classifier.pseudo_labels import PseudoLabels
from natmal.tasks.settings import ClassifierSettings

_MOST_DISTILLED = 20_000  # texts; a pretrained encoder reads about a hundred a second on a core
_MOST_MIXED_LABELS = 256


@dataclasses.dataclass(eq=False)
class LinearLearner(Learner):
    """Support vector machines over hashed n-grams and, as far as they help, the vectors of ``encoders``."""

    kind = LinearMember.kind

    encoders: Sequence[TextEncoder] = ()
    mixes_labels: bool = False  # whether each label of multilabel data borrows from the others' logits

    @classmethod
    def self_trained(cls, settings: ClassifierSettings, featuriser: Featuriser, examples: Examples) -> Self:
        """The default model. Its teacher is a linear model too, with the features that are too costly to keep."""
        if settings.distil and not any(featuriser.rows_besides(examples.texts)):
            raise InputError("distil needs unlabelled texts, for the encoder's model to label")
        of_student: list[TextEncoder | None] = [featuriser.word_averages]
        of_teacher = [*of_student, featuriser.whole_word_averages]
        (of_teacher if settings.distil else of_student).append(featuriser.pretrained_encoder)
        teacher = cls(settings, featuriser, encoders=list(filter(None, of_teacher)))
        return cls(settings, featuriser, teacher, encoders=list(filter(None, of_student)), mixes_labels=True)

    @classmethod
    def chosen_by(
        cls, settings: ClassifierSettings, featuriser: Featuriser, examples: Examples, linear: Learner | None
    ) -> Sequence[Learner]:
        if linear is None:
            raise InputError("The linear model does not take frames. Choose a network, such as model='lstm'")
        return [linear]

    def pseudo_label_count(self, targets: Labels) -> int:
        count = super().pseudo_label_count(targets)
        return min(count, _MOST_DISTILLED) if self.settings.distil else count

    def fit(self, features: Features, targets: Labels, folds: Folds, pseudo_labels: PseudoLabels | None = None) -> Fit:
        stack = Stack.fit(self._trials(features, targets, folds, pseudo_labels), targets, folds)
        logits, mixing = stack.held_out_logits, None
        places, labels, distinct_rows = folds.evidence(targets)
        can_mix = labels.multilabel and distinct_rows >= FEWEST_ROWS and labels.class_count <= _MOST_MIXED_LABELS
        if self.mixes_labels and can_mix:
            mixing = label_mixing(logits[places], labels, distinct_rows)
            logits = logits @ mixing[0] + mixing[1]
        return Fit(lambda fold: self._member(stack, fold, mixing), logits, is_calibrated=True)

    def _trials(
        self, features: Features, targets: Labels, folds: Folds, pseudo_labels: PseudoLabels | None
    ) -> list[Trial]:
        """Candidates that learn from the labels alone, and one that learns from any pseudo-labels too."""
        settings = self.settings
        # So many classes are topics or intents, of which a negated word tells as much as a plain one.
        hasher = self.featuriser.hasher(negation=not has_many_classes(targets))
        blocks = [DenseBlock.learn(encoder, features) for encoder in self.encoders]
        labelled = TrainingSet.build(hasher, blocks, features, targets, folds, settings.seed)
        trials = trials_of(candidates_for(targets, settings, len(blocks)), labelled, folds)
        if pseudo_labels is not None:
            # A pretrained encoder would take minutes over the unlabelled texts.
            blocks = [block for block in blocks if isinstance(block.encoder, WordAverages)]
            taught = TrainingSet.build(hasher, blocks, features, targets, folds, settings.seed, pseudo_labels)
            trials += trials_of([student_candidate(targets, settings, len(blocks))], taught, folds)
        return trials

    def _member(self, stack: Stack, fold: int, mixing: tuple[Array, Array] | None) -> LinearMember:
        """Train the stack's candidates without a fold, and add them up."""
        parts = []
        weighted = zip(stack.trials, stack.calibration.weights, strict=True)
        for training_set, group in itertools.groupby(weighted, lambda pair: pair[0].training_set):
            parts += training_set.train([(trial.candidate, weight) for trial, weight in group], fold)

        coding, hasher = stack.trials[0].training_set.coding, stack.trials[0].training_set.hasher
        intercepts = np.zeros(coding.width, np.float32)
        dense: dict[DenseBlock, Array] = {}
        for part in parts:
            intercepts[part.columns] += part.intercepts
            for block, weights in part.dense.items():
                total = dense.setdefault(block, np.zeros((len(weights), coding.width), np.float32))
                total[:, part.columns] += weights
        workers = self.featuriser.features.workers
        ngram_weights = NgramWeights.summed([part.entries for part in parts], coding.width, hasher.bits, workers)
        used = [(block, weights) for block, weights in dense.items() if weights.any()]

        outputs = coding.outputs
        biases = stack.calibration.biases + (intercepts if outputs is None else outputs @ intercepts)
        if mixing is not None:
            matrix, shifts = mixing
            outputs, biases = np.ascontiguousarray(matrix.T), biases @ matrix + shifts
        return LinearMember(hasher, ngram_weights, used, outputs, biases.astype(np.float32), parts[0].losses)

    @staticmethod
    def load(record: Record, context: LoadContext) -> LinearMember:
        return LinearMember.from_record(record, context)
