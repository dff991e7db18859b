"""Where each point of a trial lies in its table of genotypes by environments."""

import numpy as np

from pytest_msd.errors import InputError, listing, plural
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.trials.additive import find_linked_rows

MOST_CELLS = 2_000_000


class Layout:
    """The row and the column of each point. It refuses points that do not make a trial.

    It is built from each point's positions in two sorted lists of names. Names that no point uses
    are left out.

    Attributes:
        genotype: Each point's row.
        environment: Each point's column.
        genotypes: The name of each row.
        environments: The name of each column.
        cell: Each point's position in the flattened table.
        present: A table that marks the cells which have a point.
    """

    def __init__(
        self, genotype: Codes, environment: Codes, genotypes: list[str], environments: list[str]
    ) -> None:
        self.genotype, used_genotypes = number_values(np.asarray(genotype, np.intp))
        self.environment, used_environments = number_values(np.asarray(environment, np.intp))
        self.genotypes: list[str] = [genotypes[code] for code in used_genotypes]
        self.environments: list[str] = [environments[code] for code in used_environments]
        rows = len(self.genotypes)
        columns = len(self.environments)
        self.shape = (rows, columns)
        self._check_size()

        self.cell = self.genotype * columns + self.environment
        points_in_cell = np.bincount(self.cell, minlength=rows * columns).reshape(self.shape)
        self.present = points_in_cell > 0
        self._check_one_point_a_cell(points_in_cell)
        self._check_connected()

    def to_table(self, values: Floats) -> Floats:
        """Arrange one value for each point as a table."""
        table = np.full(self.shape, np.nan)
        table[self.genotype, self.environment] = values
        return table

    def to_points(self, table: Floats) -> Floats:
        """Return a table's value at each point."""
        return table[self.genotype, self.environment]

    def _check_size(self) -> None:
        rows, columns = self.shape
        if rows < 2:
            actual = f"only {self.genotypes[0]!r}" if rows else "none"
            raise InputError(
                f"a trial compares at least two genotypes, and this one has {actual}. "
                "Check the column given as 'genotype', or include more of them."
            )
        if rows * columns > MOST_CELLS:
            raise InputError(
                f"{rows:,} genotypes in {columns:,} environments make more than {MOST_CELLS:,} "
                "cells. Check the columns given for the two, or analyse the trial in parts."
            )

    def _check_one_point_a_cell(self, points_in_cell: Codes) -> None:
        if points_in_cell.max() > 1:
            row, column = np.argwhere(points_in_cell > 1)[0]
            raise InputError(
                f"genotype {self.genotypes[row]!r} has {points_in_cell[row, column]} points in "
                f"environment {self.environments[column]!r}, and a trial takes one. Add the key "
                "that tells them apart to 'environment', or narrow the case with 'where'."
            )

    def _check_connected(self) -> None:
        linked = find_linked_rows(self.present)
        if not linked.all():
            names = np.array(self.genotypes, object)
            others = names[~linked]
            raise InputError(
                f"the trial is disconnected: no environment links {listing(names[linked], 3)} with "
                f"the other {plural(len(others), 'genotype')} ({listing(others, 3)}), so they "
                "cannot be compared. Analyse each part on its own, or add a genotype that was "
                "grown in both."
            )
