"""A baseline against measurements and settings that have changed since it was stored."""

import numpy as np
import pytest

from tests.support import baseline


def texts(result):
    return {failure.rule: failure.text for failure in result.failures}


def test_a_missing_baseline_fails_every_run_and_none_is_written(workspace, river):
    workspace.baseline.unlink()
    for _ in range(2):
        y = workspace.judge(river.output(1))
        assert texts(y) == {"no_baseline": "there is no msd-baselines/crop/y.csv"}
    assert workspace.stored() == {}


def test_an_added_year_fails_with_its_score_until_it_is_accepted(workspace, river):
    workspace.measure(river.measured(slice(30)))
    workspace.check(river.output(1), accept_worse="three years")
    workspace.measure(river.measured())
    output = river.table(np.r_[river.output(1)["y"][:30], river.y[30:] + 3])
    text = "10 new points (from year=2004, day=1), with MSD 9, bias +3"
    y = workspace.judge(output)
    assert texts(y) == {"no_baseline": text}
    assert (y.drift.change, y.drift.measurements) == (0, "changed in number")
    assert workspace.judge(output, accept=True).accepted == f"added {text}"
    assert workspace.rules(output) == []


def test_deleting_hard_points_does_not_hide_a_worse_model(workspace, river):
    errors = river.sign * np.r_[[9] * 5, [1] * 35]
    workspace.check(river.table(river.y + errors), accept_worse="five hard points")
    workspace.measure(river.measured(slice(5, None)))
    assert texts(workspace.judge(river.table(river.y + errors * 1.1**0.5))) == {
        "lost_points": "5 of the baseline's 40 are no longer measured, such as 2001,1; 2001,2",
        "drift": "MSD +10.0% (limit +5%)",
    }


def test_min_matched_does_not_excuse_points_that_the_baseline_has(workspace, river):
    river.define(min_matched="50%")
    assert workspace.rules(river.table(river.output(1)["y"], slice(39))) == ["lost_points"]


def test_wholly_other_points_are_both_lost_and_new(workspace, river):
    other = {"day": river.day + 50}
    workspace.measure(river.measured() | other)
    y = workspace.judge(river.output(1) | other)
    assert (list(texts(y)), y.drift) == (["lost_points", "no_baseline"], None)


def test_a_correction_of_the_data_is_reported_and_not_blamed_on_the_model(workspace, river):
    before = workspace.baseline.read_text().split("\nyear,day,y\n")
    workspace.measure(river.table(river.y - 0.25 * river.sign))
    y = workspace.judge(river.output(1))
    assert (y.passed, y.drift.change, y.drift.status) == (True, 0, "unchanged")
    assert y.drift.measurements == "changed, which alone moves MSD from 1 to 1.562"
    accepted = workspace.judge(river.output(1), accept=True).accepted
    after = workspace.baseline.read_text().split("\nyear,day,y\n")
    assert (accepted, after[1]) == ("refreshed for the changed measurements", before[1])
    assert "n=40 msd=1.5625 " in after[0]
    assert workspace.judge(river.output(1)).drift.measurements is None


def test_a_change_of_units_does_not_hide_a_tripled_model(workspace, river):
    workspace.measure(river.measured(factor=0.001))
    output = river.output(1, factor=0.003)
    rms = np.sqrt(np.mean(river.y**2))
    (text,) = texts(workspace.judge(output)).values()
    assert text.startswith(f"the measurements' RMS went from {rms:.4g} to {rms / 1000:.4g}, as in")
    assert workspace.rules(output, accept=True) == ["settings"]


class ThreeSites:
    """Two large sites and one a hundredth of their size, each simulated with errors of 10%."""

    def __init__(self, workspace):
        self.keys = {"site": np.repeat(["a", "b", "small"], 20), "day": np.tile(np.arange(20), 3)}
        self.is_small = self.keys["site"] == "small"
        self.y = np.repeat([100, 80, 1], 20) * (1 + self.keys["day"] / 20)
        self.error = 0.1 * self.y * (-1.0) ** self.keys["day"]
        workspace.define(
            self.keys | {"y": self.y}, keys=["site", "day"], groups=["site"], y={"drift": "5%"}
        )
        workspace.check(self.keys | {"y": self.y + self.error}, accept=True)


