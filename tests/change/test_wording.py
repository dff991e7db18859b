"""Accounts that would be true by the letter, and yet mislead or be hard to read."""

import numpy as np
import pandas as pd
import pytest

from tests.change.outputs import DAYS, account, sites
from tests.support import baseline


def test_numbers_that_name_sites_are_sites_and_have_no_order(workspace):
    table, old = sites([101, 102, 103, 104])
    cause = account(workspace, table, old, old * np.repeat([1.1, 1.2, 1.3, 1.6], DAYS)).cause
    assert "The median site of 4 is 25% higher. It differs by site: " in cause.text
    assert cause.text.count("60% higher") == 1


def test_ranges_of_altitude_do_not_stand_for_a_few_sites(workspace):
    table, old = sites(list("abcdefgh"))
    altitude = {"altitude": np.repeat(np.arange(8) * 100, DAYS)}
    new = old * np.where(np.isin(table["site"], ["c", "f", "g"]), 1.3, 1)
    assert account(workspace, table, old, new, altitude).cause.along == ["site"]


def test_a_steady_rise_with_altitude_is_named(workspace):
    table, old = sites(list("abcdefgh"))
    altitude = np.repeat([3, 0, 7, 1, 5, 2, 6, 4], DAYS)
    cause = account(workspace, table, old, old * (1 + altitude / 10), {"altitude": altitude}).cause
    assert "larger the greater the altitude" in cause.text


def test_a_change_in_three_sites_alike_is_not_mostly_in_the_largest(workspace):
    table, old = sites(list("abcdefgh"))
    old = old * np.repeat([100, 1, 1, 300, 300, 300, 300, 300], DAYS)
    cause = account(workspace, table, old, old * np.where(table["site"] < "d", 1.3, 1)).cause
    assert "mostly" not in cause.text + cause.summary
    assert "only in site=a,b,c." in cause.text


def test_sites_that_were_just_listed_are_not_listed_again(workspace):
    table, old = sites(list("abcdefgh"))
    is_changed = (table["site"] < "c") & (table["date"] >= np.datetime64("2001-02-10"))
    text = account(workspace, table, old, old * np.where(is_changed, 1.5, 1)).cause.text
    assert "only in site=a,b. There it varies with time: " in text


def test_the_site_that_moved_most_is_not_the_one_whose_mean_did(workspace):
    table, old = sites(list("abcd"))
    swing = np.tile([4, -4], DAYS // 2)
    change = np.concatenate([swing, swing / 4, swing / 4, np.full(DAYS, 0.5)])
    moved = account(workspace, table, old, old + change, unit="K").moved
    assert "of 4 differs by 1 K either way, and site=a moved most: 4 K either way" in moved.text


def test_a_group_whose_changes_cancel_is_given_their_size(workspace):
    table, old = sites(list("abcd"))
    change = np.where(table["site"] == "b", np.tile([2, -2], 2 * DAYS), 0)
    drift = account(workspace, table, old, old + change, unit="K")
    assert drift.cause.summary == "only site=b: 2 K either way"
    assert drift.moved.text.startswith("no higher or lower on average, but with a mean size")


def test_long_lists_of_sites_are_counted_and_no_name_is_cut(workspace):
    table, old = sites([f"station{number:02}" for number in range(30)])
    new = old * np.repeat([1.5] * 7 + [1.1] * 23, DAYS)
    text = account(workspace, table, old, new).cause.text
    assert text.endswith(
        "50% higher at site=station00,station01,station02 and 4 more, and 10% higher at 23 others"
    )


def test_one_cell_of_a_grid_is_named_and_not_its_whole_row(workspace):
    lat, lon, day = (axis.ravel() for axis in np.mgrid[:4, :5, :12])
    table = {"lat": lat, "lon": lon, "date": np.datetime64("2001-01-01") + day}
    old = np.random.default_rng(0).uniform(5, 15, len(day))
    cause = account(workspace, table, old, old + 5 * ((lat == 1) & (lon == 3))).cause
    assert cause.summary == "only lon=3; lat=1: 5 higher"
    assert [(entry.label, entry.n) for entry in cause.classes] == [
        ("lon=3; lat=1", 12),
        ("(others)", 228),
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda old: 2 * old + 9, "New = 2 x old + 9"),
        (lambda old: np.full(DAYS, old.mean()), "the output is now constant"),
        (lambda old: 0 * old, "the output is now zero"),
        (lambda old: 1e-20 * old, "the output is now almost zero"),
        (lambda old: old + np.where(old < 7, -3, 0.9), "with level (the baseline's percentile)"),
    ],
)
def test_plain_changes_get_plain_words(workspace, change, words):
    table, old = sites(["a"])
    assert words in account(workspace, table, old, change(old)).cause.text


def test_a_change_that_is_much_the_same_everywhere_is_not_larger_anywhere(workspace):
    table, old = sites(["a"])
    depth = np.random.default_rng(1).integers(0, 2, DAYS)
    cause = account(workspace, table, old, old + 4 + depth, {"depth": depth}, unit="K").cause
    assert cause.text.endswith("with depth: 4 K higher at depth=0, and 5 K higher at depth=1")


