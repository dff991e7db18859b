"""The rule `drift`: MSD may not rise from the baseline's, in total or in a group."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import ConfigError, Fields, either, record
from pytest_msd.cases.scalars import or_off, or_on, share
from pytest_msd.change.difference import NOTICEABLE, Difference, SharedPoints, Versions
from pytest_msd.change.snapshot import SINGLE_MEMBERS
from pytest_msd.results import Drift, Failure
from pytest_msd.rules.limits import FEWEST_POINTS, describe_small_groups
from pytest_msd.rules.rule import Evidence, Finding, Key, Need, Note, Reported, Rule
from pytest_msd.text import number, percent

if TYPE_CHECKING:
    from pytest_msd.stats.members import MemberDrift

_GROUP_FLOOR = 0.05
"""A group must also rise by this share of the variable's MSD, since a tiny MSD doubles easily."""
_MOST_WORST_GROUPS = 3


class DriftLimits(Struct, frozen=True):
    """How far MSD may rise from the baseline's, as shares of it."""

    total: float = 0.05
    group: float | None = 0.25


def _keep_set_limits(fields: Fields) -> Fields:
    """Drop a `total` that is null. A `group` of None is kept, since that is how `off` reads."""
    return {key: value for key, value in fields.items() if key == "group" or value is not None}


_RISE = share("a percentage such as 5%, or off", lambda value: value >= 0)
_BOTH_LIMITS = record(
    {
        "total": _RISE.about("How far the variable's MSD may rise. The default is 5%."),
        "group": or_off(_RISE).about("How far a group's MSD may rise. The default is 25%."),
    },
    "{total: 5%, group: 25%}",
).then(_keep_set_limits)
DRIFT = Key(
    "drift",
    or_off(or_on(either(_RISE.then(lambda total: {"total": total}), _BOTH_LIMITS)))
    .titled("drift")
    .about("How far MSD may rise above the baseline's."),
    build=lambda fields: DriftLimits(**fields),
    inherited=True,
    looser=(("total", "higher"), ("group", "higher")),
)


def has_drift(case: Case, variable: Variable) -> bool:
    """Tell whether a variable is judged against a baseline."""
    return DRIFT.of(variable) is not None


class _Rise(NamedTuple):
    """The MSD of a group that has got worse, and the least that was ever accepted for it."""

    label: str
    was: float
    now: float
    best: float


def _judge(evidence: Evidence) -> Iterator[Finding]:
    if evidence.difference:
        yield from check_drift(evidence.difference, DRIFT.required(evidence.variable))


def check_drift(difference: Difference, limits: DriftLimits) -> Iterator[Finding]:
    """Yield the failures of the total and of each group, and then the record of the drift."""
    versions = difference.versions
    if versions is None:
        return
    stochastic = _moved_members(difference.points)
    members = _judge_members(stochastic, limits) if stochastic else None
    failures = list(_check_total(versions, limits, members))

    rises = _find_rises(versions, difference.baseline.best)
    allowances = {}
    if stochastic and limits.group is not None:
        allowances = _allow_for_seeds(stochastic)
    failures += _check_groups(rises, versions, limits, allowances)
    yield from failures

    small = [label for label in versions.shared_groups() if _is_small(versions, label)]
    if small and limits.group is not None:
        yield Note(describe_small_groups("Drift skips", small))

    drift = Drift(
        change=relative_change(versions.old.total["msd"], versions.new.total["msd"]),
        limit=limits.total,
        status="worse" if failures else _status_of_pass(versions, members),
        baseline=versions.old.total,
        now=versions.new.total,
        measurements=_describe_measurements(difference, versions),
        worst_groups=[
            (rise.label, relative_change(rise.was, rise.now)) for rise in rises[:_MOST_WORST_GROUPS]
        ],
        reason=difference.baseline.reason,
    )
    yield Reported("drift", drift)


def ratios_to_best(versions: Versions, best: Mapping[str, float]) -> dict[str, float]:
    """Return what a baseline of today's output would store, so that no group can creep.

    That is each group's best accepted MSD over today's, for the groups that have been better.
    """
    ratios = {}
    for label in versions.shared_groups():
        least = versions.old.groups[label]["msd"] * best.get(label, 1.0)
        now = versions.new.groups[label]["msd"]
        if versions.exceeds(least, now, NOTICEABLE):
            ratios[label] = least / now
    return ratios


def relative_change(was: float, now: float) -> float:
    """Return the change of an MSD as a share of its old value. Any rise from zero is infinite."""
    if was == 0:
        return math.inf if now else 0.0
    return (now - was) / was


def _moved_members(points: SharedPoints | None) -> SharedPoints | None:
    """Return the points if they are of a stochastic model whose output has moved."""
    if points and points.new.sample.case.members and points.old is not points.new:
        return points
    return None


