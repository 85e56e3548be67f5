"""``natmal.explore``"""

from pathlib import Path
from typing import Any

from natmal._support.files import is_path
from natmal.errors import InputError, WrongModelError
from natmal.formats.saving import load
from natmal.report import score_content
from natmal.report.page import Page
from natmal.report.projection import check_map_size
from natmal.report.subjects import Content, HasTopics
from natmal.report.task_content import task_content
from natmal.report.topic_content import topic_content
from natmal.report.vector_content import vector_content
from natmal.tasks.base import Task


def _word_model_content(model: Any, data: Any, max_words: int, encoding: str | None) -> Content:
    content = {
        "facts": score_content.facts(model.wv.describe()),
        "curves": score_content.curves(getattr(model, "history", [])),
    }
    if data is not None:
        summary = model.wv.evaluate(data, encoding=encoding)
        content["scores"] = score_content.scores(summary, f"On {Path(data).name}")
    content["vectors"] = vector_content(model.wv, max_words)
    return content


def explore(
    model: Any, data: Any = None, *, max_words: int = 1500, topics: int | None = None, **table_options: Any
) -> Page:
    """Make a page that shows what a model has learned. It is one file, and works offline.

    Args:
        model: Word vectors, a trained task or ``Documents``, or the file of one.
        data: What to score the model on: a file as ``natmal eval`` takes it or, for a task, ``(inputs, targets)``.
        max_words: How many words, or texts of an index, are on the map; at most 10,000.
        topics: How many topics to find in an index. By default the number is chosen.
        **table_options: How to read ``data``, as for ``TextSource``. By default it is read as the training file was.

    Returns:
        The page. Save it, or let a notebook show it.

    Example:
        >>> import natmal
        >>> texts, labels = natmal.datasets.sample()
        >>> classifier = natmal.Classifier().fit(texts[:150], labels[:150])
        >>> natmal.explore(classifier, (texts[150:], labels[150:])).save("mistakes.html")
    """
    check_map_size(max_words)
    title = type(model).__name__
    if is_path(model):
        title = Path(model).name
        model = load(model)

    if isinstance(model, HasTopics):
        if data is not None:
            raise InputError("An index is shown with its own texts, and is not scored on data")
        content = topic_content(model, max_words, topics)
    elif topics is not None:
        raise InputError(f"Topics are found in an index, and this is a {type(model).__name__}")
    elif isinstance(model, Task):
        content = task_content(model, data, table_options)
    elif hasattr(model, "wv"):
        content = _word_model_content(model, data, max_words, table_options.get("encoding"))
    else:
        raise WrongModelError(f"There is nothing to show of a {type(model).__name__}")
    return Page(title, {"kind": model.kind.replace("_", " "), **content})
