"""Which dimension a change is said to vary along, and which lag it is given."""

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.change.outputs import DAYS, account, sites


def list_classes(drift):
    return [(each.label, each.n) for each in drift.cause.classes]


def test_a_key_of_numbers_is_cut_into_at_most_four_ranges(workspace):
    depth, plot = np.indices((12, 20)).reshape(2, -1)
    old = np.random.default_rng(0).uniform(-5, 5, len(depth))
    table = {"depth": depth, "plot": plot}
    drift = account(workspace, table, old, old + np.array([1, 9, -6, 4])[depth // 3])
    assert list_classes(drift) == [(f"depth={top}..{top + 2}", 60) for top in (0, 3, 6, 9)]
    drift = workspace.check(table | {"y": old + np.array([1, 9, -6, 4, -9, 7])[depth // 2]})
    assert len(drift["y"].drift.cause.classes) == 4


def test_a_steady_fall_with_altitude_is_named(workspace):
    table, old = sites(list("abcdefgh"))
    altitude = np.repeat([3, 0, 7, 1, 5, 2, 6, 4], DAYS)
    cause = account(workspace, table, old, old * (2 - altitude / 8), {"altitude": altitude}).cause
    assert "larger the lower the altitude" in cause.text


def test_a_band_of_altitude_is_named_if_it_has_many_sites(workspace):
    site, day = np.indices((30, 6)).reshape(2, -1)
    old = np.random.default_rng(0).uniform(5, 15, len(site))
    altitude = 7 * site % 30
    new = old + np.array([2, 8, -4])[altitude // 10]
    drift = account(workspace, {"site": site, "day": day}, old, new, {"z": altitude}, unit="K")
    assert list_classes(drift) == [("z=0..9", 60), ("z=10..19", 60), ("z=20..29", 60)]


def test_a_column_that_most_points_lack_is_no_dimension(workspace):
    table, old = sites(list("abcd"))
    air = np.random.default_rng(1).integers(0, 2, len(old))
    columns = {"air": np.where(np.arange(len(old)) % 3, None, air)}
    assert account(workspace, table, old, old + 5 * air, columns, unit="K").cause.along == []


def test_a_declared_group_is_the_site_before_a_key_is(workspace):
    table, old = sites(list("abcdef"))
    region = np.repeat(list("xyz"), 2 * DAYS)
    new = old * np.repeat([1.1, 1.2, 1.6], 2 * DAYS)
    case = {"groups": [{"bin": "z", "edges": [5]}, "month(date)", ["region", "site"], "region"]}
    moved = account(workspace, table, old, new, {"region": region, "z": old}, case).moved
    assert "The median region of 3 is 20% higher, and region=z moved most: 60%" in moved.text


def test_short_series_are_ranked_together(workspace):
    site, day = np.indices((25, 4)).reshape(2, -1)
    old = np.random.default_rng(0).permutation(100) + 1.0
    table = {"site": site, "day": day}
    drift = account(workspace, table, old, old + 9 * (old <= 30), case={"time": "day"})
    assert list_classes(drift) == [("level=0..29", 30), ("level=30..99", 70)]


def test_time_is_named_before_a_level_that_falls_with_it(workspace):
    table = {"day": np.arange(DAYS)}
    old = np.linspace(60, 1, DAYS) + np.resize([3, 0], DAYS)
    assert account(
        workspace, table, old, old + 20 * (old < 30), case={"time": "day"}
    ).cause.along == ["time"]


def test_dates_have_no_level(workspace):
    table = {"plot": np.arange(100)}
    days = np.random.default_rng(0).permutation(100)
    old = np.datetime64("2001-01-01") + days
    cause = account(workspace, table, old, old + 9 * (days < 30)).cause
    assert cause.along == []


def test_noise_that_wanders_is_seldom_given_a_dimension(workspace):
    table = {"date": np.datetime64("2001-01-01") + np.arange(500)}
    random = np.random.default_rng(0)
    old = random.normal(size=500)
    account(workspace, table, old, old)
    noises = lfilter([1], [1, -0.8], random.normal(size=(8, 500)))
    causes = [workspace.check(table | {"y": old + noise})["y"].drift.cause for noise in noises]
    assert sum(bool(cause.along) for cause in causes) <= 1


def test_a_lag_takes_nothing_from_the_next_series_and_steps_over_gaps(workspace):
    random = np.random.default_rng(0)
    days = np.delete(np.arange(1, 13), [3, 8])
    flows = random.uniform(5, 15, (4, 13))
    table = {"site": np.repeat(list("abcd"), 10), "day": np.tile(days, 4)}
    old, new = flows[:, days].ravel(), flows[:, days - 1].ravel()
    cause = account(workspace, table, old, new, case={"time": "day"}).cause
    assert cause.text == "the output is 1 day late (explains 100% of the change)"


@pytest.mark.parametrize(("speed", "words"), [(0.8, "later, unevenly"), (1.2, "earlier, unevenly")])
def test_a_clock_that_runs_fast_or_slow_is_an_uneven_lag(workspace, speed, words):
    table = {"date": np.datetime64("2001-01-01") + np.arange(120)}
    old, new = (np.exp(-(((np.arange(120) * each - 50) / 18) ** 2)) for each in (1, speed))
    assert account(workspace, table, old, new).cause.summary.endswith(words)


def test_a_late_output_that_is_also_higher_is_not_uneven(workspace):
    table = {"date": np.datetime64("2001-01-01") + np.arange(120)}
    old, new = (1 / (1 + np.exp((middle - np.arange(120)) / 9)) for middle in (50, 65))
    assert account(workspace, table, old, 1.2 * new).cause.summary.endswith("days later")


def test_a_lower_growth_curve_is_not_called_a_later_one(workspace):
    table = {"date": np.datetime64("2001-01-01") + np.arange(DAYS)}
    old = np.exp(np.arange(DAYS) / 20)
    new = old * 0.7 * (1 + 0.2 * np.resize([1, -1], DAYS))
    assert "lag" not in account(workspace, table, old, new).cause.along
