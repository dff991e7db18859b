"""The overall change of a run, and the rule `overall`, which bounds it."""

import math
from collections.abc import Iterable, Iterator

from pytest_msd.results import CheckResult, Drift, Overall
from pytest_msd.text import percent

_LEAST_CHANGE = 0.001
"""Variables that change by less are left out, since their jitter would dilute the rest."""
_WIDEST_RATIO = 10
"""No one variable counts for more than this factor, either way."""


def measure_overall(checks: Iterable[CheckResult]) -> Overall | None:
    """Return the geometric mean change in MSD, and tallies. None if no variable has drift."""
    # An xfail keeps its old baseline, so it would count against every later version too.
    judged = [check for check in checks if not check.is_expected_failure]
    drifts = [variable.drift for check in judged for variable in check.variables if variable.drift]
    if not drifts:
        return None
    logarithms = [math.log(_clip_ratio(drift)) for drift in drifts if has_changed(drift)]
    mean = math.fsum(logarithms) / len(logarithms) if logarithms else 0.0
    return Overall(
        change=math.expm1(mean),
        worse=sum(1 for logarithm in logarithms if logarithm > 0),
        better=sum(1 for logarithm in logarithms if logarithm < 0),
        unchanged=len(drifts) - len(logarithms),
    )


def has_changed(drift: Drift) -> bool:
    """Tell whether a variable's MSD has changed enough to count."""
    is_noise = drift.is_noise or drift.status == "unchanged"
    return not is_noise and abs(_clip_ratio(drift) - 1) > _LEAST_CHANGE


def check_overall(checks: Iterable[CheckResult], limit: float, place: str) -> Iterator[str]:
    """Yield an error if all the checks of one YAML file have got worse together.

    Args:
        checks: They must be all of its checks, since a part could be all the worse ones.
        limit: The share by which the overall MSD may rise.
        place: Names the file, where a run has several.
    """
    overall = measure_overall(checks)
    if overall and overall.change > limit + 1e-12:
        yield (
            f"{place}The model is less accurate overall: MSD {percent(overall.change)} "
            f"(limit +{100 * limit:g}%)."
        )


def _clip_ratio(drift: Drift) -> float:
    was = drift.baseline["msd"]
    now = drift.now["msd"]
    if now == was:
        return 1.0
    if now > _WIDEST_RATIO * was:
        return _WIDEST_RATIO
    return max(now / was, 1 / _WIDEST_RATIO)
