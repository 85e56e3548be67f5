"""Writing a source's rows with added columns, in the format that the output's suffix names."""

import codecs
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import IO

from natmal._support.files import Target, draft_folder, is_path, is_plain_file, name_of, plain_suffix, writing
from natmal._support.json_values import json_text
from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.chunks import Chunk
from natmal.readers.tables.cells import Cell
from natmal.readers.tables.table import GridBatch
from natmal.writers.delimited_output import delimited
from natmal.writers.results import AddedColumns, Result, Schema, Spool, added_names, earlier_answers, with_lists_joined
from natmal.writers.workbook_output import AddSheets, workbook_bytes

_JSON_LINES = (".jsonl", ".ndjson")
_OTHER_FORMATS = (".xls", ".xlsm", ".xlsb", ".ods", ".xml", ".html", ".pdf", ".feather", ".arrow", ".pkl", ".zip")


class TableWriter:
    """Writes one table. ``table_writer`` opens the right kind."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._has_noted_names = False

    def write(self, chunk: Chunk, added: AddedColumns) -> None:
        """Write a chunk's rows.

        Args:
            chunk: As ``chunks_of`` gives it.
            added: For each new column's name, a value for every row.
        """
        start = 0
        for rows in chunk.parts:
            end = start + len(rows.lines)
            own_values = {name: values[start:end] for name, values in added.items()}
            result = Result(rows, own_values, earlier_answers(rows.names, list(added)))
            self._note_names(result)
            self._write(result, chunk)
            start = end
        self._stream.flush()

    def _note_names(self, result: Result) -> None:
        """Say, once, where the new values are if the input has columns of their names."""
        taken = [name for name in result.added if name in result.rows.names]
        if self._has_noted_names or not taken:
            return
        self._has_noted_names = True
        if result.renamed:
            note(f"The input has earlier answers, which are kept as {', '.join(result.renamed.values())}")
        else:
            new_names = added_names(taken, result.rows.names)
            note(f"The input has its own {', '.join(taken)}, so the new values are in {', '.join(new_names)}")

    def _write(self, result: Result, chunk: Chunk) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Write whatever had to wait for the last row."""


class _JsonLinesWriter(TableWriter):
    def _objects(self, result: Result) -> Iterator[str]:
        names = added_names(result.added, result.input_names)
        for record, *values in zip(result.rows.records(), *result.added.values(), strict=True):
            if result.renamed:
                record = {result.renamed.get(name, name): value for name, value in record.items()}
            yield json_text(record | dict(zip(names, values, strict=True)))

    def _write(self, result: Result, chunk: Chunk) -> None:
        self._stream.write("\n".join([*self._objects(result), ""]).encode(errors="backslashreplace"))


class _JsonArrayWriter(_JsonLinesWriter):
    _has_started = False

    def _write(self, result: Result, chunk: Chunk) -> None:
        if objects := ",\n".join(self._objects(result)):
            self._stream.write((b",\n" if self._has_started else b"[\n") + objects.encode(errors="backslashreplace"))
            self._has_started = True

    def finish(self) -> None:
        self._stream.write(b"\n]\n" if self._has_started else b"[]\n")


class _SpoolingWriter(TableWriter):
    """For formats that need all their columns before their first row."""

    def __init__(self, stream: IO[bytes], spool: Spool) -> None:
        super().__init__(stream)
        self._schema, self._spool = Schema(), spool

    def _write(self, result: Result, chunk: Chunk) -> None:
        self._schema.include(result)
        self._spool.append(result)


class _WorkbookWriter(_SpoolingWriter):
    def __init__(self, stream: IO[bytes], spool: Spool, path: str, more_sheets: AddSheets | None) -> None:
        super().__init__(stream, spool)
        self._path, self._more_sheets = path, more_sheets

    def finish(self) -> None:
        # Beside the output, so that a killed process leaves no rows in the shared temporary folder.
        with draft_folder(self._path) if is_plain_file(self._path) else nullcontext() as scratch:
            self._stream.write(workbook_bytes(self._schema, self._spool, scratch, self._more_sheets))


class _ParquetWriter(_SpoolingWriter):
    def finish(self) -> None:
        from natmal.writers.parquet_output import write_parquet

        write_parquet(self._stream, self._schema, self._spool)


def _ends_on_disk(stream: IO[bytes]) -> bool:
    """Whether a stream fills a file, as standard output does after ``>``, and not a pipe or a terminal."""
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except OSError:  # it is in memory
        return False


