"""What every network task does with every kind of input, then what is particular to each."""

import inspect
import json
import pickle
import re
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import natmal
from natmal import Classifier, ImageClassifier, LanguageModel, NatmalError, Seq2Seq, Tagger
from natmal.nn import tagging
from natmal.nn.trainer import Trainer
from natmal.text import Mecab
from tests.helpers.toy_data import CUES, codes, frames, made, named, reviews, sentences, strip

SMALL = {"hidden_size": 32, "vector_size": 24, "learning_rate": 0.02, "workers": 1, "precision": "float32"}
TRAIN, TEST = reviews(200, 0), reviews(60, 1)
pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")


class Case(NamedTuple):
    model: object
    data: Callable
    odd: list  # empty, very long, and unlike anything in training


ODD_FRAMES = [np.zeros((0, 4)), frames([1, 2] * 2000), [[1, 2, 3, 4]]]
ODD_TEXTS = ["", "12 " * 2000, "처음 보는 \ud800 말"]
SAYINGS = [
    f"{digit} 다음은 {name}" for digit, name in enumerate("영일이삼사")
]  # a word of fewer texts would be spelled
CASES = {
    "tagger": Case(Tagger(epochs=4, **SMALL), sentences, [[], ["민수", "간다"] * 2000, ["처음", "\ud800", "x" * 999]]),
    "tagger without CRF": Case(
        Tagger("gru", epochs=4, crf=False, layers=2, inputs="character", **SMALL), sentences, [[], ["민수"] * 4000]
    ),
    "tagger of frames": Case(Tagger(epochs=4, **SMALL), made(lambda code: frames(code, 1), list), ODD_FRAMES),
    "classifier of frames": Case(Classifier("lstm", epochs=6, **SMALL), made(frames, max), ODD_FRAMES),
    "seq2seq": Case(
        Seq2Seq(epochs=16, validation=0, **SMALL), made(lambda code: "".join(map(str, code)), named), ODD_TEXTS
    ),
    "seq2seq without attention": Case(
        Seq2Seq(
            "gru",
            epochs=24,
            dropout=0,
            attention=False,
            beam=1,
            tokenizer="whitespace",
            target_tokenizer="jamo",
            **SMALL,
        ),
        made(named, lambda code: " ".join("abcd"[digit] for digit in code)),
        ODD_TEXTS,
    ),
    "seq2seq of frames": Case(Seq2Seq(epochs=16, validation=0, **SMALL), made(frames, named), ODD_FRAMES),
    "seq2seq of images": Case(
        Seq2Seq(epochs=16, validation=0, **SMALL),
        made(strip, named),
        [np.zeros((1, 1)), strip([1] * 2000), np.ones((50, 70, 4))],
    ),
    "language model": Case(
        LanguageModel(epochs=8, validation=0, dropout=0, layers=2, proj_size=16, tokenizer="whitespace", **SMALL),
        lambda count, seed: ([SAYINGS[at] for at in np.random.default_rng(seed).integers(5, size=count)], None),
        ODD_TEXTS,
    ),
    "images": Case(
        ImageClassifier(epochs=4, channels=(4, 8), image_size=16, augment=False, workers=1, learning_rate=0.02),
        made(strip, lambda code: len(set(code)) == 1),
        [np.zeros((1, 1)), strip([1] * 2000), np.ones((50, 70, 4))],
    ),
}


def results(model, rows):
    return model.predict_proba(rows).round(4).tolist() if hasattr(model, "predict_proba") else model.predict(rows)


def assert_same(ours, theirs):
    if ours and isinstance(ours[0], list) and ours[0] and isinstance(ours[0][0], float):
        np.testing.assert_allclose(ours, theirs, atol=2e-4)
    else:
        assert ours == theirs


@pytest.fixture(scope="module")
def trained():
    models = {}

    def trained(name):
        if name not in models:
            models[name] = clone(CASES[name].model).fit(*CASES[name].data(400, 0))
        return models[name]

    return trained


