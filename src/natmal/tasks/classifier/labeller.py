"""What the classifiers of text and of images share: from members' scores to probabilities, labels and reports."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from natmal._support.arrays import Array, highest, starts_of
from natmal._support.progress import note
from natmal.errors import InputError, NotFittedError
from natmal.formats.container import Record
from natmal.metrics import classification
from natmal.readers.label_rows import Label, label_rows
from natmal.tasks.base import Task
from natmal.tasks.classifier.calibration import Calibration, probabilities_of
from natmal.tasks.classifier.classes import as_array, class_weights, classes_in, matching_classes
from natmal.tasks.classifier.decisions import DecisionRule
from natmal.tasks.classifier.examples import Examples, Labels, Texts
from natmal.tasks.classifier.member import Member
from natmal.tasks.classifier.splitting import are_distinct, hold_out
from natmal.tasks.classifier.validation import summary
from natmal.tasks.protocol import Columns, History
from natmal.tasks.settings import LabelSettings
from natmal.text import TokenizerLike

_USUAL_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 3000
_SCORES_AT_A_TIME = 1 << 22  # rows times classes


class Predictions(NamedTuple):
    labels: Labels
    probabilities: Array  # of each label given, in the order of ``labels.numbers``


def _decided(rule: DecisionRule, probabilities: Array) -> Predictions:
    labels = rule.decide(probabilities)
    rows = np.repeat(np.arange(labels.size), np.diff(labels.starts))
    return Predictions(labels, probabilities[rows, labels.numbers])


class Labeller(Task, LabelSettings):
    """A task whose logits are a calibrated sum of the scores of its members, of which there may be one.

    Attributes:
        classes_: The labels, in the order of ``predict_proba``'s columns.
        multi_label_: Whether a row may have any number of labels.
        validation_: Scores on rows that were held out of training, with a baseline. It is empty if none were.
        validation_score_: The accuracy on those rows, or None.
    """

    prediction_options: ClassVar[tuple[str, ...]] = ("top", "min_probability")
    _rows_at_a_time = 100_000

    def _checked(self, inputs: Any) -> Texts:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_label=True),
            input_tags=InputTags(one_d_array=True, string=True),
        )

    # Training

    def _examples(
        self, inputs: Texts, labels: Any, multilabel: bool | None = None
    ) -> tuple[list[Label], Examples, Array]:
        """The classes, the examples that have labels, and whether each input is one of those."""
        given = label_rows(labels, inputs.size)
        classes = classes_in(given)
        if multilabel is None:
            multilabel = given.multilabel
        elif not multilabel and any(row is not None and len(row) != 1 for row in given.rows):
            raise InputError("With multilabel=False, each row needs exactly one label")
        is_labelled = np.array([row is not None for row in given.rows])
        numbered = Labels.numbered([row for row in given.rows if row is not None], classes, multilabel)
        class_weights(self.class_weight, numbered, classes)  # refuses bad ones before training
        labelled = inputs if is_labelled.all() else inputs.take(np.flatnonzero(is_labelled))
        return classes, Examples(labelled, numbered), is_labelled

    def _hold_out(self, examples: Examples) -> tuple[Array, Array]:
        """The numbers of the examples to train on, and of those to validate on."""
        usual = min(_USUAL_HELD_OUT_SHARE, _MOST_HELD_OUT / examples.size)
        return hold_out(examples, usual if self.validation is None else self.validation, self.seed)

    def _adopt(
        self,
        classes: list[Label],
        members: Sequence[Member],
        training: Labels,
        held_out: Examples,
        ratings: Array | None = None,
    ) -> None:
        """Take trained members, and calibrate them on examples that they have not seen."""
        if held_out.size:
            scores = [member.scores(held_out.texts, self) for member in members]
        else:
            scores = [np.zeros((0, len(classes)))] * len(members)
        distinct = np.flatnonzero(are_distinct(held_out))
        calibration = Calibration.fit([each[distinct] for each in scores], held_out.labels.take(distinct))
        self._set_model(classes, training.multilabel, members, calibration)
        self._validate(training, held_out, calibration.logits(scores), "hold-out", ratings)

    def _rule_and_scores(
        self, training: Labels, held_out: Examples, logits: Array, ratings: Array | None
    ) -> tuple[DecisionRule, dict[str, Any]]:
        """Choose a decision rule from held-out logits, and score it on them."""
        probabilities = probabilities_of(logits, self._independent)
        weights = class_weights(self.class_weight, training, self.classes_.tolist())
        distinct = are_distinct(held_out)
        rule = DecisionRule.fit(probabilities[distinct], training, weights, ratings)
        if not held_out.size:
            return rule, {}
        return rule, summary(held_out.labels, rule.decide(probabilities), int(distinct.sum()), ratings)

    def _validate(
        self, training: Labels, held_out: Examples, logits: Array, method: str, ratings: Array | None
    ) -> None:
        self._rule, scores = self._rule_and_scores(training, held_out, logits, ratings)
        self.validation_: dict[str, Any] = {"method": method, **scores} if scores else {}

    def _compare(self, name: str, training: Labels, held_out: Examples, logits: Array, ratings: Array | None) -> None:
        """Add to the validation scores those of another model, on the same rows."""
        if held_out.size:
            _, scores = self._rule_and_scores(training, held_out, logits, ratings)
            self.validation_ |= {f"{name}_{score}": scores[score] for score in ("accuracy", "macro_f1")}

    def _set_model(
        self, classes: list[Label], multilabel: bool, members: Sequence[Member], calibration: Calibration
    ) -> None:
        self.classes_ = as_array(classes)
        self.multi_label_ = multilabel
        self._independent = multilabel  # whether each label has a probability of its own
        self._members = list(members)
        self._calibration = calibration

    def _fitted(self) -> list[Member]:
        if not hasattr(self, "_members"):
            raise NotFittedError("This classifier is not trained yet. Call fit, or open a saved one with natmal.load")
        return self._members

    @property
    def validation_score_(self) -> float | None:
        """The accuracy on held-out rows, or None if there were none."""
        self._fitted()
        return self.validation_.get("accuracy")

    @property
    def history_(self) -> History:
        """Each epoch's losses. In an ensemble they are the first network's."""
        return self._fitted()[0].history

    # Prediction

    def _logits(self, inputs: Texts) -> Array:
        return self._calibration.logits([member.scores(inputs, self) for member in self._members])

    def _probability_chunks(self, inputs: Any) -> Iterator[Array]:
        """The probabilities of some rows at a time, so that memory does not grow with rows times classes."""
        self._fitted()
        checked = self._checked(inputs)
        if not checked.size:
            yield np.zeros((0, len(self.classes_)))
        step = min(self._rows_at_a_time, max(_SCORES_AT_A_TIME // len(self.classes_), 1))
        for start in range(0, checked.size, step):
            yield probabilities_of(self._logits(checked.between(start, start + step)), self._independent)

    def _predictions(self, inputs: Any) -> Predictions:
        parts = [_decided(self._rule, chunk) for chunk in self._probability_chunks(inputs)]
        starts = starts_of(np.concatenate([np.diff(part.labels.starts) for part in parts]))
        numbers = np.concatenate([part.labels.numbers for part in parts])
        labels = parts[0].labels._replace(starts=starts, numbers=numbers)
        return Predictions(labels, np.concatenate([part.probabilities for part in parts]))

    def _named(self, labels: Labels) -> Any:
        names = self.classes_[labels.numbers]
        return _by_row(names.tolist(), labels.starts) if self.multi_label_ else names

    def predict(self, texts: Any) -> Any:
        """Give each input its label.

        That is the likeliest one, unless ``class_weight`` or ``ordered`` was set. In multilabel data each label has
        a threshold of its own, chosen on held-out rows.

        Args:
            texts: The inputs, of the kind that ``fit`` was given.

        Returns:
            An array of labels or, for multilabel data, a list of lists.

        Example:
            >>> import natmal
            >>> classifier = natmal.Classifier().fit(*natmal.datasets.sample())
            >>> classifier.predict(["연기가 정말 훌륭했다"]).tolist()
            ['긍정']
        """
        return self._named(self._predictions(texts).labels)

    def predict_proba(self, texts: Any) -> Array:
        """Give the calibrated probability of each class. Class weights do not change it.

        Args:
            texts: The inputs, of the kind that ``fit`` was given.

        Returns:
            A row for each input, and a column for each of ``classes_``.

        Example:
            >>> import natmal
            >>> classifier = natmal.Classifier().fit(*natmal.datasets.sample())
            >>> classifier.predict_proba(["연기가 정말 훌륭했다"]).shape
            (1, 2)
        """
        return np.concatenate(list(self._probability_chunks(texts)))

    def labels_of(self, probabilities: Array) -> Any:
        """Turn probabilities into labels, as ``predict`` does.

        Args:
            probabilities: The result of ``predict_proba``.

        Returns:
            What ``predict`` gives for the same inputs.
        """
        self._fitted()
        return self._named(self._rule.decide(np.asarray(probabilities)))

    def _prediction_columns(
        self, inputs: list[Any], top: int | None = None, min_probability: float | None = None
    ) -> Columns:
        if top is not None and not (isinstance(top, Integral) and top >= 1):
            raise InputError(f"top must be a whole number of at least 1; got {top!r}")
        if min_probability is not None and not 0 <= min_probability <= 1:
            raise InputError(f"min_probability must be from 0 to 1; got {min_probability!r}")
        columns: Columns = {"predicted": [], "probability": []}
        if top:
            columns["top"] = []
        for probabilities in self._probability_chunks(inputs):
            names, values = self._label_cells(_decided(self._rule, probabilities), min_probability or 0)
            columns["predicted"] += names
            columns["probability"] += values
            if top:
                columns["top"] += [self._likeliest(row, top) for row in probabilities]
        return columns

    def _label_cells(self, predictions: Predictions, least: float) -> tuple[list[Any], list[Any]]:
        """An unsure label is left out. A single label's probability stays, to show why."""
        labels, probabilities = predictions
        sure = probabilities >= least
        if self.multi_label_:
            starts = starts_of(sure)[labels.starts]
            names = self.classes_[labels.numbers[sure]].tolist()
            return _by_row(names, starts), _by_row(probabilities[sure].round(4).tolist(), starts)
        names = self.classes_[labels.numbers].astype(object)
        names[~sure] = None
        return names.tolist(), probabilities.round(4).tolist()

    def _likeliest(self, probabilities: Array, count: int) -> list[dict[str, Any]]:
        best = highest(probabilities, count)
        pairs = zip(self.classes_[best].tolist(), probabilities[best].round(4).tolist(), strict=True)
        return [{"label": label, "probability": probability} for label, probability in pairs]

    # Scoring

    def _true_labels(self, labels: Any, count: int) -> tuple[list[Label], Labels, Array]:
        """The classes and any new labels after them, the labelled rows' labels, and those rows' numbers."""
        given = label_rows(labels, count).rows
        labelled = np.flatnonzero([row is not None for row in given])
        rows = [row for row in given if row is not None]
        if not rows or (not self.multi_label_ and any(len(row) != 1 for row in rows)):
            raise InputError("Give at least one labelled row, and for this model exactly one label on each")
        if len(rows) < count:
            note(f"{count - len(rows):,} row(s) have no label, and are not scored")
        names = self.classes_.tolist()
        matches = matching_classes({label for row in rows for label in row}, names)
        rows = [list(dict.fromkeys(matches.get(label, label) for label in row)) for row in rows]
        unseen = sorted({label for row in rows for label in row} - set(names), key=str)
        if unseen:
            note(f"{len(unseen)} label(s) were never seen in training, and count as errors: {unseen[:10]}")
        return names + unseen, Labels.numbered(rows, names + unseen, self.multi_label_), labelled

    def evaluate(self, texts: Any, labels: Any) -> dict[str, Any]:
        """Score the model on labelled inputs. A label that training never saw counts as an error.

        Args:
            texts: The inputs.
            labels: Their true labels, in any form that ``fit`` takes. Rows without one are left out.

        Returns:
            ``rows``, ``accuracy``, ``macro_f1`` and a table of ``classes``. Single labels add ``calibration_error``,
            accuracy against coverage (``min_probability``) and ``confusion``, whose rows are the true labels.
            Multilabel data adds ``micro_f1``, and ratings ``mean_absolute_error`` and ``quadratic_kappa``.

        Example:
            >>> import natmal
            >>> texts, labels = natmal.datasets.sample()
            >>> classifier = natmal.Classifier().fit(texts[:150], labels[:150])
            >>> classifier.evaluate(texts[150:], labels[150:])["rows"]
            34
        """
        return self._evaluated(self._predictions(texts), labels)

    def evaluate_probabilities(self, probabilities: Array, labels: Any) -> dict[str, Any]:
        """Score predictions that have already been made.

        Args:
            probabilities: The result of ``predict_proba``.
            labels: The true labels, as for ``evaluate``.

        Returns:
            What ``evaluate`` gives for the same inputs.
        """
        self._fitted()
        return self._evaluated(_decided(self._rule, np.asarray(probabilities)), labels)

    def _evaluated(self, predictions: Predictions, labels: Any) -> dict[str, Any]:
        predicted, confidence = predictions
        names, truth, labelled = self._true_labels(labels, predicted.size)
        predicted = predicted.take(labelled)
        counts = classification.tally(truth, predicted, len(names))
        result = {"rows": truth.size, "accuracy": float(counts.right.mean()), "macro_f1": counts.macro_f1}
        table = {"classes": classification.class_table(counts, names)}
        if self.multi_label_:
            return result | {"micro_f1": counts.micro_f1} | table
        return {
            **result,
            **self._rating_scores(names, truth, predicted),
            "calibration_error": classification.calibration_error(confidence[labelled], counts.right),
            **table,
            "min_probability": classification.accuracy_by_coverage(confidence[labelled], counts.right),
            "confusion": classification.confusion_table(truth.numbers, predicted.numbers, names),
        }

    def _rating_scores(self, names: list[Label], truth: Labels, predicted: Labels) -> dict[str, float]:
        return {}

    def score(self, texts: Any, labels: Any) -> float:
        """Give the accuracy. A multilabel row is right only if all of its labels are.

        Args:
            texts: The inputs.
            labels: Their true labels.

        Returns:
            The share of rows that are right, from 0 to 1.
        """
        return self.evaluate(texts, labels)["accuracy"]

    def describe(self) -> dict[str, Any]:
        """Summarise the trained model.

        Returns:
            Its classes and its validation scores, as plain values.
        """
        described = {"epochs": len(self.history_), "classes": self.classes_.tolist(), "multi_label": self.multi_label_}
        described["validation_accuracy"] = self.validation_score_
        return described | {f"validation_{name}": value for name, value in self.validation_.items()}

    # Files

    def to_record(self) -> Record:
        members = self._fitted()
        record = self._new_record()
        record.header["multi_label"] = self.multi_label_
        record.header["shares"] = self._calibration.shares.tolist()
        record.header["validation"] = self.validation_
        record.arrays["classes"] = self.classes_.tolist()
        record.arrays["biases"] = self._calibration.biases
        record.with_part("decision_rule", self._rule.to_record())
        for number, member in enumerate(members):
            record.with_part(f"member{number}", member.to_record())
        return record

    def _restore(
        self, record: Record, member_from: Callable[[Record, int], Member], tokenizer: TokenizerLike | None = None
    ) -> Self:
        header, classes = record.header, record.items("classes")
        record.require(classes and header["shares"], "header")
        shares = np.array(header["shares"], np.float64)
        members = [member_from(record.part(f"member{number}"), len(classes)) for number in range(len(shares))]
        multilabel = bool(header["multi_label"])
        if "decision_rule" in header:
            biases = record.array("biases", np.float64, (len(classes),))
            self._rule = DecisionRule.from_record(record.part("decision_rule"), len(classes))
            self.validation_ = dict(header["validation"])
        else:  # format 1, and fastText's own files
            biases = np.zeros(len(classes))
            self._rule = DecisionRule(thresholds=np.full(len(classes), 0.5) if multilabel else None)
            accuracy = header.get("validation_score")
            self.validation_ = {} if accuracy is None else {"accuracy": accuracy}
        self._set_model(classes, multilabel, members, Calibration(shares, biases))
        self._restore_shared(record, tokenizer)
        return self


def _by_row(values: list[Any], starts: Array) -> list[list[Any]]:
    bounds = starts.tolist()
    return [values[start:stop] for start, stop in itertools.pairwise(bounds)]
