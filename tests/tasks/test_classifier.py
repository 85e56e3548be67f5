"""One contract for every classifier, then what is particular to each."""

import csv
import itertools
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score

import natmal
from natmal import Classifier, NatmalError
from natmal.tasks.classifier.learners.linear import candidates
from tests.helpers.cued_reviews import CUES, FILLERS, TEST, TRAIN, rows

QUICK = {"hidden_size": 24, "vector_size": 16, "epochs": 10, "learning_rate": 0.02}
MODELS = {
    "linear": {},
    "rnn": {**QUICK, "nonlinearity": "relu", "pooling": "attention"},
    # At QUICK's rate, this deep network gets stuck on two classes with about one seed in six.
    "lstm": {**QUICK, "epochs": 20, "learning_rate": 0.01, "layers": 2, "proj_size": 12, "pooling": "last"},
    "gru": {**QUICK, "bidirectional": False},
    "cnn": {**QUICK, "widths": (3, 4, 5)},
    "best": QUICK,
    "fasttext": {"epochs": 30},
}
pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    return Classifier(request.param, **MODELS[request.param]).fit(*TRAIN)


def test_200_rows_sorted_by_label_are_learned(fitted):
    assert fitted.score(*TEST) > 0.95 and fitted.classes_.tolist() == sorted(CUES)


def test_a_batch_changes_no_result(fitted):
    texts = ["최고", "굿", "", " ".join(FILLERS * 300), "처음 보는 낱말 \ud800", "영화 지루"]
    together = fitted.predict_proba(texts)
    np.testing.assert_allclose(together, [fitted.predict_proba([text])[0] for text in texts], atol=1e-5)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    assert fitted.predict_proba([]).shape == (0, 3)


def test_the_end_of_a_long_text_counts(fitted):
    long = " ".join(FILLERS * 200)
    good, bad = fitted.predict_proba([f"{long} 최고", f"{long} 최악"])[:, fitted.classes_.tolist().index("좋음")]
    assert good > bad


def test_one_file_is_enough_in_a_new_process(fitted, tmp_path, python):
    texts = [*TEST[0][::20], "훌륭훌륭한 영화였음"]
    fitted.save(tmp_path / "m")
    program = (
        f"import natmal, sys; print([natmal.load('m').predict_proba({texts!r}).tolist(), int('torch' in sys.modules)])"
    )
    probabilities, torch_loaded = json.loads(python("-c", program).stdout)
    np.testing.assert_allclose(probabilities, fitted.predict_proba(texts), atol=1e-6)
    assert torch_loaded == (fitted.model not in ("linear", "fasttext"))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).predict_proba(texts), probabilities, atol=1e-6)


def test_explanations_name_the_cue(fitted):
    assert fitted.explain("오늘 영화 감동 진짜")[0][0] == "감동" and fitted.explain("") == []
    good, bad = (fitted.classes_.tolist().index(label) for label in ("좋음", "나쁨"))
    _, by_class = fitted.explain_classes(["영화", "최고 그냥 지루"], [[], [good, bad]], top=1)
    assert {column: words[0][0] for column, words in by_class.items()} == {good: "최고", bad: "지루"}


@pytest.mark.parametrize("model", ["linear", "cnn"])
def test_several_labels_and_pairs(model):
    rng = np.random.default_rng(0)
    sets = [[number for number in (1, 2, 3) if rng.random() < 0.5] for _ in range(500)]
    texts = [" ".join(["영화", *(list(CUES.values())[number - 1][0] for number in row)]) for row in sets]
    assert Classifier(model, **MODELS[model]).fit(texts, sets).predict(texts[:20]) == sets[:20]
    pairs = [tuple(rng.choice(FILLERS[:4], 2).tolist()) for _ in range(600)]
    same = [int(a == b) for a, b in pairs]
    assert Classifier(model, **MODELS[model]).fit(pairs, same).score(pairs, same) > 0.95


