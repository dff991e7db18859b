"""The part of a biplot's plane in which each genotype wins."""

import numpy as np

from pytest_msd.tables.table import Floats


def winning_regions(
    levels: Floats, slopes: Floats, xlim: tuple[float, float], ylim: tuple[float, float]
) -> dict[int, Floats]:
    """Return the corners of each winner's region, by the genotype's position.

    At the place p, genotype i yields levels[i] + slopes[i] @ p. Its region is what is left of the
    frame after cutting away, for each rival, the half-plane where that rival yields more.
    """
    frame = np.array([(xlim[x], ylim[y]) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))])
    levels = levels - levels.mean()
    slack = 1e-9 * np.abs(levels + frame @ slopes.T).max()
    regions = {}
    for index in range(len(levels)):
        corners = frame
        for _ in levels:
            leads = levels[index] - levels + corners @ (slopes[index] - slopes).T
            if not len(corners) or leads.min() >= -slack:
                break
            corners = _cut(corners, leads[:, leads.min(axis=0).argmin()])
        if len(corners) > 2 and _area(corners) > 1e-9 * _area(frame):
            regions[index] = corners
    return regions


def _cut(corners: Floats, leads: Floats) -> Floats:
    """Keep the part of a convex polygon where a linear function, given at its corners, is >= 0."""
    kept = []
    for start in range(len(corners)):
        end = (start + 1) % len(corners)
        if leads[start] >= 0:
            kept.append(corners[start])
        if (leads[start] < 0) != (leads[end] < 0):
            share = leads[start] / (leads[start] - leads[end])
            kept.append(corners[start] + share * (corners[end] - corners[start]))
    return np.array(kept).reshape(-1, 2)


def _area(corners: Floats) -> float:
    x, y = (corners - corners[0]).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2