@pytest.mark.parametrize("name", CASES)
class TestEveryTask:
    def test_it_learns(self, trained, name):
        model, (rows, answers) = trained(name), CASES[name].data(60, 1)
        if isinstance(model, LanguageModel):
            assert model.predict([row[:1] for row in rows]) == rows and model.score(rows) > -1
        else:
            assert np.mean([guess == answer for guess, answer in zip(model.predict(rows), answers, strict=True)]) > 0.85
            assert model.score(rows, answers) > (85 if isinstance(model, Seq2Seq) else 0.85)

    def test_a_batch_changes_no_result(self, trained, name):
        model, rows = trained(name), [*CASES[name].data(12, 1)[0], *CASES[name].odd]
        assert_same(results(model, rows), [results(model, [row])[0] for row in rows])
        assert results(model, []) == []

    def test_it_is_saved_whole(self, trained, name, tmp_path):
        model, rows = trained(name), [*CASES[name].data(12, 1)[0], CASES[name].odd[-1]]
        model.save(tmp_path / "m")
        loaded = type(model).load(tmp_path / "m")
        assert results(loaded, rows) == results(model, rows) == results(pickle.loads(pickle.dumps(model)), rows)
        assert json.dumps(loaded.describe()) == json.dumps(model.describe())

    def test_a_resumed_run_ends_as_an_unbroken_one(self, name, tmp_path, monkeypatch):
        data, model = CASES[name].data(40, 0), clone(CASES[name].model).set_params(epochs=3, validation=0.2)
        model.set_params(device="cpu")  # a GPU adds its gradients in no fixed order
        model.fit(*data).save(tmp_path / "unbroken")
        train_epoch, epochs = Trainer._train_epoch, []

        def breaking_once(self, objective, epoch):
            epochs.append(epoch)
            if len(epochs) == 2:
                raise KeyboardInterrupt
            return train_epoch(self, objective, epoch)

        monkeypatch.setattr(Trainer, "_train_epoch", breaking_once)
        with pytest.raises(KeyboardInterrupt):
            model.set_params(checkpoint=tmp_path / "state", resume=True).fit(*data)
        model.fit(*data).save(tmp_path / "resumed")
        assert epochs == [0, 1, 1, 2] and (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
        with pytest.raises(NatmalError, match="other data or settings"):
            model.fit(*CASES[name].data(40, 1))

    def test_bad_calls_are_named(self, trained, name):
        rows, answers = CASES[name].data(30, 1)
        with pytest.raises(NatmalError, match="not trained"):
            CASES[name].model.predict(rows)
        with pytest.raises(NatmalError, match="Row 3"):
            trained(name).predict([*rows[:3], None])
        with pytest.raises(NatmalError, match="Row 29"):
            clone(CASES[name].model).fit([*rows[:-1], None], answers)
        with pytest.raises(NatmalError):
            clone(CASES[name].model).fit([], answers and [])
        with pytest.raises(NatmalError, match="list"):
            trained(name).predict("한 줄")


@pytest.mark.parametrize("name", ["tagger", "seq2seq", "language model"])
def test_scikit_learn_drives_it(name):
    model, data = clone(CASES[name].model).set_params(epochs=1), CASES[name].data(16, 0)
    assert np.isfinite(cross_val_score(model, *data, cv=2, error_score="raise")).all()
    search = GridSearchCV(model, {"hidden_size": [20, 24]}, cv=2, error_score="raise").fit(*data)
    assert search.best_estimator_.describe()["hidden_size"] == search.best_params_["hidden_size"]
    pipeline = make_pipeline(FunctionTransformer(list), model).fit(*data)
    assert pipeline.predict(data[0]) == model.predict(data[0]) and pipeline.score(*data) == model.score(*data)


@pytest.mark.parametrize("task", [Classifier, ImageClassifier, LanguageModel, Seq2Seq, Tagger])
def test_every_setting_is_in_the_docstring(task):
    for name in inspect.signature(task).parameters:
        assert re.search(rf"^    {name}: \S+ \S+", task.__doc__, re.MULTILINE), name


def test_a_setting_that_the_model_does_not_use_is_refused_or_noted(caplog, tmp_path):
    with pytest.raises(NatmalError, match="checkpoint=.* cannot be used by model='linear'"):
        Classifier(checkpoint=tmp_path / "state").fit(*TRAIN)
    assert not (tmp_path / "state").exists()
    data = made(lambda code: frames(code, 1), list)(9, 0)
    with pytest.raises(NatmalError, match="vectors='v.txt' cannot be used by a tagger of frames"):
        Tagger(vectors="v.txt").fit(*data)
    with pytest.raises(NatmalError, match="language_model='lm' cannot be used by a classifier of frames"):
        Classifier("lstm", language_model="lm").fit(*made(frames, max)(9, 0))

    Tagger("gru", nonlinearity="relu", inputs="word", epochs=1, **SMALL).fit(*data)
    assert caplog.messages[-2:] == ["Not used by model='gru': nonlinearity", "Not used by a tagger of frames: inputs"]
    caplog.clear()
    Tagger("rnn", nonlinearity="relu", epochs=1, **SMALL).fit(*data)
    assert not caplog.messages


@pytest.mark.parametrize("tokenizer", ["whitespace", Mecab(tags=True), str.split], ids=["name", "object", "function"])
def test_saving_keeps_the_settings(tokenizer, tmp_path):
    texts, labels = ["좋은 영화", "나쁜 영화"] * 4, [1, 0] * 4
    options = SMALL | {"workers": -1, "epochs": 1, "tokenizer": tokenizer}
    for model in (
        Classifier("cnn", class_weight={0: 3.0}, vectors="random", **options).fit(texts, labels),
        Seq2Seq(target_tokenizer="syllable", **options).fit(texts, texts),
    ):
        model.save(tmp_path / "m")
        loaded = natmal.load(tmp_path / "m", tokenizer if tokenizer is str.split else None)
        assert loaded.get_params() == model.get_params()


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    options = SMALL | {"epochs": 1, "tokenizer": "whitespace"}
    LanguageModel(**options).fit(TRAIN[0]).save("~/lm")
    Classifier("lstm", language_model="~/lm", epochs=1).fit(*TRAIN)
    Classifier("cnn", checkpoint="~/state", **options).fit(*TRAIN)
    assert {each.name for each in (tmp_path / "home/state").iterdir()} == {"cnn.checkpoint", "vectors.natmal"}
    Tagger(vectors="~/state/vectors.natmal", **options).fit(*sentences(9, 0))
    assert [each.name for each in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize(
    "fit",
    [
        lambda texts, options: LanguageModel(**options).fit(texts),
        lambda texts, options: Seq2Seq(target_tokenizer="whitespace", **options).fit(texts, texts),
        lambda texts, options: Tagger(inputs="word", **options).fit(
            [text.split() for text in texts], [[at % 2 for at in range(len(text.split()))] for text in texts]
        ),
    ],
    ids=["language model", "seq2seq", "tagger"],
)
def test_a_word_that_was_left_out_leaves_no_trace(fit, tmp_path):
    options = SMALL | {"epochs": 1, "tokenizer": "whitespace", "device": "cpu", "validation": 0, "batch_size": 200}
    texts = [" ".join(TRAIN[0][at : at + 20]) for at in range(150)]
    for number in ("01012345678", "01087654321"):
        model = fit([*texts, f"전화 {number}"], options)
        model.save(tmp_path / number)
        assert number.encode() not in pickle.dumps(model)
    assert (tmp_path / "01012345678").read_bytes() == (tmp_path / "01087654321").read_bytes()


@pytest.mark.parametrize(
    ("name", "score"), [("tagger", "entity_f1"), ("seq2seq", "chrf"), ("language model", "perplexity")]
)
def test_the_summary_scores_rows_whose_copies_were_not_trained_on(name, score, monkeypatch):
    (rows, answers), scored = CASES[name].data(60, 0), []
    model = clone(CASES[name].model).set_params(epochs=1, validation=None)
    evaluate = type(model).evaluate
    monkeypatch.setattr(type(model), "evaluate", lambda self, *data: scored.extend(data[0]) or evaluate(self, *data))
    assert model.fit(rows * 2, answers and answers * 2).describe()[f"validation_{score}"] >= 0
    assert 0 < len(scored) < len(rows) and all(scored.count(row) == 2 * rows.count(row) for row in scored)


def test_a_long_line_is_tagged_in_windows_of_bounded_size(trained, monkeypatch):
    tagger, line = trained("tagger"), [word for row in sentences(300, 2)[0] for word in row]
    whole, steps = tagger.predict([line, [], line[:9]]), []
    monkeypatch.setattr(tagging, "WINDOW", 100)
    monkeypatch.setattr(tagging, "CONTEXT", 50)
    forward = tagging.SequenceTagger.forward

    def watched(network, *batch):
        steps.append(batch[0].shape[1])
        return forward(network, *batch)

    monkeypatch.setattr(tagging.SequenceTagger, "forward", watched)
    assert tagger.predict([line, [], line[:9]]) == whole and max(steps) == 200


def test_raw_text_is_tagged_as_the_corpus_was_cut(trained):
    assert trained("tagger").tag("민수 오늘 서울 간다") == [
        ("민수", "B-PS"),
        ("오늘", "O"),
        ("서울", "B-LC"),
        ("간다", "O"),
    ]
    assert trained("tagger").entities("간다  경기 수원 오늘 지은") == [
        {"text": "경기 수원", "type": "LC", "start": 4, "end": 9},
        {"text": "지은", "type": "PS", "start": 13, "end": 15},
    ]
    words, tags = sentences(200, 0)
    letters = [[*" ".join(row)] for row in words]

    def spelled_out(word, tag):
        """With the space before it."""
        return [tag if tag[0] == "I" else "O", tag, *[tag.replace("B-", "I-")] * (len(word) - 1)]

    by_letter = [[tag for each in map(spelled_out, *row) for tag in each][1:] for row in zip(words, tags, strict=True)]
    tagger = Tagger(epochs=5, **SMALL).fit(letters, by_letter)
    assert [each["text"] for each in tagger.entities("오늘 김 철수 부산 간다")] == ["김 철수", "부산"]


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        ([["나는", "학교에", "갔다", "."]], ["집에", "간다", "!"]),
        ([["나는", "학교에", "갔다."]], ["집에", "간다!"]),
        ([["나", "는", "학교", "에", "간다", "."]], ["집", "에", "간다", "!"]),
        ([["나", "는", "집", "."]], ["집", "에", "간", "다", "!"]),
    ],
)
def test_the_unit_of_a_corpus_is_recognised(corpus, expected):
    tags = [[at % 2 for at in range(len(corpus[0]))]]
    assert Tagger(epochs=1, **SMALL).fit(corpus, tags).tokens("집에 간다!") == expected


