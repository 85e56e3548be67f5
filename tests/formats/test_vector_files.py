import gzip
import io
import os
import pickle
from pathlib import Path
from unittest import mock

import gensim
import numpy as np
import pytest
import safetensors.numpy
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import natmal
from natmal import KeyedVectors, NatmalError
from natmal.formats import container
from natmal.formats.recognise import read_record


def made(keys, vectors):
    wv = KeyedVectors(np.shape(vectors)[1])
    wv.add_vectors(keys, vectors)
    return wv


def same(first, second):
    return first.index_to_key == second.index_to_key and np.array_equal(first.vectors, second.vectors)


@pytest.fixture(scope="module")
def large():
    return made([f"낱말{at}" for at in range(12_000)], np.random.default_rng(0).normal(0, 0.3, (12_000, 100)))


@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}], ids=str)
@pytest.mark.parametrize("name", ["v", "v.gz"])
def test_both_directions_with_gensim(large, options, name, tmp_path):
    wv, path = large.first(300 if name.endswith("gz") else 12_000), str(tmp_path / name)
    wv.save_word2vec_format(path, **options)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(
        path, binary="binary" in options, no_header="write_header" in options
    )
    theirs.save_word2vec_format(path, **options)
    assert same(theirs, wv) and same(natmal.load(path), wv)
    assert same(KeyedVectors.load_word2vec_format(path, limit=7), wv.first(7))


@given(arrays(np.float32, (4, 5), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)))
def test_the_kernels_write_and_read_any_number_exactly(vectors):
    stream = io.BytesIO()
    made(list("abcd"), vectors).save_word2vec_format(stream)
    numbers = [[float(each) for each in line.split()[1:]] for line in stream.getvalue().splitlines()[1:]]
    assert np.array(numbers, np.float32).tobytes() == vectors.tobytes()
    assert natmal.load(io.BytesIO(stream.getvalue())).vectors.tobytes() == vectors.tobytes()


@pytest.mark.parametrize("key", ["뉴 욕", "아이폰 15", "a\nb", " a", "", "a\tb", "a 0.5"])
@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}], ids=str)
def test_an_odd_key_comes_back_or_is_refused(key, options, tmp_path):
    wv, path = made(["가", key], [[1, 2], [3, 4]]), tmp_path / "v"
    wv.save(path)
    try:
        wv.save_word2vec_format(path, **options)
    except NatmalError:
        assert options or key != "뉴 욕"
    assert same(natmal.load(path), wv)


@pytest.mark.parametrize(
    "text",
    [
        "2 2\n가 1 2\n아이폰 15 1 2\n",
        "\ufeff2 2\r\n가 1.0 2.0 \r\n아이폰 15 1 2 \r\n\r\n",
        "가 1 2\n\n아이폰 15 +1 0.2E1",
        "2\t2\n가\t1\t2\n아이폰 15  1  2.00000000000000000000000\n",
        "1 2\n가 1 2\n아이폰 15 1 2\n",
        "3 2\n가 1 2\n가 9 9\n아이폰 15 1 2\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_as_it_is_found(write, text, encoding, caplog):
    wv = natmal.load(write("v", text.lstrip("\ufeff") if encoding == "utf-16" else text, encoding))
    assert same(wv, made(["가", "아이폰 15"], [[1, 2], [1, 2]]))
    assert ("repeated" in caplog.text) == ("9 9" in text)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("2 3\n가 1 2 3\n나 7\n", ValueError, "line 3"),
        ("2 3\n나 7\n가 1 2 3\n", ValueError, "line 2"),
        ("2 2\n가 1 2\n나 1 x\n", ValueError, "line 3"),
        ("1 2\n가 0.1 0.2 0.3\n", ValueError, "line 2"),
        ("3 2\n가 1 2\n", EOFError, "cut short"),
        ("999999999999 300\n", EOFError, "cut short"),
        ("2 2\r가 1 2\r나 3 4\r", ValueError, "CR alone"),
        ("그냥 글입니다\n", ValueError, "not a model"),
        ("", ValueError, "not a model"),
    ],
)
def test_bad_text(write, text, error, message):
    with pytest.raises(error, match=message):
        natmal.load(write("v", text))


@pytest.mark.parametrize("binary", [False, True])
def test_a_key_cut_within_a_character_stays_apart(write, binary):
    rows = [np.float32(row).tobytes() if binary else b"%d %d" % row for row in ((1, 2), (3, 4))]
    content = b"2 2\n%s %s\n%s %s\n" % ("한국".encode()[:-1], rows[0], "한".encode(), rows[1])
    wv = natmal.load(write("v", content))
    assert len(wv) == 2 and wv["한"].tolist() == [3, 4]
    wv.save(path := write("again", b""))
    assert same(natmal.load(path), wv)


