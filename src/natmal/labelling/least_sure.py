"""The next rows to label, as a table for those who label in a spreadsheet."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from natmal._support.progress import note
from natmal.errors import InputError, NotFittedError
from natmal.labelling.picking import class_sizes_in, labels_for_picking, random_every, rows_to_label
from natmal.labelling.sheet import LabelSheet
from natmal.readers.in_memory import taken
from natmal.readers.labels import pick_marks
from natmal.readers.sources import TextSource
from natmal.tasks.classifier.estimator import Classifier
from natmal.tasks.file_prediction import Prediction

_MOST_SCORES = 1 << 25  # rows times classes; a larger sheet is sampled


def _picker_for(classifier: Classifier) -> Classifier:
    """An untrained linear model with the classifier's word vectors and encoder."""
    picker = Classifier(multilabel=classifier.multi_label_, seed=classifier.seed, workers=classifier.workers)
    with contextlib.suppress(NotFittedError):
        picker.set_params(vectors=classifier.wv)
    if not classifier.distil:
        picker.set_params(encoder=classifier.encoder, encoder_prompt=classifier.encoder_prompt)
    return picker


def rows_to_label_next(
    classifier: Classifier, source: TextSource, count: int, options: Mapping[str, Any]
) -> Prediction:
    """Pick rows whose texts have no label in any of the source's files.

    Args:
        classifier: The model so far.
        source: The sheet, and any tables of rows that were picked and labelled before.
        count: How many rows to pick.
        options: For the classifier's ``predict_columns``.

    Returns:
        The rows in the order to label them, with their predictions, ranks and marks, and an empty column for the
        label. A random row has no prediction, which would sway the label that the score depends on.
    """
    sheet = LabelSheet.read(source, classifier.takes_pairs)
    rows = np.array([row for row in sheet.first_rows().values() if sheet.labels[row] is None], np.int64)
    if not len(rows):
        raise InputError("Every row has a label already, so there is none to pick")
    if len(rows) < count:
        note(f"Only {len(rows):,} different texts have no label yet")
    rng = np.random.default_rng([classifier.seed, len(rows)])
    rows = np.sort(rng.permutation(rows)[: max(_MOST_SCORES // len(classifier.classes_), count)])
    labels = labels_for_picking(sheet.labels, sheet.marks)
    if labels == sheet.labels:
        picker, probabilities = classifier, classifier.predict_proba(taken(sheet.texts, rows))
    else:  # the classifier may have learned from the random rows
        picker = _picker_for(classifier)
        used = np.concatenate([rows, np.flatnonzero([given is not None for given in labels])])
        featurised = picker.featurise(taken(sheet.texts, used))
        probabilities = picker.refit(featurised, taken(labels, used), teach=True)[: len(rows)]
    # If the sheet has no labels, a class is as large as the model expects it to be.
    sizes = class_sizes_in(labels, picker.classes_) if any(labels) else probabilities.sum(axis=0)
    marks = [mark for mark, given in zip(sheet.marks, sheet.labels, strict=True) if given is not None]
    every = random_every(marks.count(pick_marks.RANDOM))
    picks = rows_to_label(sheet.texts, rows, probabilities, sizes, picker.multi_label_, count, every, rng)

    predicted = classifier.predict_columns([sheet.texts[pick.row] for pick in picks], **options)
    added: dict[str, list[Any]] = {
        name: [None if pick.mark == pick_marks.RANDOM else cell for pick, cell in zip(picks, cells, strict=True)]
        for name, cells in predicted.items()
    }
    added["rank"] = list(range(1, len(picks) + 1))
    added[pick_marks.COLUMN] = [pick.mark for pick in picks]
    added |= {name: [None] * len(picks) for name in sheet.label_names}
    return sheet.some(pick.row for pick in picks), added
