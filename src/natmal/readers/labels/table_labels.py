"""Labels as they are written in a table."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from natmal._support.json_values import json_text
from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.labels.fasttext_lines import LABEL_PREFIX
from natmal.readers.labels.label_rows import Label, is_indicator_list
from natmal.readers.tables.cells import Cell, is_blank, is_number, text_in, unpacked, without_formula_guards, written
from natmal.text import normalise

Place = Callable[[int], str]  # names the file and line of a row
Names = dict[Hashable, list[str] | None]  # the labels in each distinct cell, as they are written
_MISSING = re.compile(r"#N/A|#[A-Z/0]+[!?]|<NA>|NaN|nan")  # a spreadsheet's errors, and pandas' missing values
_MISSING_NUMBER = re.compile(r"nan|#?n/?a|null|none|-?inf|-", re.IGNORECASE)  # among names, these may be names
_NUMBER = re.compile(r"[-+]?((0|[^\D0]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]\d\d)?")  # not 007, which is a name
_MANY_ROWS = 30
_SEPARATORS = ",;|"
_TRUTH_VALUES = {"True": True, "False": False}  # other spellings stay names, to be written back as they came
_YES = frozenset({"1", "1.0", "true", "y", "yes", "o", "v", "○", "✓"})
_NO = frozenset({"0", "0.0", "false", "n", "no", "x", "×"})


class TableLabels(NamedTuple):
    """The labels of a table's rows.

    Attributes:
        labels: For each row a label, or a list if any row does not have exactly one; None if it is not labelled.
        separator: What separated the labels in a cell; empty if cells with a separator were kept whole.
    """

    labels: list[Any]
    separator: str | None = None


def parse_labels(names: Sequence[str]) -> list[Any]:
    """The names of classes, as integers or as truth values if all of them are written so."""
    names = [normalise(name).strip() for name in names]
    if set(names) <= _TRUTH_VALUES.keys():
        return [_TRUTH_VALUES[name] for name in names]
    if all(_NUMBER.fullmatch(name) and float(name).is_integer() for name in set(names)):
        return [int(float(name)) for name in names]
    return names


def _names_in(cell: Cell) -> list[str] | None:
    """The labels that a cell holds or lists. It raises ValueError, with what the cell is, if it can hold none."""
    if is_blank(cell) or (isinstance(cell, str) and _MISSING.fullmatch(cell.strip())):
        return None
    items = cell if isinstance(cell, list | tuple) else [cell]
    if any(isinstance(item, list | tuple | dict) for item in items):
        raise ValueError("an object" if isinstance(cell, dict) else "a nested list")
    names: list[str] = []
    for item in items:
        name = text_in(item)
        if name is None:
            raise ValueError("bytes that are not UTF-8")
        name = without_formula_guards(normalise(name).strip())
        if name.startswith(LABEL_PREFIX):
            names += map(str.strip, name.split(LABEL_PREFIX))
        else:
            names.append(name)
    return [name for name in names if name]


def _split(name: str, separator: str) -> list[str]:
    return [part for each in name.split(separator) if (part := each.strip())]


def _find_separator(names: Collection[str], file: str) -> str | None:
    """What separates several labels in a cell, judging by whether the parts of a cell occur in others too."""
    present = [separator for separator in _SEPARATORS if any(separator in name for name in names)]
    for separator in present:
        cells = [_split(name, separator) for name in names]
        positions: dict[str, list[int]] = defaultdict(list)
        for parts in cells:
            for position, part in enumerate(parts):
                positions[part].append(position)
        joined = {part for parts in cells if len(parts) > 1 for part in parts}
        recurring = sum(len(positions[part]) > 1 for part in joined)
        are_numbers = all(map(is_number, positions))
        # In "Food|Fruit" and "Food|Meat" each part keeps its place: these are levels of one label.
        are_levels = len(set(map(len, cells))) == 1 and all(len(set(places)) == 1 for places in positions.values())
        if not are_numbers and (are_levels or recurring <= len(joined) / 4):
            continue
        may_be_decimals = separator == "," and are_numbers and max(map(len, cells)) == 2
        if (are_numbers or recurring >= 0.8 * len(joined)) and not may_be_decimals:
            note(f"{file}: {separator!r} separates several labels in a cell")
            return separator
        example = min(name for name in names if separator in name)
        raise InputError(
            f"{file}: {example[:60]!r} may be one label or several. Use --label-separator {separator!r} for several, "
            "or --label-separator '' for one (label_separator= in Python)"
        )
    return "" if present else None


def _has_section_numbers(names: Iterable[str]) -> bool:
    """Whether labels are like 1.2 and 1.10, where the last zero is no padding. That of 3.50 is: it is a half."""
    decimals = {name.partition(".")[2] for name in names if _NUMBER.fullmatch(name)} - {""}
    has_tens = any(digits.endswith("0") and digits.rstrip("0") not in ("", "5", "25", "75") for digits in decimals)
    return has_tens and len(set(map(len, decimals))) > 1


def _spelling_key(name: str, keeps_digits: bool) -> Hashable:
    """What stays the same however a label is spelled. A single letter is not folded: grades A and a may differ."""
    if _NUMBER.fullmatch(name):
        return name if keeps_digits else float(name)
    return name if len(name) == 1 else " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def _labels_by_name(counts: Counter[str], classes: Sequence[Label], file: str) -> dict[str, Label]:
    """One label for all the spellings of each: the model's own, a number, a truth value or the commonest spelling."""
    keeps_digits = _has_section_numbers([*counts, *(label for label in classes if isinstance(label, str))])
    spellings: dict[Hashable, list[str]] = defaultdict(list)
    for name, _ in counts.most_common():
        spellings[_spelling_key(name, keeps_digits)].append(name)
    numbers = [key for key in spellings if isinstance(key, float)]
    are_truth_values = all(names[0] in _TRUTH_VALUES for names in spellings.values())
    known = {_spelling_key(str(label), keeps_digits): label for label in classes}
    exactly_known = {str(label): label for label in classes}
    labels: dict[str, Label] = {}
    for key, names in spellings.items():
        label: Label = names[0]
        if isinstance(key, float) and len(numbers) == len(spellings):
            label = int(key) if all(map(float.is_integer, numbers)) else key
        elif are_truth_values:
            label = _TRUTH_VALUES[names[0]]
        labels |= {name: exactly_known.get(name, known.get(key, label)) for name in names}
    if merged := [names for names in spellings.values() if len(names) > 1 and labels[names[0]] == labels[names[1]]]:
        examples = "; ".join(" = ".join(names[:5]) for names in merged[:3])
        note(f"{file}: {len(merged):,} label(s) are spelled in several ways, and each is one class: {examples}")
    return labels


