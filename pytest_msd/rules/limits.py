"""The rule `limits`: bounds on the statistics of a variable as a whole, and of its groups."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Variable
from pytest_msd.catalogue import CORE, FROM_POINTS, LIMITS, Limit
from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.results import Failure, GroupResult, LimitResult, Statistics, VariableResult
from pytest_msd.rules import limit_keys
from pytest_msd.rules.limit_keys import GroupingLimits, Limits
from pytest_msd.rules.rule import Evidence, Finding, Need, NewStatistics, Note, Reported, Rule
from pytest_msd.spelling import loose_form
from pytest_msd.text import apart, direction, format_cell, number, squared, with_unit

if TYPE_CHECKING:
    from pytest_msd.pairing.protocol import Paired

FEWEST_POINTS = 5
"""Below this many points, a group's skill and drift are mostly chance."""
_MOST_LISTED = 20


def _judge(evidence: Evidence) -> Iterator[Finding]:
    variable = evidence.variable
    scores = evidence.scores
    assert scores is not None
    statistics = evidence.result.statistics
    limited = {limit.statistic.name for limit in limit_keys.all_limits(variable)}
    # Statistics that take a sort or a second reading are worked out only if a limit is on one.
    needs_all_statistics = any(name in CORE and name not in statistics for name in limited)
    if needs_all_statistics:
        statistics = statistics | scores.total(complete=True)
        yield NewStatistics(statistics)

    verdicts = _judge_limits(limit_keys.total_limits(variable), statistics, None)
    remarks: list[Finding] = []
    if limit_keys.GROUP_LIMITS.of(variable):
        groups = _Groups(evidence, scores.groups(needs_all_statistics))
        yield Reported("groups", groups.results)
        verdicts += [*_judge_medians(groups), *_judge_each(groups)]
        remarks += _report_skipped(groups)
    yield from _report_verdicts(verdicts, evidence.result)
    yield from remarks


def check_limits(
    subject: VariableResult, limits: Sequence[Limit], in_groups: Sequence[Limit]
) -> Iterator[Finding]:
    """Yield a failure for each limit that is missed, and the margins of them all.

    Args:
        subject: Gives the statistics, the groups and the unit.
        limits: On the whole.
        in_groups: On every group, however small.
    """
    verdicts = _judge_limits(limits, subject.statistics, None)
    for group in subject.groups:
        verdicts += _judge_limits(in_groups, group.statistics, group.label)
    return _report_verdicts(verdicts, subject)


class _Verdict(NamedTuple):
    """One limit beside its value, and the reason if that is undefined."""

    margin: LimitResult
    undefined_because: str


class _Groups:
    """The groups of one variable, and the limits on them.

    Attributes:
        results: Those that were scored, and then those that have limits but no output.
        written: The limits as msd.yaml has them.
        named: The limits on single groups, by label.
        by_grouping: The limits over groups, by the name of their grouping.
    """

    def __init__(self, evidence: Evidence, scored: list[GroupResult]) -> None:
        self.written = limit_keys.group_limits(evidence.variable)
        self.named = _find_named_groups(evidence, scored)
        self.by_grouping = limit_keys.limits_by_grouping(evidence.case, evidence.variable)
        self._measured_sizes = {group.label: group.statistics["n"] for group in scored}
        self.results = list(scored)
        self._add_unmatched_points(evidence.paired)
        self.results += _list_unscored(evidence, self.results, self.named)

    def _add_unmatched_points(self, paired: "Paired") -> None:
        """Count the points that lack output in their groups, and add groups with no output."""
        limited = {name for name, own in self.by_grouping.items() if own.each or own.median}
        assert paired.counts is not None
        if not limited or paired.counts.matched == paired.counts.points:
            return
        for label, grouping, size in paired.count_measured_groups():
            if label not in self._measured_sizes and grouping in limited:
                self.results.append(_make_unscored(label, grouping))
            self._measured_sizes[label] = size

    def is_too_small(self, group: GroupResult, limit: Limit) -> bool:
        """Tell whether a limit on skill skips a group. Losing its output never makes one small."""
        if limit.statistic.kind != "skill" or not group.statistics["n"]:
            return False
        return self._measured_sizes[group.label] < FEWEST_POINTS

    def list_for_median(self, grouping: str, limit: Limit) -> list[GroupResult]:
        """Return the groups whose median a limit bounds."""
        members = [group for group in self.results if group.grouping == grouping]
        return [group for group in members if not self.is_too_small(group, limit)]

    def find_grouping_limits(self, group: GroupResult) -> GroupingLimits:
        """Return the limits over a group's grouping, which an unscored named group lacks."""
        if group.grouping:
            return self.by_grouping[group.grouping]
        return GroupingLimits(self.written.each)

    def list_limits(self, group: GroupResult) -> Limits:
        """Return the limits on one group by itself. A named group is judged however small."""
        each = self.find_grouping_limits(group).each
        if group.label in self.named:
            return limit_keys.override(each, self.named[group.label])
        return tuple(limit for limit in each if not self.is_too_small(group, limit))


def _judge_each(groups: _Groups) -> Iterator[_Verdict]:
    for group in groups.results:
        yield from _judge_limits(groups.list_limits(group), group.statistics, group.label)


def _judge_medians(groups: _Groups) -> Iterator[_Verdict]:
    for grouping, limits in groups.by_grouping.items():
        for limit in limits.median:
            members = groups.list_for_median(grouping, limit)
            if members:
                value, undefined_because = _take_median(limit, members)
                margin = _measure_margin(limit, value, f"median {grouping}")
                margin.median_of = len(members)
                yield _Verdict(margin, undefined_because)