def test_a_late_output_that_is_merely_lower_is_not_smoother(workspace):
    table, old = sites(["a"])
    new = 0.82 * np.append(old[0], old[:-1])
    cause = account(workspace, table, old, new).cause
    assert cause.summary == "about 1 day later"


def test_a_level_is_within_its_series_whatever_other_variables_were_measured(workspace):
    table, old = sites([f"s{number:02}" for number in range(30)])
    old = old * np.repeat(np.arange(1, 31), DAYS)
    is_measured = np.isin(table["site"], ["s00", "s29"])
    measured = table | {"y": np.where(is_measured, old + 1, np.nan), "z": old + 1}
    workspace.define(measured, keys=list(table), variables=["y", "z"], drift="5%")
    assert workspace.check(table | {"y": old, "z": old}, accept=True).passed
    is_low = np.tile(old[:DAYS] < np.median(old[:DAYS]), 30)
    result = workspace.check(table | {"y": np.where(is_low, old / 2, old), "z": old})
    assert [entry.label for entry in result["y"].drift.cause.classes] == [
        "level=0..48",
        "level=50..98",
    ]


def test_a_small_table_gets_a_dimension_for_a_clear_pattern_and_seldom_for_noise(workspace):
    table = {"soil": np.repeat(list("abc"), 4), "water": np.tile([0, 100, 200, 300], 3)}
    random = np.random.default_rng(0)
    old = random.uniform(5, 15, 12)
    new = old * np.where(table["water"] < 150, 0.7, 0.98) + random.normal(0, 0.05, 12)
    assert account(workspace, table, old, new).cause.along == ["water"]
    for _ in range(10):
        noisy = table | {"y": old + random.normal(size=12)}
        assert workspace.check(noisy)["y"].drift.cause.along == []


def test_a_group_is_not_blamed_for_one_stray_point(workspace):
    table = {"soil": np.repeat(list("abc"), 4), "water": np.tile([0, 100, 200, 300], 3)}
    change = np.array([9, -3, 1, -1, 1, -1, 0.5, -1, 0.5, 1, -0.5, 1])
    cause = account(workspace, table, np.full(12, 20), 20 + change, unit="K").cause
    assert (cause.along, "mostly" in cause.text) == ([], False)


def test_months_are_listed_from_january(workspace):
    dates = pd.date_range("2001-01-01", "2003-12-31")
    old = np.random.default_rng(0).uniform(5, 15, len(dates))
    new = old * np.select([dates.month <= 3, dates.month <= 7], [0.9, 0.7], 1.2)
    cause = account(workspace, {"date": dates.to_numpy("M8[D]")}, old, new).cause
    assert [entry.label for entry in cause.classes] == ["month=1..3", "month=4..7", "month=8..12"]


def test_a_site_that_changed_throughout_is_named_before_its_largest_points(workspace):
    table, _ = sites(list("abcd"))
    old = np.tile(np.exp(np.arange(DAYS) / 2), 4)
    new = old * np.where(table["site"] == "b", 1.3, 1.001)
    assert account(workspace, table, old, new).cause.summary == "mostly site=b: 30% higher"


def test_a_growth_curve_that_is_far_too_high_is_not_early(workspace):
    table, _ = sites(list("abcd"))
    old = np.tile(1 / (1 + np.exp(8 - np.arange(DAYS) / 5)), 4)
    new = old * np.where(table["site"] == "b", 1000, 1.01)
    assert "lag" not in account(workspace, table, old, new).cause.along


def test_the_ranges_of_an_unrounded_column_are_short_and_hold_their_points(workspace):
    table, old = sites(["a"])
    air = np.linspace(-10, 20, DAYS)[np.random.default_rng(2).permutation(DAYS)] + np.pi / 100
    cause = account(workspace, table, old, old * (air > 3), {"air": air}).cause
    # The points run from -9.9686 to 2.7433, and from 3.2518 to 20.031.
    assert [entry.label for entry in cause.classes] == ["air=-9.97..2.75", "air=3.25..20.1"]


def test_a_line_that_fits_only_the_largest_site_is_not_stated(workspace):
    table, old = sites(["a", "b"])
    old = old * np.repeat([1, 1000], DAYS)
    text = account(workspace, table, old, old * np.repeat([0.5, 1.2], DAYS)).cause.text
    assert text.endswith(
        "series. It differs by site: 50% lower at site=a, and 20% higher at site=b"
    )
    line = workspace.check(table | {"y": 0.5 * old + 300})["y"].drift.cause.text
    assert "New = 0.5 x old + 300" in line


@pytest.mark.parametrize(("small", "words"), [(0.5, "20% higher"), (1.2, "multiplied by 1.2")])
def test_a_groups_factor_must_hold_at_its_small_sites_too(workspace, small, words):
    table, old = sites(["a", "b"])
    old = old * np.repeat([1, 1000], DAYS)
    is_january = table["date"] < np.datetime64("2001-02-01")
    new = np.where(is_january, old * np.repeat([small, 1.2], DAYS), old)
    cause = account(workspace, table, old, new, case={"groups": "month(date)"}).cause
    assert cause.summary == f"only month=1: {words}"


