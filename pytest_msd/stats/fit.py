"""Tests of fit: is the model's error more than the noise of the measurements explains?

The lack-of-fit test is Appendix B of Kobayashi & Salam (2000), Agronomy Journal 92:345-352.
"""

import math
import sys
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.results import FitTest, RegressionTest
from pytest_msd.stats.replicates import Replicates
from pytest_msd.stats.scores import LARGEST
from pytest_msd.stats.student import t_tail
from pytest_msd.tables.table import Array, Floats

Variance = Literal["auto", "equal", "unequal"]

_ROUNDING = 4 * sys.float_info.epsilon
_GROSS = 0.001
"""The noise of points with one replicate is a guess, so only a gross error there fails."""


class Noise(NamedTuple):
    """The model's error beside the variance of the measured means, over the usable points."""

    msd: float
    variance: float
    """The mean, over the points, of the variance of a measured mean."""
    df1: float
    df2: float
    left_out: int


class BlockNoise(NamedTuple):
    """A block moves all of its points together, so bias and pattern have different noise."""

    pattern: Noise
    """The errors about their mean, beside the residual of the table."""
    bias: float
    standard_error: float
    """Of the bias, from the means of the blocks, with `df` degrees of freedom."""
    df: int


def unequal_noise(simulated: Floats, cells: Replicates) -> Noise:
    """Give each replicated point its own variance, with Satterthwaite's degrees of freedom."""
    used = cells.count > 1
    count = cells.count[used]
    of_means = _replicate_variance(cells)[used] / count
    df2 = 1 / float(np.sum((of_means / of_means.sum()) ** 2 / (count - 1)))
    return _noise((simulated - cells.mean)[used], of_means, df2, len(used) - len(count))


def pooled_noise(simulated: Floats, cells: Replicates) -> Noise:
    """Give every point, replicated or not, the one variance that all the replicates estimate."""
    variance, df = _pooled(_replicate_variance(cells), cells.count)
    return _noise(simulated - cells.mean, variance / cells.count, df)


def known_noise(simulated: Floats, cells: Replicates, sd: Floats) -> Noise:
    """Take the SD of one measurement as known."""
    # Exact values, such as a percentage of a measured zero, add no noise here.
    _check_known(sd[sd != 0] if sd.any() else sd)
    return _noise(simulated - cells.mean, sd**2 / cells.count, math.inf)


def block_noise(simulated: Floats, table: Floats) -> BlockNoise:
    """Take the noise from a complete table of points by blocks."""
    n, m = table.shape
    if n < 2 or m < 2:
        raise InputError(
            f"the test for blocks needs 2 or more points and blocks, and has {plural(n, 'point')} "
            f"in {plural(m, 'block')}. Add measurements, or turn 'blocks' off."
        )
    if gaps := np.count_nonzero(np.isnan(table).any(axis=1)):
        raise InputError(
            f"the blocks are incomplete: a block is missing at {gaps} of {n} points. "
            "Leave those points out, or turn 'blocks' off."
        )
    rounding = _ROUNDING * float(np.abs(table).max())
    errors = simulated[:, None] - table
    by_point, by_block = errors.mean(axis=1), errors.mean(axis=0)
    residuals = table - table[:, :1]
    residuals -= residuals.mean(axis=0)
    residuals -= residuals.mean(axis=1, keepdims=True)
    df2 = (n - 1) * (m - 1)
    residual = float(np.sum(residuals**2)) / df2
    if residual <= rounding**2:
        raise InputError(
            "the blocks differ only by a constant, so the measurement error cannot be estimated. "
            "Check that they are not copies, or give 'measurement_error'."
        )
    return BlockNoise(
        pattern=Noise(float(by_point.var()), residual / m * (n - 1) / n, n - 1, df2, 0),
        bias=float(by_block.mean()),
        standard_error=max(float(by_block.std(ddof=1)) / math.sqrt(m), rounding),
        df=m - 1,
    )


