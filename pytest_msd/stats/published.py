"""The statistics of a comparison whose points are gone, from the summary that was published."""

from math import isfinite, nan

from pytest_msd.errors import InputError
from pytest_msd.stats.kernel import Moments
from pytest_msd.stats.scores import statistics

_NEED_POINTS = ("mae", "willmott_d")


def summary_statistics(
    *, mean_x: float, mean_y: float, sd_x: float, sd_y: float, r: float, n: float
) -> dict[str, float]:
    """Return all that follows from the means, the SDs (dividing by n) and r. x is simulated."""
    gap, shortfall = sd_x - sd_y, sd_x * sd_y * (1 - r)
    if not isfinite(mean_x * mean_x + mean_y * mean_y + sd_x * sd_x + sd_y * sd_y):
        raise InputError("these values give a mean or an SD too large to square. Check them.")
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
        dd=gap * gap + 2 * shortfall,
        xy=r * sd_x * sd_y,
        yd=sd_y * gap - shortfall,
        absolute=nan,
        potential=nan,
    )
    return statistics(moments) | dict.fromkeys(_NEED_POINTS, nan)
