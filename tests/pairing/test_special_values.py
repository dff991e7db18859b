"""Directions, detection limits, and dates that count from an origin or never come."""

import numpy as np
import pytest
from scipy.stats import circmean

import pytest_msd

ANY = {"limits": {"max_msd": 1e99}}
DRIFT = {"drift": "5%"}
WIND = {"day": range(1, 9), "y": [359, 2, 355, 10, 350, 1, 358, 5]}
SO2 = {"day": [1, 2, 3, 4], "y": ["<0.5", "1.2", "< 0.5", ">10"]}
FLOWERING = {"day": [1, 2, 3, 4], "y": ["1982-03-01", "1990-03-11", "1995-03-21", "2002-03-31"]}
REVERSED = FLOWERING | {"y": ["1982-03-31", "1990-03-21", "1995-03-11", "2002-03-01"]}


def test_errors_of_direction_go_the_short_way_round(workspace):
    workspace.define(WIND, {"wrap": 360, **ANY}, groups=[{"bin": "day", "edges": [5]}])
    result = workspace.judge(WIND | {"y": [1, 358, 2, 5, 355, 357, 3, 359]}, html="report.html")
    errors = np.array([2, -4, 7, -5, 5, -4, 5, -6])
    assert (result.msd, result.bias) == (np.mean(errors**2), errors.mean())
    assert np.isnan([result.nse, result.r, result.groups[0].statistics["sdsd"]]).all()
    assert (result.worst_points[0].measured, result.worst_points[0].simulated) == (355, 2)
    assert "nan" not in (workspace.folder / "report.html").read_text().lower().split('"')


def test_a_veer_across_north_is_a_small_offset(workspace):
    workspace.define(WIND, {"wrap": 360, **DRIFT})
    output = np.array([1, 358, 2, 5, 355, 357, 3, 359])
    workspace.check(WIND | {"y": output}, accept=True)
    assert workspace.rules(WIND | {"y": output - 360}) == []
    result = workspace.judge(WIND | {"y": (output + 10) % 360})
    assert result.drift.cause.kind == "offset"
    assert (result.drift.now["bias"], "10 " in result.drift.cause.text) == (10, True)


def test_replicates_and_members_are_averaged_across_north(workspace):
    measured = {"day": [1, 1], "y": [350, 10]}
    workspace.define(measured, {"wrap": 360, **ANY}, replicate="rows", members="seed")
    assert workspace.judge({"day": [1, 1], "seed": [1, 2], "y": [355, 15]}).bias == 5


def test_a_direction_is_interpolated_the_short_way_round(workspace):
    workspace.define({"day": [2], "y": [0]}, {"wrap": 360, **ANY}, interpolate={"max_gap": 2})
    assert workspace.judge({"day": [1, 3], "y": [350, 20]}).bias == 5


def test_directions_are_aggregated_as_vectors(workspace):
    site = {"site": ["a"] * 8}
    workspace.define(WIND | site, {"wrap": 360, **ANY}, aggregate={"by": "site"})
    output = [20, 340, 80, 10, 350, 30, 15, 5]
    expected = circmean(output, 180, -180) - circmean(WIND["y"], 180, -180)
    assert workspace.judge(WIND | {"y": output}).bias == pytest.approx(expected)


@pytest.mark.parametrize(
    ("variable", "keys", "fault"),
    [
        ({"wrap": 360, "limits": {"min_nse": 0}}, {}, "and so no nse"),
        ({"wrap": 360}, {"aggregate": {"by": "day", "how": "max"}}, "'how: max'"),
        ({"wrap": 0}, {}, "the full circle"),
        ({"censored": True, "f_test": True}, {"replicate": "rows"}, "'f_test'"),
    ],
)
def test_keys_that_need_ordinary_numbers_are_refused(workspace, variable, keys, fault):
    workspace.define(WIND, ANY | variable, **keys)
    with pytest.raises(ValueError, match=fault):
        workspace.check(WIND)


def test_only_output_past_a_limit_is_in_error(workspace):
    workspace.define(SO2, {"censored": True, **ANY})
    result = workspace.judge(SO2 | {"y": [0.1, 1.2, 2.5, 50]})
    assert (result.msd, result.counts.censored) == (2**2 / 4, 3)
    assert (result.worst_points[0].censored, result.worst_points[0].measured) == ("<", 0.5)
    assert workspace.judge(SO2 | {"y": [0.5, 1.2, -1, 7]}).bias == -3 / 4


def test_a_limit_without_the_key_is_an_error_that_names_it(workspace):
    workspace.define(SO2)
    error = workspace.error(SO2 | {"y": [1, 1, 1, 1]})
    assert "obs.csv:2" in error
    assert "'censored: true'" in error


def test_no_output_under_a_limit_is_outside_a_logarithm(workspace):
    workspace.define(SO2, {"censored": True, "transform": "log", **ANY})
    assert workspace.judge(SO2 | {"y": [0, 1.2, 1, 10]}).mae == pytest.approx(np.log(2) / 4)


@pytest.mark.parametrize(("output", "bias"), [(1, -1), (2.2, 0), (3, 0.5)])
def test_replicates_that_are_partly_detected_leave_a_range(workspace, output, bias):
    workspace.define("day;y\n1;4,0\n1;<1,0\n", {"censored": True, **ANY}, replicate="rows")
    assert workspace.judge({"day": [1], "y": [output]}).bias == bias


