"""What pandas and Dask bring into a comparison: their own types, indexes and frames."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pytest_msd import assert_msd, compare


def test_years_that_are_a_range_pair_by_label():
    measured = xr.DataArray([1.0, 2, 4], {"year": [2003, 2002, 2001]})
    simulated = pd.Series([4.0, 2, 1], pd.RangeIndex(2001, 2004))
    assert compare(simulated=simulated, measured=measured).msd == 0
    assert compare(simulated=measured, measured=simulated).msd == 0
    assert compare(simulated=simulated.reset_index(drop=True), measured=measured).msd == 6


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "Float32", "double[pyarrow]"])
def test_nullable_numbers_in_xarray_are_scored(workspace, dtype):
    index = pd.Index(pd.array([1, 2, 3], "Int64"), name="day")
    frame = pd.DataFrame({"y": pd.array([1, None, 3], dtype)}, index)
    frame["site"] = pd.Categorical(["A", None, "B"])
    frame["note"] = pd.array(["A", None, "B"], "string")
    data = frame.to_xarray()
    assert compare(simulated=[3, 0, 5], measured=data.y).msd == 4
    assert compare(simulated=data.y, measured=frame.y).msd == 0
    for by in (data.site, data.note):
        assert list(compare(simulated=data.y, measured=data.y, by=by).groups) == ["A", "B"]
    workspace.define({"day": [1, 3], "y": [2, 4]})
    assert workspace.judge(data).msd == 1


def test_zoned_coordinates_pair_by_their_instants(workspace):
    times = pd.date_range("2001-01-01 06:00", periods=3, freq="h", tz="UTC", name="time")
    measured = xr.DataArray([1.0, 2, 4], [times], name="y")
    simulated = xr.DataArray([5.0, 3, 2], [times.tz_convert("Asia/Tokyo")[::-1]], name="y")
    assert compare(simulated=simulated, measured=measured).msd == 1
    assert compare(simulated=simulated.to_series(), measured=measured).msd == 1
    workspace.define("time,y\n2001-01-01T07:00+01:00,1\n2001-01-01T08:00+01:00,2\n", keys=["time"])
    assert workspace.judge(simulated).msd == 1


def test_periods_pair_with_their_first_days():
    months = pd.period_range("2001-01", periods=3, freq="M", name="time")
    measured = xr.DataArray([1.0, 2, 4], [months.to_timestamp()])
    simulated = pd.Series([5.0, 3, 2], months[::-1])
    assert compare(simulated=simulated, measured=measured).msd == 1
    assert compare(simulated=simulated, measured=measured.to_series()).msd == 1


def test_a_stacked_grid_with_attributes_is_scored(world):
    measured = world.measured.assign_attrs(units="K").stack(cell=["lat", "lon"])
    assert compare(simulated=measured + 2, measured=measured).msd == pytest.approx(4)


def test_a_dask_frame_is_a_table_and_its_columns_pair_by_label(workspace):
    frame = pd.DataFrame({"day": [1, 2, 3], "y": [1.0, 2, 4]})
    lazy = dd.from_pandas(frame, npartitions=2)
    assert compare(simulated=lazy.y + 1, measured=frame.y[::-1], by=lazy.day).msd == 1
    workspace.define({"day": [1, 3], "y": [2, 5]})
    assert workspace.judge(lazy).msd == 1


def test_dask_arrays_that_agree_exactly_are_scored(workspace, world, case, path):
    for chunks in (4, 12):
        values = da.from_array(np.arange(12.0), chunks)
        comparison = compare(simulated=values, measured=values)
        assert (comparison.msd, comparison.willmott_d) == (0, 1)
    with pytest.raises(AssertionError, match="r is"):
        assert_msd(simulated=0 * values, measured=0 * values, min_r=0.5)
    case(y={"drift": "5%"}, groups="region")
    assert workspace.judge(world.measured.chunk(time=6), accept=True, html="out.html").msd == 0
