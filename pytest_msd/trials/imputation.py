"""Missing cells, by expectation-maximisation: fit, refill them from the fit, and repeat."""

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.trials.additive import fit_main_effects
from pytest_msd.trials.families import Family, estimate_rounding, fit_stack
from pytest_msd.trials.layout import Layout

MOST_STEPS = 1000
# A table has settled once no cell moves by more than this share of its SD.
TOLERANCE = 1e-6
# Each row and column needs a cell for every axis, one for its main effect, and one to spare.
_CELLS_BEYOND_AXES = 2


def refill(
    tables: Floats, missing: Mask, family: Family, axes: int, tolerance: float, steps: int
) -> tuple[Floats, bool]:
    """Refill the missing cells of a stack of tables from one member's fit, in place.

    Args:
        tables: The stack, with a first guess in every missing cell.
        missing: The cells to refill, which are the same in every table.
        family: The family of the member.
        axes: The member's number of axes.
        tolerance: A table has settled when no cell moves by more than this.
        steps: How often to refill at most.

    Returns:
        The last fit of each table, and whether all of them settled.
    """
    fits = np.empty_like(tables)
    unsettled = np.arange(len(tables))
    for _ in range(steps):
        before = tables[unsettled]
        fit = fit_stack(before, family, axes)
        after = np.where(missing, fit, before)
        fits[unsettled] = fit
        tables[unsettled] = after
        largest_move = np.abs(after - before).max(axis=(1, 2))
        unsettled = unsettled[largest_move > tolerance]
        if not len(unsettled):
            return fits, True
    return fits, False


class Imputation:
    """A table as each member of a family completes it. Each starts from the one before it."""

    def __init__(self, layout: Layout, means: Floats, family: Family) -> None:
        self._missing = ~layout.present
        self._family = family
        self._tolerance = max(TOLERANCE * float(np.nanstd(means)), estimate_rounding(means))
        self._first_guess = np.where(layout.present, means, fit_main_effects(means))
        self._fewest_cells, self._sparsest = _find_sparsest(layout)
        self._most_axes = self._fewest_cells - _CELLS_BEYOND_AXES
        self._completed: list[Floats] = []
        self._has_diverged = False

    def can_fit(self, axes: int) -> bool:
        """Tell whether the member with this many axes can be fitted, by trying."""
        if axes > self._most_axes:
            return False
        while len(self._completed) <= axes and not self._has_diverged:
            self._complete_next()
        return axes < len(self._completed)

    def complete(self, axes: int) -> Floats:
        """Return the table with its missing cells as a member imputes them, or say why not."""
        if self.can_fit(axes):
            return self._completed[axes]
        if axes > self._most_axes:
            last_member = self._most_axes
            fault = (
                f"needs {axes + _CELLS_BEYOND_AXES} cells for each genotype and environment, and "
                f"{self._sparsest} has {plural(self._fewest_cells, 'cell')}"
            )
            way_out = "leave that one out"
        else:
            last_member = len(self._completed) - 1
            fault = f"did not converge in {MOST_STEPS} steps"
            way_out = "leave out the genotypes or environments that have the fewest values"
        name = self._family.name
        if last_member >= 0:
            advice = f"Use at most {name}{last_member}, or {way_out}"
        else:
            advice = way_out.capitalize()
        raise InputError(f"imputing the missing cells by {name}{axes} {fault}. {advice}.")

    def _complete_next(self) -> None:
        axes = len(self._completed)
        start = self._completed[-1] if self._completed else self._first_guess
        stack = np.array([start])
        _, settled = refill(stack, self._missing, self._family, axes, self._tolerance, MOST_STEPS)
        if settled:
            self._completed.append(stack[0])
        else:
            self._has_diverged = True


def _find_sparsest(layout: Layout) -> tuple[int, str]:
    """Return the fewest cells that any genotype or environment has, and which one that is."""
    candidates = []
    for name, count in zip(layout.genotypes, layout.present.sum(axis=1), strict=True):
        candidates.append((int(count), f"genotype {name!r}"))
    for name, count in zip(layout.environments, layout.present.sum(axis=0), strict=True):
        candidates.append((int(count), f"environment {name!r}"))
    return min(candidates)
