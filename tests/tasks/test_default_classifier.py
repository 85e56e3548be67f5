"""What the default classifier does with few labels, odd labels, unlabelled text and an encoder."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, cross_val_score
from typer.testing import CliRunner

import natmal
from natmal import Classifier, NatmalError
from natmal.cli.commands import app
from natmal.tasks.classifier.learners.linear.training_set import TrainingSet
from tests.helpers.cued_reviews import CUES, TEST, TRAIN, rows, topical

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def run(*arguments, **options):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result.stdout


def noisy_ratings(count, seed):
    rng = np.random.default_rng(seed)
    stars = rng.choice([1, 2, 3, 4, 5], count, p=[0.2, 0.05, 0.1, 0.15, 0.5])
    texts = [" ".join(f"{'좋다' if rng.random() < star / 6 else '싫다'}{at}" for at in range(8)) for star in stars]
    return texts, stars.tolist()


def tagged(count, seed):
    """Each label is rare, and its cue is often missing."""
    rng = np.random.default_rng(seed)
    labels = [sorted({*rng.choice(list("abcdefgh"), 2).tolist()}) for _ in range(count)]
    noise = rng.choice(list("abcdefgh"), (count, 2))
    texts = [[*(label for label in row if rng.random() < 0.6), *more] for row, more in zip(labels, noise, strict=True)]
    return [" ".join(sorted(cue * 3 for cue in text)) for text in texts], labels


@pytest.fixture(scope="module")
def from_few_labels():
    texts, labels = topical(4000, 1)
    return Classifier(vector_size=16).fit(texts, labels[:30] + [None] * 3970)


def test_unlabelled_rows_teach_what_the_labels_lack(from_few_labels):
    texts, labels = (column[:30] for column in topical(4000, 1))
    test = topical(500, 2)
    assert Classifier().fit(texts, labels).score(*test) < 0.8 < 0.97 < from_few_labels.score(*test)


def test_that_model_is_one_file_and_needs_no_torch(from_few_labels, tmp_path, python):
    texts = topical(5, 2)[0]
    from_few_labels.save(tmp_path / "m")
    program = f"""import sys; sys.modules['torch'] = None
