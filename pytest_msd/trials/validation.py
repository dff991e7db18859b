"""Cross-validation over replicates: how well each member predicts plots that it did not see."""

from dataclasses import dataclass

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.table import Codes, Floats, Mask
from pytest_msd.trials.data import FittedBlocks, TrialData
from pytest_msd.trials.families import Family, estimate_rounding, find_left_vectors
from pytest_msd.trials.imputation import refill
from pytest_msd.trials.model import FamilyModel

# Splits are taken in batches of about this many cells, which stay in the processor's cache.
_BATCH_CELLS = 16_000
# A split's imputed cells only have to settle to well within the error of prediction.
_SPLIT_STEPS = 30
_SPLIT_TOLERANCE = 0.01
# Members whose RMSPDs differ by less than this share of the first member's are equally good.
_EQUAL_RMSPD = 1e-7

_FEWEST_SPLITS = 30
_MOST_SPLITS = 1000
_QUICK_PREDICTIONS = 500_000
# With missing cells a split takes dozens of decompositions instead of one.
_QUICK_IMPUTED_PREDICTIONS = 20_000


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The root mean square prediction differences (RMSPD) of a family.

    Attributes:
        family: "AMMI", "GGE" or "PCA".
        splits: How many random splits of the replicates were pooled.
        rmspd: Each member's RMSPD, by its number of axes.
        rmspd_means: The RMSPD of the cell means.
        best: The number of axes with the lowest RMSPD.
        efficiency: How many times as many replicates the cell means would need to match the best
            member. NaN if its error is too small to be told from that of the plots held out.
    """

    family: str
    splits: int
    rmspd: Floats
    rmspd_means: float
    best: int
    efficiency: float

    @property
    def choice(self) -> int | None:
        """The best member, or None if the cell means beat it.

        They can where missing cells put the last members out of reach.
        """
        return None if self.rmspd_means < self.rmspd[self.best] else self.best


class PlotSplitter:
    """Holds out one replicate of each cell, or one whole block of each environment.

    Each cell has a few options for what to hold out. What each option leaves is worked out
    beforehand, so that a split only has to look it up. A cell with a single plot is always fitted
    and never predicted.
    """

    def __init__(self, data: TrialData) -> None:
        if data.plots is None or data.error.df < 1:
            raise InputError(
                "cross-validation holds out replicates, so it needs two or more plots in a cell. "
                "Give each plot's value, with 'replicate'. For means with 'sd' and 'count', "
                "use the FR test instead."
            )
        self._shape = data.layout.shape
        self._blocks = data.blocks
        self._counts = np.nan_to_num(data.counts).ravel()
        self.predicted: Mask = (self._counts > 1).reshape(self._shape)

        # No fit depends on the grand mean, and sums of squares are more exact without it.
        grand_mean = np.nanmean(data.means)
        means = np.nan_to_num(data.means - grand_mean).ravel()
        values = data.plots.values - grand_mean
        cell = data.plots.cell
        other_plots = self._counts[cell] - 1

        # For each option: the value that is held out, and the mean of the cell's other plots.
        self._held = np.where(other_plots > 0, values, np.nan)
        self._rest = means[cell] + (means[cell] - values) / np.maximum(other_plots, 1)
        self._first_option = (self._counts.cumsum() - self._counts).astype(np.intp)
        if self._blocks is not None:
            self._arrange_by_block(self._blocks, cell, means)

    def _arrange_by_block(self, blocks: FittedBlocks, cell: Codes, means: Floats) -> None:
        """Give every cell an option for each block, and put the blocks' effects back in."""
        cells = len(means)
        most_blocks = blocks.effects.shape[1]
        # A block that lacks a cell's plot leaves the cell's mean as it is.
        held = np.full((cells, most_blocks), np.nan)
        rest = np.repeat(means[:, None], most_blocks, axis=1)
        held[cell, blocks.of_plot] = self._held
        rest[cell, blocks.of_plot] = self._rest

        genotypes = self._shape[0]
        effects = np.tile(blocks.effects, (genotypes, 1))
        other_blocks = np.tile(np.maximum(blocks.counts - 1, 1), genotypes)[:, None]
        self._held = (held + effects).ravel()
        # An environment's effects sum to zero, so the other blocks share the opposite of this one.
        self._rest = (rest - effects / other_blocks).ravel()
        self._first_option = np.arange(cells) * most_blocks

    def draw(self, random: np.random.Generator, splits: int) -> tuple[Floats, Floats]:
        """Return two stacks of tables: the means of the plots kept, and the plots held out.

        The second has NaN where nothing is held out.
        """
        genotypes, environments = self._shape
        if self._blocks is None:
            chosen = random.random((splits, len(self._counts))) * self._counts
        else:
            by_environment = random.random((splits, environments)) * self._blocks.counts
            chosen = np.tile(by_environment, genotypes)
        options = (self._first_option + chosen.astype(np.intp)).reshape(splits, *self._shape)
        # An empty cell points at the next cell's plot, or past the last.
        rest = self._rest.take(options, mode="clip")
        held = self._held.take(options, mode="clip")
        held[:, ~self.predicted] = np.nan
        return rest, held


