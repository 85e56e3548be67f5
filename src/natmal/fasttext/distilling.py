"""Teaching fastText's model what a ``Classifier`` knows, so that any port of fastText can stand in for it."""

from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import PathLike, name_of, plain_suffix
from natmal.errors import InputError
from natmal.fasttext.FastText import SUPERVISED_DEFAULTS
from natmal.fasttext.interface import TOKEN
from natmal.fasttext.labelled_text import LabelledText
from natmal.fasttext.matrix_model import MatrixModel
from natmal.fasttext.supervised import trained
from natmal.readers.sources import Labelled
from natmal.tasks.classifier.estimator import Classifier
from natmal.tasks.classifier.examples import Labels
from natmal.tasks.classifier.learners.fasttext import learner
from natmal.tasks.classifier.learners.fasttext.bags import blocks_of_lines
from natmal.tasks.classifier.learners.fasttext.member import as_lines
from natmal.vectors.line_vectors import LABEL_PREFIX

_FEWEST_TEXTS = 100
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 5000
_BUCKETS_FOR_A_TEXT, _FEWEST_BUCKETS = 100, 100_000  # a .bin file stores every bucket, used or not
_ROWS_IN_A_SMALL_FILE = 300_000


def _label_names(teacher: Classifier) -> list[str]:
    """A label is one token, so its spaces become underscores."""
    names = [LABEL_PREFIX + "_".join(str(name).replace("\0", " ").split()) for name in teacher.classes_.tolist()]
    if len(set(names)) < len(names):
        raise InputError("Some labels differ only in their spaces, which fastText's labels cannot have. Rename them")
    return names


def _plain_lines(texts: list[str], masked: bool = False) -> list[str]:
    """Without the tokens that fastText would take for labels."""
    return [
        " ".join(token for token in TOKEN.findall(line) if not token.startswith(LABEL_PREFIX))
        for line in as_lines(texts, masked)
    ]


def _teachers_labels(teacher: Classifier, texts: list[str]) -> list[list[str]]:
    names = dict(zip(teacher.classes_.tolist(), _label_names(teacher), strict=True))
    predicted = teacher.predict(texts)
    rows = predicted if teacher.multi_label_ else [[label] for label in predicted.tolist()]
    return [[names[label] for label in row] for row in rows]


def _student(teacher: Classifier, texts: list[str], is_small: bool) -> MatrixModel:
    label_lists = _teachers_labels(teacher, texts)
    lines = _plain_lines(texts, teacher.mask_identifiers)
    examples = [" ".join([*labels, line]) for labels, line in zip(label_lists, lines, strict=True)]
    examples += _label_names(teacher)  # so that the file has every label, even one that no text was given
    text = LabelledText.of_blocks("The texts", blocks_of_lines(examples), LABEL_PREFIX, teacher.workers)

    settings: dict[str, Any] = SUPERVISED_DEFAULTS | {
        "dim": learner.VECTOR_SIZE,
        "lr": learner.RATE,
        "epoch": learner.epochs_for(len(texts)),
        "wordNgrams": learner.WORD_NGRAMS,
        "minn": learner.NGRAMS.min_n,
        "maxn": learner.NGRAMS.max_n,
        "bucket": int(np.clip(_BUCKETS_FOR_A_TEXT * len(texts), _FEWEST_BUCKETS, learner.NGRAMS.bucket)),
        "loss": "ova" if teacher.multi_label_ else "softmax",
        "thread": teacher.workers,
        "seed": teacher.seed,
    }
    student = trained(text, settings, storable=set(learner.dictionary_of(lines)))
    if is_small:
        student.prune(_ROWS_IN_A_SMALL_FILE)
        student.retrain(text, settings["epoch"], settings["lr"], teacher.workers)
        student.quantize(qnorm=True)
    return student


def _indicators(teacher: Classifier, label_lists: list[list[str]]) -> Array:
    """Ones and zeros, with a column for each of the teacher's classes."""
    return Labels.numbered(label_lists, _label_names(teacher), teacher.multi_label_).indicators().astype(np.float64)


def _choices(student: MatrixModel, teacher: Classifier, texts: list[str]) -> Array:
    k, threshold = (-1, 0.5) if teacher.multi_label_ else (1, 0.0)
    return _indicators(teacher, student.predict(as_lines(texts, masked=False), k, threshold)[0])


def _comparison(student: MatrixModel, teacher: Classifier, texts: list[str]) -> dict[str, float]:
    """Without true labels, all that is sure is that the student loses nothing where the two agree."""
    is_same = _indicators(teacher, _teachers_labels(teacher, texts)) == _choices(student, teacher, texts)
    agreement = float(is_same.mean() if teacher.multi_label_ else is_same.all(axis=1).mean())
    return {"agreement": agreement, "accuracy_given_up_at_most": 1 - agreement}


def _scores(student: MatrixModel, teacher: Classifier, test: Labelled) -> dict[str, float]:
    texts, labels = test
    before = teacher.evaluate(texts, labels)
    after = teacher.evaluate_probabilities(_choices(student, teacher, texts), labels)
    score = "micro_f1" if teacher.multi_label_ else "accuracy"
    return {
        f"{score}_before": before[score],
        f"{score}_after": after[score],
        f"{score}_given_up": before[score] - after[score],
    }


def export_classifier(teacher: Classifier, texts: list[str], path: PathLike, test: Labelled | None) -> dict[str, Any]:
    """Write a ``.bin`` file or, if that is the suffix, a ``.ftz`` file. Return how it compares with the teacher."""
    if teacher.takes != "text" or teacher.takes_pairs:
        raise InputError("fastText classifies one text at a time, and this classifier takes pairs or frames")
    texts = [text for text in dict.fromkeys(texts) if text.strip()]
    if len(texts) < _FEWEST_TEXTS:
        raise InputError(f"Teaching fastText's model takes at least {_FEWEST_TEXTS} distinct texts; got {len(texts)}")
    texts = [texts[at] for at in np.random.default_rng(teacher.seed).permutation(len(texts)).tolist()]
    held_out = 0 if test else min(int(_HELD_OUT_SHARE * len(texts)), _MOST_HELD_OUT)
    student = _student(teacher, texts[held_out:], is_small=plain_suffix(name_of(path)) == ".ftz")
    report = _scores(student, teacher, test) if test else _comparison(student, teacher, texts[:held_out])
    student.save_model(path)
    return {"texts": len(texts) - held_out, **report}
