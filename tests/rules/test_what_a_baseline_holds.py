"""Changes that a baseline must notice, and the noise that it must not."""

import numpy as np
import pytest

from tests.support import baseline

DRIFT = {"drift": "5%"}
DAY = np.arange(20)
SIGN = np.resize([1.0, -1.0], 20)
Y = 100.0 + DAY**2 % 7
# Release 1.0 wrote this for areas of 1, 2 and 1.
WEIGHTED_IN_FORMAT_1 = """\
# pytest-msd baseline, format 1
# keys: day
# weights: area
# statistics: n=3 msd=4.5 sb=4 sdsd=0.5 lcs=0 bias=2 sd_ratio=1.1 r=1
# measurements: ea49270d5329f1a7 rms=21.6
# checksum: fe24bc42e63ec9ba
day,y
1,11.0
2,22.0
3,33.0
"""


def series(y, **columns):
    return {"day": DAY[: len(y)], "y": y} | columns


def texts(result):
    return {failure.rule: failure.text for failure in result.failures}


@pytest.fixture
def _large(monkeypatch):
    monkeypatch.setattr(baseline, "MOST_POINTS", 1)


@pytest.mark.parametrize(
    ("key", "value", "now"),
    [
        ("censored", True, "true"),
        ("wrap", 360, "360"),
        ("where", {"day": {"from": 0}}, ""),
    ],
)
def test_a_setting_that_shapes_the_score_needs_a_reason(workspace, key, value, now):
    table = {"day": DAY, "date": np.datetime64("2001-01-01") + DAY}
    workspace.define(table | {"y": Y}, y=DRIFT, keys="date")
    output = table | {"y": Y + SIGN}
    workspace.check(output, accept=True)
    workspace.define(y=DRIFT | {key: value}, keys="date")
    assert f"was unset and is now {now}" in texts(workspace.judge(output))["settings"]


@pytest.mark.parametrize("owner", ["case", "variable"])
def test_another_period_of_the_output_needs_a_reason(workspace, owner):
    def define(**source):
        simulated = {"simulated": {"path": "out.csv", **source}}
        if owner == "case":
            workspace.define(y=DRIFT, keys="date", **simulated)
        else:
            workspace.define(y=DRIFT | simulated, keys="date")

    workspace.measure("date,y\n2001-01-01,1\n2001-01-02,2\n")
    (workspace.folder / "out.csv").write_text("date,y\n2001-01-01,2\n2001-01-02,3\n")
    define()
    workspace.check(None, accept=True)
    define(period="day")
    assert texts(workspace.judge(None)) == {
        "settings": "'periods' was unset and is now simulated.period=day"
    }


def test_dates_that_come_to_count_from_a_column_need_a_reason(workspace):
    dates = np.datetime64("2001-06-01") + DAY
    workspace.define(series(dates, sown=dates - 60), y=DRIFT)
    workspace.check(series(dates + 1), accept=True)
    workspace.define(y=DRIFT | {"since": "sown"})
    assert texts(workspace.judge(series(dates + 1))) == {
        "settings": "'since' was unset and is now sown"
    }


@pytest.mark.parametrize(
    ("y", "measured", "rounding"),
    [
        ({}, np.full(20, 0.01), 1e-8),
        ({"transform": "sqrt"}, np.full(20, 0.01), 2e-8),
        ({"transform": "log"}, np.ones(20), 1e-6),
    ],
)
def test_an_exact_baseline_allows_a_millionth_and_no_more(workspace, y, measured, rounding):
    workspace.define(series(measured), y=DRIFT | y)
    workspace.check(series(measured), accept=True)
    assert workspace.rules(series(measured + 0.9 * rounding)) == []
    assert workspace.rules(series(measured + 1.1 * rounding)) == ["drift"]


