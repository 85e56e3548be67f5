"""Word vectors and commands on 1 to 16 cores. Usage: python benchmarks/threads.py [PART...]

gensim trains on the whole of wiki/en, with all the cores, so this takes long on a small machine. Linux only.
"""

import os

from common import DATA, RAW, WORK, corpus, main, natmal_command, process, row, table, timed, times

# isort: split
import gensim
from gensim.test.utils import datapath

import natmal
from natmal._support.cores import usable_cores

THREADS = [count for count in (1, 2, 4, 8, 16) if count <= usable_cores()]
SETTINGS = {"vector_size": 128, "epochs": 3}
COMMANDS = {
    "tokenize": ["tokenize", RAW["reviews"], "-o", WORK / "threads.txt"],
    "train vectors": ["train", "vectors", RAW["reviews"], "-o", WORK / "threads.natmal"],
    "train classifier": ["train", "classifier", DATA / "reviews/train.tsv", "-o", WORK / "threads.natmal"],
    "index": ["index", RAW["reviews"], "-o", WORK / "threads.natmal"],
}


def whole_call(kind, workers, settings):
    """(seconds, million tokens a second in training, analogy accuracy)"""
    seconds, model = timed(kind, corpus_file=corpus("wiki/en"), workers=workers, **SETTINGS, **settings)
    rate = model.epochs * model.corpus_total_words / model.total_train_time / 1e6
    accuracy, _ = model.wv.evaluate_word_analogies(datapath("questions-words.txt"), 30_000)
    return seconds, rate, accuracy


def scaling(title, name="Word2Vec", own=None, **settings):
    """``own`` are settings that only natmal has."""
    kind, ours = getattr(natmal, name), settings | (own or {})
    kind([["a", "b"] * 10] * 30_000, workers=2, epochs=1, **ours)  # compiles, if need be
    runs = [whole_call(kind, workers, ours) for workers in THREADS]
    table(f"{title}: threads", "Whole call, s", "Million tokens a second", "Against one thread", "Analogies")
    for workers, (seconds, rate, accuracy) in zip(THREADS, runs, strict=True):
        row(workers, seconds, rate, times(rate, runs[0][1]), accuracy)
    if not own:
        seconds, rate, accuracy = whole_call(getattr(gensim.models, name), THREADS[-1], settings)
        row(f"gensim on {THREADS[-1]}", f"{seconds:.1f} = {times(seconds, runs[-1][0])}", rate, "", accuracy)


def skipgram():
    scaling("Skip-gram", sg=1)


def cbow():
    scaling("CBOW", sg=0)


def tree():
    scaling("Skip-gram with the tree", sg=1, hs=1, negative=0)


def subwords():
    scaling("Skip-gram with subwords", "FastText", sg=1)


def deterministic():
    scaling("Deterministic skip-gram", own={"deterministic": True}, sg=1)


def commands():
    """Whole processes on the reviews. A process inherits the cores that this one may use."""
    cores = sorted(os.sched_getaffinity(0))
    table("Seconds, by cores", *map(str, THREADS))
    for name, arguments in COMMANDS.items():
        process(natmal_command(*arguments))  # compiles, if need be
        seconds = []
        for count in THREADS:
            os.sched_setaffinity(0, cores[:count])
            seconds.append(process(natmal_command(*arguments))[0])
        os.sched_setaffinity(0, cores)
        row(f"`{name}`", *seconds)


if __name__ == "__main__":
    main(skipgram, cbow, tree, subwords, deterministic, commands)
