"""A column is chosen only where no other could be meant."""

import json
import unicodedata

import pandas as pd
import pytest

from natmal import NatmalError, TextSource

TEXTS = [f"{at}번 주문이 아직 안 왔어요" for at in range(60)]
LABELS = ["급함", "보통"] * 30
DATES = [
    "2026. 1. 5 오전 9:01:{:02}",
    "1/5/2026 9:01:{:02} AM",
    "Mon Jan 05 09:01:{:02} +0000 2026",
    "2026년 1월 5일 9시 {}분",
]


@pytest.fixture
def source_of(write):
    return lambda **columns: TextSource(write("a.csv", pd.DataFrame(columns).to_csv(index=False)))


@pytest.mark.parametrize(
    "rivals",
    [
        {"topic": [0, 1, 2] * 20, "긴급도": LABELS},
        {"지역": ["서울", "부산", "대구"] * 20, "긴급도": LABELS[:2] + [""] * 58},
        {"target": ["배송", "결제", "반품"] * 20, "stance": LABELS},
        {"지역": ["서울", "부산"] * 30, "꼬리표": [f"{at % 7},{at % 9},{at % 4}" for at in range(60)]},
    ],
    ids=list,
)
def test_two_columns_that_could_be_the_labels_are_listed(source_of, rivals):
    with pytest.raises(NatmalError, match="could be '{}' or '{}'. Choose with --label-column".format(*rivals)):
        source_of(text=TEXTS, **rivals).labelled()
    assert source_of(text=TEXTS, Label=LABELS, **rivals).labelled().labels == LABELS


def test_ids_dates_constants_and_remarks_are_no_rivals(source_of):
    others = {
        "접수": [f"A-{at}" for at in range(60)],
        "받은날": ["2026-01-05", "2026-01-06"] * 30,
        "창구": "온라인",
        "메모": ["전화로 다시 확인했다", "담당자가 답을 했다", *[""] * 58],
    }
    assert source_of(text=TEXTS, 긴급도=LABELS, **others).labelled().labels == LABELS


@pytest.mark.parametrize("name", ["접수", "label"])
@pytest.mark.parametrize("pattern", ["{}", "A-{}"])
def test_unique_ids_are_no_labels(source_of, name, pattern):
    with pytest.raises(NatmalError, match="60 rows have 60 different labels"):
        source_of(text=TEXTS, **{name: map(pattern.format, range(60))}).labelled()


@pytest.mark.parametrize("pattern", [*DATES, "doc-{}", "민원-{:04}"])
@pytest.mark.parametrize("name", ["낸때", "document"])
def test_dates_and_ids_are_never_the_text(source_of, name, pattern):
    answers = ["자리가 너무 좁다", "값이 비싸다"] * 30
    columns = {"번호": range(60), name: map(pattern.format, range(60)), "아쉬운 점은?": answers, "또 올까요?": LABELS}
    assert list(source_of(**columns)) == answers


def test_a_timestamp_in_decomposed_hangul_is_not_the_text(source_of):
    times = [unicodedata.normalize("NFD", DATES[0].format(at)) for at in range(60)]
    assert list(source_of(date=times, text1=["너무 좁다", "너무 멀다"] * 30)) == ["너무 좁다", "너무 멀다"] * 30


def test_answers_named_text_do_not_displace_the_passages(write):
    questions = [{"question": "무엇이 안 왔나?", "answers": [{"text": "주문"}]}]
    path = write("a.json", json.dumps({"data": [{"context": text, "qas": questions} for text in TEXTS]}))
    assert list(TextSource(path)) == TEXTS
    records = [{"context": text, "qas": [{"question": f"{text}?", "answers": [{"text": "주문"}]}]} for text in TEXTS]
    with pytest.raises(NatmalError, match="could be 'context' or 'qas.question'"):
        list(TextSource(write("b.json", json.dumps(records))))


def test_a_timestamp_is_not_a_source(source_of):
    assert source_of(날짜=map(DATES[0].format, range(60)), 물음=TEXTS, 답=LABELS).pairs() == (TEXTS, LABELS)


def test_more_than_two_text_columns_make_one_text(write):
    file = write("a.csv", "title,good,bad,label\n제목,좋은 점,,1\n,,나쁜 점,0\n")
    assert TextSource(file, ["title", "good", "bad"]).labelled() == (["제목\n좋은 점", "나쁜 점"], [1, 0])
