"""Reading tagged sentences, and pairs."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natmal import NatmalError, TextSource, read_tagged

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
