"""Which words drive a prediction, found by leaving each out in turn."""

from collections.abc import Callable

import numpy as np

from natmal._support.arrays import Array
from natmal.tasks.classifier.examples import Texts

_MOST_PIECES = 200  # a longer text is explained in runs of words


def _log_odds(logits: Array, column: int, independent: bool) -> Array:
    if independent:
        return logits[:, column]
    return logits[:, column] - np.logaddexp.reduce(np.delete(logits, column, axis=1), axis=1)


def supporting_words(
    example: Texts, logits_of: Callable[[Texts], Array], choose: Callable[[Array], int], independent: bool
) -> list[tuple[str, float]]:
    """Each word that supports the chosen class, with how far its log odds fall without the word, the most first."""
    sides = [text.split() for text in example.flat]
    step = sum(map(len, sides)) // _MOST_PIECES + 1
    cut = [[" ".join(words[at : at + step]) for at in range(0, len(words), step)] for words in sides]
    pieces = list(dict.fromkeys((side, piece) for side, some in enumerate(cut) for piece in some))
    variants = [
        " ".join(piece for piece in some if (side, piece) != left_out)
        for left_out in [None, *pieces]
        for side, some in enumerate(cut)
    ]
    logits = logits_of(Texts(variants, example.sides))
    whole, *reduced = _log_odds(logits, choose(logits[:1]), independent).tolist()
    falls = [(piece, whole - odds) for (_, piece), odds in zip(pieces, reduced, strict=True) if odds < whole]
    return sorted(falls, key=lambda fall: -fall[1])
