"""The rules that need no baseline."""

import pytest

DOUBLED = {"day": [1, 2, 3], "y": [2, 4, 6]}
MEASURED = {"day": [1, 2, 3], "y": [1, 2, 3]}
PLOTS = "day,plot,y\n1,p,9\n1,q,11\n2,p,19\n2,q,21\n"


def failures(result):
    return [(failure.rule, failure.group) for failure in result.failures]


@pytest.mark.parametrize(
    ("limit", "passing", "failing", "text"),
    [
        ("max_sb", 4, 3.9999, "sb is 4 g^2 (max_sb 3.9999)"),
        ("max_rmsd", 2.161, 2.16, "rmsd is 2.1602 g (max_rmsd 2.16)"),
        ("min_nse", -6.001, -5.9, "nse is -6 (min_nse -5.9)"),
        ("max_pbias", 100, 99, "pbias is +100%, too high (max_pbias 99)"),
        ("min_n", 3, 4, "n is 3 (min_n 4)"),
        ("max_sd_ratio", 2.001, 1.9, "sd_ratio is 2 (max_sd_ratio 1.9)"),
    ],
)
def test_both_sides_of_a_limit(workspace, limit, passing, failing, text):
    workspace.define(MEASURED, y={"unit": "g", "limits": {limit: passing}})
    assert workspace.rules(DOUBLED) == []
    workspace.define(y={"unit": "g", "limits": {limit: failing}})
    (failure,) = workspace.judge(DOUBLED).failures
    assert (failure.rule, failure.group, failure.text) == (limit, None, text)


def test_a_signed_limit_bounds_the_magnitude(workspace):
    workspace.define(DOUBLED, y={"limits": {"max_bias": 1.5}})
    y = workspace.judge(MEASURED)
    (limit,) = y.limits
    assert (limit.value, limit.bound, limit.margin, limit.passed) == (-2, 1.5, -0.5, False)
    assert y.failures[0].text == "bias is -2, too low (max_bias 1.5)"


def test_an_undefined_statistic_fails_its_limit_and_says_why(workspace):
    workspace.define(MEASURED | {"y": [0.1] * 3}, y={"limits": {"min_nse": -1e99}})
    assert workspace.judge(DOUBLED).failures[0].text.startswith("nse is undefined, because the m")


def test_every_variable_is_judged_when_the_first_fails(workspace):
    same = {"measured_column": "y", "simulated_column": "y"}
    variables = {n: same | {"limits": {"max_sb": sb}} for n, sb in (("a", 1), ("b", 9), ("c", 2))}
    workspace.define(MEASURED, variables=variables)
    verdicts = [(v.name, v.passed) for v in workspace.check(DOUBLED).variables]
    assert verdicts == [("a", False), ("b", True), ("c", False)]


def test_a_named_group_overrides_each_limit_by_limit(workspace, river):
    limits = {"each": {"max_msd": 2, "max_mae": 1.9}, "YEAR = 2002.0": {"max_msd": 5}}
    river.define(y={"group_limits": limits})
    y = workspace.judge(river.output(3, 4, 1, 1))
    assert failures(y) == [("max_msd", "year=2001"), ("max_mae", "year=2002")]
    assert y.failures[0].text == "msd is 3 in year=2001 (max_msd 2)"


def test_group_labels_are_checked_against_the_whole_case(workspace, river):
    river.define(y={"group_limits": {"year=2002": {"max_msd": 0.5}}})
    assert workspace.rules(river.output(1), where={"year": 2001}) == []
    assert workspace.rules(river.output(1), where={"year": 2002}) == ["max_msd"]
    river.define(y={"group_limits": {"year=2020": {"max_msd": 5}}})
    assert "'year=2020' is no group" in workspace.error(river.output(1), where={"year": 2001})
    river.define(y={"group_limits": {f"year={y}": {"max_msd": 5} for y in ("2001", "02001")}})
    assert "has limits already" in workspace.error(river.output(1))


def test_a_crossed_label_may_be_in_any_order(workspace, river):
    river.define(y={"group_limits": {"day=3, year=2002": {"max_msd": 1}}}, groups=[["year", "day"]])
    assert failures(workspace.judge(river.output(2))) == [("max_msd", "year=2002,day=3")]


