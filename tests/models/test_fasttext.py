import copy
import subprocess
import sys

import gensim
import numpy as np
import pytest
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import natmal
from natmal import FastText
from natmal.models.fasttext import (
    ft_hash_bytes,
    ft_ngram_hashes,
    load_facebook_model,
    load_facebook_vectors,
    save_facebook_model,
)
from natmal.vocab.layout import Layout
from natmal.vocab.subwords import Ngrams

UNSEEN = ["사랑해요", "재밋었어욬", "배우님", "x", "👍🏻", ""]


@pytest.fixture(scope="module")
def sentences(reviews):
    return [review.split() for review in reviews]


@pytest.fixture(scope="module")
def facebook(tmp_path_factory, reviews, fasttext):
    """Files from the real package. Each is trained in a process of its own, with all its matrix initialised."""
    folder = tmp_path_factory.mktemp("facebook")
    (folder / "text").write_text("\n".join(reviews), encoding="utf-8")
    for loss in ("ns", "hs"):
        options = f"dim=12, minCount=1, minn=1, maxn=4, bucket=5000, thread=12, verbose=0, loss={loss!r}"
        program = f"import fasttext; fasttext.train_unsupervised('text', {options}).save_model('{loss}.bin')"
        subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
    return folder


def test_published_hashes():
    expected = {"a": 3826002220, "한": 2905922129, "\u1112\u1161\u11ab": 773329353, "<한국어>": 1125127197}
    assert {text: ft_hash_bytes(text.encode()) for text in expected} == expected
    assert ft_ngram_hashes("한국어", 3, 6, 2_000_000)[::2] == [
        1124397,
        1127197,
        ft_hash_bytes("한국어>".encode()) % 2_000_000,
    ]


@given(
    st.lists(st.text("a가é👍<", max_size=9), min_size=1, max_size=5),
    st.integers(1, 4),
    st.integers(1, 6),
    st.booleans(),
)
def test_hashes_match_gensim_interpreted_and_compiled(words, min_n, max_n, many):
    words = words * (1000 if many else 1)
    starts, buckets = Ngrams(min_n, max_n, 2_000_000).buckets(words)
    for at in range(-min(len(words), 5), 0):
        expected = gensim.models.fasttext.ft_ngram_hashes(words[at], min_n, max_n, 2_000_000)
        assert buckets[starts[at - 1] : starts[len(words) + at + 1]].tolist() == expected


@given(
    st.lists(st.text("ab가", min_size=1, max_size=5), min_size=1, max_size=12, unique=True),
    st.integers(0, 12),
    st.integers(1, 300),
)
def test_only_ngrams_of_one_word_share_its_row_and_growing_changes_no_bucket(words, split, bucket):
    ngrams = Ngrams(2, 3, bucket)
    old, _ = Layout.empty(ngrams).extended(words[:split])
    new, origins = old.extended(words)
    starts, buckets = ngrams.buckets(words)
    assert np.array_equal(origins[new.rows_of(old.buckets)], old.rows)
    for at in range(len(words)):
        for each, row in zip(own := buckets[starts[at] : starts[at + 1]], new.rows_of(own), strict=True):
            assert row == at if np.count_nonzero(buckets == each) == 1 else row >= len(words)


@pytest.mark.parametrize("loss", ["ns", "hs"])
def test_facebooks_files_give_facebooks_vectors_and_the_same_bytes_back(facebook, fasttext, loss, tmp_path):
    path = facebook / f"{loss}.bin"
    theirs, ours = fasttext.load_model(str(path)), natmal.load(path)
    words = theirs.words + UNSEEN
    expected = [theirs.get_word_vector(word) for word in words]
    np.testing.assert_allclose(ours.wv[words], expected, atol=1e-6)
    np.testing.assert_allclose([ours.wv[word] for word in words], expected, atol=1e-6)
    np.testing.assert_allclose(
        ours.wv.get_sentence_vector(["정말", "배우님"]), theirs.get_sentence_vector("정말 배우님"), atol=1e-5
    )
    assert (ours.hs, ours.negative) == ((1, 0) if loss == "hs" else (0, 5))
    save_facebook_model(ours, tmp_path / "again.bin")
    assert (tmp_path / "again.bin").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("kind", [FastText, natmal.Word2Vec])
