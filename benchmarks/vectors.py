"""Files, search and phrases beside gensim. Usage: python benchmarks/vectors.py [PART...]"""

from functools import cache

from common import WORK, every, main, natmal_command, process, row, table, timed, times

# isort: split
import gensim
import numpy as np
from gensim.test.utils import datapath

import natmal

LIBRARIES = natmal, gensim


@cache
def stores(count=300_000):
    """Random vectors; the words of the analogy file come first."""
    with open(datapath("questions-words.txt"), encoding="utf-8") as questions:  # noqa: PTH123
        words = list(dict.fromkeys(questions.read().lower().split()))
    keys = words + [f"낱말{number}" for number in range(count - len(words))]
    vectors = np.random.default_rng(0).standard_normal((count, 300), np.float32) * 0.2
    made = [library.models.KeyedVectors(300) for library in LIBRARIES]
    for store in made:
        store.add_vectors(keys, vectors)
    return made


def compare(what, ours, theirs):
    row(what, ours, theirs, times(theirs, ours))


def files():
    path = str(WORK / "vectors")
    stores()[0].first(9000).save_word2vec_format(path)
    natmal.load(path)  # compiles
    table("300,000 x 300, seconds", "natmal", "gensim", "Ratio")
    for name, binary in (("text", False), ("binary", True)):
        compare(f"Save {name}", *(timed(store.save_word2vec_format, path, binary=binary)[0] for store in stores()))
        loaders = (library.models.KeyedVectors.load_word2vec_format for library in LIBRARIES)
        compare(f"Load {name}", *(timed(load, path, binary=binary)[0] for load in loaders))


def search():
    ours, theirs = stores()
    words = ours.index_to_key[1000:2000]
    for store in stores():
        store.most_similar("king")
    table("300,000 x 300, seconds", "natmal", "gensim", "Ratio")
    (mine, found), (other, expected) = (timed(list, map(store.most_similar, words)) for store in stores())
    same = sum(list(dict(a)) == list(dict(b)) for a, b in zip(found, expected, strict=True))
    compare(f"One `most_similar`; {same:,} of 1,000 lists identical", mine / 1000, other / 1000)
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


if __name__ == "__main__":
    main(files, search, phrases)
