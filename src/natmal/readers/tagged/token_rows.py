"""Tagged files with a token in each row: CoNLL-U, other columns of text, and tables."""

import functools
import itertools
import operator
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from natmal.errors import InputError
from natmal.readers.decoding import lines_of
from natmal.readers.tables.cells import written
from natmal.readers.tables.choices import ColumnChoices
from natmal.readers.tables.column_names import SENTENCE_NUMBER_NAMES, TAG_NAMES, TOKEN_NAMES, plain_name
from natmal.readers.tables.columns import named_among
from natmal.readers.tables.layout.headers import TextRow
from natmal.readers.tables.layout.profiles import is_name_like
from natmal.readers.tables.layout.separators import quoting_between_tabs
from natmal.readers.tables.table import SAMPLE_ROWS, Column, GridBatch, Prose, Table
from natmal.readers.tagged.schemes import OUTSIDE, marks_entities, parse_tag, stray_tags
from natmal.readers.tagged.sentences import Sentence
from natmal.text import normalise

_CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_TOKEN_NUMBER = re.compile(r"\d+([-.]\d+)?")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_COMMENT_MARKS = ("#", ";", "$")
_COMMENT_STARTS = (*_COMMENT_MARKS, '"#', "-DOCSTART-")
_MOST_LONE_WORDS, _MOST_LONE_CHARACTERS = 80, 200  # in a file that is one sentence


class _Shape(NamedTuple):
    """What a file's lines of tokens look like, which tells them from its comments."""

    separator: str | None  # None for any whitespace
    width: int
    is_numbered: bool
    last_cells: frozenset[str]
    is_quoted: bool

    @classmethod
    def of(cls, lines: Sequence[str], separator: str | None) -> "_Shape":
        plain = [line.rstrip() for line in lines if line.strip() and not line.startswith(_COMMENT_STARTS)]
        rows = [line.split(separator) for line in plain]
        width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 2
        even = [cells for cells in rows if len(cells) == width]
        numbered = sum(bool(_TOKEN_NUMBER.fullmatch(cells[0])) for cells in even)
        is_numbered = width > 2 and numbered >= max(len(even) - 1, 1)
        quoting = quoting_between_tabs(["\t".join(cells) for cells in even])
        # A spreadsheet wraps a token that is a comma or a quotation mark, and some programs wrap every cell.
        is_quoted = quoting == "anywhere" or (quoting == "where needed" and any('","' in line for line in plain))
        return cls(separator, width, is_numbered, frozenset(cells[-1] for cells in even), is_quoted)

    def split(self, line: str) -> list[str]:
        content = line.rstrip()
        cells = content.split(self.separator) if content else []
        if self.separator is None and line.startswith(" ") and len(cells) == self.width - 1 > 0:
            cells.insert(0, " ")  # the token is a space
        if self.is_quoted and '"' in line:
            cells = [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell for cell in cells]
        return cells

    def is_comment(self, line: str, cells: Sequence[str], is_in_sentence: bool) -> bool:
        """A line that starts like a comment may be a token, such as a hashtag or the piece ``##ing``."""
        if line.startswith("-DOCSTART-"):
            return True
        if not cells or not cells[0].startswith(_COMMENT_MARKS):
            return False
        if len(cells) != self.width or self.is_numbered:
            return cells[0].startswith("#") or not is_in_sentence
        if self.separator:
            return len(cells[0].split()) > 1
        if not cells[0].startswith("#"):
            return False
        is_tag = cells[-1] in self.last_cells or cells[-1] == cells[0] or parse_tag(cells[-1])[0] != OUTSIDE
        return not (is_in_sentence or is_tag or (cells[0].strip("#") and cells[-1].isupper()))


def _split_lines(lines: Iterable[str], shape: _Shape) -> Iterator[TextRow]:
    """The lines that are neither blank nor comments. A row without cells stands for the end of a sentence."""
    is_in_sentence = False
    for number, line in enumerate(lines, 1):
        cells = shape.split(line)
        if not (line.startswith(_COMMENT_STARTS) and shape.is_comment(line, cells, is_in_sentence)):
            is_in_sentence = bool(cells)
            yield number, cells


def _names_columns(cells: Sequence[str], asked: Sequence[str]) -> bool:
    names = set(map(plain_name, cells))
    has_asked = any(plain_name(name) in names for name in asked if not name.isdecimal())
    has_usual = bool(names & TOKEN_NAMES) and bool(names & TAG_NAMES)
    return has_usual or (has_asked and all(is_name_like(cell.strip()) for cell in cells))