def _with_missing_numbers_unlabelled(names: Names) -> Names:
    """Among names, NA may be one. Among numbers it marks a row without a label."""
    gaps = {key for key, row in names.items() if row and len(row) == 1 and _MISSING_NUMBER.fullmatch(row[0])}
    others = {name for key, row in names.items() if key not in gaps for name in row or ()}
    if len(others) > 1 and all(map(is_number, others)):
        return names | dict.fromkeys(gaps)
    return names


def _stray_among_numbers(counts: Counter[str]) -> str | None:
    """The label of the only row, among many, that has no number: a slip, which would turn every label into text."""
    words = [name for name in counts if not is_number(name)]
    return words[0] if len(words) == 1 and counts[words[0]] == 1 and counts.total() > _MANY_ROWS else None


def _for_each_row(rows: dict[Hashable, list[Label] | None], keys: Sequence[Hashable]) -> list[Any]:
    """From the labels of the distinct cells: single ones if no cell has several or none, and otherwise lists."""
    if any(row is not None and len(row) != 1 for row in rows.values()):
        return [None if (row := rows[key]) is None else list(row) for key in keys]
    single = {key: row[0] if row else None for key, row in rows.items()}
    return [single[key] for key in keys]


def _positions_of_ones(cells: dict[Hashable, Cell], file: str) -> dict[Hashable, Cell] | None:
    """If every cell is a list of zeros and ones, the labels that those stand for."""
    vectors = [cell for cell in cells.values() if not is_blank(cell)]
    if not is_indicator_list(vectors):
        return None
    note(f"{file}: the labels are the numbers, 0 to {len(vectors[0]) - 1}, of the ones in each list")
    return {key: None if is_blank(cell) else [at for at, bit in enumerate(cell) if bit] for key, cell in cells.items()}


