"""Tagged sentences from CoNLL-U files, from columns of tokens and tags, and from tables."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from natmal.corpus.columns import find_column
from natmal.corpus.decoding import decoded_blocks, lines_of
from natmal.corpus.headers import LABEL_SEPARATOR, Row, plain_name
from natmal.corpus.media import as_paths
from natmal.corpus.sources import Labelled, Location, TextSource
from natmal.corpus.tables import Table
from natmal.errors import InputError
from natmal.files import name_of, plain_suffix, reading
from natmal.text import normalise

_CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_TOKEN_NAMES = {"token", "tokens", "word", "words", "form", "char", "토큰", "단어", "어절", "형태소"}
_TAG_NAMES = {
    "tag",
    "tags",
    "label",
    "labels",
    "ner",
    "nertags",
    "netag",
    "pos",
    "upos",
    "태그",
    "품사",
    "개체명",
    "라벨",
}
_TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet", ".csv", ".xlsx", ".xls")
_SAMPLE = 1000  # lines
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # CoNLL-U's ranges and empty nodes
Sentence = tuple[Any, list[str]]


def _is_comment(line: str) -> bool:
    """A line that begins with # may also be that token with its tag, or a word piece such as ##ing."""
    return line.startswith("-DOCSTART-") or bool(re.fullmatch(r"#+|##+ .*|#+ [^\t]*(?:=|\S \S).*|#[^\t ]*=.*", line))


def _split(lines: Iterable[str]) -> Iterator[Row]:
    """No cells stand for the end of a sentence. Where tabs separate, a space may be a token."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            yield number, []
        elif not _is_comment(line):
            cells = line.rstrip().split("\t") if "\t" in line else line.split()
            yield number, [" ", *cells] if line[0] == " " and len(cells) == 1 else cells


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
    token = _named(table, token_column, _TOKEN_NAMES, int(_counts(table.sample)))
    tag = _named(table, tag_column, _TAG_NAMES, width - 1)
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


def _rows(source: TextSource, token_column: Any, tag_column: Any) -> Iterator[Sentence]:
    """A sentence in each row: its tokens and its tags as lists, or with spaces between. Or a file of frames."""
    for table in source.opened():
        if not isinstance(table, Table) or len(table.columns) < 2:
            raise InputError(f"{table.name} needs a column of tokens and a column of tags")
        token = _named(table, token_column, _TOKEN_NAMES | {"text", "sentence", "문장"}, 0)
        tag = _named(table, tag_column, _TAG_NAMES, len(table.columns) - 1)
        if len(table.sample) > 1 and all(len(_items(cells[tag])) == 1 for cells in table.sample):
            raise InputError(
                f"{table.name} has one token in each row. Save it as tab-separated text, with a blank line after "
                "each sentence; or give each sentence a row, with spaces between its tokens and between its tags"
            )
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

    Left out, they are CoNLL-U's form and UPOS, or else the first column that is no counter and the last.
    """
    sentences: list[Sentence] = []
    for file in TextSource(location).files:
        if plain_suffix(name := name_of(file)) in _TABLE_SUFFIXES:
            sentences += _rows(TextSource(file, encoding=encoding), token_column, tag_column)
            continue
        with reading(file) as stream:
            lines = lines_of(decoded_blocks(stream, name, encoding), name)
            sentences += _sentences(_body(name, _split(lines)), token_column, tag_column)
    return Labelled([tokens for tokens, _ in sentences], [tags for _, tags in sentences])
