"""The four ways to know the measurements' error, and the one choice among them.

Each way is a class that can test the lack of fit, and estimate the noise for a test of equivalence.
"""

import math
import sys
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.results import FitTest
from pytest_msd.stats.probability import t_tail
from pytest_msd.stats.replicates import Replicates
from pytest_msd.stats.scores import LARGEST
from pytest_msd.tables.table import Array, Floats

Variance = Literal["auto", "equal", "unequal"]

ROUNDING = 4 * sys.float_info.epsilon
"""A difference below this share of a value says nothing about it."""
_BARTLETT_ALPHA = 0.05


class BlockBias(NamedTuple):
    """The model's bias, whose uncertainty comes from the means of the blocks."""

    mean: float
    standard_error: float
    df: int


class NoiseEstimate(NamedTuple):
    """The model's error beside the variance of the measured means, over the usable points."""

    method: Literal["equal", "unequal", "known", "blocks"]
    msd: float
    variance: float
    """The mean, over the points, of the variance of a measured mean."""
    df1: float
    """The degrees of freedom of `msd`."""
    df2: float
    """The degrees of freedom of `variance`: infinite if it is known."""
    left_out: int = 0
    """The number of points whose noise is unknown."""
    bias: BlockBias | None = None
    """Only for blocks, where the other fields describe the errors about their mean."""


@dataclass(frozen=True)
class EqualNoise:
    """Every point, replicated or not, has the one variance that all the replicates estimate."""

    replicates: Replicates
    variances: Floats
    """Of one replicate at each point, or zero where the replicates do not tell."""

    def estimate(self, simulated: Floats) -> NoiseEstimate:
        """Set the model's error beside the pooled variance."""
        pooled, df = self._pool_variances()
        errors = simulated - self.replicates.mean
        return _summarise_noise("equal", errors, pooled / self.replicates.count, df)

    def test_fit(self, simulated: Floats) -> FitTest:
        """Run the F-test of Kobayashi and Salam (2000, Appendix B), extended to unequal counts."""
        from scipy.special import fdtrc

        pooled, df2 = self._pool_variances()
        n = len(simulated)
        errors = simulated - self.replicates.mean
        lack_of_fit_squares = float(np.square(errors, out=errors) @ self.replicates.count)
        f = lack_of_fit_squares / (n * pooled)
        return FitTest(f=f, df1=n, df2=df2, p=float(fdtrc(n, df2, f)), variance="equal")

    def _pool_variances(self) -> tuple[float, int]:
        """Return the pooled variance of one replicate, and its degrees of freedom."""
        df_by_point = self.replicates.count - 1.0
        df = int(df_by_point.sum())
        return float(df_by_point @ self.variances) / df, df


@dataclass(frozen=True)
class UnequalNoise:
    """Each replicated point has its own variance. Points with one replicate are left out."""

    replicates: Replicates
    variances: Floats
    """As for `EqualNoise`."""

    def estimate(self, simulated: Floats) -> NoiseEstimate:
        """Set the model's error beside the variances, with Satterthwaite's degrees of freedom."""
        replicated = self.replicates.count > 1
        count = self.replicates.count[replicated]
        errors = (simulated - self.replicates.mean)[replicated]
        variances_of_means = self.variances[replicated] / count
        shares = variances_of_means / variances_of_means.sum()
        df2 = 1 / float(np.sum(shares**2 / (count - 1)))
        left_out = len(replicated) - len(count)
        return _summarise_noise("unequal", errors, variances_of_means, df2, left_out)

    def test_fit(self, simulated: Floats) -> FitTest:
        """Run the F-test on the replicated points, and a cautious one on the others."""
        from scipy.special import fdtrc

        noise = self.estimate(simulated)
        f = noise.msd / noise.variance
        test = FitTest(
            f=f,
            df1=noise.df1,
            df2=noise.df2,
            p=float(fdtrc(noise.df1, noise.df2, f)),
            variance="unequal",
            left_out=noise.left_out,
        )
        if noise.left_out:
            f_left_out = self._compute_f_of_left_out(simulated)
            test.p_left_out = float(fdtrc(noise.left_out, noise.df2, f_left_out))
        return test

    @np.errstate(over="ignore")
    def _compute_f_of_left_out(self, simulated: Floats) -> float:
        """Return the single points' mean squared error over the most noise that they could have.

        That is the largest variance of the others, which grows with a value beyond all of theirs.
        """
        single = self.replicates.count == 1
        magnitudes = np.abs(self.replicates.mean)
        widest_sd = math.sqrt(self.variances.max())
        largest_replicated = max(magnitudes[~single].max(), widest_sd)
        growth = np.maximum(magnitudes[single] / largest_replicated, 1)
        errors = (simulated - self.replicates.mean)[single]
        return float(np.mean((errors / (widest_sd * growth)) ** 2))


