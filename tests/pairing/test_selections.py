from datetime import date

import pytest

DATES = ["2019-12-31", "2020-02-29", "2020-03-01", "2020-08-31", "2021-09-01", "2021-11-30"]
MEASURED = {"date": DATES, "site": list("aabbcc"), "age": [5, 20, 39, 40, 60, 100], "y": [0] * 6}
# Errors are powers of two, so that their sum tells which rows were scored.
OUTPUT = {"date": DATES, "y": [1, 2, 4, 8, 16, 32]}


def total(statistics):
    return round(statistics["bias"] * statistics["n"])


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ("site", {"site=a": 3, "site=b": 12, "site=c": 48}),
        ("year(date)", {"year=2019": 1, "year=2020": 14, "year=2021": 48}),
        ("season(date)", {"season=DJF": 3, "season=MAM": 4, "season=JJA": 8, "season=SON": 48}),
        (
            "month(date)",
            {f"month={m}": v for m, v in ((2, 2), (3, 4), (8, 8), (9, 16), (11, 32), (12, 1))},
        ),
        (
            [{"bin": "age", "edges": [20, 40, 60]}],
            {"age<20": 1, "age=20..40": 6, "age=40..60": 8, "age>=60": 48},
        ),
        (
            [["site", "year(date)"]],
            {
                "site=a,year=2019": 1,
                "site=a,year=2020": 2,
                "site=b,year=2020": 12,
                "site=c,year=2021": 48,
            },
        ),
    ],
)
def test_groups_have_these_labels_in_this_order(workspace, groups, expected):
    workspace.define(MEASURED, keys="date", groups=groups)
    found = [(group.label, total(group.statistics)) for group in workspace.judge(OUTPUT).groups]
    assert found == list(expected.items())


def test_a_depth_that_arithmetic_left_beside_a_bound_is_on_it(workspace):
    depths = [0.29999, 0.7 - 0.4, 0.3, 0.1 + 0.2, 0.30001]
    measured = {"day": range(5), "depth": depths, "y": [0] * 5}
    output = {"day": range(5), "y": [1, 2, 4, 8, 16]}
    workspace.define(measured, groups=[{"bin": "depth", "edges": [0.3]}])
    assert [total(group.statistics) for group in workspace.judge(output).groups] == [1, 30]
    assert total(workspace.judge(output, where={"depth": {"from": 0.3}}).statistics) == 30
    assert total(workspace.judge(output, where={"depth": {"to": 0.3}}).statistics) == 15


def test_numbers_sort_as_numbers_and_an_empty_cell_is_a_group(workspace):
    workspace.define("day,dose,y\n1,10.5,0\n2,9.5,0\n3,,0\n", groups="dose")
    y = workspace.judge({"day": [1, 2, 3], "y": [1, 2, 4]})
    assert [group.label for group in y.groups] == ["dose=(empty)", "dose=9.5", "dose=10.5"]


@pytest.mark.parametrize(
    ("groups", "words"),
    [
        ("year(site)", "year(site) needs dates, but column 'site' holds other values, such as 'a'"),
        ([{"bin": "site", "edges": [1]}], "a bin needs numbers or dates in column 'site'"),
        ("sites", "cases.crop.groups: obs.csv has no column 'sites'. Did you mean 'site'?"),
    ],
)
def test_a_grouping_that_does_not_suit_its_column_is_an_error(workspace, groups, words):
    workspace.define(MEASURED, keys="date", groups=groups)
    assert words in workspace.error(OUTPUT)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"site": "b"}, 12),
        ({"SITE": "B"}, 12),
        ({"site": ["a", "c"]}, 51),
        ({"site": {"not": "b"}}, 51),
        ({"site": {"not": "elsewhere"}}, 63),
        ({"age": 20.0}, 2),
        ({"age": {"from": 20, "to": 40}}, 14),
        ({"age": {"from": 40}}, 56),
        ({"age": {"to": 39}}, 7),
        ({"age": {"not": {"from": 20, "to": 40}}}, 49),
        ({"year(date)": 2020, "site": "a"}, 2),
        ({"season(date)": "DJF"}, 3),
        ({"date": date(2020, 3, 1)}, 4),
        ({"date": {"from": "2020-02-29", "to": "2020-08-31"}}, 14),
        ({"date": {"from": "2020-03-02", "to": "2021-11-29"}}, 24),
        ({"date": {"to": "2020"}}, 15),
    ],
)
def test_where_narrows_a_case(workspace, where, expected):
    workspace.define(MEASURED, keys="date")
    assert total(workspace.judge(OUTPUT, where=where).statistics) == expected


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ({"site": ["a", "bb"]}, "obs.csv has no row where site is 'bb'. Did you mean 'b'?"),
        ({"sight": "a"}, "obs.csv has no column 'sight'"),
        ({"site": "a", "age": 60}, "'where' selects no measurement in obs.csv"),
        ({"age": {"from": 101}}, "'where' selects no measurement"),
        ({"date": {"from": "spring"}}, "needs dates, such as 2013-05-26"),
        ({"age": {"from": "old"}}, "is selected by 'old', but needs numbers"),
    ],
)
def test_a_where_that_selects_nothing_is_an_error(workspace, where, words):
    workspace.define(MEASURED, keys="date")
    assert words in workspace.error(OUTPUT, where=where)


