"""Text classification from raw text."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.memory import check_memory
from natmal._support.progress import note
from natmal.errors import InputError, NotFittedError
from natmal.formats.record import Record
from natmal.models.keyedvectors import KeyedVectors
from natmal.readers.labels.labelled_rows import joined_texts
from natmal.readers.sources import Labelled, TextSource
from natmal.tasks.classifier import sheet_scores
from natmal.tasks.classifier.base import BaseClassifier, GivenLabels
from natmal.tasks.classifier.calibration import FEWEST_ROWS, Calibration, probabilities_of
from natmal.tasks.classifier.classes import Order
from natmal.tasks.classifier.estimates import Guesses, estimated_scores
from natmal.tasks.classifier.examples import Examples, Texts
from natmal.tasks.classifier.explanation import Support, supporting_words
from natmal.tasks.classifier.features import Features, Featuriser
from natmal.tasks.classifier.folds import Folds
from natmal.tasks.classifier.learner import Fit, Learner, calibrate, learner_of_kind
from natmal.tasks.classifier.learners.fasttext.member import as_classifier_record
from natmal.tasks.classifier.learners.linear.learner import LinearLearner
from natmal.tasks.classifier.reports import summary
from natmal.tasks.classifier.sheet_scores import Difficulty, Picks, SheetFolds
from natmal.tasks.classifier.suspects import disputed
from natmal.tasks.classifier.teaching import Training
from natmal.tasks.parameters import with_documented_settings
from natmal.tasks.pretraining import rereadable
from natmal.tasks.protocol import Columns, ListLike, Split, Summary
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer, TokenizerLike, restore_tokenizer

_NOTEWORTHY_GAP = 0.02  # of accuracy, between a model and its baseline
_BYTES_FOR_A_HELD_OUT_SCORE = 64  # a few candidates' scores, and calibration's copies of them


@with_documented_settings
class Classifier(BaseClassifier, ClassifierSettings):
    """A classifier of raw texts, of pairs of texts or, with a network, of frames.

    The default is a linear model over n-grams that chooses its own settings by cross-validation. Given unlabelled
    text, it also trains word vectors and learns from them, which matters most when labels are few.

    Attributes:
        classes_: The labels, in the order of ``predict_proba``'s columns.
        multi_label_: Whether a row may have any number of labels.
        validation_: Scores on rows that were held out, with their interval and baselines. Its ``representative`` is
            False if those rows are plainly unlike the ones that have no label.

    Example:
        >>> import natmal
        >>> texts, labels = natmal.datasets.sample()
        >>> classifier = natmal.Classifier().fit(texts, labels)
        >>> classifier.save("sentiment.natmal")
        >>> natmal.load("sentiment.natmal").predict(["너무 지루하고 어색했다"]).tolist()
        ['부정']
    """

    kind = "classifier"
    prediction_options: ClassVar[tuple[str, ...]] = (*BaseClassifier.prediction_options, "explain")
    tokenizer_: Tokenizer | None

    @property
    def _estimator_type(self) -> str | None:
        # scikit-learn would try to stratify a classifier's folds, and cannot for lists of labels.
        return None if self.multilabel else "classifier"

    # Training

    def fit(self, texts: ListLike, labels: ListLike, unlabelled: Any = None, picked: ListLike | None = None) -> Self:
        """Train on labelled texts, and on any that have no label.

        Args:
            texts: Strings or pairs of strings. A network also takes arrays of frames.
            labels: A string or number for each text, a list of them for multilabel data, or a matrix or frame of
                zeros and ones. A text whose label is None or NaN counts as unlabelled.
            unlabelled: More raw text of the same kind, as strings, a path or a ``TextSource``.
            picked: For each text, why it was picked for labelling: ``"random"``, ``"unsure"``, ``"rare"``,
                ``"chosen"``, or None if that is not known. The scores then come from the random ones.

        Returns:
            The classifier itself.

        Example:
            >>> import natmal
            >>> texts, labels = natmal.datasets.sample()
            >>> labels[100:] = [None] * 84
            >>> natmal.Classifier().fit(texts, labels).validation_["rows"]
            100
        """
        self._begin_fit()
        inputs = Texts.checked(texts)
        given = self._given_labels(labels, inputs.size, self.multilabel)
        picks = Picks.checked(picked, inputs.size)
        self._fit(Featuriser(self, inputs, given.is_labelled, rereadable(unlabelled)), given, picks, teach=True)
        if bound := self.validation_.get("bound"):
            note(sheet_scores.CAVEATS[bound])
        return self

    def _fit(self, featuriser: Featuriser, given: GivenLabels, picks: Picks, teach: bool) -> None:
        features = featuriser.features.take(np.flatnonzero(given.is_labelled))
        examples = Examples(features.texts, given.targets)
        learners, baselines = self._choose_learners(featuriser, examples)

        picks = picks.take(np.flatnonzero(given.is_labelled))
        cross_validates = all(learner.cross_validates for learner in learners)
        folds = self._folds_for(examples, picks, cross_validates)
        common_folds = folds if cross_validates else folds.first

        training = Training(features, given.targets, folds, teach)
        fits = [training.fit(learner) for learner in learners]
        self._adopt(given, fits, common_folds)
        if self.validation_:
            for name, baseline in baselines.items():
                self._compare(name, given, training.fit(baseline), common_folds)
            sample = sheet_scores.unlabelled_sample(featuriser.features.texts, given.is_labelled, self.seed)
            unlabelled = featuriser.features.take(sample)
            if folds.random_rows:
                self._score_on_random_rows(given, fits, common_folds, features, unlabelled)
            else:
                self._check_representative(
                    picks, Difficulty(training.untaught, given.targets, common_folds, unlabelled)
                )
        self.tokenizer_ = self._members[0].tokenizer
        self.pairs_ = examples.texts.sides == 2
        self.table_layout_ = {}

    def _folds_for(self, examples: Examples, picks: Picks, cross_validates: bool) -> SheetFolds:
        divide = Folds.for_cross_validation if cross_validates else Folds.for_hold_out
        folds = SheetFolds.of(divide(examples, self.validation, self.seed), picks.at_random, self.seed)
        if folds.random_rows and not cross_validates:
            return folds.holding_out_random_rows(picks.at_random, examples.labels, self.seed)
        return folds

    def _choose_learners(
        self, featuriser: Featuriser, examples: Examples
    ) -> tuple[Sequence[Learner], dict[str, Learner]]:
        """The learners of the members, and by name any whose scores the summary shows beside theirs."""
        linear = None if examples.texts.frames else LinearLearner.self_trained(self, featuriser, examples)
        learners = learner_of_kind(self.model).chosen_by(self, featuriser, examples, linear)
        if linear and learners != [linear]:
            return learners, {"linear": linear}
        if linear and linear.teacher and self.distil:
            return learners, {"encoder": linear.teacher}
        return learners, {}

    def _compare(self, name: str, given: GivenLabels, baseline: Fit, folds: Folds) -> None:
        """Add to the validation scores those of another model, on the same rows."""
        _, _, scores = self._decide_and_score(given, [baseline], folds)
        self.validation_ |= {f"{name}_{score}": scores[score] for score in ("accuracy", "macro_f1")}
        ours, theirs = self.validation_["accuracy"], scores["accuracy"]
        if ours < theirs - _NOTEWORTHY_GAP:
            note(f"On held-out rows, model={self.model!r} scores {ours:.1%} and the {name} model {theirs:.1%}")

    def _check_representative(self, picks: Picks, difficulty: Difficulty) -> None:
        """Without enough random rows, say what the scores stand for."""
        bound = "lower bound" if picks.on_purpose.any() else difficulty.evident_bound()
        self.validation_["representative"] = not bound
        if bound:
            self.validation_["bound"] = bound

    def _score_on_random_rows(
        self, given: GivenLabels, fits: Sequence[Fit], folds: SheetFolds, labelled: Features, unlabelled: Features
    ) -> None:
        """Calibrate on the random rows, and estimate from them the scores on the rows that have no label."""
        scores_by_fit = [
            np.concatenate(
                [fit.member_without(fold).scores(labelled.take(rows)) for fold, rows in folds.random_rows.items()]
            )
            for fit in fits
        ]
        logits = self._calibration.logits(scores_by_fit)
        rows = np.concatenate(list(folds.random_rows.values()))
        truth, distinct_rows = given.targets.take(rows), folds.distinct_count(rows)

        scale = sheet_scores.fitted_scale(logits, truth, self._independent)
        self._calibration = Calibration(*(scale * part for part in self._calibration))
        _, held_out_logits = calibrate(fits, given.targets, folds)
        self._rule = self._rule_for(given, probabilities_of(scale * held_out_logits, self._independent), folds)

        of_random = of_unlabelled = probabilities_of(scale * logits, self._independent)
        if unlabelled.texts.size >= FEWEST_ROWS:
            of_unlabelled = probabilities_of(self._logits(unlabelled), self._independent)
        guesses = Guesses.of(of_unlabelled, self._rule), Guesses.of(of_random, self._rule)
        self.validation_ = {
            "method": f"{folds.method}, {sheet_scores.ON_RANDOM_ROWS}",
            "representative": True,
            **summary(truth, self._rule.decide(of_random), distinct_rows),
            **estimated_scores(*guesses, truth, distinct_rows),
        }

    def featurise(self, texts: ListLike, unlabelled: Any = None) -> Featuriser:
        """Set texts aside for ``refit``, which then computes their n-grams and trains their vectors only once.

        Args:
            texts: Every row, whether it has a label yet or not.
            unlabelled: More raw text, as for ``fit``.

        Returns:
            What ``refit`` takes. It keeps this classifier's present settings of n-grams, vectors and encoder.
        """
        self.prepare()
        inputs = Texts.checked(texts)
        return Featuriser(copy.copy(self), inputs, np.zeros(inputs.size, bool), rereadable(unlabelled))

    def refit(
        self, featurised: Featuriser, labels: ListLike, teach: bool = False, picked: ListLike | None = None
    ) -> Array:
        """Train on the labels so far, and score every row. After the first call this is quick.

        Args:
            featurised: What ``featurise`` gave.
            labels: As for ``fit``: one for each row, with None where there is none yet.
            teach: Whether to learn from pseudo-labels too, as ``fit`` does. It takes seconds, and is more accurate.
            picked: As for ``fit``.

        Returns:
            What ``predict_proba`` would give for all the rows.

        Example:
            >>> import natmal
            >>> texts, labels = natmal.datasets.sample()
            >>> classifier = natmal.Classifier()
            >>> featurised = classifier.featurise(texts)
            >>> classifier.refit(featurised, labels[:50] + [None] * 134).shape
            (184, 2)
        """
        self._begin_fit()
        features = featurised.features
        given = self._given_labels(labels, features.texts.size, self.multilabel)
        self._fit(featurised, given, Picks.checked(picked, features.texts.size), teach)
        return probabilities_of(self._logits(features), self._independent)

    def suspects(self, texts: ListLike, labels: ListLike) -> list[dict[str, Any]]:
        """Find the rows whose labels are most likely wrong.

        Each row is predicted by a linear model that has not seen it, with any vectors or encoder that this
        classifier's own linear model uses.

        Args:
            texts: The texts that ``fit`` was given.
            labels: Their labels.

        Returns:
            For each disputed row, the most disputed first: its ``row`` from 0, its ``label``, the ``predicted``
            label, and the ``probability`` that the prediction has.

        Example:
            >>> import natmal
            >>> texts, labels = natmal.datasets.sample()
            >>> labels[1] = "긍정"
            >>> found = natmal.Classifier().fit(texts, labels).suspects(texts, labels)
            >>> 1 in [suspect["row"] for suspect in found]
            True
        """
        if self.takes != "text":
            raise InputError("Suspect labels are found among texts, and this classifier takes frames")
        inputs = self._checked(texts)
        classes, targets, is_labelled, _ = self._given_labels(labels, inputs.size, self.multi_label_)
        check_memory(targets.size * len(classes) * _BYTES_FOR_A_HELD_OUT_SCORE, "Predicting every row")
        rows = np.flatnonzero(is_labelled)
        featuriser = Featuriser(self, inputs.take(rows), is_labelled[rows])
        encoders = [encoder for member in self._members for encoder in member.encoders]
        folds = Folds.for_cross_validation(Examples(featuriser.labelled, targets), None, self.seed, every_row=True)
        fit = LinearLearner(self, featuriser, encoders=encoders).fit(featuriser.features, targets, folds)
        probabilities = probabilities_of(fit.held_out_logits, targets.multilabel)
        return disputed(rows[folds.held_out], targets.take(folds.held_out), probabilities, classes)

    # The trained model

    @property
    def takes(self) -> str:
        """The kind of input: ``text`` or ``frames``."""
        return self._fitted()[0].takes

    @property
    def takes_pairs(self) -> bool:
        """Whether an input is two texts."""
        return self.pairs_

    @property
    def wv(self) -> KeyedVectors:
        """The model's word vectors. A linear model has them only if it was given some, or unlabelled text."""
        vectors = self._fitted()[0].wv
        if vectors is None:
            raise NotFittedError("This classifier has no word vectors")
        return vectors

    def _checked(self, inputs: ListLike) -> Texts:
        return Texts.checked(inputs, self.takes == "frames", 2 if self.pairs_ else 1)

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        """Read the texts and labels that ``fit`` and ``evaluate`` take.

        Args:
            source: The files, and how to read them.
            split: For a test, rows that are marked as picked for being hard are left without their labels.

        Returns:
            ``(texts, labels)``, with None for a row that has no label.
        """
        texts, labels = source.labelled()
        if split == "test" and not getattr(self, "pairs_", True) and texts and isinstance(texts[0], tuple):
            texts = joined_texts([list(side) for side in zip(*texts, strict=True)])  # as `natmal predict` joins them
        fair = labels if split == "train" else sheet_scores.without_hard_rows(labels, source.picked)
        if left_out := fair.count(None) - labels.count(None):
            note(f"{left_out:,} labelled row(s) were not picked at random, so they would mislead and are not scored")
        return Labelled(texts, fair)

    def _prediction_columns(
        self, inputs: list[Any], top: int | None = None, min_probability: float | None = None, explain: bool = False
    ) -> Columns:
        columns = super()._prediction_columns(inputs, top, min_probability)
        if explain:
            columns["because"] = [[word for word, _ in words] for words in self.explain_batch(inputs)]
        if self.takes == "text":  # an empty text would get the commonest label, which says nothing of it
            for row, text in enumerate(inputs):
                if not "".join(text if self.pairs_ else [text]).strip():
                    for cells in columns.values():
                        cells[row] = [] if isinstance(cells[row], list) else None
        return columns

    def explain(self, text: str | tuple[str, str], top: int = 5) -> list[tuple[str, float]]:
        """Find the words that most support the predicted label or, in multilabel data, the likeliest one.

        Args:
            text: One text, or one pair.
            top: The most words to give.

        Returns:
            Each word, with how far the label's log odds fall without it.

        Example:
            >>> import natmal
            >>> classifier = natmal.Classifier().fit(*natmal.datasets.sample())
            >>> classifier.explain("정말 훌륭한 영화", top=1)[0][0] in ("정말", "훌륭한")
            True
        """
        return self.explain_batch([text], top)[0]

    def explain_batch(self, texts: ListLike, top: int = 5) -> list[list[tuple[str, float]]]:
        """Apply ``explain`` to many texts, faster than one at a time.

        Args:
            texts: Texts, or pairs.
            top: The most words to give for each.

        Returns:
            What ``explain`` gives, for each text.
        """

        def predicted_class(row: int, logits: Array) -> list[int]:
            if self._independent:
                return [int(logits.argmax())]
            return self._rule.decide(probabilities_of(logits, independent=False)).numbers.tolist()

        return [words for by_class in self._explain(texts, predicted_class, top) for words in by_class.values()]

    def explain_classes(
        self, texts: ListLike, classes: Sequence[Sequence[int]], top: int = 5
    ) -> list[dict[int, list[tuple[str, float]]]]:
        """Find the words that most support some classes of your choice, whether they are predicted or not.

        Args:
            texts: Texts, or pairs.
            classes: For each text, some places in ``classes_``.
            top: The most words to give for each class.

        Returns:
            For each text, what ``explain`` would give for each of its classes.
        """
        return self._explain(texts, lambda row, logits: classes[row], top)

    def _explain(
        self, texts: ListLike, choose: Callable[[int, Array], Iterable[int]], top: int
    ) -> list[dict[int, Support]]:
        if self.takes != "text":
            raise InputError("explain names words, and this classifier takes frames")

        def logits_of(variants: Texts) -> Array:
            return self._logits(Features(variants, self))

        explained = supporting_words(self._checked(texts), logits_of, choose, self._independent)
        return [{column: words[:top] for column, words in by_class.items()} for by_class in explained]

    @property
    def _rating_order(self) -> Order:
        return self.ordered

    def describe(self) -> Summary:
        """Summarise the trained model.

        Returns:
            Its kind, classes, features and validation scores, as plain values.
        """
        described = {"model": self.model, **super().describe(), "pairs": self.pairs_}
        described["tokenizer"] = self.tokenizer_.name if self.tokenizer_ else None
        for member in self._members:
            described |= member.describe()
        return described

    # Files

    def to_record(self) -> Record:
        record = super().to_record()
        record.header["sides"] = 2 if self.pairs_ else 1
        record.header["tokenizer"] = self.tokenizer_.spec() if self.tokenizer_ else None
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        record = as_classifier_record(record)
        header = record.header
        record.require(header["sides"] in (1, 2), "header")
        saved_tokenizer = restore_tokenizer(header["tokenizer"], tokenizer)
        model = cls(**header["settings"])._restore(record, saved_tokenizer, tokenizer)
        model.pairs_ = header["sides"] == 2
        model.tokenizer_ = saved_tokenizer
        return model
