from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.support import Labels, Matcher

NAN = float("nan")


def failure(result):
    (only,) = result.failures
    assert only.rule == "unmatched"
    return only.text


def test_output_at_noon_matches_measurements_of_its_day(workspace):
    workspace.define("date,y\n2020-05-01,1\n2020-05-02,3\n", keys="date")
    y = workspace.judge({"date": ["2020-05-01 12:00", "2020-05-02 12:00"], "y": [2, 4]})
    assert (y.n, y.msd, y.sb, y.passed) == (2, 1, 1, True)


def test_hourly_output_for_daily_measurements_is_an_error(workspace):
    workspace.define("date,y\n2020-05-01,1\n", keys="date")
    hours = np.arange("2020-05-01T00", "2020-05-02T00", dtype="datetime64[h]")
    error = workspace.error({"date": hours, "y": np.ones(24)})
    assert error.startswith("the output has two rows for 2020-05-01.")
    assert error.endswith("For daily measurements, add 'resample: mean' (or sum, min or max).")


def test_one_time_of_day_makes_all_instants_match_exactly(workspace):
    workspace.define("date,y\n2020-05-01 00:00,1\n2020-05-01 06:00,2\n", keys="date")
    hours = np.arange("2020-05-01T00", "2020-05-02T00", dtype="datetime64[h]")
    assert workspace.judge({"date": hours, "y": np.arange(24)}).msd == (1 + 16) / 2
    late = workspace.judge({"date": hours + np.timedelta64(1, "s"), "y": np.arange(24)})
    assert failure(late).endswith("The nearest simulated key is 2020-05-01T00:00:01")


def test_zoned_times_match_as_instants(workspace):
    workspace.define("t,y\n2020-05-01T00:00Z,1\n2020-05-02T00:00Z,2\n", keys="t")
    zone = timezone(timedelta(hours=2))
    times = [datetime(2020, 5, day, hour, tzinfo=zone) for day in (1, 2) for hour in (2, 5)]
    y = workspace.judge({"t": times, "y": [1, 9, 4, 9]})
    assert (y.msd, y.worst_points[0].key) == (2, "2020-05-02T00:00Z")


@pytest.mark.parametrize(
    ("stamp", "zone", "words"),
    [
        ("2020-05-01T06:00Z", None, "time zones in the measurements but none in the output"),
        ("2020-05-01T06:00", UTC, "time zones in the output but none in the measurements"),
    ],
)
def test_zoned_against_naive_is_an_error(workspace, stamp, zone, words):
    workspace.define(f"t,y\n{stamp},1\n", keys="t")
    assert words in workspace.error({"t": [datetime(2020, 5, 1, 6, tzinfo=zone)], "y": [1]})


def test_two_simulated_rows_for_a_key_suggest_a_missing_key(workspace):
    workspace.define({"day": [1, 2], "y": [1, 2]})
    error = workspace.error({"day": [1, 2, 2], "water": ["dry", "dry", "wet"], "y": [1, 2, 2]})
    first, dry, wet, advice = error.split("\n")
    assert first == "the output has two rows for day=2."
    assert (dry.endswith("water=dry"), wet.endswith("water=wet")) == (True, True)
    assert advice.startswith("A key column is probably missing")
    assert "daily" not in advice


def test_extra_rows_are_ignored_even_if_repeated_or_not_finite(workspace):
    workspace.define({"day": [1, 2], "y": [1, 2]})
    y = workspace.judge({"day": [0, 0, 2, 1, 3, None], "y": [5, 6, 4, 1, NAN, 7]})
    assert (y.passed, y.n, y.msd) == (True, 2, 2)


@pytest.mark.parametrize(
    ("measured", "simulated"),
    [
        ("siteA", "SiteA"),
        ("siteA", " siteA "),
        ("caf\u00e9", "cafe\u0301"),
        ("7", "007"),
        ("007", 7),
        ("7", 7.0),
        ("7.0", "7"),
        ("0.3", 0.1 + 0.2),
        ("1e3", 1000),
        ("-0.0", 0),
    ],
)
def test_other_spellings_of_a_label_match(workspace, measured, simulated):
    workspace.define({"day": [measured], "y": [1]})
    y = workspace.judge({"day": [simulated], "y": [3]})
    assert (y.passed, y.msd) == (True, 4)


def test_na_and_numbers_that_differ_only_as_text_are_distinct_labels(workspace):
    workspace.define("site,y\nNA,1\n1.1,2\n1.10,3\n", keys="site", groups="site")
    y = workspace.judge({"site": ["1.10", "1.1", "NA"], "y": [6, 4, 2]})
    groups = {group.label: group.statistics["msd"] for group in y.groups}
    assert groups == {"site=NA": 1, "site=1.1": 4, "site=1.10": 9}


