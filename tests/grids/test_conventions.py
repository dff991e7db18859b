import numpy as np
import pytest
import xarray as xr

from pytest_msd import InputError, compare
from tests.support import backend_choice, baseline

STARTS, ENDS = [0.0, 31, 59], [31.0, 59, 90]


def write(path, values, times=(0.0, 1, 2), unit="days since 2001-01-01", bounds=None, **attrs):
    """Write the values and attributes just as they are given."""
    data = xr.Dataset({"y": ("time", values, attrs)}, {"time": ("time", np.array(times))})
    data.time.attrs["units"] = unit
    if bounds:
        data["time_bnds"] = (("time", "nv"), np.transpose(bounds))
        data.time.attrs["bounds"] = "time_bnds"
    data.to_netcdf(path, encoding={name: {"_FillValue": None} for name in data.variables})


@pytest.fixture
def series(workspace, case, path, monkeypatch):
    if path == "summary":
        monkeypatch.setattr(baseline, "MOST_POINTS", 1)
        monkeypatch.setattr(backend_choice, "MOST_ROWS", 1)
    case(keys=["time"])
    return workspace


@pytest.mark.parametrize(
    ("stored", "code"),
    [("f4", np.float64(1e20)), ("f4", np.float64(-999.9)), ("f8", np.float32(1e20)), ("f4", "-99")],
)
def test_a_missing_value_of_another_type_is_still_missing(series, stored, code):
    write("obs.nc", np.array([1, float(str(code)), 1], stored), missing_value=code)
    write("out.nc", [3.0, 3.0, 3.0])
    result = series.judge("out.nc")
    assert (result.n, result.msd) == (2, 4)
    with xr.open_dataarray("obs.nc") as measured:
        assert compare(simulated=[3, 3, 3], measured=measured).msd == 4


def test_days_since_an_event_are_plain_numbers(series):
    write("obs.nc", [60.0, 70, 80], units="days since planting")
    write("out.nc", [62.0, 72, 82], units="days since planting")
    result = series.judge("out.nc")
    assert (result.bias, result.unit) == (2, "days since planting")


@pytest.mark.parametrize(
    ("times", "unit", "days"),
    [
        ([12, 13, 14], "months since 2000-01-01", STARTS),
        ([1, 2, 3], "years since 2000-1-1 00:00:00", [0, 365, 730]),
        (np.float32(3650 + np.array([1, 7, 13]) / 48), "days since 1991-01-04", [1, 7, 13]),
    ],
)
def test_times_are_decoded_as_they_were_meant(series, times, unit, days):
    half_hours = unit.startswith("days")
    write("obs.nc", [1.0, 2, 3], np.divide(days, 48 if half_hours else 1))
    write("out.nc", [2.0, 3, 4], times, unit)
    result = series.judge("out.nc")
    assert (result.n, result.msd) == (3, 1)


def test_a_mean_stamped_at_its_end_never_pairs_with_the_next_month(series):
    write("out.nc", [1.0, 2, 3], ENDS, bounds=(STARTS, ENDS))
    write("obs.nc", [2.0, 3], STARTS[1:])
    assert "'time' of out.nc is the end of its period" in series.error("out.nc")
    with xr.open_dataset("out.nc") as ds:
        assert series.judge(ds.assign_coords(time=ds.time_bnds[:, 0].values)).msd == 0
    write("obs.nc", [1.0, 2, 3], ENDS, bounds=(STARTS, ENDS))
    assert series.judge("out.nc").msd == 0
    write("obs.nc", [1.0, 2, 3], [15.5, 45, 74.5], bounds=(STARTS, ENDS))
    assert series.judge("out.nc").msd == 0
    write("obs.nc", [1.0, 2, 3], ENDS)
    write("out.nc", [1.0, 2, 3], ENDS, bounds=(STARTS, ENDS), cell_methods="time: point")
    assert series.judge("out.nc").msd == 0


@pytest.mark.parametrize("bounded", [False, True])
def test_a_monthly_mean_never_pairs_with_one_day(series, bounded):
    days = np.arange(90.0)
    write("obs.nc", [1.0, 2, 3], STARTS, bounds=(STARTS, ENDS))
    write("out.nc", days, days, bounds=(days, days + 1) if bounded else None)
    assert "a month in obs.nc and for a day in out.nc" in series.error("out.nc")


def test_two_curved_grids_do_not_pair_by_the_numbers_of_their_cells(workspace, case, path):
    lat = np.arange(20.0).reshape(4, 5)
    coords = {"j": range(4), "i": range(5), "latitude": (("j", "i"), lat)}
    measured = xr.DataArray(lat, coords, ("j", "i"), name="y")
    measured.to_netcdf("obs.nc")
    case(keys=["j", "i"])
    other = measured.assign_coords(latitude=measured.latitude + 1)
    assert "other values of 'latitude'" in workspace.error(other)
    with pytest.raises(InputError, match="'latitude' differs"):
        compare(simulated=other, measured=measured)
    for same in (measured.T, measured[::-1], measured[:, ::-1]):
        assert workspace.judge(same + 2).msd == 4
        assert compare(simulated=same + 2, measured=measured).msd == 4


def test_a_mean_stamped_at_midnight_never_pairs_with_the_next_day(series):
    write("out.nc", [1.0, 2, 3], [1.0, 2, 3], bounds=([0.0, 1, 2], [1.0, 2, 3]))
    write("obs.nc", [2.0, 3], [1.0, 2])
    assert "'time' of out.nc is the end of its period" in series.error("out.nc")


def test_two_days_are_enough_to_show_that_the_output_is_not_monthly(series):
    write("obs.nc", [1.0, 2, 3], STARTS, bounds=(STARTS, ENDS))
    write("out.nc", [1.0, 1], [0.0, 1])
    assert "a month in obs.nc and for a day in out.nc" in series.error("out.nc")
