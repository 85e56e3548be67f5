import itertools
import pickle
import sys
import unicodedata
from collections import Counter

import mecab_ko
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import natmal
from natmal.corpus import numbering
from natmal.corpus.encode import encode
from natmal.corpus.interner import Interner
from natmal.corpus.tokenised import tokenise
from natmal.text import Auto, Kiwi, Mecab, Subword, make_tokenizer
from natmal.text.registry import BUILT_IN


@pytest.fixture(scope="module", params=BUILT_IN)
def tokenizer(request, reviews):
    return make_tokenizer(request.param).learn(reviews, 1)


def lists(tokenised):
    words, starts, tokens = tokenised
    return [[words[token] for token in tokens[a:b]] for a, b in itertools.pairwise(starts)]


def sentences_of(corpus):
    stream = corpus.everything()
    return [
        [corpus.words[token] for token in part[part >= 0]]
        for part in np.split(stream, np.flatnonzero(stream < 0) + 1)[:-1]
    ]


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("auto", "Don't stop! iPhone을 샀다, 3.14", ["don't", "stop", "!", "iphone", "을", "샀", "다", ",", "3.14"]),
        ("mecab", "영화를 봤다", ["영화", "를", "봤", "다"]),
        ("kiwi", "영화를 봤다", ["영화", "를", "보", "었", "다"]),
        ("words", "It’s a Café-bar, OK?", ["it's", "a", "café", "bar", "ok"]),
        ("syllable", "좋다 ok", ["좋", "다", "o", "k"]),
        ("jamo", "욬ㅋ 가", ["ㅇ", "ㅛ", "ㅋ", "ㅋ", "ㄱ", "ㅏ"]),
        ("whitespace", " A\u3000b\xa0c\td ", ["A", "b", "c", "d"]),
    ],
)
def test_examples(name, text, tokens):
    assert make_tokenizer(name)(text) == tokens


def test_nfd_is_nfc_and_loose_letters_are_unchanged(tokenizer):
    assert tokenizer(unicodedata.normalize("NFD", "영화")) == tokenizer("영화")
    assert "".join(tokenizer("ㅋㅋㅠㅠ")).lstrip("▁") == "ㅋㅋㅠㅠ"


def test_awkward_text(tokenizer):
    for emoji in ("👍🏻", "👨‍👩‍👧", "❤️", "🇰🇷"):
        assert any(emoji in token for token in tokenizer(f"좋다{emoji}"))
    assert "".join(tokenizer("가\ud800나\0다")).count("\ud800") == 0 and tokenizer("가\0다") == tokenizer("가 다")
    assert "".join(tokenizer("ㅋ" * 10_000)).count("ㅋ") == 10_000
    assert tokenizer("") == tokenizer(" \n") == []


def test_training_cuts_text_as_prediction_does(tokenizer, reviews):
    texts = [*reviews, "", "두\n줄\r셋", "A\u2028b\x85c", "\ud800 좋다👍🏻", unicodedata.normalize("NFD", "영화")]
    expected = [tokenizer(text) for text in texts]
    assert sentences_of(encode(texts, tokenizer, 1)) == lists(tokenise(texts, tokenizer)) == expected


def test_the_tokenizer_is_saved_with_the_model(tokenizer, reviews, tmp_path):
    natmal.Word2Vec(reviews, tokenizer=tokenizer, min_count=1, epochs=1).save(tmp_path / "m")
    assert natmal.load(tmp_path / "m").tokenizer == tokenizer == pickle.loads(pickle.dumps(tokenizer))


@given(st.lists(st.text("ab 가\t\u3000\u1100\u1161\n\x1c", max_size=30), max_size=8))
def test_encoding_is_splitting(texts):
    corpus = encode(texts, make_tokenizer("whitespace"), 1)
    expected = [unicodedata.normalize("NFC", text).split() for text in texts]
    assert sentences_of(corpus) == expected and corpus.empty_sentences == expected.count([])
    assert dict(zip(corpus.words, corpus.counts, strict=True)) == Counter(word for text in expected for word in text)


def test_the_tables_grow_and_the_word_cache_is_bounded(monkeypatch):
    words = [f"{number}가" * (1 + number % 7) for number in range(60_000)]
    assert Interner().add(" ".join(words * 2).encode()).tolist() == list(range(60_000)) * 2
    monkeypatch.setattr(numbering, "_MOST_CACHED_WORDS", 1000)
    assert sentences_of(encode(words * 2, make_tokenizer("whitespace"), 1)) == [[word] for word in words * 2]


def test_mecab_on_several_threads_gives_mecabs_own_tokens(shared):
    import psutil

    texts = list(natmal.TextSource(shared / "reviews/test.tsv"))[:12_000]
    plain, before = mecab_ko.Tagger("-Owakati"), psutil.Process().children()
    assert lists(tokenise(texts, Mecab(), 2)) == [
        plain.parse(unicodedata.normalize("NFC", text)).split() for text in texts
    ]
    assert set(psutil.Process().children()) <= set(before)


def test_a_script_needs_no_main_guard(python, write, reviews):
    script = f"""
import multiprocessing, natmal
multiprocessing.set_start_method("spawn")
print("started")
print(natmal.Word2Vec({reviews!r} * 40, tokenizer="mecab", workers=2, epochs=1).corpus_count)
"""
    assert python(write("script.py", script)).stdout.split() == ["started", str(len(reviews) * 40)]


@pytest.mark.parametrize("kind", [Mecab, Auto, Kiwi])
def test_parts_of_speech_and_user_words(kind):
    assert kind(keep=["nn"])("배우가 연기를 잘한다") == ["배우", "연기"]
    assert kind(drop=["J"], tags=True)("영화를") == ["영화/NNG"]
    assert kind(user_words=["갓띵작"])("이 갓띵작은 최고")[1:3] == ["갓띵작", "은"]


def test_a_user_word_does_not_split_a_longer_word():
    assert Mecab(user_words=["민국", "in"])("대한민국 win") == ["대한민국", "win"]


def test_subwords_are_learned_from_a_corpus_that_is_read_once(reviews):
    model = natmal.Word2Vec(iter(reviews), tokenizer=Subword(size=500), min_count=1, epochs=1)
    assert model.corpus_count == len(reviews) and "".join(model.tokenizer("정말 좋다")) == "▁정말▁좋다"


def test_a_callable_is_asked_for_on_loading(reviews, tmp_path):
    def halves(text):
        return [text[:5], text[5:]]

    natmal.Word2Vec(reviews, tokenizer=halves, min_count=1).save(tmp_path / "m")
    with pytest.raises(TypeError, match="halves.*tokenizer="):
        natmal.load(tmp_path / "m")
    assert natmal.load(tmp_path / "m", tokenizer=halves).wv.embed(reviews[:1]).any()


def test_queries_are_normalised_only_if_the_text_was():
    decomposed = unicodedata.normalize("NFD", "영화")
    assert (
        natmal.Word2Vec([f"영화 {decomposed} Film"], tokenizer="auto", min_count=1).wv.get_vecattr(decomposed, "count")
        == 2
    )
    assert "FILM" in natmal.Word2Vec(["Film x"], tokenizer="auto", min_count=1).wv
    assert len(natmal.Word2Vec([["영화", decomposed]], min_count=1).wv) == 2


@pytest.mark.parametrize(("name", "module"), [("kiwi", "kiwipiepy"), ("subword", "sentencepiece")])
def test_a_missing_extra_names_its_install_command(name, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "natmal\[{name}\]"'):
        make_tokenizer(name)