@pytest.mark.parametrize(("factor", "offset"), [(3.6, 0), (1 / 3.6, 0), (1, 2)])
def test_new_units_at_one_small_site_do_not_hide_its_tripled_errors(workspace, factor, offset):
    sites = ThreeSites(workspace)
    worse = sites.y + np.where(sites.is_small, 3, 1) * sites.error
    measured, output = (np.where(sites.is_small, factor * v + offset, v) for v in (sites.y, worse))
    workspace.measure(sites.keys | {"y": measured})
    failures = texts(workspace.judge(sites.keys | {"y": output}))
    assert list(failures) == ["settings"]
    assert "doubled the old output's MSD at site=small, whose output has" in failures["settings"]


def test_a_small_correction_passes_together_with_a_small_improvement(workspace):
    sites = ThreeSites(workspace)
    workspace.measure(sites.keys | {"y": sites.y - np.where(sites.is_small, 0, 0.01 * sites.error)})
    assert workspace.rules(sites.keys | {"y": sites.y + 0.9 * sites.error}) == []


@pytest.mark.parametrize(
    ("factor", "rules"),
    [(1.49, []), (1.51, ["settings"]), (1 / 1.49, []), (1 / 1.51, ["settings"])],
)
def test_measurements_may_move_by_a_factor_of_one_and_a_half(workspace, river, factor, rules):
    # The output is so far out that the measurements alone hardly move its MSD.
    workspace.check(river.output(1e6), accept_worse="far out")
    workspace.measure(river.measured(factor=factor))
    assert workspace.rules(river.output(1e6)) == rules


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"y": {"drift": "5%", "transform": "log"}}, "'transform' was unset and is now log"),
        ({"aggregate": {"by": "year"}}, "'aggregate' was unset and is now mean by year"),
        ({"weights": "day"}, "'weights' was unset and is now day"),
        ({"keys": ["year", "day", "site"]}, "'keys' was day,year and is now day,site,year"),
    ],
)
def test_a_changed_setting_needs_a_reason(workspace, river, change, text):
    site = {"site": ["a"] * 40}
    river.define(river.measured() | site, **change)
    output = river.output(1) | site
    assert texts(workspace.judge(output, accept=True)) == {"settings": text}
    assert workspace.judge(output, accept_worse="meant").accepted == f"worse: {text}"
    assert workspace.rules(output) == []


@pytest.mark.parametrize("keys", [["day", "year"], ["YEAR", "Day"]])
def test_the_order_and_spelling_of_keys_are_no_change(workspace, river, keys):
    river.define(keys=keys)
    y = workspace.judge(river.output(1))
    assert (y.passed, y.drift.change) == (True, 0)
    assert workspace.rules(river.output(1.06)) == ["drift"]


def test_respelt_labels_still_find_their_baseline(workspace):
    workspace.define("day,y\nab,1\n7,2\n", y={"drift": "5%"})
    output = {"day": ["ab", "7"], "y": [2, 4]}
    workspace.check(output, accept=True)
    workspace.measure("day,y\nAB,1\n007,2\n")
    y = workspace.judge(output)
    assert (y.passed, y.drift.baseline["msd"]) == (True, 2.5)


def test_swapped_keys_that_hold_the_same_numbers_are_not_mistaken_for_each_other(workspace):
    plots = {"row": [1, 1, 2, 2], "range": [1, 2, 1, 2], "y": [10, 20, 30, 40]}
    workspace.define(plots, y={"drift": "5%"}, keys=["row", "range"])
    workspace.check(plots | {"y": [11, 21, 31, 41]}, accept=True)
    workspace.define(y={"drift": "5%"}, keys=["range", "row"])
    y = workspace.judge(plots | {"y": [12, 22, 32, 42]})
    assert (y.drift.baseline["msd"], y.drift.now["msd"], y.passed) == (1, 4, False)