def test_facebook_and_gensim_read_our_files(sentences, fasttext, kind, tmp_path):
    ngrams = {"min_n": 1, "max_n": 4, "bucket": 20_000} if kind is FastText else {}
    model = kind(sentences, vector_size=10, min_count=1, sample=0, epochs=20, **ngrams)
    save_facebook_model(model, tmp_path / "m.bin")
    words = model.wv.index_to_key + (UNSEEN if ngrams else [])
    theirs = fasttext.load_model(str(tmp_path / "m.bin"))
    expected = model.wv.store.trained_vectors_of(words)  # the format has no place for natmal's guesses
    np.testing.assert_allclose([theirs.get_word_vector(word) for word in words], expected, atol=1e-5)
    in_gensim = gensim.models.fasttext.load_facebook_vectors(tmp_path / "m.bin")
    np.testing.assert_allclose(in_gensim[words], expected, atol=1e-5)
    np.testing.assert_allclose(load_facebook_vectors(tmp_path / "m.bin")[words], model.wv[words], atol=1e-5)


@pytest.mark.parametrize("name", ["lee_fasttext", "crime-and-punishment", "toy-model"])
def test_old_and_new_layouts_match_their_vec_files(name, tmp_path):
    wv, expected = load_facebook_vectors(datapath(f"{name}.bin")), natmal.load(datapath(f"{name}.vec"))
    save_facebook_model(wv, tmp_path / "new.bin")
    for each in (wv, load_facebook_vectors(tmp_path / "new.bin")):
        np.testing.assert_allclose(each[expected.index_to_key], expected.vectors, atol=1e-4)


def test_keys_that_are_not_utf8_are_hashed_as_stored():
    raw, decoded = (load_facebook_vectors(datapath("cp852_fasttext.bin"), encoding) for encoding in ("utf-8", "cp852"))
    assert "který" in decoded.key_to_index and np.array_equal(raw.vectors, decoded.vectors)


def test_a_bin_file_trains_further(facebook, sentences):
    model = load_facebook_model(facebook / "hs.bin")
    before = model.wv["배우님"]
    model.build_vocab([["배우님", "최고"]] * 9, update=True)
    model.train(sentences, total_examples=1, epochs=3)
    assert "배우님" in model.wv.key_to_index and not np.allclose(model.wv["배우님"], before)


def test_a_word_with_no_trained_ngram_gets_a_guess_that_look_up_does_not_trust(topics, tmp_path):
    names = {"t0w0": "배우", "t0w1": "여배우", "t1w0": "음악"}
    corpus = [[names.get(word, word) for word in sentence] for sentence in topics]
    model = FastText(corpus, sg=1, vector_size=16, workers=1)
    wv, unseen = model.wv, ["명배우들", "뷁", "쀍"]
    assert all(word.startswith(("t0", "배우", "여배우")) for word, _ in wv.most_similar("명배우들"))
    assert 0 < np.linalg.norm(wv["뷁"]) < 0.1 * np.linalg.norm(wv["배우"]) and abs(wv.similarity("뷁", "쀍")) < 0.9
    assert np.array_equal(wv[unseen], [wv[word] for word in unseen]) and not wv.embed([unseen]).any()
    assert np.array_equal(wv["뷁"], FastText(topics[:99], vector_size=16, seed=2).wv["뷁"])
    model.save(tmp_path / "m")
    assert np.array_equal(natmal.load(tmp_path / "m").wv[unseen], wv[unseen])
    with pytest.raises(KeyError, match="뷁"):
        wv.look_up("뷁")


@pytest.mark.parametrize("subwords", ["jamo", "syllable+jamo"])
def test_jamo_ngrams_join_forms_that_share_no_syllable_ngram(topics, subwords, tmp_path):
    names = {"t0w0": "좋다", "t1w0": "싫다", "t2w0": "가방"}
    corpus = [[names.get(word, word) for word in sentence] for sentence in topics]
    plain, model = (FastText(corpus, sg=1, vector_size=16, subwords=each, workers=1) for each in ("syllable", subwords))
    assert plain.wv.compose("좋아") is None
    # Words of one topic are interchangeable here, so their order among themselves is chance.
    nearest = dict(model.wv.most_similar("좋아", topn=30))
    assert nearest["좋다"] > 0.9 and all(word.startswith(("t0", "좋다")) for word in nearest)
    with pytest.raises(NotImplementedError, match="jamo"):
        save_facebook_model(model, tmp_path / "m.bin")
    model.save(tmp_path / "m")
    assert np.array_equal(natmal.load(tmp_path / "m").wv["좋아"], model.wv["좋아"])