def _names_in_cells(cells: dict[Hashable, Cell], place_of: Callable[[Hashable], str]) -> Names:
    names: Names = {}
    for key, cell in cells.items():
        try:
            names[key] = _names_in(cell)
        except ValueError as kind:
            raise InputError(
                f"{place_of(key)}: the label is {kind}, {json_text(cell)[:60]}. "
                "Name a column of names or numbers with --label-column"
            ) from None
    return _with_missing_numbers_unlabelled(names)


def _rows_of_each_name(names: Names, keys: Sequence[Hashable]) -> Counter[str]:
    counts = Counter[str]()
    for key, count in Counter(keys).items():
        for name in names[key] or ():
            counts[name] += count
    return counts


def labels_in(
    cells: list[Cell], separator: str | None, classes: Sequence[Label], is_multi_label: bool, file: str, place: Place
) -> TableLabels:
    """The labels in one column. ``classes`` are a model's, whose spelling the labels then take.

    An empty list says that no label applies only if rows can have several: if some row does, or ``is_multi_label``.
    Otherwise its row is not labelled yet.
    """
    # Each distinct cell is parsed once. Its type is in the key, since True equals 1.
    keys: list[Any] = [cell if type(cell) in (str, int) else (type(cell), written(cell)) for cell in cells]
    distinct = {key: unpacked(cell) for key, cell in dict(zip(keys, cells, strict=True)).items()}
    if positions := _positions_of_ones(distinct, file):
        distinct, is_multi_label = positions, True
    names = _names_in_cells(distinct, lambda key: place(keys.index(key)))

    if separator is None and not any(isinstance(cell, list | tuple) for cell in distinct.values()):
        separator = _find_separator({name for row in names.values() for name in row or ()}, file)
    if separator:
        names = {key: row and [part for name in row for part in _split(name, separator)] for key, row in names.items()}

    counts = _rows_of_each_name(names, keys)
    label_of = _labels_by_name(counts, classes, file)
    if (stray := _stray_among_numbers(counts)) and label_of[stray] not in classes:
        row = next(row for row, key in enumerate(keys) if stray in (names[key] or ()))
        raise InputError(f"{place(row)}: the label {stray[:60]!r} is not a number, as every other row's is")

    rows = {
        key: None if row is None else [*dict.fromkeys(map(label_of.__getitem__, row))] for key, row in names.items()
    }
    if not is_multi_label and all(len(row) < 2 for row in rows.values() if row):
        rows = {key: row or None for key, row in rows.items()}
    return TableLabels(_for_each_row(rows, keys), separator)


def marked_names(names: Sequence[str], columns: Sequence[list[Cell]], place: Place) -> list[list[str] | None]:
    """For each row, the names of the columns that hold a one. A row whose cells are all blank is not labelled."""
    rows: list[list[str] | None] = []
    for number, cells in enumerate(zip(*columns, strict=True)):
        marks = [written(cell).strip().lower() for cell in cells]
        for name, mark in zip(names, marks, strict=True):
            if mark and mark not in _YES and mark not in _NO:
                raise InputError(
                    f"{place(number)}: {name!r} holds {mark[:60]!r}. "
                    "Where --label-column is repeated, each column must hold zeros and ones"
                )
        rows.append([name for name, mark in zip(names, marks, strict=True) if mark in _YES] if any(marks) else None)
    return rows
