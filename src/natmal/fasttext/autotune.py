"""Choosing a classifier's settings on a validation file, by a random search around the best ones so far."""

import io
import math
import re
import time
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np

from natmal._support.files import PathLike
from natmal._support.progress import note, progress_bar
from natmal.errors import InputError, TrainingError
from natmal.fasttext.labelled_text import LabelledText
from natmal.fasttext.matrix_model import MatrixModel
from natmal.fasttext.supervised import trained
from natmal.formats.fasttext_files import CENTROIDS
from natmal.models.keyedvectors import KeyedVectors

_METRIC = re.compile(r"(?:f1|(precisionAtRecall|recallAtPrecision):(\d+(?:\.\d*)?))(?::(.+))?")
_SIZE, _UNITS = re.compile(r"(\d+)([kmg]?)", re.IGNORECASE), {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_FEWEST_ROWS = 256
_BYTES_FOR_A_BUCKET, _BYTES_AFTER_A_WORD = 8, 10  # in a file's dictionary


class _Range(NamedTuple):
    """A setting's limits, and the standard deviation of its steps early and late in the search."""

    least: float
    most: float
    first_spread: float
    last_spread: float
    doubles: bool = True  # a step multiplies by a power of two, rather than adds


_RANGES = {
    "epoch": _Range(1, 100, 2.0, 1.0),
    "lr": _Range(0.01, 5.0, 1.9, 0.7),
    "dim": _Range(1, 1000, 1.0, 0.3),
    "wordNgrams": _Range(1, 5, 1.5, 0.7, doubles=False),
    "minn": _Range(0, 3, 1.5, 0.7, doubles=False),
    "bucket": _Range(10_000, 10_000_000, 1.5, 1.0),
    "dsub": _Range(2, 16, 1.5, 0.7),
}
_NGRAM_LENGTHS = 4  # from minn to maxn
# After the given settings, each of these is tried on top of the best so far. They are quick, and usually help.
_FIRST_CHANGES: list[dict[str, Any]] = [{"epoch": 25, "lr": 0.5, "dim": 32}, {"minn": 2}, {"wordNgrams": 2}]


def _scorer(metric: str, path: PathLike, k: int, labels: list[str]) -> Callable[[MatrixModel], float]:
    if not (parts := _METRIC.fullmatch(metric)):
        raise InputError(
            "autotuneMetric must be f1, precisionAtRecall:PERCENT or recallAtPrecision:PERCENT, with :LABEL after it "
            f"for one label; got {metric!r}"
        )
    curve, percent, label = parts.groups()
    if label and label not in labels:
        raise InputError(f"autotuneMetric names {label!r}, which is not a label of the training file")

    def score(model: MatrixModel) -> float:
        if curve:
            meter = model.get_meter(path, k)
            at = meter.precision_at_recall if curve == "precisionAtRecall" else meter.recall_at_precision
            return at(float(percent) / 100, label)
        if label:
            return model.test_label(path, k)[label]["f1score"]
        _, precision, recall = model.test(path, k)
        return 2 * precision * recall / (precision + recall or 1)

    return score


def _most_bytes(size: str | int) -> int | None:
    if size == "":
        return None
    if not (parts := _SIZE.fullmatch(str(size))):
        raise InputError(f"autotuneModelSize must be a number of bytes, such as 500K or 2M; got {size!r}")
    return int(parts[1]) * _UNITS[parts[2].lower()]


def _random_changes(best: dict[str, Any], progress: float, rng: np.random.Generator) -> dict[str, Any]:
    changes = {}
    for name, limits in _RANGES.items():
        step = rng.normal(0, np.interp(progress, [0.25, 0.75], [limits.first_spread, limits.last_spread]))
        value = float(np.clip(best[name] * 2**step if limits.doubles else best[name] + step, limits.least, limits.most))
        changes[name] = value if name == "lr" else round(value)
    return changes


def _changed(best: dict[str, Any], changes: dict[str, Any], fixed: Container[str]) -> dict[str, Any]:
    settings = best | {name: value for name, value in changes.items() if name not in fixed}
    if "maxn" not in fixed:
        settings["maxn"] = settings["minn"] + _NGRAM_LENGTHS - 1 if settings["minn"] else 0
    return settings


def _shrink(model: MatrixModel, text: LabelledText, settings: dict[str, Any], most_bytes: int, deadline: float) -> bool:
    """Quantize the model, with as many rows as fit. Return whether its file is then small enough."""
    size, labels = settings["dim"], model.labels
    quantizes_outputs = len(labels) >= CENTROIDS
    centroid_bytes = 4 * CENTROIDS * (size + 1)
    output_bytes = centroid_bytes + len(labels) * (size // 2 + 2) if quantizes_outputs else 4 * size * len(labels)
    label_bytes = len("".join(labels).encode(errors="replace")) + _BYTES_AFTER_A_WORD * len(labels)
    room = most_bytes - centroid_bytes - output_bytes - label_bytes - 256  # the last is for the headers

    rows = model.rows_by_length()
    word_bytes = [len(word.encode(errors="replace")) + _BYTES_AFTER_A_WORD for word in model.words]
    entry_bytes = np.append(word_bytes, _BYTES_FOR_A_BUCKET)[np.minimum(rows, len(word_bytes))]
    cutoff = int(np.cumsum(entry_bytes + math.ceil(size / settings["dsub"]) + 1).searchsorted(room))
    if cutoff < min(_FEWEST_ROWS, len(rows)):
        return False
    model.prune(cutoff)
    model.retrain(text, settings["epoch"], settings["lr"], settings["thread"] or -1, deadline)
    model.quantize(qout=quantizes_outputs, dsub=settings["dsub"], qnorm=True, thread=settings["thread"])
    model.save_model(file := io.BytesIO())
    return file.tell() <= most_bytes


def _trial(
    text: LabelledText, settings: dict[str, Any], vectors: KeyedVectors | None, most_bytes: int | None, deadline: float
) -> MatrixModel | None:
    """None if these settings diverge, or need too much memory, time or room."""
    try:
        model = trained(text, settings, vectors, deadline=deadline)
        return model if most_bytes is None or _shrink(model, text, settings, most_bytes, deadline) else None
    except (TrainingError, TimeoutError):
        return None


def autotuned(
    text: LabelledText, settings: dict[str, Any], fixed: Container[str], vectors: KeyedVectors | None
) -> MatrixModel:
    """The best model found within ``autotuneDuration`` seconds. The settings in ``fixed`` stay as they are."""
    path, duration = settings["autotuneValidationFile"], settings["autotuneDuration"]
    labels = text.labels(settings["minCountLabel"]).names
    score_of = _scorer(settings["autotuneMetric"], path, settings["autotunePredictions"], labels)
    most_bytes = _most_bytes(settings["autotuneModelSize"])
    LabelledText.read(path, settings["label"], -1).numbered_labels(labels)  # so that a wrong file is refused at once

    rng, start = np.random.default_rng(settings["seed"]), time.monotonic()
    best_settings = candidate = settings | {"dsub": 2, "verbose": 0}
    best, best_score, trials, now = None, -math.inf, 0, start
    first_changes = iter(_FIRST_CHANGES)
    with progress_bar("Tuning", duration, "seconds") as advance:
        try:
            while now < start + duration:
                trial = _trial(text, candidate, vectors, most_bytes, start + duration)
                if trial is not None and (score := float(np.nan_to_num(score_of(trial)))) > best_score:
                    best, best_score, best_settings = trial, score, candidate
                del trial  # before the next one takes its memory
                trials, before, now = trials + 1, now, time.monotonic()
                advance(now - before)
                changes = next(first_changes, None) or _random_changes(best_settings, (now - start) / duration, rng)
                candidate = _changed(best_settings, changes, fixed)
        except KeyboardInterrupt:  # as in the package, it ends only the search
            if best is None:
                raise
            note("Autotuning was interrupted. The best model so far is kept")
    if best is None:
        raise TrainingError(
            f"Autotuning found no model. Raise autotuneDuration{' or autotuneModelSize' * bool(most_bytes)}"
        )
    if settings["verbose"]:
        chosen = ", ".join(f"{name}={getattr(best, name):.7g}" for name in [*_RANGES, "maxn"] if name != "dsub")
        note(f"The best of {trials} trials scored {best_score:.4f}, with {chosen}")
    best.show_settings({"verbose": settings["verbose"]})
    return best
