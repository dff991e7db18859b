import numpy as np
import pytest
import xarray as xr

from tests.support import Evaluation, Project, Request, backend_choice, baseline, grid_tables, main

DRIFT = {"drift": "5%"}


def turned(grid):
    grid = grid.assign_coords(lat=grid.lat.astype("f4"), lon=grid.lon.astype("f4"))
    return grid.isel(lat=slice(None, None, -1)).transpose("lon", "lat", "time")


def test_a_case_scores_weighted_groups_of_every_kind(workspace, world, case, path):
    bins = {"bin": "lat", "edges": [41]}
    case(groups=["region", ["season(time)", "year(time)"], bins], weights="area")
    turned(world.simulated).convert_calendar("noleap").to_netcdf("out.nc")
    result = workspace.judge("out.nc")
    groups, time = {g.label: g.statistics for g in result.groups}, world.measured.time.dt
    assert (result.unit, len(groups)) == ("K", 4 + 8 + 2)
    assert world.agrees(result.statistics, weights=world.area)
    for label, kept in {
        "region=2": world.region == 2,
        "region=(empty)": world.region.isnull(),
        "season=MAM,year=2002": (time.season == "MAM") & (time.year == 2002),
        "lat>=41": world.measured.lat >= 41,
    }.items():
        assert world.agrees(groups[label], kept, world.area)
    assert result.plot.n == 1008


def test_where_scale_and_transform_apply(workspace, world, case, path):
    case({"scale": 1000, "transform": "sqrt", "limits": {"max_msd": 9}})
    where = {"year(time)": 2002, "region": [1, 3], "lon": {"from": -0.25}}
    result = workspace.judge(world.simulated.chunk(time=9) / 1000, where=where)
    y = world.measured
    world.simulated, world.measured = np.sqrt(world.simulated), np.sqrt(y)
    kept = (y.time.dt.year == 2002) & world.region.isin([1, 3]) & (y.lon > -0.25)
    assert result.statistics["msd"] == pytest.approx(world.expected(kept)["msd"], rel=1e-10)
    assert "has no row where year(time) is '1999'" in workspace.error(y, where={"year(time)": 1999})


def test_an_offset_converts_stated_units(workspace, world, case, path):
    celsius = (world.simulated - 273.15).assign_attrs(units="degC")
    case()
    assert "'offset: 273.15'" in workspace.error(celsius)
    case({"offset": 273.15, "realism": {"min": float(world.simulated.min()) - 1}})
    result = workspace.judge(celsius)
    assert (result.passed, result.msd) == (True, pytest.approx(world.expected()["msd"]))


@pytest.mark.parametrize("keys", [{}, {"calibration": {"region": 1}, "weights": "area"}])
def test_limits_over_groups_see_one_without_output(workspace, world, case, path, keys):
    limits = {"year(time)": {"median": {"max_msd": 99}, "each": {"max_msd": 99}}}
    case({"group_limits": limits}, groups=["year(time)"], min_matched="10%", **keys)
    median, first, second = workspace.judge(world.simulated).limits
    assert median.value == pytest.approx((first.value + second.value) / 2)
    result = workspace.judge(world.simulated.sel(time="2001"))
    assert [failure.group for failure in result.failures] == ["median year", "year=2002"]


def test_limits_judge_the_points_that_were_not_fitted(workspace, world, case, path):
    case(calibration={"year(time)": 2001}, groups=["region"])
    world.simulated[0, 3, 3] += 40
    world.simulated[20, 3, 6] += 20
    result, later = workspace.judge(world.simulated), world.measured.time.dt.year == 2002
    assert world.agrees(result.statistics, later)
    assert world.agrees(result.calibration, ~later)
    assert world.agrees(result.groups[1].statistics, later & (world.region == 1))
    assert result.optimism == pytest.approx(result.msd / result.calibration["msd"])
    assert result.worst_points[0].key == "2002-09-01, lat=41, lon=0.2"
    assert "were used for calibration" in workspace.error(
        world.simulated, where={"year(time)": 2001}
    )


def test_group_limits_are_checked_against_the_whole_case(workspace, world, case, path):
    limits = {"each": {"min_willmott_d": 0.5}, "year=2002": {"max_rmsd": 0.1}}
    case({"group_limits": limits}, groups=["year(time)"])
    assert workspace.rules(world.simulated) == ["max_rmsd"]
    assert workspace.rules(world.simulated, where={"year(time)": 2001}) == []
    case({"group_limits": {"year=2020": {"max_rmsd": 9}}}, groups=["year(time)"])
    assert "is no group" in workspace.error(world.simulated)


