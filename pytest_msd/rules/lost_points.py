"""The rule `lost_points`: a score must not improve because its hard points have gone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_msd.errors import plural
from pytest_msd.results import Failure
from pytest_msd.rules.drift_keys import has_drift
from pytest_msd.rules.rule import Evidence, Need, Rule
from pytest_msd.rules.settings import describe_unverifiable

if TYPE_CHECKING:
    from pytest_msd.change.difference import Difference


def _judge(evidence: Evidence) -> Iterator[Failure]:
    if evidence.difference:
        yield from check_lost_points(evidence.difference)
    elif evidence.baseline_points and evidence.paired.counts is None:
        text = f"its baseline has {plural(evidence.baseline_points, 'point')}, and none is measured"
        yield Failure(rule="lost_points", text=text)


def check_lost_points(difference: "Difference") -> Iterator[Failure]:
    """Fail if the baseline has points that are no longer measured, or no longer matched."""
    lost = difference.lost_keys
    if lost:
        text = (
            f"{len(lost)} of the baseline's {len(difference.baseline.rows)} are no longer measured "
            f"or matched, such as {'; '.join(lost[:2])}"
        )
        yield Failure(rule="lost_points", text=text)
    points = difference.unverifiable_points
    if points is not None and points < difference.baseline.statistics["n"]:
        yield Failure(rule="lost_points", text=describe_unverifiable(difference))


RULE = Rule(
    name="lost_points",
    headline="has lost points",
    judge=_judge,
    applies_if=has_drift,
    lifted_by="accept-worse",
    needs=Need.NOTHING,
)
