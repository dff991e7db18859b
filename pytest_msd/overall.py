"""The overall change of a run, and the rule `overall`, which bounds it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from pytest_msd.results import CheckResult, Drift, Overall, VariableResult
from pytest_msd.text import percent

LEAST_CHANGE = 0.001
"""Variables that change by less are left out, since their jitter would dilute the rest."""
_WIDEST_RATIO = 10
"""No one variable counts for more than this factor, either way."""


def measure_overall(checks: Iterable[CheckResult]) -> Overall | None:
    """Return the geometric mean change in MSD, and tallies. None if no variable has drift."""
    drifts = [drift for _, _, drift in _list_drifts(checks)]
    return _combine_drifts(drifts) if drifts else None


def has_changed(drift: Drift) -> bool:
    """Tell whether a variable's MSD has changed enough to count."""
    is_noise = drift.is_noise or drift.status == "unchanged"
    return not is_noise and abs(_clip_ratio(drift) - 1) > LEAST_CHANGE


def is_capped(drift: Drift) -> bool:
    """Tell whether a variable's change counts for less in the overall one than it is."""
    was = drift.baseline["msd"]
    now = drift.now["msd"]
    return has_changed(drift) and max(was, now) > _WIDEST_RATIO * min(was, now)


def check_overall(
    checks: Sequence[CheckResult],
    limit: float,
    place: str,
    is_excused: Callable[[CheckResult, VariableResult], bool],
) -> Iterator[str]:
    """Yield an error if all the checks of one YAML file have got worse together.

    Args:
        checks: Only all of its checks can fail a run, since a part could be all the worse ones.
        limit: The share by which the overall MSD may rise.
        place: Names the file, where a run has several.
        is_excused: Tells whether a variable has a reason to be worse. The rule is lifted only if
            the rest meet it.
    """
    drifts = []
    unexcused = []
    for check, variable, drift in _list_drifts(checks):
        drifts.append(drift)
        if not (_has_risen(drift) and is_excused(check, variable)):
            unexcused.append(drift)
    change = _combine_drifts(drifts).change
    unexcused_change = _combine_drifts(unexcused).change
    if min(change, unexcused_change) <= limit + 1e-12:
        return
    text = f"{place}The model is less accurate overall: MSD {percent(change)}"
    if len(unexcused) < len(drifts):
        text += f", and {percent(unexcused_change)} without the variables that have a reason"
    yield f"{text} (limit +{100 * limit:g}%)."


def list_worse_checks(checks: Iterable[CheckResult]) -> list[CheckResult]:
    """Return the checks in which some variable adds to the overall change."""
    worse = {check.identity: check for check, _, drift in _list_drifts(checks) if _has_risen(drift)}
    return list(worse.values())


def _list_drifts(
    checks: Iterable[CheckResult],
) -> Iterator[tuple[CheckResult, VariableResult, Drift]]:
    for check in checks:
        # An xfail keeps its old baseline, so it would count against every later version too.
        if check.is_expected_failure:
            continue
        for variable in check.variables:
            if variable.drift:
                yield check, variable, variable.drift


def _combine_drifts(drifts: Sequence[Drift]) -> Overall:
    logarithms = [math.log(_clip_ratio(drift)) for drift in drifts if has_changed(drift)]
    mean = math.fsum(logarithms) / len(logarithms) if logarithms else 0.0
    return Overall(
        change=math.expm1(mean),
        worse=sum(1 for logarithm in logarithms if logarithm > 0),
        better=sum(1 for logarithm in logarithms if logarithm < 0),
        unchanged=len(drifts) - len(logarithms),
    )


def _has_risen(drift: Drift) -> bool:
    return has_changed(drift) and _clip_ratio(drift) > 1


def _clip_ratio(drift: Drift) -> float:
    was = drift.baseline["msd"]
    now = drift.now["msd"]
    if now == was:
        return 1.0
    if now > _WIDEST_RATIO * was:
        return _WIDEST_RATIO
    return max(now / was, 1 / _WIDEST_RATIO)