def test_cp949_keys_need_their_encoding(write):
    path = write("v", "2 1\n영화 1\n배우 2\n", "cp949")
    with pytest.raises(NatmalError, match="cp949"):
        natmal.load(path)
    assert natmal.load(path, encoding="cp949").index_to_key == ["영화", "배우"]


def test_projector_files(tmp_path):
    vectors, labels = made(["가\t나", " "], [[1, 2.5], [3, 4]]).save_projector_format(tmp_path / "p.tsv")
    assert np.loadtxt(vectors, delimiter="\t").tolist() == [[1, 2.5], [3, 4]]
    assert labels.read_text(encoding="utf-8") == "가 나\n' '\n"


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
@pytest.mark.parametrize(("name", "sep_limit"), [("model.bin", 10**9), ("side.model", 0), ("side.gz", 0)])
def test_gensims_files_open_without_gensim(topics, kind, name, sep_limit, tmp_path, python):
    theirs = getattr(gensim.models, kind)(
        topics[:500], vector_size=8, hs=1, epochs=1, **({"bucket": 500} if kind == "FastText" else {})
    )
    theirs.save(str(tmp_path / name), sep_limit=sep_limit)
    theirs.wv.save(str(tmp_path / f"kv.{name}"), sep_limit=sep_limit)
    ours, words = (natmal.load(tmp_path / name), theirs.wv.index_to_key + (["unseen"] if kind == "FastText" else []))
    for wv in (ours.wv, natmal.load(tmp_path / f"kv.{name}")):
        np.testing.assert_allclose(wv[words], theirs.wv[words], atol=1e-6)
        assert wv.get_vecattr("t0w0", "count") == theirs.wv.get_vecattr("t0w0", "count")
    assert type(ours).__name__ == kind and ours.train(topics, total_examples=1, epochs=1)[0] > 0
    python("-c", f"import sys; sys.modules['gensim'] = None; import natmal; natmal.load({name!r})")
    for side in tmp_path.glob("*.np?"):
        side.unlink()
    if not sep_limit:
        with pytest.raises(NatmalError, match="npy, which is missing"):
            natmal.load(tmp_path / name)


@pytest.mark.parametrize("name", ["model-from-gensim-3.8.0.w2v", "compatible-hash-true.model"])
def test_gensim_3_files(name):
    stored = pickle.loads(Path(datapath(name)).read_bytes(), encoding="latin1").wv.__dict__
    np.testing.assert_allclose(natmal.load(datapath(name)).wv[stored["index2word"]], stored["vectors"], atol=1e-6)


