"""Finding a corpus's nouns that the dictionary lacks.

A noun shows itself by the particles that follow it: several different ones, each in the form that its last letter calls
for. Such a stem is new unless it is only familiar words written without their space, as 남자친구 or 보는것 is.
"""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from numbers import Integral

from natmal.errors import InputError
from natmal.text.blocks import checked_texts, is_missing
from natmal.text.corrections import corrected_dictionary
from natmal.text.hangul import final_consonant
from natmal.text.mecab_dictionary import entries_of
from natmal.text.morphemes import Auto, Tagged, checked_batch
from natmal.text.user_words import GivenWord, NewWord

_TEXTS_AT_A_TIME = 500
_SHORTEST, _LONGEST = 2, 10  # syllables
_EXAMPLE_CONTEXT = 30  # characters on each side
_WORD_START = re.compile(r"(?<!\w)[가-힣]+")

# Each particle's forms after a vowel and after a consonant. No verb's ending looks like one of the first kind.
_CASE_PARTICLES = [
    ("가", "이"), ("를", "을"), ("와", "과"), ("랑", "이랑"), ("로", "으로"), ("의", "의"), ("에", "에"),
    ("에서", "에서"), ("에게", "에게"), ("한테", "한테"), ("처럼", "처럼"), ("씨", "씨"), ("때문에", "때문에"),
]  # fmt: skip
_OTHER_PARTICLES = [
    ("는", "은"), ("라는", "이라는"), ("나", "이나"), ("다", "이다"), ("도", "도"), ("만", "만"), ("보다", "보다"),
    ("까지", "까지"), ("부터", "부터"), ("에는", "에는"), ("에도", "에도"), ("입니다", "입니다"),
]  # fmt: skip
_AFTER_A_VOWEL, _AFTER_A_CONSONANT = map(set, zip(*_CASE_PARTICLES, *_OTHER_PARTICLES, strict=True))
_AFTER_RIEUL = _AFTER_A_CONSONANT - {"으로"} | {"로"}
_CASE_FORMS = set(itertools.chain(*_CASE_PARTICLES))
_PARTICLES_BY_LAST_SYLLABLE = defaultdict(list)
for _form in dict.fromkeys(itertools.chain(*_CASE_PARTICLES, *_OTHER_PARTICLES)):
    _PARTICLES_BY_LAST_SYLLABLE[_form[-1]].append(_form)

_LEAST_CASE_PARTICLES = 2
_LEAST_SHARE_OF_CASES = 0.1  # of the stem's uses as a noun
_LEAST_SHARE_AS_NOUN = 0.3  # of the words that start with the stem
_MOST_WRONG_FORMS = 0.15
_LEAST_SHARE_OUTSIDE_A_COMPOUND = 0.1  # common nouns are taken as familiar on less evidence
_SUFFIX = re.compile("(?:들이?|스?러움|[적함님씨이같])$")


