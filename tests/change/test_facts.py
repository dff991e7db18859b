"""The words and numbers of an account, on outputs that are small enough to work out by hand."""

import numpy as np
import pytest

from tests.change.outputs import DAYS, account, sites
from tests.support import baseline


def describe(workspace, old, new, **y):
    """Return the drift of some points that have no times."""
    return account(workspace, {"plot": np.arange(len(old))}, old, new, **y)


def describe_sites(workspace, old, new, **y):
    """Return the drift of some series, each of which is a row of `old` and `new`."""
    site, day = np.indices(np.shape(old)).reshape(2, -1)
    table = {"site": np.array(list("abcdefg"))[site], "day": day}
    return account(workspace, table, np.ravel(old), np.ravel(new), case={"time": "day"}, **y)


@pytest.mark.parametrize(
    ("old", "new", "text", "summary"),
    [
        ([8], [6], "25% lower on average (by 2), at 1 of 1 point", "25% lower, at 1 of 1"),
        (
            [0, 0.2, 0.3, 0.5],
            [0.1, 0.1, 0.5, 0.525],
            "23% higher on average (by 0.0563): higher at 3 of 4 points and lower at 1",
            "23% higher, at 3 of 4",
        ),
        (
            [10, 20, 30, 40],
            [11, 15, 27.6, 40],
            "6.4% lower on average (by 1.6): higher at 1 of 4 points and lower at 2",
            "6.4% lower, at 2 of 4",
        ),
        (
            [10, 20, 30, 40],
            [15, 18, 28, 40],
            "1% higher on average, but with a mean size of 2.25 either way: higher at 1 of 4 "
            "points and lower at 2",
            "2.25 either way, at 3 of 4",
        ),
        ([0, 0], [1, 5], "3 higher on average, at 2 of 2 points", "3 higher, at 2 of 2"),
        (
            [4, 4],
            [4, 5],
            "12% higher on average (by 0.5), at 1 of 2 points",
            "12% higher, at 1 of 2",
        ),
        ([4], [0.0001], "99.9% lower on average (by 4), at 1 of 1 point", "99.9% lower, at 1 of 1"),
        (
            [100],
            [0.4],
            "99.6% lower on average (by 99.6), at 1 of 1 point",
            "99.6% lower, at 1 of 1",
        ),
        (
            [100],
            [199.6],
            "100% higher on average (by 99.6), at 1 of 1 point",
            "100% higher, at 1 of 1",
        ),
        (
            [100],
            [334],
            "234% higher on average (by 234), at 1 of 1 point",
            "234% higher, at 1 of 1",
        ),
    ],
)
def test_the_direction_and_size_of_a_change(workspace, old, new, text, summary):
    drift = describe(workspace, old, new)
    assert (drift.moved.text, drift.cause.summary) == (text, summary)


@pytest.mark.parametrize(
    ("old", "new", "ending", "summary"),
    [
        ([0, 1, 2, 3], [0, -1, -5, 0.5], "2 values have turned negative", None),
        ([-1, 1, 2, 3], [-1, -1, -5, 3], "of 4 points", "2.25 lower, at 2 of 4"),
        ([0, 1, 2, 9], [0, 0, 0, 5], "2 values have turned zero", None),
        ([1, 2, 6, 11], [0, 0, 5, 5], "2 values have turned zero", "50% lower, at 4 of 4"),
        ([0, 1, 2, 7], [1, 0, 0, 7], "lower at 2", "20% lower, at 2 of 4"),
        ([-1, 2, 3], [0, 0, 0], "Every value is now zero", "now zero"),
    ],
)
def test_values_that_have_turned_negative_or_zero(workspace, old, new, ending, summary):
    drift = describe(workspace, old, new)
    assert drift.moved.text.endswith(ending)
    assert drift.cause.summary == (summary or ending)


