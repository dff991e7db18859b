import math

import numpy as np
import pytest


def failures(result):
    return [(failure.rule, failure.group, failure.text) for failure in result.failures]


def test_noise_shuffled_rows_and_improvements_pass(workspace, river):
    output = river.output(1)
    assert workspace.rules(output | {"y": output["y"] + 1e-6}) == []
    shuffled = workspace.judge(river.table(output["y"], np.random.default_rng(0).permutation(40)))
    assert (shuffled.passed, shuffled.drift.status, shuffled.drift.change) == (True, "unchanged", 0)
    better = workspace.judge(river.output(0.72))
    assert (better.passed, better.drift.status) == (True, "improved")
    assert better.drift.change == pytest.approx(-0.28)


@pytest.mark.parametrize(
    ("msd", "status"),
    [
        # The measurements' RMS is 23.67.
        ((1 - 23.8e-6) ** 2, "improved"),
        ((1 - 23.5e-6) ** 2, "unchanged"),
        ((1 + 23.5e-6) ** 2, "unchanged"),
        ((1 + 23.8e-6) ** 2, "tolerated"),
        (1.05, "tolerated"),
        (1.050001, "worse"),
    ],
)
def test_the_status_on_both_sides_of_each_threshold(workspace, river, msd, status):
    y = workspace.judge(river.output(msd))
    assert (y.drift.status, y.passed, y.drift.limit) == (status, status != "worse", 0.05)


@pytest.mark.parametrize(("msd", "text"), [(1.155, "+15.5%"), (1.05001, "+5.001%")])
def test_a_rise_is_stated_with_digits_that_tell_it_from_the_limit(workspace, river, msd, text):
    y = workspace.judge(river.output(msd))
    assert failures(y) == [("drift", None, f"MSD {text} (limit +5%)")]
    assert (y.drift.baseline["msd"], y.drift.now["msd"]) == pytest.approx((1, msd))


def test_the_limits_come_from_the_yaml(workspace, river):
    river.define(y={"drift": {"total": "20%", "group": "50%"}})
    assert workspace.rules(river.output(1.49, 1.29, 1, 1)) == []
    assert workspace.rules(river.output(1.21)) == ["drift"]
    assert failures(workspace.judge(river.output(1.51, 1, 1, 1))) == [
        ("drift", "year=2001", "MSD in year=2001 +51.0% (limit +50%)")
    ]
    river.define(y={"drift": {"group": "off"}})
    assert workspace.rules(river.output(3, 0.1, 0.1, 0.1)) == []


def test_a_recalibration_may_double_a_tiny_component(workspace, river):
    def output(msd, sb):
        table = river.output(msd)
        return table | {"y": table["y"] + math.sqrt(sb)}

    workspace.check(output(0.9, 0.001), accept=True)
    y = workspace.judge(output(0.8, 0.002))
    assert y.passed
    assert y.drift.now["sb"] / y.drift.baseline["sb"] == pytest.approx(2)


def test_one_worse_year_fails_though_the_total_falls(workspace, river):
    y = workspace.judge(river.output(0.5, 0.5, 2.25, 0.51))
    assert y.drift.change == pytest.approx(-0.06)
    assert failures(y) == [("drift", "year=2003", "MSD in year=2003 +125% (limit +25%)")]
    assert y.drift.worst_groups == [("year=2003", pytest.approx(1.25))]
    assert [group.baseline["msd"] for group in y.groups] == pytest.approx([1] * 4)


@pytest.mark.parametrize(("msd", "rules"), [(1.249, []), (1.251, ["drift"])])
def test_a_group_may_rise_by_a_quarter(workspace, river, msd, rules):
    assert workspace.rules(river.output(msd, 0.9, 0.9, 0.9)) == rules


def test_the_three_worst_groups_and_points_come_first(workspace, river):
    y = workspace.judge(river.output(4, 16, 2, 9))
    assert y.drift.worst_groups == [("year=2002", 15), ("year=2004", 8), ("year=2001", 3)]
    assert [f.group for f in y.failures] == [None, *(f"year=200{n}" for n in (2, 4, 1, 3))]
    assert [(p.key, p.measured, p.baseline, p.simulated) for p in y.worst_points] == [
        ("year=2002, day=1", 22, 23, 26),
        ("year=2002, day=2", 25, 24, 21),
        ("year=2002, day=3", 23, 24, 27),
    ]


