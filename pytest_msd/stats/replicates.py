"""Replicated measurements, reduced to what every test of fit needs."""

from dataclasses import dataclass

import numpy as np

from pytest_msd.table import Array, Codes, Floats


@dataclass(frozen=True)
class Cells:
    """The replicates of each point."""

    mean: Floats
    variance: Floats
    """Of one replicate, dividing by count - 1. NaN where there is only one."""
    count: Array

    def take(self, points: Array) -> "Cells":
        """Return the cells at these positions, or under this mask."""
        return Cells(self.mean[points], self.variance[points], self.count[points])


@np.errstate(all="ignore")
def cells_of_rows(values: Floats, codes: Codes, size: int) -> Cells:
    """Summarise finite values by the code of their point. A point with none has a NaN mean."""
    count = np.bincount(codes, minlength=size)
    # About one of its own values, a point whose replicates are equal has no variance at all.
    pivot = np.zeros(size)
    pivot[codes] = values
    deviations = values - pivot[codes]
    offset = np.bincount(codes, deviations, size) / count
    deviations -= offset[codes]
    squares = np.bincount(codes, deviations * deviations, size)
    return Cells(pivot + offset, np.where(count > 1, squares / (count - 1), np.nan), count)


def cells_of_table(table: Floats) -> Cells:
    """Summarise a table of points by replicates, which is padded with NaN."""
    measured = ~np.isnan(table)
    return cells_of_rows(table[measured], measured.nonzero()[0], len(table))