def test_the_largest_site_does_not_speak_for_all_of_a_sample(workspace, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_POINTS", 10)
    table, old = sites(["a", "b"])
    old = old * np.repeat([1, 1000], DAYS)
    cause = account(workspace, table, old, old * np.repeat([0.5, 1.2], DAYS)).cause
    assert (cause.kind, cause.along) == ("profile", ["site"])


def test_the_lag_of_the_largest_site_is_not_that_of_the_output(workspace):
    table, old = sites(["a", "b", "c"])
    old = old * np.repeat([1, 1, 1000], DAYS)
    new = np.where(table["site"] == "c", np.roll(old, 1), 2 * old)
    new[2 * DAYS] = old[2 * DAYS]
    cause = account(workspace, table, old, new).cause
    assert (cause.kind, "lag" in cause.along) == ("profile", False)


@pytest.mark.parametrize("value", [10.5, -9000])
def test_a_constant_output_is_given_by_its_value_and_not_as_a_line(workspace, value):
    table, old = sites(["a"])
    cause = account(workspace, table, old, np.full(DAYS, value)).cause
    assert "x old" not in cause.text
    assert "now constant" not in cause.text


@pytest.mark.parametrize(("transform", "down"), [("log", 16), ({"log": 0.001}, 7)])
def test_tiny_values_have_moved_if_their_logarithm_is_scored(workspace, transform, down):
    table, _ = sites(["a"])
    old = 10.0 ** (3 - np.arange(DAYS) / 4)
    new = np.where(np.arange(DAYS) >= 44, old / 100, old)
    new[0] *= 2
    drift = account(workspace, table, old, new, {"y": 1.1 * old}, transform=transform)
    # The offset's rounding is 2.5e-10, and the values fall from 1e-8 to 1.8e-12.
    assert (drift.moved.up, drift.moved.down) == (1, down)


def test_values_whose_squares_underflow_get_only_the_facts(workspace):
    table, old = sites(["a"])
    old = old * 1e-170
    drift = account(workspace, table, old, 2 * old, {"y": 1.1 * old}, transform="log")
    assert drift.cause.text == drift.moved.text
    assert drift.cause.summary == "100% higher, at 60 of 60"


def test_two_classes_that_would_read_alike_are_not_set_against_each_other(workspace):
    table, old = sites(["a"])
    depth = np.random.default_rng(1).integers(0, 2, DAYS)
    new = old * np.where(depth, 1.2, 1.2001)
    table, both = sites(["a", "b"])
    outputs = both, np.r_[new, old * 0.999]
    cause = account(workspace, table, *outputs, {"depth": np.tile(depth, 2)}).cause
    assert cause.along == ["site", "depth"]
    assert "varies" not in cause.text


def test_the_smallest_group_that_holds_the_change_is_named(workspace):
    table, old = sites(list("abcdefgh"))
    region = {"region": np.repeat(list("wxyz"), 2 * DAYS)}
    new = old + np.where(table["site"] == "c", 5, 0.1)
    drift = account(workspace, table, old, new, region, {"groups": "region"}, unit="K")
    assert drift.cause.summary == "mostly site=c: 5 K higher"


def test_a_stray_point_is_named_before_a_site_that_is_otherwise_like_the_rest(workspace):
    table, old = sites(list("abcd"))
    change = np.resize([0.1, -0.1], len(old))
    change[[3, 8]] = [20, -19]
    assert "mostly at 2 points" in account(workspace, table, old, old + change, unit="K").cause.text


def test_the_largest_site_does_not_speak_for_points_that_have_no_times(workspace):
    table = {"site": np.repeat(["a", "b"], 10), "plot": np.arange(20)}
    old = np.arange(1, 21) * np.repeat([1, 1000], 10)
    assert account(workspace, table, old, old * np.repeat([0.5, 1.2], 10)).cause.kind == "profile"


def test_a_site_that_was_all_zero_is_no_percentage_higher(workspace):
    table, old = sites(list("abcd"))
    old[:DAYS] = 0
    moved = account(workspace, table, old, old + np.repeat([1, 2, 3, 9], DAYS)).moved
    assert moved.text.endswith("in 4 of 4 series")


def test_a_sample_has_the_groups_of_its_keys_and_named_causes_but_no_lag(workspace, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_POINTS", 10)
    table, old = sites(["a"])
    columns = {"soil": np.resize(["x", "y"], DAYS)}
    case = {"groups": ["month(date)", ["soil", "site"]]}
    new = old + 3 * (table["date"] < np.datetime64("2001-02-01"))
    assert account(workspace, table, old, new, columns, case).cause.summary == (
        "only month=1: 3 higher (sampled)"
    )
    assert workspace.check(table | {"y": 2 * old})["y"].drift.cause.kind == "scale"
    assert workspace.check(table | {"y": np.roll(old, 1)})["y"].drift.cause.kind == "profile"
