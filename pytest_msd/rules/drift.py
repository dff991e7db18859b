"""The rule `drift`: MSD may not rise from the best that was accepted, in total or in a group."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_msd.change.difference import NOTICEABLE, Difference, SharedPoints, Versions
from pytest_msd.change.snapshot import SINGLE_MEMBERS
from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.results import Drift, Failure, MissedDrift
from pytest_msd.rules import drift_keys
from pytest_msd.rules.drift_keys import DRIFT, DriftLimits
from pytest_msd.rules.limits import FEWEST_POINTS
from pytest_msd.rules.rule import Evidence, Finding, Need, Reported, Rule
from pytest_msd.spelling import fold_spelling
from pytest_msd.store.baseline import Baseline
from pytest_msd.text import number, percent

if TYPE_CHECKING:
    from pytest_msd.stats.members import MemberDrift

_SHARE_OF_TOTAL = 0.05
"""A group must also rise by this share of the variable's MSD, since a tiny MSD doubles easily."""
_SHARE_OF_VARIANCE = 0.02
"""Or by this share of its own measurements' variance, so that a small site cannot hide."""
_SMALL_GROUP_LIMIT = 1.0
"""The MSD of a few points is mostly chance, and so it must double."""
_MOST_WORST_GROUPS = 3


class _Rise(NamedTuple):
    """The MSD of a group that has got worse, and the least that was ever accepted for it."""

    label: str
    was: float
    now: float
    best: float


class _Miss(NamedTuple):
    """A rise that is past its limit, in words and in numbers."""

    failure: Failure
    numbers: MissedDrift


def _judge(evidence: Evidence) -> Iterator[Finding]:
    if evidence.difference:
        yield from check_drift(evidence.difference, DRIFT.required(evidence.variable))


def check_drift(difference: Difference, limits: DriftLimits) -> Iterator[Finding]:
    """Yield the failures of the total and of each group, and then the record of the drift."""
    versions = difference.versions
    if versions is None:
        return
    baseline = difference.baseline
    was = versions.old.total["msd"]
    now = versions.new.total["msd"]
    floor = _find_floor(was, baseline.best_total, versions.rounding, limits.ignore_below)
    stochastic = _find_moved_members(difference)
    members = None
    allowances = {}
    if stochastic:
        members = _judge_members(stochastic, baseline, limits, versions.rounding)
        if limits.group is not None:
            allowances = _allow_for_seeds(stochastic)

    rises = _find_rises(versions, _find_best_ratios(difference), limits.ignore_below)
    misses = [
        *_check_total(was, now, baseline.best_total, limits.total, floor, members),
        *_check_groups(rises, versions, limits, allowances),
    ]
    yield from (miss.failure for miss in misses)

    status = _classify_change(was, now, versions.rounding, floor, members)
    drift = Drift(
        change=relative_change(was, now),
        limit=limits.total,
        status="worse" if misses else status,
        is_noise=status == "unchanged" or (members is not None and not members.beyond_noise),
        baseline=versions.old.total,
        now=versions.new.total,
        measurements=_describe_measurements(difference, versions),
        worst_groups=[
            (rise.label, relative_change(rise.was, rise.now)) for rise in rises[:_MOST_WORST_GROUPS]
        ],
        missed=[miss.numbers for miss in misses],
        reason=baseline.reason,
    )
    yield Reported("drift", drift)


def has_moved(difference: Difference, drift: Drift) -> bool:
    """Tell whether an output differs from its baseline by more than rounding and other seeds."""
    if _find_moved_members(difference):
        return not drift.is_noise
    return difference.has_output_moved()


def is_reseeded(difference: Difference) -> bool:
    """Tell whether a stochastic model's output has moved no further than other seeds move it."""
    from pytest_msd.stats.members import judge_members

    points = _find_moved_members(difference)
    if points is None:
        return False
    old, new, _ = points
    return not judge_members(old.members, new.members, new.sample.measured, 0).beyond_noise


