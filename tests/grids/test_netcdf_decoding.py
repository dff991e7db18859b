"""Files as the CF conventions describe them. Expected values are worked out from that text."""

from datetime import date, datetime
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

from pytest_msd import InputError, compare, load
from tests.readers.listing import lists


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def add(group, name, kind, dims, values, **attrs):
    """Write values just as they are given. Any further cells stay unwritten."""
    variable = group.createVariable(name, kind, dims, fill_value=attrs.pop("_FillValue", None))
    variable.setncatts(attrs)
    variable.set_auto_maskandscale(False)
    variable[: len(values)] = np.array(values, kind)


def read_values(kind, values, size=None, **attrs):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("x", size or len(values))
        add(file, "y", kind, "x", values, **attrs)
    return lists(load("a.nc"))["y"]


def write_times(path, times, units, kind="f8", size=None, **attrs):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", size or len(times))
        add(file, "time", kind, "time", times, units=units, **attrs)
        add(file, "y", "f8", "time", np.arange(len(times)))
    return path


@pytest.mark.parametrize("kind", ["i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_an_unwritten_cell_has_no_value(kind):
    assert read_values(kind, [1, 2], size=3) == [1, 2, None]


def test_every_value_of_a_byte_is_valid():
    assert read_values("u1", [0, 255]) == [0, 255]


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({"_Unsigned": "true"}, [1, 200, 255]),
        ({"_Unsigned": "True"}, [1, 200, 255]),
        ({"_Unsigned": "true", "valid_range": np.int8([2, -6])}, [None, 200, None]),
        ({"_Unsigned": "true", "valid_max": np.int16(250), "scale_factor": 0.5}, [0.5, 100, None]),
        ({"_Unsigned": "true", "missing_value": np.int8(-1)}, [1, 200, None]),
        ({"_Unsigned": "true", "_FillValue": np.int8(-1)}, [1, 200, None]),
        ({"valid_range": np.int16([0, 250])}, [1, 200, None]),
        ({"valid_min": np.int8(-1), "scale_factor": -2.0}, [-2, None, 2]),
    ],
)
def test_signs_and_ranges_apply_to_the_stored_numbers(attrs, expected):
    assert read_values("i1", [1, -56, -1], **attrs) == expected


def test_the_range_of_packed_floats_is_that_of_the_stored_ones():
    attrs = {"scale_factor": np.float32(100), "valid_range": np.float32([0, 1])}
    assert read_values("f4", [0.5, 1, 2], **attrs) == [50, 100, None]


@pytest.mark.parametrize(
    ("times", "units", "attrs", "last"),
    [
        ([0, 5], "weeks since 2001-01-01", {}, date(2001, 2, 5)),
        ([0, 9], "weeks since 2000-01-01", {"calendar": "NOLEAP"}, date(2000, 3, 5)),
        ([0, 48], "h since 2001-1-1", {}, date(2001, 1, 3)),
        ([0, 2], "Days after 2001-1-1", {}, date(2001, 1, 3)),
        ([0, 2], "common_years since 2000-01-01", {}, date(2001, 12, 31)),
        ([0, 86_400], "seconds since 2016-12-31", {"calendar": "tai"}, date(2017, 1, 1)),
        ([0, 86_401], "seconds since 2016-12-31", {"calendar": "utc"}, date(2017, 1, 1)),
        ([0, -86_401], "seconds since 2017-01-01", {"calendar": "utc"}, date(2016, 12, 31)),
        ([0, 1], "days since 2020-01-01", {"calendar": "utc"}, date(2020, 1, 2)),
        ([0, 2], "days since 0001-07-15", {"calendar": "none"}, 2),
        ([0, 30], "days since 2001-01-01", {"month_lengths": [30] * 12}, date(2001, 2, 1)),
        (
            [0, 66.5],
            "days since 2001-01-01",
            {"calendar": "126 kyr B.P.", "month_lengths": [34, 31, 32, *[30] * 9]},
            datetime(2001, 3, 2, 12),
        ),
        (
            [0, 24 * 337],
            "hours since 2003-12-01",
            {"month_lengths": [28] * 12, "leap_year": 2000, "leap_month": 5},
            date(2004, 12, 1),
        ),
    ],
)
def test_units_and_calendars_of_time(times, units, attrs, last):
    assert load(write_times("a.nc", times, units, **attrs))["time"].tolist()[-1] == last


def test_days_that_only_a_files_own_calendar_has_pair_by_their_names(workspace):
    lengths = [34, 31, 32, 30, 29, 27, 28, 28, 28, 32, 32, 34]
    write_times("obs.nc", [31, 33, 34], "days since 0001-01-01", month_lengths=lengths)
    write_times("out.nc", [0, -1, -3], "days since 0001-02-01", month_lengths=lengths)
    workspace.define(keys=["time"])
    Path("msd.yaml").write_text(Path("msd.yaml").read_text().replace("obs.csv", "obs.nc"))
    assert workspace.judge("out.nc").msd == pytest.approx(8 / 3)


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
@pytest.mark.parametrize("kind", ["i4", "f4", "f8"])
def test_an_unwritten_time_is_no_date(kind, calendar):
    write_times("a.nc", [1, 2], "days since 2001-01-01", kind, size=3, calendar=calendar)
    assert load("a.nc")["time"].tolist() == [date(2001, 1, 2), date(2001, 1, 3), None]


