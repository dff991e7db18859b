"""The rule of each limit, on a variable as a whole and on its groups."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pytest_msd.catalogue import LIMITS, Limit
from pytest_msd.results import Failure, GroupResult, LimitResult, VariableResult
from pytest_msd.text import apart, direction, number, squared, with_unit

FEWEST = 5
"""Below this many points, a group's skill and drift are mostly chance."""


def judge_limits(
    result: VariableResult,
    limits: Sequence[Limit],
    each: Sequence[Limit] = (),
    named: Mapping[str, Sequence[Limit]] | None = None,
) -> None:
    """Add to a scored result each limit's margin, and a failure for each that it misses."""
    judged = [(_margin(limit, result.statistics, None), result.statistics) for limit in limits]
    skipped = []
    for group in result.groups if each or named else ():
        own = (named or {}).get(group.label, ())
        due = {limit.name: limit for limit in (*each, *own)}.values()
        if not own and group.statistics["n"] < FEWEST:
            due = {limit.name: limit for limit in due if limit.statistic.kind != "skill"}.values()
            skipped += [group.label] * (len(due) < len(each))
        judged += [
            (_margin(limit, group.statistics, group.label), group.statistics) for limit in due
        ]
    result.limits = [limit for limit, _ in judged]
    result.failures += [
        Failure(rule=limit.name, group=limit.group, text=_missed(limit, statistics, result))
        for limit, statistics in judged
        if not limit.passed
    ]
    if skipped:
        result.notes.append(too_small("Limits on skill skip", skipped))
        result.failures += _never_judged(each, result.limits, result.groups)


def too_small(what: str, labels: Iterable[str]) -> str:
    """List the groups that a rule passed over."""
    return f"{what} groups of fewer than {FEWEST} points: {', '.join(labels)}."


def _margin(limit: Limit, statistics: Mapping[str, float], group: str | None) -> LimitResult:
    value = statistics.get(limit.statistic.name, math.nan)
    return LimitResult(
        name=limit.name,
        group=group,
        bound=limit.bound,
        value=value,
        margin=limit.margin(value),
        passed=limit.admits(value),
    )


def _missed(limit: LimitResult, statistics: Mapping[str, float], result: VariableResult) -> str:
    statistic = LIMITS[limit.name]
    place = f" in {limit.group}" if limit.group else ""
    bound = f"({limit.name} {number(limit.bound, 10)})"
    if math.isnan(limit.value):
        reason = statistic.undefined if statistics["n"] else "no point was scored"
        return f"{statistic.name} is undefined{place}, because {reason} {bound}"
    unit = {"unit": result.scored_unit, "unit^2": squared(result.scored_unit)}.get(statistic.unit)
    value = with_unit(apart(limit.value, limit.bound), unit) + "%" * (statistic.unit == "%")
    if statistic.kind == "signed":
        value = f"{'+' * (limit.value > 0)}{value}, {direction(limit.value, result.dated)}"
    return f"{statistic.name} is {value}{place} {bound}"


def _never_judged(
    each: Sequence[Limit], judged: Sequence[LimitResult], groups: Sequence[GroupResult]
) -> Iterator[Failure]:
    """A limit that skipped every group would pass whatever the model did."""
    used = {limit.name for limit in judged if limit.group is not None}
    for limit in each:
        if limit.name not in used:
            yield Failure(
                rule=limit.name,
                text=f"{limit.name} judged no group, since all {len(groups)} have fewer than "
                f"{FEWEST} points. Use larger groups, or name those to judge",
            )
