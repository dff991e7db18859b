from datetime import date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_msd import InputError, load
from tests.support import ReadOptions, as_table, open_table


@pytest.fixture
def column(tmp_path):
    def opened(cells, name="y", **options):
        rows = "".join(f"r{row}\t{cell}\n" for row, cell in enumerate(cells))
        (tmp_path / "t.tsv").write_text(f"row\t{name}\n{rows}", "utf-8")
        return open_table("t.tsv", ReadOptions(**options), tmp_path)

    return opened


def numbers(table):
    return table.read(numbers=table.names[1:2]).numbers[table.names[1]].tolist()


def labels(table, name="y"):
    codes, values, _ = table.read([name]).labels[name]
    return [None if code < 0 else values.tolist()[code] for code in codes]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5D+00", "0.1-100", "-.25d1", "+3.", "1e3"], [1.5, 1e-101, -2.5, 3, 1000]),
        (["1,234", "5,6"], [1.234, 5.6]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "5,6"], [1234, 5.6]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["0,234", "1,234"], [0.234, 1.234]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["inf", "-Infinity", "1.#INF"], [np.inf, -np.inf, np.inf]),
        (["NaN", "-nan(ind)", "1.#QNAN", "#N/A", "1"], [np.nan] * 4 + [1]),
    ],
)
def test_numbers_in_every_spelling(column, cells, expected):
    assert np.array_equal(numbers(column(cells)), expected, equal_nan=True)


@pytest.mark.parametrize("cell", ["1_000", "0x10", "1-2", "1,23,4", "10\u00b2", "<0.1", "#DIV/0!"])
def test_what_only_resembles_a_number_is_refused(column, cell):
    with pytest.raises(InputError, match=r"t\.tsv:3: column 'y': .* is not a number"):
        numbers(column(["1.5", cell, "2.5"]))


def test_a_comma_before_three_digits_needs_the_decimal_mark(column):
    with pytest.raises(InputError, match=r"t\.tsv:3: column 'y': '1,234' .* Set 'decimal'"):
        numbers(column(["12", "1,234"]))
    assert numbers(column(["12", "1,234"], decimal=",")) == [12, 1.234]
    assert numbers(column(["12", "1,234"], decimal=".")) == [12, 1234]


def test_other_columns_settle_the_decimal_mark(tmp_path):
    (tmp_path / "t.csv").write_text("a;b;c\n2,5;1,234;1.234\n")
    assert [v[0] for v in load(tmp_path / "t.csv").values()] == [2.5, 1.234, 1234]


def test_two_decimal_marks_in_a_column_are_an_error(column):
    with pytest.raises(InputError, match=r"t\.tsv:3: .*'2,5' .* mark is '\.'"):
        column(["1.5", "2,5"]).column("y")


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=5), st.sampled_from(".,"))
def test_any_float_is_read_back_exactly(values, mark):
    cells = [f"{value:.17E}".replace("E", "D").replace(".", mark) for value in values]
    assert numbers(as_table({"row": cells, "y": cells}, "it")) == values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["NA", "1.1", "1.10", "", " NA "], ["NA", "1.1", "1.10", None, "NA"]),
        (["7", "-3", "", "7"], [7, -3, None, 7]),
        (["0,5", "1,10", "2"], ["0.5", "1.10", "2"]),
        (["5.0D-01", "1.0D+00"], ["5.0E-01", "1.0E+00"]),
        (["7", "007"], ["7", "007"]),
        (["1-1-10", "1-2-10"], ["1-1-10", "1-2-10"]),
        (["20120131", "20120229"], [20120131, 20120229]),
        (["2012-01-31", "NA", "31.01.2012"], [datetime(2012, 1, 31), None, datetime(2012, 1, 31)]),
    ],
)
def test_labels_keep_their_spelling(column, cells, expected):
    assert labels(column(cells)) == expected


def test_load_keeps_the_zeros_of_a_code_but_not_of_a_month(column):
    assert column(["007", "012"], "site").column("site").tolist() == ["007", "012"]
    assert column(["07", "12"], "month").column("month").tolist() == [7, 12]


@pytest.mark.parametrize(
    "cell",
    [
        *("2012-12-31", "2012/12/31", "31.12.2012", "31. 12. 2012", "31/12/2012", "12/31/2012"),
        *("31-12-2012", "12/31/12", "31.12.12", "31/Dec/2012", "31-DEC-12", "31DEC2012"),
        *("December 31, 2012", "Mon, 31 Dec 2012", "2012-Dec-31", "20121231", "201212310000"),
        *("2012-12-31T00:00:00.000000000", "2012-12-30 24:00", "12/31/2012 12:00 AM"),
        *("2012366", "2012-366", "1356912000000"),
    ],
)
def test_dates_in_every_spelling(column, cell):
    assert numbers(column([cell], "date")) == [datetime(2012, 12, 31)]


def test_a_month_is_its_first_day_under_a_name_that_says_date(column):
    assert labels(column(["2012-02"], "date"), "date") == [datetime(2012, 2, 1)]
    assert labels(column(["2011-12"], "season"), "season") == ["2011-12"]


