import dataclasses
import io
import os
import pickle
import sys
import unicodedata
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import natmal
from natmal.corpus import numbering
from natmal.corpus.encode import encode
from natmal.corpus.interner import Interner
from natmal.corpus.tokenised import tokenise
from natmal.text import TOKENIZERS, Auto, Kiwi, Mecab, Subword, blocks, make_tokenizer, register_tokenizer
from natmal.text.registry import BUILT_IN
from natmal.writers.token_lines import write_tokens
from tests.helpers.tokens import lists


@pytest.fixture(scope="module", params=BUILT_IN)
def tokenizer(request, reviews):
    return make_tokenizer(request.param).learn(reviews, 1)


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


def test_a_script_needs_no_main_guard(python, write, reviews):
    script = f"""
import multiprocessing, natmal
multiprocessing.set_start_method("spawn")
print("started")
print(natmal.Word2Vec({reviews!r} * 40, tokenizer="mecab", workers=2, epochs=1).corpus_count)
"""
    assert python(write("script.py", script)).stdout.split() == ["started", str(len(reviews) * 40)]


@pytest.mark.parametrize("kind", [Mecab, Auto])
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


@pytest.mark.parametrize("invisible", "\u200b\u200c\u200d\u2060\ufeff\xad\u200e\u202e\ufe0f")
def test_invisible_characters_make_no_tokens(tokenizer, invisible):
    texts = [f"좋은 {invisible} 영화", invisible, f"좋은 영화{invisible}였다", f"film{invisible}s"]
    if tokenizer.name == "whitespace":  # its tokens were chosen by someone else
        texts = texts[:2]
    clean = [tokenizer(text.replace(invisible, "")) for text in texts]
    assert [tokenizer(text) for text in texts] == lists(tokenise(texts, tokenizer)) == clean


def test_hanguls_filler_is_no_token(tokenizer):
    assert tokenizer("\u3164 \u3164\u3164") == [] and "\u3164" not in tokenizer("ok\u3164!")


def test_emoji_keep_their_joiners_and_thai_its_word_breaks():
    scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    emoji = ["👩🏽\u200d💻", "🏳\ufe0f\u200d🌈", "❤\ufe0f\u200d🔥", scotland]
    for name in ("auto", "mecab", "words", "syllable"):
        assert make_tokenizer(name)("\u200b".join(emoji)) == emoji
    assert make_tokenizer("words")("ไป\u200bมา") == ["ไป", "มา"]


def test_long_runs_of_marks_are_normalised_as_unicode_says():
    text = "가a" + "\u0301\u0323\u0f73♥\u0334" * 400 + "\u0301\u0323" * 900
    assert make_tokenizer("whitespace")(text) == [unicodedata.normalize("NFC", text)]


class Shouting(Mecab):
    def cut(self, text):
        return [f"{token} !" for token in super().cut(text)]


class Counting(Auto):
    """Its tokens depend on the whole text, unlike its parent's."""

    def __init__(self, mark="#"):
        super().__init__()
        self.mark = mark

    def __call__(self, text):
        return [f"{self.mark}{len(super().__call__(text))}"]


@pytest.mark.parametrize("own", [Shouting(), Counting("%")])
@pytest.mark.parametrize("workers", [1, 2])
def test_a_subclass_is_never_replaced_by_its_parent(own, workers, reviews, write, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 500)
    expected, source = (
        [own(text) for text in reviews],
        natmal.TextSource(write("a.txt", "\n".join(reviews)), prose=True),
    )
    assert lists(tokenise(reviews, own, workers)) == sentences_of(encode(source, own, workers)) == expected
    assert own.morphs_batch(reviews, workers) == expected
    assert pickle.loads(pickle.dumps(own))(reviews[0]) == expected[0]
    write_tokens(source, own, stream := io.BytesIO(), workers)
    assert stream.getvalue().decode().splitlines() == [" ".join(tokens) for tokens in expected]

    options = {"min_count": 1, "epochs": 1, "cache": tmp_path / "cache"}
    natmal.Word2Vec(source, tokenizer=Mecab(), **options)
    natmal.Word2Vec(source, tokenizer=own, **options).save(tmp_path / "m")
    with pytest.raises(TypeError, match=f"{type(own).__name__}.*tokenizer="):
        natmal.load(tmp_path / "m")
    assert expected[0][0] in natmal.load(tmp_path / "m", tokenizer=own).wv


