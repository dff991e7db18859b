"""Main effects of a two-way table, by least squares over the cells that have a value."""

from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Floats, Mask


class TwoWayParts(NamedTuple):
    """The parts of a table's variance, or of its sum of squares."""

    genotype: float
    environment: float
    interaction: float


def find_linked_rows(present: Mask) -> Mask:
    """Mark the rows that a chain of shared columns joins to the first row."""
    rows = np.zeros(present.shape[0], bool)
    columns = np.zeros(present.shape[1], bool)
    new_rows = np.arange(len(rows)) == 0
    while new_rows.any():
        rows |= new_rows
        new_columns = present[new_rows].any(axis=0) & ~columns
        columns |= new_columns
        new_rows = present[:, new_columns].any(axis=1) & ~rows
    return rows


def fit_main_effects(table: Floats) -> Floats:
    """Return row effect + column effect for every cell of a table whose rows are all linked."""
    # The row effects are eliminated, which leaves an equation for each column. So the columns
    # should be the shorter side.
    if table.shape[1] > table.shape[0]:
        return fit_main_effects(table.T).T
    present = ~np.isnan(table)
    row_means = np.nanmean(table, axis=1, keepdims=True)
    centred = np.where(present, table - row_means, 0.0)
    shares = present / present.sum(axis=1, keepdims=True)
    # The equations fix the effects but for a constant. Adding one to every coefficient makes the
    # effects sum to zero.
    coefficients = np.diag(present.sum(axis=0)) - shares.T @ present + 1.0
    column_effects = np.linalg.solve(coefficients, centred.sum(axis=0))
    row_effects = row_means - (shares @ column_effects)[:, None]
    fit: Floats = row_effects + column_effects
    return fit


def split_squares(table: Floats) -> TwoWayParts:
    """Return a table's sums of squares, with each main effect adjusted for the other."""
    fit = np.where(np.isnan(table), np.nan, fit_main_effects(table))
    genotype_means = np.nanmean(table, axis=1, keepdims=True)
    environment_means = np.nanmean(table, axis=0)
    return TwoWayParts(
        genotype=float(np.nansum((fit - environment_means) ** 2)),
        environment=float(np.nansum((fit - genotype_means) ** 2)),
        interaction=float(np.nansum((table - fit) ** 2)),
    )


def split_variance(table: Floats) -> TwoWayParts:
    """Return three parts that sum to the variance of the cells.

    Where cells are missing, a main effect's part depends on whether it is fitted first or second.
    Each gets the mean of the two.
    """
    present = ~np.isnan(table)
    centred = table - np.nanmean(table)
    genotype_first = float(present.sum(axis=1) @ np.nanmean(centred, axis=1) ** 2)
    environment_first = float(present.sum(axis=0) @ np.nanmean(centred, axis=0) ** 2)
    fitted_second = split_squares(centred)
    cells = int(present.sum())
    return TwoWayParts(
        genotype=(genotype_first + fitted_second.genotype) / (2 * cells),
        environment=(environment_first + fitted_second.environment) / (2 * cells),
        interaction=fitted_second.interaction / cells,
    )
