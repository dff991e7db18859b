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


def two_by_two(y):
    """Tell whether a result is that of PLOTS against 12 and 20, where F = 2 on (2, 2) df."""
    return (y.f_test.f, y.f_test.df1, y.f_test.df2) == pytest.approx((2, 2, 2))


def test_each_replicate_may_have_a_row_for_each_variable(workspace):
    rows = "day,plot,y,z\n" + "".join(f"{r},\n{r[:3]},,5\n" for r in PLOTS.split()[1:])
    variables = {"y": FIT, "z": {"limits": {"max_msd": 0.5}}}
    workspace.define(rows, variables=variables, replicate="plot")
    result = workspace.check({"day": [1, 2], "y": [12, 20], "z": [5, 5]})
    assert (result.passed, two_by_two(result["y"])) == (True, True)


def test_a_repeated_replicate_is_named_and_not_its_neighbour(workspace):
    workspace.define(PLOTS + "2,q,22\n", replicate="plot")
    assert "day=2, plot=q is measured twice" in workspace.error(OUTPUT)


@pytest.mark.parametrize(
    ("measured", "columns"),
    [("day,a,b\n1,9,11\n2,19,21\n", "ab"), ("day,a,b,c\n1,9,11,\n2,19,21,\n", "abc")],
)
def test_two_columns_are_replicates_and_a_third_may_be_empty(workspace, measured, columns):
    workspace.define(measured, y=FIT | {"measured_column": list(columns)})
    assert two_by_two(workspace.judge({"day": [1, 2], "y": [12, 20]}))


def test_columns_of_replicates_are_followed_through_an_aggregate(workspace):
    wide = "site,day,a,b\nn,1,4,5\nn,2,5,6\ns,3,9,10\ns,4,10,11\n"
    total = {"by": "site", "how": "sum"}
    workspace.define(wide, y=FIT | {"measured_column": ["a", "b"]}, aggregate=total)
    assert two_by_two(workspace.judge({"day": [1, 2, 3, 4], "y": [6, 6, 10, 10]}))


def test_named_replicates_of_several_columns_are_each_their_own(workspace):
    # Variance 20/3 and errors of 2 and 0, so F = (4 x 4 / 2) / (20/3).
    wide = "site,day,plot,a,b\nn,1,p,7,9\nn,1,q,11,13\ns,2,p,17,19\ns,2,q,21,23\n"
    case = {"replicate": "plot", "aggregate": {"by": "site"}}
    workspace.define(wide, y=FIT | {"measured_column": ["a", "b"]}, **case)
    test = workspace.judge({"day": [1, 2], "y": [12, 20]}).f_test
    assert (test.f, test.df2) == pytest.approx((1.2, 6))


def test_blocks_stay_apart_beside_unmeasured_rows_and_excused_points(workspace):
    rows = "day,plot,y,z\n0,p,5,\n0,q,6,\n1,p,9,\n1,q,11,\n2,p,21,\n2,q,19,\n3,p,,1\n"
    variables = {"y": {"f_test": "on"}, "z": {"limits": {"max_msd": 1}}}
    workspace.define(rows, variables=variables, replicate="plot", blocks=True, min_matched="50%")
    test = workspace.judge({"day": [1, 2, 3], "y": [12, 20, 0], "z": [1, 1, 1]}).f_test
    # The errors have a variance of 2, and the table has a residual of 4.
    assert (test.variance, test.f) == ("blocks", pytest.approx(2 * 2 / 4))


def test_an_excused_point_takes_its_summary_with_it(workspace):
    rows = f"day,y,s,k\n0,5,99,7\n1,10,{2**0.5},2\n2,20,{2**0.5},2\n"
    workspace.define(rows, y=FIT | {"sd": "s", "count": "k"}, min_matched="50%")
    assert two_by_two(workspace.judge({"day": [1, 2], "y": [12, 20]}))


def test_an_sd_of_zero_is_pooled_with_the_others(workspace):
    workspace.define("day,y,s,k\n1,10,0,2\n2,20,2,2\n", y=FIT | {"sd": "s", "count": "k"})
    assert two_by_two(workspace.judge({"day": [1, 2], "y": [12, 20]}))


def test_a_known_error_needs_only_the_count_of_each_mean(workspace):
    variable = {"f_test": "on", "measurement_error": 2, "count": "k"}
    workspace.define("day,y,k\n1,10,3\n2,20,5\n", y=variable)
    assert workspace.judge({"day": [1, 2], "y": [12, 20]}).f_test.f == pytest.approx(3 / 2)


def test_replicates_of_sparse_keys_make_one_point_each(workspace):
    keys = {name: [*range(200)] * 2 for name in "ab"}
    workspace.define(keys | {"y": [1] * 200 + [3] * 200}, keys=list(keys), replicate="rows")
    y = workspace.judge({"a": range(200), "b": range(200), "y": [5] * 200})
    assert (y.passed, y.n, y.msd) == (True, 200, 9)


def test_a_point_cannot_have_two_summaries(workspace):
    rows = "day,y,s,k\n1,9,1,2\n1,11,1,2\n2,20,1,2\n"
    workspace.define(rows, y=FIT | {"sd": "s", "count": "k"}, replicate="rows")
    assert "a mean with its count takes one row" in workspace.error(OUTPUT)


def test_columns_of_dates_are_dates_beside_an_empty_one(workspace):
    wide = "site,a,b,c\nn,2020-05-01,2020-05-03,\n"
    variable = {"measured_column": list("abc"), "limits": {"max_msd": 99}}
    workspace.define(wide, y=variable, keys=["site"])
    (workspace.folder / "out.csv").write_text("site,y\nn,2020-05-06\n")
    y = workspace.judge("out.csv")
    assert (y.dated, y.bias) == (True, 4)


def test_error_bars_are_standard_errors_of_the_mean(workspace):
    # A variance of 12 / 3 among four plots, and one of 18 between two.
    workspace.define("day,y\n1,1\n1,1\n1,1\n1,5\n2,0\n2,6\n", replicate="rows")
    assert workspace.judge(OUTPUT).plot.standard_error.unpack() == pytest.approx([1, 3])


def test_groups_follow_their_rows_when_the_measurements_are_out_of_order(workspace):
    workspace.define("day,site,y\n2,b,0\n1,a,0\n", groups="site")
    biases = {group.label: group.statistics["bias"] for group in workspace.judge(OUTPUT).groups}
    assert biases == {"site=a": 2, "site=b": 4}
