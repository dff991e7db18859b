"""Where each point of a trial lies in its table of genotypes by environments."""

import numpy as np

from pytest_msd.errors import InputError, listing, plural
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.trials.additive import linked_rows

MOST_CELLS = 2_000_000


class Layout:
    """Each point's genotype and environment, as positions in sorted lists of names.

    Names that no point uses are left out.
    """

    def __init__(
        self, genotype: Codes, environment: Codes, genotypes: list[str], environments: list[str]
    ) -> None:
        self.genotype, rows = number_values(np.asarray(genotype, np.intp))
        self.environment, columns = number_values(np.asarray(environment, np.intp))
        self.genotypes: list[str] = [genotypes[row] for row in rows]
        self.environments: list[str] = [environments[column] for column in columns]
        self.shape = (len(rows), len(columns))
        self._check_size()
        self.cell = self.genotype * len(columns) + self.environment
        points = np.bincount(self.cell, minlength=len(rows) * len(columns)).reshape(self.shape)
        self.present = points > 0
        self._check_one_point_a_cell(points)
        self._check_connected()

    def table(self, values: Floats) -> Floats:
        """Arrange one value for each point as a table."""
        table = np.full(self.shape, np.nan)
        table[self.genotype, self.environment] = values
        return table

    def points(self, table: Floats) -> Floats:
        """Return a table's value at each point."""
        return table[self.genotype, self.environment]

    def _check_size(self) -> None:
        rows, columns = self.shape
        if rows < 2:
            found = f"only {self.genotypes[0]!r}" if rows else "none"
            raise InputError(
                f"a trial compares at least two genotypes, and this one has {found}. "
                "Check the column given as 'genotype', or include more of them."
            )
        if rows * columns > MOST_CELLS:
            raise InputError(
                f"{rows:,} genotypes in {columns:,} environments make more than {MOST_CELLS:,} "
                "cells. Check the columns given for the two, or analyse the trial in parts."
            )

    def _check_one_point_a_cell(self, points: Codes) -> None:
        if points.max() > 1:
            row, column = np.argwhere(points > 1)[0]
            raise InputError(
                f"genotype {self.genotypes[row]!r} has {points[row, column]} points in environment "
                f"{self.environments[column]!r}, and a trial takes one. Add the key that tells "
                "them apart to 'environment', or narrow the case with 'where'."
            )

    def _check_connected(self) -> None:
        linked = linked_rows(self.present)
        if not linked.all():
            names = np.array(self.genotypes, object)
            raise InputError(
                f"the trial is disconnected: no environment links {listing(names[linked], 3)} with "
                f"the other {plural(int((~linked).sum()), 'genotype')} "
                f"({listing(names[~linked], 3)}), so they cannot be compared. Analyse each part "
                "on its own, or add a genotype that was grown in both."
            )
