"""The rule `limits`: bounds on the statistics of a variable as a whole, and of its groups."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pytest_msd.cases.case import Case, Variable
from pytest_msd.catalogue import CORE, FROM_POINTS, Limit
from pytest_msd.errors import InputError, suggestion
from pytest_msd.results import Failure, GroupResult, LimitResult, Statistics, VariableResult
from pytest_msd.rules import limit_keys
from pytest_msd.rules.rule import Evidence, Finding, Need, NewStatistics, Note, Reported, Rule
from pytest_msd.spelling import loose_form
from pytest_msd.text import apart, direction, number, squared, with_unit

FEWEST_POINTS = 5
"""Below this many points, a group's skill and drift are mostly chance."""


def _judge(evidence: Evidence) -> Iterator[Finding]:
    variable = evidence.variable
    scores = evidence.scores
    assert scores is not None
    statistics = evidence.result.statistics
    limited = {limit.statistic.name for limit in limit_keys.all_limits(variable)}
    complete = not limited.intersection(CORE).issubset(statistics)
    if complete:
        statistics = statistics | scores.total(complete=True)
        yield NewStatistics(statistics)

    groups = []
    named: Mapping[str, Sequence[Limit]] = {}
    if limit_keys.GROUP_LIMITS.of(variable):
        groups = scores.groups(complete)
        named = _find_named_groups(evidence, groups)
        groups = groups + _list_unscored(evidence, groups, named)
        yield Reported("groups", groups)
    yield from check_limits(
        evidence.result,
        statistics,
        limit_keys.total_limits(variable),
        groups=groups,
        each=limit_keys.each_limits(variable),
        named=named,
    )


def check_limits(
    subject: VariableResult,
    statistics: Statistics,
    limits: Sequence[Limit],
    *,
    groups: Sequence[GroupResult],
    each: Sequence[Limit],
    named: Mapping[str, Sequence[Limit]],
) -> Iterator[Finding]:
    """Yield a failure for each limit that is missed, and the margins of them all.

    Args:
        subject: Gives the unit for messages.
        statistics: Of the whole.
        limits: On those statistics.
        groups: The groups that `each` and `named` bound.
        each: The limits on every group. Those on skill skip a small group that is not named.
        named: The limits on single groups, by label. Each replaces the same limit in `each`.
    """
    due: list[tuple[Limit, Statistics, str | None]] = [
        (limit, statistics, None) for limit in limits
    ]
    skipped = []
    for group in groups:
        own = named.get(group.label, ())
        general = each
        if not own and group.statistics["n"] < FEWEST_POINTS:
            general = [limit for limit in each if limit.statistic.kind != "skill"]
            if len(general) < len(each):
                skipped.append(group.label)
        by_name = {limit.name: limit for limit in (*general, *own)}
        due += [(limit, group.statistics, group.label) for limit in by_name.values()]

    margins = []
    for limit, scores, label in due:
        margin = _measure_margin(limit, scores, label)
        margins.append(margin)
        if not margin.passed:
            text = _describe_miss(limit, margin.value, scores, label, subject)
            yield Failure(rule=limit.name, group=label, text=text)
    yield Reported("limits", margins)
    if skipped:
        yield Note(describe_small_groups("Limits on skill skip", skipped))
        yield from _check_some_group_was_judged(each, margins, len(groups))


def describe_small_groups(what_skips: str, labels: Iterable[str]) -> str:
    """List the groups that a rule passed over."""
    return f"{what_skips} groups of fewer than {FEWEST_POINTS} points: {', '.join(labels)}."


def _measure_margin(limit: Limit, statistics: Statistics, group: str | None) -> LimitResult:
    value = statistics.get(limit.statistic.name, math.nan)
    return LimitResult(
        name=limit.name,
        group=group,
        bound=limit.bound,
        value=value,
        margin=limit.margin(value),
        passed=limit.admits(value),
    )


