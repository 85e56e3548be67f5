"""Files that a release wrote, which every later release must open with the same results. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest

import natmal

FOLDER = Path(__file__).with_name("released")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def results(model):
    if isinstance(model, natmal.Classifier):
        return model.predict_proba(["연기가 정말 훌륭하다", "지루햇다"]).ravel().tolist()
    if hasattr(model, "wv"):
        return model.wv.embed(["배우 연기", "음악이 좋았음"]).ravel().tolist()
    return list(model.find_phrases([["보", "는", "내내", "함께", "봤", "는데"]]).values())


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_with_the_same_results(name):
    assert np.any(EXPECTED[name])
    np.testing.assert_allclose(results(natmal.load(FOLDER / name)), EXPECTED[name], atol=1e-5)


@pytest.mark.parametrize("name", ["1-word2vec.natmal", "1-fasttext.natmal"])
def test_it_trains_further(name, reviews):
    model = natmal.load(FOLDER / name)
    model.build_vocab(reviews, update=True)
    assert model.train(reviews, total_examples=len(reviews), epochs=1)[0] > 0
