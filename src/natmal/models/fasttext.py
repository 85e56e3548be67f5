"""FastText, with gensim's interface."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import UnsupportedError
from natmal.formats.container import Record
from natmal.kernels.records import Bags
from natmal.models.callbacks import CallbackAny2Vec
from natmal.models.facebook import load_facebook_model, load_facebook_vectors, save_facebook_model
from natmal.models.keyedvectors import KeyedVectors
from natmal.models.subwordvectors import FastTextKeyedVectors
from natmal.models.word2vec import MAX_WORDS_IN_BATCH, CorpusFile, Sentences, Word2Vec
from natmal.text import TokenizerLike
from natmal.vocab.selection import TrimRule
from natmal.vocab.subwords import Ngrams, hash_bytes

__all__ = [
    "FastText",
    "FastTextKeyedVectors",
    "KeyedVectors",
    "compute_ngrams",
    "compute_ngrams_bytes",
    "ft_hash_bytes",
    "ft_ngram_hashes",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]


class FastText(Word2Vec):
    """Word2Vec in which a word is the mean of its own row and those of its character n-grams.

    ``subwords="jamo"`` takes the n-grams over Hangul's letters instead of its syllables, and
    ``"syllable+jamo"`` adds letter 3- to 5-grams to the syllables'. Memory follows the n-grams that occur,
    not ``bucket``. The other keyword-only arguments are Word2Vec's.
    """

    kind = "fasttext"
    vectors_class = FastTextKeyedVectors

    def __init__(
        self,
        sentences: Sentences = None,
        corpus_file: CorpusFile = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = -1,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule | None = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Iterable[CallbackAny2Vec] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        subwords: str = "syllable",
        **options: Any,
    ) -> None:
        own = ("self", "word_ngrams", "min_n", "max_n", "bucket", "subwords", "options", "own", "__class__")
        shared = {name: value for name, value in dict(locals()).items() if name not in own}
        if word_ngrams != 1:
            raise UnsupportedError("word_ngrams is for classifiers; word vectors use word_ngrams=1")
        self.word_ngrams = 1
        self._ngrams = Ngrams(int(min_n), int(max_n), int(bucket) if max_n >= min_n else 0, subwords)
        self._facebook_negative = 5  # fastText's header has this field even when its loss draws none
        super().__init__(**shared, **options)

    def _new_vectors(self) -> KeyedVectors:
        ngrams = self._ngrams
        return FastTextKeyedVectors(
            self.vector_size, ngrams.min_n, ngrams.max_n, ngrams.bucket, subwords=ngrams.subwords
        )

    def _own_rows(self) -> Array:
        return self.wv.vectors_vocab

    def _inputs(self) -> tuple[int, Bags]:
        bags = self.wv.store.training_bags()
        return max(len(self.wv.store.weights), int(bags.rows.max()) + 1), bags

    def _start_from(self, start: KeyedVectors, freeze: bool) -> None:
        if isinstance(start, FastTextKeyedVectors):  # its n-grams come too
            self._ngrams, self.vector_size = start.store.layout.ngrams, start.vector_size
            tokenizer, self.wv = self.tokenizer, start.first(len(start))
            self.wv.tokenizer, self.wv.expandos["count"] = (
                tokenizer or start.tokenizer,
                np.zeros(len(start), np.int64),
            )
            self.wv.vectors_lockf = np.full(len(start), not freeze, np.float32)
        else:
            super()._start_from(start, freeze)
        self.wv.vectors_ngrams_lockf = np.full(1, not freeze, np.float32)  # frozen words are made of them

    def estimate_memory(self, vocab_size: int | None = None, report: Mapping[str, int] | None = None) -> dict[str, int]:
        """Before the vocabulary is built, it counts one n-gram row for each word, which is usual."""
        rows = len(self.wv.store.weights) - len(self.wv) if vocab_size is None else min(vocab_size, self.wv.bucket)
        return super().estimate_memory(vocab_size, {**(report or {}), "syn0_ngrams": rows * self.vector_size * 4})

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        model = super().from_record(record, tokenizer)
        model._ngrams, model._facebook_negative = (
            model.wv.store.layout.ngrams,
            int(record.header.get("facebook_negative", 5)),
        )
        return model


def ft_hash_bytes(bytez: bytes) -> int:
    return hash_bytes(bytez)


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    return Ngrams(minn, maxn, num_buckets).buckets([word])[1].tolist()


def compute_ngrams(word: str, min_n: int, max_n: int) -> list[str]:
    """The bracketed word's n-grams, by length."""
    text = f"<{word}>"
    return [text[at : at + n] for n in range(min_n, max_n + 1) for at in range(len(text) - n + 1)]


def compute_ngrams_bytes(word: str, min_n: int, max_n: int) -> list[bytes]:
    """The n-grams that are hashed, by where they start."""
    text = f"<{word}>"
    places = ((at, n) for at in range(len(text)) for n in range(min_n, min(max_n, len(text) - at) + 1))
    return [text[at : at + n].encode() for at, n in places if n > 1 or 0 < at < len(text) - 1]
