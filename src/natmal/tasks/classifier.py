"""Text classification from raw text."""

import copy
import importlib
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from natmal.arrays import Array
from natmal.corpus.labels import parse_labels
from natmal.errors import InputError, NotFittedError
from natmal.formats import facebook
from natmal.formats.container import Record
from natmal.metrics.classification import report
from natmal.models.fasttext import FastTextKeyedVectors, KeyedVectors
from natmal.parallel import worker_count
from natmal.progress import note
from natmal.saving import Saveable
from natmal.tasks import pretraining
from natmal.tasks.calibration import fit_shares, log_probabilities
from natmal.tasks.examples import Labels, Part, Texts, label_sets
from natmal.tasks.facebook import LABEL_PREFIX, Facebook
from natmal.tasks.linear import Linear
from natmal.tasks.settings import Settings
from natmal.text import Tokenizer, TokenizerLike, make_tokenizer, restore_tokenizer

MOST_CLASSES = 20_000
_MOST_HELD_OUT = 3000
_REFIT_UNDER = 60_000  # rows; under this, the held-out ones are worth a second, quick, training of a linear model
_TEXTS_AT_A_TIME = 100_000
_MOST_EXPLAINED = 200  # pieces of one text
_BEST = ("lstm", "cnn", "rnn")


def _neural() -> Any:
    return importlib.import_module("natmal.tasks.neural").Neural  # loads PyTorch


