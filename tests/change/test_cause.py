import re

import numpy as np
import pytest
from scipy import constants

from tests.support import Movement, Partition, PointTimes, WholeOutput, give_account

DAYS = np.arange(400)
# Storms, each followed by a recession.
FLOW = 1 + np.convolve(np.random.default_rng(1).gamma(0.1, 30, 400), 0.7 ** np.arange(30))[:400]
QUARTER = DAYS // 100
HARVESTS = np.arange(14, 85, 7)


def growth(day):
    return 20 / (1 + np.exp(-(day - 55) / 8.5))


def late(values, steps):
    return values[np.clip(np.arange(len(values)) - steps, 0, len(values) - 1)]


def cause(old, new, *, at=None, groups=None, timed=True, calls=None, step=(1, "day"), **fields):
    """Explain the change between two whole series, which are measured at the steps `at`."""
    old, new = np.asarray(old, float), np.asarray(new, float)
    at = np.arange(len(old)) if at is None else at

    def shifted(points, steps):
        if calls is not None:
            calls.append(steps)
        rows = at[points] + steps
        return np.where((rows >= 0) & (rows < len(new)), new[rows % len(new)], np.nan)

    if timed:
        fields["times"] = PointTimes("day", np.arange(len(at)), at.astype(float), dated=False)
        fields["series"] = np.zeros(len(at), int)
        fields["read_whole_output"] = lambda: WholeOutput(shifted, step)
    movement = Movement(
        old=old[at],
        new=new[at],
        msd_parts=np.zeros(len(at)),
        groupings=[
            Partition(name, codes[at], [f"{name}={code}" for code in range(codes.max() + 1)])
            for name, codes in (groups or {}).items()
        ],
        key=lambda row: f"day {at[row]}",
        needs_whole_output=True,
        **{"unit": "l/s", **fields},
    )
    return give_account(movement)[1]


@pytest.mark.parametrize(
    ("new", "kind", "text"),
    [
        (FLOW + 2.5, "offset", "the output is 2.5 l/s higher"),
        (FLOW - 1200, "offset", "the output is 1200 l/s lower"),
        (FLOW * 1.08, "scale", "the output is multiplied by 1.08"),
        (FLOW * 1.0004, "scale", "the output is multiplied by 1.0004"),
        (FLOW * 0.5, "scale", "the output is multiplied by 0.5"),
        (FLOW / 1000, "scale", "the output is divided by 1000, a likely unit slip"),
        (
            FLOW * 25.4,
            "scale",
            "the output is multiplied by 25.4, a likely unit slip: inches and mm",
        ),
        (-FLOW, "scale", "the output has changed sign"),
        (FLOW * 0, "scale", "the output is now zero"),
        (
            0.7 * FLOW + 0.3 * FLOW.mean(),
            "amplitude",
            "the spread about the mean is multiplied by 0.7",
        ),
        (late(FLOW, 1), "lag", "the output is 1 day late"),
        (late(FLOW, -3), "lag", "the output is 3 days early"),
        (late(FLOW, 31), "lag", "the output is 31 days late"),
        (FLOW + 9 * (DAYS == 17), "points", "1 point changed: day 17, now 9 l/s higher"),
        (
            FLOW + np.isin(DAYS, [11, 12, 13]),
            "points",
            "3 points changed: day 11; day 12; and 1 more. The farthest is 1 l/s higher",
        ),
        (FLOW * np.where(QUARTER == 2, 1.3, 1), "group", "quarter=2 alone is multiplied by 1.3"),
        (
            np.where(QUARTER == 1, 1.5 * FLOW[100:200].mean(), FLOW),
            "group",
            "only quarter=1 changed, and is 50% higher on average",
        ),
    ],
)
def test_each_fault_is_named_with_its_size(new, kind, text):
    found = cause(FLOW, new, groups={"quarter": QUARTER})
    assert (found.kind, found.text) == (kind, f"{text} (explains 100% of the change)")


@pytest.mark.parametrize(
    ("new", "kind"),
    [
        (FLOW + 3, "offset"),
        (FLOW * 1.3, "scale"),
        (late(FLOW, 2), "lag"),
    ],
)
def test_a_little_noise_does_not_hide_the_cause(new, kind):
    noise = np.random.default_rng(2).normal(0, 0.2 * np.sqrt(np.mean((new - FLOW) ** 2)), 400)
    found = cause(FLOW, new + noise, groups={"quarter": QUARTER})
    assert found.kind == kind
    assert "explains 9" in found.text


