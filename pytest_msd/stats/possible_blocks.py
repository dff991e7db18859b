"""Replicates that may be blocks, though nobody said so.

A block moves all of its points together. Taken as independent, its plots would seem to pin down
the model's bias far better than they do.
"""

import numpy as np

from pytest_msd.stats.noise import (
    ROUNDING,
    NoiseEstimate,
    estimate_block_noise,
    sum_squared_residuals,
)
from pytest_msd.tables.table import Floats

_LEAST_FILLED = 0.75
"""A trial that lost some plots is still in blocks. An emptier table is a list of replicates."""
_FITTING_ROUNDS = 10


def could_be_blocks(points: int, replicates: int, values: int) -> bool:
    """Tell whether so many values fill enough of a table of points by replicates."""
    return points > 1 and replicates > 1 and values >= _LEAST_FILLED * points * replicates


def estimate_as_blocks(simulated: Floats, table: Floats) -> NoiseEstimate | None:
    """Return the noise that the replicates have if they are blocks, or None if they cannot be.

    Args:
        simulated: A value for each point.
        table: The measurements, as points by replicates, with NaN for a gap.
    """
    is_measured = ~np.isnan(table)
    replicates = int(np.count_nonzero(is_measured.any(axis=0)))
    if not could_be_blocks(len(table), replicates, int(np.count_nonzero(is_measured))):
        return None
    if not is_measured.all():
        # A point with one value says nothing of how the blocks differ.
        is_replicated = is_measured.sum(axis=1) > 1
        simulated = simulated[is_replicated]
        table = table[np.ix_(is_replicated, is_measured[is_replicated].any(axis=0))]

    points, blocks = table.shape
    gaps = int(np.count_nonzero(np.isnan(table)))
    df = (points - 1) * (blocks - 1) - gaps
    if df < 1:
        return None
    if gaps:
        table = _fill_gaps(table)
    # Blocks that differ only by a constant leave no residual, and their bias is in doubt even so.
    rounding = ROUNDING * float(np.abs(table).max())
    residual_variance = max(sum_squared_residuals(table) / df, rounding**2)
    if residual_variance == 0:
        return None
    return estimate_block_noise(simulated, table, residual_variance, df)


def _fill_gaps(table: Floats) -> Floats:
    """Give each lost plot the level of its point plus the effect of its block, by least squares."""
    effects = np.zeros(table.shape[1])
    for _ in range(_FITTING_ROUNDS):
        levels = np.nanmean(table - effects, axis=1, keepdims=True)
        effects = np.nanmean(table - levels, axis=0)
    return np.where(np.isnan(table), levels + effects, table)
