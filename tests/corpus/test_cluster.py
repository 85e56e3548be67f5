"""A real cluster of processes on this machine."""

import io
import os
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import natmal
from natmal import NatmalError, Word2Vec
from natmal._support import dask_cluster
from natmal._support.dask_cluster import Cluster
from natmal.cli.commands import app
from natmal.corpus.shards import map_parts
from natmal.models import Doc2Vec
from natmal.readers import file_parts
from tests.helpers.cued_reviews import TEST, TRAIN

SMALL = {"vector_size": 16, "epochs": 1, "workers": 1}


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(file_parts, "SMALLEST_PART", 1000)


@pytest.mark.parametrize("kind", [Word2Vec, Doc2Vec])
def test_workers_read_the_text_and_the_model_is_that_of_one_machine(client, long_file, monkeypatch, kind):
    kind(long_file, **SMALL).save(alone := io.BytesIO())
    monkeypatch.setattr(natmal.TextSource, "encoded_blocks", lambda self: pytest.fail("the client read the corpus"))
    kind(long_file, client=client, **SMALL).save(spread := io.BytesIO())
    assert spread.getvalue() == alone.getvalue()


def test_errors_come_back_as_they_are(client, write, topics):
    with pytest.raises(NatmalError, match=r"bad.csv, line 9: 1 field"):
        Word2Vec(write("bad.csv", "id,text\n" + "1,가 나\n" * 7 + "2\n"), client=client)
    with pytest.raises(NatmalError, match="read the text themselves"):
        Word2Vec(topics, client=client)


def test_a_fault_in_a_late_part_is_named_by_its_line(client, write, small_parts):
    with pytest.raises(NatmalError, match=r"bad.csv, line 200002: 1 field"):
        Word2Vec(write("bad.csv", "id,text\n" + "1,가 나\n" * 200_000 + "2\n"), client=client)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_commands_write_what_one_machine_writes(client, write, small_parts, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"id": range(80_000), "text": [f"{TEST[0][at % 100]} {at % 997}" for at in range(80_000)]})
    frame.to_csv(name, index=False) if name == "a.csv" else frame.to_parquet(name, row_group_size=9000)
    write("b.txt", "최고\n")
    natmal.Classifier().fit(*TRAIN).save("m")
    cluster = "--cluster", client.scheduler.address
    run("train", "vectors", name, "-o", "v", "--epochs", 1, "--dim", 8, *cluster)
    for *command, suffix in (("predict", "m", ".jsonl"), ("embed", "v", ".npy"), ("tokenize", ".txt")):
        run(*command, name, "b.txt", "-o", f"alone{suffix}")
        run(*command, name, "b.txt", "-o", f"spread{suffix}", *cluster)
        assert Path(f"spread{suffix}").read_bytes() == Path(f"alone{suffix}").read_bytes()


def test_a_cluster_that_cannot_be_reached(cli, write):
    assert "cannot be used" in cli("tokenize", write("a.txt", "가"), "--cluster", "nonsense://x", status=1).stderr


def test_a_task_s_own_timeout_comes_back(client):
    def time_out():
        raise TimeoutError("the share did not answer")

    cluster = Cluster(client)
    with pytest.raises(TimeoutError, match="the share did not answer"):
        cluster.result(cluster.submit(time_out))


def test_an_adaptive_cluster_is_started_and_an_empty_one_refused(tmp_path, monkeypatch):
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    quiet = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_kwargs": scheduler, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=0, processes=False, local_directory=tmp_path, **quiet) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        with monkeypatch.context() as patched, pytest.raises(NatmalError, match="no workers"):
            patched.setattr(dask_cluster, "_WORKER_TIMEOUT", 0.01)
            Cluster(client)
        workers.adapt(minimum=0, maximum=1, interval="50ms", wait_count=100)
        assert list(Cluster(client).ordered_map(abs, [-1, -2, -3])) == [1, 2, 3]


def test_a_killed_worker_changes_nothing(client, write, small_parts, tmp_path):
    mark = tmp_path / "killed"

    def lines_or_death(part):
        lines = list(part)
        if "9000" in lines and not mark.exists():
            mark.touch()
            os._exit(1)
        return lines

    source = natmal.TextSource(write("a.txt", "".join(f"{number}\n" for number in range(10_000))))
    parts = list(map_parts(Cluster(client), lines_or_death, source))
    assert mark.exists() and len(parts) > 1
    assert [line for part in parts for line in part] == list(source)