def _commented_header(lines: Sequence[str], shape: _Shape, asked: Sequence[str]) -> list[str] | None:
    """Names in an opening comment, such as ``# global.columns = ID FORM UPOS``."""
    for line in itertools.takewhile(lambda line: line.startswith("#") or not line.strip(), lines):
        names = re.split(r"[:=]", line.lstrip("#"))[-1].split()
        if len(names) == shape.width and _names_columns(names, asked):
            return names
    return None


class TokenTable(NamedTuple):
    """A table whose sample shows what its columns hold; and its rows, with an empty one after each sentence."""

    table: Table
    rows: Iterator[TextRow]
    is_conllu: bool = False
    is_numbered: bool = False


def rows_in_lines(prose: Prose, first_lines: Sequence[str], separator: str, choices: ColumnChoices) -> TokenTable:
    """Columns between tabs or spaces, below any title and header."""
    shape = _Shape.of(first_lines, separator if separator == "\t" else None)
    if shape.width < 2:
        raise InputError(f"{prose.name} has no tags: each line needs a token and its tag, with a tab or space between")
    rows = _split_lines(lines_of(prose.blocks, prose.name), shape)
    head = list(itertools.islice(rows, SAMPLE_ROWS))
    even = [at for at, (_, cells) in enumerate(head) if len(cells) == shape.width]
    asked = [*choices.asked_names, *choices.trained_names]
    header = next((at for at in even[:3] if _names_columns(head[at][1], asked)), None)
    start = even[0] if even else 0
    if header is not None:
        names, start = head[header][1], header + 1
        rows = (row for row in itertools.chain(head[start:], rows) if row[1] != names)
    else:
        names = _commented_header(first_lines, shape, asked) or []
        if start and head[start - 1][1]:  # a title stands apart, so this is a damaged row
            start = 0
        rows = itertools.chain(head[start:], rows)
    is_conllu = shape.width == len(_CONLLU) and shape.is_numbered and (not names or [*map(str.lower, names)] == _CONLLU)
    names = _CONLLU if is_conllu else names
    sample = [head[at][1] for at in even if at >= start]
    batch = GridBatch(range(len(sample)), names or [""] * shape.width, sample)
    return TokenTable(
        Table(prose.name, batch.names, [batch], has_header=bool(names)), rows, is_conllu, shape.is_numbered
    )


def rows_in_table(table: Table) -> TokenTable:
    """A sentence ends at a blank row, or where a column of sentence numbers has a new one."""
    has_sentence_numbers = bool(named_among(table.columns, SENTENCE_NUMBER_NAMES))

    def with_ends() -> Iterator[TextRow]:
        last_line = 0
        for line, cells in table.rows(table.columns):
            if line > last_line + 1 and not has_sentence_numbers:
                yield line, []
            last_line = line
            yield line, [*map(written, cells)]

    return TokenTable(table, with_ends())


def _sentence_number_columns(table: Table) -> list[Column]:
    return named_among(table.columns, SENTENCE_NUMBER_NAMES) if len(table.columns) > 2 else []


def _holds_token_numbers(table: Table, column: Column) -> bool:
    return all(_TOKEN_NUMBER.fullmatch(written(cell)) for cell in table.sample(column))


def _boundary_column(table: Table) -> Column | None:
    """The column in which BOS marks each sentence's first token, and EOS its last."""
    for column in table.columns if len(table.columns) > 2 else ():
        marks = {written(cell).strip().upper() for cell in table.sample(column)}
        if marks and marks <= {"BOS", "EOS"}:
            return column
    return None


def _holds_entity_tags(table: Table, column: Column) -> bool:
    counts = Counter(written(cell).strip() for cell in table.sample(column))
    return marks_entities(counts) or bool(stray_tags(counts))


def _chosen_columns(table: Table, choices: ColumnChoices) -> tuple[Column, Column]:
    token, tag = choices.given_one(table, "text_column"), choices.given_one(table, "label_column")
    counters = _sentence_number_columns(table)
    free = [column for column in table.columns if column not in (token, tag, *counters, _boundary_column(table))]
    still_needed = [token, tag].count(None)
    if len(free) > still_needed and _holds_token_numbers(table, free[0]):
        del free[0]
    if tag is None:
        named = named_among(free, TAG_NAMES)
        entity_columns = [column for column in named or free if _holds_entity_tags(table, column)]
        entity_columns = entity_columns or [column for column in free if _holds_entity_tags(table, column)]
        tag = entity_columns[-1] if entity_columns else next(iter(named), free[-1])
    if token is None:
        token = next(column for column in (*named_among(free, TOKEN_NAMES), *free, *table.columns) if column != tag)
    choices.record(table, "text_column", [token], "token")
    choices.record(table, "label_column", [tag], "tag")
    return token, tag


