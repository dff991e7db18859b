"""Replicated measurements, reduced to what every test of fit needs.

The deviations of a point's replicates are first taken from one of its own values, the pivot. Equal
replicates then have a variance of exactly zero, and a large offset costs no digits.
"""

from dataclasses import dataclass

import numpy as np

from pytest_msd.tables.table import Array, Codes, Floats, Mask

_VALUES_IN_CACHE = 1 << 15
"""So many values stay in the processor's cache."""
_LARGEST_COUNT = 2**53
"""From here on a float cannot hold every whole number."""


@dataclass(frozen=True)
class Replicates:
    """The mean, the variance and the number of the replicates at each point."""

    mean: Floats
    variance: Floats
    """Of one replicate, dividing by count - 1. NaN where there is only one."""
    count: Array

    @classmethod
    def from_summary(cls, mean: Floats, sd: Floats, count: Floats) -> "Replicates":
        """Take each point's mean, sample SD and count as given. The SD of one value is ignored."""
        return cls(mean, np.where(count > 1, sd * sd, np.nan), count.astype(np.int64))

    def take(self, points: Array | slice) -> "Replicates":
        """Return the replicates of the points at these positions, or under this mask."""
        return Replicates(self.mean[points], self.variance[points], self.count[points])


def is_valid_count(count: Floats) -> Mask:
    """Tell which values can be a number of replicates: the whole numbers from 1."""
    is_whole: Mask = count == count.round()
    return is_whole & (count >= 1) & (count < _LARGEST_COUNT)


@np.errstate(all="ignore")
def summarise_replicate_rows(values: Floats, codes: Codes, size: int) -> Replicates:
    """Summarise finite values by the code of their point. A point with none has a NaN mean."""
    count = np.bincount(codes, minlength=size)
    pivot = np.zeros(size)
    pivot[codes] = values
    deviations = values - pivot[codes]
    offset = np.bincount(codes, weights=deviations, minlength=size) / count
    deviations -= offset[codes]
    squares = np.bincount(codes, weights=deviations * deviations, minlength=size)
    variance = np.where(count > 1, squares / (count - 1), np.nan)
    return Replicates(pivot + offset, variance, count)


@np.errstate(all="ignore")
def summarise_replicate_table(table: Floats) -> Replicates:
    """Summarise a table of points by replicates, which is padded with NaN."""
    size, width = table.shape
    mean = np.empty(size)
    variance = np.empty(size)
    count = np.full(size, width)
    points_per_block = _VALUES_IN_CACHE // max(width, 1) + 1
    for start in range(0, size, points_per_block):
        block = slice(start, start + points_per_block)
        # numpy is many times slower along a short last axis, so each replicate becomes a row.
        deviations = table[block].T.copy()
        pivot = np.fmax.reduce(deviations, initial=np.nan)
        deviations -= pivot

        gaps = np.isnan(deviations)
        has_gaps = gaps.any()
        if has_gaps:
            deviations[gaps] = 0
            count[block] -= gaps.sum(axis=0)
        offset = deviations.sum(axis=0) / count[block]
        np.add(pivot, offset, out=mean[block])

        deviations -= offset
        if has_gaps:
            deviations[gaps] = 0
        squares = np.square(deviations, out=deviations).sum(axis=0)
        np.divide(squares, count[block] - 1, out=variance[block])
    variance[count < 2] = np.nan
    return Replicates(mean, variance, count)