def enough_splits(data: TrialData) -> int:
    """Return a quick number of splits. Each predicts every cell, so large tables need few."""
    predictions = _QUICK_IMPUTED_PREDICTIONS if data.missing else _QUICK_PREDICTIONS
    return min(_MOST_SPLITS, max(_FEWEST_SPLITS, predictions // data.means.size))


def cross_validate(model: FamilyModel, splits: int, seed: int) -> Accuracy:
    """Find the member that best predicts the plots held out, over random splits."""
    data = model.data
    splitter = PlotSplitter(data)
    rmspd, rmspd_means = _pool_errors(model, splitter, splits, seed)

    # Members that differ only by rounding are equally good, and the simplest of them wins.
    slack = _EQUAL_RMSPD * rmspd[0] + estimate_rounding(data.means)
    best = int(np.argmax(rmspd <= rmspd.min() + slack))
    if abs(rmspd_means - rmspd[best]) <= slack:
        rmspd_means = float(rmspd[best])

    # A squared prediction difference is the fit's own error plus that of the plot held out.
    variances = data.variances[splitter.predicted]
    error_of_member = rmspd[best] ** 2 - variances.mean()
    error_of_means = (variances / (data.counts[splitter.predicted] - 1)).mean()
    efficiency = error_of_means / error_of_member if error_of_member > slack**2 else np.nan
    return Accuracy(model.family.name, splits, rmspd, rmspd_means, best, float(efficiency))


def _pool_errors(
    model: FamilyModel, splitter: PlotSplitter, splits: int, seed: int
) -> tuple[Floats, float]:
    """Return the RMSPD of each member, and that of the cell means."""
    random = np.random.default_rng(seed)
    batch = max(1, _BATCH_CELLS // model.data.means.size)
    squares_of_members = np.zeros(model.most_axes + 1)
    squares_of_means = 0.0
    predictions = 0
    for done in range(0, splits, batch):
        rest, held = splitter.draw(random, min(batch, splits - done))
        unused = np.isnan(held)
        predictions += held.size - int(np.count_nonzero(unused))
        squares_of_means += _sum_squares(held - rest, unused)
        if model.data.missing:
            squares_of_members += _sum_imputed_errors(model, rest, held, unused)
        else:
            squares_of_members += sum_prediction_errors(model.family, rest, held)
    if not predictions:
        raise InputError(f"none of the {splits} splits held out a replicate. Use more splits.")
    rmspd = np.sqrt(np.maximum(squares_of_members, 0) / predictions)
    return rmspd, float(np.sqrt(squares_of_means / predictions))


def sum_prediction_errors(family: Family, rest: Floats, held: Floats) -> Floats:
    """Return each member's sum of squared errors, from one decomposition of each table.

    Args:
        family: The family whose members predict.
        rest: A stack of complete tables to fit.
        held: A stack of the values to predict, with NaN where there is none.
    """
    _, rows, columns = rest.shape
    rank = family.rank((rows, columns))
    base = family.fit_base(rest)
    residuals = rest - base
    targets = held - base
    if rows > columns:
        residuals = residuals.mT
        targets = targets.mT
    unused = np.isnan(targets)
    # This also turns the unused targets into zeros.
    error_of_base = _sum_squares(targets, unused)

    vectors = find_left_vectors(residuals)[:, :rank]
    loadings = vectors @ residuals
    # The axes are orthogonal, so each changes the error by its own amount, and no fitted table
    # has to be formed. The subscripts stand for the split, the axis and the column.
    changes = np.einsum("sac,sac->a", loadings, loadings - 2 * (vectors @ targets))
    errors: Floats = error_of_base + np.concatenate([[0.0], changes.cumsum()])
    if unused.any():
        # Cells with nothing held out have counted as targets of zero. Take them out again.
        split, row, column = unused.nonzero()
        fits = np.zeros(len(split))
        for axis in range(rank):
            fits += vectors[split, axis, row] * loadings[split, axis, column]
            errors[axis + 1] -= fits @ fits
    return errors


def _sum_imputed_errors(
    model: FamilyModel, rest: Floats, held: Floats, unused: Mask
) -> list[float]:
    """Return each member's sum of squared errors, for a trial with missing cells.

    Each split is imputed afresh, since values imputed from all the plots would favour more axes.
    """
    data = model.data
    missing = ~data.layout.present
    first_guess = model.fitted(0) - np.nanmean(data.means)
    rest[:, missing] = first_guess[missing]
    tolerance = _SPLIT_TOLERANCE * np.sqrt(data.error.ms)
    errors = []
    for axes in range(model.most_axes + 1):
        fits, _ = refill(rest, missing, model.family, axes, tolerance, _SPLIT_STEPS)
        errors.append(_sum_squares(held - fits, unused))
    return errors


def _sum_squares(differences: Floats, unused: Mask) -> float:
    """Set the unused differences to zero, in place, and return the sum of squares."""
    differences[unused] = 0.0
    return float(np.einsum("sge,sge->", differences, differences))
