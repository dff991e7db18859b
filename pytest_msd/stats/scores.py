"""The statistics of the catalogue's core, from the kernel's moments or from the points.

x is simulated, y is measured and d = x - y. The formulas are written once, for a float or for an
array of groups. An undefined statistic is made by dividing by NaN, which raises no error and no
warning in either.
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

_NEGLIGIBLE_MEAN = 1e-14
"""A measured mean below this share of the SD is zero but for rounding."""
_NEGLIGIBLE_REST = 4e-15
"""A component below this share of MSV is zero but for rounding."""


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
    """Return the statistics that no sums can give, such as a median, of some finite pairs."""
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
        group_weights = None if weights is None else weights[rows]
        for name, value in score_points(simulated[rows], measured[rows], group_weights).items():
            columns[name][group] = value
    return columns


def score_summary(
    *, mean_x: float, mean_y: float, sd_x: float, sd_y: float, r: float, n: float
) -> dict[str, float]:
    """Return the statistics that follow from the means, the SDs (dividing by n) and r.

    Those that need the points themselves are NaN.
    """
    if not isfinite(mean_x * mean_x + mean_y * mean_y + sd_x * sd_x + sd_y * sd_y):
        raise InputError("these values give a mean or an SD too large to square. Check them.")
    sd_gap = sd_x - sd_y
    half_lcs = sd_x * sd_y * (1 - r)
    # With a total weight of 1, the sums of products are the variances and covariances.
    moments = Moments(
        n=n,
        weight=1.0,
        x_pivot=mean_x,
        y_pivot=mean_y,
        x_offset=0.0,
        y_offset=0.0,
        bias=mean_x - mean_y,
        xx=sd_x * sd_x,
        yy=sd_y * sd_y,
        dd=sd_gap * sd_gap + 2 * half_lcs,  # var(d) = SDSD + LCS
        xy=r * sd_x * sd_y,
        yd=sd_y * sd_gap - half_lcs,  # cov(y, d) = cov(x, y) - var(y)
        absolute=nan,
        potential=nan,
    )
    return statistics(moments) | {"mae": nan, "willmott_d": nan}


def each_group(columns: dict[str, Array]) -> list[dict[str, float]]:
    """Turn an array for each statistic into a dict of statistics for each group."""
    lists = [column.tolist() for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def statistics(moments: Moments) -> dict[str, Value]:
    """Return the statistics that come from sums, by name and in the catalogue's order."""
    scores = _compute_core(moments)
    # A formula that divides by zero is undefined. Python raises an error then, and numpy does not.
    if type(scores["msd"]) is float:
        for name, formula in FROM_MOMENTS.items():
            try:
                scores[name] = formula(scores)
            except ZeroDivisionError:
                scores[name] = nan
        return scores

    with np.errstate(all="ignore"):
        for name, formula in FROM_MOMENTS.items():
            values = formula(scores)
            # `[()]` unwraps an array of no dimensions.
            scores[name] = np.where(np.isinf(values), nan, values)[()]
    return scores