def test_output_may_omit_a_key_that_where_fixes(workspace):
    workspace.define("year,day,y\n2001,1,1\n2002,1,5\n", keys=["year", "day"])
    assert workspace.judge({"day": [1], "y": [7]}, where={"year": 2002}).msd == 4
    assert "no column 'year'" in workspace.error({"day": [1], "y": [7]})
    assert "no column" in workspace.error({"day": [1], "y": [7]}, where={"year": [2001, 2002]})
    other = {"year": [2001], "day": [1], "y": [7]}
    assert workspace.rules(other, where={"year": 2002}) == ["unmatched"]


def test_each_source_has_its_own_where_and_names(workspace):
    workspace.measure("Day,flag,obs\n1,ok,1\n1,bad,50\n2,ok,2\n")
    (workspace.folder / "sim.csv").write_text("day,run,out\n1,a,9\n1,b,20\n2,a,9\n2,b,50\n")
    (workspace.folder / "msd.yaml").write_text(
        "cases: {crop: {keys: day, simulated: {path: sim.csv, where: {run: b}},\n"
        "  measured: {path: obs.csv, rename: {obs: seen}, where: {flag: {not: bad}}},\n"
        "  variables: {y: {measured_column: seen, simulated_column: out, scale: 0.1,\n"
        "    limits: {max_msd: 9}}}}}\n"
    )
    workspace.name = "crop"
    assert workspace.judge(None).msd == 5


def test_a_variable_may_be_unmeasured_in_one_selection(workspace):
    workspace.define("day,y,z\n1,1,\n2,2,2\n", variables=["y", "z"], drift="5%")
    result = workspace.check({"day": [1], "y": [1], "z": [1]}, where={"day": 1}, accept=True)
    assert (result.passed, result["z"].notes) == (True, ["Not measured in this selection."])
    assert list(workspace.stored()) == ["msd-baselines/crop/y@day=1.csv"]


def test_limits_judge_the_independent_points_and_both_sets_are_reported(workspace):
    limits = {"limits": {"max_msd": 640, "max_optimism": 30}}
    workspace.define(MEASURED, y=limits, keys="date", calibration={"site": ["a", "b"]})
    y = workspace.judge(OUTPUT)
    assert (y.n, y.msd, y.calibration["n"], y.calibration["msd"]) == (2, 640, 4, 21.25)
    assert y.optimism == pytest.approx(640 / 21.25)
    assert [failure.rule for failure in y.failures] == ["max_optimism"]


@pytest.mark.parametrize(
    ("calibration", "where", "words"),
    [
        ({"age": {"from": 0}}, None, "it selects all of the measurements"),
        ({"age": {"from": 200}}, None, "it selects none of the measurements"),
        ({"site": "a"}, {"site": "a"}, "all the points of y here were used for calibration"),
    ],
)
def test_calibration_must_leave_points_on_both_sides(workspace, calibration, where, words):
    workspace.define(MEASURED, keys="date", calibration=calibration)
    assert words in workspace.error(OUTPUT, where=where)