def _judge_members(points: SharedPoints, limits: DriftLimits) -> "MemberDrift":
    from pytest_msd.stats.members import judge_members

    measured = points.new.sample.measured
    return judge_members(points.old.members, points.new.members, measured, limits.total)


def _allow_for_seeds(points: SharedPoints) -> dict[str, float]:
    """Return the rise in each group's MSD that other seeds alone could bring."""
    from pytest_msd.stats.members import group_noise

    sample = points.new.sample
    allowances: dict[str, float] = {}
    for partition in sample.partitions:
        noise = group_noise(
            points.old.members,
            points.new.members,
            sample.measured,
            partition.codes,
            len(partition.labels),
        )
        allowances.update(zip(partition.labels, noise.tolist(), strict=True))
    return allowances


def _check_total(
    versions: Versions, limits: DriftLimits, members: "MemberDrift | None"
) -> Iterator[Failure]:
    was = versions.old.total["msd"]
    now = versions.new.total["msd"]
    is_worse = members.worse if members else versions.exceeds(was, now, limits.total)
    if not is_worse:
        return
    text = f"MSD {_describe_rise(was, now, limits.total)} (limit +{100 * limits.total:g}%)"
    if members:
        text += f". {members.text.removesuffix('.')}"
    yield Failure(rule="drift", text=text)


def _is_small(versions: Versions, label: str) -> bool:
    return versions.new.groups[label]["n"] < FEWEST_POINTS and label != SINGLE_MEMBERS


def _find_rises(versions: Versions, best: Mapping[str, float]) -> list[_Rise]:
    """Return the groups that are worse than in the baseline, with the largest change first."""
    rises = []
    for label in versions.shared_groups():
        was = versions.old.groups[label]["msd"]
        now = versions.new.groups[label]["msd"]
        if not _is_small(versions, label) and versions.exceeds(was, now, 0):
            rises.append(_Rise(label, was, now, best=was * best.get(label, 1.0)))
    rises.sort(key=lambda rise: -relative_change(rise.was, rise.now))
    return rises


def _check_groups(
    rises: list[_Rise], versions: Versions, limits: DriftLimits, allowances: Mapping[str, float]
) -> Iterator[Failure]:
    for rise in rises:
        limit = limits.group
        floor = _GROUP_FLOOR * versions.new.total["msd"]
        if rise.label == SINGLE_MEMBERS:
            # This is the whole variable once more, and no part of it.
            limit = limits.total
            floor = 0.0
        if limit is None:
            continue
        if rise.now - rise.best > max(limit * rise.best, floor, allowances.get(rise.label, 0)):
            since = " from its best" if rise.best < rise.was else ""
            text = (
                f"MSD in {rise.label} {_describe_rise(rise.best, rise.now, limit)}{since} "
                f"(limit +{100 * limit:g}%)"
            )
            yield Failure(rule="drift", group=rise.label, text=text)


def _status_of_pass(
    versions: Versions, members: "MemberDrift | None"
) -> Literal["unchanged", "improved", "tolerated"]:
    was = versions.old.total["msd"]
    now = versions.new.total["msd"]
    if members:
        is_improved = members.improved
    else:
        is_improved = versions.exceeds(now, was, 0) and relative_change(was, now) < -NOTICEABLE
    if is_improved:
        return "improved"
    if versions.exceeds(was, now, NOTICEABLE):
        return "tolerated"
    return "unchanged"


def _describe_rise(was: float, now: float, limit: float) -> str:
    if was == 0:
        return f"rose from 0 to {number(now)}"
    change = relative_change(was, now)
    if percent(change) == percent(limit):
        # More digits show why it failed.
        return f"{100 * change:+.6g}%"
    return percent(change)


def _describe_measurements(difference: Difference, versions: Versions) -> str | None:
    if difference.corrected:
        stored = number(difference.baseline.statistics["msd"])
        rescored = number(versions.old.total["msd"])
        if stored == rescored:
            return f"changed, which leaves MSD at {stored}"
        return f"changed, which alone moves MSD from {stored} to {rescored}"
    if difference.lost_keys or difference.new_points:
        return "changed in number"
    return None


def _find_case_conflicts(case: Case) -> Iterator[ConfigError]:
    if case.weights and case.members:
        yield ConfigError(
            "the test of drift against the members' noise counts all points equally. Remove "
            "'weights', or set `drift: off`.",
            "weights",
        )


RULE = Rule(
    name="drift",
    headline="is less accurate",
    judge=_judge,
    keys=(DRIFT,),
    lifted_by="accept-worse",
    needs=Need.SUMS,
    case_conflicts=_find_case_conflicts,
)
