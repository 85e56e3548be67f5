"""Telling what kind of rows a task was given, and checking them."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import is_path, local_path, plain_suffix
from natmal.errors import ArgumentError, InputError, RowError


def rows_of(values: Any, what: str, count: int | None = None) -> list[Any]:
    """Any collection as a new list. ``what`` names it in messages; ``count`` is how many rows it must have."""
    if isinstance(values, str | bytes | os.PathLike) or not isinstance(values, Iterable):
        raise ArgumentError(f"{what} must be a list, with an item for each row; for one row, put it in a list")
    rows: Any = np.asarray(values, object) if hasattr(values, "columns") else values
    holds_python_values = isinstance(rows, np.ndarray) and (rows.ndim == 1 or rows.dtype.kind in "OSU")
    rows = rows.tolist() if holds_python_values else list(rows)
    if count is not None and len(rows) != count:
        raise InputError(f"There are {count:,} texts and {len(rows):,} {what}")
    return rows


def taken(rows: Sequence[Any], numbers: Array) -> list[Any]:
    """The rows with these numbers."""
    return [rows[at] for at in numbers.tolist()]


def checked_strings(rows: list[Any]) -> list[str]:
    """The rows, if each is a string."""
    if not set(map(type, rows)) <= {str}:
        for number, row in enumerate(rows):
            if not isinstance(row, str):
                raise RowError(f"Row {number} (from 0) is {row!r:.60}, not a text")
    return rows


def kind_of(rows: Sequence[Any]) -> str:
    """``text``, ``frames`` or ``images``, by the first row that holds anything. Bytes are pixels, and floats frames."""
    row = next((row for row in rows if not isinstance(row, list | tuple) or row), "")
    if isinstance(row, os.PathLike):
        return "frames" if plain_suffix(str(row)) == ".npy" else "images"
    if hasattr(row, "getbands"):
        return "images"
    if isinstance(row, list | tuple):
        return "frames" if np.asarray(row[0]).dtype.kind in "fiu" else "text"
    if np.ndim(row) == 0 or np.asarray(row).dtype.kind not in "fiu":
        return "text"
    is_grey_image = np.ndim(row) == 2 and np.asarray(row).dtype == np.uint8
    return "images" if np.ndim(row) == 3 or is_grey_image else "frames"


def checked_frames(rows: Sequence[Any], features: int | None = None) -> list[Array]:
    """Each row as float32 ``[time, features]``. A row may also be a series of single numbers, or a ``.npy`` file."""
    checked = []
    for number, row in enumerate(rows):
        name = f"{row!s:.200}" if is_path(row) else f"Row {number} (from 0)"
        try:
            with np.errstate(over="ignore"):
                frames = np.asarray(np.load(local_path(row), "r") if is_path(row) else row).astype(np.float32)
        except (EOFError, OSError, TypeError, ValueError):
            frames = np.zeros((), np.float32)
        if frames.ndim not in (1, 2):
            raise RowError(f"{name} is not an array of numbers as [time, features], or a .npy file of one")
        if len(frames):
            frames = frames.reshape(len(frames), -1)
            features = features or frames.shape[1]
            if frames.shape[1] != features or not features:
                raise RowError(f"{name} has {frames.shape[1]} features at each step, where {features} are expected")
            if not np.isfinite(frames).all():
                raise RowError(f"{name} holds a number that is missing or infinite")
        checked.append(frames)
    return [frames.reshape(len(frames), features or 1) for frames in checked]
