"""Why a variable differs from its baseline: the cause, and whether chance could explain it."""

from collections.abc import Callable
from functools import cache

import numpy as np

from pytest_msd.change.cause import Change, explain
from pytest_msd.change.difference import SharedPoints, Summary
from pytest_msd.pairing.point_scores import mean_of_members
from pytest_msd.pairing.rows import PairedRows
from pytest_msd.pairing.sample import Sample
from pytest_msd.pairing.timeline import Timeline
from pytest_msd.results import Cause, PairedTest
from pytest_msd.stats.paired import paired_test
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.text import number

_FEWEST_CLUSTERS = 5


def find_cause(paired: PairedRows, points: SharedPoints, unit: str | None) -> Cause:
    """Name what best explains the step from the baseline's output to today's."""
    measurements = paired.measurements
    case_points = points.new.sample.source.points
    # An identical output has no lag to look for, which saves reading it again.
    timeline = None if points.old is points.new else paired.timeline()
    change = Change(
        old=mean_of_members(points.old.raw),
        new=mean_of_members(points.new.raw),
        groups=[(part.codes[case_points], part.labels) for part in measurements.partitions],
        key=lambda point: measurements.points.key(int(case_points[point])),
        shifted=_shifted_output(timeline, paired, case_points) if timeline else None,
        step=timeline.step() if timeline else (1, "step"),
        unit=unit,
        dated=paired.dated,
    )
    return explain(change)


def _shifted_output(
    timeline: Timeline, paired: PairedRows, points: Codes
) -> Callable[[int], Floats]:
    """Return a function that gives the output some steps later than each of these points."""
    bracket = cache(lambda: timeline.bracket(points))

    def shifted(steps: int) -> Floats:
        by_member = timeline.values(paired.column, bracket(), steps)
        return paired.variable.conversion.apply(mean_of_members(by_member))

    return shifted


def add_largest_part(cause: Cause, old: Summary, new: Summary) -> Cause:
    """Extend a cause with the largest term in the exact split of a rise by component and group."""
    rise = new.total["msd"] - old.total["msd"]
    parts = {
        label: (old.groups[label], statistics)
        for label, statistics in new.groups.items()
        if label in old.groups
    }
    terms = []
    for label, (was, now) in (parts or {"": (old.total, new.total)}).items():
        for component in ("sb", "sdsd", "lcs"):
            term = (now[component] - was[component]) * now["n"] / new.total["n"]
            terms.append((term, component, label))
    term, component, label = max(terms)
    if not (term > 0 and rise > 0):
        return cause
    place = f" in {label}" if label else ""
    text = (
        f"{cause.text}. Of MSD {number(rise, 3, '+')}, the largest part is "
        f"{component.upper()}{place} ({number(term, 3, '+')})"
    )
    return Cause(kind=cause.kind, text=text)


def find_dependence(sample: Sample) -> tuple[Codes | None, bool]:
    """Return the points' clusters for the paired test, or else whether they run in time.

    Neighbours in a series err together, so the test takes whole series, or allows for that.
    """
    measurements = sample.measurements
    if measurements.time and not sample.case.aggregate:
        codes, series = number_values(measurements.series.of_row[sample.points])
        if len(series) >= _FEWEST_CLUSTERS:
            return codes, False
    return None, measurements.time is not None


def run_paired_test(points: SharedPoints) -> PairedTest:
    """Test whether today's output would be the worse on other measurements too."""
    sample = points.new.sample
    clusters, in_time = find_dependence(sample)
    # Scaling both sides by the root of a weight gives each squared error that weight.
    root = 1.0 if sample.weights is None else np.sqrt(sample.weights)
    return paired_test(
        root * points.old.simulated,
        root * points.new.simulated,
        root * sample.measured,
        clusters=clusters,
        series=in_time,
    )
