"""natmal.fasttext's classifier beside the package's. Usage: python benchmarks/supervised.py [PART...]"""

import csv
from statistics import mean

from common import DATA, WORK, main, process, row, table, times

from natmal._support.cores import usable_cores

SETTINGS = {
    "sst2": [{}, {"wordNgrams": 2, "epoch": 25, "lr": 0.5, "loss": "ns"}],
    "intents": [{"epoch": 25, "lr": 0.5}, {"epoch": 25, "lr": 1.0, "wordNgrams": 2, "loss": "hs"}],
    "news-topics": [{"minn": 2, "maxn": 4, "lr": 0.5}, {"epoch": 10, "lr": 0.5, "loss": "ova"}],
    "reviews": [{}, {"wordNgrams": 2, "minn": 2, "maxn": 4}],
}


def labelled(name, part):
    """The path of a data set's part in fastText's format."""
    (source,) = (DATA / name).glob(f"{part}.*")
    if source.suffix == ".txt":
        return source
    path = WORK / f"{name}.{part}.labelled"
    if not path.exists():
        dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if source.suffix == ".tsv" else {}
        with source.open(encoding="utf-8", newline="") as file:
            _, *rows = csv.reader(file, **dialect)
        path.write_text("".join(f"__label__{label} {text}\n" for *_, text, label in rows), encoding="utf-8")
    return path


def run(library, name, settings):
    """(seconds until the first prediction, accuracy). Each has a new process, after a small run that loads kernels."""
    train, test = (str(labelled(name, part)) for part in ("train", "test"))
    program = f"""import time
{"from natmal import fasttext" if library == "natmal" else "import fasttext"}
if {library == "natmal"}:
    fasttext.train_supervised({test!r}, **{settings | {"epoch": 1, "dim": 2}!r}).predict([""])
start = time.perf_counter()
model = fasttext.train_supervised({train!r}, thread={usable_cores()}, verbose=0, **{settings!r})
model.predict([""])
print(time.perf_counter() - start, model.test({test!r})[1])"""
    return tuple(map(float, process(program)[2].split()))


def shown(settings):
    return ", ".join(f"{setting}={value}" for setting, value in settings.items()) or "defaults"


def training():
    table("Data", "Settings", "fastText, s", "natmal, s", "Speed", "fastText's accuracy", "natmal's")
    for name, choices in SETTINGS.items():
        for settings in choices:
            (their_time, theirs), (our_time, ours) = (
                run(library, name, settings) for library in ("fasttext", "natmal")
            )
            seconds = f"{their_time:.2f}", f"{our_time:.2f}", times(their_time, our_time)
            row(name, shown(settings), *seconds, f"{100 * theirs:.2f}", f"{100 * ours:.2f}")


def accuracy():
    """The package leaves part of its table unset, so in one process a model would start from the last one's rows."""
    table("Data", "Settings", "fastText's mean of 5 seeds", "natmal's")
    for name, choices in SETTINGS.items():
        for settings in choices:
            scores = (
                [run(library, name, settings | {"seed": 100 * seed})[1] for seed in range(5)]
                for library in ("fasttext", "natmal")
            )
            row(name, shown(settings), *(f"{100 * mean(each):.2f}" for each in scores))


if __name__ == "__main__":
    main(training, accuracy)
