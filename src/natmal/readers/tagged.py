"""Tagged sentences from CoNLL-U files, from columns of tokens and tags, and from tables."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from natmal._support.files import name_of, plain_suffix, reading
from natmal.errors import InputError
from natmal.readers.columns import find_column
from natmal.readers.decoding import decoded_blocks, lines_of
from natmal.readers.headers import LABEL_NAMES, LABEL_SEPARATOR, Row, plain_name
from natmal.readers.media import as_paths
from natmal.readers.sources import Labelled, Location, TextSource
from natmal.readers.tables import Prose, Table
from natmal.text import normalise

_CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_TOKEN_NAMES = {"token", "tokens", "word", "words", "form", "char", "토큰", "단어", "어절", "형태소"}
_TAG_NAMES = {"tag", "tags", "ner", "nertags", "netag", "pos", "upos", "태그", "품사", "개체명"} | LABEL_NAMES
_COUNTER_NAMES = {"sentence", "sentence#", "sentenceid", "sentid", "문장", "문장번호"}
_TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet", ".csv", ".xlsx", ".xls")
_SAMPLE = 1000  # lines
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # CoNLL-U's ranges and empty nodes
_BIO = re.compile(r"O|[BIES]-.+")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')  # as a spreadsheet writes a cell; a quotation mark alone is a token
Sentence = tuple[Any, list[str]]


def _split(lines: Iterator[str]) -> Iterator[Row]:
    """No cells stand for the end of a sentence. Where tabs separate, a space may be a token."""
    head = list(itertools.islice(lines, _SAMPLE))
    plain = [line for line in head if line.strip() and not line.startswith("#")]
    separator = "\t" if 2 * sum("\t" in line.rstrip() for line in plain) >= len(plain) else None
    shapes = {(len(cells), cells[-1]) for cells in (line.rstrip().split(separator) for line in plain)}
    for number, line in enumerate(itertools.chain(head, lines), 1):
        cells = line.rstrip().split(separator) if line.strip() else []
        if line.startswith(("#", "-DOCSTART-")):  # a comment, unless it is that token or a piece such as ##ing
            token = len(cells) > 1 and " " not in cells[0] if separator else (len(cells), cells[-1]) in shapes
            if line[0] == "-" or not token:
                continue
        if '"' in line:
            cells = [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell for cell in cells]
        yield number, [" ", *cells] if cells and line[0] == " " and not separator and len(cells) == 1 else cells


def _named(table: Table, given: str | int | None, names: set[str], otherwise: int) -> int:
    if given is not None:
        return find_column(table, str(given))
    found = [at for at, name in enumerate(table.columns) if plain_name(name) in names]
    return otherwise if otherwise in found or not found else found[0]


def _body(name: str, rows: Iterator[Row]) -> Table:
    """The rows below any title and header. Columns without names are CoNLL-U's, or numbered."""
    head = list(itertools.islice(rows, _SAMPLE))
    widths = Counter(len(cells) for _, cells in head if cells)
    width = widths.most_common(1)[0][0] if widths else 2
    if width < 2:
        raise InputError(f"{name} has no tags: each line needs a token and its tag, separated by a tab or a space")
    start = next((at for at, (_, cells) in enumerate(head) if len(cells) == width), 0)
    sample = [cells for _, cells in head if len(cells) == width]
    headed = sample and all(names & {*map(plain_name, sample[0])} for names in (_TOKEN_NAMES, _TAG_NAMES))
    if not headed and start and head[start - 1][1]:  # a title stands apart; this is a damaged row
        start = 0
    unnamed = _CONLLU if width == len(_CONLLU) and _counts(sample) else [*map(str, range(1, width + 1))]
    body = itertools.chain(head[start + bool(headed) :], rows)
    return Table(name, sample[0] if headed else unnamed, sample[bool(headed) :], body)


def _counts(sample: list[list[str]]) -> bool:
    """Whether the first of three or more columns numbers the tokens."""
    return all(len(cells) > 2 and re.fullmatch(r"[\d.-]+", cells[0]) for cells in sample)


