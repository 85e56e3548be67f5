import random
import unicodedata
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natmal import Documents
from natmal.kernels.search.edit_distance import is_within, new_scratch

NEGATING = "없않못안불부비무미반탈덜"
GREETING = (
    "안녕하세요 고객센터입니다. 남겨 주신 문의는 접수된 순서대로 확인하여 가능한 한 빠르게 답변을 드리고 있습니다. " * 2
)


@given(st.text("abc", max_size=9), st.text("abc", max_size=9), st.integers(0, 9))
def test_the_banded_distance_is_the_whole_tables(one, other, limit):
    @cache
    def distance(i, j):
        if not i or not j:
            return i + j
        ways = [distance(i - 1, j) + 1, distance(i, j - 1) + 1, distance(i - 1, j - 1) + (one[i - 1] != other[j - 1])]
        if i > 1 and j > 1 and one[i - 2 : i] == other[j - 2 : j][::-1]:
            ways.append(distance(i - 2, j - 2) + 1)
        return min(ways)

    letters = [np.frombuffer(text.encode("utf-32-le"), np.uint32) for text in (one, other)]
    assert is_within(*letters, limit, new_scratch()) == (2 * distance(len(one), len(other)) <= limit)


@pytest.mark.parametrize(
    ("one", "other", "are_copies"),
    [
        ("좋아요", "좋 아요!! 👍", True),
        ("Ｇｏｏｄ movie", "good, MOVIE.", True),
        ("좋아요", unicodedata.normalize("NFD", "좋아요"), True),
        ("정말 재밌어요", "정말 재밋어요", True),
        ("배우들의 연기가 훌륭하다", "배우들의 기연가 훌륭하다", True),
        ("배우들의 연기가 훌륭하다", "배우들의 연기가 훌륭하다ㅋㅋ", True),
        ("please reset my password", "plaese reset my pasword", True),
        ("!!!", "! ! !", True),
        ("👍", "👎", False),
        ("", " ", False),
        ("좋아요", "싫어요", False),
        ("이 영화는 정말 재미있어요", "이 영화는 정말 재미없어요", False),
        ("주문한 물건이 오늘 왔어요", "주문한 물건이 오늘 안 왔어요", False),
        ("이 영화에는 10점을 주겠습니다", "이 영화에는 1점을 주겠습니다", False),
    ],
)
def test_what_counts_as_a_copy(one, other, are_copies):
    assert Documents([one, other]).duplicates() == ([[0, 1]] if are_copies else [])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("직원이 친절해요", "직원이 불친절해요"),
        ("쓰기 편해요", "쓰기 불편해요"),
        ("재고가 있습니다", "재고가 없습니다"),
        ("공개 문의", "비공개 문의"),
        ("결제가 돼요", "결제가 안돼요"),
        ("맵게 해 주세요", "덜 맵게 해 주세요"),
        ("매출 +5%", "매출 -5%"),
        ("매출 ▲5%", "매출 ▼5%"),
        ("기온 −5도", "기온 5도"),
        ("평점 4.5점", "평점 45점"),
        ("수수료 5%", "수수료 5"),
        ("학점 A+", "학점 A-"),
        ("★★★★★", "★☆☆☆☆"),
        ("두 개 주세요", "세 개 주세요"),
        ("만 원", "십만 원"),
        ("오전에 와 주세요", "오후에 와 주세요"),
        ("입금을 확인해 주세요", "출금을 확인해 주세요"),
        ("배송을 원합니다", "배상을 원합니다"),
        ("가격이 높아요", "가격이 낮아요"),
        ("환불해 주세요", "교환해 주세요"),
        ("환불", "환불 취소"),
        ("서울에서 부산으로", "부산에서 서울으로"),
        ("대학 등록금", "대학원 등록금"),
        ("I can log in", "I can't log in"),
        ("it is now working", "it is not working"),
        ("lock my card", "unlock my card"),
        ("the north gate", "the south gate"),
    ],
)
def test_another_number_sign_negation_or_word_makes_no_copy_however_long_the_text(one, other):
    texts = [f"{GREETING}{one}", f"{GREETING}{other}", f"{GREETING.replace('빠르게', '빠르개', 1)}{other}"]
    assert Documents(texts).duplicates() == [[1, 2]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1,000원입니다", "1000원입니다"),
        ("010-1234-5678", "010 1234 5678"),
        ("ＡＢＣ １２３번", "abc 123번"),
        ("재고가 없습니다", "재고가 업습니다"),
        ("결제가 안되요", "결제가 않되요"),
        ("정말 좋아요", "정말 좋아아아요ㅎㅎ"),
        ("주거ㆍ복지", "주거, 복지"),
        ("문의 드립니다", "<p>문의&nbsp;드립니다</p>"),
    ],
)
def test_other_ways_to_write_the_same_thing_are_copies(one, other):
    assert Documents([GREETING + one, GREETING + other]).duplicates() == [[0, 1]]


