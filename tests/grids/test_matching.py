"""Coordinates that nearly match, and faults that a large grid must not sum over."""

import numpy as np
import pytest
import xarray as xr

from pytest_msd import InputError, compare

HOURS = np.datetime64("2020-01-01", "ns") + np.timedelta64(6, "h") * np.arange(4)


def line(values, **coords):
    return xr.DataArray(np.array(values, float), coords, list(coords))


@pytest.mark.parametrize(
    ("measured", "simulated"),
    [([100, 101], [100, 101.001]), ([100, 100.001], [100, 100.00102])],
    ids=["beyond float32's rounding", "beyond a hundredth of the spacing"],
)
def test_a_coordinate_that_is_only_near_does_not_pair(measured, simulated):
    with pytest.raises(InputError, match="has no lon="):
        compare(simulated=line([1, 2], lon=simulated), measured=line([1, 2], lon=measured))


def test_hours_pair_with_hours():
    found = compare(simulated=line([5, 4, 3, 2], t=HOURS[::-1]), measured=line(range(4), t=HOURS))
    assert (found.n, found.msd) == (4, 4)


def test_a_coordinate_that_is_measured_twice_is_named():
    with pytest.raises(InputError, match="lon=7 is measured twice"):
        compare(simulated=line([1, 2], lon=[5, 7]), measured=line([1, 2, 3], lon=[5, 7, 7]))


def test_a_grid_may_leave_cells_out_by_a_mask_of_the_output(workspace, world, case, path):
    world.simulated.to_dataset().assign(region=world.region).to_netcdf("out.nc")
    case(simulated={"path": "out.nc", "where": {"region": 2}}, min_matched="1%")
    assert world.agrees(workspace.judge(None).statistics, world.region == 2)


def test_weights_may_come_from_the_output(workspace, world, case, path):
    case(weights="depth")
    output = world.simulated.to_dataset().assign(depth=1 + world.area**9)
    assert world.agrees(workspace.judge(output).statistics, weights=output.depth)


@pytest.mark.parametrize("side", ["measured", "simulated"])
def test_a_value_outside_the_domain_is_blamed_on_its_own_side(workspace, world, request, side):
    request.getfixturevalue("large")
    getattr(world, side)[3, 4, 5] = -1
    request.getfixturevalue("case")({"transform": "log", "limits": {"max_msd": 9}})
    (failure,) = workspace.judge(world.simulated).failures
    assert (failure.rule, f"1 {side} value" in failure.text) == ("domain", True)


def test_the_worst_cells_of_a_grid_are_different_ones(workspace, world, case, large):
    case({"limits": {"max_msd": 0.1}})
    world.simulated[0, 4, :3] = world.measured[0, 4, :3] + [70, 90, 80]
    points = workspace.judge(world.simulated).worst_points
    assert [p.simulated - p.measured for p in points[:3]] == pytest.approx([90, 80, 70])


def test_measurements_that_change_places_in_a_large_grid_are_noticed(workspace, world, case, large):
    case({"drift": "5%"})
    workspace.check(world.simulated, accept=True)
    world.measured[0, 4, :2] = world.measured.values[0, 4, 1::-1].copy()
    world.measured.to_netcdf("obs.nc")
    assert workspace.rules(world.simulated) == ["settings"]


def test_large_coordinates_a_third_apart_do_not_pair():
    northing = np.array([5e6, 5e6 + 1000])
    with pytest.raises(InputError, match="has no y=5000000"):
        compare(simulated=line([1, 2], y=northing + 1 / 3), measured=line([1, 2], y=northing))


def test_numbers_pair_with_their_text_among_other_labels(workspace, case, path):
    measured = line([1, 2], depth=[0.5, 2.0]).rename("y")
    simulated = line([9, 5, 4], depth=["top", "2", "0.5"]).rename("y")
    assert compare(simulated=simulated, measured=measured).msd == 9
    measured.to_netcdf("obs.nc")
    case(keys=["depth"])
    assert workspace.judge(simulated).msd == 9


