from collections import namedtuple
from dataclasses import make_dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pytest_msd import InputError
from tests.support import as_table

COLUMNS = {
    "site": ["NA", "B", None],
    "date": [date(2012, 1, 31), None, date(1950, 2, 1)],
    "plot": [7, None, 7],
    "y": [np.inf, None, -9999.0],
}
ROWS = list(zip(*COLUMNS.values(), strict=True))
FRAME = pd.DataFrame(COLUMNS)
FORMS = {
    "dict": COLUMNS,
    "dict of masked arrays": {
        "site": np.ma.array(["NA", "B", "x"], mask=[0, 0, 1]),
        "date": np.array(COLUMNS["date"], "M8[D]"),
        "plot": np.ma.masked_equal(np.array([7, -1, 7], np.int8), -1),
        "y": np.ma.array([np.inf, 1e20, -9999], mask=[0, 1, 0], dtype=np.float32),
    },
    "dict of text": {**COLUMNS, "date": ["2012-01-31", "", "1950-02-01"]},
    "dict of pandas Series": dict(FRAME.items()),
    "dict of polars Series": pl.DataFrame(COLUMNS).to_dict(),
    "dicts": [{k: v for k, v in zip(COLUMNS, row, strict=True) if v is not None} for row in ROWS],
    "named tuples": list(map(namedtuple("Row", COLUMNS)._make, ROWS)),
    "dataclasses": [make_dataclass("Row", COLUMNS)(*row) for row in ROWS],
    "structured array": FRAME.to_records(index=False),
    "pandas": FRAME,
    "pandas with an index": FRAME.set_index(["site", "date"]),
    "pandas, nullable": FRAME.astype(
        {"site": "category", "date": "M8[ns]", "plot": "Int64", "y": "Float64"}
    ),
    "pandas over Arrow": pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame(COLUMNS),
    "polars, lazy": pl.LazyFrame(COLUMNS).cast({"site": pl.Categorical}),
    "Arrow": pa.table(COLUMNS),
    "Arrow, sliced": pa.concat_tables([pa.table(COLUMNS)] * 2).combine_chunks()[3:],
    "Arrow, chunked": pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:]]),
}


def spelt(labels):
    return [None if code < 0 else labels.values.tolist()[code] for code in labels.codes]


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_table_reads_alike(form):
    batch = as_table(FORMS[form], "the output").read(["site", "date", "plot"], ["y", "date"])
    days = [datetime(2012, 1, 31), None, datetime(1950, 2, 1)]
    assert [spelt(part) for part in batch.labels.values()] == [COLUMNS["site"], days, [7, None, 7]]
    assert np.array_equal(batch.numbers["y"], [np.inf, np.nan, -9999], equal_nan=True)
    assert batch.numbers["y"].dtype == np.float64
    assert batch.numbers["date"].tolist() == days


@pytest.mark.parametrize("build", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("zone", [UTC, timezone(timedelta(hours=2))])
def test_zoned_times_are_instants(build, zone):
    noon = datetime(2012, 1, 1, 12, tzinfo=UTC).astimezone(zone)
    labels = as_table(build({"time": [noon, None]}), "it").read(["time"]).labels["time"]
    assert (spelt(labels), labels.zoned) == ([datetime(2012, 1, 1, 12), None], True)


@pytest.mark.parametrize("build", [dict, pd.DataFrame, pa.table])
def test_decimals_and_truth_values_are_numbers(build):
    table = as_table(build({"y": [Decimal("1.234"), None], "wet": [True, False]}), "it")
    numbers = table.read(numbers=["y", "wet"]).numbers
    assert (numbers["y"][0], numbers["wet"].tolist()) == (1.234, [1, 0])


def test_a_float32_key_is_the_number_that_was_typed():
    table = as_table({"depth": np.array([0.1, 0.3], np.float32)}, "it")
    assert spelt(table.read(["depth"]).labels["depth"]) == [0.1, 0.3]


def test_a_series_brings_its_dates():
    series = pd.Series([1.5], pd.to_datetime(["2012-01-31"]), name="y")
    assert as_table(series, "it").names == ("date", "y")


def test_an_unused_column_may_hold_anything():
    table = as_table({"y": [1, 2], "state": np.zeros((2, 3)), "log": [[], {}]}, "it")
    assert table.read(numbers=["y"]).numbers["y"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "is None"),
        (np.zeros(3), "of type ndarray"),
        ({}, "is empty"),
        ([], "is empty"),
        ([(1, 2)], "row 1 is of type tuple"),
        ({"y": [1, 2], "site": "AB"}, "'site' is of type str"),
        ({"y": [1, 2], "day": [1]}, "'day' has 1 value and 'y' has 2"),
        ({"y": np.zeros((2, 1))}, r"shape \(2, 1\)"),
        ({"y": [1, "x"]}, "row 2: column 'y': 'x' is not a number"),
        ({"y": np.array([1j])}, "'1j' is not a number"),
        ({"y": pd.Series([1, 2]), "z": pd.Series([1, 2], [1, 0])}, "index of column 'z'"),
        (pl.Series([1]), "not a table"),
    ],
)
def test_what_is_no_table_says_what_to_give(data, message):
    with pytest.raises(InputError, match=f"^the output.*{message}"):
        as_table(data, "the output").read(numbers=["y"])