@pytest.mark.parametrize(
    ("new", "ending"),
    [
        ([[2, 2, 2], [1, 2, 4], [5, 5, 5]], "1 series has turned constant"),
        ([[2, 2, 2], [3, 3, 3], [5, 5, 5]], "2 series have turned constant"),
        ([[1, 2, 3], [1, 2, 4], [5, 5, 5]], "in 1 of 3 series, only in site=b"),
    ],
)
def test_series_that_have_turned_constant(workspace, new, ending):
    drift = describe_sites(workspace, [[1, 2, 3], [1, 2, 3], [5, 5, 5]], new)
    assert drift.moved.text.endswith(ending)
    assert "constant" not in drift.cause.summary


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        ([1, 2], "in 2 of 2 series"),
        ([2, 2, 2.2], "in 3 of 3 series"),
        (
            [-1, -2, -6],
            "3 series. The median site of 3 is 20% lower, and site=c moved most: 60% lower",
        ),
        (
            [0, 1, 2, 3, -5],
            "in 4 of 5 series. The median site of the 4 that moved is 15% higher, and site=e "
            "moved most: 50% lower",
        ),
    ],
)
def test_the_median_site_is_given_for_three_or_more_that_moved_unalike(workspace, changes, ending):
    old = np.tile([8, 12], (len(changes), 1))
    assert describe_sites(workspace, old, old + np.c_[changes]).moved.text.endswith(ending)


@pytest.mark.parametrize(("count", "listed"), [(5, 5), (6, 0)])
def test_up_to_five_groups_that_moved_are_listed(workspace, count, listed):
    old = np.tile([8, 12, 9], (7, 1))
    moved = describe_sites(workspace, old, old + np.outer(np.arange(7) < count, [0, 1, 3])).moved
    assert sum(len(groups.labels) for groups in moved.within) == listed
    assert (moved.start, moved.before_start) == ("1", 7)


@pytest.mark.parametrize(
    ("days", "text"),
    [
        ([3, -1, 0], "0.667 days later on average: later at 1 of 3 points and earlier at 1"),
        ([2, -2, 0], "no earlier or later on average, but with a mean size of 1.33 days either"),
        ([20, 10, 0], "Every value is now 2001-06-21"),
    ],
)
def test_dates_are_earlier_or_later(workspace, days, text):
    old = np.datetime64("2001-06-01") + np.array([0, 10, 20])
    assert text in describe(workspace, old, old + days).moved.text


def test_a_direction_is_no_percentage_higher(workspace):
    drift = describe(workspace, [10, 200, 355], [20, 205, 10], wrap=360)
    assert drift.moved.text == "10 higher on average, at 3 of 3 points"


@pytest.mark.parametrize(
    ("changes", "rest", "text"),
    [
        ([3, -9], 0, "2 points changed: plot=0; plot=1. The farthest is 9 lower"),
        (
            [1, 2, 3, 4, 5],
            0,
            "5 points changed: plot=0; plot=1; and 3 more. The farthest is 5 higher",
        ),
        ([-9], 0.01, "It is mostly at 1 point: plot=0. That is 9 lower"),
        # The largest holds 86% of the squares.
        ([4, -10], 0.01, "It is mostly at 2 points: plot=1; plot=0. The farthest is 10 lower"),
        ([5.4, 5.3, 5.2, 5.1, 5], 0.01, "It is mostly at 5 points: plot=0; plot=1; and 3 more."),
        ([5] * 6, 0, None),
        # It holds 100 of 100 + 69 x 0.5^2, which is 85%.
        ([10], 0.5, None),
    ],
)
def test_at_most_five_points_are_named_and_only_if_they_hold_nine_tenths(
    workspace, changes, rest, text
):
    change = np.resize([rest, -rest], 70).astype(float)
    change[: len(changes)] = changes
    found = describe(workspace, np.full(70, 20), 20 + change).cause.text
    if text is None:
        assert "mostly" not in found
        assert "points changed" not in found
    else:
        assert text in found


