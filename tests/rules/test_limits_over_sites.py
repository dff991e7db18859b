"""`each` and `median` under a grouping's name."""

import numpy as np
import pytest

SITE = np.repeat(list("abcde"), 6)
DAY = np.tile(np.arange(6), 5)
Y = DAY + 1.0


def table(y=Y, rows=slice(None)):
    return {"site": SITE[rows], "day": DAY[rows], "y": y[rows]}


def with_biases(*biases, rows=slice(None)):
    return table(Y + np.repeat(biases, 6), rows)


def define(workspace, limits, measured=None, **keys):
    keys = {"keys": ["site", "day"], "groups": ["site", "day"]} | keys
    workspace.define(measured or table(), y={"group_limits": limits}, **keys)


def missed(result):
    return [failure.group for failure in result.failures]


def test_the_median_is_over_one_grouping(workspace):
    define(workspace, {"Site": {"median": {"max_rmsd": 2}}})
    assert workspace.rules(with_biases(0, 1, 2, 50, 90)) == []
    y = workspace.judge(with_biases(0, 1, 3, 50, 90), html="out.html")
    (limit,) = y.limits
    assert (limit.group, limit.median_of, limit.value, limit.margin) == ("median site", 5, 3, -1)
    assert y.failures[0].text == "rmsd is 3 in the median site of 5 (max_rmsd 2)"
    assert "in the median site of 5" in (workspace.folder / "out.html").read_text("utf-8")


def test_biases_of_opposite_signs_do_not_cancel(workspace):
    define(workspace, {"site": {"median": {"max_bias": 1}}})
    (failure,) = workspace.judge(with_biases(-4, -3, 0, 3, 4)).failures
    assert failure.text == "bias is 3 in size in the median site of 5 (max_bias 1)"


def test_a_label_overrides_its_grouping_and_that_each(workspace):
    limits = {"each": {"max_rmsd": 3}, "site": {"each": {"max_rmsd": 1}}, "site=b": {"max_rmsd": 2}}
    define(workspace, limits)
    assert missed(workspace.judge(with_biases(2, 2, 0, 0, 3))) == ["site=e", "site=a"]


def test_an_undefined_statistic_counts_as_the_worst(workspace):
    define(workspace, {"site": {"median": {"min_r": 0.9}}})
    assert workspace.rules(table(np.where(SITE < "c", 0, Y))) == []
    (failure,) = workspace.judge(table(np.where(SITE < "d", 0, Y))).failures
    assert "do not vary in 3 of 5 groups" in failure.text


@pytest.mark.parametrize(
    ("limits", "group"),
    [
        ({"each": {"max_rmsd": 1}}, "site=a"),
        ({"site": {"each": {"min_nse": 0}}}, "site=a"),
        ({"site": {"median": {"min_nse": 0}}}, "median site"),
    ],
)
def test_a_site_without_output_fails(workspace, limits, group):
    define(workspace, limits, min_matched="50%")
    y = workspace.judge(table(rows=SITE != "a"), html="out.html", markdown="out.md")
    assert missed(y) == [group]
    assert "no point was scored" in y.failures[0].text
    assert "site=a" in y.failures[0].text


def test_a_site_that_limits_would_not_judge_may_lack_output(workspace):
    limits = {"site": {"median": {"max_rmsd": 1}, "each": {"max_rmsd": 1}}}
    measured = table(np.where(SITE == "a", None, Y)) | {"w": np.where(SITE == "b", 0, 1)}
    define(workspace, limits, measured, min_matched="50%", weights="w", calibration={"site": "c"})
    assert workspace.rules(table(rows=(SITE > "c") | ((SITE == "c") & (DAY == 0)))) == []


def test_losing_output_does_not_make_a_site_too_small_to_judge(workspace):
    define(workspace, {"site": {"each": {"min_nse": 0}}}, min_matched="50%")
    output = with_biases(9, 0, 0, 0, 0, rows=(SITE != "a") | (DAY < 2))
    assert missed(workspace.judge(output)) == ["site=a"]


@pytest.mark.parametrize("scope", ["each", "median"])
def test_a_limit_that_skips_all_of_its_grouping_fails(workspace, scope):
    define(workspace, {"site": {scope: {"min_nse": 0}}}, table(rows=DAY < 4))
    (failure,) = workspace.judge(table()).failures
    assert failure.text.startswith("min_nse judged no group, since all 5 have fewer")


@pytest.mark.parametrize(
    ("limits", "text"),
    [
        ({"sites": {"each": {"max_rmsd": 1}}}, "Did you mean 'site'?"),
        ({"site": {"mean": {"max_rmsd": 1}}}, "Did you mean 'median'?"),
        ({"median": {"max_rmsd": 1}}, "under a grouping's 'each' or 'median'"),
        ({"site": {"median": {}}}, "site.median: no limit is given"),
        ({"site": {"each": None}}, "site: no limit is given"),
        ({"site": {"median": {"min_skill": 0}}}, "groups have no skill"),
        ({"each": {"max_slope": 1}, "site": {"each": {"min_slope": 2}}}, "nothing can pass"),
        ({"site": {"each": {"min_n": 1}}, "SITE": {"each": {"min_n": 2}}}, "has limits already"),
    ],
)
def test_limits_that_cannot_be_used(workspace, limits, text):
    define(workspace, limits)
    with pytest.raises(ValueError, match="group_limits") as raised:
        workspace.check(table())
    assert text in str(raised.value)