class _Corpus:
    """How often each run of Hangul starts a word."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.counts: Counter[str] = Counter()
        self._chunks: list[str] = []
        self._known_after: list[int] = []  # the number of distinct words up to the end of each chunk
        prepare = Auto().prepare
        for first in range(0, len(texts), _TEXTS_AT_A_TIME):
            chunk = prepare("\n".join(texts[first : first + _TEXTS_AT_A_TIME]).replace("ㆍ", "·"))
            self.counts.update(_WORD_START.findall(chunk))
            self._chunks.append(chunk)
            self._known_after.append(len(self.counts))
        self._sorted_words = sorted(self.counts)
        self._counts_before = [0, *itertools.accumulate(map(self.counts.__getitem__, self._sorted_words))]

    def starting_with(self, stem: str) -> int:
        first = bisect.bisect_left(self._sorted_words, stem)
        stop = bisect.bisect_left(self._sorted_words, stem + "\uffff")
        return self._counts_before[stop] - self._counts_before[first]

    def examples(self, words: Iterable[str]) -> dict[str, str]:
        """The passage in which each word first stands."""
        wanted, passages = set(words), {}
        for rank, word in enumerate(self.counts):  # a Counter keeps the order in which it met them
            if word in wanted:
                chunk = self._chunks[bisect.bisect_right(self._known_after, rank)]
                places = (found.start() for found in re.finditer(word, chunk))
                start = next(at for at in places if _WORD_START.match(chunk, at))
                before = chunk[max(start - _EXAMPLE_CONTEXT, 0) : start].rpartition("\n")[2]
                after = chunk[start : start + len(word) + _EXAMPLE_CONTEXT].partition("\n")[0]
                passages[word] = " ".join((before + after).split())
        return passages


def _particles_of_stems(corpus: _Corpus) -> dict[str, dict[str, int]]:
    particles: dict[str, dict[str, int]] = defaultdict(dict)
    for word, count in corpus.counts.items():
        for particle in _PARTICLES_BY_LAST_SYLLABLE.get(word[-1], ()):
            if word.endswith(particle) and len(word) > len(particle):
                particles[word.removesuffix(particle)][particle] = count
    return particles


class _Nouns:
    """What the particles say of each stem."""

    def __init__(self, corpus: _Corpus) -> None:
        self._corpus = corpus
        self.particles = _particles_of_stems(corpus)

    def fitting(self, stem: str) -> dict[str, int]:
        """The particles that follow the stem in their right form, with their counts."""
        final = final_consonant(stem)
        right_forms = _AFTER_RIEUL if final == "ㄹ" else _AFTER_A_CONSONANT if final else _AFTER_A_VOWEL
        return {form: count for form, count in self.particles.get(stem, {}).items() if form in right_forms}

    def uses(self, stem: str) -> int:
        return self._corpus.counts[stem] + sum(self.fitting(stem).values())

    def may_have_uses(self, stem: str, least: int) -> bool:
        """A quick bound, which rules out most stems."""
        return self._corpus.counts[stem] + sum(self.particles[stem].values()) >= least

    def is_noun(self, stem: str, least_cases: int = _LEAST_CASE_PARTICLES) -> bool:
        fitting, uses = self.fitting(stem), self.uses(stem)
        cases = [count for form, count in fitting.items() if form in _CASE_FORMS]
        wrong_forms = sum(self.particles[stem].values()) - sum(fitting.values())
        return (
            len(cases) >= least_cases + (len(stem) == _SHORTEST)
            and sum(cases) >= _LEAST_SHARE_OF_CASES * uses
            and wrong_forms <= _MOST_WRONG_FORMS * uses
            and uses >= _LEAST_SHARE_AS_NOUN * self._corpus.starting_with(stem)
        )

    def has_suffix(self, stem: str) -> bool:
        """Whether it is another word with a suffix that any word can take, as 배우들 and 준석이 are."""
        found = _SUFFIX.search(stem)
        base = stem[: found.start()] if found else ""
        if not base or (found and found[0] == "이" and not final_consonant(base)):
            return False
        return _is_listed(base) or (base in self.particles and self.is_noun(base))

    def is_new(self, stem: str, morphemes: Tagged) -> bool:
        """One case particle is enough for a stem that the analysis, too, takes for an unknown noun."""
        if morphemes == [(stem, "NNP")]:
            return True
        return self.is_noun(stem) and not self._is_made_of_familiar_words(stem, morphemes)

    def _is_made_of_familiar_words(self, stem: str, morphemes: Tagged) -> bool:
        """Whether each piece is grammar, or a noun that the corpus also uses outside this stem."""
        is_nominal = morphemes[-1][1].rpartition("+")[2].startswith(("N", "XSN", "ETN", "EC", "EF", "J"))
        nouns = [form for form, tag in morphemes if tag in ("NNG", "NNP", "IC", "XR", "UNKNOWN")]
        if not is_nominal or sum(len(noun) == 1 for noun in nouns) > 1:
            return False
        is_compound = len(morphemes) > 1 and all(tag == "NNG" and len(form) > 1 for form, tag in morphemes)
        least_uses = self.uses(stem) * (_LEAST_SHARE_OUTSIDE_A_COMPOUND if is_compound else 1)
        return all(self.uses(noun) > least_uses for noun in nouns)


def _is_listed(word: str) -> bool:
    return len(entries_of(corrected_dictionary().system, word.encode())) > 0


def find_words(texts: Iterable[str], min_count: int = 5, user_words: Sequence[GivenWord] = ()) -> list[NewWord]:
    """List the nouns in a corpus that the dictionary lacks, such as names, brands and loanwords.

    Args:
        texts: Raw texts. Missing ones are skipped.
        min_count: The fewest occurrences of a noun.
        user_words: Words that are known already, and are not listed again.

    Returns:
        The nouns, the commonest first. A morpheme tokenizer takes the list as its ``user_words``.

    Example:
        >>> from natmal.text import Mecab, find_words
        >>> words = find_words(["라프텔이 좋다", "라프텔을 본다", "라프텔의 가격", "라프텔에서 봤다", "라프텔 최고"])
        >>> words
        [NewWord(word='라프텔', occurrences=5, example='라프텔이 좋다')]
        >>> Mecab(user_words=words)("라프텔은")
        ['라프텔', '은']
    """
    if not isinstance(min_count, Integral) or min_count < 1:
        raise InputError(f"min_count must be a whole number of at least 1; got {min_count!r:.60}")
    present = ("" if is_missing(text) else text for text in checked_batch(texts))
    corpus = _Corpus(list(dict.fromkeys(checked_texts(present))))
    nouns, analyser = _Nouns(corpus), Auto(user_words=user_words)
    known = {word.word for word in analyser._user_words}
    stems = [stem for stem in nouns.particles if _SHORTEST <= len(stem) <= _LONGEST and stem not in known]
    stems = [stem for stem in stems if nouns.may_have_uses(stem, min_count) and nouns.uses(stem) >= min_count]
    stems = [stem for stem in stems if nouns.is_noun(stem, 1) and not _is_listed(stem) and not nouns.has_suffix(stem)]
    found = [
        stem for stem, morphemes in zip(stems, analyser.pos_batch(stems), strict=True) if nouns.is_new(stem, morphemes)
    ]
    written = {stem: stem + max(fitting := nouns.fitting(stem), key=fitting.__getitem__) for stem in found}
    examples = corpus.examples(written.values())
    words = [NewWord(stem, nouns.uses(stem), examples[written[stem]]) for stem in found]
    return sorted(words, key=lambda word: (-word.occurrences, word.word))
