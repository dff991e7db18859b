"""A trial's measurements: the cell means, the error between replicates, and the plots."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.stats.replicates import Replicates, summarise_replicate_rows
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.trials.additive import additive_fit, linked_rows
from pytest_msd.trials.layout import Layout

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


class Blocks(NamedTuple):
    """Complete random blocks, numbered from 0 within each environment."""

    of_plot: Codes
    counts: Codes
    """How many each environment has."""
    effects: Floats
    """Environments by blocks. Those of one environment sum to zero."""
    squares: Squares


class Plots(NamedTuple):
    """Every replicate, less its block's effect, sorted by cell and then by block or value."""

    values: Floats
    cell: Codes
    blocks: Blocks | None


@dataclass(frozen=True)
class Measurements:
    """All that an analysis needs. The three tables have NaN in their empty cells."""

    layout: Layout
    means: Floats
    variances: Floats
    counts: Floats
    error: Squares
    plots: Plots | None = None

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


def from_cells(layout: Layout, cells: Replicates, plots: Plots | None = None) -> Measurements:
    """Take a mean, variance and count for each point."""
    df = np.where(np.isnan(cells.variance), 0, cells.count - 1)
    error = Squares(float(np.nansum(layout.table(df * cells.variance))), int(df.sum()))
    means, variances = layout.table(cells.mean), layout.table(cells.variance)
    counts = layout.table(cells.count.astype(np.float64))
    return Measurements(layout, means, variances, counts, error, plots)


def from_plots(layout: Layout, values: Floats, point: Codes, block: Codes | None) -> Measurements:
    """Take each replicate with its point, and its block if the design has complete blocks."""
    # One order makes the sums and the random splits the same for any order of the rows.
    order = np.lexsort((values if block is None else block, layout.cell[point]))
    values, point = values[order], point[order]
    cells = summarise_replicate_rows(values, point, len(layout.cell))
    if block is None:
        return from_cells(layout, cells, Plots(values, layout.cell[point], None))
    environment = layout.environment[point]
    blocks = _fit_blocks(layout, values, point, block[order])
    values = values - blocks.effects[environment, blocks.of_plot]
    adjusted = from_cells(layout, summarise_replicate_rows(values, point, len(layout.cell)))
    error = Squares(adjusted.error.ss, adjusted.error.df - blocks.squares.df)
    plots = Plots(values, layout.cell[point], blocks)
    variances = layout.table(cells.variance)
    return Measurements(layout, adjusted.means, variances, adjusted.counts, error, plots)


def _fit_blocks(layout: Layout, values: Floats, point: Codes, block: Codes) -> Blocks:
    """Fit genotype + block in each environment, so that a lost plot does not bias its cell."""
    environment = layout.environment[point]
    order = np.argsort(environment, kind="stable")
    of_plot, effects, ss = np.empty(len(values), np.intp), [], 0.0
    for name, plots in zip(
        layout.environments, np.split(order, np.bincount(environment).cumsum()[:-1]), strict=True
    ):
        rows, genotypes = number_values(layout.genotype[point[plots]])
        of_plot[plots], names = number_values(block[plots].astype(np.intp))
        if len(plots) < (1 - MOST_MISSING) * len(genotypes) * len(names):
            raise _not_blocks(name)
        table = np.full((len(genotypes), len(names)), np.nan)
        table[rows, of_plot[plots]] = values[plots]
        if not linked_rows(~np.isnan(table)).all():
            raise _not_blocks(name)
        fit = additive_fit(table)
        effects.append(fit[0] - fit[0].mean())
        ss += float(((fit - np.nanmean(table, axis=1)[:, None])[rows, of_plot[plots]] ** 2).sum())
    counts = np.array([len(row) for row in effects])
    padded = np.zeros((len(counts), counts.max()))
    padded[np.arange(counts.max()) < counts[:, None]] = np.concatenate(effects)
    return Blocks(of_plot, counts, padded, Squares(ss, int((counts - 1).sum())))


def _not_blocks(environment: str) -> InputError:
    return InputError(
        f"the replicates of environment {environment!r} are not complete blocks: few of its "
        "genotypes share one. Give the column of blocks as 'replicate', or drop 'blocks'."
    )
