"""What happens to paired values before they are scored."""

import math

import pytest

ANY = {"limits": {"max_msd": 1e99}}


def test_a_transform_applies_to_each_replicate_after_scale(workspace):
    variable = ANY | {"transform": "log", "scale": 10}
    workspace.define("day,y\n1,1\n1,100\n", y=variable, replicate="rows")
    assert workspace.judge({"day": [1], "y": [math.e]}).bias == pytest.approx(1)


@pytest.mark.parametrize(
    ("transform", "measured", "simulated", "bias"),
    [("sqrt", 0, 9, 3), ({"log": 0.5}, 0, 1.5, math.log(4))],
)
def test_other_transforms_take_zero(workspace, transform, measured, simulated, bias):
    workspace.define({"day": [1], "y": [measured]}, y=ANY | {"transform": transform})
    assert workspace.judge({"day": [1], "y": [simulated]}).bias == pytest.approx(bias)


@pytest.mark.parametrize(
    ("transform", "measured", "simulated", "words"),
    [
        ("log", 1, 0, "1 simulated value, such as 0 at day=2. For zeros, give an offset"),
        ("log", -3, 1, "1 measured value, such as -3 at day=2"),
        ("sqrt", 1, -1, "1 simulated value, such as -1 at day=2"),
    ],
)
def test_a_value_outside_the_domain_fails_that_variable_alone(
    workspace, transform, measured, simulated, words
):
    plain = ANY | {"measured_column": "y", "simulated_column": "y"}
    variables = {"y": ANY | {"transform": transform}, "plain": plain}
    workspace.define({"day": [1, 2], "y": [1, measured]}, variables=variables)
    result = workspace.check({"day": [1, 2], "y": [1, simulated]})
    (failure,) = result["y"].failures
    assert (failure.rule, result["plain"].passed, result.passed) == ("domain", True, False)
    assert words in failure.text


def test_dates_are_scored_in_whole_days(workspace):
    workspace.define("day,y\n1,2020-06-01\n2,2020-06-10\n", y={"limits": {"max_bias": 1}})
    y = workspace.judge({"day": [1, 2], "y": ["2020-06-04 12:00", "2020-06-11 12:00"]})
    assert (y.unit, y.msd) == ("days", 5)
    assert y.failures[0].text == "bias is +2 days, too late (max_bias 1)"
    assert "dates in the measurements only" in workspace.error({"day": [1, 2], "y": [150, 160]})


def test_stated_units_label_the_result(workspace):
    workspace.define("day,y\n,(kg/ha)\n1,1000\n2,2000\n", y={"limits": {"max_msd": 1}})
    (workspace.folder / "sim.csv").write_text("day,y\n,(t/ha)\n1,1\n2,2\n")
    y = workspace.judge({"day": [1, 2], "y": [1, 2]})
    assert (y.unit, y.bias) == ("kg/ha", -1498.5)
    workspace.define(y={"limits": {"max_msd": 1}, "scale": 1000, "unit": "kg"})
    y = workspace.judge("sim.csv")
    assert (y.unit, y.msd, y.notes) == ("kg", 0, [])


def test_weights_come_from_either_side_and_zero_leaves_a_point_out(workspace):
    workspace.define({"day": [1, 2], "y": [0, 0]}, weights="area")
    output = {"day": [1, 2], "y": [1, 3], "area": [3, 1]}
    assert workspace.judge(output).msd == pytest.approx(3)
    assert "'area' is -1 at day=2" in workspace.error(output | {"area": [3, -1]})
    assert workspace.judge(output | {"area": [3, 0], "y": [1, None]}).counts.points == 1
    assert "'area' is 0 wherever y is measured" in workspace.error(output | {"area": [0, 0]})
    workspace.measure({"day": [1, 2], "y": [0, 0], "area": [1, 3]})
    assert workspace.judge(output).msd == pytest.approx(7)


SITES = {"site": list("aabb"), "day": [1, 2, 1, 2], "y": [1, 3, 10, 30]}


@pytest.mark.parametrize(("how", "msd"), [("mean", (4 + 1) / 2), ("sum", (16 + 4) / 2)])
def test_aggregate_pairs_first(workspace, how, msd):
    workspace.define(SITES, keys=["site", "day"], aggregate={"by": "site", "how": how})
    y = workspace.judge({"site": list("aaabb"), "day": [1, 2, 3, 1, 2], "y": [2, 6, 99, 12, 30]})
    assert (y.n, y.msd, y.counts.points, y.worst_points[0].key) == (2, msd, 4, "site=a")


def test_an_excused_row_is_left_out_of_both_sums(workspace):
    total = {"by": "site", "how": "sum"}
    workspace.define(SITES, keys=["site", "day"], aggregate=total, min_matched="75%")
    assert workspace.judge({name: values[:3] for name, values in SITES.items()}).msd == 0


