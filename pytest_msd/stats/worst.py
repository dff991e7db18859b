"""The points that are most to blame for an error, or for its growth."""

from collections.abc import Callable

import numpy as np

from pytest_msd.results import Point
from pytest_msd.tables.table import Floats, Mask

_MOST_POINTS = 3


def worst_points(
    simulated: Floats,
    measured: Floats,
    key: Callable[[int], str],
    baseline: Floats | None = None,
) -> list[Point]:
    """Return the few points whose error grew most, or else those whose error is largest.

    Args:
        simulated: Today's output at each point.
        measured: The measurements at the same points.
        key: Names the point at a position.
        baseline: The earlier output at the same points. Without it, no error can have grown.
    """
    points = []
    for worst in find_worst(simulated, measured, baseline):
        point = Point(
            key=key(worst), measured=float(measured[worst]), simulated=float(simulated[worst])
        )
        if baseline is not None and not np.isnan(baseline[worst]):
            point.baseline = float(baseline[worst])
        points.append(point)
    return points


def find_worst(
    simulated: Floats, measured: Floats, baseline: Floats | None, among: Mask | None = None
) -> list[int]:
    """Return the positions of the points that `worst_points` does, or of the worst `among` some."""
    blame = np.square(simulated - measured)
    if among is not None:
        blame[~among] = -np.inf
    if baseline is not None:
        growth = blame - np.square(baseline - measured)
        if (growth > 0).any():
            blame = growth

    positions = []
    # A few passes are quicker than a sort, and keep ties in the order of their keys.
    for _ in range(min(_MOST_POINTS, len(blame))):
        worst = int(np.nanargmax(blame))
        if not blame[worst] > 0:
            break
        blame[worst] = -np.inf
        positions.append(worst)
    return positions
