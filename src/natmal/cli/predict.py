"""``natmal predict`` and ``natmal generate``"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import natmal
from natmal.cli import options as shared
from natmal.cli.opening import check_output, task_in
from natmal.cli.printing import print_json, shown
from natmal.errors import InputError


def predict(
    model: shared.Model,
    data: Annotated[
        list[str] | None, Argument(metavar="DATA", help="Text, tables, images or frames; standard input if left out.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv, .tsv or .jsonl file, in place of standard output.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that drove each label.")] = False,
    activations: Annotated[Path | None, Option(help="A folder for pictures of what an image network saw.")] = None,
    beam: shared.Beam = None,
    text_column: shared.TextColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    prose: shared.Prose = False,
    device: shared.Device = "auto",
    workers: shared.Workers = -1,
    cluster: shared.Cluster = None,
    json: Annotated[bool, Option("--json", help="Write JSON Lines.")] = False,
) -> None:
    """Label, tag, translate or continue each input. A table's columns are kept, and the answers added.

    Example: natmal predict sentiment.natmal new.csv -o labelled.csv
    """
    from natmal._support.files import plain_suffix, writing
    from natmal.tasks.file_prediction import Predictions

    source = natmal.TextSource(data or "-", text_column, encoding=encoding, sheet=sheet, prose=prose)
    if output:
        check_output(output, [*source.files, model])
    if (suffix := plain_suffix(str(output))) in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"predict writes .csv, .tsv or .jsonl, not {suffix}")
    loaded = task_in(natmal.load(model), model, device=device, workers=workers, beam=beam)
    for option, given, kind in (("explain", explain, "classifier"), ("activations", activations, "image_classifier")):
        if given and loaded.kind != kind:
            raise InputError(f"--{option} is not for a {type(loaded).__name__}")
    predictions = Predictions(".jsonl" if json else suffix, explain, activations)
    settings = {"device": device, "workers": 1} | ({"beam": beam} if beam else {})
    parts = predictions.on_cluster(cluster, model, settings, source) if cluster else predictions.here(loaded, source)
    with writing(output or sys.stdout.buffer) as stream:
        predictions.write(stream, parts)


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
    writer = task_in(natmal.LanguageModel.load(model), model, device=device)
    options = {"temperature": temperature, "top_k": top_k, "max_tokens": max_tokens, "seed": seed}
    texts = writer.generate(prompt, label, count=count, **options)
    print_json(texts) if json else print(*map(shown, texts), sep="\n")
