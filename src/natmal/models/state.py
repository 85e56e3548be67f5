"""What a Word2Vec or FastText model holds: settings, vocabulary and weights."""

import dataclasses
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from natmal._support.arrays import Array, aligned_zeros
from natmal._support.memory import check_memory, return_freed_memory
from natmal.errors import InputError, TrainingError
from natmal.formats.container import Record
from natmal.formats.saving import Saveable
from natmal.models.keyedvectors import KeyedVectors
from natmal.text import Tokenizer, TokenizerLike
from natmal.vocab.chances import Noise, keep_chances, noise_distribution
from natmal.vocab.selection import Counted, Limits, Selection, TrimRule, Waiting, select
from natmal.vocab.tree import ROOT_LINK, Tree

MOST_SOFTMAX_WORDS = 100_000
_INITIAL_RANGE = 0.4  # over the root of the dimension; word2vec's narrower start learns more slowly at first


def _with_rows(matrix: Array | None, rows: int, columns: int) -> Array:
    longer = aligned_zeros(rows, columns)
    if matrix is not None:
        longer[: len(matrix)] = matrix
    return longer


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class ModelState(Saveable):
    """The fields are what is saved beside the weights."""

    vectors_class: ClassVar[type[KeyedVectors]] = KeyedVectors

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
    seed: int = 1
    sg: int = 0
    hs: int = 0
    negative: int = 5
    ns_exponent: float = 0.75
    cbow_mean: int = 1
    loss: str | None = None
    deterministic: bool = False
    epochs: int = 5
    null_word: int = 0
    batch_words: int = 10_000
    compute_loss: bool = False
    comment: str | None = None
    effective_min_count: int = 0
    corpus_count: int = 0
    corpus_total_words: int = 0
    train_count: int = 0
    running_training_loss: float = 0.0
    history: list[float] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        if self.loss in ("hs", "softmax"):
            self.hs, self.negative = int(self.loss == "hs"), 0
        elif self.loss == "ns":
            self.hs = 0
        self._check_settings()
        self.wv: Any = KeyedVectors(self.vector_size)
        self.syn1neg: Array | None = None
        self.syn1: Array | None = None
        self._tree: Tree | None = None
        self._waiting, self._noise = Waiting(), Noise()
        self._diverged = False

    def _check_settings(self) -> None:
        for name, least in {"vector_size": 1, "window": 1, "negative": 0, "epochs": 0}.items():
            value = getattr(self, name)
            if not isinstance(value, Real) or value < least or not float(value).is_integer():
                raise InputError(f"{name} must be a whole number of at least {least}; got {value!r}")
            setattr(self, name, round(value))
        for name in ("alpha", "min_alpha", "sample", "min_count"):
            if not isinstance(value := getattr(self, name) or 0, Real) or not 0 <= float(value) < np.inf:
                raise InputError(f"{name} must be a number of at least 0; got {value!r}")
        if not isinstance(self.seed, Integral | None) or not abs(self.ns_exponent) <= 10 or self.negative > 10_000:
            raise InputError("seed must be a whole number, ns_exponent within ±10, and negative at most 10,000")
        if self.loss not in (None, "ns", "hs", "softmax"):
            raise InputError(f"loss must be 'ns', 'hs' or 'softmax'; got {self.loss!r}")
        if not (self.hs or self.negative or self.loss == "softmax"):
            raise InputError("With hs=0 and negative=0 nothing would be trained. Set one, or loss='softmax'")

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}>"

    @property
    def tokenizer(self) -> Tokenizer | None:
        return self.wv.tokenizer

    @property
    def cum_table(self) -> Array:
        """The negatives' cumulative distribution, on gensim's scale."""
        return np.round(np.cumsum(noise_distribution(self.wv.counts, self.ns_exponent)) * (2**31 - 1)).astype(np.uint32)

    def _seed(self, *purpose: int) -> tuple[int, ...]:
        return int(np.random.SeedSequence(None if self.seed is None else int(self.seed) % 2**64).entropy), *purpose  # type: ignore[arg-type]

    def _new_vectors(self) -> KeyedVectors:
        return KeyedVectors(self.vector_size)

    def _own_rows(self) -> Array:
        return self.wv.store.weights

    def _select(self, seen: Counted, update: bool, trim_rule: TrimRule | None, min_count: int) -> Selection:
        if update and not len(self.wv):
            raise TrainingError("There is no vocabulary to update. Call build_vocab without update=True first")
        limits = Limits(min_count, self.max_final_vocab, self.max_vocab_size, trim_rule)
        if update:
            counts = self.wv.expandos.get("count", np.zeros(len(self.wv), np.int64))
            return select(seen, limits, self.wv.key_to_index, counts, self._waiting, bool(self.sorted_vocab))
        return select(seen, limits, {}, np.zeros(0, np.int64), Waiting(), bool(self.sorted_vocab))

    def _report(self, selection: Selection, sample: float) -> dict[str, int]:
        chances = keep_chances(selection.counts, selection.counts.sum(), sample)
        return {
            "drop_unique": selection.dropped,
            "retain_total": int(selection.counts.sum()),
            "downsample_unique": int(np.count_nonzero(chances < 1)),
            "downsample_total": int(chances @ selection.counts),
            "num_retained_words": len(selection.counts),
        }

    def _adopt(self, selection: Selection, update: bool) -> None:
        """Give the chosen words their rows. On an update, old words keep their numbers and weights."""
        size = len(selection.counts)
        if self.loss == "softmax" and size > MOST_SOFTMAX_WORDS:
            raise TrainingError(
                f"Full softmax takes up to {MOST_SOFTMAX_WORDS:,} words, not {size:,}. Set max_final_vocab"
            )
        check_memory(self.estimate_memory(size)["total"], f"A model of {size:,} words")
        return_freed_memory()
        if not update:
            tokenizer, self.wv = self.tokenizer, self._new_vectors()
            self.wv.tokenizer, self.syn1neg, self.syn1, self._tree = tokenizer, None, None, None
            self.train_count, self.history, self._diverged = 0, [], False
        old, tree = len(self.wv), self.tree if self.hs and self.syn1 is not None else None
        self.vector_size = self.wv.vector_size
        if old == 1:
            self.wv.vectors_lockf = np.append(self.wv.locks(), np.float32(1))
        self.wv.store.append_keys(selection.new_words)
        self.wv.expandos["count"] = selection.counts
        fresh = self._own_rows()[old:]
        for at in range(0, len(fresh), 4096):
            noise = np.random.default_rng(self._seed(0, old + at)).random(fresh[at : at + 4096].shape, np.float32)
            fresh[at : at + 4096] = (2 * noise - 1) * (_INITIAL_RANGE / np.sqrt(self.vector_size))
        self.wv.store.changed()
        self._tree = tree and tree.grafted(selection.counts)
        self._waiting, self.effective_min_count = selection.waiting, selection.min_count
        self._fit_outputs(grow=True)

    def _fit_outputs(self, grow: bool = False) -> None:
        if (self.negative or self.loss == "softmax") and (grow or self.syn1neg is None):
            self.syn1neg = _with_rows(self.syn1neg, len(self.wv), self.wv.vector_size)
        if self.hs and (grow or self.syn1 is None):
            self.syn1 = _with_rows(self.syn1, len(self.wv), self.wv.vector_size)

    @property
    def tree(self) -> Tree:
        """Made from the counts when first needed, and kept from then on: the weights depend on its shape."""
        if self._tree is None:
            self._tree = Tree.huffman(self.wv.counts)
        return self._tree

    def estimate_memory(self, vocab_size: int | None = None, report: Mapping[str, int] | None = None) -> dict[str, int]:
        """Bytes that the vocabulary and each matrix take."""
        words = len(self.wv) if vocab_size is None else vocab_size
        used = {"vectors": True, "syn1": self.hs, "syn1neg": self.negative or self.loss == "softmax"}
        sizes = {**(report or {}), "vocab": words * 200} | {
            name: words * self.vector_size * 4 for name in used if used[name]
        }
        return sizes | {"total": sum(sizes.values())}

    def describe(self) -> dict[str, Any]:
        names = (
            "sg",
            "hs",
            "negative",
            "window",
            "min_count",
            "sample",
            "alpha",
            "epochs",
            "corpus_count",
            "corpus_total_words",
            "history",
        )
        return self.wv.describe() | {"softmax": self.loss == "softmax"} | {name: getattr(self, name) for name in names}

    def to_record(self) -> Record:
        if self._diverged or not np.isfinite(self._own_rows().sum(dtype=np.float64)):
            raise TrainingError("This model's training diverged, so it is not saved. Train again with a lower alpha")
        settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(ModelState)}
        arrays = {name: getattr(self, name) for name in ("syn1neg", "syn1") if getattr(self, name) is not None}
        arrays |= {f"waiting.{name}": array for name, array in self._waiting._asdict().items()}
        if self._tree:
            arrays |= {"tree.leaves": self._tree.leaves, "tree.nodes": self._tree.nodes}
        return Record(self.kind, {"settings": settings}, arrays).with_part("wv", self.wv.to_record())

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        model, saved = cls(), record.header["settings"]
        for field in dataclasses.fields(ModelState):
            setattr(model, field.name, saved.get(field.name, getattr(model, field.name)))
        model.wv = cls.vectors_class.from_record(record.part("wv"), tokenizer)
        words, model.vector_size = len(model.wv), model.wv.vector_size
        for name in {"syn1neg", "syn1"} & record.arrays.keys():
            setattr(model, name, record.array(name, np.floating, (words, model.vector_size)))
        if "waiting.counts" in record.arrays:
            marks = record.array("waiting.fingerprints", np.uint64, (None,))
            model._waiting = Waiting(marks, record.array("waiting.counts", np.uint32, marks.shape))
        if "tree.leaves" in record.arrays:
            tree = Tree(
                record.array("tree.leaves", np.int32, (words,)), record.array("tree.nodes", np.int32, (words - 1,))
            )
            record.require(all(((links >= ROOT_LINK) & (links < 2 * (words - 1))).all() for links in tree), "tree")
            tree.depths()  # raises if it has a loop
            model._tree = tree
        return model
