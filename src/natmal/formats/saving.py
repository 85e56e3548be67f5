"""Saving any model to one file, and opening any file as the right model."""

import importlib
from collections.abc import Callable
from typing import Any, ClassVar, Self

from natmal._support.files import Target, name_of
from natmal.errors import FormatError, WrongModelError
from natmal.formats import container
from natmal.formats.container import Record
from natmal.formats.recognise import read_record
from natmal.text import TokenizerLike

# Named, not imported: opening word vectors must not load PyTorch.
_CLASSES = {
    "vectors": "natmal.models.keyedvectors.KeyedVectors",
    "subword_vectors": "natmal.models.subwordvectors.FastTextKeyedVectors",
    "word2vec": "natmal.models.word2vec.Word2Vec",
    "fasttext": "natmal.models.fasttext.FastText",
    "classifier": "natmal.tasks.classifier.estimator.Classifier",
    "facebook_classifier": "natmal.tasks.classifier.estimator.Classifier",
    "tagger": "natmal.tasks.tagger.Tagger",
    "seq2seq": "natmal.tasks.seq2seq.Seq2Seq",
    "language_model": "natmal.tasks.language.LanguageModel",
    "image_classifier": "natmal.tasks.images.ImageClassifier",
    "phrases": "natmal.models.phrases.Phrases",
    "frozen_phrases": "natmal.models.phrases.FrozenPhrases",
}


def from_record(record: Record, name: str, tokenizer: TokenizerLike | None = None) -> Any:
    with container.blaming(name):
        if record.kind not in _CLASSES:
            raise FormatError(f"{name} holds a {record.kind!r}, which this version of natmal cannot open")
        module, _, class_name = _CLASSES[record.kind].rpartition(".")
        return getattr(importlib.import_module(module), class_name).from_record(record, tokenizer)


def load(path: Target, tokenizer: TokenizerLike | None = None, encoding: str = "utf-8") -> Any:
    """Open any natmal model, or a word2vec, GloVe, fastText or gensim file, plain or compressed.

    Nothing in the file is run. ``tokenizer`` is needed if the model was trained with your own function.
    """
    return from_record(read_record(path, encoding), name_of(path), tokenizer)


class _OnClassOnly:
    """``model.load(path)`` looks as if it changed ``model``, and would not."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._method: Any = classmethod(function)

    def __get__(self, instance: object, owner: type) -> Callable[..., Any]:
        if instance is not None:
            raise AttributeError(f"Call load on the class, and keep its result: model = {owner.__name__}.load(path)")
        return self._method.__get__(None, owner)


class Saveable:
    kind: ClassVar[str]

    def to_record(self) -> Record:
        raise NotImplementedError

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """The model's sizes and settings, as plain values."""
        return self.to_record().header

    @classmethod
    def _accept(cls, loaded: Any) -> Any:
        """What ``load`` returns for this content, or None if it is not for this class."""
        return loaded if isinstance(loaded, cls) or loaded.kind == cls.kind else None

    def save(self, fname_or_handle: Target, *_: Any, **__: Any) -> None:
        """Write one ``.natmal`` file. An earlier file stays whole until the new one is.

        gensim's storage options are accepted, and have nothing to do.
        """
        container.save(fname_or_handle, self.to_record())

    @_OnClassOnly
    def load(
        cls: Any, fname: Target, mmap: str | None = None, *, tokenizer: TokenizerLike | None = None, **_: Any
    ) -> Any:
        """As ``natmal.load``, checking the model's class. Weights are always memory-mapped."""
        loaded = load(fname, tokenizer)
        if (accepted := cls._accept(loaded)) is None:
            raise WrongModelError(
                f"{name_of(fname)} holds a {type(loaded).__name__}, not a {cls.__name__}. Use natmal.load"
            )
        return accepted
