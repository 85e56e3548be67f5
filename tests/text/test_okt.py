import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

import natmal.text
from natmal.text import TOKENIZERS, Okt, okt, register_tokenizer


@pytest.mark.parametrize(
    ("text", "tagged"),
    [
        ("단독입찰보다 복수입찰의 경우", "단독/Noun 입찰/Noun 보다/Josa 복수/Noun 입찰/Noun 의/Josa 경우/Noun"),
        (
            "배우들의 연기가 좋았어요ㅋㅋ",
            "배우/Noun 들/Suffix 의/Josa 연기/Noun 가/Josa 좋았어요/Adjective ㅋㅋ/KoreanParticle",
        ),
        ("계획을 발표했다...", "계획/Noun 을/Josa 발표/Noun 했다/Verb .../Punctuation"),
        ("iPhone 漢字 S8", "iPhone/Alpha 漢字/Foreign S/Alpha 8/Number"),
        (
            "3천만원 1,000.5% 2시간 3개 4.",
            "3천만원/Number 1,000.5%/Number 2시간/Number 3/Number 개/Noun 4/Number ./Punctuation",
        ),
        ("example.com에서 a.b@example.org", "example.com/URL 에서/Josa a.b@example.org/Email"),
        ("(https://example.com/a?b=1).", "(/Punctuation https://example.com/a?b=1/URL )./Punctuation"),
        ("#해시_태그 @user_1 $AAPL C#", "#해시_태그/Hashtag @user_1/ScreenName $AAPL/CashTag C/Alpha #/Punctuation"),
    ],
)
def test_tokens_and_tags_are_okts(text, tagged):
    assert Okt().pos(text, join=True) == Okt(tags=True)(text) == tagged.split()
    assert Okt().pos(text) == [tuple(token.rsplit("/", 1)) for token in tagged.split()]
    assert {tag for _, tag in Okt().pos(text)} <= Okt().tagset.keys()


@pytest.mark.parametrize(
    ("text", "stems"),
    [
        ("학교에 가고 글을 썼어요", "학교 에 가다 글 을 쓰다"),
        ("깨끗한 방에서 공부했다", "깨끗하다 방 에서 공부 하다"),
        ("잘 만들어진 영화가 됐다", "만들어지다 영화 가 되다"),
        ("솔직히 이런 건 재미있었다", "솔직하다 이렇다 건 재미있다"),
    ],
)
def test_stems(text, stems):
    assert " ".join(Okt().morphs(text, stem=True)).endswith(stems)
    assert Okt(dictionary_forms=True)(text) == Okt().morphs(text, stem=True)


@pytest.mark.parametrize(
    ("text", "normalised"),
    [
        ("안됔ㅋㅋㅋㅋㅋ 좋아욯ㅎㅎ 재밌엌ㅋ", "안돼ㅋㅋㅋ 좋아요ㅎㅎ 재밌어ㅋ"),
        ("슬프뮤ㅠㅜㅠㅜ 훌쩍훌쩍훌쩍훌쩍", "슬픔ㅠㅜㅠ 훌쩍훌쩍"),
        ("이건 재밋엇다 감사합니당", "이것은 재밌었다 감사합니다"),
        ("부엌ㅋㅋ 무엇을 빼앗고 이건희 내용 너무ㅜㅜ 10000!!!!", None),
        ("이게 훨씬 낫다 원작이 낫네 갓을 쓰고 엿을 먹는다", None),
        ("벌써 끝낫다 최고엿다 보러 갓다", "벌써 끝났다 최고였다 보러 갔다"),
    ],
)
def test_normalize(text, normalised):
    assert Okt().normalize(text) == (normalised or text)
    assert Okt().morphs(text, norm=True) == Okt(norm=True)(text) == Okt().morphs(normalised or text)


def test_phrases():
    phrases = Okt().phrases("날카로운 분석과 신뢰감 있는 진행으로")
    assert phrases[:3] == ["날카로운 분석", "날카로운 분석과 신뢰감", "날카로운 분석과 신뢰감 있는 진행"]
    assert {"분석", "진행"} <= set(phrases[3:])
    assert max(map(len, Okt().phrases("영화 " * 5000))) <= 30


def test_options():
    assert Okt(keep=["noun", "Verb"])("영화를 안봤다") == Okt(drop="J,MA")("영화를 안봤다") == ["영화", "봤다"]
    tagged = Okt(user_words=["갓띵작", "BTS2"]).pos("BTS2가 갓띵작갓띵작을", join=True)
    assert tagged == ["BTS2/Noun", "가/Josa", "갓띵작/Noun", "갓띵작/Noun", "을/Josa"]
    assert Okt("/usr/lib/jvm", 4096) == Okt(max_heap_size=4096) == Okt()
    with pytest.raises(ValueError, match="no part of speech NOUNS.*Noun"):
        Okt(keep=["nouns"])


PARTS = [*"1,.%#@$ \n\t\0\u3164aㅋ😊漢", "👍🏻", "만원", "봤", "다", "영화", "욬", "해", "a.com", "갓띵작"]


@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=20).map("".join), max_size=4), st.booleans())
def test_tokens_spell_the_text_and_a_batch_is_a_loop(texts, option):
    tagger = Okt(user_words=["갓띵작"]) if option else Okt()
    for text in texts:
        assert "".join(tagger.morphs(text)) == "".join(tagger.prepare(text).split())
        assert all(2 <= len(phrase) <= len(text) for phrase in tagger.phrases(text))
    options = {"norm": option, "stem": not option}
    assert tagger.pos_batch(texts, **options) == [tagger.pos(text, **options) for text in texts]
    assert tagger.morphs_batch(texts, **options) == [tagger.morphs(text, **options) for text in texts]
    assert tagger.nouns_batch(texts) == [[form for form, tag in tagger.pos(text) if tag == "Noun"] for text in texts]


def test_the_note_is_given_once(caplog):
    okt._note_once.cache_clear()
    with caplog.at_level(logging.WARNING, "natmal"):
        Okt(), Okt()
    assert caplog.text.count("not identical") == 1


@pytest.mark.parametrize("name", ["Komoran", "Kkma", "Hannanum"])
def test_the_other_taggers_name_their_substitute(name):
    with pytest.raises(ImportError, match=f"no {name}.*Mecab"):
        exec(f"from natmal.text import {name}")
    assert not hasattr(natmal.text, "Anything")


def test_a_users_own_tokenizer_named_okt_is_not_taken_for_natmals(monkeypatch, reviews, tmp_path):
    with monkeypatch.context() as patch:
        patch.setitem(TOKENIZERS, "okt", Okt)  # so that it is put back
        register_tokenizer("okt", str.split)
        natmal.Word2Vec(reviews, tokenizer="okt", min_count=1, epochs=1).save(tmp_path / "m")
        assert natmal.load(tmp_path / "m").tokenizer("영화를 봤다") == ["영화를", "봤다"]
    with pytest.raises(ValueError, match="register_tokenizer.'okt'"):
        natmal.load(tmp_path / "m")
