"""Tests of a model's error against the noise of the measurements."""

from typing import Any, NamedTuple, NoReturn, get_args

import numpy as np
from msgspec.structs import asdict

from pytest_msd.api.inputs import Pairs, numbers, paired
from pytest_msd.api.settings import number_of, probability
from pytest_msd.errors import InputError, plural, public, suggestion
from pytest_msd.results import Equivalence, FitTest
from pytest_msd.stats.equivalence import describe_equivalence, equivalence, equivalence_failure
from pytest_msd.stats.fit import (
    Variance,
    describe_fit,
    fit_failure,
    fit_test,
)
from pytest_msd.stats.replicates import Replicates
from pytest_msd.stats.scores import LARGEST, TOO_LARGE, score
from pytest_msd.tables.table import Floats
from pytest_msd.text import breakdown, number, wrap


class FitResult(FitTest, kw_only=True):
    """The lack-of-fit test: `f`, `df1`, `df2`, `p`, and in `variance` which test it was."""

    def __repr__(self) -> str:
        return "\n".join(wrap(f"Lack of fit: {describe_fit(self)}"))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name."""
        return asdict(self)


class EquivalenceResult(Equivalence, kw_only=True):
    """The `verdict` and its `p`, and `msd_corrected` with its interval, `low` to `high`."""

    def __repr__(self) -> str:
        corrected = f"MSD less measurement noise: {number(max(self.msd_corrected, 0))}"
        return "\n".join([*wrap(describe_equivalence(self)), corrected])

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name."""
        return asdict(self)


