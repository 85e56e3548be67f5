"""Network classifiers, and a textbook LSTM beside them. Usage: python benchmarks/classifiers.py [PART...]"""

import time
from collections import Counter

from common import DATA, RAW, WORK, main, row, table, timed, times

# isort: split
import mecab_ko
import numpy as np

import natmal


def labelled(name):
    return natmal.TextSource(DATA / name).labelled()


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
    main(textbook, lstm, cnn, rnn, best)
