import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from natmal.cli.commands import app
from natmal.labelling.picking import informative_rows, labels_for_picking, rows_to_label
from tests.helpers.cued_reviews import topical


def test_picks_are_unsure_and_unlike_each_other():
    kinds = ["배송이 너무 느려요", "화면이 아주 선명합니다", "가격 대비 그럭저럭"]
    texts = [f"{kind} {number}" for kind in kinds for number in range(10)] + [f"sure {row}" for row in range(170)]
    first = np.concatenate([np.linspace(0.5, 0.55, 30), np.full(170, 0.99)])
    picks = informative_rows(texts, np.arange(200), np.stack([first, 1 - first], 1), np.array([9, 9]), False, 3)
    assert sorted(pick.row // 10 for pick in picks) == [0, 1, 2]


def test_a_class_with_few_examples_is_looked_for():
    probabilities = np.tile([0.5, 0.49, 0.01], (100, 1))
    probabilities[77] = [0.2, 0.1, 0.7]
    picks = informative_rows(topical(100, 0)[0], np.arange(100), probabilities, np.array([50, 50, 2]), False, 4)
    assert picks[-1] == (77, "rare")


@pytest.mark.parametrize("count", [1, 7, 40, 99])
def test_every_fourth_row_is_random_and_none_comes_twice(count):
    rng, rows = np.random.default_rng(count), np.arange(10, 50)
    picks = rows_to_label(
        topical(50, 0)[0], rows, rng.dirichlet([1, 1, 1], 40), np.array([9, 9, 0]), False, count, 4, rng
    )
    assert len({pick.row for pick in picks} & set(rows)) == len(picks) == min(count, 40)
    assert [pick.mark == "random" for pick in picks] == [turn % 4 == 3 for turn in range(len(picks))]


def test_random_rows_do_not_sway_the_picks_unless_there_is_little_else():
    labels = ["a", "b", "a", "b", "a", "b", None]
    assert labels_for_picking(labels, ["random", "random", *[None] * 5]) == [None, None, *labels[2:]]
    assert labels_for_picking(labels, ["random"] * 4 + ["unsure"] * 3) == labels


def run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_a_round_trip_through_a_spreadsheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, labels = topical(600, 0)
    truth = {text: "가나다"[label] for text, label in zip(texts, labels, strict=True)}
    pd.DataFrame({"의견": texts, "분류": [*list(truth.values())[:100], *[None] * 500]}).to_csv("all.csv", index=False)
    run("train classifier all.csv -o model.natmal")
    run("predict model.natmal all.csv --least-sure 120 -o first.xlsx")
    first = pd.read_excel("first.xlsx", engine="openpyxl")
    assert list(first) == ["의견", "predicted", "probability", "rank", "picked", "분류"]
    assert first["rank"].tolist() == list(range(1, 121)) and set(first["의견"]).isdisjoint(texts[:100])
    assert first.predicted.isna().equals(first.picked == "random")

    first.assign(분류=first["의견"].map(truth)).to_excel("first.xlsx", index=False)
    summary = json.loads(run("train classifier all.csv first.xlsx -o model.natmal --json"))
    assert (summary["validation_rows"], summary["validation_representative"]) == (30, True)
    assert json.loads(run("eval model.natmal first.xlsx --json"))["rows"] == 30
    run("predict model.natmal all.csv first.xlsx --least-sure 999 -o second.csv")
    assert set(pd.read_csv("second.csv")["의견"]) == set(texts[100:]) - set(first["의견"])
    run("predict model.natmal second.csv --least-sure 8 -o third.csv")
    assert list(pd.read_csv("third.csv")) == list(first)


def test_a_text_that_csv_guards_as_a_formula_is_not_picked_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, labels = topical(48, 0)
    pd.DataFrame({"text": [f"@{text}" for text in texts], "label": labels[:40] + [None] * 8}).to_csv(
        "all.csv", index=False
    )
    run("train classifier all.csv -o model.natmal")
    run("predict model.natmal all.csv --least-sure 6 -o first.csv")
    pd.read_csv("first.csv").assign(label=0).to_csv("first.csv", index=False)
    assert len(run("predict model.natmal all.csv first.csv --least-sure 6 --json").splitlines()) == 2


def test_pairs_with_several_labels_are_picked_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (premises, firsts), (hypotheses, seconds) = topical(200, 0), topical(200, 1)
    labels = [f"p{first};h{second}" for first, second in zip(firsts, seconds, strict=True)][:120] + [None] * 80
    marks = ["random"] * 60 + [None] * 140
    pd.DataFrame({"text1": premises, "text2": hypotheses, "label": labels, "picked": marks}).to_csv(
        "all.csv", index=False
    )
    assert json.loads(run("train classifier all.csv -o model.natmal --json"))["validation_rows"] == 60
    picked = [json.loads(line) for line in run("predict model.natmal all.csv --least-sure 6 --json").splitlines()]
    assert [row["text1"] in premises[120:] and bool(row["predicted"]) for row in picked] == [True] * 5 + [False]
