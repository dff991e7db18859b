"""Statistics of cross-validated predictions, after summaryStatsCV in R's SpatioTemporal."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.table import Array, Codes, Floats, Mask


@np.errstate(over="ignore")
def normalised_residuals(residuals: Floats, variance: Floats) -> Floats:
    """Return the residuals, measured - simulated, over the SD of the prediction."""
    if not (variance.min(initial=1) > 0 and variance.max(initial=1) < np.inf):
        unusable = variance[~(np.isfinite(variance) & (variance > 0))]
        raise InputError(
            f"the prediction variance is not a number above zero at "
            f"{plural(len(unusable), 'point')}, such as {np.sort(unusable)[0]:g}. "
            "Give every measured point a positive variance."
        )
    sd = np.sqrt(variance)
    return np.divide(residuals, sd, out=sd)


def within(normalised: Floats, level: float) -> Mask:
    """Tell which normalised residuals are strictly inside the normal interval of that level."""
    edge = NormalDist().inv_cdf((1 - level) / 2)
    return (normalised > edge) & (normalised < -edge)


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


class Runs(NamedTuple):
    """The label of each run of rows, as a code from 0. Every code occurs."""

    codes: Codes
    starts: Array | None
    """The first row of each run, or None if each row is a run."""
    rows: int

    def counts(self) -> Array:
        """Return the number of rows of each code."""
        lengths = None if self.starts is None else np.diff(self.starts, append=self.rows)
        return np.bincount(self.codes, lengths).astype(np.int64, copy=False)

    def counts_at(self, rows: Array, size: int) -> Array:
        """Return how many of these rows have each code."""
        runs = rows if self.starts is None else self.starts.searchsorted(rows, "right") - 1
        return np.bincount(self.codes[runs], minlength=size)

    def sums(self, values: Array) -> Floats:
        """Return the sum over the rows of each code."""
        if self.starts is not None:
            values = np.add.reduceat(values, self.starts, dtype=float)
        return np.asarray(np.bincount(self.codes, values), float)

    def pivots(self, values: Floats, size: int) -> Floats:
        """Return, for each row, one value that all rows of its code share and one of them has."""
        own = np.empty(size)
        own[self.codes] = values if self.starts is None else values[self.starts]
        own = own.take(self.codes)
        return own if self.starts is None else own.repeat(np.diff(self.starts, append=self.rows))


def by_label(errors: Floats, measured: Floats, inside: Mask | None, runs: Runs) -> dict[str, Array]:
    """Return n, rmsd, r2_cv and coverage for each label."""
    count = runs.counts()
    # About one of its own values a variance needs only one pass, and a constant has none at all.
    work = runs.pivots(measured, len(count))
    sums = runs.sums(np.subtract(measured, work, work))
    squares = runs.sums(np.square(work, work)) - sums * sums / count
    msd = runs.sums(np.square(errors, work)) / count
    outside = np.nan if inside is None else runs.counts_at(np.flatnonzero(~inside), len(count))
    return {
        "n": count,
        "rmsd": np.sqrt(msd),
        "r2_cv": r2_cv(msd, squares / np.maximum(count - 1, 1)),
        "coverage": (count - outside) / count,
    }
