"""What a grid's baseline keeps, and that rows and cells agree about it."""

import numpy as np
import pytest
import xarray as xr

from tests.support import Project, Request, backend_choice, baseline, chart_group, snapshot

DRIFT = {"drift": "5%"}
BACKENDS = {"cells": {}, "rows": {"covariates": ["area"]}}


def find_sample(workspace, output):
    project = Project(workspace.folder / "msd.yaml", workspace.folder)
    judgement = project.check("crop", output, Request()).judgements["y"]
    try:
        return judgement.evidence.difference.sample
    finally:
        judgement.evidence.paired.release()


def test_a_grid_with_drift_keeps_its_values_though_cells_are_quicker(
    workspace, world, case, monkeypatch
):
    monkeypatch.setattr(backend_choice, "MOST_ROWS", 10)
    case(DRIFT)
    workspace.check(world.simulated, accept=True)
    (world.measured + 0.001).to_netcdf("obs.nc")
    assert workspace.rules(world.simulated) == []


def test_a_small_selection_of_a_large_grid_keeps_its_values(workspace, world, case, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_POINTS", 600)
    case(DRIFT)
    workspace.check(world.simulated, {"year(time)": 2001}, accept=True)
    (path,) = workspace.baseline.parent.iterdir()
    assert len(baseline.read_baseline(path).points.table.keys) == 504


@pytest.mark.parametrize("stores", BACKENDS)
@pytest.mark.parametrize("checks", BACKENDS)
def test_either_backend_finds_the_sample_that_either_stored(
    workspace, world, case, large, monkeypatch, stores, checks
):
    monkeypatch.setattr(snapshot, "SAMPLE_SIZE", 200)
    y = DRIFT | {"scale": 2, "transform": "log"}
    case(y, weights="area", **BACKENDS[stores])
    workspace.check(world.simulated / 2, accept=True)
    stored = baseline.read_baseline(workspace.baseline).sample.table
    case(y, weights="area", **BACKENDS[checks])
    sample = find_sample(workspace, world.simulated)

    # A binomial count of 200 has an SD of 13.
    assert len(sample.measured) == len(stored.keys) == pytest.approx(200, abs=50)
    cells = {name: ("point", key.values[key.codes]) for name, key in sample.keys.items()}
    at = world.measured.coords.to_dataset().drop_dims(["time", "lat", "lon"]).assign(cells)
    places = {name: at[name] for name in cells}
    assert sample.old[:, 0] == pytest.approx(world.simulated.sel(places).values)
    assert sample.new == pytest.approx(2 * sample.old)
    assert sample.measured == pytest.approx(world.measured.sel(places).values)
    assert sample.weights == pytest.approx(np.cos(np.radians(at["lat"].values)))


def test_the_sample_does_not_depend_on_chunks_or_order(workspace, world, case, large, monkeypatch):
    monkeypatch.setattr(snapshot, "SAMPLE_SIZE", 200)
    case(DRIFT)
    workspace.check(world.simulated, accept=True)
    values = workspace.baseline.with_suffix(".parquet")
    before = values.read_bytes()
    workspace.baseline.unlink()
    backwards = {"lat": slice(None, None, -1)}
    world.measured.isel(backwards).transpose("lon", "time", "lat").to_netcdf("obs.nc")
    workspace.check(world.simulated.chunk(time=5), accept=True)
    assert values.read_bytes() == before


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_output_that_breaks_where_nothing_is_measured_fails(
    workspace, world, case, large, backend
):
    case(DRIFT, **BACKENDS[backend])
    workspace.check(world.simulated, accept=True)
    (failure,) = workspace.judge(world.simulated.where(world.measured.notnull())).failures
    assert failure.rule == "not_finite"
    assert "in 144 of its 1,152 " in failure.text


@pytest.mark.parametrize("backend", BACKENDS)
class TestCalibrationIsCheckedForTheWholeCase:
    @pytest.fixture(autouse=True)
    def _z_is_measured_in_2002(self, world, case, large):
        z = world.measured.where(world.measured.time.dt.year == 2002)
        world.measured.to_dataset().assign(z=z, area=world.area).to_netcdf("obs.nc")
        self.output = world.simulated.to_dataset().assign(z=world.simulated)
        self.variables = {name: {"limits": {"max_rmsd": 2}} for name in "yz"}

    def test_one_variable_may_have_no_fitted_point(self, workspace, case, backend):
        case(variables=self.variables, calibration={"year(time)": 2001}, **BACKENDS[backend])
        assert workspace.check(self.output).passed

    @pytest.mark.parametrize("where", [None, {"year(time)": 2002}])
    @pytest.mark.parametrize(("south", "word"), [(0, "all"), (80, "none")])
    def test_it_must_select_a_part(self, workspace, case, backend, where, south, word):
        case(variables=self.variables, calibration={"lat": {"from": south}}, **BACKENDS[backend])
        error = workspace.error(self.output, where=where)
        assert f"it selects {word} of the measurements. It must name some" in error


def test_a_region_of_a_large_grid_has_its_old_and_new_errors_through_time(
    workspace, world, case, large
):
    case(DRIFT, groups=["region"], weights="area")
    workspace.check(world.measured.fillna(280) + 0.5, accept=True)
    errors = 0.5 + 1.5 * (world.region == 2) * (world.measured.time.dt.year == 2002)
    variable = workspace.judge((world.measured.fillna(280) + errors).rename("y"), html="out.html")

    baseline_line, now, _ = chart_group(variable, "region=2").layers
    assert baseline_line.y == pytest.approx(0.5)
    assert (now.y[0], now.y[-1]) == pytest.approx((0.5, 2))
    assert chart_group(variable, "region=1").layers[1].y == pytest.approx(0.5)
    assert "region=2" in variable.drift.cause.text
    assert "<figcaption>region=2<" in (workspace.folder / "out.html").read_text("utf-8")


def test_a_change_by_month_is_explained_in_a_calendar_of_360_days(workspace, case, large):
    days = xr.date_range("2001-01-01", periods=360, calendar="360_day")
    coords = {"time": days, "lat": [1.0, 2.0], "lon": [1.0, 2.0]}
    measured = xr.DataArray(np.arange(1440.0).reshape(360, 2, 2) % 7, coords, name="y")
    measured.to_netcdf("obs.nc")
    case(DRIFT, groups=["month(time)"])
    workspace.check(measured + 0.5, accept=True)
    output = measured + 0.5 + (measured.time.dt.month == 2)
    variable = workspace.judge(output.rename("y"), html="out.html")
    assert variable.drift.change == pytest.approx((2.25 + 11 * 0.25) / 12 / 0.25 - 1)
    assert "month=2" in variable.drift.cause.text
