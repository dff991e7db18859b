"""The facts of how today's output and measurements differ from a baseline's. Rules judge them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_msd.cases.case import Case, Variable
from pytest_msd.change.snapshot import (
    SINGLE_MEMBERS,
    find_stored_rows,
    fingerprint_by_rows,
    has_fingerprint,
    measured_rms,
    root_mean_square,
    score_settings,
    snapshot_of_points,
    stored_keys,
    summarise_for_baseline,
)
from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.pairing.protocol import Paired, Scores
from pytest_msd.results import Statistics
from pytest_msd.spelling import fold_spelling
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.cells import decode_cells
from pytest_msd.tables.table import Mask

NOTICEABLE = 1e-6
"""A smaller change of MSD, as a share of itself, is the noise of a compiler or a processor."""
_UNIT_CHANGE = 1.5
"""Measurements whose RMS moves by more than this factor are taken to be in other units."""
_ROUNDING = 1e-6
"""As a share of the measurements' RMS. It is some ten times the rounding of float32."""
_STORED_PRECISION = 1e-9


class Summary(NamedTuple):
    """The statistics of one output, and those of its groups by label."""

    total: Statistics
    groups: Mapping[str, Statistics]


class Versions(NamedTuple):
    """The baseline's output and today's, scored against the same measurements.

    Attributes:
        rounding: A smaller change in an RMSD, or in the values, is no change.
        sites: The labels of the groups, such as sites, that have a scale of their own.
    """

    old: Summary
    new: Summary
    rounding: float
    sites: frozenset[str] = frozenset()

    def shared_groups(self) -> list[str]:
        """Return the labels of the groups that both have, in today's order."""
        return [label for label in self.new.groups if label in self.old.groups]


class SharedPoints(NamedTuple):
    """The two outputs at the points that both have. They are one object if they are identical.

    Attributes:
        mask: Which of today's points those are. None if they are the baseline's points exactly.
    """

    old: PointScores
    new: PointScores
    mask: Mask | None


@dataclass
class Difference:
    """How a variable stands against its baseline.

    Attributes:
        changed_settings: Each setting of the score that changed, with its old and new value.
        changed_rms: The measurements' RMS, if it moved as in a change of units.
        changed_members: The old and new number of members, if no values can allow for that.
        unverifiable_points: Today's number of points, if the measurements changed and the
            baseline has no values to score against them.
        lost_keys: The stored keys of the points that are no longer measured or matched.
        new_points: The scores of the points that the baseline lacks.
        new_groups: The groups that a baseline without values lacks.
        corrected: Whether the measurements have changed at the baseline's points.
        versions: The two scores. None if they cannot be set against each other.
        points: The two outputs, where the baseline keeps its values.
        renew: Makes the baseline that keeps its old values but has today's points and
            measurements. None if it already has them.
    """

    baseline: Baseline
    changed_settings: dict[str, tuple[str, str]] = field(default_factory=dict)
    changed_rms: float | None = None
    changed_members: tuple[float, float] | None = None
    unverifiable_points: int | None = None
    lost_keys: list[str] = field(default_factory=list)
    new_points: PointScores | None = None
    new_groups: list[str] = field(default_factory=list)
    corrected: bool = False
    versions: Versions | None = None
    points: SharedPoints | None = None
    renew: Callable[[], Baseline] | None = None

    def has_output_moved(self) -> bool:
        """Tell whether the output differs from the baseline's by more than rounding."""
        if self.versions is None:
            return False
        old, new, rounding, _ = self.versions
        if self.points is None:
            pairs = [(old.total, new.total)]
            pairs += [
                (old.groups[label], new.groups[label]) for label in self.versions.shared_groups()
            ]
            return any(_differ(was, now, rounding) for was, now in pairs)
        if self.points.old is self.points.new:
            return False
        old_members = self.points.old.members
        new_members = self.points.new.members
        if old_members.shape != new_members.shape:
            return True
        return root_mean_square((new_members - old_members).ravel()) > rounding


