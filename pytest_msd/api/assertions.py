"""Limits on the score of two arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_msd.api.arrays import compare
from pytest_msd.api.comparison import Comparison
from pytest_msd.catalogue import Limit, make_limit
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
    """Fail, with the breakdown, unless every limit holds. Return the comparison.

    A limit is `max_` or `min_` and a statistic's name. Those in `each` hold in every group of `by`.

    >>> assert_msd(simulated=[1.1, 2.0, 2.9], measured=[1, 2, 3], max_rmsd=0.1, min_nse=0.9).n
    3
    """
    __tracebackhide__ = True
    overall, in_groups = _limits(limits), _limits(each or {})
    if not overall and not in_groups:
        raise InputError("assert_msd has no limit, so it could never fail. Give one: max_rmsd=0.5.")
    if in_groups and by is None:
        raise InputError("`each` limits the groups, but there are none. Give `by`.")
    comparison = compare(simulated=simulated, measured=measured, by=by, weights=weights)
    # A grid computes some statistics only when they are asked for, so ask for the groups' too.
    values = [getattr(comparison, limit.statistic.name) for limit in overall + in_groups]
    if in_groups or not all(map(Limit.admits, overall, values)):
        from pytest_msd.report.failure import explain_variable
        from pytest_msd.results import CheckResult
        from pytest_msd.rules.limits import judge_limits

        result = comparison._as_result()
        # Naming every group keeps small ones from being skipped, which a pass could not tell of.
        judge_limits(result, overall, named={group.label: in_groups for group in result.groups})
        if result.failures:
            result.worst_points = comparison._as_result(worst=True).worst_points
            raise AssertionError(explain_variable(CheckResult(name=""), result))
    return comparison


def _limits(bounds: Mapping[str, Any]) -> list[Limit]:
    limits = []
    for name, bound in bounds.items():
        if isinstance(bound, bool) or not hasattr(bound, "__float__") or np.ndim(bound):
            make_limit(name, 0.0)
            raise InputError(f"{name} must be a number, not {bound!r}.")
        limits.append(make_limit(name, float(bound)))
        if needs := limits[-1].statistic.needs:
            raise InputError(f"{name} needs a case in msd.yaml that has the key {needs!r}.")
    return limits
