"""Do neighbouring values resemble each other, as the errors of a time series do?"""

import math

import numpy as np

from pytest_msd.tables.table import Floats

_Z_OF_CORRELATION = 1.28
"""Independent values pass this one time in ten. It is lenient, since a correlation that is missed
gives false alarms, and one that is imagined costs only a little power."""
_LEAST_CORRELATION = 0.015
"""Less than this changes the variance of a mean by about 3%, which is not worth a slower test."""
_FEWEST_VALUES = 12
"""Fewer show no correlation clearly, and as a series they have one degree of freedom."""
_ROUNDING = 1e-9


def correlate_neighbours(values: Floats) -> float:
    """Return the correlation of each value with the next, or NaN if they are all the same."""
    largest = max(values.max(), -values.min())
    if largest == 0:
        return math.nan
    # On this scale the squares cannot overflow.
    departures = values / largest
    departures -= departures.mean()
    squares = float(departures @ departures)
    if squares <= len(values) * _ROUNDING**2:
        return math.nan
    return float(np.dot(departures[:-1], departures[1:])) / squares


def are_neighbours_alike(values: Floats) -> bool:
    """Tell whether neighbours correlate more than those of independent values usually do."""
    n = len(values)
    if n < _FEWEST_VALUES:
        return False
    # Among independent values the correlation has this mean and this SD.
    expected = -1 / n
    sd = (n - 2) / (n * math.sqrt(n - 1))
    return correlate_neighbours(values) > max(expected + _Z_OF_CORRELATION * sd, _LEAST_CORRELATION)
