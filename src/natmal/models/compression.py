"""Making a vector model small."""

from pathlib import Path
from typing import Any

import numpy as np

from natmal._support.arrays import unit
from natmal._support.files import PathLike
from natmal.errors import InputError
from natmal.formats import container, quantised
from natmal.formats.saving import load
from natmal.models.keyedvectors import KeyedVectors
from natmal.models.subwordvectors import FastTextKeyedVectors

_SAMPLE, _NEIGHBOURS = 500, 10


def _quality(before: KeyedVectors, after: KeyedVectors) -> dict[str, float]:
    words = after.index_to_key[:: len(after) // _SAMPLE + 1]
    old, new = (each.most_similar_batch(words, _NEIGHBOURS, len(after)) for each in (before, after))
    kept = sum(len(dict(a).keys() & dict(b).keys()) for a, b in zip(old, new, strict=True))
    cosines = (unit(before[words]) * unit(after[words])).sum(axis=1)
    return {"mean_cosine": float(cosines.mean()), "neighbours_kept": kept / max(sum(map(len, old)), 1)}


def compress(model: Any, path: PathLike, bits: int = 3, words: int | None = None) -> dict[str, Any]:
    """Save the model's vectors at ``bits`` bits a number, keeping only the first ``words`` words if given.

    The result opens with ``natmal.load`` and still composes unseen words, but cannot be trained further.
    Returns its size, and on a sample of words, the mean cosine with the original vectors and the share of
    the ten nearest words that are still there.
    """
    if not 1 <= bits <= 8 or (words is not None and words < 1) or not len(model.wv):
        raise InputError("bits must be 1 to 8, and there must be at least one word")
    original: KeyedVectors = model.wv
    has_ngrams = isinstance(original, FastTextKeyedVectors)
    # first() also drops the buckets that no word of the vocabulary uses.
    record = (original.first(words or len(original)) if words or has_ngrams else original).to_record()
    name = "table" if has_ngrams else "vectors"
    record.with_part(name, quantised.quantise(record.arrays.pop(name), bits))
    if (counts := record.arrays.get("attribute.count")) is not None:
        record.arrays["attribute.count"] = counts.astype(np.int32) if counts.max() < 2**31 else counts
    container.save(path, record)
    smaller = load(path, original.tokenizer)
    return {"bytes": Path(path).stat().st_size, "words": len(smaller), "bits": bits, **_quality(original, smaller)}