class _DelimitedWriter(_SpoolingWriter):
    """Rows are written at once unless later ones may bring more columns. Someone who watches is never kept waiting."""

    def __init__(self, stream: IO[bytes], spool: Spool, target: Target, suffix: str) -> None:
        super().__init__(stream, spool)
        self._delimiter = "," if suffix == ".csv" else "\t"
        self._is_watched = not (is_path(target) and is_plain_file(name_of(target)))
        self._for_spreadsheets = suffix in (".csv", ".tsv") or _ends_on_disk(stream)
        self._header: list[str] | None = None

    def _write(self, result: Result, chunk: Chunk) -> None:
        self._schema.include(result)
        must_wait = chunk.may_gain_columns and not (chunk.is_awaited and self._is_watched)
        if must_wait or len(self._spool):
            self._spool.append(result)
        else:
            self._write_rows([result])

    def _write_rows(self, results: Iterable[Result]) -> None:
        for result in results:
            names = self._schema.names
            if self._header is None:
                self._header = names
                mark = codecs.BOM_UTF8 if self._delimiter == "," else b""  # without it, Excel assumes CP949
                self._stream.write(mark + self._lines([[name] for name in names]))
            elif names != self._header:
                new = next(name for name in names if names.count(name) > self._header.count(name))
                raise InputError(f"The field {new!r} first came after the header was written. Use --json, or -o")
            self._stream.write(self._lines(self._schema.columns_of(with_lists_joined(result))))

    def _lines(self, columns: list[list[Cell]]) -> bytes:
        return delimited(columns, self._delimiter, self._for_spreadsheets)

    def finish(self) -> None:
        self._write_rows(self._spool)


def table_format(target: Target, json_lines: bool = False) -> str:
    """The suffix of the format in which ``table_writer`` will write. One that it cannot write is refused."""
    suffix = plain_suffix(name_of(target)) if is_path(target) else ""
    if suffix in _OTHER_FORMATS:
        raise InputError(f"A table is written as .csv, .tsv, .jsonl, .json, .xlsx or .parquet, not {suffix}")
    if json_lines and suffix in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise InputError(f"--json writes JSON Lines, and {name_of(target)} is named as {suffix}. Leave out one of them")
    return ".jsonl" if json_lines and suffix != ".json" else suffix


def _writer(stream: IO[bytes], spool: Spool, target: Target, suffix: str, more_sheets: AddSheets | None) -> TableWriter:
    if suffix in _JSON_LINES:
        return _JsonLinesWriter(stream)
    if suffix == ".json":
        return _JsonArrayWriter(stream)
    if suffix == ".xlsx":
        return _WorkbookWriter(stream, spool, name_of(target), more_sheets)
    if suffix == ".parquet":
        return _ParquetWriter(stream, spool)
    return _DelimitedWriter(stream, spool, target, suffix)


@contextmanager
def table_writer(
    target: Target, json_lines: bool = False, more_sheets: AddSheets | None = None
) -> Iterator[TableWriter]:
    """Open a table for writing. A file takes its place only when it is whole.

    Args:
        target: A ``.csv``, ``.tsv``, ``.jsonl``, ``.json``, ``.xlsx`` or ``.parquet`` file, which a further suffix
            may compress. Any other file, or a binary stream, gets tab-separated text.
        json_lines: Write JSON Lines in place of tab-separated text.
        more_sheets: For ``.xlsx``, it is called with XlsxWriter's workbook once the rows' sheet is written.

    Returns:
        A context manager that gives the writer.

    Example:
        >>> import io, natmal
        >>> from natmal.readers.chunks import chunks_of
        >>> from natmal.writers.table_writer import table_writer
        >>> out = io.BytesIO()
        >>> with table_writer(out, json_lines=True) as writer:
        ...     for chunk in chunks_of(natmal.TextSource(io.BytesIO(b"Loved it"))):
        ...         writer.write(chunk, {"length": [len(text) for text in chunk.inputs]})
        >>> out.getvalue()
        b'{"text": "Loved it", "length": 8}\\n'
    """
    suffix = table_format(target, json_lines)
    with writing(target) as stream, closing(Spool()) as spool:
        writer = _writer(stream, spool, target, suffix, more_sheets)
        try:
            yield writer
            writer.finish()
        except RecursionError:
            raise InputError("A row is nested too deeply to be written") from None
        stream.flush()


def write_table(target: Target, columns: AddedColumns, json_lines: bool = False) -> None:
    """Write a table that has no input rows behind it.

    Args:
        target: As for ``table_writer``.
        columns: For each column's name, its values.
        json_lines: As for ``table_writer``.
    """
    length = len(next(iter(columns.values()), []))
    with table_writer(target, json_lines) as writer:
        writer.write(Chunk([GridBatch(range(length), [], [[]] * length)], []), columns)
