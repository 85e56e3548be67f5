"""``natmal.explore``"""

from pathlib import Path
from typing import Any

from natmal._support.files import is_path
from natmal.errors import WrongModelError
from natmal.formats.saving import load
from natmal.readers.in_memory import rows_of
from natmal.readers.sources import TextSource
from natmal.report.classifier_content import errors, top_features
from natmal.report.page import Page
from natmal.report.vector_content import vector_content
from natmal.tasks.base import Task


def _curves(history: list[Any]) -> dict[str, list[float]]:
    epochs = [each if isinstance(each, dict) else {"loss": each} for each in history]
    return {name: [epoch[name] for epoch in epochs] for name in (epochs[0] if epochs else ())}


def _simple(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if isinstance(value, str | int | float)}


def explore(model: Any, data: Any = None, *, max_words: int = 1500, **table_options: Any) -> Page:
    """A page about a model, or a model file. ``max_words`` is how many of its word vectors are on the map.

    ``data`` is what the model is scored on: a file as ``natmal eval`` takes it, or (inputs, answers).
    The other options are those of reading a table.
    """
    title, model = (Path(model).name, load(model)) if is_path(model) else (type(model).__name__, model)
    if not isinstance(model, Task) and not hasattr(model, "wv"):
        raise WrongModelError(f"There is nothing to show of a {type(model).__name__}")
    facts = (model if isinstance(model, Task) else model.wv).describe()
    content: dict[str, Any] = {"facts": {"kind": model.kind.replace("_", " ")} | _simple(facts)}
    if not isinstance(model, Task):
        content |= {"curves": _curves(getattr(model, "history", [])), "vectors": vector_content(model.wv, max_words)}
        if data is not None:
            content["scores"] = _simple(model.wv.evaluate(data, encoding=table_options.get("encoding")))
        return Page(title, content)
    return _task_page(title, content, model, data, table_options)


def _task_page(title: str, content: dict[str, Any], model: Any, data: Any, table_options: dict[str, Any]) -> Page:
    content["curves"], rows = _curves(model.history_), []
    if data is not None:
        rows, answers = data if isinstance(data, tuple) else model.read_examples(TextSource(data, **table_options))
        rows, answers = rows_of(rows, "inputs"), None if answers is None else rows_of(answers, "answers")
        if model.kind.endswith("classifier"):
            chances = model.predict_proba(rows)
            content["scores"] = _simple(model.evaluate(rows, answers))
            content["errors"] = errors(model, rows, chances, answers)
        else:
            content["scores"] = _simple(model.evaluate(rows, answers))
    if model.kind == "classifier" and model.takes == "text":
        content["features"] = top_features(model, rows)
    return Page(title, content)
