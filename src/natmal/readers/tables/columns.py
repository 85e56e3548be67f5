"""Choosing a table's text and label columns."""

import re
from collections.abc import Collection, Iterable, Sequence

from natmal.errors import InputError
from natmal.readers.labels.pick_marks import added_columns
from natmal.readers.media.file_cells import names_files
from natmal.readers.tables import column_names as usual
from natmal.readers.tables.cells import text_in, written
from natmal.readers.tables.column_names import plain_name
from natmal.readers.tables.layout.profiles import Profile, is_date, is_sentence_like
from natmal.readers.tables.table import SAMPLE_ROWS, Column, Table

_WORD = re.compile(r"[^\W\d_]{2}|[가-힣]")
_PHRASE = re.compile(r"[^\W\d_]\W? | [^\W\d_]")
_BETWEEN_LABELS = re.compile(r"[][,;|]")


def columns_called(table: Table, name: str) -> list[Column]:
    """The columns with a name: exactly, or else apart from case and spaces."""
    exact = [column for column in table.columns if column.name == name]
    return exact or [column for column in table.columns if plain_name(column.name) == plain_name(name)]


def find_column(table: Table, wanted: str) -> Column:
    """A column by its name, or by its number from 1."""
    found = columns_called(table, wanted)
    if len(found) > 1:
        raise InputError(f"{table.name} has several columns named {wanted!r}; give the column's number")
    if found:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(table.columns):
        return table.columns[int(wanted) - 1]
    raise InputError(f"{table.name} has no column {wanted!r}. Its columns are: {table.listing()}")


def own_name(column: Column) -> str:
    """The plain name of a column, or of the innermost key of a nested field."""
    return plain_name(column.path[-1] if column.path else column.name)


def named_among(columns: Iterable[Column], names: Collection[str]) -> list[Column]:
    """The columns that have one of some plain names."""
    return [column for column in columns if own_name(column) in names]


def _named_pair(columns: Sequence[Column], pairs: Iterable[tuple[str, str]]) -> list[Column]:
    for names in pairs:
        first, second = (named_among(columns, [name]) for name in names)
        if len(first) == len(second) == 1:
            return first + second
    return []


def _only(table: Table, kinds: Iterable[list[Column]], role: str, advice: str = "") -> Column:
    """The only column of the first kind that the table has. Between several, the user must choose."""
    found = next((columns for columns in kinds if columns), [])
    if len(found) != 1:
        rivals = f" It could be {' or '.join(repr(column.name[:80]) for column in found[:40])}." if found else ""
        raise InputError(
            f"{table.name}: it is not plain which column holds the {role}.{rivals} Choose with --{role}-column "
            f"({role}_column= in Python){advice}. The columns are: {table.listing()}"
        )
    return found[0]


def _texts_of(table: Table, column: Column) -> Profile:
    cells = table.sample(column)[:SAMPLE_ROWS]
    if column.in_list:
        while any(isinstance(cell, list) for cell in cells):
            cells = [item for cell in cells if isinstance(cell, list) for item in cell][:SAMPLE_ROWS]
    return Profile(text_in(cell) or "" for cell in cells if isinstance(cell, str | bytes | list))


def choose_texts(table: Table, taken: Collection[Column] = (), pairs: bool = False) -> list[Column]:
    """The one column of text or, if ``pairs`` allows, the two of a sentence pair. Dates and ids are never it."""
    free = [column for column in table.columns if column not in taken]
    if pairs and (pair := _named_pair(free, usual.PAIR_NAMES)):
        return pair
    if len(table.columns) == 1 == len(free):
        return free
    others = named_among(free, usual.LABEL_NAMES | usual.CLASS_NAMES | usual.ID_NAMES)
    values = {column: _texts_of(table, column) for column in free if column not in others}
    with_files = [column for column, cells in values.items() if names_files(cells.values)]
    with_words = [column for column, cells in values.items() if not cells.is_coded and cells.fraction(_WORD.search)]
    with_phrases = [column for column in with_words if values[column].fraction(_PHRASE.search) > 0.3]
    varied = [column for column in with_words if not values[column].is_categorical]
    named_text = named_among(values, usual.TEXT_NAMES)
    named_like_prose = [column for column in values if usual.names_prose(own_name(column))]
    most_distinct = max((len(values[column].counts) for column in with_words), default=0)

    def is_prose(column: Column) -> bool:
        is_heading = len(values[column].counts) == 1 < most_distinct  # one title for all the rows
        return (column in named_like_prose and not is_heading) or (column in with_phrases and column in varied)

    surest_first = [
        [column for column in named_text if column in with_words and not column.in_list],
        [column for column in with_words if is_prose(column)],
        with_files,
        with_phrases,
        varied,
        with_words,
        named_text,
        named_like_prose,
    ]
    return [_only(table, surest_first, "text", "" if table.has_header else ", or take whole lines with --prose")]


