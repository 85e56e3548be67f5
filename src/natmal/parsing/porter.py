"""Porter's stemmer for English, from the Snowball project, with gensim's interface."""

from collections.abc import Iterable
from functools import lru_cache

import snowballstemmer


@lru_cache(maxsize=1 << 17)
def _stem(word: str) -> str:
    if len(word) <= 2:  # as in Porter's own programs, so that "is" and "us" stay
        return word
    return snowballstemmer.stemmer("porter").stemWord(word)  # a stemmer has state, so threads cannot share one


class PorterStemmer:
    """Takes the suffixes off English words.

    Example:
        >>> from natmal.parsing.porter import PorterStemmer
        >>> PorterStemmer().stem_sentence("Ponies were running")
        'poni were run'
    """

    def stem(self, w: str) -> str:
        """Stem one word.

        Args:
            w: The word.

        Returns:
            Its stem, in lower case.
        """
        return _stem(w.lower())

    def stem_sentence(self, txt: str) -> str:
        """Stem each word of a text.

        Args:
            txt: Words with whitespace between them.

        Returns:
            The stems, with a space between them.
        """
        return " ".join(map(_stem, txt.lower().split()))

    def stem_documents(self, docs: Iterable[str]) -> list[str]:
        """Stem each word of several texts.

        Args:
            docs: The texts.

        Returns:
            What ``stem_sentence`` gives for each.
        """
        return list(map(self.stem_sentence, docs))
