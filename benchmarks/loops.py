"""Each task's network in natmal's loop, and in a plain padded one. Usage: python benchmarks/loops.py [PART...]

The plain loop has the same network, examples and batch size. It shuffles, pads each batch to its longest example,
works in float32, scores every position, and decodes until a whole batch has ended. Run tasks.py first, for its models.
"""

from unittest import mock

from common import DATA, WORK, main, row, table, timed, times

# isort: split
import numpy as np
import torch
from tasks import digits, entity_split
from torch import nn

import natmal
from natmal.nn.generator import END
from natmal.nn.inference import Runtime
from natmal.nn.tagging import best_tags
from natmal.tasks.network_training import train

CPU, DECODING_BATCH = torch.device("cpu"), 128


def one_epoch(model, module, *data, device="cpu"):
    """(natmal's seconds for an epoch, after one to warm up; the objective that it trained on)"""
    found = []

    def twice(network, settings, budget, objective, *others, **options):
        train(network, settings, budget, objective, *others, **options)
        seconds, history = timed(train, network, settings, budget, objective, *others, **options)
        found.extend([seconds, objective])
        return history

    with mock.patch(f"natmal.tasks.{module}.train", twice):
        model.set_params(epochs=1, validation=0, device=device).fit(*data)
    return found


def plain_epoch(network, count, size, loss):
    optimiser = torch.optim.AdamW([each for each in network.parameters() if each.requires_grad], 1e-3)

    def epoch(examples):
        for batch in torch.randperm(count)[:examples].split(size):
            optimiser.zero_grad()
            loss(batch.numpy()).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()

    for module in network.train().modules():
        module.sparse = False
    epoch(5 * size)
    seconds, _ = timed(epoch, count)
    network.eval()
    return seconds


@torch.inference_mode()
def in_batches(function, count):
    return [function(np.arange(at, min(at + DECODING_BATCH, count))) for at in range(0, count, DECODING_BATCH)]


def show(name, plain, ours):
    row(name, ours, plain, times(plain, ours))


def tagger():
    (training, _), model = entity_split(), natmal.Tagger()
    ours, objective = one_epoch(model, "tagger", *(column[:2000] for column in training))
    network = model.network_
    transitions = network.crf.transitions

    def loss(batch):
        scores, lengths = network(*objective.feed.take(batch, CPU))
        tags, rows = objective.targets.padded(batch, 0, CPU)[0], torch.arange(len(batch))
        forward, gold = transitions[-1, :-1] + scores[:, 0], transitions[-1, tags[:, 0]] + scores[rows, 0, tags[:, 0]]
        for step in range(1, scores.shape[1]):
            inside, following = (
                step < lengths,
                (forward[..., None] + transitions[:-1, :-1]).logsumexp(1) + scores[:, step],
            )
            forward = torch.where(inside[:, None], following, forward)
            gold = gold + inside * (transitions[tags[:, step - 1], tags[:, step]] + scores[rows, step, tags[:, step]])
        return ((forward + transitions[:-1, -1]).logsumexp(1) - gold - transitions[tags[rows, lengths - 1], -1]).mean()

    def viterbi(feed, batch):
        scores, lengths = network(*feed.take(batch, CPU))
        best, back = transitions[-1, :-1] + scores[:, 0], []
        for step in range(1, scores.shape[1]):
            following, earlier = (best[..., None] + transitions[:-1, :-1]).max(1)
            inside = (step < lengths)[:, None]
            best = torch.where(inside, following + scores[:, step], best)
            back.append(torch.where(inside, earlier, torch.arange(scores.shape[2])))
        path = [(best + transitions[:-1, -1]).argmax(1, keepdim=True)]
        for earlier in reversed(back):
            path.append(earlier.gather(1, path[-1]))
        return torch.cat(path[::-1], 1).tolist()

    show("`Tagger`, training", plain_epoch(network, 2000, objective.batch_size, loss), ours)
    feed = model._input.feed(training[0], 2)
    plain, _ = timed(in_batches, lambda batch: viterbi(feed, batch), len(training[0]))
    show("`Tagger`, decoding", plain, timed(best_tags, network, feed, Runtime(CPU, 2))[0])


