"""Which genotype wins: in each environment, and in each part of a biplot's plane."""

from typing import NamedTuple, TypeVar

import numpy as np

from pytest_msd.tables.table import Floats, Mask
from pytest_msd.trials.families import estimate_rounding

T = TypeVar("T")

# A lead, or a region's area, that is under this share of the frame's is only rounding.
_NEGLIGIBLE = 1e-9


class WinnerComparison(NamedTuple):
    """The winners of one table, judged by another. Ties count as a draw of lots."""

    chosen: Mask
    """The winners of the table that chooses."""
    best: Mask
    """The winners of the table that is taken for true."""
    losses: Floats
    """For each environment, its best value less that of the chosen genotype."""
    wrong: Mask
    """The environments where a chosen genotype is not among the best."""
    agreement: float
    """The share of environments where the choice is right."""
    yield_loss: float
    """In percent of the sum of the best values."""


def mark_winners(table: Floats) -> Mask:
    """Mark the highest cell of each environment, and any that ties with it."""
    marks: Mask = table >= np.nanmax(table, axis=0) - estimate_rounding(table)
    return marks


def name_marked(marks: Mask, genotypes: list[T]) -> list[list[T]]:
    """Return, for each environment, the names of its marked genotypes."""
    return [[genotypes[row] for row in np.flatnonzero(column)] for column in marks.T]


def compare_winners(chooser: Floats, truth: Floats) -> WinnerComparison:
    """Find what it costs to believe one table if another is true, in the cells that both have."""
    absent = np.isnan(chooser) | np.isnan(truth)
    truth = np.where(absent, np.nan, truth)
    chosen = mark_winners(np.where(absent, np.nan, chooser))
    best = mark_winners(truth)
    mistaken = chosen & ~best

    best_values = np.nanmax(truth, axis=0)
    lots = chosen.sum(axis=0)
    losses = np.where(mistaken, best_values - truth, 0.0).sum(axis=0) / lots
    chance_of_mistake = mistaken.sum(axis=0) / lots

    # An environment with one genotype offers no choice, and must not flatter the chooser.
    contested = (~absent).sum(axis=0) > 1
    best_total = best_values[contested].sum()
    return WinnerComparison(
        chosen=chosen,
        best=best,
        losses=losses,
        wrong=chance_of_mistake > 0,
        agreement=float(1 - chance_of_mistake[contested].mean()),
        yield_loss=float(100 * losses.sum() / best_total) if best_total > 0 else np.nan,
    )


def find_winning_regions(
    levels: Floats, slopes: Floats, xlim: tuple[float, float], ylim: tuple[float, float]
) -> dict[int, Floats]:
    """Return the corners of each winner's region of a biplot, by the genotype's position.

    At the place p, genotype i yields levels[i] + slopes[i] @ p. Its region is what is left of the
    frame after cutting away, for each rival, the half-plane where that rival yields more.
    """
    left, right = xlim
    bottom, top = ylim
    frame = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
    levels = levels - levels.mean()
    slack = _NEGLIGIBLE * np.abs(levels + frame @ slopes.T).max()
    regions = {}
    for genotype in range(len(levels)):
        corners = frame
        # Cutting by the strongest rival first leaves most of the others with nothing to cut.
        for _ in range(len(levels)):
            leads = levels[genotype] - levels + corners @ (slopes[genotype] - slopes).T
            if not len(corners) or leads.min() >= -slack:
                break
            strongest_rival = leads.min(axis=0).argmin()
            corners = _cut_polygon(corners, leads[:, strongest_rival])
        if len(corners) > 2 and _measure_area(corners) > _NEGLIGIBLE * _measure_area(frame):
            regions[genotype] = corners
    return regions


def _cut_polygon(corners: Floats, leads: Floats) -> Floats:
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


def _measure_area(corners: Floats) -> float:
    """Return a polygon's area, by the shoelace formula."""
    x, y = (corners - corners[0]).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2