def test_min_matched_excuses_absent_cells_but_no_nan(workspace, world, case, path):
    short = world.simulated.isel(time=slice(23))
    case()
    (failure,) = workspace.judge(short).failures
    assert failure.text.startswith("42 of 1008 have no")
    assert "2002-11-01" in failure.text
    case(min_matched="95%")
    result = workspace.judge(short)
    assert (result.passed, result.counts.matched) == (True, 966)
    assert world.agrees(result.statistics, world.measured.time <= short.time[-1])
    short[3, 3, 4] = np.nan
    (failure,) = workspace.judge(short).failures
    assert failure.text.endswith("at 1 of 1008 measured points, such as 2001-04-01, lat=41, lon=0")
    assert workspace.rules(short.assign_coords(lat=short.lat + 0.1)) == ["unmatched"]


def test_domain_realism_and_weights_are_enforced(workspace, world, case, path):
    case({"transform": "log", "realism": {"min": 0}, "limits": {"max_msd": 9}})
    assert workspace.rules(world.simulated) == []
    world.simulated[0, 0, 0] = -2
    assert "-2 at 2001-01-01, lat=40, lon=-0.4" in workspace.judge(world.simulated).failures[0].text
    world.simulated[0, 3, 4] = -1
    assert workspace.rules(world.simulated) == ["domain", "realism"]
    case({"regression_test": {"alpha": 0.05}, "realism": {"increasing": "time"}})
    assert workspace.rules(world.simulated) == ["regression_test", "realism"]
    case(weights="lon")
    assert "'lon' is -0.1 at 2001-01-01, lat=40, lon=-0.1" in workspace.error(world.simulated)


def test_the_output_can_be_selected_from(workspace, world, case, path):
    output = xr.concat([world.simulated * 0, world.simulated], "depth").assign_coords(depth=[0, 5])
    case(simulated={"where": {"depth": 5}})
    assert world.agrees(workspace.judge(output).statistics)
    case()
    assert "two rows" in workspace.error(output)


def test_drift_ratchets(workspace, world, case, path):
    case(DRIFT, groups=["region"], weights="area")
    output, truth = world.simulated, world.measured.fillna(0)
    assert workspace.rules(output) == ["no_baseline"]
    assert workspace.rules(output, record="v1") == []
    assert (b"too many to keep" in workspace.baseline.read_bytes()) == (path == "summary")
    stored = workspace.stored()
    assert workspace.rules(turned(output).chunk(lon=3), accept=True) == []
    assert workspace.stored() == stored
    failures = workspace.judge(output + (world.region == 2).values).failures
    assert [(f.rule, f.group) for f in failures] == [("drift", None), ("drift", "region=2")]
    assert workspace.judge((output + truth) / 2, accept=True).accepted == "improved: MSD -75.0%"
    assert "drift" in workspace.rules(output)


def test_the_fingerprint_follows_the_measurements_and_not_their_layout(
    workspace, world, case, large
):
    case(DRIFT)
    workspace.check(world.simulated, accept=True)
    encoding = {"y": {"chunksizes": (3, 2, 5), "zlib": True}}
    y = world.measured
    y[:, ::-1].transpose("lon", "lat", "time").to_netcdf("obs.nc", encoding=encoding)
    assert workspace.judge(world.simulated).drift.status == "unchanged"
    swapped, nudged = y.copy(), y.copy()
    swapped[0, 3, 4], swapped[0, 4, 3] = y[0, 4, 3].item(), y[0, 3, 4].item()
    nudged[5, 5, 5] += 1e-12
    for changed, rule in ((swapped, "settings"), (nudged, "settings"), (y[1:], "lost_points")):
        changed.to_netcdf("obs.nc")
        assert workspace.rules(world.simulated) == [rule]


def test_require_all_counts_the_cells_that_where_leaves(workspace, world, case, path):
    case()

    def errors(*selections):
        session = workspace.session(require_all=True)
        for where in selections:
            session.add(workspace.outcome(session, world.simulated, where))
        return session.finish().errors

    assert errors({"year(time)": 2001}, {"year(time)": 2002, "lat": {"to": 41.1}}) == [
        "No check covers 192 of the 1008 measured points of crop, such as 2002-01-01, "
        "lat=41.3333333333333, lon=-0.4."
    ]
    assert errors({"region": 1}, {"region": {"not": 1}}) == []


def test_what_sums_cannot_do_is_done_on_rows_up_to_a_limit(
    workspace, world, case, large, monkeypatch
):
    case(aggregate={"by": ["year(time)"], "how": "mean"})
    errors = (world.simulated - world.measured).groupby("time.year").mean(...)
    assert workspace.judge(world.simulated).msd == pytest.approx(float((errors**2).mean()))
    monkeypatch.setattr(backend_choice, "MOST_FLAT", 1000)
    assert "it uses 'aggregate', so obs.nc must be read as rows" in workspace.error(world.simulated)