def test_a_tagger_learns_unseen_words_from_their_vectors(tmp_path):
    rng, words = np.random.default_rng(0), [f"w{number}" for number in range(300)]
    vectors, kinds = natmal.KeyedVectors(8), rng.integers(2, size=300)
    vectors.add_vectors(words, rng.normal(size=(300, 8)) + 4 * kinds[:, None])
    vectors.save_word2vec_format(tmp_path / "v.txt")
    rows = rng.integers(200, size=(100, 5))
    tagger = Tagger(vectors=tmp_path / "v.txt", inputs="word", epochs=8, **SMALL)
    tagger.fit([[words[at] for at in row] for row in rows], kinds[rows]).save(tmp_path / "m")
    assert natmal.load(tmp_path / "m").score([words[200:]], [kinds[200:]]) > 0.9


@pytest.fixture(scope="module")
def writer():
    texts = [f"이 영화 {cue}" for cues in CUES.values() for cue in cues] * 40
    return LanguageModel(epochs=12, validation=0, **SMALL).fit(texts, [label for label in CUES for _ in range(3)] * 40)


def test_generation_follows_the_label_the_prompt_and_the_seed(writer):
    texts = writer.generate(label="나쁨", count=40, seed=1)
    assert sum(text in {f"이 영화 {cue}" for cue in CUES["나쁨"]} for text in texts) > 35 and len(set(texts)) > 2
    assert writer.generate(label="나쁨", count=5, seed=1) == texts[:5]
    assert all(text.startswith("이 영화 ") for text in writer.generate("이 영화", count=9, seed=0))
    assert len({*writer.generate(count=20, top_k=1), *writer.generate(temperature=0), *writer.predict([""])}) == 1
    assert len(set(writer.generate(count=40, temperature=5, top_k=0, seed=0))) > 20
    with mock.patch.object(type(writer._vocabulary), "decode", lambda self, numbers, prompt: numbers):
        assert len(writer.generate(max_tokens=2, temperature=0)[0]) == 2  # the text might be cut into other tokens
    with pytest.raises(NatmalError, match="no label 7"):
        writer.generate(label=7)


