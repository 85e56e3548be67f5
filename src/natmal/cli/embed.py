"""``natmal embed``"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from natmal.cli import options as shared
from natmal.cli.opening import check_output
from natmal.cli.printing import print_result
from natmal.cli.reading_options import ReadingTexts


def embed(
    model: shared.Model,
    data: shared.Data,
    output: Annotated[Path, Option("--output", "-o", help="A .npy or .parquet file.")],
    weighted: Annotated[bool, Option("--weighted", help="Let frequent words' vectors count less.")] = False,
    *,
    reading: ReadingTexts,
    device: shared.Device = "auto",
    cluster: shared.Cluster = None,
    json: shared.Json = False,
) -> None:
    """Write a vector for each row, from word vectors or an index.

    Example: natmal embed vectors.natmal comments.csv -o comments.npy
    """
    from natmal._support.files import local_path
    from natmal.documents.embedding_files import embedder, write_embeddings

    source = reading.open(data)
    check_output(output, [*source.files, model])
    open_model = partial(embedder, local_path(model).resolve(), weighted, device)
    rows, zero_rows = write_embeddings(open_model, source, output, cluster)
    print_result({"rows": rows, "rows_of_zeros": zero_rows, "output": str(output)}, json)
