"""Options that several commands share, and what they turn into."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from natmal.text import Tokenizer

_INPUT, TOKENS = "Reading", "Tokenising"

Model = Annotated[
    Path, Argument(metavar="MODEL", help="A natmal model, or a word2vec, GloVe, fastText or gensim file.")
]
Data = Annotated[
    list[str],
    Argument(metavar="DATA", help="Text or tables: files, folders, patterns, - for standard input, nsmc or kornli."),
]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Top = Annotated[int, Option("--top", "-n", min=1, help="How many to show.")]
Workers = Annotated[int, Option(help="Threads and processes; -1 is all cores.")]
Device = Annotated[str, Option(help="Where networks run: auto, cpu, cuda or mps.")]
Beam = Annotated[int | None, Option(min=1, help="Paths that the search keeps; 1 is greedy.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, whose workers can read the same files.")
]
Seed = Annotated[int, Option(help="Seed of the random choices.")]

TextColumn = Annotated[
    list[str] | None, Option(help="A table's column of text: its name, or its number from 1.", rich_help_panel=_INPUT)
]
LabelColumn = Annotated[str | None, Option(help="A table's column of labels, tags or targets.", rich_help_panel=_INPUT)]
LabelSeparator = Annotated[
    str | None, Option(help="What separates several labels in one cell.", rich_help_panel=_INPUT)
]
Encoding = Annotated[
    str | None, Option(help="Needed only for text not in UTF-8, CP949 or UTF-16.", rich_help_panel=_INPUT)
]
Sheet = Annotated[str | None, Option(help="A workbook's sheet.", rich_help_panel=_INPUT)]
Prose = Annotated[
    bool, Option("--prose", help="Take lines as they are, even if they look like a table.", rich_help_panel=_INPUT)
]

TokenizerName = Annotated[
    str,
    Option(
        "--tokenizer", help="auto, mecab, kiwi, subword, syllable, jamo, words or whitespace.", rich_help_panel=TOKENS
    ),
]
Tags = Annotated[
    bool, Option("--tags", help="Write morphemes with their part of speech: 영화/NNG.", rich_help_panel=TOKENS)
]
KeepPos = Annotated[str, Option(help="Keep only these parts of speech, by prefix: NN,VV,VA.", rich_help_panel=TOKENS)]
DropPos = Annotated[str, Option(help="Leave out these parts of speech: J,E,S.", rich_help_panel=TOKENS)]
UserWords = Annotated[
    Path | None, Option(help="A file of words to keep whole, one on each line.", rich_help_panel=TOKENS)
]


def read_words(path: Path | str, encoding: str | None = None) -> list[str]:
    from natmal import TextSource

    return [word for line in TextSource(path, encoding=encoding) if (word := line.strip())]


def tokenizer_from(name: str, tags: bool, keep: str, drop: str, user_words: Path | None) -> "Tokenizer":
    from natmal.text import make_tokenizer

    words = read_words(user_words) if user_words else []
    options = {
        "tags": tags,
        "keep": keep.replace(",", " ").split(),
        "drop": drop.replace(",", " ").split(),
        "user_words": words,
    }
    return make_tokenizer(name, **{option: value for option, value in options.items() if value})


def reading_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those among a command's ``locals()`` that say how its data is read."""
    names = "text_column", "label_column", "label_separator", "encoding", "sheet", "prose"
    return {name: given[name] for name in names if name in given}