def test_planted_copies_are_found_among_texts_that_share_their_words(reviews):
    rng = random.Random(0)
    words = [word for word in " ".join(reviews).split() if len(word) > 1]
    originals = [" ".join(rng.sample(words, 7)) for _ in range(5000)]
    copies = []
    for text in originals[:500]:
        at = rng.choice([at for at, letter in enumerate(text) if letter.isalpha() and letter not in NEGATING])
        copies.append((text[:at] + "뷁" + text[at + 1 :]).replace(" ", "", 2) + "!")
    groups = Documents(originals + copies).duplicates()
    assert groups == [[row, len(originals) + row] for row in range(500)]


@pytest.mark.parametrize("edits", [1, 8, 9, 33, 100, 101])
def test_a_long_text_is_a_copy_up_to_its_limit(edits):
    rng = random.Random(edits)
    letters = [chr(0x4E00 + rng.randrange(3000)) for _ in range(1000)]
    edited = letters.copy()
    for at in rng.sample(range(0, 1000, 4), edits):
        edited[at] = "뷁"
    assert Documents(["".join(letters), "".join(edited)]).duplicates() == ([[0, 1]] if edits <= 100 else [])


@pytest.mark.parametrize(("alphabet", "cost"), [("abcdefghijklmnopqrstuvwxyz", 2), ("ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ", 1)])
def test_the_filter_of_long_texts_lets_the_most_scattered_edits_through(alphabet, cost):
    """Swaps spoil the most n-grams of an alphabet for their cost, and the insertion of a lone jamo those of Hangul."""
    one = np.array([ord(letter) for letter in random.Random(0).choices(alphabet, k=2000)], np.uint32)
    places, other = np.arange(10, 2000, 10), one.copy()
    if cost == 1:
        other = np.insert(one, places, ord("ㅏ"))
    else:
        other[places], other[places + 1] = one[places + 1], one[places]
    for pair in ((one, other), (other, one)):
        assert is_within(*pair, cost * len(places), new_scratch())
        assert not is_within(*pair, cost * len(places) * 3 // 4, new_scratch())


def test_similarity_sets_the_limit_and_small_steps_make_no_chain():
    words = ["alpha", "bravo", "delta", "gamma", "omega", "sigma"]
    steps = [" ".join([f"{word}x" for word in words[:done]] + words[done:]) for done in range(7)]
    assert Documents(steps).duplicates(similarity=1) == []
    assert max(group[-1] - group[0] for group in Documents(steps).duplicates(0.96)) == 2  # twice a limit of one edit
    assert Documents(steps[::4]).duplicates() == []
    assert Documents(["가나다라마바사아자차", "가나다라마바사아뷁뷁"]).duplicates(similarity=0.8) == [[0, 1]]


def test_thousands_of_form_letters_are_grouped_by_what_they_ask():
    requests = ["환불해 주세요", "교환해 주세요", "배송이 늦어요"]
    texts = [f"{GREETING[: number % 100]}뷁{GREETING[number % 100 :]}{requests[number % 3]}" for number in range(1800)]
    assert Documents(texts).duplicates() == [list(range(first, 1800, 3)) for first in range(3)]
