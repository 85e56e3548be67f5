"""``natmal predict`` and ``natmal generate``"""

import codecs
import itertools
import json as json_lines
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

import natmal
from natmal.cli import options as shared
from natmal.cli.printing import print_json, shown
from natmal.errors import InputError

if TYPE_CHECKING:
    from natmal import TextSource

_ROWS_AT_A_TIME = 50_000


class Chunk(NamedTuple):
    names: list[str]
    rows: list[list[Any]]
    inputs: list[Any]


def _table_chunks(source: "TextSource", pairs: bool, files: bool) -> Iterator[Chunk]:
    """If ``files``, the text column names images or frames."""
    from natmal.corpus.media import beside

    for name, names, columns, rows in source.tables(pairs):
        while chunk := list(itertools.islice(rows, _ROWS_AT_A_TIME)):
            inputs = [[cells[at] for at in columns] if pairs else cells[columns[0]] for cells in chunk]
            yield Chunk(names, chunk, [beside(name, str(cell)) for cell in inputs] if files else inputs)


def _chunks(source: "TextSource", model: Any) -> Iterator[Chunk]:
    from natmal.corpus.folders import arrays_in, image_files

    if source.files == [sys.stdin.buffer] and sys.stdin.isatty() and model.takes == "text":
        yield from (Chunk(["text"], [[text]], [text]) for text in map(str.rstrip, sys.stdin))  # a person is waiting
        return
    arrays = [file for file in source.files if isinstance(file, Path) and file.suffix.lower() in (".npy", ".npz")]
    if model.takes != "text" and (files := arrays if model.takes == "frames" else image_files(source)):
        yield Chunk(["file"], [[str(file)] for file in files], files)
    elif model.takes == "images" and arrays:
        for file in arrays:
            images = list(arrays_in(file, "test")[0])
            yield Chunk(["file", "row"], [[str(file), row] for row in range(len(images))], images)
    else:
        yield from _table_chunks(source, getattr(model, "pairs_", False), model.takes != "text")


def _joined(cell: Any, separator: str = ", ") -> str:
    from natmal.corpus.headers import LABEL_SEPARATOR

    if isinstance(cell, list):
        return separator.join(
            f"{each['text']}/{each['type']}" if isinstance(each, dict) else str(each) for each in cell
        )
    return str(cell).rstrip(LABEL_SEPARATOR).replace(LABEL_SEPARATOR, ", ")


def _write(stream: IO[bytes], chunks: Iterator[tuple[Chunk, dict[str, list[Any]]]], suffix: str) -> None:
    from natmal.corpus.spreadsheet import delimited

    header = None
    if suffix == ".csv":
        stream.write(codecs.BOM_UTF8)  # without it, Excel takes the text for CP949
    for chunk, added in chunks:
        names = [*chunk.names, *(f"natmal_{name}" if name in chunk.names else name for name in added)]
        if "tokens" in added and suffix != ".jsonl":
            added["tokens"] = [" ".join(token.replace(" ", "▁") for token in row) for row in added["tokens"]]
            added["predicted"] = [_joined(row, " ") for row in added["predicted"]]
        full = [[*cells, *more] for cells, *more in zip(chunk.rows, *added.values(), strict=True)]
        if suffix == ".jsonl":
            lines = (json_lines.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False) for cells in full)
            stream.write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))
        else:
            rows = [names] * (names != header) + [[*map(_joined, cells)] for cells in full]
            stream.write(delimited(rows, "," if suffix == ".csv" else "\t"))
        header = names
        stream.flush()


def _showing(chunks: Iterator[Chunk], model: Any, folder: Path) -> Iterator[Chunk]:
    """Pictures are numbered as the rows are, since files in different folders may have one name."""
    numbers = itertools.count(1)
    for chunk in chunks:
        for image, number in zip(chunk.inputs, numbers, strict=False):
            model.save_activations(image, folder, f"{number}-{image.stem[:100]}" if isinstance(image, Path) else number)
        yield chunk


def predict(
    model: shared.Model,
    data: Annotated[
        list[str] | None, Argument(metavar="DATA", help="Text, tables, images or frames; standard input if left out.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv, .tsv or .jsonl file, in place of standard output.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that drove each label.")] = False,
    activations: Annotated[Path | None, Option(help="A folder for pictures of what an image network saw.")] = None,
    beam: shared.Beam = None,
    text_column: shared.TextColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    prose: shared.Prose = False,
    device: shared.Device = "auto",
    workers: shared.Workers = -1,
    json: Annotated[bool, Option("--json", help="Write JSON Lines.")] = False,
) -> None:
    """Label, tag, translate or continue each input. A table's columns are kept, and the answers added.

    Example: natmal predict sentiment.natmal new.csv -o labelled.csv
    """
    from natmal.files import plain_suffix, writing
    from natmal.tasks.answers import KINDS, answers

    source = natmal.TextSource(data or "-", text_column, encoding=encoding, sheet=sheet, prose=prose)
    if output:
        shared.check_output(output, [*source.files, model])
    if (suffix := plain_suffix(str(output))) in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"predict writes .csv, .tsv or .jsonl, not {suffix}")
    loaded = shared.task_in(natmal.load(model), model, KINDS, device=device, workers=workers, beam=beam)
    for option, given, kind in (("explain", explain, "classifier"), ("activations", activations, "image_classifier")):
        if given and loaded.kind != kind:
            raise InputError(f"--{option} is not for a {type(loaded).__name__}")
    chunks = _showing(_chunks(source, loaded), loaded, activations) if activations else _chunks(source, loaded)
    with writing(output or sys.stdout.buffer) as stream:
        _write(stream, ((each, answers(loaded, each.inputs, explain)) for each in chunks), ".jsonl" if json else suffix)


def generate(
    model: shared.Model,
    prompt: Annotated[str, Argument(metavar="PROMPT", help="How the texts begin.")] = "",
    label: Annotated[str | None, Option(help="Write as for this label.")] = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many texts.")] = 1,
    temperature: Annotated[float, Option(min=0, help="Lower is tamer; 0 takes the likeliest token.")] = 0.8,
    top_k: Annotated[int, Option(min=0, help="Draw from this many of the likeliest tokens; 0 for all.")] = 40,
    max_tokens: Annotated[int, Option(min=1, help="Stop here if the text has not ended.")] = 200,
    seed: Annotated[int | None, Option(min=0, help="Gives the same texts again.")] = None,
    device: shared.Device = "auto",
    json: shared.Json = False,
) -> None:
    """Write new text with a language model.

    Example: natmal generate writer.natmal "이 영화는" --label 1 -n 5
    """
    writer = shared.task_in(natmal.load(model), model, ["language_model"], device=device)
    options = {"temperature": temperature, "top_k": top_k, "max_tokens": max_tokens, "seed": seed}
    texts = writer.generate(prompt, label, count=count, **options)
    print_json(texts) if json else print(*map(shown, texts), sep="\n")
