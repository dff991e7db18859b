"""The facts of how today's output and measurements differ from a baseline's. Rules judge them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pytest_msd.cases.case import Case, Variable
from pytest_msd.change.extent import ChangedPoints
from pytest_msd.change.snapshot import root_mean_square
from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.pairing.protocol import Scores
from pytest_msd.results import Share, Statistics
from pytest_msd.spelling import fold_spelling
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.cells import decode_cells
from pytest_msd.tables.table import Codes, Floats, Labels, Mask
from pytest_msd.text import format_cell

NOTICEABLE = 1e-6
"""A smaller change of MSD, as a share of itself, is the noise of a compiler or a processor."""
ROUNDING = 1e-6
"""As a share of the measurements' RMS. It is some ten times the rounding of float32."""
_SAME_PLACE_DEGREES = 5e-5
"""The rounding of a float32 longitude, and that of a baseline's text."""


class Summary(NamedTuple):
    """The statistics of one output, and those of its groups by label."""

    total: Statistics
    groups: Mapping[str, Statistics]


class Versions(NamedTuple):
    """The baseline's output and today's, scored against the same measurements.

    If the two are identical they are one object, and no group is scored: none can have moved.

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


class SharedSample(NamedTuple):
    """The two outputs at the points that a baseline keeps, where it cannot keep them all.

    The values are after `scale`, and before `aggregate` and `transform`. Dates are in days.

    Attributes:
        keys: Each key's label at each point.
        old: The baseline's output, as points by members.
        new: Today's output, likewise.
        measured: The mean of today's measurements at each point.
        weights: Today's, if the case has any.
        places: The flat index of each point, if they are the cells of a large grid.
    """

    keys: Mapping[str, Labels]
    old: Floats
    new: Floats
    measured: Floats
    weights: Floats | None
    places: Codes | None = None


class NewPoints(NamedTuple):
    """The matched points for which the baseline has no output.

    Attributes:
        first_key: Names the first of them.
        rounding: A smaller RMSD at these points is none.
    """

    size: int
    first_key: str
    statistics: Statistics
    rounding: float


@dataclass
class Difference:
    """How a variable stands against its baseline.

    Attributes:
        changed_settings: Each setting of the score that changed, with its old and new value.
        changed_cells: Describes each station whose nearest cell is another one.
        changed_rms: The measurements' RMS, if it moved as in a change of units.
        changed_members: The old and new number of members, if the baseline cannot allow for that.
        changed_weights: The points whose weight is not the one that the baseline's output gave.
        has_unknown_weights: Whether the output's weights may have changed, and none are stored.
        outside_domain: The key of a combined point that cannot be transformed, once it is made of
            the baseline's output or of only the points that both have.
        unverifiable: How many of today's points are matched, if those or their measurements have
            changed and the baseline has no values to score against them.
        lost_measurements: The baseline's points that are no longer measured.
        lost_output: Those that are still measured, but that today's output lacks.
        gained_output: The points that were measured before, and that only today's output has.
        new_points: Those, and the matched points that were not measured before.
        new_groups: The groups that a baseline without values lacks.
        corrected: Whether the measurements have changed at the baseline's points.
        versions: The two scores. None if they cannot be set against each other.
        points: The two outputs, where the baseline keeps its values.
        find_sample: Works out `sample`.
        renew: Makes the baseline that keeps its old values but has today's points and
            measurements. None if it already has them.
    """

    baseline: Baseline
    changed_settings: dict[str, tuple[str, str]] = field(default_factory=dict)
    changed_cells: list[str] = field(default_factory=list)
    changed_rms: float | None = None
    changed_members: tuple[float, float] | None = None
    changed_weights: ChangedPoints | None = None
    has_unknown_weights: bool = False
    outside_domain: str | None = None
    unverifiable: Share | None = None
    lost_measurements: ChangedPoints | None = None
    lost_output: ChangedPoints | None = None
    gained_output: ChangedPoints | None = None
    new_points: NewPoints | None = None
    new_groups: list[str] = field(default_factory=list)
    corrected: bool = False
    versions: Versions | None = None
    points: SharedPoints | None = None
    find_sample: Callable[[], SharedSample | None] | None = None
    renew: Callable[[], Baseline] | None = None

    @cached_property
    def sample(self) -> SharedSample | None:
        """The two outputs at a sample of the points, where the baseline keeps only that.

        A large grid is read again for it.
        """
        return self.find_sample() if self.find_sample else None

    def has_lost_points(self) -> bool:
        """Tell whether the baseline's statistics are of more points than the two outputs share."""
        return bool(self.lost_measurements or self.lost_output)

    def count_newly_measured(self) -> int:
        """Count the new points that the baseline does not list as measured."""
        if self.new_points is None:
            return 0
        return self.new_points.size - (self.gained_output.size if self.gained_output else 0)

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
    return ROUNDING * rms


def _differ(was: Statistics, now: Statistics, rounding: float) -> bool:
    """Tell whether two scores against the same measurements must be of different outputs."""
    rmsd_change = math.sqrt(now["msd"]) - math.sqrt(was["msd"])
    return max(abs(rmsd_change), abs(now["bias"] - was["bias"])) > rounding


def find_sites(scores: Scores, case: Case, dated: bool) -> frozenset[str]:
    """Return the groups by label, alone or year by year.

    Hours and bins are left out, since their measurements may vary far less than the model's error.
    So are dates, whose spread says nothing of the size of a site.
    """
    if dated:
        return frozenset()
    names = set()
    for crossing in case.groups:
        labels = [grouping for grouping in crossing if not (grouping.part or grouping.edges)]
        years = [grouping for grouping in crossing if grouping.part in ("year", "water_year")]
        if labels and len(labels) + len(years) == len(crossing):
            names.add(",".join(grouping.name for grouping in crossing))
    return frozenset(group.label for group in scores.groups() if group.grouping in names)


def describe_changed_cells(
    old: Mapping[str, tuple[float, float]], new: Mapping[str, tuple[float, float]]
) -> list[str]:
    """Name each station that has a cell in both, but not the same one, with the two places."""
    changed = []
    for station in sorted(old.keys() & new.keys()):
        (old_lat, old_lon), (lat, lon) = old[station], new[station]
        if max(abs(lat - old_lat), abs(math.remainder(lon - old_lon, 360))) > _SAME_PLACE_DEGREES:
            changed.append(
                f"{format_cell(station)}, from lat {old_lat:.7g}, lon {old_lon:.7g} "
                f"to lat {lat:.7g}, lon {lon:.7g}"
            )
    return changed


def find_changed_settings(
    baseline: Baseline, settings: dict[str, str]
) -> dict[str, tuple[str, str]]:
    """Return each setting of the score that is not the baseline's, with its old and new value."""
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
