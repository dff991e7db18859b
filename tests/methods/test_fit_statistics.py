import json
import math

import numpy as np
import pytest
from scipy import stats

from pytest_msd import compare
from tests.support import FitTest, fit_failure, regression_failure, regression_test, t_tail


def regress(simulated, measured):
    return regression_test(compare(simulated=simulated, measured=measured).to_dict())


@pytest.mark.parametrize("df", [1, 2, 3.5, 8, 135, 1e4, 1e7])
def test_the_t_tail_agrees_with_scipy(df):
    ts = [-math.inf, -30, -2, -1e-3, 0, 0.1, 1, 1.7, 1.75, 3, 10, 30, math.inf]
    expected = stats.t.sf(ts, df)
    assert [t_tail(t, df) for t in ts] == pytest.approx(expected, rel=1e-12 + df * 1e-14, abs=0)


def test_the_t_tail_of_nan_is_nan():
    assert math.isnan(t_tail(math.nan, 5))


def test_the_regression_test_agrees_with_a_fitted_line():
    rng = np.random.default_rng(1)
    x = rng.uniform(5, 15, 12)
    y = 1 + 0.8 * x + rng.normal(size=12)
    line = stats.linregress(x, y)
    scatter = np.sum((y - line.intercept - line.slope * x) ** 2)
    f = (np.sum((y - x) ** 2) - scatter) / 2 / (scatter / 10)
    test = regress(x, y)
    assert (test.f, test.df1, test.df2, test.p) == pytest.approx((f, 2, 10, stats.f.sf(f, 2, 10)))
    assert test.p_slope == pytest.approx(2 * stats.t.sf(abs(line.slope - 1) / line.stderr, 10))
    t = abs(line.intercept) / line.intercept_stderr
    assert test.p_intercept == pytest.approx(2 * stats.t.sf(t, 10))


@pytest.mark.parametrize("crop", ["barley", "chickpea", "sorghum", "wheat"])
def test_the_regression_test_agrees_with_r(reference_data, crop):
    folder = reference_data / "reference" / "metrics"
    data = np.genfromtxt(folder / f"{crop}.csv", delimiter=",", names=True)
    r = json.loads((folder / f"{crop}.json").read_text())["regression"]["values"]
    test = regress(data["pred"], data["obs"])
    assert (test.f, test.df2, test.p, test.p_slope, test.p_intercept) == pytest.approx(
        (r["F"], r["df2"], r["p"], r["p_slope_eq_1"], r["p_intercept_eq_0"]), rel=1e-9, abs=0
    )


def test_a_perfect_model_passes_the_regression_test_despite_rounding():
    measured = np.linspace(0.1, 7, 50)
    assert regress(measured, measured).p == 1
    assert regression_failure(regress(measured * 3 / 3, measured), 0.05) is None


def test_an_exact_factor_fails_on_the_slope_and_not_on_the_intercept():
    test = regress([0.3, 0.6, 0.9, 2.1], [0.1, 0.2, 0.3, 0.7])
    assert test.p_slope < 1e-12
    assert test.p_intercept > 0.05
    assert "slope 1 and intercept 0" in regression_failure(test, 0.05)


@pytest.mark.parametrize(("simulated", "measured"), [([1, 2], [1, 2]), ([2, 2, 2], [1, 2, 3])])
def test_a_regression_test_that_cannot_be_computed_fails_its_gate(simulated, measured):
    assert regress(simulated, measured) is None
    assert "cannot be computed" in regression_failure(None, 0.05)


def test_an_undefined_p_never_passes():
    test = FitTest(f=math.nan, df1=2, df2=2, p=math.nan, variance="equal")
    assert "undefined" in fit_failure(test, 0.05)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_three_points_are_enough_for_the_regression_test_in_any_unit(unit):
    # The line is y = x + 1, which leaves 6 on one degree of freedom and explains 3 on two.
    test = regress(unit * np.array([1, 2, 3]), unit * np.array([3, 1, 5]))
    assert (test.f, test.df2, test.p) == pytest.approx((0.25, 1, stats.f.sf(0.25, 2, 1)))


@pytest.mark.parametrize("unit", [1, 1e30])
def test_an_offset_of_one_last_bit_is_no_evidence_against_the_line(unit):
    measured = unit * np.linspace(1.1, 1.2, 5)
    assert regression_failure(regress(np.nextafter(measured, np.inf), measured), 0.05) is None
