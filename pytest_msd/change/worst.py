"""The points that are most to blame."""

from collections.abc import Callable

import numpy as np

from pytest_msd.results import Point
from pytest_msd.tables.table import Floats


def worst_points(
    simulated: Floats,
    measured: Floats,
    key: Callable[[int], str],
    baseline: Floats | None = None,
    most: int = 3,
) -> list[Point]:
    """Return those whose error grew most from the baseline's, or else those with most error."""
    blame = np.square(simulated - measured)
    if baseline is not None:
        growth = blame - np.square(baseline - measured)
        blame = growth if (growth > 0).any() else blame
    points = []
    for _ in range(min(most, len(blame))):
        worst = int(np.nanargmax(blame))
        if not blame[worst] > 0:
            break
        blame[worst] = -np.inf
        was = np.nan if baseline is None else float(baseline[worst])
        points.append(
            Point(
                key=key(worst),
                measured=float(measured[worst]),
                simulated=float(simulated[worst]),
                baseline=None if np.isnan(was) else was,
            )
        )
    return points
