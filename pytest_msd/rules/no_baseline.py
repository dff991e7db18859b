"""The rule `no_baseline`: drift cannot be judged where nothing has been accepted yet."""

from collections.abc import Iterator

from pytest_msd.errors import plural
from pytest_msd.results import Failure
from pytest_msd.rules.drift_keys import DRIFT, has_drift
from pytest_msd.rules.new_points import are_far_worse, describe_new_points
from pytest_msd.rules.rule import Evidence, Need, Rule


def check_has_baseline(evidence: Evidence) -> Iterator[Failure]:
    """Fail a variable with no baseline, or with points or groups that its baseline lacks."""
    difference = evidence.difference
    if difference is None:
        yield Failure(rule="no_baseline", text=f"there is no {evidence.baseline_name}")
        return
    # Points that are far worse need a reason, and are for the rule `new_points`.
    if difference.new_points and not are_far_worse(difference, DRIFT.required(evidence.variable)):
        yield Failure(rule="no_baseline", text=describe_new_points(difference))
    groups = difference.new_groups
    if groups:
        text = f"its baseline lacks {plural(len(groups), 'group')}, such as {groups[0]}"
        yield Failure(rule="no_baseline", text=text)


RULE = Rule(
    name="no_baseline",
    headline="needs a baseline",
    judge=check_has_baseline,
    applies_if=has_drift,
    lifted_by="accept",
    needs=Need.SUMS,
)
