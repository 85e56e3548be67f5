"""``natmal embed``"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import natmal
from natmal.cli import options as shared
from natmal.cli.opening import check_output, vectors_in
from natmal.cli.printing import print_result
from natmal.errors import InputError


def embed(
    model: shared.Model,
    data: shared.Data,
    output: Annotated[Path, Option("--output", "-o", help="A .npy or .parquet file.")],
    weighted: Annotated[bool, Option("--weighted", help="Let frequent words' vectors count less.")] = False,
    text_column: shared.TextColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    prose: shared.Prose = False,
    header: shared.Header = None,
    device: shared.Device = "auto",
    json: shared.Json = False,
) -> None:
    """Write a vector for each row, from word vectors or an index.

    Example: natmal embed vectors.natmal comments.csv -o comments.npy
    """
    from natmal.documents.embedding_files import Embed, write_embeddings

    source = natmal.TextSource(data, text_column, encoding=encoding, sheet=sheet, prose=prose, header=header)
    check_output(output, [*source.files, model])
    loaded = natmal.load(model)
    embed_texts: Embed
    if isinstance(loaded, natmal.Documents):
        if weighted:
            raise InputError("--weighted is for word vectors. An index weighs words in its own way")
        loaded.device = device
        embed_texts = loaded.embed
    else:
        embed_texts = partial(vectors_in(loaded, model).embed, weighted=weighted)
    rows, zero_rows = write_embeddings(embed_texts, source, output)
    print_result({"rows": rows, "rows_of_zeros": zero_rows, "output": str(output)}, json)