def test_a_perfect_baseline_allows_only_rounding(workspace, river):
    river.define(river.measured(factor=1 / 3))
    workspace.check(river.output(0, factor=1 / 3), accept_worse="other units")
    rounded = river.output(0, factor=1 / 3)
    assert workspace.rules(rounded | {"y": rounded["y"].astype("float32").astype(float)}) == []
    river.define(river.measured())
    workspace.check(river.output(0), accept_worse="other units")
    assert workspace.rules(river.output(0, factor=1 + 0.9e-6)) == []
    assert "drift" in workspace.rules(river.output(0, factor=1 + 1.2e-6))
    y = workspace.judge(river.output(0.25))
    assert (y.drift.change, y.failures[0].text) == (math.inf, "MSD rose from 0 to 0.25 (limit +5%)")


def test_a_logarithm_catches_low_flows_that_the_plain_score_misses(workspace):
    flow = np.geomspace(0.01, 100, 40)
    logged = {"transform": "log", "measured_column": "y", "simulated_column": "y"}
    workspace.define({"day": range(40), "y": flow}, variables={"y": {}, "log": logged}, drift="5%")
    workspace.check({"day": range(40), "y": 1.2 * flow}, accept=True)
    result = workspace.check({"day": range(40), "y": 1.2 * np.r_[flow[:10] / 10, flow[10:]]})
    assert (result["y"].passed, result["log"].passed) == (True, False)


def test_drift_judges_calibration_points_too(workspace, river):
    river.define(y={"drift": "5%", "limits": {"max_msd": 1.01}}, calibration={"year": 2001})
    assert workspace.rules(river.output(1.24, 1, 1, 1)) == ["drift"]


def test_a_cause_is_given_whichever_rule_failed(workspace, river):
    river.define(y={"drift": "50%", "limits": {"max_bias": 0.1}})
    output = river.output(1)
    y = workspace.check(output | {"y": output["y"] + 0.25})["y"]
    assert ([f.rule for f in y.failures], y.drift.cause.kind) == (["max_bias"], "offset")


@pytest.mark.parametrize(("keys", "method"), [({}, "sign-flip"), ({"time": "day"}, "cosine")])
def test_the_paired_test_allows_for_series(workspace, river, keys, method):
    river.define(**keys)
    paired = workspace.judge(river.output(2, 2.2, 2.1, 2.3)).drift.paired
    assert (paired.method, paired.p < 0.01) == (method, True)


def ensemble(river, seed, noise=1.0, bias=0.0, members=10):
    values = (
        river.output(1)["y"] + bias + np.random.default_rng(seed).normal(0, noise, (members, 40))
    )
    keys = {name: np.tile(river.measured()[name], members) for name in ("year", "day")}
    return keys | {"seed": np.arange(members).repeat(40), "y": values.ravel()}


def test_members_pass_when_reseeded_and_fail_when_biased_or_noisier(workspace, river):
    river.define(members="seed")
    workspace.check(ensemble(river, 4), accept_worse="now stochastic")
    before = workspace.stored()
    reseeded = [workspace.check(ensemble(river, seed), accept=True)["y"] for seed in range(1, 9)]
    assert all(y.passed for y in reseeded)
    assert min(y.drift.change for y in reseeded) < -0.05
    assert max(y.drift.change for y in reseeded) > 0.05
    assert workspace.stored() == before
    assert "members' mean went" in workspace.judge(ensemble(river, 1, bias=1)).failures[0].text
    assert "less accurate" in workspace.judge(ensemble(river, 1, noise=2)).failures[0].text


@pytest.mark.parametrize(("bias", "rules"), [(0, []), (0.6, ["settings"])])
def test_other_seeds_alone_do_not_bar_a_correction(workspace, river, bias, rules):
    river.define(members="seed")
    workspace.check(ensemble(river, 0, noise=0.1), accept_worse="stochastic")
    # This raises the old output's MSD from 1 to 1.36.
    workspace.measure(river.table(river.y + 0.6))
    assert workspace.rules(ensemble(river, 1, noise=0.1, bias=bias), accept=True) == rules


def test_new_points_cannot_join_a_baseline_with_other_members(workspace, river):
    river.define(river.measured(slice(30)), members="seed")
    workspace.check(ensemble(river, 4), accept_worse="now stochastic")
    workspace.measure(river.measured())
    assert workspace.rules(ensemble(river, 4, members=9), accept=True) == [
        "no_baseline",
        "settings",
    ]
    assert workspace.rules(ensemble(river, 4), accept=True) == []
    assert workspace.rules(ensemble(river, 4)) == []


