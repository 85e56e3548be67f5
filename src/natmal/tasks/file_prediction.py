"""Reading files for a trained task, and predicting for all their rows, here or on a cluster."""

import itertools
import operator
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from natmal._support.dask_cluster import Cluster
from natmal._support.files import PathLike, local_path
from natmal.corpus.shards import Piece, pieces_of
from natmal.formats.saving import load
from natmal.readers.chunks import Chunk, chunks_of
from natmal.readers.locations import Location
from natmal.readers.sources import TextSource
from natmal.tasks.protocol import Columns, TaskProtocol

_ROWS_AT_A_TIME, _ROWS_ON_A_WORKER = 50_000, 5000
Prediction = tuple[Chunk, Columns]  # some rows, and the columns that are added to them
Options = Mapping[str, object]


@runtime_checkable
class DrawsActivations(Protocol):
    """A task that can show what its network saw."""

    def save_activations(self, image: Any, folder: PathLike, name: str) -> list[Path]:
        """Write pictures of the activations for one input."""


def source_for(task: TaskProtocol, location: Location, **table_options: Any) -> TextSource:
    """Open files for a trained task, so that they are read as its training file was.

    Args:
        task: Its text and label columns are read wherever a table has them. Its label separator holds, and labels
            are spelled as its classes are.
        location: As for ``TextSource``.
        **table_options: ``TextSource``'s. They come before what the task remembers.

    Returns:
        The source.
    """
    classes = getattr(task, "classes_", None)
    if hasattr(classes, "tolist"):
        classes = classes.tolist()  # type: ignore[union-attr]
    layout = getattr(task, "table_layout_", None)
    return TextSource(location, **table_options, trained_layout=layout, classes=classes or ())


def predictions(
    task: TaskProtocol, source: TextSource, options: Options, activations: Path | None = None
) -> Iterator[Prediction]:
    """Predict for a source's rows, in order.

    Args:
        task: A trained task.
        source: Its inputs.
        options: For ``task.predict_columns``.
        activations: A folder for pictures of each input's activations, if the task draws them. They are numbered as
            the rows are, since files in different folders may have one name.

    Returns:
        Chunks of rows, each with the columns that the task adds.
    """
    numbers = itertools.count(1)
    for chunk in chunks_of(source, task.takes, task.takes_pairs, _ROWS_AT_A_TIME):
        if activations and isinstance(task, DrawsActivations):
            for image, number in zip(chunk.inputs, numbers, strict=False):
                name = f"{number}-{image.stem[:50]}" if isinstance(image, Path) else str(number)
                task.save_activations(image, activations, name)
        yield chunk, task.predict_columns(chunk.inputs, **options)


def _loaded(path: Path, settings: Options) -> TaskProtocol:
    return load(path).set_params(**settings)


def _predict_piece(task: TaskProtocol, piece: Piece, options: Options) -> list[Prediction]:
    source, first, step = piece
    chunks = itertools.islice(chunks_of(source, task.takes, task.takes_pairs, _ROWS_ON_A_WORKER), first, None, step)
    return [(chunk._replace(inputs=[]), task.predict_columns(chunk.inputs, **options)) for chunk in chunks]


def cluster_predictions(
    client: Any, model: PathLike, settings: Options, source: TextSource, options: Options
) -> Iterator[Prediction]:
    """As ``predictions``, on a cluster. Each worker opens the model, and reads its own pieces of the files.

    Args:
        client: A Dask client, or its scheduler's address.
        model: The task's file.
        settings: For the task's ``set_params`` on each worker.
        source: Files that every worker can read.
        options: For the task's ``predict_columns``.

    Returns:
        Chunks of rows in their order, each with the columns that the task adds.
    """
    cluster = Cluster(client)
    path = local_path(model).resolve()
    workers = [(cluster.submit(_loaded, path, settings, place=place), place) for place in cluster.places]
    pieces = pieces_of(source, len(workers))
    running = [
        cluster.submit(_predict_piece, task, piece, options, place=place)
        for piece, (task, place) in zip(pieces, itertools.cycle(workers))
    ]
    counts = [cluster.submit(len, future) for future in running]
    # A file's pieces stand together, and take its chunks in turns.
    files = [(at, step) for at, (_, first, step) in enumerate(pieces) if first == 0]
    for at, step in files:
        for number in range(sum(map(cluster.result, counts[at : at + step]))):
            chunk, added = cluster.result(cluster.submit(operator.getitem, running[at + number % step], number // step))
            yield chunk._replace(may_gain_columns=chunk.may_gain_columns or len(files) > 1), added
