"""What a trained model predicts, as opposed to its vectors."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from natmal.arrays import Array, owners, spans
from natmal.errors import TrainingError
from natmal.models.state import ModelState


def likeliest_words(model: ModelState, context: Sequence[Any], topn: int) -> list[tuple[Any, float]] | None:
    if model.syn1neg is None or len(model.syn1neg) != len(model.wv):
        raise TrainingError("predict_output_word needs a model trained with negative sampling or softmax")
    known = [word for word in context if model.wv.has_index_for(word)]
    if not known:
        return None
    scores = model.syn1neg @ (model.wv[known].sum(axis=0) / (len(known) if model.cbow_mean else 1))
    chances = np.exp(scores - scores.max())
    chances /= chances.sum()
    return [(model.wv.index_to_key[row], float(chances[row])) for row in np.argsort(-chances, kind="stable")[:topn]]


def log_probabilities(model: ModelState, sentences: Iterable[Any], limit: int) -> Array:
    if not model.hs or model.syn1 is None:
        raise TrainingError("score needs a model trained with hs=1")
    paths, totals = model.tree.paths(), []
    for sentence in itertools.islice(sentences, int(limit)):
        tokens = model.tokenizer(sentence) if isinstance(sentence, str) and model.tokenizer else sentence
        words = np.array([model.wv.key_to_index[token] for token in tokens if token in model.wv.key_to_index], np.intp)
        total = 0.0
        for start in range(0, len(words), 64):
            centres = np.arange(start, min(start + 64, len(words)))
            around = np.arange(max(start - model.window, 0), min(centres[-1] + model.window + 1, len(words)))
            distance = np.abs(centres[:, None] - around)
            near, hidden = (
                ((distance > 0) & (distance <= model.window)).astype(np.float32),
                model.wv.vectors[words[around]],
            )
            if not model.sg:
                hidden = near @ hidden / (np.maximum(near.sum(axis=1, keepdims=True), 1) if model.cbow_mean else 1)
                near = np.eye(len(centres), dtype=np.float32)
            starts, steps = spans(paths.starts, words[centres])
            scores = paths.turns[steps, None] * (model.syn1[paths.nodes[steps]] @ hidden.T)
            total -= float((np.logaddexp(0, -scores) * near[owners(starts)]).sum())
        totals.append(total)
    return np.array(totals, np.float32)
