"""What two texts are compared by, to tell whether they are copies: their letters, their numbers and their words."""

import itertools
import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from natmal._support.arrays import Array, spans, starts_of
from natmal._support.parallel import ordered_map
from natmal.corpus.tokenised import tokenise
from natmal.documents.encoded_texts import EncodedTexts
from natmal.text import Tokenizer, normalise
from natmal.text.blocks import code_points_in, utf8
from natmal.text.mecab_engine import mark_block

_FIGURE = re.compile(
    r"""(?: (?<![0-9A-Za-z-])[-+±](?=[\d$€£¥₩]) | [<>≤≥▲▼△▽↑↓][ ]?(?=\d) )?  # a sign, but no hyphen or bullet
    [$€£¥₩]? \d+ (?:,\d{3}(?!\d))* (?:\.\d+)? (?:[ ]?[%↑↓])?
    | (?<=[A-Za-z])[-+#]+(?![-+#0-9A-Za-z])  # as in A+ and C#
    | [★☆]{5}""",
    re.VERBOSE,
)
_MAY_HAVE_FIGURES = re.compile(r"[\d+#★☆-]")
_MIDDLE_DOT = "ㆍ"  # a letter to Unicode

_CONTENT_TAGS = ("NN", "NP", "NR", "VV", "VA", "XR", "MM", "MAG", "SH")
_LONGEST_SURE_WORD = 3  # there is no dictionary of English, but few typos are this short
_NEGATING_SYLLABLES = "없않못"
_NEGATING_PREFIXES = "안불非不無未反"
_PREFIXES_OF_LONG_WORDS = "부비무미반탈"  # as in 비공개; in 부분 or 미국 they negate nothing
_NEGATING_WORDS = {"덜", "no", "not", "t", "cant", "wont", "non", "nor", "never", "none"}


def _bare_letter(code: int) -> int:
    """A letter or digit in its plain lower-case form, and zero for a space or sign."""
    character = chr(code)
    if "ㄱ" <= character <= "ㅣ":  # NFKC would turn it into a part of a syllable
        return code
    is_sign = unicodedata.category(character)[0] not in "LMN" or character == _MIDDLE_DOT
    if is_sign or "VARIATION" in unicodedata.name(character, ""):
        return 0
    plain = unicodedata.normalize("NFKC", character).casefold()
    return ord(plain) if len(plain) == 1 else ord(character.lower()[0])


class BareForms(NamedTuple):
    """Text i has the letters and digits ``letters[starts[i] : starts[i + 1]]``, as plain lower-case code points."""

    letters: Array
    starts: Array
    hashes: Array  # 64 bits of each text's letters or, if it has none, of its signs


def bare_forms(texts: EncodedTexts, workers: int) -> BareForms:
    from natmal.kernels.text.interning import fingerprint

    letter_of = np.full(sys.maxunicode + 1, -1, np.int32)  # filled as characters are met

    def of_block(block: bytes) -> tuple[Array, Array, Array]:
        codes = code_points_in(mark_block(block, lambda line: normalise(line).encode()))
        unmet = np.unique(codes[letter_of.take(codes) < 0])
        letter_of[unmet] = list(map(_bare_letter, unmet.tolist()))
        plain = letter_of.take(codes)
        places = np.flatnonzero(plain > 0)
        letters = plain[places].view(np.uint32)
        starts = np.append(0, places.searchsorted(np.flatnonzero(codes == 0)))
        hashes, bounds = np.empty(len(starts) - 1, np.uint64), starts * letters.itemsize
        fingerprint(letters.view(np.uint8), bounds[:-1], bounds[1:], hashes)
        return letters, np.diff(starts), hashes

    parts = ordered_map(of_block, texts.blocks or [b""], workers)
    letters, lengths, hashes = map(np.concatenate, zip(*parts, strict=True))
    for row in np.flatnonzero(lengths == 0).tolist():
        hashes[row] = xxhash.xxh3_64_intdigest(utf8("".join(texts[row].split())))
    return BareForms(letters, starts_of(lengths), hashes)


def numbered(values: Sequence[str]) -> Array:
    """The same number for equal values, in the order in which they first come."""
    number_of: dict[str, int] = {}
    return np.array([number_of.setdefault(value, len(number_of)) for value in values], np.int64)


def figures_of(text: str) -> str:
    """A text's numbers with their signs, without the separators of thousands."""
    if not _MAY_HAVE_FIGURES.search(text):
        return ""
    figures = _FIGURE.findall(unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-"))
    return ";".join(figures).replace(",", "").replace(" ", "")


def _roles(word: str, tag: str) -> list[tuple[int, int, int]]:
    from natmal.kernels.search.slips import ALPHABETIC, DECISIVE, KNOWN

    if tag == "SL":
        flags = ALPHABETIC | KNOWN * (len(word) <= _LONGEST_SURE_WORD)
    else:
        is_guess = tag == "NNP" and len(word) == 1  # the dictionary takes any syllable that it lacks for a name
        flags = KNOWN * (tag.startswith(_CONTENT_TAGS) and not is_guess)
    if word in _NEGATING_WORDS or (tag == "NR" and len(word) == 1):
        flags |= DECISIVE

    roles = []
    for place, letter in enumerate(word):
        is_prefix = letter in _NEGATING_PREFIXES or (letter in _PREFIXES_OF_LONG_WORDS and len(word) != 2)
        negates = letter in _NEGATING_SYLLABLES or (place == 0 and is_prefix)
        roles.append((place, len(word), flags | DECISIVE * negates))
    return roles


def letters_with_roles(texts: Sequence[str], tagger: Tokenizer, workers: int) -> tuple[Array, Array, Array]:
    """The letters and starts of the texts' bare forms, and each letter's role in its word.

    ``tagger`` writes every token as it stands in the text, with its part of speech.
    """
    tokens = tokenise(texts, tagger, workers)
    tagged = [token.rpartition("/") for token in tokens.words]
    letters, word_starts, _ = bare_forms(EncodedTexts(form for form, _, _ in tagged), workers)
    spelled = letters.tobytes().decode("utf-32-le")
    words = [spelled[start:stop] for start, stop in itertools.pairwise(word_starts.tolist())]
    roles = [role for word, (_, _, tag) in zip(words, tagged, strict=True) for role in _roles(word, tag)]
    token_starts, places = spans(word_starts, tokens.tokens)
    return letters[places], token_starts[tokens.starts], np.array(roles, np.int32).reshape(-1, 3)[places]