@pytest.mark.parametrize(
    ("points", "limits", "rules", "skipped"),
    [
        (4, {"each": {"min_nse": 0}}, [], True),
        (5, {"each": {"min_nse": 0}}, ["min_nse"], False),
        (4, {"each": {"max_msd": 1}}, ["max_msd"], False),
        (4, {"year=2001": {"min_nse": 0}}, ["min_nse"], False),
    ],
)
def test_only_each_limits_on_skill_skip_small_groups(
    workspace, river, points, limits, rules, skipped
):
    river.define(river.measured(slice(10 - points, None)), y={"group_limits": limits})
    y = workspace.judge(river.output(100, 0.1, 0.1, 0.1))
    assert failures(y) == [(rule, "year=2001") for rule in rules]
    assert y.notes == ["Limits on skill skip groups of fewer than 5 points: year=2001."] * skipped


def test_a_limit_that_skips_every_group_fails(workspace, river):
    river.define(y={"group_limits": {"each": {"min_nse": 0}}}, groups="day")
    (failure,) = workspace.judge(river.output(0)).failures
    assert failure.text.startswith("min_nse judged no group, since all 10 have fewer than 5 points")


def test_a_named_group_with_no_scored_point_fails(workspace, river):
    river.define(y={"group_limits": {"year=2004": {"max_msd": 9}}}, min_matched="75%")
    (failure,) = workspace.judge(river.table(river.y, slice(30))).failures
    assert failure.text == "msd is undefined in year=2004, because no point was scored (max_msd 9)"


@pytest.mark.parametrize(("alpha", "rules"), [(0.33, []), (0.34, ["f_test"])])
def test_the_f_test_fails_below_alpha(workspace, alpha, rules):
    workspace.define(PLOTS, y={"f_test": {"alpha": alpha, "variance": "equal"}}, replicate="plot")
    assert workspace.rules({"day": [1, 2], "y": [12, 20]}) == rules


@pytest.mark.parametrize(
    ("variable", "f"),
    [
        ({"measurement_error": 0.5}, 14 / 3 / 0.25),
        ({"measurement_error": "50%"}, 4),
        ({"measurement_error": "50%", "transform": "log"}, 4 * 0.6931471805599453**2),
    ],
)
def test_a_known_error_is_carried_to_the_scored_scale(workspace, variable, f):
    workspace.define(MEASURED, y={"f_test": "on"} | variable)
    test = workspace.judge(DOUBLED).f_test
    assert (test.f, test.df1, test.variance) == (pytest.approx(f), 3, "known")


@pytest.mark.parametrize(
    ("measured", "variable", "case", "words"),
    [
        ("day,plot,y\n1,p,9\n2,p,19\n", {"f_test": "on"}, {}, "replicate"),
        ("day,plot,y\n1,p,9\n2,p,19\n", {"equivalence": {"tolerance": 99}}, {}, "replicate"),
        (PLOTS[:-7], {"f_test": "on"}, {"blocks": True}, "incomplete: day=2 is in 1 of 2"),
        (PLOTS, {"regression_test": "on"}, {}, "points"),
    ],
)
def test_a_test_that_cannot_be_computed_fails(workspace, measured, variable, case, words):
    workspace.define(measured, y=variable, replicate="plot", **case)
    (failure,) = workspace.judge({"day": [1, 2], "y": [10, 20]}).failures
    assert (failure.rule, words in failure.text) == (next(iter(variable)), True)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([0, 2, 30], None),
        ([-0.001, 2, -3], "2 rows of output below 0; the worst is -3 at day=3"),
        ([1, 2, 30.0001], "1 row of output above 30; the worst is 30.0001 at day=3"),
        ([1, 2, None], "1 row of output not finite; the worst is nan at day=3"),
    ],
)
def test_bounds_of_realism_hold_where_nothing_was_measured(workspace, values, text):
    workspace.define({"day": [2], "y": [2]}, y={"realism": {"min": 0, "max": 30}})
    y = workspace.judge({"day": [1, 2, 3], "y": values})
    assert [(f.rule, f.text) for f in y.failures] == ([("realism", text)] if text else [])


def test_realism_applies_after_scale(workspace):
    workspace.define(MEASURED, y={"realism": {"max": 3}, "scale": 0.5})
    assert workspace.rules(DOUBLED) == []
    assert workspace.rules(DOUBLED | {"y": [2, 4, 7]}) == ["realism"]


