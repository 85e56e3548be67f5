"""Prediction with a classifier that fastText trained."""

import dataclasses
import re
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array, owners, starts_of
from natmal.formats import fasttext_files
from natmal.formats.container import Record
from natmal.kernels.records import Bags
from natmal.models.fasttext import FastTextKeyedVectors, ft_hash_bytes
from natmal.tasks.examples import Texts
from natmal.tasks.settings import ClassifierSettings
from natmal.text import Tokenizer
from natmal.vocab.bags import mix
from natmal.vocab.subwords import END_OF_LINE, encoded
from natmal.vocab.tree import Tree

LABEL_PREFIX = "__label__"
_TOKEN = re.compile(r"[^ \t\n\r\v\f\0]+")  # fastText's separators, which are fewer than Python's
_FOLDER = np.uint64(116049371)


@dataclasses.dataclass(eq=False)
class Facebook:
    kind = "facebook_classifier"

    wv: FastTextKeyedVectors
    outputs: Array
    label_counts: Array
    loss: int
    word_ngrams: int
    history: list[Any] = dataclasses.field(default_factory=list)

    def _word_ngram_rows(self, hashes: Array, text_of: Array) -> tuple[Array, Array]:
        """(text, row) of each word n-gram. fastText extends each 32-bit hash with its sign."""
        signed = hashes.astype(np.uint32).view(np.int32).astype(np.int64).view(np.uint64)
        texts, buckets, folded = [text_of[:0]], [signed[:0]], signed
        for more in range(1, self.word_ngrams if self.wv.bucket else 0):
            folded = folded[:-1] * _FOLDER + signed[more:]
            within = text_of[more:] == text_of[: len(folded)]
            texts.append(text_of[more:][within])
            buckets.append(folded[within] % np.uint64(self.wv.bucket))
        rows = self.wv.store.layout.rows_of(np.concatenate(buckets).astype(np.int32))
        return np.concatenate(texts)[rows >= 0], rows[rows >= 0]

    def _hidden(self, texts: list[str]) -> Array:
        """The mean of all of a text's rows: its words', their character n-grams', and its word n-grams'."""
        cut = [
            [*(token for token in _TOKEN.findall(text) if not token.startswith(LABEL_PREFIX)), END_OF_LINE]
            for text in texts
        ]
        numbers: dict[str, int] = {}
        tokens = np.array(
            [numbers.setdefault(token, len(numbers)) for text in cut for token in text[: text.index(END_OF_LINE) + 1]],
            np.int32,
        )
        starts, words = starts_of(np.array([text.index(END_OF_LINE) + 1 for text in cut])), list(numbers)

        store, own_rows = self.wv.store, np.array([self.wv.key_to_index.get(word, -1) for word in words])
        ngram_starts, buckets = store.layout.ngrams.buckets(words)
        sizes = np.diff(starts_of(store.layout.rows_of(buckets) >= 0)[ngram_starts]) + (own_rows >= 0)
        sizes = sizes.astype(np.float32)[tokens]
        sums, counts = (
            mix(
                self.wv[words] if self.wv.bucket else store.weights[own_rows], Bags(starts, tokens, sizes, sizes, sizes)
            ),
            np.add.reduceat(sizes, starts[:-1]),
        )
        if self.word_ngrams > 1:
            hashes = np.array([ft_hash_bytes(encoded(word, self.wv.store.layout.ngrams.encoding)) for word in words])
            text_of, rows = self._word_ngram_rows(hashes[tokens], owners(starts))
            extra, ones = np.bincount(text_of, minlength=len(texts)), np.ones(len(rows), np.float32)
            sums += mix(
                self.wv.store.weights,
                Bags(starts_of(extra), rows[np.argsort(text_of, kind="stable")], ones, ones, ones),
            )
            counts += extra
        return sums / np.maximum(counts, 1)[:, None]

    @property
    def independent(self) -> bool:
        """Whether each label has a probability of its own."""
        return self.loss in (fasttext_files.SAMPLED, fasttext_files.ONE_VS_ALL)

    def scores(self, texts: Texts, settings: ClassifierSettings) -> Array:
        scores = self._hidden(texts.flat) @ self.outputs.T
        if self.loss != fasttext_files.HIERARCHICAL or len(self.outputs) < 2:
            return scores
        starts, nodes, turns = Tree.huffman(self.label_counts).paths
        return -np.add.reduceat(np.logaddexp(0, -scores[:, nodes] * turns[: len(nodes)]), starts[:-1], axis=1)

    def to_record(self) -> Record:
        header, arrays = (
            {"loss": self.loss, "word_ngrams": self.word_ngrams},
            {"outputs": self.outputs, "label_counts": self.label_counts},
        )
        return Record(self.kind, header, arrays).with_part("wv", self.wv.to_record())

    @classmethod
    def from_record(cls, record: Record, classes: int, tokenizer: Tokenizer | None) -> Self:
        wv = FastTextKeyedVectors.from_record(record.part("wv"))
        outputs, counts = (
            record.array("outputs", np.float32, (classes, wv.vector_size)),
            record.array("label_counts", np.int64, (classes,)),
        )
        record.require(0 <= record.header["word_ngrams"] < 100, "word n-grams")
        return cls(wv, outputs, counts, record.header["loss"], record.header["word_ngrams"])