def test_a_pickle_runs_nothing(write, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for protocol in (0, 2, 5):
        with pytest.raises(NatmalError, match="mkdir" if protocol else "not a model"):
            natmal.load(write("v.bin", pickle.dumps(Payload(), protocol)))
    assert not (tmp_path / "ran").exists()
    with pytest.raises(NatmalError, match="nested"):
        natmal.load(write("deep", b"\x80\x04})" + b"\x85" * 200_000 + b"Ns."))


def test_a_model_file_is_safetensors_with_a_version(tmp_path, monkeypatch):
    wv = made(["가", 7], [[1, 2], [3, 4]])
    wv.set_vecattr("가", "tag", "명사")
    wv.save(tmp_path / "m")
    assert np.array_equal(safetensors.numpy.load_file(tmp_path / "m")["vectors"], wv.vectors)
    assert same(loaded := natmal.load(tmp_path / "m"), wv) and loaded.get_vecattr("가", "tag") == "명사"
    monkeypatch.setattr(container, "FORMAT_VERSION", 0)
    with pytest.raises(NatmalError, match="Upgrade"):
        natmal.load(tmp_path / "m")


@given(st.lists(st.lists(st.sampled_from('가a",\\\n\0\x7f\udc80'), max_size=4).map("".join), unique=True, max_size=4))
def test_any_words_are_read_back(words):
    wv = natmal.KeyedVectors(1)
    wv.add_vectors(words, np.ones((len(words), 1)))
    with mock.patch("natmal.formats.container._ITEMS_AT_A_TIME", 3):
        wv.save(file := io.BytesIO())
    assert natmal.load(io.BytesIO(file.getvalue())).index_to_key == words


def test_a_large_file_is_saved_whole_even_as_python_exits(python, tmp_path):
    program = """
import atexit, natmal, numpy as np
wv = natmal.KeyedVectors(1000)
wv.add_vectors(list(range(2000)), np.arange(2e6).reshape(2000, 1000))
wv.save("early"), wv.save("early"), atexit.register(wv.save, "late")"""
    python("-c", program)
    for name in ("early", "late"):
        assert np.array_equal(safetensors.numpy.load_file(tmp_path / name)["vectors"].ravel(), np.arange(2e6))


@pytest.mark.skipif(os.name == "nt", reason="needs resource limits")
def test_a_failed_save_leaves_the_earlier_file(python, write, tmp_path):
    write("m", "earlier")
    program = """
import resource, natmal
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
wv = natmal.KeyedVectors(1000); wv["a"] = [0.123] * 1000
for save in (wv.save, wv.save_word2vec_format):
    try: save("m")
    except OSError: print("refused")"""
    assert python("-c", program).stdout.split() == ["refused"] * 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(os.name == "nt", reason="needs resource limits")
def test_cut_and_damaged_files_get_an_error_under_a_memory_cap(python, tmp_path):
    corpus = [["가나", "다라", "마"]] * 5
    model = natmal.FastText(corpus, vector_size=3, bucket=20, hs=1, tokenizer="auto")
    model.save(tmp_path / "fasttext.natmal")
    natmal.compress(model, tmp_path / "small.natmal")
    natmal.Phrases(corpus).save(tmp_path / "phrases.natmal")
    natmal.models.fasttext.save_facebook_model(model, tmp_path / "facebook.bin")
    (tmp_path / "old.bin").write_bytes(Path(datapath("lee_fasttext.bin")).read_bytes())
    model.wv.save_word2vec_format(tmp_path / "binary.bin", binary=True)
    model.wv.save_word2vec_format(tmp_path / "text.vec")
    (tmp_path / "text.gz").write_bytes(gzip.compress((tmp_path / "text.vec").read_bytes()))
    gensim.models.Word2Vec(corpus, vector_size=3, hs=1).save(str(tmp_path / "gensim.model"))
    gensim.models.FastText(corpus, vector_size=3, bucket=9).wv.save(str(tmp_path / "gensim.kv"))
    fuzzer = Path(__file__).parents[1] / "helpers" / "fuzz_loading.py"
    assert python(fuzzer, *sorted(tmp_path.iterdir())).stdout == "10 files\n"


def first_letter(word):
    return ord(word[0])


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_gensim_models_with_numpy_keys_and_their_own_hash(topics, protocol, tmp_path):
    theirs = gensim.models.Word2Vec(
        [list(row) for row in np.array(topics[:300])], vector_size=4, epochs=1, hs=1, hashfxn=first_letter
    )
    theirs.wv.set_vecattr("t0w0", "weight", 0.5)
    theirs.save(str(tmp_path / "m"), pickle_protocol=protocol)
    ours = natmal.load(tmp_path / "m").wv
    assert same(ours, theirs.wv) and ours.get_vecattr("t0w0", "weight") == 0.5


def test_gensims_phrases_with_their_own_scorer_open_only_when_frozen(topics, tmp_path):
    theirs = gensim.models.Phrases(topics[:300], threshold=2, scoring=plain_count)
    theirs.freeze().save(str(tmp_path / "frozen"))
    assert natmal.load(tmp_path / "frozen").phrasegrams == theirs.export_phrases()
    theirs.save(str(tmp_path / "whole"))
    with pytest.raises(NatmalError, match="plain_count"):
        natmal.load(tmp_path / "whole")


def plain_count(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count


def test_the_record_of_a_gensim_doc2vec(topics, tmp_path):
    tagged = [gensim.models.doc2vec.TaggedDocument(words, [at, f"topic{at % 10}"]) for at, words in enumerate(topics)]
    theirs = gensim.models.Doc2Vec(tagged[:50], vector_size=4, epochs=1, min_count=1)
    theirs.save(str(tmp_path / "m"), sep_limit=0)
    record = read_record(tmp_path / "m")
    assert record.kind == "doc2vec" and np.array_equal(record.arrays["syn1neg"], theirs.syn1neg)
    assert same(KeyedVectors.from_record(record.part("dv")), theirs.dv)
    assert same(KeyedVectors.load(tmp_path / "m"), theirs.wv)


def test_a_pickle_of_natmals_own_model_says_what_to_do(write, topics):
    path = write("m.pkl", pickle.dumps(natmal.Word2Vec(topics[:100], vector_size=4, epochs=1)))
    with pytest.raises(NatmalError, match="pickle.load"):
        natmal.Word2Vec.load(path)


def test_a_few_keys_in_another_encoding_keep_their_bytes(write, caplog):
    rows = "".join(f"{word} 1 2\n" for word in [*map("w{}".format, range(100)), "café", "naïve"])
    wv = natmal.load(write("v.vec", rows, "latin-1"))
    assert wv.index_to_key[-1].encode(errors="surrogateescape") == b"na\xefve" and "keep their bytes" in caplog.text


def test_the_home_folder_is_expanded(topics, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    gensim.models.Word2Vec(topics[:100], vector_size=4, epochs=1).save(str(tmp_path / "m"), sep_limit=0)
    assert natmal.compress(natmal.load("~/m"), "~/small")["bytes"] == (tmp_path / "small").stat().st_size
