"""``natmal tokenize``"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natmal.cli import options as shared
from natmal.cli.opening import check_lines
from natmal.cli.reading_options import ReadingTexts
from natmal.cli.tokenizer_options import TokenizerOptions
from natmal.errors import InputError

if TYPE_CHECKING:
    from natmal.text import Tokenizer


def _tokenizer_of(path: Path) -> "Tokenizer":
    import natmal

    model = natmal.load(path)
    # A task's ``tokenizer`` is the setting that it was given; ``tokenizer_`` is what it made of that.
    tokenizer = getattr(model, "tokenizer_", getattr(model, "tokenizer", None))
    if tokenizer is None:
        raise InputError(f"{path} has no tokenizer: it was trained without one")
    return tokenizer


def tokenize(
    data: shared.Data,
    output: shared.OptionalOutput = None,
    model: Annotated[Path | None, Option(help="Cut as this model does.")] = None,
    *,
    tokenizing: TokenizerOptions,
    reading: ReadingTexts,
    workers: shared.Workers = -1,
    cluster: shared.Cluster = None,
    sentences: Annotated[bool, Option("--sentences", help="Write a line for each sentence, not each text.")] = False,
    json: Annotated[bool, Option("--json", help="Write each line as a JSON list.")] = False,
) -> None:
    """Write each text as a line of space-separated tokens.

    Example: natmal tokenize reviews.csv --keep-pos NN,VV,VA -o tokens.txt
    """
    from natmal._support.files import writing
    from natmal.writers.token_lines import write_tokens

    source = reading.open(data)
    if model is None:
        chosen = tokenizing.make()
    elif tokenizing.are_given:
        raise InputError("--model cuts as that model does, so it takes no other tokenising option")
    else:
        chosen = _tokenizer_of(model)
    check_lines(output, [*source.files, model, tokenizing.user_words])
    with writing(output or sys.stdout.buffer) as stream:
        write_tokens(source, chosen, stream, workers, json, cluster, sentences)
