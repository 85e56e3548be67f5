"""Reading tagged sentences, and pairs."""

import json

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natmal import NatmalError, TextSource, read_tagged
from natmal.metrics.entities import entities, report
from natmal.readers.tagged import tagged_in
from natmal.text import Mecab
from natmal.text.units import located, unit_of

EXPECTED = [["민수", "#", "왔다"], ['"', "서울"]], [["B-PS", "O", "O"], ["O", "B-LC"]]


def columns(line, rows=EXPECTED):
    return "\n".join(
        "".join(line.format(at, *pair) + "\n" for at, pair in enumerate(zip(*row, strict=True), 1))
        for row in zip(*rows, strict=True)
    )


PLAIN = columns("{1}\t{2}")
FORMS = {
    "tabs.txt": PLAIN,
    "spaces.txt": columns("{1}  {2} "),
    "tags-first.txt": columns("{2}\t{1}\tchecked"),
    "quoted.txt": columns('"{1}"\t"{2}"').replace('"""', '""""'),
    "windows.txt": PLAIN.replace("\n", "\r\n").rstrip(),
    "excel.tsv": "Token\tTag\n" + PLAIN.replace("\n\n", "\n\t\n\t\n"),
    "swapped.tsv": "개체명 자료\n\nNE tag\tWORD\n" + columns("{2}\t{1}"),
    "numbered.txt": "## 주석 : ##\n" + columns("{0}\t{1}\t{2}"),
    "2003.txt": "-DOCSTART- -X- -X- O\n\n" + columns("{1} NN B-NP {2}"),
    "a.conllu": "# text = 민수\n1-2\t민수#\t_\t_\t_\t_\t_\t_\t_\t_\n"
    + columns("{0}\t{1}\t_\t{2}\tx\t_\t0\troot\t_\t_"),
    "a.jsonl": "".join(
        json.dumps({"id": 1, "tokens": a, "ner_tags": b}) + "\n" for a, b in zip(*EXPECTED, strict=True)
    ),
    "rows.csv": 'sentence,tags\n민수 # 왔다,B-PS O O\n""" 서울",O B-LC\n',
    "rows.tsv": '민수 # 왔다\tB-PS O O\n" 서울\tO B-LC\n',
    "lists.csv": pd.DataFrame(dict(zip(["tokens", "ner_tags"], EXPECTED, strict=True))).to_csv(),
    "lists.tsv": pd.DataFrame(dict(zip(["tokens", "ner_tags"], EXPECTED, strict=True))).to_csv(sep="\t"),
    "raw-lines.txt": "; 민수 왔다\n$<민수:PS> 왔다\n" + columns("{0}\t{1}\tNN\t{2}").replace("\n\n", "\n\n; 서울\n"),
    "restarts.txt": columns("{0}\t{1}\t{2}").replace("\n\n", "\n"),
    "marks.txt": '민수\tBOS\tB-PS\n#\t\tO\n왔다\tEOS\tO\n"\tBOS\tO\n서울\tEOS\tB-LC\n',
    "counted.csv": 'Sentence #,Word,Tag\n1,민수,B-PS\n,#,O\n1,왔다,O\n2,"""",O\n,서울,B-LC\n',
    "tokens.csv": 'token,tag\n민수,B-PS\n#,O\n왔다,O\n,\n"""",O\n서울,B-LC\n',
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949", "utf-16"])
@pytest.mark.parametrize("name", FORMS)
def test_every_layout_gives_the_same_sentences(write, name, encoding):
    assert read_tagged(write(name, FORMS[name], encoding)) == EXPECTED


pairs = st.tuples(
    st.sampled_from(["가", " ", "#", "##ing", ";", "$", "1", "a b", "=", ",", '"']), st.sampled_from(["O", "B-X"])
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(pairs, min_size=1, max_size=4), min_size=1, max_size=4))
def test_any_tokens_come_back(write, sentences):
    rows = [[token for token, _ in row] for row in sentences], [[tag for _, tag in row] for row in sentences]
    assert read_tagged(write("a.tsv", columns("{1}\t{2}", rows))) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("가\tO\n나\n다\tO\n", "line 2: 1 field"),
        ("가\n나\tO\n다\tO\n", "line 1: 1 field"),
        ("1\t가\t_\t_\t_\t_\t_\t_\t_\t_\n", "line 1: the tag is missing"),
        ("가\n나\n", "has no tags"),
        ("가\tB-PS\n나\tO\n\n다\tO\n라\t0\n", "line 5: the tag '0'"),
        pytest.param("비\tO\n온다\tO\n.\tO\n" * 9, "line 3: no sentence ends", id="endless"),
        ('{"text": "민수", "label": [[0, 3, "PER"]]}', "line 1: .* is not a span within the text"),
    ],
)
def test_bad_lines_are_named(write, content, message):
    with pytest.raises(NatmalError, match=message):
        read_tagged(write("a.txt", content))