def test_a_point_of_the_largest_site_does_not_speak_for_all(workspace):
    table, old = sites(["a", "b"])
    old = old * np.repeat([1, 1000], DAYS)
    new = np.where(table["site"] == "a", 2 * old, old)
    new[-1] += 5000
    assert "mostly" not in account(workspace, table, old, new).cause.text


@pytest.mark.parametrize(("rest", "is_mostly"), [(0.17, True), (0.21, False)])
def test_a_group_must_hold_nine_tenths_of_the_change(workspace, rest, is_mostly):
    table, old = sites(list("abcd"))
    # Site a holds 1 / (1 + 3 x rest^2), which is 92% or 88%.
    new = old + np.where(table["site"] == "a", 1, rest)
    cause = account(workspace, table, old, new, unit="K").cause
    assert (cause.summary == "mostly site=a: 1 K higher") == is_mostly


@pytest.mark.parametrize(
    ("size", "noise", "text"),
    [
        (10, 0.3, "the output is 1 K higher (explains 91% of the change)"),
        (10, 0.35, None),
        (8, 0.09, "the output is 1 K higher (explains 99% of the change)"),
        (8, 0.11, None),
    ],
)
def test_a_cause_must_explain_90_percent_or_99_under_ten_points(workspace, size, noise, text):
    # An offset of 1 leaves noise^2 / (1 + noise^2).
    old = np.repeat([-7, 9, -2, 4, -4], 2)[:size]
    cause = describe(workspace, old, old + 1 + np.resize([noise, -noise], size), unit="K").cause
    assert (cause.text if cause.kind == "offset" else None) == text


@pytest.mark.parametrize(
    ("change", "summary"),
    [
        (lambda old: old - 273.15, "273 lower, a likely unit slip: kelvin and Celsius"),
        (lambda old: old * 0.6543, "multiplied by 0.654"),
        (lambda old: old * 1.5, "multiplied by 1.5"),
        (lambda old: old * 1e-9, "divided by 1e+09, a likely unit slip"),
        (lambda old: 20 - old, "the spread about the mean is multiplied by -1"),
    ],
)
def test_a_cause_in_short(workspace, change, summary):
    old = np.array([4.0, 8, 10, 12, 16])
    assert describe(workspace, old, change(old)).cause.summary == summary


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ([1, 4, 8], "The change is larger the greater the depth: 1 K higher at depth=0, and 8 K"),
        ([-8, -4, -1], "The change is larger the lower the depth: 8 K lower at depth=0, and 1 K"),
        ([1, 9, 5], "It varies with depth: 1 K higher at depth=0, and 9 K higher at depth=1"),
        ([-3, 4, 8], "It varies with depth: 3 K lower at depth=0, and 8 K higher at depth=2"),
        ([1, -4, 8], "It varies with depth: 4 K lower at depth=1, and 8 K higher at depth=2"),
        ([0, 9, 5], "It varies with depth: no mean change at depth=0, and 9 K higher at depth=1"),
    ],
)
def test_a_change_is_larger_one_way_only_if_it_grows_steadily(workspace, changes, text):
    table, old = sites(["a"])
    depth = np.random.default_rng(1).permutation(DAYS) % 3
    new = old + np.array(changes)[depth]
    assert text in account(workspace, table, old, new, {"depth": depth}, unit="K").cause.text


def test_points_that_lack_a_dimension_are_no_part_of_its_trend(workspace):
    table, old = sites(["a"])
    depth = np.random.default_rng(1).permutation(DAYS) % 3
    columns = {"depth": np.array([0, 1, None])[depth]}
    new = old + np.array([1, 8, -3])[depth]
    text = account(workspace, table, old, new, columns, unit="K").cause.text
    assert text.endswith("the greater the depth: 1 K higher at depth=0, and 8 K higher at depth=1")