def test_a_rule_that_needs_points_reads_a_large_grid_as_rows(
    workspace, world, case, large, monkeypatch
):
    case({"f_test": "on", "measurement_error": 100})
    assert workspace.rules(world.simulated) == []
    monkeypatch.setattr(backend_choice, "MOST_FLAT", 1000)
    assert "it uses 'f_test', so obs.nc must be read as rows" in workspace.error(world.simulated)


def test_every_day_of_a_360_day_year_is_scored(workspace, case):
    times = xr.date_range("2001-01-01", periods=90, calendar="360_day", use_cftime=True)
    measured = xr.DataArray(np.arange(90.0), {"time": times}, name="y")
    measured.to_netcdf("obs.nc")
    case(keys=["time"], groups=["month(time)"])
    result = workspace.judge(measured + 3 * (measured == 59))
    assert [group.statistics["bias"] for group in result.groups] == pytest.approx([0, 0.1, 0])
    assert result.worst_points[0].key == "time=2001-02-30"


def test_a_dimension_without_a_coordinate_needs_the_same_grid(workspace, case, path):
    lat = (("j", "i"), np.arange(20.0).reshape(4, 5))
    measured = xr.DataArray(np.arange(20.0).reshape(4, 5), {"lat": lat}, ("j", "i"), name="y")
    measured.to_netcdf("obs.nc")
    case(keys=["j", "i"])
    assert workspace.judge(measured.T + 2).msd == 4
    assert "other values of 'lat'" in workspace.error(measured[::-1])
    assert "has length 4" in workspace.error(measured.pad(j=1))


def test_stations_in_netcdf_meet_a_csv_in_batches(workspace, monkeypatch):
    monkeypatch.setattr(grid_tables, "BATCH_ROWS", 50)
    times = xr.date_range("2001-01-01 12:00", periods=90, calendar="360_day", use_cftime=True)
    flow = (("site", "time"), np.arange(270.0).reshape(3, 90), {"units": "m3 s-1"})
    soil = (("time", "depth", "site"), np.zeros((90, 2, 3)))
    names = ("site", np.array([b"Aire", b"Don", b"Ouse"]))
    xr.Dataset({"y": flow, "soil": soil}, {"time": times, "gauge": names}).to_netcdf("out.nc")
    workspace.define(
        "gauge,date,y\nOuse,2001-03-01,242\ndon,2001-02-28,145\n",
        keys=["gauge", "date"],
        simulated={"path": "out.nc", "rename": {"time": "date"}},
    )
    result = workspace.judge(None)
    assert (result.n, result.msd, result.bias, result.unit) == (2, 4, 0, "m3 s-1")


def test_the_command_line_explains_a_large_grid(world, case, large, capsys):
    case(DRIFT, groups=["region"], simulated="out.nc")
    world.simulated.to_netcdf("out.nc")
    assert main(["check", "--accept"]) == 0
    (world.simulated + 1).to_netcdf("out.nc")
    assert main(["check", "--html=report.html"]) == 1
    printed = capsys.readouterr().out
    for words in ("is less accurate", "the output is 1 K higher", "Worst point"):
        assert words in " ".join(printed.split())


def test_a_file_for_each_year_makes_one_grid(workspace, world, case, path, monkeypatch):
    case(simulated="out_*.nc")
    world.simulated[12:].to_netcdf("out_a.nc")
    world.simulated[:12].convert_calendar("standard").to_netcdf("out_b.nc")
    shuffled = np.random.default_rng(0).permutation(24)
    world.measured[shuffled].to_netcdf("obs.nc")
    monkeypatch.setattr(backend_choice, "MOST_FLAT", 0)
    assert world.agrees(workspace.judge(None).statistics)
    world.simulated[11:].to_netcdf("out_a.nc")
    assert "2001-12-01" in workspace.error(None)


@pytest.mark.parametrize("side", ["measured", "simulated"])
def test_land_fraction_leaves_the_sea_out(workspace, world, case, path, side):
    land = world.area.where(world.region != 2, 0)
    case(DRIFT, weights="land", groups=["region"])
    output = world.simulated.where(land > 0).to_dataset()
    if side == "measured":
        land.rename("land").to_netcdf("obs.nc", mode="a")
    else:
        output["land"] = land
    result = workspace.judge(turned(output), accept=True)
    assert result.passed
    assert world.agrees(result.statistics, land > 0, land)
    assert result.counts.points == result.n
    assert [g.label for g in result.groups] == ["region=(empty)", "region=1", "region=3"]
    assert "unmatched" in workspace.rules(output.isel(lat=slice(1, None)))
    assert "'land' is 0 wherever y is measured" in workspace.error(output, where={"region": 2})