def _take_median(limit: Limit, groups: Sequence[GroupResult]) -> tuple[float, str]:
    """Return the median of a limit's statistic over some groups, or else NaN and the reason."""
    unscored = [group.label for group in groups if not group.statistics["n"]]
    if unscored:
        return math.nan, f"no point was scored in {listing(unscored, 3)}"

    statistic = limit.statistic
    values = np.array([group.statistics[statistic.name] for group in groups], float)
    if statistic.kind == "signed":
        # Errors of opposite signs at two sites must not cancel.
        values = abs(values)
    # Leaving out the undefined values would let a model gain by going flat where it is worst.
    is_undefined = np.isnan(values)
    values[is_undefined] = math.inf if limit.name.startswith("max_") else -math.inf
    median = float(np.median(values))
    if math.isfinite(median):
        return median, ""
    return math.nan, f"{statistic.undefined} in {is_undefined.sum()} of {len(groups)} groups"


def _judge_limits(
    limits: Sequence[Limit], statistics: Statistics, group: str | None
) -> list[_Verdict]:
    verdicts = []
    for limit in limits:
        value = statistics.get(limit.statistic.name, math.nan)
        reason = limit.statistic.undefined if statistics["n"] else "no point was scored"
        verdicts.append(_Verdict(_measure_margin(limit, value, group), reason))
    return verdicts


def _report_verdicts(verdicts: Sequence[_Verdict], subject: VariableResult) -> Iterator[Finding]:
    missed = [verdict for verdict in verdicts if not verdict.margin.passed]
    for margin, undefined_because in sorted(missed, key=_rank_miss):
        text = _describe_miss(margin, undefined_because, subject)
        yield Failure(rule=margin.name, group=margin.group, text=text)
    yield Reported("limits", [verdict.margin for verdict in verdicts])


def _rank_miss(verdict: _Verdict) -> tuple[bool, float]:
    """Put the whole and the medians first, and then the worst groups, as a message may cut off."""
    result = verdict.margin
    if result.group is None or result.median_of:
        return False, 0.0
    if math.isnan(result.margin):
        return True, -math.inf
    return True, result.margin / (abs(result.bound) or 1.0)


def _measure_margin(limit: Limit, value: float, group: str | None) -> LimitResult:
    return LimitResult(
        name=limit.name,
        group=group,
        bound=limit.bound,
        value=value,
        margin=limit.margin(value),
        passed=limit.admits(value),
    )


def _describe_miss(margin: LimitResult, undefined_because: str, subject: VariableResult) -> str:
    statistic = LIMITS[margin.name]
    value = margin.value
    place = ""
    if margin.median_of:
        place = f" in the {margin.group} of {margin.median_of}"
    elif margin.group:
        place = f" in {format_cell(margin.group)}"
    bound = f"({margin.name} {number(margin.bound, 10)})"
    if math.isnan(value):
        return f"{statistic.name} is undefined{place}, because {undefined_because} {bound}"

    text = apart(value, margin.bound)
    if statistic.unit == "%":
        text += "%"
    elif statistic.unit == "unit":
        text = with_unit(text, subject.scored_unit)
    elif statistic.unit == "unit^2":
        text = with_unit(text, squared(subject.scored_unit))
    if statistic.kind == "signed" and margin.median_of:
        text += " in size"
    elif statistic.kind == "signed":
        sign = "+" if value > 0 else ""
        text = f"{sign}{text}, {direction(value, subject.dated)}"
    return f"{statistic.name} is {text}{place} {bound}"


def _report_skipped(groups: _Groups) -> Iterator[Finding]:
    """List the groups that limits on skill skipped, and fail a limit that skipped them all."""
    skipped = []
    for group in groups.results:
        limits = groups.find_grouping_limits(group)
        due = limits.median if group.label in groups.named else limits.each + limits.median
        if any(groups.is_too_small(group, limit) for limit in due):
            skipped.append(group.label)
    if not skipped:
        return
    listed = listing(skipped, _MOST_LISTED)
    yield Note(f"Limits on skill skip groups of fewer than {FEWEST_POINTS} points: {listed}.")

    # Such a limit would pass whatever the model did.
    for limit, members in _list_idle_limits(groups):
        text = (
            f"{limit.name} judged no group, since all {len(members)} have fewer than "
            f"{FEWEST_POINTS} points. Use larger groups, or name those to judge"
        )
        yield Failure(rule=limit.name, text=text)


def _list_idle_limits(groups: _Groups) -> Iterator[tuple[Limit, list[GroupResult]]]:
    """Yield each limit that judged none of the groups that it was written for, with those."""
    scopes = [(groups.written.each, groups.results)]
    for grouping, limits in groups.by_grouping.items():
        members = [group for group in groups.results if group.grouping == grouping]
        own_each = tuple(limit for limit in limits.each if limit not in groups.written.each)
        scopes.append((own_each, members))
        for limit in limits.median:
            if not groups.list_for_median(grouping, limit):
                yield limit, members
    for each, members in scopes:
        used = {limit.name for group in members for limit in groups.list_limits(group)}
        for limit in each:
            if limit.name not in used:
                yield limit, members


def _find_named_groups(
    evidence: Evidence, scored: Sequence[GroupResult]
) -> dict[str, Sequence[Limit]]:
    """Return the limits of single groups by their true labels, however those were written."""
    written = limit_keys.group_limits(evidence.variable).named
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
    return [_make_unscored(label) for label in missing if label in measured]


def _make_unscored(label: str, grouping: str = "") -> GroupResult:
    nothing = dict.fromkeys(CORE, math.nan) | {"n": 0}
    return GroupResult(label=label, grouping=grouping, statistics=nothing)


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
