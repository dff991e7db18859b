"""Tests of a model's error against the noise of the measurements."""

from typing import Any

import numpy as np
from msgspec.structs import asdict

from pytest_msd.api.fit_inputs import FitInputs, read_fit_inputs
from pytest_msd.api.inputs import Pairs
from pytest_msd.api.settings import require_number, require_probability
from pytest_msd.errors import public
from pytest_msd.results import Equivalence, FitTest
from pytest_msd.stats.equivalence import describe_equivalence, equivalence, equivalence_failure
from pytest_msd.stats.fit import describe_fit, fit_failure, fit_test
from pytest_msd.stats.noise import Variance
from pytest_msd.stats.scores import score
from pytest_msd.text import breakdown, number, wrap


class FitResult(FitTest, kw_only=True):
    """The result of a lack-of-fit test. It is true if the model passes at `alpha`.

    Attributes:
        f: The model's mean squared error over the noise. Near 1 for a perfect model.
        df1: The degrees of freedom of the model's error.
        df2: The degrees of freedom of the noise. They are infinite if the noise is known.
        p: The chance that a perfect model would show an error at least as large.
        variance: Which test it was: "equal", "unequal", "known" or "blocks".
        left_out: How many points with one replicate the "unequal" test could not use.
        p_left_out: The p-value of those points, were they as noisy as the noisiest of the others.
        p_bias: With blocks, the p-value of the bias alone.
        p_pattern: With blocks, the p-value of the errors about their mean. `f` belongs to this.
        alpha: The level of the verdict: 0.05, or what `assert_f_test` was given.
    """

    alpha: float = 0.05

    def __bool__(self) -> bool:
        return fit_failure(self, self.alpha) is None

    def __repr__(self) -> str:
        return "\n".join(wrap(f"Lack of fit: {describe_fit(self)}"))

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes other than `alpha` as a dict."""
        return {name: getattr(self, name) for name in FitTest.__struct_fields__}


class EquivalenceResult(Equivalence, kw_only=True):
    """The result of a test of equivalence. It is true only if the verdict is "equivalent".

    Attributes:
        verdict: "equivalent", "different" or "inconclusive".
        tolerance: The RMS error that was tested against.
        alpha: The level of the test.
        p: The p-value of "the true RMS error is at least the tolerance".
        msd_corrected: MSD less the measurements' noise. It is unbiased, and so can be negative.
        low: The lower end of the 1 - 2 alpha interval for the true mean squared error.
        high: Its upper end.
        variance: Where the noise came from: "equal", "unequal", "known" or "blocks".
        left_out: How many points with one replicate the interval could not use.
        p_without_blocks: The p-value if the replicates are independent. It is given where they
            could be blocks, since `p`, `low` and `high` then allow for that.
    """

    def __bool__(self) -> bool:
        return self.verdict == "equivalent"

    def __repr__(self) -> str:
        corrected = f"MSD less measurement noise: {number(max(self.msd_corrected, 0))}"
        return "\n".join([*wrap(describe_equivalence(self)), corrected])

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as a dict."""
        return asdict(self)


@public
def f_test(
    *,
    simulated: Any,
    measured: Any,
    variance: Variance = "auto",
    sd: Any = None,
    count: Any = None,
    measurement_error: Any = None,
    blocks: bool = False,
) -> FitResult:
    """Test whether the model's error is more than the scatter of the measurements explains.

    With n points of m replicates, F = MSD / (SSE / (n m (m - 1))) on (n, n (m - 1)) degrees of
    freedom, where SSE sums the squares of the replicates about their means (Kobayashi and Salam
    2000, equation B-9).

    Args:
        simulated: The model's value at each point.
        measured: The replicates of each point along one more axis, the last, padded with NaN.
            With `count` or `measurement_error`, one value for each point will do.
        variance: "equal" is the test above, with one variance for all points. "unequal" gives each
            point its own, with Satterthwaite's degrees of freedom. "auto" takes the first if the
            counts are equal and Bartlett's test does not reject one variance, and else the second.
        sd: The sample SD of the replicates at each point, if `measured` holds their means.
        count: The number of replicates behind each mean. It goes with `sd` or `measurement_error`.
        measurement_error: The known SD of one measurement: a number, one for each point, or a
            share of the measured value such as "10%". The test is then by chi-squared.
        blocks: Whether the columns of `measured` are randomised complete blocks. The bias and the
            pattern are then tested apart.

    Returns:
        The test, with `f`, `df1`, `df2`, `p` and, in `variance`, which test it was. It is true
        if the model passes at alpha = 0.05.

    Raises:
        InputError: If the values do not pair, the options conflict, or nothing gives the
            measurements' error.

    Examples:
        >>> f_test(simulated=[12, 20], measured=[[9, 11], [19, 21]])
        Lack of fit: F = 2 on (2, 2) df, p = 0.333 (equal variance)
    """
    inputs = read_fit_inputs(simulated, measured, variance, sd, count, measurement_error, blocks)
    return _run_fit_test(inputs)


