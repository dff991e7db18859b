"""The same data give the same answer as arrays, as rows, as streamed rows and as cells."""

import itertools
import warnings

import numpy as np
import pytest
import xarray as xr

from pytest_msd import InputError, compare
from tests.support import (
    Evaluation,
    Project,
    Request,
    backend_choice,
    baseline,
    blocks,
    chunks,
    files,
)

with warnings.catch_warnings(action="ignore"):
    # Some builds warn of numpy's ABI on import, which the tests' filter would make an error.
    pytest.importorskip("netCDF4")

ROUTES = ["rows", "streamed", "grid as rows", "cells"]
FROM_SUMS = ["n", "msd", "sb", "sdsd", "lcs", "bias", "mae", "r", "nse", "kge", "willmott_d"]


class Data:
    """A random grid with gaps, regions and weights, and an output in another order."""

    def __init__(self, seed):
        rng = self.rng = np.random.default_rng(seed)
        shape = rng.integers(4, 8, 3)
        coords = {
            "time": np.datetime64("2001-12-29", "ns") + np.arange(shape[0]).astype("m8[D]"),
            "lat": 40 + np.arange(shape[1]) / 4,
            "lon": np.arange(shape[2]) - 2.0,
        }
        size = 10.0 ** rng.integers(-3, 4)
        self.truth = xr.DataArray(size * rng.normal(5, 1, shape), coords, name="y")
        self.error = self.truth.copy(data=size * rng.normal(0.2, 0.5, shape))
        self.measured = self.truth.where(rng.random(shape) > 0.2)
        self.region = xr.where(self.truth.lon < 0, 1, 2) * xr.ones_like(self.truth.lat, int)
        self.area = self.region.copy(data=rng.uniform(0.5, 2, self.region.shape))
        self.is_weighted = seed % 2 == 1

    def output(self, west=1.0, east=1.0):
        """Return an output whose errors are multiplied by a factor in each region."""
        output = self.truth + self.error * xr.where(self.region == 1, west, east)
        return output.rename("y").sortby("lat", ascending=False).transpose("lon", "time", "lat")

    def expected(self, output, region=None):
        """Return MSD and bias from their definitions."""
        errors = output - self.measured
        if region:
            errors = errors.where(self.region == region)
        weights = self.area if self.is_weighted else xr.ones_like(self.area)
        return [float((errors**2).weighted(weights).mean()), float(errors.weighted(weights).mean())]

    def shuffled(self, grid):
        frame = grid.to_dataframe().reset_index().dropna(subset="y")
        return frame.iloc[self.rng.permutation(len(frame))]


@pytest.fixture
def send(workspace, monkeypatch):
    """Return a function that lays out the data for a route, and returns the output to check."""
    numbers = itertools.count()

    def lay_out(data, route, output, rules):
        # A new name each time keeps a file from being taken for one that was read before.
        name = next(numbers)
        measured = data.measured.to_dataset().assign(region=data.region, area=data.area)
        if route in ("rows", "streamed"):
            source = f"obs{name}.csv"
            data.shuffled(measured).to_csv(source, index=False)
        else:
            source = f"obs{name}.nc"
            measured.to_netcdf(source)
        keys = {"keys": ["time", "lat", "lon"], "groups": ["region", "year(time)"]}
        if data.is_weighted:
            keys["weights"] = "area"
        workspace.define(y=rules, **keys)
        config = workspace.folder / "msd.yaml"
        config.write_text(config.read_text().replace("obs.csv", source))

        monkeypatch.setattr(files, "HELD_BYTES", 500 if route == "streamed" else 10**8)
        if route == "cells":
            return output
        frame = data.shuffled(output)
        if route == "streamed":
            frame.to_csv(f"out{name}.csv", index=False)
            return f"out{name}.csv"
        return frame

    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(chunks, "PIECE", 50)
    return lay_out


@pytest.fixture
def large(monkeypatch):
    """Take any grid for a large one, which is scored as cells if both sides are grids."""
    monkeypatch.setattr(baseline, "MOST_POINTS", 10)
    monkeypatch.setattr(backend_choice, "MOST_ROWS", 10)


