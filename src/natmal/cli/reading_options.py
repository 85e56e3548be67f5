"""The options that say how to read a file of data."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Annotated

from typer import Option

import natmal
from natmal.cli.option_groups import Without

if TYPE_CHECKING:
    from natmal.readers.locations import Location

_option = functools.partial(Option, rich_help_panel="Reading")

TextColumn = Annotated[list[str] | None, _option(help="A table's column of text: its name, or its number from 1.")]
Encoding = Annotated[str | None, _option(help="Needed only for text not in UTF-8, CP949 or UTF-16.")]


@dataclasses.dataclass(frozen=True)
class ReadingOptions:
    """Each field is an option, and the argument of ``TextSource`` that has the same name."""

    text_column: TextColumn = None
    label_column: Annotated[
        list[str] | None, _option(help="A table's column of labels, tags or targets. Repeat it for columns of 0 and 1.")
    ] = None
    label_separator: Annotated[
        str | None, _option(help="What separates several labels in one cell; '' keeps cells whole.")
    ] = None
    encoding: Encoding = None
    sheet: Annotated[str | None, _option(help="A workbook's sheet, or the key that holds a JSON file's records.")] = (
        None
    )
    prose: Annotated[bool, _option("--prose", help="Take lines as they are, even if they look like a table.")] = False
    header: Annotated[
        bool | None,
        _option(
            "--header/--no-header",
            help="Whether a table's first row names its columns.",
            show_default="judged by the rows below",
        ),
    ] = None

    def open(self, data: "Location") -> "natmal.TextSource":
        """The files at ``data``, to be read with these options."""
        return natmal.TextSource(data, **dataclasses.asdict(self))


ReadingTexts = Annotated[ReadingOptions, Without("label_column", "label_separator")]
ReadingLabels = Annotated[ReadingOptions, Without("prose")]
ReadingTargets = Annotated[ReadingOptions, Without("label_separator", "prose")]  # one for each row
