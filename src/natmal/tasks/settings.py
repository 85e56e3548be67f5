"""Every task's settings. None means a value chosen from the model and the amount of data."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from natmal._support.files import PathLike
from natmal.errors import InputError
from natmal.tasks.parameters import Estimator, Range, setting
from natmal.text import TokenizerLike

CELLS = ("lstm", "gru", "rnn")
MOST_LAYERS = 100
_LINEAR, _NETWORK, _TRAINING, _BLOCKS = "Linear model", "Network", "Training a network", "Convolution blocks"


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class TrainingSettings(Estimator):
    epochs: int | None = setting(None, "Passes over the data.", kind=int, least=1)
    learning_rate: float | None = setting(None, "The highest learning rate.", kind=float, flag="--rate", least=0)
    validation: float | None = setting(None, "The share of rows that is held out.", kind=float, least=0)
    seed: int = setting(1, "Seed of the random choices.", least=0)
    workers: int = setting(-1, "Threads and processes; -1 is all cores.", local=True)
    hidden_size: int = setting(128, "Units in a layer or a direction, or filters of a width.", _NETWORK, least=1)
    dropout: float = setting(0.2, "The chance of dropping a unit.", _NETWORK, least=0)
    optimizer: str = setting("adamw", "", _TRAINING, choices=("adamw", "rmsprop", "sgd"))
    batch_size: int | None = setting(None, "Examples in a step.", _TRAINING, int, least=1)
    clip: float = setting(1.0, "The longest gradient; 0 for any.", _TRAINING, least=0)
    patience: int | None = setting(None, "Epochs to go on without gain.", _TRAINING, int, least=1)
    precision: str = setting("auto", "", _TRAINING, choices=("auto", "float32", "bfloat16"))
    device: str = setting("auto", "Where networks run: auto, cpu, cuda or mps.", _TRAINING, local=True)
    checkpoint: PathLike | None = setting(
        None, "A folder that keeps the state after each epoch.", _TRAINING, str, local=True
    )
    resume: bool = setting(False, "Go on from the checkpoint.", _TRAINING, flag="--resume", local=True)

    def check(self) -> None:
        super().check()
        if max(self.dropout or 0, self.validation or 0) >= 1 or self.learning_rate == 0:
            raise InputError("dropout and validation must be under 1, and learning_rate above 0")

    def prepare(self) -> None:
        """Refuse now what would fail after training has begun."""
        from natmal.training.checkpoints import check_checkpoint  # the command line starts without NumPy

        self.check()
        check_checkpoint(self.checkpoint, self.resume)


@dataclasses.dataclass(eq=False, repr=False)
class RecurrentSettings(TrainingSettings):
    model: str = setting("lstm", "", choices=CELLS)
    _: dataclasses.KW_ONLY
    tokenizer: TokenizerLike | None = setting(None, "", kind=None, local=True)
    vector_size: int = setting(128, "Numbers in a word vector.", _NETWORK, flag="--dim", least=1)
    layers: int = setting(1, "Recurrent layers.", _NETWORK, least=1)
    nonlinearity: str = setting("tanh", "The RNN's.", _NETWORK, choices=("tanh", "relu"))
    proj_size: int = setting(0, "The LSTM's projection.", _NETWORK, least=0)

    def check(self) -> None:
        super().check()
        if self.proj_size and (self.model != "lstm" or self.proj_size >= self.hidden_size):
            raise InputError("proj_size is for model='lstm', and must be under hidden_size")
        if self.layers > MOST_LAYERS:
            raise InputError(f"A network may have up to {MOST_LAYERS} layers")


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class EncoderSettings(RecurrentSettings):
    vectors: Any = setting(None, "A vector file to start from, or random.", _NETWORK, str, local=True)
    freeze: bool | None = setting(
        None, "Whether the word vectors stay as they are.", _NETWORK, bool, flag="--freeze/--tune"
    )
    bidirectional: bool = setting(True, "Whether the input is also read backwards.", _NETWORK)


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class LabelSettings(TrainingSettings):
    class_weight: str | Mapping[Any, float] | None = setting(None, "", kind=None, local=True)


@dataclasses.dataclass(eq=False, repr=False)
class ClassifierSettings(EncoderSettings, LabelSettings):
    model: str = setting("linear", "", choices=("linear", "rnn", "lstm", "gru", "cnn", "best"))
    _: dataclasses.KW_ONLY
    vectors: Any = "pretrain"
    language_model: Any = setting(None, "A language model's file to start the encoder from.", _NETWORK, str, local=True)
    pooling: str = setting("max", "", _NETWORK, choices=("max", "last", "attention"))
    widths: Sequence[int] = setting((2, 3, 5), "The CNN's filter widths.", _NETWORK, least=1)
    stride: int = setting(1, "The CNN's stride.", _NETWORK, least=1)
    dilation: int = setting(1, "The CNN's dilation.", _NETWORK, least=1)
    deterministic: bool = setting(False, "Give the same bytes for the same data, seed and workers.")
    word_ngrams: Range | None = setting((1, 2), "Lengths; 0 for none.", _LINEAR, Range)
    char_ngrams: Range | None = setting((1, 4), "Lengths; 0 for none.", _LINEAR, Range)
    jamo_ngrams: Range | None = setting((3, 5), "Lengths; 0 for none.", _LINEAR, Range)
    feature_weights: str = setting("auto", "", _LINEAR, choices=("auto", "binary", "tfidf", "bayes"))


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class TaggerSettings(EncoderSettings):
    dropout: float = 0.3
    inputs: str = setting("word,subword,character", "What is known of each token: any of these three.", _NETWORK)
    crf: bool = setting(True, "Whether a sentence's tags are chosen together.", _NETWORK)


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Seq2SeqSettings(EncoderSettings):
    hidden_size: int = 192
    dropout: float | None = None  # type: ignore[assignment]
    target_tokenizer: TokenizerLike | None = setting(None, "How the targets are cut.", "Tokenising", str, local=True)
    attention: bool = setting(True, "Without it, the decoder is given one fixed vector.", _NETWORK)
    beam: int = setting(4, "Paths that the search keeps; 1 is greedy.", least=1)


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class LanguageModelSettings(RecurrentSettings):
    hidden_size: int = 384
    dropout: float | None = None  # type: ignore[assignment]


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class ImageSettings(LabelSettings):
    """A block's setting is one number for all blocks, or one for each."""

    image_size: int | Sequence[int] | None = setting(None, "Height and width to scale images to.", kind=tuple, least=1)
    augment: bool = setting(True, "Whether training turns, stretches and shifts images a little.")
    channels: Sequence[int] = setting((32, 64, 128), "One number for each block.", _BLOCKS, least=1)
    kernel_size: int | Sequence[int] = setting(3, "A filter's width and height.", _BLOCKS, tuple, least=1)
    stride: int | Sequence[int] = setting(1, "Pixels between a filter's places.", _BLOCKS, tuple, least=1)
    padding: int | Sequence[int] | None = setting(None, "Pixels added at each edge.", _BLOCKS, tuple, least=0)
    padding_mode: str = setting("zeros", "", _BLOCKS, choices=("zeros", "reflect", "replicate", "circular"))
    dilation: int | Sequence[int] = setting(1, "Pixels between a filter's weights.", _BLOCKS, tuple, least=1)
    groups: int | Sequence[int] = setting(1, "Groups of channels that are filtered apart.", _BLOCKS, tuple, least=1)
    pooling: str = setting("max", "", _BLOCKS, choices=("max", "average"))
    pool_size: int | Sequence[int] = setting(2, "The pooling's width and height; 1 for none.", _BLOCKS, tuple, least=1)