def find_rounding(rms: float, variable: Variable) -> float:
    """Return the change that rounding could bring, from the RMS of the scored measurements."""
    if variable.transform and variable.transform.kind == "log":
        # Rounding a value by some share moves its logarithm by that much, however near 0 that is.
        rms = max(rms, 1.0)
    return _ROUNDING * rms


def _differ(was: Statistics, now: Statistics, rounding: float) -> bool:
    """Tell whether two scores against the same measurements must be of different outputs."""
    rmsd_change = math.sqrt(now["msd"]) - math.sqrt(was["msd"])
    return max(abs(rmsd_change), abs(now["bias"] - was["bias"])) > rounding


def _find_sites(scores: Scores, case: Case, dated: bool) -> frozenset[str]:
    """Return the groups by label, alone or year by year.

    Hours and bins are left out, since their measurements may vary far less than the model's error.
    So are dates, whose spread says nothing of the size of a site.
    """
    if dated:
        return frozenset()
    names = set()
    for crossing in case.groups:
        labels = [grouping for grouping in crossing if not (grouping.part or grouping.edges)]
        years = [grouping for grouping in crossing if grouping.part == "year"]
        if labels and len(labels) + len(years) == len(crossing):
            names.add(",".join(grouping.name for grouping in crossing))
    return frozenset(group.label for group in scores.groups() if group.grouping in names)


def compare_with_baseline(paired: Paired, baseline: Baseline, detailed: bool) -> Difference:
    """Set a variable, some of whose points have been scored, against its baseline.

    Args:
        paired: Today's output and measurements.
        baseline: What was last accepted.
        detailed: Whether a report wants every statistic, even of an output that has not moved.
    """
    scores = paired.scores
    assert scores is not None
    if baseline.values is not None:
        # The engine takes the rows backend for any baseline that keeps its values.
        assert isinstance(scores, PointScores)
        return compare_points(scores, baseline, detailed)
    settings = score_settings(paired.case, paired.variable, paired.dated)
    changed_settings = _find_changed_settings(baseline, settings)
    if changed_settings:
        return Difference(baseline, changed_settings)
    return _compare_summaries(paired, scores, baseline)


def compare_points(today: PointScores, baseline: Baseline, detailed: bool) -> Difference:
    """Score a baseline's values and today's against today's measurements, where both have points.

    So a corrected measurement is never blamed on the model.
    """
    assert baseline.values is not None
    sample = today.sample
    settings = score_settings(sample.case, sample.variable, sample.source.dated)
    difference = Difference(baseline, _find_changed_settings(baseline, settings))
    if difference.changed_settings:
        return difference

    keys = sample.case.keys
    rows = stored_keys(sample)
    old_values = baseline.values
    new = today
    mask = None
    if rows != baseline.rows or baseline.columns[: len(keys)] != list(keys):
        positions = find_stored_rows(baseline.columns, baseline.rows, keys, rows)
        mask = positions >= 0
        difference.lost_keys = _find_lost_keys(baseline, positions[mask])
        if not mask.all():
            difference.new_points = today.only(~mask)
        if not mask.any():
            return difference
        old_values = old_values[positions[mask]]
        new = today.only(mask)
        rows = [rows[index] for index in np.flatnonzero(mask).tolist()]

    # The fingerprint covers all the baseline's points, so it says nothing once some are lost.
    if not difference.lost_keys and fingerprint_by_rows(new.sample, rows) != baseline.measurements:
        difference.corrected = True
        rms = root_mean_square(new.sample.source.values)
        if max(rms, baseline.rms) > _UNIT_CHANGE * min(rms, baseline.rms):
            difference.changed_rms = rms
            return difference

    old = new if np.array_equal(old_values, new.raw) else PointScores(new.sample, old_values)
    difference.points = SharedPoints(old, new, mask)
    difference.versions = _summarise_points(old, new, detailed)
    if difference.corrected or difference.new_points:
        difference.renew = partial(_renew, baseline, today, difference.points)
    return difference


