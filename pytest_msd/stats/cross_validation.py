"""Statistics of cross-validated predictions, after summaryStatsCV in R's SpatioTemporal."""

from statistics import NormalDist

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.table import Floats, Mask


def normalised_residuals(simulated: Floats, measured: Floats, variance: Floats) -> Floats:
    """Return measured - simulated, over the SD of the prediction."""
    if not (variance.min(initial=1) > 0 and variance.max(initial=1) < np.inf):
        unusable = variance[~(np.isfinite(variance) & (variance > 0))]
        raise InputError(
            f"the prediction variance is not a number above zero at "
            f"{plural(len(unusable), 'point')}, such as {np.sort(unusable)[0]:g}. "
            "Give every measured point a positive variance."
        )
    residuals = measured - simulated
    residuals /= np.sqrt(variance)
    return residuals


def within(normalised: Floats, level: float) -> Mask:
    """Tell which normalised residuals are strictly inside the normal interval of that level."""
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, not {level}. For 95%, give 0.95.")
    return np.abs(normalised) < -NormalDist().inv_cdf((1 - level) / 2)


def covered(simulated: Floats, measured: Floats, variance: Floats, level: float) -> Mask:
    """Tell which measurements are inside their prediction intervals."""
    return within(normalised_residuals(simulated, measured, variance), level)