@pytest.mark.parametrize(("series", "method"), [(4, "cosine"), (5, "sign-flip")])
def test_five_series_are_tested_as_wholes(workspace, series, method):
    keys = {"site": np.arange(series).repeat(4), "day": np.tile(range(4), series)}
    y = np.arange(4.0 * series)
    workspace.define(keys | {"y": y}, y={"drift": "5%"}, keys=list(keys), time="day")
    workspace.check(keys | {"y": y + 1}, accept=True)
    paired = workspace.judge(keys | {"y": 1.1 * y + 2}).drift.paired
    assert paired.method == method
    assert method == "cosine" or paired.p == 1 / 2**5


def test_a_perfect_output_that_stays_perfect_has_not_changed(workspace, river):
    workspace.check(river.output(0), accept=True)
    y = workspace.judge(river.output(0))
    assert (y.drift.change, y.drift.status) == (0, "unchanged")


@pytest.mark.parametrize(("msd", "rules"), [(1.037, []), (1.039, ["drift"])])
def test_a_group_limit_of_zero_leaves_only_the_floor(workspace, river, msd, rules):
    # The variance of a year's measurements is 1.89.
    river.define(y={"drift": {"group": "0%"}})
    assert workspace.rules(river.output(msd, 0.95, 1, 1)) == rules


@pytest.mark.parametrize(("rmsd", "rules"), [(2.9, []), (3.1, ["drift"] * 5)])
def test_a_rise_in_rmsd_below_a_stated_size_is_no_change(workspace, river, rmsd, rules):
    river.define(y={"drift": {"ignore_below": 2}})
    y = workspace.judge(river.output(rmsd**2))
    assert [failure.rule for failure in y.failures] == rules
    assert workspace.run.overall.unchanged == (0 if rules else 1)


def test_a_floor_in_the_variables_unit_is_refused_with_a_transform(workspace, river):
    river.define(y={"drift": {"ignore_below": 2}, "transform": "log"})
    with pytest.raises(ValueError, match="after log its RMSD is not"):
        workspace.check(river.output(1))


def test_rounding_in_a_nearly_perfect_output_is_no_improvement(workspace, river):
    workspace.check(river.output(0, factor=1 + 5e-13), accept=True)
    y = workspace.judge(river.output(0), accept=True)
    assert (y.drift.status, y.accepted) == ("unchanged", None)


def test_a_report_has_the_groups_of_the_baseline_when_nothing_changed(workspace, river):
    y = workspace.judge(river.output(1))
    assert [group.baseline["msd"] for group in y.groups] == [1] * 4


def test_refreshed_members_keep_the_names_of_the_runs_that_gave_them(workspace, river):
    river.define(members="seed")
    output = ensemble(river, 4, members=3)
    workspace.check(output, accept_worse="now stochastic")
    workspace.measure(river.table(river.y + 0.01))
    y = workspace.judge(output | {"seed": output["seed"] + 7}, accept=True)
    assert y.accepted == "refreshed for the changed measurements"
    assert "\nyear,day,seed=0,seed=1,seed=2\n" in workspace.baseline.read_text()


@pytest.mark.parametrize(
    ("limit", "msd", "text"),
    [
        ("0%", 1.2, "+20.0% (limit +0%)"),
        ("50%", 1.50001, "+50.001% (limit +50%)"),
        ("5%", 1.0501985, "+5.02% (limit +5%)"),
    ],
)
def test_a_rise_in_a_group_is_stated_beside_its_own_limit(workspace, river, limit, msd, text):
    river.define(y={"drift": {"total": "20%", "group": limit}})
    y = workspace.judge(river.output(msd, 1, 1, 1))
    assert failures(y) == [("drift", "year=2001", f"MSD in year=2001 {text}")]


def test_a_group_that_rises_by_exactly_its_limit_passes(workspace, river):
    # Errors of 2 have an MSD of 4, and errors of 1 and 3 in turn one of 5.
    workspace.check(river.output(4), accept_worse="larger errors")
    errors = np.r_[[1, -3] * 5, river.sign[10:]]
    assert workspace.rules(river.table(river.y + errors)) == []
