"""Limits on the score of two arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_msd.api.arrays import compare
from pytest_msd.api.comparison import Comparison
from pytest_msd.catalogue import LIMITS, Limit, make_limit
from pytest_msd.errors import InputError, public


@public
def assert_msd(
    *,
    simulated: Any,
    measured: Any,
    by: Any = None,
    weights: Any = None,
    each: Mapping[str, float] | None = None,
    **limits: float,
) -> Comparison:
    """Fail, with the breakdown of the error, unless every limit holds.

    Args:
        simulated: The model's values, in any form that `compare` takes.
        measured: The measurements, paired with them as in `compare`.
        by: Each point's group.
        weights: Each point's weight.
        each: Limits that must hold in every group of `by`, however small.
        **limits: Each is `max_` or `min_` and a statistic's name, such as `max_rmsd=0.5`.

    Returns:
        The comparison.

    Raises:
        AssertionError: If a limit is missed, or its statistic is undefined.
        InputError: If there is no limit, or the values cannot be paired.

    Examples:
        >>> assert_msd(simulated=[1.1, 2.0, 2.9], measured=[1, 2, 3], max_rmsd=0.1, min_nse=0.9).n
        3
    """
    __tracebackhide__ = True
    overall = _read_limits(limits)
    each = {} if each is None else each
    if not isinstance(each, Mapping) or not all(isinstance(name, str) for name in each):
        raise InputError("`each` must hold limits by name, as in each={'max_rmsd': 0.5}.")
    in_groups = _read_limits(each)
    if not overall and not in_groups:
        raise InputError("assert_msd has no limit, so it could never fail. Give one: max_rmsd=0.5.")
    if in_groups and by is None:
        raise InputError("`each` limits the groups, but there are none. Give `by`.")
    comparison = compare(simulated=simulated, measured=measured, by=by, weights=weights)

    # Some statistics are computed on first use, for the total and the groups together.
    values = {limit: getattr(comparison, limit.statistic.name) for limit in overall + in_groups}
    if in_groups or not all(limit.admits(values[limit]) for limit in overall):
        message = _explain_missed_limits(comparison, overall, in_groups)
        if message:
            raise AssertionError(message)
    comparison._has_passed = True
    return comparison


def _explain_missed_limits(
    comparison: Comparison, overall: list[Limit], in_groups: list[Limit]
) -> str | None:
    from pytest_msd.report.failure import explain_variable
    from pytest_msd.results import CheckResult
    from pytest_msd.rules.limits import check_limits
    from pytest_msd.rules.rule import add_finding

    result = comparison._as_result()
    for finding in check_limits(result, overall, in_groups):
        add_finding(result, finding)
    if not result.failures:
        return None
    result.worst_points = comparison._as_result(worst=True).worst_points
    return explain_variable(CheckResult(name=""), result)


def _read_limits(bounds: Mapping[str, Any]) -> list[Limit]:
    limits = []
    for name, bound in bounds.items():
        is_number = hasattr(bound, "__float__") and not isinstance(bound, bool)
        if not is_number or np.ndim(bound):
            if name in LIMITS:
                raise InputError(f"{name} must be a number, not {bound!r}.")
            # The unknown name is the fault to tell of, which `make_limit` does.
            bound = 0.0
        limit = make_limit(name, float(bound))
        if limit.statistic.needs:
            raise InputError(
                f"{name} needs a case in msd.yaml that has the key {limit.statistic.needs!r}."
            )
        limits.append(limit)
    return limits
