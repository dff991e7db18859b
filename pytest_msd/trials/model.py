"""One family fitted to one trial: its members, their tests and the analysis of variance."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.table import Floats
from pytest_msd.trials.additive import split_squares
from pytest_msd.trials.data import Squares, TrialData
from pytest_msd.trials.families import AMMI, Decomposition, Family, decompose, estimate_rounding
from pytest_msd.trials.imputation import Imputation

ALPHA = 0.05
# How far past the FR test's choice an incomplete table is fitted. Each imputed member costs up to
# a thousand decompositions, and those well past the signal seldom converge.
SPARE_AXES = 2


class AnovaLine(NamedTuple):
    """One line of an analysis of variance."""

    source: str
    df: int
    ss: float
    ms: float
    f: float
    p: float


class CompletedTable(NamedTuple):
    """The cell means with no cell missing."""

    table: Floats
    imputed_by: str | None
    """The member that filled in the missing cells, if there were any."""


class FamilyModel:
    """Every member of a family. Sums of squares are on the scale of single plots."""

    def __init__(self, data: TrialData, family: Family) -> None:
        self.data = data
        self.family = family
        self.rank = family.rank(data.layout.shape)
        self._residuals: dict[int, Squares] = {}
        self._imputation: Imputation | None = None
        if data.missing:
            self._imputation = Imputation(data.layout, data.means, family)
            # Refuse at once a table that not even the simplest member can complete.
            self._imputation.complete(0)

    def name_member(self, axes: int | None) -> str:
        """Return a name such as 'AMMI2'. None is the full model, which is the cell means."""
        return f"{self.family.name}{'F' if axes is None else axes}"

    def can_fit(self, axes: int) -> bool:
        """Tell whether a member exists and can be fitted."""
        if self._imputation is not None:
            return self._imputation.can_fit(axes)
        return axes <= self.rank

    def fitted(self, axes: int | None) -> Floats:
        """Return a member's table. That of the cell means keeps its empty cells."""
        if axes is None:
            return self.data.means
        if isinstance(axes, bool) or not isinstance(axes, int | np.integer) or axes < 0:
            raise InputError(f"the number of axes must be a whole number from 0, not {axes!r}.")
        if self._imputation is not None:
            return decompose(self._imputation.complete(axes), self.family).fitted(axes)
        if axes > self.rank:
            rows, columns = self.data.layout.shape
            raise InputError(
                f"{self.name_member(axes)} has too many axes for {rows} genotypes in {columns} "
                f"environments. Use 0 to {self.rank}."
            )
        if axes == self.rank:
            return self.data.means
        return self.decomposition.fitted(axes)

    @cached_property
    def completed(self) -> CompletedTable:
        """The one complete table that the scores of every family describe."""
        if self._imputation is None:
            return CompletedTable(self.data.means, None)
        if self.family != AMMI:
            return FamilyModel(self.data, AMMI).completed
        axes = self.fr_axes or 0
        return CompletedTable(self._imputation.complete(axes), self.name_member(axes))

    @cached_property
    def decomposition(self) -> Decomposition:
        """The axes of the complete table."""
        return decompose(self.completed.table, self.family)

    @cached_property
    def most_axes(self) -> int:
        """The last member that is tested and cross-validated."""
        if self._imputation is None:
            return self.rank
        last_wanted = (self.fr_axes or 0) + SPARE_AXES
        return max(axes for axes in range(last_wanted + 1) if self.can_fit(axes))

    @property
    def gollob_tests(self) -> list[AnovaLine]:
        """Gollob's test of each axis."""
        return [self._test_axis(axis) for axis in range(1, self.most_axes + 1)]

    @property
    def fr_tests(self) -> list[AnovaLine]:
        """The FR test of each member that leaves a residual."""
        return [self._test_residual(axes) for axes in range(min(self.most_axes + 1, self.rank))]

    def _test_axis(self, axis: int) -> AnovaLine:
        """Test one axis, counted from 1, by what it takes from the residual (Gollob's test)."""
        before = self._measure_residual(axis - 1)
        after = self._measure_residual(axis)
        return self._test_squares(f"PC{axis}", Squares(before.ss - after.ss, before.df - after.df))

    def _test_residual(self, axes: int) -> AnovaLine:
        """Test whether a member leaves more than error (Cornelius's FR test)."""
        return self._test_squares(self.name_member(axes), self._measure_residual(axes))

    @cached_property
    def fr_axes(self) -> int | None:
        """The first member that the FR test accepts, or else the last that can be fitted."""
        if self.data.error.df < 1:
            return None
        axes = 0
        while self._test_residual(axes).p < ALPHA and self.can_fit(axes + 1):
            axes += 1
        return axes

    @property
    def fr_choice(self) -> int | None:
        """The member that the FR test accepts, or None if it leaves only the cell means."""
        if self.fr_axes is None or self._test_residual(self.fr_axes).p < ALPHA:
            return None
        return self.fr_axes

    @property
    def gollob_axes(self) -> int | None:
        """The number of leading axes that Gollob's test finds significant."""
        if self.data.error.df < 1:
            return None
        axes = 0
        while axes < self.most_axes and self._test_axis(axes + 1).p < ALPHA:
            axes += 1
        return axes

    @cached_property
    def anova(self) -> dict[str, AnovaLine]:
        """The sources of variation by name, which are the same for every family."""
        data = self.data
        rows, columns = data.layout.shape
        of_means = split_squares(data.means)
        environment = Squares(data.replicates * of_means.environment, columns - 1)
        genotype = Squares(data.replicates * of_means.genotype, rows - 1)
        interaction_df = AMMI.residual_df(data.layout.shape, 0) - data.missing
        interaction = Squares(data.replicates * of_means.interaction, interaction_df)

        if data.blocks is None:
            lines = [self._test_squares("environment", environment)]
        else:
            # Blocks lie within environments, so they are the error of a difference between those.
            lines = [
                self._test_squares("environment", environment, error=data.blocks.squares),
                self._test_squares("block", data.blocks.squares),
            ]
        lines.append(self._test_squares("genotype", genotype))
        lines.append(self._test_squares("interaction", interaction))
        error = data.error
        if error.df > 0:
            lines.append(AnovaLine("error", error.df, error.ss, error.ms, np.nan, np.nan))
        return {line.source: line for line in lines}

    @property
    def interaction_noise(self) -> float:
        """The part of the interaction's sum of squares that error alone would give."""
        interaction = self.anova["interaction"]
        return float(np.minimum(interaction.ss, interaction.df * self.data.error.ms))

    @property
    def interaction_signal(self) -> float:
        """The rest of the interaction's sum of squares."""
        return self.anova["interaction"].ss - self.interaction_noise

    def split_axes(self) -> Floats:
        """Return, as three rows, the G, E and GE sums of squares that each axis captures."""
        return self.data.replicates * self.decomposition.split_axes()

    def _measure_residual(self, axes: int) -> Squares:
        """Return what a member leaves unexplained in the measured cells."""
        if axes not in self._residuals:
            if self._imputation is None:
                ss = (self.decomposition.singular_values[axes:] ** 2).sum()
            else:
                ss = np.nansum((self.data.means - self.fitted(axes)) ** 2)
            df = self.family.residual_df(self.data.layout.shape, axes) - self.data.missing
            self._residuals[axes] = Squares(self.data.replicates * float(ss), max(0, df))
        return self._residuals[axes]

    @cached_property
    def _squared_rounding(self) -> float:
        return estimate_rounding(self.data.means) ** 2

    def _test_squares(
        self, source: str, squares: Squares, error: Squares | None = None
    ) -> AnovaLine:
        """Make an F-test against `error`, which by default is that between the replicates."""
        from scipy.special import fdtrc

        if error is None:
            error = self.data.error
        # Rounding counts as zero, or else one rounding error would be tested against another.
        if squares.ss <= self._squared_rounding:
            squares = Squares(0.0, squares.df)
        error_ms = 0.0 if error.ms <= self._squared_rounding else error.ms
        with np.errstate(divide="ignore", invalid="ignore"):
            f = float(np.divide(squares.ms, error_ms))
        p = float(fdtrc(squares.df, error.df, f))
        return AnovaLine(source, squares.df, squares.ss, squares.ms, f, p)