def test_the_transform_follows_the_aggregate(workspace):
    total = {"by": "site", "how": "sum"}
    variable = ANY | {"transform": "sqrt"}
    workspace.define(SITES, y=variable, keys=["site", "day"], aggregate=total)
    assert workspace.judge(SITES | {"y": [-1, 26, 20, 20]}).msd == 4.5


def test_a_group_cannot_split_an_aggregate(workspace):
    workspace.define(SITES, keys=["site", "day"], aggregate={"by": "site"}, groups="day")
    assert "day varies within site=a. Add it to 'by'." in workspace.error(SITES, json="out.json")


def test_replicates_are_followed_through_an_aggregate(workspace):
    plots = "site,day,plot,y\n" + "".join(
        f"{site},{day},{plot},{(level + step) / 2}\n"
        for site, level in (("a", 10), ("b", 20))
        for day in (1, 2)
        for plot, step in (("p", -1), ("q", 1))
    )
    fit, total = {"f_test": {"variance": "equal"}}, {"by": "site", "how": "sum"}
    workspace.define(plots, y=fit, keys=["site", "day"], replicate="plot", aggregate=total)
    test = workspace.judge(SITES | {"y": [6, 6, 10, 10]}).f_test
    assert (test.f, test.df1, test.df2) == pytest.approx((2, 2, 2))


def january(*days):
    return [f"2020-01-{day:02}" for day in days]


@pytest.mark.parametrize(("gap", "matched"), [("4d", 1), ("95h", 0)])
def test_interpolation_is_linear_up_to_the_gap_limit(workspace, gap, matched):
    workspace.define({"date": january(2), "y": [0]}, keys="date", interpolate={"max_gap": gap})
    y = workspace.judge({"date": january(5, 1), "y": [18, 10]})
    assert (y.counts.matched, y.statistics.get("bias")) == (matched, 12 if matched else None)


def test_a_measurement_in_a_long_gap_is_unmatched(workspace):
    measured = {"date": january(1, 15), "y": [1, 1]}
    workspace.define(measured, keys="date", interpolate={"max_gap": "2d"})
    (failure,) = workspace.judge({"date": january(1, 31), "y": [1, 1]}).failures
    assert failure.rule == "unmatched"
    assert (
        "1 of 2 have no row of output, nor two within max_gap, such as 2020-01-15" in failure.text
    )


@pytest.mark.parametrize(("site", "day"), [("a", 0), ("a", 4), ("b", 4), ("b", 8), ("c", 2)])
def test_interpolation_stays_within_one_series(workspace, site, day):
    measured = {"site": ["a", "b", site], "day": [2, 6, day], "y": [2, 60, 0]}
    workspace.define(measured, keys=["site", "day"], time="day", interpolate={"max_gap": 50})
    y = workspace.judge({"site": list("aabb"), "day": [1, 3, 5, 7], "y": [1, 3, 50, 70]})
    assert (y.passed, y.counts.matched, y.msd) == (False, 2, 0)


def test_interpolation_never_bridges_a_nan_or_a_repeated_row(workspace):
    series = {"time": "day", "interpolate": {"max_gap": 9}, "min_matched": "50%"}
    workspace.define({"day": [2, 5], "y": [2, 5]}, **series)
    assert workspace.rules({"day": [0, 1, 3, 5], "y": [0, None, 3, 5]}) == ["unmatched"]
    assert "two rows" in workspace.error({"day": [1, 1, 3, 5], "y": [0, 1, 3, 5]})
    assert "two rows" in workspace.error({"day": [1, 3, 3, 5], "y": [0, 1, 3, 5]})


@pytest.mark.parametrize(
    ("days", "case", "words"),
    [
        ([1], {"interpolate": {"max_gap": "2d"}, "time": "day"}, "drop the unit"),
        (january(1), {"interpolate": {"max_gap": 2}, "time": "day"}, "give a unit"),
    ],
)
def test_a_gap_must_suit_the_time(workspace, days, case, words):
    workspace.define({"day": days, "y": [1]}, **case)
    assert words in workspace.error({"day": days, "y": [1]})


def test_the_mean_of_members_is_scored_and_each_must_be_whole(workspace):
    workspace.define({"day": [1, 2], "y": [0, 0]}, members="seed")
    output = {"seed": [7, 7, 10, 10], "day": [1, 2, 2, 1], "y": [1, 2, 6, 3]}
    assert workspace.judge(output).msd == (4 + 16) / 2
    (failure,) = workspace.judge({name: values[:3] for name, values in output.items()}).failures
    assert "1 of 2 have no row of output for some member, such as day=1" in failure.text
    assert "only one run" in workspace.error({name: v[:2] for name, v in output.items()})
    assert "'seed' is empty" in workspace.error(output | {"seed": ["a", "a", "b", None]})


