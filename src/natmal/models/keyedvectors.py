"""Word vectors without their trainer."""

import copy
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from natmal._support.arrays import Array, owners, unit
from natmal._support.files import PathLike, Target, name_of, reading, writing
from natmal.corpus.tokenised import tokenise
from natmal.errors import InputError, WrongModelError
from natmal.formats import exporting
from natmal.formats.recognise import read_record
from natmal.formats.saving import from_record
from natmal.kernels.records import Bags
from natmal.models import evaluation
from natmal.models.queries import VectorQueries
from natmal.models.store import Key
from natmal.readers.word_sets import pairs_in, read_set
from natmal.text import Whitespace
from natmal.text.hangul import with_any_final
from natmal.vocab.bags import mix

REAL = np.float32
_COMMON = 1e-3  # a word with this share of the text counts half (Arora et al.'s smooth inverse frequency)


class Composed(NamedTuple):
    vector: Array
    parts: list[str]  # the tokens that it was made from
    from_ngrams: bool


class KeyedVectors(VectorQueries):
    """A vector for each key, with gensim's methods."""

    def _rarity(self, words: list[Any]) -> Array:
        """Near one for rare and unknown words, and near zero for particles and endings."""
        if "count" in self.expandos:
            shares = self.counts / max(self.counts.sum(), 1)
        else:  # Zipf's law
            shares = 0.1 / np.arange(1, len(self) + 1)
        return (_COMMON / (_COMMON + np.append(shares, 0)[[self._row(word) for word in words]])).astype(np.float32)

    def embed(self, texts: Iterable[Any], weighted: bool = False) -> Array:
        """A row for each raw text or list of tokens: the mean of its words' unit vectors, or zeros.

        Texts are cut by the model's own tokenizer. ``weighted`` lets frequent words count less, which
        suits comparing sentences.
        """
        if isinstance(texts, str):
            raise InputError("embed takes a list of texts; for one, use embed([text])[0]")
        words, starts, tokens = tokenise(texts, self.tokenizer or Whitespace())
        known = [at for at, word in enumerate(words) if word in self]
        table = np.zeros((len(words), self.vector_size), np.float32)
        table[known] = unit(self[[words[at] for at in known]].astype(np.float32))
        weights = np.where(table.any(axis=1), self._rarity(words) if weighted else 1, 0).astype(np.float32)[tokens]
        text_of = owners(starts)
        weights /= np.maximum(np.bincount(text_of, weights, len(starts) - 1), 1e-30)[text_of]
        return mix(table, Bags(starts, tokens, weights, weights, weights))

    def _parts(self, word: str) -> list[str]:
        """The word's tokens. A stem that fell apart, as 재밋 does, is tried with other final consonants (재밌)."""
        parts = self.tokenizer(word) if self.tokenizer else []
        if self.tokenizer and len(parts) > 2 and len(parts[0]) == len(parts[1]) == 1:
            stems = [parts[0] + syllable for syllable in with_any_final(parts[1])]
            if known := [stem for stem in stems if stem in self.key_to_index]:
                parts[:2] = [min(known, key=self.key_to_index.__getitem__)]
        return [part for part in parts if part in self and self[part].any()]

    def compose(self, word: str) -> Composed | None:
        """A vector for a word outside the vocabulary, from its tokens and n-grams; None if it has neither."""
        parts = self._parts(word)
        whole = self[word] if word in self else np.zeros(self.vector_size, np.float32)
        if whole.any() and len(parts) < 2:
            return Composed(whole, [], True)
        if not parts:
            return None
        # The stem comes first. What follows counts less, and a common ending hardly at all.
        shares = np.append(np.float32(1), self._rarity(parts[1:]) / np.arange(2, len(parts) + 1, dtype=np.float32))
        return Composed(unit(shares @ unit(self[parts])) + unit(whole) / 3, parts, bool(whole.any()))

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """Plain vectors for those of ``keys`` that have one, in their order."""
        kept = [key for key in dict.fromkeys(keys) if self.has_index_for(key) or (allow_inference and key in self)]
        result = KeyedVectors(self.vector_size)
        result._set_keys(kept)
        result.vectors, result.tokenizer = self[kept], self.tokenizer
        rows = [self._row(key) for key in kept]
        for name, column in ({"count": self.counts} | self.expandos).items() if copy_vecattrs else ():
            result.expandos[name] = np.concatenate([column, np.zeros(1, column.dtype)])[rows]
        return result

    def first(self, count: int) -> Self:
        """A copy with only the first ``count`` keys, which in a trained model are the most frequent."""
        smaller = copy.copy(self)
        smaller._keep_rows(np.arange(min(count, len(self))))
        return smaller

    def evaluate(
        self, path: PathLike, restrict_vocab: int | None = 300_000, encoding: str | None = None
    ) -> dict[str, Any]:
        """Score on a file of word pairs, analogies or sentence pairs, whichever it is.

        ``coverage`` is the share of items whose words are all in the vocabulary (of tokens, for sentences),
        and the ``_known`` score is on those alone. The main score is on all items, with unknown words composed.
        """
        return evaluation.evaluate(self, path, restrict_vocab, encoding)

    def evaluate_word_analogies(
        self,
        analogies: PathLike,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """(accuracy, sections), as gensim gives them."""
        finder = evaluation.Finder(self, restrict_vocab, case_insensitive)
        return evaluation.gensim_analogies(finder, analogies, dummy4unknown, similarity_function)

    def evaluate_word_pairs(
        self,
        pairs: PathLike,
        delimiter: str = "\t",
        encoding: str | None = None,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """(Pearson, Spearman, percent of pairs with an unknown word), as gensim gives them."""
        finder = evaluation.Finder(self, restrict_vocab, case_insensitive)
        return evaluation.gensim_word_pairs(finder, pairs_in(read_set(pairs, encoding), delimiter), dummy4unknown)

    @classmethod
    def _accept(cls, loaded: Any) -> Any:
        return super()._accept(getattr(loaded, "wv", loaded))

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Target,
        fvocab: Target | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "surrogateescape",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> "KeyedVectors":
        """Open word2vec or GloVe vectors. ``fvocab`` holds a word and its count on each line."""
        record = read_record(
            fname,
            encoding,
            binary=binary,
            errors=unicode_errors,
            limit=limit or None,
            dtype=datatype,
            no_header=no_header,
        )
        vectors: KeyedVectors | None = KeyedVectors._accept(from_record(record, name_of(fname)))
        if vectors is None:
            raise WrongModelError(f"{name_of(fname)} holds no word vectors")
        if fvocab is not None:
            vectors._read_counts(fvocab, encoding, unicode_errors)
        return vectors

    def _read_counts(self, source: Target, encoding: str, errors: str) -> None:
        counts = self.expandos["count"] = self.counts.copy()
        with reading(source) as stream:
            for number, line in enumerate(stream, 1):
                word, _, count = line.strip().rpartition(b" ")
                if line.strip() and not count.isdigit():
                    raise InputError(f"{name_of(source)}, line {number}: expected a word and its count")
                if (row := self.key_to_index.get(word.decode(encoding, errors))) is not None:
                    counts[row] = int(count)

    def save_word2vec_format(
        self,
        fname: Target,
        fvocab: Target | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write word2vec's format, or with no header GloVe's, in falling order of ``sort_attr``."""
        values = self.expandos.get(sort_attr, self.counts)[: len(self.key_to_index)]
        order = np.argsort(-values, kind="stable")
        vectors = self._matrix()[slice(len(order)) if (np.diff(order) > 0).all() else order]
        words = map(self.index_to_key.__getitem__, order.tolist())
        keys = exporting.encode_keys([f"{prefix}{word}" for word in words], write_header and not binary)
        with writing(fname, append) as stream:
            if write_header:
                stream.write(b"%d %d\n" % (len(keys) if total_vec is None else total_vec, self.vector_size))
            (exporting.write_binary if binary else exporting.write_text)(stream, keys, vectors)
        if fvocab is not None:
            with writing(fvocab, append) as stream:
                stream.writelines(b"%s %d\n" % pair for pair in zip(keys, values[order].tolist(), strict=True))

    def save_projector_format(self, fname: PathLike) -> tuple[Path, Path]:
        """Write the Embedding Projector's pair: ``NAME.tsv`` with the vectors, ``NAME.labels.tsv`` with the words."""
        stem = str(fname).removesuffix(".tsv")
        paths = Path(f"{stem}.tsv"), Path(f"{stem}.labels.tsv")
        with writing(paths[0]) as vectors, writing(paths[1]) as labels:
            exporting.write_text(vectors, [], self._matrix(), b"\t")
            exporting.write_projector_labels(labels, self.index_to_key)
        return paths

    def adopt(self, other: "KeyedVectors", lockf: float = 1.0) -> None:
        """Take ``other``'s vector for each key that both have. Training scales their updates by ``lockf``."""
        if other.vector_size != self.vector_size:
            raise InputError(f"Those vectors have {other.vector_size} dimensions, and these have {self.vector_size}")
        shared = [key for key in self.key_to_index if key in other.key_to_index]
        rows = np.array([self.key_to_index[key] for key in shared], np.intp)
        self._overwrite(rows, other[shared])
        self.vectors_lockf = self.locks()
        self.vectors_lockf[rows] = lockf

    def locks(self) -> Array:
        """``vectors_lockf`` for every key. One value stands for all; keys added after it was set are free."""
        given = np.asarray(self.vectors_lockf, np.float32)[: len(self)]
        return np.pad(
            given,
            (0, len(self) - len(given)),
            constant_values=given[0] if len(self.vectors_lockf) == 1 and len(self) else 1,
        )

    def intersect_word2vec_format(
        self,
        fname: Target,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "surrogateescape",
    ) -> None:
        """``adopt`` from a file; by default the adopted vectors are frozen."""
        self.adopt(self.load_word2vec_format(fname, None, binary, encoding, unicode_errors), lockf)

    def word_vec(self, key: Key, use_norm: bool = False) -> Array:
        return self.get_vector(key, use_norm)

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()


def load_word2vec_format(*args: Any, **kwargs: Any) -> KeyedVectors:
    return KeyedVectors.load_word2vec_format(*args, **kwargs)


def pseudorandom_weak_vector(size: int, seed_string: str | None = None, hashfxn: Callable[[str], int] = hash) -> Array:
    """A short random vector, the same for the same ``seed_string``."""
    seed = (
        None
        if seed_string is None
        else zlib.crc32(seed_string.encode())
        if hashfxn is hash
        else hashfxn(seed_string) % 2**32
    )
    return (np.random.default_rng(seed).random(size, np.float32) - 0.5) / size