def keep_best(today: Baseline, difference: Difference) -> Baseline:
    """Return today's baseline with the best MSD of its total and groups, so that none can creep."""
    versions = difference.versions
    assert versions is not None

    def update_ratio(was: float, old_ratio: float, now: float) -> float:
        """Return the best MSD over today's, given the best over the baseline's."""
        best = was * old_ratio
        return best / now if _exceeds(now, best, NOTICEABLE, versions.rounding) else 1.0

    old = difference.baseline
    old_ratios = _find_best_ratios(difference)
    changes = {
        label: (versions.old.groups[label]["msd"], versions.new.groups[label]["msd"])
        for label in versions.shared_groups()
    }
    stochastic = _find_moved_members(difference)
    if stochastic:
        changes[SINGLE_MEMBERS] = (
            _score_single_members(stochastic.old),
            _score_single_members(stochastic.new),
        )
    ratios = {}
    for label, (was, now) in changes.items():
        ratio = update_ratio(was, old_ratios.get(label, 1.0), now)
        if ratio < 1:
            ratios[label] = ratio
    total = update_ratio(versions.old.total["msd"], old.best_total, versions.new.total["msd"])
    shares = [share for share in (today.not_finite, old.not_finite) if share]
    not_finite = min(shares, key=lambda share: share.fraction, default=None)
    return replace(today, best=ratios, best_total=total, not_finite=not_finite)


def relative_change(was: float, now: float) -> float:
    """Return the change of an MSD as a share of its old value. Any rise from zero is infinite."""
    if was == 0:
        return math.inf if now else 0.0
    return (now - was) / was


def _exceeds(msd: float, reference: float, share: float, floor: float) -> bool:
    """Tell whether an MSD is above another by over a share of it, and its root by over a floor."""
    # An MSD that is on its limit but for rounding must not fail on one processor only.
    is_past_share = msd > (1 + share) * reference * (1 + 1e-12)
    return is_past_share and math.sqrt(msd) - math.sqrt(reference) > floor


def _find_best_ratios(difference: Difference) -> dict[str, float]:
    """Return each group's best MSD over its baseline's, under its label as that is spelt today."""
    assert difference.versions is not None
    labels = difference.versions.new.groups
    ratios = dict(difference.baseline.best)
    absent = {fold_spelling(label): ratio for label, ratio in ratios.items() if label not in labels}
    if absent:
        for label in labels:
            ratios.setdefault(label, absent.get(fold_spelling(label), 1.0))
    return ratios


def _find_floor(was: float, ratio_to_best: float, rounding: float, ignore_below: float) -> float:
    """Return the rise from the baseline's RMSD that is still no change.

    `ignore_below` counts from the best, or a rise just under it could be stored again and again.
    """
    used_up = math.sqrt(was) - math.sqrt(was * ratio_to_best)
    return max(rounding, ignore_below - used_up)


def _find_moved_members(difference: Difference) -> SharedPoints | None:
    """Return the points if they are of a stochastic model whose output has moved."""
    points = difference.points
    if points and points.new.sample.case.members and difference.has_output_moved():
        return points
    return None


def _judge_members(
    points: SharedPoints, baseline: Baseline, limits: DriftLimits, rounding: float
) -> "MemberDrift":
    from pytest_msd.stats.members import judge_members

    def find_limit(ratio_to_best: float) -> float:
        # The limit counts from the best, so the baseline may have used some of it up.
        return max((1 + limits.total) * ratio_to_best - 1, 0)

    def is_past_floor(was: float, now: float, ratio_to_best: float) -> bool:
        return _exceeds(now, was, 0, _find_floor(was, ratio_to_best, rounding, limits.ignore_below))

    old, new, _ = points
    best_single = baseline.best.get(SINGLE_MEMBERS, 1.0)
    verdict = judge_members(
        old.members,
        new.members,
        new.sample.measured,
        limit=find_limit(baseline.best_total),
        single_limit=find_limit(best_single),
    )
    if verdict.worse and limits.ignore_below:
        in_mean = is_past_floor(old.total()["msd"], new.total()["msd"], baseline.best_total)
        singly = is_past_floor(_score_single_members(old), _score_single_members(new), best_single)
        return verdict._replace(worse=in_mean or singly)
    return verdict


def _score_single_members(scores: PointScores) -> float:
    """Return the members' average MSD."""
    return float(np.mean((scores.members - scores.sample.measured[:, None]) ** 2))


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
    was: float,
    now: float,
    ratio_to_best: float,
    limit: float,
    floor: float,
    members: "MemberDrift | None",
) -> Iterator[_Miss]:
    best = was * ratio_to_best
    if members:
        is_worse = members.worse
    else:
        # A baseline may be past a limit that was tightened since, and only a further rise fails.
        is_worse = _exceeds(now, was, 0, floor) and _exceeds(now, best, limit, floor)
    if not is_worse:
        return
    text = f"MSD {_describe_rise(was, now, best, limit)}"
    if members:
        text += f". {members.text.removesuffix('.')}"
    numbers = MissedDrift(change=relative_change(best, now), limit=limit, is_from_best=best < was)
    yield _Miss(Failure(rule="drift", text=text), numbers)


