"""``natmal tokenize``"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from natmal.cli import options as shared
from natmal.cli import tokenizer_options
from natmal.cli.opening import check_output
from natmal.errors import InputError


def tokenize(
    data: shared.Data,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write, in place of standard output.")
    ] = None,
    model: Annotated[Path | None, Option(help="Cut as this model does.")] = None,
    tokenizer: tokenizer_options.TokenizerName = "auto",
    tags: tokenizer_options.Tags = False,
    keep_pos: tokenizer_options.KeepPos = "",
    drop_pos: tokenizer_options.DropPos = "",
    user_words: tokenizer_options.UserWords = None,
    text_column: shared.TextColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    prose: shared.Prose = False,
    workers: shared.Workers = -1,
    json: Annotated[bool, Option("--json", help="Write each line as a JSON list.")] = False,
) -> None:
    """Write each text as a line of space-separated tokens.

    Example: natmal tokenize reviews.csv --keep-pos NN,VV,VA -o tokens.txt
    """
    import natmal
    from natmal._support.files import writing
    from natmal.writers.token_lines import write_tokens

    source = natmal.TextSource(data, text_column, encoding=encoding, sheet=sheet, prose=prose)
    if model:
        cutter = getattr(loaded := natmal.load(model), "tokenizer_", getattr(loaded, "tokenizer", None))
    else:
        cutter = tokenizer_options.tokenizer_from(tokenizer, tags, keep_pos, drop_pos, user_words)
    if cutter is None:
        raise InputError(f"{model} has no tokenizer: it was trained without one")
    if output:
        check_output(output, [*source.files, model, user_words])
    with writing(output or sys.stdout.buffer) as stream:
        write_tokens(source, cutter, stream, workers, json)
