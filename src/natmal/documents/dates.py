"""Dates as people type them. Where day, month and year could be read in two ways, the whole column decides."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from natmal.documents.groups import name_of
from natmal.errors import InputError
from natmal.readers.tables.cells import Cell

ORDERS = ("ymd", "mdy", "dmy")
_EXAMPLES = "2024-03-05, 2024. 3. 5. or 2024년 3월 5일"
_FIRST_YEAR, _LAST_YEAR = 1900, 2099
_FIRST_SHORT_YEAR_OF_1900S = 69  # as in POSIX

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = re.compile(
    r"\([월화수목금토일]\)|[월화수목금토일]요일|(?<=[. ])[월화수목금토](?!\S)"
    r"|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?,?"
)
_TIME = re.compile(r"(?:[t_ ,]|(?<=[일.]))\s*(?:오[전후]|[ap]m)?\s*\d{1,2}\s*(?::\d\d|시).*")
_PLAIN_FORMS = [
    re.compile(form)
    for form in (
        r"'?(?P<year>\d\d(?:\d\d)?) ?년(?: ?(?P<month>\d\d?) ?월(?: ?(?P<day>\d\d?) ?일?)?)?",
        r"(?P<year>\d{4})(?: ?[-./ ] ?(?P<month>\d\d?)(?: ?[-./ ] ?(?P<day>\d\d?))?)?",
        r"'(?P<year>\d\d) ?[-./] ?(?P<month>\d\d?)(?: ?[-./] ?(?P<day>\d\d?))?",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:[t_ ]?\d{4}(?:\d\d)?)?",
        rf"{_MONTH_NAME}(?: (?P<day>\d\d?)(?:st|nd|rd|th)?,?)? (?P<year>\d{{4}})",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ]{_MONTH_NAME},?[- ](?P<year>\d{{4}})",
    )
]
_THREE_NUMBERS = re.compile(r"(\d\d?) ?[-./] ?(\d\d?) ?[-./] ?(\d\d(?:\d\d)?)|(\d\d)(\d\d)(\d\d)")
_YEAR_DOT_MONTH = re.compile(r"\d{4}\.(\d\d?)")

Readings = dict[str, datetime.date]  # by the order of the parts


def _date(year: str, month: str | None, day: str | None) -> datetime.date | None:
    full_year = int(year)
    if len(year) <= 2:
        full_year += 1900 if full_year >= _FIRST_SHORT_YEAR_OF_1900S else 2000
    if len(year) < 2 or not _FIRST_YEAR <= full_year <= _LAST_YEAR:
        return None
    try:
        return datetime.date(
            full_year, _MONTHS.index(month) + 1 if month in _MONTHS else int(month or 1), int(day or 1)
        )
    except ValueError:
        return None


def _readings(text: str) -> Readings:
    """Each date that a text could be. One that leaves no doubt is the same in every order."""
    text = _TIME.sub("", _WEEKDAY.sub(" ", unicodedata.normalize("NFKC", text).lower().replace("’", "'")))
    text = " ".join(text.split()).rstrip(". ")
    readings: dict[str, datetime.date | None] = {}
    if found := next(filter(None, (form.fullmatch(text) for form in _PLAIN_FORMS)), None):
        readings = dict.fromkeys((*ORDERS, "ym"), _date(found["year"], found["month"], found["day"]))
    elif found := _THREE_NUMBERS.fullmatch(text):
        numbers = list(filter(None, found.groups()))
        readings = {order: _date(*(numbers[order.index(part)] for part in "ymd")) for order in ORDERS}
        if text.isdecimal():
            readings["ym"] = _date(text[:4], text[4:], None)
    return {order: date for order, date in readings.items() if date}


def _text_of(cell: Cell) -> str:
    if isinstance(cell, datetime.date | np.datetime64) and cell == cell:  # NaT is not itself
        return str(cell)[:10]
    return name_of(cell)


def _with_octobers(texts: list[str], quoted: Callable[[str], str]) -> list[str]:
    """A spreadsheet takes the month 2024.10 for a number, and keeps 2024.1. The other months tell which was meant."""
    months = {text: found[1] for text in dict.fromkeys(texts) if (found := _YEAR_DOT_MONTH.fullmatch(text))}
    doubtful = [text for text, month in months.items() if month == "1"]
    if not doubtful or "10" in months.values():
        return texts
    if any(month.startswith("0") for month in months.values()):
        return [f"{text}0" if months.get(text) == "1" else text for text in texts]
    if max(months.values()) < "2" or max(map(int, months.values())) >= 9:
        raise InputError(f"{quoted(doubtful[0])} could be January or October. Write months as in 2024-10")
    return texts


def read_dates(cells: Sequence[Cell], order: str | None, place_of: Callable[[int], str]) -> list[datetime.date | None]:
    """Each cell's date, or None if it is blank. ``place_of`` names a row in an error."""
    if order not in (None, *ORDERS):
        raise InputError(f"The order of a date's parts is {', '.join(ORDERS)}; got {order!r:.60}")
    texts = ["" if isinstance(cell, np.datetime64) and np.isnat(cell) else _text_of(cell) for cell in cells]

    def quoted(text: str) -> str:
        return f"{place_of(texts.index(text))}: {text!r:.60}"

    texts = _with_octobers(texts, quoted)
    readings = {text: _readings(text[:100]) for text in dict.fromkeys(texts) if text}
    possible = [order] if order else [*ORDERS, "ym"]
    for text, dates in readings.items():
        if not dates:
            raise InputError(f"{quoted(text)} is not a date. Write it with its year, as in {_EXAMPLES}")
        if not (possible := [each for each in possible if each in dates]):
            raise InputError(f"{quoted(text)} does not have its day, month and year in the order of the other dates")
    for text, dates in readings.items():
        if len(meanings := sorted({dates[each].isoformat() for each in possible})) > 1:
            choices = " or ".join(each for each in possible if each in ORDERS)
            raise InputError(f"{quoted(text)} could be {' or '.join(meanings)}. Give --date-order {choices}")
    return [readings[text][possible[0]] if text else None for text in texts]