@pytest.mark.usefixtures("_large")
def test_a_large_baseline_sees_a_bias_that_changes_sign_but_not_rounding(workspace):
    workspace.define(series(Y), y=DRIFT)
    workspace.check(series(Y + 1), accept=True)
    assert workspace.judge(series(Y + 1 + 1e-6)).drift.cause is None
    assert workspace.judge(series(Y - 1.00001)).drift.moved.down == 20


@pytest.mark.usefixtures("_large")
def test_a_large_baseline_gates_directions(workspace):
    workspace.define(series(Y), y=DRIFT | {"wrap": 360})
    workspace.check(series(Y + SIGN), accept=True)
    assert workspace.rules(series(Y + 2 * SIGN)) == ["drift"]


@pytest.mark.usefixtures("_large")
@pytest.mark.parametrize(
    ("measured", "rule"),
    [(Y[:19], "lost_points"), (Y + 1, "settings"), (np.r_[Y[:19], np.nan], "lost_points")],
)
@pytest.mark.parametrize(("keys", "what"), [({}, ""), ({"weights": "w"}, ", the weights")])
def test_a_large_baseline_says_what_may_have_changed(workspace, measured, rule, keys, what):
    workspace.define(series(Y, w=Y), y=DRIFT, **keys)
    workspace.check(series(Y + SIGN), accept=True)
    workspace.measure(series(measured, w=Y[: len(measured)]))
    found = texts(workspace.judge(series(Y + SIGN)))
    assert list(found) == [rule]
    assert found[rule].startswith(f"the measurements{what} or the matched points have changed")


@pytest.mark.parametrize(
    ("groups", "fails"),
    [([["site", "year(date)"]], True), ([["site", "month(date)"]], False), ("year(date)", False)],
)
def test_only_a_site_or_its_year_has_a_scale_of_its_own(workspace, groups, fails):
    dates = np.r_[np.datetime64("2001-01-01") + DAY[:10], np.datetime64("2002-02-01") + DAY[:10]]
    table = {"site": np.repeat(["a", "b"], 10), "date": dates}
    y = np.r_[Y[:10], 1 + 0.1 * SIGN[:10]]
    workspace.define(table | {"y": y}, y=DRIFT, keys=list(table), groups=groups)
    workspace.check(table | {"y": y + SIGN * np.repeat([1, 0.01], 10)}, accept=True)
    assert bool(workspace.rules(table | {"y": y + SIGN * np.repeat([1, 0.03], 10)})) == fails


def test_dates_have_no_scale_of_their_own(workspace):
    dates = np.datetime64("2001-06-01") + DAY % 2
    workspace.define(series(dates, site=np.repeat(["a", "b"], 10)), y=DRIFT, groups="site")
    workspace.check(series(dates + np.repeat([30, 0], 10)), accept=True)
    assert workspace.rules(series(dates + np.repeat([30, 1], 10))) == []


@pytest.mark.parametrize(("factor", "rules"), [(1 + 5e-7, []), (1 + 2e-6, ["settings"])])
def test_an_outputs_weights_may_move_by_a_millionth(workspace, factor, rules):
    workspace.define(series(Y), y=DRIFT, weights="area")
    workspace.check(series(Y + SIGN, area=Y / 1000), accept=True)
    assert workspace.rules(series(Y + SIGN, area=Y / 1000 * factor)) == rules


def test_a_correction_keeps_the_share_of_values_that_may_be_not_finite(workspace):
    def run(broken):
        y = np.arange(200.0) + 1
        y[200 - broken :] = np.nan
        return {"day": np.arange(200), "y": y}

    workspace.define("day,y\n0,0\n1,1\n", y=DRIFT)
    workspace.check(run(10), accept=True)
    workspace.measure("day,y\n0,0.01\n1,1\n")
    assert workspace.judge(run(12), accept=True).accepted
    assert texts(workspace.judge(run(14)))["not_finite"].endswith("10 of 200 at its baseline")


