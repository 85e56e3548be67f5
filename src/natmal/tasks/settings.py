"""A classifier's settings, as scikit-learn expects to find them."""

import dataclasses
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

from natmal.errors import InputError
from natmal.files import PathLike
from natmal.text import TokenizerLike

NETWORKS = ("rnn", "lstm", "gru", "cnn")
_CHOICES = {
    "model": ("linear", *NETWORKS, "best"),
    "feature_weights": ("auto", "binary", "tfidf", "bayes"),
    "pooling": ("max", "last", "attention"),
    "nonlinearity": ("tanh", "relu"),
    "optimizer": ("adamw", "rmsprop", "sgd"),
    "precision": ("auto", "float32", "bfloat16"),
}
_COUNTS = ("epochs", "batch_size", "vector_size", "hidden_size", "layers", "stride", "dilation", "patience")


@dataclasses.dataclass(eq=False)
class Settings:
    """None means a value chosen from the model and the amount of data."""

    model: str = "linear"
    _: dataclasses.KW_ONLY
    tokenizer: TokenizerLike | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    class_weight: str | Mapping[Any, float] | None = None
    validation: float | None = None
    seed: int = 1
    workers: int = -1

    # linear
    word_ngrams: tuple[int, int] | None = (1, 2)
    char_ngrams: tuple[int, int] | None = (1, 4)
    jamo_ngrams: tuple[int, int] | None = (3, 5)
    feature_weights: str = "auto"

    # networks
    vectors: Any = "pretrain"
    vector_size: int = 128
    freeze: bool | None = None
    hidden_size: int = 128
    layers: int = 1
    bidirectional: bool = True
    pooling: str = "max"
    nonlinearity: str = "tanh"
    proj_size: int = 0
    widths: Sequence[int] = (2, 3, 5)
    stride: int = 1
    dilation: int = 1
    dropout: float = 0.2
    optimizer: str = "adamw"
    batch_size: int | None = None
    clip: float = 1.0
    patience: int | None = None
    precision: str = "auto"
    device: str = "auto"
    checkpoint: PathLike | None = None
    resume: bool = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(Settings)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"There is no setting {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def plain_params(self) -> dict[str, Any]:
        """The settings that describe the model, without paths, functions and what is particular to a machine."""
        local = ("tokenizer", "vectors", "class_weight", "workers", "device", "checkpoint", "resume")
        return {name: value for name, value in self.get_params().items() if name not in local}

    def check(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}; got {getattr(self, name)!r}")
        for name, value in [
            *((name, getattr(self, name)) for name in _COUNTS),
            *(("widths", each) for each in self.widths or [0]),
        ]:
            if value is not None and (not isinstance(value, Integral) or value < 1):
                raise InputError(f"{name} must be a whole number of at least 1; got {value!r}")
        if not (
            0 <= self.dropout < 1
            and 0 <= (self.validation or 0) < 1
            and (self.learning_rate is None or self.learning_rate > 0)
        ):
            raise InputError("dropout and validation must be at least 0 and under 1, and learning_rate above 0")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"seed must be a whole number of at least 0; got {self.seed!r}")
        if self.proj_size and (self.model != "lstm" or not 0 < self.proj_size < self.hidden_size):
            raise InputError("proj_size is for model='lstm', and must be under hidden_size")
        if self.resume and self.checkpoint is None:
            raise InputError("resume needs the checkpoint folder of the earlier run")
