"""The words and two-word phrases of some texts that could be keywords, each in dictionary form."""

import enum
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from natmal._support.arrays import Array, owners
from natmal._support.parallel import ordered_map
from natmal.corpus.tokenised import tokenise
from natmal.documents.content_words import CONTENT_TAGS, tagging_tokenizer
from natmal.documents.copy_forms import numbered
from natmal.documents.stop_words import FUNCTION_WORDS
from natmal.text import Tokenizer
from natmal.text.folding import fold_text
from natmal.text.masked import masked
from natmal.text.morpheme_options import MorphemeTokenizer
from natmal.text.okt_tags import NEAREST_SEJONG_TAG

_LONGEST_WORD = 30
_TEXTS_AT_A_TIME = 8192
_FEWEST_USES, _LEAST_LIFT, _LEAST_SHARE_OF_A_WORD = 3, 4.0, 0.03  # of a phrase


class Role(enum.IntEnum):
    """What a token can be in a keyword."""

    NONE = enum.auto()
    NOUN = enum.auto()
    VERB = enum.auto()
    ADJECTIVE = enum.auto()
    PARTICLE = enum.auto()  # one that may stand within a phrase
    LINK = enum.auto()  # the 하 and 지 of 친절하지 않다
    NOT = enum.auto()  # 안 or 못, before a verb or adjective
    NOT_AFTER = enum.auto()  # the 않다 of 좋지 않다
    PREFIX = enum.auto()  # the 불 of 불친절


_ROLE_BY_TAG = {"VV": Role.VERB, "VA": Role.ADJECTIVE, "XR": Role.ADJECTIVE}
_ROLE_BY_TOKEN = {
    **dict.fromkeys(("안/MAG", "못/MAG", "안/VerbPrefix", "못/VerbPrefix"), Role.NOT),
    **dict.fromkeys(("않다/VX", "않다/VV", "않/VX", "않다/Verb"), Role.NOT_AFTER),
    **dict.fromkeys(("하다/XSA", "하다/XSV", "하/XSA", "하/XSV", "지/EC", "지도/EC", "진/EC+JX"), Role.LINK),
    **dict.fromkeys(("불/XPN", "비/XPN", "미/XPN", "무/XPN", "재/XPN"), Role.PREFIX),
    **dict.fromkeys(("의/JKG", "들/XSN", "이/JKS", "가/JKS", "은/JX", "는/JX", "도/JX"), Role.PARTICLE),
}


class Candidates(NamedTuple):
    """The word or phrase ``words[uses[i]]`` stands in the text ``rows[i]``."""

    words: list[str]
    parts: list[tuple[str, ...]]  # the words that each one is made of
    roles: Array  # of each one's last word
    rows: Array
    uses: Array


def _read_tagged(token: str, tokenizer: MorphemeTokenizer) -> tuple[str, Role]:
    form, _, tag = token.rpartition("/")
    if token in _ROLE_BY_TOKEN:
        return form, _ROLE_BY_TOKEN[token]
    names = tag.upper(), NEAREST_SEJONG_TAG.get(tag, tag)  # Okt's tags go by either
    is_kept = any(name.startswith(tuple(tokenizer.keep or CONTENT_TAGS)) for name in names)
    if not is_kept or any(name.startswith(tuple(tokenizer.drop)) for name in names):
        return form, Role.NONE
    tag = names[1]
    role = _ROLE_BY_TAG.get(tag[:2], Role.NOUN)
    if tag == "XR":  # a root such as 통쾌 is no word until it has its 하다
        return f"{form}하다", role
    is_bare_stem = role != Role.NOUN and not hasattr(tokenizer, "dictionary_forms")
    return f"{form}다" if is_bare_stem else form, role


def _read(token: str, tokenizer: Tokenizer) -> tuple[str, Role]:
    """A token's word and role. Where there are no parts of speech, every word counts as a noun."""
    word, role = _read_tagged(token, tokenizer) if isinstance(tokenizer, MorphemeTokenizer) else (token, Role.NOUN)
    word = fold_text(word).lstrip("▁")  # SentencePiece's mark of a word's start
    has_letters = any(letter.isalpha() and not "ㄱ" <= letter <= "ㅣ" for letter in word)
    return word, role if has_letters and len(word) <= _LONGEST_WORD else Role.NONE


class _Lexicon:
    """What the distinct tokens stand for. Each array has an entry for every one of them."""

    def __init__(self, tokens: Sequence[str], tokenizer: Tokenizer, stop_words: Collection[str]) -> None:
        read = [_read(str(token), tokenizer) for token in tokens]
        words = [word for word, _ in read]
        self.words = list(dict.fromkeys(words))
        self.numbers = numbered(words)  # among ``self.words``
        self.roles = np.array([role for _, role in read], np.int8)
        self.is_allowed = np.array([word not in stop_words for word in words], bool)
        self.is_content = np.array([word not in FUNCTION_WORDS and len(word.encode()) > 1 for word in words], bool)
        self.is_short = np.array([len(word) == 1 for word in words], bool)
        self.is_absence = np.array([word == "없다" for word in words], bool)


class _Marked(NamedTuple):
    """The texts' words end to end, without the particles and links that may stand within a phrase.

    A mask about a pair is true at the pair's first word.
    """

    rows: Array
    words: Array
    roles: Array
    is_keyword: Array
    is_phrase: Array  # a noun, and then another noun, an adjective or 없다
    is_negation: Array


