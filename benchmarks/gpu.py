"""Word vectors and networks on a GPU. Usage: python benchmarks/gpu.py [--simulate] [PART...]

--simulate runs the parts on the vectors' quality without a GPU; see simulated_gpu.py.
"""

import logging
import sys

from common import DATA, corpus, main, row, table, timed, times
from loops import one_epoch
from quality import gensim_scores, scores
from tasks import entity_split
from workloads import WORKLOADS

# isort: split
import numpy as np
import torch
from gensim.test.utils import datapath
from torch import nn

import natmal.models

DEVICE = "cuda"
MODES = {"Skip-gram": {"sg": 1}, "CBOW": {"sg": 0}}
# The class, its settings, and the million tokens a second that an H100 should reach.
SPEED_CASES = {
    "Skip-gram": (natmal.Word2Vec, {"sg": 1, "vector_size": 128}, 800),
    "CBOW": (natmal.Word2Vec, {"sg": 0, "vector_size": 128}, 600),
    "Skip-gram with subwords": (natmal.FastText, {"sg": 1, "vector_size": 128}, 100),
    "Skip-gram, 300 dimensions": (natmal.Word2Vec, {"sg": 1, "vector_size": 300}, 250),
}


def trained(kind, **settings):
    return kind(corpus("wiki/en"), device=DEVICE, **settings)


def speed():
    """The rate is that of ten more epochs, so it leaves out setting up, which the last column includes."""
    table("wiki/en", "Million tokens a second", "Aim on an H100", "Seconds to train 3 epochs")
    for name, (kind, settings, aim) in SPEED_CASES.items():
        _, short, long = (trained(kind, epochs=epochs, **settings) for epochs in (1, 3, 13))  # the first compiles
        rate = 10 * long.corpus_total_words / (long.total_train_time - short.total_train_time) / 1e6
        row(name, rate, aim, short.total_train_time)


def text():
    table("wiki/en, 3 epochs", "Analogies", "WordSim-353")
    for name, (kind, settings, _) in SPEED_CASES.items():
        wv = trained(kind, epochs=3, **settings).wv
        analogies, _ = wv.evaluate_word_analogies(datapath("questions-words.txt"), 30_000)
        _, (spearman, _), _ = wv.evaluate_word_pairs(datapath("wordsim353.tsv"))
        row(name, float(analogies), float(spearman))


def workloads():
    table("GPU / gensim", *MODES)
    for name, make in WORKLOADS.items():
        workload, cells = make(), []
        on_gpu = workload._replace(settings=workload.settings | {"device": DEVICE})
        for mode in MODES:
            ours, theirs = np.mean(scores(natmal, on_gpu, mode)), np.mean(gensim_scores(name, workload, mode))
            cells.append(f"{ours:.3f} / {theirs:.3f}, {ours / theirs - 1:+.1%}")
        row(name, *cells)


def plain_lstm_epoch(objective, batches):
    """Seconds for PyTorch's own BiLSTM of the same sizes. Its batches are padded and on the device beforehand."""
    (words, size), shape = objective.network.embedding.weight.shape, objective.network.shape
    embedding, lstm, head = network = nn.ModuleList(
        [
            nn.Embedding(words, size),
            nn.LSTM(size, shape.hidden_size, batch_first=True, bidirectional=True),
            nn.Linear(2 * shape.hidden_size, shape.classes),
        ]
    ).to(DEVICE)
    optimiser = torch.optim.AdamW(network.parameters())
    inputs = [objective.feed.take(batch, torch.device(DEVICE))[0].clamp(max=words - 1) for batch in batches]
    targets = [torch.from_numpy(objective.targets[batch]).long().to(DEVICE) for batch in batches]

    def epoch():
        for tokens, labels in zip(inputs, targets, strict=True):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(head(lstm(embedding(tokens))[0].amax(dim=1)), labels)
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
        return loss.item()  # waits for the device

    epoch()
    return timed(epoch)[0]


def networks():
    table("Milliseconds a step", "natmal on the GPU", "The other", "Ratio")
    reviews = natmal.TextSource(DATA / "reviews/train.tsv").labelled()
    classifier = natmal.Classifier("lstm", vectors="random", batch_size=128)
    ours, objective = one_epoch(classifier, "classifier.learners.network.member", *reviews[:2], device=DEVICE)
    batches = objective.batches(np.random.default_rng(0))
    plain = plain_lstm_epoch(objective, batches)
    row("LSTM, beside a plain loop", 1000 * ours / len(batches), 1000 * plain / len(batches), times(plain, ours))

    sentences = [column[:2000] for column in entity_split()[0]]
    ours, objective = one_epoch(natmal.Tagger(), "tagger", *sentences, device=DEVICE)
    on_cpu, _ = one_epoch(natmal.Tagger(), "tagger", *sentences)
    steps = len(objective.batches(np.random.default_rng(0)))
    row("`Tagger`, beside the CPU", 1000 * ours / steps, 1000 * on_cpu / steps, times(on_cpu, ours))


if __name__ == "__main__":
    logging.getLogger("natmal").setLevel(logging.ERROR)
    if "--simulate" in sys.argv:
        import simulated_gpu

        sys.argv.remove("--simulate")
        simulated_gpu.install()
        main(text, workloads)
    else:
        main(speed, text, workloads, networks)
