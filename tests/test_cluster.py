"""A real cluster of processes on this machine."""

import os
import signal
from collections import Counter

import numpy as np
import pytest
from distributed import Client, LocalCluster
from test_classifier import TEST, TRAIN
from test_rounds import long_file, same_topic_share  # noqa: F401

import natmal
from natmal import FastText, NatmalError, Word2Vec
from natmal.corpus.shards import _dealt, pieces_of
from natmal.training import rounds
from natmal.training import vector_trainer as vectors

SMALL = {"sg": 1, "vector_size": 16, "epochs": 2}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(n_workers=4, threads_per_worker=1, processes=True, local_directory=folder, **quiet) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(vectors, "_FEWEST_ROUNDS", 3)


@pytest.mark.parametrize("sizes", [[3000], [1, 700, 2], [5] * 9, [0, 1]])
@pytest.mark.parametrize("workers", [1, 4])
def test_the_shards_hold_every_line_once(write, sizes, workers):
    files = [
        write(f"{at}.txt", "".join(f"{at}-{n} {'가' * 400}\n" for n in range(size))) for at, size in enumerate(sizes)
    ]
    source = natmal.TextSource(files)
    assert Counter(line for shard in _dealt(pieces_of(source, workers), workers) for line in shard) == Counter(source)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_workers_read_and_train_as_one_machine_does(client, long_file, monkeypatch, kind):  # noqa: F811
    alone = kind(long_file, **SMALL)
    monkeypatch.setattr(natmal.TextSource, "opened", lambda self: pytest.fail("the client read the corpus"))
    spread = kind(long_file, client=client, **SMALL)
    counts = [dict(zip(each.wv.index_to_key, each.wv.counts.tolist(), strict=True)) for each in (alone, spread)]
    assert counts[0] == counts[1] and spread.corpus_count == alone.corpus_count
    assert spread.history[-1] == pytest.approx(alone.history[-1], rel=0.05) and same_topic_share(spread.wv) > 0.95


def test_a_killed_worker_costs_time_and_not_the_result(client, long_file, monkeypatch):  # noqa: F811
    expected, merge, merges = Word2Vec(long_file, client=client, **SMALL), rounds.Replica.merge, []
    victim = client.run(os.getpid).popitem()[1]  # a process that this cluster started

    def killing(self):
        merges.append(merge(self))
        if len(merges) == 10:
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))

    monkeypatch.setattr(rounds.Replica, "merge", killing)
    assert np.array_equal(Word2Vec(long_file, client=client, **SMALL).wv.vectors, expected.wv.vectors)
    client.wait_for_workers(4)
    assert victim not in client.run(os.getpid).values()


def test_errors_come_back_as_they_are(client, write, topics):
    with pytest.raises(NatmalError, match=r"bad.csv, line 9: 1 field"):
        Word2Vec(write("bad.csv", "id,text\n" + "1,가 나\n" * 7 + "2\n"), client=client)
    with pytest.raises(NatmalError, match="read the text themselves"):
        Word2Vec(topics, client=client)


def test_the_command_line(client, cli, write, sample_file, tmp_path):
    address = client.scheduler.address
    cli("train", "vectors", sample_file, "-o", "v", "--cluster", address, "--epochs", 1)
    assert "영화" in natmal.load(tmp_path / "v").wv
    natmal.Classifier().fit(*TRAIN).save(tmp_path / "m")
    write("a.csv", "id,text\n" + "".join(f"{at},{TEST[0][at % 100]}\n" for at in range(27_000)))
    write("b.txt", "최고\n")
    assert (
        cli("predict", "m", "a.csv", "b.txt", "--cluster", address).stdout
        == cli("predict", "m", "a.csv", "b.txt").stdout
    )
    assert "cannot be used" in cli("predict", "m", "b.txt", "--cluster", "nonsense://x", status=1).stderr
