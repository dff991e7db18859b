"""The points that are most to blame for an error, or for its growth."""

from collections.abc import Callable

import numpy as np

from pytest_msd.results import Point
from pytest_msd.tables.table import Floats, Mask

_MOST_POINTS = 3


def worst_points(simulated: Floats, measured: Floats, key: Callable[[int], str]) -> list[Point]:
    """Return the few points whose error is largest. `key` names the point at a position."""
    return [
        Point(key=key(worst), measured=float(measured[worst]), simulated=float(simulated[worst]))
        for worst in find_worst(simulated, measured, None)
    ]


def find_worst(
    simulated: Floats, measured: Floats, baseline: Floats | None, among: Mask | None = None
) -> list[int]:
    """Return the positions of the few points whose error grew most, or else is largest.

    Args:
        simulated: Today's output at each point.
        measured: The measurements at the same points.
        baseline: The earlier output at the same points. Without it, no error can have grown.
        among: The only points to choose from, if not all.
    """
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
