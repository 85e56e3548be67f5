"""Every command as a whole process, beside its peer where there is one.

Usage: python benchmarks/commands.py [PART...]. The text is news headlines, but for the part `shapes`.
"""

import itertools
import json
import lzma
import subprocess
import sys
import time
from pathlib import Path

from common import DATA, RAW, WORK, headlines, main, natmal_command, row, table, timed, times

# isort: split
import numpy as np
import pandas as pd

import natmal

FOLDER = WORK / "commands"
FOLDER.mkdir(exist_ok=True)
TINY, USUAL, NETWORK_ROWS = 100, 20_000, 300
KERNELS = Path(natmal.__file__).with_name("kernels")
PAIRS = DATA / "sts/sts-dev.tsv"
# Each with the function of peers.py that does the same.
FIRST_STEPS = {
    "tokenize all.jsonl": "tokenize all.jsonl",
    "train vectors all.jsonl -o v --min-count 1": "word2vec all.jsonl peer.v",
    "train classifier all.jsonl -o c": "classifier all.jsonl peer.c",
    "predict c all.jsonl": "predict peer.c all.jsonl",
}
BASE = FIRST_STEPS | {
    "train vectors all.jsonl -o f --model fasttext --epochs 2 --min-count 1": "subwords all.jsonl peer.f",
    "similar f 대통령": "similar peer.f 대통령",
    "analogy f 남자 대통령 여자": "analogy peer.f 남자 대통령 여자",
    "info v": "info peer.v",
    f"eval f {PAIRS}": f"sentence_pairs peer.f {PAIRS}",
    "export v -o v.vec": "export peer.v peer.vec",
    "eval c all.jsonl": "accuracy peer.c all.jsonl",
    "train vectors all.jsonl -o g --model glove": None,
    "tokenize all.jsonl --tokenizer okt": None,
    "tokenize all.jsonl --sentences": None,
    "words all.jsonl": None,
    "compress f -o small": None,
    "explore v -o page.html": None,
    "demo": None,
    "predict c few.jsonl --explain": None,
    "explore c few.jsonl -o page.html": None,
    "export c -o c.ftz --format fasttext --texts few.jsonl": None,
    "serve c --port 0": None,
}
# sheet.xlsx has a label on every tenth row.
SHEETS = [
    "keywords sheet.xlsx",
    "topics sheet.xlsx -o topics.xlsx",
    "index sheet.xlsx -o index",
    "search index 대통령",
    "embed index all.jsonl -o embeddings.npy",
    "duplicates sheet.xlsx -o groups.csv",
    "train classifier sheet.xlsx -o partly --suspects suspects.xlsx",
    "predict partly sheet.xlsx -o labelled.xlsx",
    "predict partly sheet.xlsx --least-sure 100 -o next.xlsx",
    "label sheet.xlsx -o labelling",
]
SHAPES = {
    "topics long.jsonl": "1,000 texts of twenty headlines",
    "duplicates articles.jsonl -o groups.csv": "200 texts of 11,000 characters",
    "index english.jsonl -o index": "4,000 English paragraphs",
    "keywords dated.csv --by movie": "30,000 reviews in 6,286 groups",
    "keywords dated.csv --date date --period day": "The same, over 365 days",
    "duplicates wide.csv -o groups.csv": "3,000 rows of 200 columns",
}
NETWORKS = [
    "train classifier few.jsonl -o n --model lstm --epochs 1",
    "predict n all.jsonl",
    "train tagger tags.jsonl -o t --epochs 1",
    "predict t few.jsonl",
    "train seq2seq pairs.jsonl -o s --epochs 1",
    "eval s pairs.jsonl",
    "train lm few.jsonl -o l --epochs 1",
    "generate l --max-tokens 30 -n 100",
    "train images digits.npz -o i --epochs 1",
    "predict i digits.npz",
]


def to_the_end(command):
    """(seconds, peak megabytes). A small process starts it, so that this one's memory is not counted."""
    launcher = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[1:], file=sys.stderr)"
    )
    whole = [sys.executable, "-Sc", launcher, *command]
    seconds, ended = timed(subprocess.run, whole, cwd=FOLDER, capture_output=True, text=True)
    last = ended.stderr.splitlines()[-1]
    assert last.startswith("(0,"), (command, ended.stderr)
    return seconds, int(last.split("ru_maxrss=")[1].split(",")[0]) / 1024


