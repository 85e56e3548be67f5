"""The options that choose a tokenizer."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natmal.cli.options import read_words

if TYPE_CHECKING:
    from natmal.text import Tokenizer

TOKENS = "Tokenising"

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