def test_each_member_is_interpolated_on_its_own(workspace):
    series = {"time": "day", "interpolate": {"max_gap": 4}, "members": "seed"}
    workspace.define({"day": [2], "y": [0]}, **series)
    output = {"seed": list("bbaa"), "day": [1, 5, 0, 4], "y": [0, 4, 10, 20]}
    assert workspace.judge(output).bias == (1 + 15) / 2


def test_members_that_the_source_leaves_out_are_not_counted(workspace):
    (workspace.folder / "sim.csv").write_text("Seed,run,day,y\n1,b,1,2\n2,a,1,90\n3,b,1,4\n")
    source = {"path": "sim.csv", "where": {"run": "b"}}
    workspace.define({"day": [1], "y": [0]}, members="seed", simulated=source)
    assert workspace.judge(None).bias == 3


def test_a_row_with_no_member_is_named(workspace):
    (workspace.folder / "sim.csv").write_text("seed,day,y\n1,1,2\n2,1,3\n,1,4\n3,1,5\n")
    workspace.define({"day": [1], "y": [0]}, members="seed")
    assert workspace.error("sim.csv").startswith("sim.csv:4: column 'seed' is empty")


def test_a_thousand_members_are_the_most(workspace):
    def output(members):
        return {"seed": range(members), "day": [1] * members, "y": [2] * members}

    workspace.define({"day": [1], "y": [0]}, members="seed")
    assert workspace.judge(output(1000)).msd == 4
    assert "'seed' has more than 1000 values" in workspace.error(output(1001))


def test_a_lone_time_of_zero_is_not_taken_for_a_date(workspace):
    workspace.define({"day": [0], "y": [0]}, time="DAY", interpolate={"max_gap": 2})
    assert workspace.judge({"day": [-0.5, 0.5], "y": [2, 4]}).bias == 3


def test_an_excused_point_takes_its_weight_with_it(workspace):
    measured = {"day": [1, 2, 3], "y": [0] * 3, "area": [9, 3, 1]}
    workspace.define(measured, weights="area", min_matched="50%")
    assert workspace.judge({"day": [2, 3], "y": [1, 3]}).msd == pytest.approx(3)


def test_a_value_outside_the_domain_is_placed_among_replicates_and_members(workspace):
    case = {"y": ANY | {"transform": "log"}, "replicate": "rows", "members": "seed"}
    output = {"seed": [1, 1, 1, 2, 2, 2], "day": [1, 2, 3] * 2, "y": [1] * 6}
    workspace.define("day,y\n1,1\n1,1\n2,-1\n3,1\n", **case)
    assert workspace.judge(output).failures[0].text.endswith("such as -1 at day=2")
    workspace.measure("day,y\n1,1\n2,1\n3,1\n")
    text = workspace.judge(output | {"y": [1, -1, 0, 1, 1, 1]}).failures[0].text
    assert text.endswith("2 simulated values, such as -1 at day=2")


@pytest.mark.parametrize("replicate", ["plot", "rows"])
def test_uneven_replicates_are_averaged_before_they_are_summed(workspace, replicate):
    plots = "site,day,plot,y\na,1,p,9\na,1,q,11\na,2,p,20\n"
    workspace.define(plots, replicate=replicate, aggregate={"by": "site", "how": "sum"})
    assert workspace.judge({"day": [1, 2], "y": [10, 21]}).bias == 1


def test_groups_follow_an_aggregate_that_only_reorders_the_points(workspace):
    measured = {"day": [1, 2], "site": ["b", "a"], "y": [0, 0]}
    workspace.define(measured, aggregate={"by": "site"}, groups="day")
    y = workspace.judge({"day": [1, 2], "y": [1, 3]})
    assert {g.label: g.statistics["bias"] for g in y.groups} == {"day=1": 1, "day=2": 3}


def test_events_keep_their_hours_if_any_was_measured_with_one(workspace):
    workspace.define("day,y\n1,2020-06-01 00:00\n2,2020-06-10 06:00\n")
    output = {"day": [1, 2], "y": ["2020-06-01 12:00", "2020-06-10 18:00"]}
    assert workspace.judge(output).bias == 0.5


def test_a_column_that_neither_side_has_is_named(workspace):
    workspace.define({"day": [1], "y": [0], "area": [1]}, weights="arae")
    error = workspace.error({"day": [1], "y": [1]})
    assert "neither obs.csv nor the output has a column 'arae'. Did you mean 'area'?" in error


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_scale_multiplies_the_output_alone(workspace, scale):
    workspace.define({"day": [1], "y": [3]}, y=ANY | {"scale": scale})
    assert workspace.judge({"day": [1], "y": [10]}).bias == 10 * scale - 3