import natmal; print(natmal.load('m').predict_proba({texts}).tolist())"""
    assert json.loads(python("-c", program).stdout) == from_few_labels.predict_proba(texts).tolist()


def test_given_vectors_are_features(tmp_path):
    texts, labels = topical(4000, 1)
    natmal.train_vectors(texts, "documents", vector_size=16, workers=1).wv.save_word2vec_format(tmp_path / "v.vec")
    classifier = Classifier(vectors=tmp_path / "v.vec").fit(texts[:30], labels[:30])
    assert classifier.score(*topical(500, 2)) > 0.95 and classifier.wv.vector_size == 16
    with pytest.raises(FileNotFoundError):
        Classifier(vectors="/no/such/file").fit(*TRAIN)


def test_copies_do_not_inflate_the_validation_score():
    texts, _ = topical(2500, 3)
    labels = np.random.default_rng(0).integers(2, size=2500).tolist()
    doubled = [*texts, *(f" {text.upper()}" for text in texts)]
    summary = Classifier().fit(doubled, labels * 2).validation_
    assert summary["accuracy"] == pytest.approx(0.5, abs=0.025)  # two and a half standard errors
    low, high = summary["accuracy_interval"]
    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 2500**0.5, rel=0.01)  # each pair of copies counts once
    assert summary["majority_baseline"] == pytest.approx(max(np.mean(labels), 1 - np.mean(labels)))


@pytest.mark.parametrize("count", [2, 3, 7, 12, 25])
def test_a_handful_of_rows_is_fitted_even_without_a_pattern(count):
    texts, labels = topical(count, 4)[0], [number % 2 for number in range(count)]
    assert Classifier().fit(texts, labels).score(texts, labels) == 1


@pytest.mark.parametrize(
    ("labels", "settings"),
    [([["비"], ["눈"], ["비", "눈"]], {}), (["a", "b", "c"], {}), ([1, 5, 3], {"ordered": True})],
)
def test_a_few_texts_that_are_repeated_are_learned(labels, settings):
    texts = ["비가 온다", "눈이 온다", "비와 눈이 온다"]
    predicted = Classifier(**settings).fit(texts * 20, labels * 20).predict(texts)
    assert [sorted(each) if isinstance(each, list) else each for each in predicted] == [
        sorted(each) if isinstance(each, list) else each for each in labels
    ]


def test_one_row_for_each_class():
    texts = topical(40, 5)[0]
    assert Classifier().fit(texts, range(40)).predict(texts).tolist() == list(range(40))


def test_a_negation_that_was_learned_in_one_form_holds_in_the_other():
    plain = {"정말 좋아요": "긍정", "아주 좋다": "긍정", "정말 나빠요": "부정", "아주 나쁘다": "부정"}
    examples = plain | {"좋지 않다": "부정", "나쁘지 않다": "긍정"}
    classifier = Classifier().fit(list(examples), list(examples.values()))
    assert classifier.predict(["안 좋아요", "안 나쁘다"]).tolist() == ["부정", "긍정"]


def test_a_column_of_ids_is_refused():
    with pytest.raises(NatmalError, match="200 rows have 195 different labels, which look like ids"):
        Classifier().fit(TRAIN[0], [f"A{number % 195}" for number in range(200)])


def test_texts_without_content_give_the_commonest_label():
    assert Classifier().fit([""] * 30, ["a"] * 20 + ["b"] * 10).predict(["", "새 글"]).tolist() == ["a", "a"]


def test_class_weights_move_decisions_and_leave_probabilities():
    train, (texts, stars) = noisy_ratings(2000, 0), noisy_ratings(2000, 1)
    plain, balanced = (Classifier(class_weight=each).fit(*train) for each in (None, "balanced"))
    np.testing.assert_array_equal(plain.predict_proba(texts), balanced.predict_proba(texts))
    assert balanced.evaluate(texts, stars)["calibration_error"] < 0.05
    recalls = [metrics.balanced_accuracy_score(stars, each.predict(texts)) for each in (plain, balanced)]
    assert recalls[1] > recalls[0] + 0.03


def test_a_final_model_from_spare_lanes_is_the_one_that_its_own_solve_gives(monkeypatch):
    texts, stars = noisy_ratings(10_000, 0)
    labels = [star > 3 for star in stars]
    kept, train = [], TrainingSet.train

    def train_anew(training_set, *arguments):
        kept.append(training_set._only_solve)
        training_set._only_solve = None
        return train(training_set, *arguments)

    beside_its_trials = Classifier(validation=0.5, regularisation=4.0).fit(texts, labels).predict_proba(texts)
    monkeypatch.setattr(TrainingSet, "train", train_anew)
    alone = Classifier(validation=0.5, regularisation=4.0).fit(texts, labels).predict_proba(texts)
    assert kept[0] is not None
    np.testing.assert_allclose(beside_its_trials, alone, atol=0.02)


def test_ratings_keep_their_shares_and_are_scored_as_scikit_learn_does(tmp_path):
    (texts, stars), test = noisy_ratings(2000, 0), noisy_ratings(2000, 1)
    Classifier(ordered=True).fit(texts, stars).save(tmp_path / "m")
    classifier = natmal.load(tmp_path / "m")
    result, predicted = classifier.evaluate(*test), classifier.predict(test[0])
    assert result["quadratic_kappa"] == pytest.approx(
        metrics.cohen_kappa_score(test[1], predicted, weights="quadratic")
    )
    assert result["mean_absolute_error"] == pytest.approx(metrics.mean_absolute_error(test[1], predicted))
    assert result["quadratic_kappa"] > 0.7
    np.testing.assert_allclose(np.bincount(predicted) / 2000, np.bincount(stars) / 2000, atol=0.05)

    names = ["최악", "별로", "보통", "좋음", "최고"]
    named = [names[star - 1] for star in stars]
    assert Classifier(ordered=names).fit(texts, named).score(test[0], [names[at - 1] for at in predicted]) > 0.9
    with pytest.raises(NatmalError, match="order of the labels"):
        Classifier(ordered=True).fit(texts, named)


@pytest.mark.parametrize("pattern", ["5점 만점에 {}점", "{}/5", "{}.0 of 5.0 stars"])
def test_ratings_are_ordered_by_the_one_number_that_differs(pattern):
    texts, stars = noisy_ratings(300, 0)
    phrases = list(map(pattern.format, stars))
    expected = Classifier(ordered=True).fit(texts, stars).evaluate(texts, stars)["mean_absolute_error"]
    classifier = Classifier(ordered=True).fit(texts, phrases)
    assert classifier.evaluate(texts, phrases)["mean_absolute_error"] == expected
    with pytest.raises(NatmalError, match="order of the labels"):
        classifier.fit(texts, [f"맛 {star}, 값 {6 - star}" for star in stars])


@pytest.mark.parametrize("settings", [{}, {"model": "cnn", "hidden_size": 16, "vector_size": 16, "epochs": 4}])
def test_multilabel_thresholds_beat_one_half(settings):
    classifier, (texts, labels) = Classifier(**settings).fit(*tagged(1500, 0)), tagged(1000, 1)
    truth = np.array([[name in row for name in classifier.classes_] for row in labels])
    predicted = classifier.predict(texts)
    chosen = np.array([[name in row for name in classifier.classes_] for row in predicted])
    result = classifier.evaluate(texts, labels)
    assert result["macro_f1"] == pytest.approx(metrics.f1_score(truth, chosen, average="macro"))
    assert result["micro_f1"] == pytest.approx(metrics.f1_score(truth, chosen, average="micro"))
    assert result["macro_f1"] > metrics.f1_score(truth, classifier.predict_proba(texts) > 0.5, average="macro")
    assert all(predicted)


def test_labels_as_frames_and_in_scikit_learns_folds():
    texts, labels = TRAIN
    expected = Classifier().fit(texts, labels).predict(TEST[0]).tolist()
    for frame in (pd.get_dummies(labels), pd.DataFrame({"label": labels})):
        assert Classifier().fit(texts, frame).predict(TEST[0]).tolist() == expected
    texts, lists = tagged(300, 0)
    matrix = np.array([[name in row for name in "abcdefgh"] for row in lists], int)
    by_matrix = cross_val_score(Classifier(), texts, matrix, cv=2)
    np.testing.assert_array_equal(by_matrix, cross_val_score(Classifier(multilabel=True), texts, lists, cv=2))


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, pd.DataFrame, scipy.sparse.csr_matrix])
def test_a_matrix_of_labels_comes_back_as_a_matrix(form, tmp_path):
    texts, lists = tagged(300, 0)
    names = "abcdzefgh"  # no row has z
    matrix = np.array([[name in row for name in names] for row in lists], int)
    Classifier().fit(texts, form(matrix)).save(tmp_path / "m")
    predicted = natmal.load(tmp_path / "m").predict(texts)
    assert scipy.sparse.issparse(predicted) == scipy.sparse.issparse(form(matrix))
    dense = scipy.sparse.csr_matrix(predicted).toarray()
    assert dense.shape == matrix.shape and not dense[:, 4].any()
    assert metrics.f1_score(matrix, dense, average="micro") > 0.5


@pytest.mark.parametrize("scoring", ["f1_macro", "average_precision"])
def test_a_grid_search_scores_multilabel_data(scoring):
    texts, lists = tagged(300, 0)
    matrix = np.array([[name in row for name in "abcdefgh"] for row in lists], int)
    blind = {"word_ngrams": [None], "jamo_ngrams": [None], "char_ngrams": [(16, 16)]}
    search = GridSearchCV(Classifier(), [blind, {}], scoring=scoring, cv=2, error_score="raise").fit(texts, matrix)
    assert search.best_params_ == {} and search.best_score_ > 0.4


def test_memory_does_not_grow_with_rows_times_classes():
    classifier = Classifier().fit([f"상품 {number}" for number in range(1000)] * 2, [*range(1000)] * 2)
    texts = ["상품 7"] * 60_000
    tracemalloc.start()
    accuracy = classifier.score(texts, [7] * len(texts))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert accuracy == 1 and peak < len(texts) * 1000 * 4


def test_a_partly_labelled_sheet_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, labels = rows(400, 5)
    given = [label if number % 2 else None for number, label in enumerate(labels)]
    given[1] = next(label for label in CUES if label != labels[1])
    pd.DataFrame({"의견": texts, "분류": given}).to_csv("sheet.csv", index=False)

    summary = json.loads(run("train", "classifier", "sheet.csv", "-o", "m", "--suspects", "check.csv", "--json"))
    assert summary["validation_rows"] == 200 and summary["validation_accuracy"] > 0.95
    assert pd.read_csv("check.csv").loc[0, ["line", "predicted"]].tolist() == [3, labels[1]]

    options = "--json", "--top", 2, "--min-probability", 0.9
    sure, unsure = map(json.loads, run("predict", "m", *options, input="영화 최고\nzzz\n").splitlines())
    assert sure["predicted"] == sure["top"][0]["label"] == "좋음" and len(sure["top"]) == 2
    assert unsure["predicted"] is None and unsure["probability"] < 0.9
    coverage = json.loads(run("eval", "m", "sheet.csv", "--json"))["min_probability"]
    assert coverage["0.00"] == {"coverage": 1, "accuracy": 199 / 200}


@pytest.fixture(scope="module")
def encoder():
    """The encoder's name, where it is in the local cache or can be fetched."""
    pytest.importorskip("sentence_transformers")
    from natmal.encoders import PretrainedEncoder

    try:
        PretrainedEncoder.named(ENCODER, inner_layers=True)
    except NatmalError as error:
        pytest.skip(f"the encoder cannot be had: {error}")
    return ENCODER


