"""`resample` together with selections, other columns, time zones and baselines."""

import numpy as np
import pandas as pd
import pytest

LOOSE = {"limits": {"max_msd": 1e99}}
DRIFT = {"drift": "5%"}


def make_rows(step, size, seed, start="2020-01-01", zone=None):
    random = np.random.default_rng(seed)
    times = pd.date_range(start, periods=size, freq=step, tz=zone, name="date")
    return pd.DataFrame({name: random.uniform(1, 9, size).round(2) for name in "ywn"}, times)


def define(workspace, measured, output, source="", **keys):
    """Write a resampled case and both its files. `source` has more keys for 'measured'."""
    output.to_csv(workspace.folder / "sim.csv")
    case = {"keys": ["date"], "resample": "mean", "simulated": "sim.csv"} | keys
    workspace.define(measured.to_csv(), **case)
    config = workspace.folder / "msd.yaml"
    config.write_text(config.read_text().replace("obs.csv", f"{{path: obs.csv, {source}}}"))


def test_the_outputs_where_chooses_among_its_steps(workspace):
    days, hours = make_rows("D", 3, 0), make_rows("h", 72, 1)
    output = pd.concat([hours.assign(status=[1, 2] * 36), (hours + 50).assign(status=9)])
    define(workspace, days, output, simulated={"path": "sim.csv", "where": {"status": [1, 2]}})
    expected = hours.y.resample("D").mean() - days.y
    assert workspace.judge(None).msd == pytest.approx((expected**2).mean())


def test_a_step_that_the_outputs_where_leaves_out_is_a_hole(workspace):
    source = {"path": "sim.csv", "where": {"date": {"to": "2020-01-03T09:00"}}}
    define(workspace, make_rows("D", 3, 0), make_rows("h", 72, 1), simulated=source)
    (failure,) = workspace.judge(None).failures
    assert "lacks the step that starts at 2020-01-03T10" in failure.text


def test_a_variables_weights_come_from_its_own_steps_alone(workspace):
    hours, days = make_rows("h", 72, 0).assign(flag=[1, *[0] * 7] * 9), make_rows("D", 3, 1)
    variables = {"y": LOOSE | {"where": {"flag": 0}}, "n": LOOSE}
    define(workspace, hours, days, weights="w", variables=variables)
    means = hours[hours.flag == 0].resample("D").mean()
    expected = np.average((days.y - means.y) ** 2, weights=means.w)
    assert workspace.judge(None).msd == pytest.approx(expected)


@pytest.mark.parametrize("how", ["mean", "sum", "max"])
def test_a_naive_prediction_is_combined_as_its_variable_is(workspace, how):
    hours, days = make_rows("h", 72, 0), make_rows("D", 3, 1)
    define(workspace, hours, days, resample=how, y=LOOSE | {"naive": "n"})
    combined = hours.resample("D").agg(how)
    expected = 1 - ((days.y - combined.y) ** 2).sum() / ((combined.n - combined.y) ** 2).sum()
    assert workspace.judge(None).statistics["skill"] == pytest.approx(expected)


def test_hours_cannot_be_selected_from_days_that_are_combined(workspace):
    morning = LOOSE | {"where": {"hour(date)": {"to": 11}}}
    define(workspace, make_rows("h", 72, 0), make_rows("D", 3, 1), y=morning)
    assert "y.where: 'where' cannot select by hour(date)" in workspace.error(None)


def test_the_uncertainty_of_a_row_is_not_taken_for_that_of_a_period(workspace):
    hours, days = make_rows("h", 72, 0), make_rows("D", 3, 1)
    define(workspace, hours, days, y={"measurement_error": 1, "f_test": "on"})
    assert "'measurement_error' describes single rows" in workspace.error(None)
    define(workspace, days, hours, y=LOOSE | {"prediction_variance": "w"})
    assert "'prediction_variance' describes single rows" in workspace.error(None)


def test_instants_are_not_taken_for_the_time_until_the_next(workspace):
    months, hours = make_rows("MS", 3, 0), make_rows("h", 24 * 91, 1)
    define(workspace, months, hours, "period: instant")
    expected = hours.y.resample("D").mean() - months.y
    assert workspace.judge(None).msd == pytest.approx((expected**2).mean())
    define(workspace, make_rows("6h", 8, 0), hours, "period: instant")
    assert "are instants, so they have no periods" in workspace.error(None)


