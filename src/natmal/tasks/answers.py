"""A model's predictions as columns to add to a table."""

from typing import Any

from natmal.metrics.tagging import marks_entities

KINDS = ("classifier", "image_classifier", "tagger", "seq2seq", "language_model")


def _labels(classifier: Any, rows: list[Any]) -> dict[str, list[Any]]:
    probabilities = classifier.predict_proba(rows)
    labels = classifier.labels_of(probabilities)
    if classifier.multi_label_:
        return {"predicted": labels, "probability": [row[row > 0.5].round(4).tolist() for row in probabilities]}
    return {"predicted": labels.tolist(), "probability": probabilities.max(axis=1).round(4).tolist()}


def _tags(tagger: Any, rows: list[Any]) -> dict[str, list[Any]]:
    if tagger.takes == "frames":
        return {"predicted": tagger.predict(rows)}
    tokens = [*map(tagger.tokens, rows)]
    columns = {"tokens": tokens, "predicted": tagger.predict(tokens)}
    if marks_entities(tagger.classes_):
        columns["entities"] = [*map(tagger.entities, rows, columns["predicted"])]
    return columns


def answers(model: Any, rows: list[Any], explain: bool = False) -> dict[str, list[Any]]:
    if model.kind == "tagger":
        return _tags(model, rows)
    if not model.kind.endswith("classifier"):
        return {"predicted": model.predict(rows)}
    because = {"because": [[word for word, _ in model.explain(row)] for row in rows]} if explain else {}
    return _labels(model, rows) | because
