"""The options that the commands on documents share, and the opening of their texts."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import natmal
from natmal.cli.opening import read_words
from natmal.errors import InputError, WrongModelError

if TYPE_CHECKING:
    from natmal import Documents, TextSource
    from natmal.formats.saving import Saveable
    from natmal.writers.workbook_output import AddSheets

_vector_option = partial(Option, rich_help_panel="Vectors")
_comparing_option = partial(Option, rich_help_panel="Comparing")

DataOrIndex = Annotated[
    list[str],
    Argument(metavar="DATA", help="Text or tables: files, folders, patterns, - for standard input; or an index."),
]


@dataclasses.dataclass(frozen=True)
class VectorOptions:
    """Where the texts' vectors come from. Each field is an option, and an argument of ``Documents``."""

    vectors: Annotated[
        Path | None, _vector_option(help="Word vectors to use, in place of learning them from the texts.")
    ] = None
    encoder: Annotated[
        str | None,
        _vector_option(metavar="NAME", help="A pretrained sentence encoder to use as well: a hub name, or a folder."),
    ] = None
    query_prompt: Annotated[
        str | None,
        _vector_option(help="What the encoder puts before each query, in place of its own prompt: 'query: ' for E5."),
    ] = None
    document_prompt: Annotated[
        str | None,
        _vector_option(help="What the encoder puts before each text, in place of its own prompt: 'passage: ' for E5."),
    ] = None
    seed: Annotated[int | None, Option(help="Seed of the random choices.", show_default="1")] = None


@dataclasses.dataclass(frozen=True)
class Comparison:
    """The groups and periods by which keywords and topics are compared. Each field is an option."""

    by: Annotated[str | None, _comparing_option(metavar="COLUMN", help="Compare this column's groups.")] = None
    date: Annotated[
        str | None, _comparing_option(metavar="COLUMN", help="Follow the texts over this column's dates.")
    ] = None
    period: Annotated[
        str | None, _comparing_option(help="day, week, month, quarter or year.", show_default="to suit the span")
    ] = None
    date_order: Annotated[str | None, _comparing_option(help="ymd, mdy or dmy, for dates such as 03/05/24.")] = None
    stop_words: Annotated[
        Path | None, Option(help="A file of words to leave out of the keywords, one on each line, in dictionary form.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        """The options as the library takes them, with the stop words read from their file."""
        return dataclasses.asdict(self) | {"stop_words": read_words(self.stop_words)}


def source_or_model(source: "TextSource") -> "TextSource | Saveable":
    """The model in the source's one file, if it holds one, and otherwise the source."""
    from natmal._support.files import reading
    from natmal.formats.container import is_container

    file, *others = source.files
    if others or not isinstance(file, Path) or not file.is_file():
        return source
    with reading(file) as stream:
        is_model = is_container(stream.read(16))
    return natmal.load(file, mmap="r") if is_model else source


def _given_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those arguments of ``Documents`` that are not left at their defaults."""
    from natmal.text import Auto

    return {name: value for name, value in settings.items() if value is not None and value != Auto()}


def refuse_settings(settings: Mapping[str, Any], reason: str) -> None:
    """For a model that has settled these already."""
    if given := _given_settings(settings):
        name = next(iter(given))
        options = "A tokenizer's options" if name == "tokenizer" else f"--{name.replace('_', '-')}"
        raise InputError(f"{options} cannot be given here: {reason}")


def open_documents(data: "TextSource | Saveable", workers: int, device: str = "auto", **settings: Any) -> "Documents":
    """The texts that ``source_or_model`` gave, or its index. ``settings`` are arguments of ``Documents``."""
    if isinstance(data, natmal.TextSource):
        return natmal.Documents(data, workers=workers, device=device, **_given_settings(settings))
    if not isinstance(data, natmal.Documents):
        raise WrongModelError(f"Give texts or an index, and not a {type(data).__name__}")
    refuse_settings(settings, "this is an index already")
    data.workers, data.device = workers, device
    return data


def write_rows(
    documents: "Documents",
    columns: Mapping[str, Sequence[Any]],
    output: Path | None,
    json: bool = False,
    more_sheets: "AddSheets | None" = None,
) -> None:
    """Write the documents' own table with added columns."""
    from natmal.writers.table_writer import table_writer

    start = 0
    with table_writer(output or sys.stdout.buffer, json, more_sheets) as writer:
        for chunk in documents.sheet.chunks():
            stop = start + len(chunk.inputs)
            writer.write(chunk, {name: list(values[start:stop]) for name, values in columns.items()})
            start = stop