@pytest.mark.parametrize("zone", ["Etc/GMT-10", "Etc/GMT+6", "Europe/Berlin"])
@pytest.mark.parametrize("is_output_daily", [True, False])
@pytest.mark.parametrize("start", ["2020-03-27", "2020-10-23"])
def test_days_in_a_time_zone_run_from_its_midnight(workspace, zone, is_output_daily, start):
    hours, days = make_rows("h", 122, 0, start, zone), make_rows("D", 5, 1, start, zone)
    define(workspace, *((hours, days) if is_output_daily else (days, hours)))
    expected = hours.y.resample("D").mean() - days.y
    assert workspace.judge(None).msd == pytest.approx((expected**2).mean())


def test_zoned_times_that_leave_the_day_or_month_in_doubt_are_refused(workspace):
    hours = make_rows("h", 24 * 91, 0, zone="Etc/GMT-12")
    days = make_rows("D", 3, 1, zone="Etc/GMT-12")
    define(workspace, days, hours)
    assert "Give 'measured' a 'stamp'" in workspace.error(None)
    define(workspace, days, hours, "stamp: start")
    expected = hours.y.resample("D").mean() - days.y
    assert workspace.judge(None).msd == pytest.approx((expected**2).mean())
    define(workspace, make_rows("MS", 3, 1, zone="Etc/GMT-12"), hours, "period: month")
    assert "in UTC some may fall in another month" in workspace.error(None)


@pytest.mark.parametrize(
    ("measured", "simulated"),
    [("period: 3d", {}), ("period: week, stamp: end", {}), ("period: week", {"stamp": "end"})],
)
def test_a_baseline_holds_only_for_its_own_periods(workspace, measured, simulated):
    weeks, days = make_rows("7D", 5, 0, "2020-01-15"), make_rows("D", 70, 1)
    define(workspace, weeks, days, "period: week", y=DRIFT)
    assert workspace.rules(None, accept=True) == workspace.rules(None) == []
    define(workspace, weeks, days, measured, y=DRIFT, simulated={"path": "sim.csv"} | simulated)
    assert workspace.rules(None) == ["settings"]


def test_calling_samples_instants_keeps_their_baseline(workspace):
    days = make_rows("D", 9, 0)
    define(workspace, days, days + 1, y=DRIFT, resample=None)
    assert workspace.rules(None, accept=True) == []
    define(workspace, days, days + 1, "period: instant", y=DRIFT, resample=None)
    assert workspace.rules(None) == []


def test_samples_every_thirty_days_are_no_monthly_means(workspace):
    days = make_rows("D", 90, 0, "2020-05-15")
    define(workspace, days.iloc[::30], days + 2, resample=None)
    assert workspace.judge(None).msd == pytest.approx(4)


def test_a_group_that_changes_within_a_period_is_not_advised_as_a_key(workspace):
    hours = make_rows("h", 72, 0).assign(night=[1, 0] * 36)
    define(workspace, hours, make_rows("D", 3, 1), groups=["night"])
    assert "'resample' combines these rows into one point" in workspace.error(None)


@pytest.mark.parametrize("column", ["y", "n"])
def test_a_summed_column_is_still_summed_if_it_is_also_a_covariate(workspace, column):
    days, hours = make_rows("D", 3, 0)[["y"]], make_rows("h", 72, 1)
    define(workspace, days, hours, resample="sum", covariates=[column], y=LOOSE | {"naive": "n"})
    sums = hours.resample("D").sum()
    expected = 1 - ((sums.y - days.y) ** 2).sum() / ((sums.n - days.y) ** 2).sum()
    assert workspace.judge(None).statistics["skill"] == pytest.approx(expected)


@pytest.mark.parametrize("owner", ["source", "variable"])
def test_days_that_where_leaves_out_are_no_part_of_their_month(workspace, owner):
    days, months = make_rows("D", 91, 0), make_rows("MS", 3, 1)
    broken = days.index[40:43]
    days.loc[broken, "y"] = 1000
    where = {"date": {"not": {"from": "2020-02-10", "to": "2020-02-12"}}}
    if owner == "source":
        define(workspace, days, months, f"where: {where}")
    else:
        define(workspace, days, months, y=LOOSE | {"where": where})
    errors = months.y - days.drop(broken).y.resample("MS").mean()
    assert workspace.judge(None).msd == pytest.approx((errors**2).mean())
