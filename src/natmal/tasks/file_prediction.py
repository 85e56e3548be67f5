"""Predicting for whole files, here or on a cluster, and writing the result as a table."""

import codecs
import itertools
import json
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from natmal._support.dask_cluster import Cluster
from natmal.corpus.shards import Piece, pieces_of
from natmal.errors import InputError
from natmal.formats.saving import load
from natmal.readers.chunks import Chunk, chunks_of
from natmal.readers.headers import LABEL_SEPARATOR
from natmal.readers.sources import TextSource
from natmal.writers.spreadsheet import delimited

_ROWS_AT_A_TIME, _ROWS_ON_A_WORKER = 50_000, 5000
Rendered = tuple[bytes, bytes]  # a header, and the rows under it


def _joined(cell: Any, separator: str = ", ") -> str:
    if isinstance(cell, list):
        return separator.join(
            f"{each['text']}/{each['type']}" if isinstance(each, dict) else str(each) for each in cell
        )
    return str(cell).rstrip(LABEL_SEPARATOR).replace(LABEL_SEPARATOR, ", ")


@dataclass
class Predictions:
    """``suffix`` is the output's: ``.csv``, ``.jsonl``, or any other for tabs."""

    suffix: str
    explain: bool = False
    activations: Path | None = None

    def _rendered(self, model: Any, chunk: Chunk) -> Rendered:
        added = model.predict_columns(chunk.inputs, **({"explain": True} if self.explain else {}))
        names = [*chunk.names, *(f"natmal_{name}" if name in chunk.names else name for name in added)]
        if "tokens" in added and self.suffix != ".jsonl":
            added["tokens"] = [" ".join(token.replace(" ", "▁") for token in row) for row in added["tokens"]]
            added["predicted"] = [_joined(row, " ") for row in added["predicted"]]
        rows = ([*cells, *more] for cells, *more in zip(chunk.rows, *added.values(), strict=True))
        if self.suffix == ".jsonl":
            lines = (json.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False) + "\n" for cells in rows)
            return b"", "".join(lines).encode(errors="backslashreplace")
        separator = "," if self.suffix == ".csv" else "\t"
        return delimited([names], separator), delimited(([*map(_joined, cells)] for cells in rows), separator)

    def here(self, model: Any, source: TextSource) -> Iterator[Rendered]:
        """Pictures of activations are numbered as the rows are, since files in different folders may have one name."""
        numbers = itertools.count(1)
        for chunk in chunks_of(source, model.takes, model.takes_pairs, _ROWS_AT_A_TIME):
            for image, number in zip(chunk.inputs if self.activations else (), numbers, strict=False):
                name = f"{number}-{image.stem[:50]}" if isinstance(image, Path) else number
                model.save_activations(image, self.activations, name)
            yield self._rendered(model, chunk)

    def _piece(self, model: Any, piece: Piece) -> list[Rendered]:
        source, first, step = piece
        chunks = chunks_of(source, model.takes, model.takes_pairs, _ROWS_ON_A_WORKER)
        return [self._rendered(model, chunk) for chunk in itertools.islice(chunks, first, None, step)]

    def on_cluster(self, client: Any, path: Path, settings: dict[str, Any], source: TextSource) -> Iterator[Rendered]:
        """Each worker opens the model and reads its own pieces of the files. The answers come back in order."""
        if self.activations:
            raise InputError("Activations are not drawn on a cluster")
        cluster = Cluster(client)
        models = [cluster.submit(_opened, path.resolve(), settings, place=place) for place in cluster.places]
        pieces = pieces_of(source, len(models))
        running = [
            cluster.submit(self._piece, model, piece, place=place)
            for piece, (model, place) in zip(pieces, itertools.cycle(zip(models, cluster.places, strict=True)))
        ]
        counts = [cluster.submit(len, future) for future in running]
        for at, (_, first, step) in enumerate(pieces):
            for number in range(sum(map(cluster.result, counts[at : at + step])) if first == 0 else 0):
                yield cluster.result(cluster.submit(operator.getitem, running[at + number % step], number // step))

    def write(self, stream: IO[bytes], parts: Iterable[Rendered]) -> None:
        last = None
        if self.suffix == ".csv":
            stream.write(codecs.BOM_UTF8)  # without it, Excel takes the text for CP949
        for header, rows in parts:
            stream.write(header * (header != last) + rows)
            stream.flush()
            last = header


def _opened(path: Path, settings: dict[str, Any]) -> Any:
    return load(path).set_params(**settings)