@dataclass(frozen=True)
class KnownNoise:
    """The SD of one measurement at each point is stated, and need not be estimated."""

    replicates: Replicates
    sd: Floats

    def estimate(self, simulated: Floats) -> NoiseEstimate:
        """Set the model's error beside the stated variance."""
        # Exact values, such as a percentage of a measured zero, add no noise here, as long as
        # some values are not exact.
        _require_usable_sd(self.sd[self.sd != 0] if self.sd.any() else self.sd)
        errors = simulated - self.replicates.mean
        return _summarise_noise("known", errors, self.sd**2 / self.replicates.count, math.inf)

    def test_fit(self, simulated: Floats) -> FitTest:
        """Test the sum of the squared standardised errors, by chi-squared."""
        from scipy.special import chdtrc

        _require_usable_sd(self.sd)
        n = len(simulated)
        with np.errstate(over="ignore"):
            standardised = (simulated - self.replicates.mean) / self.sd
            chi2 = float(np.sum(self.replicates.count * standardised**2))
        return FitTest(f=chi2 / n, df1=n, df2=math.inf, p=float(chdtrc(n, chi2)), variance="known")


@dataclass(frozen=True)
class BlockNoise:
    """A block moves all of its points together, so bias and pattern have different noise."""

    table: Floats
    """The measurements, as points by randomised complete blocks."""

    def estimate(self, simulated: Floats) -> NoiseEstimate:
        """Set the pattern's error beside the table's residual, and the bias beside the blocks."""
        self._require_complete_table()
        points, blocks = self.table.shape
        rounding = ROUNDING * float(np.abs(self.table).max())
        df2 = (points - 1) * (blocks - 1)
        residual_variance = sum_squared_residuals(self.table) / df2
        if residual_variance <= rounding**2:
            raise InputError(
                "the blocks differ only by a constant, so the measurement error cannot be "
                "estimated. Check that they are not copies, or give 'measurement_error'."
            )
        return estimate_block_noise(simulated, self.table, residual_variance, df2)

    def test_fit(self, simulated: Floats) -> FitTest:
        """Test the pattern by F and the bias by t. `f` and its degrees are the pattern's."""
        from scipy.special import fdtrc

        noise = self.estimate(simulated)
        assert noise.bias is not None
        f = noise.msd / noise.variance
        p_pattern = float(fdtrc(noise.df1, noise.df2, f))
        p_bias = 2 * t_tail(abs(noise.bias.mean) / noise.bias.standard_error, noise.bias.df)
        return FitTest(
            f=f,
            df1=noise.df1,
            df2=noise.df2,
            # Bonferroni's rule for two tests.
            p=min(2 * p_pattern, 2 * p_bias, 1.0),
            variance="blocks",
            p_bias=p_bias,
            p_pattern=p_pattern,
        )

    def _require_complete_table(self) -> None:
        points, blocks = self.table.shape
        if points < 2 or blocks < 2:
            raise InputError(
                "the test for blocks needs 2 or more points and blocks, and has "
                f"{plural(points, 'point')} in {plural(blocks, 'block')}. "
                "Add measurements, or turn 'blocks' off."
            )
        incomplete = np.count_nonzero(np.isnan(self.table).any(axis=1))
        if incomplete:
            raise InputError(
                f"the blocks are incomplete: a block is missing at {incomplete} of {points} "
                "points. Leave those points out, or turn 'blocks' off."
            )


def sum_squared_residuals(table: Floats) -> float:
    """Return what is left of a table once the effects of its points and blocks are removed."""
    # Starting from the first block makes the residuals of copied blocks exactly zero.
    residuals = table - table[:, :1]
    residuals -= residuals.mean(axis=0)
    residuals -= residuals.mean(axis=1, keepdims=True)
    return float(np.sum(residuals**2))


