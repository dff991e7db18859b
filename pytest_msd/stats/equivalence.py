"""Equivalence: do the data show that the model's error against the true means is tolerable?

The true mean squared error is the noncentrality of a chi-squared. The noise that scales it is
itself an estimate, so the tail is averaged over the values that the noise could have.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.results import Equivalence
from pytest_msd.stats.fit import describe_left_out
from pytest_msd.stats.noise import BlockBias, NoiseEstimate, Variance, choose_noise
from pytest_msd.stats.possible_blocks import estimate_as_blocks
from pytest_msd.stats.replicates import Replicates
from pytest_msd.tables.table import Floats

_PValueCurve = Callable[[float], float]
"""From an RMS error to the p-value of 'the true RMS error is at least this'. It only falls."""

_NORMAL_FROM_NONCENTRALITY = 1e6
"""Beyond this the noncentral series is slow or inexact, and its root is all but normal."""
_NORMAL_FROM_Z = 12
"""So far out in a tail, the chance is 0 or 1 by either method."""
_LARGEST_RATIO = 1e280
"""Of a squared error to the noise, so that the noncentrality stays finite."""
_NOISE_NODES = 257
_NOISE_REACH = 8
"""The noise is averaged over so many nodes, out to so many normal scores on either side."""
_FEW_NOISE_NODES = 33
_DF_OF_STEADY_NOISE = 16
"""Noise that has this many degrees of freedom, and no fewer than the error, needs few nodes."""
_PATTERN_BINS = 64
_MOST_ITERATIONS = 200


class _ErrorBounds(NamedTuple):
    """What one estimate of the noise says of the true mean squared error."""

    msd_corrected: float
    low: float
    high: float
    p: float
    """Of 'the true RMS error is at least the tolerance'."""


def equivalence(
    simulated: Floats,
    replicates: Replicates,
    *,
    tolerance: float,
    alpha: float = 0.05,
    variance: Variance = "unequal",
    sd: Floats | None = None,
    table: Floats | None = None,
    blocks: bool = False,
) -> Equivalence:
    """Test the true RMS error against a tolerance.

    Args:
        simulated: A value for each point.
        replicates: The measurements at those points.
        tolerance: The largest RMS error that is acceptable.
        alpha: The chance of wrongly finding equivalence. The interval's level is 1 - 2 alpha.
        variance: Each point has its own variance unless this is "equal".
        sd: As for `choose_noise`.
        table: The measurements as points by replicates, if they can be laid out so.
        blocks: Whether its columns are known to be complete blocks. If they only could be, the
            interval covers both cases.
    """
    if not 0 < tolerance < math.inf:
        raise InputError(f"tolerance must be an RMS error above zero, not {tolerance}. Correct it.")
    if not 0 < alpha < 0.5:
        raise InputError(f"alpha for equivalence must be between 0 and 0.5, not {alpha}. Try 0.05.")
    if variance == "auto":
        variance = "unequal"
    noise = choose_noise(replicates, variance, sd, table if blocks else None).estimate(simulated)
    msd_corrected, low, high, p = _bound_error(noise, tolerance, alpha)

    p_without_blocks = None
    block_noise = None if blocks or table is None else estimate_as_blocks(simulated, table)
    if block_noise is not None:
        # A verdict that both tests give holds its alpha whichever of them is the right one.
        in_blocks = _bound_error(block_noise, tolerance, alpha)
        p_without_blocks = p
        p = max(p, in_blocks.p)
        low = min(low, in_blocks.low)
        high = max(high, in_blocks.high)

    is_equivalent = p < alpha
    if is_equivalent and noise.left_out:
        # Nothing says how much of their error is noise, so all of it counts against the model.
        squares = np.where(replicates.count > 1, high, (simulated - replicates.mean) ** 2)
        is_equivalent = math.sqrt(squares.mean()) < tolerance

    verdict: Literal["equivalent", "different", "inconclusive"]
    if is_equivalent:
        verdict = "equivalent"
    elif math.sqrt(low) > tolerance:
        verdict = "different"
    else:
        verdict = "inconclusive"
    return Equivalence(
        verdict=verdict,
        tolerance=tolerance,
        alpha=alpha,
        p=p,
        msd_corrected=msd_corrected,
        low=low,
        high=high,
        variance=noise.method,
        left_out=noise.left_out,
        p_without_blocks=p_without_blocks,
    )


def describe_equivalence(result: Equivalence) -> str:
    """Return a sentence or two on the verdict and the interval behind it."""
    interval = (
        f"its {100 - 200 * result.alpha:.4g}% interval is {math.sqrt(result.low):.3g} to "
        f"{math.sqrt(result.high):.3g}{describe_left_out(result.left_out)}"
    )
    tolerance = f"the tolerance of {result.tolerance:g}"
    if result.verdict == "equivalent":
        return f"The true RMS error is below {tolerance}: {interval}."
    if result.verdict == "different":
        return f"The true RMS error is above {tolerance}: {interval}."
    if result.p < result.alpha:
        # Only the points that were left out stand in the way.
        advice = (
            "Their error is too large to leave out: replicate them, or set variance to 'equal'."
        )
    elif result.p_without_blocks is not None and result.p_without_blocks < result.alpha:
        advice = (
            "It allows for the replicates being blocks, each of which moves all points together. "
            "More replicates would narrow it. If they are independent, give their means with "
            "'sd' and 'count'."
        )
    else:
        advice = "More replicates or points would narrow it."
    question = f"whether the true RMS error is below {tolerance}"
    return f"The data cannot decide {question}: {interval}. {advice}"


def equivalence_failure(result: Equivalence) -> str | None:
    """Say why the data do not show equivalence, or return None if they do."""
    if result.verdict == "equivalent":
        return None
    return describe_equivalence(result)


def _bound_error(noise: NoiseEstimate, tolerance: float, alpha: float) -> _ErrorBounds:
    """Return the estimate, its 1 - 2 alpha interval, and the p-value at the tolerance."""
    msd_corrected = noise.msd - noise.variance
    noise = noise._replace(msd=max(noise.msd, _find_least_credible_msd(noise, alpha)))
    p_at = _make_p_curve(noise)
    low = _solve_for_rms(p_at, 1 - alpha, noise) ** 2
    if noise.bias is not None:
        # For blocks, all of the above covers only the pattern of the errors.
        msd_corrected += noise.bias.mean**2 - noise.bias.standard_error**2
        low += _find_least_bias(noise.bias, alpha) ** 2
        p_at = _add_bias_to_curve(p_at, noise, noise.bias, alpha)
    high = _solve_for_rms(p_at, alpha, noise) ** 2
    return _ErrorBounds(msd_corrected, low, high, p_at(tolerance))


def _find_least_credible_msd(noise: NoiseEstimate, alpha: float) -> float:
    """Return the MSD that a perfect model would be below with a chance of only 3 alpha.

    A smaller one is luck or overfitting. Taken as it is, it would pass any tolerance, and the more
    easily the wider the replicates scatter. The floor can only widen the interval.
    """
    from scipy.special import chdtri, fdtri

    chance = min(3 * alpha, 0.5)
    # A perfect model's MSD over the noise follows F, or chi-squared / df if the noise is known.
    if math.isinf(noise.df2):
        return noise.variance * float(chdtri(noise.df1, 1 - chance)) / noise.df1
    return noise.variance * float(fdtri(noise.df1, noise.df2, chance))


def _make_p_curve(noise: NoiseEstimate) -> _PValueCurve:
    """Return the chance of an MSD as small as the observed one, for any true RMS error.

    With V for the true noise, df MSD / V is chi-squared with the noncentrality df RMS^2 / V.
    """
    from scipy.special import chdtr

    weights, scales = _list_possible_scales(noise)
    observed = scales * (noise.msd / noise.variance)

    def p_at(rms: float) -> float:
        if rms == 0:
            chances = chdtr(noise.df1, observed)
        else:
            noncentrality = scales * min(rms * rms / noise.variance, _LARGEST_RATIO)
            chances = _noncentral_chi2_cdf(observed, noise.df1, noncentrality)
        return min(float(weights @ chances), 1.0)

    return p_at


def _list_possible_scales(noise: NoiseEstimate) -> tuple[Floats, Floats]:
    """Return weights that sum to 1, and for each a value of df1 * estimated / true noise."""
    from scipy.special import chdtri, ndtr

    if math.isinf(noise.df2):
        return np.ones(1), np.full(1, noise.df1)
    # The ratio is chi-squared / df2. Its quantiles are taken at evenly spaced normal scores.
    is_steady = noise.df2 >= max(noise.df1, _DF_OF_STEADY_NOISE)
    z = np.linspace(-_NOISE_REACH, _NOISE_REACH, _FEW_NOISE_NODES if is_steady else _NOISE_NODES)
    density = np.exp(-z * z / 2)
    return density / density.sum(), noise.df1 * chdtri(noise.df2, ndtr(-z)) / noise.df2


def _noncentral_chi2_cdf(values: Floats, df: float, noncentrality: Floats) -> Floats:
    """Return the chance of being below each value: exact, or by the normal if that is as good."""
    from scipy.special import chndtr, ndtr

    # The variable has the mean df + nc and the variance 2 df + 4 nc. By the delta method, its root
    # has that variance over four times that mean.
    mean = df + noncentrality
    variance_of_root = (df / 2 + noncentrality) / mean
    mean_of_root = np.sqrt(np.maximum(mean - variance_of_root, 0))
    z = (np.sqrt(values) - mean_of_root) / np.sqrt(variance_of_root)
    chances: Floats = ndtr(z)
    exact = (noncentrality <= _NORMAL_FROM_NONCENTRALITY) & (np.abs(z) < _NORMAL_FROM_Z)
    chances[exact] = chndtr(values[exact], df, noncentrality[exact])
    return chances


def _find_least_bias(bias: BlockBias, alpha: float) -> float:
    """Return the one-sided lower confidence bound of the size of the bias."""
    from scipy.special import stdtrit

    t_quantile = -float(stdtrit(bias.df, alpha))
    return max(abs(bias.mean) - t_quantile * bias.standard_error, 0)


def _add_bias_to_curve(
    p_of_pattern: _PValueCurve, noise: NoiseEstimate, bias: BlockBias, alpha: float
) -> _PValueCurve:
    """Return the curve for the whole error, whose square is the pattern's plus the bias's.

    The sizes that the pattern's error could have are put in bins. For each bin, the chance that
    the bias uses up the rest of the RMS error is weighted by the chance of that bin.
    """
    from scipy.special import stdtr

    least = _solve_for_rms(p_of_pattern, 1 - alpha / 100, noise)
    most = _solve_for_rms(p_of_pattern, alpha / 100, noise)
    edges = least + (most - least) * np.linspace(0, 1, _PATTERN_BINS + 1) ** 2
    # One more bin, the first, holds all that is below the least edge.
    sizes = np.append(least, (edges[1:] + edges[:-1]) / 2)
    tails = np.array([1, *(p_of_pattern(edge) for edge in edges)])
    chance_of_bin = -np.diff(tails)
    chance_beyond_bins = tails[-1]

    def p_at(rms: float) -> float:
        room_for_bias = np.sqrt(np.maximum(rms * rms - sizes**2, 0))
        t = (abs(bias.mean) - room_for_bias) / bias.standard_error
        chance_of_excess = np.where(sizes > rms, 1, stdtr(bias.df, t))
        return min(float(chance_beyond_bins + chance_of_bin @ chance_of_excess), 1.0)

    return p_at


def _solve_for_rms(p_at: _PValueCurve, target: float, noise: NoiseEstimate) -> float:
    """Return the RMS error whose p-value is `target`, or 0 if even that of no error is lower."""
    from scipy.special import ndtri

    def excess(rms: float) -> float:
        # On the normal scale the p-value is nearly a straight line, which secants solve quickly.
        # That scale is infinite at 0 and at 1.
        p = min(max(p_at(rms), 1e-30), 1 - 1e-16)
        return float(ndtri(p) - ndtri(target))

    low = 0.0
    excess_low = excess(low)
    if not excess_low > 0:
        return 0.0

    # Bracket the root, starting from the estimate, in steps of about its standard error.
    high = math.sqrt(max(noise.msd - noise.variance, 0))
    excess_high = excess(high)
    step = math.sqrt(noise.variance / noise.df1)
    if excess_high > 0:
        while excess_high > 0:
            low, excess_low = high, excess_high
            high += 3 * step
            step *= 2
            excess_high = excess(high)
    elif high > 6 * step:
        nearer = high - 6 * step
        excess_nearer = excess(nearer)
        if excess_nearer > 0:
            low, excess_low = nearer, excess_nearer
    return _find_root(excess, low, excess_low, high, excess_high)


def _find_root(f: Callable[[float], float], a: float, f_a: float, b: float, f_b: float) -> float:
    """Return the root of f between a and b, where its signs differ, by the Illinois rule.

    scipy.optimize would take far longer to import than this takes to run.
    """
    for _ in range(_MOST_ITERATIONS):
        if abs(f_b) < 1e-11 or abs(b - a) <= 1e-13 * b:
            break
        guess = b - f_b * (b - a) / (f_b - f_a)
        f_guess = f(guess)
        if f_guess * f_b < 0:
            a, f_a = b, f_b
        else:
            # Halving the value at the end that stays keeps the secants from creeping up one side.
            f_a /= 2
        b, f_b = guess, f_guess
    return b
