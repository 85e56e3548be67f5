"""The public methods at three sizes, to find what is slower than its peer or grows faster than its job.

Usage: python benchmarks/methods.py [PART...]. The text is news headlines and KLUE's sentences.
"""

import contextlib
import io
import logging
import os
import time
import tracemalloc

from common import DATA, WORK, headlines, main, row, table, times

# isort: split
import gensim
import numpy as np
from PIL import Image

import natmal

FOLDER = WORK / "methods"
FOLDER.mkdir(exist_ok=True)
ROWS, WORDS = (100, 1000, 10_000), (200, 5000, 50_000)
logging.getLogger("natmal").setLevel(logging.ERROR)
logging.getLogger("gensim").setLevel(logging.ERROR)


def write_lines(name, lines):
    (FOLDER / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def repeated(function, arguments):
    """Seconds for one call, of as many as fit in a hundredth of a second."""
    count, start = 0, time.perf_counter()
    while (spent := time.perf_counter() - start) < 0.01 or not count:
        for _ in range(count // 4 + 1):
            function(*arguments)
        count += count // 4 + 1
    return spent / count


def turn(function, sides):
    """Each side's seconds for a call."""
    seconds = []
    for arguments in sides:
        time.sleep(0.03 * (len(sides) - 1))  # until the other side's BLAS threads stop spinning
        seconds.append(repeated(function, arguments))
    return seconds


def costs(function, sides, is_warm):
    """The median of three turns, or one turn of a slow call. That counts only if its kernels were loaded before."""
    with contextlib.redirect_stdout(io.StringIO()):
        turns = [turn(function, sides)]
        if max(turns[0]) < 0.2 or not is_warm:
            turns += [turn(function, sides) for _ in range(2)]
    return np.median(turns, axis=0)


def peak(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return megabytes


def compare(title, cases, subjects):
    """``subjects`` gives, for each size, natmal's arguments and the peer's. A name that ends in * has no peer."""
    results = {name: [] for name in cases}
    for size, (ours, theirs) in enumerate(subjects):
        for name, function in cases.items():
            seconds, *peer = costs(function, [ours] if name.endswith("*") else [ours, theirs], is_warm=size > 0)
            ratio = f" ({times(peer[0], seconds)})" if peer else ""
            results[name].append(f"{1000 * seconds:{'.3g' if seconds < 0.1 else ',.0f'}}{ratio}")
    table(f"{title}: ms (times the peer's speed)", "Tiny", "Usual", "Ten times that", "MB allocated")
    for name, cells in results.items():
        row(f"`{name.rstrip('*')}`", *cells, f"{peak(cases[name], *ours):.1f}")


def vectors():
    some, path = [f"w{at}" for at in range(20)], str(FOLDER / "vectors")
    pairs, analogies = FOLDER / "pairs.tsv", FOLDER / "analogies.txt"
    write_lines(pairs.name, (f"w{at}\tw{at + 1}\t{at % 7}" for at in range(150)))
    write_lines(analogies.name, [": s", *(f"w{at} w{at + 1} w{at + 2} w{at + 3}" for at in range(50))])
    cases = {
        "wv[word]": lambda wv: wv["w7"],
        "wv[words]": lambda wv: wv[some],
        "word in wv": lambda wv: "w7" in wv,
        "get_index": lambda wv: wv.get_index("w7"),
        "get_vector(norm=True)": lambda wv: wv.get_vector("w7", norm=True),
        "get_mean_vector": lambda wv: wv.get_mean_vector(some),
        "get_normed_vectors": lambda wv: wv.get_normed_vectors(),
        "set_vecattr": lambda wv: wv.set_vecattr("w7", "count", 3),
        "get_vecattr": lambda wv: wv.get_vecattr("w7", "count"),
        "similarity": lambda wv: wv.similarity("w1", "w2"),
        "distance": lambda wv: wv.distance("w1", "w2"),
        "distances": lambda wv: wv.distances("w1"),
        "n_similarity": lambda wv: wv.n_similarity(some[:5], some[5:]),
        "cosine_similarities": lambda wv: wv.cosine_similarities(wv["w1"], wv.vectors),
        "most_similar": lambda wv: wv.most_similar("w1"),
        "most_similar(analogy)": lambda wv: wv.most_similar(["w1", "w2"], ["w3"]),
        "most_similar_cosmul": lambda wv: wv.most_similar_cosmul(["w1", "w2"], ["w3"]),
        "similar_by_vector": lambda wv: wv.similar_by_vector(wv["w1"]),
        "most_similar_to_given": lambda wv: wv.most_similar_to_given("w30", some),
        "most_similar_batch*": lambda wv: wv.most_similar_batch(some),
        "closer_than": lambda wv: wv.closer_than("w1", "w2"),
        "rank": lambda wv: wv.rank("w1", "w2"),
        "doesnt_match": lambda wv: wv.doesnt_match(some),
        "rank_by_centrality": lambda wv: wv.rank_by_centrality(some),
        "relative_cosine_similarity": lambda wv: wv.relative_cosine_similarity("w1", "w2"),
        "wmdistance": lambda wv: wv.wmdistance(some[:9], some[9:]),
        "vectors_for_all": lambda wv: wv.vectors_for_all(some),
        "evaluate_word_pairs": lambda wv: wv.evaluate_word_pairs(str(pairs)),
        "evaluate_word_analogies": lambda wv: wv.evaluate_word_analogies(str(analogies)),
        "embed*": lambda wv: wv.embed([some] * 100),
        "first*": lambda wv: wv.first(100),
        "add_vectors": lambda wv: type(wv)(100).add_vectors(wv.index_to_key, wv.vectors),
        "save, load": lambda wv: (wv.save(path), type(wv).load(path)),
        "save_word2vec_format(binary=True)": lambda wv: wv.save_word2vec_format(path + ".bin", binary=True),
        "load_word2vec_format(binary=True)": lambda wv: type(wv).load_word2vec_format(path + ".bin", binary=True),
        "sort_by_descending_frequency": lambda wv: wv.sort_by_descending_frequency(),
    }

    def subjects():
        for count in WORDS:
            both = natmal.KeyedVectors(100), gensim.models.KeyedVectors(100)
            for wv in both:
                wv.add_vectors(
                    [f"w{at}" for at in range(count)], np.random.default_rng(0).random((count, 100), "f") - 0.5
                )
                wv.expandos["count"] = np.arange(count, 0, -1)
            yield [[wv] for wv in both]

    compare("KeyedVectors", cases, subjects())


def models():
    def small(library, kind, text=None, **options):
        buckets = {"bucket": 200_000} if kind == "FastText" else {}
        return getattr(library.models, kind)(text, min_count=1, epochs=1, workers=os.cpu_count(), **buckets, **options)

    def tagged(library, text):
        return [library.models.doc2vec.TaggedDocument(words, [row]) for row, words in enumerate(text)]

    def again(model, text):
        return model.train(text, total_examples=len(text), epochs=1)

    cases = {
        "Word2Vec(text)": lambda library, text, *_: small(library, "Word2Vec", text),
        "FastText(text)": lambda library, text, *_: small(library, "FastText", text),
        "Doc2Vec(text)": lambda library, text, *_: small(library, "Doc2Vec", tagged(library, text)),
        "GloVe(text)*": lambda library, text, *_: small(library, "GloVe", text),
        "build_vocab": lambda library, text, *_: small(library, "Word2Vec").build_vocab(text),
        "train": lambda _, text, model, *__: again(model, text),
        "train, 100 more texts": lambda _, text, model, *__: again(model, text[:100]),
        "score": lambda _, text, model, *__: model.score(text),
        "predict_output_word": lambda _, text, model, *__: model.predict_output_word(text[0]),
        "FastText wv[word]": lambda _, text, __, subwords, ___: subwords.wv[text[0][0]],
        "FastText wv[unseen]": lambda *all: all[3].wv["처음보는낱말"],
        "FastText most_similar(unseen)": lambda *all: all[3].wv.most_similar("처음보는낱말"),
        "get_sentence_vector": lambda *all: all[3].wv.get_sentence_vector(all[1][0]),
        "Phrases(text)": lambda library, text, *_: library.models.Phrases(text),
        "freeze": lambda *all: all[4].freeze(),
        "phrases[text]": lambda *all: list(all[4][all[1]]),
        "phrases[sentence]": lambda *all: all[4][all[1][0]],
        "find_phrases": lambda *all: all[4].find_phrases(all[1]),
        "export_phrases": lambda *all: all[4].export_phrases(),
    }

    def subjects():
        for count in ROWS:
            text = [each.split() for each in headlines(count)[0]]
            yield [
                (
                    each,
                    text,
                    small(each, "Word2Vec", text, hs=1),
                    small(each, "FastText", text),
                    each.models.Phrases(text),
                )
                for each in (natmal, gensim)
            ]

    compare("Models", cases, subjects())


def linear():
    """Beside fastText on mecab-ko's tokens, as in peers.py."""
    import fasttext
    from peers import cutter

    (texts, labels), cut = headlines(ROWS[1]), cutter()
    write_lines("peer.txt", (f"__label__{y} {' '.join(cut(x))}" for x, y in zip(texts, labels, strict=True)))
    peer, ours = fasttext.train_supervised(str(FOLDER / "peer.txt"), wordNgrams=2, verbose=0), natmal.Classifier()
    sides = ours.fit(texts, labels).predict, lambda rows: peer.predict([" ".join(cut(row)) for row in rows])
    subjects = ([(side, headlines(count)[0]) for side in sides] for count in (1, 200, 2000))
    compare("The linear classifier on 1, 200 and 2,000 rows", {"predict": lambda side, rows: side(rows)}, subjects)


def tokenizers():
    auto, okt = natmal.text.Auto(), natmal.text.Okt()
    cases = {
        "Auto, 100 texts one by one*": lambda rows: [auto(text) for text in rows[:100]],
        "Auto, all as one text*": lambda rows: auto(" ".join(rows)),
        "Auto.pos_batch*": auto.pos_batch,
        "Okt.pos_batch*": okt.pos_batch,
        "Okt.nouns, all as one text*": lambda rows: okt.nouns(" ".join(rows)),
        "Okt.phrases, all as one text*": lambda rows: okt.phrases(" ".join(rows)),
        "sentences, all as one text*": lambda rows: natmal.text.sentences(" ".join(rows)),
        "find_words*": natmal.text.find_words,
    }
    compare("Tokenizers", cases, (([headlines(count)[0]], None) for count in ROWS))


def documents():
    """A call on ``Documents(texts)`` starts from nothing. The others have the vectors, index and keywords at hand."""
    path = FOLDER / "documents"
    cases = {
        "Documents(texts).keywords*": lambda made, *_: natmal.Documents(made.texts).keywords(),
        "Documents(texts).topics*": lambda made, *_: natmal.Documents(made.texts).topics(),
        "Documents(texts).search*": lambda made, *_: natmal.Documents(made.texts).search("대통령"),
        "duplicates*": lambda made, *_: made.duplicates(),
        "keywords(by)*": lambda made, _, labels: made.keywords(by=labels),
        "keywords(date)*": lambda made, *_: made.keywords(date=np.datetime64("2024") + np.arange(len(made)) % 9),
        "search*": lambda made, *_: made.search("대통령 기자회견"),
        "search_batch, 100 queries*": lambda made, *_: made.search_batch(made.texts[:100]),
        "embed*": lambda made, *_: made.embed(made.texts),
        "add, remove, one row*": lambda made, *_: made.add(["새 기사"], keep={"id": [-1]}).remove([-1]),
        "save, load*": lambda made, *_: (made.save(path), natmal.load(path)),
        "Topics.predict*": lambda made, topics, _: topics.predict(made.texts),
        "Topics.shares*": lambda _, topics, labels: topics.shares(by=labels),
    }

    def subjects():
        for count in ROWS:
            texts, labels = headlines(count)
            made = natmal.Documents(texts, keep={"id": range(count)})
            made.search("대통령")
            yield (made, made.topics(), labels), None

    compare("Documents", cases, subjects())


def tasks():
    texts, labels = headlines(500)
    images = [Image.fromarray(each) for each in natmal.read_images(DATA / "digits/mnist.npz").texts[:500]]
    plain, lstm = (natmal.Classifier(model, epochs=1).fit(texts, labels) for model in ("linear", "lstm"))
    tagger = natmal.Tagger(epochs=1).fit(*(each[:200] for each in natmal.read_tagged(DATA / "tagging/klue-ner.tsv")))
    translator, writer = natmal.Seq2Seq(epochs=1).fit(texts, labels), natmal.LanguageModel(epochs=1).fit(texts)
    seer = natmal.ImageClassifier(epochs=1).fit(images, labels)
    cases = {
        "linear explain, all as one text*": lambda rows: plain.explain(" ".join(rows)),
        "linear predict_proba*": plain.predict_proba,
        "lstm predict*": lstm.predict,
        "lstm predict, all as one text*": lambda rows: lstm.predict([" ".join(rows)]),
        "Tagger.predict*": tagger.predict,
        "Tagger.entities, all as one text*": lambda rows: tagger.entities(" ".join(rows)),
        "Seq2Seq.predict*": translator.predict,
        "Seq2Seq.predict, all as one text*": lambda rows: translator.predict([" ".join(rows)]),
        "LanguageModel.perplexity*": writer.perplexity,
        "LanguageModel.predict*": lambda rows: writer.predict(rows, max_tokens=5),
        "ImageClassifier.predict*": lambda rows: seer.predict(images[: len(rows)]),
    }
    compare("Tasks on 1, 50 and 500 rows", cases, (([headlines(count)[0]], None) for count in (1, 50, 500)))


if __name__ == "__main__":
    main(vectors, models, linear, tokenizers, documents, tasks)
