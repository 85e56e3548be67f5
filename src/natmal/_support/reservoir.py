"""Taking part of a corpus that is too large to use whole."""

import random
from collections.abc import Iterable


def even_sample(texts: Iterable[str], count: int) -> list[str]:
    """The same ``count`` texts every time, from one pass (reservoir sampling)."""
    rng = random.Random(0)
    sample: list[str] = []
    for seen, text in enumerate(texts):
        if seen < count:
            sample.append(text)
        elif (place := rng.randrange(seen + 1)) < count:
            sample[place] = text
    return sample
