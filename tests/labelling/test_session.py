import asyncio
import json
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import natmal
from natmal.errors import InputError
from natmal.labelling.journal import Add, Label, Remove, Rename, Undo
from tests.helpers.cued_reviews import topical
from tests.helpers.serving import JSON, Client, wait_until

JOURNAL = Path("model.labels.jsonl")


def written(session):
    asyncio.run(session.save())
    return pd.read_csv("model.labelled.csv", keep_default_na=False)


def test_labels_find_their_rows_in_a_sorted_and_longer_sheet(opened, write):
    write("rows.csv", "text,성별\n배송이 느려요,남\n환불해 주세요,여\n잘 쓰고 있어요,여\n")
    with opened() as session:
        session.take(Add(["배송", "환불"]))
        session.take(Label("배송이 느려요", ["배송"], "random"))
        session.take(Label("환불해 주세요", ["환불"], "unsure"))
    sheet = write(
        "rows.csv", "text,성별\n새 의견입니다,남\n환불해  주세요,여\n배송이 느려요,남\n배송이 느려요,여\n", "cp949"
    )
    before = sheet.read_bytes()
    with opened() as session:
        table = written(session)
    assert table.label.tolist() == ["", "환불", "배송", "배송"]
    assert table.picked.tolist() == ["", "unsure", "random", "chosen"]
    assert [bool(label) for label in table.predicted] == [True, False, False, False]
    assert natmal.load("model.natmal").classes_.tolist() == ["배송", "환불"]
    assert sheet.read_bytes() == before


def test_truth_values_are_written_back_as_truth_values(opened):
    texts = ["정말 좋아요", "별로예요", "좋아요", "별로"]
    pd.DataFrame({"text": texts, "label": [True, False, None, None]}).to_json(
        "rows.jsonl", orient="records", lines=True
    )
    with opened("rows.jsonl") as session:
        session.take(Label("좋아요", ["True"], "chosen"))
        asyncio.run(session.save())
    rows = [json.loads(line) for line in Path("model.labelled.jsonl").read_text().splitlines()]
    assert [row["label"] for row in rows] == [True, False, True, None]
    assert rows[3]["predicted"] is False


def test_merging_and_undoing_reach_the_sheets_own_labels_and_outlast_a_restart(opened, write):
    write("rows.csv", "text,label\n느린 배송,택배\n늦은 도착,배송\n돈 돌려줘,환불\n늦어서 환불,\n")
    with opened() as session:
        session.take(Label("늦어서 환불", ["배송", "환불"], "chosen"))
        session.take(Rename("택배", "배송"))
        session.take(Rename("환불", "배송"))
    with opened() as session:
        assert session.state()["classes"] == [["배송", 4]]
        session.take(Undo())
        assert written(session).label.tolist() == ["배송", "배송", "환불", "배송, 환불"]
    assert natmal.TextSource("model.labelled.csv").labelled().labels[3] == ["배송", "환불"]


def test_copies_that_the_sheet_labels_differently_keep_their_own_labels(opened, write):
    write("rows.csv", "text,label\n그냥 그래요,보통\n그냥 그래요,나쁨\n그냥 그래요,\n최고,좋음\n최고,보통\n")
    with opened() as session:
        session.take(Rename("나쁨", "불만"))
        session.take(Label("그냥 그래요", None, "chosen"))
        assert written(session).label.tolist() == ["보통", "불만", "보통", "좋음", "보통"]
        session.take(Label("최고", ["좋음"], "chosen"))
        assert written(session).label.tolist()[3:] == ["좋음", "좋음"]


def test_no_label_applies_is_an_answer_that_train_reads_back(opened, write):
    write("rows.csv", "text\n늦어서 환불\n안녕하세요\n느린 배송\n모르겠다\n")
    with opened() as session:
        session.take(Add(["배송", "환불"]))
        for text, labels in {
            "늦어서 환불": ["배송", "환불"],
            "안녕하세요": [],
            "느린 배송": ["배송"],
            "모르겠다": None,
        }.items():
            session.take(Label(text, labels, "chosen"))
        assert [session.state()[name] for name in ("labelled", "skipped", "several")] == [3, 1, True]
        written(session)
    assert natmal.TextSource("model.labelled.csv").labelled().labels == [["배송", "환불"], [], ["배송"], None]


