"""Text classification from raw text."""

import importlib
from typing import Any, Self

import numpy as np

from natmal._support.parallel import worker_count
from natmal.errors import InputError, NotFittedError
from natmal.formats.container import Record
from natmal.models.fasttext import FastTextKeyedVectors, KeyedVectors
from natmal.readers.labels import parse_labels
from natmal.readers.sources import Labelled, TextSource
from natmal.tasks.base import Columns, Split
from natmal.tasks.classifier.examples import Texts
from natmal.tasks.classifier.fasttext_member import LABEL_PREFIX, Facebook
from natmal.tasks.classifier.labeller import Labeller
from natmal.tasks.classifier.linear_member import Linear
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer, TokenizerLike, make_tokenizer, restore_tokenizer

_REFIT_UNDER = 60_000  # rows; under this, the held-out ones are worth a second, quick, training of a linear model
_MOST_EXPLAINED = 200  # pieces of one text


def _with_torch(module: str) -> Any:
    return importlib.import_module(f"natmal.tasks.classifier.{module}")


class Classifier(Labeller, ClassifierSettings):
    """``model`` is ``linear``, ``rnn``, ``lstm``, ``gru``, ``cnn`` or ``best``; docs/classifiers.md has the settings.

    A text is a string or a pair of strings, or for a network an array of frames. A label is a string or an integer,
    or for multi-label data a list of them. It works in scikit-learn's searches and cross-validation.
    """

    kind = "classifier"
    prediction_options = ("top", "min_probability", "explain")
    tokenizer_: Tokenizer | None

    def fit(self, texts: Any, labels: Any, unlabelled: Any = None) -> Self:
        """``unlabelled`` is more raw text, as strings or a path, on which a network is pretrained."""
        self.prepare()
        checked = Texts.checked(texts)
        classes, everything, _ = self._examples(checked, labels)
        part, held_out = map(everything.take, self._hold_out(everything))
        tokenizer = None if self.tokenizer is None else make_tokenizer(self.tokenizer)
        if tokenizer and tokenizer.untrained:
            tokenizer = tokenizer.learn(checked.flat, worker_count(self.workers))
        if self.model == "linear" and checked.frames:
            raise InputError("The linear model takes neither frames nor a language model. Choose one such as 'lstm'")
        linear = None if checked.frames else Linear.fit(part, self, tokenizer)
        members = []
        if self.model != "linear":
            members = _with_torch("network_recipes").fit_networks(part, held_out, unlabelled, self, tokenizer, linear)
        if linear and self.model in ("linear", "best"):
            members.append(linear)
        self._adopt(classes, members, everything.labels, held_out)
        self.pairs_, self.tokenizer_ = checked.sides == 2, getattr(members[0], "tokenizer", tokenizer)
        return self

    @property
    def takes(self) -> str:
        """``text`` or ``frames``"""
        return getattr(self._fitted()[0], "takes", "text")

    @property
    def wv(self) -> KeyedVectors:
        """The learned word vectors. natmal's own linear model has none."""
        if isinstance(first := self._fitted()[0], Linear) or self.takes != "text":
            raise NotFittedError("This classifier has no word vectors; networks that were trained on text have")
        return first.wv

    def _checked(self, texts: Any) -> Texts:
        return Texts.checked(texts, self.takes == "frames", 1 + self.pairs_)

    @property
    def takes_pairs(self) -> bool:
        return self.pairs_

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        return source.labelled()

    def _prediction_columns(self, inputs: list[Any], explain: bool = False, **options: Any) -> Columns:
        columns = super()._prediction_columns(inputs, **options)
        if explain:
            columns["because"] = [[word for word, _ in self.explain(text)] for text in inputs]
        return columns

    def explain(self, text: Any, top: int = 5) -> list[tuple[str, float]]:
        """The words that most support the likeliest label, with how far its log odds fall without each."""
        if self.takes != "text":
            raise InputError("explain names words, and this classifier takes frames")
        sides = [side.split() for side in self._checked([text]).flat]
        step = sum(map(len, sides)) // _MOST_EXPLAINED + 1
        cut = [[" ".join(words[at : at + step]) for at in range(0, len(words), step)] for words in sides]
        pieces = list(dict.fromkeys((side, piece) for side, some in enumerate(cut) for piece in some))
        variants = [
            " ".join(piece for piece in some if (side, piece) != left_out)
            for left_out in [None, *pieces]
            for side, some in enumerate(cut)
        ]
        scores = self._logits(Texts(variants, len(sides)))
        label = int(scores[0].argmax())
        odds = scores[:, label] - (
            0 if self.multi_label_ else np.logaddexp.reduce(np.delete(scores, label, axis=1), axis=1)
        )
        falls = [(piece, float(odds[0] - rest)) for (_, piece), rest in zip(pieces, odds[1:], strict=True)]
        return sorted((each for each in falls if each[1] > 0), key=lambda each: -each[1])[:top]

    def describe(self) -> dict[str, Any]:
        learned, tokenizer = super().describe(), self.tokenizer_ and self.tokenizer_.name
        return {"model": self.model, **learned, "pairs": self.pairs_, "tokenizer": tokenizer}

    def to_record(self) -> Record:
        record = super().to_record()
        record.header |= {"sides": 1 + self.pairs_, "tokenizer": self.tokenizer_ and self.tokenizer_.spec()}
        if (composer := getattr(self._members[0], "composer", None)) is not None:  # the networks share it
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
        header, cutter = record.header, restore_tokenizer(record.header["tokenizer"], tokenizer)
        record.require(header["sides"] in (1, 2), "header")
        composer = FastTextKeyedVectors.from_record(record.part("composer"), cutter) if "composer" in header else None

        def member_from(part: Record, classes: int) -> Any:
            if part.kind == "neural":
                return _with_torch("network_member").NetworkMember.from_record(part, classes, cutter, composer)
            return (Facebook if part.kind == Facebook.kind else Linear).from_record(part, classes, cutter)

        model = cls(**header["settings"])._restore(record, member_from)
        model._independent |= getattr(model._members[0], "independent", False)
        model.pairs_, model.tokenizer_ = header["sides"] == 2, cutter
        return model
