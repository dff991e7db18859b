"""Equivalence: do the data show that the model's error against the true means is tolerable?

The true mean squared error is the noncentrality of a chi-squared. The noise that scales it is
itself an estimate, so the tail is averaged over the values that the noise could have.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.results import Equivalence
from pytest_msd.stats.fit import (
    BlockNoise,
    Noise,
    Variance,
    block_noise,
    known_noise,
    left_out_note,
    pooled_noise,
    unequal_noise,
)
from pytest_msd.stats.replicates import Replicates
from pytest_msd.tables.table import Floats

# Beyond this mean the noncentral series is slow or inexact, and its root is all but normal.
_NORMAL_FROM = 1e6


def equivalence(
    simulated: Floats,
    cells: Replicates,
    *,
    tolerance: float,
    alpha: float = 0.05,
    variance: Variance = "unequal",
    sd: Floats | None = None,
    table: Floats | None = None,
) -> Equivalence:
    """Test the true RMS error against a tolerance.

    `sd` is a known SD of one measurement. `table` holds replicates that are blocks, as columns.
    """
    if not 0 < tolerance < math.inf:
        raise InputError(f"tolerance must be an RMS error above zero, not {tolerance}. Correct it.")
    if not 0 < alpha < 0.5:
        raise InputError(f"alpha for equivalence must be between 0 and 0.5, not {alpha}. Try 0.05.")
    blocks = None if table is None else block_noise(simulated, table)
    if blocks:
        noise, used = blocks.pattern, "blocks"
    elif sd is not None:
        noise, used = known_noise(simulated, cells, sd), "known"
    elif variance == "equal":
        noise, used = pooled_noise(simulated, cells), "equal"
    else:
        noise, used = unequal_noise(simulated, cells), "unequal"
    corrected = noise.msd - noise.variance
    noise = noise._replace(msd=max(noise.msd, _least_credited(noise, alpha)))
    above = _chance_above(noise)
    low = _bound(above, 1 - alpha, noise) ** 2
    if blocks:
        low += _least_bias(blocks, alpha) ** 2
        corrected += blocks.bias**2 - blocks.standard_error**2
        above = _with_bias(above, noise, blocks, alpha)
    p, high = above(tolerance), _bound(above, alpha, noise) ** 2
    shown = p < alpha
    if shown and noise.left_out:
        # Nothing says how much of their error is noise, so all of it counts against the model.
        squares = np.where(cells.count > 1, high, (simulated - cells.mean) ** 2)
        shown = math.sqrt(squares.mean()) < tolerance
    verdict: Literal["equivalent", "different", "inconclusive"] = (
        "equivalent" if shown else "different" if math.sqrt(low) > tolerance else "inconclusive"
    )
    return Equivalence(
        verdict=verdict,
        tolerance=tolerance,
        alpha=alpha,
        p=p,
        msd_corrected=corrected,
        low=low,
        high=high,
        variance=used,
        left_out=noise.left_out,
    )


def _least_credited(noise: Noise, alpha: float) -> float:
    """Return the MSD that a perfect model would be below with a chance of only 3 alpha.

    A smaller one is luck or overfitting. Taken as it is, it would pass any tolerance, and the more
    easily the wider the replicates scatter. The floor can only widen the interval.
    """
    from scipy.special import chdtri, fdtri

    chance = min(3 * alpha, 0.5)
    if math.isinf(noise.df2):
        return noise.variance * float(chdtri(noise.df1, 1 - chance)) / noise.df1
    return noise.variance * float(fdtri(noise.df1, noise.df2, chance))


def _chance_above(noise: Noise) -> Callable[[float], float]:
    """Return the p-value of 'the true RMS error is at least this', as a falling function of it."""
    from scipy.special import chdtr, chdtri, chndtr, ndtr

    df = noise.df1
    if math.isinf(noise.df2):
        weights, scales = np.ones(1), np.full(1, df)
    else:
        z = np.linspace(-8, 8, 257)
        weights = np.exp(-z * z / 2)
        weights /= weights.sum()
        scales = df * chdtri(noise.df2, ndtr(-z)) / noise.df2
    observed = scales * (noise.msd / noise.variance)

    def above(rms: float) -> float:
        if rms == 0:
            return min(float(weights @ chdtr(df, observed)), 1.0)
        shift = scales * min(rms * rms / noise.variance, 1e280)
        spread = (df / 2 + shift) / (df + shift)
        z = (np.sqrt(observed) - np.sqrt(np.maximum(df + shift - spread, 0))) / np.sqrt(spread)
        chances = ndtr(z)
        exact = (shift <= _NORMAL_FROM) & (np.abs(z) < 12)
        chances[exact] = chndtr(observed[exact], df, shift[exact])
        return min(float(weights @ chances), 1.0)

    return above


def _least_bias(blocks: BlockNoise, alpha: float) -> float:
    from scipy.special import stdtrit

    return max(abs(blocks.bias) + float(stdtrit(blocks.df, alpha)) * blocks.standard_error, 0)


def _with_bias(
    pattern_above: Callable[[float], float], noise: Noise, blocks: BlockNoise, alpha: float
) -> Callable[[float], float]:
    """Add the bias: over the sizes that the pattern's error could have, does it use up the rest?"""
    from scipy.special import stdtr

    least, most = (_bound(pattern_above, p, noise) for p in (1 - alpha / 100, alpha / 100))
    edges = least + (most - least) * np.linspace(0, 1, 65) ** 2
    tails = np.array([1, *map(pattern_above, edges)])
    sizes = np.append(least, (edges[1:] + edges[:-1]) / 2)

    def above(rms: float) -> float:
        room = np.sqrt(np.maximum(rms * rms - sizes**2, 0))
        t = (abs(blocks.bias) - room) / blocks.standard_error
        chances = np.where(sizes > rms, 1, stdtr(blocks.df, t))
        return min(float(tails[-1] - np.diff(tails) @ chances), 1.0)

    return above