ANIMALS = "dog cat horse cow sheep lion tiger rabbit wolf bear monkey deer goat fox mouse".split()  # noqa: SIM905
FOODS = "bread rice soup cheese pizza salad cake pasta butter noodles cookie jam sandwich curry candy".split()  # noqa: SIM905
KINDS = ["animal"] * 15 + ["food"] * 15
IN_KOREAN = ["강아지", "코끼리", "호랑이", "고양이", "케이크", "샌드위치", "피자", "치즈"]


def test_an_encoder_knows_what_the_labels_never_showed(encoder, tmp_path):
    classifier = Classifier(encoder=encoder).fit(ANIMALS + FOODS, KINDS)
    classifier.save(tmp_path / "m")
    for copy in (natmal.load(tmp_path / "m"), pickle.loads(pickle.dumps(classifier))):
        assert copy.predict(IN_KOREAN).tolist() == ["animal"] * 4 + ["food"] * 4
    assert (tmp_path / "m").stat().st_size < 100_000 and encoder in classifier.describe()["features"]


def test_a_distilled_model_needs_no_encoder(encoder, tmp_path, python):
    classifier = Classifier(encoder=encoder, distil=True).fit(ANIMALS + FOODS, KINDS, unlabelled=IN_KOREAN * 5)
    assert classifier.describe()["features"] == ["n-grams"] and classifier.validation_["encoder_accuracy"] > 0.9
    classifier.save(tmp_path / "m")
    program = "import sys; sys.modules['torch'] = None; import natmal; print(*natmal.load('m').predict(sys.argv[1:]))"
    assert python("-c", program, "호랑이", "케이크").stdout.split() == ["animal", "food"]


def test_an_encoders_own_code_is_never_run(tmp_path):
    pytest.importorskip("sentence_transformers")
    folder = tmp_path / "encoder"
    folder.mkdir()
    (folder / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "custom.Module"}]))
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(NatmalError, match="cannot be used"):
        Classifier(encoder=str(folder)).fit(*TRAIN)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(NatmalError, match="neither a folder"):
        Classifier(encoder="./no/such/folder").fit(*TRAIN)
