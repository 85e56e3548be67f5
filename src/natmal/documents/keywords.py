"""The words that set each topic apart."""

import difflib
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from natmal._support.arrays import Array, highest
from natmal.corpus.tokenised import Tokenised, tokenise
from natmal.documents.text_terms import CONTENT_TAGS
from natmal.text import Mecab
from natmal.text.hangul import to_jamo

_KEYWORDS = 10
_CANDIDATES = 60
_LONGEST_KEYWORD = 30
_WORTH_OF_ONE_SYLLABLE = 0.35  # it is often a piece of a word that the dictionary lacks
_TOKENIZER = Mecab(tags=True, dictionary_forms=True, keep=CONTENT_TAGS)

# Verbs and nouns that mostly serve the grammar, and what is left of English contractions and of links.
_FUNCTION_WORDS = {
    *("하다", "되다", "있다", "없다", "같다", "않다", "위하다", "대하다", "통하다", "따르다", "의하다", "관하다"),
    *("이렇다", "그렇다", "저렇다", "어떻다", "이러다", "그러다", "어쩌다", "때", "거", "건", "게", "듯"),
    *("don", "doesn", "didn", "isn", "aren", "wasn", "ll", "ve", "does", "did", "http", "https", "www", "com"),
}


def _headword(token: str) -> str:
    """A root such as 통쾌 is no word until it has its 하다."""
    form, _, tag = token.rpartition("/")
    return f"{form}하다" if tag == "XR" else form


def _content_words(texts: Sequence[str], workers: int) -> Tokenised:
    """With each word in the letter case that it most often has."""
    tagged = tokenise(texts, _TOKENIZER, workers)
    words = [_headword(token) for token in tagged.words]
    usual: dict[str, int] = {}
    for number in np.argsort(-tagged.counts, kind="stable").tolist():
        usual.setdefault(words[number].lower(), number)
    numbers = np.array([usual[word.lower()] for word in words], np.int32)
    return Tokenised(words, tagged.starts, numbers[tagged.tokens])


def _worth(word: str, stop_words: Collection[str]) -> float:
    """What a word's score is multiplied by."""
    if word in _FUNCTION_WORDS or word in stop_words or len(word) > _LONGEST_KEYWORD:
        return 0
    if "ㄱ" <= word[0] <= "ㅣ":
        return 0
    if len(word) == 1 and "가" <= word <= "힣":
        return _WORTH_OF_ONE_SYLLABLE
    return len(word) > 1 or not word.isascii()


def _are_near_repeats(word: str, other: str) -> bool:
    """As 재미 and 재미있다, 재밌다 and 재미있다, or card and cards."""
    shorter, longer = sorted((word.lower(), other.lower()), key=len)
    if longer.isascii():
        return longer == f"{shorter}s" or (len(shorter) >= 4 and longer.startswith(shorter.removesuffix("e")))
    if len(shorter) >= 2 and shorter in longer:
        return True
    return difflib.SequenceMatcher(None, to_jamo(word), to_jamo(other)).ratio() > 0.85


def _without_repeats(words: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for word in words:
        if len(kept) < _KEYWORDS and not any(_are_near_repeats(word, other) for other in kept):
            kept.append(word)
    return kept


def keywords_of(texts: Sequence[str], labels: Array, workers: int) -> list[list[str]]:
    """Each topic's keywords, best first.

    If a share p of a topic's texts has a word, and a share q of all texts, the word scores ``p * log(p / q)``: it must
    be both common in the topic, and more so than elsewhere. A lone topic has its commonest words.
    """
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    words, starts, tokens = _content_words(texts, workers)
    sizes = np.bincount(labels)
    has_word = csr_array((np.ones(len(tokens), bool), tokens, starts), shape=(len(texts), len(words)))
    has_word.sum_duplicates()
    membership = csr_array((np.ones(len(texts)), (labels, np.arange(len(texts)))))
    counts = membership @ has_word
    overall_shares = counts.sum(axis=0) / len(texts)
    worths = np.array([_worth(word.lower(), ENGLISH_STOP_WORDS) for word in words], np.float64)

    keywords = []
    for topic, size in enumerate(sizes):
        entries = slice(counts.indptr[topic], counts.indptr[topic + 1])
        numbers, shares = counts.indices[entries], counts.data[entries] / size
        scores = shares * np.log(shares / overall_shares[numbers]) if len(sizes) > 1 else shares
        scores *= worths[numbers]
        best = highest(scores, _CANDIDATES)
        keywords.append(_without_repeats(words[number] for number in numbers[best[scores[best] > 0]]))
    return keywords