@pytest.mark.parametrize("seed", range(6))
def test_every_route_gives_the_statistics_and_verdict_of_arrays(workspace, send, large, seed):
    data = Data(seed)
    output = data.output(west=2)
    arrays = compare(
        simulated=output,
        measured=data.measured,
        by=data.region,
        weights=data.area if data.is_weighted else None,
    )
    assert [arrays.msd, arrays.bias] == pytest.approx(data.expected(output))
    between = (data.expected(output, 1)[0] * data.expected(output, 2)[0]) ** 0.5
    rules = {"limits": {"min_n": 1}, "group_limits": {"region=1": {"max_msd": between}}}
    rules["group_limits"]["region=2"] = {"max_msd": between}

    for route in ROUTES:
        result = workspace.judge(send(data, route, output, rules))
        groups = {group.label: group.statistics for group in result.groups}
        for name in FROM_SUMS:
            assert result.statistics[name] == pytest.approx(getattr(arrays, name), rel=1e-9)
            assert groups["region=2"][name] == pytest.approx(
                getattr(arrays.groups[2], name), rel=1e-9
            )
        assert [(failure.rule, failure.group) for failure in result.failures] == [
            ("max_msd", "region=1")
        ]


@pytest.mark.parametrize("keeps_values", [True, False])
@pytest.mark.parametrize(("seed", "first"), list(enumerate(ROUTES)))
def test_what_one_route_accepts_every_route_judges_alike(
    workspace, send, request, seed, first, keeps_values
):
    if not keeps_values:
        request.getfixturevalue("large")
    data = Data(seed)
    rules = {"drift": "5%"}
    assert workspace.rules(send(data, first, data.output(), rules), accept=True) == []
    # Even a grid that would be scored as cells must be held to a baseline with values.
    request.getfixturevalue("large")
    worse = data.output(west=3)
    change = data.expected(worse)[0] / data.expected(data.output())[0] - 1

    for route in ROUTES:
        same = workspace.judge(send(data, route, data.output(), rules))
        assert same.failures == [], route
        assert same.drift.status == "unchanged"
        result = workspace.judge(send(data, route, worse, rules))
        assert result.drift.change == pytest.approx(change, rel=1e-6)
        failed = {failure.group for failure in result.failures}
        assert {None, "region=1"} <= failed
        assert "region=2" not in failed


@pytest.mark.parametrize("route", ROUTES)
def test_a_limit_on_a_median_is_judged_by_every_route(workspace, send, large, route):
    data = Data(0)
    errors = abs(data.output() - data.measured)
    rules = {"limits": {"max_mdae": 0}, "group_limits": {"region=2": {"max_mdae": 0}}}
    result = workspace.check(send(data, route, data.output(), rules))["y"]
    assert [limit.value for limit in result.limits] == pytest.approx(
        [float(errors.median()), float(errors.where(data.region == 2).median())]
    )
    assert [failure.rule for failure in result.failures] == ["max_mdae", "max_mdae"]


def test_a_large_grid_that_was_written_again_still_tells_what_was_judged(workspace, send, large):
    data = Data(0)
    send(data, "cells", data.output(), {"limits": {"min_n": 1}}).to_netcdf("out.nc")
    project = Project(workspace.folder / "msd.yaml", workspace.folder)
    result = Evaluation(project.check("crop", "out.nc", Request()))["y"]
    data.output(west=5).to_netcdf("out.nc")

    assert result.groups["region=1"].msd == pytest.approx(data.expected(data.output(), 1)[0])
    assert "crop/y passes" in repr(result)
    with pytest.raises(InputError, match="changed since"):
        _ = result.willmott_d


def test_the_median_of_a_large_grid_says_how_to_get_it(workspace, send, large):
    data = Data(0)
    output = send(data, "cells", data.output(), {"limits": {"min_n": 1}})
    project = Project(workspace.folder / "msd.yaml", workspace.folder)
    with pytest.raises(InputError, match="Put a limit on it"):
        _ = Evaluation(project.check("crop", output, Request()))["y"].mdae
