"""Classifiers that are trained, quantized, tuned and exported here, opened in the fasttext package."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import natmal
from natmal import fasttext as ours
from natmal.cli.commands import app
from natmal.fasttext import supervised
from natmal.fasttext.distilling import export_classifier

UNSEEN = ["", "뷁 t3w0", "t1w1 처음보는말 t2w2 T2W2"]


@pytest.fixture
def lines(topics):
    return [f"__label__{words[0][1]} {' '.join(words)}" for words in topics[:400]]


@pytest.fixture
def train(write, lines):
    return write("train.txt", "\n".join(lines[:300]) + "\n")


@pytest.fixture
def test(write, lines):
    return write("test.txt", "\n".join(lines[300:]) + "\n")


@pytest.fixture
def opened_in_the_package(fasttext, lines, tmp_path):
    def check(model):
        model.save_model(tmp_path / "model")
        theirs, again = fasttext.load_model(str(tmp_path / "model")), ours.load_model(tmp_path / "model")
        assert (theirs.words, theirs.labels, theirs.is_quantized()) == (model.words, model.labels, model.is_quantized())
        for line in lines[300:310] + UNSEEN:
            expected = {label: value for value, label in theirs.f.predict(line + "\n", -1, 0.01, "strict")}
            for each in (model, again):
                assert dict(zip(*each.predict(line, -1, 0.01), strict=True)) == pytest.approx(expected, rel=0.04)
                np.testing.assert_allclose(each.get_sentence_vector(line), theirs.get_sentence_vector(line), atol=1e-5)
        return theirs

    return check


@pytest.mark.parametrize("loss", ["softmax", "ova", "hs", "ns"])
def test_the_package_opens_what_each_loss_trains(train, test, loss, opened_in_the_package):
    model = ours.train_supervised(
        train, lr=1.0, dim=13, epoch=60, wordNgrams=2, minn=3, maxn=4, bucket=30_000, loss=loss
    )
    assert model.test(test) == opened_in_the_package(model).test(str(test)) == (100, 1.0, 1.0)


def test_the_dictionary_is_counted_as_in_the_package(write):
    text = "#a 좋다 Good good\n\n좋다 #b #a good\n이름만 없다\n#rare 좋다\u3000정말 __label__x __label__x\n#b 좋다"
    model = ours.train_supervised(write("train.txt", text, "utf-16"), label="#", minCount=2, minCountLabel=2, dim=3)
    words, counts = model.get_words(include_freq=True)
    assert (words, counts.tolist()) == (["</s>", "좋다", "good", "__label__x"], [6, 3, 2, 2])
    assert model.labels == ["#a", "#b"] and model.get_input_matrix().shape == (4, 3)
    assert model.test(write("test.txt", "#a 좋다\n#rare 좋다\n", "cp949"))[0] == 1
    assert sum(model.predict("좋다", k=2)[1]) == pytest.approx(1, abs=1e-3)  # though a line has two labels


def test_one_thread_and_a_seed_give_one_model(train):
    first, same, other = (ours.train_supervised(train, thread=1, seed=seed).get_input_matrix() for seed in (1, 1, 2))
    assert np.array_equal(first, same) and not np.allclose(first, other)


def test_pretrained_vectors_start_their_words_and_join_the_dictionary(train, write):
    path = write("words.vec", "2 3\nt0w0 1 2 3\n새말 4 5 6\n")
    model = ours.train_supervised(train, dim=3, lr=0, pretrainedVectors=path)
    assert model["t0w0"].tolist() == [1, 2, 3] and model["새말"].tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    "options",
    [{}, {"qnorm": True, "dsub": 4, "qout": True}, {"cutoff": 300}, {"cutoff": 300, "retrain": True, "qnorm": True}],
)
def test_the_package_opens_a_quantized_model(train, test, options, opened_in_the_package):
    model = ours.train_supervised(train, lr=1.0, dim=13, epoch=40, wordNgrams=2, bucket=9000, loss="hs")
    model.quantize(train, **options)
    assert opened_in_the_package(model).test(str(test))[1] > 0.95
    assert len(model.get_input_matrix()) == options.get("cutoff", len(model.words) + 9000)


@pytest.mark.parametrize("k", [-1, 1])
def test_the_meter_is_the_packages(train, test, k, opened_in_the_package):
    model = ours.train_supervised(train, dim=5, lr=0.3, epoch=4, thread=1)
    mine, theirs = model.get_meter(test, k), opened_in_the_package(model).get_meter(str(test), k)
    for number, label in enumerate(model.labels):  # the package's own wrappers of these fail under NumPy 2
        np.testing.assert_allclose(
            np.sort(mine.score_vs_true(label)).T, np.sort(theirs.m.scoreVsTrue(number), 0), atol=1e-5
        )
        expected = np.reshape(theirs.m.precisionRecallCurveLabel(number), (-1, 2))
        np.testing.assert_allclose(np.transpose(mine.precision_recall_curve(label)), expected)
    for label in (None, model.labels[0]):
        assert mine.precision_at_recall(0.3, label) == pytest.approx(theirs.precision_at_recall(0.3, label))
        assert mine.recall_at_precision(0.4, label) == pytest.approx(theirs.recall_at_precision(0.4, label))


@pytest.mark.parametrize(
    "options",
    [{}, {"autotuneMetric": "precisionAtRecall:90"}, {"autotuneMetric": "f1:__label__1", "autotuneModelSize": "20K"}],
)
def test_autotuning_improves_on_the_defaults(train, test, options, monkeypatch, tmp_path):
    ticks = iter(range(10**9))  # a clock that counts its readings, so that every machine makes the same trials
    for module in ("fasttext.autotune", "training.supervised"):
        monkeypatch.setattr(f"natmal.{module}.time", type("Clock", (), {"monotonic": lambda: next(ticks)}))
    fixed = {"dim": 6, "thread": 1, "bucket": 5000}
    model = ours.train_supervised(train, autotuneValidationFile=test, autotuneDuration=400, **fixed, **options)
    assert model.dim == 6 and model.test(test)[1] > ours.train_supervised(train, **fixed).test(test)[1]
    if "autotuneModelSize" in options:
        model.save_model(tmp_path / "m.ftz")
        assert model.is_quantized() and (tmp_path / "m.ftz").stat().st_size <= 20_000


def test_an_interrupt_ends_autotuning_with_the_best_model_so_far(train, test, monkeypatch):
    models = []

    def trained(*arguments, **options):
        if len(models) >= 3:
            raise KeyboardInterrupt
        models.append(supervised.trained(*arguments, **options))
        return models[-1]

    monkeypatch.setattr("natmal.fasttext.autotune.trained", trained)
    best = ours.train_supervised(train, autotuneValidationFile=test, dim=6, bucket=5000)
    assert best.test(test) == max(model.test(test) for model in models)
    with pytest.raises(KeyboardInterrupt):  # with no model to give
        ours.train_supervised(train, autotuneValidationFile=test)


def test_training_moves_just_the_rows_that_the_package_reads_for_a_line(write, opened_in_the_package):
    path = write("train.txt", "__label__a 가나다 rare 라\n__label__b 가나다 라\n")
    settings = {"dim": 4, "minn": 1, "maxn": 3, "wordNgrams": 3, "bucket": 4000, "minCount": 2, "thread": 1}
    before, after = (ours.train_supervised(path, lr=lr, **settings) for lr in (0, 1))
    moved = (before.get_input_matrix() != after.get_input_matrix()).any(axis=1)
    after.set_matrices(np.column_stack([moved, ~moved]), np.zeros((2, 2)))
    theirs = opened_in_the_package(after)
    for line in ("가나다 rare 라", "가나다 라"):
        assert theirs.get_sentence_vector(line).tolist() == pytest.approx([1, 0])
    assert np.array_equal(moved, before.get_input_matrix().any(axis=1))


def test_mistakes_name_their_cause(train, write):
    for options, message in [
        ({"dim": 0}, "dim must"),
        ({"lr": -1}, "lr must"),
        ({"label": "#"}, "no labels"),
        ({"minCountLabel": 999}, "minCountLabel"),
        ({"minCount": 99_999}, "minCount"),
        ({"wordNgrams": 2, "bucket": 0}, "bucket"),
        ({"pretrainedVectors": write("words.vec", "1 2\na 1 2\n")}, "2 dimensions"),
        ({"autotuneValidationFile": train, "autotuneMetric": "auc"}, "autotuneMetric"),
        ({"autotuneValidationFile": write("other.txt", "__label__other a\n")}, "none of the model's labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            ours.train_supervised(train, **options)
    with pytest.raises(ValueError, match="absent"):
        ours.train_supervised("absent.txt")
    with pytest.raises(RuntimeError, match="diverged"):
        ours.train_supervised(train, lr=1e30)


def test_the_small_names(train, tmp_path):
    ours.train_supervised(train, dim=3).save_model(tmp_path / "m.bin")
    model = ours.FastText._FastText(str(tmp_path / "m.bin"))
    assert isinstance(model, ours.FastText._FastText) and len(model.labels) == 10
    assert ours.util.find_nearest_neighbor(np.array([3.0, 1, 2]), np.eye(3), {0}) == 2


@pytest.mark.parametrize(("name", "scored"), [("m.bin", False), ("m.ftz", True)])
def test_export_teaches_a_classifier_that_the_package_runs(topics, write, fasttext, name, scored, tmp_path):
    texts, labels = [" ".join(words) for words in topics[:400]], [f"주제 {words[0][1]}" for words in topics[:400]]
    natmal.Classifier().fit(texts[:100], labels[:100]).save(tmp_path / "m.natmal")
    given = write("texts.txt", "\n".join([*texts[:300], "홍길동 010-2345-6789"]))
    rows = [f"{text},{label}" for text, label in zip(texts[300:], labels[300:], strict=True)]
    test = ["--eval", write("test.csv", "\n".join(["text,label", *rows]))] * scored
    command = ["export", tmp_path / "m.natmal", "-o", tmp_path / name, "--format", "fasttext", "--texts", given, *test]
    report = json.loads(CliRunner().invoke(app, [*map(str, command), "--json"], catch_exceptions=False).stdout)
    theirs = fasttext.load_model(str(tmp_path / name))
    found = [theirs.f.predict(text + "\n", 1, 0.0, "strict")[0][1] for text in texts[300:]]
    accuracy = np.mean(np.array(found) == [f"__label__{label.replace(' ', '_')}" for label in labels[300:]])
    assert accuracy > 0.95 and theirs.is_quantized() == scored
    assert report["accuracy_after"] == accuracy if scored else report["accuracy_given_up_at_most"] < 0.1
    assert not {"홍길동", "010-2345-6789"} & set(theirs.words)


def test_export_keeps_several_labels_for_a_text(topics, fasttext, tmp_path):
    pairs = list(zip(topics[:500], topics[500:1000], strict=True))
    texts = [" ".join(first + second) for first, second in pairs]
    labels = [sorted({f"주제{words[0][1]}" for words in pair}) for pair in pairs]
    teacher = natmal.Classifier().fit(texts[:200], labels[:200])
    report = export_classifier(teacher, texts[:400], tmp_path / "m.bin", (texts[400:], labels[400:]))
    theirs = fasttext.load_model(str(tmp_path / "m.bin"))
    found = [{label for _, label in theirs.f.predict(text + "\n", -1, 0.5, "strict")} for text in texts[400:]]
    wanted = [{f"__label__{label}" for label in row} for row in labels[400:]]
    f1 = 2 * sum(len(a & b) for a, b in zip(found, wanted, strict=True)) / sum(map(len, found + wanted))
    assert f1 > 0.9 and report["micro_f1_after"] == pytest.approx(f1)
