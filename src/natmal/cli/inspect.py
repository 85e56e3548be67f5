"""``natmal info``, ``natmal eval`` and ``natmal explore``"""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from natmal.cli import options as shared
from natmal.cli.document_input import Comparison
from natmal.cli.opening import check_output, file_size, task_in, vectors_in
from natmal.cli.printing import print_result
from natmal.cli.reading_options import Encoding, ReadingLabels


def info(model: shared.Model, encoding: Encoding = None, json: shared.Json = False) -> None:
    """Describe a model.

    Example: natmal info reviews.natmal
    """
    from natmal.formats.identity import load_identified

    loaded, identity = load_identified(model, encoding=encoding or "utf-8", mmap="r")
    print_result({**identity._asdict(), "bytes": file_size(model), **loaded.describe()}, json)


def evaluate(
    model: shared.Model,
    data: Annotated[
        str,
        Argument(metavar="DATA", help="As for training; for word vectors, word pairs, analogies or sentence pairs."),
    ],
    max_words: Annotated[
        int, Option(min=1, help="Only this many of the most frequent word vectors count as known.")
    ] = 300_000,
    beam: shared.Beam = None,
    *,
    reading: ReadingLabels,
    device: shared.Device = "auto",
    json: shared.Json = False,
) -> None:
    """Score a model on test data. In a confusion matrix, rows are the true labels.

    Example: natmal eval sentiment.natmal test.csv
    """
    from natmal import load
    from natmal.tasks.base import Task
    from natmal.tasks.file_prediction import source_for

    loaded = load(model)
    if not isinstance(loaded, Task):
        print_result(vectors_in(loaded, model).evaluate(data, max_words, reading.encoding), json)
        return
    task = task_in(loaded, model, device=device, beam=beam)
    source = source_for(task, data, **dataclasses.asdict(reading))
    print_result(task.evaluate(*task.read_examples(source)), json)


def explore(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model or an index; or a table of texts to report on.")],
    output: shared.Output,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="Test data, as for `natmal eval`; or texts for saved topics.")
    ] = None,
    max_words: Annotated[int, Option(min=1, help="Words, or texts of an index, on the map.")] = 1500,
    topics: Annotated[
        int | None, Option(min=1, help="Topics to find in texts. By default the number is chosen.")
    ] = None,
    *,
    comparison: Comparison,
    reading: ReadingLabels,
    json: shared.Json = False,
) -> None:
    """Write a page that shows what a model has learned, or what a table's texts are about. It works offline.

    Example: natmal explore sentiment.natmal test.csv -o page.html
    """
    import natmal

    check_output(output, [model, comparison.stop_words, *(natmal.TextSource(data).files if data else ())])
    page = natmal.explore(
        model, data, max_words=max_words, topics=topics, **comparison.arguments(), **dataclasses.asdict(reading)
    )
    page.save(output)
    print_result({"file": str(output), "bytes": file_size(output)}, json)
