"""``natmal label``"""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from natmal.cli import options as shared
from natmal.cli.opening import check_output
from natmal.cli.option_groups import Without
from natmal.cli.reading_options import ReadingOptions
from natmal.errors import InputError, import_extra


def label(
    data: Annotated[str, Argument(metavar="DATA", help="A table, or a text on each line. It is never changed.")],
    output: Annotated[
        Path, Option("--output", "-o", help="The model to write. Your labels and a labelled table go beside it.")
    ],
    host: shared.Host = "127.0.0.1",
    port: shared.Port = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    workers: shared.Workers = -1,
    label_column: Annotated[
        str | None, Option(help="The column of any labels that the table has, unless it is named label.")
    ] = None,
    *,
    reading: Annotated[ReadingOptions, Without("label_column")],
) -> None:
    """Label rows in your browser, while a classifier learns from them and picks the next.

    Example: natmal label comments.xlsx -o comments.natmal
    """
    import threading
    import webbrowser

    for dependency in ("filelock", "natmal.server"):
        import_extra(dependency, "serve")
    from natmal._support.parallel import worker_count
    from natmal.labelling import application
    from natmal.labelling.outputs import Outputs

    def on_ready(url: str) -> None:
        print(f"Ready at {url}", flush=True)
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    worker_count(workers)  # refuses a wrong number now, and not in the trainer's process
    source = dataclasses.replace(reading, label_column=[label_column] if label_column else None).open(data)
    outputs = Outputs.beside(output, data)
    for path in outputs:
        check_output(path, source.files)
    if outputs.table.exists() and not outputs.journal.exists():
        raise InputError(f"{outputs.table} would be overwritten. Move it, or name another output")
    application.label(source, outputs, host, port, workers, on_ready)
