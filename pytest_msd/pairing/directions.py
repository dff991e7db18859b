"""Values on a circle, such as wind directions. `circle` is its full turn, such as 360."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.catalogue import OF_DIRECTIONS
from pytest_msd.results import Statistics
from pytest_msd.tables.table import Codes, Floats, Table


def find_output_circles(variables: Iterable[Variable], output: Table) -> dict[str, float]:
    """Return the full turn of each column of an output that holds directions, in its own unit."""
    return {
        output.require(variable.simulated_column): variable.wrap / abs(variable.scale)
        for variable in variables
        if variable.wrap
    }


def turn_towards(values: Floats, targets: Floats, circle: float) -> Floats:
    """Add or remove whole turns, so that each value is within half a turn of its target."""
    return values - circle * np.floor((values - targets) / circle + 0.5)


def find_mean_directions(values: Floats, codes: Codes, circle: float) -> Floats:
    """Return the direction of the sum of each code's unit vectors."""
    angles = values * (math.tau / circle)
    means = np.arctan2(np.bincount(codes, np.sin(angles)), np.bincount(codes, np.cos(angles)))
    return np.asarray(means * (circle / math.tau) % circle)


def gather_replicates(values: Floats, owner: Codes, circle: float) -> Floats:
    """Put each point's replicates on one side of the circle's seam, so that they have a mean."""
    return turn_towards(values, find_mean_directions(values, owner, circle)[owner], circle)


def gather_members(table: Floats, circle: float) -> Floats:
    """Do the same for a table of points by members."""
    points, members = table.shape
    if members == 1:
        return table
    owner = np.arange(points).repeat(members)
    return gather_replicates(table.ravel(), owner, circle).reshape(table.shape)


def blank_undefined(statistics: Mapping[str, float]) -> Statistics:
    """Put NaN for the statistics that depend on where the circle is cut."""
    return {
        name: value if name in OF_DIRECTIONS else math.nan for name, value in statistics.items()
    }