@pytest.mark.parametrize(("way", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_a_direction_is_followed_within_each_series(workspace, way, sign):
    workspace.define("site,day,y\na,1,1\n", y={"realism": {way: "day"}}, keys=["site", "day"])

    def output(*values):
        return {"site": list("aaabb"), "day": [10, 1, 9, 1, 2], "y": [sign * v for v in values]}

    assert workspace.rules(output(8, 5, 5, 1, 2)) == []
    (failure,) = workspace.judge(output(4, 5, 5, 3, 1)).failures
    assert failure.text == (
        f"it should {way[:-3]}e with day, but turns back 2 times, "
        f"most from {3 * sign} to {sign} at site=b, day=2"
    )


def test_a_direction_that_nothing_could_break_fails(workspace):
    workspace.define({"day": [1], "y": [1]}, y={"realism": {"increasing": "day"}})
    assert "no series has two rows" in workspace.judge({"day": [1], "y": [1]}).failures[0].text


def test_coverage_and_skill_come_from_their_columns(workspace):
    added = {"prediction_variance": "v", "naive": "z", "limits": {"min_coverage": 0.7}}
    workspace.define(MEASURED | {"z": [5, 6, 7]}, y=added)
    y = workspace.judge(DOUBLED | {"v": [1, 1.05, 1]})
    assert (y.coverage, y.skill) == pytest.approx((2 / 3, 1 - 14 / 3 / 16))
    assert failures(y) == [("min_coverage", None)]
    assert "prediction_variance" in workspace.error(DOUBLED | {"v": [1, -1, 1]})
    workspace.measure(MEASURED | {"z": [5, None, 7]})
    assert "'z' has no value at 1 measured point" in workspace.error(DOUBLED | {"v": [1, 1, 1]})


def test_a_group_label_may_spell_out_its_part_of_a_date(workspace):
    limits = {"group_limits": {"year(date)=2020": {"max_msd": 1}}}
    workspace.define("date,y\n2020-01-01,1\n", y=limits, keys="date", groups="year(date)")
    assert failures(workspace.judge({"date": ["2020-01-01"], "y": [3]})) == [
        ("max_msd", "year=2020")
    ]


def test_the_variance_of_a_prediction_is_scaled_with_it(workspace):
    # The SD of 10 becomes 1, and errors of 1.9 and 2 lie on either side of 1.96.
    added = {"prediction_variance": "v", "scale": 0.1, "limits": {"min_coverage": 0.1}}
    workspace.define({"day": [1, 2], "y": [0, 0]}, y=added)
    assert workspace.judge({"day": [1, 2], "y": [19, 20], "v": [100, 100]}).coverage == 0.5


def test_no_skill_can_be_shown_against_a_perfect_naive_prediction(workspace):
    workspace.define(MEASURED | {"z": [1, 2, 3]}, y={"naive": "z", "limits": {"min_skill": -99}})
    assert workspace.judge(DOUBLED).failures[0].text.startswith("skill is undefined")
    workspace.measure(MEASURED | {"z": [1, None, 3]})
    assert "such as day=2" in workspace.error(DOUBLED)


def test_a_percentage_error_of_a_negative_measurement_is_positive(workspace):
    workspace.define(MEASURED | {"y": [-1, -2, -3]}, y={"f_test": "on", "measurement_error": "50%"})
    assert workspace.judge(DOUBLED | {"y": [-2, -4, -6]}).f_test.f == pytest.approx(4)


def test_a_known_error_allows_for_the_offset_of_a_logarithm(workspace):
    # At 3 + 1, an SD of 2 is one of 0.5 in the logarithm. The error is log(8 / 4).
    variable = {"f_test": "on", "measurement_error": 2, "transform": {"log": 1}}
    workspace.define({"day": [1], "y": [3]}, y=variable)
    f = workspace.judge({"day": [1], "y": [7]}).f_test.f
    assert f == pytest.approx((0.6931471805599453 / 0.5) ** 2)


@pytest.mark.parametrize(("asked", "used"), [({}, "unequal"), ({"variance": "equal"}, "equal")])
def test_equivalence_pools_the_variance_only_if_asked(workspace, asked, used):
    workspace.define(PLOTS, y={"equivalence": {"tolerance": 99} | asked}, replicate="plot")
    y = workspace.judge({"day": [1, 2], "y": [12, 20]})
    assert (y.passed, y.equivalence.variance) == (True, used)


def test_blocks_that_an_aggregate_cannot_keep_apart_fail_the_test(workspace):
    case = {"replicate": "plot", "blocks": True, "aggregate": {"by": "site"}}
    plots = "site,day,plot,y\na,1,p,9\na,1,q,11\na,2,p,19\n"
    workspace.define(plots, y={"f_test": "on"}, **case)
    (failure,) = workspace.judge({"day": [1, 2], "y": [10, 20]}).failures
    assert failure.text == (
        "it cannot be computed: the blocks are incomplete, so 'aggregate' cannot keep them apart"
    )


@pytest.mark.parametrize("bound", [-1000, 1000])
@pytest.mark.parametrize(("side", "sign"), [("min", -1), ("max", 1)])
def test_a_bound_of_realism_forgives_only_rounding(workspace, side, sign, bound):
    workspace.define({"day": [1], "y": [1]}, y={"realism": {side: bound}})
    assert workspace.rules({"day": [1], "y": [bound + sign * 0.9e-9]}) == []
    assert workspace.rules({"day": [1], "y": [bound + sign * 1.1e-9]}) == ["realism"]


@pytest.mark.parametrize("level", [-1000, 0, 1000])
@pytest.mark.parametrize(("way", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_a_direction_forgives_only_rounding(workspace, level, way, sign):
    workspace.define({"day": [1], "y": [1]}, y={"realism": {way: "day"}})
    assert workspace.rules({"day": [1, 2], "y": [level, level - sign * 0.9e-12 * abs(level)]}) == []
    assert workspace.rules({"day": [1, 2], "y": [level, level - sign * 1.1e-9]}) == ["realism"]


def test_a_direction_is_judged_after_scale(workspace):
    workspace.define({"day": [1], "y": [1]}, y={"realism": {"increasing": "day"}, "scale": 10})
    (failure,) = workspace.judge({"day": [1, 2], "y": [3, 2]}).failures
    assert failure.text.endswith("most from 30 to 20 at day=2")


def test_a_direction_may_follow_a_column_that_is_no_key(workspace):
    workspace.define({"day": [1], "y": [1]}, y={"realism": {"increasing": "heat"}}, time="day")
    output = {"day": [1, 2, 3, 4], "heat": [5, 5, 9, None]}
    # Rows of the same heat have no order, and a row with none is on no series.
    assert workspace.rules(output | {"y": [2, 1, 3, 0]}) == []
    (failure,) = workspace.judge(output | {"y": [1, 4, 3, 5]}).failures
    assert failure.text.endswith("turns back 1 time, most from 4 to 3 at day=3")


def test_realism_ignores_rows_that_the_source_leaves_out(workspace):
    (workspace.folder / "sim.csv").write_text("day,run,y\n1,b,1\n2,b,2\n3,a,-5\n")
    source = {"path": "sim.csv", "where": {"run": "b"}}
    realism = {"realism": {"min": 0, "increasing": "day"}}
    workspace.define({"day": [1], "y": [1]}, y=realism, simulated=source)
    assert workspace.rules(None) == []


def test_the_genotype_and_environment_of_a_trial_need_not_be_keys(workspace):
    plots = {"day": [1, 2, 3, 4], "gen": list("AABB"), "env": list("abab"), "y": [10, 8, 9, 10]}
    limits = {"limits": {"min_winner_agreement": 0.6}}
    workspace.define(plots, y=limits, trial={"genotype": "gen", "environment": "env"})
    y = workspace.judge({"day": [1, 2, 3, 4], "y": [10, 9, 9, 8]})
    assert (y.statistics["winner_agreement"], y.passed) == (0.5, False)


def test_a_small_positive_bias_has_its_sign(workspace):
    workspace.define({"day": [1], "y": [1]}, y={"limits": {"max_bias": 0.25}})
    (failure,) = workspace.judge({"day": [1], "y": [1.5]}).failures
    assert failure.text == "bias is +0.5, too high (max_bias 0.25)"


def test_a_slight_turn_is_stated_with_digits_that_show_it(workspace):
    workspace.define({"day": [1], "y": [1]}, y={"realism": {"increasing": "day"}})
    (failure,) = workspace.judge({"day": [1, 2, 3], "y": [1, 2.00002, 2.00001]}).failures
    assert failure.text.endswith("most from 2.00002 to 2.00001 at day=3")
