"""``natmal keywords`` and ``natmal topics``"""

import dataclasses
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natmal.cli import options as shared
from natmal.cli import report_printing
from natmal.cli.document_input import (
    Comparison,
    DataOrIndex,
    VectorOptions,
    open_documents,
    refuse_settings,
    source_or_model,
    write_rows,
)
from natmal.cli.opening import check_output, check_outputs_differ, check_table
from natmal.cli.option_groups import Without
from natmal.cli.printing import print_json
from natmal.cli.reading_options import ReadingTexts
from natmal.cli.tokenizer_options import TokenizerOptions
from natmal.errors import InputError

if TYPE_CHECKING:
    from natmal.documents.topics import Topics

_SAVING = "Keeping topics"
_KEYWORDS, _KEYWORDS_OF_A_GROUP = 30, 10


def keywords(
    data: DataOrIndex,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv, .tsv, .jsonl, .json, .xlsx or .parquet file for them.")
    ] = None,
    top: Annotated[
        int | None, Option("--top", "-n", min=1, help="How many to show.", show_default="30; 10 for each group")
    ] = None,
    *,
    comparison: Comparison,
    tokenizing: TokenizerOptions,
    reading: ReadingTexts,
    workers: shared.Workers = -1,
    json: shared.Json = False,
) -> None:
    """Show the words and phrases that texts are about, that set groups apart, or that rise and fall.

    Example: natmal keywords comments.csv --by product
    """
    from natmal.writers.table_writer import write_table

    source = reading.open(data)
    check_table(output, [*source.files, comparison.stop_words, tokenizing.user_words])
    documents = open_documents(source_or_model(source), workers, tokenizer=tokenizing.make())
    find = partial(documents.keywords, **comparison.arguments())
    sections = {}  # the keywords, by what to say if there are none
    if comparison.by:
        found = find(top=top or _KEYWORDS_OF_A_GROUP, date=None, period=None, date_order=None)
        sections["No word sets any group apart by more than chance would explain"] = found
    if comparison.date:
        sections["No word rises or falls by more than chance would explain"] = find(top=top or _KEYWORDS, by=None)
    if not sections:
        sections["No word is in several texts"] = find(top=top or _KEYWORDS)

    summaries = [keyword.summary() for found in sections.values() for keyword in found]
    if output:
        names = dict.fromkeys(["word", "count", "example", *(name for summary in summaries for name in summary)])
        write_table(output, {name: [summary.get(name) for summary in summaries] for name in names if name != "counts"})
    if json:
        print_json(summaries)
    for remark, found in sections.items():
        if not found:
            print(remark, file=sys.stderr if json else sys.stdout)
        elif not json:
            report_printing.print_keywords(found)


def _rename_and_merge(found: "Topics", names: list[str], merges: list[str]) -> None:
    """Both go by the numbers that the topics have now."""
    for text in names:
        number, _, name = text.partition("=")
        if not number.strip().isdecimal() or not name.strip():
            raise InputError(f"--name takes a topic's number and its name, as in 0=배송; got {text!r:.60}")
        found.rename({int(number): name})
    groups = [text.replace(",", " ").split() for text in merges]
    if not all(number.isdecimal() for group in groups for number in group):
        raise InputError("--merge takes topics' numbers with commas between them, as in 1,4")
    if groups:
        found.merge(*([*map(int, group)] for group in groups))


def topics(
    data: DataOrIndex,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A table for the rows with their topics. An .xlsx file gets the whole report."),
    ] = None,
    count: Annotated[
        int | None, Option("--count", "-n", min=1, help="How many topics.", show_default="chosen from the texts")
    ] = None,
    *,
    comparison: Comparison,
    save: Annotated[
        Path | None, Option(help="Write the topics as a model, without the texts.", rich_help_panel=_SAVING)
    ] = None,
    model: Annotated[
        Path | None, Option(help="Sort the texts into these saved topics.", rich_help_panel=_SAVING)
    ] = None,
    name: Annotated[
        list[str] | None, Option(metavar="N=NAME", help="Name a topic. Repeat it for more.", rich_help_panel=_SAVING)
    ] = None,
    merge: Annotated[
        list[str] | None,
        Option(metavar="N,M", help="Make one topic of these, named as the first.", rich_help_panel=_SAVING),
    ] = None,
    embedding: Annotated[VectorOptions, Without("query_prompt")],
    tokenizing: TokenizerOptions,
    reading: ReadingTexts,
    device: shared.Device = "auto",
    workers: shared.Workers = -1,
    json: shared.Json = False,
) -> None:
    """Show what texts are about. DATA may also be saved topics, to show, name or merge them.

    Example: natmal topics comments.csv --by product --date date -o report.xlsx --save topics.natmal
    """
    from natmal.documents.findings import Findings
    from natmal.documents.topics import Topics
    from natmal.report.workbook import add_report_sheets

    source = reading.open(data)
    inputs = [*source.files, embedding.vectors, comparison.stop_words, tokenizing.user_words]
    check_table(output, [*inputs, model])
    check_outputs_differ(output, save, "--save")
    settings = {**dataclasses.asdict(embedding), "tokenizer": tokenizing.make()}
    opened = source_or_model(source)
    if isinstance(opened, Topics):
        others = {"output": output, "count": count, "model": model, **dataclasses.asdict(comparison)}
        refuse_settings(others | settings, f"{data[0]} has no texts. Give those as DATA, with --model {data[0]}")
        _rename_and_merge(opened, name or [], merge or [])
        if save:
            opened.save(save)
        elif name or merge:
            print("The changes are not saved. Give --save to keep them", file=sys.stderr)
        report_printing.print_topics(opened, None, json)
        return

    check_output(save, inputs)
    saved = Topics.load(model) if model else None
    if saved is not None:
        refuse_settings(settings, f"the topics in {model} keep those that they were made with")
        if opened is source:
            opened = dataclasses.replace(source, trained_layout=saved.table_layout_)
    documents = open_documents(opened, workers, device, **settings)
    findings = Findings(documents, count, saved, **comparison.arguments())
    _rename_and_merge(findings.topics, name or [], merge or [])
    if output:
        sheets = partial(add_report_sheets, findings)
        write_rows(documents, findings.topics.columns(), output, more_sheets=sheets)
    if save:
        findings.topics.save(save)
    report_printing.print_topics(findings.topics, findings, json)
