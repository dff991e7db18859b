"""Two-dimensional histograms, for figures of more points than can be drawn as dots.

numpy.histogram2d searches for the bin of every value, and does so again for each pair of columns.
Here a column is binned once, by arithmetic, and used in as many densities as need it.
"""

from typing import NamedTuple

import numpy as np

from pytest_msd.plotdata import Density, Packed
from pytest_msd.tables.table import Codes, Floats

_PIECE_SIZE = 65_536
"""Pieces that fit the processor's cache are faster than whole arrays, and need no memory."""


class Binned(NamedTuple):
    """A column of values, sorted into equal bins."""

    codes: Codes
    """Each value's bin, counted from 1, or 0 if it is not finite."""
    edges: Floats


def bin_values(values: Floats, bins: int, whole: bool = False) -> Binned:
    """Sort values into equal bins that span their range.

    Args:
        values: Any numbers.
        bins: How many bins to make.
        whole: Whether the values are whole numbers, each in the middle of a step of 1.
    """
    low, high = _find_range(values)
    if not np.isfinite(low) or not np.isfinite(high):
        values = np.where(np.isfinite(values), values, np.nan)
        low, high = np.nan_to_num(_find_range(values))
    margin = _choose_margin(low, high, whole)
    low -= margin
    high += margin

    codes = np.empty(len(values), np.int16)
    for start in range(0, len(values), _PIECE_SIZE):
        piece = slice(start, start + _PIECE_SIZE)
        position = (values[piece] - low) / (high - low) * bins + 1
        # The highest value belongs to the last bin, and fmax turns NaN into 0.
        codes[piece] = np.fmax(np.minimum(position, bins), 0)
    return Binned(codes, np.linspace(low, high, bins + 1))


def _find_range(values: Floats) -> tuple[float, float]:
    """Return the lowest and the highest value that is not NaN, or NaN if there is none."""
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _choose_margin(low: float, high: float, whole: bool) -> float:
    if whole:
        return 0.5
    if low < high:
        return 0.0
    # All values are the same, and the bins still need a width.
    hundredth = abs(low) / 100
    return hundredth if hundredth > 0 else 0.01


def count_density(x: Binned, y: Binned) -> Density:
    """Count the points in each cell of the grid that two binned columns span."""
    # There is one more edge than there are bins, which leaves room for code 0.
    width = len(x.edges)
    height = len(y.edges)
    counts = np.zeros(width * height)
    for start in range(0, len(x.codes), _PIECE_SIZE):
        piece = slice(start, start + _PIECE_SIZE)
        cells = x.codes[piece] * height + y.codes[piece]
        counts += np.bincount(cells, minlength=len(counts))
    of_finite_points = counts.reshape(width, height)[1:, 1:]
    return Density(Packed.of(x.edges), Packed.of(y.edges), Packed.of(of_finite_points.ravel()))