def _find_rises(
    versions: Versions, best_ratios: Mapping[str, float], ignore_below: float
) -> list[_Rise]:
    """Return the groups that are worse than in the baseline, with the largest change first."""
    rises = []
    for label in versions.shared_groups():
        was = versions.old.groups[label]["msd"]
        now = versions.new.groups[label]["msd"]
        ratio = best_ratios.get(label, 1.0)
        if _exceeds(now, was, 0, _find_floor(was, ratio, versions.rounding, ignore_below)):
            rises.append(_Rise(label, was, now, best=was * ratio))
    rises.sort(key=lambda rise: -relative_change(rise.was, rise.now))
    return rises


def _check_groups(
    rises: list[_Rise], versions: Versions, limits: DriftLimits, allowances: Mapping[str, float]
) -> Iterator[_Miss]:
    for rise in rises:
        bounds = _find_group_bounds(rise.label, versions, limits)
        if bounds is None:
            continue
        limit, least_rise = bounds
        if rise.now - rise.best > max(limit * rise.best, least_rise, allowances.get(rise.label, 0)):
            text = f"MSD in {rise.label} {_describe_rise(rise.was, rise.now, rise.best, limit)}"
            numbers = MissedDrift(
                group=rise.label,
                change=relative_change(rise.best, rise.now),
                limit=limit,
                is_from_best=rise.best < rise.was,
            )
            yield _Miss(Failure(rule="drift", group=rise.label, text=text), numbers)


def _find_group_bounds(
    label: str, versions: Versions, limits: DriftLimits
) -> tuple[float, float] | None:
    """Return the share and the amount by which a group's MSD must both rise to fail, if it can."""
    if label == SINGLE_MEMBERS:
        # This is the whole variable once more, and no part of it.
        return limits.total, 0.0
    if limits.group is None:
        return None
    statistics = versions.new.groups[label]
    if statistics["n"] < FEWEST_POINTS:
        return max(limits.group, _SMALL_GROUP_LIMIT), versions.old.total["msd"]

    least_rise = _SHARE_OF_TOTAL * versions.new.total["msd"]
    if label in versions.sites:
        sd = statistics["sd_measured"]
        # Measurements that vary only by rounding give no scale to go by.
        if sd > 1e-9 * abs(statistics["mean_measured"]):
            least_rise = min(least_rise, _SHARE_OF_VARIANCE * sd**2)
    return limits.group, least_rise


def _classify_change(
    was: float, now: float, rounding: float, floor: float, members: "MemberDrift | None"
) -> Literal["unchanged", "improved", "tolerated"]:
    is_improved = members.improved if members else _exceeds(was, now, NOTICEABLE, rounding)
    if is_improved:
        return "improved"
    if _exceeds(now, was, NOTICEABLE, floor):
        return "tolerated"
    return "unchanged"


def _describe_rise(was: float, now: float, best: float, limit: float) -> str:
    change = relative_change(best, now)
    if best == 0:
        text = f"rose from 0 to {number(now)}"
    elif percent(change) == percent(limit):
        # More digits show why it failed.
        digits = 3
        while digits < 12 and f"{change:.{digits}g}" == f"{limit:.{digits}g}":
            digits += 1
        text = f"{100 * change:+.{digits}g}%"
    else:
        text = percent(change)
    since = " from its best" if best < was else ""
    return f"{text}{since} (limit +{100 * limit:g}%)"


def _describe_measurements(difference: Difference, versions: Versions) -> str | None:
    if difference.corrected and difference.has_lost_points():
        return "changed"
    if difference.corrected:
        stored = number(difference.baseline.statistics["msd"])
        rescored = number(versions.old.total["msd"])
        if stored == rescored:
            return f"changed, which leaves MSD at {stored}"
        return f"changed, which alone moves MSD from {stored} to {rescored}"
    if difference.lost_measurements:
        return "changed in number"
    if difference.count_newly_measured():
        # Format 1 does not list the unmatched points, so the output may have brought the new ones.
        is_known = difference.baseline.format > 1
        return "changed in number" if is_known else "not changed at the baseline's points"
    return None


RULE = Rule(
    name="drift",
    headline="is less accurate",
    judge=_judge,
    keys=(DRIFT,),
    lifted_by="accept-worse",
    needs=Need.SUMS,
    conflicts=drift_keys.find_conflicts,
    case_conflicts=drift_keys.find_case_conflicts,
)