@pytest.mark.parametrize(
    ("new", "text"),
    [
        (FLOW + 80 * (DAYS == 17), "It is mostly at 1 point: day 17."),
        (FLOW + 6 * (QUARTER == 3), "It is mostly in quarter=3"),
        (FLOW + 6 * (QUARTER == 3) * np.sin(DAYS), "It is mostly in quarter=3"),
    ],
)
def test_a_place_is_only_mostly_the_cause_if_the_rest_moved_too(new, text):
    noise = np.random.default_rng(2).normal(0, 0.2 * np.sqrt(np.mean((new - FLOW) ** 2)), 400)
    found = cause(FLOW, new + noise, groups={"quarter": QUARTER})
    assert (found.kind, text in found.text) == ("profile", True)
    assert "only" not in found.text


@pytest.mark.parametrize("steps", [0.3, 1.5, -2.25])
def test_a_lag_may_be_a_fraction_of_a_step(steps):
    text = f"the output is {abs(steps):.2g} days {'late' if steps > 0 else 'early'}"
    assert cause(FLOW, np.interp(DAYS - steps, DAYS, FLOW)).text.startswith(text)
    assert cause(growth(DAYS), growth(DAYS - steps), at=HARVESTS).kind == "lag"


def test_a_lag_that_is_only_a_part_of_the_change_is_said_first():
    routed = np.convolve(FLOW, [0.3, 0.25, 0.2, 0.15, 0.1])[:400]
    found = cause(FLOW, routed)
    assert (found.kind, found.along[0]) == ("profile", "lag")
    assert re.match(r"about [\d.]+ days? later, and smoother", found.text)


def test_a_factor_on_a_nearly_flat_series_is_not_called_an_offset():
    level = 100 + np.sin(DAYS)
    assert cause(level, level * 1.1).kind == "scale"


def test_kelvin_for_celsius_is_called_a_unit_slip():
    assert "kelvin and Celsius" in cause(FLOW, FLOW + 273.15).text


@pytest.mark.parametrize("steps", [-20, -9, -1, 2, 5, 13])
def test_a_lag_is_found_between_sparse_harvests(steps):
    found = cause(growth(DAYS), growth(DAYS - steps), at=HARVESTS)
    assert found.kind == "lag"
    assert found.text.startswith(f"the output is {abs(steps)} day")


def test_a_lag_is_given_in_the_unit_of_the_step():
    found = cause(FLOW, late(FLOW, 3), step=(30, "minute"))
    assert found.text.startswith("the output is 90 minutes late")


def test_a_lag_of_a_single_event_is_not_called_two_points():
    pulse = 1.0 * (DAYS == 50)
    assert cause(pulse, late(pulse, 1)).kind == "lag"


@pytest.mark.parametrize("speed", [0.85, 0.95, 1.02, 1.15, 1.3])
@pytest.mark.parametrize("harvests", [HARVESTS, HARVESTS[::2]])
def test_a_clock_that_runs_fast_or_slow_is_not_called_a_lag(speed, harvests):
    assert cause(growth(DAYS), growth(DAYS * speed), at=harvests).kind == "profile"


def test_a_change_on_the_measured_days_alone_is_not_called_a_lag():
    new = growth(DAYS)
    new[HARVESTS] += np.tile([9, -7], 6)[:11]
    assert cause(growth(DAYS), new, at=HARVESTS).kind == "profile"


@pytest.mark.parametrize("old", [FLOW, growth(DAYS), DAYS * 0])
@pytest.mark.parametrize("day", [0, 2, 399])
def test_a_broken_point_at_the_end_of_a_series_is_not_called_a_lag(old, day):
    assert cause(old, old + 1e6 * (day == DAYS)).kind == "points"


def test_without_a_time_key_a_lag_is_not_named():
    assert cause(FLOW, late(FLOW, 1), timed=False).kind == "profile"


def test_a_small_group_that_changed_as_a_whole_is_named_instead_of_its_points():
    plot = DAYS // 4
    found = cause(FLOW, FLOW + 5 * (plot == 9), groups={"quarter": QUARTER, "plot": plot})
    assert found.text.startswith("plot=9 alone is 5 l/s higher")


def test_a_broken_point_is_not_blamed_on_its_large_group():
    noise = np.random.default_rng(4).normal(0, 0.5, 400)
    new = FLOW + noise + 50 * (DAYS == 17)
    assert "mostly at 1 point" in cause(FLOW, new, groups={"site": 1 * (DAYS < 300)}).text


def test_noise_everywhere_is_not_blamed_on_the_group_with_most_points():
    noise = np.random.default_rng(3).normal(size=400)
    assert cause(FLOW, FLOW + noise, groups={"site": 1 * (DAYS < 10)}).along == []


