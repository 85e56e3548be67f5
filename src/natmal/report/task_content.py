"""What the page shows of a trained task."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from natmal.errors import ArgumentError
from natmal.metrics.classification import wilson_interval
from natmal.readers.in_memory import rows_of
from natmal.readers.sources import TextSource
from natmal.report import score_content
from natmal.report.label_words import frequent_words, label_words
from natmal.report.prediction_content import prediction_content
from natmal.report.subjects import Content, Explains, GivesProbabilities
from natmal.tasks.file_prediction import source_for
from natmal.tasks.protocol import TaskProtocol


class _Data(NamedTuple):
    inputs: list[Any]
    targets: Any
    heading: str
    place_of: Callable[[int], str]


def _row_number(row: int) -> str:
    return f"row {row} (from 0)"


def _places_in(source: TextSource, rows: int) -> Callable[[int], str]:
    """Names a row by its line. The user's folders stay out of the page."""

    def line_of(row: int) -> str:
        file, _ = source.places[row]
        line = source.places.describe(row).removeprefix(f"{file}, ")
        return f"{Path(file).name}, {line}" if several_files else line

    try:
        several_files = source.places[0][0] != source.places[rows - 1][0]
    except IndexError:  # not a table: a folder of images, for one
        return _row_number
    return line_of


def _read(task: TaskProtocol, data: Any, table_options: Mapping[str, Any]) -> _Data:
    if isinstance(data, tuple):
        if len(data) != 2:
            raise ArgumentError(f"data is a file or (inputs, targets); got a tuple of {len(data)}")
        return _Data(rows_of(data[0], "inputs"), data[1], "On the given rows", _row_number)
    source = data if isinstance(data, TextSource) else source_for(task, data, **table_options)
    inputs, targets = task.read_examples(source)
    inputs = rows_of(inputs, "inputs")
    heading = f"On {Path(str(source.files[0])).name}" if len(source.files) == 1 else "On the given files"
    return _Data(inputs, targets, heading, _places_in(source, len(inputs)))


def _classifier_results(model: GivesProbabilities, data: _Data, explainer: Explains | None) -> Content:
    probabilities = model.predict_proba(data.inputs)
    summary = model.evaluate_probabilities(probabilities, data.targets)
    summary["accuracy_interval"] = wilson_interval(summary["accuracy"], summary["rows"])
    if not model.multi_label_:
        summary["majority_baseline"] = max(row["rows"] for row in summary["classes"].values()) / summary["rows"]
    return {
        "scores": score_content.scores(summary, data.heading),
        "predictions": prediction_content(model, data.inputs, probabilities, data.targets, data.place_of, explainer),
    }


def _candidate_words(task: TaskProtocol, data: _Data | None) -> list[str]:
    if data:
        return frequent_words(data.inputs)
    wv = getattr(task, "wv", None)
    return [] if wv is None else [str(key) for key in wv.index_to_key]


def task_content(task: TaskProtocol, data: Any, table_options: Mapping[str, Any]) -> Content:
    """A task's facts and learning curves, and how it does on the data if there is any."""
    description = task.describe()
    content: Content = {
        "facts": score_content.facts(description),
        "curves": score_content.curves(task.history_),
        "scores": score_content.validation_scores(description),
    }
    examples = None if data is None else _read(task, data, table_options)
    if isinstance(task, GivesProbabilities):
        has_words = task.takes == "text"
        if examples:
            explainer = task if has_words and isinstance(task, Explains) else None
            content |= _classifier_results(task, examples, explainer)
        if has_words:
            content["label_words"] = label_words(task, _candidate_words(task, examples), task.takes_pairs)
    elif examples:
        content["scores"] = score_content.scores(task.evaluate(examples.inputs, examples.targets), examples.heading)
    return content