def estimate_block_noise(
    simulated: Floats, table: Floats, residual_variance: float, df: int
) -> NoiseEstimate:
    """Split the model's error into a pattern and a bias, and give each its noise.

    Args:
        simulated: A value for each point.
        table: The measurements, as points by blocks, with no gaps.
        residual_variance: Of one plot, without the effect of its block.
        df: The degrees of freedom of that variance.
    """
    points, blocks = table.shape
    errors = simulated[:, None] - table
    bias_by_block = errors.mean(axis=0)
    standard_error = float(bias_by_block.std(ddof=1)) / math.sqrt(blocks)
    return NoiseEstimate(
        method="blocks",
        msd=float(errors.mean(axis=1).var()),
        # Taking the errors about their mean removes one point's worth of noise.
        variance=residual_variance / blocks * (points - 1) / points,
        df1=points - 1,
        df2=df,
        bias=BlockBias(
            mean=float(bias_by_block.mean()),
            standard_error=max(standard_error, ROUNDING * float(np.abs(table).max())),
            df=blocks - 1,
        ),
    )


def choose_noise(
    replicates: Replicates, variance: Variance, sd: Floats | None, table: Floats | None
) -> EqualNoise | UnequalNoise | KnownNoise | BlockNoise:
    """Return the way to know the measurements' error that suits what is given.

    Args:
        replicates: The measurements at each point.
        variance: How to estimate the error from the replicates. "auto" is "equal" where the
            assumptions of the published test hold, and "unequal" if not.
        sd: The known SD of one measurement at each point, if it need not be estimated.
        table: The measurements as points by complete blocks, if they were laid out so.
    """
    if table is not None:
        return BlockNoise(table)
    if sd is not None:
        return KnownNoise(replicates, sd)
    variances = _get_usable_variances(replicates)
    if variance == "equal":
        return EqualNoise(replicates, variances)
    if variance == "auto" and _is_balanced_and_even(variances, replicates.count):
        return EqualNoise(replicates, variances)
    return UnequalNoise(replicates, variances)


def _summarise_noise(
    method: Literal["equal", "unequal", "known"],
    errors: Floats,
    variances_of_means: Floats,
    df2: float,
    left_out: int = 0,
) -> NoiseEstimate:
    # Satterthwaite's degrees of freedom for a sum of squares whose terms differ in variance.
    shares = variances_of_means / variances_of_means.sum()
    return NoiseEstimate(
        method=method,
        msd=float(np.mean(errors**2)),
        variance=float(variances_of_means.mean()),
        df1=1 / float(np.sum(shares**2)),
        df2=df2,
        left_out=left_out,
    )


def _require_usable_sd(sd: Floats) -> None:
    # Beyond these bounds its square is zero or infinite.
    usable = (sd > 1 / LARGEST) & (sd < LARGEST)
    unusable = int(np.count_nonzero(~usable))
    if unusable:
        raise InputError(
            f"the measurement error is not above zero at {plural(unusable, 'point')}, or not "
            "finite (a percentage of a measured zero is zero). Give it as a positive SD."
        )


def _get_usable_variances(replicates: Replicates) -> Floats:
    """Return each point's variance, or zero where it has no replicates or they are all equal."""
    magnitudes = np.abs(replicates.mean)
    # The usual case needs no pass over single points.
    if replicates.count.min() > 1 and (
        replicates.variance.min() > (ROUNDING * magnitudes.max()) ** 2
    ):
        return replicates.variance

    replicated = replicates.count > 1
    if not replicated.any():
        raise InputError(
            "no point has replicates, so the measurement error is unknown. "
            "Give replicates, 'sd' and 'count', or 'measurement_error'."
        )
    unknown = int(np.count_nonzero(replicated & np.isnan(replicates.variance)))
    if unknown:
        raise InputError(
            f"the SD of the replicates is missing at {plural(unknown, 'point')}. "
            "Give it, or set the count there to 1."
        )
    varied = replicated & (np.sqrt(replicates.variance) > ROUNDING * magnitudes)
    if not varied.any():
        raise InputError(
            "the replicates of every point are equal, so the measurement error cannot be "
            "estimated. Check that they are not copies, or give 'measurement_error'."
        )
    return np.where(varied, replicates.variance, 0.0)


def _is_balanced_and_even(variances: Floats, count: Array) -> bool:
    """Tell whether all counts are equal and Bartlett's test keeps one variance."""
    from scipy.special import chdtrc

    if count.min() != count.max():
        return False
    if not variances.all():
        variances = variances[variances > 0]
    points = len(variances)
    if points < 2:
        return True
    df = float(count[0]) - 1
    # Bartlett's statistic sets the logarithm of the mean variance against the mean logarithm.
    log_of_mean = math.log(float(variances.sum()) / points)
    log_gap = points * log_of_mean - float(np.log(variances).sum())
    correction = 1 + (points + 1) / (3 * points * df)
    statistic = df * log_gap / correction
    return bool(chdtrc(points - 1, max(statistic, 0)) >= _BARTLETT_ALPHA)
