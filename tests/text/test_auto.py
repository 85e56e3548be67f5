"""The corrected analysis: what a Korean speaker expects, a plain search as a reference, and public treebanks."""

import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import natmal
from natmal.kernels.morphemes.records import IN_SYSTEM, UNUSED_COST
from natmal.text import Auto, Mecab, corrections, shipped_tables
from natmal.text.folding import fold_text
from natmal.text.mecab_dictionary import entries_of
from natmal.text.mecab_engine import best_morphemes
from natmal.text.simple import WORD, pattern


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("한국의 역사와 드라마의 결말", "한국 의 역사 와 드라마 의 결말"),
        ("배우의 연기가 준 감동의 크기", "배우 의 연기 가 준 감동 의 크기"),
        ("사과와 배 등의 과일", "사과 와 배 등 의 과일"),
        ("엑셀러레이터가 라프텔을 샀다", "엑셀러레이터 가 라프텔 을 샀 다"),
        ("교통ㆍ주거ㆍ복지 정책", "교통 · 주거 · 복지 정책"),
        ("ＫＴＸ를 ２０２４년에", "ktx 를 2024 년 에"),
        ("1,000원짜리 mp3는 3.5점", "1,000 원 짜리 mp3 는 3.5 점"),
        ('"좋다..."ㅋㅋㅠㅠ?!^^', '" 좋 다 ... " ㅋㅋ ㅠㅠ ?! ^^'),
        ("It’s a Café-bar, 2nd_floor.", "it's a café - bar , 2nd_floor ."),
    ],
)
def test_tokens(text, tokens):
    assert [Auto()(text)] == Auto().morphs_batch([text]) == [tokens.split()]


@pytest.mark.parametrize(
    ("text", "verb"),
    [
        ("학교에 가고 싶다", "가다"),
        ("잘 쓰고 있어요", "쓰다"),
        ("선물을 주고 왔다", "주다"),
        ("돈을 내고 봤다", "내다"),
        ("배송이 빨라요", "빠르다"),
        ("세일할 때 사서 좋다", "사다"),
        ("냄새가 나요", "나다"),
        ("서울에 사는 친구", "살다"),
        ("친구에게 전화를 걸었다", "걸다"),
        ("둘이서 길을 걸었다", "걷다"),
        ("노래를 들었다", "듣다"),
        ("마음에 들었다", "들다"),
        ("강아지가 귀여워요", "귀엽다"),
        ("정말 마음에 듭니다", "들다"),
        ("명복을 빕니다", "빌다"),
        ("어제 봣는데", "보다"),
        ("진짜 재밋어요", "재밌다"),
        ("가격이 너무 비쌈", "비싸다"),
    ],
)
@pytest.mark.parametrize("kind", [Auto, Mecab])
def test_dictionary_forms_name_the_right_verb(kind, text, verb):
    assert kind(dictionary_forms=True, keep=["VV", "VA"])(text)[0] == verb


def test_user_words_leave_the_added_forms_in_place():
    assert Auto(user_words=["갓띵작"], dictionary_forms=True)("갓띵작을 봣다") == ["갓띵작", "을", "보다"]


def test_a_compatibility_hanja_is_a_noun():
    text = "\uf9e1 대통령의 \uf914園"
    assert Auto().nouns(text) == ["李", "대통령", "樂園"]


def test_a_word_is_looked_up_as_it_was_folded():
    assert "ＴＶ" in natmal.Word2Vec(["tv 시청"], tokenizer="auto", min_count=1).wv


@given(st.text("가나이의를 \t\u3000\u3164aZ9.,'’!_ㅋㅠㆍＡ１漢é\u0301♥😀", max_size=30))
def test_every_character_is_in_one_token_whichever_way_it_is_cut(text):
    auto = Auto()
    assert "".join(auto(text)) == "".join(fold_text(auto.prepare(text)).split())
    assert [auto(text)] == auto.morphs_batch([text]) == [[form for form, _ in auto.pos_batch([text])[0]]]


@given(st.text("abZé019.,' -", max_size=30))
def test_words_in_other_letters_are_those_of_the_words_tokenizer(text):
    assert [token for token in Auto()(text) if token[0].isalnum()] == pattern(WORD).findall(text.lower())