@pytest.mark.parametrize(
    ("measured", "simulated", "matched"),
    [
        (["a", "A"], ["A", "a"], 2),
        (["a", "A"], ["a", " A"], 2),
        (["ab", "AB"], ["Ab"], 0),
        (["ab"], ["Ab", "AB"], 0),
        (["ab"], ["Ab", "ab"], 1),
        (["12345678901234567"], ["12345678901234568"], 0),
    ],
)
def test_exact_matches_come_first_and_loose_ones_are_one_to_one(
    workspace, measured, simulated, matched
):
    workspace.define({"day": measured, "y": [1] * len(measured)})
    assert workspace.judge({"day": simulated, "y": [1] * len(simulated)}).counts.matched == matched


@pytest.mark.parametrize("source", ["obs.csv", "obs.json"])
@pytest.mark.parametrize(("error", "matched"), [(2e-13, 2), (-2e-13, 2), (2e-11, 1), (-2e-11, 1)])
def test_float_keys_match_to_twelve_digits(workspace, source, error, matched):
    (workspace.folder / "obs.json").write_text('[{"day": 1.5, "y": 1}, {"day": 2.5, "y": 2}]')
    workspace.define("day,y\n1.5,1\n2.5,2\n")
    text = (workspace.folder / "msd.yaml").read_text()
    (workspace.folder / "msd.yaml").write_text(text.replace("obs.csv", source))
    assert workspace.judge({"day": [1.5 + error, 2.5], "y": [1, 2]}).counts.matched == matched


def test_a_zero_reached_by_adding_steps_matches_and_large_whole_numbers_stay_apart(workspace):
    workspace.define({"day": [0, 1], "y": [1, 2]})
    assert workspace.rules({"day": [0.1 + 0.2 - 0.3, 1.0], "y": [1, 2]}) == []
    workspace.define({"day": [10**14], "y": [1]})
    assert workspace.rules({"day": [1e14 + 1], "y": [1]}) == ["unmatched"]


def test_column_names_match_exactly_first_and_then_loosely(workspace):
    workspace.define("DAY, Y \n1,1\n")
    assert workspace.judge({"Day": [1], "Y": [9], "y": [3]}).msd == 4
    assert workspace.judge({"Day": [1], "Y": [9]}).msd == 64


@pytest.mark.parametrize(
    ("output", "place", "words"),
    [
        ({"days": [1], "y": [1]}, "keys", "the output has no column 'day'. Did you mean 'days'?"),
        ({"day": [1], "z": [1]}, "variables.y", "the output has no column 'y'."),
    ],
)
def test_a_missing_column_names_its_place_in_the_yaml(workspace, output, place, words):
    workspace.define({"day": [1], "y": [1]})
    assert f"cases.crop.{place}: {words}" in workspace.error(output)


@pytest.mark.parametrize("value", [NAN, None, np.inf, -np.inf, 1e200])
def test_min_matched_never_excuses_a_value_that_is_not_finite(workspace, value):
    workspace.define({"day": [1, 2, 3], "y": [1, 2, 3]}, min_matched="10%")
    assert failure(workspace.judge({"day": [1, 2, 3], "y": [1, value, 3]})) == (
        "the output is NaN, missing or infinite at 1 of 3 measured points, such as day=2"
    )


def test_output_that_is_all_nan_fails_and_has_no_score(workspace):
    workspace.define({"day": [1, 2], "y": [1, 2]})
    y = workspace.judge({"day": [1, 2], "y": [NAN, NAN]})
    assert (y.statistics, y.counts.matched) == ({}, 0)
    assert failure(y).endswith("2 of 2 measured points, such as day=1; day=2")


def test_min_matched_excuses_absent_rows_up_to_its_share(workspace):
    workspace.define({"day": range(10), "y": range(10)}, min_matched="70%")
    y = workspace.judge({"day": range(7), "y": range(7)})
    assert (y.passed, y.n, y.counts.points, y.counts.matched) == (True, 7, 10, 7)
    assert failure(workspace.judge({"day": range(6), "y": range(6)})) == (
        "4 of 10 have no row of output (min_matched 70%), such as day=6; day=7. "
        "The nearest simulated key is day=5"
    )


def test_the_nearest_key_has_most_parts_right(workspace):
    workspace.define({"site": ["Gatton"], "day": [5], "y": [1]}, keys=["site", "day"])
    output = {"site": ["Dalby", "Gaton", "Gaton"], "day": [5, 4, 5], "y": [1, 1, 1]}
    assert failure(workspace.judge(output)) == (
        "1 of 1 have no row of output, such as site=Gatton, day=5. "
        "The nearest simulated key is site=Gaton, day=5"
    )


def test_an_output_with_no_rows_never_passes(workspace):
    workspace.define({"day": [1], "y": [1]})
    assert not workspace.check({"day": [], "y": []}).passed