@public
def assert_f_test(
    *,
    simulated: Any,
    measured: Any,
    alpha: float = 0.05,
    variance: Variance = "auto",
    sd: Any = None,
    count: Any = None,
    measurement_error: Any = None,
    blocks: bool = False,
) -> FitResult:
    """Fail if `f_test` finds more error than the measurements' noise explains.

    Few or noisy measurements pass easily. `assert_equivalent` passes only on evidence.

    Args:
        simulated: The model's value at each point.
        measured: The replicates of each point along the last axis, or one value for each point.
        alpha: The chance of failing a perfect model. The test fails if p is below it.
        variance: "equal" for one variance, "unequal" for one at each point, or "auto" to choose.
        sd: The sample SD of the replicates at each point, if `measured` holds their means.
        count: The number of replicates behind each mean.
        measurement_error: The known SD of one measurement, or a share such as "10%".
        blocks: Whether the columns of `measured` are randomised complete blocks.

    Returns:
        The result of `f_test`, if the test passes.

    Raises:
        AssertionError: If it fails, with the breakdown of MSD and the worst point. A gross error
            at points with one replicate fails too.
        InputError: As for `f_test`, or if `alpha` is not between 0 and 1.

    Examples:
        >>> round(assert_f_test(simulated=[12, 20], measured=[[9, 11], [19, 21]], alpha=0.05).p, 3)
        0.333
    """
    __tracebackhide__ = True
    alpha = require_probability(alpha, "alpha")
    inputs = read_fit_inputs(simulated, measured, variance, sd, count, measurement_error, blocks)
    test = _run_fit_test(inputs)
    test.alpha = alpha
    failure = fit_failure(test, alpha)
    if failure is not None:
        raise AssertionError(_format_failure(failure, inputs.pairs))
    return test


@public
def equivalence_test(
    *,
    simulated: Any,
    measured: Any,
    tolerance: float,
    alpha: float = 0.05,
    variance: Variance = "auto",
    sd: Any = None,
    count: Any = None,
    measurement_error: Any = None,
    blocks: bool = False,
) -> EquivalenceResult:
    """Test whether the model's RMS error against the true values is below a tolerance.

    `msd_corrected` = MSD - V, where V is the mean variance of a measured mean, estimates the true
    mean squared error. Its 1 - 2 alpha interval comes from the noncentral chi-squared, averaged
    over the uncertainty of V.

    Args:
        simulated: The model's value at each point.
        measured: The replicates of each point along one more axis, the last, padded with NaN.
            With `count` or `measurement_error`, one value for each point will do.
        tolerance: The largest true RMS error that is acceptable, in the unit of the values.
        alpha: The chance of finding equivalence where the error is at the tolerance. Below 0.5.
        variance: "equal" pools one variance over all points. Otherwise each point has its own.
        sd: The sample SD of the replicates at each point, if `measured` holds their means.
        count: The number of replicates behind each mean. It goes with `sd` or `measurement_error`.
        measurement_error: The known SD of one measurement: a number, one for each point, or a
            share of the measured value such as "10%".
        blocks: Whether the columns of `measured` are randomised complete blocks. The bias then
            takes its uncertainty from the means of the blocks. Columns that only could be blocks
            must pass both as blocks and as independent replicates.

    Returns:
        The test. Its `verdict` is "equivalent" if the interval, `low` to `high`, is below the
        tolerance squared, "different" if it is above, and else "inconclusive".

    Raises:
        InputError: As for `f_test`, or if `tolerance` or `alpha` is out of range.

    Examples:
        >>> plots = [[9, 10, 11], [19, 20, 21], [29, 30, 31], [39, 40, 41]]
        >>> test = equivalence_test(simulated=[11, 19, 31, 39], measured=plots, tolerance=2)
        >>> test.verdict, round(test.msd_corrected, 3)
        ('equivalent', 0.667)
    """
    inputs = read_fit_inputs(simulated, measured, variance, sd, count, measurement_error, blocks)
    return _run_equivalence_test(inputs, tolerance, alpha)