def test_perplexity_is_what_sampling_draws_from(writer):
    text, draws = "이 영화 최고", 4000
    probability = writer.perplexity([text], ["좋음"]) ** -(len(writer.tokens([text])[0]) + 1)
    drawn = writer.generate(label="좋음", count=draws, temperature=1, top_k=0, seed=0)
    assert drawn.count(text) / draws == pytest.approx(probability, abs=0.03) and probability > 0.15
    long = " ".join([text] * 700)
    assert writer.evaluate([long, ""])["tokens"] == len(writer.tokens([long])[0]) + 2


def test_a_language_model_starts_a_classifier(tmp_path):
    writer = LanguageModel(epochs=2, tokenizer="whitespace", **SMALL).fit(TRAIN[0])
    writer.save(tmp_path / "lm")
    barely = Classifier("lstm", language_model=tmp_path / "lm", epochs=1, learning_rate=1e-9).fit(*TRAIN)
    ours, theirs = barely._members[0].network.encoder[0].state_dict(), writer.network_.decoder.state_dict()
    assert all(np.allclose(ours[name], theirs[name], atol=1e-6) for name in theirs)
    Classifier("lstm", language_model=writer, epochs=10, learning_rate=0.02).fit(*TRAIN).save(tmp_path / "m")
    assert natmal.load(tmp_path / "m").score(*TEST) > 0.95
    with pytest.raises(NatmalError, match="model='lstm'"):
        Classifier("cnn", language_model=writer).fit(*TRAIN)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([np.ones((2, 3)), np.ones((2, 4))], "Row 1.*4 features"),
        ([np.ones((2, 3)), np.full((2, 3), np.nan)], "missing"),
    ],
)
def test_bad_frames_are_named(rows, message):
    with pytest.raises(NatmalError, match=message):
        Classifier("gru").fit(rows, [0, 1])
    with pytest.raises(NatmalError, match="linear model does not take frames"):
        Classifier().fit(rows[:1] * 2, [0, 1])