def test_the_public_files(shared):
    sentences, tags = read_tagged(shared / "tagging/kaist-train.conllu", tag_column="XPOS")
    assert len(sentences) == 2066 and (sentences[0][1], tags[0][1]) == ("고향은", "ncn+jxt")
    sentences, tags = read_tagged(shared / "tagging/klue-ner.tsv")
    assert len(sentences) == 5000 and "".join(sentences[0]).startswith("경찰은 또 성매매")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("ko\ten\tby\n안녕\tHi\tx\n잘 가\tBye now\ty\n", {}),
        ("1\t안녕\tHi\n2\t잘 가\tBye now\n", {}),
        ("id,Target,Source\n1,Hi,안녕\n2,Bye now,잘 가\n", {}),
        ("en\tko\nHi\t안녕\nBye now\t잘 가\n", {"text_column": "ko"}),
        ("en\tko\nHi\t안녕\nBye now\t잘 가\n", {"label_column": "en"}),
    ],
)
def test_pairs(write, content, options):
    assert TextSource(write("a.tsv", content), **options).pairs() == (["안녕", "잘 가"], ["Hi", "Bye now"])


def test_a_missing_target_is_named(write):
    with pytest.raises(NatmalError, match="line 3: the target is missing"):
        TextSource(write("a.csv", "source,target\n가,a\n나,\n")).pairs()


@pytest.mark.parametrize(
    "tags",
    [
        ["B-ORG", "I-ORG", "O", "B-PER"],
        ["B_ORG", "I", "O", "B_PER"],
        ["ORG_B", "ORG_I", "-", "PER_B"],
        ["ORG-B", "ORG-E", "O", "PER-S"],
        ["B-ORG", "L-ORG", "O", "U-PER"],
    ],
)
def test_every_scheme_gives_the_same_entities(tags):
    assert list(entities(tags)) == [(0, 2, "ORG"), (3, 4, "PER")]
    assert report([tags], [["B-ORG", "I-ORG", "O", "B-PER"]])["entity_f1"] == 1


def test_one_tag_in_two_spellings(write):
    assert read_tagged(write("a.txt", "가 B-PS\n나 B-PS\n다 O\n라 PS_B\n")).labels == [["B-PS", "B-PS", "O", "B-PS"]]


def test_tokens_that_look_like_comments_or_quotes(write):
    assert read_tagged(write("a.txt", "# 설명 한 줄\n#맛집 B-TAG\n$ O\n가 O\n\n; O\n# O\n")).texts == [
        ["#맛집", "$", "가"],
        [";", "#"],
    ]
    assert read_tagged(write("a.conllu", '1\t"a"\t_\tX\t_\t_\t0\troot\t_\t_\n')).texts == [['"a"']]


def test_names_in_a_comment(write, caplog):
    path = write("a.tsv", "## 열 : INDEX\tWORD_FORM\tPOS\tDEPREL\n## s1\t비가 온다\n1\t비가\tN\tSBJ\n2\t온다\tV\tVP\n")
    assert read_tagged(path) == ([["비가", "온다"]], [["N", "V"]]) and "the tag column is 'POS'" in caplog.text
    assert read_tagged(path, tag_column="deprel").labels == [["SBJ", "VP"]]


def test_an_underscore_for_a_space_is_cut_as_raw_text_is(write):
    tokens = ["민수", "는", "_", "부산", "에", "_", "간다", "."]
    (sentence,), _ = read_tagged(write("a.txt", "".join(f"{token}\t{token}\tO\n" for token in tokens)))
    assert sentence == [token for token, _, _ in located("민수는  부산에 간다.", unit_of([sentence]))]


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[0, 2, "PER"]]},
        {"entities": [{"id": 1, "start_offset": 0, "end_offset": 2, "label": "PER"}]},
        {"label": [{"start": 0, "end": 2, "text": "민수", "labels": ["PER"]}]},
    ],
)
def test_character_spans(write, spans):
    records = [{"id": 1, "text": "민수가 와"} | spans, {"id": 2, "text": "비"} | dict.fromkeys(spans, ())]
    path = write("a.jsonl", "\n".join(map(json.dumps, records)))
    assert read_tagged(path) == ([list("민수가 와"), ["비"]], [["B-PER", "I-PER", "O", "O", "O"], ["O"]])
    assert tagged_in(TextSource(path), Mecab()).labels[0] == ["B-PER", "O", "O"]


def test_of_spans_that_overlap_the_outermost_is_kept(write, caplog):
    record = {"text": "서울역앞길목", "label": [[0, 2, "LOC"], [0, 3, "FAC"], [2, 4, "X"], [3, 5, "WAY"]]}
    assert read_tagged(write("a.jsonl", json.dumps(record))).labels == [
        ["B-FAC", "I-FAC", "I-FAC", "B-WAY", "I-WAY", "O"]
    ]
    assert "2 span(s) overlap a longer one" in caplog.text


def test_sentences_that_are_not_cut_as_the_models_are_refused(write):
    with pytest.raises(NatmalError, match="not cut as the model's"):
        tagged_in(TextSource(write("a.txt", PLAIN)), "characters")


def test_an_empty_column_of_tokens_is_refused(write):
    with pytest.raises(NatmalError, match="every token is empty"):
        read_tagged(write("a.csv", "sentence,token,tag\n1,,B-PS\n1,,O\n2,,O\n"))
