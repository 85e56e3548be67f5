"""Reading, tokenising and encoding. Usage: python benchmarks/reading.py [PART...]"""

import lzma
import shutil

from common import DATA, RAW, WORK, corpus, every, main, natmal_command, process, row, table, timed, times

# isort: split
import gensim
import mecab_ko
import pandas as pd

import natmal


def tables():
    """Finding the layout and the columns, reading, and parsing the labels, against pandas told the layout."""
    texts, labels = natmal.TextSource(DATA / "reviews/test.tsv").labelled()
    frame = pd.DataFrame({"id": range(len(texts)), "text": texts, "label": labels})
    formats = {
        "csv": (lambda path: frame.to_csv(path, index=False), pd.read_csv),
        "jsonl": (
            lambda path: frame.to_json(path, orient="records", lines=True, force_ascii=False),
            lambda path: pd.read_json(path, lines=True),
        ),
        "parquet": (frame.to_parquet, pd.read_parquet),
        "xlsx": (lambda path: frame.to_excel(path, index=False), lambda path: pd.read_excel(path, engine="calamine")),
    }

    def ours(path):
        return natmal.TextSource(path).labelled()

    def theirs(read, path):
        loaded = read(path)
        return loaded["text"].tolist(), loaded["label"].tolist()

    table("50,000 labelled reviews to lists", "natmal, s", "pandas, s")
    for suffix, (write, read) in formats.items():
        write(path := WORK / f"reviews.{suffix}")
        row(suffix, min(timed(ours, path)[0] for _ in range(3)), min(timed(theirs, read, path)[0] for _ in range(3)))


def mecab():
    def plain_loop():
        tagger = mecab_ko.Tagger("-Owakati")
        with (
            lzma.open(RAW["reviews"], "rt", encoding="utf-8") as lines,
            (WORK / "plain.txt").open("w", encoding="utf-8") as out,
        ):
            out.writelines(" ".join(tagger.parse(line.rstrip("\n")).split()) + "\n" for line in lines)

    plain = timed(plain_loop)[0]
    ours = process(natmal_command("tokenize", RAW["reviews"], "--tokenizer", "mecab", "-o", WORK / "reviews.txt"))[0]
    lines = ((WORK / name).read_bytes().split(b"\n") for name in ("plain.txt", "reviews.txt"))
    differing = sum(a != b for a, b in zip(*lines, strict=True))
    table("608,425 raw reviews", "Seconds", "Against the loop")
    row("A plain mecab-ko loop", plain, "")
    row(f"`natmal tokenize --tokenizer mecab`; {differing} lines differ", ours, times(plain, ours))
    shutil.rmtree(WORK / "kept", ignore_errors=True)
    train = natmal_command("train", "vectors", RAW["reviews"], "-o", WORK / "reviews.natmal", "--cache", WORK / "kept")
    seconds = process(train)[0]
    row("`natmal train vectors`: tokenise, train 5 epochs, save", seconds, times(plain, seconds))
    started = f"""import natmal
natmal.Word2Vec({str(RAW["reviews"])!r}, tokenizer="auto", cache={str(WORK / "kept")!r}, epochs=0)"""
    row("A second run with the cache, until training starts", process(started)[0], "")


def vocabulary():
    natmal.Word2Vec().build_vocab(every(50, "reviews"))  # compiles
    table("`build_vocab` on a tokenised file", "natmal, s", "gensim, s", "Ratio")
    for name in ("reviews", "wiki/en"):
        ours, theirs = (
            timed(library.models.Word2Vec().build_vocab, corpus_file=corpus(name))[0] for library in (natmal, gensim)
        )
        row(name, ours, theirs, times(theirs, ours))


def word_cache():
    """What cutting each distinct word once (auto) costs in quality, against whole lines (mecab)."""
    table("Tokenizer", "wiki/ko word pairs", "Analogies", "Sentence pairs", "Linear classifier, validation")
    texts, labels = natmal.TextSource(DATA / "reviews/train.tsv").labelled()
    for name in ("mecab", "auto"):
        wv = natmal.Word2Vec(RAW["wiki/ko"], tokenizer=name, sg=1, vector_size=128, epochs=10).wv
        results = (
            wv.evaluate(DATA / file)
            for file in ("word-eval/kor_ws353.csv", "word-eval/kor_analogy_semantic.txt", "sts/sts-dev.tsv")
        )
        accuracy = (
            natmal.Classifier(tokenizer=name, char_ngrams=None, jamo_ngrams=None)
            .fit(texts[30_000:], labels[30_000:])
            .score(texts[:30_000], labels[:30_000])
        )
        row(name, *(result.get("spearman") or result["accuracy"] for result in results), accuracy)


if __name__ == "__main__":
    main(tables, mecab, vocabulary, word_cache)