def generator_training(name, model, module, *data):
    ours, objective = one_epoch(model, module, *data)
    network = model.network_

    def loss(batch):
        tokens, lengths = objective.targets.padded(batch, END, CPU)
        scores = network.logits(network(tokens[:, :-1], network.context(*objective.feed.take(batch, CPU)))[0])
        targets = tokens[:, 1:].masked_fill(torch.arange(1, tokens.shape[1]) >= lengths[:, None], -100)
        return nn.functional.cross_entropy(
            scores.flatten(0, 1), targets.ravel(), label_smoothing=objective.label_smoothing
        )

    show(f"{name}, training", plain_epoch(network, len(data[0]), objective.batch_size, loss), ours)


def generated(network, context, limit, choose):
    tokens, states = [torch.full((len(context.vector), 1), END)], None
    ended = torch.zeros(len(context.vector), dtype=torch.bool)
    while not ended.all() and len(tokens) <= limit:
        vectors, states = network(tokens[-1], context, states)
        tokens.append(choose(network.logits(vectors[:, 0])))
        ended |= tokens[-1][:, 0] == END
    return torch.cat(tokens, 1).tolist()


def seq2seq():
    sources, targets = natmal.TextSource(DATA / "translation/train.tsv").pairs()
    generator_training("`Seq2Seq`", natmal.Seq2Seq(), "seq2seq", sources, targets)
    model = natmal.load(WORK / "translator.natmal").set_params(beam=1)
    network, sources = model.network_, np.random.default_rng(0).permutation(sources).tolist()

    def greedy(batch):
        context = network.context(*model._input.feed([sources[at] for at in batch], 1).take(batch - batch[0], CPU))
        return generated(network, context, 2 * model._longest, lambda scores: scores.argmax(1, keepdim=True))

    model.predict(sources)
    show("`Seq2Seq`, greedy decoding", timed(in_batches, greedy, len(sources))[0], timed(model.predict, sources)[0])


def language():
    texts = natmal.TextSource(DATA / "reviews/train.tsv").labelled().texts[:4000]
    model = natmal.load(WORK / "writer.natmal")
    generator_training(
        "`LanguageModel`", natmal.LanguageModel(tokenizer=model.tokenizer_, batch_size=64), "language", texts
    )

    def draw(scores):
        best, tokens = scores.topk(40)
        return tokens.gather(1, torch.multinomial((best / 0.8).softmax(1), 1))

    def sample(batch):
        return generated(model.network_, model.network_.context(torch.zeros(len(batch), 1).long()), 200, draw)

    show("`LanguageModel`, sampling", timed(in_batches, sample, 3000)[0], timed(model.generate, count=3000)[0])


def images():
    (pictures, labels), model = digits("train"), natmal.ImageClassifier(augment=False)
    ours, objective = one_epoch(model, "classifier.learners.network.member", pictures, labels)
    blocks = (
        (nn.Conv2d(a, b, 3, padding=1, bias=False), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2))
        for a, b in ((1, 32), (32, 64), (64, 128))
    )
    network = nn.Sequential(
        *(layer for block in blocks for layer in block), nn.Flatten(), objective.network.head.layers
    )
    pixels, targets = torch.tensor(np.array(pictures))[:, None] / 127.5 - 1, torch.tensor(labels)

    def loss(batch):
        return nn.functional.cross_entropy(network(pixels[batch]), targets[batch])

    show("`ImageClassifier`, training", plain_epoch(network, len(labels), objective.batch_size, loss), ours)
    plain, _ = timed(in_batches, lambda batch: network(pixels[batch]).argmax(1), len(labels))
    show("`ImageClassifier`, prediction", plain, timed(model.predict, pictures)[0])


if __name__ == "__main__":
    table("", "natmal, s", "Plain loop, s", "Ratio")
    main(tagger, seq2seq, language, images)
