"""A trial, ready for analysis: its cell means, the error of its replicates, and its plots."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.stats.replicates import Replicates, summarise_replicate_rows
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.trials.additive import find_linked_rows, fit_main_effects
from pytest_msd.trials.layout import Layout

# The shares of empty cells above which a fit is refused, and above which it gets a warning.
MOST_MISSING = 0.5
WARN_MISSING = 0.1


class Squares(NamedTuple):
    """A sum of squares, with its degrees of freedom."""

    ss: float
    df: int

    @property
    def ms(self) -> float:
        """The mean square."""
        return self.ss / self.df if self.df > 0 else np.nan


class FittedBlocks(NamedTuple):
    """Complete random blocks, numbered from 0 within each environment."""

    of_plot: Codes
    counts: Codes
    """How many blocks each environment has."""
    effects: Floats
    """A table of environments by blocks. Each row sums to zero, and is padded with zeros."""
    squares: Squares


class AdjustedPlots(NamedTuple):
    """Every replicate, less its block's effect, sorted by cell and then by block or value."""

    values: Floats
    cell: Codes
    blocks: FittedBlocks | None


@dataclass(frozen=True)
class TrialData:
    """The measurements of a trial that can be fitted.

    Attributes:
        layout: Which cells were measured, and the names of the rows and columns.
        means: The table of cell means.
        variances: The table of variances between a cell's replicates.
        counts: The table of numbers of replicates.
        error: The squares between replicates, pooled over the cells.
        plots: The single replicates, unless only their summaries are known.
    """

    layout: Layout
    means: Floats
    variances: Floats
    counts: Floats
    error: Squares
    plots: AdjustedPlots | None = None

    def __post_init__(self) -> None:
        if len(self.layout.environments) < 2:
            raise InputError(
                "an interaction needs at least two environments, and this trial has only "
                f"{self.layout.environments[0]!r}. Check the column given as 'environment', "
                "or include more of them."
            )
        if self.missing > MOST_MISSING * self.means.size:
            raise InputError(
                f"{self.missing} of the trial's {self.means.size} cells are missing, and at most "
                f"{MOST_MISSING:.0%} can be imputed. Leave out the genotypes or environments that "
                "have the fewest values."
            )

    @property
    def missing(self) -> int:
        """The number of empty cells."""
        return self.means.size - len(self.layout.cell)

    @property
    def replicates(self) -> float:
        """The harmonic mean of the counts, which puts squares of means on the scale of plots."""
        return float(1 / np.nanmean(1 / self.counts))

    @property
    def blocks(self) -> FittedBlocks | None:
        """The blocks, if the design has them."""
        return None if self.plots is None else self.plots.blocks

    @property
    def can_be_split(self) -> bool:
        """Whether there are replicates for cross-validation to hold out."""
        return self.plots is not None and self.error.df > 0

    @property
    def caution(self) -> str | None:
        """What to tell the user if so many cells are imputed that a fit is in doubt."""
        if self.missing <= WARN_MISSING * self.means.size:
            return None
        return (
            f"{self.missing} of the trial's {self.means.size} cells "
            f"({self.missing / self.means.size:.0%}) are missing. Above {WARN_MISSING:.0%}, "
            "imputed values and the fits that rest on them are unreliable."
        )


def tabulate_cells(
    layout: Layout, cells: Replicates, plots: AdjustedPlots | None = None
) -> TrialData:
    """Build a trial's data from the mean, variance and count of each point."""
    df = np.where(np.isnan(cells.variance), 0, cells.count - 1)
    error_ss = np.nansum(layout.to_table(df * cells.variance))
    return TrialData(
        layout=layout,
        means=layout.to_table(cells.mean),
        variances=layout.to_table(cells.variance),
        counts=layout.to_table(cells.count.astype(np.float64)),
        error=Squares(float(error_ss), int(df.sum())),
        plots=plots,
    )


def tabulate_plots(layout: Layout, values: Floats, point: Codes, block: Codes | None) -> TrialData:
    """Build a trial's data from its single plots.

    Args:
        layout: Where each point lies.
        values: The value of each plot.
        point: The point of each plot.
        block: The block of each plot, if the design has complete blocks.
    """
    # One order makes the sums and the random splits the same for any order of the rows.
    order = np.lexsort((values if block is None else block, layout.cell[point]))
    values = values[order]
    point = point[order]
    cell = layout.cell[point]
    raw_cells = summarise_replicate_rows(values, point, len(layout.cell))
    if block is None:
        return tabulate_cells(layout, raw_cells, AdjustedPlots(values, cell, None))

    blocks = _fit_blocks(layout, values, point, block[order])
    adjusted = values - blocks.effects[layout.environment[point], blocks.of_plot]
    adjusted_cells = summarise_replicate_rows(adjusted, point, len(layout.cell))
    data = tabulate_cells(layout, adjusted_cells, AdjustedPlots(adjusted, cell, blocks))
    return replace(
        data,
        # Cross-validation predicts plots with their blocks' effects, so it needs the raw variances.
        variances=layout.to_table(raw_cells.variance),
        error=Squares(data.error.ss, data.error.df - blocks.squares.df),
    )


def _fit_blocks(layout: Layout, values: Floats, point: Codes, block: Codes) -> FittedBlocks:
    """Fit genotype + block in each environment, so that a lost plot does not bias its cell."""
    environment = layout.environment[point]
    ends = np.bincount(environment).cumsum()
    plots_by_environment = np.split(np.argsort(environment, kind="stable"), ends[:-1])

    of_plot = np.empty(len(values), np.intp)
    effects = []
    ss = 0.0
    for name, plots in zip(layout.environments, plots_by_environment, strict=True):
        rows, _ = number_values(layout.genotype[point[plots]])
        columns, _ = number_values(block[plots].astype(np.intp))
        table = _tabulate_blocks(name, values[plots], rows, columns)
        fit = fit_main_effects(table)
        of_plot[plots] = columns
        effects.append(fit[0] - fit[0].mean())
        due_to_blocks = fit - np.nanmean(table, axis=1, keepdims=True)
        ss += float((due_to_blocks[rows, columns] ** 2).sum())

    counts = np.array([len(row) for row in effects])
    padded = np.zeros((len(counts), counts.max()))
    for index, row in enumerate(effects):
        padded[index, : len(row)] = row
    return FittedBlocks(of_plot, counts, padded, Squares(ss, int((counts - 1).sum())))


def _tabulate_blocks(environment: str, values: Floats, rows: Codes, columns: Codes) -> Floats:
    """Arrange an environment's plots as genotypes by blocks. Refuse blocks far from complete."""
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    # Plot numbers that were taken for blocks would make a huge table, so count first.
    if len(values) >= (1 - MOST_MISSING) * shape[0] * shape[1]:
        table = np.full(shape, np.nan)
        table[rows, columns] = values
        if find_linked_rows(~np.isnan(table)).all():
            return table
    raise InputError(
        f"the replicates of environment {environment!r} are not complete blocks: few of its "
        "genotypes share one. Give the column of blocks as 'replicate', or drop 'blocks'."
    )
