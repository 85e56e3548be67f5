"""The words that say what a text is about, as one tokenizer gives them for search, vectors and keywords."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from typing import Any

from natmal.documents.encoded_texts import EncodedTexts
from natmal.text import Auto, Mecab, Tokenizer, find_words
from natmal.text.blocks import lines_in
from natmal.text.identifiers import mask_block
from natmal.text.learning import learned
from natmal.text.masked import masked, unmasked
from natmal.text.morpheme_options import MorphemeTokenizer
from natmal.text.rare_words import FEWEST_TEXTS

# Common and proper nouns, verbs, adjectives, roots, foreign words and Chinese characters.
CONTENT_TAGS = ("NNG", "NNP", "VV", "VA", "XR", "SL", "SH")

_CHARACTERS_FOR_NEW_WORDS, _USES_OF_A_NEW_WORD = 2_000_000, 8


def _new_words(texts: EncodedTexts, tokenizer: Auto, seed: int) -> list[str]:
    """The surest of the texts' nouns that the dictionary lacks. A file holds them, so enough texts must have each."""
    sample = EncodedTexts(texts.sample(_CHARACTERS_FOR_NEW_WORDS, seed))
    lines = list(dict.fromkeys(lines_in(map(mask_block, sample.blocks))))
    joined = "\n".join(lines)

    def is_common(word: str) -> bool:
        lines_with_it = re.finditer(f"{re.escape(word)}.*", joined)
        return len(list(itertools.islice(lines_with_it, FEWEST_TEXTS))) == FEWEST_TEXTS

    return [
        found.word for found in find_words(lines, _USES_OF_A_NEW_WORD, tokenizer.user_words) if is_common(found.word)
    ]


def fitted_to(texts: EncodedTexts, tokenizer: Tokenizer, seed: int, workers: int) -> Tokenizer:
    """The tokenizer, once it has learned from the texts whatever it can."""
    if type(tokenizer) is Auto:
        new_words = _new_words(texts, tokenizer, seed)
        return dataclasses.replace(tokenizer, user_words=[*tokenizer.user_words, *new_words])
    return unmasked(learned(masked(tokenizer), texts, workers))


def _in_dictionary_forms(tokenizer: MorphemeTokenizer) -> MorphemeTokenizer:
    options: dict[str, Any] = {"dictionary_forms": True} if hasattr(tokenizer, "dictionary_forms") else {}
    return dataclasses.replace(tokenizer, **options)


def content_tokenizer(tokenizer: Tokenizer, more_tags: Sequence[str]) -> Tokenizer:
    """One that gives only content words, unless the user chose what to keep. Without parts of speech, all are kept."""
    if not isinstance(tokenizer, MorphemeTokenizer):
        return tokenizer
    return dataclasses.replace(_in_dictionary_forms(tokenizer), keep=tokenizer.keep or (*CONTENT_TAGS, *more_tags))


def tagging_tokenizer(tokenizer: MorphemeTokenizer) -> Tokenizer:
    """One that gives every token, with its part of speech, and in dictionary form."""
    return dataclasses.replace(_in_dictionary_forms(tokenizer), tags=True, keep=(), drop=())


def spelling_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    """One that gives every token as it is written, with its part of speech. It shares only the user's words."""
    return Mecab(tags=True, user_words=getattr(tokenizer, "user_words", ()))