def test_narrowing_hourly_measurements_to_midnight_does_not_make_them_daily(workspace):
    workspace.define("t,y\n2020-05-01 00:00,1\n2020-05-01 06:00,2\n", keys="t")
    where = {"t": "2020-05-01T00:00:00"}
    output = {"t": ["2020-05-01 00:00", "2020-05-01 06:00"], "y": [3, 9]}
    assert workspace.judge(output, where=where).msd == 4
    assert workspace.rules({"t": ["2020-05-01 06:00"], "y": [9]}, where=where) == ["unmatched"]


def test_narrowing_does_not_let_a_label_match_another_that_was_measured(workspace):
    workspace.define("line,y\n1.1,1\n1.10,2\n", keys="line")
    output = {"line": ["1.1"], "y": [2]}
    assert workspace.rules(output, where={"line": "1.10"}) == ["unmatched"]


def test_a_key_may_be_binned(workspace):
    workspace.define(MEASURED, keys="age", groups=[{"bin": "age", "edges": [40]}])
    y = workspace.judge({"age": MEASURED["age"], "y": OUTPUT["y"]})
    assert [(g.label, total(g.statistics)) for g in y.groups] == [("age<40", 7), ("age>=40", 56)]


def test_a_label_that_looks_like_a_bin_keeps_its_equals_sign(workspace):
    workspace.define("day,size,y\n1,<5,0\n", groups="size")
    assert [g.label for g in workspace.judge({"day": [1], "y": [1]}).groups] == ["size=<5"]


@pytest.mark.parametrize(
    "where",
    [{"date": {"not": "2021-01-01"}}, {"date": {"to": "2020"}}, {"year(date)": 2020}],
    ids=["negated", "range", "part"],
)
def test_output_cannot_omit_a_key_that_where_leaves_one_value_by_chance(workspace, where):
    workspace.define("date,day,y\n2020-01-01,1,1\n2021-01-01,1,5\n", keys=["date", "day"])
    assert "no column 'date'" in workspace.error({"day": [1], "y": [7]}, where=where)


def test_output_cannot_omit_a_key_whose_one_selected_value_names_two(workspace):
    workspace.define("site,day,y\nab,1,1\nAB,2,5\n", keys=["site", "day"])
    assert "no column 'site'" in workspace.error({"day": [1, 2], "y": [1, 5]}, where={"site": "Ab"})


def test_an_exact_label_selects_no_other_that_resembles_it(workspace):
    workspace.define("day,line,y\n1,1.1,0\n2,1.10,0\n")
    assert workspace.judge({"day": [1, 2], "y": [1, 2]}, where={"line": "1.10"}).bias == 2


def test_an_empty_date_belongs_to_no_year(workspace):
    workspace.define("day,sown,y\n1,2019-05-01,0\n2,2020-05-01,0\n3,,0\n", groups="year(sown)")
    y = workspace.judge({"day": [1, 2, 3], "y": [1, 2, 4]})
    found = {group.label: total(group.statistics) for group in y.groups}
    assert found == {"year=(empty)": 4, "year=2019": 1, "year=2020": 2}


def test_a_day_as_the_end_of_a_range_includes_all_its_hours(workspace):
    hours = {"t": ["2020-05-01 00:00", "2020-05-01 23:00", "2020-05-02 00:00"], "y": [0] * 3}
    workspace.define(hours, keys="t")
    y = workspace.judge(hours | {"y": [1, 2, 4]}, where={"t": {"to": "2020-05-01"}})
    assert total(y.statistics) == 3


def test_a_zoned_time_selects_by_the_instant(workspace):
    hours = {"t": ["2020-05-01T06:00Z", "2020-05-01T08:00Z"], "y": [0, 0]}
    workspace.define(hours, keys="t")
    output = hours | {"y": [1, 2]}
    assert workspace.judge(output, where={"t": "2020-05-01T08:00+02:00"}).bias == 1
    assert "both have a time zone" in workspace.error(output, where={"t": "2020-05-01T08:00"})


@pytest.mark.parametrize("end", ["20200301", "today", "now"])
def test_a_number_or_a_word_is_never_taken_for_a_date(workspace, end):
    workspace.define(MEASURED, keys="date")
    assert "needs dates, such as" in workspace.error(OUTPUT, where={"date": {"to": end}})
