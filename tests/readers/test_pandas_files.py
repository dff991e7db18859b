"""Indexes, periods and dates as pandas keeps them in Parquet, in JSON and in memory."""

import json
import warnings
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from pytest_msd import load
from tests.readers.listing import lists
from tests.support import as_table, columns_of, open_table, parquet


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_named_range_is_a_column_of_parquet(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2)
    years = pd.RangeIndex(2009, 2000, -2, name="year")
    pd.DataFrame({"y": range(5)}, years).to_parquet("t.parquet", row_group_size=3)
    assert open_table("t.parquet").column("year").tolist() == [2009, 2007, 2005, 2003, 2001]
    assert lists(load("t.parquet")) == {"year": list(years), "y": [0, 1, 2, 3, 4]}


@pytest.mark.parametrize(
    ("frequency", "first"),
    [
        ("Y", 1969),
        ("Q", date(1969, 4, 1)),
        ("M", date(1969, 5, 1)),
        ("W", date(1969, 5, 12)),
        ("D", date(1969, 5, 14)),
        ("h", datetime(1969, 5, 14, 6)),
    ],
)
def test_a_period_is_its_year_or_its_first_moment(frequency, first):
    frame = pd.DataFrame({"when": pd.PeriodIndex(["1969-05-14 06:00", None], freq=frequency)})
    frame.to_parquet("t.parquet")
    for data in ("t.parquet", frame, pa.table(frame)):
        assert lists(columns_of(as_table(data, "output"))) == {"when": [first, None]}


def test_an_unnamed_index_of_periods_is_the_date():
    frame = pd.DataFrame({"y": [1.5]}, pd.period_range("2001-02", periods=1, freq="M"))
    frame.to_parquet("t.parquet")
    for data in ("t.parquet", frame):
        assert columns_of(as_table(data, "output"))["date"].tolist() == [date(2001, 2, 1)]


@pytest.mark.parametrize("orient", ["records", "columns", "split"])
@pytest.mark.parametrize(
    "start", ["1901-01-01", "1969-12-31", "1970-01-01", "1972-03-04 06:30", "1976-05-17"]
)
def test_early_dates_in_json_are_dates(orient, start):
    frame = pd.DataFrame({"y": [1.5, 2.5, 3.5]}, pd.date_range(start, periods=3, name="date"))
    with warnings.catch_warnings(action="ignore"):
        (frame.reset_index() if orient == "records" else frame).to_json("t.json", orient=orient)
    dates = load("t.json")["date"]
    assert dates.dtype.kind == "M"
    assert (dates == frame.index.to_numpy()).all()


def test_the_digits_of_a_date_in_json_are_no_milliseconds():
    Path("t.json").write_text(json.dumps({"date": [201212300000, 201212310000]}))
    assert load("t.json")["date"].tolist() == [date(2012, 12, 30), date(2012, 12, 31)]


def test_months_pair_with_their_text_by_a_date_format(workspace):
    output = pd.DataFrame({"month": pd.period_range("2001-01", periods=2, freq="M"), "y": [2, 4]})
    workspace.measure("month,y\n2001-02,3\n2001-01,1\n")
    workspace.define(keys=["month"])
    source = "{path: obs.csv, date_format: '%Y-%m'}"
    Path("msd.yaml").write_text(Path("msd.yaml").read_text().replace("obs.csv", source))
    assert workspace.judge(output).msd == 1


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
@pytest.mark.parametrize(
    ("index", "kept"),
    [
        ([0, 1], {}),
        ([1, 0], {}),
        ([2001, 2002], {"column 1": [2001, 2002]}),
        (["Ames", "Boone"], {"column 1": ["Ames", "Boone"]}),
        (["2001-03-13", "2001-03-14"], {"date": [date(2001, 3, 13), date(2001, 3, 14)]}),
    ],
)
def test_json_keeps_its_rows_and_their_labels_in_each_orientation(orient, index, kept):
    columns = {"crop": ["oat", "rye"], "y": [1.5, 2.5]}
    pd.DataFrame(columns, index).to_json("t.json", orient=orient)
    assert lists(load("t.json")) == kept | columns
