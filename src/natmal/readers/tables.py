"""Opening a file as prose or as a table, by its content."""

import itertools
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from natmal._support.files import Target, name_of, plain_suffix, reading, seekable
from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers import delimited
from natmal.readers.decoding import decoded_blocks, lines_of, whole_words
from natmal.readers.headers import LABEL_SEPARATOR, Row, find_header

SAMPLE_ROWS = 1000
LARGEST_DOCUMENT = 1 << 31  # bytes of an unpacked workbook or of a JSON array, which are read whole
_DECODER = json.JSONDecoder(strict=False)
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)[ \t]?")


@dataclass
class Prose:
    name: str
    blocks: Iterator[str]  # cut anywhere


@dataclass
class Table:
    name: str
    columns: list[str]
    sample: list[list[str]]
    rows: Iterator[Row]  # all of them, the sample's included; each has a cell for every column


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        return LABEL_SEPARATOR.join(map(_cell, value)) + LABEL_SEPARATOR
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _table(name: str, columns: list[str], rows: Iterator[Row]) -> Table:
    head = list(itertools.islice(rows, SAMPLE_ROWS))
    return Table(name, columns, [cells for _, cells in head], itertools.chain(head, rows))


def _grid(name: str, rows: Iterable[Row], wanted: Sequence[str]) -> Table:
    """A table from cells as people lay them out: titles, perhaps a header, blank rows."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    head = list(itertools.islice(filled, SAMPLE_ROWS))
    if not head:
        return Table(name, [], [], iter(()))
    start, headed = find_header([cells for _, cells in head], wanted)
    line, first = head[start]
    if start:
        note(f"{name}: the table starts on line {line}; the {start} row(s) above it are left out")
    width = len(first)
    while headed and not first[width - 1].strip() and not any(any(cells[width - 1 :]) for _, cells in head[start:]):
        width -= 1  # a separator at the end of each line
    columns = [(first[at].strip() if headed else "") or str(at + 1) for at in range(width)]

    def checked() -> Iterator[Row]:
        for line, cells in itertools.chain(head[start + headed :], filled):
            if headed and cells == first:  # files that were joined end to end
                continue
            if len(cells) != width:
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise InputError(f"{name}, line {line}: {len(cells)} field(s), where the table has {width}")
                cells = cells[:width]
            yield line, cells

    return _table(name, columns, checked())


def _records(name: str, records: Iterator[tuple[int, Any]]) -> Table:
    """A table from JSON objects. A key that an object lacks is an empty cell."""

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for line, record in records:
            if not isinstance(record, dict):
                raise InputError(f"{name}, line {line}: expected a JSON object")
            yield line, record

    rest = objects()
    head = list(itertools.islice(rest, SAMPLE_ROWS))
    keys = list(dict.fromkeys(key for _, record in head for key in record))
    rows = ((line, [_cell(record.get(key)) for key in keys]) for line, record in itertools.chain(head, rest))
    return _table(name, keys, rows)


def _json(text: str, name: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(f"{name}, line {line}: not valid JSON ({getattr(error, 'msg', error)})") from None


def _json_array(blocks: Iterable[str], name: str) -> Table:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        if (size := size + len(block)) > LARGEST_DOCUMENT:
            raise InputError(f"{name} is over the limit of 2 GiB for a JSON array; save it as JSON Lines")
    return _records(name, enumerate(_json("".join(parts), name, 1), 1))


def _fasttext_row(line: str) -> list[str]:
    labels = _FASTTEXT_LABEL.findall(line)
    return [LABEL_SEPARATOR.join(labels), _FASTTEXT_LABEL.sub("", line).strip()]


def _parquet(stream: IO[bytes], name: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    def batches() -> Iterator[Any]:
        try:
            file = pyarrow.parquet.ParquetFile(stream)
            yield file.schema_arrow.names
            for batch in file.iter_batches(8192):
                yield from zip(*([*map(_cell, column.to_pylist())] for column in batch.columns), strict=True)
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"{name} cannot be read as Parquet: {error}") from error

    rows = batches()
    return _table(name, next(rows), enumerate(map(list, rows), 1))


def _workbook(stream: IO[bytes], name: str, wanted: Sequence[str], sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if (
            zipfile.is_zipfile(stream)
            and sum(e.file_size for e in zipfile.ZipFile(stream).infolist()) > LARGEST_DOCUMENT
        ):
            raise InputError(f"{name} unpacks to more than the limit of 2 GiB; save it as CSV")
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        sheets = {title: book.get_sheet_by_name(title) for title in ([sheet] if sheet in book.sheet_names else visible)}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} cannot be read as a workbook ({error}). If it is a zip archive, unpack it") from error
    # A sheet of a few lines beside a long one holds notes.
    longest = max((each.height for each in sheets.values()), default=0)
    candidates = [title for title, each in sheets.items() if each.height and (each.height > 3 or longest <= 3)]
    if len(candidates) != 1 or (sheet is not None and sheet not in sheets):
        raise InputError(f"{name}: choose a sheet with --sheet. It has: {', '.join(book.sheet_names)}")
    if len(sheets) > 1:
        note(f"{name}: reading the sheet {candidates[0]!r}")
    chosen = sheets[candidates[0]]
    if chosen.height * chosen.width > LARGEST_DOCUMENT // 32:
        raise InputError(f"{name}: the sheet is over the limit of {LARGEST_DOCUMENT // 32:,} cells")
    rows = enumerate(chosen.to_python(), chosen.start[0] + 1 if chosen.start else 1)
    return _grid(name, ((line, [*map(_cell, cells)]) for line, cells in rows), wanted)


def _text_file(blocks: Iterator[str], name: str, wanted: Sequence[str], prose: bool) -> Prose | Table:
    blocks = whole_words(blocks, name)
    head = next(blocks, "")
    blocks = itertools.chain([head], blocks)
    sample = head.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    numbered = ((number, line) for number, line in enumerate(lines_of(blocks, name), 1) if line.strip())
    first = next((line.strip() for line in sample if line.strip()), "")
    suffix = plain_suffix(name)
    if prose:
        return Prose(name, blocks)
    if re.match(r'\s*\[\s*\{\s*"', head):
        return _json_array(blocks, name)
    if re.match(r'\{\s*"[^"]*"\s*:', first) or suffix in (".jsonl", ".ndjson"):
        return _records(name, ((number, _json(line, name, number)) for number, line in numbered))
    if any(map(_FASTTEXT_LABEL.search, sample[:10])):
        return _table(name, ["label", "text"], ((number, _fasttext_row(line)) for number, line in numbered))
    if dialect := delimited.sniff(sample, ".csv" if wanted and suffix != ".tsv" else suffix):
        return _grid(name, delimited.split_rows(lines_of(blocks, name), dialect, name), wanted)
    return Prose(name, blocks)


@contextmanager
def open_data(
    source: Target,
    encoding: str | None = None,
    wanted: Sequence[str] = (),
    sheet: str | None = None,
    prose: bool = False,
) -> Iterator[Prose | Table]:
    """``wanted`` are column names that the user gave. ``prose`` takes any text as it is."""
    name = name_of(source)
    with reading(source) as stream:
        magic = stream.peek(4)[:4]
        if magic == b"PAR1":
            with seekable(stream) as file:
                yield _parquet(file, name)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            with seekable(stream) as file:
                yield _workbook(file, name, wanted, sheet)
        else:
            yield _text_file(decoded_blocks(stream, name, encoding), name, wanted, prose)
