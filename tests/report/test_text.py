import math

import pytest

from pytest_msd import compare
from tests.support import (
    apart,
    breakdown,
    number,
    percent,
    printable,
    shorten,
    squared,
    table,
    wrap,
)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (1.23456, "1.235"),
        (-0.0, "0"),
        (123456.7, "123457"),
        (1.5e9, "1.5e+09"),
        (1.23456e-7, "1.235e-07"),
        (math.nan, "undefined"),
    ],
)
def test_numbers_have_four_digits_and_whole_ones_no_exponent(value, shown):
    assert number(value) == shown


@pytest.mark.parametrize(
    ("share", "shown"),
    [
        (0.155, "+15.5%"),
        (-0.28, "-28.0%"),
        (1.25, "+125%"),
        (-1e-9, "0.0%"),
        (1e9, "+1e+11%"),
        (math.inf, "up from zero"),
    ],
)
def test_changes_are_signed_percentages(share, shown):
    assert percent(share) == shown


def test_a_value_never_looks_equal_to_the_bound_that_it_missed():
    assert (apart(1.2000003, 1.2), apart(1.23456, 1.2)) == ("1.2000003", "1.235")


def test_units_are_squared_as_a_whole():
    assert [squared(unit) for unit in ("g", "l/s", None)] == ["g^2", "(l/s)^2", ""]


def test_a_terminal_obeys_nothing_in_a_label():
    assert printable("a\x1b[2J\n\u202e\u00e9") == "a\\x1b[2J\\n\\u202e\u00e9"


def test_a_long_label_keeps_both_ends():
    assert [shorten("abcdefghij", width) for width in (10, 8)] == ["abcdefghij", "ab...hij"]


def test_paragraphs_hang_from_their_lead_and_can_be_cut_short():
    lines = wrap("word " * 60, "Lead: ", most=2)
    assert lines == ["Lead: " + " ".join(["word"] * 15), " " * 6 + "word " * 14 + "..."]
    assert [len(line) for line in wrap("x" * 100)] == [80, 22]


def test_tables_align_names_left_and_numbers_right():
    assert table([("a", "1"), ("bcd", "22")]) == ["a     1", "bcd  22"]


def test_the_breakdown_adds_up_and_says_which_way():
    statistics = compare(simulated=[2, 4, 6], measured=[1, 2, 3]).to_dict()
    assert [" ".join(line.split()) for line in breakdown(statistics, unit="g")] == [
        "value share",
        "MSD g^2 4.667",
        "SB mean 4.000 86% bias +2 g: too high",
        "SDSD spread 0.667 14% SD ratio 2: varies too much",
        "LCS pattern 0.000 0% r 1",
    ]


def test_a_unit_slip_does_not_show_the_baselines_msd_as_zero():
    old, now = (compare(simulated=[x, x + 1], measured=[0, 1]).to_dict() for x in (0.1, 1000))
    assert breakdown(now, old)[1].split() == ["MSD", "0.01", "1e+06", "+1e+06"]


def test_many_groups_are_cut_to_the_worst():
    labels = [f"g{n}" for n in range(22)]
    lines = str(compare(simulated=range(22), measured=[0] * 22, by=labels)).splitlines()
    assert [line.split()[0] for line in lines[-21:-1]] == [f"g{n}" for n in range(21, 1, -1)]
    assert lines[-1] == "  (the worst 20 of 22 groups)"


def test_a_note_that_does_not_fit_is_never_cut_within_a_number():
    old = {"msd": 1e14, "sb": 1e14, "sdsd": 0, "lcs": 0, "bias": 1e7, "sd_ratio": 1, "r": 1}
    now = old | {"msd": 1.94e23, "sb": 1.94e23, "bias": -4.4e11}
    line = breakdown(now, old, "kilograms per hectare per day")[2]
    assert line.endswith("bias +10000000 -> ...")
