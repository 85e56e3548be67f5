"""What a user would write in place of natmal's commands: mecab-ko with gensim or fastText.

Usage: python benchmarks/peers.py FUNCTION [ARGUMENT...]. Each function imports only what it needs.
"""

import json
import os
import sys
from pathlib import Path


def cutter():
    import mecab_ko

    tagger = mecab_ko.Tagger("-Owakati")
    return lambda text: tagger.parse(text).split()


def _rows(name):
    cut, rows = cutter(), map(json.loads, Path(name).read_text(encoding="utf-8").splitlines())
    return [(cut(row["text"]), row["label"]) for row in rows]


def _vectors(name):
    from gensim.models import KeyedVectors

    return KeyedVectors.load(name, mmap="r")


def _labelled(name):
    lines = (f"__label__{label} {' '.join(tokens)}\n" for tokens, label in _rows(name))
    Path("peer.txt").write_text("".join(lines), encoding="utf-8")
    return "peer.txt"


def tokenize(data):
    sys.stdout.writelines(" ".join(tokens) + "\n" for tokens, _ in _rows(data))


def word2vec(data, output):
    from gensim.models import Word2Vec

    Word2Vec([tokens for tokens, _ in _rows(data)], sg=1, min_count=1, workers=os.cpu_count()).wv.save(output)


def subwords(data, output):
    from gensim.models import FastText

    settings = {"vector_size": 128, "window": 8, "sample": 1e-4, "alpha": 0.05, "min_n": 1, "max_n": 3, "epochs": 2}
    texts = [tokens for tokens, _ in _rows(data)]
    FastText(texts, sg=1, min_count=1, workers=os.cpu_count(), **settings).wv.save(output)


def similar(model, word):
    print(_vectors(model).most_similar(word))


def analogy(model, a, b, c):
    print(_vectors(model).most_similar([b, c], [a]))


def info(model):
    print(_vectors(model))


def export(model, output):
    _vectors(model).save_word2vec_format(output)


def sentence_pairs(model, data):
    from scipy.stats import spearmanr

    wv, cut = _vectors(model), cutter()
    rows = [line.split("\t")[-3:] for line in Path(data).read_text(encoding="utf-8").splitlines()[1:]]
    print(spearmanr([float(score) for score, *_ in rows], [wv.n_similarity(cut(a), cut(b)) for _, a, b in rows]))


def classifier(data, output):
    """With word pairs, as natmal's has; it has no character n-grams, which would make it slower."""
    import fasttext

    fasttext.train_supervised(_labelled(data), wordNgrams=2, thread=os.cpu_count(), verbose=0).save_model(output)


def predict(model, data):
    import fasttext

    labels, chances = fasttext.load_model(model).predict([" ".join(tokens) for tokens, _ in _rows(data)])
    sys.stdout.writelines(f"{label[0]}\t{chance[0]}\n" for label, chance in zip(labels, chances, strict=True))


def accuracy(model, data):
    import fasttext

    print(fasttext.load_model(model).test(_labelled(data)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
