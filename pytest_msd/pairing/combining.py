"""Combining the values that share a code: their mean, their sum or a quantile of them."""

from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Codes, Floats


class _QuantileRanks(NamedTuple):
    """For each code, the two values between which a quantile lies, and how far along it is."""

    below: Floats
    above: Floats
    fraction: Floats


def sum_by_code(values: Floats, codes: Codes) -> Floats:
    """Return the sum of each code's values. Every code from 0 to the largest must occur."""
    return np.bincount(codes, values).astype(np.float64, copy=False)


def mean_by_code(values: Floats, codes: Codes) -> Floats:
    """Return the mean of each code's values."""
    return sum_by_code(values, codes) / np.bincount(codes)


def quantile_by_code(values: Floats, codes: Codes, share: float) -> Floats:
    """Return a quantile of each code's values, interpolated linearly as numpy and R do."""
    below, above, fraction = _find_neighbours(values, codes, share)
    return below + fraction * (above - below)


def measure_moves_past_quantile(old: Floats, new: Floats, codes: Codes, share: float) -> Floats:
    """Return how far each value moved within the range that its code's quantile moved through.

    A value that stayed on one side of that range had no part in the quantile's change.
    """
    before = _find_neighbours(old, codes, share)
    after = _find_neighbours(new, codes, share)
    low = np.minimum(before.below, after.below)[codes]
    high = np.maximum(before.above, after.above)[codes]
    return np.asarray(abs(new.clip(low, high) - old.clip(low, high)))


def _find_neighbours(values: Floats, codes: Codes, share: float) -> _QuantileRanks:
    ordered = values[np.lexsort((values, codes))]
    sizes = np.bincount(codes)
    starts = sizes.cumsum() - sizes
    ranks = share * (sizes - 1)
    lower = np.floor(ranks).astype(np.intp)
    upper = np.ceil(ranks).astype(np.intp)
    return _QuantileRanks(ordered[starts + lower], ordered[starts + upper], ranks - lower)
