"""Training the linear model: cross-validate candidates, stack them, learn from unlabelled text, and fit all rows."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal._support.parallel import worker_count
from natmal.encoders import TextEncoder
from natmal.tasks.classifier.calibration import FEWEST_ROWS, label_mixing
from natmal.tasks.classifier.candidates import candidates_for, student_of
from natmal.tasks.classifier.dense_features import DenseBlock
from natmal.tasks.classifier.examples import Examples, Texts
from natmal.tasks.classifier.linear_member import LinearMember
from natmal.tasks.classifier.ngram_weights import NgramWeights
from natmal.tasks.classifier.self_training import pseudo_labelled_folds
from natmal.tasks.classifier.stacking import Folds, Stack, Trial, cross_validate
from natmal.tasks.classifier.training_set import Coding, TrainingSet
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer
from natmal.training.linear_solver import INTERCEPT_COLUMNS
from natmal.vocab.text_features import NgramHasher, bits_for

_MOST_MIXED_LABELS = 256


class EncoderUse(NamedTuple):
    encoder: TextEncoder
    teaches: bool = True  # whether it also encodes the unlabelled texts, to help label them
    predicts: bool = True  # whether the finished model may use it


class LinearFit(NamedTuple):
    member: LinearMember
    held_out: Array  # the rows that were cross-validated
    logits: Array  # theirs, each from models that had not seen it
    teacher_logits: Array | None  # the same from the model that labelled the unlabelled texts


@dataclasses.dataclass(eq=False)
class LinearTraining:
    """``unlabelled`` are the texts for a teacher to label. ``ratings`` are the classes' values, if they are ordered."""

    examples: Examples
    unlabelled: Texts
    uses: Sequence[EncoderUse]
    settings: ClassifierSettings
    tokenizer: Tokenizer | None
    ratings: Array | None

    def __post_init__(self) -> None:
        texts, settings = self.examples.texts, self.settings
        everything = texts.followed_by(self.unlabelled)
        self._workers = worker_count(settings.workers)
        self._coding = Coding.of(self.examples.labels, self.ratings)
        ranges = settings.word_ngrams, settings.char_ngrams, settings.jamo_ngrams
        self._hasher = NgramHasher(*ranges, bits_for(everything.flat), self.tokenizer)
        self._labelled_ngrams = self._hasher.batches(texts.flat, texts.sides, self._workers)
        self._unlabelled_ngrams = self._hasher.batches(self.unlabelled.flat, texts.sides, self._workers)
        self._blocks: list[DenseBlock] = []
        self._dense: list[Array] = []
        for use in self.uses:
            block, features = DenseBlock.learn(use.encoder, everything if use.teaches else texts, settings.device)
            self._blocks.append(block)
            self._dense.append(features)
        self._teaching = frozenset(at for at, use in enumerate(self.uses) if use.teaches and self.unlabelled.size)
        self._predicting = frozenset(at for at, use in enumerate(self.uses) if use.predicts)

    def _trials(self, folds: Folds) -> list[Trial]:
        training_set = TrainingSet.build(
            self._hasher,
            self._labelled_ngrams,
            self._unlabelled_ngrams,
            self._dense,
            self._coding,
            folds.training(),
            self.settings.seed,
            self._workers,
        )
        alone = [frozenset([block]) for block in sorted(self._predicting)]
        block_sets = [blocks for blocks in dict.fromkeys([*alone, self._predicting, self._teaching]) if blocks]
        candidates = candidates_for(self.examples.labels, self.settings, block_sets, len(self.uses))
        return cross_validate(training_set, candidates, folds)

    def _student_trials(self, teacher: Stack, folds: Folds) -> list[Trial]:
        training_set = TrainingSet.build(
            self._hasher,
            [*self._labelled_ngrams, *self._unlabelled_ngrams],
            [],
            # Blocks that a student cannot use get no columns, which would only slow it down.
            [each if at in self._student_blocks else each[:, :0] for at, each in enumerate(self._dense)],
            self._coding,
            pseudo_labelled_folds(teacher, folds, self.ratings),
            self.settings.seed,
            self._workers,
        )
        student = student_of(teacher.trials[0].candidate, self.examples.labels, self._student_blocks)
        return cross_validate(training_set, [student], folds)

    @property
    def _student_blocks(self) -> frozenset[int]:
        return self._teaching & self._predicting

    def held_out_logits(self, folds: Folds) -> Array:
        """Cross-validate, without training a model on all rows."""
        return Stack.fit(self._trials(folds), folds).held_out_logits

    def fit(self, folds: Folds) -> LinearFit:
        trials = self._trials(folds)
        teacher_logits = None
        if self.unlabelled.size:
            teacher = Stack.fit(_using_only(self._teaching, trials), folds)
            teacher_logits = teacher.held_out_logits
            trials += self._student_trials(teacher, folds)
        stack = Stack.fit(_using_only(self._predicting, trials), folds)
        member, logits = self._member(stack), stack.held_out_logits
        usable, labels, distinct_rows = folds.evidence
        if labels.multilabel and distinct_rows >= FEWEST_ROWS and labels.class_count <= _MOST_MIXED_LABELS:
            mixing, shifts = label_mixing(logits[usable], labels, distinct_rows)
            logits = logits @ mixing + shifts
            member.outputs = np.ascontiguousarray(mixing.T)
            member.biases = (member.biases @ mixing + shifts).astype(np.float32)
        return LinearFit(member, folds.held_out, logits, teacher_logits)

    def _member(self, stack: Stack) -> LinearMember:
        """Train the stack's candidates on all rows, and add them up into one model."""
        entries, history = [], list[float]()
        intercepts = np.zeros(self._coding.width, np.float32)
        dense = [np.zeros((each.shape[1], self._coding.width), np.float32) for each in self._dense]
        shared = zip(stack.trials, stack.calibration.shares, strict=True)
        for training_set, group in itertools.groupby(shared, lambda pair: pair[0].training_set):
            trials, shares = zip(*group, strict=True)
            weights = training_set.weights([trial.candidate for trial in trials], np.array(shares))
            entries += weights.entries
            history = history or weights.losses
            intercepts += weights.dense[0]
            block_of_row = training_set.columns.dense_blocks
            for block in np.unique(block_of_row).tolist():
                dense[block] += weights.dense[INTERCEPT_COLUMNS + np.flatnonzero(block_of_row == block)]

        outputs = self._coding.outputs
        biases = stack.calibration.biases + (intercepts if outputs is None else outputs @ intercepts)
        ngram_weights = NgramWeights.summed(entries, self._coding.width, self._hasher.bits)
        used = [(block, weights) for block, weights in zip(self._blocks, dense, strict=True) if weights.any()]
        return LinearMember(self._hasher, ngram_weights, used, outputs, biases.astype(np.float32), history)


def _using_only(blocks: frozenset[int], trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.candidate.blocks <= blocks]
