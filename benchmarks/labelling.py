"""Simulated labelling, in which a data set's own labels answer for the user.

Each run labels 100 random rows of a sheet and then some at a time up to 1,000: at random, or as natmal picks them.

python benchmarks/labelling.py picking|scores [RUNS [DATA_SET ...]]

picking: accuracy and macro-F1 on rows outside the sheet, with 100 rows in a round.
scores: the model is trained at the end as `natmal train` would, with self-training. Its summary and its confidence are
compared with the truth on the sheet's other rows. Rounds have 300 rows.
"""

import logging
import sys

import numpy as np
from common import DATA, row, table

import natmal
from natmal.labelling.picking import class_sizes_in, labels_for_picking, random_every, rows_to_label

SHEET_ROWS, TEST_ROWS, FIRST, LABELS = 8000, 3000, 100, 1000
FILES = {
    "news": ("news-topics/train.csv", "title", "topic"),
    "reviews": ("reviews/train.tsv", "document", "label"),
    "intents": ("intents/train.csv", "text", "intent"),
    "stars": ("reviews/stars-train.csv", "review", "stars"),
    "rare-news": ("news-topics/train.csv", "title", "topic"),
}


def data_set(name):
    """In rare-news, three of the seven topics keep only a tenth of their rows."""
    file, text_column, label_column = FILES[name]
    texts, labels = natmal.TextSource(DATA / file, text_column, label_column).labelled()
    order = np.random.default_rng(0).permutation(len(texts))
    rare = sorted(set(labels))[:3] if name == "rare-news" else []
    kept = [at for at in order.tolist() if labels[at] not in rare or at % 10 == 0][: SHEET_ROWS + TEST_ROWS]
    return np.array([texts[at] for at in kept], object), np.array([labels[at] for at in kept], object)


class Loop:
    """A data set's sheet, whose features all the runs share."""

    def __init__(self, name):
        texts, labels = data_set(name)
        self.sheet, self.truth = texts[:-TEST_ROWS], labels[:-TEST_ROWS]
        self.test = texts[-TEST_ROWS:], labels[-TEST_ROWS:]
        self.featurised = natmal.Classifier(workers=1).featurise(self.sheet)
        self.unscored = ["chosen"] * len(self.sheet)  # marks that spare a fit the time of scoring

    def labels(self, marks):
        return np.where(marks.astype(bool), self.truth, None)

    def marks(self, seed, step, picks):
        """Each row's mark, and the order of labelling. The first rows are marked as on the page."""
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(self.sheet))[: FIRST if picks else LABELS].tolist()
        marks = np.full(len(self.sheet), None, object)
        marks[order] = ["random", "unsure"] * 20 + ["random", "unsure", "unsure", "unsure"] * ((len(order) - 40) // 4)
        picker = natmal.Classifier(workers=1, seed=seed)
        while len(order) < LABELS:
            rest = np.flatnonzero(~marks.astype(bool))
            labels = labels_for_picking(self.labels(marks), marks)
            probabilities = picker.refit(self.featurised, labels, picked=self.unscored)
            sizes = class_sizes_in(labels, picker.classes_)
            every = random_every(np.sum(marks == "random"))
            for pick in rows_to_label(self.sheet, rest, probabilities[rest], sizes, False, step, every, rng):
                marks[pick.row] = pick.mark
                order.append(pick.row)
        return marks, order

    def test_scores(self, seed, picks):
        """Accuracy and macro-F1, at 600 labels and at the end."""
        marks, order = self.marks(seed, 100, picks)
        scores = []
        for count in (600, LABELS):
            labels = self.labels(marks)
            labels[order[count:]] = None
            classifier = natmal.Classifier(workers=1, seed=seed)
            classifier.refit(self.featurised, labels, picked=self.unscored)
            found = classifier.evaluate(*self.test)
            scores.append([found["accuracy"], found["macro_f1"]])
        return scores

    def summary_and_truth(self, seed):
        """The summary, the scores on the sheet's other rows, and the excess of confidence there and on new rows."""
        marks, _ = self.marks(seed, 300, picks=True)
        rest = ~marks.astype(bool)
        classifier = natmal.Classifier(workers=1, seed=seed)
        own = classifier.refit(self.featurised, self.labels(marks), teach=True, picked=marks)[rest]
        truth = classifier.evaluate_probabilities(own, self.truth[rest])
        new = classifier.predict_proba(self.test[0])
        excess = [
            probabilities.max(axis=1).mean() - np.mean(classifier.classes_[probabilities.argmax(axis=1)] == labels)
            for probabilities, labels in ((own, self.truth[rest]), (new, self.test[1]))
        ]
        return classifier.validation_, truth, excess


def picking(names, seeds):
    table("At 600; 1,000 labels", "Accuracy, picked", "Random", "Macro-F1, picked", "Random")
    for name in names:
        loop = Loop(name)
        ways = [100 * np.mean([loop.test_scores(seed, picks) for seed in seeds], axis=0) for picks in (True, False)]
        row(name, *(f"{way[0, score]:.1f}; {way[1, score]:.1f}" for score in (0, 1) for way in ways))


def mean_and_error(shares):
    return f"{100 * np.mean(shares):+.1f} ± {100 * np.std(shares, ddof=1) / np.sqrt(len(shares)):.1f}"


def estimates(pairs, score):
    """The mean error of a score in some summaries, and how many of their intervals cover the truth."""
    errors = [summary[score] - truth[score] for summary, truth in pairs]
    intervals = [(*summary[f"{score}_interval"], truth[score]) for summary, truth in pairs]
    return f"{mean_and_error(errors)}; {sum(low <= value <= high for low, high, value in intervals)}/{len(pairs)}"


def scores(names, seeds):
    columns = "Accuracy", "Macro-F1", "Accuracy at 0.7", "Excess confidence, the sheet", "New rows"
    table("Error in points; covered", *columns)
    for name in names:
        loop = Loop(name)
        runs = [loop.summary_and_truth(seed) for seed in seeds]
        pairs = [(summary, truth) for summary, truth, _ in runs]
        lines = [[each["min_probability"].get("0.70") for each in pair] for pair in pairs]
        cells = estimates(pairs, "accuracy"), estimates(pairs, "macro_f1"), estimates([*filter(all, lines)], "accuracy")
        row(name, *cells, *map(mean_and_error, zip(*(excess for _, _, excess in runs), strict=True)))


def main():
    logging.getLogger("natmal").setLevel(logging.ERROR)
    runs = int(sys.argv[2]) if sys.argv[2:] else 4
    {"picking": picking, "scores": scores}[sys.argv[1]](sys.argv[3:] or FILES, range(runs))


if __name__ == "__main__":
    main()