def _compute_core(moments: Moments) -> dict[str, Value]:
    """Return the statistics from which the catalogue's own formulas start."""
    per_point = 1 / choose(moments.weight > 0, moments.weight, nan)
    mean_x = moments.x_pivot + moments.x_offset
    mean_y = moments.y_pivot + moments.y_offset
    var_x = moments.xx * per_point
    var_y = moments.yy * per_point
    covariance = moments.xy * per_point
    sd_x = var_x**0.5
    sd_y = var_y**0.5
    x_varies = var_x > 0
    y_varies = var_y > 0

    # The divisors, each NaN where a ratio to it is undefined.
    nonzero_sd_x = choose(x_varies, sd_x, nan)
    nonzero_sd_y = choose(y_varies, sd_y, nan)
    nonzero_mean_y = choose(abs(mean_y) > _NEGLIGIBLE_MEAN * sd_y, mean_y, nan)
    to_percent = 100 / choose(mean_y > 0, nonzero_mean_y, nan)

    # MSD = SB + MSV, the squared mean of d and its variance (Kobayashi and Salam 2000).
    bias = moments.bias
    sb = bias * bias
    msv = moments.dd * per_point
    msd = sb + msv
    rmsd = msd**0.5

    # MSV = SDSD + LCS, where SDSD = (sd_x - sd_y)^2 and LCS = 2 sd_x sd_y (1 - r).
    sd_gap = _subtract_sds(moments, per_point, sd_x + sd_y)
    sdsd, lcs = _split(msv, sd_gap * sd_gap, has_rest=x_varies & y_varies)

    # MSV = NU + LC, where NU = (1 - slope)^2 var(x) = (cov(x, d) / sd_x)^2 and
    # LC = (1 - r^2) var(y).
    root_nu = choose(x_varies, _sum_xd(moments) * per_point / nonzero_sd_x, 0.0)
    nu, lc = _split(msv, root_nu * root_nu, has_rest=y_varies)

    # Rounding can take r just past 1 or -1.
    r = covariance / nonzero_sd_x / nonzero_sd_y
    r = choose(r > 1, 1.0, r)
    r = choose(r < -1, -1.0, r)
    slope = covariance / nonzero_sd_x / nonzero_sd_x
    sd_ratio = sd_x / nonzero_sd_y
    rsr = rmsd / nonzero_sd_y

    # KGE, in its 2009 form, is 1 less the distance of r, the ratio of the SDs and the ratio of
    # the means from (1, 1, 1).
    r_error = r - 1
    sd_error = sd_ratio - 1
    mean_error = bias / nonzero_mean_y
    kge = 1 - (r_error * r_error + sd_error * sd_error + mean_error * mean_error) ** 0.5

    # The MSD that unrelated x and y would have. Both indices of agreement are undefined at zero.
    msd_if_unrelated = var_x + var_y + sb
    ccc = 2 * covariance / choose(msd_if_unrelated > 0, msd_if_unrelated, nan)
    # Until a grid's second reading, its potential error is only a stand-in, which may be 0.
    potential = moments.potential * per_point
    willmott_d = 1 - msd / choose((msd_if_unrelated > 0) & (potential > 0), potential, nan)

    return {
        "n": moments.n,
        "msd": msd,
        "rmsd": rmsd,
        "sb": sb,
        "sdsd": sdsd,
        "lcs": lcs,
        "msv": msv,
        "nu": nu,
        "lc": lc,
        "mae": moments.absolute * per_point,
        "rsr": rsr,
        "rrmsd": rmsd * to_percent,
        "bias": bias,
        "pbias": bias * to_percent,
        "nse": 1 - rsr * rsr,
        "kge": kge,
        "r": r,
        "r2": r * r,
        "ccc": ccc,
        "willmott_d": willmott_d,
        "sd_ratio": sd_ratio,
        "slope": slope,
        "intercept": mean_y - slope * mean_x,
        "mean_simulated": mean_x,
        "mean_measured": mean_y,
        "sd_simulated": sd_x,
        "sd_measured": sd_y,
    }


def _subtract_sds(moments: Moments, per_point: Value, sd_sum: Value) -> Value:
    """Return sd_x - sd_y, without the loss of digits that subtracting them would bring.

    It is (var(x) - var(y)) / (sd_x + sd_y), and var(x) - var(y) is 2 cov(y, d) + var(d).
    """
    variance_gap = (2 * moments.yd + moments.dd) * per_point
    return variance_gap / choose(sd_sum > 0, sd_sum, 1.0)


def _sum_xd(moments: Moments) -> Value:
    """Return the sum of the products of x and d about their means."""
    # By d = x - y there are two ways to it. The smaller sums round the less.
    return choose(moments.xx < moments.dd, moments.xx - moments.xy, moments.yd + moments.dd)


def _split(whole: Value, part: Value, has_rest: Value) -> tuple[Value, Value]:
    """Return a part and the rest of a whole. A rest that is only rounding goes to the part."""
    part = choose(has_rest & (whole - part > _NEGLIGIBLE_REST * whole), part, whole)
    return part, whole - part
