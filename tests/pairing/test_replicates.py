from itertools import permutations

import pytest

OUTPUT = {"day": [1, 2], "y": [2, 4]}
PLOTS = "day,plot,y\n1,p,9\n1,q,11\n2,p,19\n2,q,21\n"
FIT = {"f_test": {"alpha": 0.05, "variance": "equal"}}


@pytest.mark.parametrize("rows", list(permutations(["1,1\n", "1,3\n", "2,4\n"])))
def test_rows_as_replicates_are_averaged_in_any_order(workspace, rows):
    workspace.define("day,y\n" + "".join(rows), replicate="rows")
    y = workspace.judge(OUTPUT)
    counts = y.counts
    assert (y.n, y.msd, counts.rows, counts.points, counts.matched) == (2, 0, 3, 2, 2)
    assert (counts.min_replicates, counts.max_replicates) == (1, 2)


def test_a_repeated_key_shows_both_rows_and_where_they_differ(workspace):
    workspace.define("day,site,water,y\n1,a,dry,1\n2,a,dry,4\n1,a,wet,3\n")
    first, dry, wet, advice = workspace.error(OUTPUT).split("\n")
    assert first.endswith("cases.crop.keys: day=1 is measured twice.")
    assert (dry, wet) == ("  obs.csv:2: water=dry, y=1", "  obs.csv:4: water=wet, y=3")
    assert "'replicate: rows'" in advice


def test_a_file_pasted_in_twice_is_an_error(workspace):
    workspace.define(PLOTS + PLOTS.partition("\n")[2], y=FIT, replicate="plot")
    error = workspace.error(OUTPUT)
    assert "day=1, plot=p is measured twice" in error
    assert "obs.csv:2 and obs.csv:6 are the same in every column" in error


def test_a_key_may_repeat_where_each_row_measures_another_variable(workspace):
    workspace.define("day,y,z\n1,1,\n1,,5\n2,4,\n", variables=["y", "z"], drift="5%")
    result = workspace.check(OUTPUT | {"z": [8, None]}, accept=True)
    assert result.passed
    assert [(v.n, v.msd) for v in result.variables] == [(2, 0.5), (1, 9)]


@pytest.mark.parametrize(
    ("measured", "variable", "case"),
    [
        (PLOTS, {}, {"replicate": "plot"}),
        (PLOTS, {}, {"replicate": "rows"}),
        ("day,a,b,c\n2,,19,21\n1,9,11,\n", {"measured_column": ["a", "b", "c"]}, {}),
        (f"day,y,s,k\n2,20,{2**0.5},2\n1,10,{2**0.5},2\n", {"sd": "s", "count": "k"}, {}),
    ],
    ids=["named", "rows", "wide", "summarised"],
)
def test_every_layout_of_replicates_gives_the_same_test(workspace, measured, variable, case):
    workspace.define(measured, y=FIT | variable, **case)
    y = workspace.judge({"day": [1, 2], "y": [12, 20]})
    test = y.f_test
    assert (y.msd, test.f, test.df1, test.df2, test.p) == pytest.approx((2, 2, 2, 2, 1 / 3))
    assert (y.counts.points, y.counts.min_replicates, y.counts.max_replicates) == (2, 2, 2)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1,0", "'k' must be a whole number from 1, but is 0."),
        ("1,2.5", "'k' must be a whole number from 1, but is 2.5."),
        ("1,", "'k' must be a whole number from 1, but is missing."),
        ("-1,2", "'s' must be an SD of zero or more, but is -1."),
        (",2", "'s' must be an SD of zero or more, but is missing."),
    ],
)
def test_an_impossible_summary_is_an_error(workspace, row, words):
    workspace.define(f"day,y,s,k\n1,2,,1\n2,4,{row}\n", y=FIT | {"sd": "s", "count": "k"})
    assert workspace.error(OUTPUT) == f"obs.csv:3: column {words}"


def test_a_group_that_varies_within_a_point_is_an_error(workspace):
    workspace.define("day,soil,y\n1,clay,1\n1,sand,3\n", replicate="rows", groups="soil")
    assert workspace.error(OUTPUT).startswith(
        "soil varies within the point day=1: it is 'clay' at obs.csv:2 and 'sand' at obs.csv:3."
    )


@pytest.mark.parametrize(
    ("measured", "case", "words"),
    [
        ("day,y\n1,1\n,2\n", {}, "obs.csv:3: column 'day' is empty"),
        ("day,p,y\n1,a,1\n1,,2\n", {"replicate": "p"}, "obs.csv:3: column 'p' is empty"),
        ("day,y\n1,1\n2,inf\n", {}, "obs.csv:3: "),
        ("day,y\n1,NA\n2,NA\n", {}, "obs.csv has no measured value of y"),
        ("day,y,z\n1,1,\n", {"variables": ["y", "z"], "drift": "5%"}, "no measured value of it"),
    ],
)
def test_unusable_measurements_are_an_error(workspace, measured, case, words):
    workspace.define(measured, **case)
    assert words in workspace.error(OUTPUT | {"z": [1, 1]})


def test_a_row_with_no_measurement_needs_no_key(workspace):
    workspace.define("day,note,y\n1,,2\n,rain,\n2,,NA\n3,,NA\n")
    assert workspace.judge({"day": [1], "y": [3]}).counts.rows == 1