def fit_test(
    simulated: Floats,
    replicates: Replicates,
    *,
    variance: Variance = "auto",
    sd: Floats | None = None,
    table: Floats | None = None,
) -> FitTest:
    """Test the lack of fit, by the test that suits what is known of the measurements' error.

    Args:
        simulated: One value for each point.
        replicates: The measurements at those points.
        variance: How to estimate the error from the replicates.
        sd: The known SD of one measurement at each point, if it need not be estimated.
        table: The measurements as points by complete blocks, if they were laid out so.
    """
    if table is not None:
        return block_test(simulated, table)
    if sd is not None:
        return known_error_test(simulated, replicates, sd)
    return lack_of_fit(simulated, replicates, variance)


def lack_of_fit(simulated: Floats, cells: Replicates, variance: Variance = "auto") -> FitTest:
    """Test the model's error against the scatter of the replicates.

    'auto' is the paper's test where its assumptions hold, and the one for unequal variance if not.
    """
    from scipy.special import fdtrc

    spread = _replicate_variance(cells)
    if variance == "equal" or (variance == "auto" and _is_balanced_and_even(spread, cells.count)):
        pooled, df2 = _pooled(spread, cells.count)
        n, errors = len(simulated), simulated - cells.mean
        f = float(np.square(errors, errors) @ cells.count) / (n * pooled)
        return FitTest(f=f, df1=n, df2=df2, p=float(fdtrc(n, df2, f)), variance="equal")
    msd, noise, df1, df2, left_out = unequal_noise(simulated, cells)
    f = msd / noise
    p = float(fdtrc(df1, df2, f))
    test = FitTest(f=f, df1=df1, df2=df2, p=p, variance="unequal", left_out=left_out)
    if left_out:
        test.p_left_out = float(fdtrc(left_out, df2, _left_out_ratio(simulated, cells)))
    return test


def known_error_test(simulated: Floats, cells: Replicates, sd: Floats) -> FitTest:
    """Test the model's error against a known SD of one measurement, by chi-squared."""
    from scipy.special import chdtrc

    n = len(simulated)
    _check_known(sd)
    with np.errstate(over="ignore"):
        chi2 = float(np.sum(cells.count * ((simulated - cells.mean) / sd) ** 2))
    return FitTest(f=chi2 / n, df1=n, df2=math.inf, p=float(chdtrc(n, chi2)), variance="known")


def block_test(simulated: Floats, table: Floats) -> FitTest:
    """Test the fit in randomised complete blocks. `f` and its degrees are those of the pattern."""
    from scipy.special import fdtrc

    (msv, noise, df1, df2, _), bias, standard_error, df = block_noise(simulated, table)
    p_pattern = float(fdtrc(df1, df2, msv / noise))
    p_bias = 2 * t_tail(abs(bias) / standard_error, df)
    p = min(2 * p_pattern, 2 * p_bias, 1.0)
    return FitTest(
        f=msv / noise, df1=df1, df2=df2, p=p, variance="blocks", p_bias=p_bias, p_pattern=p_pattern
    )


