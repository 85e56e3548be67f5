import json
import os
import re

import gensim
import pytest

import natmal


@pytest.fixture(scope="module")
def model(tmp_path_factory, reviews):
    path = tmp_path_factory.mktemp("model") / "m.natmal"
    natmal.Word2Vec(reviews, tokenizer="auto", min_count=2, sg=1, epochs=60).save(path)
    return path


def test_start_up_and_queries_load_neither_numba_nor_torch(python, model):
    for arguments in (["-c", "import natmal"], ["-m", "natmal", "--help"], ["-m", "natmal", "similar", model, "음악"]):
        assert not re.search(r"\| +(numba|torch)$", python("-X", "importtime", *arguments).stderr, re.MULTILINE)


def test_demo(cli, write, reviews):
    run = cli("demo", "--json")
    near = {
        result["word"]: {each["word"] for each in result["neighbours"]} for result in json.loads(run.stdout)["similar"]
    }
    assert "model-written" in run.stderr and near["음악"] & {"노래", "피아노", "선율"} and "따분" in near["지루"]
    assert len(json.loads(run.stdout)["predictions"]) == 4
    assert "model-written" not in cli("demo", write("mine.txt", "\n".join(reviews[:30]))).stderr


@pytest.mark.parametrize(
    "options", [[], ["--model", "fasttext", "--cbow", "--loss", "hs"], ["--model", "glove", "--x-max", "5"]]
)
def test_train_then_info(cli, sample_file, options):
    run = cli("train", "vectors", sample_file, "-o", "m", "--dim", 12, "--epochs", 2, "--json", *options)
    trained, info = json.loads(run.stdout), json.loads(cli("info", "m", "--json").stdout)
    assert "the text column is 'text'" in run.stderr and len(trained["loss"]) == 2
    assert (info["words"], info["vector_size"], info["tokenizer"], info["history"]) == (
        trained["words"],
        12,
        "auto",
        trained["loss"],
    )
    assert info["kind"] == (options[1] if options else "word2vec") and "vector size" in cli("info", "m").stdout


def test_similar(cli, model, write):
    wv = natmal.load(model).wv
    results = json.loads(
        cli("similar", model, "음악", "-f", write("words.txt", "배우\n\n음악은\n", "cp949"), "-n", 3, "--json").stdout
    )
    assert [(each["word"], each["cosine"]) for each in results[1]["neighbours"]] == wv.most_similar("배우", topn=3)
    assert results[2]["parts"] == ["음악", "은"] and not results[2]["in_vocabulary"]
    assert "made from 음악 + 은" in cli("similar", model, "음악은").stdout
    run = cli("similar", model, "움악", "배우", status=1)
    assert "Close spellings: 음악" in run.stderr and run.stdout.startswith("배우\n")


def test_analogy_and_eval(cli, model, write):
    answers = json.loads(cli("analogy", model, "배우", "연기", "감독", "--json").stdout)["answers"]
    assert answers[0]["word"] == natmal.load(model).wv.most_similar(["연기", "감독"], ["배우"])[0][0]
    assert re.search(
        r"coverage +0\.5000", cli("eval", model, write("a.txt", ": s\n배우 연기 감독 연출\n가 나 다 뷁\n")).stdout
    )


def test_export_and_compress(cli, model, tmp_path):
    wv = natmal.load(model).wv
    for name, options in {"text": {}, "binary": {"binary": True}, "glove": {"no_header": True}}.items():
        cli("export", model, "-o", name, "--format", name)
        assert (gensim.models.KeyedVectors.load_word2vec_format(tmp_path / name, **options)["음악"] == wv["음악"]).all()
    cli("export", "binary", "-o", "f.bin", "--format", "fasttext")
    assert (gensim.models.fasttext.load_facebook_vectors(tmp_path / "f.bin")["음악"] == wv["음악"]).all()
    assert json.loads(cli("export", model, "-o", "p.tsv", "--json").stdout)["files"] == ["p.tsv", "p.labels.tsv"]
    report = json.loads(cli("compress", model, "-o", "small", "--json").stdout)
    assert report["times_smaller"] > 8 and report["mean_cosine"] > 0.95


def test_tokenize(cli, write, reviews, model):
    assert cli("tokenize", "-", "--keep-pos", "NN", input="text,label\n배우가 좋다,1\n,0\n").stdout == "배우\n\n"
    assert (
        cli("tokenize", "-", "--json", "--user-words", write("words", "갓띵작"), input="갓띵작은").stdout
        == '["갓띵작", "은"]\n'
    )
    texts = [*reviews, ""] * 80
    cut = natmal.load(model).tokenizer
    assert cli("tokenize", write("big.txt", "\n".join(texts) + "\n"), "--model", model).stdout.splitlines() == [
        " ".join(cut(text)) for text in texts
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train vectors missing.txt -o m", "No file at missing.txt"),
        ("train vectors a.txt -o no/such/m", "Cannot write"),
        ("train vectors a.txt -o a.txt", "would be lost"),
        ("train vectors words.txt --vectors a.txt -o a.txt", "would be lost"),
        ("train vectors a.txt -o m", "min_count=5"),
        ("train vectors a.txt -o m --tokenizer nori", "Choose one of"),
        ("train vectors a.txt -o m --tokenizer words --tags", "no option tags"),
        ("train vectors a.txt -o m --model glove --cbow --sample 0", "--cbow or --sample"),
        ("train vectors a.txt -o m --workers 0", "workers"),
        ("train vectors a.txt -o m --encoding nope", "Unknown encoding"),
        ("train vectors a.txt -o m --output=n", "--output is given twice"),
        ("train classifier a.txt -o m --suspects a.txt", "would be lost"),
        ("tokenize a.txt -o a.txt", "would be lost"),
        ("tokenize a.txt -o tokens.xlsx", "lines of text"),
        ("similar a.txt 말", "not a model"),
        ("info missing", "missing: No such file"),
        ("export a.txt -o v.bin", "--format"),
    ],
)
def test_errors_are_one_clear_line_and_lose_nothing(cli, write, tmp_path, sample_file, arguments, message):
    path = write("a.txt", "좋은 영화")
    run = cli(*arguments.replace("words.txt", str(sample_file)).split(), status=1)
    assert message in run.stderr and not run.stdout
    assert list(tmp_path.iterdir()) == [path] and path.read_text(encoding="utf-8") == "좋은 영화"


def test_only_word_vectors_are_trained_further_in_place(cli, model, sample_file, tmp_path):
    natmal.Classifier().fit(*natmal.datasets.sample()).save(tmp_path / "classifier.natmal")
    (tmp_path / "vectors.natmal").write_bytes(model.read_bytes())
    for name, status in (("classifier", 1), ("vectors", 0)):
        path = tmp_path / f"{name}.natmal"
        before = path.read_bytes()
        run = cli("train", "vectors", sample_file, "--vectors", path, "-o", path, status=status)
        assert ("would be lost" in run.stderr) == (path.read_bytes() == before) == bool(status)


def test_version_and_completion(cli):
    assert cli("--version").stdout == f"natmal {natmal.__version__}\n"
    asking = {"_NATMAL_COMPLETE": "complete_bash", "COMP_WORDS": "natmal train tagger --hi", "COMP_CWORD": "3"}
    assert cli(env=os.environ | asking).stdout.split() == ["--hidden-size"]
    assert "complete -o default" in cli(env=os.environ | {"_NATMAL_COMPLETE": "source_bash"}).stdout
