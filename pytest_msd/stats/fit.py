"""Tests of fit, and their messages: is the model's error more than noise explains?

The lack-of-fit test is Appendix B of Kobayashi & Salam (2000), Agronomy Journal 92:345-352.
"""

import math
import sys
from collections.abc import Mapping

from pytest_msd.errors import plural
from pytest_msd.results import FitTest, RegressionTest
from pytest_msd.stats.noise import ROUNDING, Variance, choose_noise
from pytest_msd.stats.probability import t_tail
from pytest_msd.stats.replicates import Replicates
from pytest_msd.tables.table import Floats

_LEFT_OUT_ALPHA = 0.001
"""The noise of points with one replicate is a guess, so only a gross error there fails."""


def fit_test(
    simulated: Floats,
    replicates: Replicates,
    *,
    variance: Variance = "auto",
    sd: Floats | None = None,
    table: Floats | None = None,
) -> FitTest:
    """Test the lack of fit, by the test that suits what is known of the measurements' error.

    `simulated` has a value for each point. The other arguments are those of `choose_noise`.
    """
    return choose_noise(replicates, variance, sd, table).test_fit(simulated)


def regression_test(statistics: Mapping[str, float]) -> RegressionTest | None:
    """Test slope 1 and intercept 0 for measured on simulated. None if no line can be tested.

    In MSD = SB + NU + LC, LC is the scatter about the fitted line, and SB + NU is what the fitted
    line gains over the 1:1 line with its two parameters.
    """
    df = int(statistics.get("n", 0)) - 2
    if df < 1 or not statistics["sd_simulated"] > 0:
        return None
    mean = statistics["mean_simulated"]
    sd = statistics["sd_simulated"]
    # On a perfect line the scatter is only rounding, which is no evidence about anything.
    rounding = max((ROUNDING * math.hypot(mean, sd)) ** 2, sys.float_info.min)
    # The residual variance over n, which is the variance of the line's height at the mean.
    noise = max(statistics["lc"] / df, rounding)

    f = (statistics["sb"] + statistics["nu"]) / 2 / noise
    t_slope = math.sqrt(statistics["nu"] / noise)
    intercept_standard_error = math.sqrt(noise) * math.hypot(1, mean / sd)
    t_intercept = abs(statistics["intercept"]) / intercept_standard_error
    return RegressionTest(
        f=f,
        df1=2,
        df2=df,
        # On 2 and df degrees of freedom, the tail of F is (1 + 2 F / df)^(-df / 2).
        p=math.exp(-df / 2 * math.log1p(2 * f / df)),
        p_slope=2 * t_tail(t_slope, df),
        p_intercept=2 * t_tail(t_intercept, df),
    )


def describe_fit(test: FitTest) -> str:
    """Return the statistic, its degrees of freedom and p, and which test gave them."""
    if test.variance == "known":
        chi2 = test.f * test.df1
        return f"chi-squared = {chi2:.4g} on {test.df1:.0f} df, p = {test.p:.3g} (known error)"
    degrees = ", ".join(f"{df:.1f}".removesuffix(".0") for df in (test.df1, test.df2))
    statistic = f"F = {test.f:.3g} on ({degrees}) df"
    if test.variance == "blocks":
        return (
            f"p = {test.p:.3g} in blocks (bias p = {test.p_bias:.3g}; "
            f"pattern p = {test.p_pattern:.3g}, {statistic})"
        )
    note = describe_left_out(test.left_out)
    if test.p_left_out is not None:
        note += f", where p = {test.p_left_out:.3g}"
    return f"{statistic}, p = {test.p:.3g} ({test.variance} variance{note})"


def describe_left_out(count: int) -> str:
    """Return a clause on the points that a test could not use, or nothing if there are none."""
    if count == 0:
        return ""
    return f"; {plural(count, 'point')} with one replicate left out"


def fit_failure(test: FitTest, alpha: float) -> str | None:
    """Say how the model fails the test of fit, or return None if it passes."""
    if math.isnan(test.p):
        return f"The test of fit is undefined: {describe_fit(test)}."
    if test.p < alpha:
        return (
            f"The error is more than measurement noise explains at alpha = {alpha:g}: "
            f"{describe_fit(test)}."
        )
    if test.p_left_out is None or test.p_left_out >= min(alpha, _LEFT_OUT_ALPHA):
        return None
    return (
        f"The error at {plural(test.left_out, 'point')} with one replicate is far more than "
        f"the widest scatter of the others explains: p = {test.p_left_out:.3g}."
    )


def regression_failure(test: RegressionTest | None, alpha: float) -> str | None:
    """Say how the model fails the regression test, or return None if it passes."""
    if test is None or math.isnan(test.p):
        return (
            "The regression test cannot be computed: it needs 3 or more points, "
            "and simulated values that vary."
        )
    if test.p >= alpha:
        return None
    return (
        f"Measured on simulated departs from slope 1 and intercept 0 at alpha = {alpha:g}: "
        f"F = {test.f:.3g} on (2, {test.df2}) df, p = {test.p:.3g} "
        f"(slope p = {test.p_slope:.3g}, intercept p = {test.p_intercept:.3g})."
    )
