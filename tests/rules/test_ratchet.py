import pytest

from tests.support import read_baseline


def test_ten_releases_each_one_percent_worse_fail_from_the_fifth(workspace, river):
    before = workspace.stored()
    verdicts = [workspace.check(river.output(1.01**n), accept=True).passed for n in range(1, 11)]
    assert verdicts == [True] * 4 + [False] * 6
    assert workspace.stored() == before


def test_a_year_cannot_creep_behind_a_falling_total(workspace, river):
    def release(n):
        return river.output(1.2**n, *[(4 * 0.995**n - 1.2**n) / 3] * 3)

    assert workspace.judge(release(1), accept=True).accepted == "improved: MSD -0.5%"
    assert read_baseline(workspace.baseline).best == {"year=2001": pytest.approx(1 / 1.2)}
    (failure,) = workspace.judge(release(2), accept=True).failures
    assert failure.text == "MSD in year=2001 +44.0% from its best (limit +25%)"


def test_a_group_far_from_its_best_fails_only_if_worse_than_its_baseline(workspace, river):
    workspace.check(river.output(1.2, 0.9, 0.9, 0.9), accept=True)
    river.define(y={"drift": {"group": "10%"}})
    assert workspace.rules(river.output(1.2, 0.8, 0.8, 0.8)) == []
    assert workspace.rules(river.output(1.201, 0.8, 0.8, 0.8)) == ["drift"]


def test_a_groups_best_outlasts_releases_and_corrections_until_it_is_beaten(workspace, river):
    workspace.check(river.output(1.2, 0.9, 0.9, 0.9), accept=True)
    workspace.check(river.output(1.1, 0.8, 0.8, 0.8), accept=True)
    workspace.measure(river.table(river.y + 1e-9))
    assert workspace.judge(river.output(1.1, 0.8, 0.8, 0.8), accept=True).accepted
    assert read_baseline(workspace.baseline).best == {"year=2001": pytest.approx(1 / 1.1)}
    workspace.check(river.output(0.7), accept=True)
    assert read_baseline(workspace.baseline).best == {}


@pytest.mark.parametrize(("msd", "written"), [(1 - 4e-5, False), (1 - 6e-5, True)])
def test_values_are_replaced_only_for_a_fall_beyond_rounding(workspace, river, msd, written):
    before = workspace.stored()
    assert bool(workspace.judge(river.output(msd), accept=True).accepted) == written
    assert (workspace.stored() != before) == written


@pytest.mark.parametrize("msd", [0.5, 1.02, 2])
def test_an_ordinary_run_writes_no_baseline(workspace, river, msd):
    before = workspace.stored()
    assert workspace.judge(river.output(msd)).accepted is None
    assert workspace.stored() == before


def test_new_points_join_the_old_values_of_a_tolerated_result(workspace, river):
    workspace.measure(river.measured(slice(30)))
    workspace.check(river.output(1), accept_worse="three years")
    workspace.measure(river.measured())
    assert workspace.rules(river.output(1.04), accept=True) == []
    stored = read_baseline(workspace.baseline)
    assert stored.points.table.values[:, 0].tolist() == river.output(1, 1, 1, 1.04)["y"].tolist()
    assert stored.reason == "three years"


def test_a_recalibration_taken_with_a_reason_passes_the_next_run(workspace, river):
    workspace.check(river.output(1.1, 0.9, 0.9, 0.9), accept=True)
    output = river.output(1.31 * 1.1, *[(0.84 * 3.8 - 1.31 * 1.1) / 3] * 3)
    assert workspace.rules(output, accept=True) == ["drift"]
    y = workspace.judge(output, accept_worse="new soil model")
    assert (y.passed, y.drift.reason) == (True, "new soil model")
    assert y.accepted.startswith("worse: MSD in year=2001 +44.1%")
    stored = read_baseline(workspace.baseline)
    assert (stored.reason, stored.best) == ("new soil model", {})
    y = workspace.judge(output)
    assert (y.passed, y.drift.reason) == (True, "new soil model")


def test_a_reason_takes_a_tolerated_result_and_is_not_put_on_others(workspace, river):
    assert workspace.judge(river.output(1), accept_worse="why").accepted is None
    assert workspace.judge(river.output(1.02), accept_worse="why").accepted == "worse: MSD +2.0%"
    assert workspace.judge(river.output(0.51), accept_worse="x").accepted == "improved: MSD -50.0%"
    assert read_baseline(workspace.baseline).reason is None


def test_lost_points_need_a_reason(workspace, river):
    workspace.measure(river.measured(slice(39)))
    assert workspace.rules(river.output(0.5), accept=True) == ["lost_points"]
    assert len(read_baseline(workspace.baseline).points.table.keys) == 40
    assert workspace.rules(river.output(0.5), accept_worse="outlier") == []
    assert len(read_baseline(workspace.baseline).points.table.keys) == 39


@pytest.mark.parametrize("flag", [{"accept": True}, {"accept_worse": "why"}, {"record": "1"}])
@pytest.mark.parametrize("msd", [0.5, 2])
def test_nothing_is_written_for_a_check_that_would_still_fail(workspace, river, flag, msd):
    same = {"measured_column": "y", "simulated_column": "y"}
    variables = {"y": {}, "new": same, "strict": same | {"limits": {"max_msd": 0.1}}}
    river.define(variables=variables, drift="5%")
    before = workspace.stored()
    result = workspace.check(river.output(msd), **flag)
    assert (result.passed, workspace.stored()) == (False, before)
    assert [variable.accepted for variable in result.variables] == [None] * 3
    assert result["new"].notes[0].startswith("Not accepted, since ")


def test_no_reason_excuses_an_unmatched_point(workspace, river):
    output = river.table(river.output(1)["y"], slice(39))
    assert workspace.rules(output, accept_worse="why") == ["unmatched", "lost_points"]


def test_a_recorded_improvement_cannot_fall_back(workspace, river):
    assert workspace.check(river.output(0.7), record="2.0").passed
    assert "drift" in workspace.rules(river.output(1))


def test_where_and_variant_have_their_own_baselines(workspace, river):
    checks = [({"year": 2001}, None), (None, "implicit"), ({"year": 2001}, "implicit")]
    for msd, (where, variant) in enumerate(checks, 2):
        assert workspace.rules(river.output(msd), where=where, variant=variant) == ["no_baseline"]
        workspace.check(river.output(msd), where, variant, accept=True)
    folder = workspace.baseline.parent
    assert {path.name: read_baseline(path).statistics["msd"] for path in folder.iterdir()} == {
        "y.csv": 1,
        "y@year=2001.csv": 2,
        "y+implicit.csv": 3,
        "y@year=2001+implicit.csv": 4,
    }


def test_drift_off_needs_and_writes_no_baseline(workspace):
    variable = {"drift": "off", "limits": {"max_msd": 1}}
    workspace.define({"day": [1], "y": [1]}, y=variable, drift="5%")
    assert workspace.rules({"day": [1], "y": [2]}, accept=True) == []
    assert workspace.stored() == {}


def test_a_variable_that_was_never_measured_here_has_nothing_to_accept(workspace):
    workspace.define("day,y,z\n1,1,\n2,2,2\n", variables=["y", "z"], drift="5%")
    result = workspace.check({"day": [1], "y": [1], "z": [1]}, {"day": 1}, accept_worse="why")
    assert (result.passed, result["z"].accepted) == (True, None)