def _could_be_labels(column: Column, values: Profile, rows: int) -> bool:
    """Whether it is named like a column of classes, or has a few values for many rows."""
    classes = {part.strip() for value in values.counts for part in _BETWEEN_LABELS.split(value)} - {""}
    are_remarks = len(values.counts) == len(values.values) and values.fraction(is_sentence_like) > 0.5
    return own_name(column) in usual.CLASS_NAMES or (1 < len(classes) <= rows / 2 and not are_remarks)


def _holds_row_numbers(values: Profile) -> bool:
    return len(values.counts) == len(values.values) and all(map(str.isdecimal, values.counts))


def _without_margin(table: Table, rows: int) -> list[Column]:
    """The columns, less those that hold a few cells beyond an empty column with no name, as a tally does."""
    sizes = [len(table.sample(column)) for column in table.columns]
    gaps = (at for at, column in enumerate(table.columns) if at and not sizes[at] and column.name == str(at + 1))
    gap = next(gaps, len(sizes))
    return [column for at, column in enumerate(table.columns) if at < gap or 2 * sizes[at] > rows]


def choose_label(table: Table, texts: Sequence[Column]) -> Column:
    """The column that is simply named label, or else the only one that could hold labels."""
    taken = {(column.name, column.path or column.position) for column in [*texts, *added_columns(table.columns)]}

    def untaken(columns: list[Column]) -> list[Column]:
        return [column for column in columns if (column.name, column.path or column.position) not in taken]

    if not untaken(named_among(table.columns, usual.LABEL_NAMES)):
        table.sample_everything()  # few rows may have a label
    if named := untaken(named_among(table.columns, usual.LABEL_NAMES)):
        return _only(table, [[column for column in named if len(column.path) < 2], named], "label")
    rows = table.sample_size
    free = [column for column in untaken(_without_margin(table, rows)) if own_name(column) not in usual.ID_NAMES]
    values = {column: Profile(map(written, table.sample(column))) for column in free}
    free = [column for column in free if values[column].fraction(is_date) < 0.9]
    likely = [column for column in free if _could_be_labels(column, values[column], rows)]
    filled = [column for column in free if not _holds_row_numbers(values[column])]
    return _only(table, [likely, filled, free], "label", ", once for each column if several hold zeros and ones")


def _usual_sides(table: Table) -> list[Column]:
    """By their names, or the first two columns that are not ids or dates."""
    if sides := _named_pair(table.columns, usual.SIDE_NAMES):
        return sides
    sides = [column for column in table.columns if own_name(column) not in usual.ID_NAMES]
    while len(sides) > 2 and not names_files(cells := table.sample(sides[0])) and Profile(map(written, cells)).is_coded:
        del sides[0]
    if len(sides) < 2:
        raise InputError(f"{table.name} needs a column of sources and one of targets. It has: {table.listing()}")
    return sides[:2]


def choose_sides(table: Table, source: Column | None, target: Column | None) -> tuple[Column, Column]:
    """The columns of the source and of the target. One that is not given is a usual one that is left."""
    if source and target:
        return source, target
    left = [column for column in _usual_sides(table) if column not in (source, target)]
    return source or left[0], target or left[-1]
