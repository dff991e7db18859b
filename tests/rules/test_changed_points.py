"""Corrections, new points, and what an output gains, loses, weights or leaves undefined."""

import numpy as np
import pytest

from tests.support import baseline

DRIFT = {"drift": "5%"}


def texts(result):
    return {failure.rule: failure.text for failure in result.failures}


@pytest.fixture(params=[20_000, 1], ids=["text", "parquet"])
def _either_file(request, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", request.param)


@pytest.mark.parametrize(
    ("rescored", "has_moved", "rules"),
    [
        (1.99, False, []),
        (2.01, False, ["settings"]),
        (1.049, True, []),
        (1.051, True, ["settings"]),
        (0.3, True, []),
    ],
)
def test_a_correction_may_raise_the_old_msd_only_so_far(
    workspace, river, rescored, has_moved, rules
):
    workspace.measure(river.table(river.y + (1 - rescored**0.5) * river.sign))
    output = river.output(0.99 if has_moved else 1)
    assert workspace.rules(output, accept=True) == rules
    assert workspace.rules(output, accept_worse="recalibrated probe") == []
    assert workspace.rules(output) == []


def test_measurements_and_a_worse_model_cannot_be_rescaled_together(workspace, river):
    workspace.measure(river.measured(factor=1.2))
    (text,) = texts(workspace.judge(river.output(9, factor=1.2), accept=True)).values()
    rescored = np.mean((river.sign - 0.2 * river.y) ** 2)
    assert f"alone raises the old output's MSD from 1 to {rescored:.4g}" in text


def test_rounded_measurements_do_not_fail_an_exact_baseline(workspace, river):
    workspace.measure(river.measured(factor=1 / 3))
    workspace.check(river.measured(factor=1 / 3), accept_worse="thirds")
    workspace.measure(river.table((river.y / 3).astype(np.float32).astype(float)))
    assert workspace.rules(river.measured(factor=1 / 3)) == []


@pytest.mark.parametrize(
    ("old_error", "new_error", "drift", "rule"),
    [
        (1, 9.9**0.5, "5%", "no_baseline"),
        (1, 10.1**0.5, "5%", "new_points"),
        (0, 0, "5%", "no_baseline"),
        (0, 1e-6, "5%", "no_baseline"),
        (1e-9, 1e-6, "5%", "no_baseline"),
        (0, 0.1, "5%", "new_points"),
        (0, 0.1, {"ignore_below": 0.2}, "no_baseline"),
    ],
)
def test_new_points_ten_times_worse_need_a_reason(workspace, old_error, new_error, drift, rule):
    workspace.define("day,y\n1,10\n2,20\n", y={"drift": drift})
    output = {"day": [1, 2, 3], "y": [10 + old_error, 20 - old_error, 30 + new_error]}
    workspace.check(output, accept=True)
    workspace.measure("day,y\n1,10\n2,20\n3,30\n")
    assert workspace.rules(output) == [rule]
    assert workspace.rules(output, accept=True) == ([rule] if rule == "new_points" else [])
    assert workspace.rules(output, accept_worse="a flood") == []
    assert workspace.rules(output) == []


def season(first, last, site="a"):
    """Return an output that is 1 too high, from one day of June to another."""
    days = range(first, last + 1)
    dates = [f"2021-06-{day:02}" for day in days]
    return {"site": [site] * len(days), "date": dates, "y": [day + 1 for day in days]}


def join(*tables):
    return {name: [cell for table in tables for cell in table[name]] for name in tables[0]}


def measure(*days, site="a"):
    return {"site": [site] * len(days), "date": [f"2021-06-{d:02}" for d in days], "y": days}


@pytest.mark.usefixtures("_either_file")
class TestSeasons:
    @pytest.fixture(autouse=True)
    def _first_season(self, workspace, _either_file):
        self.case = {"y": DRIFT, "keys": ["site", "date"], "min_matched": "10%"}
        workspace.define(measure(1, 4, 10, 15, 27), **self.case)
        assert workspace.rules(season(3, 20), accept=True) == []

    @pytest.mark.parametrize(
        ("output", "rule", "words"),
        [
            (season(3, 30), "no_baseline", "now ends 12 days later"),
            (season(1, 20), "no_baseline", "now starts 3 days earlier"),
            (season(3, 12), "lost_points", "now ends 5 days earlier"),
            (season(5, 20), "lost_points", "now starts 6 days later"),
        ],
    )
    def test_another_season_is_the_outputs_change(self, workspace, output, rule, words):
        result = workspace.judge(output)
        assert list(texts(result)) == [rule]
        assert f"{words} ('interpolate: {{hold: ...}}' keeps" in texts(result)[rule]
        assert "measure" not in texts(result)[rule]
        assert result.drift.measurements is None
        assert workspace.rules(output, accept_worse="another season") == []
        assert workspace.rules(output) == []

    def test_a_gap_in_the_output_moves_no_end(self, workspace):
        (text,) = texts(workspace.judge(join(season(3, 9), season(11, 20)))).values()
        assert text.startswith("the output lost 1 of the baseline's 3, such as site=a, 2021-06-10")
        assert " now " not in text

    def test_a_new_measurement_is_not_the_outputs_change(self, workspace):
        workspace.measure(measure(1, 4, 10, 15, 18, 27))
        result = workspace.judge(season(3, 20))
        assert "output" not in texts(result)["no_baseline"]
        assert result.drift.measurements == "changed in number"
        assert "output gained 1 of them" in texts(workspace.judge(season(3, 30)))["no_baseline"]

    def test_a_correction_is_seen_beside_a_shorter_season(self, workspace):
        workspace.measure(measure(1, 4, 10, 15, 27) | {"y": [1, 4.5, 10, 15, 27]})
        assert workspace.judge(season(3, 12)).drift.measurements == "changed"

    def test_a_correction_is_seen_when_an_unmatched_point_goes(self, workspace):
        workspace.measure(measure(4, 10, 15) | {"y": [0, 10, 15]})
        assert workspace.rules(season(3, 20)) == ["settings"]

    def test_unmatched_measurements_may_come_and_go(self, workspace):
        workspace.measure(measure(4, 10, 15, 25))
        result = workspace.judge(season(3, 20), accept=True)
        assert (result.passed, result.drift.measurements) == (True, None)
        assert "ends 10 days later" in texts(workspace.judge(season(3, 30)))["no_baseline"]

    def test_several_series_are_counted(self, workspace):
        workspace.measure(join(*(measure(4, 10, 15, site=site) for site in "abc")))
        workspace.check(join(*(season(3, 20, site) for site in "abc")), accept_worse="more sites")
        output = join(season(3, 5, "a"), season(3, 12, "b"), season(3, 20, "c"))
        words = "now ends up to 11 days earlier in 2 of 3 series"
        assert words in texts(workspace.judge(output))["lost_points"]


def test_a_baseline_without_values_tells_that_the_output_lost_points(workspace, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_POINTS", 1)
    workspace.define(measure(4, 10, 15), y=DRIFT, keys=["date"], min_matched="10%")
    workspace.check(season(3, 20), accept=True)
    text = texts(workspace.judge(season(3, 12)))["lost_points"]
    assert text.startswith("the output matches 2 of the measured points in place of 3")


@pytest.mark.usefixtures("_either_file")
class TestWeightsFromTheOutput:
    @pytest.fixture(autouse=True)
    def _equal_weights(self, workspace, _either_file):
        workspace.define("day,y\n1,10\n2,20\n3,30\n", y=DRIFT, weights="area")
        assert workspace.rules(self.run([11, 21, 31], [0.1] * 3), accept=True) == []

    def run(self, y, area):
        return {"day": [1, 2, 3], "y": y, "area": area}

    def test_a_small_weight_hides_no_error(self, workspace):
        output = self.run([15, 21, 31], [1e-9, 0.1, 0.1])
        result = workspace.judge(output, accept=True)
        assert texts(result)["settings"].endswith("at 1 point, such as day=1 (from 0.1 to 1e-09)")
        assert (result.drift.now["msd"], result.drift.measurements) == (pytest.approx(9), None)
        assert workspace.rules(output, accept_worse="drained") == []
        assert workspace.rules(output) == []

    def test_a_weight_of_zero_is_a_point_that_the_output_lost(self, workspace):
        result = workspace.judge(self.run([15, 21, 31], [0, 0.1, 0.1]))
        assert texts(result)["lost_points"].startswith("the output lost 1 of the baseline's 3")
        assert result.drift.measurements is None

    def test_rounded_weights_are_no_change(self, workspace):
        result = workspace.judge(self.run([11, 21, 31], [float(np.float32(0.1))] * 3), accept=True)
        assert (result.passed, result.drift.measurements, result.accepted) == (True, None, None)


class TestValuesThatAreNotFinite:
    @pytest.fixture(autouse=True)
    def _two_measured_days(self, workspace):
        workspace.define("day,y\n0,1\n1,2\n", y=DRIFT)

    def run(self, broken, value=np.nan, error=1.0, days=200):
        y = np.arange(days) + 1 + error
        y[days - broken :] = value
        return {"day": np.arange(days), "y": y}

    @pytest.mark.parametrize("value", [np.nan, np.inf])
    @pytest.mark.parametrize(
        ("before", "now", "rules"),
        [(0, 2, []), (0, 3, ["not_finite"]), (50, 52, []), (50, 53, ["not_finite"]), (50, 0, [])],
    )
    def test_their_share_may_grow_by_a_hundredth(self, workspace, value, before, now, rules):
        workspace.check(self.run(before, value), accept=True)
        assert workspace.rules(self.run(now, value), accept=True) == rules

    def test_a_reason_lifts_the_failure(self, workspace):
        workspace.check(self.run(0), accept=True)
        assert texts(workspace.judge(self.run(150))) == {
            "not_finite": "the output is NaN, missing or infinite in 150 of its 200 rows, "
            "against none at its baseline"
        }
        assert workspace.rules(self.run(150), accept_worse="no value after harvest") == []
        assert workspace.rules(self.run(300, days=400)) == []

    def test_they_cannot_creep_up_behind_improvements(self, workspace):
        workspace.check(self.run(0), accept=True)
        assert workspace.judge(self.run(2, error=0.9), accept=True).accepted
        assert workspace.rules(self.run(4, error=0.8), accept=True) == ["not_finite"]

    def test_rows_of_another_case_do_not_count(self, workspace):
        simulated = {"path": "out.csv", "where": {"day": {"to": 99}}}
        workspace.define(y=DRIFT, simulated=simulated)
        workspace.check(self.run(0), accept=True)
        assert workspace.rules(self.run(100)) == []
        assert workspace.rules(self.run(102)) == ["not_finite"]


class TestSumsOfWhichAPartCannotBeTransformed:
    @pytest.fixture(autouse=True)
    def _log_of_sums(self, workspace):
        y = {"drift": "5%", "transform": "log"}
        aggregate = {"by": "site", "how": "sum"}
        workspace.define(y=y, keys=["site", "day"], aggregate=aggregate)

    def run(self, *y):
        return {"site": ["a", "a", "b"], "day": [1, 2, 1], "y": y}

    def test_a_new_point_of_zero_can_be_accepted(self, workspace):
        workspace.measure(self.run(2, None, 3))
        workspace.check(self.run(2.1, 0, 3), accept=True)
        workspace.measure(self.run(2, 0, 3))
        assert workspace.rules(self.run(2.1, 0, 3)) == ["no_baseline"]
        assert workspace.rules(self.run(2.1, 0, 3), accept=True) == []
        assert workspace.rules(self.run(2.1, 0, 3)) == []

    def test_a_lost_point_that_leaves_a_negative_sum_needs_a_reason(self, workspace):
        workspace.measure(self.run(2, 2, 3))
        workspace.check(self.run(-1, 5, 3), accept=True)
        workspace.measure(self.run(2, None, 3))
        result = workspace.judge(self.run(2, 2, 3), accept=True)
        assert list(texts(result)) == ["lost_points", "settings"]
        assert "make up site=a have changed" in texts(result)["settings"]
        assert workspace.rules(self.run(2, 2, 3), accept_worse="lost sample") == []


@pytest.mark.parametrize("msd", [1, 1.01, 2])
def test_a_report_changes_nothing_that_a_plain_run_finds(workspace, river, msd):
    workspace.measure(river.table(river.y + 1e-9))
    plain = workspace.check(river.output(msd))["y"]
    reported = workspace.judge(river.output(msd))
    assert plain.failures == reported.failures
    for field in ("change", "status", "is_noise", "measurements", "worst_groups"):
        assert getattr(plain.drift, field) == getattr(reported.drift, field)
    assert plain.drift.now.items() <= reported.drift.now.items()
    assert reported.drift.baseline["mdae"] == pytest.approx(1)


def test_history_does_not_take_a_longer_season_for_other_measurements(workspace):
    workspace.define(measure(4, 10, 15), y=DRIFT, keys=["date"], min_matched="10%")
    workspace.check(season(3, 12), record="1")
    workspace.check(season(3, 20), record="2")
    workspace.measure(measure(4, 10, 15, 16))
    workspace.check(season(3, 20), record="3")
    history = workspace.judge(season(3, 20)).history
    assert [version.measurements_changed for version in history] == [False, False, True]
