"""The settings of a word vector model, under gensim's names, and their checks."""

import dataclasses
import math
from numbers import Integral, Real

import numpy as np

from natmal._support.progress import note
from natmal.errors import InputError
from natmal.training.plans import LONG_RUN_SHORTCUTS, LONG_TEXT_SHORTCUTS, Objective, Shortcuts

_MOST_NEGATIVES = 10_000


@dataclasses.dataclass(kw_only=True)
class Hyperparameters:
    """``Word2Vec`` and ``Doc2Vec`` explain each one. All are saved with the model."""

    vector_size: int = 100
    alpha: float = 0.025
    min_alpha: float = 0.0001
    window: int = 5
    shrink_windows: bool = True
    min_count: int = 5
    max_vocab_size: int | None = None
    max_final_vocab: int | None = None
    sorted_vocab: int = 1
    sample: float = 0.001
    seed: int | None = 1
    sg: int = 0
    hs: int = 0
    negative: int = 5
    ns_exponent: float = 0.75
    cbow_mean: int = 1
    loss: str | None = None
    deterministic: bool = False
    epochs: int = 5
    keep_rare_counts: bool = False
    dbow_words: int = 0
    dm_concat: int = 0
    dm_tag_count: int = 1

    def apply_loss(self) -> None:
        """Let ``loss`` decide ``hs`` and ``negative``."""
        if self.loss in ("hs", "softmax"):
            self.hs, self.negative = int(self.loss == "hs"), 0
        elif self.loss == "ns":
            self.hs = 0

    def check(self, tagged: bool) -> None:
        """Refuse what cannot be trained, and make whole numbers integers."""
        smallest_window = 0 if tagged else 1  # a tag can predict a word without any neighbours
        lower_limits = {"vector_size": 1, "window": smallest_window, "negative": 0, "epochs": 0, "dm_tag_count": 1}
        for name, least in lower_limits.items():
            value = getattr(self, name)
            if not isinstance(value, Real) or value < least or not float(value).is_integer():
                raise InputError(f"{name} must be a whole number of at least {least}; got {value!r}")
            setattr(self, name, round(value))
        for name in ("alpha", "min_alpha", "sample", "min_count"):
            value = getattr(self, name) or 0
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                raise InputError(f"{name} must be a number of at least 0; got {value!r}")
        if not isinstance(self.seed, Integral | None):
            raise InputError(f"seed must be a whole number or None; got {self.seed!r}")
        if not isinstance(self.ns_exponent, Real) or not -10 <= self.ns_exponent <= 10:
            raise InputError(f"ns_exponent must be a number from -10 to 10; got {self.ns_exponent!r}")
        if self.negative > _MOST_NEGATIVES:
            raise InputError(f"negative must be at most {_MOST_NEGATIVES:,}; got {self.negative:,}")
        if self.loss not in (None, "ns", "hs", "softmax"):
            raise InputError(f"loss must be 'ns', 'hs' or 'softmax'; got {self.loss!r}")
        if not (self.hs or self.negative or self.softmax):
            raise InputError("With hs=0 and negative=0 nothing would be trained. Set one, or loss='softmax'")

    def note_unused(self, tagged: bool) -> None:
        """Name each setting that is off its default, and has no effect beside the others."""
        causes = {}
        if self.loss in ("hs", "softmax") and self.negative:
            causes["negative"] = f"loss={self.loss!r}"
        if self.loss in ("ns", "softmax"):
            causes["hs"] = f"loss={self.loss!r}"
        if self.loss in ("hs", "softmax") or not self.negative:
            causes["ns_exponent"] = "no negatives"
        if self.sg:
            causes["cbow_mean"] = "PV-DBOW" if tagged else "skip-gram"
        else:
            causes["dbow_words"] = "PV-DM"
        if self.concatenates:
            causes["cbow_mean"] = causes["shrink_windows"] = "dm_concat=1"
        else:
            causes["dm_concat"] = causes["dm_tag_count"] = "PV-DBOW" if self.sg else "dm_concat=0"
        if tagged and self.sg and not self.dbow_words and self.window:
            causes["window"] = causes["shrink_windows"] = "PV-DBOW, unless dbow_words=1"
        for name, cause in causes.items():
            if getattr(self, name) != getattr(Hyperparameters, name):
                note(f"{name}={getattr(self, name)!r} has no effect with {cause}")

    @property
    def softmax(self) -> bool:
        return self.loss == "softmax"

    @property
    def has_outputs(self) -> bool:
        """Whether each word has an output row."""
        return bool(self.negative) or self.softmax

    @property
    def has_tree(self) -> bool:
        return bool(self.hs) and not self.softmax

    @property
    def concatenates(self) -> bool:
        return bool(self.dm_concat) and not self.sg

    @property
    def hidden_size(self) -> int:
        """The width of the hidden vector, and so of the output rows."""
        return self.vector_size * (self.dm_tag_count + 2 * self.window if self.concatenates else 1)

    def seed_for(self, *purpose: int) -> tuple[int, ...]:
        """A seed of its own for each use. Without ``seed`` it is new every time."""
        if self.seed is None:
            return int(np.random.default_rng().integers(2**63)), *purpose
        return int(self.seed) % 2**64, *purpose

    def objective(self, tagged: bool, long_run: bool, like_text: bool = False) -> Objective:
        """With tags, ``sg`` means PV-DBOW."""
        skipgram = bool(self.sg) and (not tagged or bool(self.dbow_words and self.window))
        tags_alone = tagged and bool(self.sg)
        shortcuts = Shortcuts()
        if long_run and not self.concatenates:
            shortcuts = LONG_TEXT_SHORTCUTS if like_text else LONG_RUN_SHORTCUTS
        return Objective(
            vector_size=self.vector_size,
            skipgram=skipgram,
            cbow=tagged or not self.sg,
            tags_alone=tags_alone,
            mean=bool(self.cbow_mean),
            window=0 if tags_alone and not skipgram else self.window,
            shrink=bool(self.shrink_windows) and not self.concatenates,
            negative=0 if self.softmax else self.negative,
            softmax=self.softmax,
            shortcuts=shortcuts,
            concatenated_tags=self.dm_tag_count if self.concatenates else 0,
        )