@pytest.mark.parametrize(
    "options",
    [
        {"feature_weights": "binary"},
        {"feature_weights": "tfidf", "jamo_ngrams": None},
        {"tokenizer": "mecab", "char_ngrams": None},
    ],
    ids=str,
)
def test_linear_options(options, tmp_path):
    Classifier(**options).fit(*TRAIN).save(tmp_path / "m")
    assert natmal.load(tmp_path / "m").score(*TEST) > 0.95


def test_many_classes_and_repeatable_training():
    texts, labels = (
        [f"상품 코드 가{number % 150}나" for number in range(1500)],
        [number % 150 for number in range(1500)],
    )
    one, two = (Classifier(workers=workers).fit(texts, labels) for workers in (1, 2))
    assert one.score(texts, labels) > 0.95 and np.array_equal(one.predict_proba(texts), two.predict_proba(texts))


def test_hard_negatives_teach_as_well_as_all_the_rows(monkeypatch):
    """Each class is two words out of 25, so the rows that share one of them are its hard negatives."""
    pairs = list(
        itertools.combinations(["".join(chr(0xAC00 + 400 * number + at) for at in range(4)) for number in range(25)], 2)
    )

    def made(seed):
        fillers = np.random.default_rng(seed).choice(FILLERS, (len(pairs), 1))
        return [" ".join([first, second, *more]) for (first, second), more in zip(pairs, fillers, strict=True)]

    def accuracy(most_classes):
        monkeypatch.setattr(candidates, "_MOST_CLASSES_FOR_ALL_NEGATIVES", most_classes)
        return Classifier().fit(made(0) + made(1), [*range(300)] * 2).score(made(2), range(300))

    assert accuracy(most_classes=10) >= accuracy(most_classes=1000) - 0.02 > 0.5


def test_labels_come_back_as_they_went_in():
    names = {"좋음": 10, "나쁨": "10", "보통": -1}
    assert set(Classifier().fit(pd.Series(TRAIN[0]), [names[label] for label in TRAIN[1]]).predict(TEST[0])) == {
        10,
        "10",
        -1,
    }


def test_inside_scikit_learn():
    assert is_classifier(Classifier()) and Classifier()._estimator_type == "classifier"  # which 1.5 reads
    numbers = [sorted(CUES).index(label) for label in TRAIN[1]]
    assert cross_val_score(Classifier(), TRAIN[0], numbers, cv=3, scoring="neg_log_loss").mean() > -0.3
    search = GridSearchCV(Classifier(), {"feature_weights": ["binary", "bayes"]}, cv=2).fit(*TRAIN)
    assert search.score(*TEST) > 0.95


def test_confidence_matches_accuracy_on_noisy_labels_and_metrics_match_libraries():
    def noisy(seed):
        texts, labels = rows(20_000, seed)
        rng = np.random.default_rng(seed)
        return texts, np.where(rng.random(20_000) < 0.3, rng.choice(list(CUES), 20_000), labels)

    classifier, (texts, labels) = Classifier().fit(*noisy(2)), noisy(3)
    result, predicted = classifier.evaluate(texts, labels), classifier.predict(texts)
    confidence, right = classifier.predict_proba(texts).max(axis=1), predicted == labels
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.04)
    bins = pd.Series(confidence - right).groupby(pd.cut(confidence, np.linspace(0, 1, 16)), observed=True)
    assert result["calibration_error"] == pytest.approx(bins.sum().abs().sum() / len(texts))
    assert result["macro_f1"] == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    assert [list(row.values()) for row in result["confusion"].values()] == metrics.confusion_matrix(
        labels, predicted
    ).tolist()


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], ["x", "x"], "only the label 'x'"),
        (["a", "b"], ["x", None], "only the label 'x'"),
        (["a", "b"], [[1], [2, None]], "Row 1.*missing"),
        (["a", None], [1, 2], "Row 1"),
        (["a", "b"], [1], "2 texts and 1 labels"),
        (["a", "b"], [["x", "x"], ["y"]], "repeats a label"),
        ("ab", [1, 2], "list"),
    ],
)
def test_bad_rows_are_named(texts, labels, message):
    with pytest.raises(NatmalError, match=message):
        Classifier().fit(texts, labels)


