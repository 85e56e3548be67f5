"""Classifiers beside fastText and a textbook LSTM. Usage: python benchmarks/classifiers.py [PART...]"""

import json
import time
from collections import Counter

from common import DATA, RAW, WORK, main, process, row, table, timed, times

# isort: split
import mecab_ko
import numpy as np

import natmal
from natmal._support.parallel import usable_cores


def labelled(name):
    return natmal.TextSource(DATA / name).labelled()


def fasttext_run(cut, options):
    """(training seconds, accuracy, texts a second, megabytes), from raw text and in a process of its own."""
    paths = [str(DATA / f"reviews/{name}.tsv") for name in ("train", "test")]
    program = f"""
import json, os, time, fasttext, mecab_ko
tagger = mecab_ko.Tagger("-Owakati")
cut = (lambda text: tagger.parse(text).strip()) if {cut} else str
os.chdir({str(WORK)!r})
train, test = ([line.rstrip("\\n").split("\\t") for line in open(path)][1:] for path in {paths!r})
start = time.perf_counter()
with open("fasttext.txt", "w") as file:
    file.writelines(f"__label__{{label}} {{cut(text)}}\\n" for _, text, label in train)
model = fasttext.train_supervised("fasttext.txt", thread={usable_cores()}, verbose=0, **{options!r})
trained = time.perf_counter()
labels = model.predict([cut(text) for _, text, _ in test])[0]; rate = len(test) / (time.perf_counter() - trained)
accuracy = sum(guess[0][-1] == label for guess, (*_, label) in zip(labels, test)) / len(test)
print(json.dumps([trained - start, 100 * accuracy, rate, model.get_input_matrix().nbytes / 1e6]))"""
    return json.loads(process(program)[2])


def report(name, seconds, classifier, test):
    classifier.save(WORK / "classifier.natmal")
    loaded = natmal.load(WORK / "classifier.natmal")
    rate, result = len(test.texts) / timed(loaded.predict, test.texts)[0], loaded.evaluate(*test)
    row(
        name,
        seconds,
        f"{100 * result['accuracy']:.2f}",
        rate,
        (WORK / "classifier.natmal").stat().st_size / 1e6,
        result["calibration_error"],
    )


def reviews_table():
    table("Reviews", "Training, s", "Accuracy", "Texts a second", "File MB", "Calibration error")
    return labelled("reviews/train.tsv"), labelled("reviews/test.tsv")


def linear():
    train, test = reviews_table()
    natmal.Classifier().fit(test.texts[:500], test.labels[:500])  # compiles
    report("`linear`", *timed(natmal.Classifier().fit, *train), test)
    peers = {
        "morphemes, word trigrams": (True, {"wordNgrams": 3, "epoch": 3}),
        "character n-grams": (False, {"wordNgrams": 2, "minn": 2, "maxn": 4}),
    }
    for name, settings in peers.items():
        seconds, accuracy, *rest = fasttext_run(*settings)
        row(f"fastText, {name}", seconds, f"{accuracy:.2f}", *rest, "")


def network(model):
    train, test = reviews_table()
    report(f"`{model}`", *timed(natmal.Classifier(model).fit, *train, unlabelled=RAW["reviews"]), test)


def lstm():
    network("lstm")


def cnn():
    network("cnn")


def rnn():
    network("rnn")


def best():
    network("best")


def other_sets():
    table("Default settings", "Model", "Training, s", "Accuracy")
    for name in ("news-topics/{}.csv", "sst2/{}.txt", "nli/klue-{}.jsonl"):
        for model in ("linear", "best") if name.startswith("news") else ("linear",):
            seconds, classifier = timed(natmal.Classifier(model).fit, *labelled(name.format("train")))
            row(
                name.partition("/")[0],
                f"`{model}`",
                seconds,
                f"{100 * classifier.score(*labelled(name.format('test'))):.2f}",
            )


def textbook():
    """5,000 morphemes, padded to 32; a 2-layer BiLSTM of 64; the last position; RMSprop; batches of 16; 5 epochs."""
    import torch

    (texts, labels), test = (
        (column[:45_000] for column in labelled("reviews/train.tsv")),
        labelled("reviews/test.tsv"),
    )
    start, tagger = time.perf_counter(), mecab_ko.Tagger("-Owakati")
    cut = [tagger.parse(text).split() for text in texts]
    numbers = {
        word: at + 2 for at, (word, _) in enumerate(Counter(word for text in cut for word in text).most_common(5000))
    }

    def padded(cut):
        return torch.tensor([([numbers.get(word, 1) for word in text] + [0] * 32)[:32] for text in cut])

    layers = torch.nn.ModuleList(
        [
            torch.nn.Embedding(5002, 128, 0),
            torch.nn.LSTM(128, 64, 2, batch_first=True, dropout=0.5, bidirectional=True),
            torch.nn.Dropout(0.5),
            torch.nn.Linear(128, 1),
        ]
    )

    def network(tokens):
        return layers[3](layers[2](layers[1](layers[0](tokens))[0][:, -1]))[:, 0]

    optimiser, tokens, answers = (
        torch.optim.RMSprop(layers.parameters(), 0.001),
        padded(cut),
        torch.tensor(labels).float(),
    )
    for batch in (batch for _ in range(5) for batch in torch.randperm(len(tokens)).split(16)):
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(network(tokens[batch]), answers[batch]).backward()
        optimiser.step()
    seconds = time.perf_counter() - start
    layers.eval()

    def predict(texts):
        with torch.inference_mode():
            return torch.cat(
                [network(batch) > 0 for batch in padded(tagger.parse(text).split() for text in texts).split(512)]
            ).numpy()

    table("First 45,000 reviews", "Training, s", "Accuracy", "Texts a second")
    predicting, predicted = timed(predict, test.texts)
    row("The textbook LSTM", seconds, f"{100 * np.mean(predicted == test.labels):.2f}", len(test.texts) / predicting)
    ours, classifier = timed(natmal.Classifier("lstm", epochs=1).fit, texts, labels)
    scoring, accuracy = timed(classifier.score, *test)
    row(
        "`lstm`, one epoch",
        f"{ours:.1f} ({times(seconds, ours)})",
        f"{100 * accuracy:.2f}",
        f"{len(test.texts) / scoring:,.0f} ({times(predicting, scoring)})",
    )


if __name__ == "__main__":
    main(linear, other_sets, textbook, lstm, cnn, rnn, best)
