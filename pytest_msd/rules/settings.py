"""The rule `settings`: a baseline holds only while today's score means what its own did."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_msd.errors import plural
from pytest_msd.results import Failure
from pytest_msd.rules.drift import is_reseeded
from pytest_msd.rules.drift_keys import DRIFT, DriftLimits, has_drift
from pytest_msd.rules.rule import Evidence, Need, Rule
from pytest_msd.text import number

if TYPE_CHECKING:
    from pytest_msd.change.difference import Difference, Versions

_LARGEST_CORRECTION = 2
"""A correction that multiplies the old output's MSD by this much needs a reason in any case."""


def _judge(evidence: Evidence) -> Iterator[Failure]:
    if evidence.difference:
        yield from check_settings(evidence.difference, DRIFT.required(evidence.variable))


def check_settings(difference: "Difference", limits: DriftLimits) -> Iterator[Failure]:
    """Yield a failure for each reason why the two scores cannot be set against each other."""
    reasons = [
        *_find_other_scores(difference),
        *_find_changed_weights(difference),
        *_find_large_correction(difference, limits),
    ]
    for text in reasons:
        yield Failure(rule="settings", text=text)


def _find_other_scores(difference: "Difference") -> Iterator[str]:
    baseline = difference.baseline
    if difference.changed_settings:
        yield "; ".join(
            f"'{name}' was {was} and is now {now}"
            for name, (was, now) in difference.changed_settings.items()
        )
    if difference.changed_cells:
        stations = plural(len(difference.changed_cells), "station")
        yield f"the nearest cell of {stations} has changed, such as {difference.changed_cells[0]}"
    if difference.changed_members:
        old_count, new_count = difference.changed_members
        if baseline.points:
            yield f"new points of {new_count:g} members cannot join a baseline of {old_count:g}"
        else:
            yield (
                f"the number of members went from {old_count:g} to {new_count:g}, and a baseline "
                "this large keeps no values to allow for that"
            )
    if difference.changed_rms is not None:
        yield (
            f"the measurements' RMS went from {number(baseline.rms)} to "
            f"{number(difference.changed_rms)}, as in a change of units, after which any output "
            "would beat the old one"
        )
    if difference.outside_domain:
        yield (
            f"the points that make up {difference.outside_domain} have changed, so that the two "
            "outputs cannot both be transformed there"
        )
    # Fewer points than the baseline has are for the rule `lost_points`.
    if difference.unverifiable and not has_fewer_points(difference):
        yield describe_unverifiable(difference)


def _find_changed_weights(difference: "Difference") -> Iterator[str]:
    name = difference.baseline.settings.get("weights")
    changed = difference.changed_weights
    if changed:
        yield (
            f"the weights {name!r}, which came from the output, changed at "
            f"{plural(changed.size, 'point')}, such as {'; '.join(changed.examples)}"
        )
    if difference.has_unknown_weights:
        yield (
            f"the output's weights {name!r} or the measurements have changed, and this baseline "
            "keeps no weights to tell which"
        )


def _find_large_correction(difference: "Difference", limits: DriftLimits) -> Iterator[str]:
    """Refuse a correction that makes the old output so bad that a worse model could beat it."""
    versions = difference.versions
    if versions is None or not difference.corrected or difference.has_lost_points():
        return
    stored = difference.baseline.statistics["msd"]
    rescored = versions.old.total["msd"]
    if math.sqrt(rescored) - math.sqrt(stored) <= max(versions.rounding, limits.ignore_below):
        return
    rise = (
        "the change of the measurements alone raises the old output's MSD from "
        f"{number(stored)} to {number(rescored)}"
    )
    if rescored >= _LARGEST_CORRECTION * stored:
        yield f"{rise}, after which a worse output could beat it"
        return
    is_past_limit = rescored > (1 + limits.total) * stored
    if is_past_limit and difference.has_output_moved() and not is_reseeded(difference):
        yield (
            f"{rise} (limit +{100 * limits.total:g}%), and the output has moved too. Accept the "
            "measurements with the old model first, or give a reason"
        )
        return
    if limits.group is None:
        return
    site = _find_site_moved_with_correction(versions, rescored - stored)
    if site is not None:
        yield (
            f"the change of the measurements may have doubled the old output's MSD at {site}, "
            "whose output has moved too, as in a change of its units. Accept the measurements "
            "with the old model first, or give a reason"
        )


def _find_site_moved_with_correction(versions: "Versions", rise: float) -> str | None:
    """Return a site at which a correction that raises the total MSD by `rise` could hide a loss.

    A baseline holds no measurements, so it cannot tell where they changed. A site is suspect if
    the rise, were it all there, doubled its MSD, and its output moved by half of that RMSD or more.
    """
    for label in versions.shared_groups():
        if label not in versions.sites:
            continue
        old, new = versions.old.groups[label], versions.new.groups[label]
        rise_at_site = rise * versions.old.total["n"] / old["n"]
        could_have_doubled = old["msd"] >= _LARGEST_CORRECTION * (old["msd"] - rise_at_site)
        movement = math.hypot(
            new["mean_simulated"] - old["mean_simulated"], new["sd_simulated"] - old["sd_simulated"]
        )
        if could_have_doubled and movement > max(math.sqrt(old["msd"]) / 2, versions.rounding):
            return label
    return None


def has_fewer_points(difference: "Difference") -> bool:
    """Tell whether a baseline without values has more points than are matched today."""
    baseline = difference.baseline
    assert difference.unverifiable is not None
    before = baseline.matched.part if baseline.matched else baseline.statistics["n"]
    return difference.unverifiable.part < before


def describe_unverifiable(difference: "Difference") -> str:
    """Say that a baseline without values was made from other points or measurements."""
    baseline = difference.baseline
    was = baseline.matched
    now = difference.unverifiable
    if was and now and was.whole == now.whole and was.part != now.part:
        change = f"the output matches {now.part} of the measured points in place of {was.part}"
    elif "weights" in baseline.settings:
        change = "the measurements, the weights or the matched points have changed"
    else:
        change = "the measurements or the matched points have changed"
    return (
        f"{change}, and a baseline this large keeps no values to score again: it has "
        f"n = {int(baseline.statistics['n'])} and MSD {number(baseline.statistics['msd'])}"
    )


RULE = Rule(
    name="settings",
    headline="cannot be set against its baseline",
    judge=_judge,
    applies_if=has_drift,
    lifted_by="accept-worse",
    needs=Need.SUMS,
)
