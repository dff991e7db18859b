"""The overall change of a run, and what accepting stores when variables move different ways."""

import math

import numpy as np
import pytest
import yaml

DAY = np.arange(10)
MEASURED = 20.0 + DAY**2 % 7
SIGN = np.resize([1.0, -1.0], 10)
NAMES = ["a", "b", "c"]


def output(*msds):
    """Return an output with one MSD for each variable."""
    values = [MEASURED + math.sqrt(msd) * SIGN for msd in msds]
    return {"day": DAY} | dict(zip(NAMES, values, strict=True))


def start(workspace, msds=(4, 4, 4), drift="10000%", overall="1000%"):
    workspace.define(output(0, 0, 0), variables=NAMES, drift=drift)
    path = workspace.folder / "msd.yaml"
    path.write_text(path.read_text() + yaml.safe_dump({"overall": {"drift": overall}}))
    assert workspace.check(output(*msds), accept=True).passed


@pytest.mark.parametrize(
    ("msds", "ratio", "tallies"),
    [
        ((4, 4, 4), 1, (0, 0, 3)),
        ((8, 1, 4), math.sqrt(2 / 4), (1, 1, 1)),
        # A change of up to 0.1% is left out.
        ((4.0036, 3.9964, 8), 2, (1, 0, 2)),
        ((4.0044, 3.9956, 4), math.sqrt(1.0011 * 0.9989), (1, 1, 1)),
        # Each ratio is clipped to between 0.1 and 10.
        ((38, 4, 4), 9.5, (1, 0, 2)),
        ((42, 4, 4), 10, (1, 0, 2)),
        ((0.42, 4, 4), 0.105, (0, 1, 2)),
        ((0, 4, 4), 0.1, (0, 1, 2)),
    ],
)
def test_the_overall_change_is_a_geometric_mean(workspace, msds, ratio, tallies):
    start(workspace)
    workspace.check(output(*msds))
    overall = workspace.run.overall
    assert overall.change == pytest.approx(ratio - 1)
    assert (overall.worse, overall.better, overall.unchanged) == tallies


@pytest.mark.parametrize(("ratio", "passes"), [(1.25, True), (1.2500001, False)])
def test_the_overall_change_may_reach_its_limit(workspace, ratio, passes):
    start(workspace, overall="25%")
    assert workspace.check(output(4 * ratio, 4, 4)).passed
    assert workspace.run.passed == passes


def test_a_gain_counts_for_the_rest_even_where_its_variable_has_a_reason(workspace):
    start(workspace, overall="1%")
    workspace.check(output(36, 2, 6), accept_worse="new soil", only=["crop/a", "crop/b"])
    assert workspace.run.errors == []


def test_a_reason_for_one_variable_does_not_excuse_the_rest(workspace):
    start(workspace, overall="1%")
    before = workspace.stored()
    workspace.check(output(24, 6, 4), accept_worse="new soil", only=["crop/a"])
    assert workspace.run.errors == [
        "The model is less accurate overall: MSD +200%, and +50.0% without the variables that "
        "have a reason (limit +1%)."
    ]
    assert workspace.stored() == before


def test_a_reason_stores_the_whole_version(workspace):
    start(workspace, drift="5%")
    result = workspace.check(output(8, 4.1, 3.9), accept_worse="new soil", only=["crop/a"])
    assert [variable.accepted for variable in result.variables[1:]] == [
        "moved, and keeps its best: MSD +2.5%",
        "improved: MSD -2.5%",
    ]
    again = workspace.check(output(8, 4.1, 3.9))
    assert [(variable.drift.change, variable.drift.reason) for variable in again.variables] == [
        (0, "new soil"),
        (0, None),
        (0, None),
    ]


def test_a_gain_that_a_loss_outweighs_is_not_stored(workspace):
    start(workspace, drift="5%")
    before = workspace.stored()
    assert workspace.check(output(3.96, 4.16, 4), accept=True).passed
    assert workspace.stored() == before


def test_a_loss_too_small_for_the_overall_change_is_not_stored(workspace):
    start(workspace, drift="5%")
    before = workspace.stored()
    assert workspace.check(output(4.002, 4, 4), accept=True)["a"].drift.status == "tolerated"
    assert workspace.stored() == before


def test_a_failed_run_stores_no_first_baseline_beside_a_failure_that_stands(workspace):
    start(workspace, overall="1%")
    (workspace.folder / "msd-baselines" / "crop" / "c.csv").unlink()
    workspace.measure({"day": DAY[1:], "a": MEASURED[1:], "b": MEASURED[1:], "c": MEASURED[1:]})
    before = workspace.stored()
    result = workspace.check(output(8, 8, 4), accept_worse="one day less", only=["crop", "typo"])
    assert workspace.stored() == before
    assert not result.passed
    assert [variable.passed for variable in result.variables] == [False] * 3


def test_only_the_variables_that_accepting_would_mend_are_told_what_held_them_back(workspace):
    start(workspace, drift="5%")
    (workspace.folder / "msd-baselines" / "crop" / "c.csv").unlink()
    result = workspace.check(output(8, 4, 4), accept=True)
    assert [variable.notes for variable in result.variables] == [
        [],
        [],
        ["Not accepted, since a would still fail."],
    ]
