"""AMMI, GGE and grand-mean PCA: one decomposition, after three ways of centring."""

from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Floats

# Shares of a table's largest value, and of a sum of squares, below which there is only rounding.
_ROUNDING_OF_VALUES = 1e-12
_ROUNDING_OF_SQUARES = 1e-20


class Family(NamedTuple):
    """Which main effects are removed before the singular value decomposition."""

    name: str
    removes_genotypes: bool
    removes_environments: bool

    def fit_base(self, tables: Floats) -> Floats:
        """Return the member with no axes, for one complete table or a stack of them."""
        base: Floats = tables.mean(axis=-2, keepdims=True)
        if not self.removes_environments:
            base = base.mean(axis=-1, keepdims=True)
        if self.removes_genotypes:
            base = base + (tables - base).mean(axis=-1, keepdims=True)
        return base

    def rank(self, shape: tuple[int, int]) -> int:
        """Return the number of axes that reproduces any table of this shape."""
        return min(self._count_free(shape))

    def residual_df(self, shape: tuple[int, int], axes: int) -> int:
        """Return the degrees of freedom that a member leaves in a complete table."""
        rows, columns = self._count_free(shape)
        df = (rows - axes) * (columns - axes)
        if not self.removes_environments:
            df -= 1  # For the grand mean, which the environment means would include.
        return max(0, df)

    def _count_free(self, shape: tuple[int, int]) -> tuple[int, int]:
        """Return how many rows and columns can still vary freely after centring."""
        rows, columns = shape
        if self.removes_environments:
            rows -= 1
        if self.removes_genotypes:
            columns -= 1
        return rows, columns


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

    def split_axes(self) -> Floats:
        """Return, as three rows, the G, E and GE sums of squares that each axis captures."""
        genotype_level, genotype_spread = _split_scores(self.genotype_scores)
        environment_level, environment_spread = _split_scores(self.environment_scores)
        parts = np.array(
            [
                genotype_spread * environment_level,
                genotype_level * environment_spread,
                genotype_spread * environment_spread,
            ]
        )
        # A main effect that was removed beforehand is left with rounding, which is not a share.
        parts[parts < _ROUNDING_OF_SQUARES * parts.sum()] = 0.0
        return parts


def _split_scores(scores: Floats) -> tuple[Floats, Floats]:
    """Split each axis's sum of squared scores into that of their mean and that about it."""
    return len(scores) * scores.mean(axis=0) ** 2, len(scores) * scores.var(axis=0)


def estimate_rounding(table: Floats) -> float:
    """Return the size below which a difference within a table, or a fit of it, is rounding."""
    return _ROUNDING_OF_VALUES * float(np.nanmax(np.abs(table)))


def decompose(table: Floats, family: Family) -> Decomposition:
    """Decompose a complete table."""
    base = family.fit_base(table)
    rank = family.rank((table.shape[0], table.shape[1]))
    svd = np.linalg.svd(table - base, full_matrices=False)
    genotype_vectors = svd.U[:, :rank]
    environment_vectors = svd.Vh[:rank].T
    singular_values = np.where(svd.S[:rank] > estimate_rounding(table), svd.S[:rank], 0.0)
    # The sign of an axis is arbitrary, and must not vary with the LAPACK in use. So the largest
    # loading is made positive. Rounding picks the first of two that are equal.
    largest = np.abs(environment_vectors).round(9).argmax(axis=0)
    signs = np.sign(environment_vectors[largest, np.arange(rank)])
    scale = signs * np.sqrt(singular_values)
    return Decomposition(
        base, singular_values, genotype_vectors * scale, environment_vectors * scale
    )


def find_left_vectors(residuals: Floats) -> Floats:
    """Return the left singular vectors of a stack of tables, as rows, with the largest first.

    For tables that are wider than they are tall this is several times faster than an SVD.
    """
    _, vectors = np.linalg.eigh(residuals @ residuals.mT)
    return np.ascontiguousarray(vectors.mT[..., ::-1, :], np.float64)


def fit_stack(tables: Floats, family: Family, axes: int) -> Floats:
    """Return one member's fit of each of a stack of complete tables."""
    base = family.fit_base(tables)
    if axes == 0:
        return np.broadcast_to(base, tables.shape)
    residuals = tables - base
    is_tall = tables.shape[-2] > tables.shape[-1]
    if is_tall:
        return base + _keep_first_axes(residuals.mT, axes).mT
    return base + _keep_first_axes(residuals, axes)


def _keep_first_axes(residuals: Floats, axes: int) -> Floats:
    vectors = find_left_vectors(residuals)[..., :axes, :]
    return vectors.mT @ (vectors @ residuals)
