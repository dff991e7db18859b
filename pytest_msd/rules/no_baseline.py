"""The rule `no_baseline`: drift cannot be judged where nothing has been accepted yet."""

from collections.abc import Iterator

from pytest_msd.errors import plural
from pytest_msd.results import Failure, Statistics
from pytest_msd.rules.drift_keys import has_drift
from pytest_msd.rules.rule import Evidence, Need, Rule
from pytest_msd.text import number


def check_has_baseline(evidence: Evidence) -> Iterator[Failure]:
    """Fail a variable with no baseline, or with points or groups that its baseline lacks."""
    difference = evidence.difference
    if difference is None:
        yield Failure(rule="no_baseline", text=f"there is no {evidence.baseline_name}")
        return
    points = difference.new_points
    if points:
        text = (
            f"{plural(len(points.raw), 'new point')} (from {points.sample.key(0)}), "
            f"with {describe_score(points.total())}"
        )
        yield Failure(rule="no_baseline", text=text)
    groups = difference.new_groups
    if groups:
        text = f"its baseline lacks {plural(len(groups), 'group')}, such as {groups[0]}"
        yield Failure(rule="no_baseline", text=text)


def describe_score(statistics: Statistics) -> str:
    """Return a score in a few words, for someone who must decide whether to accept it."""
    return f"MSD {number(statistics['msd'])}, bias {number(statistics['bias'], 3, '+')}"


RULE = Rule(
    name="no_baseline",
    headline="needs a baseline",
    judge=check_has_baseline,
    applies_if=has_drift,
    lifted_by="accept",
    needs=Need.SUMS,
)
