"""Labels as Python programs give them: lists, columns, collections and indicator matrices."""

import math
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import InputError, RowError
from natmal.readers.in_memory import rows_of

Label = str | int | float
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_MISSING_TYPES = ("NoneType", "NAType", "NaTType")  # by name, so that pandas is not imported


class LabelRows(NamedTuple):
    """The labels of some rows, in one form whatever form they came in.

    Attributes:
        rows: Each row's labels, or None where the row is not labelled.
        multilabel: Whether a row may have any number of labels.
        columns: The labels in the order of the matrix's columns, or None if they did not come as a matrix.
    """

    rows: list[list[Label] | None]
    multilabel: bool
    columns: list[Label] | None = None


def label_rows(labels: Any, count: int | None = None) -> LabelRows:
    """Check labels, and bring them into one form.

    Args:
        labels: A label or a collection of labels for each row, in a list, array, Series or frame of one column.
            Or zeros and ones with a column for each label, in a matrix, sparse matrix or frame. A matrix with
            one 1 in every row is single-label. None, NaN, NA and a blank string mark a row that is not labelled.
        count: The number of texts that the labels go with.

    Returns:
        Each row's labels, whether they are multilabel, and a matrix's column names or numbers.

    Example:
        >>> from natmal.readers.labels.label_rows import label_rows
        >>> label_rows(["good", None, "bad"]).rows
        [['good'], None, ['bad']]
        >>> label_rows([[1, 0, 1], [0, 0, 1]])
        LabelRows(rows=[[0, 2], [2]], multilabel=True, columns=[0, 1, 2])
    """
    if hasattr(labels, "tocsr"):
        result = _from_sparse(labels)
    elif hasattr(labels, "columns"):
        result = _from_grid(np.asarray(labels, object), [_python_value(name) for name in labels.columns])
    elif hasattr(labels, "shape") and len(labels.shape) == 2:
        result = _from_grid(np.asarray(labels), list(range(labels.shape[1])))
    else:
        rows = rows_of(labels, "labels")
        if is_indicator_list(rows):
            result = _from_grid(np.array(rows), list(range(len(rows[0]))))
        else:
            result = _from_values(rows)
    if count is not None and len(result.rows) != count:
        raise InputError(f"There are {count:,} texts and {len(result.rows):,} labels")
    return result


def _python_value(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return type(value).__name__ in _MISSING_TYPES


def _checked(value: object, row: int) -> Label:
    label = _python_value(value)
    if isinstance(label, int) or (isinstance(label, str) and label.strip()):
        return label
    if isinstance(label, float) and math.isfinite(label):
        return label
    raise RowError(f"Row {row} (from 0) has a label that is missing, or no string or number: {label!r:.60}")


def _from_values(values: list[Any]) -> LabelRows:
    if set(map(type, values)) <= {int, str, NoneType}:  # the usual labels, whose rows can share one list for each
        shared = {value: None if _is_missing(value) else [value] for value in set(values)}
        return LabelRows([shared[value] for value in values], multilabel=False)
    rows: list[list[Label] | None] = []
    multilabel = False
    for number, value in enumerate(values):
        if isinstance(value, _COLLECTIONS):
            multilabel = True
            row = [_checked(label, number) for label in value]
            if len(set(row)) < len(row):
                raise RowError(f"Row {number} (from 0) repeats a label: {row!r:.60}")
            rows.append(row)
        else:
            rows.append(None if _is_missing(value) else [_checked(value, number)])
    return LabelRows(rows, multilabel)


def _is_bit(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and value in (0, 1)


def is_indicator_list(rows: list[Any]) -> bool:
    """Whether rows are a 0/1 matrix. Rows that are all ``[0, 1]`` are taken as the labels 0 and 1."""
    if not rows or not all(isinstance(row, list | tuple | np.ndarray) and len(row) == len(rows[0]) for row in rows):
        return False
    if len(rows[0]) < 2 or not all(_is_bit(value) for row in rows for value in row):
        return False
    return any(list(row) != [0, 1] for row in rows)


def _from_grid(grid: Array, columns: list[Label]) -> LabelRows:
    if grid.shape[1] == 1:
        return _from_values(grid[:, 0].tolist())
    if grid.dtype.kind in "biuf":
        missing = np.isnan(grid)
        is_indicator = bool(np.isin(grid[~missing], (0, 1)).all())
    else:
        missing = np.vectorize(_is_missing, otypes=[bool])(grid)
        is_indicator = all(map(_is_bit, grid[~missing]))
    if not is_indicator:
        return _from_named_columns(grid, missing)
    unlabelled = missing.sum(axis=1) == len(columns)
    if len(gaps := np.flatnonzero(missing.any(axis=1) & ~unlabelled)):
        raise RowError(f"Row {gaps[0]} (from 0) of the matrix of labels has a missing value; use 0 or 1")
    row_numbers, column_numbers = np.nonzero(np.where(missing, 0, grid))
    return _from_ones(row_numbers, column_numbers, columns, unlabelled)


def _from_named_columns(grid: Array, missing: Array) -> LabelRows:
    """Columns that each hold one of a row's labels by name, such as ``genre1`` and ``genre2``."""
    rows = [row[~gaps].tolist() or None for row, gaps in zip(grid, missing, strict=True)]
    if any(isinstance(value, float) and not value.is_integer() for row in rows for value in row or ()):
        raise InputError("A matrix of labels must hold only zeros and ones")
    return _from_values(rows)


def _from_sparse(labels: Any) -> LabelRows:
    if len(labels.shape) == 1 or labels.shape[1] == 1:
        return _from_values(labels.toarray().ravel().tolist())
    matrix = labels.tocsr(copy=True)
    matrix.sum_duplicates()
    if not np.isin(matrix.data, (0, 1)).all():
        raise InputError("A sparse matrix of labels must hold only zeros and ones")
    row_numbers, column_numbers = matrix.nonzero()
    return _from_ones(row_numbers, column_numbers, list(range(matrix.shape[1])), np.zeros(matrix.shape[0], bool))


def _from_ones(row_numbers: Array, column_numbers: Array, columns: list[Label], unlabelled: Array) -> LabelRows:
    if len(set(columns)) < len(columns) or not all(isinstance(name, str | int | float) for name in columns):
        raise InputError("Each column of labels needs a name of its own, which is a string or a number")
    found: list[list[Label]] = [[] for _ in unlabelled]
    for row, column in zip(row_numbers.tolist(), column_numbers.tolist(), strict=True):
        found[row].append(columns[column])
    rows = [None if is_unlabelled else row for row, is_unlabelled in zip(found, unlabelled, strict=True)]
    return LabelRows(rows, any(row is not None and len(row) != 1 for row in rows), columns)