class _Sample(NamedTuple):
    pairs: Pairs
    cells: Replicates
    known_sd: Floats | None
    blocks: Floats | None
    variance: Variance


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
    freedom (Kobayashi and Salam 2000, equation B-9). That is `variance="equal"`. "unequal" gives
    each point its own variance, with Satterthwaite's degrees of freedom. "auto" takes the first if
    the counts are equal and Bartlett's test does not reject one variance, and else the second.

    The last axis of `measured` holds the replicates, padded with NaN; `blocks=True` says that its
    columns are randomised complete blocks. Or `measured` holds means, with the sample `sd` and the
    `count` of their replicates. Or `measurement_error` is the known SD of one measurement, as a
    number, an array or a share such as "10%", and the test is by chi-squared.

    >>> f_test(simulated=[12, 20], measured=[[9, 11], [19, 21]])
    Lack of fit: F = 2 on (2, 2) df, p = 0.333 (equal variance)
    """
    return _test(_sample(simulated, measured, variance, sd, count, measurement_error, blocks))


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
    """Fail, with the breakdown of MSD, if `f_test` gives p < alpha. Return the test.

    Few or noisy measurements pass easily. `assert_equivalent` passes only on evidence.

    >>> round(assert_f_test(simulated=[12, 20], measured=[[9, 11], [19, 21]], alpha=0.05).p, 3)
    0.333
    """
    __tracebackhide__ = True
    alpha = probability(alpha, "alpha")
    sample = _sample(simulated, measured, variance, sd, count, measurement_error, blocks)
    test = _test(sample)
    if failure := fit_failure(test, alpha):
        _fail(failure, sample)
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
    over the uncertainty of V. The verdict is "equivalent" if the interval is below the tolerance
    squared, "different" if it is above, and else "inconclusive". Measurements are as for `f_test`,
    but each point has its own variance unless `variance` is "equal".

    >>> plots = [[9, 10, 11], [19, 20, 21], [29, 30, 31], [39, 40, 41]]
    >>> test = equivalence_test(simulated=[11, 19, 31, 39], measured=plots, tolerance=2)
    >>> test.verdict, round(test.msd_corrected, 3)
    ('equivalent', 0.667)
    """
    sample = _sample(simulated, measured, variance, sd, count, measurement_error, blocks)
    return _equivalence(sample, tolerance, alpha)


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

    >>> assert_equivalent(simulated=[1, 2], measured=[1.1, 2], measurement_error=0.1, tolerance=1)
    The true RMS error is below the tolerance of 1: its 90% interval is 0 to 0.162.
    MSD less measurement noise: 0
    """
    __tracebackhide__ = True
    sample = _sample(simulated, measured, variance, sd, count, measurement_error, blocks)
    result = _equivalence(sample, tolerance, alpha)
    if failure := equivalence_failure(result):
        _fail(failure, sample)
    return result


def _test(sample: _Sample) -> FitResult:
    test = fit_test(
        sample.pairs.simulated,
        sample.cells,
        variance=sample.variance,
        sd=sample.known_sd,
        table=sample.blocks,
    )
    return FitResult(**asdict(test))


def _equivalence(sample: _Sample, tolerance: float, alpha: float) -> EquivalenceResult:
    result = equivalence(
        sample.pairs.simulated,
        sample.cells,
        tolerance=number_of(tolerance, "tolerance"),
        alpha=number_of(alpha, "alpha"),
        variance=sample.variance,
        sd=sample.known_sd,
        table=sample.blocks,
    )
    return EquivalenceResult(**asdict(result))


def _fail(failure: str, sample: _Sample) -> NoReturn:
    __tracebackhide__ = True
    pairs = sample.pairs
    worst = int(np.abs(pairs.simulated - pairs.measured).argmax())
    point = (
        f"{pairs.name(worst)}  measured {number(pairs.measured[worst])}, "
        f"simulated {number(pairs.simulated[worst])}"
    )
    parts = breakdown(score(pairs.simulated, pairs.measured))
    lines = [*wrap(failure), "", *parts, "", *wrap(point, "Worst point: ")]
    raise AssertionError("\n".join(lines))


def _sample(
    simulated: Any, measured: Any, variance: Variance, sd: Any, count: Any, error: Any, blocks: bool
) -> _Sample:
    if variance not in get_args(Variance):
        advice = suggestion(str(variance), get_args(Variance))
        raise InputError(f"unknown variance {variance!r}. {advice}")
    if not isinstance(blocks, bool | np.bool_):
        raise InputError(f"blocks is {blocks!r:.40}. Give True if measured's columns are blocks.")
    if error is not None and variance != "auto":
        raise InputError("measurement_error states the variance. Remove it, or variance.")
    relative = isinstance(error, str)
    error = _share(error) if relative else error
    pairs = paired(simulated, measured, sd=sd, count=count, measurement_error=error)
    values = pairs.measured if pairs.replicates is None else pairs.replicates.reshape(-1)
    for column in pairs.simulated, values:
        if max(np.fmax.reduce(column), -np.fmin.reduce(column)) > LARGEST:
            raise InputError(TOO_LARGE)
    given = {name: numbers(values, name) for name, values in pairs.alongside.items()}
    known_sd = given.pop("measurement_error", None)
    if known_sd is not None and relative:
        known_sd = known_sd * np.abs(pairs.measured)
    cells = _summarised(pairs, given, known_sd is not None) if given else pairs.cells
    if blocks and (pairs.replicates is None or known_sd is not None or variance == "unequal"):
        raise InputError(
            "the tests for blocks estimate one variance from a column of measured for each "
            "block. Give that table, without measurement_error or variance='unequal'."
        )
    table = pairs.replicates if blocks else None
    return _Sample(pairs, cells, known_sd, table, variance)


def _share(text: str) -> float:
    try:
        if text.rstrip().endswith("%"):
            return float(text.rstrip()[:-1]) / 100
    except ValueError:
        pass
    raise InputError(f"measurement_error is {text!r}. Give an SD as a number, or as in '10%'.")


def _summarised(pairs: Pairs, given: dict[str, Floats], known: bool) -> Replicates:
    if pairs.replicates is not None:
        raise InputError(
            "measured holds the replicates, so sd and count are not needed. Drop them."
        )
    if "count" not in given:
        raise InputError(
            "sd needs count, the number of replicates behind each mean. "
            "For a known SD of single measurements, give measurement_error instead."
        )
    if known == ("sd" in given):
        raise InputError("count goes with either sd or measurement_error. Give one of the two.")
    count = given["count"]
    sd = given.get("sd", np.full(len(count), np.nan))
    for name, bad, wanted in (
        (
            "count",
            ~((count >= 1) & (count < 2**53) & (count == count.round())),
            "a whole number from 1",
        ),
        ("sd", (sd < 0) | (sd > LARGEST), "finite and not negative"),
    ):
        if bad.any():
            raise InputError(
                f"{name} must be {wanted}, and is not at {plural(int(bad.sum()), 'point')}: "
                f"{pairs.name(int(bad.argmax()))} has {given[name][bad][0]:g}. Correct it."
            )
    return Replicates(pairs.measured, np.where(count > 1, sd * sd, np.nan), count.astype(np.int64))