def _describe_miss(
    limit: Limit, value: float, statistics: Statistics, group: str | None, subject: VariableResult
) -> str:
    statistic = limit.statistic
    place = f" in {group}" if group else ""
    bound = f"({limit.name} {number(limit.bound, 10)})"
    if math.isnan(value):
        reason = statistic.undefined if statistics["n"] else "no point was scored"
        return f"{statistic.name} is undefined{place}, because {reason} {bound}"

    text = apart(value, limit.bound)
    if statistic.unit == "%":
        text += "%"
    elif statistic.unit == "unit":
        text = with_unit(text, subject.scored_unit)
    elif statistic.unit == "unit^2":
        text = with_unit(text, squared(subject.scored_unit))
    if statistic.kind == "signed":
        sign = "+" if value > 0 else ""
        text = f"{sign}{text}, {direction(value, subject.dated)}"
    return f"{statistic.name} is {text}{place} {bound}"


def _check_some_group_was_judged(
    each: Sequence[Limit], margins: Sequence[LimitResult], groups: int
) -> Iterator[Failure]:
    """Fail a limit that skipped every group, since it would pass whatever the model did."""
    used = {margin.name for margin in margins if margin.group is not None}
    for limit in each:
        if limit.name not in used:
            text = (
                f"{limit.name} judged no group, since all {groups} have fewer than "
                f"{FEWEST_POINTS} points. Use larger groups, or name those to judge"
            )
            yield Failure(rule=limit.name, text=text)


def _find_named_groups(
    evidence: Evidence, scored: Sequence[GroupResult]
) -> dict[str, Sequence[Limit]]:
    """Return the limits of single groups by their true labels, however those were written."""
    written = limit_keys.named_limits(evidence.variable)
    labels = [group.label for group in scored]
    if not set(written).issubset(labels):
        # The group may lie outside this check, and listing those can take another reading.
        labels = evidence.paired.group_labels(whole_case=True)

    named: dict[str, Sequence[Limit]] = {}
    for spelling, limits in written.items():
        found = _match_label(evidence.case, spelling, labels)
        if len(found) != 1 or found[0] in named:
            fault = "names a group that has limits already" if len(found) == 1 else "is no group"
            place = evidence.case.place(
                "variables", evidence.variable.name, "group_limits", spelling
            )
            raise InputError(f"{place}: {spelling!r} {fault}. {suggestion(spelling, labels)}")
        named[found[0]] = limits
    return named


def _match_label(case: Case, written: str, labels: Sequence[str]) -> list[str]:
    if written in labels:
        return [written]
    # A label says 'year=1988', which may be written 'year(date)=1988'.
    short_names = {
        str(grouping): grouping.name
        for crossing in case.groups
        for grouping in crossing
        if grouping.part
    }
    wanted = _split_label(written, short_names)
    return [label for label in labels if _split_label(label, short_names) == wanted]


def _split_label(label: str, short_names: Mapping[str, str]) -> set[tuple[str, str]]:
    """Take a label apart, whatever its order, spaces, letter case and spelling of numbers."""
    for long_name, short_name in short_names.items():
        label = label.replace(long_name, short_name)
    parts = set()
    for part in label.split(","):
        name, _, value = part.partition("=")
        parts.add((loose_form(name).replace(" ", ""), loose_form(value)))
    return parts


def _list_unscored(
    evidence: Evidence, scored: Sequence[GroupResult], named: Iterable[str]
) -> list[GroupResult]:
    """Return the named groups that are measured here but were not scored, so that they fail."""
    scored_labels = {group.label for group in scored}
    missing = [label for label in named if label not in scored_labels]
    if not missing:
        return []
    measured = set(evidence.paired.group_labels(whole_case=False))
    nothing = dict.fromkeys(CORE, math.nan) | {"n": 0}
    return [GroupResult(label=label, statistics=nothing) for label in missing if label in measured]


def _find_limit_on_points(variable: Variable) -> str | None:
    for limit in limit_keys.all_limits(variable):
        if limit.statistic.name in FROM_POINTS:
            return limit.name
    return None


RULE = Rule(
    name="limits",
    headline="misses a limit",
    judge=_judge,
    keys=(limit_keys.TOTAL_LIMITS, limit_keys.GROUP_LIMITS),
    needs=Need.SUMS,
    setting_that_needs_points=_find_limit_on_points,
    conflicts=limit_keys.find_conflicts,
    loosened=limit_keys.describe_loosening,
)