def test_the_curve_of_scores_outlasts_a_restart(opened):
    texts, labels = topical(200, 0)
    marks = ["random", "unsure"] * 100
    pd.DataFrame({"text": texts, "label": labels[:100] + [None] * 100, "picked": marks}).to_csv("rows.csv", index=False)

    async def scores_in(session):
        before = session.state()["scores"]
        while session.state()["training"]:
            await asyncio.sleep(0.01)
        return before, session.state()["scores"]

    with opened() as session:
        before, after = asyncio.run(scores_in(session))
    with opened() as session:
        assert not before and len(after) == 1 and asyncio.run(scores_in(session))[0] == after


@pytest.mark.parametrize(
    "step",
    [
        Label("느린 배송", ["없음"], "random"),
        Label("없는 글", ["배송"], "random"),
        Add(["a,b"]),
        Add([""]),
        Remove("배송"),
        Undo(),
    ],
)
def test_a_step_that_makes_no_sense_is_refused_and_not_written(opened, write, step):
    write("rows.csv", "text,label\n느린 배송,배송\n늦은 도착,\n")
    with opened() as session, pytest.raises(InputError):
        session.take(step)
    assert JOURNAL.read_bytes() == b""


def test_numbers_stay_numbers_and_half_an_emoji_can_be_labelled(opened, write):
    write("rows.jsonl", '{"text": "별로", "label": 0}\n{"text": "최고", "label": 1}\n{"text": "싫다 \\ud83d"}\n')
    with opened("rows.jsonl") as session:
        session.take(Label(session.state()["next"]["text"], ["0"], "random"))
        asyncio.run(session.save())
    assert [json.loads(line)["label"] for line in Path("model.labelled.jsonl").read_bytes().splitlines()] == [0, 1, 0]
    assert natmal.load("model.natmal").classes_.tolist() == [0, 1]


def test_the_topics_can_be_the_first_classes(opened, write):
    write("rows.csv", "\n".join(["text", *topical(90, 0)[0]]))
    with opened() as session:
        asyncio.run(session.start_from_topics())
        session.take(Label(session.state()["next"]["text"], None, "random"))
        state = session.state()
    assert len(state["classes"]) == 9 and state["next"]["suggested"] == [state["classes"][0][0]]


def test_a_line_that_a_crash_cut_short_is_dropped_and_a_damaged_one_is_named(opened, write):
    write("rows.csv", "text\n느린 배송\n늦은 도착\n")
    JOURNAL.write_bytes('{"step":"add","names":["가"]}\n{"step":"label","text":"느린'.encode()[:-1])
    with opened() as session:
        session.take(Add(["나"]))
        with pytest.raises(InputError, match="Another `natmal label`"):
            opened()
    with opened() as session:
        assert session.state()["classes"] == [["가", 0], ["나", 0]]
    JOURNAL.write_bytes(b"oops\n" + JOURNAL.read_bytes())
    with pytest.raises(InputError, match="line 1"):
        opened()


def test_the_command_loses_nothing_to_a_kill_and_writes_its_files_at_the_end(write, tmp_path):
    write("rows.csv", "text,label\n느린 배송,배송\n돈 돌려줘,환불\n늦은 도착,\n환불 원해요,\n")
    command = [sys.executable, "-m", "natmal", "label", "rows.csv", "-o", "model.natmal"]
    for text, label, ending in (("늦은 도착", "배송", signal.SIGKILL), ("환불 원해요", "환불", signal.SIGINT)):
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
            try:
                client = Client(int(server.stdout.readline().rpartition(":")[2]))
                assert client.request("POST", "/state", "{}", JSON | {"Origin": "http://other.example"})[0] == 403
                assert client.post("/step", step="label", text=text, labels=[label], picked="random")[0] == 200
                children = psutil.Process(server.pid).children()
            finally:
                server.send_signal(ending)
        wait_until(lambda children=children: not any(map(is_alive, children)))
    assert server.returncode == 0
    assert pd.read_csv(tmp_path / "model.labelled.csv").label.tolist() == ["배송", "환불", "배송", "환불"]
    assert natmal.load(tmp_path / "model.natmal").predict(["느린 배송"]).tolist() == ["배송"]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
