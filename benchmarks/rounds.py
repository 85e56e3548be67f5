"""Deterministic threads on wiki/en, and a cluster. Usage: python benchmarks/rounds.py [PART...]"""

import lzma
import time

from common import RAW, WORK, corpus, main, row, table, timed, times

# isort: split
import gensim
from gensim.test.utils import datapath

import natmal

SETTINGS = {"sg": 1, "vector_size": 128, "epochs": 3}


def analogies(model):
    return f"{model.wv.evaluate_word_analogies(datapath('questions-words.txt'), 30_000)[0]:.3f}"


def trained(kind=natmal.Word2Vec, **options):
    """(million tokens a second in training, the model)"""
    model = kind(corpus("wiki/en"), **SETTINGS | options)
    return model.corpus_total_words * model.epochs / model.total_train_time / 1e6, model


def threads():
    natmal.Word2Vec([["a", "b"] * 10] * 30_000, sg=1, deterministic=True, workers=2, epochs=1)  # compiles
    peer = gensim.models.Word2Vec(workers=2, **SETTINGS)
    peer.build_vocab(corpus_file=corpus("wiki/en"))
    with open(corpus("wiki/en"), encoding="utf-8") as file:  # noqa: PTH123
        sample = [line.split() for line in file][::10]
    seconds, (_, tokens) = timed(peer.train, sample, total_examples=len(sample), epochs=1)
    table("Skip-gram", "Workers", "Million tokens a second", "Against gensim", "Analogies")
    row("gensim, on a tenth of the lines", 2, tokens / seconds / 1e6, "", "")
    for deterministic, workers in ((False, 1), (False, 2), (True, 2), (True, 8), (True, 16)):
        rate, model = trained(deterministic=deterministic, workers=workers)
        name = "Deterministic" if deterministic else "Shared rows"
        row(name, workers, rate, times(rate, tokens / seconds / 1e6), analogies(model))


def modes():
    table("One epoch: analogies; loss", "Shared rows, 2 workers", "Deterministic, 16 workers")
    fasttext = {"kind": natmal.FastText, "min_n": 4, "max_n": 5}
    cases = {"CBOW": {"sg": 0}, "Skip-gram, tree": {"loss": "hs"}, "CBOW, tree": {"sg": 0, "loss": "hs"}}
    for name, options in (cases | {"fastText": fasttext, "fastText, CBOW": fasttext | {"sg": 0}}).items():
        models = (trained(epochs=1, deterministic=each > 2, workers=each, **options)[1] for each in (2, 16))
        row(name, *(f"{analogies(model)}; {model.history[-1]:.2f}" for model in models))


def cluster():
    """The parts of a run on the raw reviews, and the estimate that they give for machines like this one."""
    from distributed import Client, LocalCluster

    raw = WORK / "reviews-raw.txt"  # a compressed file would go whole to one worker
    raw.write_bytes(lzma.decompress(RAW["reviews"].read_bytes()))

    def seconds_to_read(client=None):
        """(by the clock, of this process's own work)"""
        started = time.process_time()
        seconds, _ = timed(natmal.Word2Vec(tokenizer="mecab", client=client).scan_vocab, raw)
        return seconds, time.process_time() - started

    training = natmal.Word2Vec(corpus("reviews"), sg=1).total_train_time
    alone, _ = seconds_to_read()
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as workers, Client(workers) as client:
        spread, receiving = seconds_to_read(client)
    table("The reviews, skip-gram, 5 epochs", "Reading, s", "Training, s", "Against no cluster")
    row("No cluster", alone, training, "")
    row("A local cluster of two workers", spread, training, times(spread + training, alone + training))
    for machines in (8, 64):
        reading = alone / machines + receiving
        row(f"{machines} machines, estimated", reading, training, times(reading + training, alone + training))


if __name__ == "__main__":
    main(threads, modes, cluster)
