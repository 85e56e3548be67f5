"""``natmal predict`` and ``natmal generate``"""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import natmal
from natmal.cli import options as shared
from natmal.cli.opening import check_output, task_in
from natmal.cli.printing import print_json, printable
from natmal.cli.reading_options import ReadingTexts
from natmal.errors import InputError, WrongModelError


def predict(
    model: shared.Model,
    data: Annotated[
        list[str] | None, Argument(metavar="DATA", help="Text, tables, images or frames; standard input if left out.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv, .tsv, .jsonl, .json, .xlsx or .parquet file, not standard output."),
    ] = None,
    top: Annotated[int | None, Option(min=1, metavar="K", help="Add the K likeliest labels.")] = None,
    min_probability: Annotated[
        float | None, Option(min=0, max=1, metavar="P", help="Give no label that is less likely than this.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that drove each label.")] = False,
    least_sure: Annotated[
        int | None, Option(min=1, metavar="N", help="Give only the N rows to label next, some of them random.")
    ] = None,
    activations: Annotated[Path | None, Option(help="A folder for pictures of what an image network saw.")] = None,
    beam: shared.Beam = None,
    *,
    reading: ReadingTexts,
    device: shared.Device = "auto",
    workers: shared.Workers = -1,
    cluster: shared.Cluster = None,
    json: shared.JsonLines = False,
) -> None:
    """Label, tag, translate or continue each input. A table's columns are kept, and the answers added.

    Example: natmal predict sentiment.natmal new.csv -o labelled.csv
    """
    from natmal.tasks.file_prediction import DrawsActivations, cluster_predictions, predictions, source_for
    from natmal.writers.table_writer import table_writer

    task = task_in(natmal.load(model), model, device=device, workers=workers, beam=beam)
    given = {"top": top, "min_probability": min_probability, "explain": explain or None}
    options = {name: value for name, value in given.items() if value is not None}
    unsupported = [name for name in options if name not in task.prediction_options]
    if activations and not isinstance(task, DrawsActivations):
        unsupported.append("activations")
    if least_sure and (task.kind != "classifier" or task.takes != "text"):
        raise InputError("--least-sure is for a classifier of texts")
    if unsupported:
        raise InputError(f"--{unsupported[0].replace('_', '-')} is not for a {type(task).__name__}")
    if activations and cluster:
        raise InputError("Activations are not drawn on a cluster")
    if least_sure and cluster:
        raise InputError("--least-sure compares all the rows in one place, and so takes no --cluster")

    source = source_for(task, data or "-", **dataclasses.asdict(reading))
    check_output(output, [*source.files, model])
    if cluster:
        settings = {"device": device, "workers": 1} | ({"beam": beam} if beam else {})
        results = cluster_predictions(cluster, model, settings, source, options, task.takes_pairs)
    elif least_sure:
        from natmal.labelling.least_sure import rows_to_label_next

        results = iter([rows_to_label_next(task, source, least_sure, options)])
    else:
        results = predictions(task, source, options, activations)
    with table_writer(output or sys.stdout.buffer, json) as writer:
        for chunk, added in results:
            writer.write(chunk, added)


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
    writer = task_in(natmal.load(model), model, device=device)
    if not hasattr(writer, "generate"):
        raise WrongModelError(f"{model} holds a {type(writer).__name__}, not a language model")
    texts = writer.generate(
        prompt, label, count=count, temperature=temperature, top_k=top_k, max_tokens=max_tokens, seed=seed
    )
    if json:
        print_json(texts)
    else:
        print(*map(printable, texts), sep="\n")