def _sentences(table: Table, token_column: Any, tag_column: Any) -> Iterator[Sentence]:
    name, width, conllu = table.name, len(table.columns), table.columns is _CONLLU
    entities = [at for at in range(width) if all(_BIO.fullmatch(cells[at]) for cells in table.sample)]
    tag = _named(table, tag_column, _TAG_NAMES, entities[-1] if entities else width - 1)
    token = _named(table, token_column, _TOKEN_NAMES, int(tag == 0 or _counts(table.sample)))
    for filled, rows in itertools.groupby(table.rows, lambda row: bool(row[1])):
        words = [(line, cells) for line, cells in rows if filled and not (conllu and _NOT_A_WORD.fullmatch(cells[0]))]
        for line, cells in words:
            if len(cells) != width:
                raise InputError(f"{name}, line {line}: {len(cells)} field(s), where the other lines have {width}")
            if not cells[tag].strip() or (conllu and cells[tag] == "_" and table.columns[tag] != "feats"):
                raise InputError(f"{name}, line {line}: the tag is missing")
        if words:
            tokens, tags = ([normalise(cells[at]).strip() or " " for _, cells in words] for at in (token, tag))
            yield tokens, tags


def _items(cell: str) -> list[str]:
    cell = normalise(cell)
    return cell.split(LABEL_SEPARATOR)[:-1] if LABEL_SEPARATOR in cell else cell.split()


def _with_breaks(table: Table) -> Iterator[Row]:
    """A sentence ends at a blank row, or where a column of sentence numbers has a new one."""
    counter = next((at for at, name in enumerate(table.columns) if plain_name(name) in _COUNTER_NAMES), None)
    last_line, last_number, length = 0, "", 0
    for line, cells in table.rows:
        number = last_number if counter is None else cells[counter].strip() or last_number
        if line > last_line + 1 or number != last_number:
            length = 0
            yield line, []
        if (length := length + 1) > _SAMPLE and counter is None:
            raise InputError(f"{table.name}, line {line}: no sentence ends. Put a blank row after each, or number them")
        last_line, last_number = line, number
        yield line, cells


def _in_table(table: Prose | Table, token_column: Any, tag_column: Any) -> Iterator[Sentence]:
    """A token in each row; or a sentence, as lists or with spaces between its items; or a file of frames."""
    if not isinstance(table, Table) or len(table.columns) < 2:
        raise InputError(f"{table.name} needs a column of tokens and a column of tags")
    tag = _named(table, tag_column, _TAG_NAMES, len(table.columns) - 1)
    if all(len(cells[tag].split()) < 2 and LABEL_SEPARATOR not in cells[tag] for cells in table.sample):
        yield from _sentences(dataclasses.replace(table, rows=_with_breaks(table)), token_column, tag_column)
        return
    token = _named(table, token_column, _TOKEN_NAMES | {"text", "sentence", "문장"}, 0)
    for line, cells in table.rows:
        (given,), tags = as_paths([cells[token]], table.name), _items(cells[tag])
        if isinstance(given, str) and len(given := _items(given)) != len(tags):
            raise InputError(f"{table.name}, line {line}: {len(given)} token(s) and {len(tags)} tag(s)")
        yield given, tags


def read_tagged(
    location: Location,
    token_column: str | int | None = None,
    tag_column: str | int | None = None,
    encoding: str | None = None,
) -> Labelled:
    """(sentences, their tags). A column is a number from 1, or a name such as CoNLL-U's ``xpos``.

    Left out, they are CoNLL-U's form and UPOS, or else the first column that is no counter and the last of BIO
    tags, or the last of all.
    """
    sentences: list[Sentence] = []
    for file in TextSource(location).files:
        if plain_suffix(name := name_of(file)) in _TABLE_SUFFIXES:
            for table in TextSource(file, encoding=encoding).opened(_TOKEN_NAMES | _TAG_NAMES):
                sentences += _in_table(table, token_column, tag_column)
            continue
        with reading(file) as stream:
            lines = lines_of(decoded_blocks(stream, name, encoding), name)
            sentences += _sentences(_body(name, _split(lines)), token_column, tag_column)
    return Labelled([tokens for tokens, _ in sentences], [tags for _, tags in sentences])


def tagged_in(source: TextSource) -> Labelled:
    """As ``read_tagged``, with the source's text column as the tokens and its label column as the tags."""
    column = source.text_column[0] if isinstance(source.text_column, list) else source.text_column
    return read_tagged(source.files, column, source.label_column, source.encoding)  # type: ignore[arg-type]
