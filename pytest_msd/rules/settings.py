"""The rule `settings`: a baseline holds only while today's score means what its own did."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_msd.results import Failure
from pytest_msd.rules.drift_keys import has_drift
from pytest_msd.rules.rule import Evidence, Need, Rule
from pytest_msd.text import number

if TYPE_CHECKING:
    from pytest_msd.change.difference import Difference


def _judge(evidence: Evidence) -> Iterator[Failure]:
    if evidence.difference:
        yield from check_settings(evidence.difference)


def check_settings(difference: "Difference") -> Iterator[Failure]:
    """Yield a failure for each reason why the two scores cannot be set against each other."""
    for text in _find_reasons(difference):
        yield Failure(rule="settings", text=text)


def _find_reasons(difference: "Difference") -> Iterator[str]:
    baseline = difference.baseline
    if difference.changed_settings:
        yield "; ".join(
            f"'{name}' was {was} and is now {now}"
            for name, (was, now) in difference.changed_settings.items()
        )
    if difference.new_points and baseline.values is not None:
        stored_members = baseline.values.shape[1]
        members = difference.new_points.raw.shape[1]
        if members != stored_members:
            yield f"new points of {members} members cannot join a baseline of {stored_members}"
    if difference.changed_rms is not None:
        yield (
            f"the measurements' RMS went from {number(baseline.rms)} to "
            f"{number(difference.changed_rms)}, as in a change of units, after which any output "
            "would beat the old one"
        )
    if difference.changed_members:
        old_count, new_count = difference.changed_members
        yield (
            f"the number of members went from {old_count:g} to {new_count:g}, and a baseline "
            "this large keeps no values to allow for that"
        )
    points = difference.unverifiable_points
    # Fewer points than the baseline has are for the rule `lost_points`.
    if points is not None and points >= baseline.statistics["n"]:
        yield describe_unverifiable(difference)


def describe_unverifiable(difference: "Difference") -> str:
    """Say that a baseline without values was made from other measurements."""
    statistics = difference.baseline.statistics
    return (
        "the measurements or the matched points have changed, and a baseline this large keeps no "
        f"values to score again: it has n = {int(statistics['n'])} and MSD "
        f"{number(statistics['msd'])}"
    )


RULE = Rule(
    name="settings",
    headline="cannot be set against its baseline",
    judge=_judge,
    applies_if=has_drift,
    lifted_by="accept-worse",
    needs=Need.SUMS,
)
