"""Replicated measurements, reduced to what every test of fit needs."""

from dataclasses import dataclass

import numpy as np

from pytest_msd.tables.table import Array, Codes, Floats

_BLOCK = 1 << 15
"""So many values stay in the processor's cache."""


@dataclass(frozen=True)
class Replicates:
    """The replicates of each point."""

    mean: Floats
    variance: Floats
    """Of one replicate, dividing by count - 1. NaN where there is only one."""
    count: Array

    def take(self, points: Array | slice) -> "Replicates":
        """Return the cells at these positions, or under this mask."""
        return Replicates(self.mean[points], self.variance[points], self.count[points])


@np.errstate(all="ignore")
def summarise_replicate_rows(values: Floats, codes: Codes, size: int) -> Replicates:
    """Summarise finite values by the code of their point. A point with none has a NaN mean."""
    count = np.bincount(codes, minlength=size)
    # About one of its own values, a point whose replicates are equal has no variance at all.
    pivot = np.zeros(size)
    pivot[codes] = values
    deviations = values - pivot[codes]
    offset = np.bincount(codes, deviations, size) / count
    deviations -= offset[codes]
    squares = np.bincount(codes, deviations * deviations, size)
    return Replicates(pivot + offset, np.where(count > 1, squares / (count - 1), np.nan), count)


@np.errstate(all="ignore")
def summarise_replicate_table(table: Floats) -> Replicates:
    """Summarise a table of points by replicates, which is padded with NaN."""
    size, width = table.shape
    mean, variance, count = np.empty(size), np.empty(size), np.full(size, width)
    length = _BLOCK // max(width, 1) + 1
    for start in range(0, size, length):
        points = slice(start, start + length)
        # numpy is many times slower along a short last axis, so each replicate becomes a row.
        rows = table[points].T.copy()
        pivot = np.fmax.reduce(rows, initial=np.nan)
        rows -= pivot
        gaps = np.isnan(rows)
        if padded := gaps.any():
            rows[gaps] = 0
            count[points] -= gaps.sum(axis=0)
        offset = np.add.reduce(rows) / count[points]
        rows -= offset
        if padded:
            rows[gaps] = 0
        np.add(pivot, offset, mean[points])
        np.divide(np.add.reduce(np.square(rows, rows)), count[points] - 1, variance[points])
    variance[count < 2] = np.nan
    return Replicates(mean, variance, count)