@given(
    st.lists(st.datetimes(datetime(1000, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f", "%d %b %Y %I:%M:%S.%f %p"]),
)
def test_any_time_is_read_back_exactly(times, form):
    assert labels(as_table({"y": [time.strftime(form) for time in times]}, "it")) == times


def test_the_order_of_day_and_month_comes_from_the_column_or_the_user(column):
    assert numbers(column(["03/04/2012", "13/04/2012"]))[0] == datetime(2012, 4, 3)
    assert numbers(column(["03/04/2012", "4/13/2012"]))[0] == datetime(2012, 3, 4)
    assert numbers(column(["03/04/2012"], date_format="%m/%d/%Y")) == [datetime(2012, 3, 4)]
    assert numbers(column(["03/04/2012 6:30"], date_format="%d/%m/%Y")) == [
        datetime(2012, 4, 3, 6, 30)
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2012", "03/04/2012"], "3: .*'03/04/2012' may have .* 'date_format'"),
        (["13/04/2012", "14/04/2012", "04/15/2012"], "4: .*'04/15/2012' is not a date"),
        (["2012-02-28", "2012-02-30"], "3: .*'2012-02-30' is not a date"),
        (
            ["2012-02-28", "2012-02-29", "Total"],
            "4: .*'Total' is not a date. Delete a row of totals",
        ),
        (["2012-01-01 10:00Z", "2012-01-01 11:00"], "3: .*time zone"),
        (["41032", "41033"], "2: .*'excel' or '%y%j'"),
    ],
)
def test_a_doubtful_date_is_an_error(column, cells, message):
    with pytest.raises(InputError, match=f"t.tsv:{message}"):
        labels(column(cells, "date"), "date")


def test_zoned_times_become_utc(column):
    table = column(["2012-01-01T01:30+02:00", "2012-01-01 00:00Z", "2012-01-01T00:00-0330"])
    assert table.read(["y"]).labels["y"].zoned
    assert labels(table) == [
        datetime(2011, 12, 31, 23, 30),
        datetime(2012, 1, 1),
        datetime(2012, 1, 1, 3, 30),
    ]


def test_numbers_are_dates_only_under_a_name_that_says_so(column):
    assert numbers(column(["41032", "41458.5"], "date")) == [
        datetime(2012, 5, 3),
        datetime(2013, 7, 3, 12),
    ]
    assert numbers(column(["41032"], "day", date_format="excel")) == [datetime(2012, 5, 3)]
    assert numbers(column(["12061"], "day", date_format="%y%j")) == [datetime(2012, 3, 1)]
    assert numbers(column(["12061"], "yield", date_format="%y%j")) == [12061]
    assert numbers(column(["41032", "41458"], "candidate")) == [41032, 41458]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"Year": 2012, "DOY": 61}, date(2012, 3, 1)),
        ({"year": 2012, "month": 2, "day": 29}, date(2012, 2, 29)),
        ({"yr": 2012, "mo": 2, "day": 29, "hour": 6}, datetime(2012, 2, 29, 6)),
        ({"year": 2012, "month": "Feb", "day": 29}, date(2012, 2, 29)),
        ({"YYYY": 2012, "MM": 2, "DD": 3, "hh": 6, "mm": 10}, datetime(2012, 2, 3, 6, 10)),
        ({"year": 2012, "doy": 1, "hour": 6, "min": 30}, datetime(2012, 1, 1, 6, 30)),
        ({"year": 2012, "doy": 1, "min": 5, "HR": 20}, date(2012, 1, 1)),
        ({"year": 2012, "day": 14, "mm": 3}, None),
        ({"year": 1988, "day": 14}, None),
        ({"year": 2013, "doy": 366}, None),
    ],
)
def test_a_date_is_offered_where_a_table_has_its_parts(tmp_path, parts, expected):
    (tmp_path / "t.csv").write_text(f"{','.join(parts)}\n{','.join(map(str, parts.values()))}\n")
    assert load(tmp_path / "t.csv").get("date", np.array([None])).tolist() == [expected]


def test_parts_that_make_no_date_are_an_error_when_it_is_used():
    table = as_table({"year": [2012, 2013], "doy": [366, 366]}, "the output")
    with pytest.raises(InputError, match="the output, row 2: column 'date': 2013, 366 do not"):
        table.read(["date"])


@pytest.mark.parametrize(
    "cells",
    [
        [2000, -99, 9000],
        [-30, -99.9, 35],
        [1.5, -9999.0],
        [-9999, -9999],
        [3, 9999],
        [3, 1e20],
        [1200, 9999],
        [3, 999],
        [3, -6999],
        [3, -99999.99],
        [3, -1e34],
    ],
)
def test_a_stray_code_is_never_a_measurement(column, cells):
    with pytest.raises(InputError, match=r"t\.tsv:[23]: column 'y': .* set 'missing: \["):
        numbers(column(cells))
    values = numbers(column(cells, missing=(str(cells[1]),)))
    assert np.isnan(values[1])


@pytest.mark.parametrize("cells", [[-120, -99, 40], [-80, -99], [-98, 5], [8000, 9999], [120, 999]])
def test_a_real_value_stays(column, cells):
    assert numbers(column(cells)) == cells


def test_a_code_can_be_declared_real_and_one_code_does_not_excuse_another(column):
    assert numbers(column([1, -99], missing=("none",))) == [1, -99]
    with pytest.raises(InputError, match="-9999 looks like"):
        numbers(column([1, -99, -9999], missing=("-99",)))
    with pytest.raises(InputError, match="-9999 looks like"):
        numbers(column([1, -9999, -7999]))


def test_missing_takes_words_and_any_spelling_of_a_number(column):
    table = column(["1,5", "lost", "-99,0", "0"], missing=("lost", "-99", "0"))
    assert np.array_equal(numbers(table), [1.5, np.nan, np.nan, np.nan], equal_nan=True)
    assert labels(table)[-1] == "0"