def write_curved(path, north):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("j", 2)
        file.createDimension("i", 2)
        add(file, "lat", "f8", ("j", "i"), north + np.eye(2))
        add(file, "y", "f8", ("j", "i"), np.eye(2), coordinates="lat")


def test_coordinates_count_in_a_file_with_no_times_and_no_fill_value(workspace, case, path):
    case(keys=["j", "i"])
    write_curved("obs.nc", 10)
    write_curved("out.nc", 50)
    assert "other values of 'lat'" in workspace.error("out.nc")


@pytest.mark.parametrize("axis_group", ["/", "/grid", "/run"])
def test_a_group_takes_its_coordinates_from_other_groups(axis_group):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("lat", 2)
        add(file, "height", "f8", "lat", [5, 6])
        add(file.createGroup("grid"), "area", "f8", "lat", [7, 8])
        add(file.createGroup("grid"), "code", "i4", "lat", [3, 4])
        land = file.createGroup("run/land")
        add(land, "y", "f8", "lat", [1, 2], coordinates="height /grid/area ../../grid/code")
        add(file if axis_group == "/" else file[axis_group], "lat", "f8", "lat", [10, 11])
    assert lists(load("a.nc", table="run/land")) == {
        "lat": [10, 11],
        "height": [5, 6],
        "area": [7, 8],
        "code": [3, 4],
        "y": [1, 2],
    }


def test_a_groups_own_dimension_hides_its_parents_and_the_refusal_names_the_group():
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("x", 2)
        add(file, "x", "f8", "x", [10, 11])
        file.createGroup("land").createDimension("x", 2)
        add(file["land"], "y", "f8", "x", [1, 2])
    with pytest.raises(InputError, match=r"no data in its root, only in land\..* as 'table'"):
        load("a.nc")
    assert lists(load("a.nc", table="land")) == {"x": [0, 1], "y": [1, 2]}


def write_ragged(link, dim, numbers, **attrs):
    with netCDF4.Dataset("out.nc", "w") as file:
        for name, size in {"station": 3, "obs": 4, "letters": 2}.items():
            file.createDimension(name, size)
        add(file, "site", "S1", ("station", "letters"), [list("Aa"), list("Bb")])
        add(file, link, "i4", dim, numbers, **attrs)
        add(file, "time", "f8", "obs", [0, 1, 0], units="days since 2001-01-01")
        add(file, "y", "f4", "obs", [1, 2, 3], coordinates="time site")


@pytest.mark.parametrize(
    ("link", "dim", "numbers", "attrs"),
    [
        ("row_size", "station", [2, 1], {"sample_dimension": "obs"}),
        ("index", "obs", [0, 0, 1], {"instance_dimension": "station"}),
    ],
)
def test_ragged_series_pair_by_station(workspace, link, dim, numbers, attrs):
    write_ragged(link, dim, numbers, **attrs)
    assert load("out.nc")["site"].tolist() == ["Aa", "Aa", "Bb"]
    workspace.define("site,time,y\nBb,2001-01-01,5\nAa,2001-01-02,2\n", keys=["site", "time"])
    assert workspace.judge("out.nc").msd == 2
    write_ragged(link, dim, [2, 7], **attrs)
    assert f"out.nc: '{link}'" in workspace.error("out.nc")


def test_ragged_profiles_belong_to_their_stations():
    with netCDF4.Dataset("a.nc", "w") as file:
        for name, size in {"station": 2, "profile": 2, "obs": 3}.items():
            file.createDimension(name, size)
        add(file, "row_size", "i4", "profile", [1, 2], sample_dimension="obs")
        add(file, "index", "i4", "profile", [1, 0], instance_dimension="station")
        add(file, "lat", "f8", "station", [10, 50])
        add(file, "y", "f8", "obs", [1, 2, 3])
    columns = lists(load("a.nc"))
    assert (columns["lat"], columns["profile"]) == ([50, 10, 10], [0, 1, 1])


def test_a_netcdf4_variable_keeps_its_mask(workspace):
    read_values("f4", [1, -999, 3], _FillValue=-999)
    with netCDF4.Dataset("a.nc") as file:
        y = file["y"]
        for simulated in ([2, 2, 4], xr.DataArray([2, 2, 4])):
            assert compare(simulated=simulated, measured=y).msd == 1
        assert compare(simulated=[[2, 0, 4], [2, 0, 4]], measured=[y, y]).n == 4
        workspace.define({"day": [1, 2], "y": [1, 2]})
        assert not workspace.check({"day": [1, 2, 3], "y": y}).passed


@pytest.mark.parametrize(
    ("shape", "message"),
    [((2 * 10**9,), "dimension 'x0' of length 2,000,000,000"), ((10**4,) * 3, "cells of 'y'")],
)
def test_a_small_file_that_declares_a_huge_grid_is_refused(shape, message):
    with netCDF4.Dataset("a.nc", "w") as file:
        dims = [file.createDimension(f"x{axis}", size) for axis, size in enumerate(shape)]
        file.createVariable("y", "f4", dims, chunksizes=[100] * len(shape))
    with pytest.raises(InputError, match=f"^a.nc declares .*{message}.*never written"):
        load("a.nc")
