"""Accuracy of tagging, translation, generation and images. Usage: python benchmarks/tasks.py [PART...]"""

import subprocess

from common import DATA, RAW, WORK, main, natmal_command, row, table, timed

# isort: split
import numpy as np
from baselines import feature_crf, kneser_ney_perplexity, nearest_translations

import natmal
from natmal.metrics import entities as tag_metrics
from natmal.metrics import translation as text_metrics

DIGITS = "영일이삼사오육칠팔구"


def wiki_vectors():
    if not (path := WORK / "wiki-ko.natmal").exists():
        subprocess.run(
            natmal_command("train", "vectors", RAW["wiki/ko"], "--model", "fasttext", "-o", path), check=True
        )
    return path


def entity_split():
    sentences, tags = natmal.read_tagged(DATA / "tagging/klue-ner.tsv")
    order = np.random.default_rng(0).permutation(len(tags))
    return [
        ([sentences[at] for at in part], [tags[at] for at in part]) for part in np.split(order, [4 * len(tags) // 5])
    ]


def tagging():
    kaist = [natmal.read_tagged(DATA / f"tagging/kaist-{name}.conllu") for name in ("train", "test")]
    table("Tagging", "Model", "Training, s", "Score")
    for name, (train, test), score in (
        ("UPOS accuracy", kaist, "accuracy"),
        ("Entity F1", entity_split(), "entity_f1"),
    ):
        seconds, tags = timed(feature_crf, *train, test[0])
        row(name, "A feature CRF", seconds, f"{100 * tag_metrics.report(test[1], tags)[score]:.2f}")
        seconds, tagger = timed(natmal.Tagger(vectors=wiki_vectors()).fit, *train)
        row("", "`Tagger`, with vectors from wiki/ko", seconds, f"{100 * tagger.evaluate(*test)[score]:.2f}")


def spelled(number):
    """In Sino-Korean words, with a space after each group of four digits."""
    groups = []
    for unit in ("", "만", "억"):
        number, group = divmod(number, 10_000)
        places = zip(f"{group:04}", ("천", "백", "십", ""), strict=True)
        words = "".join(DIGITS[int(d)] * (d != "1" or not place) + place for d, place in places if d != "0")
        groups.insert(0, words and words + unit)
    return " ".join(filter(None, groups)) or DIGITS[0]


def number_pairs(count=22_000):
    """Different numbers of one to eight digits."""
    rng = np.random.default_rng(0)
    numbers = rng.permutation(np.unique(rng.integers(0, 10 ** rng.integers(1, 9, 2 * count))))[:count].tolist()
    return [*map(str, numbers)], [*map(spelled, numbers)]


def numbers():
    sources, targets = number_pairs()
    seconds, model = timed(natmal.Seq2Seq().fit, sources[:-2000], targets[:-2000])
    table("Numbers spelled out", "Training, s", "Exact")
    row("20,000 pairs; 2,000 unseen", seconds, f"{100 * model.evaluate(sources[-2000:], targets[-2000:])['exact']:.2f}")


def translation():
    train, test = (natmal.TextSource(DATA / f"translation/{name}.tsv").pairs() for name in ("train", "test"))
    table("Korean to English", "Training, s", "chrF", "BLEU")
    result = text_metrics.report(test[1], nearest_translations(*train, test[0]))
    row("The nearest training sentence's translation", "", result["chrf"], result["bleu"])
    for attention in (False, True):
        seconds, model = timed(natmal.Seq2Seq(attention=attention).fit, *train)
        result = model.evaluate(*test)
        row(f"`Seq2Seq(attention={attention})`", seconds, result["chrf"], result["bleu"])
    model.save(WORK / "translator.natmal")


def language():
    train, test = (natmal.TextSource(DATA / f"reviews/{name}.tsv").labelled() for name in ("train", "test"))
    seconds, model = timed(natmal.LanguageModel().fit, *train)
    model.save(WORK / "writer.natmal")
    table("Reviews, scored without their labels", "Training, s", "Perplexity")
    row("`LanguageModel`", seconds, f"{model.perplexity(test.texts):.1f}")
    row("Kneser-Ney trigrams", "", f"{kneser_ney_perplexity(model.tokens(train.texts), model.tokens(test.texts)):.1f}")


def digits(split):
    return natmal.read_images(DATA / "digits/mnist.npz", split)


def images():
    seconds, classifier = timed(natmal.ImageClassifier().fit, *digits("train"))
    classifier.save(WORK / "digits.natmal")
    table("Digits", "Training, s", "Accuracy")
    row("`ImageClassifier`", seconds, f"{100 * classifier.score(*digits('test')):.2f}")


def strips_of(split, count):
    """One to four digits side by side, with their names."""
    (pictures, labels), rng = digits(split), np.random.default_rng(0)
    picks = [rng.integers(len(labels), size=rng.integers(1, 5)) for _ in range(count)]
    captions = [" ".join(DIGITS[labels[at]] for at in each) for each in picks]
    return [np.hstack([pictures[at] for at in each]) for each in picks], captions


def strips():
    (train, captions), (test, answers) = strips_of("train", 12_000), strips_of("test", 2000)
    table("Captions for strips of test digits", "Training, s", "Exact")
    for name, form in (("As an image", lambda strip: strip), ("As frames", lambda strip: strip.T / 255)):
        seconds, model = timed(natmal.Seq2Seq().fit, [*map(form, train)], captions)
        row(name, seconds, f"{100 * model.evaluate([*map(form, test)], answers)['exact']:.2f}")


if __name__ == "__main__":
    main(tagging, numbers, translation, language, images, strips)
