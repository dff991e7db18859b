"""Two-digit years, codes of nines and decimal marks: settled by the file, or asked about."""

import re
from datetime import date, datetime

import numpy as np
import pytest

from pytest_msd import InputError, load


@pytest.fixture
def write(tmp_path):
    def write_column(cells, name="y"):
        path = tmp_path / "t.csv"
        path.write_text(f"n,{name}\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
        return path

    return write_column


@pytest.mark.parametrize("by", "./-")
@pytest.mark.parametrize(
    "days",
    [
        [(2021, 4, 8), (2021, 4, 9), (2021, 4, 30)],
        [(2021, 4, 8)],
        [(year, month, 1) for year in range(2005, 2021) for month in range(1, 13)],
        [(2012, 6, 15), (2013, 6, 16), (2014, 6, 16)],
        [(2003, 4, 15), (2003, 4, 16), (2003, 4, 17)],
    ],
    ids=range(5),
)
def test_a_year_that_may_come_first_is_asked_about(write, days, by):
    moments = [datetime(*day, 12) for day in days]
    path = write([moment.strftime(f"%y{by}%m{by}%d %H:%M") for moment in moments], "date")
    with pytest.raises(InputError, match=r"year first or last\. Set 'date_format'") as refusal:
        load(path)
    advised = re.search(r"'(%y.*?)'", str(refusal.value))[1]
    assert load(path, date_format=advised)["date"].tolist() == moments


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["15.06.12", "16.06.12", "17.06.12"], date(2012, 6, 17)),
        (["15.06.95", "15.06.96"], date(1996, 6, 15)),
        (["06/15/12", "06/15/13"], date(2013, 6, 15)),
        (["1.6.12", "15.06.13", "15.06.14"], date(2014, 6, 15)),
    ],
)
def test_a_column_may_show_that_its_year_comes_last(write, cells, last):
    assert load(write(cells, "date"))["date"].tolist()[-1] == last


@pytest.mark.parametrize(
    "code",
    [
        *("-999999999", "-9999999999999", "99999999999", "-" + "9" * 20, "-99.999999", "-9.99"),
        *("-9.999e9", "9.999e+20", "-0.9999E+30", "-99990", "-999.900024", "9.9e37", "99.99"),
        *("-1e30", "-99999.999999", "9.96921e36"),
    ],
)
def test_nines_of_any_size_are_refused_with_advice_that_works(write, code):
    path = write([6.25, code, 5.5])
    with pytest.raises(InputError, match=r"t\.csv:3: .* looks like a code") as refusal:
        load(path)
    advised = re.search(r"missing: \[(.*?)\]", str(refusal.value))[1]
    for missing in (advised, float(advised)):
        assert np.isnan(load(path, missing=[missing])["y"]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    "cells",
    [[-9.99, -2, 4], [9990, 3000], [99.9, 2], [0.9999, 0.01], [999.9999999999999, 2], [-9.9, 5]],
)
def test_ordinary_numbers_with_nines_are_no_codes(write, cells):
    assert load(write(cells))["y"].tolist() == cells


@pytest.mark.parametrize("rows", [30, 3000])
@pytest.mark.parametrize(("last", "expected"), [("0.771", 33.071), ("0,5", 33071)])
def test_any_row_of_another_column_settles_the_decimal_mark(tmp_path, rows, last, expected):
    (tmp_path / "t.csv").write_text("T;RH\n" + "18.913;33.071\n" * rows + f"{last};43.792\n")
    assert load(tmp_path / "t.csv")["RH"][0] == expected
