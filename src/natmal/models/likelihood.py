"""What a trained model predicts, as opposed to its vectors."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from natmal._support.arrays import Array, aligned_zeros, highest, starts_of
from natmal._support.parallel import ordered_map
from natmal.errors import TrainingError
from natmal.kernels.records import Paths
from natmal.models.state import ModelState
from natmal.training.matrices import check_shape
from natmal.training.sheets import make_sheet

_SENTENCES_AT_A_TIME = 2000


def likeliest_words(model: ModelState, context: Sequence[Any], topn: int) -> list[tuple[Any, float]] | None:
    if model.syn1neg is None or len(model.syn1neg) != len(model.wv):
        raise TrainingError("predict_output_word needs a model trained with negative sampling or softmax")
    known = [word for word in context if model.wv.has_index_for(word)]
    if not known:
        return None
    scores = model.syn1neg @ (model.wv[known].sum(axis=0) / (len(known) if model.cbow_mean else 1))
    best = highest(scores, topn)
    scores -= scores[best[:1]].sum()
    chances = np.exp(scores, out=scores)[best] / scores.sum()
    return [(model.wv.index_to_key[row], chance) for row, chance in zip(best.tolist(), chances.tolist(), strict=True)]


def _scored(model: ModelState, matrices: tuple[Array, Array, Paths], sentences: list[Any]) -> Array:
    from natmal.kernels.likelihood import score_sentences

    starts = starts_of(np.fromiter(map(len, sentences), np.int64, len(sentences)))
    tokens = itertools.chain.from_iterable(sentences)
    words = np.fromiter(map(model.wv.key_to_index.get, tokens, itertools.repeat(-1)), np.int32, starts[-1])
    starts, words = starts_of(words >= 0)[starts], words[words >= 0]
    if len(words) and words.max() >= len(matrices[2].starts) - 1:
        raise TrainingError("Words were added to wv directly. Call build_vocab(..., update=True) before scoring")
    window, totals = min(model.window, int(np.diff(starts).max())), np.zeros(len(sentences))
    size, width = 2 * window + 2, model.wv.vector_size
    space = np.zeros(size, np.int32), *np.ones((2, size), np.float32), aligned_zeros(1, width), make_sheet(size, width)
    score_sentences(totals, words, starts, window, bool(model.sg), bool(model.cbow_mean), *matrices, space)  # type: ignore[arg-type]
    return totals


def log_probabilities(model: ModelState, sentences: Iterable[Any], limit: int) -> Array:
    if not model.hs or model.syn1 is None:
        raise TrainingError("score needs a model trained with hs=1")
    inputs, tree = (np.ascontiguousarray(each, np.float32) for each in (model.wv.store.vectors, model.syn1))
    check_shape(inputs, (len(model.wv), model.wv.vector_size), "vectors")
    check_shape(tree, (len(model.tree.leaves), model.wv.vector_size), "syn1")
    matrices, cut = (inputs, tree, model.tree.paths), model.tokenizer
    given = itertools.islice(sentences, int(limit))
    tokens = (cut(each) if cut and isinstance(each, str) else [*each] for each in given)
    blocks = iter(lambda: list(itertools.islice(tokens, _SENTENCES_AT_A_TIME)), [])
    parts = ordered_map(lambda block: _scored(model, matrices, block), blocks)
    return np.concatenate([np.zeros(0), *parts]).astype(np.float32)