@public
def assert_equivalent(
    *,
    simulated: Any,
    measured: Any,
    tolerance: float,
    alpha: float = 0.05,
    variance: Variance = "auto",
    sd: Any = None,
    count: Any = None,
    measurement_error: Any = None,
    blocks: bool = False,
) -> EquivalenceResult:
    """Fail unless `equivalence_test` shows that the true RMS error is below the tolerance.

    Args:
        simulated: The model's value at each point.
        measured: The replicates of each point along the last axis, or one value for each point.
        tolerance: The largest true RMS error that is acceptable, in the unit of the values.
        alpha: The chance of passing a model whose error is at the tolerance. Below 0.5.
        variance: "equal" pools one variance over all points. Otherwise each point has its own.
        sd: The sample SD of the replicates at each point, if `measured` holds their means.
        count: The number of replicates behind each mean.
        measurement_error: The known SD of one measurement, or a share such as "10%".
        blocks: Whether the columns of `measured` are randomised complete blocks.

    Returns:
        The result of `equivalence_test`, if the verdict is "equivalent".

    Raises:
        AssertionError: If it is "different" or "inconclusive", with the breakdown of MSD and the
            worst point.
        InputError: As for `equivalence_test`.

    Examples:
        >>> assert_equivalent(
        ...     simulated=[1, 2], measured=[1.1, 2], measurement_error=0.1, tolerance=1
        ... )
        The true RMS error is below the tolerance of 1: its 90% interval is 0 to 0.162.
        MSD less measurement noise: 0
    """
    __tracebackhide__ = True
    inputs = read_fit_inputs(simulated, measured, variance, sd, count, measurement_error, blocks)
    result = _run_equivalence_test(inputs, tolerance, alpha)
    failure = equivalence_failure(result)
    if failure is not None:
        raise AssertionError(_format_failure(failure, inputs.pairs))
    return result


def _run_fit_test(inputs: FitInputs) -> FitResult:
    test = fit_test(
        inputs.pairs.simulated,
        inputs.replicates,
        variance=inputs.variance,
        sd=inputs.known_sd,
        table=inputs.block_table,
    )
    return FitResult(**asdict(test))


def _run_equivalence_test(inputs: FitInputs, tolerance: float, alpha: float) -> EquivalenceResult:
    result = equivalence(
        inputs.pairs.simulated,
        inputs.replicates,
        tolerance=require_number(tolerance, "tolerance"),
        alpha=require_number(alpha, "alpha"),
        variance=inputs.variance,
        sd=inputs.known_sd,
        table=inputs.pairs.replicates,
        blocks=inputs.block_table is not None,
    )
    return EquivalenceResult(**asdict(result))


def _format_failure(failure: str, pairs: Pairs) -> str:
    """Follow the sentence on a failure with the components of MSD and the worst point."""
    worst = int(np.abs(pairs.simulated - pairs.measured).argmax())
    worst_point = (
        f"{pairs.name(worst)}  measured {number(pairs.measured[worst])}, "
        f"simulated {number(pairs.simulated[worst])}"
    )
    components = breakdown(score(pairs.simulated, pairs.measured))
    return "\n".join([*wrap(failure), "", *components, "", *wrap(worst_point, "Worst point: ")])
