"""Every command at three sizes, beside its peer where there is one. Usage: python benchmarks/commands.py [PART...]"""

import json
import subprocess
import sys
from pathlib import Path

from common import DATA, WORK, headlines, main, natmal_command, row, table, timed, times

# isort: split
import numpy as np
import pandas as pd

import natmal

FOLDER = WORK / "commands"
FOLDER.mkdir(exist_ok=True)
ROWS, NETWORK_ROWS = (100, 4000, 40_000), (30, 500, 5000)
PAIRS = DATA / "sts/sts-dev.tsv"
# Each with the function of peers.py that does the same.
BASE = {
    "tokenize all.jsonl": "tokenize all.jsonl",
    "train vectors all.jsonl -o v --min-count 1": "word2vec all.jsonl peer.v",
    "train vectors all.jsonl -o f --model fasttext --epochs 2 --min-count 1": "subwords all.jsonl peer.f",
    "similar f 대통령": "similar peer.f 대통령",
    "analogy f 남자 대통령 여자": "analogy peer.f 남자 대통령 여자",
    "info v": "info peer.v",
    f"eval f {PAIRS}": f"sentence_pairs peer.f {PAIRS}",
    "export v -o v.vec": "export peer.v peer.vec",
    "compress f -o small": None,
    "explore v -o page.html": None,
    "demo all.jsonl": None,
    "train classifier all.jsonl -o c": "classifier all.jsonl peer.c",
    "predict c all.jsonl": "predict peer.c all.jsonl",
    "predict c few.jsonl --explain": None,
    "eval c all.jsonl": "accuracy peer.c all.jsonl",
    "explore c all.jsonl -o page.html": None,
}
# sheet.xlsx has a label on every tenth row, and long.jsonl has twenty headlines in each text.
SHEETS = [
    "topics sheet.xlsx -o topics.xlsx",
    "topics long.jsonl",
    "index sheet.xlsx -o index",
    "search index 대통령",
    "embed index all.jsonl -o embeddings.npy",
    "duplicates sheet.xlsx -o groups.csv",
    "duplicates long.jsonl -o groups.csv",
    "explore index -o page.html",
    "train classifier sheet.xlsx -o partly --suspects suspects.xlsx",
    "predict partly sheet.xlsx -o labelled.xlsx",
]
NETWORKS = [
    "train classifier few.jsonl -o n --model lstm --epochs 1",
    "predict n all.jsonl",
    "train tagger tags.jsonl -o t --epochs 1",
    "predict t few.jsonl",
    "train seq2seq pairs.jsonl -o s --epochs 1",
    "eval s pairs.jsonl",
    "train lm few.jsonl -o l --epochs 1",
    "generate l --max-tokens 30 -n ROWS",
    "train images digits.npz -o i --epochs 1",
    "predict i digits.npz",
]


def run(command):
    """(seconds, peak megabytes). A small process starts it, so that this one's memory is not counted."""
    launcher = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[1:], file=sys.stderr)"
    )
    whole = [sys.executable, "-Sc", launcher, *command]
    seconds, ended = timed(subprocess.run, whole, cwd=FOLDER, capture_output=True, text=True)
    last = ended.stderr.splitlines()[-1]
    assert last.startswith("(0,"), (command, ended.stderr)
    return seconds, int(last.split("ru_maxrss=")[1].split(",")[0]) / 1024


def write_data(count, few):
    def write(name, **columns):
        rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
        (FOLDER / name).write_text("".join(json.dumps(each) + "\n" for each in rows), encoding="utf-8")

    (texts, labels), (tokens, tags) = headlines(count), natmal.read_tagged(DATA / "tagging/klue-ner.tsv")
    pictures, digits = natmal.read_images(DATA / "digits/mnist.npz")
    write("all.jsonl", text=texts, label=labels)
    write("long.jsonl", text=[" ".join(texts[at : at + 20]) for at in range(0, count, 4)])
    some_labels = [label if row % 10 == 0 else None for row, label in enumerate(labels)]
    pd.DataFrame({"text": texts, "label": some_labels}).to_excel(FOLDER / "sheet.xlsx", index=False)
    write("few.jsonl", text=texts[:few], label=labels[:few])
    write("tags.jsonl", tokens=tokens[:few], tags=tags[:few])
    write("pairs.jsonl", source=texts[:few], target=[text[:12] for text in texts[:few]])
    np.savez(FOLDER / "digits.npz", x=pictures[:few], y=digits[:few])


def measure(commands):
    """The usual size is also run first and those times dropped, so that no kernel is compiled on the clock."""
    results = {command: [] for command in commands}
    for count, few in zip((ROWS[1], *ROWS), (NETWORK_ROWS[0], *NETWORK_ROWS), strict=True):
        write_data(count, few)
        for command, peer in commands.items():
            seconds, megabytes = run(natmal_command(*command.replace("ROWS", str(few)).split()))
            theirs = peer and run([sys.executable, str(Path(__file__).with_name("peers.py")), *peer.split()])
            ratio = f" (**{times(theirs[0], seconds)}**; {theirs[1]:,.0f})" if peer else ""
            results[command].append(f"{seconds:.1f}; {megabytes:,.0f}{ratio}")
    table("Seconds; peak MB (times the peer's speed; its MB)", "Tiny", "Usual", "Large")
    for command, cells in results.items():
        row(f"`{command.replace(f'{DATA}/', '')}`", *cells[1:])


def base():
    measure(BASE)


def sheets():
    measure(dict.fromkeys(SHEETS))


def networks():
    measure(dict.fromkeys(NETWORKS))


if __name__ == "__main__":
    main(base, sheets, networks)