def test_other_measured_points_are_not_called_a_correction(workspace):
    workspace.define(series(Y[:10]), y=DRIFT)
    workspace.check(series(Y + SIGN), accept=True)
    workspace.measure({"day": DAY[1:11], "y": Y[1:11]})
    assert workspace.judge(series(Y + SIGN)).drift.measurements == "changed in number"


def test_labels_that_differ_only_in_case_are_kept_apart(workspace):
    table = {"plot": ["a", "A", "b"], "y": [1, 5, 9]}
    output = {"plot": ["a", "A", "b", "c"], "y": [2, 6, 10, 4]}
    workspace.define(table, y=DRIFT, keys="plot")
    workspace.check(output, accept=True)
    workspace.measure({"plot": ["a", "A", "b", "c"], "y": [1, 5, 9, 3]})
    assert workspace.rules(output) == ["no_baseline"]


@pytest.mark.parametrize(
    ("step", "lost", "words"),
    [(1, 1, "1 hour"), (18, 2, "1.5 days"), (24, 1, "1 day"), (3, 2, "6 hours")],
)
def test_a_shorter_series_is_measured_in_a_fitting_unit(workspace, step, lost, words):
    times = (np.datetime64("2001-01-01T00") + step * DAY).astype("M8[s]")
    workspace.define({"time": times, "y": Y}, y=DRIFT, keys="time", min_matched="50%")
    workspace.check({"time": times, "y": Y + 1}, accept=True)
    result = workspace.judge({"time": times[:-lost], "y": Y[:-lost] + 1})
    assert f"it now ends {words} earlier (" in texts(result)["lost_points"]


def test_two_series_that_lose_unlike_ends_give_the_larger_loss(workspace):
    table = {"site": np.repeat(["a", "b"], 10), "day": DAY % 10, "y": Y}
    workspace.define(table, y=DRIFT, keys=["site", "day"], time="day", min_matched="50%")
    workspace.check(table, accept=True)
    shorter = {name: np.delete(column, [9, 17, 18, 19]) for name, column in table.items()}
    text = texts(workspace.judge(shorter))["lost_points"]
    assert "it now ends up to 3 earlier in 'day' in 2 of 2 series" in text


def test_new_points_cannot_bring_another_number_of_members(workspace):
    def runs(count):
        return {"seed": np.arange(count).repeat(20), "day": np.tile(DAY, count), "y": [*Y] * count}

    workspace.define(series(Y[:10]), y=DRIFT, members="seed")
    workspace.check(runs(3), accept=True)
    workspace.measure(series(Y))
    text = texts(workspace.judge(runs(4), accept=True))["settings"]
    assert text == "new points of 4 members cannot join a baseline of 3"


@pytest.mark.parametrize(
    ("area", "rules"),
    [
        ([1, 2, 1], []),
        ([2, 4, 2], []),
        ([1.001, 2, 1], ["settings"]),
        ([1, 2, 1.001], ["settings"]),
    ],
)
def test_format_1_fails_weights_of_the_output_that_move_its_score(workspace, area, rules):
    workspace.define("day,y\n1,10\n2,20\n3,30\n", y=DRIFT, weights="area")
    workspace.baseline.parent.mkdir(parents=True)
    workspace.baseline.write_bytes(WEIGHTED_IN_FORMAT_1.encode())
    assert workspace.rules({"day": [1, 2, 3], "y": [11, 22, 33], "area": area}) == rules


@pytest.mark.usefixtures("_large")
def test_new_groups_keep_the_share_of_values_that_may_be_not_finite(workspace):
    def run(broken):
        return {"day": np.arange(200), "y": np.where(np.arange(200) < 200 - broken, 1.0, np.nan)}

    workspace.define(series(Y), y=DRIFT)
    workspace.check(run(10), accept=True)
    workspace.define(y=DRIFT, groups={"bin": "day", "edges": [10]})
    assert workspace.judge(run(12), accept=True).accepted
    assert workspace.rules(run(14)) == ["not_finite"]