def describe_equivalence(result: Equivalence) -> str:
    """Return a sentence or two on the verdict and the interval behind it."""
    interval = (
        f"its {100 - 200 * result.alpha:.4g}% interval is {math.sqrt(result.low):.3g} to "
        f"{math.sqrt(result.high):.3g}{left_out_note(result.left_out)}"
    )
    tolerance = f"the tolerance of {result.tolerance:g}"
    if result.verdict == "inconclusive":
        advice = (
            "Their error is too large to leave out: replicate them, or set variance to 'equal'."
            if result.p < result.alpha
            else "More replicates or points would narrow it."
        )
        question = f"whether the true RMS error is below {tolerance}"
        return f"The data cannot decide {question}: {interval}. {advice}"
    side = "below" if result.verdict == "equivalent" else "above"
    return f"The true RMS error is {side} {tolerance}: {interval}."


def equivalence_failure(result: Equivalence) -> str | None:
    """Say why the data do not show equivalence, or return None if they do."""
    return None if result.verdict == "equivalent" else describe_equivalence(result)


def _bound(above: Callable[[float], float], target: float, noise: Noise) -> float:
    """Return the RMS error whose p-value is `target`, or 0 if even that of no error is lower."""
    from scipy.special import ndtri

    def excess(rms: float) -> float:
        # On the normal scale the p-value is nearly a straight line, which secants solve quickly.
        return float(ndtri(min(max(above(rms), 1e-30), 1 - 1e-16)) - ndtri(target))

    low, at_low = 0.0, excess(0)
    if not at_low > 0:
        return 0.0
    high = math.sqrt(max(noise.msd - noise.variance, 0))
    step = math.sqrt(noise.variance / noise.df1)
    at_high = excess(high)
    if at_high > 0:
        while at_high > 0:
            low, at_low, high, step = high, at_high, high + 3 * step, 2 * step
            at_high = excess(high)
    elif high > 6 * step and (near := excess(high - 6 * step)) > 0:
        low, at_low = high - 6 * step, near
    # The Illinois rule. scipy.optimize would take far longer to import than this takes to run.
    for _ in range(200):
        if abs(at_high) < 1e-11 or abs(high - low) <= 1e-13 * high:
            break
        guess = high - at_high * (high - low) / (at_high - at_low)
        at_guess = excess(guess)
        low, at_low = (high, at_high) if at_guess * at_high < 0 else (low, at_low / 2)
        high, at_high = guess, at_guess
    return high
