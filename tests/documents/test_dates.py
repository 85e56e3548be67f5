import datetime
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natmal.documents.dates import read_dates
from natmal.documents.periods import periods_of
from natmal.errors import InputError


def read(*cells, order=None):
    return read_dates(cells, order, "row {}".format)


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-05", "2024.3.5", "2024. 3. 5.", "2024/03/05", "20240305", 20240305, 20240305.0, "２０２４．３．５"),
        *("2024년 3월 5일", "2024년03월05일 (화)", "24년 3월 5일 화요일", "'24.3.5", "2024.03.05.(화) 14:20"),
        *("2024. 3. 5 오후 3:12:09", "2024년 3월 5일 오전 9시 30분", "2024/03/05 3:12:09 오후 GMT+9", "20240305142000"),
        *("2024-03-05T23:59:00+09:00", "March 5, 2024", "Tue, 5 Mar 2024 10:00:00 GMT", "05-Mar-2024"),
        *(date(2024, 3, 5), datetime.datetime(2024, 3, 5, 9), pd.Timestamp("2024-03-05"), np.datetime64("2024-03-05")),
    ],
)
def test_dates_as_people_type_them(cell):
    assert read(cell, None, " ", pd.NaT, np.datetime64("NaT"), np.nan) == [date(2024, 3, 5), *[None] * 5]


def test_a_spreadsheets_october_is_not_january():
    def months(*cells):
        return [day.month for day in read_dates(cells, None, str)]

    assert months(2024.09, 2024.1, 2024.11) == [9, 10, 11]
    assert months("2024.1", "2024.2") == [1, 2]
    assert months("2024.1", "2024.9", "2024.10") == [1, 9, 10]
    with pytest.raises(InputError, match="January or October"):
        months(2024.1, 2024.11, 2024.12)


def test_the_column_settles_the_order():
    assert read("03/05/2024", "03/25/2024") == [date(2024, 3, 5), date(2024, 3, 25)]
    assert read("03/05/2024", "25/05/2024") == [date(2024, 5, 3), date(2024, 5, 25)]
    assert read("24.03.05", order="ymd") == [date(2024, 3, 5)]
    assert read("202403", "2024-04", "2024년 5월") == [date(2024, month, 1) for month in (3, 4, 5)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-01", "03/05/2024"], "row 1.*could be 2024-03-05 or 2024-05-03.*--date-order"),
        (["24.03.05"], "could be 2005-03-24 or 2024-03-05"),
        (["25/03/2024", "03/25/2024"], "row 1.*order of the other dates"),
        (["2024-02-30"], "not a date"),
        (["3월 5일"], "with its year"),
        (["2024-01-01", 45356], "row 1.*not a date"),
    ],
)
def test_an_unsure_date_is_an_error(cells, message):
    with pytest.raises(InputError, match=message):
        read(*cells)


@given(st.dates(date(1900, 1, 1), date(2099, 12, 31)), st.sampled_from(["%Y.%m.%d.", "%Y년 %m월 %d일", "%d %b %Y"]))
def test_any_date_comes_back(day, form):
    assert read(day.strftime(form)) == [day]


@given(st.text("0123456789.-/ 년월일:'t", max_size=14))
def test_any_text_is_a_date_or_a_clear_error(text):
    try:
        (day,) = read(text)
    except InputError:
        return
    assert (day is None) == (not text.strip())


@pytest.mark.parametrize(
    ("days", "first"),
    [(20, "2024-01-03"), (90, "2024-01-01"), (365, "2024-01"), (1800, "2024-Q1"), (5000, "2024")],
)
def test_the_period_suits_the_span(days, first):
    periods = periods_of([None, *(date(2024, 1, 3) + datetime.timedelta(day) for day in range(days))], None)
    assert (periods.names[0], periods.of_row[0], periods.sizes.sum()) == (first, -1, days)