def test_a_new_label_does_not_take_the_place_of_one_that_it_resembles(workspace):
    workspace.define("day,y\nab,1\nx,2\n", y={"drift": "5%"})
    output = {"day": ["ab", "AB", "x"], "y": [2, 9, 9]}
    workspace.check(output, accept=True)
    workspace.measure("day,y\nab,1\nAB,5\n")
    y = workspace.judge(output)
    assert (list(texts(y)), y.drift.baseline["msd"]) == (["lost_points", "new_points"], 1)


def test_lost_points_are_not_reported_as_a_correction(workspace, river):
    workspace.measure(river.measured(slice(39)))
    assert workspace.judge(river.output(1)).drift.measurements == "changed in number"


def test_added_points_may_be_of_any_size(workspace, river):
    workspace.measure(river.measured(slice(30)))
    workspace.check(river.output(1), accept_worse="three years")
    measured = np.r_[river.y[:30], 100 * river.y[30:]]
    workspace.measure(river.table(measured))
    assert workspace.rules(river.table(measured + river.sign)) == ["no_baseline"]


def test_a_zero_written_with_a_sign_is_the_same_measurement(workspace):
    workspace.define("day,y\n1,0.0\n2,1.5\n", y={"drift": "5%"})
    output = {"day": [1, 2], "y": [1, 1]}
    workspace.check(output, accept=True)
    workspace.measure("day,y\n1,-0.0\n2,1.5\n")
    assert workspace.judge(output).drift.measurements is None


def test_no_drift_is_reported_across_a_change_of_units_or_scale(workspace, river):
    workspace.measure(river.measured(factor=1000))
    assert workspace.judge(river.output(1, factor=1000)).drift is None
    river.define(river.measured(), y={"drift": "5%", "transform": "log"})
    assert workspace.judge(river.output(1)).drift is None


def test_the_baseline_holds_values_after_scale(workspace, river):
    river.define(y={"drift": "5%", "scale": 0.5})
    assert workspace.judge(river.output(1, factor=2)).drift.change == 0
    assert "drift" in workspace.rules(river.output(1))


def test_a_selection_that_loses_a_whole_variable_fails(workspace):
    workspace.define("day,y,z\n1,1,1\n2,2,2\n", variables=["y", "z"], drift="5%")
    output, where = {"day": [1], "y": [1], "z": [1]}, {"day": 1}
    workspace.check(output, where, accept=True)
    workspace.measure("day,y,z\n1,1,\n2,2,2\n")
    assert texts(workspace.check(output, where, accept=True)["z"]) == {
        "lost_points": "its baseline has 1 point, and none is measured"
    }
    assert workspace.check(output, where, accept_worse="sample lost").passed
    assert list(workspace.stored()) == ["msd-baselines/crop/y@day=1.csv"]