def test_the_command_line(cli, write, tmp_path):
    quick = "--hidden-size", 32, "--dim", 24, "--rate", 0.02, "--workers", 1, "--json"
    lines = ("\n".join(map(" ".join, zip(*row, strict=True))) for row in zip(*sentences(200, 0), strict=True))
    cli("train", "tagger", write("ner.txt", "\n\n".join(lines), "cp949"), "-o", "tagger", "--epochs", 4, *quick)
    assert json.loads(cli("eval", "tagger", "ner.txt", "--json").stdout)["entity_f1"] > 0.95
    assert cli("predict", "tagger", input="민수 서울 오늘 간다\n").stdout.splitlines()[1].split("\t")[2:] == [
        "B-PS B-LC O O",
        "민수/PS, 서울/LC",
    ]
    for number, code in enumerate(codes(400, 0)):
        np.save(tmp_path / f"{number}.npy", frames(code))
    write(
        "frames.csv", "file,caption\n" + "".join(f"{at}.npy,{named(code)}\n" for at, code in enumerate(codes(400, 0)))
    )
    cli("train", "seq2seq", "frames.csv", "-o", "reader", "--epochs", 14, *quick)
    assert json.loads(cli("eval", "reader", "frames.csv", "--beam", 1, "--json").stdout)["exact"] > 0.85
    assert json.loads(cli("predict", "reader", "0.npy", "--json").stdout)["predicted"] == named(codes(1, 0)[0])

    write("labelled.csv", "text,label\n" + "좋은 영화,1\n나쁜 배우,0\n" * 100)
    cli("train", "lm", "labelled.csv", "-o", "writer", "--label-column", "label", "--epochs", 8, *quick)
    assert cli("generate", "writer", "--label", 0, "-n", 2, "--top-k", 1).stdout == "나쁜 배우\n" * 2
    assert "holds a Tagger" in cli("generate", "tagger", status=1).stderr
