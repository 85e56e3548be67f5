"""The summary's score, when the labelled rows were picked for being hard."""

import numpy as np
import pytest

import natmal
from natmal.errors import InputError
from natmal.metrics.classification import tally
from natmal.tasks.classifier.calibration import probabilities_of
from natmal.tasks.classifier.decisions import DecisionRule
from natmal.tasks.classifier.estimates import Guesses, estimated_scores
from natmal.tasks.classifier.examples import Labels
from natmal.tasks.classifier.folds import Folds
from natmal.tasks.classifier.pseudo_labels import PseudoLabels
from tests.helpers.cued_reviews import topical


def sheet(count, seed=0):
    """Seven rows in ten have a word that gives the label away. The others' labels are tosses of a coin."""
    rng = np.random.default_rng(seed)
    labels, is_easy = rng.integers(2, size=count), rng.random(count) < 0.7
    fillers = ["".join(letters) for letters in rng.choice(list("bcdfghjklm"), (count, 6))]
    cues = np.where(is_easy, np.array(["최악", "최고"])[labels], "그냥")
    return [f"{cue} {filler}" for cue, filler in zip(cues, fillers, strict=True)], labels, is_easy


TEXTS, TRUTH, IS_EASY = sheet(3000)
PICKED = np.full(3000, None, object)
PICKED[:200] = "random"
PICKED[200 + np.flatnonzero(~IS_EASY[200:])[:500]] = "unsure"


def trained(is_labelled, **options):
    return natmal.Classifier(vectors="random").fit(TEXTS, np.where(is_labelled, TRUTH, None), **options)


def test_the_score_is_that_of_the_rows_that_are_left():
    is_labelled = PICKED.astype(bool)
    model = trained(is_labelled, picked=PICKED)
    truth = np.mean((model.predict(TEXTS) == TRUTH)[~is_labelled])
    low, high = model.validation_["accuracy_interval"]
    assert model.validation_["representative"] and model.validation_["rows"] == 200
    assert low < truth < high and truth > 0.9  # the random rows alone have about 0.85
    found = model.evaluate(np.array(TEXTS)[~is_labelled], TRUTH[~is_labelled])
    low, high = model.validation_["macro_f1_interval"]
    assert low < found["macro_f1"] < high
    estimated, counted = (scores["min_probability"]["0.90"] for scores in (model.validation_, found))
    assert estimated["coverage"] == pytest.approx(counted["coverage"], abs=0.02)
    assert estimated["accuracy_interval"][0] < counted["accuracy"] <= estimated["accuracy_interval"][1]


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_random_rows_correct_probabilities_that_are_wrong(multilabel):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (8000, 4)) - [0, 0, 1, 3]
    chances = probabilities_of(logits, multilabel)
    wanted = rng.random(chances.shape) < chances if multilabel else rng.multinomial(1, chances) > 0
    truth = Labels.numbered([np.flatnonzero(row) for row in wanted], range(4), multilabel)
    rule = DecisionRule(thresholds=np.full(4, 0.5) if multilabel else None)
    too_sure = probabilities_of(2 * logits, multilabel)
    counts, unlabelled = tally(truth, rule.decide(too_sure), 4), Guesses.of(too_sure, rule)
    samples = [rng.choice(truth.size, 200) for _ in range(150)]
    found = [estimated_scores(unlabelled, Guesses.of(too_sure[rows], rule), truth.take(rows), 200) for rows in samples]
    for name, value in {"accuracy": counts.right.mean(), "macro_f1": counts.macro_f1}.items():
        assert np.mean([scores[name] for scores in found]) == pytest.approx(value, abs=0.01)
        assert np.mean([low < value < high for low, high in (scores[f"{name}_interval"] for scores in found)]) > 0.88


def test_a_held_out_row_is_learned_only_with_its_teachers_label():
    targets = Labels.numbered([[0], [0], [1], [1]], [0, 1], multilabel=False)
    folds = Folds({0: np.array([0, 2])}, np.arange(4), np.ones(4, bool))
    taught = PseudoLabels(None, {0: np.array([[0.9, 0.1]])}, {0: (np.array([0]), np.array([[0.2, 0.8]]))})
    labels, is_learned = taught.targets_without(0, targets, folds)
    assert labels.numbers.tolist() == [1, 0, 1, 1, 0] and is_learned.tolist() == [True, True, False, True, True]


def test_a_network_holds_out_random_rows():
    labels = np.where(PICKED.astype(bool), TRUTH, None)
    model = natmal.Classifier("cnn", vectors="random", epochs=1, hidden_size=8).fit(TEXTS, labels, picked=PICKED)
    assert (model.validation_["method"], model.validation_["rows"]) == ("hold-out, on random rows", 70)


def test_hard_rows_without_marks_give_only_a_lower_bound(caplog):
    model = trained(PICKED.astype(bool))
    assert model.validation_["representative"] is False
    assert "lower bound" in caplog.text and "--least-sure" in caplog.text
    assert model.describe()["validation_accuracy_lower_bound"] < 0.7
    assert "validation_accuracy" not in model.describe()


def test_a_random_sample_without_marks_is_representative():
    assert trained(np.arange(3000) < 300).validation_["representative"] is True


def test_self_training_on_few_labels_raises_no_false_alarm():
    texts, labels = topical(600, 0)
    assert natmal.Classifier().fit(texts, labels[:100] + [None] * 500).validation_["representative"] is True


def test_an_unknown_mark_is_refused():
    with pytest.raises(InputError, match="'rnd'"):
        trained(np.arange(3000) < 300, picked=["rnd"] * 3000)