@pytest.fixture
def large(workspace, river, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_POINTS", 30)
    workspace.baseline.unlink()
    workspace.check(river.output(1), accept=True)


@pytest.mark.parametrize(("most", "rows"), [(40, 40), (39, 4)])
def test_above_the_limit_a_baseline_keeps_only_its_groups(
    workspace, river, monkeypatch, most, rows
):
    assert baseline.MOST_POINTS == 5_000_000
    monkeypatch.setattr(baseline, "MOST_POINTS", most)
    workspace.check(river.output(0.5), accept=True)
    assert sum(line[0] != "#" for line in workspace.baseline.read_text().splitlines()) == rows + 1


@pytest.mark.usefixtures("large")
class TestStatisticsOnly:
    def test_the_total_and_the_groups_are_still_gated(self, workspace, river):
        assert workspace.rules(river.output(1.049)) == []
        assert workspace.rules(river.output(1.051)) == ["drift"]
        y = workspace.judge(river.output(1.3, 0.9, 1, 1 - 0.1))
        assert ([f.group for f in y.failures], y.drift.cause.kind) == (["year=2001"], "profile")

    def test_rounded_statistics_are_no_drift(self, workspace, river):
        river.define(y={"drift": "0%"})
        workspace.check(river.output(1 / 3), accept=True)
        y = workspace.judge(river.output(1 / 3), accept=True)
        assert (y.passed, y.drift.change, y.accepted) == (True, 0, None)

    @pytest.mark.parametrize("factor", [1e-3, 1e3])
    def test_ten_digits_are_compared_in_any_unit(self, workspace, river, factor):
        river.define(river.measured(factor=factor), y={"drift": "0%"})
        workspace.check(river.output(1 / 3, factor=factor), accept_worse="other units")
        assert workspace.judge(river.output(1 / 3, factor=factor)).drift.change == 0
        assert workspace.rules(river.output((1 + 1e-4) / 3, factor=factor)) == ["drift"]

    def test_no_drift_is_reported_across_a_change_of_scale(self, workspace, river):
        river.define(y={"drift": "5%", "transform": "log"})
        assert workspace.judge(river.output(1)).drift is None

    def test_a_group_cannot_creep(self, workspace, river):
        assert workspace.rules(river.output(1.2, 0.9, 0.9, 0.9), accept=True) == []
        assert workspace.rules(river.output(1.3, 0.8, 0.8, 0.8), accept=True) == ["drift"]

    def test_changed_measurements_need_a_reason(self, workspace, river):
        workspace.measure(river.table(river.y + (river.day == 1) * 1e-3))
        assert workspace.rules(river.output(1), accept=True) == ["settings"]
        assert workspace.rules(river.output(1), accept_worse="corrected") == []
        assert workspace.rules(river.output(1)) == []

    def test_lost_points_and_changed_settings_fail(self, workspace, river):
        workspace.measure(river.measured(slice(39)))
        assert workspace.rules(river.output(1)) == ["lost_points"]
        river.define(river.measured(), y={"drift": "5%", "transform": "sqrt"})
        assert workspace.rules(river.output(1)) == ["settings"]

    def test_new_groups_are_added_by_accept(self, workspace, river):
        river.define(groups=["year", "day"])
        assert texts(workspace.judge(river.output(1))) == {
            "no_baseline": "its baseline lacks 10 groups, such as day=1"
        }
        assert workspace.rules(river.output(1), accept=True) == []
        assert workspace.rules(river.output(1)) == []

    def test_points_that_moved_between_groups_are_not_blamed_on_the_model(self, workspace, river):
        river.define(river.measured() | {"soil": river.year > 2002}, groups="soil")
        workspace.check(river.output(0.1, 0.1, 1, 1), accept=True)
        workspace.measure(river.measured() | {"soil": river.year > 2003})
        assert workspace.rules(river.output(0.1, 0.1, 1, 1)) == ["settings"]


def test_the_points_that_a_baseline_shares_keep_their_weights(workspace):
    workspace.define("day,y,area\n2,0,3\n3,0,1\n", y={"drift": "5%"}, weights="area")
    output = {"day": [1, 2, 3], "y": [5, 1, 3]}
    workspace.check(output, accept=True)
    workspace.measure("day,y,area\n1,0,9\n2,0,3\n3,0,1\n")
    assert workspace.judge(output).drift.now["msd"] == pytest.approx(3)


def test_measurements_that_stay_zero_have_not_changed_units(workspace):
    workspace.define("day,y,area\n1,0,1\n2,0,1\n", y={"drift": "5%"}, weights="area")
    output = {"day": [1, 2], "y": [1, 3]}
    workspace.check(output, accept=True)
    workspace.measure("day,y,area\n1,0,3\n2,0,1\n")
    y = workspace.judge(output)
    assert (y.passed, y.drift.measurements) == (True, "changed, which alone moves MSD from 5 to 3")


@pytest.mark.usefixtures("large")
def test_a_baseline_of_statistics_keeps_showing_its_reason(workspace, river):
    workspace.check(river.output(2), accept_worse="new soil model")
    assert workspace.judge(river.output(2)).drift.reason == "new soil model"
