"""The rule `lost_points`: a score must not improve because its hard points have gone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_msd.errors import plural
from pytest_msd.results import Failure
from pytest_msd.rules.drift_keys import has_drift
from pytest_msd.rules.rule import Evidence, Need, Rule
from pytest_msd.rules.settings import describe_unverifiable, has_fewer_points

if TYPE_CHECKING:
    from pytest_msd.change.difference import Difference
    from pytest_msd.change.extent import ChangedPoints

_HOLD = "'interpolate: {hold: ...}' keeps the points the same"


def _judge(evidence: Evidence) -> Iterator[Failure]:
    if evidence.difference:
        yield from check_lost_points(evidence.difference)
    elif evidence.baseline_points and evidence.paired.counts is None:
        text = f"its baseline has {plural(evidence.baseline_points, 'point')}, and none is measured"
        yield Failure(rule="lost_points", text=text)


def check_lost_points(difference: "Difference") -> Iterator[Failure]:
    """Fail if the baseline has points that are no longer measured, or no longer matched."""
    for text in _describe_losses(difference):
        yield Failure(rule="lost_points", text=text)


def _describe_losses(difference: "Difference") -> Iterator[str]:
    if difference.unverifiable and has_fewer_points(difference):
        yield describe_unverifiable(difference)
    if not difference.has_lost_points():
        return
    stored = difference.baseline.points
    assert stored is not None
    total = int(stored.table.mark_matched().sum())
    lost = difference.lost_measurements
    if lost:
        yield (
            f"{lost.size} of the baseline's {total} are no longer measured, "
            f"such as {'; '.join(lost.examples)}"
        )
    lost = difference.lost_output
    if lost:
        yield (
            f"the output lost {lost.size} of the baseline's {total}, "
            f"such as {'; '.join(lost.examples)}{describe_shift(lost)}"
        )


def describe_shift(points: "ChangedPoints") -> str:
    """End a sentence on points that an output gained or lost: how its ends moved, and a remedy."""
    if points.shift:
        return f". Where it is matched, it now {points.shift} ({_HOLD})"
    return f" (at the ends of a series, {_HOLD})"


RULE = Rule(
    name="lost_points",
    headline="has lost points",
    judge=_judge,
    applies_if=has_drift,
    lifted_by="accept-worse",
    needs=Need.NOTHING,
)
