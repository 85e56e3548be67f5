"""A real cluster of processes on this machine."""

import io

import pytest
from distributed import Client, LocalCluster
from test_classifier import TEST, TRAIN
from test_rounds import long_file  # noqa: F401

import natmal
from natmal import NatmalError, Word2Vec
from natmal.models import Doc2Vec

SMALL = {"vector_size": 16, "epochs": 1, "workers": 1}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, local_directory=folder, **quiet) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("kind", [Word2Vec, Doc2Vec])
def test_workers_read_the_text_and_the_model_is_that_of_one_machine(client, long_file, monkeypatch, kind):  # noqa: F811
    kind(long_file, **SMALL).save(alone := io.BytesIO())
    monkeypatch.setattr(natmal.TextSource, "blocks", lambda self: pytest.fail("the client read the corpus"))
    kind(long_file, client=client, **SMALL).save(spread := io.BytesIO())
    assert spread.getvalue() == alone.getvalue()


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
