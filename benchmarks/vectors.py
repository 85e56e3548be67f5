"""Files, search and phrases beside gensim, and prediction beside fastText.

Usage: python benchmarks/vectors.py [PART...]
"""

from collections import defaultdict
from functools import cache, partial

from common import DATA, WORK, every, headlines, main, natmal_command, process, row, table, timed, times

# isort: split
import gensim
import numpy as np
from gensim.test.utils import datapath

import natmal

LIBRARIES = natmal, gensim


@cache
def stores(count=300_000, size=300):
    """Random vectors; the words of the analogy file come first."""
    with open(datapath("questions-words.txt"), encoding="utf-8") as questions:  # noqa: PTH123
        words = list(dict.fromkeys(questions.read().lower().split()))
    keys = words + [f"낱말{number}" for number in range(count - len(words))]
    vectors = np.random.default_rng(0).standard_normal((count, size), np.float32) * 0.2
    made = [library.models.KeyedVectors(size) for library in LIBRARIES]
    for store in made:
        store.add_vectors(keys, vectors)
    return made


def compare(what, ours, theirs):
    row(what, ours, theirs, times(theirs, ours))


def files():
    """`save` and `load` are the best of three. gensim takes minutes over large text files, so those are left out."""
    path = str(WORK / "vectors")
    stores(30_000, 100)[0].save_word2vec_format(path)
    natmal.load(path)  # compiles
    table("Seconds", "natmal", "gensim", "Ratio")
    for count, size in (30_000, 100), (300_000, 300), (1_000_000, 50):
        seconds = defaultdict(list)
        for store in stores(count, size):
            kind, own = type(store), f"{path}.{type(store).__module__}"
            steps = {
                "`save`": partial(store.save, own),
                "`load`": partial(kind.load, own),
                "save binary": partial(store.save_word2vec_format, path, binary=True),
                "load binary": partial(kind.load_word2vec_format, path, binary=True),
            }
            if count < 100_000:
                steps["save text"] = partial(store.save_word2vec_format, path)
                steps["load text"] = partial(kind.load_word2vec_format, path)
            for name, step in steps.items():
                seconds[name].append(min(timed(step)[0] for _ in range(3 if name.startswith("`") else 1)))
        for name, both in seconds.items():
            compare(f"{count:,} x {size}: {name}", *both)


def search():
    ours, theirs = stores()
    words = ours.index_to_key[1000:2000]
    for store in stores():
        store.most_similar("king")
    table("300,000 x 300, seconds", "natmal", "gensim", "Ratio")
    (mine, found), (other, expected) = (timed(list, map(store.most_similar, words)) for store in stores())
    same = sum(list(dict(a)) == list(dict(b)) for a, b in zip(found, expected, strict=True))
    compare(f"One `most_similar`; {same:,} of 1,000 lists identical", mine / 1000, other / 1000)
    view = ours.vectors
    compare(
        "The same, while a view of `vectors` is held",
        timed(list, map(ours.most_similar, words))[0] / 1000,
        other / 1000,
    )
    del view
    compare("1,000 queries in a batch", timed(ours.most_similar_batch, words)[0], other)
    compare(
        "19,544 analogies among 30,000 words",
        *(timed(store.evaluate_word_analogies, datapath("questions-words.txt"), 30_000)[0] for store in stores()),
    )
    ours.save(WORK / "v.natmal")
    theirs.save(str(WORK / "v.kv"))
    program = f"from gensim.models import KeyedVectors as K; K.load({str(WORK / 'v.kv')!r}).most_similar('king')"
    compare(
        "`natmal similar`, whole process",
        *(
            min(process(each)[0] for _ in range(3))
            for each in (natmal_command("similar", WORK / "v.natmal", "king"), program)
        ),
    )


def phrases():
    natmal.Phrases([["a", "b"]])
    table("Phrases, seconds", "natmal", "gensim", "Ratio")
    for name, step, connectors in (("reviews", 3, ()), ("wiki/en", 5, natmal.models.phrases.ENGLISH_CONNECTOR_WORDS)):
        sentences = list(gensim.models.word2vec.LineSentence(every(step, name)))
        stages = []
        for library in LIBRARIES:
            learning, model = timed(library.models.Phrases, sentences, connector_words=frozenset(connectors))
            freezing, frozen = timed(model.freeze)
            stages.append((learning, freezing, timed(sum, map(len, frozen[sentences]))[0]))
        for stage, *seconds in zip(("learn", "freeze", "apply"), *stages, strict=True):
            compare(f"{name}, {sum(map(len, sentences)) / 1e6:.1f}M tokens: {stage}", *seconds)


FASTTEXT_MODELS = {
    "words.bin": ("reviews", ""),
    "ngrams.bin": ("reviews", "minn=2, maxn=4, wordNgrams=2, bucket=500_000"),
    "tree.bin": ("topics", "loss='hs', dim=16, minn=2, maxn=4, bucket=200_000"),
}


def fasttext_files():
    """Classifiers that the package trains, each in a process of its own; and the texts to give each."""
    data = {"reviews": natmal.TextSource(DATA / "reviews/train.tsv").labelled(), "topics": headlines(30_000)}
    texts = {}
    for name, (inputs, labels) in data.items():
        texts[name] = [" ".join(text.split()) for text in inputs[:30_000]]
        lines = (f"__label__{label} {text}\n" for text, label in zip(texts[name][::2], labels[::2], strict=False))
        (WORK / f"{name}.labelled").write_text("".join(lines), encoding="utf-8")
    for file, (name, options) in FASTTEXT_MODELS.items():
        if not (WORK / file).exists():
            training = f"train_supervised({str(WORK / f'{name}.labelled')!r}, epoch=2, thread=12, verbose=0, {options})"
            process(f"import fasttext; fasttext.{training}.save_model({str(WORK / file)!r})")
    return {file: texts[name] for file, (name, _) in FASTTEXT_MODELS.items()}


def fasttext():
    import fasttext as package

    from natmal import fasttext as ours

    def package_predict(model, text):
        """What the package's predict does for one text. That fails under NumPy 2, for asking not to copy."""
        probabilities, labels = zip(*model.f.predict(text + "\n", 1, 0.0, "strict"), strict=True)
        return labels, np.array(probabilities)

    def best(function, *arguments):
        return min(timed(function, *arguments)[0] for _ in range(3))

    table("A fastText classifier, microseconds a text", "natmal", "fasttext", "Ratio")
    for file, texts in fasttext_files().items():
        mine, theirs = ours.load_model(WORK / file), package.load_model(str(WORK / file))
        assert mine.predict(texts[:2000])[0] == theirs.predict(texts[:2000])[0]
        compare(f"{file}, a batch", *(1e6 * best(model.predict, texts) / len(texts) for model in (mine, theirs)))
        singly = mine.predict, partial(package_predict, theirs)
        compare(f"{file}, one text", *(best(lambda f: list(map(f, texts[:10_000])), f) * 100 for f in singly))  # noqa: B023


if __name__ == "__main__":
    main(files, search, phrases, fasttext)
