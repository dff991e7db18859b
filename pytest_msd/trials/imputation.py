"""Missing cells, by expectation-maximisation: fit, refill them from the fit, and repeat."""

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.trials.additive import additive_fit
from pytest_msd.trials.families import Family, fit_stack, resolution
from pytest_msd.trials.layout import Layout

MOST_STEPS = 1000
TOLERANCE = 1e-6


def refill(
    tables: Floats, missing: Mask, family: Family, axes: int, tolerance: float, steps: int
) -> tuple[Floats, bool]:
    """Refill a stack of tables in place. Return their fits, and whether all of them settled."""
    fits = np.empty_like(tables)
    moving = np.arange(len(tables))
    for _ in range(steps):
        before = tables[moving]
        fits[moving] = fit = fit_stack(before, family, axes)
        tables[moving] = after = np.where(missing, fit, before)
        moving = moving[np.abs(after - before).max(axis=(1, 2)) > tolerance]
        if not len(moving):
            break
    return fits, not len(moving)


class Imputation:
    """The completed tables of one family. Each member starts from the one before it."""

    def __init__(self, layout: Layout, means: Floats, family: Family) -> None:
        self._layout, self._family = layout, family
        self._tolerance = max(TOLERANCE * float(np.nanstd(means)), resolution(means))
        self._start = np.where(layout.present, means, additive_fit(means))
        self._tables: list[Floats] = []
        self._stuck = False
        self._fewest, self._sparsest = min(
            (int(count), f"{kind} {name!r}")
            for kind, names, axis in (
                ("genotype", layout.genotypes, 1),
                ("environment", layout.environments, 0),
            )
            for name, count in zip(names, layout.present.sum(axis=axis), strict=True)
        )

    def reaches(self, axes: int) -> bool:
        """Tell whether the member with this many axes can be fitted."""
        if axes + 2 > self._fewest:
            return False
        while len(self._tables) <= axes and not self._stuck:
            stack = np.array([self._tables[-1] if self._tables else self._start])
            missing, step = ~self._layout.present, len(self._tables)
            _, settled = refill(stack, missing, self._family, step, self._tolerance, MOST_STEPS)
            self._stuck = not settled
            if settled:
                self._tables.append(stack[0])
        return axes < len(self._tables)

    def completed(self, axes: int) -> Floats:
        """Return the table with its missing cells as that member imputes them."""
        if self.reaches(axes):
            return self._tables[axes]
        if axes + 2 > self._fewest:
            most = self._fewest - 2
            fault = (
                f"needs {axes + 2} cells for each genotype and environment, and {self._sparsest} "
                f"has {plural(self._fewest, 'cell')}"
            )
            way_out = "leave that one out"
        else:
            most = len(self._tables) - 1
            fault = f"did not converge in {MOST_STEPS} steps"
            way_out = "leave out the genotypes or environments that have the fewest values"
        name = self._family.name
        advice = f"Use at most {name}{most}, or {way_out}" if most >= 0 else way_out.capitalize()
        raise InputError(f"imputing the missing cells by {name}{axes} {fault}. {advice}.")
