"""Equivalence holds its alpha where the replicates could be blocks, and nobody said so."""

import math

import numpy as np
import pytest
from scipy import stats

from pytest_msd import equivalence_test, f_test

# The block means have a standard error of sqrt(1 / 3), so a bias of 3 could be 4.36.
PLOTS = np.array([-1.0, 1, -1, 1]) + np.random.default_rng(0).normal(0, 1e-4, (10, 4))
MOST_BIAS = 3 + stats.t.isf(0.05, 3) * math.sqrt(1 / 3)
BIASED = np.full(10, 3.0)


def summarise(plots):
    return {"measured": plots.mean(axis=1), "sd": plots.std(axis=1, ddof=1), "count": 4}


@pytest.mark.parametrize("option", [{}, {"variance": "equal"}, {"measurement_error": 1}], ids=str)
def test_the_bias_is_as_uncertain_as_the_means_of_the_columns(option):
    test = equivalence_test(simulated=BIASED, measured=PLOTS, tolerance=4, **option)
    assert (test.verdict, test.high**0.5) == ("inconclusive", pytest.approx(MOST_BIAS, rel=5e-3))
    assert test.p_without_blocks < 0.05 < test.p
    assert "allows for the replicates being blocks" in " ".join(repr(test).split())


def test_a_summary_has_no_blocks_as_the_message_advises():
    test = equivalence_test(simulated=BIASED, **summarise(PLOTS), tolerance=4)
    assert (test.verdict, test.p_without_blocks) == ("equivalent", None)


@pytest.mark.parametrize("seed", range(4))
def test_the_interval_covers_both_with_and_without_blocks(seed):
    plots = np.random.default_rng(seed).normal(size=(10, 4)) * np.geomspace(0.1, 3, 10)[:, None]
    given = {"simulated": np.linspace(-1, 4, 10), "tolerance": 2.5}
    test = equivalence_test(**given, measured=plots)
    a = equivalence_test(**given, measured=plots, blocks=True)
    b = equivalence_test(**given, **summarise(plots))
    expected = (min(a.low, b.low), max(a.high, b.high), max(a.p, b.p))
    assert (test.low, test.high, test.p) == pytest.approx(expected)


def test_lost_plots_and_an_empty_column_do_not_hide_the_blocks():
    plots = np.column_stack([PLOTS, np.full(10, np.nan)])
    plots[[0, 1, 2, 7], [0, 0, 3, 1]] = np.nan
    test = equivalence_test(simulated=BIASED, measured=plots, tolerance=4)
    assert test.high**0.5 == pytest.approx(MOST_BIAS, rel=5e-3)


def test_blocks_that_differ_only_by_a_constant_are_blocks():
    test = equivalence_test(simulated=BIASED, measured=PLOTS.round(), tolerance=4)
    assert test.high**0.5 == pytest.approx(MOST_BIAS, rel=5e-3)


@pytest.mark.parametrize(
    "plots", [[[1, 2, 3]], [[1, 2, 3, 5], [1, 2, np.nan, np.nan], [2, 4, np.nan, np.nan]]]
)
def test_one_point_or_a_ragged_table_has_no_blocks(plots):
    test = equivalence_test(simulated=[2] * len(plots), measured=plots, tolerance=9)
    assert (test.verdict, test.p_without_blocks) == ("equivalent", None)


@pytest.mark.parametrize("value", [0.0, 5.0])
def test_equal_replicates_with_a_known_error_still_pass(value):
    given = {"simulated": [value] * 3, "measured": np.full((3, 2), value), "tolerance": 1}
    assert equivalence_test(**given, measurement_error=0.1).verdict == "equivalent"


def test_the_f_test_takes_blocks_only_when_told():
    p = f_test(simulated=BIASED, **summarise(PLOTS)).p
    assert f_test(simulated=BIASED, measured=PLOTS).p == pytest.approx(p)