def _summarise_points(old: PointScores, new: PointScores, detailed: bool) -> Versions:
    if old is new and not detailed:
        # No group of an identical output can have drifted, so none need be scored.
        summary = Summary(new.total(), {})
        return Versions(summary, summary, rounding=0.0)
    sample = new.sample
    return Versions(
        old=Summary(old.total(detailed), old.groups_by_label(detailed)),
        new=Summary(new.total(detailed), new.groups_by_label(detailed)),
        rounding=find_rounding(root_mean_square(sample.measured), sample.variable),
        sites=_find_sites(new, sample.case, sample.source.dated),
    )


def _renew(baseline: Baseline, today: PointScores, shared: SharedPoints) -> Baseline:
    """Return a baseline of the old values where there are any, and of today's at new points."""
    values = shared.old.raw
    if shared.new is not today:
        values = today.raw.copy()
        values[shared.mask] = shared.old.raw
    case = today.sample.case
    member_names = []
    if case.members:
        member_names = [name.partition("=")[2] for name in baseline.columns[len(case.keys) :]]
    renewed = snapshot_of_points(PointScores(today.sample, values, member_names))
    return replace(
        renewed, best=baseline.best, best_total=baseline.best_total, reason=baseline.reason
    )


def _find_lost_keys(baseline: Baseline, kept: np.ndarray) -> list[str]:
    lost = np.ones(len(baseline.rows), bool)
    lost[kept] = False
    return [baseline.rows[position] for position in np.flatnonzero(lost).tolist()]


def _compare_summaries(paired: Paired, scores: Scores, baseline: Baseline) -> Difference:
    """Compare with a baseline that keeps only statistics, and so needs the same measurements."""
    total = scores.total()
    groups = summarise_for_baseline(scores)
    shared = [label for label in groups if label in baseline.groups]
    resized = [label for label in shared if groups[label]["n"] != baseline.groups[label]["n"]]
    same_measurements = has_fingerprint(scores, baseline.measurements)
    if same_measurements and SINGLE_MEMBERS in resized:
        # More members have a better mean, which could hide a worse model.
        was = baseline.groups[SINGLE_MEMBERS]["n"] / baseline.statistics["n"]
        now = groups[SINGLE_MEMBERS]["n"] / total["n"]
        return Difference(baseline, changed_members=(was, now))
    if resized or not same_measurements:
        return Difference(baseline, unverifiable_points=int(total["n"]))

    old = Summary(
        _unless_same(baseline.statistics, total),
        {label: _unless_same(baseline.groups[label], groups[label]) for label in shared},
    )
    difference = Difference(baseline)
    difference.versions = Versions(
        old,
        Summary(total, groups),
        find_rounding(measured_rms(total), paired.variable),
        _find_sites(scores, paired.case, paired.dated),
    )
    difference.new_groups = [label for label in groups if label not in baseline.groups]
    if difference.new_groups:
        renewed = {label: baseline.groups.get(label, groups[label]) for label in groups}
        difference.renew = partial(replace, baseline, groups=renewed)
    return difference


def _unless_same(stored: Statistics, today: Statistics) -> Statistics:
    """Return stored statistics, or today's if they differ only beyond the digits that are kept."""
    if abs(today["msd"] - stored["msd"]) <= _STORED_PRECISION * stored["msd"]:
        return today
    return stored


def _find_changed_settings(
    baseline: Baseline, settings: dict[str, str]
) -> dict[str, tuple[str, str]]:
    if settings == baseline.settings:
        return {}

    def meaning(setting: str) -> list[str]:
        return sorted(fold_spelling(word) for word in decode_cells(setting))

    changed = {}
    for name in settings | baseline.settings:
        was = baseline.settings.get(name, "unset")
        now = settings.get(name, "unset")
        if meaning(was) != meaning(now):
            changed[name] = (was, now)
    return changed
