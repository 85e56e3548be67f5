"""One contract for every task and every kind of input, then what is particular to each."""

import json
import pickle
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from sklearn.base import clone
from test_classifier import CUES, TEST, TRAIN

import natmal
from natmal import Classifier, ImageClassifier, LanguageModel, NatmalError, Seq2Seq, Tagger
from natmal.nn.trainer import Trainer

SMALL = {"hidden_size": 32, "vector_size": 24, "learning_rate": 0.02, "workers": 1, "precision": "float32"}
NAMES = "영일이삼"
PEOPLE, PLACES = ["민수", "지은", "김 철수"], ["서울", "부산", "경기 수원"]
pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")


def codes(count, seed):
    rng = np.random.default_rng(seed)
    return [rng.integers(4, size=rng.integers(1, 5)).tolist() for _ in range(count)]


def named(code):
    return " ".join(NAMES[digit] for digit in code)


def frames(code, steps=2):
    return np.eye(4)[code].repeat(steps, axis=0) * 50 + 1000


def strip(code):
    """Each digit is a bar at its own height."""
    return (np.eye(4)[code].T.repeat(4, axis=0).repeat(8, axis=1) * 255).astype(np.uint8)


def sentences(count, seed):
    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        parts = [(rng.choice(PEOPLE), "PS"), (rng.choice(PLACES), "LC"), ("간다", ""), ("오늘", "")]
        words = [(word, at, kind) for name, kind in rng.permutation(parts) for at, word in enumerate(name.split())]
        rows.append([(str(word), f"{'BI'[at]}-{kind}" if kind else "O") for word, at, kind in words])
    return [[word for word, _ in row] for row in rows], [[tag for _, tag in row] for row in rows]


def made(source, answer):
    return lambda count, seed: ([*map(source, codes(count, seed))], [*map(answer, codes(count, seed))])


class Case(NamedTuple):
    model: object
    data: Callable
    odd: list  # empty, very long, and unlike anything in training


ODD_FRAMES = [np.zeros((0, 4)), frames([1, 2] * 2000), [[1, 2, 3, 4]]]
ODD_TEXTS = ["", "12 " * 2000, "처음 보는 \ud800 말"]
CASES = {
    "tagger": Case(Tagger(epochs=4, **SMALL), sentences, [[], ["민수", "간다"] * 2000, ["처음", "\ud800", "x" * 999]]),
    "tagger without CRF": Case(
        Tagger("gru", epochs=4, crf=False, layers=2, inputs="character", **SMALL), sentences, [[], ["민수"] * 4000]
    ),
    "tagger of frames": Case(Tagger(epochs=4, **SMALL), made(lambda code: frames(code, 1), list), ODD_FRAMES),
    "classifier of frames": Case(Classifier("lstm", epochs=6, **SMALL), made(frames, max), ODD_FRAMES),
    "seq2seq": Case(Seq2Seq(epochs=16, **SMALL), made(lambda code: "".join(map(str, code)), named), ODD_TEXTS),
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
    "seq2seq of frames": Case(Seq2Seq(epochs=16, **SMALL), made(frames, named), ODD_FRAMES),
    "seq2seq of images": Case(
        Seq2Seq(epochs=16, **SMALL), made(strip, named), [np.zeros((1, 1)), strip([1] * 2000), np.ones((50, 70, 4))]
    ),
    "language model": Case(
        LanguageModel(epochs=8, dropout=0, layers=2, proj_size=16, tokenizer="whitespace", **SMALL),
        lambda count, seed: ([f"{code[0]} 다음은 {NAMES[code[0]]}" for code in codes(count, seed)], None),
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
class TestContract:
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
    return LanguageModel(epochs=12, **SMALL).fit(texts, [label for label in CUES for _ in range(3)] * 40)


def test_generation_follows_the_label_the_prompt_and_the_seed(writer):
    texts = writer.generate(label="나쁨", count=40, seed=1)
    assert sum(text in {f"이 영화 {cue}" for cue in CUES["나쁨"]} for text in texts) > 35 and len(set(texts)) > 2
    assert writer.generate(label="나쁨", count=5, seed=1) == texts[:5]
    assert all(text.startswith("이 영화 ") for text in writer.generate("이 영화", count=9, seed=0))
    assert len({*writer.generate(count=20, top_k=1), *writer.generate(temperature=0), *writer.predict([""])}) == 1
    assert len(set(writer.generate(count=40, temperature=5, top_k=0, seed=0))) > 20
    assert len(writer.tokens(writer.generate(max_tokens=2, temperature=0))[0]) == 2
    with pytest.raises(NatmalError, match="no label 7"):
        writer.generate(label=7)


def test_perplexity_is_what_sampling_draws_from(writer):
    text, draws = "이 영화 최고", 4000
    chance = writer.perplexity([text], ["좋음"]) ** -(len(writer.tokens([text])[0]) + 1)
    drawn = writer.generate(label="좋음", count=draws, temperature=1, top_k=0, seed=0)
    assert drawn.count(text) / draws == pytest.approx(chance, abs=0.03) and chance > 0.15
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
    with pytest.raises(NatmalError, match="linear model takes neither"):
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
    assert "not a language model" in cli("generate", "tagger", status=1).stderr
