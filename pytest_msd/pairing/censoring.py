"""Measurements that are only a limit, such as '<0.5'. The output errs only if it is beyond it."""

import numpy as np

from pytest_msd.pairing.replicates import Measured
from pytest_msd.tables.table import Floats


def find_sides(measured: Measured) -> Floats:
    """Return -1 at the points whose values are all '<', 1 where all are '>', and else 0."""
    assert measured.sides is not None
    return np.trunc(measured.means(measured.sides).round(9))


def count_censored(measured: Measured) -> int:
    """Count the points at which any value is a limit."""
    if measured.sides is None:
        return 0
    return int(np.count_nonzero(measured.means(abs(measured.sides))))


def excuse_within_limits(table: Floats, measured: Measured) -> Floats:
    """Move an output towards the measurements by as much as their limits leave open.

    The measured mean takes each limit as its value. Where some replicates were detected and others
    not, the true mean is at least the one that takes those others as zero.

    Args:
        table: The output, as points by members.
        measured: The measurements at those points.
    """
    assert measured.sides is not None
    means = measured.means(measured.values)
    is_below = measured.sides < 0
    room_below = measured.means(np.where(is_below, measured.values, 0.0))
    has_no_floor = measured.means(np.where(is_below & (measured.values <= 0), 1.0, 0.0)) > 0
    room_below[has_no_floor | (find_sides(measured) < 0)] = np.inf
    room_above = np.where(measured.means(measured.sides.clip(min=0)) > 0, np.inf, 0.0)

    errors = table - means[:, None]
    excused = errors.clip(-room_below[:, None], room_above[:, None])
    # Subtracting would leave rounding where there is no error.
    return np.where(excused == errors, means[:, None], table - excused)
