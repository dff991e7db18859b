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
