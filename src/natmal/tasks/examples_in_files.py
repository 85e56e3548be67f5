"""Reading examples as each task takes them."""

from typing import Any

from natmal.corpus.folders import read_images
from natmal.corpus.sources import TextSource
from natmal.corpus.tagged import read_tagged


def examples_in(
    location: Any, task: Any, split: str = "test", label_separator: str | None = None, **table: Any
) -> tuple[Any, Any]:
    """What the task's ``fit`` and ``evaluate`` take. ``table`` holds TextSource's options."""
    if task.kind == "image_classifier":
        return read_images(location, split, **table)
    source = TextSource(location, **table)
    if task.kind == "tagger":
        column = source.text_column[0] if isinstance(source.text_column, list) else source.text_column
        return read_tagged(source.files, column, source.label_column, source.encoding)  # type: ignore[arg-type]
    if task.kind == "seq2seq":
        return source.pairs()
    if task.kind == "classifier" or source.label_column:
        return source.labelled(label_separator)
    return [text for text in source if text.strip()], None