def until_ready(command):
    """The same for a server, until it gives its address."""
    with subprocess.Popen(command, cwd=FOLDER, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            seconds, line = timed(server.stdout.readline)
            assert "http://" in line, command
            return seconds, int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        finally:
            server.terminate()


def run(command):
    """A command that had to compile a kernel is run again."""
    arguments, started = command.split(), time.time()
    runner = until_ready if arguments[0] in ("serve", "label") else to_the_end
    measured = runner(natmal_command(*arguments))
    has_compiled = any(path.stat().st_mtime > started for path in KERNELS.rglob("*.nbi"))
    return runner(natmal_command(*arguments)) if has_compiled else measured


def write(name, **columns):
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    (FOLDER / name).write_text("".join(json.dumps(each) + "\n" for each in rows), encoding="utf-8")


def write_headlines(count):
    texts, labels = headlines(count)
    write("all.jsonl", text=texts, label=labels)
    write("few.jsonl", text=texts[:NETWORK_ROWS], label=labels[:NETWORK_ROWS])
    return texts, labels


def write_sheet(count):
    texts, labels = write_headlines(count)
    some_labels = [label if row % 10 == 0 else None for row, label in enumerate(labels)]
    pd.DataFrame({"text": texts, "label": some_labels}).to_excel(FOLDER / "sheet.xlsx", index=False)


def paragraphs(name, count):
    with lzma.open(RAW[name], "rt", encoding="utf-8") as file:
        return [line.strip() for line in itertools.islice(file, count)]


def measure(title, commands):
    table(title, "Seconds", "Peak MB", "Times the peer's speed", "Its MB")
    for command, peer in commands.items():
        seconds, megabytes = run(command)
        theirs = peer and to_the_end([sys.executable, str(Path(__file__).with_name("peers.py")), *peer.split()])
        beside = (times(theirs[0], seconds), round(theirs[1])) if peer else ("", "")
        row(f"`{command.replace(f'{DATA}/', '')}`", f"{seconds:.1f}", round(megabytes), *beside)


def tiny():
    write_sheet(TINY)
    measure(f"{TINY} rows", FIRST_STEPS | {"topics sheet.xlsx -o topics.xlsx": None})


def base():
    write_headlines(USUAL)
    measure(f"{USUAL:,} rows; few.jsonl has {NETWORK_ROWS}", BASE)


def sheets():
    write_sheet(USUAL)
    measure(f"A sheet of {USUAL:,} rows", dict.fromkeys(SHEETS))


def shapes():
    texts, korean = headlines(4000)[0], paragraphs("wiki/ko", 12_000)
    write("long.jsonl", text=[" ".join(texts[at : at + 20]) for at in range(0, len(texts), 4)])
    write("articles.jsonl", text=[" ".join(korean[at : at + 60]) for at in range(0, len(korean), 60)])
    write("english.jsonl", text=paragraphs("wiki/en", 4000))
    dated = pd.read_csv(DATA / "reviews/dated.csv")
    dated.to_csv(FOLDER / "dated.csv", index=False)
    numbers = pd.DataFrame(np.random.default_rng(0).integers(0, 999, (3000, 199))).add_prefix("answer")
    numbers.assign(text=dated.review).to_csv(FOLDER / "wide.csv", index=False)
    table("Command", "Input", "Seconds", "Peak MB")
    for command, description in SHAPES.items():
        seconds, megabytes = run(command)
        row(f"`{command}`", description, f"{seconds:.1f}", round(megabytes))


def networks():
    texts, _ = write_headlines(NETWORK_ROWS)
    tokens, tags = natmal.read_tagged(DATA / "tagging/klue-ner.tsv")
    pictures, digits = natmal.read_images(DATA / "digits/mnist.npz")
    write("tags.jsonl", tokens=tokens[:NETWORK_ROWS], tags=tags[:NETWORK_ROWS])
    write("pairs.jsonl", source=texts, target=[text[:12] for text in texts])
    np.savez(FOLDER / "digits.npz", x=pictures[:NETWORK_ROWS], y=digits[:NETWORK_ROWS])
    measure(f"{NETWORK_ROWS} rows", dict.fromkeys(NETWORKS))


if __name__ == "__main__":
    main(tiny, base, sheets, shapes, networks)
