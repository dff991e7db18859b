"""The rule `new_points`: points far worse than the rest would hide any later loss at the rest."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_msd.errors import plural
from pytest_msd.results import Failure, Statistics
from pytest_msd.rules.drift_keys import DRIFT, DriftLimits, has_drift
from pytest_msd.rules.lost_points import describe_shift
from pytest_msd.rules.rule import Evidence, Need, Rule
from pytest_msd.text import number

if TYPE_CHECKING:
    from pytest_msd.change.difference import Difference

_LARGEST_RATIO = 10


def _judge(evidence: Evidence) -> Iterator[Failure]:
    if evidence.difference:
        yield from check_new_points(evidence.difference, DRIFT.required(evidence.variable))


def check_new_points(difference: "Difference", limits: DriftLimits) -> Iterator[Failure]:
    """Fail if the new points' MSD is over ten times that of the baseline's points."""
    if not are_far_worse(difference, limits):
        return
    assert difference.versions is not None
    old_msd = number(difference.versions.old.total["msd"])
    remark = f", over {_LARGEST_RATIO} times the {old_msd} of the old ones"
    yield Failure(rule="new_points", text=describe_new_points(difference, remark))


def are_far_worse(difference: "Difference", limits: DriftLimits) -> bool:
    """Tell whether there are new points that need a reason."""
    points = difference.new_points
    versions = difference.versions
    if points is None or versions is None:
        return False
    old_msd = versions.old.total["msd"]
    new_msd = points.statistics["msd"]
    # Against an exact baseline, mere rounding would be infinitely worse.
    floor = max(versions.rounding, points.rounding, limits.ignore_below)
    return new_msd > _LARGEST_RATIO * old_msd and math.sqrt(new_msd) - math.sqrt(old_msd) > floor


def describe_new_points(difference: "Difference", remark: str = "") -> str:
    """Say how many points are new, with their score and a remark on it, and who brought them."""
    points = difference.new_points
    assert points is not None
    text = (
        f"{plural(points.size, 'new point')} (from {points.first_key}), "
        f"with {describe_score(points.statistics)}{remark}"
    )
    gained = difference.gained_output
    if gained is None:
        return text
    if difference.count_newly_measured():
        text += f". The output gained {gained.size} of them"
    else:
        text += f". The output gained {'it' if gained.size == 1 else 'them'}"
    return text + describe_shift(gained)


def describe_score(statistics: Statistics) -> str:
    """Return a score in a few words, for someone who must decide whether to accept it."""
    return f"MSD {number(statistics['msd'])}, bias {number(statistics['bias'], 3, '+')}"


RULE = Rule(
    name="new_points",
    headline="is far out at its new points",
    judge=_judge,
    applies_if=has_drift,
    lifted_by="accept-worse",
    needs=Need.SUMS,
)
