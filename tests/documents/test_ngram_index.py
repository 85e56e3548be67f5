import random
from collections import defaultdict

import numpy as np

from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.ngram_index import NgramIndex
from natmal.documents.text_terms import blank_buckets
from natmal.text import Whitespace
from natmal.vocab.text_features import FeatureRows


def test_postings_made_on_threads_list_each_text_of_an_ngram_once_and_in_order(monkeypatch):
    monkeypatch.setattr("natmal.documents.encoded_texts.BLOCK_CHARACTERS", 200)
    monkeypatch.setattr("natmal.vocab.text_features._FEATURES_WORTH_THREADS", 1)
    monkeypatch.setattr("natmal._support.parallel.usable_cores", lambda: 5)
    rng = random.Random(0)
    texts = EncodedTexts("".join(rng.choices("영화배우 aB\n", k=rng.randrange(40))) for _ in range(300))
    index = NgramIndex.of(texts, Whitespace(), 3)

    starts, features, _ = FeatureRows.joined(index.terms.batches(texts, 1))
    expected = defaultdict(list)
    for row, own in enumerate(np.split(features, starts[1:-1])):
        for bucket in np.setdiff1d(own, blank_buckets()).tolist():
            expected[bucket].append(row)
    postings = [rows.tolist() for rows in np.split(index.rows, index.starts[1:-1])]
    assert dict(zip(index.buckets.tolist(), postings, strict=True)) == expected


def test_other_spellings_of_a_text_have_its_ngrams():
    texts = ["café abc 1! 한", "CAFÉ ABC 1! 한", "cafe\u0301\0ａｂｃ １！ \u1112\u1161\u11ab"]
    first, *others = NgramIndex.of(EncodedTexts(texts[:1]), Whitespace(), 1).features_of(EncodedTexts(texts), 1)
    assert first.min() >= 0
    assert all(np.array_equal(first, other) for other in others)