def test_drift_sees_only_what_passes_a_limit(workspace):
    workspace.define(SO2, {"censored": True, **DRIFT})
    workspace.check(SO2 | {"y": [0.1, 1, 0.1, 20]}, accept=True)
    assert workspace.rules(SO2 | {"y": [0.4, 1, 0.3, 90]}) == []
    result = workspace.judge(SO2 | {"y": [0.1, 1, 9, 20]})
    assert (result.passed, result.worst_points[0].baseline) == (False, 0.1)


def test_dates_of_several_years_are_scored_within_their_years(workspace):
    workspace.define(FLOWERING)
    result = workspace.judge(REVERSED, html="report.html")
    assert (result.nse, result.mean_measured) == pytest.approx((-3, 75))
    assert np.datetime64(int(result.worst_points[0].measured), "D") == np.datetime64("1982-03-01")
    arrays = [np.array(table["y"], "datetime64[D]") for table in (REVERSED, FLOWERING)]
    assert pytest_msd.compare(simulated=arrays[0], measured=arrays[1]).nse == pytest.approx(-3)


def test_a_season_across_new_year_is_not_cut_in_two(workspace):
    workspace.define({"day": [1, 2], "y": ["2001-12-27", "2006-01-06"]})
    output = {"day": [1, 2], "y": ["2002-01-01", "2006-01-01"]}
    result = workspace.judge(output)
    assert (result.sd_measured, result.nse) == (5, 0)
    assert result.date_scale == workspace.check(output, where={"day": 1})["y"].date_scale


@pytest.mark.parametrize("side", ["measured", "simulated"])
def test_dates_count_from_a_column_of_either_side(workspace, side):
    sown = {"sown": ["1982-02-19", "1990-02-19", "1995-02-19", "2002-02-19"]}
    workspace.define(FLOWERING | (sown if side == "measured" else {}), {"since": "sown", **ANY})
    result = workspace.judge(REVERSED | (sown if side == "simulated" else {}))
    assert (result.mean_measured, result.date_scale) == (25, "days after sown")


@pytest.mark.parametrize(
    ("sown", "fault"),
    [([1, 2, 3, 4], "holds numbers"), (["1982-01-01", None, None, None], "no date at 3")],
)
def test_an_origin_must_be_a_date_at_every_point(workspace, sown, fault):
    workspace.define(FLOWERING | {"sown": sown}, {"since": "sown", **ANY})
    assert fault in workspace.error(REVERSED)


def test_a_date_that_never_comes_counts_as_late_and_has_a_baseline(workspace):
    workspace.define(FLOWERING, {"if_never": "30d", **DRIFT})
    once = FLOWERING | {"y": [*FLOWERING["y"][:3], None]}
    result = workspace.judge(once, accept=True)
    assert (result.passed, result.msd, result.counts.never) == (True, 30**2 / 4, 1)
    assert workspace.rules(once) == []
    assert workspace.rules(FLOWERING | {"y": [None] * 4}) == ["drift"]
    assert "unmatched" in workspace.rules({"day": [1], "y": ["1982-03-01"]})
    workspace.define(y={"if_never": "10d", **DRIFT})
    assert workspace.rules(once) == ["settings"]


def test_a_corrected_date_is_not_blamed_on_a_model_that_never_gets_there(workspace):
    workspace.define(FLOWERING, {"if_never": "30d", **DRIFT})
    output = FLOWERING | {"y": [*FLOWERING["y"][:3], None]}
    workspace.check(output, accept=True)
    assert "9999-12-31" in workspace.baseline.read_text()
    workspace.measure(FLOWERING | {"y": [*FLOWERING["y"][:3], "2002-04-10"]})
    assert workspace.judge(output).drift.status == "unchanged"


def test_an_event_that_stops_coming_is_told_as_never(workspace):
    workspace.define(FLOWERING, {"if_never": "30d", **DRIFT})
    workspace.check(FLOWERING, accept=True)
    result = workspace.judge(FLOWERING | {"y": [*FLOWERING["y"][:3], None]})
    assert (result.worst_points[0].never, result.worst_points[0].was_never) == (True, False)
    assert result.drift.moved.mean == 30 / 4


def test_a_grid_of_directions_keeps_only_its_flagged_cells(workspace):
    xarray = pytest.importorskip("xarray")
    times = {"time": np.array(["2020-01-01T00", "2020-01-01T12"], "datetime64[ns]"), "x": [1, 2]}

    def make_grid(**columns):
        return xarray.Dataset({key: (list(times), rows) for key, rows in columns.items()}, times)

    make_grid(y=[[359.0, 90], [5, 10]], qc=[[0, 1], [0, 0]]).to_netcdf(workspace.folder / "obs.nc")
    variable = {"wrap": 360, "where": {"qc": 0}, **ANY}
    workspace.define(y=variable, keys=list(times), groups=["hour(time)"])
    config = workspace.folder / "msd.yaml"
    config.write_text(config.read_text().replace("obs.csv", "obs.nc"))
    result = workspace.judge(make_grid(y=[[1.0, 0], [355, 10]]))
    assert [group.statistics["bias"] for group in result.groups] == [2, -5]


def test_writing_directions_from_minus_180_is_no_change_of_units(workspace):
    output = {"day": [1, 2, 3], "y": [352, 358, 14]}
    workspace.define({"day": [1, 2, 3], "y": [350, 355, 10]}, y={"wrap": 360, "drift": "5%"})
    assert workspace.rules(output, accept=True) == []
    workspace.measure({"day": [1, 2, 3], "y": [-10, -5, 10]})
    assert workspace.rules(output) == []
