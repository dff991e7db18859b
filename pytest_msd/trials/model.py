"""One family fitted to one trial: its members, their tests and the analysis of variance."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.table import Floats
from pytest_msd.trials.additive import adjusted_squares
from pytest_msd.trials.families import AMMI, Decomposition, Family, decompose, resolution
from pytest_msd.trials.imputation import Imputation
from pytest_msd.trials.measurements import Measurements, Squares

ALPHA = 0.05
# Each imputed member costs up to a thousand decompositions, and those well past the signal
# seldom converge.
SPARE_AXES = 2


class Source(NamedTuple):
    """One line of an analysis of variance."""

    source: str
    df: int
    ss: float
    ms: float
    f: float
    p: float


class Model:
    """Every member of a family. Sums of squares are on the scale of single plots."""

    def __init__(self, data: Measurements, family: Family) -> None:
        self.data, self.family = data, family
        self.rank = family.rank(data.layout.shape)
        self._imputation = Imputation(data.layout, data.means, family) if data.missing else None
        self._residuals: dict[int, Squares] = {}
        if self._imputation:
            self._imputation.completed(0)

    def name(self, axes: int | None) -> str:
        """Name a member. None is the full model, which is the cell means."""
        return f"{self.family.name}{'F' if axes is None else axes}"

    def reaches(self, axes: int) -> bool:
        """Tell whether a member exists and can be fitted."""
        return self._imputation.reaches(axes) if self._imputation else axes <= self.rank

    def fitted(self, axes: int | None) -> Floats:
        """Return a member's table. That of the cell means keeps its empty cells."""
        if axes is None:
            return self.data.means
        if isinstance(axes, bool) or not isinstance(axes, int | np.integer) or axes < 0:
            raise InputError(f"the number of axes must be a whole number from 0, not {axes!r}.")
        if self._imputation:
            return decompose(self._imputation.completed(axes), self.family).fitted(axes)
        if axes > self.rank:
            rows, columns = self.data.layout.shape
            raise InputError(
                f"{self.name(axes)} has too many axes for {rows} genotypes in {columns} "
                f"environments. Use 0 to {self.rank}."
            )
        return self.data.means if axes == self.rank else self.decomposition.fitted(axes)

    @cached_property
    def completion(self) -> tuple[Floats, str | None]:
        """The one complete table that scores describe, and the member that imputed it, if any."""
        if self._imputation is None:
            return self.data.means, None
        if self.family != AMMI:
            return Model(self.data, AMMI).completion
        axes = self.fr_axes or 0
        return self._imputation.completed(axes), self.name(axes)

    @cached_property
    def decomposition(self) -> Decomposition:
        """The axes of the complete table."""
        return decompose(self.completion[0], self.family)

    @cached_property
    def most_axes(self) -> int:
        """The last member that is tested and cross-validated."""
        if self._imputation is None:
            return self.rank
        wanted = range((self.fr_axes or 0) + SPARE_AXES + 1)
        return max(axes for axes in wanted if self.reaches(axes))

    def residual(self, axes: int) -> Squares:
        """Return what a member leaves unexplained in the measured cells."""
        if axes not in self._residuals:
            if self._imputation:
                ss = np.nansum((self.data.means - self.fitted(axes)) ** 2)
            else:
                ss = (self.decomposition.singular_values[axes:] ** 2).sum()
            df = self.family.residual_df(self.data.layout.shape, axes) - self.data.missing
            self._residuals[axes] = Squares(self.data.replicates * float(ss), max(0, df))
        return self._residuals[axes]

    def gollob(self, axis: int) -> Source:
        """Test one axis, counted from 1, by what it takes from the residual (Gollob's test)."""
        before, after = self.residual(axis - 1), self.residual(axis)
        return self._test(f"PC{axis}", Squares(before.ss - after.ss, before.df - after.df))

    def fr(self, axes: int) -> Source:
        """Test whether a member leaves more than error (Cornelius's FR test)."""
        return self._test(self.name(axes), self.residual(axes))

    @cached_property
    def fr_axes(self) -> int | None:
        """The first member that the FR test accepts, or else the last that can be fitted."""
        if self.data.error.df < 1:
            return None
        axes = 0
        while self.fr(axes).p < ALPHA and self.reaches(axes + 1):
            axes += 1
        return axes

    @property
    def fr_choice(self) -> int | None:
        """The member that the FR test accepts, or None if it leaves only the cell means."""
        axes = self.fr_axes
        return None if axes is None or self.fr(axes).p < ALPHA else axes

    @property
    def gollob_axes(self) -> int | None:
        """The number of leading axes that Gollob's test finds significant."""
        if self.data.error.df < 1:
            return None
        axes = 0
        while axes < self.most_axes and self.gollob(axes + 1).p < ALPHA:
            axes += 1
        return axes

    @cached_property
    def anova(self) -> dict[str, Source]:
        """The sources of variation, which are the same for every family."""
        return {line.source: line for line in self._sources()}

    @property
    def interaction_noise(self) -> float:
        """The part of the interaction's sum of squares that error alone would give."""
        interaction = self.anova["interaction"]
        return float(np.minimum(interaction.ss, interaction.df * self.data.error.ms))

    def _sources(self) -> Iterator[Source]:
        data = self.data
        rows, columns = data.layout.shape
        genotype, environment, interaction = (
            data.replicates * ss for ss in adjusted_squares(data.means)
        )
        blocks = data.plots.blocks.squares if data.plots and data.plots.blocks else None
        # Blocks lie within environments, so they are the error of a difference between those.
        yield self._test("environment", Squares(environment, columns - 1), blocks)
        if blocks:
            yield self._test("block", blocks)
        yield self._test("genotype", Squares(genotype, rows - 1))
        df = AMMI.residual_df(data.layout.shape, 0) - data.missing
        yield self._test("interaction", Squares(interaction, df))
        if data.error.df > 0:
            yield Source("error", data.error.df, data.error.ss, data.error.ms, np.nan, np.nan)

    @cached_property
    def _rounding(self) -> float:
        return resolution(self.data.means) ** 2

    def _test(self, source: str, squares: Squares, error: Squares | None = None) -> Source:
        from scipy.special import fdtrc

        error = error or self.data.error
        if squares.ss <= self._rounding:
            squares = Squares(0.0, squares.df)
        with np.errstate(divide="ignore", invalid="ignore"):
            f = float(np.divide(squares.ms, 0.0 if error.ms <= self._rounding else error.ms))
        p = float(fdtrc(squares.df, error.df, f))
        return Source(source, squares.df, squares.ss, squares.ms, f, p)