def _joined(first: str, second: str, first_role: int, second_role: int) -> str:
    if second_role == Role.NOT_AFTER:
        return f"{first}하지 않다" if first_role == Role.NOUN else f"{first.removesuffix('다')}지 않다"
    return first + second if first_role == Role.PREFIX else f"{first} {second}"


def _marked(rows: Array, tokens: Array, lexicon: _Lexicon) -> _Marked:
    """For the tokens of some whole texts, each with its row."""
    roles = lexicon.roles[tokens]
    kept = np.flatnonzero((roles != Role.PARTICLE) & (roles != Role.LINK))
    gaps = _following(roles)[kept]  # the role of whatever came next, be it kept or not
    rows, tokens, roles = rows[kept], tokens[kept], roles[kept]
    words, is_allowed, is_content = lexicon.numbers[tokens], lexicon.is_allowed[tokens], lexicon.is_content[tokens]

    is_predicate = (roles == Role.VERB) | (roles == Role.ADJECTIVE)
    is_noun = (roles == Role.NOUN) & is_content
    is_word = is_noun | (is_predicate & is_content)
    is_last = np.diff(rows, append=-1) != 0
    is_pair = ~is_last & is_allowed & _following(is_allowed)

    is_prefixed = (roles == Role.PREFIX) & _following((roles == Role.NOUN) | is_predicate)
    negates_next = is_pair & (is_prefixed | ((roles == Role.NOT) & _following(is_predicate)))
    is_negated = is_pair & is_word & _following(roles == Role.NOT_AFTER)
    is_affirmed = ~np.roll(negates_next, 1) & ~is_negated

    is_adjective = (roles == Role.ADJECTIVE) & is_content
    can_be_second = (is_noun | is_adjective | lexicon.is_absence[tokens]) & is_affirmed
    is_short = lexicon.is_short[tokens]
    is_loose = (gaps == Role.PARTICLE) & _following(is_noun) & (is_short | _following(is_short))
    is_joined = is_pair & (gaps != Role.LINK) & ~is_loose & (words != _following(words))
    is_phrase = is_joined & is_noun & is_affirmed & _following(can_be_second)
    return _Marked(rows, words, roles, is_word & is_allowed & is_affirmed, is_phrase, negates_next | is_negated)


def _words_of(
    texts: Sequence[str], tokenizer: Tokenizer, stop_words: Collection[str], workers: int
) -> tuple[list[str], _Marked]:
    """The distinct words, and their uses."""
    cutter = tagging_tokenizer(tokenizer) if isinstance(tokenizer, MorphemeTokenizer) else tokenizer
    tagged, starts, tokens = tokenise(texts, masked(cutter), workers)
    lexicon = _Lexicon(tagged, tokenizer, stop_words)

    def mark(first: int) -> _Marked:
        some = starts[first : first + _TEXTS_AT_A_TIME + 1]
        return _marked(first + owners(some), tokens[some[0] : some[-1]], lexicon)

    parts = ordered_map(mark, range(0, len(texts), _TEXTS_AT_A_TIME), workers)
    return lexicon.words, _Marked(*map(np.concatenate, zip(*parts, strict=True)))


def _are_collocations(tokens: Array, firsts: Array, counts: Array) -> Array:
    """Whether the pairs that start here, and occur so often, stand together far more than by chance."""
    word_counts = np.bincount(tokens)
    first_counts, second_counts = word_counts[tokens[firsts]], word_counts[tokens[firsts + 1]]
    return (
        (counts >= _FEWEST_USES)
        & (counts * len(tokens) >= _LEAST_LIFT * first_counts * second_counts)
        & (counts >= _LEAST_SHARE_OF_A_WORD * np.minimum(first_counts, second_counts))
    )


def _following(values: Array) -> Array:
    """Each token's next one's value. That of the very last token means nothing."""
    return np.roll(values, -1)


def candidates_in(texts: Sequence[str], tokenizer: Tokenizer, stop_words: Collection[str], workers: int) -> Candidates:
    """Content words; negated ones with their negation; and a noun with the noun or adjective that often follows it."""
    words, stream = _words_of(texts, tokenizer, stop_words, workers)
    tokens, roles = stream.words, stream.roles

    singles = np.flatnonzero(stream.is_keyword)
    word_roles = np.full(len(words), Role.NONE, np.int8)
    word_roles[tokens[singles]] = roles[singles]
    number_of = {word: number for number, word in enumerate(words)}
    parts: list[tuple[str, ...]] = [(word,) for word in words]
    last_roles = word_roles.tolist()

    firsts = np.flatnonzero(stream.is_phrase | stream.is_negation)
    keys = tokens[firsts] * len(words) + tokens[firsts + 1]
    _, first_uses, pairs, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    examples = firsts[first_uses]
    pair_numbers = np.full(len(examples), -1)
    for pair in np.flatnonzero(stream.is_negation[examples] | _are_collocations(tokens, examples, counts)).tolist():
        at = examples[pair]
        first, second = words[tokens[at]], words[tokens[at + 1]]
        phrase = _joined(first, second, int(roles[at]), int(roles[at + 1]))
        if phrase in stop_words:
            continue
        if phrase not in number_of:
            number_of[phrase] = len(parts)
            parts.append((phrase,) if stream.is_negation[at] else (first, second))
            last_roles.append(roles[at + 1])
        pair_numbers[pair] = number_of[phrase]

    is_used = pair_numbers[pairs] >= 0
    rows = np.concatenate([stream.rows[singles], stream.rows[firsts[is_used]]])
    uses = np.concatenate([tokens[singles], pair_numbers[pairs[is_used]]])
    return Candidates(list(number_of), parts, np.array(last_roles, np.int8), rows, uses)