def _cut_at(words: list[TextRow], starts: Sequence[int]) -> Iterator[list[TextRow]]:
    return (words[start:end] for start, end in itertools.pairwise([0, *starts, len(words)]))


def _by_sentence_number(words: list[TextRow], position: int) -> Iterator[list[TextRow]]:
    """A row whose number is blank belongs with the row above."""
    numbered = [(at, number) for at, (_, cells) in enumerate(words) if (number := cells[position].strip())]
    pairs = itertools.pairwise([(0, ""), *numbered])
    return _cut_at(words, [at for (_, above), (at, number) in pairs if at and number != above])


def _by_token_number(words: list[TextRow]) -> Iterator[list[TextRow]]:
    """A sentence also starts where the numbers go back to 1. The parts of one word may share a number."""
    numbers = [cells[0] for _, cells in words]
    starts = [at for at in range(1, len(words)) if numbers[at] == "1" and numbers[at - 1] not in ("0", "1")]
    return _cut_at(words, starts)


def _by_boundary_marks(words: list[TextRow], position: int) -> Iterator[list[TextRow]]:
    marks = [cells[position].strip().upper() for _, cells in words]
    starts = [at for at in range(1, len(words)) if marks[at] == "BOS" or marks[at - 1] == "EOS"]
    return _cut_at(words, starts)


def _grouped(rows: TokenTable) -> Iterator[list[TextRow]]:
    """The rows of each sentence."""
    table, width = rows.table, len(rows.table.columns)
    counters = _sentence_number_columns(table)
    boundaries = _boundary_column(table)
    while words := _next_run(rows.rows):
        for line, cells in words:
            if len(cells) != width:
                raise InputError(f"{table.place(line)}: {len(cells)} field(s), where the other lines have {width}")
        if rows.is_conllu:  # ranges such as 1-2 and empty nodes such as 1.1 are no words
            words = [row for row in words if "-" not in row[1][0] and "." not in row[1][0]]
        if counters:
            yield from _by_sentence_number(words, counters[0].position)
        elif boundaries:
            yield from _by_boundary_marks(words, boundaries.position)
        elif rows.is_numbered and not rows.is_conllu:
            yield from _by_token_number(words)
        elif words:
            yield words


def _next_run(rows: Iterator[TextRow]) -> list[TextRow]:
    """The next rows that have cells, up to one that has none."""
    has_cells = operator.itemgetter(1)
    first = next(filter(has_cells, rows), None)
    return [first, *itertools.takewhile(has_cells, rows)] if first else []


def _refuse_if_many_sentences(table: Table, sentence: Sentence) -> None:
    """Refuse a file's only sentence if it is plainly many."""
    pairs = itertools.pairwise(sentence.tokens)
    stops = [
        at for at, (token, following) in enumerate(pairs) if token in ".!?" and token != " " and following != token
    ]
    are_characters = all(len(token) == 1 for token in sentence.tokens)
    if len(sentence.tokens) > (_MOST_LONE_CHARACTERS if are_characters else _MOST_LONE_WORDS) or len(stops) >= 5:
        line = sentence.lines[stops[0] if stops else -1]
        raise InputError(
            f"{table.place(line)}: no sentence ends here or anywhere in the file. Put a blank line after each "
            "sentence, or number them in a column named 'sentence'"
        )


def sentences_in_rows(rows: TokenTable, choices: ColumnChoices) -> list[Sentence]:
    """Each sentence's tokens and tags."""
    table, sentences = rows.table, []
    token_column, tag_column = _chosen_columns(table, choices)
    token_at, tag_at = token_column.position, tag_column.position
    cleaned = functools.cache(lambda cell: normalise(cell).strip())  # equal tokens then share their memory too
    has_tokens = False
    for words in _grouped(rows):
        has_tokens = has_tokens or any(cells[token_at] for _, cells in words)
        tokens = [cleaned(cells[token_at]) or " " for _, cells in words]
        tags = [cleaned(cells[tag_at]) for _, cells in words]
        lines = [line for line, _ in words]
        missing = ("", "_") if rows.is_conllu and tag_column.name != "feats" else ("",)
        for blank in missing:
            if blank in tags:
                raise InputError(f"{table.place(lines[tags.index(blank)])}: the tag is missing")
        sentences.append(Sentence(tokens, tags, f"{table.name}, {table.unit}", lines))
    if sentences and not has_tokens:
        raise InputError(f"{table.name}: every token is empty. Name the right column with --text-column")
    if len(sentences) == 1:
        _refuse_if_many_sentences(table, sentences[0])
    return sentences