@dataclasses.dataclass(frozen=True)
class Prefixes(Mecab):
    length: int = 1

    def cut(self, text):
        return [token[: self.length] for token in super().cut(text)]


@pytest.mark.parametrize(("own", "options"), [(Prefixes, {"length": 2, "keep": "N"}), (lambda text: [text[:2]], {})])
def test_a_registered_tokenizer_is_saved_by_its_name(own, options, reviews, tmp_path, monkeypatch):
    monkeypatch.setitem(TOKENIZERS, "mine", None)  # so that the name is forgotten afterwards
    register_tokenizer("Mine", own)
    tokenizer = make_tokenizer("mine", **options)
    natmal.Word2Vec(reviews, tokenizer=tokenizer, min_count=1, epochs=1).save(tmp_path / "m")
    assert natmal.load(tmp_path / "m").tokenizer("대한민국은") == ["대한"]
    with pytest.raises(ValueError, match="natmal's own"):
        register_tokenizer("mecab", own)
    TOKENIZERS["other"] = TOKENIZERS.pop("mine")
    with pytest.raises(ValueError, match="register_tokenizer\\('mine'"):
        natmal.load(tmp_path / "m")
    TOKENIZERS["mine"] = TOKENIZERS.pop("other")


@pytest.mark.parametrize("name", ["mecab", "auto"])
def test_tokenise_from_many_threads_and_after_a_fork(name, reviews, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 500)
    tokenizer = make_tokenizer(name)
    expected = [tokenizer(text) for text in reviews]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda first: lists(tokenise(reviews[first:], tokenizer, 2)), range(24))
        assert list(results) == [expected[first:] for first in range(24)]
    if hasattr(os, "fork"):
        if not (child := os.fork()):
            os._exit(lists(tokenise(reviews, tokenizer, 2)) != expected)
        assert os.waitpid(child, 0)[1] == 0


def test_kiwis_own_threads_give_the_same_tokens(reviews, monkeypatch, recwarn):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 500)
    kiwi, texts = (
        Kiwi(tags=True, keep=["n", "S"], drop="NNB", user_words=[("갓띵작", "NNG")]),
        [*reviews[:40], "", "갓띵작👍🏻이다"],
    )
    assert lists(tokenise(texts, kiwi, 2)) == [kiwi(text) for text in texts]
    assert kiwi("갓띵작을 볼 것👍🏻") == ["갓띵작/NNG", "👍🏻/SY"] and not [
        each for each in recwarn if "num_workers" in str(each.message)
    ]


@pytest.mark.parametrize("name", ["mecab", "auto"])
@pytest.mark.parametrize("as_json", [False, True])
def test_a_line_that_spans_blocks_is_written_as_one(name, as_json):
    class Source:
        def encoded_blocks(self):
            return map(str.encode, ["영화 ", " ", "배우 ", "음악\n\n연기 ", "\n"])

    write_tokens(Source(), make_tokenizer(name), stream := io.BytesIO(), 2, as_json)
    expected = '["영화", "배우", "음악"]\n[]\n["연기"]\n' if as_json else "영화 배우 음악\n\n연기\n"
    assert stream.getvalue().decode() == expected


def test_the_cache_can_be_in_the_home_folder(write, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    natmal.Word2Vec(write("a.txt", "좋은 영화\n"), tokenizer="mecab", min_count=1, cache="~/kept")
    assert sorted(path.suffix for path in (tmp_path / "kept").iterdir()) == [".corpus", ".tokens"]