def test_numbers_for_times_are_answered_with_the_first_of_them():
    with pytest.raises(InputError, match=r"has no t=2020-01-01.*its first is 7"):
        compare(simulated=line(range(4), t=[7, 8, 9, 10]), measured=line(range(4), t=HOURS))


@pytest.mark.parametrize(
    ("times", "advice"), [(HOURS[[0, 0]], "Keep one of them"), (HOURS[:2], "one value a day")]
)
def test_a_repeated_day_is_told_from_the_hours_of_one(times, advice):
    with pytest.raises(InputError, match=advice):
        compare(simulated=line([1, 2], t=times), measured=line([1], t=HOURS[:1]))


def test_sums_that_overflow_are_refused():
    measured = line([1e149, -1e149], lon=[1, 2])
    with pytest.raises(InputError, match="too large"):
        compare(simulated=-measured, measured=measured, weights=abs(measured))


def test_a_group_of_one_cell_is_scored():
    measured, by = line([0, 0, 0], lon=[1, 2, 3]), line([1, 1, 2], lon=[1, 2, 3]).astype(int)
    found = compare(simulated=line([1, 3, 5], lon=[1, 2, 3]), measured=measured, by=by)
    assert [(group.n, group.bias) for group in found.groups.values()] == [(2, 2), (1, 5)]


def test_a_key_that_the_output_lacks_is_named(workspace, world, case, path):
    case()
    assert "'lon'" in workspace.error(world.simulated.rename(lon="easting"))


def test_a_mask_of_the_output_that_leaves_no_cell_is_refused(workspace, world, case, large):
    world.simulated.to_netcdf("out.nc")
    case(simulated={"path": "out.nc", "where": {"lat": {"from": 80}}})
    assert "it selects no cell" in workspace.error(None)


def test_variables_of_different_dimensions_cannot_share_a_case(workspace, world, case, path):
    limits = {"limits": {"max_msd": 9}}
    case(variables={"y": limits, "area": limits})
    output = world.simulated.to_dataset().assign(area=world.area)
    assert "'area' has the dimensions (lat" in workspace.error(output)


@pytest.mark.parametrize("month", [0, 11, 23])
@pytest.mark.parametrize("value", [199, 401])
def test_one_unrealistic_cell_fails_a_large_grid(workspace, world, case, large, month, value):
    case({"realism": {"min": 200, "max": 400}, "limits": {"max_msd": 9}})
    world.simulated[month, 0, 0] = value
    assert workspace.rules(world.simulated) == ["realism"]


def test_a_measured_axis_with_no_values_is_refused(workspace, case):
    line([1], depth=[np.nan]).rename("y").to_netcdf("obs.nc")
    case(keys=["depth"])
    error = workspace.error(line([1], depth=[0.5]).rename("y"))
    assert "'depth'" in error
    assert "empty" in error


def test_a_coordinate_just_within_a_hundredth_of_the_spacing_pairs():
    measured = line([1, 2], lon=[100, 100.001])
    assert compare(simulated=line([1, 4], lon=[100, 100.00100995]), measured=measured).msd == 2


def curved():
    lat = (("j", "i"), 60 + np.arange(20).reshape(4, 5) / 3)
    return xr.DataArray(np.arange(20.0).reshape(4, 5), {"lat": lat}, ("j", "i"), name="y")


def test_the_latitudes_of_a_curved_grid_may_be_in_single_precision():
    measured = curved()
    simulated = (measured + 2).assign_coords(lat=measured.lat.astype("f4"))
    assert compare(simulated=simulated, measured=measured).msd == 4


@pytest.mark.parametrize("kind", ["i4", "u2"])
def test_curved_grids_that_are_numbered_alike_must_lie_alike(workspace, case, path, kind):
    measured = curved().assign_coords(j=np.arange(4), i=np.arange(5))
    measured.to_netcdf("obs.nc")
    case(keys=["j", "i"])
    output = measured.assign_coords(j=np.arange(4, dtype=kind), i=np.arange(5, dtype=kind)) + 2
    assert workspace.judge(output).msd == 4
    assert "other values of 'lat'" in workspace.error(output.assign_coords(lat=output.lat + 1))
