"""The statistics of the catalogue's core, from the kernel's moments or from the points.

The formulas are written once, for a float or for an array of groups. An undefined statistic is made
by dividing by NaN, which raises no error and no warning in either.
"""

from itertools import pairwise
from math import isfinite, nan

import numpy as np

from pytest_msd.catalogue import FROM_MOMENTS, FROM_POINTS
from pytest_msd.errors import InputError
from pytest_msd.stats.kernel import Moments, Value, choose, summarise, summarise_groups
from pytest_msd.tables.table import Array, Codes, Floats

LARGEST = 1e150
"""Beyond this a value cannot be squared, and counts as infinite."""
TOO_LARGE = (
    "the values are too large to square (above about 1e150). "
    "Check whether the model has diverged, or use larger units."
)


def score(simulated: Array, measured: Array, weights: Array | None = None) -> dict[str, float]:
    """Return the statistics that come from sums, of one or more finite pairs."""
    moments = summarise(simulated, measured, weights)
    if not isfinite(moments.potential):
        raise InputError(TOO_LARGE)
    return statistics(moments)


@np.errstate(all="ignore")
def score_groups(
    simulated: Array, measured: Array, codes: Codes, size: int, weights: Array | None = None
) -> dict[str, Array]:
    """Return each statistic as an array, by code. An empty group has n = 0 and nothing else."""
    return statistics(summarise_groups(simulated, measured, codes, size, weights))


def score_points(
    simulated: Floats, measured: Floats, weights: Floats | None = None
) -> dict[str, float]:
    """Return the statistics that no sums can give, such as a median, of one or more finite pairs."""
    return {name: formula(simulated, measured, weights) for name, formula in FROM_POINTS.items()}


def score_points_by_group(
    simulated: Floats, measured: Floats, codes: Codes, size: int, weights: Floats | None = None
) -> dict[str, Floats]:
    """Return what `score_points` does, as an array by code. An empty group has NaN."""
    columns = {name: np.full(size, nan) for name in FROM_POINTS}
    order = codes.argsort(kind="stable")
    ends = np.bincount(codes, minlength=size).cumsum().tolist()
    for group, (start, end) in enumerate(pairwise([0, *ends])):
        if start == end:
            continue
        rows = order[start:end]
        own_weights = None if weights is None else weights[rows]
        for name, value in score_points(simulated[rows], measured[rows], own_weights).items():
            columns[name][group] = value
    return columns


def each_group(columns: dict[str, Array]) -> list[dict[str, float]]:
    """Turn arrays of statistics into the statistics of each group."""
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def statistics(moments: Moments) -> dict[str, Value]:
    """Return the statistics that come from sums, by name and in the catalogue's order."""
    (
        n,
        weight,
        x_pivot,
        y_pivot,
        x_offset,
        y_offset,
        bias,
        xx,
        yy,
        dd,
        xy,
        yd,
        absolute,
        potential,
    ) = moments
    per_point = 1 / choose(weight > 0, weight, nan)
    mean_x, mean_y = x_pivot + x_offset, y_pivot + y_offset
    var_x, var_y, covariance = xx * per_point, yy * per_point, xy * per_point
    sd_x, sd_y = var_x**0.5, var_y**0.5
    sb, msv = bias * bias, dd * per_point
    msd = sb + msv
    rmsd = msd**0.5

    # The SDs' gap from var(x) - var(y) = 2 cov(y, d) + var(d), in which nothing large cancels.
    x_varies, y_varies, sds = var_x > 0, var_y > 0, sd_x + sd_y
    gap = (2 * yd + dd) * per_point / choose(sds > 0, sds, 1.0)
    sdsd, lcs = _split(msv, gap * gap, x_varies & y_varies)
    some_x, some_y = choose(x_varies, sd_x, nan), choose(y_varies, sd_y, nan)
    # cov(x, d), from whichever sums are the smaller.
    tilt = choose(x_varies, choose(xx < dd, xx - xy, yd + dd) * per_point / some_x, 0.0)
    nu, lc = _split(msv, tilt * tilt, y_varies)

    r = covariance / some_x / some_y
    r = choose(abs(r) > 1, choose(r > 0, 1.0, -1.0), r)
    sd_ratio, slope = sd_x / some_y, covariance / some_x / some_x
    rsr = rmsd / some_y
    # A mean that is zero but for rounding would give percentages in the billions.
    some_mean = choose(abs(mean_y) > 1e-14 * sd_y, mean_y, nan)
    percent = 100 / choose(mean_y > 0, some_mean, nan)
    off_r, off_sd, off_mean = r - 1, sd_ratio - 1, bias / some_mean
    scatter = var_x + var_y + sb
    known = {
        "n": n,
        "msd": msd,
        "rmsd": rmsd,
        "sb": sb,
        "sdsd": sdsd,
        "lcs": lcs,
        "msv": msv,
        "nu": nu,
        "lc": lc,
        "mae": absolute * per_point,
        "rsr": rsr,
        "rrmsd": rmsd * percent,
        "bias": bias,
        "pbias": bias * percent,
        "nse": 1 - rsr * rsr,
        "kge": 1 - (off_r * off_r + off_sd * off_sd + off_mean * off_mean) ** 0.5,
        "r": r,
        "r2": r * r,
        "ccc": 2 * covariance / choose(scatter > 0, scatter, nan),
        "willmott_d": 1 - msd / choose(scatter > 0, potential * per_point, nan),
        "sd_ratio": sd_ratio,
        "slope": slope,
        "intercept": mean_y - slope * mean_x,
        "mean_simulated": mean_x,
        "mean_measured": mean_y,
        "sd_simulated": sd_x,
        "sd_measured": sd_y,
    }
    for name, formula in FROM_MOMENTS.items():
        try:
            value = formula(known)
        except ZeroDivisionError:
            value = nan
        # An array that is divided by zero raises no error, and gives infinity or NaN.
        known[name] = value if type(value) is float else np.where(np.isinf(value), nan, value)[()]
    return known


def _split(whole: Value, part: Value, has_rest: Value) -> tuple[Value, Value]:
    """Return a part and the rest of a whole. A rest that is only rounding goes to the part."""
    part = choose(has_rest & (whole - part > 4e-15 * whole), part, whole)
    return part, whole - part