@pytest.mark.parametrize("kind", [FastText, natmal.Word2Vec])
def test_blending_centres_the_vectors_and_adds_the_contexts(sentences, kind, tmp_path):
    model = kind(sentences, min_count=1, sample=0, sg=1, vector_size=8)
    expected = model.wv.vectors + model.syn1neg / 2
    model.blend_contexts()
    model.save(tmp_path / "m")
    np.testing.assert_allclose(natmal.load(tmp_path / "m").wv.vectors, expected - expected.mean(axis=0), atol=1e-5)


def test_vectors_that_are_held_follow_training_and_assigned_ones_are_left_alone(sentences):
    model = FastText(sentences, vector_size=7, min_count=1, epochs=1)
    held, before = model.wv.vectors[:5], model.wv.vectors.copy()
    model.train(sentences, total_examples=len(sentences), epochs=1)
    assert np.array_equal(held, copy.deepcopy(model.wv).vectors[:5]) and not np.array_equal(held, before[:5])
    assert "vectors" not in model.wv.to_record().arrays  # they do not count as set by hand
    model.wv.vectors = assigned = before.copy()
    model.train(sentences, total_examples=len(sentences), epochs=1)
    assert np.array_equal(assigned, before) and not np.array_equal(model.wv.vectors, before)


def test_size_follows_the_ngrams_seen(sentences, tmp_path):
    FastText(sentences, min_count=1, bucket=2**31 - 1).save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 1_000_000


def test_a_batch_of_unseen_words_equals_single_look_ups(sentences):
    wv = FastText(sentences, min_count=1, min_n=1, subwords="syllable+jamo", vector_size=21).wv
    words = [f"{word}{number}" for number in range(30) for word in wv.index_to_key]
    np.testing.assert_allclose(wv[words][::97], [wv[word] for word in words[::97]], atol=1e-6)


def test_setting_and_sorting_vectors_survives_saving(sentences, tmp_path):
    wv = FastText(sentences, min_count=1, min_n=2, vector_size=4, sorted_vocab=0).wv
    wv[["정말", "새말"]] = [[1, 2, 3, 4], [4, 3, 2, 1]]
    words = [*wv.index_to_key, "배우님"]
    before = wv[words]
    wv.sort_by_descending_frequency()
    wv.save(tmp_path / "m")
    np.testing.assert_allclose(natmal.load(tmp_path / "m")[words], before, atol=1e-5)


@pytest.mark.parametrize("kind", [FastText, natmal.Word2Vec])
def test_embed_is_the_mean_of_unit_vectors(reviews, kind):
    wv = kind(reviews, tokenizer="auto", min_count=2).wv
    texts = ["배우가 뷁 좋다", "", "음악"]
    units = [
        [wv.get_vector(token, True) for token in wv.tokenizer(text) if token in wv and token != "뷁"] for text in texts
    ]
    expected = [np.mean(each, axis=0) if each else np.zeros(100) for each in units]
    np.testing.assert_allclose(wv.embed(texts), expected, atol=1e-6)
    np.testing.assert_allclose(wv.embed(texts * 20_000)[-3:], expected, atol=1e-6)


@pytest.mark.parametrize("kind", [FastText, natmal.Word2Vec])
def test_compression(topics, kind, tmp_path):
    model = kind(topics, sg=1, workers=1)
    model.save(tmp_path / "big")
    report = natmal.compress(model, tmp_path / "small")
    assert report["bytes"] * 8 < (tmp_path / "big").stat().st_size and report["mean_cosine"] > 0.97
    natmal.compress(model, tmp_path / "pruned", bits=8, words=100)
    pruned = natmal.load(tmp_path / "pruned")
    words = model.wv.index_to_key[:100] + (["t3w0zz"] if kind is FastText else [])
    assert len(pruned) == 100
    np.testing.assert_allclose(pruned[words], model.wv[words], atol=0.03)


def test_rare_words_that_share_ngrams_do_not_diverge_in_a_wide_window(shared):
    texts = natmal.TextSource(shared / "reviews/train.tsv", "document").labelled().texts[:30_000]
    settings = {"vector_size": 64, "window": 15, "alpha": 0.05, "min_count": 1, "min_n": 1, "max_n": 4}
    model = FastText(texts, tokenizer="whitespace", sg=1, epochs=2, workers=1, **settings)
    assert model.history[1] < model.history[0] < 4
