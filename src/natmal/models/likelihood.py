"""What a trained model predicts, as opposed to its vectors."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from natmal.arrays import Array, aligned_zeros, highest, padded, spans, starts_of
from natmal.errors import TrainingError
from natmal.kernels.records import SCORE_LANES, Paths
from natmal.models.state import ModelState
from natmal.parallel import ordered_map, usable_cores

_SENTENCES_AT_A_TIME = 10_000


def likeliest_words(model: ModelState, context: Sequence[Any], topn: int) -> list[tuple[Any, float]] | None:
    if model.syn1neg is None or len(model.syn1neg) != len(model.wv):
        raise TrainingError("predict_output_word needs a model trained with negative sampling or softmax")
    known = [word for word in context if model.wv.has_index_for(word)]
    if not known:
        return None
    scores = model.syn1neg @ (model.wv[known].sum(axis=0) / (len(known) if model.cbow_mean else 1))
    chances = np.exp(scores - scores.max())
    chances /= chances.sum()
    return [(model.wv.index_to_key[row], float(chances[row])) for row in highest(chances, topn).tolist()]


def _widened(matrix: Array, rows: Array) -> Array:
    """Some rows, laid out as the kernels take them."""
    wide = aligned_zeros(len(rows), padded(matrix.shape[1]))
    wide[:, : matrix.shape[1]] = matrix[rows]
    return wide


def _scored(model: ModelState, paths: Paths, sentences: list[list[int]]) -> Array:
    """Only the rows that these sentences touch are copied, so that a short call is quick on a large model."""
    from natmal.kernels.likelihood import score_sentences

    starts = starts_of(np.fromiter(map(len, sentences), np.int64, len(sentences)))
    rows, words = np.unique(np.fromiter(itertools.chain.from_iterable(sentences), np.int64), return_inverse=True)
    path_starts, places = spans(paths.starts, rows)
    used = np.zeros(len(paths.starts), bool)
    used[steps := paths.nodes[places]] = True
    nodes, steps = np.flatnonzero(used), used.cumsum(dtype=np.int32)[steps] - 1
    some = Paths(path_starts, steps, np.append(paths.turns[places], paths.turns[-SCORE_LANES:]))
    inputs, tree = _widened(model.wv.vectors, rows), _widened(np.asarray(model.syn1), nodes)
    window, totals = min(model.window, len(words)), np.zeros(len(sentences))
    size = 2 * window + 2
    space = np.zeros(size, np.int32), *np.ones((2, size), np.float32), aligned_zeros(1, inputs.shape[1])
    options, scores = (window, bool(model.sg), bool(model.cbow_mean)), aligned_zeros(size, SCORE_LANES)
    score_sentences(totals, words.astype(np.int32), starts, *options, inputs, tree, some, (*space, scores))  # type: ignore[arg-type]
    return totals


def log_probabilities(model: ModelState, sentences: Iterable[Any], limit: int) -> Array:
    if not model.hs or model.syn1 is None:
        raise TrainingError("score needs a model trained with hs=1")
    paths, cut, numbers = model.tree.paths(), model.tokenizer, model.wv.key_to_index
    tokens = (cut(each) if cut and isinstance(each, str) else each for each in itertools.islice(sentences, int(limit)))
    known = ([numbers[token] for token in each if token in numbers] for each in tokens)
    blocks = iter(lambda: list(itertools.islice(known, _SENTENCES_AT_A_TIME)), [])
    parts = ordered_map(lambda block: _scored(model, paths, block), blocks, usable_cores())
    return np.concatenate([np.zeros(0), *parts]).astype(np.float32)
