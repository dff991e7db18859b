"""Statistics of cross-validated predictions, after summaryStatsCV in R's SpatioTemporal."""

from statistics import NormalDist

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.stats.replicates import cells_of_rows
from pytest_msd.table import Array, Codes, Floats, Mask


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


def transformed(values: Floats, transform: str | float | None, name: str) -> Floats:
    """Undo the scale on which a model was fitted: 'exp', or a power. NaN stays NaN."""
    if transform is None:
        return values
    with np.errstate(all="ignore"):
        result = np.exp(values) if transform == "exp" else values ** float(transform)
    if (bad := ~np.isfinite(result) & np.isfinite(values)).any():
        raise InputError(
            f"transform={transform!r} has no finite value for {name} = {values[bad].min():g}. "
            "Check that the values are on the scale that it undoes."
        )
    return result


def clamped_skill(msd: Array | float, reference: Array | float) -> Floats:
    """Return max(0, 1 - MSD / reference): NaN if the reference is, or if both are zero."""
    with np.errstate(all="ignore"):
        return np.asarray(np.maximum(0, 1 - np.divide(msd, reference)))


def r2_cv(msd: Array | float, variance: Array | float) -> Floats:
    """Return max(0, 1 - MSD / the measurements' sample variance), or NaN if they do not vary."""
    return clamped_skill(msd, np.where(np.greater(variance, 0), variance, np.nan))


def by_code(
    simulated: Floats, measured: Floats, inside: Mask | None, codes: Codes, size: int
) -> dict[str, Array]:
    """Return n, rmsd, r2_cv and coverage for each code, all of which occur."""
    cells = cells_of_rows(measured, codes, size)
    errors = simulated - measured
    msd = np.bincount(codes, np.square(errors, errors), size) / cells.count
    # Few points are outside their intervals, so those are the quicker to count.
    missed = np.nan if inside is None else np.bincount(codes[~inside], minlength=size)
    return {
        "n": cells.count,
        "rmsd": np.sqrt(msd),
        "r2_cv": r2_cv(msd, cells.variance),
        "coverage": (cells.count - missed) / cells.count,
    }
