"""Which texts have which keywords, and how a list of keywords is chosen from their scores."""

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal.documents.copy_forms import bare_forms
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.phrases import Role, candidates_in
from natmal.text import Tokenizer
from natmal.text.folding import fold_text
from natmal.text.hangul import to_jamo

_WORTH_OF_ONE_SYLLABLE = 0.3  # it is often a piece of a word that the dictionary lacks
_WORTH_OF_A_VERB, _WORTH_OF_A_PHRASE = 0.5, 3.0
_LARGEST_SHARE_OF_ONE_TEXT = 0.8
_SAME_TEXTS = 0.7  # the share of a word's texts from which a phrase that has it says nothing more
_SHARE_OF_A_PIECE = 0.9
_TEXTS_FOR_A_SPELLING, _TEXTS_FOR_AN_EXAMPLE, _EXAMPLE_LENGTH = 20, 200, 40


def _are_near_repeats(word: str, other: str) -> bool:
    """As 재미 and 재미있다, 재밌다 and 재미있다, or card and cards; but not 친절 and 불친절, or 재미 and 재미없다."""
    shorter, longer = sorted((word, other), key=len)
    if " " in longer or ("없" in longer) != ("없" in shorter):
        return longer.replace(" ", "") == shorter.replace(" ", "")
    if longer.isascii():
        return longer == f"{shorter}s" or (len(shorter) >= 4 and longer.startswith(shorter.removesuffix("e")))
    if len(shorter) >= 2 and longer.startswith(shorter) and longer.endswith("다"):
        return True
    are_predicates = word[0] == other[0] and word.endswith("다") and other.endswith("다")
    return are_predicates and difflib.SequenceMatcher(None, to_jamo(word), to_jamo(other)).ratio() > 0.85


class KeywordTable:
    """The candidates for keywords in some texts. A candidate is known by its number.

    Attributes:
        counts: How many texts have each candidate.
        worths: What to multiply each one's score by, so that telling keywords come before merely common ones.
    """

    def __init__(self, texts: EncodedTexts, tokenizer: Tokenizer, stop_words: Collection[str], workers: int) -> None:
        from scipy.sparse import csc_array

        self._texts = texts
        self._words, self._parts, roles, rows, uses = candidates_in(texts, tokenizer, stop_words, workers)
        self._matrix = csc_array((np.ones(len(rows), bool), (rows, uses)), shape=(len(texts), len(self._words)))
        self._matrix.sum_duplicates()
        self._hashes = bare_forms(texts, workers).hashes
        self.counts = np.diff(self._matrix.indptr)

        self.worths = np.where(roles == Role.VERB, _WORTH_OF_A_VERB, 1)
        self.worths[[len(word) == 1 for word in self._words]] = _WORTH_OF_ONE_SYLLABLE
        self.worths[[len(parts) > 1 for parts in self._parts]] = _WORTH_OF_A_PHRASE
        self._is_noun = roles == Role.NOUN
        self._pieces = self._pieces_of_phrases()

    def _pieces_of_phrases(self) -> set[str]:
        """The words that seldom stand outside one compound, which is shown in their place."""
        count_of = dict(zip(self._words, self.counts.tolist(), strict=True))
        return {
            part
            for phrase, parts, is_noun in zip(self._words, self._parts, self._is_noun.tolist(), strict=True)
            for part in parts
            if is_noun and len(parts) > 1 and count_of[phrase] >= _SHARE_OF_A_PIECE * count_of[part]
        }

    def counts_by(self, groups: Array, group_count: int) -> Any:
        """A sparse matrix of how many texts of each group have each candidate. A text of group -1 is in none."""
        from scipy.sparse import csr_array

        (rows,) = np.nonzero(groups >= 0)
        membership = csr_array((np.ones(len(rows), np.int32), (groups[rows], rows)), shape=(group_count, len(groups)))
        return (membership @ self._matrix).tocsr()

    def rows_of(self, number: int, among: Array | None = None) -> Array:
        """The rows that have a candidate; of those that the mask ``among`` allows, if it is given."""
        rows = self._matrix.indices[self._matrix.indptr[number] : self._matrix.indptr[number + 1]]
        return rows if among is None else rows[among[rows]]

    def distinct_texts(self, number: int) -> int:
        """How many texts have a candidate, with copies counted once."""
        return len(self._copies(self.rows_of(number)))

    def _copies(self, rows: Array) -> Array:
        """How many of the rows hold each distinct text."""
        return np.unique_counts(self._hashes[rows]).counts

    def _rests_on_one_text(self, rows: Array) -> bool:
        copies = self._copies(rows)
        return len(copies) < 2 or copies.max() > _LARGEST_SHARE_OF_ONE_TEXT * len(rows)

    def _repeats(self, number: int, size: int, other: int, other_size: int) -> bool:
        """Whether two candidates say the same. The sizes are their numbers of texts."""
        (phrase, phrase_size), (word, word_size) = sorted(
            [(number, size), (other, other_size)], key=lambda each: -len(self._parts[each[0]])
        )
        if self._words[word] in self._parts[phrase]:
            return bool(self._is_noun[phrase]) and phrase_size >= _SAME_TEXTS * word_size
        return _are_near_repeats(self._words[number], self._words[other])

    def chosen(self, ranked: Iterable[tuple[int, Array]]) -> Iterator[tuple[int, Array]]:
        """Of candidates with their rows, best first, those that rest on several texts and repeat no earlier one."""
        kept: list[tuple[int, int]] = []
        for number, rows in ranked:
            if self._words[number] in self._pieces or self._rests_on_one_text(rows):
                continue
            if not any(self._repeats(number, len(rows), *each) for each in kept):
                kept.append((number, len(rows)))
                yield number, rows

    def best(self, numbers: Array, scores: Array, among: Array | None, top: int) -> list[tuple[int, Array]]:
        """The ``top`` candidates that have the highest positive scores and are worth showing, with their rows."""
        is_phrase = self.worths[numbers] == _WORTH_OF_A_PHRASE
        order = np.lexsort((numbers, ~is_phrase, -scores))[: np.count_nonzero(scores > 0)]
        ranked = ((number, self.rows_of(number, among)) for number in numbers[order].tolist())
        return list(itertools.islice(self.chosen(ranked), top))

    def spelling(self, number: int) -> str:
        """A candidate with the letter case and spacing that it most often has, as NASA, or 라프텔 for 라프 + 텔."""
        word = self._words[number]
        if not self._is_noun[number] or (word.upper() == word and " " not in word):
            return word
        pattern = re.compile(" ?".join(map(re.escape, word.split())), re.IGNORECASE)
        rows = self.rows_of(number)[:_TEXTS_FOR_A_SPELLING].tolist()
        spellings = Counter(found[0] if (found := pattern.search(self._texts[row])) else word for row in rows)
        usual, count = spellings.most_common(1)[0]
        return usual if " " not in word or " " in usual or count >= 0.8 * len(rows) else word

    def number_of(self, spelling: str) -> int:
        """The candidate that is spelled so."""
        return self._numbers[fold_text(spelling).replace(" ", "")]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """Of two that differ only in their spacing, the commoner."""
        return {self._words[number].replace(" ", ""): number for number in np.argsort(self.counts).tolist()}

    def example(self, rows: Array) -> int:
        """The row whose text is of a length to be read at a glance."""
        some = rows[:: max(len(rows) // _TEXTS_FOR_AN_EXAMPLE, 1)].tolist()
        return int(min(some, key=lambda row: abs(len(self._texts[row]) - _EXAMPLE_LENGTH)))

    def text(self, row: int) -> str:
        return self._texts[row]