class Classifier(Settings, Saveable):
    """``model`` is ``linear``, ``rnn``, ``lstm``, ``gru``, ``cnn`` or ``best``; docs/classifiers.md has the settings.

    A text is a string or a pair of strings. A label is a string or an integer, or for multi-label data a
    list of them. It follows scikit-learn's conventions, and works in its searches and cross-validation.
    """

    kind = "classifier"

    def __repr__(self) -> str:
        usual = Settings().get_params()
        changed = (f"{name}={value!r}" for name, value in self.get_params().items() if value is not usual[name])
        return f"Classifier({', '.join(changed)})"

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

    def _fit_networks(
        self, part: Part, held_out: Part, unlabelled: Any, tokenizer: Tokenizer, start: KeyedVectors | None
    ) -> list[Any]:
        informed = unlabelled is not None or not (isinstance(self.vectors, str) and self.vectors == "pretrain")
        freeze = self.freeze if self.freeze is not None else start is not None and informed
        names = _BEST if self.model == "best" else [self.model]
        return [
            _neural().fit(part, held_out, copy.copy(self).set_params(model=name), tokenizer, start, freeze)
            for name in names
        ]

    def fit(self, texts: Any, labels: Any, unlabelled: Any = None) -> Self:
        """``unlabelled`` is more raw text, as strings or a path, on which a network's word vectors are pretrained."""
        self.check()
        checked = Texts.checked(texts)
        sets, several = label_sets(labels, checked.size)
        classes = sorted(set(itertools.chain.from_iterable(sets)), key=lambda label: (isinstance(label, str), label))
        if not 2 <= len(classes) <= MOST_CLASSES:
            found = f"only the label {classes[0]!r}" if len(classes) == 1 else f"{len(classes):,} different labels"
            raise InputError(f"A classifier needs 2 to {MOST_CLASSES:,} classes, and these rows have {found}")
        numbered = Labels.numbered(sets, classes, several)
        everything = Part(checked, numbered, numbered.importance(self._class_weights(numbered, classes)))
        count = (
            min(checked.size // 10, _MOST_HELD_OUT) if self.validation is None else int(checked.size * self.validation)
        )
        rows = numbered.split(count, self.seed)
        part, held_out = map(everything.take, rows)

        members, tokenizer = [], None if self.tokenizer is None else make_tokenizer(self.tokenizer)
        if tokenizer and tokenizer.untrained:
            tokenizer = tokenizer.learn(checked.flat, worker_count(self.workers))
        linear_tokenizer = tokenizer
        if self.model != "linear":
            _neural()
            if self.checkpoint:
                Path(self.checkpoint).mkdir(parents=True, exist_ok=True)
            start = pretraining.starting_vectors(checked.flat, unlabelled, self, tokenizer or make_tokenizer("auto"))
            tokenizer = tokenizer or (start is not None and start.tokenizer) or make_tokenizer("auto")
            members = self._fit_networks(part, held_out, unlabelled, tokenizer, start)
        elif unlabelled is not None:
            note("The linear model has no use for unlabelled text; the networks and model='best' do")
        # In an ensemble, epochs and learning_rate are the networks'.
        linear = self if self.model == "linear" else copy.copy(self).set_params(epochs=None, learning_rate=None)
        if self.model in ("linear", "best"):
            members.append(Linear.fit(part, linear, linear_tokenizer))

        self._shares = fit_shares(
            [member.scores(held_out.texts, self) if held_out.texts.size else np.zeros(0) for member in members],
            held_out,
        )
        self._set_classes(classes, several, checked.sides, tokenizer, members)
        self.validation_score_ = self._accuracy(held_out) if held_out.texts.size else None
        if isinstance(members[-1], Linear) and held_out.texts.size and checked.size < _REFIT_UNDER:
            members[-1] = Linear.fit(everything.take(np.concatenate(rows)), linear, linear_tokenizer)
        return self

    def _set_classes(
        self, classes: list[Any], several: bool, sides: int, tokenizer: Tokenizer | None, members: list[Any]
    ) -> None:
        self.classes_ = np.array(
            classes, None if len(set(map(type, classes))) == 1 and not isinstance(classes[0], str) else object
        )
        self.multi_label_, self.pairs_, self.tokenizer_, self._members = (several, sides == 2, tokenizer, members)

    def _fitted(self) -> list[Any]:
        if not hasattr(self, "_members"):
            raise NotFittedError("This classifier is not trained yet. Call fit, or open a saved one with natmal.load")
        return self._members

    @property
    def history_(self) -> list[Any]:
        """Each epoch's losses; in an ensemble, the first network's."""
        return self._fitted()[0].history

    @property
    def wv(self) -> KeyedVectors:
        """The learned word vectors. natmal's own linear model has none."""
        if isinstance(first := self._fitted()[0], Linear):
            raise NotFittedError("The linear model has no word vectors; the networks have")
        return first.wv

    def _checked(self, texts: Any) -> Texts:
        self._fitted()
        return Texts.checked(texts, 1 + self.pairs_)

    def _scores(self, texts: Texts) -> Array:
        scores, step = np.zeros((texts.size, len(self.classes_))), _TEXTS_AT_A_TIME
        for at in range(0, texts.size, step):
            some = texts._replace(flat=texts.flat[at * texts.sides : (at + step) * texts.sides])
            scores[at : at + step] = sum(
                share * member.scores(some, self) for share, member in zip(self._shares, self._members, strict=True)
            )
        return scores

    def _probabilities(self, texts: Texts) -> Array:
        independent = self.multi_label_ or getattr(self._members[0], "loss", None) in (
            facebook.SAMPLED,
            facebook.ONE_VS_ALL,
        )
        return np.exp(log_probabilities(self._scores(texts), independent))

    def predict_proba(self, texts: Any) -> Array:
        """A row for each text, and a column for each of ``classes_``."""
        return self._probabilities(self._checked(texts))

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

    def _accuracy(self, part: Part) -> float:
        return float((self._chosen(self._probabilities(part.texts)) == part.labels.table()).all(axis=1).mean())

    def evaluate(self, texts: Any, labels: Any) -> dict[str, Any]:
        """Accuracy, macro-F1, a table by class and, for single labels, calibration and the confusion matrix."""
        probabilities, names = self.predict_proba(texts), self.classes_.tolist()
        sets, _ = label_sets(labels, len(probabilities))
        if not sets or (not self.multi_label_ and any(len(row) != 1 for row in sets)):
            raise InputError("Give at least one row, and for this model exactly one label on each")
        same = {str(name): name for name in names} | {name: name for name in names}  # a file cannot tell 1 from "1"
        sets = [[same.get(label, same.get(str(label), label)) for label in row] for row in sets]
        if unseen := sorted(set(itertools.chain.from_iterable(sets)) - set(names), key=str):
            note(f"{len(unseen)} label(s) were never seen in training, and count as errors: {unseen[:10]}")
        truth, chosen = (Labels.numbered(sets, names + unseen, self.multi_label_).table(), self._chosen(probabilities))
        confidence = None if self.multi_label_ else probabilities.max(axis=1)
        return report(truth, np.pad(chosen, ((0, 0), (0, len(unseen)))), confidence, names + unseen)

    def score(self, texts: Any, labels: Any) -> float:
        """Accuracy; a multi-label row is right only if all of its labels are."""
        return self.evaluate(texts, labels)["accuracy"]

    def explain(self, text: Any, top: int = 5) -> list[tuple[str, float]]:
        """The words that most support the likeliest label, with how far its log odds fall without each."""
        sides = [side.split() for side in self._checked([text]).flat]
        step = sum(map(len, sides)) // _MOST_EXPLAINED + 1
        pieces = [(side, at) for side, words in enumerate(sides) for at in range(0, len(words), step)]
        variants = [
            " ".join(words[:at] + words[at + step * (side == number) :])
            for side, at in [(-1, 0), *pieces]
            for number, words in enumerate(sides)
        ]
        scores = self._scores(Texts(variants, len(sides)))
        label = int(scores[0].argmax())
        odds = scores[:, label] - (
            0 if self.multi_label_ else np.logaddexp.reduce(np.delete(scores, label, axis=1), axis=1)
        )
        falls = [
            (" ".join(sides[side][at : at + step]), float(odds[0] - rest))
            for (side, at), rest in zip(pieces, odds[1:], strict=True)
        ]
        return sorted((each for each in falls if each[1] > 0), key=lambda each: -each[1])[:top]

    def describe(self) -> dict[str, Any]:
        learned = {"classes": self.classes_.tolist(), "multi_label": self.multi_label_, "pairs": self.pairs_}
        tokenizer = self.tokenizer_ and self.tokenizer_.name
        return {
            "model": self.model,
            **learned,
            "tokenizer": tokenizer,
            "epochs": len(self.history_),
            "validation_accuracy": self.validation_score_,
        }

    def to_record(self) -> Record:
        members = self._fitted()
        header = {
            "settings": self.plain_params(),
            "multi_label": self.multi_label_,
            "sides": 1 + self.pairs_,
            "tokenizer": self.tokenizer_ and self.tokenizer_.spec(),
            "shares": self._shares,
            "validation_score": self.validation_score_,
        }
        record = Record(self.kind, header, {"classes": self.classes_.tolist()})
        for number, member in enumerate(members):
            record.with_part(f"member{number}", member.to_record())
        if (composer := getattr(members[0], "composer", None)) is not None:  # the networks share it
            record.with_part("composer", composer.to_record())
        return record

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        if record.kind == Facebook.kind:
            classes = parse_labels([label.removeprefix(LABEL_PREFIX) or label for label in record.items("labels")])
            header: dict[str, Any] = {
                "settings": {},
                "multi_label": False,
                "sides": 1,
                "tokenizer": None,
                "shares": [1.0],
                "validation_score": None,
            }
            record = Record(cls.kind, header, {"classes": classes}).with_part("member0", record)
        header, classes = record.header, record.items("classes")
        record.require(classes and header["shares"] and header["sides"] in (1, 2), "header")
        model, cutter, members = (cls(**header["settings"]), restore_tokenizer(header["tokenizer"], tokenizer), [])
        composer = FastTextKeyedVectors.from_record(record.part("composer"), cutter) if "composer" in header else None
        for part in (record.part(f"member{number}") for number in range(len(header["shares"]))):
            kind: Any = (
                _neural() if part.kind == "neural" else {Linear.kind: Linear, Facebook.kind: Facebook}[part.kind]
            )
            members.append(kind.from_record(part, len(classes), cutter))
            if part.kind == "neural":
                members[-1].composer = composer
        model._shares, model.validation_score_ = (list(map(float, header["shares"])), header["validation_score"])
        model._set_classes(classes, bool(header["multi_label"]), header["sides"], cutter, members)
        return model
