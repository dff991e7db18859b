"""Main effects of a two-way table, by least squares over the cells that have a value."""

from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Floats, Mask


class Split(NamedTuple):
    """Parts of a table's variance."""

    genotype: float
    environment: float
    interaction: float


def linked_rows(present: Mask) -> Mask:
    """Return the rows that a chain of shared columns joins to the first row."""
    rows, columns = np.zeros(present.shape[0], bool), np.zeros(present.shape[1], bool)
    new_rows = np.arange(len(rows)) == 0
    while new_rows.any():
        rows |= new_rows
        new_columns = present[new_rows].any(axis=0) & ~columns
        columns |= new_columns
        new_rows = present[:, new_columns].any(axis=1) & ~rows
    return rows


def additive_fit(table: Floats) -> Floats:
    """Return row effect + column effect for every cell of a connected table."""
    if table.shape[1] > table.shape[0]:
        return additive_fit(table.T).T
    present = ~np.isnan(table)
    row_means = np.nanmean(table, axis=1, keepdims=True)
    centred = np.where(present, table - row_means, 0.0)
    shares = present / present.sum(axis=1, keepdims=True)
    # With the rows absorbed, the equations are only as many as the shorter side. They fix the
    # effects but for a constant; adding one to every coefficient makes the effects sum to zero.
    normal = np.diag(present.sum(axis=0)) - shares.T @ present + 1.0
    effects = np.linalg.solve(normal, centred.sum(axis=0))
    fit: Floats = row_means - (shares @ effects)[:, None] + effects
    return fit


def adjusted_squares(table: Floats) -> Split:
    """Return the sums of squares, with each main effect adjusted for the other."""
    fit = np.where(np.isnan(table), np.nan, additive_fit(table))
    return Split(
        genotype=float(np.nansum((fit - np.nanmean(table, axis=0)) ** 2)),
        environment=float(np.nansum((fit - np.nanmean(table, axis=1, keepdims=True)) ** 2)),
        interaction=float(np.nansum((table - fit) ** 2)),
    )


def split_variance(table: Floats) -> Split:
    """Return three parts that sum to the variance of the cells.

    Where cells are missing, a main effect's part depends on whether it is fitted first or second.
    Each gets the mean of the two.
    """
    present = ~np.isnan(table)
    centred = table - np.nanmean(table)
    second = adjusted_squares(centred)
    first_genotype = float(present.sum(axis=1) @ np.nanmean(centred, axis=1) ** 2)
    first_environment = float(present.sum(axis=0) @ np.nanmean(centred, axis=0) ** 2)
    cells = int(present.sum())
    return Split(
        genotype=(first_genotype + second.genotype) / (2 * cells),
        environment=(first_environment + second.environment) / (2 * cells),
        interaction=second.interaction / cells,
    )
