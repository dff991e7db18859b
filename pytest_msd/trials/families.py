"""AMMI, GGE and grand-mean PCA: one decomposition, after three ways of centring."""

from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Floats


class Family(NamedTuple):
    """Which main effects are removed before the singular value decomposition."""

    name: str
    removes_genotypes: bool
    removes_environments: bool

    def base(self, tables: Floats) -> Floats:
        """Return the member with no axes, for one complete table or a stack of them."""
        base: Floats = tables.mean(axis=-2, keepdims=True)
        if not self.removes_environments:
            base = base.mean(axis=-1, keepdims=True)
        if self.removes_genotypes:
            base = base + (tables - base).mean(axis=-1, keepdims=True)
        return base

    def rank(self, shape: tuple[int, int]) -> int:
        """Return the number of axes that reproduces any table of this shape."""
        return min(self._free(shape))

    def residual_df(self, shape: tuple[int, int], axes: int) -> int:
        """Return the degrees of freedom that a member leaves in a complete table."""
        rows, columns = self._free(shape)
        grand_mean = 0 if self.removes_environments else 1
        return max(0, (rows - axes) * (columns - axes) - grand_mean)

    def _free(self, shape: tuple[int, int]) -> tuple[int, int]:
        return shape[0] - self.removes_environments, shape[1] - self.removes_genotypes


AMMI = Family("AMMI", removes_genotypes=True, removes_environments=True)
GGE = Family("GGE", removes_genotypes=False, removes_environments=True)
PCA = Family("PCA", removes_genotypes=False, removes_environments=False)


class Decomposition(NamedTuple):
    """A complete table as a base plus axes."""

    base: Floats
    singular_values: Floats
    genotype_scores: Floats
    """A column for each axis. Both kinds of score carry the root of the singular value."""
    environment_scores: Floats

    def fitted(self, axes: int) -> Floats:
        """Return the table as the first axes describe it."""
        return self.base + self.genotype_scores[:, :axes] @ self.environment_scores[:, :axes].T

    def partition(self) -> Floats:
        """Return, as rows, the G, E and GE sums of squares in each axis's table of products."""
        sides = (self.genotype_scores, self.environment_scores)
        level_g, level_e = (len(scores) * scores.mean(axis=0) ** 2 for scores in sides)
        spread_g, spread_e = (len(scores) * scores.var(axis=0) for scores in sides)
        parts = np.array([spread_g * level_e, level_g * spread_e, spread_g * spread_e])
        # A main effect that was removed beforehand is left with rounding, which is not a share.
        parts[parts < 1e-20 * parts.sum()] = 0.0
        return parts


def resolution(table: Floats) -> float:
    """Return the size below which a difference within a table, or a fit of it, is rounding."""
    return 1e-12 * float(np.nanmax(np.abs(table)))


def decompose(table: Floats, family: Family) -> Decomposition:
    """Decompose a complete table."""
    base = family.base(table)
    rank = family.rank((table.shape[0], table.shape[1]))
    left, values, right = np.linalg.svd(table - base, full_matrices=False)
    left, values, right = left[:, :rank], values[:rank], right[:rank].T
    values = np.where(values > resolution(table), values, 0.0)
    # The sign of an axis is arbitrary, and must not vary with the LAPACK in use. Rounding keeps
    # the first of two equal loadings.
    signs = np.sign(right[np.abs(right).round(9).argmax(axis=0), np.arange(rank)])
    scale = signs * np.sqrt(values)
    return Decomposition(base, values, left * scale, right * scale)


def row_axes(residuals: Floats) -> Floats:
    """Return the left singular vectors of a stack of tables, as rows, with the largest first.

    For tables that are wider than they are tall this is several times faster than an SVD.
    """
    _, vectors = np.linalg.eigh(residuals @ residuals.mT)
    return np.ascontiguousarray(vectors.mT[..., ::-1, :], np.float64)


def fit_stack(tables: Floats, family: Family, axes: int) -> Floats:
    """Return one member's fit of each of a stack of complete tables."""
    base = family.base(tables)
    if axes == 0:
        return np.broadcast_to(base, tables.shape)
    tall = tables.shape[-2] > tables.shape[-1]
    residuals = (tables - base).mT if tall else tables - base
    vectors = row_axes(residuals)[..., :axes, :]
    kept = vectors.mT @ (vectors @ residuals)
    return base + (kept.mT if tall else kept)
