"""Statistics of cross-validated predictions, after summaryStatsCV in R's SpatioTemporal."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.table import Array, Codes, Floats, Mask


class Runs(NamedTuple):
    """The labels of rows, stored once for each run of rows that share a label.

    Data that are sorted by site or by date have long runs, which are much quicker to sum.
    """

    codes: Codes
    """Each run's label, as a code from 0. Every code occurs."""
    starts: Array | None
    """The first row of each run, or None if each row is a run."""
    rows: int

    def count_rows(self) -> Array:
        """Return the number of rows with each label."""
        return np.bincount(self.codes, weights=self._measure_runs()).astype(np.int64, copy=False)

    def count_among(self, rows: Array, size: int) -> Array:
        """Return how many of these rows have each of the `size` labels."""
        runs = rows if self.starts is None else self.starts.searchsorted(rows, "right") - 1
        return np.bincount(self.codes[runs], minlength=size)

    def sum_by_label(self, values: Array) -> Floats:
        """Return the sum over the rows with each label."""
        if self.starts is not None:
            values = np.add.reduceat(values, self.starts, dtype=float)
        return np.asarray(np.bincount(self.codes, weights=values), float)

    def pick_pivots(self, values: Floats, size: int) -> Floats:
        """Pick one of the values for each of the `size` labels, and return it for every row."""
        by_label = np.empty(size)
        by_label[self.codes] = values if self.starts is None else values[self.starts]
        by_run = by_label.take(self.codes)
        lengths = self._measure_runs()
        return by_run if lengths is None else by_run.repeat(lengths)

    def _measure_runs(self) -> Array | None:
        """Return the length of each run, or None if each row is a run."""
        if self.starts is None:
            return None
        return np.diff(self.starts, append=self.rows)


@np.errstate(over="ignore")
def normalised_residuals(residuals: Floats, variance: Floats) -> Floats:
    """Return the residuals, measured - simulated, over the SD of the prediction."""
    # A NaN makes both extremes NaN, which fails both comparisons.
    all_usable = variance.min(initial=1) > 0 and variance.max(initial=1) < np.inf
    if not all_usable:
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
    lower_edge = NormalDist().inv_cdf((1 - level) / 2)
    return (normalised > lower_edge) & (normalised < -lower_edge)


def back_transform(values: Floats, transform: str | float | None, name: str) -> Floats:
    """Undo the scale on which a model was fitted. NaN stays NaN.

    Args:
        values: On the fitted scale.
        transform: "exp", a power, or None to leave them.
        name: What to call the values in an error.
    """
    if transform is None:
        return values
    with np.errstate(all="ignore"):
        result = np.exp(values) if transform == "exp" else values ** float(transform)
    undefined = np.isfinite(values) & ~np.isfinite(result)
    if undefined.any():
        raise InputError(
            f"transform={transform!r} has no finite value for {name} = "
            f"{values[undefined].min():g}. Check that the values are on the scale that it undoes."
        )
    return result


def compute_clamped_skill(msd: Array | float, reference: Array | float) -> Floats:
    """Return max(0, 1 - MSD / reference): NaN if the reference is, or if both are zero."""
    with np.errstate(all="ignore"):
        return np.asarray(np.maximum(0, 1 - np.divide(msd, reference)))


def compute_r2_cv(msd: Array | float, variance: Array | float) -> Floats:
    """Return max(0, 1 - MSD / the measurements' sample variance), or NaN if they do not vary."""
    return compute_clamped_skill(msd, np.where(np.greater(variance, 0), variance, np.nan))


def score_by_label(
    errors: Floats, measured: Floats, inside: Mask | None, runs: Runs
) -> dict[str, Array]:
    """Return the columns n, rmsd, r2_cv and coverage, with a row for each label.

    Args:
        errors: Each point's error, of either sign.
        measured: Each point's measurement.
        inside: Which points lie inside their prediction intervals, or None if there are none.
        runs: The points' labels.
    """
    count = runs.count_rows()
    size = len(count)

    # About one of its own values a variance needs only one pass, and a constant has none at all.
    # The steps share one array, since allocating a large one takes as long as filling it.
    scratch = runs.pick_pivots(measured, size)
    deviations = np.subtract(measured, scratch, out=scratch)
    sums = runs.sum_by_label(deviations)
    squares = runs.sum_by_label(np.square(deviations, out=scratch))
    variance = (squares - sums * sums / count) / np.maximum(count - 1, 1)
    msd = runs.sum_by_label(np.square(errors, out=scratch)) / count

    if inside is None:
        coverage = np.full(size, np.nan)
    else:
        # Few points are outside, so those are the quicker to count.
        outside = runs.count_among(np.flatnonzero(~inside), size)
        coverage = (count - outside) / count
    return {
        "n": count,
        "rmsd": np.sqrt(msd),
        "r2_cv": compute_r2_cv(msd, variance),
        "coverage": coverage,
    }
