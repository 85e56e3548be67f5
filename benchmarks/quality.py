"""natmal's and gensim's scores on generated workloads. Usage: python benchmarks/quality.py [WORKLOAD...]

Each score is a mean over five seeds, on one thread. gensim's are kept in .work/gensim-scores.json: delete that file
after changing a workload.
"""

import json
import logging
import sys

from common import WORK, row, table
from workloads import WORKLOADS

# isort: split
import numpy as np

import natmal.models

SEEDS = range(1, 6)
MODES = {
    "Skip-gram": {"sg": 1},
    "CBOW": {"sg": 0},
    "Skip-gram, tree": {"sg": 1, "hs": 1, "negative": 0},
    "CBOW, tree": {"sg": 0, "hs": 1, "negative": 0},
}
KEPT = WORK / "gensim-scores.json"


def scores(library, workload, mode):
    settings = workload.settings | MODES[mode]
    models = (library.models.Word2Vec(workload.corpus(), seed=seed, workers=1, **settings) for seed in SEEDS)
    return [workload.score(model.wv) for model in models]


def gensim_scores(name, workload, mode):
    kept = json.loads(KEPT.read_text()) if KEPT.exists() else {}
    key = f"{name}: {mode}"
    if key not in kept:
        import gensim

        kept[key] = scores(gensim, workload, mode)
        KEPT.write_text(json.dumps(kept))
    return kept[key]


def compare(names):
    table("natmal / gensim", *MODES)
    for name in names:
        workload, cells = WORKLOADS[name](), []
        for mode in MODES:
            ours, theirs = np.mean(scores(natmal, workload, mode)), np.mean(gensim_scores(name, workload, mode))
            cells.append(f"{ours:.3f} / {theirs:.3f}, {ours / theirs - 1:+.1%}")
        row(name, *cells)


if __name__ == "__main__":
    logging.getLogger("natmal").setLevel(logging.ERROR)  # notes on settings that a mode does not use
    compare(sys.argv[1:] or WORKLOADS)
