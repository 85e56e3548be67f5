"""What the classifiers of text and of images share: classes, calibrated probabilities and scores."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.progress import note
from natmal.errors import InputError, NotFittedError
from natmal.formats.container import Record
from natmal.metrics.classification import report
from natmal.tasks.base import Columns, Task
from natmal.tasks.classifier.calibration import fit_shares, log_probabilities
from natmal.tasks.examples import Labels, Part, Texts, as_known, classes_among, label_sets
from natmal.tasks.settings import LabelSettings

MOST_CLASSES = 20_000
_MOST_HELD_OUT = 3000


class Labeller(Task, LabelSettings):
    """Its scores are a weighted sum of those of its members, of which there may be one."""

    _rows_at_a_time = 100_000

    def _checked(self, texts: Any) -> Texts:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, string=True)
        return Tags(
            "classifier", TargetTags(required=True), classifier_tags=ClassifierTags(multi_label=True), input_tags=inputs
        )

    def _class_weights(self, labels: Labels, classes: list[Any]) -> Array:
        if self.class_weight == "balanced":
            return len(labels.numbers) / len(classes) / np.bincount(labels.numbers)
        given = self.class_weight or {}
        if not isinstance(given, Mapping) or given.keys() - set(classes) or min(given.values(), default=0) < 0:
            raise InputError(
                f"class_weight is 'balanced', or gives some of the labels a weight of 0 or more; got {given!r}"
            )
        return np.array([given.get(label, 1.0) for label in classes], np.float64)

    def _split(self, checked: Texts, labels: Any) -> tuple[list[Any], Part, tuple[Array, Array]]:
        """The classes, all examples, and the numbers of those to train on and to hold out."""
        sets, several = label_sets(labels, checked.size)
        classes = classes_among(sets)
        if not 2 <= len(classes) <= MOST_CLASSES:
            found = f"only the label {classes[0]!r}" if len(classes) == 1 else f"{len(classes):,} different labels"
            raise InputError(f"A classifier needs 2 to {MOST_CLASSES:,} classes, and these rows have {found}")
        numbered = Labels.numbered(sets, classes, several)
        everything = Part(checked, numbered, numbered.importance(self._class_weights(numbered, classes)))
        count = (
            min(checked.size // 10, _MOST_HELD_OUT) if self.validation is None else int(checked.size * self.validation)
        )
        return classes, everything, numbered.split(count, self.seed)

    def _adopt(self, classes: list[Any], members: list[Any], held_out: Part) -> None:
        scores = [member.scores(held_out.texts, self) if held_out.texts.size else np.zeros(0) for member in members]
        self._set_members(classes, held_out.labels.several, members, fit_shares(scores, held_out))
        self.validation_score_ = None
        if held_out.texts.size:
            chosen = self._chosen(self._probabilities(np.stack(scores, axis=-1) @ self._shares))
            self.validation_score_ = float((chosen == held_out.labels.table()).all(axis=1).mean())

    def _set_members(self, classes: list[Any], several: bool, members: list[Any], shares: list[float]) -> None:
        self.classes_ = np.array(
            classes, None if len(set(map(type, classes))) == 1 and not isinstance(classes[0], str) else object
        )
        self.multi_label_, self._members, self._shares = several, members, shares

    def _fitted(self) -> list[Any]:
        if not hasattr(self, "_members"):
            raise NotFittedError("This classifier is not trained yet. Call fit, or open a saved one with natmal.load")
        return self._members

    @property
    def history_(self) -> list[Any]:
        """Each epoch's losses; in an ensemble, the first network's."""
        return self._fitted()[0].history

    def _scores(self, texts: Texts) -> Array:
        scores, step = np.zeros((texts.size, len(self.classes_))), self._rows_at_a_time
        for at in range(0, texts.size, step):
            some = Texts(texts.flat[at * texts.sides : (at + step) * texts.sides], texts.sides)
            for share, member in zip(self._shares, self._members, strict=True):
                scores[at : at + step] += share * member.scores(some, self)
        return scores

    def _probabilities(self, scores: Array) -> Array:
        independent = self.multi_label_ or getattr(self._members[0], "independent", False)
        return np.exp(log_probabilities(scores, independent))

    def predict_proba(self, texts: Any) -> Array:
        """A row for each input, and a column for each of ``classes_``."""
        self._fitted()
        return self._probabilities(self._scores(self._checked(texts)))

    def _chosen(self, probabilities: Array) -> Array:
        return (
            probabilities > 0.5
            if self.multi_label_
            else np.arange(len(self.classes_)) == probabilities.argmax(axis=1)[:, None]
        )

    def labels_of(self, probabilities: Array) -> Any:
        """What ``predict`` gives for these probabilities."""
        if self.multi_label_:
            return [self.classes_[row].tolist() for row in self._chosen(probabilities)]
        return self.classes_[probabilities.argmax(axis=1)]

    def predict(self, texts: Any) -> Any:
        """An array of labels, or for multi-label data a list of lists."""
        return self.labels_of(self.predict_proba(texts))

    def _prediction_columns(self, inputs: list[Any]) -> Columns:
        probabilities = self.predict_proba(inputs)
        labels = self.labels_of(probabilities)
        if self.multi_label_:
            return {"predicted": labels, "probability": [row[row > 0.5].round(4).tolist() for row in probabilities]}
        return {"predicted": labels.tolist(), "probability": probabilities.max(axis=1).round(4).tolist()}

    def evaluate(self, texts: Any, labels: Any) -> dict[str, Any]:
        """Accuracy, macro-F1, a table by class and, for single labels, calibration and the confusion matrix."""
        return self._report(self.predict_proba(texts), labels)

    def _report(self, probabilities: Array, labels: Any) -> dict[str, Any]:
        names = self.classes_.tolist()
        sets, _ = label_sets(labels, len(probabilities))
        if not sets or (not self.multi_label_ and any(len(row) != 1 for row in sets)):
            raise InputError("Give at least one row, and for this model exactly one label on each")
        sets = as_known(sets, names)
        if unseen := sorted(set(itertools.chain.from_iterable(sets)) - set(names), key=str):
            note(f"{len(unseen)} label(s) were never seen in training, and count as errors: {unseen[:10]}")
        truth, chosen = (Labels.numbered(sets, names + unseen, self.multi_label_).table(), self._chosen(probabilities))
        confidence = None if self.multi_label_ else probabilities.max(axis=1)
        return report(truth, np.pad(chosen, ((0, 0), (0, len(unseen)))), confidence, names + unseen)

    def score(self, texts: Any, labels: Any) -> float:
        """Accuracy; a multi-label row is right only if all of its labels are."""
        return self.evaluate(texts, labels)["accuracy"]

    def describe(self) -> dict[str, Any]:
        return {
            "epochs": len(self.history_),
            "classes": self.classes_.tolist(),
            "multi_label": self.multi_label_,
            "validation_accuracy": self.validation_score_,
        }

    def to_record(self) -> Record:
        members = self._fitted()
        record = self._new_record()
        record.header |= {
            "multi_label": self.multi_label_,
            "shares": self._shares,
            "validation_score": self.validation_score_,
        }
        record.arrays["classes"] = self.classes_.tolist()
        for number, member in enumerate(members):
            record.with_part(f"member{number}", member.to_record())
        return record

    def _restore(self, record: Record, member_from: Callable[[Record, int], Any]) -> Self:
        header, classes = record.header, record.items("classes")
        record.require(classes and header["shares"], "header")
        members = [member_from(record.part(f"member{number}"), len(classes)) for number in range(len(header["shares"]))]
        self._set_members(classes, bool(header["multi_label"]), members, [*map(float, header["shares"])])
        self._restore_shared(record)
        self.validation_score_ = header["validation_score"]
        return self
