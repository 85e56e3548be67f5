"""Finding the header among a table's first rows.

A row is the header if more of its cells are surely names than are surely values. A first row that has neither, and
is unlike the rows below it, may be a header or a rare example, so the user is asked.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from natmal.readers.tables.cells import is_number
from natmal.readers.tables.column_names import is_usual_name, plain_name
from natmal.readers.tables.layout.hints import Hints
from natmal.readers.tables.layout.profiles import Profile, is_code, is_name_like, is_sentence_like
from natmal.text import normalise

TextRow = tuple[int, list[str]]  # the line that it starts on, and its cells
_MOST_TITLE_ROWS = 10


class TableStart(NamedTuple):
    """The row where a table starts.

    Attributes:
        row: Its place among the rows that are not blank. Those above it are titles.
        line: Its line.
        width: The number of columns.
        is_header: Whether it names the columns. Otherwise it is data.
        signs: How many signs of a header it has. A usual name above numbers is two.
        is_ambiguous: Whether it may as well be data as the header, so that the user must say.
    """

    row: int
    line: int
    width: int
    is_header: bool = False
    signs: int = 0
    is_ambiguous: bool = False


def filled(cells: Sequence[str]) -> int:
    """How many cells are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


def fits(cells: Sequence[str], width: int) -> bool:
    """Whether a row has this many cells, but for separators at its end."""
    return len(cells) >= width and not filled(cells[width:])


def _is_value(cell: str, column: Profile) -> bool:
    """Whether a cell is a number among numbers, a code among codes, or occurs again below."""
    if column.is_coded:
        return is_code(cell) and not (column.is_numeric and is_name_like(cell))
    return cell in column.counts and (column.is_categorical or not is_usual_name(cell))


def _is_unexpected(cell: str, column: Profile, is_beside_sentence: bool) -> bool:
    """Whether a cell that is not in its column would be a surprise there."""
    if column.is_coded or column.is_closed:
        return True
    is_too_short = column.is_free_text and (" " not in cell or column.fraction(is_sentence_like) > 0.5)
    return not is_beside_sentence and (column.is_categorical or is_too_short)


def _is_in_another_script(cells: Sequence[str], columns: Sequence[Profile]) -> bool:
    """Whether a row is English names above texts that are not English."""
    are_names = all(cell.isascii() and is_name_like(cell) for cell in cells if cell)
    return are_names and any(column.values and column.fraction(str.isascii) < 0.2 for column in columns)


def _is_pandas_numbering(cells: Sequence[str], columns: Sequence[Profile]) -> bool:
    """Whether a row is the 0, 1, 2 that pandas writes for a frame whose columns have no names."""
    numbers = cells if cells[0] else cells[1:]
    has_text = any(column.is_free_text for column in columns)
    return has_text and len(numbers) > 1 and list(numbers) == [str(number) for number in range(len(numbers))]


def _judged(rows: Sequence[TextRow], at: int, hints: Hints) -> TableStart:
    """Whether one row is a header of the rows below it."""
    line, row = rows[at]
    cells = [normalise(cell).strip() for cell in row]
    below = [other for _, other in rows[at + 1 :] if other != row]  # files joined end to end repeat their header
    while not cells[-1] and not any(filled(other[len(cells) - 1 : len(cells)]) for other in below):
        cells.pop()  # a separator at the end of each line
    below = [other for other in below if fits(other, len(cells))]
    columns = [Profile(other[position] for other in below) for position in range(len(cells))]
    # A column that is mostly empty, such as a tally beside the table, says nothing about its first cell.
    columns = [column if 2 * len(column.values) >= len(below) else Profile(()) for column in columns]

    expected = {plain_name(name) for name in (*hints.named, *hints.likely) if not name.isdecimal()}
    filled_cells = [(cell, column) for cell, column in zip(cells, columns, strict=True) if cell]
    possible_names = [(cell, column) for cell, column in filled_cells if not _is_value(cell, column)]
    value_count = len(filled_cells) - len(possible_names)
    has_sentence = any(is_sentence_like(cell) and not column.is_coded for cell, column in possible_names)

    signs = sum(is_usual_name(cell) or plain_name(cell) in expected for cell, _ in possible_names)
    signs += sum(column.is_coded for _, column in possible_names)
    if (signs or len(possible_names) > 1) and _is_in_another_script(cells, columns):
        signs += 1
    is_named = any(
        plain_name(cell) == plain_name(name) for cell in cells for name in hints.named if not is_number(name)
    )
    if (is_named and (at == 0 or signs > value_count)) or (at == 0 and _is_pandas_numbering(cells, columns)):
        return TableStart(at, line, len(cells), is_header=True, signs=signs + 2)
    if signs > value_count + has_sentence:
        return TableStart(at, line, len(cells), is_header=True, signs=signs)
    is_unlike = not value_count and any(_is_unexpected(cell, column, has_sentence) for cell, column in possible_names)
    return TableStart(at, line, len(cells), is_ambiguous=is_unlike)


def _stands_apart(at: int, rows: Sequence[TextRow]) -> bool:
    """Whether there is a blank row between this one and the one above."""
    if at == 0:
        return False
    line_above, above = rows[at - 1]
    return rows[at][0] > line_above + 1 + sum(cell.count("\n") for cell in above)


def _header(rows: Sequence[TextRow], hints: Hints) -> TableStart | None:
    """The row with the most signs of a header. Below one that may be data, such as "Total, 100", it needs two."""
    usual_filled = Counter(filled(cells) for _, cells in rows).most_common(1)[0][0]
    fewest = max(usual_filled / 2, 2 if any(filled(cells) > 1 for _, cells in rows) else 1)
    headers: dict[tuple[int, int, int], TableStart] = {}  # by rank: the most signs, the fullest, the first
    is_below_data = False
    for at, (_, cells) in enumerate(rows[: _MOST_TITLE_ROWS + 1]):
        if filled(cells) < fewest or cells[0].startswith("# "):
            continue
        start = _judged(rows, at, hints)
        signs = start.signs + _stands_apart(at, rows)
        if start.is_header and signs >= (2 if is_below_data else 1):
            headers[signs, filled(cells), -at] = start
        elif filled(cells) >= usual_filled and len(cells) <= len(rows[-1][1]):
            if headers:
                break
            is_below_data = True
    return headers[max(headers)] if headers else None


def find_start(rows: Sequence[TextRow], hints: Hints) -> TableStart:
    """Find where a table starts, and whether with a header. ``rows`` are its first rows that are not blank."""
    if hints.header is not False and (header := _header(rows, hints)):
        return header
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=lambda each: (widths[each], each))
    head = [cells for _, cells in rows[: _MOST_TITLE_ROWS + 1]]
    # A row as wide as the rest may be data with an empty cell, and is kept.
    first = next((at for at, cells in enumerate(head) if len(cells) >= width), 0)
    first_full = max(first, next((at for at, cells in enumerate(head) if filled(cells) > 1), 0))
    is_mostly_full = sum(filled(cells) > 1 for _, cells in rows) > 0.75 * len(rows)
    is_ambiguous = hints.header is None and _judged(rows, first_full, hints).is_ambiguous
    if hints.header or is_ambiguous or (is_mostly_full and _stands_apart(first_full, rows)):
        first = first_full
    return TableStart(first, rows[first][0], width, bool(hints.header), is_ambiguous=is_ambiguous)