def test_evaluate_gives_willmotts_index_of_a_large_grid(workspace, world, case, large):
    case()
    project = Project(workspace.folder / "msd.yaml", workspace.folder)

    found = Evaluation(project.check("crop", world.simulated, Request()))["y"]
    assert found.willmott_d == pytest.approx(world.expected()["willmott_d"])
    assert world.agrees(found.statistics)


@pytest.mark.parametrize(("most", "rows"), [(1008, 1008), (1007, None)])
def test_only_measured_cells_count_towards_the_size_of_a_baseline(
    workspace, world, case, monkeypatch, most, rows
):
    monkeypatch.setattr(baseline, "MOST_POINTS", most)
    case(DRIFT)
    assert workspace.rules(world.simulated, accept=True) == []
    points = baseline.read_baseline(workspace.baseline).points
    assert (points and len(points.table.keys)) == rows


def test_the_groups_of_a_baseline_include_the_fitted_points(workspace, world, case, large):
    case(DRIFT, calibration={"year(time)": 2001}, groups=["region"])
    workspace.check(world.simulated, accept=True)
    stored = baseline.read_baseline(workspace.baseline).groups["region=1"]
    expected = world.expected(world.region == 1)
    assert (stored["n"], stored["msd"]) == pytest.approx((expected["n"], expected["msd"]))


def test_months_with_no_measurement_add_nothing_to_their_year(workspace, world, case, large):
    world.measured[:9] = np.nan
    world.measured.to_netcdf("obs.nc")
    case(DRIFT, groups=["year(time)"])
    workspace.check(world.simulated, accept=True)
    stored = baseline.read_baseline(workspace.baseline).groups["year=2001"]
    expected = world.expected(world.measured.time.dt.year == 2001)
    assert (stored["n"], stored["msd"]) == pytest.approx((expected["n"], expected["msd"]))


def test_a_dimension_of_one_needs_no_key_and_no_rows(workspace, world, case, large, monkeypatch):
    monkeypatch.setattr(backend_choice, "MOST_FLAT", 0)
    case()
    assert world.agrees(workspace.judge(world.simulated.expand_dims(height=[2])).statistics)


def test_a_large_grid_of_dates_is_scored_in_days(workspace, case, large):
    days = np.datetime64("2001-05-01", "ns") + np.timedelta64(1, "D") * np.arange(200)
    measured = xr.DataArray(days, {"cell": np.arange(200)}, name="y")
    measured.to_netcdf("obs.nc")
    case(keys=["cell"])
    result = workspace.judge(measured + np.timedelta64(3, "D").astype("m8[ns]"))
    assert (result.dated, result.bias, result.msd) == (True, 3, 9)


def test_30_february_is_not_read_as_rows(workspace, case):
    times = xr.date_range("2001-01-01", periods=90, calendar="360_day", use_cftime=True)
    measured = xr.DataArray(np.ones((90, 2)), {"time": times, "site": [1, 2]}, name="y")
    measured.to_netcdf("obs.nc")
    case(keys=["time", "site"], aggregate={"by": "site"})
    assert "cannot hold its dates, such as 30 February" in workspace.error(measured)


def test_the_fingerprint_of_a_large_grid_is_that_of_format_1(workspace, case, large):
    # Users have this stored. With any other, each of their baselines would fail as changed.
    coords = {"lat": np.arange(20) / 4, "site": np.arange(10)}
    measured = xr.DataArray(np.arange(200.0).reshape(20, 10), coords, name="y")
    measured.to_netcdf("obs.nc")
    case(DRIFT, keys=["lat", "site"])
    workspace.check(measured + 1, accept=True)
    assert baseline.read_baseline(workspace.baseline).measurements == "7f5840ee19d8e3d8"


def test_a_group_that_the_output_gives_no_weight_is_not_one_that_it_lacks(
    workspace, world, case, path
):
    limits = {"group_limits": {"each": {"max_msd": 99}}}
    case(limits, groups=["lat"], weights="land", min_matched="50%")
    lat = world.simulated.lat
    output = world.simulated.to_dataset().assign(land=(lat != lat[1]) * 1.0)
    failures = workspace.judge(output.isel(lat=[0, 1, 3, 4, 5])).failures
    assert ["lat=40.66" in failure.text for failure in failures] == [True]
