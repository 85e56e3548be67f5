"""``natmal index``, ``search`` and ``duplicates``"""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import natmal
from natmal.cli import options as shared
from natmal.cli.document_input import (
    DataOrIndex,
    VectorOptions,
    open_documents,
    refuse_settings,
    source_or_model,
    write_rows,
)
from natmal.cli.opening import check_output, check_table, file_size
from natmal.cli.printing import print_json, print_result, print_table
from natmal.cli.reading_options import ReadingTexts
from natmal.cli.tokenizer_options import TokenizerOptions
from natmal.errors import InputError


def index(
    output: shared.Output,
    data: Annotated[
        list[str] | None,
        Argument(metavar="DATA", help="Text or tables: files, folders, patterns, - for standard input."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column for hits to give with their texts. Repeat it for more."),
    ] = None,
    id_column: Annotated[
        str | None,
        Option(help="The column by which rows are replaced and removed.", show_default="a kept one named id"),
    ] = None,
    update: Annotated[
        bool, Option("--update", help="Add the rows to the index that -o names. One with a known id replaces the old.")
    ] = False,
    remove: Annotated[
        list[str] | None, Option(metavar="ID", help="Remove this row from the index that -o names. Repeat it for more.")
    ] = None,
    *,
    embedding: VectorOptions,
    tokenizing: TokenizerOptions,
    reading: ReadingTexts,
    device: shared.Device = "auto",
    workers: shared.Workers = -1,
    json: shared.Json = False,
) -> None:
    """Make texts searchable. The index holds the texts themselves, so share it only as you would share them.

    Example: natmal index faq.csv --text-column 질문 --keep id --keep 답변 -o faq.natmal
    """
    if not data and not remove:
        raise InputError("Name the texts to index")
    if data and remove and not update:
        raise InputError("--remove changes an index that exists. To add rows to it as well, give --update")
    settings = {
        "keep": keep or None,
        "id_column": id_column,
        **dataclasses.asdict(embedding),
        "tokenizer": tokenizing.make(),
    }
    source = reading.open(data or [])
    check_output(output, [*source.files, embedding.vectors, tokenizing.user_words])
    if update or remove:
        refuse_settings(settings, f"{output} keeps those that it was made with")
        documents = natmal.Documents.load(output)
        documents.workers, documents.device = workers, device
        if remove:
            documents.remove(remove)
        if data:
            documents.add(dataclasses.replace(source, trained_layout=documents.sheet.layout))
    else:
        documents = open_documents(source_or_model(source), workers, device, **settings)
    documents.save(output)
    print_result(documents.describe() | {"output": str(output), "bytes": file_size(output)}, json)


def search(
    index: Annotated[Path, Argument(metavar="INDEX", help="A file that natmal index wrote.")],
    query: Annotated[list[str], Argument(metavar="QUERY", help="A few words, or a whole text.")],
    top: shared.Top = 10,
    min_score: Annotated[float, Option(min=0, max=1, help="Show no text that scores less.")] = 0,
    device: shared.Device = "auto",
    json: shared.Json = False,
) -> None:
    """Show the texts that are most like a query, with their kept columns. Rows count from 0, without the header.

    Example: natmal search comments.natmal "배송이 느려요"
    """
    from natmal.readers.tables.cells import written

    documents = natmal.Documents.load(index, mmap="r")
    documents.device = device
    hits = documents.search(" ".join(query), top, min_score)
    if json:
        print_json([hit._asdict() for hit in hits])
    elif hits:
        lines = ((str(hit.row), hit.score, hit.text, *map(written, hit.columns.values())) for hit in hits)
        print_table([("row", "score", "text", *documents.kept_columns), *lines])
    elif min_score:
        print(f"No text scores {min_score:g} or more", file=sys.stderr)
    else:
        print("No text has anything in common with the query", file=sys.stderr)


def duplicates(
    data: DataOrIndex,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv, .tsv, .jsonl, .json, .xlsx or .parquet file for the rows.")
    ] = None,
    similarity: Annotated[
        float, Option(min=0.7, max=1, help="The share of letters that copies have in common; 1 allows no typo.")
    ] = 0.9,
    *,
    tokenizing: TokenizerOptions,
    reading: ReadingTexts,
    workers: shared.Workers = -1,
    json: shared.JsonLines = False,
) -> None:
    """Write the rows with a group column, which near copies share. Keep one row of each group to drop the repeats.

    Example: natmal duplicates comments.csv -o grouped.csv
    """
    source = reading.open(data)
    check_table(output, [*source.files, tokenizing.user_words])
    documents = open_documents(source_or_model(source), workers, tokenizer=tokenizing.make())
    groups = documents.duplicates(similarity)
    first_rows = list(range(len(documents)))
    for group in groups:
        for row in group:
            first_rows[row] = group[0]
    write_rows(documents, {"group": first_rows}, output, json)
    repeats = sum(len(group) - 1 for group in groups)
    print(
        f"{repeats:,} of {len(first_rows):,} rows repeat an earlier one, in {len(groups):,} group(s)", file=sys.stderr
    )