def test_hours_wrap_round_midnight(workspace):
    hours = np.arange(24 * 6)
    table = {"time": (np.datetime64("2001-03-01T00") + hours).astype("M8[s]")}
    old = np.random.default_rng(0).uniform(5, 15, len(hours))
    new = old + np.where((hours + 3) % 24 < 8, 3, -1)
    cause = account(workspace, table, old, new, unit="K").cause
    assert [(each.label, each.n) for each in cause.classes] == [
        ("hour=21..4", 48),
        ("hour=5..20", 96),
    ]


def test_series_that_begin_on_different_days_have_an_age(workspace):
    table, _ = sites(list("abc"))
    table["date"] = table["date"] + np.repeat([0, 100, 230], DAYS)
    old = np.random.default_rng(0).uniform(5, 15, 3 * DAYS)
    new = old + np.tile(np.where(np.arange(DAYS) < 25, 1, 6), 3)
    assert account(workspace, table, old, new, unit="K").cause.text.endswith(
        "larger the older the series: 1 K higher at age=0..24, and 6 K higher at age=25..59"
    )


def test_sites_are_named_with_their_pattern_if_others_moved_too(workspace):
    table, old = sites(list("abcdef"))
    is_changed = (table["site"] < "c") & (table["date"] >= np.datetime64("2001-02-10"))
    text = account(workspace, table, old, old + np.where(is_changed, 5, 0.1), unit="K").cause.text
    assert text.endswith(
        "In site=a,b it varies with time: 0.1 K higher at time=2001-01-01..2001-02-09, and 5 K "
        "higher at time=2001-02-10..2001-03-01"
    )


@pytest.mark.parametrize("side", ["old", "new"])
def test_a_copy_of_an_output_is_no_dimension(workspace, side):
    table, old = sites(["a"])
    outputs = {"old": old, "new": old + np.where(old < 8, 20, 1)}
    columns = {"copy": outputs[side], "remark": np.where(old < 8, "low", "high")}
    assert account(workspace, table, old, outputs["new"], columns).cause.along == ["level"]


@pytest.mark.parametrize(("steps", "summary"), [(2, "2 days later"), (-2, "2 days earlier")])
def test_a_partial_lag_states_its_share(workspace, steps, summary):
    table, old = sites(["a"])
    new = np.roll(old, steps) + 2
    cause = account(workspace, table, old, new).cause
    # The lag leaves 2^2 at each of the 58 points that it reaches.
    reached = slice(0, -2) if steps > 0 else slice(2, None)
    share = int(100 * (1 - 4 / np.mean((new - old)[reached] ** 2)))
    assert cause.text.startswith(f"about {summary} (the lag explains {share}% of the change). ")


def test_a_lag_is_found_in_months_and_round_a_circle(workspace):
    months = np.arange(36)
    table = {"date": (np.datetime64("2001-01") + months).astype("M8[D]")}
    old = np.random.default_rng(0).uniform(-40, 40, 37) % 360
    cause = account(workspace, table, old[1:], old[:-1], wrap=360).cause
    assert cause.summary == "1 month late"


@pytest.mark.parametrize(
    ("y", "to_scored"),
    [
        ({}, lambda values: values),
        ({"transform": {"log": 2}}, lambda values: np.log(values + 2)),
        ({"wrap": 16}, lambda values: values),
    ],
)
def test_the_classes_of_a_sample_sum_to_its_rise(workspace, monkeypatch, y, to_scored):
    monkeypatch.setattr(baseline, "MOST_POINTS", 10)
    table, old = sites(["a", "b"])
    new = old + 3 * (table["site"] == "b")
    weights = 1 + np.arange(2 * DAYS) % 7
    output = new % 16 if "wrap" in y else new
    cause = account(workspace, table, old, output, {"w": weights}, {"weights": "w"}, **y).cause
    before, after = ((to_scored(values) - to_scored(old + 1)) ** 2 for values in (old, new))
    assert sum(each.msd for each in cause.classes) == pytest.approx(
        np.average(after - before, weights=weights)
    )
    # The points that were not sampled may have moved too.
    assert cause.kind == "profile"