def cheapest_cost(dictionary, text, allowed=lambda begin, end, entry: True):
    """Viterbi's search over the listed words, without a beam."""
    ending_at = {0: {0: 0}}
    for begin in range(len(text)):
        spaced = begin == 0 or text[begin - 1] == " "
        neighbours = ending_at.get(begin - (spaced and begin > 0), {})
        for end in range(begin + 1, len(text) + 1):
            for entry in entries_of(dictionary.system, text[begin:end].encode()):
                if neighbours and entry["cost"] != UNUSED_COST and allowed(begin, end, entry):
                    left_id = int(entry["left_id"]) + spaced * dictionary.spaced_left_ids
                    cost = min(cost + int(dictionary.connections[right, left_id]) for right, cost in neighbours.items())
                    best = ending_at.setdefault(end, {})
                    best[entry["right_id"]] = min(best.get(entry["right_id"], math.inf), cost + int(entry["cost"]))
    return min(cost + int(dictionary.connections[right, 0]) for right, cost in ending_at[len(text)].items())


def test_without_its_beam_the_search_finds_the_cheapest_path(reviews):
    dictionary, compared = corrections.corrected_dictionary()._replace(beam=1 << 30), 0
    for review in reviews[:40]:
        text = " ".join(re.findall("[가-힣]+", review))
        path = best_morphemes(np.frombuffer(f"{text}\n".encode(), np.uint8), dictionary)[:-1]
        if (path["source"] == IN_SYSTEM).all():
            chosen = {(len(text.encode()[: each["begin"]].decode()), each["features"]) for each in path}
            cost = cheapest_cost(
                dictionary, text, lambda at, _, entry, chosen=chosen: (at, entry["features"]) in chosen
            )
            assert cost == cheapest_cost(dictionary, text)
            compared += 1
    assert compared > 30


def test_the_treebanks_nouns_and_stems(shared):
    nouns, stems = Counter(), Counter()
    auto, predicates = Auto(), Auto(dictionary_forms=True, keep=["VV", "VA", "VX"])
    for block in (shared / "morphemes/klue-dp.tsv").read_text(encoding="utf-8").strip().split("\n\n"):
        rows = [line.split("\t")[1:4] for line in block.split("\n") if not line.startswith("##")]
        text = " ".join(word for word, _, _ in rows)
        gold = [list(zip(forms.split(), tags.split("+"), strict=False)) for _, forms, tags in rows]
        wanted = Counter(form.lower() for word in gold for form, tag in word if tag in ("NNG", "NNP"))
        found = Counter(form for form, tag in auto.pos(text) if tag in ("NNG", "NNP"))
        nouns.update(right=2 * (wanted & found).total(), all=wanted.total() + found.total())
        stem_at = {start: form[:-1] for form, _, start, _ in reversed(predicates.analyse(text))}
        for word, ((form, tag), *_) in zip(re.finditer(r"\S+", text), gold, strict=True):
            if tag in ("VV", "VA", "VX") and (stem := stem_at.get(word.start())):
                stems.update(all=1, wrong=int(len(stem) == len(form) and stem != form))
    assert nouns["right"] / nouns["all"] >= 0.895
    assert stems["all"] > 3000 and stems["wrong"] / stems["all"] <= 0.007


def test_damaged_corrections_are_a_clear_error(tmp_path, monkeypatch):
    content = bytearray((shipped_tables.FOLDER / f"{corrections.NAME}.npz").read_bytes())
    assert len(content) < 3_000_000
    content[len(content) // 2] ^= 0xFF
    monkeypatch.setattr(shipped_tables, "FOLDER", tmp_path)
    (tmp_path / "damaged.npz").write_bytes(content)
    with pytest.raises(natmal.NatmalError, match="damaged.npz cannot be read.*Install"):
        shipped_tables.shipped_tables("damaged")


def test_a_block_with_more_morphemes_than_usual_is_cut_whole(reviews, monkeypatch):
    block = "\n".join([*reviews[:100], ""]).encode()
    expected = Auto().cut_block(block)
    monkeypatch.setattr("natmal.text.mecab_engine._USUAL_MORPHEMES", 1000)
    assert len(expected.split()) > 1000
    assert Auto().cut_block(block) == expected