def test_a_label_never_seen_is_reported(caplog):
    assert (
        Classifier().fit(*TRAIN).score(["최고", "최고"], ["좋음", "모름"]) == 0.5
        and "never seen in training" in caplog.text
    )
    with pytest.raises(NatmalError, match="not trained"):
        Classifier().predict(["a"])


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_facebooks_classifiers_predict_the_same(fasttext, loss, tmp_path, write):
    write("train", "".join(f"__label__{label} {text}\n" for text, label in sorted(zip(*TRAIN, strict=True))))
    program = f"""
import fasttext
ngrams = dict(wordNgrams=3, minn=2, maxn=3, bucket=3000)
model = fasttext.train_supervised("train", dim=7, epoch=30, thread=12, loss={loss!r}, verbose=0, **ngrams)
model.save_model("m.bin"); model.quantize(cutoff=400, qnorm=True); model.save_model("m.ftz")"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    texts = [*TEST[0], "처음 보는\u3000낱말", ""]
    for name in ("m.bin", "m.ftz"):
        theirs = fasttext.load_model(str(tmp_path / name))
        natmal.load(tmp_path / name).save(tmp_path / "copy")
        ours, (labels, chances) = natmal.load(tmp_path / "copy"), theirs.predict(texts)
        np.testing.assert_allclose(
            ours.predict_proba(texts).max(axis=1), np.ravel(chances), atol=0.01 if loss == "ova" else 1e-4
        )
        assert (
            loss == "ova" or [[f"__label__{label}"] for label in ours.predict(texts)] == labels
        )  # its sigmoid table makes ties
        np.testing.assert_allclose(ours.wv[["최고", "최고다"]], [theirs["최고"], theirs["최고다"]], atol=1e-5)


def test_the_command_line(cli, write, tmp_path):
    for name, (texts, labels) in {"train.csv": TRAIN, "test.csv": TEST}.items():
        pd.DataFrame({"리뷰": texts, "label": labels}).to_csv(tmp_path / name, encoding="cp949")
    assert json.loads(
        cli("train", "classifier", "train.csv", "-o", "m", "--char-ngrams", "1-3", "--deterministic", "--json").stdout
    )["classes"] == sorted(CUES)
    assert json.loads(cli("eval", "m", "test.csv", "--json").stdout)["accuracy"] > 0.95
    assert "confusion" in cli("eval", "m", "test.csv").stdout and "linear" in cli("info", "m").stdout
    lines = [
        json.loads(line)
        for line in cli("predict", "m", "--json", "--explain", input="영화 최고\n\n정말 지루\n").stdout.splitlines()
    ]
    assert len(lines) == 3 and (lines[2]["predicted"], lines[2]["because"][0]) == ("나쁨", "지루")
    cli("predict", "m", write("new.tsv", "id\ttext\tnote\n-7\t=1+1 최고\ta,b\n"), "-o", "out.csv")
    header, row = csv.reader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert header == ["id", "text", "note", "predicted", "probability"] and row[:4] == [
        "-7",
        "'=1+1 최고",
        "a,b",
        "좋음",
    ]
    assert (lines[1]["predicted"], lines[1]["probability"]) == (None, None)


def test_a_missing_torch_names_the_extra(python):
    program = "import sys; sys.modules['torch'] = None; from natmal.cli import main; main()"
    run = python(
        "-c",
        program,
        "train",
        "classifier",
        "-",
        "-o",
        "m",
        "--model",
        "lstm",
        input="__label__a x\n__label__b y\n",
        status=1,
    )
    assert 'pip install "natmal[nn]"' in run.stderr
