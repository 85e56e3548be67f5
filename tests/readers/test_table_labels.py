"""Labels as they are written in files."""

import json

import numpy as np
import pandas as pd
import pytest

from natmal import NatmalError, TextSource


@pytest.fixture
def labels_of(write):
    def labels_of(cells, **options):
        rows = "".join(f"{at}번째 글이다\t{cell}\n" for at, cell in enumerate(cells))
        return TextSource(write("a.tsv", "text\tlabel\n" + rows), **options).labelled().labels

    return labels_of


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["5.0", "5", "1"], [5, 5, 1]),
        (["4", "4.000", "3.5", "3.50"], [4.0, 4.0, 3.5, 3.5]),
        (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"]),
        (["2", "1.20", "1.3"], ["2", "1.20", "1.3"]),
        (["3.200", "4.750"], [3.2, 4.75]),
        (["비", "#N/A", "#REF!", "#눈", "None"], ["비", None, None, "#눈", "None"]),
        (["007", "7"], ["007", "7"]),
        (["neg", "NEG", "ｎｅｇ", "neg", "pos"], ["neg"] * 4 + ["pos"]),
        (["TRUE", "true", "TRUE", "false"], ["TRUE"] * 3 + ["false"]),
        (["True", "true", "True", "False", ""], [True, True, True, False, None]),
        (["True", "False", "Unsure"], ["True", "False", "Unsure"]),
        (["A", "a", "B"], ["A", "a", "B"]),
        (["1", "0", "#N/A", ""], [1, 0, None, None]),
        (["NA", "EU", "AS"], ["NA", "EU", "AS"]),
        (["[공지]", "(1)", "(기타)"], ["[공지]", "(1)", "(기타)"]),
        (["비,눈", "눈", "비", "눈, 바람", "바람"], [["비", "눈"], ["눈"], ["비"], ["눈", "바람"], ["바람"]]),
        (["0,1,2", "2"], [[0, 1, 2], [2]]),
        (["음식|과일", "음식|고기", "옷|바지"], ["음식|과일", "음식|고기", "옷|바지"]),
        (["가구,인테리어", "도서", "식품"], ["가구,인테리어", "도서", "식품"]),
        (["[0, 1, 1]", "[1, 0, 0]"], [[1, 2], [0]]),
    ],
)
def test_spellings(labels_of, cells, labels):
    found = labels_of(cells)
    assert found == labels and [*map(type, found)] == [*map(type, labels)]


def test_a_comma_between_two_numbers_needs_the_option(labels_of):
    with pytest.raises(NatmalError, match="'3,5' may be one label or several.*--label-separator"):
        labels_of(["3,5", "4", "5"])
    assert labels_of(["3,5", "4"], label_separator=",") == [[3, 5], [4]]
    assert labels_of(["3,5", "4"], label_separator="") == ["3,5", "4"]


def test_one_word_among_many_numbers_is_named(labels_of):
    with pytest.raises(NatmalError, match="line 42: the label 'about 1' is not a number"):
        labels_of([0, 1] * 20 + ["about 1"])


def test_labels_take_the_models_spelling(labels_of):
    assert labels_of(["NEG", "5.0", "new"], classes=["neg", "5"]) == ["neg", "5", "new"]
    assert labels_of(["True", "False"], classes=["False", "True"]) == ["True", "False"]


@pytest.mark.parametrize("form", [list, tuple, np.array, lambda row: [*np.array(row)], json.dumps])
def test_lists_as_pandas_writes_them(tmp_path, form):
    labels = [["비", "it's"], ["눈, 비"], []]
    pd.DataFrame({"text": ["하나 둘", "셋 넷", "다섯 여섯"], "labels": [*map(form, labels)]}).to_csv(tmp_path / "a.csv")
    assert TextSource(tmp_path / "a.csv").labelled().labels == labels


def test_columns_of_zeros_and_ones(write):
    rows = "문장,비,눈,점수\n비가 온다,1,0,3\n눈이 온다,0.0,TRUE,4\n"
    assert TextSource(write("a.csv", rows), label_column=["비", "눈"]).labelled().labels == ["비", "눈"]
    path = write("b.csv", rows + "둘 다 온다,1,1,5\n날이 맑다,0,0,5\n아직 모른다,,,1\n")
    assert TextSource(path, label_column=["비", "눈"]).labelled().labels == [["비"], ["눈"], ["비", "눈"], [], None]
    with pytest.raises(NatmalError, match="line 2: '점수' holds '3'"):
        TextSource(path, label_column=["비", "점수"]).labelled()


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_few_labels_late_in_a_long_file(write, caplog, name):
    labels = [None] * 3000 + ["좋음", "나쁨"] * 5
    records = [
        {"접수": at, "사연": f"{at}번 사연을 적는다"} | ({"판정": x} if x else {}) for at, x in enumerate(labels)
    ]
    content = pd.DataFrame(records).to_csv(index=False) if name == "a.csv" else "\n".join(map(json.dumps, records))
    source = TextSource(path := write(name, content))
    assert source.labelled().labels == labels and "3,000 of 3,010 rows have no label" in caplog.text
    assert source.places[3000] == (str(path), 3001 + (name == "a.csv"))


def test_a_fasttext_label_is_never_glued_to_a_word(write):
    glued = "__label__pos,정말 좋은 영화\n__label__neg,정말 나쁜 영화\n"
    assert TextSource(write("a.csv", "label,text\n" + glued)).labelled().labels == ["pos", "neg"]
    with pytest.raises(NatmalError, match="line 1: the label runs on"):
        TextSource(write("a.txt", glued)).labelled()
    with pytest.raises(NatmalError, match="line 3: the label runs on"):
        TextSource(write("b.txt", "__label__pos 좋다\n__label__neg 싫다\n__label__pos,좋은 영화\n")).labelled()
