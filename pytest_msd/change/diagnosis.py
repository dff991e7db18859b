"""Why a variable differs from its baseline: the cause, and whether chance could explain it."""

from collections.abc import Callable
from functools import cache

from pytest_msd.change.cause import Change, explain
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.sample import Scored, mean_of_members
from pytest_msd.pairing.timeline import Timeline
from pytest_msd.results import Cause, Drift, PairedTest, VariableResult
from pytest_msd.rules.drift import Side
from pytest_msd.stats.paired import paired_test
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.text import number

_FEWEST_CLUSTERS = 5


def diagnose(
    result: VariableResult, old: Scored, new: Scored, timeline: Timeline | None, column: str
) -> None:
    """Fill in the cause and the paired test of a result's drift."""
    drift, sample = result.drift, new.sample
    assert drift is not None
    measurements, points = sample.measurements, sample.source.points
    change = Change(
        old=mean_of_members(old.raw),
        new=mean_of_members(new.raw),
        groups=[(codes[points], labels) for _, codes, labels in measurements.partitions],
        key=lambda point: measurements.points.key(int(points[point])),
        shifted=_shifter(timeline, new, column) if timeline else None,
        step=timeline.step() if timeline else (1, "step"),
        unit=result.unit,
        dated=result.dated,
    )
    drift.cause = explain(change)
    if drift.status != "unchanged":
        if drift.cause.kind == "unclear":
            sides = Side(old.statistics, old.groups), Side(new.statistics, new.groups)
            drift.cause.text += attribution(*sides)
        drift.paired = _paired(old, new)


def diagnose_summary(drift: Drift, old: Side, new: Side) -> None:
    """Say what can be said where the baseline keeps no values."""
    text = "unclear, since a baseline this large keeps no values"
    drift.cause = Cause(kind="unclear", text=text + attribution(old, new))


def attribution(old: Side, new: Side) -> str:
    """Name the largest term in the exact split of the change by component and group."""
    whole = {"": (old.total, new.total)}
    pairs = {
        label: (old.groups[label], own) for label, own in new.groups.items() if label in old.groups
    }
    amount, part, label = max(
        ((now[part] - was[part]) * now["n"] / new.total["n"], part, label)
        for label, (was, now) in (pairs or whole).items()
        for part in ("sb", "sdsd", "lcs")
    )
    if not amount > 0 or new.total["msd"] <= old.total["msd"]:
        return ""
    total = number(new.total["msd"] - old.total["msd"], 3, "+")
    place = f" in {label}" if label else ""
    return f". Of MSD {total}, the largest part is {part.upper()}{place} ({number(amount, 3, '+')})"


def _shifter(timeline: Timeline, new: Scored, column: str) -> Callable[[int], Floats]:
    bracket = cache(lambda: timeline.bracket(new.sample.source.points))
    scale = new.sample.variable.scale
    return lambda steps: scale * mean_of_members(timeline.values(column, bracket(), steps))


def dependence(measurements: Measurements, points: Codes) -> tuple[Codes | None, bool]:
    """Return the points' clusters for the paired test, or else whether they run in time.

    Neighbours in a series err together, so the test takes whole series, or allows for that.
    """
    if measurements.time and not measurements.case.aggregate:
        codes, series = number_values(measurements.series.of_row[points])
        if len(series) >= _FEWEST_CLUSTERS:
            return codes, False
    return None, measurements.time is not None


def _paired(old: Scored, new: Scored) -> PairedTest:
    sample = new.sample
    clusters, in_time = dependence(sample.measurements, sample.points)
    root = 1.0 if sample.weights is None else sample.weights**0.5
    sides = (root * values for values in (old.simulated, new.simulated, sample.measured))
    return paired_test(*sides, clusters=clusters, series=in_time)
