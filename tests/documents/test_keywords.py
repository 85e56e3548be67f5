import json
import random

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from natmal import Documents
from natmal.documents import contrasts
from natmal.errors import ArgumentError, InputError
from tests.helpers.dated_comments import dated_comments


def counts_of(texts, **options):
    return {keyword.word: keyword.count for keyword in Documents(texts).keywords(**options)}


@pytest.fixture(scope="module")
def comments():
    """Texts of made-up words with Zipf's frequencies, and a day of 2024 for each."""
    rng = random.Random(0)
    words = ["".join(rng.choices("bcdfgklmnprtvz", k=6)) for _ in range(800)]
    weights = [1 / rank for rank in range(3, 803)]
    texts = [" ".join(rng.choices(words, weights, k=rng.randint(2, 12))) for _ in range(6000)]
    return texts, [f"2024-{1 + row % 12:02}-{rng.randint(1, 28):02}" for row in range(6000)]


def test_keywords_are_content_words_in_dictionary_form_without_repeats():
    texts = ["영화가 재밌었다", "재밌는 영화를 봤다", "깔끔하고 예쁘다", "깔끔해서 봤다", "재밌어요"]
    texts += ["the NASA cards", "a card of NASA", "ｎａｓａ card", "cards"]
    assert counts_of(texts) == {"재밌다": 3, "NASA": 3, "영화": 2, "깔끔하다": 2, "cards": 2}


@pytest.mark.parametrize("tokenizer", ["mecab", "okt"])
def test_other_analysers_give_keywords_in_dictionary_form(tokenizer):
    documents = Documents(["음식이 맛있어요", "맛있는 음식을 먹었다"], tokenizer=tokenizer)
    assert {keyword.word for keyword in documents.keywords()} == {"음식", "맛있다"}


def test_phrases_and_negations_stay_whole(comments):
    texts = [f"배송 지연 {rest}" for rest in ("심해요", "때문에 화나요", "보상해 주세요")] + ["배송은 빨라요"] * 2
    texts += ["배송 왔어요", "결제가 안 돼요", "로그인이 안 되네요", "품질이 좋지 않다", "맛이 좋지 않다"]
    found = counts_of(texts + comments[0][:50], top=500)
    assert (found["배송 지연"], found["배송"], found["좋지 않다"]) == (3, 6, 2)
    assert "안 되다" in found and "지연" not in found


def test_a_brand_that_the_dictionary_lacks_is_learned_from_enough_texts():
    endings = ["가 늦어요", "를 써요", "의 할인", "에서 시켰어요", "는 비싸요", "로 주문", "가 좋아요", "를 지웠어요"]
    documents = Documents([f"쿠팡이츠{ending}" for ending in endings])
    assert documents.tokenizer("쿠팡이츠") == ["쿠팡이츠"]
    assert (documents.keywords()[0].word, documents.keywords()[0].count) == ("쿠팡이츠", 8)
    assert not Documents([" ".join(documents.texts), "다른 글"]).tokenizer.user_words


def test_no_keyword_rests_on_one_text_or_is_a_stop_word():
    texts = ["대출 광고"] * 30 + ["대출 광고!!", "배송 환불", "배송이랑 환불은"]
    assert counts_of(texts) == {"배송": 2, "환불": 2}
    assert counts_of(texts, stop_words=["배송"]) == {"환불": 2}
    with pytest.raises(ArgumentError, match="list of words"):
        counts_of(texts, stop_words="배송")


def test_counts_rows_and_examples_are_those_of_the_texts(comments):
    for keyword in Documents(comments[0]).keywords(10):
        assert keyword.rows == [row for row, text in enumerate(comments[0]) if keyword.word in text]
        assert keyword.count == len(keyword.rows) and keyword.word in keyword.example


def test_the_statistics_are_scipys():
    rng = np.random.default_rng(0)
    size, overall = rng.integers(20, 400, 500), rng.integers(3, 200, 500)
    inside = rng.integers(1, np.minimum(size, overall) + 1)
    exact = stats.hypergeom.sf(inside - 1, 1000, overall, size) * 100 / 0.02
    is_found = contrasts.are_significant(inside, size, overall, 1000, 100)
    assert not is_found[exact >= 1].any() and is_found[exact < 0.8].all()
    table = [[30, 70], [20, 880]]
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    ratio = contrasts.likelihood_ratio(np.array(30), 100, np.array(50), 1000, contrasts.x_log_x(1000))
    assert ratio == pytest.approx(expected)


def test_shuffled_groups_and_dates_give_nothing(comments):
    documents, rng = Documents(comments[0]), random.Random(0)
    shuffles = [rng.sample(comments[1], 6000) for _ in range(20)]
    assert sum(bool(documents.keywords(date=dates)) for dates in shuffles) <= 1
    assert sum(bool(documents.keywords(by=[day[-1] for day in dates])) for dates in shuffles) <= 1


@pytest.mark.parametrize(
    ("months", "change"), [([7], "peak"), ([12], "rising"), ([9, 10, 11, 12], "rising"), ([1, 2], "falling")]
)
def test_a_word_in_one_row_of_fifty_comes_first(comments, months, change):
    texts, dates = list(comments[0]), comments[1]
    planted = [row for row in range(6000) if row % 12 + 1 in months and row // 12 % 50 == 0]
    for row in planted:
        texts[row] += ", 곰팡이"
    (trend,) = Documents(texts).keywords(date=dates)
    assert (trend.word, trend.change, trend.rows, trend.share, trend.share_elsewhere) == (
        "곰팡이",
        change,
        planted,
        0.02,
        0,
    )
    assert [name for name, count in trend.counts.items() if count] == [f"2024-{month:02}" for month in months]
    assert (trend.start, trend.end) == (f"2024-{months[0]:02}", f"2024-{months[-1]:02}")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_columns_are_found_in_any_kind_of_table(suffix, tmp_path):
    table, path = dated_comments(), tmp_path / f"comments.{suffix}"
    expected = Documents(table.text).keywords(date=table.date)
    table["date"] = pd.to_datetime(table.date)
    if suffix == "jsonl":
        table.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        (table.to_excel if suffix == "xlsx" else table.to_parquet)(path, index=False)
    documents = Documents(path, keep=["product"])
    assert documents.keywords(date="DATE") == expected != []
    assert documents.kept_columns == {"product": table["product"].tolist()}


def test_the_command_compares_a_files_groups(comments, run, write, tmp_path):
    products = ["앱" if row % 4 else "웹" for row in range(1200)]
    texts = [text + ", 로그인, 오류" * (row % 20 == 0) for row, text in enumerate(comments[0][:1200])]
    table = pd.DataFrame({"날짜": comments[1][:1200], "제품": products, "내용": texts})
    path = write("comments.csv", table.to_csv(index=False), "cp949")
    options = ["--text-column", "내용", "--stop-words", write("stop.txt", "오류\n")]
    (found,) = json.loads(run("keywords", path, *options, "--by", "제품", "--json", "-o", tmp_path / "out.csv"))
    assert found | {"example": ""} == {
        "word": "로그인",
        "count": 60,
        "example": "",
        "group": "웹",
        "share": 0.2,
        "share_elsewhere": 0,
    }
    assert pd.read_csv(tmp_path / "out.csv").to_dict("records") == [found]
    assert "20.0%" in run("keywords", path, *options, "--by", "제품", "--date", "날짜")
    with pytest.raises(InputError, match=r"comments.csv, line 2: '웹' is not a date"):
        run("keywords", path, *options, "--date", "제품")
    with pytest.raises(InputError, match="no column '상품'"):
        run("keywords", path, *options, "--by", "상품")