def test_a_harvested_crop_is_paired_with_its_own_day(workspace):
    workspace.define({"day": [2], "y": [1000]}, y={"limits": {"max_msd": 1}})
    y = workspace.judge({"day": [1, 2], "y": [1000, 0]})
    (point,) = y.worst_points
    assert (y.msd, point.key, point.measured, point.simulated) == (1e6, "day=2", 1000, 0)


def test_sparse_combinations_of_many_keys_pair_as_a_dict_would(workspace):
    random = np.random.default_rng(1)
    keys = {name: random.permutation(300) * 1000 for name in "abcd"}
    workspace.define(keys | {"y": np.arange(300)}, keys=list(keys))
    # The extra rows have known values in combinations that were not measured.
    output = {name: np.r_[np.roll(v, i), v][::-1] for i, (name, v) in enumerate(keys.items())}
    y = workspace.judge(output | {"y": np.r_[np.zeros(300), np.arange(300) + 2][::-1]})
    assert (y.n, y.msd, y.passed) == (300, 4, True)


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_file(columns):
    pd.DataFrame(columns).to_csv("sim.csv", index=False)
    return "sim.csv"


@pytest.mark.parametrize("form", [dict, records, as_file, pd.DataFrame, pl.DataFrame, pa.table])
def test_every_form_of_table_gives_the_same_score(workspace, form):
    workspace.define("site,date,y\na,2020-01-02,1\nb,2020-01-01,2\n", keys=["site", "date"])
    days = [date(2020, 1, 1), date(2020, 1, 2)] * 2
    y = workspace.judge(form({"site": list("aabb"), "date": days, "y": [9.0, 2.0, 5.0, 9.0]}))
    assert (y.n, y.msd) == (2, 5)


def test_many_shuffled_keys_each_find_their_own_row(workspace):
    days = np.arange(20_000) * 1000
    workspace.define({"day": days, "y": days})
    shuffled = np.random.default_rng(0).permutation(np.r_[days, days + 1])
    y = workspace.check({"day": shuffled, "y": shuffled + 2})["y"]
    assert (y.n, y.msd) == (20_000, 4)


def test_interpolation_needs_a_key_that_orders_the_series(workspace):
    keys = {"site": ["a"], "day": ["first"]}
    workspace.define(keys | {"y": [1]}, keys=list(keys), interpolate={"max_gap": "2d"})
    assert "Name that key under 'time'" in workspace.error(keys | {"y": [1]})


def test_min_matched_never_excuses_one_member_that_is_not_finite(workspace):
    workspace.define({"day": [1, 2], "y": [1, 2]}, members="seed", min_matched="50%")
    output = {"seed": [1, 1, 2, 2], "day": [1, 2, 1, 2], "y": [1, 2, 1, NAN]}
    assert "infinite at 1 of 2 measured points" in failure(workspace.judge(output))


def test_one_matched_point_can_be_enough(workspace):
    workspace.define({"day": [1, 2], "y": [1, 2]}, min_matched="10%")
    assert workspace.rules({"day": [1], "y": [1]}) == []


def test_the_nearest_key_has_one_wrong_part_sooner_than_two_close_ones(workspace):
    workspace.define({"a": [5], "b": [5], "y": [1]}, keys=["a", "b"])
    output = {"a": [4, 5, 5], "b": [4.5, 1000.5, 900.5], "y": [1, 1, 1]}
    assert failure(workspace.judge(output)).endswith("key is a=5, b=900.5")


@pytest.mark.parametrize(
    ("known", "value", "code"),
    [
        ([0.5, 1.5, 2.5, 3.5], 2.5 + 4.9e-12, 2),
        ([0.5, 1.5, 2.5, 3.5], 2.5 - 4.9e-12, 2),
        ([0.5, 1.5, 2.5, 3.5], 2.5 + 5.1e-12, -1),
        ([0.5, 1.5, 2.5, 3.5], 3.5 + 4.9e-12, 3),
        ([-2500.5, 0], -2500.5 + 4.9e-9, 0),
        ([-2500.5, 0], -2500.5 - 5.1e-9, -1),
        ([-2500.5, 0], 2e-12, 1),
        ([-2500.5, 0], 3e-12, -1),
        ([1e14], 1e14 + 0.5, -1),
        ([0], 0.0, 0),
    ],
)
def test_keys_held_as_floats_match_to_half_of_the_twelfth_digit(known, value, code):
    matcher = Matcher("depth", Labels(np.arange(len(known)), np.array(known, float)))
    assert matcher.codes(Labels(np.array([0]), np.array([value])), "output").tolist() == [code]


def test_long_numbers_held_as_text_match_only_to_the_last_digit(workspace):
    workspace.define({"day": ["12345678901234567", "x"], "y": [1, 1]})
    assert workspace.judge({"day": ["12345678901234568", "x"], "y": [1, 1]}).counts.matched == 1
