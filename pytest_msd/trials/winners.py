"""Which genotype won where, and what it costs to believe one table when another is true."""

from typing import NamedTuple, TypeVar

import numpy as np

from pytest_msd.tables.table import Floats, Mask
from pytest_msd.trials.families import resolution

T = TypeVar("T")


class Choice(NamedTuple):
    """The winners of one table, judged by another. Ties count as a draw of lots."""

    chosen: Mask
    best: Mask
    losses: Floats
    """For each environment, its best value less that of the chosen genotype."""
    wrong: Mask
    """The environments where a chosen genotype is not among the best."""
    agreement: float
    yield_loss: float
    """In percent of the sum of the best values."""


def winners(table: Floats) -> Mask:
    """Mark the highest cell of each environment, and any that ties with it."""
    marks: Mask = table >= np.nanmax(table, axis=0) - resolution(table)
    return marks


def named(marks: Mask, names: list[T]) -> list[list[T]]:
    """Return the names of the marked genotypes of each environment."""
    return [[names[row] for row in column.nonzero()[0]] for column in marks.T]


def judge_choice(chooser: Floats, truth: Floats) -> Choice:
    """Compare the winners among the cells that both tables have."""
    absent = np.isnan(chooser) | np.isnan(truth)
    chooser, truth = np.where(absent, np.nan, chooser), np.where(absent, np.nan, truth)
    chosen, best = winners(chooser), winners(truth)
    top, drawn = np.nanmax(truth, axis=0), chosen.sum(axis=0)
    mistaken = chosen & ~best
    losses = np.where(mistaken, top - truth, 0.0).sum(axis=0) / drawn
    # An environment with one genotype offers no choice, and must not flatter the chooser.
    contested = (~absent).sum(axis=0) > 1
    agreement = 1 - (mistaken.sum(axis=0) / drawn)[contested].mean()
    total = top[contested].sum()
    loss = 100 * losses.sum() / total if total > 0 else np.nan
    return Choice(chosen, best, losses, mistaken.sum(axis=0) > 0, float(agreement), float(loss))
