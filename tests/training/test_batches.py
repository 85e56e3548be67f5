"""How an epoch is divided into batches, and the rates that they get."""

import threading
import time

import numpy as np
import pytest

from natmal import Word2Vec
from natmal.training import plans, sharing
from natmal.training.worker import Outcome, Worker


def steps_of(monkeypatch, path, **settings):
    """The steps of each epoch, without training on them."""
    epochs = []

    def run(runner, steps, done):
        epochs.append(steps)
        for step in steps:
            done(step, Outcome(1.0, 1, 1))

    monkeypatch.setattr(sharing.SharedRows, "run", run)
    Word2Vec(corpus_file=str(path), vector_size=4, epochs=2, alpha=0.03, min_alpha=0, min_count=1, **settings)
    return epochs


@pytest.fixture(scope="module")
def zipf_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("batches") / "zipf.txt"
    np.savetxt(path, np.random.default_rng(0).zipf(1.3, (20_000, 40)) % 50_000, "%d")
    return path


@pytest.mark.parametrize("workers", [1, 16, 64])
def test_batches_cover_the_epoch_once_and_get_smaller(monkeypatch, zipf_file, workers):
    for steps in steps_of(monkeypatch, zipf_file, workers=workers):
        chunks = np.concatenate([step.chunks for step in steps])
        sizes = [len(step.chunks) for step in steps]
        assert np.array_equal(np.sort(chunks), np.arange(len(chunks)))
        assert sizes[:-1] == sorted(sizes[:-1], reverse=True)
        assert max(sizes) <= len(chunks) / 32


@pytest.mark.parametrize(("settings", "mean_rate"), [({"sg": 1}, 0.015), ({"sample": 0}, 0.015), ({}, 0.02)])
def test_only_cbow_on_a_long_text_holds_its_rate_for_longer(monkeypatch, zipf_file, settings, mean_rate):
    monkeypatch.setattr(plans, "_LONG_RUN", 1)
    steps = [step for epoch in steps_of(monkeypatch, zipf_file, **settings) for step in epoch]
    rates = [rate for step in steps for rate in step.rates]
    mean = np.average([np.mean(step.rates) for step in steps], weights=[len(step.chunks) for step in steps])
    assert rates[0] == 0.03 and rates[-1] < 0.001
    assert rates == sorted(rates, reverse=True)
    assert mean == pytest.approx(mean_rate, rel=0.02)


def test_threads_train_every_token_once(zipf_file):
    model = Word2Vec(vector_size=4, sample=0, min_count=1, workers=5)
    model.build_vocab(corpus_file=str(zipf_file))
    assert model.train(corpus_file=str(zipf_file), total_words=800_000, epochs=2) == (1_600_000, 1_600_000)


def test_a_failure_on_any_thread_stops_the_others(monkeypatch, zipf_file):
    all_are_training, started = threading.Barrier(3, timeout=30), []

    def train(worker, batch, stop):
        started.append(batch)
        if all_are_training.wait() == 2:
            raise MemoryError
        while not stop[0]:
            time.sleep(0.001)
        return Outcome()

    monkeypatch.setattr(Worker, "train", train)
    with pytest.raises(MemoryError):
        Word2Vec(corpus_file=str(zipf_file), vector_size=4, workers=3)
    assert len(started) == 3
