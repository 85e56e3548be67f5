"""What the benchmarks share: data, timing and tables. Each prints the Markdown that docs/benchmarks.md quotes."""

import lzma
import os
import subprocess
import sys
import time
from pathlib import Path

# These slow a current NumPy, and would handicap the peers. They must go before it is imported.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)

DATA = Path(os.environ.get("BENCHMARK_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
WORK = Path(__file__).resolve().parent / ".work"
WORK.mkdir(exist_ok=True)
RAW = {
    "reviews": DATA / "reviews/unlabelled.txt.xz",
    "wiki/en": DATA / "wiki/en.txt.xz",
    "wiki/ko": DATA / "wiki/ko.txt.xz",
}


def natmal_command(*arguments):
    return [sys.executable, "-m", "natmal", *map(str, arguments)]


def corpus(name):
    """A plain file of space-separated tokens; the reviews are cut by mecab-ko."""
    path = WORK / f"{name.replace('/', '-')}.txt"
    if not path.exists() and name == "reviews":
        subprocess.run(natmal_command("tokenize", RAW[name], "--tokenizer", "mecab", "-o", path), check=True)
    elif not path.exists():
        path.write_bytes(lzma.decompress(RAW[name].read_bytes()))
    return str(path)


def every(step, name):
    """Every ``step``-th line of a corpus, as a file."""
    path = WORK / f"{name.replace('/', '-')}.{step}.txt"
    path.write_bytes(b"".join(Path(corpus(name)).read_bytes().splitlines(keepends=True)[::step]))
    return str(path)


def headlines(count):
    """(texts, labels)"""
    import natmal

    return [column[:count] for column in natmal.TextSource(DATA / "news-topics/train.csv", "title", "topic").labelled()]


def timed(function, *arguments, **options):
    """(seconds, result)"""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def process(program, **environment):
    """(seconds, peak megabytes, output) of a Python program, or of a command, in a new process."""
    if isinstance(program, str):
        # The kernel's own count: getrusage would include what this process held when it forked.
        peak = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        seconds, _, output = process([sys.executable, "-c", program + peak], **environment)
        output, _, kilobytes = output.rstrip().rpartition("\n")
        return seconds, int(kilobytes) / 1024, output
    seconds, run = timed(
        subprocess.run, program, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )
    return seconds, None, run.stdout


def table(*columns):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|", flush=True)


def row(*cells):
    print(
        "| "
        + " | ".join(
            f"{cell:.3g}"
            if isinstance(cell, float) and cell < 1000
            else f"{cell:,.0f}"
            if isinstance(cell, float)
            else str(cell)
            for cell in cells
        )
        + " |",
        flush=True,
    )


def times(slower, faster):
    return f"{slower / faster:.1f}x"


def main(*parts):
    """Run the parts named on the command line, or all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