def regression_test(statistics: Mapping[str, float]) -> RegressionTest | None:
    """Test slope 1 and intercept 0 for measured on simulated. None if no line can be tested."""
    df = int(statistics.get("n", 0)) - 2
    if df < 1 or not statistics["sd_simulated"] > 0:
        return None
    mean, sd = statistics["mean_simulated"], statistics["sd_simulated"]
    # On a perfect line the scatter is only rounding, which is no evidence about anything.
    rounding = max((_ROUNDING * math.hypot(mean, sd)) ** 2, sys.float_info.min)
    noise = max(statistics["lc"] / df, rounding)
    f = (statistics["sb"] + statistics["nu"]) / 2 / noise
    t_intercept = abs(statistics["intercept"]) / (math.sqrt(noise) * math.hypot(1, mean / sd))
    return RegressionTest(
        f=f,
        df1=2,
        df2=df,
        p=math.exp(-df / 2 * math.log1p(2 * f / df)),
        p_slope=2 * t_tail(math.sqrt(statistics["nu"] / noise), df),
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
    note = left_out_note(test.left_out)
    if test.p_left_out is not None:
        note += f", where p = {test.p_left_out:.3g}"
    return f"{statistic}, p = {test.p:.3g} ({test.variance} variance{note})"


def left_out_note(count: int) -> str:
    """Return a clause on the points that a test could not use, if there are any."""
    return f"; {plural(count, 'point')} with one replicate left out" if count else ""


def fit_failure(test: FitTest, alpha: float) -> str | None:
    """Say how the model fails the test of fit, or return None if it passes."""
    if test.p >= alpha:
        if test.p_left_out is None or test.p_left_out >= min(alpha, _GROSS):
            return None
        return (
            f"The error at {plural(test.left_out, 'point')} with one replicate is far more than "
            f"the widest scatter of the others explains: p = {test.p_left_out:.3g}."
        )
    if math.isnan(test.p):
        return f"The test of fit is undefined: {describe_fit(test)}."
    return (
        f"The error is more than measurement noise explains at alpha = {alpha:g}: "
        f"{describe_fit(test)}."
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


def _check_known(sd: Floats) -> None:
    # Beyond these bounds its square is zero or infinite.
    if unusable := np.count_nonzero(~((sd > 1 / LARGEST) & (sd < LARGEST))):
        raise InputError(
            f"the measurement error is not above zero at {plural(int(unusable), 'point')}, or not "
            "finite (a percentage of a measured zero is zero). Give it as a positive SD."
        )


def _noise(errors: Floats, of_means: Floats, df2: float, left_out: int = 0) -> Noise:
    df1 = 1 / float(np.sum((of_means / of_means.sum()) ** 2))
    return Noise(float(np.mean(errors**2)), float(of_means.mean()), df1, df2, left_out)


@np.errstate(over="ignore")
def _left_out_ratio(simulated: Floats, cells: Replicates) -> float:
    """Return the single points' mean squared error over the most noise that they could have.

    That is the largest variance of the others, which grows with a value beyond all of theirs.
    """
    single, size = cells.count == 1, np.abs(cells.mean)
    widest = math.sqrt(_replicate_variance(cells).max())
    growth = np.maximum(size[single] / max(size[~single].max(), widest), 1)
    return float(np.mean(((simulated - cells.mean)[single] / (widest * growth)) ** 2))


def _replicate_variance(cells: Replicates) -> Floats:
    """Return each point's variance, or zero where it has no replicates or they are all equal."""
    if cells.count.min() > 1 and cells.variance.min() > (_ROUNDING * np.abs(cells.mean).max()) ** 2:
        return cells.variance
    replicated = cells.count > 1
    if not replicated.any():
        raise InputError(
            "no point has replicates, so the measurement error is unknown. "
            "Give replicates, 'sd' and 'count', or 'measurement_error'."
        )
    if unknown := np.count_nonzero(replicated & ~(cells.variance >= 0)):
        raise InputError(
            f"the SD of the replicates is missing at {plural(int(unknown), 'point')}. "
            "Give it, or set the count there to 1."
        )
    varied = replicated & (np.sqrt(np.abs(cells.variance)) > _ROUNDING * np.abs(cells.mean))
    if not varied.any():
        raise InputError(
            "the replicates of every point are equal, so the measurement error cannot be "
            "estimated. Check that they are not copies, or give 'measurement_error'."
        )
    return np.where(varied, cells.variance, 0.0)


def _pooled(variance: Floats, count: Array) -> tuple[float, float]:
    df = count - 1.0
    total = int(df.sum())
    return float(df @ variance) / total, total


def _is_balanced_and_even(variance: Floats, count: Array) -> bool:
    """Tell whether all counts are equal and Bartlett's test keeps one variance, at 5%."""
    from scipy.special import chdtrc

    if count.min() != count.max():
        return False
    variance = variance if variance.all() else variance[variance > 0]
    k, df = len(variance), float(count[0]) - 1
    if k < 2:
        return True
    logs = k * math.log(float(variance.sum()) / k) - float(np.log(variance).sum())
    statistic = df * logs / (1 + (k + 1) / (3 * k * df))
    return bool(chdtrc(k - 1, max(statistic, 0)) >= 0.05)
