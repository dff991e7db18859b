"""Cross-validation over replicates: how well each member predicts plots that it did not see."""

from dataclasses import dataclass

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.trials.families import Family, resolution, row_axes
from pytest_msd.trials.imputation import refill
from pytest_msd.trials.measurements import Measurements
from pytest_msd.trials.model import Model

# Splits are taken in batches of about this many cells, which stay in the processor's cache.
BATCH_CELLS = 16_000
# A split's imputed cells only have to settle to well within the error of prediction.
SPLIT_STEPS = 30
SPLIT_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The root mean square prediction differences (RMSPD) of a family."""

    family: str
    splits: int
    rmspd: Floats
    """By number of axes."""
    rmspd_means: float
    best: int
    efficiency: float
    """How many times as many replicates the cell means would need to match the best member.
    NaN if its error is too small to be told from that of the plots held out."""

    @property
    def choice(self) -> int | None:
        """The best member, or None if the cell means beat it.

        They can where missing cells put the last members out of reach.
        """
        return None if self.rmspd_means < self.rmspd[self.best] else self.best


class Splitter:
    """Holds out one replicate of each cell, or one whole block of each environment.

    A cell with a single plot is always fitted and never predicted.
    """

    def __init__(self, data: Measurements) -> None:
        if data.plots is None or data.error.df < 1:
            raise InputError(
                "cross-validation holds out replicates, so it needs two or more plots in a cell. "
                "Give each plot's value, with 'replicate'. For means with 'sd' and 'count', "
                "use the FR test instead."
            )
        self._shape, self._blocks = data.layout.shape, data.plots.blocks
        self._counts = np.nan_to_num(data.counts).ravel()
        self._first = (self._counts.cumsum() - self._counts).astype(np.intp)
        self.predicted: Mask = (self._counts > 1).reshape(self._shape)
        # No fit depends on the grand mean, and sums of squares are more exact without it.
        centre = np.nanmean(data.means)
        self._means = np.nan_to_num(data.means - centre).ravel()
        cell, values = data.plots.cell, data.plots.values - centre
        others = self._counts[cell] - 1
        self._held = np.where(others > 0, values, np.nan)
        self._rest = self._means[cell] + (self._means[cell] - values) / np.maximum(others, 1)
        if self._blocks:
            # A block that lacks a cell's plot leaves the cell's mean as it is.
            shape = (len(self._means), self._blocks.effects.shape[1])
            held, rest = np.full(shape, np.nan), np.repeat(self._means[:, None], shape[1], axis=1)
            held[cell, self._blocks.of_plot] = self._held
            rest[cell, self._blocks.of_plot] = self._rest
            effects = np.tile(self._blocks.effects, (self._shape[0], 1))
            kept = np.tile(np.maximum(self._blocks.counts - 1, 1), self._shape[0])[:, None]
            self._held, self._rest = (held + effects).ravel(), (rest - effects / kept).ravel()
            self._first = np.arange(shape[0]) * shape[1]

    def draw(self, random: np.random.Generator, splits: int) -> tuple[Floats, Floats]:
        """Return stacks of the means of the plots kept, and of the plots held out (or NaN)."""
        if self._blocks:
            chosen = random.random((splits, self._shape[1])) * self._blocks.counts
            chosen = np.tile(chosen, self._shape[0])
        else:
            chosen = random.random((splits, len(self._counts))) * self._counts
        plots = (self._first + chosen.astype(np.intp)).reshape(splits, *self._shape)
        # An empty cell points at the next cell's plot, or past the last.
        rest, held = self._rest.take(plots, mode="clip"), self._held.take(plots, mode="clip")
        held[:, ~self.predicted] = np.nan
        return rest, held


def enough_splits(data: Measurements) -> int:
    """Return a quick number of splits. Each predicts every cell, so large tables need few."""
    # With missing cells a split takes dozens of decompositions instead of one.
    predictions = 20_000 if data.missing else 500_000
    return min(1000, max(30, predictions // data.means.size))


def cross_validate(model: Model, splits: int, seed: int) -> Accuracy:
    """Pool each member's prediction errors over random splits."""
    data = model.data
    splitter, random = Splitter(data), np.random.default_rng(seed)
    batch = max(1, BATCH_CELLS // data.means.size)
    squares, of_means, predictions = np.zeros(model.most_axes + 1), 0.0, 0
    for done in range(0, splits, batch):
        rest, held = splitter.draw(random, min(batch, splits - done))
        unused = np.isnan(held)
        predictions += held.size - int(np.count_nonzero(unused))
        of_means += _sum_of_squares(held - rest, unused)
        if data.missing:
            squares += _imputed_errors(model, rest, held, unused)
        else:
            squares += prediction_errors(model.family, rest, held)
    if not predictions:
        raise InputError(f"none of the {splits} splits held out a replicate. Use more splits.")
    rmspd = np.sqrt(np.maximum(squares, 0) / predictions)
    # Members that differ only by rounding are equally good, and the simplest of them wins.
    slack = 1e-7 * rmspd[0] + resolution(data.means)
    best = int(np.argmax(rmspd <= rmspd.min() + slack))
    variances, counts = data.variances[splitter.predicted], data.counts[splitter.predicted]
    model_error = rmspd[best] ** 2 - variances.mean()
    efficiency = (
        (variances / (counts - 1)).mean() / model_error if model_error > slack**2 else np.nan
    )
    rmspd_means = np.sqrt(of_means / predictions)
    if abs(rmspd_means - rmspd[best]) <= slack:
        rmspd_means = rmspd[best]
    return Accuracy(model.family.name, splits, rmspd, float(rmspd_means), best, float(efficiency))


def prediction_errors(family: Family, rest: Floats, held: Floats) -> Floats:
    """Return each member's sum of squared errors, from one decomposition of each complete table."""
    rank = family.rank((rest.shape[1], rest.shape[2]))
    base = family.base(rest)
    residuals, targets = rest - base, held - base
    if rest.shape[1] > rest.shape[2]:
        residuals, targets = residuals.mT, targets.mT
    unused = np.isnan(targets)
    before = _sum_of_squares(targets, unused)
    vectors = row_axes(residuals)[:, :rank]
    terms = vectors @ residuals
    # The axes are orthogonal, so each changes the error by its own amount, and no fitted table
    # has to be formed.
    changes = np.einsum("ske,ske->k", terms, terms - 2 * (vectors @ targets))
    errors: Floats = before + np.concatenate([[0.0], changes.cumsum()])
    if unused.any():
        # Cells with nothing held out have counted as targets of zero. Take them out again.
        split, row, column = unused.nonzero()
        fits = np.zeros(len(split))
        for axis in range(rank):
            fits += vectors[split, axis, row] * terms[split, axis, column]
            errors[axis + 1] -= fits @ fits
    return errors


def _imputed_errors(model: Model, rest: Floats, held: Floats, unused: Mask) -> list[float]:
    """Impute each split afresh: values imputed from all the plots would favour more axes."""
    data = model.data
    missing = ~data.layout.present
    rest[:, missing] = (model.fitted(0) - np.nanmean(data.means))[missing]
    tolerance = SPLIT_TOLERANCE * np.sqrt(data.error.ms)
    errors = []
    for axes in range(model.most_axes + 1):
        fits, _ = refill(rest, missing, model.family, axes, tolerance, SPLIT_STEPS)
        errors.append(_sum_of_squares(held - fits, unused))
    return errors


def _sum_of_squares(differences: Floats, unused: Mask) -> float:
    """Set the unused differences to zero, in place, and return the sum of squares."""
    differences[unused] = 0.0
    return float(np.einsum("sge,sge->", differences, differences))