def test_relative_noise_is_not_blamed_on_the_largest_values():
    sizes = np.where(QUARTER == 0, 100.0, 1) * np.where(DAYS < 3, 100, 1)
    new = sizes * np.tile([0.9, 1.1], 200)
    assert "quarter" not in cause(sizes, new, groups={"quarter": QUARTER}).text


def test_a_grouping_with_one_group_is_no_cause():
    assert cause(FLOW, FLOW + np.sin(DAYS), groups={"site": DAYS * 0}).kind == "profile"


def test_a_factor_with_an_offset_is_described_but_not_named():
    found = cause(np.sin(DAYS), 1.5 * np.sin(DAYS) - 0.4)
    assert (found.kind, "New = 1.5 x old - 0.4 l/s" in found.text) == ("profile", True)


def test_dates_move_by_days():
    anthesis = 19000.0 + np.arange(12) * 365
    found = cause(anthesis, anthesis - 4, timed=False, dated=True, unit=None)
    assert found.text.startswith("the output is 4 days earlier")


def test_under_five_points_only_an_exact_cause_is_named():
    assert cause([1, 2, 3, 4], [2, 3, 4, 5]).kind == "offset"
    assert cause([1, 2, 3, 4], [2, 3, 4, 5.01]).kind == "profile"


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (FLOW * 0, FLOW * 0 + 2, "offset"),
        (FLOW * 0, FLOW, "profile"),
        (FLOW, FLOW + 1e100 * (DAYS == 3), "points"),
        (FLOW, FLOW * 1e300, "profile"),
    ],
)
def test_zero_and_huge_values_give_no_warning_and_no_wrong_cause(old, new, kind):
    assert cause(old, new, groups={"quarter": QUARTER}).kind == kind


@pytest.mark.parametrize(
    ("new", "most"), [(FLOW * 2, 0), (late(FLOW, 1), 4), (FLOW + np.sin(DAYS), 30)]
)
def test_few_shifts_are_asked_for(new, most):
    calls = []
    cause(FLOW, new, calls=calls)
    assert len(calls) <= most


def test_five_points_are_enough_for_a_cause_and_ten_to_single_one_out():
    assert cause(FLOW[:5], FLOW[:5] + 1).kind == "offset"
    assert cause(FLOW[:10], FLOW[:10] + (DAYS[:10] == 4)).kind == "points"


def test_a_small_group_is_not_named_where_a_larger_one_explains_much_more():
    # The plot has 10 x 11^2 of the 1300 that changed, which is 93%. Its quarter has it all.
    plot = DAYS // 10
    new = FLOW + (QUARTER == 0) + 10 * (plot == 3)
    found = cause(FLOW, new, groups={"quarter": QUARTER, "plot": plot})
    assert found.text.startswith("only quarter=0 changed")


@pytest.mark.parametrize(
    ("factor", "units"),
    [
        (constants.day / constants.hour, "hours and days"),
        (constants.minute, "seconds, minutes"),
        (constants.year / constants.day, "days and years"),
        (constants.day / constants.minute, "minutes and days"),
        (constants.hour, "seconds and hours"),
        (constants.day, "seconds and days"),
        (constants.day * constants.liter, "seconds and days"),
        (constants.kmh, "m/s and km/h"),
        (constants.inch / constants.centi, "inches and cm"),
        (constants.foot, "feet and metres"),
        (constants.foot**3, "cubic feet and cubic metres"),
        (constants.foot**3 / constants.liter, "cubic feet and litres"),
        (constants.pound, "pounds and kg"),
        (constants.acre / constants.hectare, "acres and hectares"),
        (constants.calorie, "calories and joules"),
        (44.009 / 12.011, "C and CO2"),
        (constants.degree, "degrees and radians"),
    ],
)
def test_a_factor_between_two_units_names_them(factor, units):
    assert f"a likely unit slip: {units}" in cause(FLOW, FLOW * factor).text


def test_points_that_only_hold_noise_are_not_listed_with_a_broken_one():
    new = FLOW + 0.1 * np.sin(DAYS) + 50 * (DAYS == 17)
    assert "mostly at 1 point: day 17." in cause(FLOW, new).text


@pytest.mark.parametrize(("factor", "text"), [(-1.0015, "-1"), (10.08, "10.1")])
def test_a_factor_that_is_only_near_a_round_one_is_given_as_it_is(factor, text):
    assert f"is multiplied by {text} (" in cause(FLOW, FLOW * factor).text
